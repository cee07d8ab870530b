"""What holds a push to a line back: the slot's scope, or steps that have not passed."""

from collections.abc import Callable

from landed.orchestrator.close import status
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import short
from landed.verify.receipts import demands
from landed.verify.slot import own_config
from landed.verify.slot.location import slot_file_over
from landed.verify.slot.slot import Slot
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import Remedy, argv, publishes
from landed.verify.support.text import listing


def closing(repo_state: RepoState) -> Remedy:
    root = repo_state.slot.root
    return publishes("land the work through the close", argv("landed", "close", root))


def check(
    repo_state: RepoState, line: str, commit: Oid, replaced: Callable[[], Oid | None]
) -> None:
    """Raises if the push has to wait. `replaced` gets the line's tip, if it has one."""
    slot, name = repo_state.slot, repo_state.member.name
    if not repo_state.member.covered:
        raise Problem(
            f"{name} is outside this slot's Covers:, so it may not push to {line}",
            f"add {name} to Covers: in {slot.location.slot_file}, "
            "or push to another branch",
        )
    if steps := [*_unanswered(slot), *_untested(repo_state, line, commit, replaced)]:
        cause = f"{short(commit)} has not passed {listing(steps)}"
        if slot.record:
            cause = f"a close is open and has not finished {listing(steps)}"
        raise Problem(cause, closing(repo_state))


def _unanswered(slot: Slot) -> list[str]:
    """The open close's optional steps. Its required ones are a matter of trees."""
    recorded = status.recorded(slot) if slot.record else None
    if not recorded:
        return []
    plan, _ = recorded
    required = {step.key for step in plan.configured if step.required}
    return [key for key in status.unfinished(*recorded) if key not in required]


def _untested(
    repo_state: RepoState, line: str, commit: Oid, replaced: Callable[[], Oid | None]
) -> list[str]:
    slot, name, store = repo_state.slot, repo_state.member.name, repo_state.store
    if not (slot.record or slot_file_over(repo_state.repo)):
        return []
    if commit == repo_state.destination.lines.get(line):
        return []  # it is published, and the original or a fork is catching up
    rules = [repo_state.own_config_on_the_base]
    # A slot's own file can name another remote than the one pushed to, or none.
    if not (slot.record and repo_state.destination.source) and (old := replaced()):
        rules.append(own_config.on_base(store, line, [old]))
    unmet = (demands.before_a_push(slot, name, own, store, commit) for own in rules)
    return list(dict.fromkeys(each.key for some in unmet for each in some))
