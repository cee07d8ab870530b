"""Changing a remote's refs, just those that are named, and what a refusal means."""

import os
import re
from collections.abc import Mapping
from enum import Enum, auto

from landed.verify.git.repo import HEADS
from landed.verify.git.run import Git, Oid, last_words
from landed.verify.git.scratch import Scratch
from landed.verify.remote import forges, transfer
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command

# Tells our own pre-push hook that the tip which a push replaces is ours.
LEASE = "LANDED_LEASE"

_NOTHING_ELSE = ("--no-follow-tags", "--recurse-submodules=no")
_BEHIND = (
    r"\((non-fast-forward|fetch first|stale info|failed to update ref"
    r"|incorrect old value provided|reference already exists)\)|cannot lock ref"
)
_MOST_QUOTED = 1500  # characters of what a server says


class Refusal(Enum):
    SECRET = auto()  # a request with these commits would be refused too
    TOO_LARGE = auto()  # the same
    BEHIND = auto()  # the ref is not where we saw it
    PROTECTED = auto()  # the branch takes work only through a request
    DECLINED = auto()  # by a hook, for a reason that we do not know
    OTHER = auto()


_ADVICE = {
    Refusal.SECRET: "take the secret out of every commit that has it, and revoke it",
    Refusal.TOO_LARGE: "take the large file out of every commit, or move it to Git LFS",
}


class PushRefused(LandedError):
    def __init__(self, remote: Remote, reason: Refusal, said: str) -> None:
        advice = f"mend what keeps git from pushing to {remote.label}, and call again"
        super().__init__(f"git push failed: {said}", _ADVICE.get(reason, advice))
        self.reason = reason


def push(
    remote: Remote,
    commit: Oid,
    ref: str,
    lease: Oid | None = None,
    store: Scratch | None = None,
) -> None:
    """With a lease it replaces that commit and no other, and "" is no commit at all.

    Give the store if only that has the commit. No hook of the user's runs then.
    """
    git = transfer.connected(remote.repo, store.git.path) if store else remote.repo.git
    git = git.with_env(**{LEASE: lease or ""})
    leases = {} if lease is None else {ref: lease}
    for refused in _send(git, remote, {ref: commit}, leases).values():
        raise refused


def delete_branches(remote: Remote, tips: Mapping[str, Oid]) -> dict[str, str]:
    """Each goes only if it is still at its tip. Returns why any other stays."""
    if (receiver := remote.receiver()) != remote:
        cause = f"{remote.label} is pushed to {receiver.address}, another repository"
        return dict.fromkeys(tips, cause)
    leases = {HEADS + name: tip for name, tip in tips.items()}
    refusals = _send(remote.repo.git, remote, dict.fromkeys(leases, ""), leases)
    return {ref.removeprefix(HEADS): each.cause for ref, each in refusals.items()}


def push_argv(
    remote: Remote, source: str, ref: str, lease: Oid | None = None
) -> Command:
    """For a remedy. It names its remote and its ref, so no setting chooses either."""
    leases = {} if lease is None else {ref: lease}
    return remote.repo.argv("push", *_words(remote.label, {ref: source}, leases))


def _words(
    remote: str, updates: Mapping[str, str], leases: Mapping[str, Oid]
) -> list[str]:
    forced = (f"--force-with-lease={ref}:{tip}" for ref, tip in leases.items())
    refspecs = (f"{source}:{ref}" for ref, source in updates.items())
    return [*_NOTHING_ELSE, *forced, "--", remote, *refspecs]


def _send(
    git: Git, remote: Remote, updates: Mapping[str, str], leases: Mapping[str, Oid]
) -> dict[str, PushRefused]:
    """The refs that did not move, at any one of the remote's push URLs."""
    words = ("push", "--porcelain", *_words(remote.name, updates, leases))
    limit = transfer.network_limit(transfer=True)
    done = git.call(*words, ok=range(-64, 256), timeout=limit)
    if done.returncode == 0:
        return {}
    rows = re.findall(r"(?m)^(.)\t[^\t]*:([^\t]+)\t(.*)$", os.fsdecode(done.stdout))
    rejected = {ref: status for flag, ref, status in rows if flag == "!"}
    moved = {ref for _, ref, _ in rows} - rejected.keys()
    failed = [ref for ref in updates if ref not in moved] or list(updates)
    # A pre-push hook may explain itself on either stream.
    from_hooks = re.sub(rb"(?m)^(To .*|Done|.\t.*)$", b"", done.stdout)
    said = from_hooks + done.stderr
    return {ref: _refused(remote, rejected.get(ref, ""), said) for ref in failed}


def _refused(remote: Remote, status: str, stderr: bytes) -> PushRefused:
    """A forge may give its real reason many lines before the end."""
    told = re.findall(r"(?m)^remote: *(.*\S)", stderr.decode(errors="replace"))
    said = " | ".join(told) if status and told else last_words(stderr)
    patterns = {
        Refusal.SECRET: forges.any_forges("secret"),
        Refusal.TOO_LARGE: forges.any_forges("too_large"),
        Refusal.BEHIND: _BEHIND,
        Refusal.PROTECTED: forges.any_forges("protected"),
        Refusal.DECLINED: "hook declined",
    }
    fitting = (r for r in patterns if re.search(patterns[r], f"{said} {status}", re.I))
    quoted = " | ".join(filter(None, [said[:_MOST_QUOTED], status]))
    return PushRefused(remote, next(fitting, Refusal.OTHER), quoted)
