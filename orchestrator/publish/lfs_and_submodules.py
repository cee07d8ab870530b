"""Before a ref moves: making sure that a fresh clone could follow every pointer."""

import contextlib
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state.outcomes import Stuck
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.remote import lfs
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.verification import whole


def deliver(
    way: PushPlan, top: Oid, remote: Remote | None, fork: Remote | None = None
) -> None:
    """Hand the work's LFS objects to the original and the remote, and ask for them.

    The original has to have `top`, the commit that is pushed.
    `fork` is where a push to the remote arrives.
    """
    added = whole.additions(way.repo_state, way.tip)
    _refuse(added.submodule_gaps())
    objects = _lfs_objects(way) | {pointer.object for pointer in added.pointers}
    if not objects or not (added.pointers or shutil.which("git-lfs")):
        return
    lfs.require_program()
    original = way.repo_state.original
    at_hand = _copy(sorted(objects), way.repo_state.repo, original)
    if remote:
        lfs.upload(remote, top, at_hand)
    _refuse(added._replace(url=fork.clone_url if fork else added.url).lfs_gaps())


def _refuse(gaps: Iterable[whole.Gap]) -> None:
    for problem, _ in gaps:
        raise Stuck("NOT_WHOLE", problem.cause, *problem.remedies)


def fetch_lfs_of_the_base(repo_state: RepoState, base: Oid) -> None:
    """A slot's clone may ask only the original for the files that a move writes."""
    clone, original, store = repo_state.repo, repo_state.original, repo_state.store
    source = repo_state.destination.source
    if (
        not source
        or clone.common_dir == original.common_dir
        or not _has_lfs_filter(clone)
    ):
        return
    changes = store.diff(clone.head, base)
    blobs = {c.path: c.new.id for c in changes if c.new and c.new.is_file}
    if lfs.pointers(store, base, blobs):
        # If the move needs what this cannot get, it stops with git's own reason.
        with contextlib.suppress(LandedError):
            lfs.download(source, base)


def _lfs_objects(way: PushPlan) -> set[str]:
    """Those of every commit, which a pre-push hook of git-lfs would ask for."""
    store, objects = way.repo_state.store, set[str]()
    for commit in way.commits:
        changes = store.changes_by(commit)
        blobs = {path: new.id for path, _, new in changes if new and new.is_file}
        objects |= {pointer.object for pointer in lfs.pointers(store, commit, blobs)}
    return objects


def _object_folder(repo: Repo) -> Path:
    named = re.findall(r"(?m)^LocalMediaDir=(.+)$", repo.git("lfs", "env"))
    return repo.path / str(named[0])


def _copy(objects: list[str], clone: Repo, original: Repo) -> list[str]:
    """Returns those that the original then has. Others may be on the remote only."""
    source, target = _object_folder(clone), _object_folder(original)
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


def prepare_checkout(way: PushPlan) -> None:
    """Without its filter, the original's checkout would get pointers for content."""
    clone, original = way.repo_state.repo, way.repo_state.original
    if _has_lfs_filter(original) or original.bare or not shutil.which("git-lfs"):
        return
    if _has_lfs_filter(clone) and whole.additions(way.repo_state, way.tip).pointers:
        original.git("lfs", "install", "--local", "--skip-repo")


def _has_lfs_filter(repo: Repo) -> bool:
    return any(key.startswith("filter.lfs.") for key in repo.config)
