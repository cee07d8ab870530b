"""The course of some work after it landed: what is left of it, commit by commit."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from landed.verify.git.markers import with_their_side
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.remains.file import Count, FileRemains
from landed.verify.remains.measure import WorkFile, files_of, is_intact, name_in
from landed.verify.remains.moves import Elsewhere
from landed.verify.replay.branch import Delta
from landed.verify.replay.target import TargetFiles
from landed.verify.support.threads import cached_property

_EDITS = 8  # of a file up to the landing, among which the first of the work is sought
_UNITS_FOR_A_DIFF = 10  # of budget


class Stop(NamedTuple):
    """A commit that the work passes through."""

    at: int  # the position that it has on the target, or at which it arrived there
    lead: int  # how many commits before that arrival it is, as a negative number
    commit: Oid
    parent: Oid  # the one that has the work
    other_side: Oid | None  # a parent that lacks it


class Point(NamedTuple):
    """What is left of the work in one file, after a commit that changed that."""

    stop: Stop
    left: Count
    lost: int  # how many lines it has lost, if it is a merge
    dropped: frozenset[int]  # those of the lines that had merged cleanly


class Course:
    """`carrier` is a commit with the work on a side of the merge at `landing`."""

    def __init__(
        self,
        target: TargetFiles,
        work: NetChange,
        landing: int,
        carrier: Oid | None = None,
        drafts: Callable[[], Iterable[Delta]] = tuple,
    ) -> None:
        self.target = target
        self.history = target.history
        self.work = work
        self.landing = landing
        self.carrier = carrier
        self.drafts = drafts
        self._elsewhere: dict[Oid, Elsewhere] = {}

    @cached_property
    def files(self) -> "list[FileCourse]":
        return [FileCourse(self, file) for file in files_of(self.work)]

    @cached_property
    def altered_files(self) -> "list[FileCourse]":
        """List the files that do not plainly have the work at the target's tip."""
        return [file for file in self.files if not file.is_intact_at(0)]

    @cached_property
    def later_merges(self) -> dict[int, Oid]:
        """Return each later merge's parent that lacks the work, by its position."""
        return self.history.later_merges_without(
            self.carrier or self.history.commit(self.landing)
        )

    @cached_property
    def side(self) -> list[Stop]:
        """List the commits from the carrier to the landing, along first parents."""
        if not self.carrier:
            return []
        store = self.history.store
        stops: list[Stop] = []
        has_the_work = {self.carrier, *self.history.descendants_on_target(self.carrier)}
        commit = self.history.commit(self.landing)
        while commit != self.carrier:
            parents = store.commit(commit).parents
            parent = next(each for each in parents if each in has_the_work)
            other = next((each for each in parents if each not in has_the_work), None)
            stops.append(Stop(self.landing, -len(stops), commit, parent, other))
            commit = parent
        return stops[::-1]

    @cached_property
    def pull_request_commits(self) -> set[Stop]:
        """Return the commits that were put on top of the work before it was merged."""
        store = self.history.store
        return set(
            takewhile(lambda s: store.first_parent(s.commit) == s.parent, self.side)
        )

    def stop_at(self, at: int) -> Stop:
        commit, parent = self.history.commit(at), self.history.commit(at - 1)
        return Stop(at, 0, commit, parent, self.later_merges.get(at))

    def elsewhere(self, stop: Stop) -> Elsewhere:
        """Return where a commit may have put the lines that it took away."""
        if stop.commit not in self._elsewhere:
            store, before = self.history.store, stop.other_side or stop.parent

            def changes() -> Iterator[Change]:
                for change in store.changes(before, stop.commit):
                    if change.new != store.entry(stop.parent, change.path):
                        yield change

            self._elsewhere[stop.commit] = Elsewhere(
                self.history.merger.texts, self.work, changes
            )
        return self._elsewhere[stop.commit]


