"""Work that landed: have later commits taken nine tenths of it out again?

Only lines whose place is as it was before the work count. Code that is deleted along
with what surrounds it has been superseded, and not reverted.
"""

from itertools import groupby, islice
from pathlib import PurePosixPath

from landed.verify.git.line_counts import net_lines
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.remains.moves import Elsewhere
from landed.verify.replay.branch import Branch
from landed.verify.replay.target import TargetFiles
from landed.verify.support.sampling import spread
from landed.verify.vetoes.course import Course, FileCourse

_CERTAIN_LINES = 20  # so many do not turn up again by chance
# Work that more commits have built on has been superseded, unless nothing is left.
_FOLLOW_UPS = 3
# Files compared, and edits counted in each, to choose the one to follow first.
_COMPARED = 10
_BUSY = 100


def course_of(
    branch: Branch, target: TargetFiles, landing: int, carrier: Oid | None = None
) -> Course:
    return Course(target, branch.net, landing, carrier, lambda: branch.deltas)


def reverting_commit(course: Course, is_in_review: bool = False) -> Oid | None:
    """Return the commit that took out nine tenths of the work, unless most is back.

    A review may remove any part of the work, so there it takes all of it.
    """
    if (course.landing == 0 and not course.carrier) or not course.altered_files:
        return None
    sizes = {file: _size_of(course, file) for file in course.files}
    # The sizes are estimates, so the quick answers ask for more than a tenth.
    enough = sum(sizes.values()) / 5
    if _mostly_stands(course, sizes) or _keeps_more_lines_than(course, enough):
        return None
    never_put_back = 0
    for file in sorted(course.files, key=sizes.__getitem__, reverse=True):
        total = file.follow().total
        most = max((point.left.put_back for point in file.points), default=0)
        never_put_back += total - most
        if never_put_back > enough:
            return None
    commit = _last_revert(course, is_in_review)
    return None if not commit or _is_ported(course) else commit


def _size_of(course: Course, file: FileCourse) -> int:
    """Return roughly how many lines the work changes in a file. It takes no diff."""
    return max(1, net_lines(course.history.store, file.file.measured).size)


def _mostly_stands(course: Course, sizes: dict[FileCourse, int]) -> bool:
    """Return whether most of the work is at the target's tip. No history is read."""
    facts, altered = course.history.merger.facts, set(course.altered_files)
    standing = sum(size for file, size in sizes.items() if file not in altered)
    found = 0
    for file in course.altered_files:
        entry = course.history.entry(0, course.target.translate(file.path))
        found += len(
            facts.among(facts.line_changes(file.file.measured).new_lines, entry)
        )
    if found >= _CERTAIN_LINES:
        standing += found
    return 2 * standing > sum(sizes.values())


def _keeps_more_lines_than(course: Course, enough: float) -> bool:
    """Return whether so many new lines were never removed. It takes no diff."""
    target, facts, kept_in_all = course.target, course.history.merger.facts, 0

    def edits(file: FileCourse) -> int:
        return len(list(islice(target.turns(file.path, course.landing), _BUSY)))

    for file in sorted(spread(course.files, _COMPARED), key=edits):
        new_lines = facts.line_changes(file.file.measured).new_lines
        kept = facts.among(new_lines, file.entry_at(course.landing))
        if not kept:
            continue
        for _, edit in target.edits(file.path, course.landing):
            kept -= facts.counted(edit).lost
            if not kept:
                break
        kept_in_all += len(kept)
        if kept_in_all > enough:
            return True
    return False


def _last_revert(course: Course, is_in_review: bool) -> Oid | None:
    """Go through the files' courses side by side, and return the revert that stands."""
    files = course.files
    total = sum(file.remains.count.total for file in files)
    points = sorted(point for file in files for point in file.points)
    put_back: dict[str, int] = {}
    revert = None
    by_the_review = 0  # lines that it removed, and that a revert thus need not
    edits = 0  # commits that have changed its lines, and put none back
    for stop, together in groupby(points, key=lambda point: point.stop):
        before = sum(put_back.values())
        put_back |= {point.left.path: point.left.put_back for point in together}
        lines = sum(put_back.values())
        edits += lines == before
        if is_in_review or stop in course.pull_request_commits:
            by_the_review = lines
        left = total - lines
        if 2 * left > total:
            revert = None
        elif not left or (10 * left <= total - by_the_review and edits <= _FOLLOW_UPS):
            revert = revert or stop.commit
    return revert


def _is_ported(course: Course) -> bool:
    """Return whether most of the work is in new files that are named like its own.

    A port is often added in one commit, and the old file removed in another.
    """
    line = course.history
    removed = [file for file in course.files if file.file.change.new]
    removed = [file for file in removed if not file.entry_at(0)]
    stems = {PurePosixPath(file.path).stem for file in removed}
    if not stems:
        return False

    def namesakes() -> list[Change]:
        changes = line.store.changes(line.commit(course.landing), line.tip)
        return [c for c in changes if not c.old and PurePosixPath(c.path).stem in stems]

    gains = Elsewhere(line.merger.texts, course.work, namesakes).gains()
    for file in removed:
        file.remains.seek(gains)
    counts = [file.remains.count for file in course.files]
    return 2 * sum(c.put_back for c in counts) <= sum(c.total for c in counts)
