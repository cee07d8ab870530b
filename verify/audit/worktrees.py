"""The checkouts of one repository: those that git lists, and those that it has lost."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from landed.verify.audit import lost_worktrees
from landed.verify.audit.discover import head_tip
from landed.verify.audit.report import AuditedCheckout, WorktreeDefect
from landed.verify.git.repo import Repo, Worktree
from landed.verify.judge.checkout_files import CheckoutFiles
from landed.verify.judge.policy import Assessment, Context, assess
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, argv, local
from landed.verify.support.threads import parallel


class CheckoutFolder(NamedTuple):
    """What can be seen of a checkout without any proof."""

    path: Path
    tree: Worktree | None  # git's record of it
    uncommitted: list[str]
    defect: WorktreeDefect | None = None
    remedies: tuple[Remedy, ...] = ()
    error: str = ""  # why its state cannot be known


def inspect_checkouts(
    state: RepoState,
    worktrees: list[Worktree],
    finder: lost_worktrees.LostWorktreeFinder,
) -> list[CheckoutFolder]:
    """List each checkout of a repository, lost ones too, with its uncommitted files.

    It leaves the state's store alone, so it can run beside the proofs.
    """
    lost = finder.find(state.repo, (tree.path for tree in worktrees))
    forgotten = [each for each in lost if lost_worktrees.is_forgotten(each)]
    moved: dict[Path, list[Path]] = {}  # a copy is lost too, so there can be several
    for each in lost:
        if each not in forgotten:
            moved.setdefault(lost_worktrees.recorded_path(each), []).append(each.path)
    pairs = []  # git's record of a worktree, and a path at which to look for it
    for tree in worktrees:
        pairs += [(tree, new_path) for new_path in moved.get(tree.path, [])]
        is_missing = not tree.path.exists() and tree.path not in moved
        if is_missing or (tree.path / ".git").exists():
            pairs.append((tree, tree.path))
    recorded = parallel(lambda pair: _inspect_recorded(state, *pair), pairs)
    return recorded + [_inspect_forgotten(state.repo, each) for each in forgotten]


def _inspect_recorded(state: RepoState, tree: Worktree, path: Path) -> CheckoutFolder:
    """Return the uncommitted files and any defect of a worktree that git lists.

    `path` is where it is now, which is not `tree.path` if it was moved or copied.
    """
    if not path.exists():
        advice = local("if it was moved, audit the folder that holds it now")
        return CheckoutFolder(path, tree, [], "missing", (advice,))
    repair = local("link the two again", state.repo.argv("worktree", "repair", path))
    try:
        checkout_files = state.files
        if path != state.repo.path:
            checkout_files = CheckoutFiles(
                Repo(path), state.original.path, state.member.serves
            )
        files = [
            file.path
            for file in checkout_files.uncommitted(checkout_files.first_status)
        ]
    except LandedError as error:
        return CheckoutFolder(path, tree, [], "unreadable", (repair,), error.cause)
    if path == tree.path:
        look = local("see them", argv("git", "-C", path, "status"))
        return CheckoutFolder(path, tree, files, None, (look,) if files else ())
    keep_one = local(f"keep only one of this folder and {tree.path}")
    is_a_copy = tree.path.exists()
    return CheckoutFolder(
        path, tree, files, "moved", (keep_one if is_a_copy else repair,)
    )


def _inspect_forgotten(repo: Repo, lost: Repo) -> CheckoutFolder:
    """Return a forgotten worktree's unsaved files, with its state as unknown.

    Even with no new file in it, nobody can say which commits it had.
    """
    advice = local(f"make a new worktree of {repo.path}, and copy these files into it")
    files, error = lost_worktrees.unsaved_files(lost), "git has forgotten this worktree"
    return CheckoutFolder(lost.path, None, files, "forgotten", (advice,), error)


def assess_checkout(
    folder: CheckoutFolder, base: str, assessments: Mapping[Tip, Assessment]
) -> AuditedCheckout:
    """Return a checkout's audit row, from its files and the assessment of its HEAD.

    Its state is `only_here` if it has uncommitted files. Otherwise it is `unknown` if
    the folder has an error, or its HEAD is not among `assessments`.
    """
    tip = head_tip(folder.tree, base) if folder.tree else None
    context = Context()
    if folder.error:
        finding = Finding.unknown(LandedError(folder.error, *folder.remedies))
    elif tip is None:
        finding = Finding(Verdict.NO_WORK, None, None)
    elif tip in assessments:
        finding, context = assessments[tip].finding, assessments[tip].context
    else:
        cause = "its HEAD moved during the audit"
        finding = Finding.unknown(LandedError(cause, *folder.remedies))
    return AuditedCheckout(
        folder.path,
        folder.tree.branch if folder.tree else None,
        assess(finding, context._replace(uncommitted=bool(folder.uncommitted))),
        folder.uncommitted,
        bool(folder.defect) or Repo(folder.path).linked,
        folder.defect,
        folder.remedies,
    )
