"""What the branch took back, where its own landing had brought that to the target.

Say that commit A adds `fees.py` and `debug.py`, and lands as the squash S. Then B
removes `debug.py`:

    branch    o --- A --- B
    main      o --------- S --- T
    position              -1    0 (TIP)

The net change is only `fees.py`, which holds from -1 on, and yet B has not landed. A's
`debug.py` is a draft: a version of a file that the branch went on to change. The search
lists the drafts, finds that S brought this one, and returns its removal as a take-back.
That is owed until a commit of the target removes the file too.

If somebody landed the same change on its own, it is not this branch's to remove.
`ownership.py` tells the two apart.
"""

from collections.abc import Iterator, Sequence
from posixpath import basename
from typing import NamedTuple

from landed.verify.git.facts import LineChanges
from landed.verify.git.position import TIP, Position
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Entry
from landed.verify.replay.branch import Branch, CommitChange
from landed.verify.replay.replay import Replay, edit_makes_change
from landed.verify.replay.target import TargetFiles
from landed.verify.support.threads import cached_property
from landed.verify.vetoes.ownership import Ownership


class TakeBack(NamedTuple):
    """A branch's undoing of its own earlier change, which had reached the target."""

    undo: Change  # from the version that an earlier commit left to the tip's
    arrived_at: Position  # the commit that brought that version
    owed_since: Position  # the same, or a later landing if the net change has the file
    undone_at: Position | None  # where the undoing landed, or None if it has not


class _Draft(NamedTuple):
    """A version of a file that the branch went on to change."""

    delta: CommitChange  # what made it
    undo: Change  # from that version to the tip's


def find_take_backs(
    branch: Branch,
    target: TargetFiles,
    first: Position,
    landing: Position | None,
    last: Position = TIP,
) -> list[TakeBack]:
    """List what the branch undid of its own changes, after they reached the target.

    Each says whether the undoing has landed too.

    `landing` holds the net change, and is None if there is none. Only the commits from
    `first` to `last` can be part of the branch's landing.
    """
    if len(branch.own) < 2:
        return []
    search = _TakeBackSearch(branch, target, first, landing, last)
    drafts = search.find_suspect_drafts()
    return [each for draft in drafts for each in search.follow_draft(draft)]


