"""What a caller may say.

Each guard either refuses the call, having changed nothing, or returns what to do.
"""

from collections.abc import Callable
from typing import NamedTuple

from landed.orchestrator.close import rules
from landed.orchestrator.close.arguments import CloseArguments
from landed.orchestrator.publish import carrying, hazards, outgoing, undoing
from landed.orchestrator.state import pinning
from landed.orchestrator.state.outcomes import CallRefused
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import State, StepState
from landed.orchestrator.state.required import record_answer
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import conflict, keep_private
from landed.verify.judge.repo_state import RepoState
from landed.verify.records.pins import Record
from landed.verify.support.remedy import format_first_remedy
from landed.verify.support.text import listing

# The questions for a person that `step_done=` confirms, and what each then does.
_CONFIRMERS = {
    "undoes_work": undoing.confirm,
    "carries_branch": carrying.confirm,
    "hazard": hazards.confirm,
}
_QUESTIONS = tuple(f"{question}:" for question in ("work_dropped", *_CONFIRMERS))


class Admitted(NamedTuple):
    """An answer of the caller's that is allowed, and that has not taken effect yet."""

    effect: Callable[[], None] = lambda: None  # does what the caller said
    step_to_check: Step | None = None  # its postcondition has to hold first


def admit(close: Close, repos: Snapshot, words: CloseArguments) -> Admitted:
    """Check a call's answer, and return what it does. Raise `CallRefused` if it is bad.

    Nothing changes until the effect is called.
    """
    _refuse_another_base(repos, words)
    match words.verb:
        case "step_done" if _is_confirmable_question(close, words.value):
            return Admitted(_admit_confirmation(close, repos, words.value))
        case "step_done":
            return _admit_step_done(close, repos, words)
        case "skip_step":
            return _admit_skip(close, repos, words.value)
        case "force_done":
            return _admit_force_done(close, repos, words.value)
        case "sweep_selected":
            return _admit_selection(close, repos, words.value)
        case "reconfigure":
            return Admitted(rules.admit_reconfigure(close, repos))
        case "keep_private" if words.value not in close.repo_names:
            reason = f"keep_private takes one of {listing(close.repo_names)}"
            raise CallRefused("invalid_argument", reason)
        case "keep_private":
            return Admitted(
                lambda: keep_private.move_to_private_branch(close, repos[words.value])
            )
        case "conflict_resolved":
            return Admitted(lambda: _continue_after_conflicts(close.record, repos))
    return Admitted()


def _continue_after_conflicts(record: Record, repos: Snapshot) -> None:
    """Have git go on with each rebase or merge of ours whose conflicts are settled."""
    for repo_state in repos.values():
        conflict.continue_after_resolution(record, repo_state)


def _refuse_another_base(repos: Snapshot, words: CloseArguments) -> None:
    """Refuse the call if its `base_branch=` is not the base of every repo.

    A `base_branch=` that is empty, or the same as `into=`, is not checked.
    """
    if words.base_branch in ("", words.into):
        return
    bases = sorted({repo_state.base for repo_state in repos.values()})
    if bases != [words.base_branch]:
        reason = f"the base is {listing(bases)}, not {words.base_branch}"
        raise CallRefused("base_mismatch", f"{reason}; only landed.toml sets it")


def _require_yielded_judgment(close: Close, key: str, code: str) -> Step:
    """Return the judgment with this key, if it is the step last handed to the caller.

    Otherwise refuse the call, with this error code.
    """
    plan, last = close.plan, close.progress.last_yielded
    named = [step for step in plan.steps if key in (step.key, step.name)]
    if not all(step.is_judgment for step in named):
        reason = f"{key} takes no answer: the close runs it itself"
        raise CallRefused(code, reason, key)
    if not last:
        raise CallRefused(code, "the close has not asked for any step yet", key)
    step = plan.find(key)
    if last.startswith(f"{key}:"):
        raise CallRefused(code, f"name the step with its repo, as {last}", key)
    if not step or key != last:
        raise CallRefused(code, f"the close last asked for {last}, not {key}", key)
    return step


def _make_step_ender(
    close: Close,
    repos: Snapshot,
    step: Step,
    state: State,
    event: str,
    produced: int = 0,
) -> Callable[[], None]:
    """Return a function that records a step as ended in this state, and logs the event.

    That function does nothing if the step has ended already.
    """
    # Repeating an answer is harmless, but must not vouch for work changed since.
    is_repeated = close.progress.step_state(step.key).state not in (
        State.PENDING,
        State.SKIPPED_ERROR,
    )

    def end_step() -> None:
        """Record and log how the step has ended, unless that is recorded already."""
        if not is_repeated:
            record_answer(close, repos, step, state, produced=produced)
            close.log(event, step.key, produced=produced)

    return end_step


