"""`landed merge`, `apply` and `restore`: putting changes on the checked-out branch.

Remedies use these in place of git's own merge and cherry-pick, which overwrite ignored
files without a word. Each previews the result with `git merge-tree` in a scratch
repository, refuses if a file is in its way, and then has git do the work.
"""

import re
from collections.abc import Collection
from pathlib import Path

from landed.orchestrator.steps import commits
from landed.orchestrator.steps import original as originals
from landed.orchestrator.steps.obstacles import refuse_if_in_the_way
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.merge import merge_commits, merge_trees
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import Verdict, short_id
from landed.verify.proof.prove import prove
from landed.verify.remedies import reapplying
from landed.verify.remedies.checkouts import landing_branch_name, worktree_add_arguments
from landed.verify.remote.store import FetchingStore
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing

# Spelled out, so that no setting of the user's can squash, stash or stop short.
_MERGE_FLAGS = ("-q", "--no-edit", "--ff", "--commit", "--no-squash", "--no-autostash")


def resolve_or_fetch(repo: Repo, rev: str) -> Oid:
    """Return the commit that `rev` names in the repo, or raise if there is none.

    An id that only the original or a long-lived branch of the remote has is fetched.
    """
    if not repo.resolve(rev) and re.fullmatch("[0-9a-f]{7,}", rev):
        with RepoState.for_path(repo.path) as state:
            _fetch_from_long_lived_branch(state, rev)
    if commit := repo.resolve(rev):
        return commit
    raise LandedError(
        f"{rev} names no commit in {repo.path}", "correct it, or fetch it"
    )


def _fetch_from_long_lived_branch(state: RepoState, digits: str) -> None:
    """Get the commit with this abbreviated id into the repo, if it can be found.

    It comes by way of the original, whose objects a slot's clone may be borrowing. If
    the original lacks it, the first long-lived branch that has it is fetched there.
    """
    destination, store, original = state.destination, state.store, state.original
    if destination.source and not original.resolve(digits):
        base_first = sorted(
            destination.long_lived_branches, key=lambda name: name != destination.base
        )
        for branch in base_first:
            tip = state.judge.long_lived_tip(branch)  # which the store then has
            commit = store.find_commit(digits)
            if commit and store.reaches(tip, commit):
                destination.source.fetch(HEADS + branch)
                break
    if commit := original.resolve(digits):
        originals.fetch_commit(commit, original, state.repo)


def ensure_worktree(repo: Repo, work_rev: str, target_rev: str, path: Path) -> Repo:
    """Return a worktree at `path`, on a branch from the target for this work.

    Both are created, unless an earlier call has made them.
    """
    target = resolve_or_fetch(repo, target_rev)
    branch = landing_branch_name(resolve_or_fetch(repo, work_rev), target)
    if repo.find_checkout(branch) != path.resolve():
        repo.git(*worktree_add_arguments(repo, path.resolve(), branch, target))
    return Repo(path.resolve())


def merge(repo: Repo, rev: str) -> None:
    """Merge `rev` into the checked-out branch, unless a file is in the way.

    A conflict is raised, and left in progress for the user to settle.
    """
    head, commit = resolve_or_fetch(repo, "HEAD"), resolve_or_fetch(repo, rev)
    with FetchingStore(repo) as store:
        preview = merge_commits(store, head, commit)
        refuse_if_in_the_way(repo, store, store.diff(head, preview.commit))
    flags = (*_MERGE_FLAGS, "--allow-unrelated-histories")
    _merge_or_pick(repo, "merge", *flags, "-m", f"Merge {short_id(commit)}", commit)


