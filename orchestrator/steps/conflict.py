"""Giving the user git's own conflict in their checkout, and going on from it.

The close never aborts or resets there. While git runs, a file in its folder says so.
If that file is still there afterwards, git was cut short, and only `take_back`, which
the user has to ask for, clears up.
"""

import contextlib
import json
import os
from collections.abc import Callable, Collection, Iterable

from landed.orchestrator.publish import outgoing
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.staging.rebase import (
    Conflict,
    failure_of,
    stopped_at_a_conflict,
)
from landed.orchestrator.state import files, pinning
from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.state.stored import Close, update_refs
from landed.orchestrator.steps import (
    branch,
    left_out,
    obstacles,
    original,
    rebase,
    uncommitted,
)
from landed.verify.git.repo import Repo
from landed.verify.git.run import GitFailed, Oid, as_input
from landed.verify.git.store import Change, Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.records import pins
from landed.verify.records.pins import Record
from landed.verify.remedies import interrupted
from landed.verify.remedies.uncommitted import for_uncommitted
from landed.verify.support.programs import Completed
from landed.verify.support.text import listing

# Where git notes the commit that a stopped rebase or merge was given.
_ONTO_FILES = {"rebase": "rebase-merge/onto", "merge": "MERGE_HEAD"}


def bring_to_the_checkout(close: Close, route: PushPlan, conflict: Conflict) -> None:
    """Run in the user's checkout the rebase or merge that conflicted in staging."""
    state, tip, onto = route.repo_state, route.tip, route.onto
    outgoing.ask_about(close, route)  # while the branch is still as the user made it
    uncommitted.refuse_edits(state)
    repo = branch.switch_to(state, tip)
    original.bring(onto, state.original, repo)
    changes = [
        *state.store.changes(tip.commit, onto),
        *_made_by(state.store, route.commits),
    ]
    paths = conflict.written_paths | {change.path for change in changes}
    obstacles.refuse_to_overwrite_untracked(
        repo, state.store, changes, conflict.written_paths
    )

    start = tip.commit
    if left_out.committed_state_files(route):
        start = left_out.tip_without_them(route)
        close.keep_rewritten(repo, tip.name, tip.commit)
        branch.move_to(state, repo, tip.name, start, "landed: leave state files out")
        with RepoState(state.slot, state.member._replace(repo=Repo(repo.path))) as now:
            pinning.follow(close, now)
    pinning.expect_rebase(close, route.name, start, onto, *route.left_behind)
    replay = rebase.replay_of(route, start, onto)
    # Only state files can be edited by now, and git puts them back when it has ended.
    has_edits = any(
        not file.is_untracked and not file.is_submodule for file in repo.status()
    )
    options = ["--autostash"] if has_edits else []
    _run_git(repo, paths, lambda: replay.run(repo.git, *options))


def stopped_command(record: Record, name: str, repo: Repo) -> str | None:
    """Return `rebase` or `merge`, if the one that has stopped here is the close's."""
    begun = record.replays.get(name)
    verb = repo.unfinished() if begun else None
    if not begun or verb not in _ONTO_FILES:
        return None
    onto = files.text_of(repo.git_dir / _ONTO_FILES[verb]).strip()
    return verb if onto == begun[1] else None


def question(record: Record, name: str, repo: Repo) -> Ask | None:
    """Return the question `rebase_conflict`, if our rebase or merge has stopped."""
    verb = stopped_command(record, name, repo)
    if not verb:
        return None
    paths = listing(_unmerged(repo))
    todo = f"Settle the conflicts in {paths}, and `git add` them. " if paths else ""
    prompt = f"The {verb} in {repo.path} has stopped. {todo}The next call goes on."
    return Ask(f"rebase:{name}", prompt, {"CONFLICTS": paths}, "rebase_conflict")


def carry_on(record: Record, state: RepoState) -> None:
    """Commit the resolution, and have git go on. It is for `conflict_resolved=yes`."""
    repo, name = state.repo, state.member.name
    verb = stopped_command(record, name, repo)
    if not verb or _unmerged(repo):
        return
    work = state.files.uncommitted()
    edited = [
        file.path
        for file in work
        if file.is_unstaged and not (file.is_untracked or file.is_submodule)
    ]
    if edited:
        cause = f"{repo.path} has changes that are not staged: {listing(edited)}"
        raise Stuck("DIRTY", cause, *for_uncommitted(repo, work))
    try:
        _stage_edited_state_files(state)
        _commit_the_resolution(repo, verb)
    except GitFailed as failed:
        raise rebase.rebase_failed(repo, failed) from None
    if verb == "rebase":
        _, onto, *left_behind = record.replays[name]
        tip = files.text_of(repo.git_dir / "rebase-merge/orig-head").strip()
        picks = state.store.commits(tip, [onto, *left_behind])
        _continue_the_rebase(Repo(repo.path), state.store, picks)
    _take_state_files_from_the_stash(state)


def _continue_the_rebase(repo: Repo, store: Store, picks: Iterable[Oid]) -> None:
    changes = _made_by(store, picks)
    obstacles.refuse_to_overwrite_untracked(repo, store, changes)
    paths = {change.path for change in changes}
    git = repo.git.with_config("maintenance.auto=false")
    _run_git(repo, paths, lambda: git.call("rebase", "--continue", ok=range(-64, 256)))


