"""Work that was forked from another line than the base, and `into=LINE`."""

from landed.orchestrator.state import pinning
from landed.orchestrator.state.outcomes import CallRefused, Stuck
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.judge import lineage
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Verdict, short
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import publishes
from landed.verify.support.text import did_you_mean, listing


def refuse_wrong_base(close: Close, repo_state: RepoState) -> None:
    name = repo_state.member.name
    tip, base = repo_state.tip_to_land, repo_state.base
    if not tip or not (carried := lineage.carried_long_lived_branch(repo_state)):
        return
    line, commits = carried
    pinning.expect_parting(close, repo_state, tip.commit, commits[-1])
    cause = (
        f"{tip.name} in {name} was forked from {line}, and would carry that line's "
        f"own commits to {base}: {listing(map(short, commits), 5)}"
    )
    if not _was_forked_from(repo_state, line):
        raise Stuck(
            "WRONG_BASE",
            f"{cause}; it has commits of {base} too",
            f"a person has to say whether it is meant for {line} or for {base}, "
            "and rebase only its own commits onto that",
        )
    raise Stuck(
        "WRONG_BASE",
        cause,
        publishes(f"land {tip.name} on {line}", close.argv(f"into={line}")),
        f"to land it on {base}, rebase only its own commits onto {base}",
    )


def _was_forked_from(repo_state: RepoState, line: str) -> bool:
    tip = repo_state.tip_to_land
    return tip is not None and lineage.was_forked_from(repo_state, tip, line)


def _has_landed_work(repo_state: RepoState) -> bool:
    tip, target = repo_state.tip_to_land, repo_state.destination.places[-1].tip
    if not tip or not repo_state.judge.start_of(tip):
        return False
    return repo_state.judge.prove(tip, target).verdict is Verdict.LANDED


def admit(close: Close, repos: Snapshot, line: str) -> list[str]:
    """The repos whose base is to become this line."""
    states = list(repos.values())
    for repo_state in states:
        if isinstance(
            unreachable := repo_state.destination.places[-1].tip, LandedError
        ):
            raise unreachable
    elsewhere = [each for each in states if each.base != line]
    moving = [each.member.name for each in elsewhere if _was_forked_from(each, line)]
    if not moving and len(elsewhere) < len(states):
        return []
    lines = {name for each in states for name in each.destination.long_lived_branches}
    if line not in lines:
        reason = f"there is no line {line}{did_you_mean(line, lines)}"
    elif not moving:
        reason = f"the work was not forked from {line} alone, so its base stays"
    elif close.slot.file and line == close.slot.branch:
        reason = f"{line} is the slot's own branch"
    elif any(_has_landed_work(repos[name]) for name in close.record.worked):
        reason = "some of the work has landed already, so the base stays"
    else:
        return moving
    raise CallRefused("invalid_into", reason)


def adopt(close: Close, line: str, moving: list[RepoState]) -> None:
    """In memory only. The call's first write pins it."""
    record = close.record
    notes = [
        f"{each.member.name}: into= made {line} the base, in place of {each.base}"
        for each in moving
    ]
    bases = {**record.bases, **{each.member.name: line for each in moving}}
    into = line if moving else record.into
    close.adopt(record._replace(bases=bases, into=into, notes=[*record.notes, *notes]))


def let_go_of_the_base(close: Close, repo_state: RepoState, line: str) -> None:
    """The old base is just another branch now. If it has work, verification warns."""
    base = repo_state.base
    spent = [
        pin
        for pin in repo_state.pins
        if pin.branch == base
        and (
            pin.commit == repo_state.repo.branches.get(base)
            or repo_state.judge.has_landed(Tip(Role.PIN, base, pin.commit))
        )
    ]
    close.log("base-changed", repo=repo_state.member.name, was=base, now=line)
    close.unpin(repo_state.repo, spent)
