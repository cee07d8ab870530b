"""Moving a checkout to another commit, wholly or not at all.

Git writes the new files into a folder of ours, so that a failed write, a filter or a
signal leaves nothing half written among the user's. The move is then recorded, the
files are swapped by renaming, the index follows, and HEAD goes last. Until HEAD has
moved, `recover` takes the move back. It knows our files by their content, and leaves
whatever the user has saved since.
"""

import contextlib
import hashlib
import json
import os
import shutil
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.state import files
from landed.orchestrator.state.locks import locked
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.steps import obstacles, plumbing
from landed.orchestrator.steps.replay import Conflict
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.git.store import Change, Store
from landed.verify.slot.pins import MOVE
from landed.verify.support.problem import as_problem

_DRAFT = ".landed-draft"

Marks = Mapping[str, str | None]  # files of the git folder to write, or to remove


class Failed(Stuck):
    def __init__(self, repo: Repo, why: str) -> None:
        advice = "mend what is reported, and call the close again"
        super().__init__(
            "CHECKOUT_FAILED", f"{repo.path} stays as it was: {why}", advice
        )
        self.why = why


class Goal(NamedTuple):
    commit: Oid
    branch: str | None  # the one checked out, one that is at `commit`, or to detach
    why: str  # for the reflog
    conflict: Conflict | None = None  # to leave in the files and the index
    marks: Marks = {}  # how git knows of a stopped rebase or merge


class _Record(NamedTuple):
    old: Oid
    new: Oid
    branch: str | None
    digests: dict[str, str]  # every path that moves; "" if no file is to be there
    marks: Marks
    is_placed: bool = False  # only HEAD is left to move


class _Stat(NamedTuple):
    """Saving a file changes this."""

    size: int
    time: int


def to(
    repo: Repo,
    store: Store,
    goal: Goal,
    spared: Collection[str] = (),
    is_shared: bool = False,
) -> None:
    """A spared path keeps its file. The files of a shared checkout are not ours."""
    folder = (repo.git_dir / MOVE).parent
    folder.mkdir(exist_ok=True)
    with locked(folder):
        _recover(repo, folder)
        try:
            _move(repo, store, goal, folder, spared, is_shared)
        except (GitFailed, OSError) as error:
            raise Failed(repo, as_problem(error).cause) from None
        finally:
            _recover(repo, folder)
    _tell_git(repo, goal)


def recover(repo: Repo) -> None:
    """End a move that was cut short, one way or the other."""
    if os.path.lexists(repo.git_dir / MOVE):
        folder = (repo.git_dir / MOVE).parent
        with locked(folder):
            _recover(repo, folder)


def _move(
    repo: Repo,
    store: Store,
    goal: Goal,
    folder: Path,
    spared: Collection[str],
    is_shared: bool,
) -> None:
    old = repo.head or ""
    shown = goal.conflict.commit if goal.conflict else goal.commit
    changes = store.diff(repo.head, shown)
    written = [change for change in changes if change.path not in spared]
    _write_aside(repo, shown, written, folder)

    seen = {change.path: _stat(repo.path / change.path) for change in written}
    if written:
        obstacles.refuse_to_overwrite(repo, store, written, is_shared)
    now = Repo(repo.path)
    if (now.head, now.branch) != (repo.head, repo.branch):
        raise Stuck("TIP_MOVED", f"HEAD of {repo.path} moved during this call")

    stages = goal.conflict.stages if goal.conflict else {}
    paths = [*(change.path for change in changes), *stages]
    digests = {path: _digest(folder / "new" / path) for path in paths}
    record = _Record(old, goal.commit, goal.branch, digests, goal.marks)
    _save(repo, record)
    _swap(repo.path, folder, written, seen)
    if paths:
        entries = {change.path: change.new for change in changes}
        plumbing.set_entries(repo.git, entries, stages, len(shown))
    _save(repo, record._replace(is_placed=True))
    _point_head(repo, goal)


def _write_aside(
    repo: Repo, commit: Oid, changes: Sequence[Change], folder: Path
) -> None:
    entries = {c.path: c.new for c in changes if c.new and not c.new.is_gitlink}
    if not entries:
        return
    (aside := folder / "new").mkdir()
    git = plumbing.with_index(repo.git, folder / "index")
    if any(Path(change.path).name == ".gitattributes" for change in changes):
        # Git would prefer the checkout's own, which are about to be replaced.
        git("read-tree", "--no-recurse-submodules", commit)
        git = git.with_env(GIT_DIR=str(repo.git_dir), GIT_WORK_TREE=str(aside))
    else:
        plumbing.set_entries(git, entries, {}, len(commit))
    listed = os.fsencode("\0".join(entries))
    git("checkout-index", "-f", f"--prefix={aside}/", "-z", "--stdin", stdin=listed)


def _swap(
    root: Path,
    folder: Path,
    changes: Sequence[Change],
    seen: Mapping[str, _Stat | None],
) -> None:
    for path, _, _ in sorted(changes, key=lambda change: bool(change.new)):
        if _stat(root / path):
            kept = folder / "old" / path
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(root / path, kept)
            if _stat(kept) != seen[path]:
                raise _saved_meanwhile(root / path)
    for path, _, new in changes:
        if new and new.is_gitlink:
            (root / path).mkdir(parents=True, exist_ok=True)
        elif _stat(aside := folder / "new" / path) and not _put(aside, root, path):
            raise _saved_meanwhile(root / path)
    _remove_empty_folders(root, (c.path for c in changes if not c.new))


