"""Naming what a task's earlier closes landed, and the base has lost since.

A close judges only the work since the last one. So when a task is reverted, and then
restored or continued, its close can be complete while older work of it is still gone.
"""

import contextlib
from collections.abc import Iterator, Sequence

from landed.orchestrator.state import worklog
from landed.orchestrator.state.landed_work import LandedWork
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import Verdict, short_id
from landed.verify.remedies.checkouts import BranchCheckout
from landed.verify.support.errors import LandedError
from landed.verify.support.shell import command
from landed.verify.support.text import listing


def warnings_of_reverted(close: Close, repos: Snapshot, now: LandedWork) -> list[str]:
    """List a warning for each earlier landing of this task that stands reverted.

    `now` is what this close has landed. What the task took back itself is left out.
    """
    warnings: list[str] = []
    for name, commits in now.commits.items():
        with contextlib.suppress(LandedError):
            landings = _earlier_landings(close, name, now)
            # A merge of the base only passes on a revert that somebody else made.
            own = {
                commit
                for commit in set(commits).union(*landings)
                if len(repos[name].store.commit(commit).parents) < 2
            }
            for landing in landings:
                warnings += _warning(repos[name], landing, own)
    return list(dict.fromkeys(warnings))


def _earlier_landings(close: Close, name: str, now: LandedWork) -> list[list[Oid]]:
    """List the commits that each earlier close of this task has landed in a repo."""
    slot, first_commit = close.slot, now.began_with.get(name)
    if not first_commit or slot.branch in (None, now.bases[name]):
        return []  # each close of a base is a task of its own
    asked = {"event": "complete", "slot": slot.location.home, "branch": slot.branch}
    return [
        row["commits"][name]
        for row in worklog.events(asked, None, None, None)
        if row["close"] != close.record.close
        and row.get("began_with", {}).get(name) == first_commit
        and row.get("commits", {}).get(name)
    ]


def _warning(state: RepoState, landing: Sequence[Oid], own: set[Oid]) -> Iterator[str]:
    """Yield a warning if a commit that is not among `own` has reverted a landing."""
    start, end = state.store.first_parent(landing[0]), landing[-1]
    target = state.judge.long_lived_tip(state.base)
    finding = state.judge.prove_content(end, target, since=start)
    undoer = finding.reverted_by
    if finding.verdict is not Verdict.REVERTED or not undoer or undoer in own:
        return
    checkout = BranchCheckout(state.repo.path, state.branch or state.base)
    restore = command(*checkout.restore_command(start, end, target))
    yield (
        f"{state.member.name}: {state.base} still lacks what an earlier close of "
        f"{checkout.branch} landed in {listing(finding.missing, 3)}, as "
        f"{short_id(undoer)} reverted it; if that is wanted too, run this and close "
        f"again: {restore}"
    )
