"""Writing the `.slot` file, and adding a repo to one that a person may have edited."""

import re
from datetime import date

from landed.orchestrator.state import files
from landed.verify.slot.slot import match_name
from landed.verify.slot.slotfile import SlotFile, narrows_scope, parse_covers
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean, strip_comment

_ISSUE = re.compile(r"(?P<repo>[\w.-]+/[\w.-]+)?#?(?P<number>\d+)")
# The heading of the list of repos, and the items right under it.
_REPOS = re.compile(r"(?im)^\s*##+\s*repos[\s:#]*$(\s*^[ \t]*([-*+•–]|\d+\.).*$)*")


def require_utf8(*names: str) -> None:
    """Raise if one of the names is not valid UTF-8.

    Git takes any bytes for a name, and the `.slot` file is UTF-8.
    """
    for name in names:
        if name.encode(errors="replace").decode() != name:
            cause = f"{name} is not UTF-8, so a .slot file cannot hold it"
            raise LandedError(cause, "use another name")


def describe_new_slot(
    names: list[str],
    branch: str,
    issue: str | None,
    covers: str | None,
    base: str | None,
) -> str:
    """Return the text of a new `.slot` file, but for its title.

    `names` are the repos, the primary first. Raise if the issue or `covers` is invalid.
    """
    require_utf8(*names, branch, base or "", covers or "")
    issue_match = _ISSUE.fullmatch(issue or "")
    if issue and not issue_match:
        raise LandedError(
            f"{issue} is not an issue", "give a number, or owner/repo#number"
        )
    for cover in parse_covers(covers or ""):
        if cover.repo and not match_name(cover.repo, names):
            raise LandedError(
                f"--covers names {cover.repo}{did_you_mean(cover.repo, names)}",
                f"name one of: {', '.join(names)}",
            )
    primary, *others = names
    # The issue is the primary's. In another repo, its number means some other issue.
    every_repo = [
        f"{primary}:{issue_match['number']}" if issue_match else primary,
        *others,
    ]
    scope = " ".join(covers.split()) if covers else ",".join(every_repo)
    header = [f"slug: {branch}"]
    if base:
        header.append(f"base: {base}")
    issue_section = ["## Issue"]
    if issue_match and issue_match["repo"]:
        issue_section.append(issue_match[0])
    sections = [
        header,
        [*issue_section, f"Covers: {scope}"],
        ["## Repos", f"- {primary} (primary)", *(f"- {name}" for name in others)],
        ["## State", "state: active"],
        ["## Created", f"{date.today()}, branch: {branch}"],
    ]
    return "\n\n".join(map("\n".join, sections)) + "\n"


def list_and_cover_repo(file: SlotFile, name: str) -> None:
    """Add a repo to the `.slot` file's list of repos and to its `Covers:`.

    The rest of the file stays as it was typed. A file with no list of repos gets none,
    and a `Covers:` that does not narrow the scope is left alone.
    """
    with file.path.open(encoding="utf-8") as reading:
        text, newline = reading.read(), reading.newlines
    covered = [cover.repo for cover in file.covers if cover.repo]
    if narrows_scope(file.covers) and not match_name(name, covered):
        text = _with_cover(text, file.covers_line, name)
    if not match_name(name, file.repos):
        text = _with_listed_repo(text, name)
    if newline == "\r\n":
        text = text.replace("\n", "\r\n")
    files.replace(file.path, text.encode())


def _with_cover(text: str, line_number: int, name: str) -> str:
    """Return the text with a repo appended to the `Covers:` on this line, from 1."""
    lines = text.split("\n")
    line = lines[line_number - 1]
    field = strip_comment(line)
    lines[line_number - 1] = line.replace(field, f"{field.rstrip(',; ')},{name}", 1)
    return "\n".join(lines)


def _with_listed_repo(text: str, name: str) -> str:
    """Return the text with a repo appended to its `## Repos` list, if it has one.

    A file with no list keeps none: a list of one would make that repo primary.
    """
    repos = _REPOS.search(text)
    if not repos:
        return text
    return f"{text[: repos.end()]}\n- {name}{text[repos.end() :]}"
