"""The rules that give each of the work's lines its fate after one more diff.

`file.py` holds the lines from version to version, and has a worked example.
"""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from landed.verify.git.line_diff import Hunk
from landed.verify.remains.fates import AddedLine, Fate, RemovedLine
from landed.verify.remains.lines import FileVersion, is_rewrapped
from landed.verify.remains.moves import GainedLines, find_moved_lines
from landed.verify.remains.version_diff import VersionDiff

_MOST_CONDENSED = 3  # lines of the work for which one new line may stand


class Baseline(NamedTuple):
    """What a file has without the work. None of that text is a rewording of it."""

    old: FileVersion  # from before the work
    old_lines: Set[bytes]
    other_sides: Sequence[FileVersion] = ()  # that the work was merged with, in order
    their_lines: Set[bytes] = frozenset()  # which those have, and the old one lacks
    edited_by_them: Set[bytes] = frozenset()  # old lines that those replaced


def follow_removed_line(
    removed: RemovedLine, diff: VersionDiff, baseline: Baseline, has_twin: bool
) -> RemovedLine:
    """Return a line that the work removed as it is after the diff: back, or absent.

    An edit of the line, by the other side or once it is back, counts as the line.
    `has_twin` says that the work's version has the same text elsewhere, so that it is
    back only where it stood.
    """
    text, gap = removed.text, diff.later_gap(removed.gap)
    was_edited_by_them = text in baseline.edited_by_them
    if removed.is_back:
        spellings = {text}
        if was_edited_by_them:
            spellings.update(baseline.their_lines)
        if spellings.isdisjoint(diff.removed - diff.added):
            return RemovedLine(text, gap, is_back=True)
        if rewording := diff.find_rewording(text):
            return RemovedLine(rewording, gap, is_back=True)
        return RemovedLine(text, gap)
    if diff.claim(text, near=removed.gap if has_twin else None) is not None:
        return RemovedLine(text, gap, is_back=True)
    has_their_edit = was_edited_by_them and (
        not baseline.their_lines.isdisjoint(diff.added - diff.removed)
    )
    return RemovedLine(text, gap, is_back=has_their_edit)


def follow_added_lines(
    lines: Sequence[AddedLine], diff: VersionDiff, baseline: Baseline
) -> list[AddedLine]:
    """Return the work's added lines, in order, with fate and index after the diff."""
    indexes = {each.present_index for each in lines if each.present_index is not None}
    removing_hunks = diff.find_removing_hunks(indexes)
    # If a line that the work replaced is added, it has come back, and not moved.
    replaced = frozenset().union(*{each.replaced for each in lines})
    followed = list(lines)
    removed_by_hunk: dict[int, list[int]] = {}  # numbers in `lines`, by a hunk's number
    for number, added in enumerate(lines):
        text, index = added.line.text, added.present_index
        if index is None:
            followed[number] = mark_absent(added, added.fate, diff)
        elif index not in removing_hunks:
            followed[number] = added._replace(present_index=diff.later_index(index))
        elif text not in replaced and (moved_to := diff.claim(text)) is not None:
            followed[number] = added._replace(present_index=moved_to)
        else:
            removed_by_hunk.setdefault(removing_hunks[index], []).append(number)

    for hunk_number, numbers in removed_by_hunk.items():
        removed = [lines[number] for number in numbers]
        decided = _decide_fates(removed, diff.hunks[hunk_number], diff, baseline)
        for number, added in zip(numbers, decided, strict=True):
            followed[number] = added

    for number, added in _find_returned_lines(lines, diff, baseline.old).items():
        followed[number] = added
    return followed


def mark_absent(added: AddedLine, fate: Fate, diff: VersionDiff) -> AddedLine:
    """Return the line with this fate, no index, and the gap that it has left."""
    gap = added.gap if added.present_index is None else added.present_index
    return added._replace(present_index=None, fate=fate, gap=diff.later_gap(gap))


