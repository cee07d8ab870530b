"""Which repository on which forge a remote is, and running `gh` against it."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.protocol.outcomes import Stuck
from landed.verify.git.repo import Repo
from landed.verify.git.run import execute, last_words, network_limit, own_environment
from landed.verify.support.problem import Problem

_URL = re.compile(
    r"(?:(?P<scheme>[\w+]+)://(?:[^/]*@)?(?P<host>[^/:]+)(?P<port>:\d+)?/"
    r"|(?:[^@/]+@)?(?P<ssh_host>[^/:]+):/?)"
    r"(?P<owner>[^/].*)/(?P<name>[^/]+?)(?:\.git)?/?"
)
# These would colour gh's JSON, or point it at another repository.
_UNWANTED = ("CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_REPO")
_NOT_LOGGED_IN = 4


class ForgeRepo(NamedTuple):
    host: str
    owner: str
    name: str

    @property
    def path(self) -> str:
        return f"{self.owner}/{self.name}"

    def __str__(self) -> str:
        """As `gh -R` takes it. Without a host, gh would choose one by itself."""
        return f"{self.host}/{self.path}"


def parse(url: str) -> ForgeRepo | None:
    parts = _URL.fullmatch(url)
    if not parts:
        return None
    host = parts["host"] or parts["ssh_host"]
    if (parts["scheme"] or "").startswith("http"):
        host += parts["port"] or ""
    else:
        host = _behind_alias(host)
    return ForgeRepo(host, parts["owner"], parts["name"])


def _behind_alias(host: str) -> str:
    """`ssh -G` reads the user's ssh config, and connects to nothing."""
    if shutil.which("ssh"):
        done = execute(["ssh", "-G", "--", host], Path("/"), own_environment())
        if named := re.search(r"(?m)^hostname (.+)$", done.stdout.decode()):
            host = named[1]
    return "github.com" if host == "ssh.github.com" else host


def of_remote(repo: Repo, remote: str | None) -> ForgeRepo | None:
    """As typed, unless that is only an `insteadOf` shorthand with no host in it."""
    if not remote:
        return None
    typed = parse(repo.remotes[remote])
    return typed if typed and "." in typed.host else parse(repo.url(remote)) or typed


def of_fork(repo: Repo, remote: str) -> ForgeRepo | None:
    """The repository that a remote pushes to."""
    if typed := repo.config.get(f"remote.{remote}.pushurl"):
        return parse(typed)
    return parse(repo.push_urls(remote)[0]) or of_remote(repo, remote)


def gh(folder: Path, *args: str) -> str:
    env = {
        key: value for key, value in own_environment().items() if key not in _UNWANTED
    }
    env |= {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
    try:
        done = execute(["gh", *args], folder, env, timeout=network_limit())
    except FileNotFoundError:
        advice = "this takes GitHub's gh, which has to be installed"
        raise Stuck("GH_MISSING", "gh is not on PATH", advice) from None
    if done.returncode == _NOT_LOGGED_IN:
        raise Stuck(
            "GH_AUTH", "gh is not logged in", "a person has to run gh auth login"
        )
    if done.returncode:
        cause = f"gh {' '.join(args[:2])} failed: {last_words(done.stderr)}"
        raise Problem(cause, "mend what gh reports, or do this on the forge by hand")
    return done.stdout.decode(errors="replace")
