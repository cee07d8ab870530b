"""What a close has put on the base, for the worklog. `landed revert` goes by it."""

import contextlib
from collections.abc import Container, Mapping
from typing import NamedTuple

from landed.orchestrator.state import scope, untested
from landed.orchestrator.state.stored import Close
from landed.verify.git.message import Message
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.records.claims import skip_stamps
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
    made_elsewhere: dict[
        str, list[Oid]
    ]  # those of `commits` that the task did not make
    # The first commit made on the task's branch. It tells tasks of one name apart.
    began_with: dict[str, Oid]


def has_had_work(close: Close, state: RepoState) -> bool:
    """Return whether the close has pushed a repo, or it has had commits of its own.

    Without that, its branch is only some commit of the base, and nothing has landed.
    """
    land = close.progress.step_state(f"land:{state.member.name}")
    return land.attempts > 0 or scope.has_commits(state)


def read(repos: Mapping[str, RepoState], with_work: Container[str]) -> LandedWork:
    """Return what has landed of the work of the repos that `with_work` names.

    The others get only a base and an original. What cannot be read is left out.
    """
    work = LandedWork({}, {}, {}, {}, {}, {})
    for name, state in repos.items():
        work.originals[name] = str(state.original.path)
        with contextlib.suppress(LandedError):
            work.bases[name] = state.base
            made = _commits_made_here(state)
            if made:
                work.began_with[name] = made[0]
            if name not in with_work:
                continue
            finding = untested.landed_finding(state)
            if finding is not None and finding.verdict is Verdict.LANDED:
                work.landed[name] = finding.landing or state.destination.target
                work.commits[name] = _commits_of(state, finding)
                work.made_elsewhere[name] = _not_copies(state, work.commits[name], made)
    return work


def read_unfinished(repos: Mapping[str, RepoState]) -> LandedWork:
    """Return what has landed of a task whose close is not complete."""
    with_work = []
    for name, state in repos.items():
        with contextlib.suppress(LandedError):
            if scope.has_commits(state):
                with_work.append(name)
    return read(repos, with_work)


def commits_made_on(repo: Repo, branch: str) -> list[Oid]:
    """List the commits made on a branch since its creation, oldest first."""
    made: list[Oid] = []
    for move in repo.reflog(HEADS + branch):
        if move.why.startswith("branch: Reset to"):  # as by `git switch -C`
            made = []
        elif move.made_the_commit:
            made.append(move.commit)
    return made


def _commits_made_here(state: RepoState) -> list[Oid]:
    """List the commits that the task has made in a repo, oldest first."""
    made = commits_made_on(state.repo, state.branch or state.base)
    if made or not state.repo.linked:
        return made
    # A detached worktree gets its branch only after its commits.
    return [move.commit for move in state.repo.reflog("HEAD") if move.made_the_commit]


def copy_identity(store: Store, commit: Oid) -> tuple[str, int, str]:
    """Return what a rebase keeps of a commit, and a close's squash of the first."""
    message = Message.read(store, commit)
    return message.author, message.written, message.subject


def _not_copies(state: RepoState, commits: list[Oid], made: list[Oid]) -> list[Oid]:
    """List the commits that are neither among those made, nor rebased from one."""
    others = [commit for commit in commits if commit not in made]
    if not others:
        return []
    ours = {copy_identity(state.store, commit) for commit in made}
    return [each for each in others if copy_identity(state.store, each) not in ours]


def _commits_of(state: RepoState, finding: Finding) -> list[Oid]:
    """List the commits of the base that brought the work of this finding.

    They come oldest first, and a stamp on top of the work is not among them.
    """
    assert finding.commit and finding.target
    unstamped = skip_stamps(state.store, finding.commit)
    if unstamped != finding.commit and unstamped == finding.landing:
        work = Tip(Role.BRANCH, "", unstamped, since=finding.base)
        finding = state.judge.prove(work, finding.target)
    if finding.verdict is not Verdict.LANDED:
        return []
    return landed_as(state.judge, state.store, finding)


def originals_of(slot: Slot) -> dict[str, str]:
    """Return the path of each repo's original, for those that can be told."""
    paths = {}
    for name, repo in slot.repos.items():
        with contextlib.suppress(LandedError):
            paths[name] = str(find_original(repo, in_slot=bool(slot.file)).path)
    return paths
