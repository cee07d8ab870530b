"""Stopping a close at work that is not committed, and so would not land."""

from functools import partial

from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.steps import obstacles, promote
from landed.verify.judge.repo_state import RepoState
from landed.verify.remedies.uncommitted import uncommitted_file_remedies
from landed.verify.support.remedy import local
from landed.verify.support.text import listing
from landed.verify.support.threads import parallel


def refuse_any(repos: Snapshot) -> None:
    """Raise if a covered repo has uncommitted work, or a git command half done."""
    parallel(partial(_refuse_uncommitted_work, repos), list(repos.values()))


def refuse_edits(repo_state: RepoState) -> None:
    """Raise if tracked files are edited, which `git rebase` does not allow."""
    obstacles.refuse_if_unfinished(repo_state.repo)
    work = repo_state.files.uncommitted()
    edited = [
        file.path
        for file in work
        if file.is_staged or not (file.is_untracked or file.is_submodule)
    ]
    if edited:
        cause = f"{repo_state.repo.path} has uncommitted changes: {listing(edited)}"
        raise Stuck("DIRTY", cause, *uncommitted_file_remedies(repo_state.repo, work))


def _refuse_uncommitted_work(repos: Snapshot, repo_state: RepoState) -> None:
    """Raise if this one repo has uncommitted work, or a git command half done.

    A workspace's file does not count if it is promoted to a project among `repos`.
    """
    repo, files = repo_state.repo, repo_state.files
    obstacles.refuse_if_unfinished(repo)
    work = files.uncommitted(files.first_status)
    if work and repo_state.member.serves:
        promoted = promote.uncommitted_but_promoted(repo_state, repos)
        work = [file for file in work if file.path not in promoted]
    why = "only committed work is tested and pushed"
    if work:
        paths = listing(file.path for file in work)
        cause = f"{why}, and {repo.path} has uncommitted changes: {paths}"
        raise Stuck("UNCOMMITTED", cause, *uncommitted_file_remedies(repo, work))
    for path, flag in repo.hidden_edits().items():
        if flag == "assume-unchanged":  # skip-worktree keeps a local edit on purpose
            show = repo.argv("update-index", f"--no-{flag}", "--", path)
            cause = f"{why}, and {path} in {repo.path} is edited but marked {flag}"
            raise Stuck("UNCOMMITTED", cause, local("let git see the edit", show))
