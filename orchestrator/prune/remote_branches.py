"""Which of a remote's branches may go, and deleting them there."""

from collections.abc import Iterator, Mapping
from functools import cache, partial

from landed.orchestrator.prune import spare
from landed.orchestrator.prune.items import ItemKind, PruneItem, PruneResult
from landed.orchestrator.prune.options import PruneOptions
from landed.verify.destination.destination import Destination
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid, encode_lines
from landed.verify.git.store import Store
from landed.verify.judge.judge import Judge
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.remote import choice, pushing
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, publishes

_FOLLOWS = "it shows no commit of its own, so it may be there to follow the base"
_OWN_FIRST_PARENTS = ("--first-parent", "--exclude-first-parent-only")


def plan(
    state: RepoState, branches: list[PruneItem], options: PruneOptions
) -> PruneResult:
    """Return which branches on the remotes would be deleted, and which spared.

    `branches` are the local ones that are to go, whose counterparts are the candidates.
    With `--all-remote`, so is each branch that only the usual remote has.
    """
    source, configured = state.destination.source, state.config.push_remote
    branches_by_remote: dict[Remote | None, list[PruneItem]] = {}
    for branch in branches:
        remote = choice.push_remote(state.repo, branch.name, configured, source)
        branches_by_remote.setdefault(remote, []).append(branch)
    usual = choice.push_remote(state.repo, "", configured, source)
    if options.all_remote:
        branches_by_remote.setdefault(usual, [])

    found = PruneResult()
    for remote, group in branches_by_remote.items():
        if not remote:
            continue
        try:
            takes_all = options.all_remote and remote == usual
            found.extend(_plan_for_remote(state, remote, group, options, takes_all))
        except LandedError as error:
            every = PruneItem(
                ItemKind.REMOTE_BRANCH, state.repo.path, "*", remote=remote.label
            )
            found.unknown.append(every.with_error(error))
    return found


def _plan_for_remote(
    state: RepoState,
    remote: Remote,
    branches: list[PruneItem],
    options: PruneOptions,
    takes_all: bool,
) -> PruneResult:
    """Return which of one remote's branches would be deleted, and which spared.

    The candidates are the counterparts of the local `branches` and, if `takes_all`, the
    branches that only the remote has.
    """
    repo, store = state.repo, state.store
    receiver = remote.receiver()  # what is listed has to be what is deleted from
    tips, default = receiver.listing()
    local_names = _local_names_of_counterparts(repo, branches, remote, tips)
    candidates = set(local_names)
    if takes_all:
        candidates |= tips.keys() - repo.branches.keys()
    names = sorted(candidates - {default})
    receiver.fetch_missing_branches(store, {name: tips[name] for name in names})
    asked = [Tip(Role.BRANCH, f"{remote.label}/{name}", tips[name]) for name in names]
    long_lived_tips = _fetch_long_lived_tips(state.destination, store)

    found = PruneResult()
    stack_roots = cache(partial(_stack_roots, store, receiver, tips, long_lived_tips))
    assessments = state.judge.assess_all(asked, pushed=True, explain=False)
    for name, work, assessment in zip(names, asked, assessments, strict=True):
        tip, branch, finding = tips[name], local_names.get(name), assessment.finding
        item = PruneItem(
            ItemKind.REMOTE_BRANCH,
            Repo(repo.common_dir).path,
            name,
            tip,
            branch,
            remote.label,
            f"landed in {assessment.landed_on or state.judge.base_for(work)}",
            url=receiver.address,
        )
        if assessment.may_prune or (branch and tip == repo.branches[branch]):
            reason = spare.reason_for_landed_tip(state, name, tip, finding, options)
            if not (
                reason or _had_own_commits(repo, store, tip, branch, long_lived_tips)
            ):
                reason = _FOLLOWS
            if not reason:
                upper = _unlanded_in_same_stack(state.judge, name, tips, stack_roots())
                if upper:
                    reason = f"{upper} is stacked on it, and has not landed"
            found.add(item, reason)
        elif finding.exit_code == 3:
            found.unknown.append(item.with_reason(finding.cause, *finding.remedies))
        elif branch:
            found.add(item, f"it has other work: {finding.describe()}")
    return found


def _stack_roots(
    store: Store, remote: Remote, tips: Mapping[str, Oid], long_lived_tips: list[Oid]
) -> dict[str, Oid]:
    """Map each remote branch to its first commit that is on no long-lived branch.

    The branches of one stack share that commit. A branch with none is left out.
    """
    remote.fetch_missing_branches(store, tips)
    revisions = encode_lines([*tips.values(), *(f"^{tip}" for tip in long_lived_tips)])
    flags = ("--parents", *_OWN_FIRST_PARENTS, "--topo-order", "--reverse")
    listed = store.git("rev-list", *flags, "--stdin", stdin=revisions)
    roots: dict[Oid, Oid] = {}
    for commit, *parents in map(str.split, listed.splitlines()):
        roots[commit] = roots.get(parents[0], commit) if parents else commit
    return {name: roots[tip] for name, tip in tips.items() if tip in roots}


