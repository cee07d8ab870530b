"""`.landed-ignore`: the differences between two branches that are meant.

    # Not for 1.x
    #512     ported by hand, in #530
    3f9c2a1  a new feature

It lies at the top of the branch that lacks those landings. A line that cannot be read
ignores nothing, so a mistake in it can only leave a no standing.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.git.trees import Change
from landed.verify.proof.finding import short_id
from landed.verify.releases.landings import Landing
from landed.verify.support.errors import LandedError
from landed.verify.support.text import decode, listing

NAME = ".landed-ignore"

_INVISIBLE = re.compile("[\ufeff\u200b]|\x1b\\[[0-9;]*m")  # as `git log --color` leaves
_COMMENT = re.compile(r"#+(\s.*)?")
_ENTRY = re.compile(
    r"(?:[-*]\s+)?"  # a bullet
    r"(?:[#!](?P<number>[0-9]{1,9})|(?P<commit>[0-9a-fA-F]{7,64})(?:\^!)?)"
    r"(?:[\s,;:=|]+|$)(?:[-–—#]\s+)?"
    r"(?P<reason>.*)"
)
# A reason that begins like this is the rest of a list, as in `#3, #4 features`.
_ANOTHER_NAME = re.compile(
    r"(?:(?:and|to|[&/+])\s*)?(?:[#!][0-9]+|(?=[a-fA-F]*[0-9])[0-9a-fA-F]{7,64})\b"
)


class IgnoreEntry(NamedTuple):
    """One line, which names either a pull request or a commit."""

    line_number: int
    pull_request: int | None
    commit: str | None  # its id, or the beginning of that
    reason: str


class IgnoreFile(NamedTuple):
    """What a `.landed-ignore` says."""

    entries: list[IgnoreEntry]
    warnings: list[str]  # about the lines that ignore less than they seem to

    def reason_for(self, landing: Landing) -> str | None:
        """Return why this landing is meant to be missing, or None if it is not."""
        number = landing.pull_request
        for entry in self.entries:
            if entry.commit and landing.commit.startswith(entry.commit):
                return entry.reason
            if number is not None and entry.pull_request == number:
                return entry.reason
        return None

    def without_ambiguous(self, landings: Collection[Landing]) -> "IgnoreFile":
        """Return this with a warning in place of each line that fits several landings.

        A follow-up may carry the number of the pull request that it mends, and whoever
        wrote the line may never have seen it.
        """
        commits_by_number: dict[int, list[Oid]] = {}
        for landing in landings:
            if (number := landing.pull_request) is not None:
                commits_by_number.setdefault(number, []).append(landing.commit)
        entries, warnings = [], list(self.warnings)
        for entry in self.entries:
            commits = []
            if entry.pull_request is not None:
                commits = commits_by_number.get(entry.pull_request, [])
            if len(commits) < 2:
                entries.append(entry)
                continue
            cause = (
                f"several landings name #{entry.pull_request}: "
                f"{listing(map(short_id, commits))}. "
                "Name the commits that are meant, each in a line of its own"
            )
            warnings.append(warning_about(entry.line_number, cause))
        return IgnoreFile(entries, warnings)


def is_change_to_it(change: Change) -> bool:
    """Return whether a change is to this file, which each branch keeps for itself."""
    return change.path == NAME


def read(store: Store, commit: Oid) -> IgnoreFile:
    """Return the file at the top of a commit. Without one, nothing is ignored."""
    entry = store.entry(commit, NAME)
    if not entry:
        return IgnoreFile([], [])
    if not entry.is_file:
        raise LandedError(f"{NAME} is not an ordinary file", "commit it as one")
    return parse(decode(store.read(entry.id), NAME))


def parse(text: str) -> IgnoreFile:
    """Return the entries of this text, with a warning for each line that is none."""
    entries, warnings = [], []
    for number, typed in enumerate(text.split("\n"), 1):
        line = " ".join(_INVISIBLE.sub("", typed).split())
        if not line or _COMMENT.fullmatch(line):
            continue
        found = _ENTRY.fullmatch(line)
        if not found:
            advice = 'begin it with a commit\'s id or #N, or with "# " for a comment'
            warnings.append(warning_about(number, f"it names nothing: {advice}"))
        elif not found["reason"]:
            warnings.append(warning_about(number, "it gives no reason"))
        elif found["number"]:
            entries.append(
                IgnoreEntry(number, int(found["number"]), None, found["reason"])
            )
        else:
            entries.append(
                IgnoreEntry(number, None, found["commit"].lower(), found["reason"])
            )
        if found and _ANOTHER_NAME.match(found["reason"]):
            advice = "give each a line of its own"
            warnings.append(f"{NAME}:{number}: only the first name counts: {advice}")
    return IgnoreFile(entries, warnings)


def warning_about(line_number: int, cause: str) -> str:
    """Return the warning that a line ignores nothing, for this cause."""
    return f"{NAME}:{line_number}: this line is passed over, as {cause}"
