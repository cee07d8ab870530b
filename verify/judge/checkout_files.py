"""Telling which uncommitted paths are work, and which of those cannot be committed."""

from collections.abc import Collection, Mapping
from pathlib import Path

from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.run import Oid
from landed.verify.git.status import FileStatus
from landed.verify.git.store import Change
from landed.verify.slot import work_end
from landed.verify.support.threads import cached_property


class CheckoutFiles:
    """Sorts the files of one checkout into work, state files and nobody's work.

    `serves` has a workspace's subfolder for each of its projects.
    """

    def __init__(
        self, repo: Repo, original: Path, serves: Mapping[str, str] | None = None
    ) -> None:
        self._repo = repo
        self._original = original
        self._serves = serves

    @cached_property
    def _state_folders(self) -> Collection[str] | None:
        """Return the subfolders that hold work-end's state files, besides the root.

        That is None in a repo where work-end keeps no files at all.
        """
        if self._serves is not None:
            return self._serves.values()
        return () if work_end.has_plan(self._repo.path) else None

    def is_state_file(self, path: str) -> bool:
        """Return whether it is one of work-end's own files, in a repo that has them."""
        folders = self._state_folders
        return folders is not None and work_end.is_state_file(path, folders)

    def is_state_change(self, change: Change) -> bool:
        """Return whether the change is to one of work-end's own files."""
        return self.is_state_file(change.path)

    def uncommitted(self, files: list[FileStatus] | None = None) -> list[FileStatus]:
        """List the uncommitted files that are somebody's work.

        They are picked from `files`, or else from what `git status` shows now.
        """
        if files is None:
            files = self._repo.status()
        return [
            file
            for file in files
            if not self.is_state_file(file.path)
            and is_work(self._repo, file, self._original)
        ]

    def dirty(self) -> list[str]:
        """List the paths of the uncommitted files that are work, as they are now."""
        return [file.path for file in self.uncommitted()]

    @cached_property
    def first_status(self) -> list[FileStatus]:
        """Return all that `git status` showed when this was first asked.

        It is for those who only read. In a large checkout, each look is slow.
        """
        return self._repo.status()


def is_work(repo: Repo, file: FileStatus, original: Path) -> bool:
    """Return whether an uncommitted path is somebody's work.

    Every path is, except a nested worktree of this repo, a clean submodule that only
    lags, and a link of work-end's. The last two are work once they are staged.
    """
    if is_repository(repo, file) and file.is_untracked:
        is_own_worktree = Repo(repo.path / file.path).common_dir == repo.common_dir
        return not is_own_worktree
    if file.is_submodule:
        return file.is_staged or is_dirty_inside(file) or not submodule_lags(repo, file)
    return file.is_staged or not work_end.is_link(repo.path, file.path, original)


def is_repository(repo: Repo, file: FileStatus) -> bool:
    """Return whether the path is itself a git repository, and not a link to one."""
    return not (repo.path / file.path).is_symlink() and is_repo(repo.path / file.path)


def is_link_out_of_repo(repo: Repo, file: FileStatus) -> bool:
    """Return whether the path is a symbolic link that is absolute or leaves the repo.

    It would mean something else, or nothing, in another clone.
    """
    link = repo.path / file.path
    if not link.is_symlink():
        return False
    target = link.readlink()
    return target.is_absolute() or not link.resolve().is_relative_to(repo.path)


def is_dirty_inside(file: FileStatus) -> bool:
    """Return whether a submodule has modified or untracked files of its own."""
    return file.submodule[2:] != ".."


def _submodule_head(repo: Repo, file: FileStatus) -> Oid | None:
    """Return the commit that a submodule has checked out, or None if it is absent."""
    return Repo(repo.path / file.path).head if is_repository(repo, file) else None


def _reaches(submodule: Repo, tip: Oid, ancestor: Oid) -> bool:
    """Return whether `ancestor` is `tip`, or is in its history, in the submodule."""
    test = ("merge-base", "--is-ancestor", ancestor, tip)
    return submodule.quiet.call(*test, ok=(0, 1, 128)).returncode == 0


def submodule_lags(repo: Repo, file: FileStatus) -> bool:
    """Return whether a submodule is still at a commit from before the recorded one.

    It was not updated after a pull, and committing it would undo that pull.
    """
    head = _submodule_head(repo, file)
    if not head or head == file.recorded or not file.recorded.strip("0"):
        return False
    if _reaches(Repo(repo.path / file.path), file.recorded, head):
        return True
    search = ("log", "-1", "--format=%H", "--no-patch", f"--find-object={head}", "HEAD")
    was_recorded = repo.quiet("--literal-pathspecs", *search, "--", file.path)
    return bool(was_recorded)


def is_submodule_ahead(repo: Repo, file: FileStatus) -> bool:
    """Return whether committing a submodule would lose nothing that HEAD records.

    That is so if it is at or after the recorded commit and does not lag. It is also so
    if it is new, or is not checked out.
    """
    head = _submodule_head(repo, file)
    if not head or not file.recorded.strip("0"):
        return True
    submodule = Repo(repo.path / file.path)
    return _reaches(submodule, head, file.recorded) and not submodule_lags(repo, file)
