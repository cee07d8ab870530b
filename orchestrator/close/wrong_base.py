"""Work that was forked from another long-lived branch than the base, and `into=`."""

from landed.orchestrator.state import pinning
from landed.orchestrator.state.outcomes import CallRefused, Stuck
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.judge import lineage
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Verdict, short_id
from landed.verify.records import branch_base
from landed.verify.records.pins import Record
from landed.verify.support.remedy import publishes
from landed.verify.support.text import did_you_mean, listing


def refuse_wrong_base(close: Close, repo_state: RepoState) -> None:
    """Raise WRONG_BASE if the work was forked from another long-lived branch."""
    _refuse_to_carry_another_branch(close, repo_state)
    _ask_which_base_is_meant(close, repo_state)


def _ask_which_base_is_meant(close: Close, repo_state: RepoState) -> None:
    """Raise WRONG_BASE if only the reflog says that the work is for another branch.

    It could land on either, so nothing is asked once somebody has named its base.
    """
    tip, base, slot_file = repo_state.tip_to_land, repo_state.base, close.slot.file
    if not tip or close.record.into == base or (slot_file and slot_file.base):
        return
    if repo_state.judge.recorded_base(tip) == base:
        return
    source = lineage.other_branch_created_from(repo_state)
    if not source:
        return
    raise Stuck(
        "WRONG_BASE",
        f"{tip.name} in {repo_state.member.name} was created from {source}, "
        f"and this close would land it on {base}",
        f"decide which it is meant for, and call the close with into={source} or "
        f"into={base}",
        publishes(f"land {tip.name} on {source}", close.next_argv(f"into={source}")),
        publishes(f"land {tip.name} on {base}", close.next_argv(f"into={base}")),
    )


def _refuse_to_carry_another_branch(close: Close, repo_state: RepoState) -> None:
    """Raise WRONG_BASE if the work would carry another long-lived branch's commits."""
    name = repo_state.member.name
    tip, base = repo_state.tip_to_land, repo_state.base
    if not tip or not (carried := lineage.carried_long_lived_branch(repo_state)):
        return
    source, commits = carried
    pinning.expect_rebase_leaving_out(close, repo_state, tip.commit, commits[-1])
    cause = (
        f"{tip.name} in {name} was forked from {source}, and would carry its "
        f"own commits to {base}: {listing(map(short_id, commits), 5)}"
    )
    if not _was_forked_from(repo_state, source):
        raise Stuck(
            "WRONG_BASE",
            f"{cause}; it has commits of {base} too",
            f"a person has to say whether it is meant for {source} or for {base}, "
            "and rebase only its own commits onto that",
        )
    if repo_state.judge.recorded_base(tip) == base:  # and since rebased, by habit
        raise Stuck(
            "WRONG_BASE",
            cause,
            f"it was made for {base}, so rebase only its own commits onto {base}, or "
            "reset it to an entry of its reflog",
        )
    raise Stuck(
        "WRONG_BASE",
        cause,
        publishes(f"land {tip.name} on {source}", close.next_argv(f"into={source}")),
        f"to land it on {base}, rebase only its own commits onto {base}",
    )


def _was_forked_from(repo_state: RepoState, branch: str) -> bool:
    """Return whether the repo's work was forked from this long-lived branch alone."""
    tip = repo_state.tip_to_land
    return tip is not None and lineage.was_forked_from(repo_state, tip, branch)


def _has_landed_work(repo_state: RepoState) -> bool:
    """Return whether the repo has work, and the last destination has all of it."""
    tip, last = repo_state.tip_to_land, repo_state.destination.places[-1]
    if not tip or not repo_state.judge.work_start(tip):
        return False
    return repo_state.judge.prove_arrival(tip, last).verdict is Verdict.LANDED


def admit_into(close: Close, repos: Snapshot, new_base: str) -> list[RepoState]:
    """List the repos whose base `into=` changes, or refuse the call.

    The list is empty if that is the work's base already.
    """
    states = list(repos.values())
    for repo_state in states:
        repo_state.destination.places[-1].require_commit()
    elsewhere = [each for each in states if each.base != new_base]
    moving = [each for each in elsewhere if _was_forked_from(each, new_base)]
    if not moving and len(elsewhere) < len(states):
        return []
    known = {name for each in states for name in each.destination.long_lived_branches}
    if new_base not in known:
        reason = (
            f"no long-lived branch is called {new_base}{did_you_mean(new_base, known)}"
        )
    elif not moving:
        reason = f"the work was not forked from {new_base} alone, so its base stays"
    elif close.slot.file and new_base == close.slot.branch:
        reason = f"{new_base} is the slot's own branch"
    elif any(_has_landed_work(repos[name]) for name in close.record.worked):
        reason = "some of the work has landed already, so the base stays"
    else:
        return moving
    raise CallRefused("invalid_into", reason)


def with_new_base(record: Record, new_base: str, moving: list[RepoState]) -> Record:
    """Return the record with a new base for these repos, and a note for each.

    Nothing is stored. The call's first write does that.
    """
    notes = [
        f"{each.member.name}: into= made {new_base} the base, in place of {each.base}"
        for each in moving
    ]
    bases = {**record.bases, **{each.member.name: new_base for each in moving}}
    return record._replace(bases=bases, into=new_base, notes=[*record.notes, *notes])


def correct_the_recorded_base(repo_state: RepoState, new_base: str) -> None:
    """Record the new base for the work's branch, if it was made for another.

    Otherwise other commands would go on judging it against the old one.
    """
    tip = repo_state.tip_to_land
    if tip and repo_state.judge.recorded_base(tip):
        key, value = branch_base.key_for(tip.name), branch_base.value_for(new_base)
        repo_state.repo.git("config", "--local", key, value)


def unpin_the_old_base(close: Close, repo_state: RepoState, new_base: str) -> None:
    """Delete the pins of a repo's old base that keep nothing, and log the change.

    The old base is just another branch now. If it has work, verification warns. Those
    are the pins at its present tip, and those whose work has landed. `new_base` only
    appears in the worklog.
    """
    base = repo_state.base
    needless = [
        pin
        for pin in repo_state.pins
        if pin.branch == base
        and (
            pin.commit == repo_state.repo.branches.get(base)
            or repo_state.judge.has_landed(Tip(Role.PIN, base, pin.commit))
        )
    ]
    close.log("base-changed", repo=repo_state.member.name, was=base, now=new_base)
    close.unpin(repo_state.repo, needless)
