"""`keep_private=REPO`: moving the original's unpushed commits off its base."""

from landed.orchestrator.state import pinning
from landed.orchestrator.state.locks import locked
from landed.orchestrator.state.run import Run
from landed.orchestrator.steps import checkout, workbench
from landed.orchestrator.steps.private import Unpushed, bases, find, hides_own_commits
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.judge import lineage
from landed.verify.judge.repo_state import RepoState, Role
from landed.verify.proof.finding import short
from landed.verify.slot import private_branches
from landed.verify.support.text import listing


def keep(run: Run, name: str) -> None:
    """The rebase then leaves out any that lie under the work."""
    with locked(run.repo_state(name).original.common_dir / "objects"):
        run.forget(name)
        tip = run.repo_state(name).tip_to_land
        unpushed = find(run.repo_state(name), tip) if tip else None
        if not tip or not unpushed or not unpushed.is_in_the_way:
            return
        if hides_own_commits(run.repo_state(name), tip, unpushed.under_work):
            return  # the landing will say that this takes a person
        workbench.switch_to(run, name, tip)
        repo_state = run.repo_state(name)
        ours, theirs = bases(repo_state)
        assert theirs
        commits = _not_made_in_the_clone(repo_state, unpushed)
        _note(run, name, commits)
        if ours and (unpushed.on_base or unpushed.has_diverged):
            _move_off_the_base(repo_state, ours, theirs)
        clone = Repo(repo_state.repo.path)
        its_base = clone.branches.get(repo_state.base)
        if its_base and its_base in commits and tip.role is Role.BRANCH:
            _rewind(repo_state, clone, its_base, theirs)
        run.forget(name)


def _not_made_in_the_clone(repo_state: RepoState, unpushed: Unpushed) -> list[Oid]:
    """What was committed on a clone's own base stays work, wherever it was copied."""
    is_clone = repo_state.original.common_dir != repo_state.repo.common_dir
    tips = repo_state.branch_tips if is_clone else []
    made = {commit for tip in tips for commit in lineage.made_here(repo_state, tip)}
    commits = [each for each in unpushed.on_base if each not in made]
    return list(dict.fromkeys([*commits, *unpushed.under_work]))


def _note(run: Run, name: str, commits: list[Oid]) -> None:
    known = run.record.private.get(name, [])
    record = run.record._replace(
        private={**run.record.private, name: list(dict.fromkeys(known + commits))}
    )
    note = (
        f"{name}: these commits stay unpushed in "
        f"{run.repo_state(name).original.path}: {listing(map(short, commits), 5)}"
    )
    pinning.remember(run, pinning.noting(record, note) if commits else record)
    run.log("kept-private", repo=name, commits=commits)


def _move_off_the_base(repo_state: RepoState, ours: Oid, theirs: Oid) -> None:
    """A checkout of the base goes along to the new branch, so no file changes."""
    original, base = repo_state.original, repo_state.base
    branch = private_branches.name_for(original, base, ours)
    if original.branches.get(branch) != ours:
        original.git("branch", "--no-track", "--", branch, ours)
    if where := checkout.holder(original, base):
        checkout.mover(where)("switch", "-q", branch)
    _rewind(repo_state, original, ours, theirs)


def _rewind(repo_state: RepoState, repo: Repo, tip: Oid, theirs: Oid) -> None:
    """Put a base that no checkout has back to its last published commit."""
    base = repo_state.base
    if checkout.holder(Repo(repo.path), base):
        return
    published = repo_state.store.merge_bases(tip, theirs)
    move = [published[0], tip] if published else [tip]
    delete = [] if published else ["-d"]
    why = "reset: moving off the private commits"
    repo.git("update-ref", "-m", why, *delete, HEADS + base, *move)
