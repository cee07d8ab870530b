"""May a pin follow its branch? Only to a tip that still has the work."""

from typing import NamedTuple

from landed.orchestrator.state import pushed
from landed.orchestrator.state.pushed import Rebased
from landed.verify.git.links import is_link_to_outside
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.proof.prove import prove
from landed.verify.records.pins import Pin
from landed.verify.remains.clean import clean_changes_dropped
from landed.verify.remains.measure import measure
from landed.verify.remedies import checkouts, choices
from landed.verify.replay.branch import Branch
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, local
from landed.verify.vetoes.merges import own_merges


class Dropped(NamedTuple):
    """A pin whose work is neither landed nor on any branch of the close."""

    pin: Pin
    now: Oid | None
    paths: tuple[str, ...]
    emptied: bool
    remedies: tuple[Remedy, ...]


def fate(repo_state: RepoState, pin: Pin, replay: list[Oid]) -> Oid | Dropped:
    """The commit that the pin should hold now.

    `replay` is the rebase that the close set out on, as `Record.replays` has it.
    """
    repo = repo_state.repo
    now = repo.head if pin.branch == "HEAD" else repo.branches.get(pin.branch)
    pinned = Tip(Role.PIN, pin.branch, pin.commit)
    if now == pin.commit:
        return pin.commit
    for rebased in pushed.of_repo(repo_state):  # which the check before a push passed
        if (
            rebased.tip == pin.commit
            and now
            and repo_state.store.reaches(now, rebased.commit)
        ):
            return fate(repo_state, pin._replace(commit=rebased.commit), replay)
    if now and repo_state.store.reaches(now, pin.commit):
        return _lost_by_later_commits(repo_state, pin, now) or now
    if now and is_kept(repo_state, pin.commit, now):
        return now
    if repo_state.judge.has_landed(pinned):
        return pin.commit
    for other in repo_state.branch_tips:
        if other.commit != now and is_kept(repo_state, pin.commit, other.commit):
            return other.commit

    lost = _against(repo_state, pin.commit, now or _target(repo_state) or pin.commit)
    paths = _lost_by_a_rewrite(repo_state, replay, pin.commit, now) if now else None
    if now and not paths:
        return now
    emptied = not now or _is_emptied(repo_state, pinned, now)
    remedies = _restoring(repo_state, pin, lost)
    return Dropped(pin, now, paths or lost.missing, emptied, remedies)


def missing_after_rebase(
    state: RepoState, rebased: Rebased, left_behind: list[Oid]
) -> tuple[str, ...]:
    """Return the paths in which our rebase has lost too much of the work."""
    old, new = rebased.tip, rebased.commit
    if is_kept(state, old, new):
        return ()
    return _lost_by_a_rewrite(state, [old, rebased.onto, *left_behind], old, new)


def lost_before_the_close(state: RepoState, tip: Tip) -> list[Pin]:
    """Return a pin for each earlier tip whose work a merge of the base has lost."""
    target = _target(state)
    if not target:
        return []
    line = state.judge.history(target)
    branch = Branch(line, line.divergence(tip.commit), state.files.is_state)
    if not branch.own:
        return []
    merges = own_merges(branch, state.judge.given_up)
    earlier = (Pin("", tip.name, merge.work.tip) for merge in merges)
    return [pin for pin in earlier if _lost_by_later_commits(state, pin, tip.commit)]


def _lost_by_a_rewrite(
    state: RepoState, replay: list[Oid], old: Oid, new: Oid
) -> tuple[str, ...]:
    """Return the paths that lost the work, unless most is left, and some of each file.

    A rebase of ours also has to keep every line that merges cleanly.
    """
    store, target = state.store, _target(state) or new
    onto, left_behind = None, []
    if replay[:1] == [old]:
        _, onto, *left_behind = replay
    if left_behind and _against(state, old, new, since=left_behind[-1]).ok:
        return ()
    is_our_rebase = onto and store.reaches(new, onto) and not store.reaches(old, onto)
    if onto and is_our_rebase:
        other_side = onto
    else:
        other_side = next(iter(store.merge_bases(new, target)), old)
    landed_up_to = _against(state, old, onto or target).landed_up_to
    since = left_behind[-1] if left_behind else landed_up_to
    bases = [since] if since else store.merge_bases(old, onto or target)

    def may_go(change: Change) -> bool:  # the close asks for such a link to be removed
        return state.files.is_state(change) or is_link_to_outside(store, change)

    work = NetChange(store, bases, old, may_go)
    merger = state.judge.history(new).merger
    remains = measure(merger, work, new, other_side)
    if remains.is_mostly_gone:
        return tuple(remains.mostly_gone_files)
    if remains.lost_files:
        return tuple(remains.lost_files)
    if is_our_rebase:
        return tuple(clean_changes_dropped(merger, work, remains, new, other_side))
    return ()


