"""The remote counterparts of the branches that are being pruned."""

from landed.orchestrator.prune.items import Item, Kind, Outcome
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid, last_words, network_limit
from landed.verify.judge.repo_state import RepoState, Role, Tip
from landed.verify.slot import destination
from landed.verify.slot.lines import is_line
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import Remedy, publishes


def is_long_lived(state: RepoState, branch: str) -> bool:
    """A line, or a default branch, even if the config has work land elsewhere."""
    defaults = destination.likely_defaults(state.repo)
    is_default = branch in (state.destination.trunk, *defaults)
    return is_default or is_line(branch, state.base, state.config.lines)


def plan(state: RepoState, branches: list[Item]) -> Outcome:
    by_remote: dict[str, list[Item]] = {}
    for branch in branches:
        if remote := _push_remote(state, branch.name):
            by_remote.setdefault(remote, []).append(branch)
    found = Outcome()
    for remote, theirs in by_remote.items():
        try:
            found.include(_plan_on(state, remote, theirs))
        except Problem as problem:
            every = Item(Kind.REMOTE_BRANCH, theirs[0].repo, "*", remote=remote)
            found.unknown.append(every.because(problem.cause, *problem.remedies))
    return found


def _push_remote(state: RepoState, branch: str) -> str | None:
    config = state.repo.config
    choices = (
        config.get(f"branch.{branch}.pushremote"),
        config.get("remote.pushdefault"),
        state.config.push_remote,
        config.get(f"branch.{branch}.remote"),
        "origin",
        state.destination.remote,
    )
    return next((name for name in choices if name in state.repo.remotes), None)


def _plan_on(state: RepoState, remote: str, branches: list[Item]) -> Outcome:
    found, seen = Outcome(), set()
    theirs, default = destination.ask(state.repo, remote)
    for branch in branches:
        name = _counterpart(state.repo, branch, remote, theirs)
        if not name or name in seen or name == default or is_long_lived(state, name):
            continue
        seen.add(name)
        item = branch._replace(
            kind=Kind.REMOTE_BRANCH, name=name, commit=theirs[name], remote=remote
        )
        if item.commit != branch.commit:
            destination.obtain(state.store, state.repo, remote, name, item.commit)
            tip = Tip(Role.BRANCH, f"{remote}/{name}", item.commit)
            standing = state.standing(tip)
            item = item.because(standing.finding.describe())
            if not standing.may_prune:
                found.add(item, f"it has other work: {item.why}")
                continue
        found.items.append(item)
    return found


def _counterpart(
    repo: Repo, branch: Item, remote: str, theirs: dict[str, Oid]
) -> str | None:
    """An upstream of another name is often someone else's, so it must be identical."""
    if branch.name in theirs:
        return branch.name
    upstream = repo.config.get(f"branch.{branch.name}.merge", "").removeprefix(HEADS)
    is_there = repo.config.get(f"branch.{branch.name}.remote") == remote
    is_identical = is_there and theirs.get(upstream) == branch.commit
    return upstream if is_identical and upstream not in repo.branches else None


def fetch_tips(repo: Repo, items: list[Item]) -> None:
    """A tip has to be here before a ref can keep it."""
    flags = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
    for item in items:
        known = item.commit in repo.branches.values() or repo.resolve(item.commit)
        if item.remote and not known:
            limit = network_limit(transfer=True)
            repo.git("fetch", *flags, "--", item.remote, item.commit, timeout=limit)


def delete(repo: Repo, items: list[Item]) -> Outcome:
    done = Outcome()
    for remote in sorted({item.remote for item in items if item.remote}):
        theirs = [item for item in items if item.remote == remote]
        try:
            refusals = _push_deletions(repo, remote, theirs)
        except Problem as problem:
            refusals = {item.name: problem.cause for item in theirs}
        for item in theirs:
            if item.name in refusals:
                done.failed.append(item.because(refusals[item.name]))
            else:
                done.items.append(item)
    return done


_ONLY_THESE_REFS = ("--no-follow-tags", "--recurse-submodules=no")


def _push_deletions(repo: Repo, remote: str, items: list[Item]) -> dict[str, str]:
    """Returns the reason for each branch that was not deleted."""
    leases = [f"--force-with-lease={HEADS}{item.name}:{item.commit}" for item in items]
    deletions = [f":{HEADS}{item.name}" for item in items]
    push = ("push", "--porcelain", *_ONLY_THESE_REFS, *leases, "--", remote, *deletions)
    done = repo.git.call(*push, ok=(0, 1), timeout=network_limit(transfer=True))
    refusals = {item.name: last_words(done.stderr) for item in items}
    for line in done.stdout.decode(errors="surrogateescape").split("\n"):
        flag, *fields = line.split("\t")
        if flag in ("-", "!"):
            name = fields[0].partition(f":{HEADS}")[2]
            if flag == "-":
                refusals.pop(name, None)
            else:
                refusals[name] = f"the push was refused: {fields[1]}"
    return refusals


def restoring_push(repo: Repo, item: Item) -> Remedy:
    """The empty lease refuses a branch that somebody has made there since."""
    assert item.remote
    ref = HEADS + item.name
    flags = (*_ONLY_THESE_REFS, f"--force-with-lease={ref}:")
    push = repo.argv("push", *flags, "--", item.remote, f"{item.commit}:{ref}")
    return publishes(f"put {item.name} back on {item.remote}", push)
