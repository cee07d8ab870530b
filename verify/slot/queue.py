"""The queue of issues that work-end keeps for a slot, in `.plan` or `.queue`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from landed.verify.slot.slot import Slot
from landed.verify.slot.work_end import has_plan
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing, read_text, without_comment

_NAMES = (".plan", ".queue")
_HEADING = re.compile(r"(#{1,2})(?!#)\s*(\D.*)")
_UNTICKED = re.compile(r"(?:[-*+•–]|\d+[.)])?\s*\[\s*\]\s*(\S.*)")
_ISSUE = re.compile(r"([\w.-]{1,100}/[\w.-]{1,100})?\s?#\s?(\d+)")
_ACTIVE = re.compile(r"(?i)(←|<-+)\s*active\b")
_BRANCH = re.compile(r"(?i)branch\s*[:=](.*)")


class Queued(NamedTuple):
    """An unticked line: something still to do in this slot."""

    file: Path
    name: str  # such as acme/billing#15, or the line's text if it names no issue
    number: str | None
    forge_repo: str | None
    is_active: bool = False

    def may_be(self, number: str, forge_repo: str | None) -> bool:
        """`forge_repo` may have a host in front."""
        if not (self.forge_repo and forge_repo):
            return number == self.number
        is_same_repo = f"/{forge_repo}".lower().endswith(f"/{self.forge_repo}".lower())
        return is_same_repo and number == self.number


def remaining(slot: Slot) -> list[Queued]:
    found = [entry for file in _files(slot) for entry in _read(file, slot)]
    left = (entry for entry in found if not _is_being_closed(entry, slot))
    return list({entry.name: entry for entry in left}.values())


def _is_being_closed(entry: Queued, slot: Slot) -> bool:
    """The active line stays unticked while its issue is the slot's work."""
    covers = [cover for cover in slot.covers if cover.issue]
    named = covers or filter(None, [slot.file.issue if slot.file else None])
    return entry.is_active and any(
        entry.may_be(cover.issue or "", cover.forge_repo) for cover in named
    )


def obstacle(slot: Slot) -> LandedError | None:
    """Why the slot is not finished with, if its queue says so."""
    try:
        left = remaining(slot)
    except LandedError as unreadable:
        return unreadable
    if not left:
        return None
    names = listing(entry.name for entry in left)
    return LandedError(
        f"the queue in {left[0].file} has issues left to do: {names}",
        "go on with them in this slot, or tick or remove their lines",
    )


def _files(slot: Slot) -> Iterator[Path]:
    folders = [slot.root] if slot.file else []
    for member in slot.covered:
        # Anyone may have a file of that name in a project.
        if member.serves is None and not has_plan(member.repo.path):
            continue
        subfolders = ("", "design", *(member.serves or {}).values())
        folders += [member.repo.path / subfolder for subfolder in subfolders]
    files = (folder / name for folder in dict.fromkeys(folders) for name in _NAMES)
    return (file for file in files if file.is_file())


def _read(file: Path, slot: Slot) -> list[Queued]:
    section, branch, entries = "", None, []
    for line in map(str.strip, read_text(file).split("\n")):
        if heading := _HEADING.fullmatch(line):
            section = without_comment(heading[2]).strip("#: \t\xa0").lower()
        elif section == "state" and (named := _BRANCH.fullmatch(line)):
            branch = without_comment(named[1]).strip("`'\"")
        elif section == "queue" and (item := _UNTICKED.fullmatch(line)):
            entries.append(_entry(file, item[1]))
    # A repo's copy may be left over from an earlier slot.
    is_anothers = branch and slot.branch and branch.lower() != slot.branch.lower()
    return [] if is_anothers and file.parent != slot.root else entries


def _entry(file: Path, text: str) -> Queued:
    if issue := _ISSUE.search(text):
        forge_repo, number = issue.groups()
        name, is_active = f"{forge_repo or ''}#{number}", bool(_ACTIVE.search(text))
        return Queued(file, name, number, forge_repo, is_active)
    return Queued(file, text[:60], None, None)
