"""Time whole processes against a peer, turn by turn in one run, on a real history.

The peer is git-machete's exact mode or, with --against, another install of landed.
Each ratio is the peer's time over ours on the same work: above 1, we are faster.
"""

import argparse
import compileall
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from history import (
    borrow,
    git,
    merge_commits,
    request_heads,
    sample,
    set_branches,
    squash_merges,
)
from installs import OURS as BIN

MACHETE = [BIN / "git-machete", "status", "--squash-merge-detection=exact"]
CHECK = ["landed", "check", "work", "--into", "main"]
AUDIT = ["landed", "audit"]
OLD = 1000  # commits
REPOS, COVERED = 25, 9


def timed(argv, cwd, codes=(0, 1), **env):
    start = time.perf_counter()
    done = subprocess.run(
        argv, cwd=cwd, env=os.environ | env, capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    said = done.stdout + done.stderr
    assert done.returncode in codes and "Traceback" not in said, said
    return seconds


class Race:
    """The pairs of one row."""

    def __init__(self, options):
        self.against = options.against
        self.pairs = []

    def run(self, command, cwd, machete_in=None):
        """The two take turns to go first, as the second finds the disk's cache warm."""
        program, *words = command

        def ours():
            return timed([BIN / program, *words], cwd)

        def theirs():
            if self.against:
                return timed([self.against / program, *words], cwd)
            return sum(timed(MACHETE, repo) for repo in machete_in or [cwd])

        order = (theirs, ours) if len(self.pairs) % 2 else (ours, theirs)
        times = {runner: runner() for runner in order}
        self.pairs.append((times[ours], times[theirs]))

    def report(self, work):
        ratios = [theirs / ours for ours, theirs in self.pairs]
        times = (median(each) * 1000 for each in zip(*self.pairs, strict=True))
        cells = [
            work,
            str(len(ratios)),
            *(f"{milliseconds:,.0f} ms" for milliseconds in times),
            f"{median(ratios):.2f}",
            f"{min(ratios):.2f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def checks(clone, folder, options):
    repo, merges = borrow(clone, folder), sample(clone, options.rounds, OLD, seed=1)
    rows = {"later": f"merged {OLD:,} commits ago", "landing": "just merged"}
    for point, when in rows.items():
        race = Race(options)
        for merge in merges:
            set_branches(repo, getattr(merge, point), work=merge.head)
            race.run(CHECK, repo)
        race.report(f"`check`, {when}")


def audit(clone, folder, options):
    main, heads = merged_requests(clone, options)
    race = audit_of(borrow(clone, folder), main, heads, options)
    race.report(f"`audit` of the {len(heads)} latest squash merges")


def merged_requests(clone, options):
    merges = squash_merges(clone, 0)[: options.merged]
    return merges[0].landing, {merge.number: merge.head for merge in merges}


def unmerged(clone, folder, options):
    main, heads = unmerged_requests(clone, options)
    race = audit_of(borrow(clone, folder), main, heads, options)
    race.report(f"`audit` of {len(heads)} old unmerged branches")


def unmerged_requests(clone, options):
    """Requests that no commit names, from among those merged 1,000 commits ago."""
    main = git(
        clone, "rev-list", "-1", "--first-parent", f"--before={options.before}", "HEAD"
    )
    merges = {merge.landing: merge.number for merge in squash_merges(clone, 0)}
    merges |= {merge.landing: merge.number for merge in merge_commits(clone)}
    old = git(clone, "rev-list", "--first-parent", f"--skip={OLD}", main).split()
    numbers = sorted([merges[commit] for commit in old if commit in merges][:200])
    oldest, newest = numbers[20], numbers[-1]  # a few were open for years
    named = set(re.findall(r"#(\d+)", git(clone, "log", "--format=%s")))
    form = "--format=%(refname) %(objectname)"
    listed = git(clone, "for-each-ref", form, "--no-merged=HEAD", "refs/pull/*/head")
    heads = [
        (int(number), head)
        for number, head in re.findall(r"refs/pull/(\d+)/head (\w+)", listed)
        if oldest <= int(number) <= newest and number not in named
    ]
    chosen = dict(random.Random(1).sample(heads, min(options.unmerged, len(heads))))
    return main, chosen


def check_out(repo, main, heads):
    set_branches(repo, main, **{f"pr-{number}": head for number, head in heads.items()})
    git(repo, "reset", "-q", "--hard")


def audit_of(repo, main, heads, options):
    check_out(repo, main, heads)
    race = Race(options)
    for _ in range(options.audit_rounds):
        race.run(AUDIT, repo)
    return race


def spread(clone, folder, options):
    """Requests, merged or not, against today's tip. The peer is the median of them."""
    repo, heads = borrow(clone, folder), sorted(request_heads(clone).items())
    main, times = git(clone, "rev-parse", "HEAD"), {}
    for number, head in random.Random(1).sample(heads, options.heads):
        check = [BIN / "landed", "check", head, "--into", main]
        times[number] = timed(check, repo, codes=(0, 1, 3))  # a mirror may lack a blob
    slowest = max(times, key=times.get)
    race = Race(options)
    race.pairs.append((times[slowest], median(times.values())))
    race.report(f"`check` of the slowest of {len(times):,} requests, #{slowest}")


def slot(clone, folder, options):
    """In each covered repo, the branch was just squashed into original and remote."""
    root, clones = folder / "slots/1", []
    for number, merge in enumerate(sample(clone, REPOS, 0, seed=1)):
        work = merge.head if number < COVERED else merge.landing
        clones.append(root / f"r{number}")
        add_repo(clone, folder, clones[-1], merge.landing, work)
    time.sleep(1)  # or git rereads every file that is as new as its index
    for each in clones:
        git(each, "update-index", "--really-refresh", "--force-write-index")
    covered = clones[:COVERED]
    covers = ",".join(f"{each.name}:1" for each in covered)
    (root / ".slot").write_text(f"slug: work\nCovers: {covers}\n")
    race = Race(options)
    for _ in range(max(1, options.rounds // 3)):
        race.run(["verify_slot_close", root], root, machete_in=covered)
    race.report(f"`verify_slot_close`, {REPOS} repos, {COVERED} covered")


def add_repo(history, family, path, main, work):
    original, remote = borrow(history, family / path.name), family / f"{path.name}.git"
    set_branches(original, main)
    git(family, "clone", "-q", "--bare", "--shared", original, remote)
    git(original, "remote", "add", "origin", remote)
    git(family, "clone", "-q", "--shared", "-n", "--origin", "local", original, path)
    set_branches(path, main, work=work)
    git(path, "checkout", "-qf", "work")


def floor(clone, folder, options):
    """What no command of ours can beat."""
    repo, (merge,) = borrow(clone, folder), sample(clone, 1, 0, seed=1)
    set_branches(repo, merge.landing, work=merge.head)
    empty = [Path(sys.executable).name, "-c", "import typer; typer.run(lambda: None)"]
    race = Race(options)
    for _ in range(options.rounds):
        race.run(empty, repo)
    race.report("an empty typer command, against the peer on a fresh merge")


def main():
    every = (checks, audit, unmerged, spread, slot, floor)
    cases = {case.__name__: case for case in every}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("clone", type=Path, help="a clone that holds refs/pull/*/head")
    add("--against", type=Path, metavar="BIN", help="the other install's bin folder")
    add("--only", nargs="+", choices=cases, default=list(cases))
    add("--rounds", type=int, default=21, help="pairs of checks; a third for the slot")
    add("--audit-rounds", type=int, default=1, help="pairs of each audit")
    add("--merged", type=int, default=200, help="merged branches to audit")
    add("--unmerged", type=int, default=30, help="old unmerged branches to audit")
    add("--before", default="now", metavar="DATE", help="main as it was, for those")
    add("--heads", type=int, default=1000, help="requests to check for the spread")
    options = parser.parse_args()
    options.against = options.against and options.against.absolute()
    for layer in ("cli", "hooks", "orchestrator", "verify"):  # as an installer does
        compileall.compile_dir(Path(__file__).parent.parent / layer, quiet=1)
    print("| work | pairs | `landed` | peer | median pair | worst pair |")
    print("|---|---|---|---|---|---|")
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            cases[name](options.clone.resolve(), Path(folder), options)


if __name__ == "__main__":
    main()
