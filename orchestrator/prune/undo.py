"""Bringing back what the last pruning removed. Nothing that is there is replaced."""

import os
from pathlib import Path

from landed.orchestrator.prune import journal as prune_journal
from landed.orchestrator.prune import remote as prune_remote
from landed.orchestrator.prune.items import Item, Kind, Outcome, of_kind
from landed.orchestrator.prune.journal import Journal
from landed.orchestrator.prune.removal import attempt
from landed.orchestrator.slots import manage
from landed.orchestrator.state.locks import locked
from landed.verify.audit.discover import discover
from landed.verify.git.repo import HEADS, Repo
from landed.verify.proof.finding import short
from landed.verify.slot.location import Location
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import local


def undo(path: Path) -> Outcome:
    """The newest run under path. Called again, it undoes the one before."""
    found, done = discover(path), Outcome()
    runs: dict[Path, list[str]] = {}
    for repo in found.repos:
        try:
            runs[repo] = prune_journal.runs(Repo(repo))
        except Problem as problem:
            whole = Item(Kind.REPOSITORY, repo, str(repo))
            done.unknown.append(whole.because(problem.cause, *problem.remedies))
    archived = {
        slot: run
        for slot in found.slots
        if Location(slot).archived and (run := prune_journal.run_of_slot(slot))
    }
    every_run = [run for each in runs.values() for run in each]
    last = max([*every_run, *archived.values()], default="")
    for repo in (repo for repo in runs if last in runs[repo]):
        with locked(Repo(repo).common_dir):
            done.include(_undo_in(Repo(repo), prune_journal.read(Repo(repo), last)))
    for slot in (slot for slot in archived if archived[slot] == last):
        home = Location(slot).home
        with attempt(Item(Kind.SLOT, home, str(home)), done):
            manage.restore(slot)
    return done


def _undo_in(repo: Repo, journal: Journal) -> Outcome:
    done = Outcome()
    for item in of_kind(journal.items, Kind.BRANCH):
        with attempt(item, done):
            _restore_branch(repo, item, journal.settings.get(item.name, []))
    for item in of_kind(journal.items, Kind.WORKTREE):
        with attempt(item, done):
            _restore_worktree(Repo(repo.path), item, journal.finished)
    # A tip that has not come back keeps its ref until that expires.
    back = {item.commit for item in done.items}
    spent = [journal.keeper(item) for item in journal.items if item.commit in back]
    prune_journal.forget(repo, [journal.ref, *spent])
    for item in of_kind(journal.items, Kind.REMOTE_BRANCH):
        push = prune_remote.restoring_push(repo, item)
        done.spared.append(item.because("an undo does not push", push))
    return done


def _restore_branch(repo: Repo, item: Item, settings: list[list[str]]) -> None:
    if repo.branches.get(item.name) != item.commit:
        # Like any branch made at an old commit, it is not taken for a fresh one.
        why = f"branch: Created from {item.commit}"
        try:
            repo.git("update-ref", "-m", why, HEADS + item.name, item.commit, "")
        except Problem as problem:
            other = f"restored-{short(item.commit)}"
            make = repo.argv("branch", other, item.commit)
            cause = "the name is taken" if item.name in repo.branches else problem.cause
            raise Problem(cause, local(f"restore it as {other}", make)) from None
    for key, value in settings:
        if key not in repo.config:
            repo.git("config", "--add", "--", key, value)


def _restore_worktree(repo: Repo, item: Item, was_removed: bool) -> None:
    path = Path(item.name)
    listed = next((tree for tree in repo.worktrees() if tree.path == path), None)
    if listed and path.is_dir() and not was_removed:
        _make_whole(repo, path)
    elif not os.path.lexists(path) or (path.is_dir() and not os.listdir(path)):
        start = ["--detach", item.commit]
        if item.branch and repo.branches.get(item.branch) == item.commit:
            start = [item.branch]
        over_its_record = ["--force"] if listed else []
        repo.git("worktree", "add", "--quiet", *over_its_record, item.name, *start)
    elif not listed or listed.head != item.commit:
        other = f"{path}-{short(item.commit)}"
        make = repo.argv("worktree", "add", "--detach", other, item.commit)
        raise Problem("something else is there now", local(f"make {other}", make))


def _make_whole(repo: Repo, path: Path) -> None:
    """The run was cut short, perhaps half-way through this folder."""
    repo.git("worktree", "repair")
    tree = Repo(path)
    missing = tree.git.call("ls-files", "--deleted", "-z").stdout
    tree.git("checkout-index", "--index", "-z", "--stdin", stdin=missing)
