"""The only module that takes URLs apart."""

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
    is_web: bool

    @property
    def owner(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def site(self) -> str:
        """The forge's web host. A port of ssh says nothing about that."""
        return f"{self.host}:{self.port}" if self.is_web and self.port else self.host

    def __str__(self) -> str:
        """As `gh -R` takes it. Without a host, gh would choose one by itself."""
        return f"{self.site}/{self.path}"


def is_local(url: str) -> bool:
    return url.startswith("file://") or ":" not in url.partition("/")[0]


def local_path(repo: Repo, url: str) -> Path | None:
    """The folder that a URL names, unless it is on another machine."""
    if not is_local(url):
        return None
    if url.startswith("file://"):
        from urllib.parse import unquote

        url = unquote(url.removeprefix("file://"))
    return (repo.path / Path(url).expanduser()).resolve()


def absolute(repo: Repo, url: str) -> str:
    """A URL that means the same from any folder."""
    is_relative = is_local(url) and not url.startswith(("/", "file://"))
    return str(local_path(repo, url)) if is_relative else url


def with_scheme(url: str) -> str:
    """git-lfs takes a folder only as a URL."""
    return Path(url).as_uri() if os.path.isabs(url) else url


def shown(url: str) -> str:
    """Without credentials. Over HTTP, a token can stand in for the user's name."""
    secret = r"(?<=://)[^/]*@" if url.startswith("http") else r":[^/:]*(?=@)"
    return re.sub(secret, "", url)


def resolved(url: str, parent_url: str) -> str:
    """A submodule's relative URL starts from its parent's. `host:` ends a part too."""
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
    parts = None if is_local(url) else _URL.fullmatch(url)
    if not parts:
        return None
    host = parts["host"] or parts["ssh_host"]
    is_web = (parts["scheme"] or "").startswith("http")
    port = int(parts["port"]) if parts["port"] else None
    path = _without_ending(parts["path"]).lstrip("/")
    return Address(host if is_web else _behind_alias(host), port, path, is_web)


def _without_ending(path: str) -> str:
    return re.sub(r"/?(\.git)?/*$", "", path, count=1)


def _behind_alias(host: str) -> str:
    """`ssh -G` reads the user's ssh config, and connects to nothing."""
    import shutil

    if shutil.which("ssh"):
        done = execute(["ssh", "-G", "--", host], Path("/"), own_environment())
        if named := re.search(r"(?m)^hostname (.+)$", os.fsdecode(done.stdout)):
            host = named[1]
    return "github.com" if host == "ssh.github.com" else host


def is_same_host(one: str, other: str) -> bool:
    """Strictly, as for credentials. Another port may be somebody else's server."""
    first, second = parse(one), parse(other)
    if not (first and second) or first.host.lower() != second.host.lower():
        return False
    return first.is_web != second.is_web or first.port == second.port


def is_same_repository(repo: Repo, one: str, other: str) -> bool:
    """In doubt they are two: that stops a push, and sends none astray."""
    if one == other:
        return True
    first, second = parse(one), parse(other)
    if first and second:
        return _is_same_address(first, second)
    paths = (local_path(repo, url) for url in (one, other))
    folders = [_without_ending(str(path)) for path in paths if path]
    if address := first or second:  # a folder here, which a server also gives out
        return any(folder.endswith(f"/{address.path}") for folder in folders)
    return len(folders) == 2 and folders[0] == folders[1]


def _is_same_address(first: Address, second: Address) -> bool:
    from urllib.parse import unquote

    (host, path), (other_host, other_path) = (
        forges.usual_spelling(each.host.lower(), unquote(each.path).casefold())
        for each in (first, second)
    )
    is_an_alias = _may_be_an_alias(first) or _may_be_an_alias(second)
    if not (is_an_alias or _is_same_site(host, other_host)):
        return False
    shorter, longer = sorted((path, other_path), key=len)
    ports = {each.port for each in (first, second) if each.port and not each.is_web}
    prefixes = [forge.web_prefix for forge in forges.FORGES if forge.ssh_port in ports]
    prefix = longer.removesuffix(shorter) if longer.endswith(shorter) else None
    return prefix is not None and any(re.fullmatch(p, prefix) for p in ("", *prefixes))


def _is_same_site(host: str, other: str) -> bool:
    if re.fullmatch(r"[\d.]+", host):
        return host == other
    shorter, longer = sorted((host, other), key=len)
    if shorter == longer.partition(".")[0]:  # the same name, without its domain
        return True
    return host == other or _serves(host, other) or _serves(other, host)


def _may_be_an_alias(address: Address) -> bool:
    """Return whether an ssh that we cannot ask may take this host for any other."""
    import shutil

    if address.is_web or not re.fullmatch(r"[\w-]+", address.host):
        return False
    is_another_ssh = {"GIT_SSH", "GIT_SSH_COMMAND"} & os.environ.keys()
    return bool(is_another_ssh) or not shutil.which("ssh")


def _serves(host: str, forge: str) -> bool:
    """A forge may take ssh, or keep a mirror, on another host of its domain."""
    label, _, domain = host.partition(".")
    is_a_service = re.search("ssh|mirror|^www$", label)
    return bool(is_a_service) and f".{forge}".endswith(f".{domain}")


def pull_request_named(url: str) -> tuple[str, int] | None:
    """The repository and the number in the URL of a request's page."""
    page = re.search(rf"/(?:{forges.any_forges('pull_request_page')})(?=[/?#]|$)", url)
    if not page or not re.match("(?i)https?://", url):
        return None
    # Bitbucket's pages name a repository in another way than its clone URL does.
    repository = re.sub(r"/projects/([^/]+)/repos/", r"/scm/\1/", url[: page.start()])
    return repository, next(forges.numbers_in("pull_request_page", page[0]))