def apply(
    repo: Repo,
    old_rev: str | None,
    new_rev: str,
    paths: Collection[str],
    message: str | None,
) -> None:
    """Commit the change from `old_rev` to `new_rev` on the checked-out branch.

    No `paths` means all of its files, and no `old_rev` means the empty tree. Nothing is
    done if the branch has the change already. A conflict is raised, and left in
    progress as a cherry-pick.
    """
    head, new = resolve_or_fetch(repo, "HEAD"), resolve_or_fetch(repo, new_rev)
    old = resolve_or_fetch(repo, old_rev) if old_rev else None
    with FetchingStore(repo) as store:
        entries = {
            change.path: change.new
            for change in store.changes(old, new)
            if not paths or change.path in paths
        }
        if not entries:
            cause = f"{new_rev} changes nothing in {listing(paths) or 'any file'}"
            raise LandedError(cause, "correct the commits or the paths")
        old_tree = store.root_tree(old) or store.write("tree", b"")
        new_tree = commits.edited_tree(repo, old, entries)
        preview = merge_trees(store, old_tree, store.commit(head).tree, new_tree)
        effect = store.diff(head, preview.commit)
        if not (effect or preview.conflicts):
            return
        refuse_if_in_the_way(repo, store, effect)
    message = message or _default_message(repo, old, new)
    patch = commits.commit_tree(repo.git, new_tree, [old] if old else [], message)
    _merge_or_pick(repo, "cherry-pick", "--keep-redundant-commits", patch)


def restore(repo: Repo, rev: str, base_rev: str | None, target_rev: str) -> None:
    """Merge the target into the checked-out branch, and commit what it lacks of `rev`.

    The branch moves only if both go cleanly, and a conflict is raised. Nothing is done
    if the work has landed. `base_rev` is where the work began.
    """
    head, target = resolve_or_fetch(repo, "HEAD"), resolve_or_fetch(repo, target_rev)
    base = resolve_or_fetch(repo, base_rev) if base_rev else None
    with FetchingStore(repo) as store:
        history = FirstParentHistory(store, target)
        finding = prove(
            history,
            resolve_or_fetch(repo, rev),
            lambda: base,
            is_inherited=lambda commit: bool(base and store.reaches(base, commit)),
        )
        if finding.verdict is Verdict.UNKNOWN:
            raise LandedError(finding.cause, *finding.remedies)
        if finding.ok:
            return
        planned = reapplying.plan_commits(history, head, finding)
        if not planned:
            cause = f"the work conflicts with {short_id(target)} or with the branch"
            raise LandedError(
                cause, "ask again with landed check, for a remedy that fits"
            )
        refuse_if_in_the_way(repo, store, store.diff(head, planned[-1].commit))
        for step in planned:
            parents = [head, step.second_parent] if step.second_parent else [head]
            head = commits.commit_scratch_tree(
                repo, store, step.commit, parents, step.message
            )
    # The reflog has to show that these commits were made on the branch.
    git = repo.git.with_env(GIT_REFLOG_ACTION="landed: restore")
    git("merge", *_MERGE_FLAGS, "--ff-only", head)


def _default_message(repo: Repo, old: Oid | None, new: Oid) -> str:
    """Return the commit message for applying the change from `old` to `new`.

    If the change is just the commit `new`, it is that message, as `cherry-pick -x`
    gives it.
    """
    shown = repo.git("log", "-1", "--no-show-signature", "--format=%P%n%B", new)
    parents, _, message = shown.partition("\n")
    if parents == (old or ""):
        return f"{message.strip()}\n\n(cherry picked from commit {new})\n"
    return f"Apply the change from {short_id(old)} to {short_id(new)}\n"


def _merge_or_pick(repo: Repo, verb: str, *arguments: str) -> None:
    """Run `git merge` or `git cherry-pick`. At a conflict, raise how to go on."""
    try:
        # As in the scratch repository, where the result was tried.
        repo.git.with_config("merge.directoryRenames=true")(verb, *arguments)
    except GitFailed:
        conflicts = [file.path for file in repo.status() if file.unmerged]
        if not conflicts:
            raise
        raise LandedError(
            f"the {verb} in {repo.path} has conflicts in {listing(conflicts)}",
            f"settle and stage them, and then run git {verb} --continue",
        ) from None
