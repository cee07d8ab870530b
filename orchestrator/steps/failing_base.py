"""After a required command has failed: does it fail on the base alone, too?

If so, the work is not to blame, and its close waits for the base to be mended. What the
base did is kept for each tree, so that many closes cost one run of it.
"""

import contextlib
import dataclasses
import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from landed.orchestrator.state import files, logs
from landed.orchestrator.state.outcomes import BASE_FAILING
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.required import Candidate
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import candidate as candidates
from landed.orchestrator.steps import staged_run
from landed.orchestrator.steps.commands import CommandFailed
from landed.orchestrator.steps.facts import RepoFacts
from landed.orchestrator.steps.staged_run import FailedInStaging, StepFailure
from landed.verify.proof.finding import short_id
from landed.verify.receipts import demands
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import AdvicePart, advice_in_parts
from landed.verify.support.text import listing

_STORED_AS = "base-1"  # in the folder of logs; the number is the format's version


def explain_failure(
    close: Close,
    facts: Mapping[str, RepoFacts],
    candidate: Candidate,
    steps: Sequence[Step],
    failure: StepFailure,
    retest_before: float,
) -> StepFailure:
    """Return the failure as BASE_FAILING if the base fails too, and else as it is.

    This may run the steps on the base. `steps` are those that were run, in order. A
    result of the base that was stored before the time `retest_before` is not trusted.
    """
    step = failure.step
    if step.is_judgment or not _has_run_and_failed(failure):
        return failure
    without_work = {name: _without_work(repo) for name, repo in facts.items()}
    base = candidates.choose(without_work, {})
    if not _is_another_state(facts, candidate, base) or _has_receipt(facts, step):
        return failure

    needed = [each for each in steps[: steps.index(step) + 1] if not each.is_judgment]
    stored = logs.log_path(_STORED_AS, _identity(close, facts, base, needed))
    log = logs.log_path(close.record.close, step.key)
    cause = _read_result(stored, retest_before)
    if cause is None:
        cause = _run_on_the_base(close, without_work, base, needed, stored)
    if not cause:
        return failure
    with contextlib.suppress(OSError):
        shutil.copyfile(stored, log)
    close.log("base-failing", step.key, commits=dict(base.commits))
    return failure._replace(error=_error_for(base, failure, cause))


def _has_run_and_failed(failure: StepFailure) -> bool:
    """Return True if the step's command itself exited with an error, or timed out.

    It is False if that could not start or changed files, or `setup` or staging failed.
    """
    error = failure.error
    return isinstance(error, CommandFailed) and error.cause.startswith(
        ("exit_", "timeout")
    )


def _without_work(repo: RepoFacts) -> RepoFacts:
    """Return a repo's facts as they would be if it had no work."""
    return dataclasses.replace(
        repo, has_work=False, plan=None, needs_rebase=False, tested_as=None
    )


def _is_another_state(
    facts: Mapping[str, RepoFacts], candidate: Candidate, base: Candidate
) -> bool:
    """Return whether a run on `base` would test other trees than `candidate` has.

    It is False if a base is not known, or if some repo's work is pushed already.
    """
    if any(repo.has_work and not repo.is_left_to_push for repo in facts.values()):
        return False
    return base.trees.keys() == candidate.trees.keys() and base.trees != candidate.trees


def _has_receipt(facts: Mapping[str, RepoFacts], step: Step) -> bool:
    """Return whether a receipt shows that the step has passed on the base's tree.

    For a step of the whole slot, every repo's base has to have one.
    """
    if step.repo and step.repo not in facts:
        return False
    for repo in [facts[step.repo]] if step.repo else facts.values():
        state, own = repo.state, repo.state.own_config_on_the_base
        assert repo.base
        wanted = demands.list_demands(state.slot, repo.name, state.slot.config, own)
        unmet = demands.unmet_before_push(
            state.slot, repo.name, own, state.store, repo.base
        )
        if step.key not in {each.key for each in wanted} - {each.key for each in unmet}:
            return False
    return True


def _identity(
    close: Close, facts: Mapping[str, RepoFacts], base: Candidate, steps: Sequence[Step]
) -> str:
    """Return a digest of all that a run on the base depends on, but for the machine."""
    families = {str(repo.state.original.path.parent) for repo in facts.values()}
    commands = [(step.repo, step.config) for step in steps]
    trees = sorted(base.staged_trees.items())
    run = (sorted(families), trees, commands, close.slot.config.setup)
    return hashlib.sha256(ascii(run).encode()).hexdigest()[:32]


def _read_result(log: Path, retest_before: float) -> str | None:
    """Return why the base failed, or "" if it passed, or None if that is not known."""
    result = log.with_suffix(".json")
    try:
        if result.stat().st_mtime < retest_before:
            return None
        return str(json.loads(result.read_bytes())["cause"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _run_on_the_base(
    close: Close,
    facts: Mapping[str, RepoFacts],
    base: Candidate,
    steps: Sequence[Step],
    stored: Path,
) -> str:
    """Run the steps once on the base, and return why the last one failed, or "".

    If one before it fails, or it cannot run, nothing is known against the base.
    """
    log = logs.log_path(close.record.close, steps[-1].key)
    with logs.set_aside(log):
        failure = staged_run.run(close, facts, base, dict.fromkeys(steps, 1)).failure
        cause = ""
        if failure and failure.step == steps[-1] and _has_run_and_failed(failure):
            cause = failure.error.cause
        with contextlib.suppress(OSError):  # it costs the next close another run
            if cause:
                log.replace(stored)
            result = json.dumps({"cause": cause}).encode()
            files.replace(stored.with_suffix(".json"), result)
    return cause


def _error_for(base: Candidate, failure: StepFailure, cause: str) -> LandedError:
    """Return the error that says which bases fail, and that the work may wait."""
    step, commits = failure.step, base.staged_commits
    names = [step.repo] if step.repo in commits else list(commits)
    bases = listing(f"{name} at {short_id(commits[name])}" for name in names)
    mend_the_base = AdvicePart(
        "the base has to be mended first, unless the cause is this machine. Leave "
        "this work as it is, or add the fix to it"
    )
    retest = AdvicePart(
        "To test the base afresh and go on with every close that waits, run",
        (("landed", "close", "--all"),),
    )
    hints = failure.error.hints if isinstance(failure.error, FailedInStaging) else []
    return CommandFailed(
        f"{BASE_FAILING}: it also fails without this work, on the base of {bases}: "
        f"{cause}",
        advice_in_parts(mend_the_base, retest, *hints),
    )
