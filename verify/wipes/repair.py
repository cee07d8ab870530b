"""Putting wiped lines back, and nothing else."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from landed.verify.git.line_counts import is_telling
from landed.verify.git.line_diff import Hunk, hunks, lines_of
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry, Store
from landed.verify.wipes.edit import ChangedLines
from landed.verify.wipes.rule import put_back


class Repair(NamedTuple):
    entries: dict[str, Entry | None]
    to_look_over: list[str]  # others have changed the same lines, and that is kept too


def repair(victims: Sequence[ChangedLines], culprit: ChangedLines, onto: Oid) -> Repair:
    """What to change in `onto` to bring back what was wiped. Give the oldest first."""
    store = culprit.store
    # A stale tree also takes along changes that are too small to raise a suspicion.
    earlier = victims[0].base
    rolled_back = [
        Change(path, change.new, change.old)
        for path, change in culprit.changes.items()
        if change.new == store.entry(earlier, path)
    ]
    result = Repair({}, [])
    everything = ChangedLines(store, earlier, culprit.tip, rolled_back)
    others = culprit.changes.keys() - everything.changes.keys()
    rounds = [(everything, set(everything.changes))]
    rounds += [(victim, victim.changes.keys() & others) for victim in victims]
    for victim, paths in rounds:
        for path in sorted(paths):
            now = result.entries.get(path, store.entry(onto, path))
            entry, is_plain = _repaired(victim, culprit, path, now)
            if entry != now:
                result.entries[path] = entry
            if not is_plain and path not in result.to_look_over:
                result.to_look_over.append(path)
    return result


def _repaired(
    victim: ChangedLines, culprit: ChangedLines, path: str, now: Entry | None
) -> tuple[Entry | None, bool]:
    """The file with the victim's change, and whether nobody need look it over."""
    store, (_, old, new) = victim.store, victim.changes[path]
    if now == old == culprit.changes[path].new:
        return new, True
    undone = put_back(victim, culprit, path)
    if now == new or not undone.size:
        return now, True
    if not (now and new and now.is_file and victim.lines(path).is_text):
        return now, False
    wiped = {*undone.added, *undone.removed}
    old_text, new_text, text = (_text(store, entry) for entry in (old, new, now))
    text, overlaps = _redo(old_text, new_text, text, wiped)
    return now._replace(id=store.write("blob", text)), not overlaps


def _text(store: Store, entry: Entry | None) -> bytes:
    return store.read(entry.id) if entry else b""


def _redo(old: bytes, new: bytes, now: bytes, wiped: set[bytes]) -> tuple[bytes, bool]:
    """Apply to `now` the wiped hunks from `old` to `new`, and say if any overlapped.

    Git's merge would stop wherever two edits touch. This keeps the lines of both.
    """
    later = hunks(old, now)
    present = Counter(line for hunk in later for line in hunk.added)
    redone = [hunk for hunk in hunks(old, new) if _was_wiped(hunk, wiped, present)]
    inserted: dict[int, list[bytes]] = defaultdict(list)
    for hunk in redone:
        inserted[hunk.old_start] += hunk.added
    overlaps = False
    for hunk in later:
        met = [other for other in redone if _meet(hunk, other)]
        own = _without_survivors(hunk.added, met)
        inserted[hunk.old_start] += own
        overlaps |= bool(own) and any(_replace_the_same(hunk, other) for other in met)

    removed = {n for h in (*redone, *later) for n in range(h.old_start, h.old_end)}
    lines = []
    for number, line in enumerate([*lines_of(old), b""]):
        lines += inserted[number]
        if line and number not in removed:
            lines.append(line)
    ended = (line.removesuffix(b"\n") + b"\n" for line in lines[:-1])
    return b"".join([*ended, *lines[-1:]]), overlaps


def _telling(lines: Iterable[bytes]) -> list[bytes]:
    return [line for line in lines if is_telling(line)]


def _was_wiped(hunk: Hunk, wiped: set[bytes], present: Counter[bytes]) -> bool:
    """A hunk of only short lines goes with the rest, unless it is still there."""
    added = _telling(hunk.added) or hunk.added
    if added and not Counter(added) - present:
        return False
    telling = _telling(hunk.added + hunk.removed)
    return not telling or any(line.strip() in wiped for line in telling)


def _meet(one: Hunk, other: Hunk) -> bool:
    return one.old_start <= other.old_end and other.old_start <= one.old_end


def _replace_the_same(one: Hunk, other: Hunk) -> bool:
    return max(one.old_start, other.old_start) < min(one.old_end, other.old_end)


def _without_survivors(added: Sequence[bytes], met: Sequence[Hunk]) -> list[bytes]:
    """Part of a wiped hunk may have stayed, and must not be there twice."""
    redone = Counter(line for hunk in met for line in hunk.added)
    if not any(line in redone for line in _telling(added)):
        return list(added)
    own = []
    for line in added:
        redone[line] -= 1
        if redone[line] < 0:
            own.append(line)
    return own
