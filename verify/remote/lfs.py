"""Git LFS: finding pointers, moving objects, and asking as a fresh clone would."""

import os
import posixpath
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, Oid, summarise_output
from landed.verify.git.store import Store
from landed.verify.remote import transfer, urls
from landed.verify.remote.remote import Remote, is_known_host
from landed.verify.remote.transfer import network_timeout
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import publishes
from landed.verify.support.text import listing

_POINTER = re.compile(rb"(?s)version https://.*\noid sha256:(\w{64})\nsize [1-9]")
_OBJECTS_AT_ONCE = 500  # on one command line
_POINTER_LIMIT = 1024  # bytes, by the format's own rule
_SAYS_ABSENT = re.compile(r"\b(404|410)\b|missing object|not exist|no such file", re.I)
# Settings that say how to reach a server. Those that say which are a clone's own.
_HOW_TO_REACH = re.compile(r"(credential|http|url)\.|core\.(sshcommand|askpass)$")


class Pointer(NamedTuple):
    """A committed file that stands for an LFS object."""

    path: str
    object: str  # the SHA-256 of the real content
    text: bytes  # the pointer file itself


def find_pointers(store: Store, tip: Oid, files: Mapping[str, Oid]) -> list[Pointer]:
    """List those of these blobs, given by path, that are LFS pointers at the tip.

    Only those count that a checkout of the tip would hand to git-lfs.
    """

    @cache
    def may_use_lfs(folder: str) -> bool:
        """Return whether a `.gitattributes` in or above this folder mentions lfs."""
        entry = store.entry(tip, posixpath.join(folder, ".gitattributes"))
        if entry and entry.is_file and b"lfs" in store.read(entry.id):
            return True
        return bool(folder) and may_use_lfs(posixpath.dirname(folder))

    found = []
    for path, blob in files.items():
        if may_use_lfs(posixpath.dirname(path)) and store.size(blob) < _POINTER_LIMIT:
            text = store.read(blob)
            if pointer := _POINTER.match(text):
                found.append(Pointer(path, pointer[1].decode(), text))
    return _select_lfs_filtered(store, tip, found) if found else []


def _select_lfs_filtered(store: Store, tip: Oid, found: list[Pointer]) -> list[Pointer]:
    """Return the pointers whose paths have the attribute `filter=lfs` at the tip."""
    git = store.git.with_env(GIT_INDEX_FILE=str(store.git.path / f"index-{tip}"))
    git("read-tree", tip)
    asked = os.fsencode("".join(f"{pointer.path}\0" for pointer in found))
    said = git("check-attr", "--cached", "-z", "--stdin", "filter", stdin=asked)
    filters = said.split("\0")[2::3]
    return [each for each, name in zip(found, filters, strict=True) if name == "lfs"]


def require_program() -> None:
    """Raise if git-lfs is not installed."""
    if not shutil.which("git-lfs"):
        raise LandedError(
            "the work has LFS files, and git-lfs is not installed",
            "get git-lfs from your package manager",
        )


def find_missing_objects(
    repo: Repo, store: Store, tip: Oid, url: str, wanted: Sequence[Pointer]
) -> list[Pointer]:
    """List the wanted pointers whose objects a fresh clone of `url` could not get.

    Raise if the server cannot be reached. git-lfs cannot ask without downloading, so
    it downloads, to a folder of ours.
    """
    require_program()
    entry = store.entry(tip, ".lfsconfig")
    settings = store.read(entry.id) if entry else b""
    with TemporaryDirectory(prefix="landed-") as name:
        folder = Path(name)
        servers = (url, *_read_server_settings(store.git, tip).values())
        is_own_host = all(is_known_host(repo, server) for server in servers)
        git = _make_pointer_repo(wanted, folder, repo, url, is_own_host)
        if settings:
            (folder / ".lfsconfig").write_bytes(settings)
        fetch = ("lfs", "fetch", "--include=", "--exclude=", "origin", "wanted")
        done = git.call(*fetch, ok=range(256), timeout=network_timeout(transfer=True))
        arrived = {file.name for file in folder.glob(".git/lfs/objects/*/*/*")}
    lacking = [pointer for pointer in wanted if pointer.object not in arrived]
    denials = [
        line
        for line in done.stderr.decode(errors="replace").split("\n")
        if _SAYS_ABSENT.search(line)
    ]
    denied = set(re.findall("[0-9a-f]{64}", " ".join(denials)))
    if lacking and not any(pointer.object in denied for pointer in lacking):
        raise LandedError(
            f"the LFS server of {urls.strip_credentials(url)} cannot be reached: "
            + summarise_output(done.stderr),
            "see to it that git lfs fetch works in a fresh clone",
        )
    return lacking


