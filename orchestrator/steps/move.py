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

from landed.orchestrator.staging.rebase import ANY_EXIT_STATUS
from landed.orchestrator.state import files
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.steps import commits, obstacles
from landed.verify.git import status
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import GitFailed, Oid, summarise_output
from landed.verify.git.store import Change, Store
from landed.verify.records.pins import MOVE_FILE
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
        """Make the error from what git said. A leftover index lock gets its remedy."""
        remedies = [Remedy("mend what git reports, and call the close again")]
        if (lock := repo.git_dir / "index.lock").exists():
            says = f"if no git is running in {repo.path}, remove {lock}"
            remedies = [Remedy(says), discards(says, ("rm", str(lock)))]
        cause = f"git could not move {repo.path}: {said}"
        super().__init__("CHECKOUT_FAILED", cause, *remedies)
        self.said = said


class CheckoutMove(NamedTuple):
    """A move of a checkout that ends with `branch` checked out, at `new`.

    The field names are the JSON keys of the file in which it is recorded.
    """

    branch: str
    old: Oid  # where the branch was before
    new: Oid
    head: Oid  # where HEAD was before
    head_branch: str | None  # the one that is checked out; None if HEAD is detached
    start: Oid  # `head`, with the files that are to stay as `new` has them
    reflog_entry: str  # for the branch; empty for a fast-forward

    @property
    def is_fast_forward(self) -> bool:
        """Whether `git merge --ff-only` makes the move, and writes the reflog."""
        return not self.reflog_entry

    @property
    def keeps_files(self) -> bool:
        """Whether some files are to stay on disk as they are, though `new` differs."""
        return self.start != self.head


def fast_forward(repo: Repo, store: Store, new: Oid, is_shared: bool) -> None:
    """Move the checked-out branch on to a descendant, as `git pull` would.

    `is_shared` only changes the advice if files are in the way: they may be anybody's.
    """
    assert repo.branch and repo.head
    move = CheckoutMove(
        branch=repo.branch,
        old=repo.head,
        new=new,
        head=repo.head,
        head_branch=repo.branch,
        start=repo.head,
        reflog_entry="",
    )
    _record_and_move(repo, store, move, is_shared)


def check_out(
    repo: Repo,
    store: Store,
    branch: str,
    new: Oid,
    reflog_entry: str,
    kept_paths: Collection[str] = (),
    is_shared: bool = False,
) -> None:
    """Set a branch to a commit, and check it out. Raise if a file is in the way.

    The files at `kept_paths` stay on disk as they are. `is_shared` only changes the
    error's advice: in a checkout such as an original's, the files may be anybody's.
    """
    old = repo.branches[branch]
    head = start = repo.head or old
    kept = {
        change.path: change.new
        for change in store.changes(head, new)
        if change.path in kept_paths
    }
    if kept:
        tree = commits.edited_tree(repo, head, kept)
        start = repo.git("commit-tree", "-m", "landed: keep state files", tree)
    move = CheckoutMove(branch, old, new, head, repo.branch, start, reflog_entry)
    _record_and_move(repo, store, move, is_shared)


def finish(repo: Repo, is_shared: bool = False) -> None:
    """Finish a move that failed or was killed, unless the user has moved on since.

    In that case its record is only deleted. `is_shared` only changes the advice in the
    error for files that are in the way.
    """
    if error := interrupted.find_earlier_move(repo):
        raise Stuck("DIRTY", error.cause, *error.remedies)
    if not is_recorded(repo):
        return
    repo, move = Repo(repo.path), _read_record(repo)
    if not move or _has_user_moved_on(repo, move):
        files.delete(repo.git_dir / MOVE_FILE)
        return
    with FetchingStore(repo) as store:
        if repo.head == move.new or _prepare_to_resume(repo, store, move, is_shared):
            _carry_out(repo, store, move)
        else:
            files.delete(repo.git_dir / MOVE_FILE)


def is_recorded(repo: Repo) -> bool:
    """Return whether a move of this checkout was begun, and has not been finished."""
    return os.path.lexists(repo.git_dir / MOVE_FILE)


def _record_and_move(
    repo: Repo, store: Store, move: CheckoutMove, is_shared: bool
) -> None:
    """Record the move and make it. If a file is in the way, raise and do neither."""
    changes = store.diff(move.start, move.new)
    # Git refuses to overwrite edits, so in a large checkout we need not look first.
    obstacles.refuse_if_unfinished(repo)
    if move.keeps_files or obstacles.has_untracked_in_the_way(repo, store, changes):
        obstacles.refuse_if_in_the_way(repo, store, changes, is_shared)
    if _has_user_moved_on(Repo(repo.path), move):
        raise Stuck("TIP_MOVED", f"HEAD of {repo.path} moved during this call")
    files.replace(repo.git_dir / MOVE_FILE, json.dumps(move._asdict()).encode())
    try:
        _carry_out(repo, store, move)
    except MoveFailed as failed:
        if "would be overwritten" in failed.said:  # which git says before it writes
            files.delete(repo.git_dir / MOVE_FILE)
            obstacles.refuse_if_in_the_way(repo, store, changes, is_shared)
        raise


