"""What a close has put on the base, for the worklog. `landed revert` goes by it."""

import contextlib
from collections.abc import Mapping
from typing import NamedTuple

from landed.orchestrator.state import untested
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import Verdict
from landed.verify.releases.landed_commits import landed_as
from landed.verify.slot.original import find_original
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError


class LandedWork(NamedTuple):
    """Each field is by the repo's name. The first two have only repos with work."""

    landed: dict[str, Oid]  # the commit that brought the work
    commits: dict[str, list[Oid]]  # all that it came as, oldest first
    bases: dict[str, str]
    originals: dict[str, str]


def read(repos: Mapping[str, RepoState]) -> LandedWork:
    """Return what has landed of these repos' work. What cannot be read is left out."""
    work = LandedWork({}, {}, {}, {})
    for name, state in repos.items():
        work.originals[name] = str(state.original.path)
        with contextlib.suppress(LandedError):
            work.bases[name] = state.base
            finding = untested.landed_finding(state)
            if finding is None or finding.verdict is not Verdict.LANDED:
                continue
            work.landed[name] = finding.landing or state.destination.target
            work.commits[name] = landed_as(state.judge, state.store, finding)
    return work


def originals_of(slot: Slot) -> dict[str, str]:
    """Return the path of each repo's original, for those that can be told."""
    paths = {}
    for name, repo in slot.repos.items():
        with contextlib.suppress(LandedError):
            paths[name] = str(find_original(repo, in_slot=bool(slot.file)).path)
    return paths
