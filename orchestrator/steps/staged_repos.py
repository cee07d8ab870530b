"""A slot's repos in a staging area: which folder each gets, and checking them out."""

import contextlib
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from landed.orchestrator.staging import included_files, submodules
from landed.orchestrator.staging.area import StagingArea, run_in_staging
from landed.orchestrator.staging.checkout import StagingCheckout
from landed.orchestrator.state.snapshot import Snapshot, open_uncovered
from landed.orchestrator.steps import original
from landed.verify.config import own_config
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.slot import depends
from landed.verify.slot.original import find_original, repository_name
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError

T = TypeVar("T")


class StagedRepo(NamedTuple):
    """One repo of a slot, checked out in staging to be tested."""

    checkout: StagingCheckout
    commit: Oid
    setup: tuple[str, ...]  # the command that prepares it; empty if it has none

    def changes_since_checkout(self) -> list[str]:
        """List the tracked paths that have been changed, after "HEAD" if that moved."""
        changed = self.checkout.changed_files()
        if self.checkout.head() != self.commit:
            return ["HEAD", *changed]
        return changed


def run_in_area(slot: Slot, job: Callable[[StagingArea], T]) -> T:
    """Do a job in a staging area, and return its result.

    The area has room for the slot's repos, and for those that `[depends]` ties to them.
    """
    originals: dict[str, Repo] = {}
    for name, repo in slot.repos.items():
        # If the repo is covered, the error has been reported already.
        with contextlib.suppress(LandedError):
            its_original = find_original(Repo(repo.path), in_slot=bool(slot.file))
            originals[folder_name(slot, name)] = its_original
    for name in _related_names(slot):
        if name not in slot.repos and (found := depends.find_repo(slot, name)):
            originals[name] = found
    return run_in_staging(originals, job)


def _related_names(slot: Slot) -> list[str]:
    """List the repos that `[depends]` brings into staging for the slot's open close."""
    return depends.find_related(slot, slot.record.worked if slot.record else [])


def folder_name(slot: Slot, repo_name: str) -> str:
    """Return the name of a repo's folder in a staging area, which is usually its own.

    Outside a slot, the first repo goes by its repository's name, unless another repo of
    the close has that name. So all worktrees of a repository share one warm checkout.
    """
    if slot.file or repo_name != next(iter(slot.repos)):
        return repo_name
    name = repository_name(slot.primary)
    return repo_name if name in slot.repos else name


def check_out_all(
    area: StagingArea, slot: Slot, covered: Snapshot, commits: Mapping[str, Oid]
) -> dict[str, StagedRepo]:
    """Check out each repo at its commit, and return them by name.

    They are in the slot's order, except that a repo comes after those that it uses. One
    that is not covered and has no commit given is checked out at its base. If it has
    none it is left out, unless `[depends]` asks for it.
    """
    related = _related_names(slot)
    names = list(dict.fromkeys([*slot.repos, *related]))
    staged = {}
    for name in sorted(names):  # an outer one before those within it
        if name in covered:
            if name in commits:
                staged[name] = _check_out(area, slot, covered[name], commits[name])
        elif name in related:
            with open_uncovered(slot, name) as state:
                commit = commits.get(name) or state.destination.target
                staged[name] = _check_out(area, slot, state, commit)
        else:
            with contextlib.suppress(LandedError), open_uncovered(slot, name) as state:
                if base_tips := state.destination.known_tips:
                    staged[name] = _check_out(area, slot, state, base_tips[-1])
    in_order = depends.used_first(slot, names)
    return {name: staged[name] for name in in_order if name in staged}


def _check_out(
    area: StagingArea, slot: Slot, repo_state: RepoState, commit: Oid
) -> StagedRepo:
    """Check out one repo's commit in the area, with all that tests may need there.

    That is the base's refs and the tags, the submodules, and the included files.
    """
    name, store = repo_state.member.name, repo_state.store
    destination = repo_state.destination
    base_tips = destination.known_tips
    base_tip = base_tips[-1] if base_tips else commit
    checkout = area.checkout(folder_name(slot, name), repo_state.repo)
    refs = {HEADS + destination.base: base_tip}
    if destination.remote:
        refs[f"refs/remotes/{destination.remote}/{destination.base}"] = base_tip
    try:
        original.obtain_base(repo_state, base_tip)
        merge_bases = store.merge_bases(commit, base_tip)
        start = merge_bases[0] if merge_bases else None
        checkout.reset(commit, [change.path for change in store.changes(start, commit)])
        checkout.copy_refs(refs)
        user_checkouts = [repo_state.repo.path, repo_state.original.path]
        submodules.update(checkout.git, user_checkouts)
        included_files.copy_afresh(checkout)
        checkout.note_test_run()
    except GitFailed as failed:
        cause = f"{name} could not be checked out to be tested: {failed.cause}"
        advice = "mend what git reports, and call again"
        raise LandedError(f"STAGING_FAILED: {cause}", advice) from None
    # A `setup` goes with the code that it sets up, so the work can change it.
    its_config = own_config.read_from_base(store, name, [commit])
    if its_config and its_config.setup:
        return StagedRepo(checkout, commit, its_config.setup)
    return StagedRepo(checkout, commit, slot.config.setup)
