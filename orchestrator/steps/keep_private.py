"""`keep_private=REPO`: moving the original's unpushed commits off its base."""

from landed.orchestrator.publish.private import Unpushed, bases, find, hides_own_commits
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import branch as branches
from landed.orchestrator.steps.original import holder
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.judge import lineage
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role
from landed.verify.proof.finding import short
from landed.verify.records import private_branches
from landed.verify.support.text import listing


def keep(close: Close, repo_state: RepoState) -> None:
    """The rebase then leaves out any that lie under the work."""
    tip = repo_state.tip_to_land
    if not tip:
        return
    unpushed, copied = find(repo_state, tip), _on_the_clones_base(close, repo_state)
    if not (unpushed.is_in_the_way or copied):
        return
    if hides_own_commits(repo_state, tip, unpushed.under_work):
        return  # the landing will say that this takes a person
    branches.switch_to(repo_state, tip)
    ours, theirs = bases(repo_state)
    assert theirs
    commits = [*_not_made_in_the_clone(repo_state, unpushed), *copied]
    commits = list(dict.fromkeys(commits))
    _note(close, repo_state, commits)
    if ours and (unpushed.on_base or unpushed.has_diverged):
        _move_off_the_base(repo_state, ours, theirs)
    clone = Repo(repo_state.repo.path)
    its_base = clone.branches.get(repo_state.base)
    if its_base and its_base in commits and tip.role is Role.BRANCH:
        _rewind(repo_state, clone, its_base, theirs)


def _on_the_clones_base(close: Close, repo_state: RepoState) -> list[Oid]:
    """Return the original's unpushed commits that the clone's own base has pulled."""
    its_base = repo_state.repo.branches.get(repo_state.base)
    unpushed = close.record.unpushed.get(repo_state.member.name, [])
    if not (its_base and unpushed):
        return []
    ahead = repo_state.store.commits(its_base, [repo_state.destination.target])
    return [each for each in ahead if each in unpushed]


def _not_made_in_the_clone(repo_state: RepoState, unpushed: Unpushed) -> list[Oid]:
    """What was committed on a clone's own base stays work, wherever it was copied."""
    is_clone = repo_state.original.common_dir != repo_state.repo.common_dir
    tips = repo_state.branch_tips if is_clone else []
    made = {commit for tip in tips for commit in lineage.made_here(repo_state, tip)}
    commits = [each for each in unpushed.on_base if each not in made]
    return list(dict.fromkeys([*commits, *unpushed.under_work]))


def _note(close: Close, repo_state: RepoState, commits: list[Oid]) -> None:
    name = repo_state.member.name
    known = close.record.private.get(name, [])
    record = close.record._replace(
        private={**close.record.private, name: list(dict.fromkeys(known + commits))}
    )
    note = (
        f"{name}: these commits stay unpushed in "
        f"{repo_state.original.path}: {listing(map(short, commits), 5)}"
    )
    close.remember(record, *([note] if commits else []))
    close.log("kept-private", repo=name, commits=commits)


def _move_off_the_base(repo_state: RepoState, ours: Oid, theirs: Oid) -> None:
    """A checkout of the base goes along to the new branch, so no file changes."""
    original, base = Repo(repo_state.original.path), repo_state.base
    branch = private_branches.name_for(original, base, ours)
    if original.branches.get(branch) != ours:
        original.git("branch", "--no-track", "--", branch, ours)
    if where := holder(original, base):
        why = f"checkout: moving from {base} to {branch}"
        where.git("symbolic-ref", "-m", why, "HEAD", HEADS + branch)
    _rewind(repo_state, original, ours, theirs)


def _rewind(repo_state: RepoState, repo: Repo, tip: Oid, theirs: Oid) -> None:
    """Put a base that no checkout has back to its last published commit."""
    base = repo_state.base
    if holder(Repo(repo.path), base):
        return
    published = repo_state.store.merge_bases(tip, theirs)
    move = [published[0], tip] if published else [tip]
    delete = [] if published else ["-d"]
    why = "reset: moving off the private commits"
    repo.git("update-ref", "-m", why, *delete, HEADS + base, *move)
