"""Where a branch's work begins and ends, according to its reflog.

After a fast-forward, the graph no longer shows which of the target's commits were the
branch's work. The reflog says which commits to prove, and never that they have landed.
"""

from collections.abc import Callable

from landed.verify.git.reflog import ReflogEntry
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.ownership import Owners
from landed.verify.judge.tips import Role, Tip


def reflog_fork_point(repo: Repo, tip: Tip) -> Oid | None:
    """Return the commit on which the branch's own commits begin, by its reflog.

    That is None if the tip is not a branch of the repository, or has no reflog.
    """
    return repo.fork_point(tip.name) if tip.is_branch_of(repo) else None


class WorkReflog:
    """What the reflog says about the work of one tip. `base` is the base's name."""

    def __init__(
        self, store: Store, repo: Repo, base: str, tip: Tip, owners: Owners
    ) -> None:
        self._store = store
        self._repo = repo
        self._base = base
        self._tip = tip
        self._owners = owners

    def start(self) -> Oid | None:
        """Return the commit on which the work begins, if it was fast-forwarded.

        The tip's own commit means that it has no work. None means that the reflog does
        not tell, and that the last commit is to be taken for the work.
        """
        tip = self._tip
        fork = reflog_fork_point(self._repo, tip)
        if fork and fork != tip.commit:
            return fork
        if not self._is_work():
            return tip.commit
        # No commit was made here, but the branch may have brought work with it.
        if fork and self._repo.has_only_followed(tip.name, self._base):
            return tip.commit
        return None

    def own_commits(self) -> set[Oid]:
        """Return the commits made on the branch, or none for the base or a range."""
        return self._owners.made_here if self._is_whole_work_branch() else set()

    def has_only_base_commits(self, has_landed: Callable[[Oid], bool]) -> bool:
        """Return whether the branch was made from the base, and has brought nothing.

        It is True if the branch has never moved, or last moved to the base and has no
        commit that was made on it. But it is False if `has_landed` is true of the last
        commit ever made on it, as the branch did then bring work.
        """
        repo, tip = self._repo, self._tip
        if not self._is_whole_work_branch():
            return False
        if repo.is_newly_created(tip.name, self._base):
            return True
        if not repo.is_where_the_base_was(tip.name, self._base):
            return False
        made = self._owners.made_here
        if made and made.intersection(self._store.merge_bases(tip.commit, *made)):
            return False
        # A branch is often reset or rebased once its work has been squashed.
        entries = self._entries_up_to_the_last_own_commit()
        return not (entries and has_landed(entries[-1].commit))

    def entries_before_the_pull(self) -> list[ReflogEntry]:
        """List the reflog up to the last own commit, if a pull has moved past that.

        The list is empty otherwise. The commits that such a fast-forward brought are
        the base's, and none of the work.
        """
        tip = self._tip
        if not self._is_whole_work_branch():
            return []
        if not self._repo.is_where_the_base_was(tip.name, self._base):
            return []
        entries = self._entries_up_to_the_last_own_commit()
        if not entries or tip.commit in self._owners.made_here:
            return []
        return entries if self._store.reaches(tip.commit, entries[-1].commit) else []

    def _entries_up_to_the_last_own_commit(self) -> list[ReflogEntry]:
        """List the reflog, oldest first, up to the last commit made on the branch.

        The list is empty if no commit was made there.
        """
        entries = list(self._repo.reflog(HEADS + self._tip.name))
        made = self._owners.made_here
        while entries and entries[-1].commit not in made:
            entries.pop()
        return entries

    def _is_work(self) -> bool:
        """Return whether the tip was asked about as work, or is a branch of work.

        The base and a pin are neither.
        """
        tip = self._tip
        if tip.role is Role.OTHER:
            return tip.name != self._base and tip.is_branch_of(self._repo)
        return tip.role is Role.BRANCH

    def _is_whole_work_branch(self) -> bool:
        """Return whether the tip is a local branch of work, and not a range of it."""
        tip = self._tip
        return not tip.since and self._is_work() and tip.is_branch_of(self._repo)
