"""`landed undone --restore`: committing again the lines that a commit wiped.

The only ref that moves is the one named.
"""

from collections.abc import Sequence
from typing import NamedTuple

from landed.orchestrator.steps import commits
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.ranges import resolve_range
from landed.verify.judge.revisions import Revisions
from landed.verify.proof.finding import short_id
from landed.verify.remote import cloning
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean, listing
from landed.verify.wipes.changed_lines import ChangedLines
from landed.verify.wipes.repair import repair
from landed.verify.wipes.rule import WINDOW, count_put_back, find_wipe
from landed.verify.wipes.scan import scan


class Restored(NamedTuple):
    """The commit that brought wiped lines back, with its branch and its files."""

    branch: str | None  # None if all of it is there already
    commit: Oid | None
    paths: list[str]
    to_look_over: list[str]  # files in which somebody has changed the same lines since


class _WipedRange(NamedTuple):
    """The two ends of a change that was wiped."""

    base: Oid | None  # None: the change is that of the commit `tip` alone
    tip: Oid


def restore(
    revisions: Revisions, by: str, ranges: Sequence[str], onto: str | None
) -> Restored:
    """Commit the lines that the commit `by` wiped, and return what was made.

    The commit goes on the local branch `onto`, or else on a new branch from the target.
    `ranges` names the wiped changes. If it is empty, they are searched for.
    """
    repo, store = revisions.repo, revisions.store
    if onto and onto not in repo.branches:
        cause = f"{repo.path} has no branch {onto}{did_you_mean(onto, repo.branches)}"
        raise LandedError(cause, "correct the name")
    parent = repo.branches[onto] if onto else revisions.target.commit
    commit = revisions.commit(by)
    if not store.reaches(parent, commit):
        where = onto or "the target"
        raise LandedError(
            f"{by} is not a commit of {where}", "name the branch that has it"
        )
    victims = _find_victims(revisions, commit, ranges)
    culprit = _wiping_change(store, commit, victims[-1].tip)
    entries, to_look_over = repair(victims, culprit, parent)
    if not entries:
        return Restored(None, None, [], to_look_over)

    branch = onto or _create_branch(repo, store, f"restore-{short_id(commit)}", parent)
    store.fetch_missing(
        entry.id for entry in entries.values() if entry and not entry.is_gitlink
    )
    repaired = store.write_child_commit(parent, entries)
    message = _commit_message(commit, victims)
    new = commits.commit_scratch_tree(repo, store, repaired, [parent], message)
    if onto and (checkout := repo.find_checkout(onto)):
        flags = ("-q", "--ff-only", "--no-overwrite-ignore", "--no-verify-signatures")
        git = Repo(checkout).git.with_env(GIT_REFLOG_ACTION="landed: restore")
        git("merge", *flags, new)
    else:
        repo.git("update-ref", "-m", "landed: restore", HEADS + branch, new, parent)
    return Restored(branch, new, sorted(entries), to_look_over)


def _find_victims(
    revisions: Revisions, commit: Oid, ranges: Sequence[str]
) -> list[ChangedLines]:
    """List the changes that a commit wiped, oldest first.

    They are the ranges that were named, or else all that a scan finds. Raise if it
    finds none.
    """
    store = revisions.store
    if ranges:
        named = (resolve_range(revisions, each) for each in ranges)
        wiped = [_WipedRange(since, tip) for tip, since in named]
    else:
        found = scan(store, commit, last=1)
        if found.error:
            raise found.error
        if not found.undone:
            cause = f"{short_id(commit)} is not suspected of wiping anything"
            raise LandedError(cause, "name what it wiped with --victim")
        wiped = [_WipedRange(wipe.victim_base, wipe.victim) for wipe in found.undone]
        wiped += _older_victims(store, commit, wiped)
    victims = [
        ChangedLines.read_range(store, base, tip)
        if base
        else ChangedLines.read_commit(store, tip)
        for base, tip in wiped
    ]
    return sorted(victims, key=lambda each: -len(store.commits(commit, [each.tip])))


def _older_victims(
    store: Store, commit: Oid, wiped: Sequence[_WipedRange]
) -> list[_WipedRange]:
    """List the landings, older than all of `wiped`, that the commit wiped as well.

    A scan looks back only so far, and a stale tree or a careless merge can be older.
    The search ends after `WINDOW` landings in a row that were not wiped, but not before
    the point at which a merge's sides forked.
    """
    oldest = max(wiped, key=lambda each: len(store.commits(commit, [each.tip])))
    culprit = _wiping_change(store, commit, oldest.tip)
    # If the commit is a merge, these are the commits that its other side never had.
    since_the_fork: set[Oid] = set()
    parents = store.commit(commit).parents
    if len(parents) == 2 and (forks := store.merge_bases(*parents)):
        since_the_fork = set(store.commits(culprit.base or commit, forks))

    found = []
    landing, misses = oldest.base, 0
    while landing and (misses < WINDOW or landing in since_the_fork):
        victim = ChangedLines.read_commit(store, landing)
        was_passed_over = landing in since_the_fork and count_put_back(
            victim, culprit, victim.changes
        )
        if was_passed_over or find_wipe(victim, culprit):
            found.append(_WipedRange(victim.base, landing))
            misses = 0
        else:
            misses += 1
        landing = victim.base
    return found


def _wiping_change(store: Store, commit: Oid, victim: Oid) -> ChangedLines:
    """Return the change by which a commit wiped the work of the commit `victim`.

    A merge is compared with the parent that had that work.
    """
    for parent in store.commit(commit).parents:
        if store.reaches(parent, victim):
            return ChangedLines.read_range(store, parent, commit)
    return ChangedLines.read_commit(store, commit)


def _commit_message(commit: Oid, victims: Sequence[ChangedLines]) -> str:
    """Return the message for the commit that restores what `commit` wiped."""
    wiped = listing(short_id(victim.tip) for victim in victims)
    return (
        f"Restore what {short_id(commit)} wiped\n\n"
        f"This reverts the part of it that undid {wiped}."
    )


def _create_branch(repo: Repo, store: Store, wanted: str, start: Oid) -> str:
    """Create a branch at `start`, fetching that if need be, and return its name.

    The name is `wanted`, with a number if that is taken.
    """
    if store.is_partial:
        cloning.fetch_trees(repo, start)
    elif not repo.resolve(start):
        commits.fetch_from_scratch(repo, store, start)
    name = repo.free_branch_name(wanted)
    repo.git("branch", "--no-track", name, start)
    return name
