"""Telling whether a rewritten branch still has its work, so that its pin may follow."""

from collections.abc import Sequence
from typing import NamedTuple

from landed.orchestrator.state import pushed
from landed.orchestrator.state.pushed import Rebased
from landed.verify.git.links import is_link_to_outside
from landed.verify.git.net_change import NetChange
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.proof.prove import prove
from landed.verify.records.pins import Pin, Record
from landed.verify.remains.clean import find_dropped_paths
from landed.verify.remains.measure import measure
from landed.verify.remedies import checkouts, choices
from landed.verify.replay.branch import Branch
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, local
from landed.verify.support.text import listing
from landed.verify.vetoes.merges import find_lossy_own_merges


class DroppedPin(NamedTuple):
    """A pin whose work is neither landed nor on any branch of the close."""

    pin: Pin
    new_tip: Oid | None  # the tip of the pin's branch; None if the branch was deleted
    paths: tuple[str, ...]  # the files that have lost work
    is_emptied: bool  # the branch has none of the work left, which nobody may confirm
    remedies: tuple[Remedy, ...]


class ExpectedRebase(NamedTuple):
    """A rebase that the close has set out on, or has asked the user to do."""

    tip: Oid
    onto: Oid
    left_behind: Sequence[Oid]  # commits under the tip that are not the work

    @classmethod
    def from_record(cls, record: Record, repo: str) -> "ExpectedRebase | None":
        """Return the rebase that a record expects in the named repo, or None."""
        stored = record.replays.get(repo)
        if not stored:
            return None
        tip, onto, *left_behind = stored
        return cls(tip, onto, left_behind)


def follow_pin(
    state: RepoState, pin: Pin, expected: ExpectedRebase | None
) -> Oid | DroppedPin:
    """Return the commit that a pin should hold now, or `DroppedPin` for lost work.

    This changes no ref.
    """
    repo, store = state.repo, state.store
    now = repo.head if pin.branch == "HEAD" else repo.branches.get(pin.branch)
    pinned = Tip(Role.PIN, pin.branch, pin.commit)
    if now == pin.commit:
        return pin.commit
    for rebased in pushed.recorded_rebases(
        state
    ):  # which the check before a push passed
        if rebased.tip == pin.commit and now and store.reaches(now, rebased.commit):
            return follow_pin(state, pin._replace(commit=rebased.commit), expected)
    if now and store.reaches(now, pin.commit):
        return _work_lost_by_later_commits(state, pin, now) or now
    if now and keeps_the_work(state, pin.commit, now):
        return now
    if state.judge.has_landed(pinned):
        return pin.commit
    for other in state.branch_tips:
        if other.commit != now and keeps_the_work(state, pin.commit, other.commit):
            return other.commit

    finding = _look_for_work(state, pin.commit, now or _base_tip(state) or pin.commit)
    if now:
        paths = _paths_lost_by_a_rewrite(state, expected, pin.commit, now)
        if not paths:
            return now
        is_emptied = _is_emptied(state, pinned, now)
    else:
        paths, is_emptied = finding.missing, True
    return DroppedPin(
        pin, now, paths, is_emptied, _restoring_remedies(state, pin, finding)
    )


def missing_after_rebase(
    state: RepoState, rebased: Rebased, left_behind: list[Oid]
) -> tuple[str, ...]:
    """Return the paths in which our rebase has lost the work. Empty if it has not.

    A loss is most of the work, all that it did to a file, or a line that merges
    cleanly. The commits `left_behind` are not the work.
    """
    old, new = rebased.tip, rebased.commit
    if keeps_the_work(state, old, new):
        return ()
    expected = ExpectedRebase(old, rebased.onto, left_behind)
    return _paths_lost_by_a_rewrite(state, expected, old, new)


def pins_lost_before_the_close(state: RepoState, tip: Tip) -> list[Pin]:
    """Return a pin for each earlier tip whose work a merge of the base has lost."""
    target = _base_tip(state)
    if not target:
        return []
    history = state.judge.history(target)
    branch = Branch(
        history, history.divergence(tip.commit), state.files.is_state_change
    )
    if not branch.own:
        return []
    merges = find_lossy_own_merges(branch, state.judge.given_up_tips)
    earlier = (Pin("", tip.name, merge.work.tip) for merge in merges)
    return [
        pin for pin in earlier if _work_lost_by_later_commits(state, pin, tip.commit)
    ]


def _paths_lost_by_a_rewrite(
    state: RepoState, expected: ExpectedRebase | None, old: Oid, new: Oid
) -> tuple[str, ...]:
    """Return the paths in which the tip `new` has lost the work of the tip `old`.

    There are none if most of the work is left, and some of each file. A rebase of ours
    also has to keep every line that merges cleanly.
    """
    store, target = state.store, _base_tip(state) or new
    onto, last_left_behind = None, None
    if expected and expected.tip == old:
        onto = expected.onto
        if expected.left_behind:
            last_left_behind = expected.left_behind[-1]
    if last_left_behind and _look_for_work(state, old, new, last_left_behind).ok:
        return ()
    is_our_rebase = onto and store.reaches(new, onto) and not store.reaches(old, onto)
    if onto and is_our_rebase:
        other_side = onto
    else:
        other_side = next(iter(store.merge_bases(new, target)), old)
    landed_up_to = _look_for_work(state, old, onto or target).landed_up_to
    since = last_left_behind or landed_up_to
    bases = [since] if since else store.merge_bases(old, onto or target)

    def may_be_lost(change: Change) -> bool:
        """Return whether a change is to a state file, or is a link out of the repo.

        The close itself asks for such a link to be removed.
        """
        return state.files.is_state_change(change) or is_link_to_outside(store, change)

    work = NetChange(store, bases, old, may_be_lost)
    merger = state.judge.history(new).merger
    remains = measure(merger, work, new, other_side)
    if remains.is_mostly_gone:
        return tuple(remains.mostly_gone_files)
    if remains.lost_files:
        return tuple(remains.lost_files)
    if is_our_rebase:
        return tuple(find_dropped_paths(merger, work, remains, new, other_side))
    return ()


