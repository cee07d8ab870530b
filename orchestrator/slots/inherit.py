"""What a new clone takes over from its original, so that git works there as it did."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from landed.verify.git import filters
from landed.verify.git.repo import Repo, is_repo
from landed.verify.remote import cloning, urls
from landed.verify.support.errors import LandedError

Warn = Callable[[str], None]  # shows the user a warning

# Who commits, how files are converted and merged, how commits are signed, and how the
# remotes are reached. The rest is about the original's own folders, branches and hooks.
_INHERITED_KEYS = re.compile(
    r"(user|author|committer|gpg|credential|http|ssh|url|protocol|filter)\..+"
    r"|(merge|diff)\..+\..+|merge\.(default|renormalize)"
    r"|(transcrypt|gitcrypt|git-crypt)\..+"
    r"|lfs\.(?!storage$).+"
    r"|(commit|tag|push)\.gpgsign"
    r"|core\.(sshcommand|askpass|gitproxy|autocrlf|eol|attributesfile)"
    r"|remote\.(?!local\.)(?!.*\.mirror$).+"
    r"|submodule\..+\.(url|update)"
)
_URL_KEY = re.compile(r"remote\..+\.(push)?url")


def copy_config(original: Repo, clone: Repo) -> None:
    """Copy the original's identity, signing, filter and remote settings to the clone.

    Values that the clone already gets from the user's own files are left out.
    """
    present = _config_values(clone)
    for key, values in _config_values(original).items():
        if not _INHERITED_KEYS.fullmatch(key) or key.endswith((".fetch", ".push")):
            continue
        for value in _values_to_add(present[key], values):
            if _URL_KEY.fullmatch(key):
                value = urls.make_absolute(original, value)
            clone.git("config", "--add", "--", key, value)
    for name in original.remotes.keys() - {"local"}:
        every_branch = f"+refs/heads/*:refs/remotes/{name}/*"
        clone.git("config", "--", f"remote.{name}.fetch", every_branch)


def _config_values(repo: Repo) -> defaultdict[str, list[str]]:
    """Return each config key's values in order, but for those of `git -c`."""
    fields = repo.git("config", "--list", "--show-scope", "-z").split("\0")
    values = defaultdict(list)
    for scope, entry in zip(fields[::2], fields[1::2], strict=False):
        key, has_value, value = entry.partition("\n")
        if scope != "command":
            values[key].append(value if has_value else "true")
    return values


def _values_to_add(present: list[str], wanted: list[str]) -> list[str]:
    """Return the values to append so that a key's `present` ones end as `wanted`.

    Order counts: the last value wins, and an empty one resets a list.
    """
    already_begun = wanted[: len(present)] == present
    return wanted[len(present) :] if already_begun else wanted


def copy_git_folder_files(original: Repo, clone: Repo) -> None:
    """Copy the original's own attributes and excludes, and the keys of its filters."""
    for name in ("info/attributes", "info/exclude"):
        if (original.common_dir / name).is_file():
            (clone.git_dir / "info").mkdir(exist_ok=True)
            shutil.copyfile(original.common_dir / name, clone.git_dir / name)
    for name in filters.KEY_FOLDERS:
        if (original.common_dir / name).is_dir():
            shutil.copytree(original.common_dir / name, clone.git_dir / name)


def copy_lfs_objects(original: Repo, clone: Repo) -> None:
    """Link or copy the original's Git LFS objects into the clone.

    The checkout then downloads only what the original lacks.
    """
    storage = original.config.get("lfs.storage", "lfs")
    objects = original.common_dir / storage / "objects"
    if objects.is_dir():
        ours = clone.common_dir / "lfs/objects"
        shutil.copytree(objects, ours, copy_function=_link_or_copy, dirs_exist_ok=True)


def _link_or_copy(source: str, target: str) -> None:
    """Make a hard link to a file or, on another disk, a copy of it."""
    same_disk = os.stat(source).st_dev == os.stat(os.path.dirname(target)).st_dev
    (os.link if same_disk else shutil.copy2)(source, target)


def check_out_submodules(original: Path, clone: Repo, warn: Warn) -> None:
    """Check out each submodule, unless the original has left its folder empty."""
    for section, path in clone.submodules().items():
        source = original / path
        if source.is_dir() and not is_repo(source):
            continue
        try:
            _check_out_submodule(clone, section, path, source)
        except LandedError as error:
            warn(f"the submodule {path} is not checked out: {error.cause}")
        if is_repo(clone.path / path):
            check_out_submodules(source, Repo(clone.path / path), warn)


def _check_out_submodule(clone: Repo, section: str, path: str, source: Path) -> None:
    """Check out one submodule of the clone, if possible from the original's copy.

    `source` is that copy. If it lacks the commit, the submodule comes from its URL.
    """
    git = clone.git.with_env(GIT_LITERAL_PATHSPECS="1")
    git("submodule", "init", "--", path)
    if not (is_repo(source) and Repo(source).resolve(git("rev-parse", f"HEAD:{path}"))):
        cloning.update_submodule(git, path)
        return
    url = git("config", "--", f"{section}.url")
    git("config", "--", f"{section}.url", str(source))
    try:
        cloning.update_submodule(git.with_config("protocol.file.allow=always"), path)
    finally:
        git("config", "--", f"{section}.url", url)
    if is_repo(clone.path / path):
        submodule = Repo(clone.path / path)
        submodule.git("remote", "set-url", "--", "origin", url)
        # Or the original's unpushed commits would look as if the remote had them.
        tracking = "refs/remotes/origin"
        refspecs = (f"+{tracking}/*:{tracking}/*", f"^{tracking}/HEAD")
        cloning.copy_refs(source, submodule.git, refspecs)
