"""`keep_private=REPO`: moving the original's unpushed commits off its base."""

from typing import NamedTuple

from landed.orchestrator.publish import private
from landed.orchestrator.publish.private import Unpushed
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps.branch import switch_to
from landed.orchestrator.steps.original import checkout_with_branch
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.ownership import commits_made_here
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short_id
from landed.verify.records import private_branches
from landed.verify.support.text import listing


class _CommitsToKeep(NamedTuple):
    """What `keep_private=` has to do in one repo."""

    tip: Tip  # of the work
    unpushed: Unpushed
    commits: list[Oid]  # those that stay private


def move_to_private_branch(close: Close, repo_state: RepoState) -> None:
    """Move the original's unpushed commits to a private branch, and record them.

    The rebase then leaves out any that lie under the work. Nothing is done if some of
    the work lies under them.
    """
    found = _find_commits_to_keep(close, repo_state)
    if not found:
        return
    tip, unpushed, commits = found
    store, base = repo_state.store, repo_state.base

    switch_to(repo_state, tip)
    bases = private.base_tips(repo_state.destination)
    assert bases.remote
    _record_as_private(close, repo_state, commits)
    if bases.original and (unpushed.on_base or unpushed.has_diverged):
        original = Repo(repo_state.original.path)
        _make_private_branch(close, original, base, bases.original)
        _rewind_base(original, store, base, bases.original, bases.remote)
    clone = Repo(repo_state.repo.path)
    clones_base = clone.branches.get(base)
    if clones_base and clones_base in commits and tip.role is Role.BRANCH:
        _rewind_base(clone, store, base, clones_base, bases.remote)


def assume_moved(close: Close, repo_state: RepoState) -> list[Oid]:
    """List the commits that would stay private, and have a dry run go on that way.

    No branch moves: `repo_state` is only told where the original's base would be.
    """
    found = _find_commits_to_keep(close, repo_state)
    if not found:
        return []
    _record_as_private(close, repo_state, found.commits)
    destination = repo_state.destination
    original, remote = destination.places
    if original.commit and (found.unpushed.on_base or found.unpushed.has_diverged):
        pushed = repo_state.store.merge_bases(original.commit, destination.target)
        rewound = original._replace(commit=pushed[0] if pushed else destination.target)
        repo_state.destination = destination._replace(places=(rewound, remote))
    return found.commits


def _find_commits_to_keep(close: Close, repo_state: RepoState) -> _CommitsToKeep | None:
    """Return the commits to keep private, or None if nothing is to be done."""
    tip = repo_state.tip_to_land
    if not tip:
        return None
    unpushed = private.find_unpushed(repo_state, tip)
    seen_before = close.record.unpushed.get(repo_state.member.name, [])
    pulled = _pulled_into_the_clones_base(repo_state, seen_before)
    if not (unpushed.is_in_the_way or pulled):
        return None
    if private.has_work_below(repo_state, tip, unpushed.under_work):
        return None  # the landing will say that this takes a person
    commits = list(dict.fromkeys([*_private_commits(repo_state, unpushed), *pulled]))
    return _CommitsToKeep(tip, unpushed, commits)


def _pulled_into_the_clones_base(
    repo_state: RepoState, unpushed: list[Oid]
) -> list[Oid]:
    """List those of the original's unpushed commits that the clone's own base has."""
    clones_base = repo_state.repo.branches.get(repo_state.base)
    if not (clones_base and unpushed):
        return []
    ahead = repo_state.store.commits(clones_base, [repo_state.destination.target])
    return [each for each in ahead if each in unpushed]


def _private_commits(repo_state: RepoState, unpushed: Unpushed) -> list[Oid]:
    """List the unpushed commits to keep private, of the base and under the work.

    What was committed on a clone's own base stays work, wherever it was copied.
    """
    made_in_the_clone: set[Oid] = set()
    if repo_state.original.common_dir != repo_state.repo.common_dir:
        for tip in repo_state.branch_tips:
            made_in_the_clone |= commits_made_here(
                tip, repo_state.repo, repo_state.store
            )
    on_base = [each for each in unpushed.on_base if each not in made_in_the_clone]
    return list(dict.fromkeys([*on_base, *unpushed.under_work]))


def _record_as_private(close: Close, repo_state: RepoState, commits: list[Oid]) -> None:
    """Store in the close's record that these commits stay unpushed, and log that."""
    name = repo_state.member.name
    known = close.record.private.get(name, [])
    record = close.record._replace(
        private={**close.record.private, name: list(dict.fromkeys(known + commits))}
    )
    notes = []
    if commits:
        notes.append(
            f"{name}: these commits stay unpushed in "
            f"{repo_state.original.path}: {listing(map(short_id, commits), 5)}"
        )
    close.store_record(record, *notes)
    close.log("kept-private", repo=name, commits=commits)


def _make_private_branch(
    close: Close, original: Repo, base: str, base_tip: Oid
) -> None:
    """Make a private branch at the base's tip, and switch the base's checkout to it.

    So no file changes when the base is then put back.
    """
    branch = private_branches.choose_name(original, base, base_tip)
    if original.branches.get(branch) != base_tip:
        original.git("branch", "--no-track", "--", branch, base_tip)
    if checkout := checkout_with_branch(original, base):
        note = f"{checkout.path} is now on {branch}, and no longer on {base}"
        close.store_record(close.record, note)
        why = f"checkout: moving from {base} to {branch}"
        checkout.git("symbolic-ref", "-m", why, "HEAD", HEADS + branch)


def _rewind_base(
    repo: Repo, store: Store, base: str, base_tip: Oid, remote_tip: Oid
) -> None:
    """Put the repo's base back to its last pushed commit, unless it is checked out.

    If none of its commits is pushed, the branch is deleted.
    """
    if checkout_with_branch(Repo(repo.path), base):
        return
    why = "reset: moving off the private commits"
    if pushed := store.merge_bases(base_tip, remote_tip):
        repo.git("update-ref", "-m", why, HEADS + base, pushed[0], base_tip)
    else:
        repo.git("update-ref", "-m", why, "-d", HEADS + base, base_tip)
