"""Carrying commits onto the checked-out branch, for the remedies that need to.

Git's own merge and cherry-pick overwrite ignored files without a word. These work out
the result in a scratch repository first, and refuse if a file is in its way.
"""

import re
from collections.abc import Collection
from pathlib import Path

from landed.orchestrator.steps import commits
from landed.orchestrator.steps import original as originals
from landed.orchestrator.steps.obstacles import refuse_if_in_the_way
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.merge import merge_commits
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import Verdict, short
from landed.verify.proof.prove import prove
from landed.verify.remedies import reapplying
from landed.verify.remedies.checkouts import adding_a_worktree, carrying_branch
from landed.verify.remote.store import FetchingStore
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing

# Spelled out, so that no setting of the user's can squash, stash or stop short.
_MERGE = "merge -q --no-edit --ff --commit --no-squash --no-autostash"


def obtained(repo: Repo, rev: str) -> Oid:
    """The commit that rev names. One that a line of the remote has is fetched."""
    if not repo.resolve(rev) and re.fullmatch("[0-9a-f]{7,}", rev):
        with RepoState.at(repo.path) as state:
            _fetch_from_a_line(state, rev)
    if commit := repo.resolve(rev):
        return commit
    raise LandedError(
        f"{rev} names no commit in {repo.path}", "correct it, or fetch it"
    )


def _fetch_from_a_line(state: RepoState, digits: str) -> None:
    """By way of the original, whose objects a slot's clone may be borrowing."""
    bound, store, original = state.destination, state.store, state.original
    names = sorted(bound.long_lived_branches, key=lambda name: name != bound.base)
    for name in names if bound.source and not original.resolve(digits) else ():
        tip, commit = state.judge.tip_of_long_lived(name), store.find(digits)
        if bound.source and commit and store.reaches(tip, commit):
            bound.source.fetch(HEADS + name)
            break
    if commit := original.resolve(digits):
        originals.bring(commit, original, state.repo)


def worktree_for(repo: Repo, work_rev: str, target_rev: str, path: Path) -> Repo:
    """A checkout of a branch from the target, which an earlier call may have made."""
    target = obtained(repo, target_rev)
    branch = carrying_branch(obtained(repo, work_rev), target)
    if repo.holder(branch) != path.resolve():
        repo.git(*adding_a_worktree(repo, path.resolve(), branch, target))
    return Repo(path.resolve())


def merge(repo: Repo, rev: str) -> None:
    head, commit = obtained(repo, "HEAD"), obtained(repo, rev)
    with FetchingStore(repo) as store:
        result = merge_commits(store, head, commit)
        refuse_if_in_the_way(repo, store, store.diff(head, result.commit))
    flags = (*_MERGE.split(), "--allow-unrelated-histories")
    _run(repo, *flags, "-m", f"Merge {short(commit)}", commit)


def apply(
    repo: Repo,
    old_rev: str | None,
    new_rev: str,
    paths: Collection[str],
    message: str | None,
) -> None:
    """Commit the change from old to new, in these paths or in all. None is nothing."""
    head, new = obtained(repo, "HEAD"), obtained(repo, new_rev)
    old = obtained(repo, old_rev) if old_rev else None
    with FetchingStore(repo) as store:
        changes = [c for c in store.diff(old, new) if not paths or c.path in paths]
        if not changes:
            cause = f"{new_rev} changes nothing in {listing(paths) or 'any file'}"
            raise LandedError(cause, "correct the commits or the paths")
        result = reapplying.applied(store, head, old, new, paths)
        effect = store.diff(head, result.commit)
        if not (effect or result.conflicts):
            return
        refuse_if_in_the_way(repo, store, effect)
    tree = commits.edited_tree(repo, old, {c.path: c.new for c in changes})
    message = message or _message(repo, old, new)
    patch = commits.commit_tree(repo.git, tree, [old] if old else [], message)
    _run(repo, "cherry-pick", "--keep-redundant-commits", patch)


def restore(repo: Repo, rev: str, base_rev: str | None, target_rev: str) -> None:
    """Merge the target and commit what it lacks of the work: both, or neither."""
    head, target = obtained(repo, "HEAD"), obtained(repo, target_rev)
    base = obtained(repo, base_rev) if base_rev else None
    with FetchingStore(repo) as store:
        line = FirstParentHistory(store, target)
        finding = prove(line, obtained(repo, rev), lambda: base)
        if finding.verdict is Verdict.UNKNOWN:
            raise LandedError(finding.cause, *finding.remedies)
        if finding.ok:
            return
        steps = reapplying.steps(line, head, finding)
        if not steps:
            cause = f"the work conflicts with {short(target)} or with the branch"
            raise LandedError(
                cause, "ask again with landed check, for a remedy that fits"
            )
        refuse_if_in_the_way(repo, store, store.diff(head, steps[-1].commit))
        for commit, message, merged in steps:
            parents = [head, merged] if merged else [head]
            head = commits.adopt(repo, store, commit, parents, message)
    # The reflog has to show that these commits were made on the branch.
    git = repo.git.with_env(GIT_REFLOG_ACTION="landed: restore")
    git(*_MERGE.split(), "--ff-only", head)


def _message(repo: Repo, old: Oid | None, new: Oid) -> str:
    """That of the commit itself, if the change is just that one."""
    shown = repo.git("log", "-1", "--no-show-signature", "--format=%P%n%B", new)
    parents, _, message = shown.partition("\n")
    if parents == (old or ""):
        return f"{message.strip()}\n\n(cherry picked from commit {new})\n"
    return f"Apply the change from {short(old)} to {short(new)}\n"


def _run(repo: Repo, *words: str) -> None:
    try:
        # As in the scratch repository, where the result was tried.
        repo.git.with_config("merge.directoryRenames=true")(*words)
    except GitFailed:
        conflicts = [file.path for file in repo.status() if file.unmerged]
        if not conflicts:
            raise
        raise LandedError(
            f"the {words[0]} in {repo.path} has conflicts in {listing(conflicts)}",
            f"settle and stage them, and then run git {words[0]} --continue",
        ) from None
