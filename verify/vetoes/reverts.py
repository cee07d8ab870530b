"""Work that landed: have later commits taken nine tenths of it out again?

Only lines whose place is as it was before the work count. Code that is deleted along
with what surrounds it has been superseded, and not reverted.
"""

from functools import partial
from itertools import groupby, islice
from pathlib import PurePosixPath
from typing import NamedTuple

from landed.verify.git.line_counts import net_lines
from landed.verify.git.position import TIP, Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Store
from landed.verify.remains.moves import CERTAIN_LINES, GainsByFile
from landed.verify.replay.branch import Branch
from landed.verify.replay.target import TargetFiles
from landed.verify.support.sampling import evenly_spaced
from landed.verify.vetoes.course import Course
from landed.verify.vetoes.file_course import FileCourse

# Work that more commits have built on has been superseded, unless nothing is left.
_MOST_FOLLOW_UPS = 3
# Files compared, and edits counted in each, to choose the one to follow first.
_SAMPLED_FILES = 10
_MOST_COUNTED_EDITS = 100
_EARLY_EDITS = (10, 20, 40, 80)  # of one file, after which follow-ups are counted


class _Standing(NamedTuple):
    """What the commits up to some position have done to the work."""

    revert: Oid | None  # the commit that took it out, unless it has come back
    follow_ups: int  # commits that changed the work's lines, and put none back


def branch_course(
    branch: Branch, target: TargetFiles, landing: Position, carrier: Oid | None = None
) -> Course:
    """Return the course of a branch's net change, which landed at `landing`.

    `carrier` is a commit with the work on a side of the merge there, if any.
    """
    return Course(target, branch.net, landing, carrier, lambda: branch.commit_changes)


def reverting_commit(course: Course, is_into_pull_request: bool = False) -> Oid | None:
    """Return the commit that took out nine tenths of the work, or None if none did.

    It also is None if most of the work is back, or was ported. Every line has to be out
    if more than three commits have built on the work, or with `is_into_pull_request`:
    the target is then the head of a pull request, which may remove any part of the
    work.
    """
    if (course.landing == TIP and not course.carrier) or not course.altered_files:
        return None
    store = course.history.store
    sizes = {file: _estimate_size(store, file.file.measured) for file in course.files}
    # The sizes are estimates, so the quick answers ask for more than a tenth.
    enough = sum(sizes.values()) / 5
    if _is_mostly_at_the_tip(course, sizes) or _has_lasting_lines(course, enough):
        return None
    if _is_soon_built_on(course, is_into_pull_request):
        # One line decides, so a long and busy file, such as a lock file, can wait.
        files, enough = sorted(course.files, key=partial(_count_versions, course)), 0
    else:
        files = sorted(course.files, key=lambda file: sizes[file], reverse=True)
    never_put_back = 0
    for file in files:
        total = file.follow().total
        put_back = (each.counts.put_back for each in file.measurements)
        never_put_back += total - max(put_back, default=0)
        if never_put_back > enough:
            return None
    commit = _find_standing(course, TIP, is_into_pull_request).revert
    if not commit or _is_ported_to_namesakes(course):
        return None
    return commit


def _estimate_size(store: Store, change: Change) -> int:
    """Return roughly how many lines a change has, and at least 1. It takes no diff."""
    return max(1, net_lines(store, change).size)


def _is_mostly_at_the_tip(course: Course, sizes: dict[FileCourse, int]) -> bool:
    """Return whether most of the work is at the target's tip. No history is read.

    `sizes` says how many lines the work changes in each file.
    """
    facts, altered = course.history.merger.facts, set(course.altered_files)
    intact = [file for file in sizes if file not in altered]
    standing = sum(sizes[file] for file in intact)
    # A size counts the old lines that new ones replace, and the measure does not.
    standing_at_least = sum(
        len(facts.line_changes(file.file.measured).new_lines) or sizes[file]
        for file in intact
    )
    in_altered_files = 0
    for file in course.altered_files:
        entry = course.history.entry(TIP, course.target.path_at_floor(file.path))
        new_lines = facts.line_changes(file.file.measured).new_lines
        in_altered_files += len(facts.find_facts(new_lines, entry))
    if in_altered_files >= CERTAIN_LINES:
        standing += in_altered_files
        standing_at_least += in_altered_files
    total = sum(sizes.values())
    return 2 * standing > total and 10 * standing_at_least > total


