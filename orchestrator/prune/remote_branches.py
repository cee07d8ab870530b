"""Which of a remote's branches may go, and deleting them there."""

from collections.abc import Iterator, Mapping
from functools import cache, partial

from landed.orchestrator.prune import spare
from landed.orchestrator.prune.items import Item, ItemKind, PruneResult
from landed.orchestrator.prune.options import PruneOptions
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid, as_input
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.remote import choice, pushing
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, publishes

_FOLLOWS = "it shows no commit of its own, so it may be there to follow the base"


def plan(state: RepoState, branches: list[Item], choices: PruneOptions) -> PruneResult:
    """`branches` are the local ones that are to go."""
    home, configured = state.destination.source, state.config.push_remote
    by_remote: dict[Remote | None, list[Item]] = {}
    for branch in branches:
        remote = choice.push_remote(state.repo, branch.name, configured, home)
        by_remote.setdefault(remote, []).append(branch)
    usual = choice.push_remote(state.repo, "", configured, home)
    if choices.all_remote:
        by_remote.setdefault(usual, [])

    found = PruneResult()
    for remote, theirs in by_remote.items():
        if not remote:
            continue
        try:
            takes_all = choices.all_remote and remote == usual
            found.include(_plan_on(state, remote, theirs, choices, takes_all))
        except LandedError as problem:
            every = Item(
                ItemKind.REMOTE_BRANCH, state.repo.path, "*", remote=remote.label
            )
            found.unknown.append(every.failing(problem))
    return found


def _plan_on(
    state: RepoState,
    remote: Remote,
    branches: list[Item],
    choices: PruneOptions,
    takes_all: bool,
) -> PruneResult:
    receiver = remote.receiver()  # what is listed has to be what is deleted from
    tips, default = receiver.listing()
    local_names = dict(_counterparts(state.repo, branches, remote, tips))
    only_there = tips.keys() - state.repo.branches.keys() if takes_all else ()
    names = sorted({*local_names, *only_there} - {default})
    receiver.obtain_branches(state.store, {name: tips[name] for name in names})
    asked = [Tip(Role.BRANCH, f"{remote.label}/{name}", tips[name]) for name in names]
    lines = _line_tips(state)

    found = PruneResult()
    stacks = cache(partial(_stacks, state, receiver, tips, lines))
    rulings = state.judge.assess_all(asked, pushed=True, explain=False)
    for name, ruling in zip(names, rulings, strict=True):
        tip, branch = tips[name], local_names.get(name)
        item = Item(
            ItemKind.REMOTE_BRANCH,
            Repo(state.repo.common_dir).path,
            name,
            tip,
            branch,
            remote.label,
            f"landed in {ruling.landed_on or state.base}",
            url=receiver.address,
        )
        finding = ruling.finding
        if ruling.may_prune or (branch and tip == state.repo.branches[branch]):
            reason = spare.tip(state, name, tip, choices)
            reason = reason or spare.lost_work(state, finding)
            if not (reason or _had_commits(state, tip, branch, lines)):
                reason = _FOLLOWS
            if not reason and (upper := _unlanded_on_top(state, name, tips, stacks())):
                reason = f"{upper} is stacked on it, and has not landed"
            found.add(item, reason)
        elif finding.exit_code == 3:
            found.unknown.append(item.because(finding.cause, *finding.remedies))
        elif branch:
            found.add(item, f"it has other work: {finding.describe()}")
    return found


def _stacks(
    state: RepoState, remote: Remote, tips: Mapping[str, Oid], lines: list[Oid]
) -> dict[str, Oid]:
    """Return each branch's first commit of its own, which a whole stack shares."""
    remote.obtain_branches(state.store, tips)
    asked = as_input([*tips.values(), *(f"^{tip}" for tip in lines)])
    flags = (
        "--first-parent",
        "--exclude-first-parent-only",
        "--topo-order",
        "--reverse",
    )
    listed = state.store.git("rev-list", "--parents", *flags, "--stdin", stdin=asked)
    first: dict[Oid, Oid] = {}
    for commit, *parents in map(str.split, listed.splitlines()):
        first[commit] = first.get(parents[0], commit) if parents else commit
    return {name: first[tip] for name, tip in tips.items() if tip in first}


