"""Pull requests and issues, through GitHub's `gh`. What it says proves nothing."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.run import execute, own_environment, summarise_output
from landed.verify.remote.remote import Remote
from landed.verify.remote.transfer import network_timeout
from landed.verify.remote.urls import Address
from landed.verify.support.errors import LandedError

# These would colour gh's JSON, or point it at another repository.
_UNWANTED_VARIABLES = ("CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_REPO")
_NOT_LOGGED_IN = 4  # gh's exit code
_MOST_LISTED = 1000  # every fork's pull requests from a branch of that name count
# GitHub's `mergeStateStatus`. In these it holds a merge back until its rules are met.
_WAITS = ("BLOCKED", "BEHIND")
_MERGES_AT_ONCE = ("CLEAN", "HAS_HOOKS")
_PASSED = ("SUCCESS", "NEUTRAL", "SKIPPED")
_PENDING = ("", "PENDING", "EXPECTED")
_MERGE_METHODS = ("--squash", "--merge", "--rebase")  # in the order that we try them


class PermanentGhError(LandedError):
    """An error of gh that no retry would mend. Its cause begins with an error code."""


class PullRequest(NamedTuple):
    """A pull request as the forge reports it."""

    url: str
    state: str  # OPEN, CLOSED or MERGED


class PullRequestsOfBranch(NamedTuple):
    """The pull requests from `branch` of one remote, perhaps a fork, into `base`."""

    base_remote: Remote
    head_remote: Remote
    base: str
    branch: str

    def find(self) -> PullRequest | None:
        """Return the open pull request, or else the latest, or else None."""
        owner = _require_forge_address(self.head_remote.receiver()).owner.lower()
        fields = ("--json", "url,state,headRepositoryOwner")
        selection = (f"--head={self.branch}", "--state", "all")
        listed = self._run_pr("list", *selection, *fields, f"--limit={_MOST_LISTED}")
        found = [
            PullRequest(each["url"], each["state"])
            for each in json.loads(listed)
            if (each["headRepositoryOwner"] or {}).get("login", "").lower() == owner
        ]
        for pull_request in found:
            if pull_request.state == "OPEN":
                return pull_request
        return found[0] if found else None

    def open(self, title: str, body: str) -> str:
        """Open a pull request from the branch, and return its URL."""
        receiver, head = self.head_remote.receiver(), self.branch
        if not receiver.is_same_as(self.base_remote):
            head = f"{_require_forge_address(receiver).owner}:{head}"
        text = (f"--title={title}", f"--body={body}")
        return self._run_pr("create", f"--head={head}", *text).split()[-1]

    def _run_pr(self, verb: str, *args: str) -> str:
        """Run `gh pr <verb>` for this base and its remote, and return the output."""
        address = _require_forge_address(self.base_remote)
        where = ("-R", str(address), f"--base={self.base}")
        return _run_gh(self.base_remote.repo.path, "pr", verb, *where, *args)


def _require_forge_address(remote: Remote) -> Address:
    """Return the remote's address on its forge, and raise if it is on none."""
    if address := remote.forge_address():
        return address
    raise LandedError("its remote is on no forge", "open the pull request by hand")


def pull_request_state(folder: Path, url: str) -> str:
    """Return the state of the pull request at this URL: OPEN, CLOSED or MERGED."""
    seen = json.loads(_run_gh(folder, "pr", "view", url, "--json", "state"))
    return str(seen["state"])


def reason_not_to_merge(folder: Path, url: str, is_just_pushed: bool) -> str | None:
    """Return why not to ask for a pull request's merge now, or None if that is safe.

    `gh pr merge --auto` merges at once unless a rule of the repository holds it back.
    So a failed check or a conflict is a reason, and so are checks that are pending
    while no rule holds it. With `is_just_pushed`, having no checks counts as pending.
    """
    fields = "mergeStateStatus,statusCheckRollup"
    seen = json.loads(_run_gh(folder, "pr", "view", url, "--json", fields))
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
    """Turn on auto-merge for a pull request, by the first method that is allowed.

    gh has to be told a method, and a repository may allow few.
    """
    for method in _MERGE_METHODS:
        try:
            _run_gh(folder, "pr", "merge", url, "--auto", method)
            return
        except LandedError as error:
            if method == _MERGE_METHODS[-1] or "not allowed" not in error.cause:
                raise


class Issue(NamedTuple):
    """An issue on the forge, which can be looked up and closed."""

    number: str
    repository: str | None  # without it, gh goes by the remotes of `folder`
    folder: Path

    def is_open(self) -> bool:
        """Return whether the issue is open. Raise if the number is a pull request's."""
        seen = json.loads(self._run_issue("view", "--json", "state,url"))
        # gh would close a pull request just as readily.
        if not re.search(r"/issues/\d+$", seen["url"]):
            cause = f"NOT_AN_ISSUE: {seen['url']} is not an issue"
            raise PermanentGhError(cause, "correct the Covers: line")
        return bool(seen["state"] == "OPEN")

    def close(self, comment: str) -> None:
        """Close the issue as completed, with this comment."""
        self._run_issue("close", "-r", "completed", "-c", comment)

    def _run_issue(self, verb: str, *args: str) -> str:
        """Run `gh issue <verb>` for this issue, and return the output."""
        where = ["-R", self.repository] if self.repository else []
        return _run_gh(self.folder, "issue", verb, self.number, *where, *args)


def _run_gh(folder: Path, *args: str) -> str:
    """Run gh in a folder without prompts, and return its output. Raise if it fails."""
    env = {
        key: value
        for key, value in own_environment().items()
        if key not in _UNWANTED_VARIABLES
    }
    env |= {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
    try:
        done = execute(["gh", *args], folder, env, timeout=network_timeout())
    except FileNotFoundError:
        advice = "this takes GitHub's gh, which has to be installed"
        raise PermanentGhError("GH_MISSING: gh is not on PATH", advice) from None
    if done.returncode == _NOT_LOGGED_IN:
        advice = "a person has to run gh auth login"
        raise PermanentGhError("GH_AUTH: gh is not logged in", advice)
    if done.returncode:
        cause = f"gh {' '.join(args[:2])} failed: {summarise_output(done.stderr)}"
        raise LandedError(
            cause, "mend what gh reports, or do this on the forge by hand"
        )
    return done.stdout.decode(errors="replace")
