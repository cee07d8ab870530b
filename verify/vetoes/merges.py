"""What merges have lost of the work: before it landed, later, or on its own branch.

A conflict is a person's decision, but not one that most of the work has landed.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from landed.verify.git.graph import Crossing
from landed.verify.git.net_change import NetChange
from landed.verify.git.position import Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.remains.measure import Remains, is_all_intact, measure
from landed.verify.replay.branch import Branch
from landed.verify.vetoes.course import Course
from landed.verify.vetoes.file_course import FileCourse

_LONGEST_BRANCH = 1000  # commits of a fast-forward that are searched for merges


class Loss(NamedTuple):
    """The work's lines in one file that a merge lost, and that have not come back."""

    merge: Oid
    change: Change
    work: NetChange  # of which the change is a part
    lines: int
    is_whole_file: bool
    had_merged_cleanly: bool = False


def find_merge_losses(course: Course) -> Iterator[Loss]:
    """Yield each file's loss in merges that carried the work, or that came after it."""
    if not course.altered_files or not (course.carrier or course.later_merges):
        return
    for file in course.altered_files:
        last_merge = _find_last_doubtful_merge(course, file)
        if last_merge is None:
            continue
        file.follow(last_merge)
        lossy = [each for each in file.measurements if each.lost_in_merge]
        if not lossy:
            continue
        latest, now = lossy[-1], file.follow()
        never_back = min(
            each.counts.gone
            for each in file.measurements
            if each.after.order >= latest.after.order
        )
        lines = min(never_back, sum(each.lost_in_merge for each in lossy))
        if lines:
            yield Loss(
                latest.after.commit,
                file.file.change,
                course.work,
                lines,
                is_whole_file=latest.counts.is_lost and now.is_lost,
                had_merged_cleanly=any(m.dropped_lines & now.gone_lines for m in lossy),
            )


def _find_last_doubtful_merge(course: Course, file: FileCourse) -> Position | None:
    """Return the position of the last merge that may have lost a file's work.

    That is a later merge whose edit may undo some of it, or else the landing, if a
    merge brought the file there altered. With neither, return None.
    """
    facts, change = course.history.merger.facts, file.file.measured
    for position in sorted(course.later_merges, reverse=True):
        if position in file.returned_code:
            return position
        edit = Change(file.path, file.entry(position - 1), file.entry(position))
        if edit.old == edit.new:
            continue
        undoing = facts.count_changes(change.inverse)
        if not undoing.lost or facts.makes_any(edit, undoing):
            return position
    if course.carrier and not file.is_intact(course.landing):
        return course.landing
    return None


def find_pull_request_removals(course: Course) -> list[str]:
    """List the paths from which commits on top of the work took lines before its merge.

    The list is empty unless they took most of all the work, and that has not come back.
    """
    if not course.altered_files or not course.pull_request_commits:
        return []
    if all(file.is_intact(course.landing) for file in course.files):
        return []
    on_top = course.pull_request_commits
    removed: dict[FileCourse, int] = {}
    for file in course.altered_files:
        file.follow(course.landing)
        counts = [each.counts for each in file.measurements if each.after in on_top]
        if counts and counts[-1].put_back:
            removed[file] = counts[-1].put_back
    if not removed:
        return []
    total = course.total_lines
    if 2 * sum(removed.values()) <= total:
        return []
    still_removed = sum(file.follow().put_back for file in removed)
    return [file.path for file in removed] if 2 * still_removed > total else []


class OwnMerge(NamedTuple):
    """A merge of the base into the branch that lost some of the branch's own lines."""

    merge: Oid
    work: NetChange  # the branch's, just before that
    remains: Remains  # at the merge, or later if lines came back

    def losses(self) -> Iterator[Loss]:
        """Yield a loss for each file in which any of the branch's lines are gone."""
        for counts in self.remains.files:
            if counts.gone:
                change = self.work.changes_by_path[counts.path]
                yield Loss(self.merge, change, self.work, counts.gone, counts.is_lost)


def find_lossy_own_merges(
    branch: Branch, given_up: Collection[Oid]
) -> Iterator[OwnMerge]:
    """Yield the branch's merges that lost lines which neither it nor the target has.

    `given_up` are tips of which a person has confirmed that their work may be lost.
    """
    store, merger = branch.store, branch.history.merger
    for merge, carrier, other_side in _find_merges_of_the_base(branch):
        bases = _find_start_of_work(branch, carrier, other_side)
        if not bases:
            continue
        work = branch.net_change(bases, carrier)
        if is_all_intact(merger, work, merge, other_side):
            continue
        remains = measure(merger, work, merge, other_side)
        if not remains.gone or any(_contains_commit(work, tip) for tip in given_up):
            continue
        for later in (branch.tip, branch.history.tip):
            if later != merge and remains.gone and store.reaches(later, other_side):
                word_for_word = later != branch.tip
                again = measure(merger, work, later, other_side, word_for_word)
                remains = _pick_best_counts(remains, again)
        if remains.gone:
            yield OwnMerge(merge, work, remains)


def _find_start_of_work(
    branch: Branch, carrier: Oid, other_side: Oid
) -> tuple[Oid, ...]:
    """Return the commits after which the work in a merge's parent `carrier` begins.

    They are the merge bases of the two parents, or the branch's start if that is later.
    """
    store, start = branch.store, branch.start
    bases = store.merge_bases(carrier, other_side)
    if not start or start == other_side or not store.reaches(carrier, start):
        return bases
    if any(store.reaches(base, start) for base in bases):
        return bases
    return (start,)


def _find_merges_of_the_base(branch: Branch) -> Iterator[Crossing]:
    """Yield the branch's merges that have one parent on the branch and one off it."""
    commits = branch.own or _list_fast_forwarded_commits(branch)
    own = set(commits)
    for commit in commits:
        parents = branch.store.commit(commit).parents
        if len(parents) != 2:
            continue
        first, second = parents
        if first in own and second not in own:
            yield Crossing(commit, first, second)
        elif second in own and first not in own:
            yield Crossing(commit, second, first)


def _list_fast_forwarded_commits(branch: Branch) -> Sequence[Oid]:
    """List the first parents after the branch's start up to its tip, oldest first.

    The list is empty if they do not lead to the start, or are too many.
    """
    commits: list[Oid] = []
    commit: Oid | None = branch.tip
    while commit and commit != branch.start and len(commits) < _LONGEST_BRANCH:
        commits.append(commit)
        commit = branch.store.first_parent(commit)
    return commits[::-1] if commit == branch.start else []


def _contains_commit(work: NetChange, commit: Oid) -> bool:
    """Return whether the work's tip has this commit, and its base does not."""
    store = work.store
    if not (work.base and store.find_commit(commit)):
        return False
    return store.reaches(work.tip, commit) and not store.reaches(work.base, commit)


def _pick_best_counts(one: Remains, other: Remains) -> Remains:
    """Combine two measures of one work, taking for each file that with less gone."""
    pairs = zip(one.files, other.files, strict=True)
    return Remains([min(pair, key=lambda counts: counts.gone) for pair in pairs])
