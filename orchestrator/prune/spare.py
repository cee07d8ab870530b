"""Why a worktree or a branch must stay, though its commits have landed."""

import os
import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import Path

from landed.orchestrator.prune.options import TOO_NEW, PruneOptions
from landed.orchestrator.state import occupants
from landed.orchestrator.state.files import read_or_empty
from landed.verify.audit.lost_worktrees import has_moved
from landed.verify.git.busy_branches import branches_being_rebased_or_bisected
from landed.verify.git.message import Message
from landed.verify.git.net_change import NetChange
from landed.verify.git.position import Position
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import Finding, Proof, Verdict
from landed.verify.records import pins
from landed.verify.replay.floor_paths import files_since_forks
from landed.verify.replay.target import TargetFiles
from landed.verify.slot.location import slot_file
from landed.verify.support.text import listing
from landed.verify.vetoes.course import Course
from landed.verify.vetoes.losses import is_mostly_gone
from landed.verify.wipes.search import find_later_wipes
from landed.verify.wipes.undone import describe_wipe

# Branches that something deploys from. Work has not landed by being on one.
_DEPLOYED = re.compile(
    r"(?i)(pre-?)?prod(uction)?|stag(e|ing)|live|qa|uat|development"
    r"|(deploy|deployment|env|environment)s?/.+|(production|staging)/.+"
)
# The reason with which Claude Code locks a worktree that it has made.
_AGENT_LOCK = re.compile(r"claude \w+ .+ \(pid (\d{1,9})(?: start \d+)?\)\s*")
LONG_LIVED = "long-lived branches always stay"


def reason_for_landed_tip(
    state: RepoState, name: str, commit: Oid, finding: Finding, options: PruneOptions
) -> str | None:
    """Return why a landed branch or HEAD must stay, or None if it may be pruned.

    It stays for its name, for its age, or because its work is gone from the target
    again. The branch may be local or on a remote.
    """
    if state.destination.is_protected(name):
        return LONG_LIVED
    if _DEPLOYED.fullmatch(name):
        return "a branch of this name may be deployed, so it always stays"
    if any(fnmatchcase(name, pattern) for pattern in state.config.keep):
        return "keep in landed.toml names it"
    if options.older_than is not None:  # only then is the commit read
        committed = Message.read(state.store, commit).committed
        if options.is_too_new(committed):
            return TOO_NEW
    return _reason_if_work_is_gone(state, finding)


def _reason_if_work_is_gone(state: RepoState, finding: Finding) -> str | None:
    """Return a reason to keep a branch whose landed work is mostly gone, or None.

    The branch may then be the last handy copy of its work.
    """
    if finding.verdict is not Verdict.LANDED:
        return None
    assert finding.commit and finding.target and finding.landing
    history = state.judge.history(finding.target)
    if finding.removed_by_pull_request:
        paths = listing(finding.removed_by_pull_request)
        return f"a pull request removed most of its work: {paths}"
    if wipes := find_later_wipes(history, finding):
        return f"its work may have been wiped by accident: {describe_wipe(wipes[0])}"
    if not finding.base or finding.proof is Proof.REVIEW:
        return None
    work = NetChange(
        state.store, [finding.base], finding.commit, state.files.is_state_change
    )
    landing_position: Position = history.arrival(finding.landing)
    forks = history.divergence(finding.base).bases
    target_files = files_since_forks(history, forks, finding.commit, finding.base)
    if target_files.floor > landing_position:
        target_files = TargetFiles(history, landing_position)
    if is_mostly_gone(Course(target_files, work, landing_position)):
        return "it landed, but later commits removed most of its work"
    return None


def contains_cwd(folder: Path) -> bool:
    """Return whether the working directory, and so the user's shell, is in a folder."""
    return Path.cwd().is_relative_to(folder.resolve())


def reason_for_worktree(repo: Repo, path: Path) -> str | None:
    """Return why a linked worktree must not be removed now, or None if it may be.

    It looks afresh each time, so it is asked again just before the removal.
    """
    if not (path / ".git").is_file():
        return "its folder is gone or has been moved"
    tree = Repo(path)
    if tree.common_dir != repo.common_dir or has_moved(tree):
        return "it is not where git has recorded it"
    if contains_cwd(path):
        return "it is the current worktree"
    if pids := occupants.recorded_pids(tree.git_dir) or occupants.working_pids(
        tree.path
    ):
        return f"process {pids[0]} is working in it"
    if (tree.git_dir / "locked").exists() and not has_stale_agent_lock(tree):
        return "it is locked"
    if any(map(slot_file, path.parents)):
        return "it belongs to a slot"
    if tree.refs_with_prefix(pins.checkout_prefix(tree, "open")):
        return "a close is open in it"
    if operation := _unfinished_operation(tree):
        return f"it has an unfinished {operation}"
    if _has_submodules(tree):
        return "it has submodules"
    if changed := [*tree.dirty_paths(), *tree.hidden_edits()]:
        return f"it has changes: {listing(changed, 3)}"
    if tree.quiet("for-each-ref", "refs/worktree"):
        return "it has refs of its own"
    return None


def has_stale_agent_lock(tree: Repo) -> bool:
    """Return whether the worktree's lock is that of a Claude Code that has exited.

    `claude -p --worktree` leaves its lock behind.
    """
    lock = _AGENT_LOCK.fullmatch(read_or_empty(tree.git_dir / "locked"))
    if not lock:
        return False
    try:
        os.kill(int(lock[1]), 0)  # sends no signal
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _unfinished_operation(tree: Repo) -> str | None:
    """Return the name of the bisection, rebase or the like in progress, or None."""
    if (tree.git_dir / "BISECT_START").exists():
        return "bisection"
    return tree.unfinished_command()


def _has_submodules(tree: Repo) -> bool:
    """Return whether the worktree tracks a submodule, or has one's git folder."""
    entries = tree.quiet("ls-files", "--stage", "-z").split("\0")
    has_gitlink = any(entry.startswith("160000 ") for entry in entries)
    return has_gitlink or (tree.git_dir / "modules").is_dir()


def ignored_files(tree: Repo) -> tuple[str, ...]:
    """Return the worktree's ignored paths. A wholly ignored folder is one path."""
    flags = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
    return tuple(filter(None, tree.quiet("ls-files", *flags).split("\0")))


def branches_in_use(repo: Repo, leaving: Collection[str] = ()) -> dict[str, str]:
    """Map each branch that must not be deleted now, being in use, to the reason.

    `leaving` has the paths of the worktrees that are to be removed, which use nothing.
    """
    reasons = {}
    for name, ref in repo.refs.items():
        if name.startswith(HEADS) and ref.points_to:
            reasons[name.removeprefix(HEADS)] = "it is a symbolic ref"
            reasons[ref.points_to.removeprefix(HEADS)] = "a symbolic ref points to it"
    for name in branches_being_rebased_or_bisected(repo):
        reasons[name] = "a rebase or bisection is using it"
    if repo.branch and repo.bare:
        reasons[repo.branch] = "it is the repository's HEAD"
    for tree in repo.worktrees():
        if tree.branch and str(tree.path) not in leaving:
            reasons[tree.branch] = f"it is checked out in {tree.path}"
    for pin in pins.list_repository_pins(repo, "open"):
        reasons[pin.branch] = "an open close holds it"
    return reasons
