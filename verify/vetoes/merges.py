"""What merges have lost of the work: on its way, on the target, or on its own branch.

A conflict is a person's decision, but not one that most of the work has landed.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.remains.file import Count
from landed.verify.remains.measure import Remains, is_all_intact, measure
from landed.verify.replay.branch import Branch
from landed.verify.vetoes.course import Course, FileCourse

_LONGEST_BRANCH = 1000  # commits of a fast-forward that are searched for merges


class Loss(NamedTuple):
    """The work's lines in one file that a merge lost, and that have not come back."""

    merge: Oid
    change: Change
    work: NetChange  # of which the change is a part
    lines: int
    is_whole_file: bool
    had_merged_cleanly: bool = False


def lost_since(course: Course) -> Iterator[Loss]:
    """Yield the losses in merges that carried the work, or that came after it."""
    if not course.altered_files or not (course.carrier or course.later_merges):
        return
    for file in course.altered_files:
        last = _last_doubtful_merge(course, file)
        if last is None:
            continue
        file.follow(last)
        points = [p for p in file.points if p.lost]
        if not points:
            continue
        now = file.follow()
        since = (p.left.gone for p in file.points if p.stop >= points[-1].stop)
        still_gone = min(since)
        if lines := min(still_gone, sum(point.lost for point in points)):
            yield Loss(
                points[-1].stop.commit,
                file.file.change,
                course.work,
                lines,
                is_whole_file=points[-1].left.is_lost and now.is_lost,
                had_merged_cleanly=any(p.dropped & now.gone_lines for p in points),
            )


def _last_doubtful_merge(course: Course, file: FileCourse) -> int | None:
    """Return the position of the last merge that may have lost any of a file's work."""
    merger, change = course.history.merger, file.file.measured
    for at in sorted(course.later_merges, reverse=True):
        edit = Change(file.path, file.entry_at(at - 1), file.entry_at(at))
        if edit.old == edit.new:
            continue
        undoing = merger.facts.counted(change.inverse)
        if not undoing.lost or merger.facts.makes_any(edit, undoing):
            return at
    if course.carrier and not file.is_intact_at(course.landing):
        return course.landing
    return None


def removed_before_merging(course: Course) -> list[str]:
    """List the files from which the commits right on top of the work took most of it.

    The list is empty unless they took most of all the work.
    """
    on_top = course.pull_request_commits if course.altered_files else set()
    if not on_top or all(file.is_intact_at(course.landing) for file in course.files):
        return []
    removed = {}
    for file in course.altered_files:
        file.follow(course.landing)
        counts = [point.left for point in file.points if point.stop in on_top]
        if counts and counts[-1].put_back:
            removed[file] = counts[-1].put_back
    total = total_lines(course) if removed else 0
    if 2 * sum(removed.values()) <= total:
        return []
    still = {file.path: file.follow().put_back for file in removed}
    return list(still) if 2 * sum(still.values()) > total else []


def total_lines(course: Course) -> int:
    return sum(file.remains.count.total for file in course.files)


class OwnMerge(NamedTuple):
    """A merge of the base into the branch that lost some of the branch's own lines."""

    merge: Oid
    work: NetChange  # the branch's, just before that
    remains: Remains  # at the merge, or later if lines came back

    def losses(self) -> Iterator[Loss]:
        for count in self.remains.files:
            if count.gone:
                change = self.work.by_path[count.path]
                yield Loss(self.merge, change, self.work, count.gone, count.is_lost)


def own_merges(branch: Branch, given_up: Collection[Oid]) -> Iterator[OwnMerge]:
    """Yield the branch's merges that lost lines which neither it nor the target has.

    `given_up` are tips of which a person has confirmed that their work may be lost.
    """
    store, merger = branch.store, branch.history.merger
    for merge, carrier, other in _merges_of_the_base(branch):
        bases = store.merge_bases(carrier, other)
        if branch.start and store.reaches(carrier, branch.start):
            is_later = not any(store.reaches(base, branch.start) for base in bases)
            bases = (branch.start,) if is_later else bases
        work = branch.work(bases, carrier)
        if not bases or is_all_intact(merger, work, merge):
            continue
        remains = measure(merger, work, merge, other)
        if not remains.gone or any(_is_part(work, each) for each in given_up):
            continue
        for later in (branch.tip, branch.history.tip):
            if later != merge and remains.gone and store.reaches(later, other):
                again = measure(merger, work, later, other, lenient=later == branch.tip)
                remains = Remains(list(map(_better, remains.files, again.files)))
        if remains.gone:
            yield OwnMerge(merge, work, remains)


def _merges_of_the_base(branch: Branch) -> Iterator[tuple[Oid, Oid, Oid]]:
    """Yield each merge of the branch's, its parent on the branch, and its other one."""
    commits = branch.own or _fast_forwarded(branch)
    own = set(commits)
    for commit in commits:
        parents = branch.store.commit(commit).parents
        if len(parents) == 2 and (parents[0] in own) != (parents[1] in own):
            carrier, other = parents if parents[0] in own else parents[::-1]
            yield commit, carrier, other


def _fast_forwarded(branch: Branch) -> Sequence[Oid]:
    """List the first parents from the branch's start to its tip, if they lead there."""
    commits: list[Oid] = []
    commit: Oid | None = branch.tip
    while commit and commit != branch.start and len(commits) < _LONGEST_BRANCH:
        commits.append(commit)
        commit = branch.store.first_parent(commit)
    return commits[::-1] if commit == branch.start else []


def _is_part(work: NetChange, commit: Oid) -> bool:
    store = work.store
    if not (work.base and store.find(commit)):
        return False
    return store.reaches(work.tip, commit) and not store.reaches(work.base, commit)


def _better(one: Count, other: Count) -> Count:
    return other if other.gone < one.gone else one
