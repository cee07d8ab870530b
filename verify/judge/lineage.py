"""Where a branch began, and which other branches it was forked from.

Much of this is the reflog's word. It guides a close, and proves nothing.
"""

import re

from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid, encode_lines
from landed.verify.judge.ownership import commits_made_here
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.records import branch_base
from landed.verify.remote.remote import Remote

_RESET = re.compile("reset: |branch: Reset to ")


def find_starting_commit(repo_state: RepoState, tip: Tip, target: Oid) -> Oid | None:
    """Return the latest commit in the branch's reflog that the target has.

    Resets are passed over. If there is no such commit, it is the one at which the
    branch was created. Without a reflog it is None.
    """
    log = repo_state.repo.reflog(HEADS + tip.name)
    if not log:
        return None
    creation, *later = log
    # A reset is how a stale tree gets on top of newer work, so it begins nothing.
    visited = [entry.commit for entry in later if not _RESET.match(entry.why)]
    asked = encode_lines([*visited, f"^{target}"])
    unlanded = set(repo_state.store.git("rev-list", "--stdin", stdin=asked).split())
    landed = [commit for commit in visited if commit not in unlanded]
    return landed[-1] if landed else creation.commit


def carried_long_lived_branch(repo_state: RepoState) -> tuple[str, list[Oid]] | None:
    """Return the other long-lived branch whose commits would land with the work.

    The answer is its name, and those commits. Of several, it is the one with the most,
    and in a tie the one that the work was created from. It is None if the work rests on
    no such branch, or has landed.
    """
    tip, base = repo_state.tip_to_land, repo_state.base
    long_lived = repo_state.destination.long_lived_branches
    others = [name for name in long_lived if name != base]
    if not tip or not others or tip.name in others or repo_state.judge.has_landed(tip):
        return None
    inherited = _inherited_commits_by_branch(repo_state, tip)
    carried = {name: inherited.get(name, []) for name in others}
    source = repo_state.repo.source_branch(tip.name)
    likeliest = max(others, key=lambda name: (len(carried[name]), name == source))
    return (likeliest, carried[likeliest]) if carried[likeliest] else None


def other_branch_created_from(repo_state: RepoState) -> str | None:
    """Return the other long-lived branch that the work's stack was created from.

    No unlanded commit shows this while that branch has none that the base lacks. It is
    None if the work has landed, or has since been moved onto the base.
    """
    tip, base = repo_state.tip_to_land, repo_state.base
    if not tip or tip.role is not Role.BRANCH:
        return None
    long_lived = repo_state.destination.long_lived_branches
    source = find_root_branch(repo_state, tip.name)
    if not source or source == base or source not in long_lived:
        return None
    if tip.name in long_lived or repo_state.judge.has_landed(tip):
        return None
    return source if was_forked_from(repo_state, tip, source) else None


def find_root_branch(repo_state: RepoState, branch: str) -> str | None:
    """Return the long-lived branch at the bottom of a branch's stack, or None.

    It follows what each branch was made for, or created from. A deleted branch no
    longer says, and then the name of a backport's branch or the graph may.
    """
    repo, destination = repo_state.repo, repo_state.destination
    seen: list[str] = []
    name: str | None = branch
    while name and name not in seen:
        if destination.is_long_lived(name):
            return name
        seen.append(name)
        name = branch_base.read(repo, name) or repo.source_branch(name)
    for base in destination.long_lived_branches:
        if branch_base.is_named_for(seen[-1], base):
            return base
    return _branch_with_the_fork(repo_state, branch)


def _branch_with_the_fork(repo_state: RepoState, branch: str) -> str | None:
    """Return the long-lived branch whose first parents have a branch's fork, or None.

    It is None if the base's own have it. Otherwise a merge brought it to the base.
    """
    store, judge, base = repo_state.store, repo_state.judge, repo_state.base
    others = sorted(repo_state.destination.long_lived_branches.keys() - {base})
    tip, target = (
        repo_state.repo.branches.get(branch),
        repo_state.destination.places[-1],
    )
    if not (others and tip and target.commit):
        return None
    fork = store.latest_shared_first_parent(tip, target.commit)
    if not fork or fork in judge.history(target.commit):
        return None
    for name, its_tip in repo_state.destination.long_lived_tips(store, others).items():
        history = judge.history(its_tip)
        if history.has(fork) and fork in history:
            return name
    return None


def branch_of_another_remote(
    repo_state: RepoState, tip: Tip, target: Oid
) -> str | None:
    """Return another remote's long-lived branch that landing the work would publish.

    Its commits lie under the work, and the destination lacks them. The answer is like
    `private/main`, or None.
    """
    repo, store = repo_state.repo, repo_state.store
    destination = repo_state.destination
    theirs = {
        f"{remote}/{branch}": commit
        for remote in repo.remotes
        if remote != destination.remote
        and Remote(repo, remote).folder != destination.original.path
        for branch, commit in repo.refs_with_prefix(f"refs/remotes/{remote}/").items()
        if commit != target and destination.is_long_lived(branch)
    }
    if not theirs:
        return None
    public = [
        target,
        *filter(store.find_commit, destination.long_lived_branches.values()),
    ]
    for shared in store.merge_bases(tip.commit, *theirs.values()):
        is_public = shared in store.merge_bases(shared, *public)
        if not is_public and shared not in commits_made_here(tip, repo, store):
            return next(name for name in theirs if store.reaches(theirs[name], shared))
    return None


def was_forked_from(repo_state: RepoState, tip: Tip, branch: str) -> bool:
    """Return whether the work was forked from this long-lived branch, and not the base.

    It was if it has commits of that branch that the base lacks. Unless it is the base
    or was created from that, it also was if its stack began there, or if it left the
    base at that branch's tip. In any case, landing it on that branch must carry none of
    the base's own commits.
    """
    repo, store, base = repo_state.repo, repo_state.store, repo_state.base
    if not {branch, base} <= repo_state.destination.long_lived_branches.keys():
        return False
    branch_tip = repo_state.judge.long_lived_tip(branch)
    base_tip = repo_state.judge.long_lived_tip(base)
    shared_with_base = store.merge_bases(tip.commit, base_tip)
    if not all(store.reaches(branch_tip, commit) for commit in shared_with_base):
        return False
    if branch in _inherited_commits_by_branch(repo_state, tip):
        return True
    is_a_branch = tip.is_branch_of(repo)
    source = repo.source_branch(tip.name) if is_a_branch else None
    if tip.role is Role.BASE or source == base:
        return False
    if source == branch or shared_with_base == (branch_tip,):
        return True
    return is_a_branch and find_root_branch(repo_state, tip.name) == branch


def _inherited_commits_by_branch(
    repo_state: RepoState, tip: Tip
) -> dict[str, list[Oid]]:
    """Return the unlanded commits under the tip that are other branches', by branch."""
    target = repo_state.destination.places[-1].commit
    if not target:
        return {}
    store, owners = repo_state.store, repo_state.judge.owners(tip, target)
    unlanded = store.commits(tip.commit, [target], "--first-parent")
    # An earlier tip of its own may have been merged back in, as after a reset.
    merged = [
        parent for commit in unlanded for parent in store.commit(commit).parents[1:]
    ]
    for earlier in owners.made_here.intersection(merged):
        unlanded += store.commits(earlier, [target], "--first-parent")
    by_branch: dict[str, list[Oid]] = {}
    for commit in dict.fromkeys(unlanded):
        for name in owners.find_owner(commit).branches:
            by_branch.setdefault(name, []).append(commit)
    return by_branch