class _TakeBackSearch:
    """Looks for a branch's drafts in the target's commits from `first` to `last`."""

    def __init__(
        self,
        branch: Branch,
        target: TargetFiles,
        first: Position,
        landing: Position | None,
        last: Position,
    ) -> None:
        self._branch = branch
        self._target = target
        self._first = first
        self._landing = landing
        self._last = last
        self._net = branch.net
        self._store = branch.store
        self._merger = target.history.merger
        self._facts = self._merger.facts
        self._replay = Replay(target, branch.net)
        self._ownership = Ownership(branch, target, landing)
        self._deltas_by_file: dict[str, list[CommitChange]] = {}
        for delta in branch.commit_changes:
            self._deltas_by_file.setdefault(delta.final_path, []).append(delta)

    # Which drafts are worth a look at the target's history.

    def find_suspect_drafts(self) -> list[_Draft]:
        """List the drafts that the target may have. Others need no look at history."""
        drafts, landing = list(self._list_drafts()), self._landing
        if landing is None:
            return self._update_drafts(drafts)

        def landed_version(draft: _Draft) -> Entry | None:
            """Return the draft's file as it is at the landing."""
            return self._target.entry(draft.undo.path, landing)

        late = {draft for draft in drafts if self._may_land_later(draft, landing)}
        unsettled = [d for d in drafts if d in late or landed_version(d) != d.undo.new]
        updated = self._update_drafts(unsettled)
        self._merger.merge_in_batches(
            (draft.undo, landed_version(draft)) for draft in updated
        )
        late_deltas = {draft.delta for draft in late}
        return [
            draft
            for draft in updated
            if draft.delta in late_deltas or not self._replay.holds(draft.undo, landing)
        ]

    def _list_drafts(self) -> Iterator[_Draft]:
        """Yield each version or name of a file that a commit made and the tip lacks."""
        for delta in self._branch.commit_changes:
            path, version = delta.change.path, delta.change.new
            final = self._store.entry(self._net.tip, delta.final_path)
            if final != version:
                yield _Draft(delta, Change(delta.final_path, version, final))
            # A name that only earlier commits had has to be gone too.
            if path != delta.final_path and path not in self._net.changes_by_path:
                addition = Change(path, None, version)
                as_new_file = delta._replace(change=addition, forked_from=None)
                yield _Draft(as_new_file, addition.inverse)

    def _update_drafts(self, drafts: Sequence[_Draft]) -> list[_Draft]:
        """Return the drafts with what the branch has merged in since applied to them.

        Otherwise that would pass for the branch's own. A draft that is then the same
        as the tip's version is left out.
        """
        merged_in = [
            (self._find_merged_in(d.delta), d.delta.change.new) for d in drafts
        ]
        self._merger.merge_in_batches(merged_in)
        updated = []
        for draft, (change, version) in zip(drafts, merged_in, strict=True):
            merged, is_clean = self._merger.apply(change, version)
            undo = draft.undo._replace(old=merged) if is_clean else draft.undo
            if undo.old != undo.new:
                updated.append(_Draft(draft.delta, undo))
        return updated

    def _find_merged_in(self, delta: CommitChange) -> Change:
        """Return the target's edit of a file that the branch merged in after a delta.

        It changes nothing unless both the earlier and the present base have the file.
        """
        path, then = delta.change.path, delta.forked_from
        now = self._store.entry(self._net.base, path)
        if not (then and now):
            return Change(path, then, then)
        return Change(path, then, now)

    def _may_land_later(self, draft: _Draft, landing: Position) -> bool:
        """Return whether the draft may have reached the target after the landing.

        Landed commit by commit, a branch that strays looks complete too early.
        """
        if not self._first <= landing + 1 <= self._last:
            return False
        target = self._target
        path, version, final = draft.undo
        today = self._store.entry(target.history.tip, target.path_at_floor(path))
        if today == final or today == target.entry(path, landing):
            return False
        if today == version or not final:
            return True
        return draft.delta.commit in self._commits_after_completion

    @cached_property
    def _commits_after_completion(self) -> frozenset[Oid]:
        """Return the branch's commits after the first that may have all its change."""
        own = self._branch.own
        order = {commit: index for index, commit in enumerate(own)}
        complete = 0
        # The file that was begun last is the likeliest to end the search.
        for name, deltas in reversed(self._deltas_by_file.items()):
            change = self._net.changes_by_path.get(name)
            if change and complete < len(own) - 2:
                commit = self._find_completing_commit(deltas, change)
                complete = max(complete, order[commit])
        return frozenset(own[complete + 1 :])

    def _find_completing_commit(
        self, deltas: Sequence[CommitChange], change: Change
    ) -> Oid:
        """Return the first commit of these deltas whose file has all of the change."""
        *earlier, last = deltas
        for delta in earlier:
            line_changes = self._facts.line_changes(
                self._net.change_since_source(change)
            )
            if self._facts.shows_changes(line_changes, delta.change.new):
                return delta.commit
        return last.commit

    # What became of one draft in the target.

    def follow_draft(self, draft: _Draft) -> Iterator[TakeBack]:
        """Follow a change that the branch made and later undid, through the target.

        Each time that the branch's landing brought that change, yield the undoing that
        is then owed, and where it landed if it did. That stops at the number of times
        that the branch made the change.
        """
        ownership, times_brought = self._ownership, 0
        for position, edit in self._list_edits(draft, self._first, self._last):
            if not self._may_bring(edit, draft):
                continue
            if ownership.is_later_pull_request(position):
                continue
            if not ownership.is_own_landing(position, edit, draft.delta):
                continue
            owed_since = position
            # Before the landing, undoing a draft would also make the net change.
            if (
                self._landing is not None
                and draft.undo.path in self._net.changes_by_path
            ):
                owed_since = max(position, self._landing)
            if not self._has_brought(edit, draft, self._find_entry(draft, owed_since)):
                continue
            # Past the times that the branch made it, the target chose to have it.
            times_brought += 1
            if times_brought > 1 and times_brought > self._count_times_made(draft):
                return
            undone_at = self._find_undoing(draft, owed_since)
            yield TakeBack(draft.undo, position, owed_since, undone_at)

    def _find_entry(self, draft: _Draft, position: Position) -> Entry | None:
        """Return the target's version of the draft's file, or None if it has none.

        The branch's rename of the file may have landed or not. A draft that is only an
        earlier name is absent once the file has been renamed.
        """
        target, path, final_path = self._target, draft.undo.path, draft.delta.final_path
        if path == final_path:
            entry = target.entry(path, position)
            return entry or target.entry(draft.delta.change.path, position)
        present_path = target.locate(path, position)
        is_renamed = present_path and basename(present_path) != basename(path)
        if is_renamed or present_path == target.path_at_floor(final_path):
            return None
        return target.entry(path, position)

    def _list_edits(
        self, draft: _Draft, first: Position, last: Position
    ) -> Iterator[tuple[Position, Change]]:
        """Yield the target's edits of one file between two positions, oldest first.

        The file is that of `draft`, a change that the branch made and took back. It is
        followed under both of its names, and reported under the later one.
        """
        positions = {
            position
            for path in {draft.undo.path, draft.delta.change.path}
            for position in self._target.version_positions(path, first, last)
        }
        for position in sorted(positions):
            before = self._find_entry(draft, position - 1)
            after = self._find_entry(draft, position)
            if before != after:
                yield position, Change(draft.undo.path, before, after)

    def _may_bring(self, edit: Change, draft: _Draft) -> bool:
        """Return whether the edit makes any of the draft, judged by counting lines."""
        changes = (
            draft.delta.change,
            draft.delta.change_since_fork,
            draft.undo.inverse,
        )
        return any(self._facts.may_make_part(edit, change) for change in changes)

    def _has_brought(self, edit: Change, draft: _Draft, entry: Entry | None) -> bool:
        """Return whether the edit put into `entry` something that was taken back."""
        undone, is_clean = self._merger.apply(draft.undo, entry)
        if is_clean:
            return self._facts.may_make_part(edit, Change(edit.path, undone, entry))
        return self._facts.makes_any(edit, self._find_leftovers(draft, entry))

    def _find_leftovers(self, draft: _Draft, entry: Entry | None) -> LineChanges:
        """Return the draft's line changes that the tip undid and `entry` still has."""
        if not entry:
            return LineChanges(frozenset(), frozenset())
        facts, final = self._facts, draft.undo.new
        made = facts.line_changes(draft.delta.change_since_fork)
        removed_again = made.gained - facts.find_facts(made.gained, final)
        added_again = facts.find_facts(made.lost, final)
        still_absent = added_again - facts.find_facts(added_again, entry)
        return LineChanges(facts.find_facts(removed_again, entry), still_absent)

    def _count_times_made(self, draft: _Draft) -> int:
        """Count the branch's commits that made some of the draft's change."""
        deltas = self._deltas_by_file[draft.delta.final_path]
        return sum(
            self._facts.may_make_part(d.change, draft.delta.change) for d in deltas
        )

    def _find_undoing(self, draft: _Draft, after: Position) -> Position | None:
        """Return where the target got the branch's undoing of this change, or None.

        Other people's edits of the file do not settle it.
        """
        deltas = self._deltas_by_file[draft.delta.final_path]
        commits = [delta.commit for delta in deltas]
        later_deltas = deltas[commits.index(draft.delta.commit) + 1 :]
        for position, edit in self._list_edits(draft, after + 1, TIP):
            if edit.new == draft.undo.new or self._replay.holds(draft.undo, position):
                return position
            is_a_replay = any(
                edit_makes_change(self._merger, edit, delta.change)
                for delta in later_deltas
            )
            if is_a_replay and not self._has_leftovers(draft, edit.new):
                return position
        return None

    def _has_leftovers(self, draft: _Draft, entry: Entry | None) -> bool:
        """Return whether `entry` has any part of the draft that the tip undid."""
        undone, is_clean = self._merger.apply(draft.undo, entry)
        if is_clean:
            return undone != entry
        return bool(self._find_leftovers(draft, entry))
