"""Requests and issues, through GitHub's `gh`. What it says is a claim, and no proof."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.run import execute, last_words, own_environment
from landed.verify.remote.remote import Remote
from landed.verify.remote.transfer import network_limit
from landed.verify.remote.urls import Address
from landed.verify.support.errors import LandedError

# These would colour gh's JSON, or point it at another repository.
_UNWANTED = ("CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_REPO")
_NOT_LOGGED_IN = 4
_MOST_LISTED = 1000  # every fork's pull requests from a branch of that name count
# GitHub's `mergeStateStatus`. In these it holds a merge back until its rules are met.
_WAITS = ("BLOCKED", "BEHIND")
_MERGES_AT_ONCE = ("CLEAN", "HAS_HOOKS")
_PASSED = ("SUCCESS", "NEUTRAL", "SKIPPED")
_PENDING = ("", "PENDING", "EXPECTED")


class Unusable(LandedError):
    """Another attempt would not mend it. The cause begins with an error code."""


class PullRequest(NamedTuple):
    url: str
    state: str  # OPEN, CLOSED or MERGED


class PullRequestsOfBranch(NamedTuple):
    """Those from a branch of `source`, which may be a fork, into a branch of `home`."""

    home: Remote
    source: Remote
    base: str
    branch: str

    def find(self) -> PullRequest | None:
        """The one that is open, or else the latest."""
        owner = _on_a_forge(self.source.receiver()).owner.lower()
        fields = "url,state,headRepositoryOwner"
        asked: tuple[str, ...] = (
            f"--head={self.branch}",
            "--state",
            "all",
            "--json",
            fields,
        )
        asked += (f"--limit={_MOST_LISTED}",)
        found = [
            PullRequest(each["url"], each["state"])
            for each in json.loads(self._gh("list", *asked))
            if (each["headRepositoryOwner"] or {}).get("login", "").lower() == owner
        ]
        return min(found, key=lambda each: each.state != "OPEN", default=None)

    def open(self, title: str, body: str) -> str:
        """Returns its URL."""
        receiver, head = self.source.receiver(), self.branch
        if not receiver.is_same_as(self.home):
            head = f"{_on_a_forge(receiver).owner}:{head}"
        text = (f"--title={title}", f"--body={body}")
        return self._gh("create", f"--head={head}", *text).split()[-1]

    def _gh(self, verb: str, *args: str) -> str:
        where = ("-R", str(_on_a_forge(self.home)), f"--base={self.base}")
        return _run(self.home.repo.path, "pr", verb, *where, *args)


def _on_a_forge(remote: Remote) -> Address:
    if address := remote.on_its_forge():
        return address
    raise LandedError("its remote is on no forge", "open the request by hand")


def state_of(folder: Path, url: str) -> str:
    return str(json.loads(_run(folder, "pr", "view", url, "--json", "state"))["state"])


def reason_not_to_merge(folder: Path, url: str, is_just_pushed: bool) -> str | None:
    """Return why asking for the merge now could merge work whose checks do not pass.

    `gh pr merge --auto` merges at once unless a rule of the repository holds it back.
    """
    fields = "mergeStateStatus,statusCheckRollup"
    seen = json.loads(_run(folder, "pr", "view", url, "--json", fields))
    status, checks = seen.get("mergeStateStatus"), seen.get("statusCheckRollup") or []
    results = {each.get("conclusion") or each.get("state") or "" for each in checks}
    if results.difference(_PASSED, _PENDING):
        return "a check has failed"
    if status in _WAITS:
        return None
    if status == "DIRTY":
        return "it has conflicts"
    if status not in _MERGES_AT_ONCE or results.intersection(_PENDING):
        return "its checks have not passed yet, and the forge would not wait for them"
    if is_just_pushed and not checks:
        return "its checks may not have begun yet, and the forge would not wait"
    return None


def merge_when_ready(folder: Path, url: str) -> None:
    """Ask for the merge. gh has to be told a way, and a repository may allow few."""
    for way in ("--squash", "--merge", "--rebase"):
        try:
            _run(folder, "pr", "merge", url, "--auto", way)
            return
        except LandedError as problem:
            if way == "--rebase" or "not allowed" not in problem.cause:
                raise


class Issue(NamedTuple):
    number: str
    repository: str | None  # without it, gh goes by the remotes of `folder`
    folder: Path

    def is_open(self) -> bool:
        seen = json.loads(self._gh("view", "--json", "state,url"))
        # gh would close a pull request just as readily.
        if not re.search(r"/issues/\d+$", seen["url"]):
            cause = f"NOT_AN_ISSUE: {seen['url']} is not an issue"
            raise Unusable(cause, "correct the Covers: line")
        return bool(seen["state"] == "OPEN")

    def close(self, comment: str) -> None:
        self._gh("close", "-r", "completed", "-c", comment)

    def _gh(self, verb: str, *args: str) -> str:
        where = ["-R", self.repository] if self.repository else []
        return _run(self.folder, "issue", verb, self.number, *where, *args)


def _run(folder: Path, *args: str) -> str:
    env = {
        key: value for key, value in own_environment().items() if key not in _UNWANTED
    }
    env |= {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
    try:
        done = execute(["gh", *args], folder, env, timeout=network_limit())
    except FileNotFoundError:
        advice = "this takes GitHub's gh, which has to be installed"
        raise Unusable("GH_MISSING: gh is not on PATH", advice) from None
    if done.returncode == _NOT_LOGGED_IN:
        advice = "a person has to run gh auth login"
        raise Unusable("GH_AUTH: gh is not logged in", advice)
    if done.returncode:
        cause = f"gh {' '.join(args[:2])} failed: {last_words(done.stderr)}"
        raise LandedError(
            cause, "mend what gh reports, or do this on the forge by hand"
        )
    return done.stdout.decode(errors="replace")
