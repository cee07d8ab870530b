"""Reading `.slot`: hand-edited Markdown with a slot's branch, repos and scope."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from landed.verify.support.errors import LandedError
from landed.verify.support.text import read_text, strip_comment

_LINE_LIMIT = 10_000  # characters; it keeps the patterns below quick
_FREE_TEXT = ("what to do", "description")
_KEYS = "slug|base|covers|type|state|status"
_FIELD = re.compile(rf"(?i)(?:[-*]\s+)?\**({_KEYS})\**\s*[:=：]\**(.*)")
_QUALIFIED = re.compile(r"([\w.-]+/[\w.-]+)#(\d+)")
_OLDER_TITLE = re.compile(r"(?i)#\s*slot\s+\S+\s+(?:—|–|--?)\s+(\S+)")
_CREATED = re.compile(r"(?i)\bbranch\s*:\s*(\S+)")
_LIST_ITEM = re.compile(r"(?:[-*+•–]|\d+\.)\s*([^-\s].*)")


class Cover(NamedTuple):
    """One entry of `Covers:`, such as `billing:12`, `12` or `acme/billing#12`."""

    repo: str | None = None  # a directory of the slot
    issue: str | None = None
    forge_repo: str | None = None  # owner/repo


class SlotFile(NamedTuple):
    """What a `.slot` file says."""

    path: Path
    branch: str | None
    covers: tuple[Cover, ...]
    covers_line: int  # the number of the first `Covers:` line, or 0
    repos: tuple[str, ...]  # the primary first
    issue: Cover | None  # the one under `## Issue`
    epic: bool  # it says `Type: epic`
    state: str
    base: str | None  # the long-lived branch that the slot was made from


class _SlotLine(NamedTuple):
    """A line of a `.slot` file, with its place in the file."""

    number: int
    section: str  # the heading above it, in lower case
    text: str


def parse_covers(text: str) -> tuple[Cover, ...]:
    """Return the entries of a `Covers:` value.

    They are parted by commas or semicolons, or by a space after a number.
    """
    text = " ".join(text.replace("：", ":").split())
    text = re.sub(r" ?([:#]) ?", r"\1", text)
    text = re.sub(r"([:#]\d+)(?: |(?=#))", r"\1,", text)
    entries: list[str] = []
    for piece in re.split("[,;，]", text):
        piece = piece.strip(" `'\"")
        only_numbers = re.fullmatch(r"[\d #]*", piece)
        entries += re.findall(r"\d+", piece) if only_numbers else [piece]
    return tuple(map(_parse_cover, entries))


def _parse_cover(entry: str) -> Cover:
    """Parse one of `owner/repo#12`, `12`, `folder:12` and `folder`."""
    if qualified := _QUALIFIED.fullmatch(entry):
        return Cover(issue=qualified[2], forge_repo=qualified[1])
    if entry.isdecimal():
        return Cover(issue=entry)
    if named := re.fullmatch(r"(.+?)(?::#?|#)(\d*)", entry):
        return Cover(named[1], named[2] or None)
    return Cover(entry)


def narrows_scope(covers: tuple[Cover, ...]) -> bool:
    """Return whether `Covers:` limits the scope: it has entries, all naming a repo."""
    return bool(covers) and all(cover.repo for cover in covers)


def _interpreted_lines(path: Path) -> Iterator[_SlotLine]:
    """Yield each line of the file that is not a section heading, code or free text.

    Raise at a conflict marker, or at a line that is too long.
    """
    section, fenced = "", False
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if line.startswith(("<<<<<<< ", ">>>>>>> ")):
            cause = f"{path}:{number}: a merge conflict marker"
            raise LandedError(cause, "settle the conflict")
        if line.startswith("```"):
            fenced = not fenced
        is_free_text = section in _FREE_TEXT
        if fenced or (is_free_text and line.startswith("###")):
            continue
        if line.startswith("##"):
            section = " ".join(line.strip("#: \t").lower().split())
        elif not is_free_text:
            if len(line) > _LINE_LIMIT:
                cause = f"longer than the limit of {_LINE_LIMIT} characters"
                raise LandedError(f"{path}:{number}: {cause}", "shorten it")
            yield _SlotLine(number, section, line)


def read(path: Path) -> SlotFile:
    """Parse a `.slot` file. Raise if it is unreadable, or has two slugs or bases."""
    fields: dict[str, str] = {}
    covers: list[Cover] = []
    repos: list[str] = []
    covers_line = 0
    issue = None
    older_branch = None  # files from before `slug:` name the branch elsewhere
    for number, section, line in _interpreted_lines(path):
        if field := _FIELD.fullmatch(line):
            key, value = field[1].lower(), strip_comment(field[2]).strip("`'\"")
            if key == "covers":
                # An empty line names no repo, and so puts all of them in scope.
                covers += parse_covers(value) or [Cover()]
                covers_line = covers_line or number
            elif fields.setdefault(key, value) != value and key in ("slug", "base"):
                cause = f"{path}:{number}: a second {key}, unlike the first"
                raise LandedError(cause, "keep one of them")
        elif title := _OLDER_TITLE.fullmatch(line):
            older_branch = title[1]
        elif section == "created" and (created := _CREATED.search(line)):
            older_branch = created[1]
        elif section == "issue" and (named := _QUALIFIED.match(line)):
            issue = issue or _parse_cover(named[0])
        elif section == "repos" and (item := _LIST_ITEM.fullmatch(line)):
            is_primary = "(primary" in line.lower()
            repos.insert(0 if is_primary else len(repos), _repo_name(item[1]))
    return SlotFile(
        path,
        branch=fields.get("slug") or older_branch,
        covers=tuple(covers),
        covers_line=covers_line,
        repos=tuple(filter(None, repos)),
        issue=issue,
        epic=fields.get("type", "").lower() == "epic",
        state=(fields.get("state") or fields.get("status") or "active").lower(),
        base=fields.get("base") or None,
    )


def _repo_name(item: str) -> str:
    """Return the repo's name in an item of `## Repos`, without any remark after it."""
    name = re.split(r"\(|:| [—–-] ", strip_comment(item))[0]
    return name.strip(" \t\xa0`*/")