def _unlanded_in_same_stack(
    judge: Judge, name: str, tips: Mapping[str, Oid], stack_roots: Mapping[str, Oid]
) -> str | None:
    """Return the name of another, unlanded branch of this one's stack, or None.

    A forge closes a pull request for good when the branch that it is for is deleted.
    """
    others = [
        Tip(Role.OTHER, other, tips[other])
        for other, root in stack_roots.items()
        if root == stack_roots.get(name) and other != name
    ]
    if not others:
        return None
    assessments = judge.assess_all(others, pushed=True, explain=False)
    for other, assessment in zip(others, assessments, strict=True):
        if not assessment.may_archive:
            return other.name
    return None


def _local_names_of_counterparts(
    repo: Repo, branches: list[PruneItem], remote: Remote, tips: Mapping[str, Oid]
) -> dict[str, str]:
    """Map the remote's name for each of these local branches to the local name.

    That is the same name, if the remote has it. An upstream of another name is often
    someone else's, so it counts only if it is at the same commit and no local branch
    has its name. A branch with neither is left out.
    """
    local_names = {}
    for branch in branches:
        upstream = choice.upstream_name(repo, branch.name)
        is_there = repo.config.get(f"branch.{branch.name}.remote") == remote.name
        is_identical = is_there and tips.get(upstream) == branch.commit
        if branch.name in tips:
            local_names[branch.name] = branch.name
        elif is_identical and upstream not in repo.branches:
            local_names[upstream] = branch.name
    return local_names


def _fetch_long_lived_tips(destination: Destination, store: Store) -> list[Oid]:
    """Fetch the tips of the long-lived branches into the store, and list them."""
    if destination.source:
        destination.source.fetch_missing_branches(
            store, destination.long_lived_branches
        )
    return list(destination.long_lived_branches.values())


def _had_own_commits(
    repo: Repo, store: Store, tip: Oid, branch: str | None, long_lived_tips: list[Oid]
) -> bool:
    """Return whether a remote branch ever had a non-empty, non-merge commit of its own.

    Its own are those that no long-lived branch gave it. After a fast-forward, only the
    reflog of its local `branch` knows.
    """
    log = repo.reflog(HEADS + branch) if branch else []
    made_here = [entry.commit for entry in log if entry.made_the_commit]
    own = store.commits(tip, long_lived_tips, *_OWN_FIRST_PARENTS)
    return any(
        len(store.commit(commit).parents) < 2 and not store.is_empty(commit)
        for commit in (*made_here, *own)
    )


def _planned_receiver(repo: Repo, item: PruneItem) -> Remote:
    """Return the remote to delete the item from. Raise if its URL has changed.

    It has to be the repository that the plan named.
    """
    assert item.remote
    receiver = Remote(repo, item.remote).receiver()
    if item.url and receiver.address != item.url:
        raise LandedError(
            f"{item.remote} now leads to {receiver.address}, not {item.url}"
        )
    return receiver


def _group_by_remote(items: list[PruneItem]) -> Iterator[list[PruneItem]]:
    """Yield the items in lists, one for each remote."""
    for remote in dict.fromkeys(item.remote for item in items):
        yield [item for item in items if item.remote == remote]


def fetch_tips(repo: Repo, items: list[PruneItem]) -> None:
    """Fetch the commits of these remote branches, unless local branches have them.

    A tip has to be here before a ref can keep it.
    """
    here = set(repo.branches.values())
    for group in _group_by_remote(items):
        if absent := {item.commit for item in group} - here:
            _planned_receiver(repo, group[0]).fetch(*absent)


def delete(repo: Repo, items: list[PruneItem]) -> PruneResult:
    """Delete the branches from their remotes, and return which went and which failed.

    A branch that has moved since the plan fails.
    """
    done = PruneResult()
    for group in _group_by_remote(items):
        tips = {item.name: item.commit for item in group}
        try:
            refusals = pushing.delete_branches(_planned_receiver(repo, group[0]), tips)
        except LandedError as error:
            refusals = dict.fromkeys(tips, error.cause)
        for item in group:
            if item.name in refusals:
                done.failed.append(item.with_reason(refusals[item.name]))
            else:
                done.items.append(item)
    return done


def remedy_to_restore(repo: Repo, item: PruneItem) -> Remedy:
    """Return the remedy whose push puts a deleted branch back on its remote.

    The empty lease refuses a branch that somebody has made there since.
    """
    assert item.remote
    remote = Remote(repo, item.remote)
    if item.url and remote.receiver().address != item.url:
        remote = Remote(repo, item.url)
    push = pushing.push_argv(remote, item.commit, HEADS + item.name, lease="")
    return publishes(f"put {item.name} back on {remote.label}", push)