def _unlanded_on_top(
    state: RepoState, name: str, tips: Mapping[str, Oid], stacks: Mapping[str, Oid]
) -> str | None:
    """Return an unlanded branch of the same stack.

    A forge closes a pull request for good when the branch that it is for is deleted.
    """
    others = [n for n in stacks if stacks[n] == stacks.get(name) and n != name]
    asked = [Tip(Role.OTHER, other, tips[other]) for other in others]
    rulings = state.judge.assess_all(asked, pushed=True, explain=False) if asked else []
    unlanded = (
        n for n, each in zip(others, rulings, strict=True) if not each.may_archive
    )
    return next(unlanded, None)


def _counterparts(
    repo: Repo, branches: list[Item], remote: Remote, tips: Mapping[str, Oid]
) -> Iterator[tuple[str, str]]:
    """The remote's name for a branch, and ours.

    An upstream of another name is often someone else's, so it must be identical.
    """
    for branch in branches:
        upstream = choice.upstream_name(repo, branch.name)
        is_there = repo.config.get(f"branch.{branch.name}.remote") == remote.name
        is_identical = is_there and tips.get(upstream) == branch.commit
        if branch.name in tips:
            yield branch.name, branch.name
        elif is_identical and upstream not in repo.branches:
            yield upstream, branch.name


def _line_tips(state: RepoState) -> list[Oid]:
    found = state.destination
    if found.source:
        found.source.obtain_branches(state.store, found.long_lived_branches)
    return list(found.long_lived_branches.values())


def _had_commits(
    state: RepoState, tip: Oid, branch: str | None, lines: list[Oid]
) -> bool:
    """One that a line did not give it. After a fast-forward, only a reflog knows."""
    store = state.store
    flags = ("--first-parent", "--exclude-first-parent-only")
    log = state.repo.reflog(HEADS + branch) if branch else []
    made_here = [move.commit for move in log if move.made_the_commit]
    return any(
        len(store.commit(commit).parents) < 2 and not store.is_empty(commit)
        for commit in (*made_here, *store.commits(tip, lines, *flags))
    )


def _receiver(repo: Repo, item: Item) -> Remote:
    """The repository that the plan named, or none."""
    assert item.remote
    receiver = Remote(repo, item.remote).receiver()
    if item.url and receiver.address != item.url:
        raise LandedError(
            f"{item.remote} now leads to {receiver.address}, not {item.url}"
        )
    return receiver


def _by_remote(items: list[Item]) -> Iterator[list[Item]]:
    for remote in dict.fromkeys(item.remote for item in items):
        yield [item for item in items if item.remote == remote]


def fetch_tips(repo: Repo, items: list[Item]) -> None:
    """A tip has to be here before a ref can keep it."""
    here = set(repo.branches.values())
    for theirs in _by_remote(items):
        if absent := {item.commit for item in theirs} - here:
            _receiver(repo, theirs[0]).fetch(*absent)


def delete(repo: Repo, items: list[Item]) -> PruneResult:
    done = PruneResult()
    for theirs in _by_remote(items):
        tips = {item.name: item.commit for item in theirs}
        try:
            refusals = pushing.delete_branches(_receiver(repo, theirs[0]), tips)
        except LandedError as problem:
            refusals = dict.fromkeys(tips, problem.cause)
        for item in theirs:
            if item.name in refusals:
                done.failed.append(item.because(refusals[item.name]))
            else:
                done.items.append(item)
    return done


def restoring_push(repo: Repo, item: Item) -> Remedy:
    """The empty lease refuses a branch that somebody has made there since."""
    assert item.remote
    remote = Remote(repo, item.remote)
    if item.url and remote.receiver().address != item.url:
        remote = Remote(repo, item.url)
    push = pushing.push_argv(remote, item.commit, HEADS + item.name, lease="")
    return publishes(f"put {item.name} back on {remote.label}", push)
