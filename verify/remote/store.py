"""A store that fetches what a partial or shallow clone has left on its remote."""

from collections.abc import Collection, Iterable

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.remote import transfer
from landed.verify.support.errors import LandedError, TimedOut
from landed.verify.support.threads import cached_property

# Each step is a question to the remote. Most branches are younger than the first.
_DEEPENINGS = ("--deepen=100", "--deepen=1000", "--unshallow")
_EVERY_BRANCH = f"+{HEADS}*:refs/deepened/*"


class FetchingStore(Store):
    """A store that fetches missing objects and history, unless it is `offline`.

    They go to the scratch repository, and never to the user's.
    """

    def __init__(self, *repos: Repo, offline: bool = False) -> None:
        super().__init__(*repos)
        self._offline = offline
        self._deepenings = list(_DEEPENINGS)

    @cached_property
    def _filtered_remotes(self) -> list[tuple[Repo, str]]:
        """List each partial clone with the name of a remote that has what it lacks."""
        if self._offline:
            return []
        return [
            (repo, name)
            for repo in self.repos
            for name in repo.remotes
            if f"remote.{name}.partialclonefilter" in repo.config
        ]

    def fetch_missing(self, oids: Iterable[Oid]) -> None:
        """Fetch those of these objects that a partial clone has left on its remote."""
        for repo, remote in self._filtered_remotes:
            if oids := self._absent(oids):
                git = transfer.scratch_git(repo, self.git.path)
                # Their commits are here, and naming those would get us nothing.
                git = git.with_config("fetch.negotiationAlgorithm=noop")
                transfer.fetch(git, remote, oids, "--filter=blob:none")

    def deepen(self) -> bool:
        """Fetch more of a shallow history, and return whether any more came."""
        before = self.shallow_boundary
        while before and self._deepenings and not self._offline:
            how_far = self._deepenings.pop(0)
            # Protocol 0 refuses an id that is no longer a tip, or ignores it.
            for wanted in (before, [_EVERY_BRANCH]):
                last_error = self._fetch_deeper(wanted, how_far)
                if self.shallow_boundary != before:
                    for forget in self._deepening_callbacks:
                        forget()
                    return True
                if isinstance(last_error, TimedOut):
                    break
            if last_error:
                self._deepenings.clear()
        return False

    def _fetch_deeper(
        self, wanted: Collection[str], how_far: str
    ) -> LandedError | None:
        """Fetch with the depth flag `how_far` from the first remote that answers.

        Return None once one has, and otherwise the last error. `origin` is asked first.
        """
        sources = [
            (repo, remote) for repo in self._shallow_repos for remote in repo.remotes
        ]
        sources.sort(key=lambda source: source[1] != "origin")
        last_error = None
        for repo, remote in sources:
            try:
                git = transfer.scratch_git(repo, self.git.path)
                transfer.fetch(git, remote, wanted, how_far)
            except LandedError as error:
                self._why_not_deeper = f" ({remote} gave no more: {error.cause})"
                last_error = error
            else:
                del self.shallow_boundary
                return None
        return last_error
