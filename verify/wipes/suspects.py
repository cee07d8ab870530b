"""`undone`: the suspects among a target's last landings."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.run import Oid
from landed.verify.judge.revisions import Revisions
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.remedy import Remedy, remedy_keys
from landed.verify.support.text import listing
from landed.verify.wipes.edit import LARGEST_FILE
from landed.verify.wipes.rule import Wipe
from landed.verify.wipes.scan import scan
from landed.verify.wipes.undone import restore_remedy


class Suspect(NamedTuple):
    wipe: Wipe
    by_subject: str
    subject: str  # the victim's
    remedies: tuple[Remedy, ...]

    def as_json(self) -> dict[str, object]:
        wipe = self.wipe
        return {
            "by": wipe.by,
            "by_subject": self.by_subject,
            "commit": wipe.victim,
            "subject": self.subject,
            "paths": wipe.paths,
            "lines": wipe.lines,
            "of": wipe.of,
            "in_merge": wipe.in_merge,
            **remedy_keys(self.remedies),
        }


class Suspects(NamedTuple):
    target: Oid | None = None
    landings: int = 0
    undone: Sequence[Suspect] = ()  # the most suspect first
    repaired: Sequence[Suspect] = ()
    skipped: Sequence[str] = ()
    stale_because: str = ""
    error: LandedError | None = None  # why the scan is not complete

    @property
    def exit_code(self) -> int:
        return 3 if self.error else 1 if self.undone else 0

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.stale_because:
            notes.append(f"the target is as it was last fetched: {self.stale_because}")
        if self.skipped:
            limit = f"{LARGEST_FILE >> 20} MiB"
            notes.append(f"skipped, as larger than {limit}: {listing(self.skipped)}")
        return notes

    def as_json(self) -> dict[str, object]:
        of_suspects = (each for suspect in self.undone for each in suspect.remedies)
        remedies = self.error.remedies if self.error else dict.fromkeys(of_suspects)
        return {
            "schema": 1,
            "target": self.target,
            "landings": self.landings,
            "undone": [suspect.as_json() for suspect in self.undone],
            "repaired": [suspect.as_json() for suspect in self.repaired],
            "skipped": self.skipped,
            "stale": bool(self.stale_because),
            "notes": self.notes,
            "cause": self.error.cause if self.error else "",
            **remedy_keys(list(remedies)),
        }


def find_suspects(
    path: Path, into: str | None, last: int, show: Callable[[int], None]
) -> Suspects:
    try:
        with Revisions(path, into) as revisions:
            store, target = revisions.store, revisions.target
            found = scan(store, target.commit, last, show)

            def suspect(wipe: Wipe) -> Suspect:
                unrepaired = [each for each in found.undone if each.by == wipe.by]
                path = revisions.repo.path
                remedy = restore_remedy(path, unrepaired, into, only_these=False)
                return Suspect(
                    wipe,
                    store.commit(wipe.by).subject,
                    store.commit(wipe.victim).subject,
                    (remedy,) if wipe in unrepaired else (),
                )

            return Suspects(
                target.commit,
                found.landings,
                [suspect(wipe) for wipe in found.undone],
                [suspect(wipe) for wipe in found.repaired],
                sorted(found.skipped),
                target.stale_because,
                found.error,
            )
    except Exception as error:
        return Suspects(error=as_landed_error(error))
