"""Which repos a close covers, which of them have work, and by whose rules."""

from landed.orchestrator.state.run import Run
from landed.verify.judge.repo_state import RepoState, Role, Tip
from landed.verify.proof.finding import Verdict
from landed.verify.slot.pins import Record
from landed.verify.support.threads import parallel


def widened(run: Run) -> Record:
    """The record with today's scope and work added. Nothing in it shrinks."""
    record = run.record
    states = dict(zip(run.names, run.repo_states(), strict=True))
    idle = [name for name in states if name not in record.worked]
    busy = parallel(lambda name: _has_work(states[name]), idle)
    newly_worked = [name for name, has in zip(idle, busy, strict=True) if has]
    bases = {name: states[name].base for name in states}
    own_configs = {
        name: _own_config(states[name])
        for name in states
        if name not in record.own_configs
    }
    return record._replace(
        scope=list(dict.fromkeys([*record.scope, *states])),
        worked=record.worked + newly_worked,
        branch=record.branch or run.slot.branch,
        bases={**bases, **record.bases},
        own_configs={**own_configs, **record.own_configs},
    )


def _own_config(repo_state: RepoState) -> str:
    return repo_state.own_config.text if repo_state.own_config else ""


def _has_work(repo_state: RepoState) -> bool:
    """Something is left to land, or has landed and is not stamped yet."""
    if any(_is_left_to_land(repo_state, tip) for tip in repo_state.tips):
        return True
    tip = repo_state.tip_to_land
    is_worked_branch = tip and tip.role is Role.BRANCH and repo_state.start_of(tip)
    if tip and is_worked_branch and not repo_state.is_stamped(tip):
        return True
    return bool(repo_state.dirty())


def _is_left_to_land(repo_state: RepoState, tip: Tip) -> bool:
    """An original that lags behind its remote does not make a tip into work."""
    findings = [repo_state.prove(tip, hop.tip) for hop in repo_state.destination.hops]
    if findings[-1].ok and not repo_state.start_of(tip):
        return False
    return any(
        not finding.ok and finding.verdict is not Verdict.UNKNOWN
        for finding in findings
    )
