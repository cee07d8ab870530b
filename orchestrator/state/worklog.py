"""The worklog, a database of every call and decision.

It is kept outside the slot, to outlive it.
"""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.folders import state_folder
from landed.verify.support.text import escape

VERSION = 1
COLUMNS = ("time", "event", "slot", "close", "repo", "branch", "issue", "step")
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY, {" TEXT, ".join(COLUMNS)} TEXT, detail TEXT
);
CREATE INDEX IF NOT EXISTS events_by_slot ON events (slot);
PRAGMA user_version = {VERSION};
"""
_INSERT = f"""
INSERT INTO events ({", ".join(COLUMNS)}, detail) VALUES ({"?, " * len(COLUMNS)}?)
"""
_LONGEST_WAIT = 5  # seconds to wait for another writer


def database_path() -> Path:
    """Return the worklog's file: LANDED_WORKLOG, or one in the user's state folder."""
    named = os.environ.get("LANDED_WORKLOG")
    return Path(named or state_folder() / "worklog.db").absolute()


def _schema_version(database: sqlite3.Connection) -> int:
    """Return a worklog's version, which is 0 if it is empty. Raise if it is too new."""
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise sqlite3.DatabaseError("a newer landed wrote it")
    return version


def _timestamp(moment: datetime) -> str:
    """Return a moment as the worklog stores it: ISO 8601 in UTC, to the millisecond."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")


class Worklog:
    """Writes a slot's events. If it cannot, that is a warning, and blocks nothing."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.close = slot.record.close if slot.record else None  # the close's id
        self.warning = ""  # why the worklog cannot be written

    def _issue_numbers(self, repo: str | None) -> str | None:
        """Return a repo's or the whole slot's issues, joined by commas, or None."""
        file = self.slot.file
        own = [file.issue] if file and file.issue else []
        covers = [
            each for each in self.slot.covers if not repo or each.repo in (None, repo)
        ]
        numbers = [cover.issue for cover in covers or own if cover.issue]
        return ",".join(dict.fromkeys(numbers)) or None

    def __call__(
        self,
        event: str,
        step: str | None = None,
        repo: str | None = None,
        **detail: object,
    ) -> None:
        """Write one event. If that fails, set `warning` and write no more.

        The details `slot`, `close` and `branch` make it an event of another task.
        """
        if self.warning:
            return
        if step and not repo:
            repo = step.partition(":")[2]
        branch = detail.pop("branch", self.slot.branch)
        home = detail.pop("slot", self.slot.location.home)
        close = detail.pop("close", self.close)
        now = _timestamp(datetime.now(UTC))
        row = (
            now,
            event,
            home,
            close,
            repo or None,
            branch,
            self._issue_numbers(repo),
            step,
        )
        try:
            _insert([*(value and escape(value) for value in row), json.dumps(detail)])
        except (sqlite3.Error, OSError) as error:
            self.warning = f"the worklog {database_path()} cannot be written: {error}"


def _insert(values: Sequence[object]) -> None:
    """Add one row of events, and make the database first if there is none."""
    database_path().parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(database_path(), timeout=_LONGEST_WAIT)) as database:
        version = _schema_version(database)
        # With a write-ahead log, a reader left open in a pager locks no writer out.
        # The change needs the file to itself, so it may have to wait for a later event.
        with suppress(sqlite3.OperationalError):
            database.execute("PRAGMA journal_mode = WAL")
        if not version:
            database.executescript(_SCHEMA)
        with database:
            database.execute(_INSERT, values)


def events(
    equal: Mapping[str, object],
    issue: str | None,
    since: datetime | None,
    limit: int | None,
    folders: Sequence[str] | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield the events that match, oldest first, each with its columns and details.

    `equal` gives the values that columns must have. `limit` keeps only the newest.
    `folders` keeps only the events of those, named as by `list_folders`.
    """
    conditions = {
        f"{name} = ?": escape(equal[name]) for name in COLUMNS if equal.get(name)
    }
    if folders is not None:
        conditions["slot IN (SELECT value FROM json_each(?))"] = json.dumps(folders)
    if issue:
        conditions["instr(',' || issue || ',', ',' || ? || ',')"] = issue.lstrip("#")
    if since:
        conditions["time >= ?"] = _timestamp(since)
    where = " AND ".join(conditions) or "1"
    newest = f"SELECT * FROM events WHERE {where} ORDER BY id DESC LIMIT ?"
    query = f"SELECT * FROM ({newest}) ORDER BY id"
    try:
        for _, *row, detail in _select(query, [*conditions.values(), limit or -1]):
            yield {**json.loads(detail), **dict(zip(COLUMNS, row, strict=True))}
    except sqlite3.Error as error:
        raise _as_unreadable(error) from None


def list_folders() -> list[str]:
    """List the slots and checkouts that have any event."""
    try:
        return [
            row[0] for row in _select("SELECT DISTINCT slot FROM events", []) if row[0]
        ]
    except sqlite3.Error as error:
        raise _as_unreadable(error) from None


def _as_unreadable(error: sqlite3.Error) -> LandedError:
    """Return the error that says that the worklog cannot be read."""
    cause = f"the worklog {database_path()} cannot be read: {error}"
    return LandedError(cause, "move it aside")


def reason_for_giving_up(branch: str) -> str | None:
    """Return the reason that was given when a branch was last dropped or abandoned."""
    with suppress(LandedError):
        rows = [
            row
            for event in ("dropped", "abandoned")
            for row in events({"event": event}, None, None, None)
            if f"/tips/{branch}/" in str(row.get("refs"))
        ]
        if rows:
            return str(max(rows, key=lambda row: str(row["time"]))["reason"])
    return None


def _select(query: str, values: Sequence[object]) -> Iterator[tuple[str, ...]]:
    """Yield the rows of a query of the worklog, or none if there is no worklog yet."""
    if not database_path().exists():
        return
    existing = f"{database_path().as_uri()}?mode=rw"
    with closing(
        sqlite3.connect(existing, uri=True, timeout=_LONGEST_WAIT)
    ) as database:
        if _schema_version(database):
            yield from database.execute(query, values)
