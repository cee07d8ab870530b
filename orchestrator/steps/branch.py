"""Moving the work's branch: checking it out, and bringing it to what was pushed."""

from collections.abc import Callable

from landed.orchestrator.publish.rebase_check import reflog_entry
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.rewrites import keeps_the_work
from landed.orchestrator.steps import move, obstacles, original
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short_id
from landed.verify.remedies import choices
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import local


def move_to_pushed_rebase(
    repo_state: RepoState, tip: Tip, rebased: Rebased, is_needed: bool
) -> str | None:
    """Move the branch to the rebased commit that was pushed, and return any warning.

    Unless the move `is_needed`, a branch that the user has switched away from is left
    alone, and a file in its way is only a warning. Nothing is done if the branch is no
    longer at the tip that was rebased.
    """
    repo = Repo(repo_state.repo.path)
    if repo.branches.get(tip.name) != rebased.tip:
        return None
    if repo.branch != tip.name and not is_needed:
        return None
    original.fetch_commit(rebased.commit, repo_state.original, repo)
    is_merge = repo_state.store.reaches(rebased.commit, rebased.tip)
    why = reflog_entry(tip.commit, tip.name, rebased.onto, is_merge)
    if repo.branch != tip.name:
        obstacles.refuse_if_unfinished(repo)
        _refuse_if_checked_out_elsewhere(repo, tip.name)
        logged = ("--create-reflog", "-m", why)
        repo.git("update-ref", *logged, HEADS + tip.name, rebased.commit, tip.commit)
        return None
    try:
        set_and_check_out(repo_state, repo, tip.name, rebased.commit, why)
    except Stuck as stuck:
        if is_needed or isinstance(stuck, move.MoveFailed):
            raise
        return f"{tip.name} stays as it was before the rebase: {stuck.cause}"
    return None


def switch_to(repo_state: RepoState, tip: Tip) -> Repo:
    """Check out the tip's branch, and return the repository as it is afterwards.

    Raise if the branch has moved, or if the switch would strand commits or lose files.
    """
    repo = Repo(repo_state.repo.path)
    if repo.branches.get(tip.name) != tip.commit:
        raise LandedError(f"TIP_MOVED: {tip.name} got new commits during this call")
    if repo.branch == tip.name:
        return repo
    refuse_to_leave_commits(repo_state, tip)
    _refuse_if_checked_out_elsewhere(repo, tip.name)
    set_and_check_out(
        repo_state, repo, tip.name, tip.commit, f"landed: switch to {tip.name}"
    )
    return Repo(repo.path)


def set_and_check_out(
    repo_state: RepoState, repo: Repo, branch: str, commit: Oid, reflog_message: str
) -> None:
    """Set a branch to a commit, and check it out. State files stay on disk.

    `repo` is the repo as it is now, which may be newer than `repo_state` has it.
    """
    store = repo_state.store
    kept = _state_files_to_keep(repo, store, commit, repo_state.files.is_state_file)
    move.check_out(repo, store, branch, commit, reflog_message, kept)


def _state_files_to_keep(
    repo: Repo, store: Store, commit: Oid, is_state_file: Callable[[str], bool]
) -> set[str]:
    """Return the edited state files, and those HEAD changed since it left `commit`.

    There are none in a repo in which work-end keeps no state files.
    """
    if not is_state_file(".plan"):  # work-end keeps none here
        return set()
    paths = set(repo.dirty_paths())
    if merge_bases := store.merge_bases(repo.head or commit, commit):
        paths.update(change.path for change in store.changes(merge_bases[0], repo.head))
    return set(filter(is_state_file, paths))


def refuse_to_leave_commits(repo_state: RepoState, tip: Tip | None) -> None:
    """Raise if a detached HEAD has commits that a switch to this tip would strand."""
    repo = repo_state.repo
    if repo.branch or not repo.head or repo.unfinished_command():
        return
    if repo_state.judge.has_landed(Tip(Role.OTHER, "HEAD", repo.head)):
        return
    if tip and keeps_the_work(repo_state, repo.head, tip.commit):
        return
    cause = f"{repo.path} is at {short_id(repo.head)}, which has work on no branch"
    gather = choices.merge_stray_commit_remedy(repo_state, "HEAD", repo.head)
    if tip and tip.role is Role.BRANCH:
        advice = f"decide whether those commits are part of the work on {tip.name}"
        raise Stuck("DETACHED", cause, advice, gather)
    raise Stuck("DETACHED", cause, gather)


def _refuse_if_checked_out_elsewhere(repo: Repo, branch: str) -> None:
    """Raise if another worktree has checked out a branch that this repo needs."""
    if other := original.checkout_with_branch(repo, branch):
        release = other.argv("switch", "--detach")
        raise Stuck(
            "BRANCH_HELD",
            f"{branch} is needed in {repo.path}, and {other.path} has it checked out",
            local(f"detach {other.path}, leaving its files as they are", release),
        )
