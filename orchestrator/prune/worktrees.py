"""Removing a worktree, and making it again. Either can be cut short and repeated."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from landed.orchestrator.prune import layout, spare
from landed.orchestrator.prune.items import Item, has_its_work, replay_reflog
from landed.verify.git.repo import HEADS, Repo
from landed.verify.proof.finding import short
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local
from landed.verify.support.text import listing

# Beside the worktree. Git writes files only there, so a half-written one is never seen.
_DRAFTS = ".landed-restoring"
# An empty file in its git folder. It stands for the reflog if a journal lacks that.
_RESTORED = "landed-restored"


def was_worked_in(tree: Repo) -> bool:
    """Otherwise somebody may only just have been given it."""
    made_a_commit = any(move.made_the_commit for move in tree.reflog("HEAD"))
    return made_a_commit or (tree.git_dir / _RESTORED).exists()


def as_it_is(item: Item) -> Item:
    """Return a worktree's item with all that an undo needs, or raise why none can."""
    tree = Repo(Path(item.name))
    ignored, log = spare.ignored_files(tree), tuple(tree.reflog("HEAD"))
    return item._replace(ignored=ignored, reflog=log, layout=layout.read(tree, ignored))


def remove(repo: Repo, item: Item) -> None:
    tree = Repo(Path(item.name))
    with _head_held(tree, item.commit):
        if reason := spare.worktree(repo, tree.path):
            raise LandedError(reason)
        now = as_it_is(item)
        if more := set(now.ignored).difference(item.ignored):
            raise LandedError(f"it has new ignored files: {listing(sorted(more))}")
        if (now.reflog, now.layout) != (item.reflog, item.layout):
            raise LandedError("it has changed since the plan was made")
        # Git looks once more, and must not be blinded by the user's settings.
        git = repo.git.with_config("status.showUntrackedFiles=all")
        git("worktree", "remove", item.name)


@contextmanager
def _head_held(tree: Repo, commit: str) -> Iterator[None]:
    """Nobody can commit there meanwhile. Git lets go when its input ends."""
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


def restore(repo: Repo, item: Item, was_removed: bool) -> None:
    path = Path(item.name)
    other = path.with_name(f"{path.name}-{short(item.commit)}")
    with _drafting(repo, path) as draft:
        listed = {tree.path: tree for tree in repo.worktrees()}
        if not os.path.lexists(path) or (path.is_dir() and not os.listdir(path)):
            _make(repo, item, draft, replaces_a_record=path in listed)
        elif path in listed and not was_removed:
            _make_whole(repo, path, draft)
        elif not any(
            each in listed and has_its_work(repo, listed[each].head, item)
            for each in (path, other)
        ):
            make = repo.argv("worktree", "add", "--detach", other, item.commit)
            raise LandedError(
                "something else is there now", local(f"make {other}", make)
            )


@contextmanager
def _drafting(repo: Repo, path: Path) -> Iterator[Path]:
    """A place to build in, cleared before and after of whatever was left there."""
    draft = path.parent / _DRAFTS / path.name

    def clear() -> None:
        if not draft.exists() and (path / ".git").is_file() and is_listed():
            repo.git("worktree", "repair", str(path))  # it was killed in the move
        shutil.rmtree(draft, ignore_errors=True)
        if is_listed():
            repo.git("worktree", "remove", "--force", "--force", str(draft))
        if draft.parent.is_dir() and not os.listdir(draft.parent):
            draft.parent.rmdir()

    def is_listed() -> bool:
        return any(tree.path == draft for tree in repo.worktrees())

    clear()
    try:
        yield draft
    finally:
        clear()


def _make(repo: Repo, item: Item, draft: Path, replaces_a_record: bool) -> None:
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
    (tree.git_dir / _RESTORED).touch()
    repo.git("worktree", "move", str(draft), item.name)


def _make_whole(repo: Repo, path: Path, draft: Path) -> None:
    """The pruning was cut short, perhaps half-way through this folder."""
    repo.git("worktree", "repair")
    tree = Repo(path)
    missing = tree.git.call("ls-files", "--deleted", "-z").stdout
    tree.git("checkout-index", f"--prefix={draft}/", "-z", "--stdin", stdin=missing)
    for name in map(os.fsdecode, missing.split(b"\0")[:-1]):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(path / name):
            (draft / name).rename(path / name)
