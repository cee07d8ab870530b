"""The stop hook's stricter guards, which apply even when no close is open.

"pushed" sends the agent back while work is on no remote, and "landed" while the slot or
repository does not verify.
"""

from collections.abc import Iterator

from landed.verify.config.long_lived import is_long_lived
from landed.verify.git.repo import HEADS
from landed.verify.judge.policy import WorkState
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import short_id
from landed.verify.remote import choice, pushing
from landed.verify.slot.location import Location
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, argv, publishes
from landed.verify.support.text import escape, listing
from landed.verify.verification.verifier import verify_path

_MOST_LISTED = 5
# An agent can give its work up by itself, so doing that must not satisfy the guard.
_UNLANDED_STATES = (WorkState.ONLY_HERE, WorkState.DROPPED)


def unfinished_work(location: Location, guard: str) -> str | None:
    """Return a message listing the work that is not pushed, or has not landed.

    `guard` is "pushed" or "landed". At most five failures are listed. Return None if
    there are none, or if the slot is archived.
    """
    if location.archived:
        return None
    if guard == "pushed":
        heading = "Some of the work is only here, so it is not finished."
        errors = list(_unpushed_in_slot(Slot(location.root)))
    else:
        heading = "The work has not landed, so it is not finished."
        failures = verify_path(location.root).failures
        errors = [LandedError(str(check), *check.remedies) for check in failures]
    if not errors:
        return None
    lines = [heading]
    for number, error in enumerate(errors[:_MOST_LISTED], 1):
        lines.append(escape(f"FAILURE_{number}={error.cause}"))
        lines.append(escape(f"REMEDY_{number}={error.first_remedy}"))
    lines.append("If that is not your work, or must not be published, tell the user.")
    return "\n".join(lines)


def _unpushed_in_slot(slot: Slot) -> Iterator[LandedError]:
    """Yield an error for each piece of uncommitted or unpushed work in the slot."""
    for member in slot.members:
        with RepoState(slot, member) as repo_state:
            yield from _unpushed_in_repo(repo_state)


def _unpushed_in_repo(repo_state: RepoState) -> Iterator[LandedError]:
    """Yield an error for uncommitted files, and for each unlanded, unpushed tip.

    A tip that cannot be judged gets one too.
    """
    name = repo_state.member.name
    if dirty := repo_state.files.dirty():
        cause = f"{name} has uncommitted files: {listing(dirty)}"
        yield LandedError(cause, "commit what belongs to the work, and push it")
    if not repo_state.repo.head:
        return
    tips = repo_state.branch_tips
    assessments = repo_state.judge.assess_all(tips, explain=False)
    for tip, assessment in zip(tips, assessments, strict=True):
        if assessment.state is WorkState.UNKNOWN:
            yield LandedError(
                f"{name}: {assessment.finding.cause}", *assessment.finding.remedies
            )
        elif assessment.state in _UNLANDED_STATES and not assessment.context.pushed:
            cause = f"{name}: {tip.name} at {short_id(tip.commit)} is on no remote"
            if assessment.state is WorkState.DROPPED:
                yield LandedError(
                    cause, "it was given up: ask the user what to do with it"
                )
            else:
                yield LandedError(cause, _remedy_to_publish(repo_state, tip))


def _remedy_to_publish(repo_state: RepoState, tip: Tip) -> Remedy:
    """Return the remedy that gets an unpushed tip onto a remote.

    A branch of work is pushed under its own name, and the base goes through the close.
    Any other tip, or a repo with no remote, gets only advice.
    """
    repo, config = repo_state.repo, repo_state.config
    destination = repo_state.destination
    if tip.name == destination.base:
        close = argv("landed", "close", repo_state.slot.root)
        return publishes(f"land the work on {destination.base}", close)
    is_long_lived_branch = is_long_lived(tip.name, destination.trunk, config.lines)
    if is_long_lived_branch or not tip.is_branch_of(repo):
        return Remedy("put the commits on a branch of their own, and push that")
    remote = choice.push_remote(repo, tip.name, config.push_remote, destination.source)
    if remote and remote.folder == destination.original.path:
        # The branch of a slot's clone would only reach the original.
        remote = choice.push_remote(repo, "", config.push_remote, destination.source)
    if not remote:
        return Remedy(f"there is no remote to push to, so land {tip.name}")
    push = pushing.push_argv(remote, HEADS + tip.name, HEADS + tip.name)
    return publishes(f"push {tip.name} to {remote.receiver().label}", push)
