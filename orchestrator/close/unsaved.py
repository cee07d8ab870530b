"""A close that keeps its changes in memory, so that a dry run can follow its rules."""

from collections.abc import Iterable

from landed.orchestrator.state.stored import Close
from landed.orchestrator.state.worklog import Worklog
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.records.pins import Pin, Record
from landed.verify.slot.slot import Slot


class _SilentWorklog(Worklog):
    """A worklog that writes no event."""

    def __call__(
        self,
        event: str,
        step: str | None = None,
        repo: str | None = None,
        **detail: object,
    ) -> None:
        """Do nothing."""


class UnsavedClose(Close):
    """A close that writes neither its record, its pins, its progress nor the log."""

    def __init__(self, slot: Slot) -> None:
        """Load the slot's open close, or begin a new one."""
        super().__init__(slot)
        self.log = _SilentWorklog(slot)

    def store_record(self, record: Record, *notes: str) -> None:
        """Go by this record from now on, with the notes added to it."""
        self.use_record(record._replace(notes=[*record.notes, *notes]))

    def replace_pins(
        self, repo: Repo, tips: Iterable[tuple[str, Oid]], present: list[Pin]
    ) -> list[Pin]:
        """Return the pins that these pairs of branch and commit would get."""
        return [
            self._make_pin(repo, "open", branch, tip) for branch, tip in sorted(tips)
        ]

    def unpin(self, repo: Repo, unwanted: Iterable[Pin]) -> None:
        """Leave the refs as they are."""

    def keep_rewritten(self, repo: Repo, branch: str, commit: Oid) -> str:
        """Return the ref that would keep this tip."""
        return self._make_pin(repo, "rewritten", branch, commit).ref

    def save_progress(self) -> None:
        """Leave the progress file as it is."""
