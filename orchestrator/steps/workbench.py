"""Getting a repo's checkout ready: on the work, and holding nothing but the work."""

from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.rewrites import is_kept
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.steps import checkout, submodules
from landed.verify.git.repo import Repo
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short
from landed.verify.remedies import branch_remedies
from landed.verify.remedies.commit_remedies import for_uncommitted
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import local
from landed.verify.support.text import listing


def switch_to(repo_state: RepoState, tip: Tip) -> Repo:
    """Returns the repository as it is afterwards."""
    repo = Repo(repo_state.repo.path)
    if repo.branches.get(tip.name) != tip.commit:
        raise Problem(f"TIP_MOVED: {tip.name} got new commits during this call")
    if repo.branch == tip.name:
        return repo
    refuse_to_leave_commits(repo_state, tip)
    return checkout.switch(repo_state, repo, tip.name)


def refuse_to_leave_commits(repo_state: RepoState, tip: Tip | None) -> None:
    """Those of a detached HEAD, on the way to this tip."""
    repo = repo_state.repo
    if repo.branch or not repo.head or repo.unfinished():
        return
    has_landed = repo_state.judge.has_landed(Tip(Role.OTHER, "HEAD", repo.head))
    if not has_landed and not (tip and is_kept(repo_state, repo.head, tip.commit)):
        cause = f"{repo.path} is at {short(repo.head)}, which has work on no branch"
        raise Stuck(
            "DETACHED", cause, branch_remedies.gather(repo_state, "HEAD", repo.head)
        )


def make_ready_for_test(repos: Snapshot, tested: list[str]) -> None:
    """A required command has to see exactly what will land."""
    for repo_state in repos.values():
        _refuse_what_will_not_land(repo_state)
    for name, repo_state in repos.items():
        repo, tip = repo_state.repo, repo_state.tip_to_land
        if tip and name in tested:
            repo = switch_to(repo_state, tip)
        submodules.catch_up(repo)


def refuse_if_unfinished(repo_state: RepoState) -> None:
    repo = repo_state.repo
    if verb := repo.unfinished():
        remedies = for_uncommitted(repo, repo_state.files.uncommitted())
        raise Stuck("DIRTY", f"a {verb} is unfinished in {repo.path}", *remedies)


def refuse_if_edited(repo_state: RepoState) -> None:
    """For a rebase, which leaves untracked files and submodules alone."""
    refuse_if_unfinished(repo_state)
    repo, work = repo_state.repo, repo_state.files.uncommitted()
    edited = [
        file.path
        for file in work
        if file.is_staged or not (file.is_untracked or file.is_submodule)
    ]
    if edited:
        cause = f"{repo.path} has uncommitted changes: {listing(edited)}"
        raise Stuck("DIRTY", cause, *for_uncommitted(repo, work))


def _refuse_what_will_not_land(repo_state: RepoState) -> None:
    refuse_if_unfinished(repo_state)
    repo = repo_state.repo
    why = "a required command runs only on committed work"
    if work := repo_state.files.uncommitted():
        cause = f"{why}, and {repo.path} has {listing(file.path for file in work)}"
        raise Stuck("UNCOMMITTED", cause, *for_uncommitted(repo, work))
    for path, flag in repo.hidden_edits().items():
        if flag == "assume-unchanged":  # skip-worktree keeps a local edit on purpose
            show = repo.argv("update-index", f"--no-{flag}", "--", path)
            cause = f"{why}, and {path} in {repo.path} is edited but marked {flag}"
            raise Stuck("UNCOMMITTED", cause, local("let git see the edit", show))
