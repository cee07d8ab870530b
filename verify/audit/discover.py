"""Finding what an audit or a pruning looks at: repositories, slots and tips.

Submodules count too, since no commit of their parent has to know of the work in them.
"""

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from landed.verify.audit import lost_worktrees
from landed.verify.git.net_change import IsExempt
from landed.verify.git.repo import HEADS, Repo, Worktree, is_repo
from landed.verify.git.run import Oid
from landed.verify.judge.documents import Documents
from landed.verify.judge.policy import Assessment
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip, stash_tips
from landed.verify.records import pins
from landed.verify.slot.location import SLOT_FOLDERS, Location, existing_path, slot_file
from landed.verify.support.errors import LandedError
from landed.verify.support.folders import staging_folder
from landed.verify.support.tally import Tally


class Discovery(NamedTuple):
    """The checkouts and slots that were found at or under a root folder."""

    root: Path
    checkouts: list[Path]
    slots: list[Path]

    @property
    def repos(self) -> list[Path]:
        """List one checkout for each repository, the main one if it was found.

        Worktrees share their branches, so one stands for all.
        """
        chosen: dict[Path, Path] = {}
        for repo in sorted(map(Repo, self.checkouts), key=_is_linked_or_forgotten):
            git_dir = lost_worktrees.owning_git_dir(repo)
            checkout = Repo(git_dir) if lost_worktrees.is_forgotten(repo) else repo
            chosen.setdefault(git_dir, checkout.path)
        return sorted(chosen.values())


def _is_linked_or_forgotten(repo: Repo) -> bool:
    """Return whether the checkout is any other than its repository's main one."""
    return repo.git_dir != lost_worktrees.owning_git_dir(repo)


def discover(path: Path) -> Discovery:
    """Return the checkouts and slots at or under a path.

    If there are none, the path means the slot or repository around it.
    """
    found = _search(existing_path(path))
    if found.checkouts or found.slots:
        return found
    return _search(Location(path).root)


def _search(root: Path) -> Discovery:
    """Walk the folders under root, and return the checkouts and slots among them.

    It goes inside no repository, but for one at the root that holds slots. Nor does it
    look in hidden folders, `node_modules` or our staging folder. A bare repository is
    listed only if it is the root.
    """
    found = Discovery(root, [], [])
    root_has_slots = any((root / name).is_dir() for name in SLOT_FOLDERS)
    staging = staging_folder().resolve()
    for folder, children, _ in os.walk(root):
        path = Path(folder)
        children[:] = sorted(filter(_is_searched, children))
        if path == staging:
            children.clear()
        if slot_file(path):
            found.slots.append(path)
        if is_repo(path):
            if path == root or not Repo(path).bare:
                found.checkouts.append(path)
            if not (path == root and root_has_slots):
                children.clear()
    return found


def _is_searched(name: str) -> bool:
    """Return whether to look in a folder: not if it is hidden, or `node_modules`."""
    return not name.startswith(".") and name != "node_modules"


def checked_out_submodules(checkouts: Iterable[Path]) -> Iterator[Path]:
    """Yield the path of each checked-out submodule of these checkouts, at any depth."""
    for checkout in checkouts:
        try:
            declared = Repo(checkout).submodules().values()
        except LandedError:  # one damaged file must not end the audit
            continue
        paths = {(checkout / path).resolve() for path in declared}
        inside = sorted(
            path for path in paths if checkout in path.parents and is_repo(path)
        )
        yield from inside
        yield from checked_out_submodules(inside)


def tips_worked_on_in_submodule(submodule: Repo) -> list[Tip]:
    """List a submodule's stashes, and its branches and HEAD that hold local work."""
    branches, head = submodule.branches, submodule.head
    tips = [Tip(Role.BRANCH, name, commit) for name, commit in branches.items()]
    if head and not submodule.branch and head not in branches.values():
        tips.append(Tip(Role.OTHER, "HEAD", head))
    return [tip for tip in tips if _is_local_work(submodule, tip)] + stash_tips(
        submodule
    )


def _is_local_work(submodule: Repo, tip: Tip) -> bool:
    """Return whether the tip's commit was made here, or is on no tracking branch.

    A detached HEAD counts only if its commit was made here. Otherwise it is just where
    the parent repository, or a fetch, has put it.
    """
    is_a_branch = tip.is_branch_of(submodule)
    log = submodule.reflog(HEADS + tip.name if is_a_branch else "HEAD")
    if any(entry.made_the_commit and entry.commit == tip.commit for entry in log):
        return True
    if tip.commit == submodule.head and not is_a_branch:
        return False
    return bool(submodule.quiet("rev-list", "-1", tip.commit, "--not", "--remotes"))


def local_tips(repo: Repo, base: str, worktrees: list[Worktree]) -> list[Tip]:
    """List the tips of a repository's branches, and its worktrees' detached HEADs."""
    tips = [_branch_tip(name, commit, base) for name, commit in repo.branches.items()]
    detached = (head_tip(tree, base) for tree in worktrees if not tree.branch)
    return tips + list(filter(None, detached))


def _branch_tip(name: str, commit: Oid, base: str) -> Tip:
    """Return a branch as a `Tip`, whose role says whether it is the base."""
    return Tip(Role.BASE if name == base else Role.BRANCH, name, commit)


def head_tip(tree: Worktree, base: str) -> Tip | None:
    """Return the branch or detached HEAD that a worktree has checked out, as a `Tip`.

    Return None if it has no commit, or is detached at a commit that an earlier
    release's close checked out only to test it.
    """
    if not tree.head:
        return None
    if tree.branch:
        return _branch_tip(tree.branch, tree.head, base)
    if is_repo(tree.path) and pins.is_at_test_checkout(Repo(tree.path)):
        return None
    return Tip(Role.OTHER, f"HEAD of {tree.path}", tree.head)


@lru_cache(16)  # the judge knows a question again by this very function
def document_exemption(state: RepoState) -> IsExempt | None:
    """Return the test for the changes that a workspace need not land itself.

    Those are its documents that their project's base has. Return None for a repo that
    is no workspace.
    """
    return Documents(state).is_exempt if state.member.serves else None


def assess_tips(
    state: RepoState, tips: list[Tip], tally: Tally, explain: bool = False
) -> dict[Tip, Assessment]:
    """Return the judge's assessment of each tip, and count each on the tally.

    They go in one batch, so that the remote is asked for pull requests only once.

    Only with `explain` does a no name its closest match and the commits not found.
    """
    is_exempt = document_exemption(state)
    tally.expect(len(tips))
    assessments = state.judge.assess_all(tips, is_exempt, tally.tick, explain=explain)
    return dict(zip(tips, assessments, strict=True))
