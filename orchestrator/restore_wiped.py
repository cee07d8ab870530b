"""Commit the lines that a commit wiped. The only ref that moves is the one named."""

from collections.abc import Sequence
from typing import NamedTuple

from landed.orchestrator.steps import commits
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.ranges import ends_of
from landed.verify.judge.revisions import Revisions
from landed.verify.proof.finding import short
from landed.verify.remote import cloning
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean, listing
from landed.verify.wipes.edit import ChangedLines
from landed.verify.wipes.repair import repair
from landed.verify.wipes.rule import WINDOW, count_put_back, find_wipe
from landed.verify.wipes.scan import scan


class Restored(NamedTuple):
    branch: str | None  # None if all of it is there already
    commit: Oid | None
    paths: list[str]
    to_look_over: list[str]


def restore(
    revisions: Revisions, by: str, ranges: Sequence[str], onto: str | None
) -> Restored:
    """On a new branch from the revisions's target, or on the local branch `onto`."""
    repo, store = revisions.repo, revisions.store
    if onto and onto not in repo.branches:
        cause = f"{repo.path} has no branch {onto}{did_you_mean(onto, repo.branches)}"
        raise LandedError(cause, "correct the name")
    parent = repo.branches[onto] if onto else revisions.target.commit
    commit = revisions.commit(by)
    if not store.reaches(parent, commit):
        place = onto or "the target"
        raise LandedError(
            f"{by} is not a commit of {place}", "name the branch that has it"
        )
    victims = _victims(revisions, commit, ranges)
    entries, to_look_over = repair(victims, _culprit(store, commit, victims), parent)
    if not entries:
        return Restored(None, None, [], to_look_over)

    branch = onto or _new_branch(revisions, f"restore-{short(commit)}", parent)
    store.need(entry.id for entry in entries.values() if entry and not entry.is_gitlink)
    repaired = store.commit_on(parent, entries)
    new = commits.adopt(repo, store, repaired, [parent], _message(commit, victims))
    if onto and (checkout := repo.holder(onto)):
        flags = ("-q", "--ff-only", "--no-overwrite-ignore", "--no-verify-signatures")
        git = Repo(checkout).git.with_env(GIT_REFLOG_ACTION="landed: restore")
        git("merge", *flags, new)
    else:
        repo.git("update-ref", "-m", "landed: restore", HEADS + branch, new, parent)
    return Restored(branch, new, sorted(entries), to_look_over)


def _victims(
    revisions: Revisions, commit: Oid, ranges: Sequence[str]
) -> list[ChangedLines]:
    """List the wiped changes, oldest first: those named, or else all that are found."""
    store = revisions.store
    if ranges:
        named = (ends_of(revisions, each) for each in ranges)
        ends = [(since, tip) for tip, since in named]
    else:
        found = scan(store, commit, last=1)
        if found.error:
            raise found.error
        ends = [(wipe.victim_base, wipe.victim) for wipe in found.undone]
    if not ends:
        cause = f"{short(commit)} is not suspected of wiping anything"
        raise LandedError(cause, "name what it wiped with --victim")
    if not ranges:
        ends += _older_victims(store, commit, ends)
    edits = [
        ChangedLines.between(store, base, tip)
        if base
        else ChangedLines.of_commit(store, tip)
        for base, tip in ends
    ]
    return sorted(edits, key=lambda edit: -len(store.commits(commit, [edit.tip])))


def _older_victims(
    store: Store, commit: Oid, wiped: Sequence[tuple[Oid | None, Oid]]
) -> list[tuple[Oid | None, Oid]]:
    """Return the ends of older landings that the commit wiped along with these.

    A scan looks back only so far, and a stale tree or a careless merge can be older.
    """
    oldest = max(wiped, key=lambda ends: len(store.commits(commit, [ends[1]])))
    culprit = _culprit(store, commit, [ChangedLines.of_commit(store, oldest[1])])
    parents = store.commit(commit).parents
    forks = store.merge_bases(*parents) if len(parents) == 2 else ()
    since_the_fork = (
        set(store.commits(culprit.base or commit, forks)) if forks else set()
    )
    found: list[tuple[Oid | None, Oid]] = []
    landing, misses = oldest[0], 0
    while landing and (misses < WINDOW or landing in since_the_fork):
        victim, misses = ChangedLines.of_commit(store, landing), misses + 1
        was_passed_over = landing in since_the_fork and count_put_back(
            victim, culprit, victim.changes
        )
        if was_passed_over or find_wipe(victim, culprit):
            found.append((victim.base, landing))
            misses = 0
        landing = victim.base
    return found


def _culprit(
    store: Store, commit: Oid, victims: Sequence[ChangedLines]
) -> ChangedLines:
    """A merge is compared with the parent that had the wiped work."""
    for parent in store.commit(commit).parents:
        if store.reaches(parent, victims[-1].tip):
            return ChangedLines.between(store, parent, commit)
    return ChangedLines.of_commit(store, commit)


def _message(commit: Oid, victims: Sequence[ChangedLines]) -> str:
    wiped = listing(short(victim.tip) for victim in victims)
    return (
        f"Restore what {short(commit)} wiped\n\n"
        f"This reverts the part of it that undid {wiped}."
    )


def _new_branch(revisions: Revisions, wanted: str, start: Oid) -> str:
    repo, store = revisions.repo, revisions.store
    if store.is_partial:
        cloning.fill_in(repo, start)
    elif not repo.resolve(start):
        commits.fetch_from_scratch(repo, store, start)
    name = repo.free_branch_name(wanted)
    repo.git("branch", "--no-track", name, start)
    return name
