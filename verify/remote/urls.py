"""Parsing, comparing and showing git URLs. No other module takes a URL apart."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.repo import Repo
from landed.verify.git.run import execute, own_environment
from landed.verify.remote import forges

_URL = re.compile(
    r"(?s)(?:(?P<scheme>[\w+.-]+)://(?:[^/]*@)?(?P<host>\[[^/]*\]|[^/:]+)"
    r"(?::(?P<port>\d*))?(?:/|$)"
    r"|(?:[^@/]+@)?(?P<ssh_host>\[[^/]*\]|[^/:]+):)"
    r"(?P<path>.*)"
)


class Address(NamedTuple):
    """A repository on another machine."""

    host: str
    port: int | None
    path: str  # with no slash at either end, and no .git
    is_web: bool  # it is reached over HTTP or HTTPS

    @property
    def owner(self) -> str:
        """Return the path without its last part: the user or the group, or ""."""
        return self.path.rpartition("/")[0]

    @property
    def site(self) -> str:
        """Return the forge's web host, with its port if the URL is a web one.

        A port of ssh says nothing about that.
        """
        return f"{self.host}:{self.port}" if self.is_web and self.port else self.host

    def __str__(self) -> str:
        """Return `host/owner/name`, as `gh -R` takes it.

        Without a host, gh would choose one by itself.
        """
        return f"{self.site}/{self.path}"


def is_local(url: str) -> bool:
    """Return whether a git URL is a path or a `file://` URL."""
    return url.startswith("file://") or ":" not in url.partition("/")[0]


def local_path(repo: Repo, url: str) -> Path | None:
    """Return the absolute folder that a URL names, or None if on another machine."""
    if not is_local(url):
        return None
    if url.startswith("file://"):
        from urllib.parse import unquote

        url = unquote(url.removeprefix("file://"))
    return (repo.path / Path(url).expanduser()).resolve()


def make_absolute(repo: Repo, url: str) -> str:
    """Return the URL so that it works from any folder: a relative path is resolved."""
    is_relative = is_local(url) and not url.startswith(("/", "file://"))
    return str(local_path(repo, url)) if is_relative else url


def path_to_url(url: str) -> str:
    """Return an absolute path as a `file://` URL, and anything else as it is.

    git-lfs takes a folder only as a URL.
    """
    return Path(url).as_uri() if os.path.isabs(url) else url


def strip_credentials(url: str) -> str:
    """Return the URL without credentials.

    Over HTTP the user's name goes too, as a token can stand in for it.
    """
    secret = r"(?<=://)[^/]*@" if url.startswith("http") else r":[^/:]*(?=@)"
    return re.sub(secret, "", url)


def resolve_relative(url: str, parent_url: str) -> str:
    """Return a submodule's URL, with a leading `./` or `../` applied to its parent's.

    `..` goes up no further than a `host:`.
    """
    if not url.startswith(("./", "../")):
        return url
    whole = parent_url.rstrip("/") + "/"
    for part in url.split("/"):
        if part == "..":
            whole = re.sub(r"[^/:]+/$", "", whole)
        elif part not in (".", ""):
            whole += part + "/"
    return whole.removesuffix("/")


def parse(url: str) -> Address | None:
    """Return the host, port and path of a URL, or None if it is local or malformed.

    An alias in the user's ssh config is replaced by the real host.
    """
    if is_local(url):
        return None
    parts = _URL.fullmatch(url)
    if not parts:
        return None
    host = parts["host"] or parts["ssh_host"]
    is_web = (parts["scheme"] or "").startswith("http")
    port = int(parts["port"]) if parts["port"] else None
    path = _strip_git_suffix(parts["path"]).lstrip("/")
    return Address(host if is_web else _resolve_ssh_alias(host), port, path, is_web)


def _strip_git_suffix(path: str) -> str:
    """Return the path without `.git` and slashes at its end."""
    return re.sub(r"/?(\.git)?/*$", "", path, count=1)


def _resolve_ssh_alias(host: str) -> str:
    """Return the real host that an ssh alias stands for, or else the host itself.

    `ssh -G` reads the user's ssh config, and connects to nothing.
    """
    import shutil

    if shutil.which("ssh"):
        done = execute(["ssh", "-G", "--", host], Path("/"), own_environment())
        if named := re.search(r"(?m)^hostname (.+)$", os.fsdecode(done.stdout)):
            host = named[1]
    return "github.com" if host == "ssh.github.com" else host


def is_same_host(one: str, other: str) -> bool:
    """Return whether two URLs are on one server, strictly enough for credentials.

    The host names have to match. So do the ports, as another may be somebody else's
    server, unless just one URL is a web one. A local path gives False.
    """
    first, second = parse(one), parse(other)
    if not (first and second) or first.host.lower() != second.host.lower():
        return False
    return first.is_web != second.is_web or first.port == second.port


def is_same_repository(repo: Repo, one: str, other: str) -> bool:
    """Return whether two URLs name one repository. Paths are relative to `repo`.

    In doubt they are two: that stops a push, and sends none astray.
    """
    if one == other:
        return True
    first, second = parse(one), parse(other)
    if first and second:
        return _is_same_address(first, second)
    paths = (local_path(repo, url) for url in (one, other))
    folders = [_strip_git_suffix(str(path)) for path in paths if path]
    if address := first or second:  # a folder here, which a server also gives out
        return any(folder.endswith(f"/{address.path}") for folder in folders)
    return len(folders) == 2 and folders[0] == folders[1]


def _is_same_address(first: Address, second: Address) -> bool:
    """Return whether two addresses are one repository, as any forge may spell it."""
    from urllib.parse import unquote

    (host, path), (other_host, other_path) = (
        forges.usual_spelling(each.host.lower(), unquote(each.path).casefold())
        for each in (first, second)
    )
    is_an_alias = _may_be_an_alias(first) or _may_be_an_alias(second)
    if not (is_an_alias or _is_same_site(host, other_host)):
        return False
    if path == other_path:
        return True
    # Some forges have a prefix in the path over HTTP, and none over ssh.
    shorter, longer = sorted((path, other_path), key=len)
    if not longer.endswith(shorter):
        return False
    ssh_ports = {each.port for each in (first, second) if each.port and not each.is_web}
    return any(
        re.fullmatch(forge.web_prefix, longer.removesuffix(shorter))
        for forge in forges.FORGES
        if forge.ssh_port in ssh_ports
    )


def _is_same_site(host: str, other: str) -> bool:
    """Return whether two host names belong to one forge.

    They do if they are equal, if one is the other without its domain, or if one is an
    ssh, mirror or www host in the other's domain. An IP address has to be equal.
    """
    if re.fullmatch(r"[\d.]+", host):
        return host == other
    shorter, longer = sorted((host, other), key=len)
    if shorter == longer.partition(".")[0]:  # the same name, without its domain
        return True
    return (
        host == other or _is_service_host(host, other) or _is_service_host(other, host)
    )


def _may_be_an_alias(address: Address) -> bool:
    """Return whether the host may be an ssh alias that we cannot resolve.

    That is a name without dots in an ssh URL, while `GIT_SSH` or `GIT_SSH_COMMAND` is
    set or there is no `ssh` to ask.
    """
    import shutil

    if address.is_web or not re.fullmatch(r"[\w-]+", address.host):
        return False
    is_another_ssh = "GIT_SSH" in os.environ or "GIT_SSH_COMMAND" in os.environ
    return is_another_ssh or not shutil.which("ssh")


def _is_service_host(host: str, forge: str) -> bool:
    """Return whether `host` is an ssh, mirror or www host in the forge's domain."""
    label, _, domain = host.partition(".")
    is_a_service = re.search("ssh|mirror|^www$", label)
    return bool(is_a_service) and f".{forge}".endswith(f".{domain}")


def parse_pull_request_url(url: str) -> tuple[str, int] | None:
    """Return the repository's URL and the number from a pull request's web URL.

    That is None for any other text.
    """
    page = re.search(rf"/(?:{forges.PULL_REQUEST_PAGE})(?=[/?#]|$)", url)
    if not page or not re.match("(?i)https?://", url):
        return None
    # Bitbucket's pages name a repository in another way than its clone URL does.
    repository = re.sub(r"/projects/([^/]+)/repos/", r"/scm/\1/", url[: page.start()])
    return repository, forges.matched_number(page)
