"""The one answer that a call gives, and what is recorded with it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from landed.orchestrator.close.status import summarise
from landed.orchestrator.queue.turn import Waiting
from landed.orchestrator.state import failures, snapshot
from landed.orchestrator.state.outcomes import Ask, CallRefused, LoggedFailure, Wait
from landed.orchestrator.state.progress import ATTEMPTS, Ending, State
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy
from landed.verify.support.text import escape
from landed.verify.verification.report import Status
from landed.verify.verification.verifier import Passed

# Of an answer, the progress file takes this much. It has a size limit.
_RECORDED_KEYS = 40
_RECORDED_CHARACTERS = 2000


class CloseAnswer(NamedTuple):
    keys: dict[str, str]
    exit_code: int = 0
    remedies: Sequence[Sequence[Remedy]] = ()  # those of each FAILURE_n

    def adding(self, more: Mapping[str, str]) -> "CloseAnswer":
        """NEXT stays the last key."""
        keys = {**self.keys, **more}
        if "NEXT" in keys:
            keys["NEXT"] = keys.pop("NEXT")
        return self._replace(keys=keys)

    def as_json(self) -> dict[str, object]:
        remedies = [
            {"failure": number, **remedy.as_json()}
            for number, choices in enumerate(self.remedies, 1)
            for remedy in choices
        ]
        more = {"remedies": remedies} if remedies else {}
        return {"schema": 1, **self.keys, **more}


def numbered(key: str, values: Iterable[object]) -> dict[str, str]:
    return {f"{key}_{n}": str(value) for n, value in enumerate(values, 1)}


def _warnings(close: Close, *first: str) -> dict[str, str]:
    warnings = [*first, *close.warnings, *close.config_warnings, close.log.warning]
    return numbered("WARNING", filter(None, warnings))


def _record(close: Close, keys: dict[str, str]) -> None:
    brief = [*list(keys)[:_RECORDED_KEYS], "NEXT"]
    close.progress.answer = {
        key: escape(keys[key])[:_RECORDED_CHARACTERS] for key in brief
    }
    close.save()


def refused(refusal: CallRefused, last_yielded: str, again: str) -> CloseAnswer:
    keys = {
        "ACTION": "error",
        "ERROR": refusal.code,
        "REASON": refusal.reason,
        "LAST_YIELDED": last_yielded,
        "NEXT": again,
    }
    return CloseAnswer(keys, 2)


def question(close: Close, ask: Ask) -> CloseAnswer:
    close.progress.last_yielded, close.progress.yielded_about = ask.step, ask.about
    if ask.context:
        close.log("person-asked", ask.step, context=ask.context, prompt=ask.prompt)
        head = {"ACTION": "user_input", "CONTEXT": ask.context}
        reply = ["conflict_resolved=yes"] if ask.context == "rebase_conflict" else []
    elif isinstance(ask, Wait):
        close.progress.steps.pop(ask.step, None)
        head, reply = {"ACTION": ask.step, "WAITING": "yes"}, []
    else:
        head, reply = _yielding(close, ask.step), _reply(ask)
    keys = {**head, "STEP": ask.step, "PROMPT": ask.prompt}
    if repo := ask.step.partition(":")[2]:
        keys |= {"REPO": repo, "REPO_PATH": str(close.slot.repos[repo].path)}
    keys |= {**ask.keys, **_warnings(close), "NEXT": close.again(*reply)}
    _record(close, keys)
    return CloseAnswer(keys)


def await_turn(close: Close, waiting: Waiting) -> CloseAnswer:
    """It has no STEP, as there is nothing to do, and no WAITING, so no agent stops."""
    holder, process = waiting.ahead[0], {}
    if waiting.holder_pid:
        holder += f" (process {waiting.holder_pid})"
        process["HOLDER_PID"] = str(waiting.holder_pid)
    keys = {
        "ACTION": "await_turn",
        "AHEAD": str(len(waiting.ahead)),
        "BEHIND": waiting.ahead[0],
        "WAITED": f"{waiting.seconds:.0f}",
        **process,
        "PROMPT": f"It is the turn of {holder}. Call again to wait for yours.",
        **_warnings(close),
        "NEXT": close.again(),
    }
    close.log("turn-awaited", ahead=len(waiting.ahead), seconds=round(waiting.seconds))
    _record(close, keys)
    return CloseAnswer(keys)


def _yielding(close: Close, key: str) -> dict[str, str]:
    """Count one more yield of a judgment. After too many it is a person's."""
    state = close.progress.steps[key] = close.progress.of(key)
    state.state = State.PENDING
    state.attempts += 1
    if state.attempts <= ATTEMPTS:
        return {"ACTION": key}
    return {
        "ACTION": "user_input",
        "CONTEXT": "step_failed",
        "ATTEMPTS": str(state.attempts - 1),
        "REASON": "it was asked for and not answered, so a person has to decide",
    }