def _work_lost_by_later_commits(
    state: RepoState, pin: Pin, now: Oid
) -> DroppedPin | None:
    """Return what the commits from a pin up to `now` have reverted, or lost in a merge.

    None means that they have lost nothing, or have reverted only a part of the work.
    """
    pinned, target = Tip(Role.PIN, pin.branch, pin.commit), _base_tip(state)
    if not target:
        return None
    unlanded = state.judge.prove(pinned, target)
    if unlanded.verdict is not Verdict.NOT_LANDED:
        return None
    start = unlanded.landed_up_to or unlanded.base
    # A merge of the base can undo the work just as the target did, once it had landed.
    if unlanded.discarded and state.store.reaches(target, pin.commit):
        return None
    history = state.judge.history(now)
    found = prove(history, pin.commit, lambda: start, state.files.is_state_change)
    if found.verdict is Verdict.UNKNOWN:
        raise LandedError(found.cause, *found.remedies)
    paths = found.lost_files if found.ok else found.missing
    if not paths:
        return None
    if found.verdict is Verdict.REVERTED:  # which is the user's to do, short of it all
        work = NetChange(
            state.store, [start or now], pin.commit, state.files.is_state_change
        )
        remains = measure(history.merger, work, now, start or now)
        if remains.gone < remains.total:
            return None
    bases = state.store.merge_bases(now, target)
    is_emptied = not NetChange(state.store, bases, now, state.files.is_state_change)
    if found.discarded or found.moved_to:
        remedies = _restoring_remedies(state, pin, found)
        return DroppedPin(pin, now, paths, is_emptied, remedies)
    checkout = _checkout_for_remedies(state.repo, pin)
    apply = checkout.apply_command(
        start, pin.commit, paths, "-m", "Bring the work back"
    )
    remedy = local(f"commit the work again on {pin.branch}", *checkout.setup, apply)
    return DroppedPin(pin, now, paths, is_emptied, (remedy,))


def _checkout_for_remedies(repo: Repo, pin: Pin) -> checkouts.BranchCheckout:
    """Return the checkout in which a remedy can commit on a pin's branch."""
    if pin.branch == "HEAD":
        return checkouts.BranchCheckout(repo.path, "HEAD")
    return checkouts.find_or_switch_checkout(repo, pin.branch, pin.commit)


def _restoring_remedies(
    state: RepoState, pin: Pin, lost: Finding
) -> tuple[Remedy, ...]:
    """Return the remedies that put a pin's lost work back on its branch."""
    if lost.moved_to and (lost.discarded or lost.reverted_by):
        where = listing(lost.moved_to)
        return (Remedy(f"remove the work's lines from {where} by hand, and commit"),)
    if not lost.discarded:
        return (choices.merge_stray_commit_remedy(state, "its former tip", pin.commit),)
    checkout = _checkout_for_remedies(state.repo, pin)
    return (
        checkout.prepend_setup(choices.restore_missing_remedy(state, checkout, lost)),
    )


def _base_tip(state: RepoState) -> Oid | None:
    """Return the base's tip at the last destination that answered, if any did."""
    return next(reversed(state.destination.known_tips), None)


def _look_for_work(
    state: RepoState, old: Oid, new: Oid, since: Oid | None = None
) -> Finding:
    """Return the proof's finding on whether the history of `new` has the work of `old`.

    With `since`, the work is only what came after that commit.
    """
    history = state.judge.history(new)
    return prove(history, old, lambda: old, state.files.is_state_change, since=since)


def keeps_the_work(repo_state: RepoState, old: Oid, new: Oid) -> bool:
    """Return whether `new` has the work of `old`, with no file of it lost.

    It is True too if `new` descends from `old`, and a later commit reverts the work.
    """
    finding = _look_for_work(repo_state, old, new)
    if finding.verdict is Verdict.REVERTED:
        return repo_state.store.reaches(new, old)
    return finding.ok and not finding.lost_files


def _is_emptied(state: RepoState, pinned: Tip, now: Oid) -> bool:
    """Return whether the branch at `now` touches no file of the pinned work.

    Only its own commits count, and a file is known under another name by its content.
    """
    store = state.store
    had = store.diff(state.judge.work_start(pinned), pinned.commit)
    start = state.judge.work_start(Tip(Role.OTHER, pinned.name, now))
    has = store.diff(start, now) if start else []
    return not _touch_the_same_files(had, has)


def _touch_the_same_files(some: list[Change], others: list[Change]) -> bool:
    """Return whether two lists of changes share a path, or a file's new content."""
    paths = {change.path for change in some}
    contents = {change.new for change in some if change.new}
    return any(change.path in paths or change.new in contents for change in others)
