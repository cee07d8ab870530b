#!/bin/sh
# Builds a real slot in a temporary folder and runs the installed commands on it. `make demo` runs this.
set -eu
HOME=$(cd "$(mktemp -d)" && pwd -P)
export HOME LANDED_WORKLOG="$HOME/worklog.db" GIT_CONFIG_NOSYSTEM=1
# shellcheck disable=SC2046
unset XDG_CONFIG_HOME XDG_CACHE_HOME XDG_STATE_HOME GIT_CONFIG_GLOBAL $(git rev-parse --local-env-vars)
trap 'rm -rf "$HOME"' EXIT
cd "$HOME"
git config --global user.name Demo
git config --global user.email demo@example.invalid

say() { printf '\n# %s\n' "$*"; }
# expect CODE COMMAND...: show the command, run it, and stop unless it exits with CODE.
expect() {
    wanted=$1 && shift && got=0
    printf '$ %s\n' "$*"
    "$@" || got=$?
    [ "$got" = "$wanted" ] || { echo "demo: expected exit $wanted, got $got" >&2; exit 1; }
}
commit() { echo "$2" >"$1/$2" && git -C "$1" add . && git -C "$1" commit -qm "Add $2"; }

for name in engine ledger; do
    git init -q -b main "$name"
    commit "$name" readme.txt
    git clone -q --bare "$name" "forge/$name.git"
    git -C "$name" remote add origin "$HOME/forge/$name.git"
done

say "A slot: a clone of each repo on one branch, with hooks."
expect 0 landed slot new engine ledger --branch issue-12-fees --covers engine:12
commit slots/1/engine fees.txt
commit engine news.txt
git -C engine push -q origin main

say "The work is merged, but only in the clone."
git -C slots/1/engine branch -qf main issue-12-fees
expect 1 landed verify slots/1

say "A stamp says that it landed. The push is refused."
git -C slots/1/engine commit -q --allow-empty -m "chore: branch closed — landed as $(git -C slots/1/engine rev-parse --short HEAD) on main"
expect 1 git -C slots/1/engine push -q origin issue-12-fees

say "The close asks for a review. Saying that the landing is done is refused."
expect 0 landed close slots/1
expect 2 landed close slots/1 force_done=land:engine

say "Answered in order, it lands the work on a main that has moved, and proves it."
expect 0 landed close slots/1 step_done=review:engine
expect 0 landed close slots/1 step_done=docs:engine
expect 0 landed close slots/1 step_done=handoff
expect 0 landed verify slots/1

say "Four agents finish together, and one has a bug. They are rebased and tested in staging, in batches."
cat >landed.toml <<TOML
attempts = 1
[[step]]
name = "tests"
run = ["sh", "-c", "pwd >>'$HOME/runs'; test ! -e bug.txt"]
per_repo = true
TOML
slots=
for task in taxes bug refunds invoices; do
    slot=$(landed slot new engine --branch "$task")
    commit "$slot/engine" "$task.txt"
    slots="$slots ${slot##*/}"
done
for slot in $slots; do
    landed close "slots/$slot" >/dev/null &
done
wait

say "Every run of the tests was in a checkout of landed's own."
expect 0 cat runs
expect 1 grep -v /landed/staging- runs

say "Receipts show that what landed was tested."
expect 0 landed receipt main~3..main --repo engine

say "One view shows what has landed, and what needs a person."
git -C engine worktree add -q -b dark-mode ../dark-mode
commit dark-mode theme.css
expect 0 landed status --all
