"""Reading the queue of issues that work-end keeps for a slot: `.plan` or `.queue`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from landed.verify.slot.slot import Slot
from landed.verify.slot.work_end import has_plan
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing, read_text, strip_comment

_FILE_NAMES = (".plan", ".queue")
_HEADING = re.compile(r"(#{1,2})(?!#)\s*(\D.*)")
_UNTICKED = re.compile(r"(?:[-*+•–]|\d+[.)])?\s*\[\s*\]\s*(\S.*)")
_ISSUE = re.compile(r"([\w.-]{1,100}/[\w.-]{1,100})?\s?#\s?(\d+)")
_ACTIVE = re.compile(r"(?i)(←|<-+)\s*active\b")
_BRANCH = re.compile(r"(?i)branch\s*[:=](.*)")


class QueueEntry(NamedTuple):
    """An unticked line of a queue: something still to do in this slot."""

    file: Path
    name: str  # such as acme/billing#15, or the line's text if it names no issue
    number: str | None
    forge_repo: str | None  # owner/repo
    is_active: bool = False  # it is marked "← active"

    def may_be_issue(self, number: str, forge_repo: str | None) -> bool:
        """Return whether this entry has that issue number, and names no other repo.

        `forge_repo` is `owner/repo`, and may have a host in front.
        """
        if not (self.forge_repo and forge_repo):
            return number == self.number
        is_same_repo = f"/{forge_repo}".lower().endswith(f"/{self.forge_repo}".lower())
        return is_same_repo and number == self.number


def remaining_entries(slot: Slot) -> list[QueueEntry]:
    """List the unticked entries of the slot's queues, but for the one being closed."""
    by_name = {}
    for file in _queue_files(slot):
        for entry in _read_unticked(file, slot):
            if not _is_being_closed(entry, slot):
                by_name[entry.name] = entry
    return list(by_name.values())


def _is_being_closed(entry: QueueEntry, slot: Slot) -> bool:
    """Return whether an entry is marked active, and is an issue that the slot covers.

    work-end leaves that line unticked while its issue is the slot's work.
    """
    if not entry.is_active:
        return False
    issues = [cover for cover in slot.covers if cover.issue]
    if not issues and slot.file and slot.file.issue:
        issues = [slot.file.issue]
    return any(
        entry.may_be_issue(cover.issue or "", cover.forge_repo) for cover in issues
    )


def unfinished_queue_error(slot: Slot) -> LandedError | None:
    """Return an error if the slot's queue has issues left or is unreadable, or None."""
    try:
        left = remaining_entries(slot)
    except LandedError as unreadable:
        return unreadable
    if not left:
        return None
    names = listing(entry.name for entry in left)
    return LandedError(
        f"the queue in {left[0].file} has issues left to do: {names}",
        "go on with them in this slot, or tick or remove their lines",
    )


def _queue_files(slot: Slot) -> Iterator[Path]:
    """Yield the `.plan` and `.queue` files of the slot's root and covered repos."""
    folders = [slot.root] if slot.file else []
    for member in slot.covered:
        # Anyone may have a file of that name in a project.
        if member.serves is None and not has_plan(member.repo.path):
            continue
        subfolders = ("", "design", *(member.serves or {}).values())
        folders += [member.repo.path / subfolder for subfolder in subfolders]
    files = (folder / name for folder in dict.fromkeys(folders) for name in _FILE_NAMES)
    return (file for file in files if file.is_file())


def _read_unticked(file: Path, slot: Slot) -> list[QueueEntry]:
    """List the unticked entries under `## Queue` in a file.

    A repo's file that names another branch than the slot's gives none.
    """
    section, branch = "", None
    entries = []
    for line in map(str.strip, read_text(file).split("\n")):
        if heading := _HEADING.fullmatch(line):
            section = strip_comment(heading[2]).strip("#: \t\xa0").lower()
        elif section == "state" and (named := _BRANCH.fullmatch(line)):
            branch = strip_comment(named[1]).strip("`'\"")
        elif section == "queue" and (item := _UNTICKED.fullmatch(line)):
            entries.append(_parse_entry(file, item[1]))
    # A repo's copy may be left over from an earlier slot.
    is_for_another_branch = (
        branch and slot.branch and branch.lower() != slot.branch.lower()
    )
    return [] if is_for_another_branch and file.parent != slot.root else entries


def _parse_entry(file: Path, text: str) -> QueueEntry:
    """Return the entry for the text after a check box, with any issue that it names."""
    if issue := _ISSUE.search(text):
        forge_repo, number = issue.groups()
        name, is_active = f"{forge_repo or ''}#{number}", bool(_ACTIVE.search(text))
        return QueueEntry(file, name, number, forge_repo, is_active)
    return QueueEntry(file, text[:60], None, None)
