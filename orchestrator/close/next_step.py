"""Which step of a close is next. This reads no repository, and changes nothing."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from itertools import takewhile
from typing import NamedTuple

from landed.orchestrator.state.plan import Plan, Step
from landed.orchestrator.state.progress import State

# How often one call takes a step that keeps coming undone, as when the base moves
# during every run of the tests. More would starve those who wait.
ROUNDS = 5


class Situation(NamedTuple):
    """What the repos and the stored progress show, and how far this call has come."""

    plan: Plan
    states: Mapping[str, State]  # by the step's key; one that is absent is pending
    rechecks: Collection[str] = ()  # judgments whose `check` has to pass again
    unpublished: Collection[str] = ()  # repos whose work the last destination lacks
    to_rebase: Collection[str] = ()  # repos whose tip cannot be pushed as it is
    has_branches_to_move: bool = False  # to the rebased commits that were pushed
    has_turn: bool = False
    may_batch: bool = False
    is_verified: bool = False  # the gate has passed in this call
    taken: Mapping[str, int] = {}  # how often this call has taken each step

    def pending(self, steps: Sequence[Step]) -> list[Step]:
        """List those of these steps that have yet to be taken."""
        return self._steps_in_state(State.PENDING, steps)

    def failed(self, steps: Sequence[Step]) -> list[Step]:
        """List those of these steps that have failed, and were given up for now."""
        return self._steps_in_state(State.SKIPPED_ERROR, steps)

    def _steps_in_state(self, state: State, steps: Sequence[Step]) -> list[Step]:
        """List those of these steps that are in this state."""
        return [
            step for step in steps if self.states.get(step.key, State.PENDING) is state
        ]


class Do(Enum):
    """The kinds of act that a close can take next."""

    ASK = auto()
    RUN_IN_THE_CHECKOUT = auto()
    RUN_IN_STAGING = auto()
    PROMOTE = auto()
    TAKE_TURN = auto()
    REBASE = auto()
    BATCH = auto()
    PUBLISH = auto()
    MOVE_BRANCHES = auto()
    AWAIT_MERGE = auto()
    GIVE_UP = auto()
    VERIFY = auto()
    FINISH = auto()
    COMPLETE = auto()


class Next(NamedTuple):
    """The act that a close has to take next, and the steps that it is for."""

    do: Do
    steps: Sequence[Step] = ()


def next_step(now: Situation) -> Next:
    """Return the act to take next, and the steps that it is for.

    Branches to move come first, then the configured steps, the landing, the gate and
    the final steps. A step that this call has taken five times is given up.
    """
    if now.has_branches_to_move:
        return Next(Do.MOVE_BRANCHES)
    if now.is_verified:
        return _choose_ending(now)
    chosen = _choose_early_step(now) or _choose_landing_step(now)
    if not chosen:
        return _choose_ending(now)
    for step in chosen.steps:
        if now.taken.get(step.key, 0) >= ROUNDS:
            return Next(Do.GIVE_UP, [step])
    return chosen


def _choose_early_step(now: Situation) -> Next | None:
    """Return the next configured step to take before the turn, or None if none is left.

    A required command waits for the turn, unless a judgment comes after it.
    """
    pending = now.pending(now.plan.configured)
    if not pending:
        return None
    first = pending[0]
    if first.is_judgment:
        return Next(Do.ASK, [first])
    if first.required and not any(step.is_judgment for step in pending):
        return None
    return _choose_commands(pending)


def _choose_commands(pending: Sequence[Step]) -> Next:
    """Return the act that runs the first pending command.

    If that one is required, the required commands right after it are run with it.
    """
    if not pending[0].required:
        return Next(Do.RUN_IN_THE_CHECKOUT, [pending[0]])
    commands = takewhile(lambda step: step.is_required_command, pending)
    return Next(Do.RUN_IN_STAGING, list(commands))


def _choose_landing_step(now: Situation) -> Next | None:
    """Return the next act towards the base: promote, take the turn, rebase, test, push.

    None means that all of those are done, or that one of them has failed.
    """
    plan = now.plan
    pushes_to_rebase = [
        step for step in plan.pull_request_pushes if step.repo in now.to_rebase
    ]
    rebases = now.pending([*plan.rebases, *pushes_to_rebase])
    if now.failed([*plan.rebases, *plan.pull_request_pushes, *plan.base_updates]):
        return None
    # What failed on an old base may pass on the present one.
    if now.failed(plan.required) and not rebases:
        return None
    if promotion := now.pending(plan.promotion):
        return Next(Do.PROMOTE, promotion)
    is_to_push = any(step.repo in now.unpublished for step in plan.rebases)
    if is_to_push and not now.has_turn:
        return Next(Do.TAKE_TURN)
    if rebases:
        return Next(Do.REBASE, rebases)
    return _choose_tests(now) or _choose_publishing(now)


def _choose_tests(now: Situation) -> Next | None:
    """Return the act that runs the commands that are left, or None if there are none.

    Those include the checks that a rebase has outdated.
    """
    pending = now.pending(now.plan.configured)
    rechecks = [step for step in now.plan.required if step.key in now.rechecks]
    if not (pending or rechecks):
        return None
    if not all(step.required for step in pending):
        return _choose_commands(pending)
    if now.has_turn and now.may_batch and not now.plan.pull_request_pushes:
        return Next(Do.BATCH)
    return Next(Do.RUN_IN_STAGING, [*rechecks, *pending])


def _choose_publishing(now: Situation) -> Next | None:
    """Return the pushes to make now, or else the merge to wait for, or else None.

    A repo may depend on those before it, so none goes past an open pull request.
    """
    ready = now.pending(now.plan.pull_request_pushes)
    for step in now.pending(now.plan.base_updates):
        if step.is_judgment:
            if ready:
                return Next(Do.PUBLISH, ready)
            return Next(Do.AWAIT_MERGE, [step])
        ready.append(step)
    return Next(Do.PUBLISH, ready) if ready else None


def _choose_ending(now: Situation) -> Next:
    """Return the next act at the end of a close: verify, a final step, or complete.

    The final steps cannot be taken back, so the gate stands before and after them.
    """
    final = now.pending(now.plan.final)
    if not final:
        return Next(Do.COMPLETE)
    if not now.is_verified:
        return Next(Do.VERIFY)
    return Next(Do.FINISH, [step for step in final if step.name == final[0].name])