def _admit_skip(close: Close, repos: Snapshot, key: str) -> Admitted:
    """Return the effect of `skip_step=`, which records the step as skipped.

    The call is refused unless the step is an optional judgment, and the one last
    yielded.
    """
    step = _require_yielded_judgment(close, key, "invalid_skip")
    if step.required or not step.config:
        raise CallRefused("invalid_skip", f"{key} is required", key)
    return Admitted(_make_step_ender(close, repos, step, State.SKIPPED, "step-skipped"))


def _admit_step_done(close: Close, repos: Snapshot, words: CloseArguments) -> Admitted:
    """Return the effect of `step_done=`, and the step whose postcondition must hold.

    The call is refused unless the step is the judgment last yielded, and takes this
    answer.
    """
    key = words.value
    step = _require_yielded_judgment(close, key, "invalid_step_done")
    state = close.progress.step_state(key)
    if objection := _objection_to_step_done(step, state, words.produced):
        raise CallRefused("invalid_step_done", f"{key} {objection}", key)
    effect = _make_step_ender(
        close, repos, step, State.DONE, "step-done", words.produced or 0
    )
    return Admitted(effect, step)


def _objection_to_step_done(
    step: Step, state: StepState, produced: int | None
) -> str | None:
    """Return why `step_done=` is no answer to this judgment, or None if it is one."""
    if not step.config:
        return None
    if step.config.selects:
        return "is answered with sweep_selected="
    if state.state is State.PENDING and not state.attempts:
        return "has to be done again, and has not been asked for since"
    if step.config.produced and produced is None:
        return "needs produced=N, the number of its findings, which may be 0"
    return None


def _admit_force_done(close: Close, repos: Snapshot, key: str) -> Admitted:
    """Return the effect of `force_done=`, and the step whose postcondition must hold.

    The call is refused unless the step is optional, and has failed or was last yielded.
    """
    step = close.plan.find(key)
    failed = close.progress.step_state(key).state is State.SKIPPED_ERROR
    if not step or not (failed or key == close.progress.last_yielded):
        reason = f"{key} is neither the step last asked for nor one that failed"
        raise CallRefused("invalid_force_done", reason, key)
    if step.required:
        raise CallRefused("invalid_force_done", f"{key} is required", key)
    return Admitted(
        _make_step_ender(close, repos, step, State.FORCED, "force-done"), step
    )


def _admit_selection(close: Close, repos: Snapshot, typed: str) -> Admitted:
    """Return the effect of `sweep_selected=`, which deselects the steps not in `typed`.

    The call is refused unless the step last yielded offers every name in `typed`.
    """
    key = close.progress.last_yielded
    step = _require_yielded_judgment(close, key, "invalid_step_done")
    selectable = step.config.selects if step.config else ()
    chosen = {name.strip().removesuffix(":on") for name in typed.split(",")} - {""}
    if not selectable or not chosen <= set(selectable):
        reason = f"{key} offers {listing(selectable) or 'nothing to select'}"
        raise CallRefused("invalid_step_done", reason, key)
    end_step = _make_step_ender(close, repos, step, State.DONE, "step-done")

    def store_selection() -> None:
        """Record the steps that were not chosen, and end the step that asked."""
        others = [name for name in close.progress.deselected if name not in selectable]
        declined = [name for name in selectable if name not in chosen]
        close.progress.deselected = others + declined
        end_step()

    return Admitted(store_selection, step)


def _is_confirmable_question(close: Close, key: str) -> bool:
    """Return whether a key names a question for a person, and no step of the plan."""
    return key.startswith(_QUESTIONS) and close.plan.find(key) is None


def _admit_confirmation(close: Close, repos: Snapshot, key: str) -> Callable[[], None]:
    """Return the function that confirms a question, if it is the one last asked.

    Otherwise refuse the call.
    """
    question, _, name = key.partition(":")
    if key != close.progress.last_yielded or name not in repos:
        raise CallRefused(
            "invalid_step_done", f"{key} is not the question last asked", key
        )
    if question == "work_dropped":
        return _admit_dropping(close, repos[name], key)
    return lambda: _CONFIRMERS[question](close, name)


def _admit_dropping(
    close: Close, repo_state: RepoState, key: str
) -> Callable[[], None]:
    """Return the function that confirms that a rewrite of a branch has dropped work.

    Refuse the call if the landing has begun, if the branch has changed since the
    question, or if none of its work is left.
    """
    rewrites = pinning.dropped_pins(close.record, repo_state)
    if not rewrites:
        return lambda: None
    if not outgoing.may_confirm_dropped_work(close, repo_state):
        reason = "the landing has begun, so restore the work or abandon the close"
        raise CallRefused("invalid_step_done", reason, key)
    if outgoing.fingerprint_rewrites(rewrites) != close.progress.yielded_about:
        reason = "the branch has changed again since that question"
        raise CallRefused("invalid_step_done", reason, key)
    for each in rewrites:
        if each.is_emptied:
            reason = f"{each.pin.branch} has none of its work left"
            remedy = f"to get it back: {format_first_remedy(each.remedies)}"
            raise CallRefused("postcondition_failed", f"{reason}; {remedy}", key)
    return lambda: pinning.confirm_dropped(close, repo_state, rewrites)
