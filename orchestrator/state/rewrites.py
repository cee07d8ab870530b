"""May a pin follow its branch? Only to a tip that still has the work."""

from typing import NamedTuple

from landed.orchestrator.state import pushed
from landed.orchestrator.state.pushed import Rebased
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.proof.prove import prove
from landed.verify.proof.resolution import is_resolution
from landed.verify.remedies import branch_remedies, checkouts
from landed.verify.slot.pins import Pin
from landed.verify.support.remedy import Remedy, local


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
    if now and (undone := _taken_back(repo_state, pin, now)):
        return undone
    if now and is_kept(repo_state, pin.commit, now):
        return now
    if repo_state.judge.has_landed(pinned):
        return pin.commit
    for other in repo_state.branch_tips:
        if other.commit != now and is_kept(repo_state, pin.commit, other.commit):
            return other.commit

    if now and _has_all_but_what_was_left_behind(repo_state, replay, pin.commit, now):
        return now
    emptied = not now or _is_emptied(repo_state, pinned, now)
    if now and not emptied and _resolves(repo_state, replay, pin.commit, now):
        return now

    lost = _against(repo_state, pin.commit, now or _target(repo_state) or pin.commit)
    return Dropped(pin, now, lost.missing, emptied, _restoring(repo_state, pin, lost))


def missing_after_rebase(
    state: RepoState, rebased: Rebased, left_behind: list[Oid]
) -> tuple[str, ...]:
    """Return the paths in which our rebase has lost work that merges cleanly."""
    old, new = rebased.tip, rebased.commit
    replay = [old, rebased.onto, *left_behind]
    if is_kept(state, old, new):
        return ()
    if _has_all_but_what_was_left_behind(state, replay, old, new):
        return ()
    start = left_behind[-1:] or state.store.merge_bases(old, rebased.onto)
    had = state.store.diff(next(iter(start), None), old)
    has = state.store.diff(rebased.onto, new)
    if _touch_the_same_files(had, has) and _resolves(state, replay, old, new):
        return ()
    return _against(state, old, new).missing or tuple(change.path for change in had)


def _taken_back(repo_state: RepoState, pin: Pin, now: Oid) -> Dropped | None:
    """Commits on top of the pin have undone every change of its work."""
    store, target = repo_state.store, _target(repo_state)
    pinned = Tip(Role.PIN, pin.branch, pin.commit)
    if not target or not store.reaches(now, pin.commit):
        return None
    since = repo_state.judge.prove(pinned, target)
    if since.verdict is not Verdict.NOT_LANDED:
        return None
    start = since.landed_up_to or since.base
    had = [
        c for c in store.changes(start, pin.commit) if not repo_state.files.is_state(c)
    ]
    for path, old, new in had:
        if store.entry(now, path) not in {old, store.entry(target, path)} - {new}:
            return None
    paths = tuple(change.path for change in had)
    if not paths or not store.renames(pin.commit, now).keys().isdisjoint(paths):
        return None
    place = _place_of(repo_state, pin)
    putting_back = place.apply(start, pin.commit, paths, "-m", "Bring the work back")
    remedy = local(f"commit the work again on {pin.branch}", *place.setup, putting_back)
    emptied = repo_state.judge.prove(pinned._replace(commit=now), target).ok
    return Dropped(pin, now, paths, emptied, (remedy,))


def _place_of(repo_state: RepoState, pin: Pin) -> checkouts.BranchCheckout:
    if pin.branch == "HEAD":
        return checkouts.BranchCheckout(repo_state.repo.path, "HEAD")
    return checkouts.in_place(repo_state.repo, pin.branch, pin.commit)


def _restoring(repo_state: RepoState, pin: Pin, lost: Finding) -> tuple[Remedy, ...]:
    if not lost.discarded:
        return (branch_remedies.gather(repo_state, pin.branch, pin.commit),)
    place = _place_of(repo_state, pin)
    restoring = branch_remedies.restoring(repo_state, place, lost)
    return (branch_remedies.prepared(place, restoring),)


def _target(repo_state: RepoState) -> Oid | None:
    return next(reversed(repo_state.destination.known_tips), None)


def _against(repo_state: RepoState, old: Oid, new: Oid) -> Finding:
    return prove(
        repo_state.judge.line(new), old, lambda: old, repo_state.files.is_state
    )


def is_kept(repo_state: RepoState, old: Oid, new: Oid) -> bool:
    """`new` has the work of `old`, or undoes it by a commit of its own."""
    finding = _against(repo_state, old, new)
    if finding.verdict is Verdict.REVERTED:
        return repo_state.store.reaches(new, old)
    return finding.ok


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


def _has_all_but_what_was_left_behind(
    repo_state: RepoState, replay: list[Oid], old: Oid, new: Oid
) -> bool:
    if replay[:1] != [old] or not replay[2:]:
        return False
    line = repo_state.judge.line(new)
    return prove(line, old, is_exempt=repo_state.files.is_state, since=replay[-1]).ok


def _resolves(repo_state: RepoState, replay: list[Oid], old: Oid, new: Oid) -> bool:
    """`new` came out of that rebase with everything that merged cleanly."""
    if replay[:1] != [old]:
        return False
    _, onto, *left_behind = replay
    if left_behind:
        since: Oid | None = left_behind[-1]
    else:
        since = _against(repo_state, old, onto).landed_up_to
    return is_resolution(
        repo_state.judge.line(new), old, onto, since, repo_state.files.is_state
    )
