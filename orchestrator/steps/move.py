"""Moving a user's checkout to another commit, with `git merge` or `git checkout`.

A git that is killed, or that meets a lock, leaves some files at the new version and
the rest at the old. So the move is recorded first, and `finish` takes it up again. A
file that has the new content, or only the beginning of it, is one that git wrote. Any
other content is the user's.
"""

import contextlib
import json
import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from landed.orchestrator.state import files
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.steps import commits, obstacles
from landed.verify.git import status
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import GitFailed, Oid, last_words
from landed.verify.git.store import Change, Store
from landed.verify.records.pins import MOVE
from landed.verify.remedies import interrupted
from landed.verify.remote.store import FetchingStore
from landed.verify.support.remedy import Remedy, discards

_FAST_FORWARD = (
    *("merge", "-q", "--ff-only", "--commit", "--no-squash", "--no-autostash"),
    *("--no-verify-signatures", "--no-overwrite-ignore"),
)
_DETACH = ("checkout", "-q", "--detach", "--no-overwrite-ignore")


class MoveFailed(Stuck):
    """Git could not move a checkout. The move stays recorded."""

    def __init__(self, repo: Repo, said: str) -> None:
        remedies = [Remedy("mend what git reports, and call the close again")]
        if (lock := repo.git_dir / "index.lock").exists():
            says = f"if no git is running in {repo.path}, remove {lock}"
            remedies = [Remedy(says), discards(says, ("rm", str(lock)))]
        cause = f"git could not move {repo.path}: {said}"
        super().__init__("CHECKOUT_FAILED", cause, *remedies)
        self.said = said


class CheckoutMove(NamedTuple):
    """A move as it is recorded. It ends with `branch` checked out, at `new`."""

    branch: str
    old: Oid  # where the branch is
    new: Oid
    head: Oid  # where HEAD is
    head_branch: str | None
    start: Oid  # `head`, with the files that are to stay as `new` has them
    reflog_entry: str  # for the branch; empty for a fast-forward


def fast_forward(repo: Repo, store: Store, new: Oid, is_shared: bool) -> None:
    """Move the checked-out branch on to a descendant, as `git pull` would."""
    assert repo.branch and repo.head
    move = CheckoutMove(
        repo.branch, repo.head, new, repo.head, repo.branch, repo.head, ""
    )
    _begin(repo, store, move, is_shared)


def check_out(
    repo: Repo,
    store: Store,
    branch: str,
    new: Oid,
    reflog_entry: str,
    kept_paths: Collection[str] = (),
    is_shared: bool = False,
) -> None:
    """Set a branch to a commit, and check it out.

    The files at `kept_paths` stay on disk as they are. In a shared checkout, such as
    an original's, the files that are in the way may be anybody's.
    """
    old = repo.branches[branch]
    head = start = repo.head or old
    kept = {c.path: c.new for c in store.changes(head, new) if c.path in kept_paths}
    if kept:
        tree = commits.edited_tree(repo, head, kept)
        start = repo.git("commit-tree", "-m", "landed: keep state files", tree)
    move = CheckoutMove(branch, old, new, head, repo.branch, start, reflog_entry)
    _begin(repo, store, move, is_shared)


def finish(repo: Repo, is_shared: bool = False) -> None:
    """Finish a move that failed or was killed, unless the user has moved on since."""
    if problem := interrupted.earlier_move(repo):
        raise Stuck("DIRTY", problem.cause, *problem.remedies)
    if not is_recorded(repo):
        return
    repo, move = Repo(repo.path), _read(repo)
    if not move or _has_been_overtaken(repo, move):
        files.delete(repo.git_dir / MOVE)
        return
    with FetchingStore(repo) as store:
        if repo.head == move.new or _clear_the_way(repo, store, move, is_shared):
            _carry_out(repo, store, move)
        else:
            files.delete(repo.git_dir / MOVE)


def is_recorded(repo: Repo) -> bool:
    return os.path.lexists(repo.git_dir / MOVE)


def _begin(repo: Repo, store: Store, move: CheckoutMove, is_shared: bool) -> None:
    """Record the move and make it. If a file is in the way, raise and do neither."""
    changes = store.diff(move.start, move.new)
    # Git refuses to overwrite edits, so in a large checkout we need not look first.
    obstacles.refuse_if_unfinished(repo)
    if move.start != move.head or obstacles.has_untracked(repo, store, changes):
        obstacles.refuse_if_in_the_way(repo, store, changes, is_shared)
    if _has_been_overtaken(Repo(repo.path), move):
        raise Stuck("TIP_MOVED", f"HEAD of {repo.path} moved during this call")
    files.replace(repo.git_dir / MOVE, json.dumps(move._asdict()).encode())
    try:
        _carry_out(repo, store, move)
    except MoveFailed as failed:
        if "would be overwritten" in failed.said:  # which git says before it writes
            files.delete(repo.git_dir / MOVE)
            obstacles.refuse_if_in_the_way(repo, store, changes, is_shared)
        raise


