"""A checkout that has gone on to another branch while its close is still open.

Outside a slot, `landed close` means the branch that is checked out. An open close is
about the branch on which it began. Where those are two pieces of work, the call must
not publish the one that the caller has left. A slot names its branch, so a call there
can mean nothing else.
"""

from landed.orchestrator.close import new_commits
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.git.repo import HEADS
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.remedies import checkouts
from landed.verify.support.remedy import argv, local, publishes


def follow_rename(close: Close) -> None:
    """Have an open close go on with its branch under the name that it now has."""
    repo, old = close.slot.primary, close.record.branch
    if close.slot.file or not (old and repo.branch) or old in repo.branches:
        return
    renamed_from = f"Branch: renamed {HEADS}{old} to "
    if any(
        move.why.startswith(renamed_from) for move in repo.reflog(HEADS + repo.branch)
    ):
        close.slot.branch = repo.branch
        close.use_record(close.record._replace(branch=repo.branch))


def has_landed_and_been_left(close: Close, repos: Snapshot) -> bool:
    """Return whether all of an open close has landed, and there is other work to land.

    That is usual once a pull request is merged. The close does not then end by itself,
    as whoever repeats its last command would go on to publish the other work.
    """
    state = _checkout_of_an_open_close(close, repos)
    if not (state and state.repo.branch):  # no branch would keep a detached HEAD's work
        return False
    other = _find_other_work(state)
    if not other:
        return False
    return all(
        tip == other or each.judge.has_landed(tip)
        for each in repos.values()
        for tip in each.tips
    )


def refuse_to_guess(close: Close, repos: Snapshot) -> None:
    """Raise OTHER_BRANCH if a call may not mean what the open close would land.

    That is so if the checkout is on other unlanded work. If it is merely elsewhere,
    the close goes on, unless its branch has commits that it was never asked to land.
    """
    state, name = _checkout_of_an_open_close(close, repos), close.record.branch
    if not (state and name) or state.repo.branch == name:
        return
    repo, work = state.repo, state.tip_to_land
    has_new_commits = work and work.name == name and not _was_asked_for(state, work)
    if not (has_new_commits or _find_other_work(state)):
        return
    here = repo.branch or "a detached HEAD"
    abandon = argv("landed", "close", close.slot.root, f"abandon=went on to {here}")
    if has_landed_and_been_left(close, repos):
        raise Stuck(
            "OTHER_BRANCH",
            f"{name} has landed, but its close is open, and the checkout is on {here}",
            f"decide whether {here} is ready to land, and if so end that close first",
            local(
                f"end the close of {name}, so that the next one lands {here}", abandon
            ),
        )
    choices = [local(f"give up the close of {name}, and keep its commits", abandon)]
    if name in repo.branches:
        back = checkouts.find_or_switch_checkout(repo, name, repo.branches[name])
        choices.insert(0, publishes(f"land {name}", *back.setup, close.next_argv()))
    raise Stuck(
        "OTHER_BRANCH",
        f"the close of {name} is still open, and the checkout is on {here}",
        f"decide whether to finish the close of {name} first, or to give it up",
        *choices,
    )


def warn(close: Close, state: RepoState) -> None:
    """Add a warning if the checkout is on another branch, which has unlanded work."""
    work, other = state.tip_to_land, _find_other_work(state)
    if work and other and other.role is Role.OTHER:
        close.warn(
            f"this close lands {work.name}, though the checkout is on {other.name}"
        )


def _checkout_of_an_open_close(close: Close, repos: Snapshot) -> RepoState | None:
    """Return the primary repo, if a close was open there and it is in no slot.

    Return None too in the middle of a rebase or the like, when HEAD says nothing.
    """
    state = repos.get(next(iter(close.slot.repos)))
    if close.slot.file or not close.was_open or not state:
        return None
    return None if state.repo.unfinished_command() else state


def _find_other_work(state: RepoState) -> Tip | None:
    """Return the checked-out tip if it has not landed, and is not the close's own."""
    repo, name = state.repo, state.branch or state.base
    for tip in state.branch_tips:
        is_checked_out = tip.name == (repo.branch or "HEAD")
        if is_checked_out and tip.commit != repo.branches.get(name):
            return None if state.judge.has_landed(tip) else tip
    return None


def _was_asked_for(state: RepoState, work: Tip) -> bool:
    """Return whether an earlier call has seen this tip, or it has landed anyway."""
    return new_commits.is_known_to_the_close(state, work) or state.judge.has_landed(
        work
    )
