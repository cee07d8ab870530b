"""Questions that only a person should answer, and what confirming them does."""

from collections.abc import Callable

from landed.orchestrator.publish import carrying, hazards, outgoing, undoing
from landed.orchestrator.state import pinning
from landed.orchestrator.state.outcomes import CallRefused
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.judge.repo_state import RepoState
from landed.verify.support.remedy import first_remedy_of

_CONFIRMERS = {
    "undoes_work": undoing.confirm,
    "carries_branch": carrying.confirm,
    "hazard": hazards.confirm,
}
_QUESTIONS = tuple(f"{question}:" for question in ("work_dropped", *_CONFIRMERS))


def is_question(close: Close, key: str) -> bool:
    return key.startswith(_QUESTIONS) and close.plan.find(key) is None


def admit(close: Close, repos: Snapshot, key: str) -> Callable[[], None]:
    question, _, name = key.partition(":")
    if key != close.progress.last_yielded or name not in repos:
        raise CallRefused(
            "invalid_step_done", f"{key} is not the step last yielded", key
        )
    if question == "work_dropped":
        return _admit_dropping(close, repos[name], key)
    return lambda: _CONFIRMERS[question](close, name)


def _admit_dropping(
    close: Close, repo_state: RepoState, key: str
) -> Callable[[], None]:
    rewrites = pinning.dropped(close.record, repo_state)
    if not rewrites:
        return lambda: None
    if not outgoing.may_be_rewritten(close, repo_state):
        reason = "the landing has begun, so restore the work or abandon the close"
        raise CallRefused("invalid_step_done", reason, key)
    if outgoing.fingerprint(rewrites) != close.progress.yielded_about:
        reason = "the branch has changed again since that question"
        raise CallRefused("invalid_step_done", reason, key)
    for each in rewrites:
        if each.emptied:
            reason = f"{each.pin.branch} has none of its work left"
            cure = f"to get it back: {first_remedy_of(each.remedies)}"
            raise CallRefused("postcondition_failed", f"{reason}; {cure}", key)
    return lambda: pinning.confirm(close, repo_state, rewrites)
