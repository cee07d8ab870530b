"""What a revert of some work would look like.

It puts back what the work replaced. But where the landing overruled somebody else's
edit, it puts back that.
"""

from collections.abc import Iterator
from itertools import islice

from landed.verify.git.store import Change, Entry
from landed.verify.replay.branch import Branch
from landed.verify.replay.replay import Replay

_EDITS = 8  # of a file up to the landing, among which the first of the work is sought


def inverses(branch: Branch, replay: Replay, landing: int) -> Iterator[Replay]:
    target, work = replay.target, replay.work
    plain = {change.path: change.inverse for change in work.changes}
    yield Replay(target, work.undone_by(plain.values()))

    undoes = dict(plain)
    for change in work.changes:
        source = work.source_of(change)
        if restoring := _restoring(branch, replay, change, landing):
            is_renamed = source != change
            old = None if is_renamed else restoring.old
            undoes[source.path] = Change(source.path, old, restoring.new)
        elif overruling := _overruling(branch, replay, change, landing):
            undoes[change.path] = overruling.inverse
    if undoes != plain:
        yield Replay(target, work.undone_by(undoes.values()))


def _restoring(
    branch: Branch, replay: Replay, change: Change, landing: int
) -> Change | None:
    """The later edit that left the work's lines gone, and overruled ones back."""
    target, facts = replay.target, replay.target.line.merger.facts
    theirs = _overruled_lines(branch, replay, change, landing)
    if not theirs:
        return None
    ours = {*facts.marks(branch.net.with_source(change)).new_lines}
    for _, edit in target.edits(change.path, landing):
        ours -= facts.counted(edit).lost
        if not ours and facts.among(theirs, edit.new):
            return edit
    return None


def _overruled_lines(
    branch: Branch, replay: Replay, change: Change, landing: int
) -> set[bytes]:
    """Other people's new lines, which went as the work came."""
    target, facts = replay.target, replay.target.line.merger.facts
    whole, source = branch.net.with_source(change), branch.net.source_of(change).path
    if not (whole.old and whole.new):
        return set()
    deltas = (delta for delta in branch.deltas if delta.name == change.path)
    drafts = [whole, *(delta.since_the_fork for delta in deltas)]
    lines: set[bytes] = set()
    for at in islice(target.edits_up_to(source, landing), _EDITS):
        after = target.entry(change.path, at) or target.entry(source, at)
        edit = Change(source, target.entry(source, at - 1), after)
        if edit.old and (at == landing or any(facts.shares(edit, d) for d in drafts)):
            lines |= facts.marks(edit.inverse).new_lines
    for own in (whole.old, *(draft.new for draft in drafts)):
        lines -= facts.among(lines, own)
    return lines


def _overruling(
    branch: Branch, replay: Replay, change: Change, landing: int
) -> Change | None:
    """The landing's first edit to a file, if that went against somebody else's."""
    if change in branch.net.sources.values():
        return None  # the file lives on, under its new name
    target, merger = replay.target, replay.target.line.merger
    facts, whole = merger.facts, branch.net.with_source(change)
    source = branch.net.source_of(change).path

    def has_begun(entry: Entry) -> bool:
        drafts = (d.since_the_fork for d in branch.deltas if d.name == change.path)
        return any(
            entry == each.new or facts.among(facts.marks(each).new_lines, entry)
            for each in (whole, *drafts)
        )

    for at in islice(target.edits_up_to(change.path, landing), _EDITS):
        before = target.entry(source, at - 1)
        if not before or before == whole.old:
            return None
        if not replay.holds(change, at - 1) and not has_begun(before):
            _, is_clean = merger.apply(whole, before)
            edit = Change(change.path, before, target.entry(change.path, at))
            return None if is_clean else edit
    return None