def _lost_by_later_commits(state: RepoState, pin: Pin, now: Oid) -> Dropped | None:
    """Return what commits on top of the pin have reverted, or lost in a merge."""
    pinned, target = Tip(Role.PIN, pin.branch, pin.commit), _target(state)
    if not target:
        return None
    unlanded = state.judge.prove(pinned, target)
    if unlanded.verdict is not Verdict.NOT_LANDED:
        return None
    start = unlanded.landed_up_to or unlanded.base
    # A merge of the base can undo the work just as the target did, once it had landed.
    if unlanded.discarded and state.store.reaches(target, pin.commit):
        return None
    line = state.judge.history(now)
    found = prove(line, pin.commit, lambda: start, state.files.is_state)
    if found.verdict is Verdict.UNKNOWN:
        raise LandedError(found.cause, *found.remedies)
    paths = found.lost_files if found.ok else found.missing
    if not paths:
        return None
    if found.verdict is Verdict.REVERTED:  # which is the user's to do, short of it all
        work = NetChange(state.store, [start or now], pin.commit, state.files.is_state)
        remains = measure(line.merger, work, now, start or now)
        if remains.gone < remains.total:
            return None
    bases = state.store.merge_bases(now, target)
    emptied = not NetChange(state.store, bases, now, state.files.is_state)
    if found.discarded:
        return Dropped(pin, now, paths, emptied, _restoring(state, pin, found))
    place = _place_of(state, pin)
    putting_back = place.apply(start, pin.commit, paths, "-m", "Bring the work back")
    remedy = local(f"commit the work again on {pin.branch}", *place.setup, putting_back)
    return Dropped(pin, now, paths, emptied, (remedy,))


def _place_of(repo_state: RepoState, pin: Pin) -> checkouts.BranchCheckout:
    if pin.branch == "HEAD":
        return checkouts.BranchCheckout(repo_state.repo.path, "HEAD")
    return checkouts.in_place(repo_state.repo, pin.branch, pin.commit)


def _restoring(repo_state: RepoState, pin: Pin, lost: Finding) -> tuple[Remedy, ...]:
    if not lost.discarded:
        return (choices.gather(repo_state, "its former tip", pin.commit),)
    place = _place_of(repo_state, pin)
    return (place.before(choices.restoring(repo_state, place, lost)),)


def _target(repo_state: RepoState) -> Oid | None:
    return next(reversed(repo_state.destination.known_tips), None)


def _against(
    repo_state: RepoState, old: Oid, new: Oid, since: Oid | None = None
) -> Finding:
    line = repo_state.judge.history(new)
    return prove(line, old, lambda: old, repo_state.files.is_state, since=since)


def is_kept(repo_state: RepoState, old: Oid, new: Oid) -> bool:
    """`new` has the work of `old`, or undoes it by a commit of its own."""
    finding = _against(repo_state, old, new)
    if finding.verdict is Verdict.REVERTED:
        return repo_state.store.reaches(new, old)
    return finding.ok and not finding.lost_files


def _is_emptied(repo_state: RepoState, pinned: Tip, now: Oid) -> bool:
    """The branch's own commits touch no file of the pinned work, under any name."""
    store = repo_state.store
    had = store.diff(repo_state.judge.start_of(pinned), pinned.commit)
    start = repo_state.judge.start_of(Tip(Role.OTHER, pinned.name, now))
    has = store.diff(start, now) if start else []
    return not _touch_the_same_files(had, has)


def _touch_the_same_files(some: list[Change], others: list[Change]) -> bool:
    """Return whether two lists of changes share a path, or a file's new content."""
    paths = {change.path for change in some}
    contents = {change.new for change in some if change.new}
    return any(change.path in paths or change.new in contents for change in others)