class FileCourse:
    """One file of the work, which is followed only as far as somebody asks."""

    def __init__(self, course: Course, file: WorkFile) -> None:
        self.file = file
        self.path = file.change.path
        self.points: list[Point] = []
        self._course = course
        self._target = course.target
        self._line = course.history
        self._merger = course.history.merger
        self._store = course.history.store
        self._reached: int | None = None

    def entry_at(self, at: int) -> Entry | None:
        """Return the file at a position from the landing on."""
        if self.file.change.new:
            return self._target.entry(self.path, at)
        return self.file.as_measured(self._line.entry(at, self._removed_name))

    def is_intact_at(self, at: int) -> bool:
        entry = self._line.entry(at, self._target.translate(self.path))
        if not self.file.change.new:
            entry = self.entry_at(at)
        return is_intact(self._merger, self.file.measured, entry)

    def follow(self, last: int = 0) -> Count:
        """Follow the file up to this position, and return what is left there."""
        if self._reached is None:
            self._follow_to_the_landing()
            self._reached = self._course.landing
        if self._reached < last:
            for at, before, after in self._edits(self._reached):
                if at > last:
                    break
                name = self._target.where(self.path, at) or self.path
                self._pass(self._course.stop_at(at), Change(name, before, after))
            self._reached = last
        return self.remains.count

    @cached_property
    def remains(self) -> FileRemains:
        return FileRemains(self._merger.texts, self.file.measured)

    @cached_property
    def _removed_name(self) -> str:
        """Return the name under which the target had a file that the work removes."""
        target, landing = self._target, self._course.landing
        name = target.where(self.path, landing - 1) if landing > target.floor else None
        if name and not self._line.entry(landing, name):
            return name
        return target.translate(self.path)

    def _edits(self, after: int) -> Iterator[tuple[int, Entry | None, Entry | None]]:
        if self.file.change.new:
            for at, edit in self._target.edits(self.path, after):
                yield at, edit.old, edit.new
            return
        while (touch := self._line.touch(self._removed_name, after + 1, 0)) is not None:
            self._line.budget.spend()
            yield touch, self.entry_at(touch - 1), self.entry_at(touch)
            after = touch

    def _follow_to_the_landing(self) -> None:
        course, store, file = self._course, self._store, self.file
        landed = self.entry_at(course.landing)
        if not course.carrier or is_intact(self._merger, file.measured, landed):
            self._note_what_the_work_overruled()
            self.remains.follow(landed)
            return
        name = self.path
        if file.change.new and not store.entry(course.carrier, name):
            name = self._target.where(self.path, course.landing - 1) or name
        entry = file.as_measured(store.entry(course.carrier, name))
        for stop in course.side:
            self._line.budget.spend()
            name = name_in(store, file, name, stop.parent, stop.commit)
            later = file.as_measured(store.entry(stop.commit, name))
            self._pass(stop, Change(name, entry, later if stop.lead else landed))
            entry = later

    def _note_what_the_work_overruled(self) -> None:
        """Note the target's versions from just before the work's commits came.

        Where the landing overruled somebody else's edit, a revert brings that back.
        """
        target, facts = self._target, self._merger.facts
        measured, landing = self.file.measured, self._course.landing
        if not (measured.old and measured.new):
            return
        source = self.file.source
        edits = {at for name in (source, self.path) for at in self._last_edits(name)}
        for at in sorted(edits, reverse=True):
            before = target.entry(source, at - 1)
            if not before or before == measured.old:
                continue
            deltas = (each for each in self._course.drafts() if each.name == self.path)
            drafts = [measured, *(each.since_the_fork for each in deltas)]
            after = target.entry(self.path, at) or target.entry(source, at)
            edit = Change(self.path, before, after)
            if at == landing or any(facts.shares(edit, draft) for draft in drafts):
                self.remains.add_other_side(before, (draft.new for draft in drafts))

    def _last_edits(self, path: str) -> Iterator[int]:
        return islice(self._target.edits_up_to(path, self._course.landing), _EDITS)

    def _pass(self, stop: Stop, edit: Change) -> None:
        """Take in what one commit does to the file, which has `edit`'s path there."""
        remains = self.remains
        if edit.old == edit.new:
            return
        is_plain = edit.old and edit.new and not stop.other_side
        if is_plain and not remains.may_be_changed_by(self._merger.facts.counted(edit)):
            return
        self._line.budget.spend(_UNITS_FOR_A_DIFF)
        remains.follow(edit.old)
        # If the other side had this version too, its edits are later ones like any.
        is_merged = stop.other_side and self._at_the_fork(stop, edit.path) != edit.old
        if is_merged:
            remains.add_other_side(self._entry_in(stop.other_side, edit.path))
        before = remains.copy()
        if went := remains.follow(edit.new):
            was_renamed = not self._store.entry(stop.parent, edit.path)
            but = [edit.path] if was_renamed else []
            remains.seek(self._course.elsewhere(stop).gains(but), went)
        count, earlier = remains.count, before.count
        if count != earlier:
            lost = max(0, count.gone - earlier.gone) if is_merged else 0
            dropped = self._dropped(stop, edit, before) if lost else frozenset()
            self.points.append(Point(stop, count, lost, dropped))

    def _entry_in(self, commit: Oid | None, name: str) -> Entry | None:
        names = (name, self._target.translate(self.file.source))
        found = next(filter(None, (self._store.entry(commit, n) for n in names)), None)
        return self.file.as_measured(found)

    def _at_the_fork(self, stop: Stop, name: str) -> Entry | None:
        """Return the file as it was where a merge's parents parted."""
        bases = self._store.merge_bases(stop.parent, stop.other_side or stop.parent)
        return self._entry_in(next(iter(bases), None), name)

    def _dropped(self, stop: Stop, edit: Change, before: FileRemains) -> frozenset[int]:
        """Return the lines that a later merge lost, though they had merged cleanly.

        The checker has looked at the merges on the way to the target.
        """
        if not stop.other_side or stop.at == self._course.landing:
            return frozenset()
        old = self._at_the_fork(stop, edit.path)
        new = self._entry_in(stop.other_side, edit.path)
        merged, is_clean = self._merger.apply(Change(edit.path, old, new), edit.old)
        if not is_clean:
            if not merged or merged == edit.old:  # not lines but whole files conflicted
                return frozenset()
            text = with_their_side(self._store.read(merged.id))
            merged = merged._replace(id=self._store.write("blob", text))
        before.follow(merged)
        return self.remains.count.gone_lines - before.count.gone_lines
