"""The files that `landed` itself has written in a linked worktree: the agents' hooks.

While they are unedited they are nobody's work, so pruning may remove them with the
worktree. A record in the worktree's git folder has the text of each.
"""

import json
import os
from collections.abc import Iterable, Mapping

from landed.orchestrator.state import files
from landed.verify.git.repo import Repo

RECORD = "landed-generated-files-1"  # a JSON object, from each path to its text


def record(tree: Repo, path: str, text: str) -> None:
    """Note that we are writing this text to a path of the worktree."""
    texts = {**_read_record(tree), path: text}
    files.replace(tree.git_dir / RECORD, format_record(texts).encode())


def format_record(texts: Mapping[str, str]) -> str:
    """Return the record's content for these paths and texts."""
    return json.dumps(texts, sort_keys=True)


def unedited(tree: Repo) -> dict[str, str]:
    """Map the path of each file that is still as we wrote it to its text."""
    return {
        path: text
        for path, text in _read_record(tree).items()
        if not (tree.path / path).is_symlink()
        and files.read_or_empty(tree.path / path) == text
    }


def leave_out(tree: Repo, paths: Iterable[str]) -> tuple[str, ...]:
    """Return the paths without our unedited files, and folders that have only those."""
    ours = {tree.path / path for path in unedited(tree)}
    our_folders = {folder for file in ours for folder in file.parents}

    def is_only_ours(path: str) -> bool:
        """Return whether the file is ours, or all that is in the folder."""
        if tree.path / path not in our_folders:
            return tree.path / path in ours
        if (tree.path / path).is_symlink():
            return False
        names = os.listdir(tree.path / path)
        return all(is_only_ours(os.path.join(path, name)) for name in names)

    return tuple(path for path in paths if not is_only_ours(path))


def restore(tree: Repo) -> None:
    """Write each recorded file that is absent, and that git still ignores.

    One that git no longer ignores belongs to hooks that have been uninstalled since.
    """
    for path, text in _read_record(tree).items():
        file = tree.path / path
        if not os.path.lexists(file) and is_ignored(tree, path):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(os.fsencode(text))


def is_ignored(repo: Repo, path: str) -> bool:
    """Return whether git ignores a path, which need not exist."""
    answer = repo.quiet.call("check-ignore", "-q", "--", path, ok=(0, 1, 128))
    return answer.returncode == 0


def _read_record(tree: Repo) -> dict[str, str]:
    """Return the recorded texts by path. With a damaged record, no file is ours."""
    try:
        texts = json.loads(files.read_or_empty(tree.git_dir / RECORD))
    except ValueError:
        return {}
    if not isinstance(texts, dict):
        return {}
    return {path: text for path, text in texts.items() if isinstance(text, str)}
