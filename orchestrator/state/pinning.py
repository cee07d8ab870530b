"""Which tips a close holds on to, as its branches move."""

import time

from landed.orchestrator.state.rewrites import Dropped, fate, lost_before_the_close
from landed.orchestrator.state.stored import Close, update_refs
from landed.orchestrator.state.worklog import Worklog
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short
from landed.verify.records import pins
from landed.verify.records.pins import Pin, Record
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import argv, discards, local
from landed.verify.support.text import did_you_mean, listing


def _fates(record: Record, repo_state: RepoState) -> list[tuple[Pin, Oid | Dropped]]:
    if repo_state.repo.unfinished():  # half-way through, nothing is rewritten yet
        return [(pin, pin.commit) for pin in repo_state.pins]
    name = repo_state.member.name
    private = record.private.get(name, ())
    return [
        (pin, fate(repo_state, pin, record.replays.get(name, [])))
        for pin in repo_state.pins
        if pin.commit not in private
    ]


def dropped(record: Record, repo_state: RepoState) -> list[Dropped]:
    fates = _fates(record, repo_state)
    return [outcome for _, outcome in fates if isinstance(outcome, Dropped)]


def follow(close: Close, repo_state: RepoState) -> None:
    """Pin a repo's tips, and let go of each earlier pin whose work they keep."""
    repo = repo_state.repo
    held = {
        (tip.name, tip.commit)
        for tip in repo_state.branch_tips
        if _is_to_be_pinned(repo, tip)
    }
    held |= {
        (pin.branch, pin.commit if isinstance(outcome, Dropped) else outcome)
        for pin, outcome in _fates(close.record, repo_state)
    }
    if (tip := repo_state.tip_to_land) and not repo.unfinished():
        earlier = lost_before_the_close(repo_state, tip)
        held |= {(pin.branch, pin.commit) for pin in earlier}
    repo_state.pins = close.pin(repo, held, repo_state.pins)


def _is_to_be_pinned(repo: Repo, tip: Tip) -> bool:
    """Return False for another branch, which the user may only be looking at."""
    if tip.name == "HEAD":
        return not repo.unfinished()
    return tip.role is not Role.OTHER


def expect_rebase(
    close: Close, name: str, tip: Oid, onto: Oid, *left_behind: Oid
) -> None:
    """Let the tip's pin follow such a rebase, whether it is ours or done by hand."""
    replays = {**close.record.replays, name: [tip, onto, *left_behind]}
    close.remember(close.record._replace(replays=replays))


def expect_parting(close: Close, repo_state: RepoState, tip: Oid, other: Oid) -> None:
    """That commit under the tip is not the work, so a rebase may leave it out."""
    base = repo_state.judge.tip_of_long_lived(repo_state.base)
    for start in repo_state.store.merge_bases(tip, base)[:1]:
        expect_rebase(close, repo_state.member.name, tip, start, other)


def confirm(close: Close, repo_state: RepoState, rewrites: list[Dropped]) -> None:
    name = repo_state.member.name
    notes = (
        f"{name}: a rewrite of {each.pin.branch} that dropped {listing(each.paths)} "
        f"was confirmed (was {short(each.pin.commit)})"
        for each in rewrites
    )
    close.remember(close.record, *notes)
    for pin, now, paths, *_ in rewrites:
        close.keep_rewritten(repo_state.repo, pin.branch, pin.commit)
        close.log("work-dropped", repo=name, old=pin.commit, new=now, paths=paths)
    close.unpin(repo_state.repo, [each.pin for each in rewrites])


def drop(slot: Slot, repo: Repo, branch: str, reason: str) -> str:
    """Give up a branch outside any close. Returns the ref that keeps its work."""
    names = [f"refs/heads/{branch}"]
    names += [f"refs/remotes/{remote}/{branch}" for remote in repo.remotes]
    commits = [repo.refs[name].id for name in names if name in repo.refs]
    if not commits:
        raise LandedError(
            f"{repo.path} has no branch {branch}{did_you_mean(branch, repo.branches)}",
            "correct the name",
            local("fetch the remote's branches", repo.argv("fetch")),
        )
    if not reason.strip():
        raise LandedError("the reason is empty", "say why the work is given up")
    if any(pin.branch == branch for pin in pins.of_repository(repo, "open")):
        abandon = argv("landed", "close", slot.root, f"abandon={reason}")
        raise LandedError(
            f"an open close holds {branch}",
            "finish that close first, or decide to give all of it up",
            discards("give up that close, and keep its work under a ref", abandon),
        )
    close = time.strftime("dropped-%Y%m%d-%H%M%S", time.gmtime())
    refs = {pins.ref(repo, "abandoned", close, branch, oid): oid for oid in commits}
    update_refs(repo, refs)
    log = Worklog(slot)
    log("dropped", repo=repo.path.name, branch=branch, reason=reason, refs=list(refs))
    return next(iter(refs))
