"""Removing a worktree, and making it again. Either can be cut short and repeated."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from landed.orchestrator.prune import layout, spare
from landed.orchestrator.prune.items import PruneItem, replay_reflog, tip_contains_item
from landed.orchestrator.state import generated_files
from landed.verify.git.repo import HEADS, Repo
from landed.verify.proof.finding import short_id
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local
from landed.verify.support.text import listing

# Beside the worktree. Git writes files only there, so a half-written one is never seen.
_DRAFTS_FOLDER = ".landed-restoring"
# An empty file in its git folder. It stands for the reflog if a journal lacks that.
_RESTORED_MARKER = "landed-restored"


def was_worked_in(tree: Repo) -> bool:
    """Return whether a commit was made in the worktree, or an undo restored it.

    Otherwise somebody may only just have been given it.
    """
    made_a_commit = any(entry.made_the_commit for entry in tree.reflog("HEAD"))
    return made_a_commit or (tree.git_dir / _RESTORED_MARKER).exists()


def with_current_state(item: PruneItem) -> PruneItem:
    """Return a worktree's item with its ignored files, reflog and layout filled in.

    That is all that an undo needs. Raise if no undo could give the worktree back.
    The agents' hooks that we wrote count as layout, and not as ignored files.
    """
    tree = Repo(Path(item.name))
    ignored, log = spare.ignored_files(tree), tuple(tree.reflog("HEAD"))
    return item._replace(
        ignored=generated_files.leave_out(tree, ignored),
        reflog=log,
        layout=layout.read(tree, ignored),
    )


def remove(repo: Repo, item: PruneItem) -> None:
    """Remove a worktree. Raise if it is in use, or has changed since the plan."""
    tree = Repo(Path(item.name))
    with _lock_head(tree, item.commit):
        if reason := spare.reason_for_worktree(repo, tree.path):
            raise LandedError(reason)
        now = with_current_state(item)
        if more := set(now.ignored).difference(item.ignored):
            raise LandedError(f"it has new ignored files: {listing(sorted(more))}")
        if (now.reflog, now.layout) != (item.reflog, item.layout):
            raise LandedError("it has changed since the plan was made")
        if spare.has_stale_agent_lock(tree):
            repo.git("worktree", "unlock", item.name)
        # Git looks once more, and must not be blinded by the user's settings.
        git = repo.git.with_config("status.showUntrackedFiles=all")
        git("worktree", "remove", item.name)


@contextmanager
def _lock_head(tree: Repo, commit: str) -> Iterator[None]:
    """Lock the worktree's HEAD during the block. Raise if it is not at `commit`.

    Nobody can commit there meanwhile. Git lets go when its input ends.
    """
    verify = f"start\nverify HEAD {commit}\nprepare\n".encode()
    with tree.git.pipe("update-ref", "--stdin") as git:
        assert git.stdin and git.stdout
        git.stdin.write(verify)
        git.stdin.flush()
        if b"prepare: ok\n" not in (git.stdout.readline(), git.stdout.readline()):
            if tree.head == commit:
                tree.git("update-ref", "--stdin", stdin=verify)  # for git's own reason
            raise LandedError("its HEAD has moved since it was proved")
        yield


def restore(repo: Repo, item: PruneItem, was_removed: bool) -> None:
    """Make a pruned worktree again, unless it is back. Raise if its path is taken.

    `was_removed` is False if the pruning was cut short, and may have left part of it.
    """
    path = Path(item.name)
    other = path.with_name(f"{path.name}-{short_id(item.commit)}")
    with _draft_folder(repo, path) as draft:
        listed = {tree.path: tree for tree in repo.worktrees()}
        if not os.path.lexists(path) or (path.is_dir() and not os.listdir(path)):
            _recreate(repo, item, draft, replaces_a_record=path in listed)
        elif path in listed and not was_removed:
            _restore_missing_files(repo, path, draft)
        elif not any(
            each in listed and tip_contains_item(repo, listed[each].head, item)
            for each in (path, other)
        ):
            make = repo.argv("worktree", "add", "--detach", other, item.commit)
            raise LandedError(
                "something else is there now", local(f"make {other}", make)
            )


@contextmanager
def _draft_folder(repo: Repo, path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, at which to build the worktree.

    Whatever was left there is cleared, both before and after.
    """
    draft = path.parent / _DRAFTS_FOLDER / path.name

    def clear() -> None:
        """Delete the draft, git's record of it, and its parent if that is empty."""
        if not draft.exists() and (path / ".git").is_file() and is_listed():
            repo.git("worktree", "repair", str(path))  # it was killed in the move
        shutil.rmtree(draft, ignore_errors=True)
        if is_listed():
            repo.git("worktree", "remove", "--force", "--force", str(draft))
        if draft.parent.is_dir() and not os.listdir(draft.parent):
            draft.parent.rmdir()

    def is_listed() -> bool:
        """Return whether git lists the draft as one of its worktrees."""
        return any(tree.path == draft for tree in repo.worktrees())

    clear()
    try:
        yield draft
    finally:
        clear()


def _recreate(
    repo: Repo, item: PruneItem, draft: Path, replaces_a_record: bool
) -> None:
    """Build the item's worktree at `draft`, and then move it to its old path.

    `replaces_a_record` means that git still lists a worktree at that path.
    """
    if os.path.isdir(item.name):
        os.rmdir(item.name)
    if replaces_a_record:
        repo.git("worktree", "remove", item.name)
    start = item.reflog[0].commit if item.reflog else item.commit
    repo.git("worktree", "add", "-q", "--no-checkout", "--detach", str(draft), start)
    tree = Repo(draft)
    replay_reflog(tree, "HEAD", item)
    in_use = {each.branch for each in repo.worktrees()}
    is_back = item.branch and repo.branches.get(item.branch) == item.commit
    if item.branch and is_back and item.branch not in in_use:
        tree.git("symbolic-ref", "HEAD", HEADS + item.branch)

    if item.layout:
        layout.restore_settings(tree, item.layout)
    tree.git("read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")
    if item.layout:
        layout.restore_files(tree, item.layout)
    (tree.git_dir / _RESTORED_MARKER).touch()
    repo.git("worktree", "move", str(draft), item.name)


def _restore_missing_files(repo: Repo, path: Path, draft: Path) -> None:
    """Check out the tracked files that a half-removed worktree has lost.

    The pruning was cut short, perhaps half-way through this folder.
    """
    repo.git("worktree", "repair")
    tree = Repo(path)
    missing = tree.git.call("ls-files", "--deleted", "-z").stdout
    tree.git("checkout-index", f"--prefix={draft}/", "-z", "--stdin", stdin=missing)
    for name in map(os.fsdecode, missing.split(b"\0")[:-1]):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(path / name):
            (draft / name).rename(path / name)