def _read_record(repo: Repo) -> CheckoutMove | None:
    """Return the checkout's recorded move, or None if its file is absent or damaged."""
    try:
        return CheckoutMove(**json.loads((repo.git_dir / MOVE_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def _has_user_moved_on(repo: Repo, move: CheckoutMove) -> bool:
    """Return whether HEAD is somewhere that the move does not pass through.

    That is so too if a rebase, a merge or the like is unfinished.
    """
    expected_heads = [(move.head_branch, move.head), (move.branch, move.new)]
    if not move.is_fast_forward:
        expected_heads += [(None, move.start), (None, move.new)]
    return (repo.branch, repo.head) not in expected_heads or bool(
        repo.unfinished_command()
    )


def _carry_out(repo: Repo, store: Store, move: CheckoutMove) -> None:
    """Run the git commands that are left of the move, and then delete its record."""
    try:
        if move.is_fast_forward:
            _move_head(repo, move.new, _FAST_FORWARD, f"merge {move.new}")
        else:
            if move.keeps_files and repo.head != move.new:
                _stage_kept_files(repo, store, move)
            _move_head(repo, move.new, _DETACH, "landed: move the checkout")
            _attach_head_to_branch(Repo(repo.path), move)
    except GitFailed as failed:
        raise MoveFailed(repo, failed.cause) from None
    files.delete(repo.git_dir / MOVE_FILE)


def _move_head(repo: Repo, commit: Oid, words: Sequence[str], action: str) -> None:
    """Run the git command `words` on a commit, and raise unless HEAD gets there.

    `action` is for the reflog. A hook that fails afterwards undoes nothing.
    """
    git = repo.git.with_config("submodule.recurse=false", "maintenance.auto=false")
    done = git.with_env(GIT_REFLOG_ACTION=action).call(
        *words, commit, ok=ANY_EXIT_STATUS
    )
    if done.returncode and repo.resolve("HEAD") != commit:
        first_line, _, rest = done.stderr.partition(b"\n")
        said = " | ".join(filter(None, map(summarise_output, (first_line, rest))))
        raise GitFailed(f"git {words[0]} failed: {said or 'it was stopped'}")


def _stage_kept_files(repo: Repo, store: Store, move: CheckoutMove) -> None:
    """Give HEAD and the index the new version of the files that are to stay on disk.

    Git then sees nothing to change in them, and leaves them alone.
    """
    why = "landed: keep state files"
    repo.git("update-ref", "--no-deref", "-m", why, "HEAD", move.start)
    entries = {
        change.path: change.new for change in store.changes(move.head, move.start)
    }
    commits.set_index_entries(repo.git, entries, len(move.new))


def _attach_head_to_branch(repo: Repo, move: CheckoutMove) -> None:
    """Move the branch to the detached HEAD, and check it out.

    If it has got a commit meanwhile, it is checked out as it is.
    """
    ref, tip = HEADS + move.branch, repo.branches.get(move.branch)
    if tip == move.old and tip != move.new:
        logged = ("--create-reflog", "-m", move.reflog_entry)
        repo.git("update-ref", *logged, ref, move.new, move.old)
    elif tip != move.new:
        repo.git("switch", "-q", "--no-overwrite-ignore", move.branch)
        return
    repo.git("symbolic-ref", "-m", f"landed: returning to {ref}", "HEAD", ref)


def _prepare_to_resume(
    repo: Repo, store: Store, move: CheckoutMove, is_shared: bool
) -> bool:
    """Stage or remove the files that an interrupted git wrote, and return True.

    If a file of the user's has come in the way, return False if git had not begun, and
    raise if it had.
    """
    changes = store.diff(move.start, move.new)
    try:
        written, cut_off = _files_written_by_git(repo, store, move, changes)
        missing = {
            change.path
            for change in changes
            if not os.path.lexists(repo.path / change.path)
        }
        by_git = written | cut_off | missing
        untouched = [change for change in changes if change.path not in by_git]
        was_removed = any(change.old and change.path in missing for change in changes)
        has_begun = written or cut_off or was_removed or repo.head != move.head
        try:
            obstacles.refuse_if_in_the_way(repo, store, untouched, is_shared, by_git)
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
        _remove_empty_folders(repo, changes)
        flags = ("--add", "--replace", "-z", "--stdin")
        repo.git("update-index", *flags, stdin=os.fsencode("\0".join(written - added)))
    except GitFailed as failed:
        raise MoveFailed(repo, failed.cause) from None
    return True


def _remove_empty_folders(repo: Repo, changes: Sequence[Change]) -> None:
    """Remove each empty folder at a changed path, unless it is a submodule's."""
    for path, old, new in changes:
        if not any(entry and entry.is_gitlink for entry in (old, new)):
            with contextlib.suppress(OSError):
                (repo.path / path).rmdir()


def _files_written_by_git(
    repo: Repo, store: Store, move: CheckoutMove, changes: Sequence[Change]
) -> tuple[set[str], set[str]]:
    """Return the paths that have their new content, and those with only its start."""
    written, cut_off = set(), set()
    on_disk = []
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
