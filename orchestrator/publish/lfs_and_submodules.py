"""Making sure, before a ref moves, that a fresh clone could get all of the work.

Git holds only pointers to LFS objects and to the commits of submodules.
"""

import contextlib
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state.outcomes import Stuck
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Change, Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.remote import lfs
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.verification import fresh_clone


def upload_and_check(
    plan: PushPlan, top: Oid, remote: Remote | None, fork: Remote | None = None
) -> None:
    """Give the work's LFS objects to the original and the remote, and check the result.

    Raise if a fresh clone could not get one of them, or a submodule's commit. The
    original has to have `top`, the commit that is pushed. `fork` is where a push to the
    remote arrives, if that is another repository.
    """
    repo_state = plan.repo_state
    added = fresh_clone.find_additions(repo_state, plan.tip)
    _refuse_gaps(added.submodule_gaps())
    objects = _lfs_objects_of_commits(plan.store, plan.commits)
    objects.update(pointer.object for pointer in added.pointers)
    if not objects or not (added.pointers or shutil.which("git-lfs")):
        return
    lfs.require_program()
    at_hand = _copy_lfs_objects(sorted(objects), repo_state.repo, repo_state.original)
    if remote:
        lfs.upload(remote, top, at_hand)
    if fork:
        added = added._replace(url=fork.clone_url)
    _refuse_gaps(added.lfs_gaps())


def download_lfs_objects(repo_state: RepoState, base: Oid) -> None:
    """Download into the original the LFS objects that a clone needs for `base`.

    A slot's clone may ask only the original for the files that a move writes.
    """
    clone, store = repo_state.repo, repo_state.store
    remote = repo_state.destination.source
    is_worktree = clone.common_dir == repo_state.original.common_dir
    if not remote or is_worktree or not _has_lfs_filter(clone):
        return
    if lfs.find_pointers(store, base, _new_blobs(store.diff(clone.head, base))):
        # If the move needs what this cannot get, it stops with git's own reason.
        with contextlib.suppress(LandedError):
            lfs.download(remote, base)


def install_lfs_filter(plan: PushPlan) -> None:
    """Set up the LFS filter in the original, if it has none and the work needs one.

    Without it, the original's checkout would get pointers for content.
    """
    clone, original = plan.repo_state.repo, plan.repo_state.original
    if _has_lfs_filter(original) or original.bare or not shutil.which("git-lfs"):
        return
    if (
        _has_lfs_filter(clone)
        and fresh_clone.find_additions(plan.repo_state, plan.tip).pointers
    ):
        original.git("lfs", "install", "--local", "--skip-repo")


def _refuse_gaps(gaps: Iterator[fresh_clone.Gap]) -> None:
    """Raise the error of the first thing that a fresh clone would not get, if any."""
    if gap := next(gaps, None):
        raise Stuck("NOT_WHOLE", gap.error.cause, *gap.error.remedies)


def _lfs_objects_of_commits(store: Store, commits: Iterable[Oid]) -> set[str]:
    """Return the ids of the LFS objects that any of these commits adds.

    A pre-push hook of git-lfs would ask for all of them.
    """
    objects: set[str] = set()
    for commit in commits:
        blobs = _new_blobs(store.commit_changes(commit))
        objects.update(
            pointer.object for pointer in lfs.find_pointers(store, commit, blobs)
        )
    return objects


def _new_blobs(changes: Iterable[Change]) -> dict[str, Oid]:
    """Map each regular file that these changes write to its new blob."""
    return {path: new.id for path, _, new in changes if new and new.is_file}


def _lfs_object_folder(repo: Repo) -> Path:
    """Return the folder in which git-lfs keeps this repository's objects."""
    named = re.findall(r"(?m)^LocalMediaDir=(.+)$", repo.git("lfs", "env"))
    return repo.path / str(named[0])


def _copy_lfs_objects(objects: list[str], clone: Repo, original: Repo) -> list[str]:
    """Copy LFS objects to the original, and list those of them that it then has.

    The others may be on the remote only.
    """
    source, target = _lfs_object_folder(clone), _lfs_object_folder(original)
    at_hand = []
    for name in objects:
        path = Path(name[:2], name[2:4], name)
        if (source / path).is_file() and not (target / path).exists():
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            draft = shutil.copyfile(source / path, (target / path).with_suffix(".tmp"))
            draft.replace(target / path)
        if (target / path).exists():
            at_hand.append(name)
    return at_hand


def _has_lfs_filter(repo: Repo) -> bool:
    """Return whether the repo's git config defines the filter of git-lfs."""
    return any(key.startswith("filter.lfs.") for key in repo.config)
