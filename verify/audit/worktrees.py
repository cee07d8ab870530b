"""The checkouts of one repository: those that git lists, and those that it has lost."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from landed.verify.audit import lost_worktrees
from landed.verify.audit.discover import head_of
from landed.verify.audit.report import Checkout, WorktreeDefect
from landed.verify.git.repo import Repo, Worktree
from landed.verify.judge.checkout_files import CheckoutFiles
from landed.verify.judge.policy import Assessment, Context, assess
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, argv, local
from landed.verify.support.threads import parallel


class Folder(NamedTuple):
    """What can be seen of a checkout without any proof."""

    path: Path
    tree: Worktree | None  # git's record of it
    uncommitted: list[str]
    defect: WorktreeDefect | None = None
    remedies: tuple[Remedy, ...] = ()
    error: str = ""  # why its state cannot be known


def folders(
    state: RepoState, worktrees: list[Worktree], finder: lost_worktrees.Finder
) -> list[Folder]:
    """It leaves the state's store alone, so it can run beside the proofs."""
    lost = finder.of(state.repo, (tree.path for tree in worktrees))
    forgotten = [each for each in lost if lost_worktrees.is_forgotten(each)]
    moved: dict[Path, list[Path]] = {}  # a copy is lost too, so there can be several
    for each in lost:
        if each not in forgotten:
            moved.setdefault(lost_worktrees.recorded_path(each), []).append(each.path)
    places = []
    for tree in worktrees:
        places += [(tree, now) for now in moved.get(tree.path, [])]
        is_missing = not tree.path.exists() and tree.path not in moved
        if is_missing or (tree.path / ".git").exists():
            places.append((tree, tree.path))
    recorded = parallel(lambda place: _recorded(state, *place), places)
    return recorded + [_forgotten(state.repo, each) for each in forgotten]


def _recorded(state: RepoState, tree: Worktree, path: Path) -> Folder:
    if not path.exists():
        advice = local("if it was moved, audit the folder that holds it now")
        return Folder(path, tree, [], "missing", (advice,))
    repair = local("link the two again", state.repo.argv("worktree", "repair", path))
    try:
        there = state.files
        if path != state.repo.path:
            there = CheckoutFiles(Repo(path), state.original.path, state.member.serves)
        files = [file.path for file in there.uncommitted(there.as_found)]
    except LandedError as problem:
        return Folder(path, tree, [], "unreadable", (repair,), problem.cause)
    if path == tree.path:
        look = local("see what to do with them", argv("landed", "verify", path))
        return Folder(path, tree, files, None, (look,) if files else ())
    keep_one = local(f"keep only one of this folder and {tree.path}")
    is_a_copy = tree.path.exists()
    return Folder(path, tree, files, "moved", (keep_one if is_a_copy else repair,))


def _forgotten(repo: Repo, lost: Repo) -> Folder:
    """Even with no new file in it, nobody can say which commits it had."""
    advice = local(f"make a new worktree of {repo.path}, and copy these files into it")
    files, error = lost_worktrees.unsaved_files(lost), "git has forgotten this worktree"
    return Folder(lost.path, None, files, "forgotten", (advice,), error)


def judged(
    state: RepoState, folder: Folder, rulings: Mapping[Tip, Assessment]
) -> Checkout:
    tip = head_of(state, folder.tree) if folder.tree else None
    finding, context = Finding(Verdict.NO_WORK, None, None), Context()  # with no commit
    if tip in rulings and not folder.error:
        assert tip
        _, finding, context = rulings[tip]
    elif tip or folder.error:
        cause = folder.error or "its HEAD moved during the audit"
        finding = Finding.unknown(LandedError(cause, *folder.remedies))
    return Checkout(
        folder.path,
        folder.tree.branch if folder.tree else None,
        assess(finding, context._replace(uncommitted=bool(folder.uncommitted))),
        folder.uncommitted,
        bool(folder.defect) or Repo(folder.path).linked,
        folder.defect,
        folder.remedies,
    )
