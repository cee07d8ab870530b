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
from landed.verify.support.problem import Problem
from landed.verify.support.text import did_you_mean, listing
from landed.verify.wipes.edit import Edit
from landed.verify.wipes.repair import repair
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
        raise Problem(cause, "correct the name")
    parent = repo.branches[onto] if onto else revisions.target.commit
    commit = revisions.commit(by)
    if not store.reaches(parent, commit):
        place = onto or "the target"
        raise Problem(f"{by} is not a commit of {place}", "name the branch that has it")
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


def _victims(revisions: Revisions, commit: Oid, ranges: Sequence[str]) -> list[Edit]:
    """Oldest first. If none is named, those that a scan finds."""
    store = revisions.store
    if ranges:
        named = (ends_of(revisions, each) for each in ranges)
        ends = [(since, tip) for tip, since in named]
    else:
        found = scan(store, commit, last=1)
        if found.problem:
            raise found.problem
        ends = [(wipe.victim_base, wipe.victim) for wipe in found.undone]
    if not ends:
        cause = f"{short(commit)} is not suspected of wiping anything"
        raise Problem(cause, "name what it wiped with --victim")
    edits = [
        Edit.between(store, base, tip) if base else Edit.of_commit(store, tip)
        for base, tip in ends
    ]
    return sorted(edits, key=lambda edit: -len(store.commits(commit, [edit.tip])))


def _culprit(store: Store, commit: Oid, victims: Sequence[Edit]) -> Edit:
    """A merge is compared with the parent that had the wiped work."""
    for parent in store.commit(commit).parents:
        if store.reaches(parent, victims[-1].tip):
            return Edit.between(store, parent, commit)
    return Edit.of_commit(store, commit)


def _message(commit: Oid, victims: Sequence[Edit]) -> str:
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
