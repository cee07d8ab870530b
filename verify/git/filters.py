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


def defined_in(repo: Repo) -> set[str]:
    """Return the filters that change what is committed. LFS has checks of its own."""
    keys = (key.partition(".") for key in repo.config)
    parts = (rest.rpartition(".") for section, _, rest in keys if section == "filter")
    return {name for name, _, key in parts if key in ("clean", "process")} - {"lfs"}


def covering(repo: Repo, paths: Collection[str]) -> dict[str, str]:
    """Return the filter of each path that has one, by this checkout's attributes."""
    if not paths:
        return {}
    asked = os.fsencode("".join(f"{path}\0" for path in paths))
    fields = repo.quiet("check-attr", "-z", "--stdin", "filter", stdin=asked).split(
        "\0"
    )
    found = zip(fields[::3], fields[2::3], strict=False)
    return {path: name for path, name in found if name not in ("unspecified", "unset")}


def insisting(git: Git, names: Collection[str], required: bool = True) -> Git:
    """Return a git for which a failure of these filters is an error, or is none."""
    value = "true" if required else "false"
    return git.with_config(*(f"filter.{name}.required={value}" for name in names))


def failure_of(repo: Repo, name: str, path: str, blob: str) -> str | None:
    """Return why a filter cannot have made this blob here, if it cannot.

    It is not defined, or fails, or would change a file that is stored as it is shown.
    """
    if name not in defined_in(repo) or covering(repo, [path]) != {path: name}:
        return f"the filter {name} is not set up in {repo.path}"
    has_smudge = {
        f"filter.{name}.smudge",
        f"filter.{name}.process",
    } & repo.config.keys()
    reading = insisting(repo.git, [name], required=bool(has_smudge))
    try:
        shown = reading.call("cat-file", "--filters", f"--path={path}", blob).stdout
        hashing = ("hash-object", "--stdin", f"--path={path}")
        cleaned = insisting(repo.git, [name])(*hashing, stdin=shown)
    except GitFailed as failed:
        return f"the filter {name} does not work in {repo.path}: {failed.cause}"
    is_stored_as_shown = repo.git("hash-object", "--stdin", stdin=shown) == blob
    if is_stored_as_shown and cleaned != blob:
        return f"the filter {name} did not run on it"
    return None
