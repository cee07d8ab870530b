"""May a pin follow its branch? Only to a tip that still has the work."""

from typing import NamedTuple

from ..verify import cures
from ..verify.finding import Finding, Verdict
from ..verify.git import Oid
from ..verify.merge import merge_commits
from ..verify.pins import Pin
from ..verify.problem import Problem
from ..verify.proof import prove
from ..verify.replay import Replay
from ..verify.store import Change
from ..verify.survey import Role, Survey, Tip


class Dropped(NamedTuple):
    """A pin whose work is neither landed nor on any branch of the close."""

    pin: Pin
    now: Oid | None
    paths: tuple[str, ...]
    emptied: bool
    cure: str


def fate(survey: Survey, pin: Pin, replay: list[Oid] | None) -> Oid | Dropped:
    """The commit that the pin should hold now. `replay` is the rebase that the close set out on, if any."""
    repo = survey.repo
    now = repo.head if pin.branch == "HEAD" else repo.branches.get(pin.branch)
    others = [tip.commit for tip in survey.branch_tips if tip.commit != now]
    pinned = Tip(Role.PIN, pin.branch, pin.commit)
    if now and _kept(survey, pin.commit, now):
        return now
    if survey.has_landed(pinned):
        return pin.commit
    if keeper := next((other for other in others if _kept(survey, pin.commit, other)), None):
        return keeper
    target = next((hop.tip for hop in reversed(survey.destination.hops) if not isinstance(hop.tip, Problem)), None)
    lost = _against(survey, pin.commit, now or target or pin.commit)
    emptied = not now or _emptied(survey, pinned, Tip(Role.OTHER, pin.branch, now))
    if now and not emptied and replay and replay[0] == pin.commit and _resolves(survey, pin.commit, replay[1], now):
        return now
    cure = cures.restore(repo, lost) if lost.discarded else cures.gather(survey, pin.branch, pin.commit)
    return Dropped(pin, now, lost.missing, emptied, cure)


def _against(survey: Survey, old: Oid, new: Oid) -> Finding:
    return prove(survey.line(new), old, lambda: old, survey.is_state)


def _kept(survey: Survey, old: Oid, new: Oid) -> bool:
    finding = _against(survey, old, new)
    return finding.ok or (finding.verdict is Verdict.REVERTED and survey.store.reaches(new, old))


def _emptied(survey: Survey, pinned: Tip, now: Tip) -> bool:
    """The branch's own commits no longer touch any file of the pinned work, under any name."""
    store, start = survey.store, survey.start_of(now)
    had = store.diff(survey.start_of(pinned), pinned.commit)
    has = store.diff(start, now.commit) if start else []
    paths, contents = {change.path for change in had}, {change.new for change in had if change.new}
    return not any(change.path in paths or change.new in contents for change in has)


def _resolves(survey: Survey, old: Oid, onto: Oid, new: Oid) -> bool:
    """New is old rebased onto `onto`, with everything that merged cleanly still in it."""
    store, line = survey.store, survey.line(new)
    if not store.reaches(new, onto):
        return False
    bases, since = store.merge_bases(old, onto), _against(survey, old, onto).landed_up_to
    work = Replay(line, line.floor(bases), survey.is_state).work([since] if since else bases, old)
    conflicts, start = merge_commits(store, onto, old).conflicts, line.arrival(onto)

    def is_kept(change: Change, at: int) -> bool:
        if work.holds(change, at):
            return True
        _, applied_cleanly = line.merger.apply(change, work.entry(change, start))
        conflicted = not applied_cleanly or not conflicts.isdisjoint((change.path, work.where(change, at)))
        return conflicted and not line.merger.loses_clean_part(change, work.entry(change, at))

    # Not only at the tip: more commits may have followed the resolution.
    return any(all(is_kept(change, at) for change in work.changes) for at in range(start + 1, 1))