def _has_lasting_lines(course: Course, enough: float) -> bool:
    """Return whether more than `enough` of the work's new lines were never removed.

    It takes no diff, and looks only at a few files, the least edited first.
    """
    target, facts = course.target, course.history.merger.facts
    sample = evenly_spaced(course.files, _SAMPLED_FILES)
    lasting = 0
    for file in sorted(sample, key=partial(_count_versions, course)):
        new_lines = facts.line_changes(file.file.measured).new_lines
        kept = facts.find_facts(new_lines, file.entry(course.landing))
        if not kept:
            continue
        for _, edit in target.edits(file.path, course.landing):
            kept -= facts.count_changes(edit).lost
            if not kept:
                break
        lasting += len(kept)
        if lasting > enough:
            return True
    return False


def _count_versions(course: Course, file: FileCourse) -> int:
    """Return how many versions the file may have had since the landing, up to a cap."""
    positions = course.target.version_positions(file.path, course.landing)
    return len(list(islice(positions, _MOST_COUNTED_EDITS)))


def _is_soon_built_on(course: Course, is_into_pull_request: bool) -> bool:
    """Return whether the first commits after the landing build on the work.

    If more than three do, and none reverts it, a later revert has to take out every
    line. The files are followed a stretch at a time. The answer is no if they have too
    few edits for that to pay, as they are then quick to follow to the tip.
    """
    for edits in _EARLY_EDITS:
        last = _position_after_edits(course, edits)
        if last == TIP:
            return False
        for file in course.files:
            file.follow(last)
        standing = _find_standing(course, last, is_into_pull_request)
        if standing.revert:
            return False
        if standing.follow_ups > _MOST_FOLLOW_UPS:
            return True
    return False


def _position_after_edits(course: Course, edits: int) -> Position:
    """Return where one of the work's files has first had this many edits, or the tip.

    Only a few files are looked at.
    """
    first = TIP
    for file in evenly_spaced(course.altered_files, _SAMPLED_FILES):
        positions = course.target.version_positions(file.path, course.landing, first)
        first = next(islice(positions, edits, None), first)
    return first


def _find_standing(
    course: Course, last: Position, is_into_pull_request: bool
) -> _Standing:
    """Return how the work stands at a position, to which its files have been followed.

    It is reverted once nine tenths are put back, unless most has returned since. After
    more than three commits that built on the work, or with `is_into_pull_request`,
    every line has to be put back.
    """
    total = course.total_lines
    measurements = [
        each
        for file in course.files
        for each in file.measurements
        if each.after.position <= last
    ]
    measurements.sort(key=lambda each: each.after.order)
    put_back_by_path: dict[str, int] = {}
    revert = None
    removed_by_pull_request = 0  # lines that a revert thus need not remove
    follow_ups = 0
    for passed, in_its_files in groupby(measurements, key=lambda each: each.after):
        put_back_before = sum(put_back_by_path.values())
        for each in in_its_files:
            put_back_by_path[each.counts.path] = each.counts.put_back
        put_back = sum(put_back_by_path.values())
        if put_back == put_back_before:
            follow_ups += 1
        if is_into_pull_request or passed in course.pull_request_commits:
            removed_by_pull_request = put_back

        left = total - put_back
        is_a_tenth_left = 10 * left <= total - removed_by_pull_request
        if 2 * left > total:
            revert = None
        elif not left or (is_a_tenth_left and follow_ups <= _MOST_FOLLOW_UPS):
            revert = revert or passed.commit
    return _Standing(revert, follow_ups)


def _is_ported_to_namesakes(course: Course) -> bool:
    """Return whether half of the work is left, if new files named like its own count.

    A port is often added in one commit, and the old file removed in another.
    """
    history = course.history
    vanished = [f for f in course.files if not f.is_removed and not f.entry(TIP)]
    if not vanished:
        return False
    stems = {PurePosixPath(file.path).stem for file in vanished}

    def list_namesakes() -> list[Change]:
        """List the files added since the landing that share a vanished file's stem."""
        changes = history.store.changes(history.commit(course.landing), history.tip)
        return [c for c in changes if not c.old and PurePosixPath(c.path).stem in stems]

    gains = GainsByFile(history.merger.texts, course.work, list_namesakes).gains()
    for file in vanished:
        file.credit_moved_lines(gains)
    counts = [file.counts for file in course.files]
    return 2 * sum(c.put_back for c in counts) <= sum(c.total for c in counts)