def _read_server_settings(git: Git, tip: Oid) -> dict[str, str]:
    """Return the settings by which the tip's `.lfsconfig` names a server, by key."""
    keys = r"^(lfs\.(push)?url|remote\..*\.lfsurl)$"
    asked = (f"--blob={tip}:.lfsconfig", "--get-regexp", keys)
    return dict(git.settings(*asked, ok=(0, 1, 128)))


def _make_pointer_repo(
    wanted: Sequence[Pointer], folder: Path, repo: Repo, url: str, is_own_host: bool
) -> Git:
    """Make a repository in `folder` that has only these pointers, and return its git.

    They are on the branch `wanted`, and its `origin` is `url`. It gets those settings
    of `repo` for reaching a server that may go to that host.
    """
    git = Git(folder, Repo(folder).git.env)
    git("init", "-q", "--template=")
    files = (
        b"M 100644 inline %d\ndata %d\n%s\n" % (number, len(pointer.text), pointer.text)
        for number, pointer in enumerate(wanted)
    )
    commit = b"commit refs/heads/wanted\ncommitter - <> 0 +0000\ndata 0\n"
    git("fast-import", "--quiet", stdin=commit + b"".join(files))
    in_force = Repo(folder).settings
    carried = [
        f"{key}={value}"
        for key, value in repo.settings
        if _HOW_TO_REACH.match(key) and (key, value) not in in_force
        if transfer.may_carry(key, is_own_host)
    ]
    # A relative storage, as a remote that is a folder is read with this setting too.
    ours = (f"remote.origin.url={urls.path_to_url(url)}", "lfs.storage=lfs")
    return git.with_config(*carried, *ours, "lfs.transfer.maxretries=1")


def not_uploaded_error(repo: Repo, url: str, lacking: Sequence[Pointer]) -> LandedError:
    """Return the error for LFS objects that `url` lacks, with a push as its remedy."""
    paths, where = (
        listing(pointer.path for pointer in lacking),
        urls.strip_credentials(url),
    )
    named = (name for name in repo.remotes if Remote(repo, name).address == where)
    objects = dict.fromkeys(pointer.object for pointer in lacking)
    remote = next(named, urls.path_to_url(where))
    push = repo.argv("lfs", "push", "--object-id", remote, *objects)
    return LandedError(
        f"the LFS objects of {paths} were never uploaded to {where}",
        publishes(f"upload the content of {paths} to {where}", push),
    )


def upload(remote: Remote, tip: Oid, objects: Sequence[str]) -> None:
    """Upload these LFS objects to the remote, by the tip's `.lfsconfig`."""
    git, limit = _apply_lfsconfig(tip, remote.repo), network_timeout(transfer=True)
    for first in range(0, len(objects), _OBJECTS_AT_ONCE):
        some = objects[first : first + _OBJECTS_AT_ONCE]
        git("lfs", "push", "--object-id", remote.name, *some, timeout=limit)


def download(remote: Remote, commit: Oid) -> None:
    """Download a commit's LFS objects from the remote into its repository."""
    git, limit = _apply_lfsconfig(commit, remote.repo), network_timeout(transfer=True)
    git("lfs", "fetch", remote.name, commit, timeout=limit)


def _apply_lfsconfig(tip: Oid, repo: Repo) -> Git:
    """Return the repo's git, set to use the LFS servers that the tip names.

    git-lfs would read the checkout's own `.lfsconfig`, which may be older. The repo's
    own settings still come first.
    """
    servers = _read_server_settings(repo.git, tip)
    unset = servers.keys() - repo.config.keys()
    return repo.git.with_config(*(f"{key}={servers[key]}" for key in unset))


def upload_for_hook(args: Sequence[str], stdin: bytes) -> int:
    """Run the pre-push hook of git-lfs on this input, and return its exit code."""
    return subprocess.run(["git", "lfs", "pre-push", *args], input=stdin).returncode
