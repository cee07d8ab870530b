"""Moving the work's branch: checking it out, and bringing it to what was pushed."""

from collections.abc import Collection

from landed.orchestrator.publish.rebuilt import reflog_entry
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.rewrites import is_kept
from landed.orchestrator.steps import move, obstacles, original
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short
from landed.verify.remedies import choices
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local


def follow_the_push(
    state: RepoState, tip: Tip, rebased: Rebased, is_needed: bool
) -> str | None:
    """Move the branch to the rebased commit that was pushed, and return any warning.

    Unless the move `is_needed`, a branch that the user has switched away from is left
    alone, and a file in its way is only a warning.
    """
    repo = Repo(state.repo.path)
    if repo.branches.get(tip.name) != rebased.tip:
        return None
    if repo.branch != tip.name and not is_needed:
        return None
    original.bring(rebased.commit, state.original, repo)
    is_merge = state.store.reaches(rebased.commit, rebased.tip)
    why = reflog_entry(tip.commit, tip.name, rebased.onto, is_merge)
    if repo.branch != tip.name:
        obstacles.refuse_if_unfinished(repo)
        _refuse_if_held_elsewhere(repo, tip.name)
        logged = ("--create-reflog", "-m", why)
        repo.git("update-ref", *logged, HEADS + tip.name, rebased.commit, tip.commit)
        return None
    try:
        move_to(state, repo, tip.name, rebased.commit, why)
    except Stuck as stuck:
        if is_needed or isinstance(stuck, move.MoveFailed):
            raise
        return f"{tip.name} stays as it was before the rebase: {stuck.cause}"
    return None


def switch_to(state: RepoState, tip: Tip) -> Repo:
    """Check out the tip's branch, and return the repository as it is afterwards."""
    repo = Repo(state.repo.path)
    if repo.branches.get(tip.name) != tip.commit:
        raise LandedError(f"TIP_MOVED: {tip.name} got new commits during this call")
    if repo.branch == tip.name:
        return repo
    refuse_to_leave_commits(state, tip)
    _refuse_if_held_elsewhere(repo, tip.name)
    move_to(state, repo, tip.name, tip.commit, f"landed: switch to {tip.name}")
    return Repo(repo.path)


def move_to(state: RepoState, repo: Repo, branch: str, commit: Oid, why: str) -> None:
    """Set the branch to a commit, and check it out. State files stay on disk."""
    move.check_out(
        repo, state.store, branch, commit, why, _state_files(state, repo, commit)
    )


def _state_files(state: RepoState, repo: Repo, commit: Oid) -> Collection[str]:
    """Return the state files that the user has edited, or the branch has written."""
    if not state.files.is_state_file(".plan"):  # work-end keeps none here
        return ()
    paths = set(repo.dirty())
    for start in state.store.merge_bases(repo.head or commit, commit)[:1]:
        paths.update(change.path for change in state.store.changes(start, repo.head))
    return set(filter(state.files.is_state_file, paths))


def refuse_to_leave_commits(state: RepoState, tip: Tip | None) -> None:
    """Raise if a detached HEAD has commits that a switch to this tip would strand."""
    repo = state.repo
    if repo.branch or not repo.head or repo.unfinished():
        return
    has_landed = state.judge.has_landed(Tip(Role.OTHER, "HEAD", repo.head))
    if not has_landed and not (tip and is_kept(state, repo.head, tip.commit)):
        cause = f"{repo.path} is at {short(repo.head)}, which has work on no branch"
        gather = choices.gather(state, "HEAD", repo.head)
        if tip and tip.role is Role.BRANCH:
            advice = f"decide whether those commits are part of the work on {tip.name}"
            raise Stuck("DETACHED", cause, advice, gather)
        raise Stuck("DETACHED", cause, gather)


def _refuse_if_held_elsewhere(repo: Repo, branch: str) -> None:
    if other := original.holder(repo, branch):
        release = other.argv("switch", "--detach")
        raise Stuck(
            "BRANCH_HELD",
            f"{branch} is needed in {repo.path}, and {other.path} has it checked out",
            local(f"detach {other.path}, leaving its files as they are", release),
        )
