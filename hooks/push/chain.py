"""Running the hook that was there before ours, just as git would have run it.

Where our shim has the place of Git LFS's own hook, that one's job is ours too.
"""

import os
import re
import subprocess
from pathlib import Path

from landed.orchestrator.state.files import read_or_empty
from landed.verify.git.repo import Repo

KEPT_SUFFIX = ".before-landed"  # on the name of the hook that our shim has replaced
SIGNATURE = "# landed hook shim, format 1."  # in every script that we write


def is_shim(file: Path) -> bool:
    """Return whether the file is a script of ours that starts `landed`.

    A forwarder has the same first comment, but names no Python.
    """
    text = read_or_empty(file)
    return SIGNATURE in text and "\npython=" in text


def would_run(hook: Path) -> bool:
    """Return whether the hook is an executable file, which git would run."""
    return hook.is_file() and os.access(hook, os.X_OK)


def run(hook: Path, args: list[str], stdin: bytes) -> int:
    """Run another hook with git's input, and return its exit code. 0 if it is absent.

    One that is not executable counts as absent.
    """
    if not would_run(hook):
        return 0
    if hook.name.endswith(KEPT_SUFFIX):
        return _run_under_original_name(hook, args, stdin)
    return _run_script(hook, args, stdin)


def _run_under_original_name(hook: Path, args: list[str], stdin: bytes) -> int:
    """Run a hook that we renamed as if it had its old name. Return its exit code.

    Hooks find their helpers by their own folder and name, and we have the name. So it
    runs from a folder of links beside the real one, where the name is its own.
    """
    folder, name = hook.parent.resolve(), hook.name.removesuffix(KEPT_SUFFIX)
    mirror = folder.with_name(f"{folder.name}.landed-{os.urandom(4).hex()}")
    mirror.mkdir()
    try:
        (mirror / name).symlink_to(folder / hook.name)
        for entry in folder.iterdir():
            if entry.name not in (name, hook.name):
                (mirror / entry.name).symlink_to(entry)
        return _run_script(mirror / name, args, stdin)
    finally:
        for entry in list(mirror.iterdir()):
            if entry.is_symlink():
                entry.unlink()
            else:  # something that it wrote beside itself
                entry.rename(folder / entry.name)
        mirror.rmdir()


def _run_script(hook: Path, args: list[str], stdin: bytes) -> int:
    """Run a hook through the shell, and return its exit code."""
    # Through the shell, because git too runs a script that has no #! line.
    argv = ["/bin/sh", "-c", '"$0" "$@"', str(hook.absolute()), *args]
    return subprocess.run(argv, input=stdin).returncode


def must_upload_lfs(repo: Repo, next_hook: Path) -> bool:
    """Return whether the repository has LFS objects, and no later hook uploads them.

    Git LFS installs its hook only where there is no other. Unless we upload, a
    repository that began to use it after our shim came would push pointers that nobody
    can follow.
    """
    if not _has_lfs_objects(repo):
        return False
    uploads = re.search(r"git[ -]lfs pre-push", read_or_empty(next_hook))
    return not (uploads and would_run(next_hook))


def _has_lfs_objects(repo: Repo) -> bool:
    """Return whether the repository's Git LFS storage holds any object.

    Git LFS leaves its key and empty folders wherever it has once run.
    """
    # Reading the file first spares nearly every push a call of git.
    may_set_storage = "storage" in read_or_empty(repo.common_dir / "config").lower()
    storage = repo.config.get("lfs.storage", "lfs") if may_set_storage else "lfs"
    return any((repo.common_dir / storage / "objects").glob("*/*/*"))
