"""What `landed undone` answers: the suspects among a target's last landings."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.verify.config.long_lived import is_long_lived
from landed.verify.git.run import Oid
from landed.verify.judge.revisions import Revisions
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.remedy import Remedy, remedy_keys
from landed.verify.support.text import listing
from landed.verify.wipes.changed_lines import LARGEST_FILE
from landed.verify.wipes.rule import Wipe
from landed.verify.wipes.scan import scan
from landed.verify.wipes.undone import restore_remedy


class Suspect(NamedTuple):
    """A wipe as it is reported: with both commits' subjects, and the remedy."""

    wipe: Wipe
    by_subject: str  # the culprit's
    subject: str  # the victim's
    remedies: tuple[Remedy, ...]  # none if it has been repaired

    def as_json(self) -> dict[str, object]:
        """Return the suspect as an item of `undone` or `repaired` in the JSON."""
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
    """The answer of `landed undone`."""

    target: Oid | None = None
    landings: int = 0  # how many were looked at
    undone: Sequence[Suspect] = ()  # the most suspect first
    repaired: Sequence[Suspect] = ()
    skipped: Sequence[str] = ()  # paths past the size limit
    stale_because: str = ""  # why the remote could not be asked for the target
    error: LandedError | None = None  # why the scan is not complete
    branch: str | None = None  # the target's name, without that of any remote

    @property
    def exit_code(self) -> int:
        """Return 3 if the scan is not complete, 1 if there is a suspect, and else 0."""
        if self.error:
            return 3
        return 1 if self.undone else 0

    @property
    def notes(self) -> list[str]:
        """List the caveats for the reader: a stale target, and skipped files."""
        notes = []
        if self.stale_because:
            notes.append(f"the target is as it was last fetched: {self.stale_because}")
        if self.skipped:
            limit = f"{LARGEST_FILE >> 20} MiB"
            notes.append(f"skipped, as larger than {limit}: {listing(self.skipped)}")
        return notes

    def as_json(self) -> dict[str, object]:
        """Return the whole answer as `--json` prints it."""
        if self.error:
            remedies = list(self.error.remedies)
        else:
            suggested = (each for suspect in self.undone for each in suspect.remedies)
            remedies = list(dict.fromkeys(suggested))
        return {
            "schema": 1,
            "target": self.target,
            "branch": self.branch,
            "landings": self.landings,
            "undone": [suspect.as_json() for suspect in self.undone],
            "repaired": [suspect.as_json() for suspect in self.repaired],
            "skipped": self.skipped,
            "stale": bool(self.stale_because),
            "notes": self.notes,
            "cause": self.error.cause if self.error else "",
            **remedy_keys(remedies),
        }


def _checked_out_long_lived_branch(path: Path) -> str | None:
    """Return a name like `origin/1.x` if such a branch is checked out, or else None.

    It is None for the base, and in a slot, whose branch is work whatever its name. No
    remote is asked.
    """
    with Revisions(path, None, offline=True) as revisions:
        state, branch = revisions.state, revisions.repo.branch
        if not branch or state.slot.file:
            return None
        # Perhaps only the remote can name the base, as in a clone of one branch.
        with contextlib.suppress(LandedError):
            if branch == state.base:
                return None
        if not is_long_lived(branch, state.config.base or "", state.config.lines):
            return None
        name = f"{revisions.remote.name}/{branch}" if revisions.remote else branch
        was_pushed = f"refs/remotes/{name}" in state.repo.refs
        return name if was_pushed else branch


def find_suspects(
    path: Path, into: str | None, last: int, show_progress: Callable[[int], None]
) -> Suspects:
    """Scan the `last` landings of a branch, in the repository at `path`.

    That is `into`, or else the long-lived branch that is checked out, or else the base.
    An error is returned in the answer, and never raised.
    """
    try:
        if into is None:
            into = _checked_out_long_lived_branch(path)
        with Revisions(path, into) as revisions:
            store, target = revisions.store, revisions.target
            found = scan(store, target.commit, last, show_progress)

            def make_suspect(wipe: Wipe) -> Suspect:
                """Add the commits' subjects and, unless it is repaired, the remedy."""
                remedies: tuple[Remedy, ...] = ()
                if wipe in found.undone:
                    repo = revisions.repo.path
                    remedies = (restore_remedy(repo, [wipe], into, only_these=False),)
                return Suspect(
                    wipe,
                    by_subject=store.commit(wipe.by).subject,
                    subject=store.commit(wipe.victim).subject,
                    remedies=remedies,
                )

            return Suspects(
                target.commit,
                found.landings,
                undone=[make_suspect(wipe) for wipe in found.undone],
                repaired=[make_suspect(wipe) for wipe in found.repaired],
                skipped=sorted(found.skipped),
                stale_because=target.stale_because,
                error=found.error,
                branch=revisions.target_name,
            )
    except Exception as error:
        return Suspects(error=as_landed_error(error))
