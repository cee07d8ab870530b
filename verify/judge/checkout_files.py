"""What an uncommitted path is: work, something that cannot be committed, or neither."""

from collections.abc import Collection, Mapping
from pathlib import Path

from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.status import FileStatus
from landed.verify.git.store import Change
from landed.verify.slot import work_end
from landed.verify.support.threads import cached_property


class CheckoutFiles:
    """`serves` has a workspace's subfolder for each of its projects."""

    def __init__(
        self, repo: Repo, original: Path, serves: Mapping[str, str] | None = None
    ) -> None:
        self._repo = repo
        self._original = original
        self._serves = serves

    @cached_property
    def _state_folders(self) -> Collection[str] | None:
        if self._serves is not None:
            return self._serves.values()
        return () if work_end.has_plan(self._repo.path) else None

    def is_state_file(self, path: str) -> bool:
        """One of work-end's own files, in a repo where work-end keeps them."""
        folders = self._state_folders
        return folders is not None and work_end.is_state_file(path, folders)

    def is_state(self, change: Change) -> bool:
        return self.is_state_file(change.path)

    def uncommitted(self, files: list[FileStatus] | None = None) -> list[FileStatus]:
        """What `git status` shows now, less what is nobody's work."""
        return [
            file
            for file in (self._repo.status() if files is None else files)
            if not self.is_state_file(file.path)
            and is_work(self._repo, file, self._original)
        ]

    def dirty(self) -> list[str]:
        return [file.path for file in self.uncommitted()]

    @cached_property
    def as_found(self) -> list[FileStatus]:
        """For those who only read. In a large checkout, each look is slow."""
        return self._repo.status()


def is_work(repo: Repo, file: FileStatus, original: Path) -> bool:
    if is_repository(repo, file) and file.is_untracked:
        is_own_worktree = Repo(repo.path / file.path).common_dir == repo.common_dir
        return not is_own_worktree
    if file.is_submodule:
        return file.is_staged or is_dirty_inside(file) or not lags(repo, file)
    return file.is_staged or not work_end.is_link(repo.path, file.path, original)


def is_repository(repo: Repo, file: FileStatus) -> bool:
    return not (repo.path / file.path).is_symlink() and is_repo(repo.path / file.path)


def leads_out(repo: Repo, file: FileStatus) -> bool:
    """A link that would mean something else, or nothing, in another clone."""
    link = repo.path / file.path
    if not link.is_symlink():
        return False
    target = link.readlink()
    return target.is_absolute() or not link.resolve().is_relative_to(repo.path)


def is_dirty_inside(file: FileStatus) -> bool:
    return file.submodule[2:] != ".."


def _checked_out(repo: Repo, file: FileStatus) -> str | None:
    return Repo(repo.path / file.path).head if is_repository(repo, file) else None


def _contains(submodule: Repo, tip: str, ancestor: str) -> bool:
    test = ("merge-base", "--is-ancestor", ancestor, tip)
    return submodule.quiet.call(*test, ok=(0, 1, 128)).returncode == 0


def lags(repo: Repo, file: FileStatus) -> bool:
    """A submodule that was not updated after a pull. Committing it would undo that."""
    head = _checked_out(repo, file)
    if not head or head == file.recorded or not file.recorded.strip("0"):
        return False
    if _contains(Repo(repo.path / file.path), file.recorded, head):
        return True
    search = ("log", "-1", "--format=%H", "--no-patch", f"--find-object={head}", "HEAD")
    was_recorded = repo.quiet("--literal-pathspecs", *search, "--", file.path)
    return bool(was_recorded)


def is_ahead(repo: Repo, file: FileStatus) -> bool:
    """Recording the submodule's commit would lose nothing that HEAD records."""
    head = _checked_out(repo, file)
    if not head or not file.recorded.strip("0"):
        return True
    submodule = Repo(repo.path / file.path)
    return _contains(submodule, head, file.recorded) and not lags(repo, file)
