"""What a caller may say.

Each guard either refuses, having changed nothing, or returns what to do.
"""

from collections.abc import Callable
from typing import NamedTuple

from landed.orchestrator.close import confirmations, reconfigure
from landed.orchestrator.close.arguments import Words
from landed.orchestrator.state.outcomes import CallRefused
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.required import finish
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import conflict, keep_private
from landed.verify.support.text import listing


class Admitted(NamedTuple):
    effect: Callable[[], None] = lambda: None
    provided_done: Step | None = None  # its postcondition has to hold first


def admit(close: Close, repos: Snapshot, words: Words) -> Admitted:
    _refuse_another_base(close, repos, words)
    match words.verb:
        case "step_done" if confirmations.is_question(close, words.value):
            return Admitted(confirmations.admit(close, repos, words.value))
        case "step_done":
            return _done(close, repos, words)
        case "skip_step":
            return _skip(close, repos, words.value)
        case "force_done":
            return _force(close, repos, words.value)
        case "sweep_selected":
            return _select(close, repos, words.value)
        case "reconfigure":
            return Admitted(reconfigure.admit(close, repos))
        case "keep_private" if words.value not in close.names:
            reason = f"keep_private takes one of {listing(close.names)}"
            raise CallRefused("invalid_argument", reason)
        case "keep_private":
            return Admitted(lambda: keep_private.keep(close, repos[words.value]))
        case "conflict_resolved":
            return Admitted(lambda: _carry_on(close, repos))
    return Admitted()


def _carry_on(close: Close, repos: Snapshot) -> None:
    for repo_state in repos.values():
        conflict.carry_on(close.record, repo_state)


def _refuse_another_base(close: Close, repos: Snapshot, words: Words) -> None:
    if words.base_branch in ("", words.into):
        return
    bases = sorted({repo_state.base for repo_state in repos.values()})
    if bases != [words.base_branch]:
        reason = f"the base is {listing(bases)}, not {words.base_branch}"
        raise CallRefused("base_mismatch", f"{reason}; only landed.toml sets it")


def _yielded(close: Close, key: str) -> Step | str:
    """The judgment last given to the caller, or why `key` is not that."""
    plan, last = close.plan, close.progress.last_yielded
    named = [step for step in plan.steps if key in (step.key, step.name)]
    if not all(step.is_judgment for step in named):
        return f"{key} is mechanical: the close runs it and records how it ended"
    if not last:
        return "no step has been yielded"
    step = plan.find(key)
    if not step or key != last:
        return f"the step last yielded is {last}, not {key}"
    return step


def _ending(
    close: Close,
    repos: Snapshot,
    step: Step,
    state: State,
    event: str,
    produced: int = 0,
) -> Callable[[], None]:
    # Repeating an answer is harmless, but must not vouch for work changed since.
    is_repeated = close.progress.of(step.key).state not in (
        State.PENDING,
        State.SKIPPED_ERROR,
    )

    def effect() -> None:
        if not is_repeated:
            finish(close, repos, step, state, produced=produced)
            close.log(event, step.key, produced=produced)

    return effect


def _skip(close: Close, repos: Snapshot, key: str) -> Admitted:
    step = _yielded(close, key)
    if isinstance(step, str):
        raise CallRefused("invalid_skip", step, key)
    if step.required or not step.config:
        raise CallRefused("invalid_skip", f"{key} is required", key)
    return Admitted(_ending(close, repos, step, State.SKIPPED, "step-skipped"))


def _done(close: Close, repos: Snapshot, words: Words) -> Admitted:
    key = words.value
    step = _yielded(close, key)
    if isinstance(step, str):
        raise CallRefused("invalid_step_done", step, key)
    if objection := _objection(close, step, words):
        raise CallRefused("invalid_step_done", f"{key} {objection}", key)
    effect = _ending(close, repos, step, State.DONE, "step-done", words.produced or 0)
    return Admitted(effect, step)


def _objection(close: Close, step: Step, words: Words) -> str | None:
    state = close.progress.of(step.key)
    if not step.config:
        return None
    if step.config.selects:
        return "is answered with sweep_selected="
    if state.state is State.PENDING and not state.attempts:
        return "has to be done again, and has not been yielded since"
    if step.config.produced and words.produced is None:
        return "needs produced=N, the number of its findings, which may be 0"
    return None


def _force(close: Close, repos: Snapshot, key: str) -> Admitted:
    step = close.plan.find(key)
    failed = close.progress.of(key).state is State.SKIPPED_ERROR
    if not step or not (failed or key == close.progress.last_yielded):
        reason = f"{key} is neither the step last yielded nor one that failed"
        raise CallRefused("invalid_force_done", reason, key)
    if step.required:
        raise CallRefused("invalid_force_done", f"{key} is required", key)
    return Admitted(_ending(close, repos, step, State.FORCED, "force-done"), step)


def _select(close: Close, repos: Snapshot, typed: str) -> Admitted:
    key = close.progress.last_yielded
    step = _yielded(close, key)
    if isinstance(step, str):
        raise CallRefused("invalid_step_done", step, key)
    offered = step.config.selects if step.config else ()
    chosen = {name.strip().removesuffix(":on") for name in typed.split(",")} - {""}
    if not offered or not chosen <= set(offered):
        reason = f"{key} offers {listing(offered) or 'nothing to select'}"
        raise CallRefused("invalid_step_done", reason, key)
    end = _ending(close, repos, step, State.DONE, "step-done")

    def effect() -> None:
        others = [name for name in close.progress.deselected if name not in offered]
        declined = [name for name in offered if name not in chosen]
        close.progress.deselected = others + declined
        end()

    return Admitted(effect, step)