def _stage_edited_state_files(state: RepoState) -> None:
    """Stage edited state files, or git would not go on. They are left out later."""
    edited = (file.path for file in state.repo.status() if not file.is_untracked)
    if paths := list(filter(state.files.is_state_file, edited)):
        state.repo.git("update-index", "--add", "--remove", "--", *paths)


def _take_state_files_from_the_stash(state: RepoState) -> None:
    """Keep the user's version of state files that git could not put back by itself."""
    repo = Repo(state.repo.path)
    paths = [] if repo.unfinished() else _unmerged(repo)
    if paths and all(map(state.files.is_state_file, paths)):
        git = repo.git.with_env(GIT_LITERAL_PATHSPECS="1")
        git("checkout", "-q", "--theirs", "--", *paths)
        git("reset", "-q", "--", *paths)
        git("stash", "drop", "-q")


def refuse_if_cut_short(repo: Repo) -> None:
    """Raise if a rebase or merge of ours was cut short, and left anything behind."""
    if not _is_noted(repo):
        return
    if not repo.unfinished() and _noted_paths(repo).isdisjoint(repo.dirty()):
        files.delete(repo.git_dir / pins.REBASE)
    elif problem := interrupted.cut_short(repo):
        raise Stuck("DIRTY", problem.cause, *problem.remedies)


def take_back(repo: Repo) -> list[str]:
    """Go back to the branch from a rebase or merge that was cut short.

    Every changed file is stashed first, and a ref keeps the commits made so far. Return
    a sentence for each thing that was kept.
    """
    if not _is_noted(repo):
        return []
    _require_free_refs(repo)
    kept, written, changed = [], _noted_paths(repo), repo.status()
    to_add = [
        file.path
        for file in changed
        if file.unmerged or (file.is_untracked and file.path in written)
    ]
    flags = ("--add", "--remove", "--replace", "-z", "--stdin")
    repo.git("update-index", *flags, stdin=os.fsencode("\0".join(to_add)))
    if to_add or any(not file.is_untracked for file in changed):
        repo.git("stash", "push", "-q", "-m", "landed: a rebase that was cut short")
        kept.append(f"The files that had changed are in the stash of {repo.path}.")
    if repo.head and not repo.branch:
        ref = pins.ref(repo, "rewritten", "recovered", "HEAD", repo.head)
        update_refs(repo, {ref: repo.head})
        kept.append(f"The commits that the rebase had made are at {ref}.")
    if verb := Repo(repo.path).unfinished():
        # Git cannot abort a rebase that had not written down where it began.
        has_begun = verb != "rebase" or not repo.branch
        repo.git(verb, "--abort" if has_begun else "--quit")
    files.delete(repo.git_dir / pins.REBASE)
    return kept


def _require_free_refs(repo: Repo) -> None:
    """Raise if HEAD or the branch is locked. An abort would then stop half-way."""
    branch = files.text_of(repo.git_dir / "rebase-merge/head-name").strip()
    tips = {"HEAD": repo.head, branch: branch in repo.refs and repo.refs[branch].id}
    for ref, tip in tips.items():
        if tip:
            asked = as_input([f"verify {ref} {tip}"])
            repo.git("update-ref", "--no-deref", "--stdin", stdin=asked)


def _run_git(repo: Repo, paths: Collection[str], run: Callable[[], Completed]) -> None:
    """Run a rebase or merge that may write these paths, and stop at a conflict."""
    before = _position(repo)
    files.replace(repo.git_dir / pins.REBASE, json.dumps(sorted(paths)).encode())
    done = run()
    has_failed = done.returncode and not stopped_at_a_conflict(done)
    if not has_failed or _position(repo) == before:
        files.delete(repo.git_dir / pins.REBASE)
    if has_failed:
        failed = rebase.rebase_failed(repo, failure_of(done))
        cut_short = interrupted.cut_short(repo)
        failed.remedies = cut_short.remedies if cut_short else failed.remedies
        raise failed


def _position(repo: Repo) -> tuple[object, ...]:
    """Return what changes as soon as a rebase or a merge does anything."""
    now = Repo(repo.path)
    picks_done = files.text_of(now.git_dir / "rebase-merge/done")
    return now.head, now.branch, now.unfinished(), picks_done, now.status()


def _commit_the_resolution(repo: Repo, verb: str) -> None:
    """Commit what is staged. Git's editor would strip a subject such as `#12`."""
    commit = ("commit", "-q", "--no-verify")
    if verb == "merge":
        repo.git(*commit, "--no-edit", "--cleanup=strip")
    elif repo.resolve("REBASE_HEAD") and any(file.is_staged for file in repo.status()):
        repo.git(
            *commit, "--cleanup=verbatim", "--allow-empty-message", "-CREBASE_HEAD"
        )


def _made_by(store: Store, picks: Iterable[Oid]) -> list[Change]:
    return [change for commit in picks for change in store.changes_by(commit)]


def _unmerged(repo: Repo) -> list[str]:
    return [file.path for file in repo.status() if file.unmerged]


def _is_noted(repo: Repo) -> bool:
    return os.path.lexists(repo.git_dir / pins.REBASE)


def _noted_paths(repo: Repo) -> set[str]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return set(json.loads((repo.git_dir / pins.REBASE).read_bytes()))
    return set()