def _read(repo: Repo) -> CheckoutMove | None:
    try:
        return CheckoutMove(**json.loads((repo.git_dir / MOVE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _has_been_overtaken(repo: Repo, move: CheckoutMove) -> bool:
    """Return whether the checkout is somewhere that the move does not pass through."""
    stations = [(move.head_branch, move.head), (move.branch, move.new)]
    if move.reflog_entry:
        stations += [(None, move.start), (None, move.new)]
    return (repo.branch, repo.head) not in stations or bool(repo.unfinished())


def _carry_out(repo: Repo, store: Store, move: CheckoutMove) -> None:
    """Run git, from wherever the move has got to, and then clear the record."""
    try:
        if not move.reflog_entry:
            _run_until_at(repo, move.new, _FAST_FORWARD, f"merge {move.new}")
        else:
            if move.start != move.head and repo.head != move.new:
                _set_kept_files_aside(repo, store, move)
            _run_until_at(repo, move.new, _DETACH, "landed: move the checkout")
            _attach(Repo(repo.path), move)
    except GitFailed as failed:
        raise MoveFailed(repo, failed.cause) from None
    files.delete(repo.git_dir / MOVE)


def _run_until_at(repo: Repo, commit: Oid, words: Sequence[str], action: str) -> None:
    """Run a command that moves HEAD. A hook that fails afterwards undoes nothing."""
    git = repo.git.with_config("submodule.recurse=false", "maintenance.auto=false")
    done = git.with_env(GIT_REFLOG_ACTION=action).call(
        *words, commit, ok=range(-64, 256)
    )
    if done.returncode and repo.resolve("HEAD") != commit:
        first_line, _, rest = done.stderr.partition(b"\n")
        said = " | ".join(filter(None, map(last_words, (first_line, rest))))
        raise GitFailed(said or f"git {words[0]} was stopped")


def _set_kept_files_aside(repo: Repo, store: Store, move: CheckoutMove) -> None:
    """Have HEAD and the index agree with the new commit on them, so git leaves them."""
    why = "landed: keep state files"
    repo.git("update-ref", "--no-deref", "-m", why, "HEAD", move.start)
    entries = {
        change.path: change.new for change in store.changes(move.head, move.start)
    }
    commits.set_index_entries(repo.git, entries, len(move.new))


def _attach(repo: Repo, move: CheckoutMove) -> None:
    """Bring the branch to the detached HEAD, unless it has got a commit meanwhile."""
    ref, tip = HEADS + move.branch, repo.branches.get(move.branch)
    if tip == move.old != move.new:
        logged = ("--create-reflog", "-m", move.reflog_entry)
        repo.git("update-ref", *logged, ref, move.new, move.old)
    elif tip != move.new:
        repo.git("switch", "-q", "--no-overwrite-ignore", move.branch)
        return
    repo.git("symbolic-ref", "-m", f"landed: returning to {ref}", "HEAD", ref)


def _clear_the_way(
    repo: Repo, store: Store, move: CheckoutMove, is_shared: bool
) -> bool:
    """Stage or remove the files that git had written, so that it can go on.

    Return False if git had not begun, and a file of the user's has come in the way.
    """
    changes = store.diff(move.start, move.new)
    try:
        written, cut_off = _files_written_by_git(repo, store, move, changes)
        missing = {c.path for c in changes if not os.path.lexists(repo.path / c.path)}
        by_git = written | cut_off | missing
        theirs = [change for change in changes if change.path not in by_git]
        was_removed = any(change.old and change.path in missing for change in changes)
        has_begun = written or cut_off or was_removed or repo.head != move.head
        try:
            obstacles.refuse_if_in_the_way(repo, store, theirs, is_shared, by_git)
        except Stuck:
            if has_begun:
                raise
            return False
        # Git would trip over a new file that stands where an old folder was.
        added = {change.path for change in changes if not change.old}
        for path in cut_off | (written & added):
            (repo.path / path).unlink()
        unwritten = os.fsencode("\0".join(added & by_git))
        repo.git("update-index", "--force-remove", "-z", "--stdin", stdin=unwritten)
        for change in changes:  # a file's place may have an empty folder
            with contextlib.suppress(OSError):
                if not any(entry and entry.is_gitlink for entry in change[1:]):
                    (repo.path / change.path).rmdir()
        flags = ("--add", "--replace", "-z", "--stdin")
        repo.git("update-index", *flags, stdin=os.fsencode("\0".join(written - added)))
    except GitFailed as failed:
        raise MoveFailed(repo, failed.cause) from None
    return True


def _files_written_by_git(
    repo: Repo, store: Store, move: CheckoutMove, changes: Sequence[Change]
) -> tuple[set[str], set[str]]:
    """Return the paths that have their new content, and those with only its start."""
    written, cut_off, on_disk = set(), set(), []
    for change in changes:
        file = repo.path / change.path
        if not change.new or change.new.is_gitlink:
            continue
        if file.is_symlink():
            if os.fsencode(os.readlink(file)) == store.read(change.new.id):
                written.add(change.path)
        elif file.is_file():
            on_disk.append(change)
    blobs = status.hash_files(repo.quiet, [change.path for change in on_disk])
    for (path, old, new), blob in zip(on_disk, blobs, strict=True):
        if new and blob == new.id:
            written.add(path)
        elif not (old and blob == old.id):
            whole = repo.git.call("cat-file", "--filters", f"{move.new}:{path}").stdout
            if whole.startswith((repo.path / path).read_bytes()):
                cut_off.add(path)
    return written, cut_off
