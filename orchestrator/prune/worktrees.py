"""Removing a worktree, and making it again. Either can be cut short and repeated."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from landed.orchestrator.prune import spare
from landed.orchestrator.prune.items import Item, has_its_work
from landed.verify.git.repo import Repo
from landed.verify.proof.finding import short
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import local
from landed.verify.support.text import listing

# Beside the worktree. Git writes files only there, so a half-written one is never seen.
_DRAFTS = ".landed-restoring"
# An empty file in its git folder. It stands for the reflog, which does not come back.
_RESTORED = "landed-restored"


def was_worked_in(tree: Repo) -> bool:
    """Otherwise somebody may only just have been given it."""
    made_a_commit = any(move.made_the_commit for move in tree.reflog("HEAD"))
    return made_a_commit or (tree.git_dir / _RESTORED).exists()


def remove(repo: Repo, item: Item) -> None:
    tree = Repo(Path(item.name))
    with _head_held(tree, item.commit):
        if reason := spare.worktree(repo, tree.path):
            raise Problem(reason)
        if more := set(spare.ignored_files(tree)).difference(item.ignored):
            raise Problem(f"it has new ignored files: {listing(sorted(more))}")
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
            raise Problem("its HEAD has moved since it was proved")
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
            raise Problem("something else is there now", local(f"make {other}", make))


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
    start = ["--detach", item.commit]
    in_use = {tree.branch for tree in repo.worktrees()}
    if item.branch and item.branch not in in_use:
        is_back = repo.branches.get(item.branch) == item.commit
        start = [item.branch] if is_back else start
    repo.git("worktree", "add", "--quiet", "--no-checkout", str(draft), *start)
    Repo(draft).git("read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")
    (Repo(draft).git_dir / _RESTORED).touch()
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
