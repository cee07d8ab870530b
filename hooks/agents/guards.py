"""The stricter guards, which hold an agent to its work even when no close is open."""

from collections.abc import Iterator

from landed.verify.config.long_lived import is_long_lived
from landed.verify.git.repo import HEADS
from landed.verify.judge.policy import WorkState
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import short
from landed.verify.remote import choice, pushing
from landed.verify.slot.location import Location
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, argv, publishes
from landed.verify.support.text import escape, listing
from landed.verify.verification.verifier import verify_path

_MOST_LISTED = 5
# An agent can give its work up by itself, so that is no way round this guard.
_UNLANDED = (WorkState.ONLY_HERE, WorkState.DROPPED)


def reason(location: Location, guard: str) -> str | None:
    if location.archived:
        return None
    if guard == "pushed":
        heading = "Some of the work is only here, so it is not finished."
        problems = list(_only_here(Slot(location.root)))
    else:
        heading = "The work has not landed, so it is not finished."
        failures = verify_path(location.root).failures
        problems = [LandedError(str(check), *check.remedies) for check in failures]
    if not problems:
        return None
    lines = [heading]
    for number, problem in enumerate(problems[:_MOST_LISTED], 1):
        lines.append(escape(f"FAILURE_{number}={problem.cause}"))
        lines.append(escape(f"REMEDY_{number}={problem.first_remedy}"))
    lines.append("If that is not your work, or must not be published, tell the user.")
    return "\n".join(lines)


def _only_here(slot: Slot) -> Iterator[LandedError]:
    for member in slot.members:
        with RepoState(slot, member) as repo_state:
            yield from _only_in(repo_state)


def _only_in(repo_state: RepoState) -> Iterator[LandedError]:
    name = repo_state.member.name
    if dirty := repo_state.files.dirty():
        cause = f"{name} has uncommitted files: {listing(dirty)}"
        yield LandedError(cause, "commit what belongs to the work, and push it")
    if not repo_state.repo.head:
        return
    tips = repo_state.branch_tips
    rulings = repo_state.judge.assess_all(tips, explain=False)
    for tip, ruling in zip(tips, rulings, strict=True):
        if ruling.state is WorkState.UNKNOWN:
            yield LandedError(
                f"{name}: {ruling.finding.cause}", *ruling.finding.remedies
            )
        elif ruling.state in _UNLANDED and not ruling.context.pushed:
            cause = f"{name}: {tip.name} at {short(tip.commit)} is on no remote"
            if ruling.state is WorkState.DROPPED:
                yield LandedError(
                    cause, "it was given up: ask the user what to do with it"
                )
            else:
                yield LandedError(cause, _publishing(repo_state, tip))


def _publishing(repo_state: RepoState, tip: Tip) -> Remedy:
    """A branch of work goes to its namesake, and the base through the close."""
    repo, bound, config = repo_state.repo, repo_state.destination, repo_state.config
    if tip.name == bound.base:
        close = argv("landed", "close", repo_state.slot.root)
        return publishes(f"land the work on {bound.base}", close)
    is_a_line = is_long_lived(tip.name, bound.trunk, config.lines)
    if is_a_line or not tip.is_branch_of(repo_state.repo):
        return Remedy("put the commits on a branch of their own, and push that")
    remote = choice.push_remote(repo, tip.name, config.push_remote, bound.source)
    if remote and remote.folder == bound.original.path:  # a slot's first hop
        remote = choice.push_remote(repo, "", config.push_remote, bound.source)
    if not remote:
        return Remedy(f"there is no remote to push to, so land {tip.name}")
    push = pushing.push_argv(remote, HEADS + tip.name, HEADS + tip.name)
    return publishes(f"push {tip.name} to {remote.receiver().label}", push)
