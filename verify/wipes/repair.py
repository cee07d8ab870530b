"""Putting wiped lines back, and nothing else."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from landed.verify.git.line_counts import is_distinctive
from landed.verify.git.line_diff import Hunk, hunks, split_lines
from landed.verify.git.run import Oid
from landed.verify.git.store import Entry, Store
from landed.verify.wipes.changed_lines import ChangedLines
from landed.verify.wipes.rule import find_put_back_lines


class Repair(NamedTuple):
    """The files to change so that wiped lines are back, and those to look over."""

    entries: dict[str, Entry | None]  # by path; None removes the file
    to_look_over: list[str]  # others have changed the same lines, and that is kept too


def repair(victims: Sequence[ChangedLines], culprit: ChangedLines, onto: Oid) -> Repair:
    """Return what to change in `onto` to bring back what the culprit wiped.

    Give the oldest victim first.
    """
    store, before_the_victims = culprit.store, victims[0].base
    # A stale tree also takes along changes that are too small to raise a suspicion.
    # So all that was done to a file which it rolled back exactly is one more victim.
    undone = [
        change.inverse
        for path, change in culprit.changes.items()
        if change.new == store.entry(before_the_victims, path)
    ]
    rolled_back = ChangedLines(store, before_the_victims, culprit.tip, undone)
    other_paths = culprit.changes.keys() - rolled_back.changes.keys()
    to_restore = [(rolled_back, path) for path in sorted(rolled_back.changes)]
    for victim in victims:
        paths = sorted(victim.changes.keys() & other_paths)
        to_restore += [(victim, path) for path in paths]

    result = Repair(entries={}, to_look_over=[])
    for victim, path in to_restore:
        now = result.entries.get(path, store.entry(onto, path))
        entry, needs_a_look = _restore_file(victim, culprit, path, now)
        if entry != now:
            result.entries[path] = entry
        if needs_a_look and path not in result.to_look_over:
            result.to_look_over.append(path)
    return result


def _restore_file(
    victim: ChangedLines, culprit: ChangedLines, path: str, now: Entry | None
) -> tuple[Entry | None, bool]:
    """Return the file `now` with the wiped lines back, and whether it needs a look.

    It does if others changed the same lines, or if it has no text to put them in.
    """
    store = victim.store
    _, old, new = victim.changes[path]
    if now == old == culprit.changes[path].new:
        return new, False
    put_back = find_put_back_lines(victim, culprit, path)
    if now == new or not put_back.size:
        return now, False
    if not (now and new and now.is_file and victim.lines(path).is_text):
        return now, True
    wiped = {*put_back.added, *put_back.removed}
    old_text, new_text, now_text = (_read_text(store, each) for each in (old, new, now))
    text, overlaps = _reapply_hunks(old_text, new_text, now_text, wiped)
    return now._replace(id=store.write("blob", text)), overlaps


def _read_text(store: Store, entry: Entry | None) -> bytes:
    """Return a file's content, which is empty if the file is absent."""
    return store.read(entry.id) if entry else b""


def _reapply_hunks(
    old: bytes, new: bytes, now: bytes, wiped: set[bytes]
) -> tuple[bytes, bool]:
    """Return `now` with the wiped hunks from `old` to `new`, and if any overlapped.

    Git's merge would stop wherever two edits touch. This keeps the lines of both.
    """
    later = hunks(old, now)
    present = Counter(line for hunk in later for line in hunk.added)
    redone = [hunk for hunk in hunks(old, new) if _was_wiped(hunk, wiped, present)]
    inserted: dict[int, list[bytes]] = defaultdict(list)  # above each old line's index
    for hunk in redone:
        inserted[hunk.old_start] += hunk.added
    overlaps = False
    for hunk in later:
        touching = [other for other in redone if _are_touching(hunk, other)]
        own_lines = _drop_duplicates(hunk.added, touching)
        inserted[hunk.old_start] += own_lines
        if own_lines and any(_are_overlapping(hunk, other) for other in touching):
            overlaps = True

    removed = {n for h in (*redone, *later) for n in range(h.old_start, h.old_end)}
    old_lines, lines = split_lines(old), []
    for index, line in enumerate(old_lines):
        lines += inserted[index]
        if index not in removed:
            lines.append(line)
    lines += inserted[len(old_lines)]
    return _join_lines(lines), overlaps


def _join_lines(lines: Sequence[bytes]) -> bytes:
    """Join the lines, adding a line feed to any but the last that lacks one."""
    if not lines:
        return b""
    *earlier, last = lines
    return b"".join(line.removesuffix(b"\n") + b"\n" for line in earlier) + last


def _filter_telling(lines: Iterable[bytes]) -> list[bytes]:
    """List the lines that have a word, and are too long to turn up by chance."""
    return [line for line in lines if is_distinctive(line)]


def _was_wiped(hunk: Hunk, wiped: set[bytes], present: Counter[bytes]) -> bool:
    """Return whether a hunk adds or removes a `wiped` line, and is not there now.

    It is there if all that it adds is `present`. Short lines are not matched.
    A hunk of only short lines goes with the rest, unless it is still there.
    """
    added = _filter_telling(hunk.added) or hunk.added
    if added and Counter(added) <= present:
        return False
    telling = _filter_telling(hunk.added + hunk.removed)
    return not telling or any(line.strip() in wiped for line in telling)


def _are_touching(one: Hunk, other: Hunk) -> bool:
    """Return whether two hunks overlap or are adjacent in the old version."""
    return one.old_start <= other.old_end and other.old_start <= one.old_end


def _are_overlapping(one: Hunk, other: Hunk) -> bool:
    """Return whether two hunks replace at least one old line in common."""
    return max(one.old_start, other.old_start) < min(one.old_end, other.old_end)


def _drop_duplicates(added: Sequence[bytes], redone: Sequence[Hunk]) -> list[bytes]:
    """Return the added lines, less those that the redone hunks add too.

    Part of a wiped hunk may have stayed, and must not be there twice. Short lines in
    common do not show that, so if there are no others, all lines are returned.
    """
    duplicates = Counter(line for hunk in redone for line in hunk.added)
    if not any(line in duplicates for line in _filter_telling(added)):
        return list(added)
    own_lines = []
    for line in added:
        if duplicates[line]:
            duplicates[line] -= 1
        else:
            own_lines.append(line)
    return own_lines
