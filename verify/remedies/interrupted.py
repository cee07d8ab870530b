"""Changes to a checkout that a close began and did not end, and what ends each.

Half of such a checkout's files may be ours, so no remedy commits them.
"""

import os
import time
from pathlib import Path

from landed.verify.git.repo import Repo
from landed.verify.proof.finding import short
from landed.verify.records import pins
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, argv, local
from landed.verify.support.text import listing

# Earlier releases kept these folders in a checkout's git folder.
_EARLIER_MOVE = "landed-move-1"
_EARLIER_STATE_FILES = "landed-state-files-1"


def cut_short(repo: Repo) -> LandedError | None:
    """Return what was cut short in this checkout, with its remedy, if anything was."""
    recover = argv("landed", "recover", "--repo", repo.path)
    if os.path.lexists(repo.git_dir / pins.REBASE):
        return LandedError(
            f"a rebase in {repo.path} was cut short while git was writing",
            local("stash what it left there, and go back to the branch", recover),
        )
    if os.path.lexists(repo.git_dir / pins.MOVE):
        return LandedError(
            f"a move of {repo.path} to another commit was cut short",
            local("finish that move", recover),
        )
    return left_by_an_earlier_release(repo)


def left_by_an_earlier_release(repo: Repo) -> LandedError | None:
    """Name a move or a test that an earlier release left half done in this checkout."""
    return earlier_move(repo) or _earlier_test_checkout(repo)


def earlier_move(repo: Repo) -> LandedError | None:
    """Name a move that an earlier release left half done. It swapped files itself."""
    folder = repo.git_dir / _EARLIER_MOVE
    if not os.path.lexists(folder / "record"):
        return None
    moved = _paths_of_the_move(repo, folder / "record")
    changed = [path for path in repo.dirty() if path in moved]
    commands: list[Command] = []
    if changed:
        git = repo.argv("--literal-pathspecs")
        commands.append((*git, "reset", "-q", "--", *changed))
        commands.append((*git, "stash", "push", "-q", "--all", "--", *changed))
    commands.append(_setting_aside(folder))
    return LandedError(
        f"an earlier landed left a move of {repo.path} half done, in {folder}",
        local(
            "stash the files that it had changed, and set its folder aside", *commands
        ),
    )


def _paths_of_the_move(repo: Repo, record: Path) -> set[str]:
    """Return the paths that the move was changing. A damaged record names none."""
    import json

    try:
        fields = json.loads(record.read_bytes())
        has_arrived = fields["is_placed"] and fields["new"] == repo.head
        return set() if has_arrived else set(fields["digests"])
    except (OSError, ValueError, TypeError, LookupError):
        return set()


def _earlier_test_checkout(repo: Repo) -> LandedError | None:
    """Name a commit that an earlier release checked out here only to test it."""
    trial = pins.trial(repo)
    if not trial or repo.branch or not repo.head:
        return None
    is_under_head = ("merge-base", "--is-ancestor", trial.commit, repo.head)
    if repo.quiet.call(*is_under_head, ok=(0, 1)).returncode:
        return None
    commands = [repo.argv("switch", "-q", "--no-overwrite-ignore", trial.branch)]
    says = f"go back to {trial.branch}"
    if repo.head != trial.commit:
        commands.append(repo.argv("cherry-pick", f"{trial.commit}..{repo.head}"))
        says += ", with the commits that were made since"
    return LandedError(
        f"an earlier landed checked out {short(trial.commit)} in {repo.path} "
        "to test it, and did not go back",
        local(says, *commands),
    )


def state_files_set_aside(repo: Repo) -> LandedError | None:
    """Name the edited state files that an earlier release put aside for a rebase."""
    folder = repo.git_dir / _EARLIER_STATE_FILES
    if not folder.is_dir():
        return None
    found = (file for file in folder.rglob("*") if not file.is_dir())
    paths = sorted(str(file.relative_to(folder)) for file in found)
    cause = f"an earlier landed set edited files aside in {folder}: {listing(paths)}"
    present = [path for path in paths if os.path.lexists(repo.path / path)]
    commands = [argv("cp", "-RP", f"{folder}/.", repo.path), _setting_aside(folder)]
    if present:
        stash = ("--literal-pathspecs", "stash", "push", "-q", "--all", "--")
        commands.insert(0, repo.argv(*stash, *present))
    return LandedError(
        cause, local("stash any newer edits, and copy them back", *commands)
    )


def _setting_aside(folder: Path) -> Command:
    aside = f"landed-aside-{time.strftime('%Y%m%d-%H%M%S')}-{folder.name}"
    return argv("mv", folder, folder.with_name(aside))
