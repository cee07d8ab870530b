"""Keeping a command in staging from using the files of the user's checkout."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.staging.checkout import StagingCheckout
from landed.verify.config import CONFIG
from landed.verify.git.repo import Repo
from landed.verify.git.run import execute, own_environment
from landed.verify.support.errors import TimedOut

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "VIRTUAL_ENV")
# Prints the folders from which a Python imports, and those of its editable installs.
_IMPORTED_FOLDERS = """
import glob, json, os, sys
from urllib.parse import unquote, urlparse
folders = [entry for entry in sys.path if os.path.isabs(entry)]
for entry in list(folders):
    for name in glob.glob(os.path.join(glob.escape(entry), "*-info/direct_url.json")):
        with open(name) as file:
            origin = json.load(file)
        if origin.get("dir_info", {}).get("editable"):
            folders.append(unquote(urlparse(origin["url"]).path))
print(json.dumps(folders))
"""


class EditableInstall(NamedTuple):
    """A Python that imports from the user's checkout, wherever it is run."""

    python: str  # the path of the program
    folder: Path  # the one in the user's checkout that it imports from


def redirected_environment(checkouts: Iterable[StagingCheckout]) -> dict[str, str]:
    """Return the user's environment, with search paths led from checkouts to staging.

    That is done in PATH, PYTHONPATH and VIRTUAL_ENV.
    """
    staged = _staging_paths_by_user_path(checkouts)

    def redirect(entry: str) -> str:
        """Return staging's path for one in a user's checkout, and any other as is."""
        if not os.path.isabs(entry):
            return entry
        for path in (Path(entry), Path(entry).resolve()):
            for folder in (path, *path.parents):
                if folder in staged:
                    return str(staged[folder] / path.relative_to(folder))
        return entry

    environment = own_environment()
    for name in environment.keys() & _SEARCH_PATHS:
        entries = environment[name].split(os.pathsep)
        environment[name] = os.pathsep.join(map(redirect, entries))
    return environment


def find_editable_install(
    checkouts: Iterable[StagingCheckout], environment: Mapping[str, str]
) -> EditableInstall | None:
    """Return the `python` on the PATH if it imports from a user's checkout, or None.

    Tests that it runs would pass or fail on the wrong files.
    """
    pythons = (
        shutil.which(name, path=environment.get("PATH"))
        for name in ("python", "python3")
    )
    python = next(filter(None, pythons), None)
    if not python:
        return None
    try:
        argv = (python, "-B", "-c", _IMPORTED_FOLDERS)
        printed = execute(argv, Path("/"), environment, timeout=20).stdout
        imported = [Path(folder).resolve() for folder in json.loads(printed)]
    except (OSError, ValueError, TimedOut):  # this Python will not run any tests either
        return None
    staged = _staging_paths_by_user_path(checkouts)
    for folder in imported:
        if not staged.keys().isdisjoint((folder, *folder.parents)):
            return EditableInstall(python, folder)
    return None


def ignored_but_not_staged(checkout: StagingCheckout) -> list[str]:
    """List the user's ignored files and folders that staging lacks, topmost first."""
    flags = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    lacking: set[str] = set()
    for repo in _user_checkouts(checkout):
        for path in repo.quiet("ls-files", *flags).split("\0"):
            if path != CONFIG and not os.path.lexists(checkout.path / path):
                lacking.add(path)
    return sorted(lacking, key=lambda path: (path.rstrip("/").count("/"), path))


def _user_checkouts(checkout: StagingCheckout) -> list[Repo]:
    """List the work's repo and the original, which this stands in for, unless bare."""
    by_path = {repo.path: repo for repo in (checkout.work_repo, checkout.original)}
    return [repo for repo in by_path.values() if not repo.bare]


def _staging_paths_by_user_path(
    checkouts: Iterable[StagingCheckout],
) -> dict[Path, Path]:
    """Map the path of each checkout of the user's to its stand-in's in staging."""
    return {
        repo.path: checkout.path
        for checkout in checkouts
        for repo in _user_checkouts(checkout)
    }
