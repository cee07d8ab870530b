"""What holds a push to a line back: the slot's scope, or a close's unfinished steps."""

from landed.orchestrator.close import status
from landed.orchestrator.state import snapshot
from landed.orchestrator.state.required import unmet
from landed.orchestrator.state.stored import Close
from landed.verify.judge.repo_state import RepoState
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import Remedy, argv, publishes
from landed.verify.support.text import listing


def closing(repo_state: RepoState) -> Remedy:
    root = repo_state.slot.root
    return publishes("land the work through the close", argv("landed", "close", root))


def check(repo_state: RepoState, line: str) -> None:
    """Raises if the push has to wait."""
    slot, name = repo_state.slot, repo_state.member.name
    if not repo_state.member.covered:
        raise Problem(
            f"{name} is outside this slot's Covers:, so it may not push to {line}",
            f"add {name} to Covers: in {slot.location.slot_file}, "
            "or push to another branch",
        )
    recorded = status.recorded(slot) if slot.record else None
    if not recorded:
        return
    if steps := status.unfinished(*recorded):
        cause = f"a close is open and has not finished {listing(steps)}"
        raise Problem(cause, closing(repo_state))
    with snapshot.read(slot) as repos:
        for problem in unmet(Close(slot), repos).values():
            raise Problem(problem.cause, closing(repo_state))
