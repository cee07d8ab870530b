"""Which requests may have carried some work? Hints only order a search."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from landed.verify.git.mainline import Mainline
from landed.verify.git.message import Message
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.remote import forges

# A hint past any of these limits is missed, and the plain no stands.
_PATHS = 50  # of the work, followed through the target's history
_TOUCHES = 300  # commits of the target, for each path
_COMPARED = 60  # of those, the likeliest, whose files are read
_LINES = 20  # of each changed file, looked for in them
_LIKELY = 5  # commits that resemble the work
_GUESSES = 2  # commits that only touch its paths


def requests_named(message: Message) -> list[int]:
    return forges.requests_named(message.subject, message.body)


class Hint(NamedTuple):
    number: int
    landing: Oid  # the commit of the target that names it
    resembles: bool  # that commit does some of what the work does


def hints(
    line: Mainline,
    changes: Sequence[Change],
    own: Sequence[Message],
    floor: int,
    nearest: Oid | None,
) -> list[Hint]:
    """The requests named by commits after `floor` that touch the work's paths."""
    changes = changes[:_PATHS]
    touches = Counter(at for c in changes for at in _touches(line, c.path, floor))
    if nearest:
        touches[line.arrival(nearest)] += len(changes)
    commits = {at: commit for at in touches if (commit := line[at])}
    messages = {at: Message.of(line.store, commit) for at, commit in commits.items()}
    authors = {message.author for message in own}
    subjects = tuple(message.subject for message in own if message.subject)
    began = min((message.written for message in own), default=0)

    def has_own_subject(at: int) -> bool:
        return messages[at].subject.startswith(subjects)

    def likelihood(at: int) -> tuple[float, int]:
        message = messages[at]
        signs = (has_own_subject(at), message.author in authors)
        in_time = message.committed >= began
        return touches[at] / len(changes) + sum(signs) / 2 + in_time, -at

    numbered = (at for at, message in messages.items() if requests_named(message))
    ranked = sorted(numbered, key=likelihood, reverse=True)[:_COMPARED]
    marks = _Marks(line, changes)
    alike = (at for at in ranked if commits[at] == nearest or marks.altered_at(at))
    likely = list(islice(alike, _LIKELY))
    guesses = [at for at in ranked if at not in likely][:_GUESSES]
    return [
        Hint(number, commits[at], at in likely)
        for at in likely + guesses
        for number in requests_named(messages[at])
    ]


def _touches(line: Mainline, path: str, floor: int) -> Iterator[int]:
    at: int | None = floor
    for _ in range(_TOUCHES):
        assert at is not None
        if (at := line.touch(path, at + 1, 0)) is None:
            return
        yield at


class _Marks:
    """Lines that the work adds or removes, by which a landing with edits is known."""

    def __init__(self, line: Mainline, changes: Sequence[Change]) -> None:
        self._line = line
        self._changes = changes
        self._marks = cache(self._find_marks)
        self._present = cache(self._find_present)

    def _text(self, entry: Entry | None) -> bytes:
        return self._line.store.read(entry.id) if entry and entry.is_file else b""

    def _find_marks(self, change: Change) -> list[bytes]:
        old, new = (set(self._text(e).split(b"\n")) for e in (change.old, change.new))
        return sorted(old ^ new, key=lambda text: (-len(text), text))[:_LINES]

    def _find_present(self, change: Change, entry: Entry) -> list[bool]:
        text = b"\n%s\n" % self._text(entry)
        return [b"\n%s\n" % mark in text for mark in self._marks(change)]

    def altered_at(self, at: int) -> bool:
        return any(self._alters(change, at) for change in self._changes)

    def _alters(self, change: Change, at: int) -> bool:
        line = self._line
        before, after = (line.store.entry(line[n], change.path) for n in (at - 1, at))
        if before == after:
            return False
        if not (before and after):
            return (bool(before), bool(after)) == (bool(change.old), bool(change.new))
        return self._present(change, before) != self._present(change, after)
