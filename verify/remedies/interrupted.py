"""Finding changes to a checkout that a close began and did not end, with remedies.

Half of such a checkout's files may be ours, so no remedy commits them.
"""

import os
import time
from pathlib import Path

from landed.verify.git.repo import Repo
from landed.verify.proof.finding import short_id
from landed.verify.records import pins
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, argv, local
from landed.verify.support.text import listing

# Earlier releases kept these folders in a checkout's git folder.
_EARLIER_MOVE = "landed-move-1"
_EARLIER_STATE_FILES = "landed-state-files-1"


def find_interrupted_change(repo: Repo) -> LandedError | None:
    """Return an error if one of our rebases or moves was cut short here, or None.

    Its remedy recovers the checkout. What an earlier release left counts too.
    """
    recover = argv("landed", "recover", "--repo", repo.path)
    if os.path.lexists(repo.git_dir / pins.REBASE_FILE):
        return LandedError(
            f"a rebase in {repo.path} was cut short while git was writing",
            local("stash what it left there, and go back to the branch", recover),
        )
    if os.path.lexists(repo.git_dir / pins.MOVE_FILE):
        return LandedError(
            f"a move of {repo.path} to another commit was cut short",
            local("finish that move", recover),
        )
    return find_earlier_leftover(repo)


def find_earlier_leftover(repo: Repo) -> LandedError | None:
    """Return an error if an earlier release left a move or test half done, or None."""
    return find_earlier_move(repo) or _find_earlier_test_checkout(repo)


def find_earlier_move(repo: Repo) -> LandedError | None:
    """Return an error if an earlier release left a move of the checkout half done.

    Otherwise return None. That release swapped the files itself, so the remedy stashes
    those that it had changed.
    """
    folder = repo.git_dir / _EARLIER_MOVE
    if not os.path.lexists(folder / "record"):
        return None
    moved = _paths_of_the_move(repo, folder / "record")
    changed = [path for path in repo.dirty_paths() if path in moved]
    commands: list[Command] = []
    if changed:
        git = repo.argv("--literal-pathspecs")
        commands.append((*git, "reset", "-q", "--", *changed))
        commands.append((*git, "stash", "push", "-q", "--all", "--", *changed))
    commands.append(_set_aside_command(folder))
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


def _find_earlier_test_checkout(repo: Repo) -> LandedError | None:
    """Return an error if an earlier release left HEAD detached for a test, or None.

    Its remedy goes back to the branch, with any commits that were made since.
    """
    tested = pins.find_test_checkout(repo)
    if not tested or repo.branch or not repo.head:
        return None
    is_under_head = ("merge-base", "--is-ancestor", tested.commit, repo.head)
    if repo.quiet.call(*is_under_head, ok=(0, 1)).returncode:
        return None
    commands = [repo.argv("switch", "-q", "--no-overwrite-ignore", tested.branch)]
    says = f"go back to {tested.branch}"
    if repo.head != tested.commit:
        commands.append(repo.argv("cherry-pick", f"{tested.commit}..{repo.head}"))
        says += ", with the commits that were made since"
    return LandedError(
        f"an earlier landed checked out {short_id(tested.commit)} in {repo.path} "
        "to test it, and did not go back",
        local(says, *commands),
    )


def find_set_aside_state_files(repo: Repo) -> LandedError | None:
    """Return an error if an earlier release put state files aside for a rebase.

    Its remedy copies them back. If there are none, return None.
    """
    folder = repo.git_dir / _EARLIER_STATE_FILES
    if not folder.is_dir():
        return None
    found = (file for file in folder.rglob("*") if not file.is_dir())
    paths = sorted(str(file.relative_to(folder)) for file in found)
    cause = f"an earlier landed set edited files aside in {folder}: {listing(paths)}"
    present = [path for path in paths if os.path.lexists(repo.path / path)]
    commands = [argv("cp", "-RP", f"{folder}/.", repo.path), _set_aside_command(folder)]
    if present:
        stash = ("--literal-pathspecs", "stash", "push", "-q", "--all", "--")
        commands.insert(0, repo.argv(*stash, *present))
    return LandedError(
        cause, local("stash any newer edits, and copy them back", *commands)
    )


def _set_aside_command(folder: Path) -> Command:
    """Return the `mv` command that renames a folder to `landed-aside-<time>-<name>`."""
    aside = f"landed-aside-{time.strftime('%Y%m%d-%H%M%S')}-{folder.name}"
    return argv("mv", folder, folder.with_name(aside))
