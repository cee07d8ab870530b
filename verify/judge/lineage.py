"""Where a branch began, and which of its commits were made on it.

Much of this is the reflog's word. It guides a close, and proves nothing.
"""

import re

from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid, as_input
from landed.verify.judge.ownership import made_on
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError

_RESET = re.compile("reset: |branch: Reset to ")


def made_here(repo_state: RepoState, tip: Tip) -> set[Oid]:
    """The commits that were made on this branch, in this repository."""
    if not tip.is_branch_of(repo_state.repo):
        return set()
    return made_on(tip.name, repo_state.repo, repo_state.store)


def began_at(repo_state: RepoState, tip: Tip, target: Oid) -> Oid | None:
    """Where the branch last stood with nothing left to land."""
    log = repo_state.repo.reflog(HEADS + tip.name)
    if not log:
        return None
    # A reset is how a stale tree gets on top of newer work, so it begins nothing.
    moves = [move.commit for move in log[1:] if not _RESET.match(move.why)]
    asked = as_input([*moves, f"^{target}"])
    unlanded = set(repo_state.store.git("rev-list", "--stdin", stdin=asked).split())
    landed = [commit for commit in moves if commit not in unlanded]
    return landed[-1] if landed else log[0].commit


def _commits_of_other_branches(repo_state: RepoState, tip: Tip) -> dict[str, list[Oid]]:
    """Return the other branches' commits that the branch rests on, by those names."""
    target = repo_state.destination.places[-1].tip
    if isinstance(target, LandedError):
        return {}
    store, owners = repo_state.store, repo_state.judge.owners(tip, target)
    unlanded = store.commits(tip.commit, [target], "--first-parent")
    # An earlier tip of its own may have been merged back in, as after a reset.
    merged = [p for each in unlanded for p in store.commit(each).parents[1:]]
    for earlier in owners.made_here.intersection(merged):
        unlanded += store.commits(earlier, [target], "--first-parent")
    found: dict[str, list[Oid]] = {}
    for commit in dict.fromkeys(unlanded):
        for name in owners.whose(commit).branches:
            found.setdefault(name, []).append(commit)
    return found


def carried_long_lived_branch(repo_state: RepoState) -> tuple[str, list[Oid]] | None:
    """The other line that the work was forked from, and its commits under the work."""
    tip, base = repo_state.tip_to_land, repo_state.base
    others = [
        line for line in repo_state.destination.long_lived_branches if line != base
    ]
    if not tip or not others or tip.name in others or repo_state.judge.has_landed(tip):
        return None
    inherited = _commits_of_other_branches(repo_state, tip)
    carried = {line: inherited.get(line, []) for line in others}
    source = repo_state.repo.created_from(tip.name)
    line = max(others, key=lambda each: (len(carried[each]), each == source))
    return (line, carried[line]) if carried[line] else None


def branch_of_another_remote(
    repo_state: RepoState, tip: Tip, target: Oid
) -> str | None:
    """One whose commits lie under the work, and would be published with it."""
    repo, store, bound = repo_state.repo, repo_state.store, repo_state.destination
    theirs = {
        f"{name}/{branch}": commit
        for name in repo.remotes
        if name != bound.remote and Remote(repo, name).folder != bound.original.path
        for branch, commit in repo.under(f"refs/remotes/{name}/").items()
        if commit != target and bound.is_long_lived(branch)
    }
    public = (
        [target, *filter(store.find, bound.long_lived_branches.values())]
        if theirs
        else []
    )
    for shared in store.merge_bases(tip.commit, *theirs.values()):
        is_public = shared in store.merge_bases(shared, *public)
        if not is_public and shared not in made_here(repo_state, tip):
            return next(name for name in theirs if store.reaches(theirs[name], shared))
    return None


def was_forked_from(repo_state: RepoState, tip: Tip, line: str) -> bool:
    """And landing there would carry none of the base's own commits."""
    store, base = repo_state.store, repo_state.base
    if not {line, base} <= repo_state.destination.long_lived_branches.keys():
        return False
    line_tip = repo_state.judge.tip_of_long_lived(line)
    shared = store.merge_bases(tip.commit, repo_state.judge.tip_of_long_lived(base))
    if not all(store.reaches(line_tip, commit) for commit in shared):
        return False
    if line in _commits_of_other_branches(repo_state, tip):
        return True
    is_a_branch = tip.is_branch_of(repo_state.repo)
    source = repo_state.repo.created_from(tip.name) if is_a_branch else None
    if tip.role is Role.BASE or source == base:
        return False
    return source == line or shared == (line_tip,)
