"""The one answer that a call gives, and what is recorded with it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from landed.orchestrator.protocol.outcomes import Ask, Refused, Wait
from landed.orchestrator.protocol.status import summarise
from landed.orchestrator.state import failures, pinning
from landed.orchestrator.state.plan import plan
from landed.orchestrator.state.progress import ATTEMPTS, Ending, State
from landed.orchestrator.state.run import Run
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import Remedy
from landed.verify.support.text import escape
from landed.verify.verification.report import Status
from landed.verify.verification.verifier import Passed

# Of an answer, the progress file takes this much. It has a size limit.
_RECORDED_KEYS = 40
_RECORDED_CHARACTERS = 2000


class Answer(NamedTuple):
    keys: dict[str, str]
    exit_code: int = 0
    remedies: Sequence[Sequence[Remedy]] = ()  # those of each FAILURE_n

    def adding(self, more: Mapping[str, str]) -> "Answer":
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


def _warnings(run: Run, *first: str) -> dict[str, str]:
    try:
        is_edited = run.slot.config_on_disk().text != run.slot.config.text
    except Problem:
        is_edited = True
    warnings = [*first, *run.warnings]
    if is_edited:
        warnings.append(
            "landed.toml has been edited since the close began; "
            f"to adopt it: {run.again('reconfigure=yes')}"
        )
    return numbered("WARNING", filter(None, [*warnings, run.log.warning]))


def _record(run: Run, keys: dict[str, str]) -> None:
    brief = [*list(keys)[:_RECORDED_KEYS], "NEXT"]
    run.progress.answer = {
        key: escape(keys[key])[:_RECORDED_CHARACTERS] for key in brief
    }
    run.save()


def refused(refusal: Refused, last_yielded: str, again: str) -> Answer:
    keys = {
        "ACTION": "error",
        "ERROR": refusal.code,
        "REASON": refusal.reason,
        "LAST_YIELDED": last_yielded,
        "NEXT": again,
    }
    return Answer(keys, 2)


def question(run: Run, ask: Ask) -> Answer:
    run.progress.last_yielded, run.progress.yielded_about = ask.step, ask.about
    if ask.context:
        head = {"ACTION": "user_input", "CONTEXT": ask.context}
        reply = ["conflict_resolved=yes"] if ask.context == "rebase_conflict" else []
    elif isinstance(ask, Wait):
        run.progress.steps.pop(ask.step, None)
        head, reply = {"ACTION": ask.step, "WAITING": "yes"}, []
    else:
        head, reply = _yielding(run, ask.step), _reply(ask)
    keys = {**head, "STEP": ask.step, "PROMPT": ask.prompt}
    if repo := ask.step.partition(":")[2]:
        keys |= {"REPO": repo, "REPO_PATH": str(run.slot.repos[repo].path)}
    keys |= {**ask.keys, **_warnings(run), "NEXT": run.again(*reply)}
    _record(run, keys)
    return Answer(keys)


def _yielding(run: Run, key: str) -> dict[str, str]:
    """Count one more yield of a judgment. After too many it is a person's."""
    state = run.progress.steps[key] = run.progress.of(key)
    state.state = State.PENDING
    state.attempts += 1
    if state.attempts <= ATTEMPTS:
        return {"ACTION": key}
    return {
        "ACTION": "user_input",
        "CONTEXT": "step_failed",
        "ATTEMPTS": str(state.attempts - 1),
        "REASON": "it was yielded and not answered; ask a person",
    }


def _reply(ask: Ask) -> list[str]:
    if items := ask.keys.get("ITEMS"):
        return [f"sweep_selected={items.replace(':on', '')}"]
    count = ["produced=0"] if "PRODUCED" in ask.keys else []
    return [f"step_done={ask.step}", *count]


def failure(run: Run, problems: Sequence[Problem]) -> Answer:
    times = failures.count(run, problems)
    run.log("gate-failed", failures=[each.cause for each in problems], times=times)
    keys = {"ACTION": "verify_recover", "VERIFIED": "no"}
    if times >= ATTEMPTS:
        keys["ACTION"] = "blocked"
        keys["REASON"] = (
            "the same failure has come three times; ask a person, then call again"
        )
    remedies = [problem.remedies or (run.call_again(),) for problem in problems]
    for n, (problem, choices) in enumerate(zip(problems, remedies, strict=True), 1):
        keys |= {f"FAILURE_{n}": problem.cause, f"REMEDY_{n}": str(choices[0])}
        if choices[0].commands:
            keys[f"EFFECT_{n}"] = f"{choices[0].effect}: {choices[0].says}"
        keys |= numbered(f"CHOICE_{n}", map(_described, choices[1:]))
    keys |= {**_warnings(run), "NEXT": run.again()}
    _record(run, keys)
    return Answer(keys, 1, remedies)


def _described(remedy: Remedy) -> str:
    return (
        f"{remedy.effect}: {remedy.says}: {remedy}" if remedy.commands else remedy.says
    )


def _end(run: Run, how: Ending) -> None:
    """The progress goes first: whoever finds the pins gone must find the ending."""
    progress, record = run.progress, run.record
    progress.ended = how
    progress.answer = {}
    progress.worked = record.worked
    progress.notes = record.notes
    plain_plan = plan(run.slot, record.worked, {}, record.mode)
    progress.own_configs = {} if run.plan == plain_plan else dict(record.own_configs)
    progress.mode = record.mode
    run.save()


def _chosen_bases(run: Run) -> dict[str, str]:
    """Those that `into=` set. A later call finds the others afresh."""
    slots_base = run.slot.file.base if run.slot.file else None
    return {
        repo_state.member.name: repo_state.base
        for repo_state in run.repo_states()
        if repo_state.base not in (repo_state.destination.trunk, slots_base)
    }


def complete(run: Run, passed: Passed) -> Answer:
    """Only a passing verification can be turned into this answer."""
    progress = run.progress
    progress.tips = run.tips(run.names)
    progress.bases = _chosen_bases(run)
    _end(run, Ending.COMPLETE)
    pinning.release(run)
    run.log("complete")
    keys = {"ACTION": "complete", "VERIFIED": "yes"}
    for state in (State.SKIPPED, State.SKIPPED_ERROR, State.FORCED):
        keys[state.upper()] = ",".join(progress.having(state))
    if run.slot.location.archived:
        keys["ARCHIVED"] = str(run.slot.root)
    warned = [
        f"{check}; cure: {check.cure}" for check in passed.report.having(Status.WARN)
    ]
    keys |= _warnings(run, *run.record.notes, *warned)
    keys |= numbered("SUMMARY", summarise(run.plan, progress).rows)
    return Answer(keys)


def abandoned(run: Run, reason: str) -> Answer:
    _end(run, Ending.ABANDONED)
    refs = pinning.release(run, keep=True)
    run.log("abandoned", reason=reason, refs=refs)
    keys = {"ACTION": "abandoned", "VERIFIED": "no", "REASON": reason}
    return Answer(keys | numbered("KEPT", refs) | numbered("WARNING", run.warnings), 1)


def would(run: Run, things: list[str]) -> Answer:
    keys = {"ACTION": "dry_run", **numbered("WOULD", things), "NEXT": run.again()}
    return Answer(keys)
