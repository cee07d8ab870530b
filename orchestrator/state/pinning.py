"""Which tips a close pins as its branches move. A pin is a ref that keeps work."""

import time

from landed.orchestrator.state.rewrites import (
    DroppedPin,
    ExpectedRebase,
    follow_pin,
    pins_lost_before_the_close,
)
from landed.orchestrator.state.stored import Close, update_refs
from landed.orchestrator.state.worklog import Worklog
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short_id
from landed.verify.records import pins
from landed.verify.records.pins import Pin, Record
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import argv, discards, local
from landed.verify.support.text import did_you_mean, listing


def _pin_outcomes(
    record: Record, repo_state: RepoState
) -> list[tuple[Pin, Oid | DroppedPin]]:
    """Pair each pin with the commit that it should hold now, or else with what it lost.

    Pins of commits that are kept private are left out.
    """
    if (
        repo_state.repo.unfinished_command()
    ):  # half-way through, nothing is rewritten yet
        return [(pin, pin.commit) for pin in repo_state.pins]
    name = repo_state.member.name
    private = record.private.get(name, ())
    expected = ExpectedRebase.from_record(record, name)
    return [
        (pin, follow_pin(repo_state, pin, expected))
        for pin in repo_state.pins
        if pin.commit not in private
    ]


def dropped_pins(record: Record, repo_state: RepoState) -> list[DroppedPin]:
    """List a repo's pins whose work is neither landed nor on a branch of the close."""
    outcomes = _pin_outcomes(record, repo_state)
    return [outcome for _, outcome in outcomes if isinstance(outcome, DroppedPin)]


def update_pins(close: Close, repo_state: RepoState) -> None:
    """Pin a repo's tips, and let go of each earlier pin whose work they keep."""
    repo = repo_state.repo
    held = {
        (tip.name, tip.commit)
        for tip in repo_state.branch_tips
        if _is_to_be_pinned(repo, tip)
    }
    for pin, outcome in _pin_outcomes(close.record, repo_state):
        commit = pin.commit if isinstance(outcome, DroppedPin) else outcome
        held.add((pin.branch, commit))
    if (tip := repo_state.tip_to_land) and not repo.unfinished_command():
        earlier = pins_lost_before_the_close(repo_state, tip)
        held |= {(pin.branch, pin.commit) for pin in earlier}
    repo_state.pins = close.replace_pins(repo, held, repo_state.pins)


def _is_to_be_pinned(repo: Repo, tip: Tip) -> bool:
    """Return whether a tip is work that the close has to pin.

    Another branch is not, as the user may only be looking at it. Nor is a detached HEAD
    in the middle of a rebase or a merge.
    """
    if tip.name == "HEAD":
        return not repo.unfinished_command()
    return tip.role is not Role.OTHER


def expect_rebase(
    close: Close, name: str, tip: Oid, onto: Oid, *left_behind: Oid
) -> None:
    """Record that a tip of the named repo is about to be rebased onto a commit.

    The tip's pin may then follow that rebase, whether it is ours or done by hand. The
    commits `left_behind` are not the work, and the rebase may leave them out.
    """
    replays = {**close.record.replays, name: [tip, onto, *left_behind]}
    close.store_record(close.record._replace(replays=replays))


def expect_rebase_leaving_out(
    close: Close, repo_state: RepoState, tip: Oid, other: Oid
) -> None:
    """Record that a rebase of `tip` may leave out `other`, a commit under it.

    That commit and its ancestors are not the work, so their loss needs no confirmation.
    """
    base = repo_state.judge.long_lived_tip(repo_state.base)
    if forks := repo_state.store.merge_bases(tip, base):
        expect_rebase(close, repo_state.member.name, tip, forks[0], other)


def confirm_dropped(
    close: Close, repo_state: RepoState, rewrites: list[DroppedPin]
) -> None:
    """Accept that these rewrites dropped work: note it, and let go of their pins.

    Each former tip is kept under `refs/landed/rewritten/`.
    """
    name = repo_state.member.name
    notes = (
        f"{name}: a rewrite of {each.pin.branch} that dropped {listing(each.paths)} "
        f"was confirmed (was {short_id(each.pin.commit)})"
        for each in rewrites
    )
    close.store_record(close.record, *notes)
    for each in rewrites:
        old = each.pin.commit
        close.keep_rewritten(repo_state.repo, each.pin.branch, old)
        close.log(
            "work-dropped", repo=name, old=old, new=each.new_tip, paths=each.paths
        )
    close.unpin(repo_state.repo, [each.pin for each in rewrites])


def give_up_branch(slot: Slot, repo: Repo, branch: str, reason: str) -> str:
    """Give up a branch outside any close, and return the ref that keeps its work.

    It raises if there is no such branch, no reason, or an open close that holds it. The
    local branch and each remote-tracking one of that name get a ref, and the first is
    returned. No branch is deleted.
    """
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
    if any(pin.branch == branch for pin in pins.list_repository_pins(repo, "open")):
        abandon = argv("landed", "close", slot.root, f"abandon={reason}")
        raise LandedError(
            f"an open close holds {branch}",
            "finish that close first, or decide to give all of it up",
            discards("give up that close, and keep its work under a ref", abandon),
        )
    close_id = time.strftime("dropped-%Y%m%d-%H%M%S", time.gmtime())
    refs = {
        pins.pin_ref_name(repo, "abandoned", close_id, branch, oid): oid
        for oid in commits
    }
    update_refs(repo, refs)
    log = Worklog(slot)
    log("dropped", repo=repo.path.name, branch=branch, reason=reason, refs=list(refs))
    return next(iter(refs))
