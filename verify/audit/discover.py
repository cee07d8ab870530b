"""The repositories and slots at or under a path, and the tips of each repository."""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from landed.verify.audit import lost_worktrees
from landed.verify.git.net_change import IsExempt
from landed.verify.git.repo import Repo, Worktree, is_repo
from landed.verify.git.run import Oid
from landed.verify.judge.documents import Documents
from landed.verify.judge.policy import Assessment
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.records import pins
from landed.verify.slot.location import SLOT_FOLDERS, Location, existing, slot_file
from landed.verify.support.folders import staging_folder
from landed.verify.support.tally import Tally


class Found(NamedTuple):
    root: Path
    checkouts: list[Path]
    slots: list[Path]

    @property
    def repos(self) -> list[Path]:
        """One checkout of each: worktrees share their branches."""
        chosen: dict[Path, Path] = {}
        for repo in sorted(map(Repo, self.checkouts), key=_is_not_main):
            owner = lost_worktrees.owner(repo)
            speaker = Repo(owner) if lost_worktrees.is_forgotten(repo) else repo
            chosen.setdefault(owner, speaker.path)
        return sorted(chosen.values())


def _is_not_main(repo: Repo) -> bool:
    return repo.git_dir != lost_worktrees.owner(repo)


def discover(path: Path) -> Found:
    """If there is nothing under path, it means the slot or repository around it."""
    found = _search(existing(path))
    return found if found.checkouts or found.slots else _search(Location(path).root)


def _search(root: Path) -> Found:
    """It goes inside no repository, but for one at the root that holds slots."""
    found = Found(root, [], [])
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
    return not name.startswith(".") and name != "node_modules"


def tips_of(state: RepoState, worktrees: list[Worktree]) -> list[Tip]:
    """A repository's branches, and the HEADs that are on none."""
    tips = [_branch_tip(state, *branch) for branch in state.repo.branches.items()]
    detached = (head_of(state, tree) for tree in worktrees if not tree.branch)
    return tips + list(filter(None, detached))


def _branch_tip(state: RepoState, name: str, commit: Oid) -> Tip:
    return Tip(Role.BASE if name == state.base else Role.BRANCH, name, commit)


def head_of(state: RepoState, tree: Worktree) -> Tip | None:
    if not tree.head:
        return None
    if tree.branch:
        return _branch_tip(state, tree.branch, tree.head)
    if is_repo(tree.path) and pins.is_on_trial(Repo(tree.path)):
        return None
    return Tip(Role.OTHER, f"HEAD of {tree.path}", tree.head)


@lru_cache(16)  # the judge knows a question again by this very function
def exemptions(state: RepoState) -> IsExempt | None:
    return Documents(state).is_exempt if state.member.serves else None


def assessments_of(
    state: RepoState, tips: list[Tip], tally: Tally, explain: bool = False
) -> dict[Tip, Assessment]:
    """In one batch, so that the remote is asked for reviews only once."""
    is_exempt = exemptions(state)
    tally.expect(len(tips))
    rulings = state.judge.assess_all(tips, is_exempt, tally.tick, explain=explain)
    return dict(zip(tips, rulings, strict=True))
