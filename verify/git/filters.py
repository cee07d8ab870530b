"""Git's clean and smudge filters, such as one that encrypts files.

Git passes over a filter that is not defined, or that fails and is not marked as
required. The file is then committed as it is.
"""

import os
from collections.abc import Collection

from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, GitFailed

# git-crypt and transcrypt keep their keys in these folders of the git folder.
KEY_FOLDERS = ("git-crypt", "crypt")


def defined_filters(repo: Repo) -> set[str]:
    """Return the names of the filters in a repo's config that alter what is committed.

    LFS is left out, because it has checks of its own.
    """
    names = set()
    for key in repo.config:
        section, _, rest = key.partition(".")
        name, _, variable = rest.rpartition(".")
        if section == "filter" and variable in ("clean", "process"):
            names.add(name)
    return names - {"lfs"}


def filters_by_path(repo: Repo, paths: Collection[str]) -> dict[str, str]:
    """Return the filter of each path that has one, by this checkout's attributes."""
    if not paths:
        return {}
    asked = os.fsencode("".join(f"{path}\0" for path in paths))
    listed = repo.quiet("check-attr", "-z", "--stdin", "filter", stdin=asked)
    fields = listed.split("\0")  # a path, the word "filter" and its value, in turn
    found = zip(fields[::3], fields[2::3], strict=False)
    return {path: name for path, name in found if name not in ("unspecified", "unset")}


def require_filters(git: Git, names: Collection[str], required: bool = True) -> Git:
    """Return a Git for which a failure of these filters is an error.

    With `required=False`, return one that passes over their failures.
    """
    value = "true" if required else "false"
    return git.with_config(*(f"filter.{name}.required={value}" for name in names))


def find_failure(
    clone: Repo, original: Repo, name: str, path: str, blob: str
) -> str | None:
    """Return why a filter cannot have made this blob in the clone, or None if it can.

    It is not defined, or fails, or reads the blob otherwise than the original's does,
    or either would change a file that is stored as it is shown.
    """
    if name not in defined_filters(clone) or filters_by_path(clone, [path]) != {
        path: name
    }:
        return f"the filter {name} is not set up in the clone"
    try:
        shown = smudged_content(clone, name, path, blob)
        is_stored_as_shown = clone.git("hash-object", "--stdin", stdin=shown) == blob
        cleaned = _hash_cleaned(clone, name, path, shown)
    except GitFailed as failed:
        return f"the filter {name} does not work in the clone: {failed.cause}"
    if is_stored_as_shown and cleaned != blob:
        return f"the filter {name} did not run on it"
    if original.common_dir == clone.common_dir or name not in defined_filters(original):
        return None
    # The original reads the clone's objects, since it may not have this blob yet.
    borrowed = str(clone.common_dir / "objects")
    there = original.git.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=borrowed)
    try:
        is_alike = smudged_content(original, name, path, blob, there) == shown
        if is_alike and is_stored_as_shown:
            is_alike = _hash_cleaned(original, name, path, shown) == blob
    except GitFailed:
        is_alike = False
    if not is_alike:
        return f"the filter {name} works otherwise in the clone than in the original"
    return None


def smudged_content(
    repo: Repo, name: str, path: str, blob: str, git: Git | None = None
) -> bytes:
    """Return a blob as a checkout would write it at `path`.

    Raise if the filter `name` fails. `git` is run in place of the repo's own, if given.
    """
    keys = (f"filter.{name}.smudge", f"filter.{name}.process")
    has_smudge = any(key in repo.config for key in keys)
    reading = require_filters(git or repo.git, [name], required=has_smudge)
    return reading.call("cat-file", "--filters", f"--path={path}", blob).stdout


def _hash_cleaned(repo: Repo, name: str, path: str, content: bytes) -> str:
    """Return the id that `git add` would give this content. Raise if that fails."""
    hashing = ("hash-object", "--stdin", f"--path={path}")
    return require_filters(repo.git, [name])(*hashing, stdin=content)