def _saved_meanwhile(file: Path) -> Stuck:
    return Stuck("DIRTY", f"{file} was saved while its checkout was being moved")


def _put(file: Path, root: Path, path: str) -> bool:
    """False if something else is there. The draft makes it atomic across disks."""
    place = root / path
    if any(_stat(root / above) for above in Path(path).parents[:-1]):
        return False
    if not place.is_symlink():
        for top, _, _ in os.walk(place, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(top)
    if os.path.lexists(place):
        return False
    place.parent.mkdir(parents=True, exist_ok=True)
    os.rename(shutil.move(file, place.with_name(_DRAFT)), place)
    return True


def _remove_empty_folders(root: Path, paths: Iterable[str]) -> None:
    """But not the one that we were called in, as git would not."""
    for path in paths:
        for place in (Path(path), *Path(path).parents[:-1]):
            with contextlib.suppress(OSError):
                if not (root / place).samefile("."):
                    (root / place).rmdir()


def _point_head(repo: Repo, goal: Goal) -> None:
    if goal.branch and goal.branch != repo.branch:
        repo.git("symbolic-ref", "-m", goal.why, "HEAD", HEADS + goal.branch)
    elif (goal.commit, goal.branch) != (repo.head, repo.branch):
        ref = [HEADS + goal.branch] if goal.branch else ["--no-deref", "HEAD"]
        logged = ("--create-reflog", "-m", goal.why)
        repo.git("update-ref", *logged, *ref, goal.commit, repo.head or "")


def _tell_git(repo: Repo, goal: Goal) -> None:
    """What git does after a move of its own. None of it can undo the move."""
    is_pull = goal.why.endswith("Fast-forward")
    old = repo.head or "0" * len(goal.commit)
    hook = ["post-merge", "--", "0"]
    if not is_pull:
        hook = ["post-checkout", "--", old, goal.commit, "1"]
    commands = [["update-index", "-q", "--unmerged", "--refresh"]]
    if repo.config.get("core.sparsecheckout") == "true":
        commands.append(["sparse-checkout", "reapply"])
    for words in (*commands, ("hook", "run", "--ignore-missing", *hook)):
        with contextlib.suppress(GitFailed):
            repo.git(*words)


def _save(repo: Repo, record: _Record) -> None:
    files.replace(repo.git_dir / MOVE, json.dumps(record._asdict()).encode())


def _recover(repo: Repo, folder: Path) -> None:
    """The record is cleared last, so that this can be cut short too."""
    file = repo.git_dir / MOVE
    if os.path.lexists(file):
        try:
            record = _Record(**json.loads(file.read_bytes()))
        except (ValueError, TypeError, OSError):
            folder.rename(folder.with_name(f"landed-aside-{time.time_ns()}"))
            folder.mkdir()
            return
        now = Repo(repo.path)
        if record.is_placed and (now.head, now.branch) == (record.new, record.branch):
            set_marks(repo, record.marks)
        else:
            _take_back(now, folder, record)
        file.unlink()
    for left in folder.iterdir():
        _remove(left)


def _take_back(repo: Repo, folder: Path, record: _Record) -> None:
    """Where somebody has moved HEAD since, the paths that that changed are theirs."""
    theirs: Collection[str] = ()
    if record.old and repo.head and repo.head != record.old:
        theirs = _differing(repo, "diff-tree", "-r", record.old, repo.head)
    paths = [path for path in record.digests if path not in theirs]
    for path in paths:
        file, is_placed = repo.path / path, not _stat(folder / "new" / path)
        if _stat(draft := file.with_name(_DRAFT)):
            draft.unlink()
        if is_placed and record.digests[path] and _digest(file) == record.digests[path]:
            file.unlink()
            _remove_empty_folders(repo.path, [path])
    for path in paths:
        if _stat(kept := folder / "old" / path):
            _put(kept, repo.path, path)
    if staged := _differing(repo, "diff-index", "--cached", "HEAD").intersection(paths):
        named = ("--pathspec-from-file=-", "--pathspec-file-nul")
        listed = os.fsencode("\0".join(staged))
        repo.git("--literal-pathspecs", "reset", "-q", *named, stdin=listed)


def _differing(repo: Repo, verb: str, *words: str) -> set[str]:
    flags = ("--name-only", "-z", "--no-renames", "--ignore-submodules=none")
    return set(repo.git(verb, *flags, *words, "--").split("\0"))


def set_marks(repo: Repo, marks: Marks) -> None:
    for name, text in marks.items():
        file = repo.git_dir / name
        if text is None:
            _remove(file)
        else:
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(os.fsencode(text))


def _remove(path: Path) -> None:
    if _stat(path):
        path.unlink()
    elif path.is_dir():
        shutil.rmtree(path)


def _stat(file: Path) -> _Stat | None:
    """None unless a file or a link is there."""
    if not (file.is_symlink() or file.is_file()):
        return None
    status = file.lstat()
    return _Stat(status.st_size, status.st_mtime_ns)


def _digest(file: Path) -> str:
    if file.is_symlink():
        return f"-> {os.readlink(file)}"
    if not file.is_file():
        return ""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