def _decide_fates(
    lines: Sequence[AddedLine], hunk: Hunk, diff: VersionDiff, baseline: Baseline
) -> Iterator[AddedLine]:
    """Yield each of the work's lines that this hunk removes, with its new fate.

    As many are reworded as the hunk's new text can stand for. The others are put back
    if the hunk leaves things as they were without the work, and else swept away.
    """
    is_old_text_back = {
        replaced: _is_replaced_text_back(replaced, hunk, diff, baseline.old)
        for replaced in {each.replaced for each in lines}
    }
    if is_rewrapped(hunk):
        new_text = list(range(hunk.new_start, hunk.new_end))
        room = len(lines) if new_text else 0
    else:
        new_text = _find_new_text(hunk, diff, baseline)
        stands_for = 1 if any(is_old_text_back.values()) else _MOST_CONDENSED
        room = len(new_text) * stands_for

    reworded = min(room, len(lines))
    rewordings = min(len(new_text), reworded)
    for number, added in enumerate(lines[:reworded]):
        index = new_text[number * rewordings // reworded]  # shared out evenly
        line = diff.later.line(index)
        yield added._replace(line=line, present_index=index, fate=Fate.REWORDED)

    is_as_without_the_work = (
        diff.later.lines == baseline.old.lines
        or not baseline.their_lines.isdisjoint(hunk.added)
        or not (baseline.old.entry or diff.later.entry)  # a new file is removed whole
    )
    is_mostly_ours = 2 * len({each.present_index for each in lines}) > len(hunk.removed)
    for added in lines[reworded:]:
        is_put_back = (
            is_as_without_the_work
            or is_old_text_back[added.replaced]
            or (is_mostly_ours and not new_text and not added.is_replacement)
        )
        fate = Fate.PUT_BACK if is_put_back else Fate.SWEPT_AWAY
        yield mark_absent(added, fate, diff)


def _is_replaced_text_back(
    replaced: frozenset[bytes], hunk: Hunk, diff: VersionDiff, old: FileVersion
) -> bool:
    """Return whether the diff adds half of the lines that the work replaced, or more.

    It is enough that the hunk adds text of the old version in another layout.
    """
    if not replaced:
        return False
    if 2 * len(replaced & diff.added) >= len(replaced):
        return True
    return old.has_in_any_layout(hunk.added)


def _find_new_text(hunk: Hunk, diff: VersionDiff, baseline: Baseline) -> list[int]:
    """List the indexes of the hunk's unclaimed added lines that neither side had."""
    indexes = [
        index
        for index, text in enumerate(hunk.added, hunk.new_start)
        if text not in baseline.old_lines
        and text not in baseline.their_lines
        and index not in diff.claimed
    ]
    sides = (baseline.old, *baseline.other_sides)
    if indexes and any(side.has_in_any_layout(hunk.added) for side in sides):
        return []
    return indexes


def _find_returned_lines(
    lines: Sequence[AddedLine], diff: VersionDiff, old: FileVersion
) -> dict[int, AddedLine]:
    """Return those of the lines that were gone, and that the diff brings again.

    Each comes with its new index and fate, under its number in `lines`.
    """
    gone = {number: added for number, added in enumerate(lines) if added.is_gone}
    unclaimed = diff.unclaimed_indexes()
    if not (gone and unclaimed):
        return {}
    lost = [added.line for added in gone.values()]
    gained = GainedLines([diff.later.line(index) for index in unclaimed])
    # Away from their place, common lines are as likely to be somebody else's.
    is_in_place = any(diff.find_touching_hunk(added.gap) for added in gone.values())
    if is_in_place and all(line.text in gained.lines for line in lost):
        found = set(lost)
    else:
        found = find_moved_lines(lost, [gained], old, may_be_edited=is_in_place)

    returned = {}
    for number, added in gone.items():
        if added.line not in found:
            continue
        index, fate = diff.claim(added.line.text), Fate.KEPT
        if index is None:
            index, fate = unclaimed[number % len(unclaimed)], Fate.REWORDED
        line = diff.later.line(index)
        returned[number] = added._replace(line=line, present_index=index, fate=fate)
    return returned
