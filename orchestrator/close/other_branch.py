"""A checkout that has gone on to another branch while its close is still open.

Outside a slot, `landed close` means the branch that is checked out. An open
close is about the branch on which it began. Where those are two pieces of work, the
call must not publish the one that the caller has left.
"""

from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.remedies import checkouts
from landed.verify.support.remedy import argv, local, publishes


def refuse_to_guess(close: Close, repos: Snapshot) -> None:
    """Raise OTHER_BRANCH if the checkout has other work than the open close lands.

    A slot names its branch, so a call there can mean nothing else. Nor can one by
    `close --all`, which does not come here.
    """
    state = repos.get(next(iter(close.slot.repos)))
    if close.slot.file or not close.was_open or not state:
        return
    work, other = state.tip_to_land, _find_other_work(state)
    if not (work and other) or state.repo.unfinished_command():
        return
    here = other.name if state.repo.branch else "a detached HEAD"
    back = checkouts.find_or_switch_checkout(state.repo, work.name, work.commit)
    abandon = argv("landed", "close", close.slot.root, f"abandon=went on to {here}")
    raise Stuck(
        "OTHER_BRANCH",
        f"the close of {work.name} is still open, and the checkout is on {here}",
        f"decide whether to finish the close of {work.name} first, or to give it up",
        publishes(f"land {work.name}", *back.setup, close.next_argv()),
        local(f"give up the close of {work.name}, and keep its commits", abandon),
    )


def warn(close: Close, state: RepoState) -> None:
    """Add a warning if the checkout is on another branch, which has unlanded work."""
    work, other = state.tip_to_land, _find_other_work(state)
    if work and other and other.role is Role.OTHER:
        close.warn(
            f"this close lands {work.name}, though the checkout is on {other.name}"
        )


def _find_other_work(state: RepoState) -> Tip | None:
    """Return the checked-out tip if it has not landed, and is not the one to land."""
    work = state.tip_to_land
    for tip in state.branch_tips:
        is_checked_out = tip.name == (state.repo.branch or "HEAD")
        if work and is_checked_out and tip.commit != work.commit:
            return None if state.judge.has_landed(tip) else tip
    return None