def _reply(ask: Ask) -> list[str]:
    if items := ask.keys.get("ITEMS"):
        return [f"sweep_selected={items.replace(':on', '')}"]
    count = ["produced=0"] if "PRODUCED" in ask.keys else []
    return [f"step_done={ask.step}", *count]


def failure(close: Close, problems: Sequence[LandedError]) -> CloseAnswer:
    times = failures.count(close, problems)
    close.log("gate-failed", failures=[each.cause for each in problems], times=times)
    keys = {"ACTION": "verify_recover", "VERIFIED": "no"}
    if times >= ATTEMPTS:
        keys["ACTION"] = "blocked"
        keys["REASON"] = (
            "the same failure has come three times; a person has to look at it"
        )
    remedies = [problem.remedies or (close.call_again(),) for problem in problems]
    for n, (problem, choices) in enumerate(zip(problems, remedies, strict=True), 1):
        keys |= {f"FAILURE_{n}": problem.cause, f"REMEDY_{n}": str(choices[0])}
        if isinstance(problem, LoggedFailure):
            keys[f"LOG_{n}"] = str(problem.log)
        if choices[0].commands:
            keys[f"EFFECT_{n}"] = f"{choices[0].effect}: {choices[0].says}"
        keys |= numbered(f"CHOICE_{n}", map(_described, choices[1:]))
    keys |= {**_warnings(close), "NEXT": close.again()}
    _record(close, keys)
    return CloseAnswer(keys, 1, remedies)


def _described(remedy: Remedy) -> str:
    return (
        f"{remedy.effect}: {remedy.says}: {remedy}" if remedy.commands else remedy.says
    )


def _chosen_bases(close: Close, repos: Snapshot) -> dict[str, str]:
    """Those that `into=` set. A later call finds the others afresh."""
    slots_base = close.slot.file.base if close.slot.file else None
    return {
        repo_state.member.name: repo_state.base
        for repo_state in repos.values()
        if repo_state.base not in (repo_state.destination.trunk, slots_base)
    }


def complete(close: Close, repos: Snapshot, passed: Passed) -> CloseAnswer:
    """Only a passing verification can be turned into this answer."""
    progress = close.progress
    progress.tips = snapshot.tips(repos.values())
    progress.bases = _chosen_bases(close, repos)
    close.end(Ending.COMPLETE)
    close.release()
    close.log("complete")
    keys = {"ACTION": "complete", "VERIFIED": "yes"}
    for state in (State.SKIPPED, State.SKIPPED_ERROR, State.FORCED):
        keys[state.upper()] = ",".join(progress.having(state))
    if close.slot.location.archived:
        keys["ARCHIVED"] = str(close.slot.root)
    warned = [
        f"{check}; cure: {check.cure}" for check in passed.report.having(Status.WARN)
    ]
    warned += [
        f"{name} reached no remote: its work is only in {repos[name].original.path}"
        for name in close.record.worked or repos
        if not repos[name].destination.source
    ]
    keys |= _warnings(close, *close.record.notes, *warned)
    keys |= numbered("SUMMARY", summarise(close.plan, progress).rows)
    return CloseAnswer(keys)


def abandoned(close: Close, reason: str) -> CloseAnswer:
    close.end(Ending.ABANDONED)
    refs = close.release(keep=True)
    close.log("abandoned", reason=reason, refs=refs)
    keys = {"ACTION": "abandoned", "VERIFIED": "no", "REASON": reason}
    return CloseAnswer(
        keys | numbered("KEPT", refs) | numbered("WARNING", close.warnings), 1
    )


def would(close: Close, things: list[str]) -> CloseAnswer:
    keys = {"ACTION": "dry_run", **numbered("WOULD", things), "NEXT": close.again()}
    return CloseAnswer(keys)
