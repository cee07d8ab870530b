"""Changing a remote's refs, just those that are named, and what a refusal means."""

import os
import re
from collections.abc import Mapping
from enum import Enum, auto

from landed.verify.git.repo import HEADS
from landed.verify.git.run import Git, Oid, summarise_output
from landed.verify.git.scratch import Scratch
from landed.verify.remote import forges, transfer
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command

# Tells our own pre-push hook that the tip which a push replaces is ours.
LEASE = "LANDED_LEASE"

_NO_SIDE_EFFECTS = ("--no-follow-tags", "--recurse-submodules=no")
_BEHIND = (
    r"\((non-fast-forward|fetch first|stale info|failed to update ref"
    r"|incorrect old value provided|reference already exists)\)|cannot lock ref"
)
_MOST_QUOTED = 1500  # characters of what a server says


class Refusal(Enum):
    """Why a remote refused a push."""

    SECRET = auto()  # a pull request with these commits would be refused too
    TOO_LARGE = auto()  # the same
    BEHIND = auto()  # the ref is not where we saw it
    PROTECTED = auto()  # the branch takes work only through a pull request
    DECLINED = auto()  # by a hook, for a reason that we do not know
    OTHER = auto()


# The first that matches what git and the server said decides.
_REFUSAL_PATTERNS = {
    Refusal.SECRET: forges.SAYS_SECRET,
    Refusal.TOO_LARGE: forges.SAYS_TOO_LARGE,
    Refusal.BEHIND: _BEHIND,
    Refusal.PROTECTED: forges.SAYS_PROTECTED,
    Refusal.DECLINED: "hook declined",
}
_ADVICE = {
    Refusal.SECRET: "take the secret out of every commit that has it, and revoke it",
    Refusal.TOO_LARGE: "take the large file out of every commit, or move it to Git LFS",
}


class PushRefused(LandedError):
    """A push did not move a ref. `reason` says why, and the cause quotes the server."""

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
    """Push a commit to one ref of the remote, and raise `PushRefused` if that fails.

    With a lease it replaces that commit and no other, and a lease of "" requires that
    the ref does not exist. Give the store if only that has the commit. No hook of the
    user's runs then.
    """
    if store:
        git = transfer.scratch_git(remote.repo, store.git.path)
    else:
        git = remote.repo.git
    git = git.with_env(**{LEASE: lease or ""})
    leases = {} if lease is None else {ref: lease}
    refusals = _run_push(git, remote, {ref: commit}, leases)
    if ref in refusals:
        raise refusals[ref]


def delete_branches(remote: Remote, tips: Mapping[str, Oid]) -> dict[str, str]:
    """Delete these branches on the remote, each only if it is still at the given tip.

    Return, by name, why each branch that stays was not deleted.
    """
    if (receiver := remote.receiver()) != remote:
        cause = f"{remote.label} is pushed to {receiver.address}, another repository"
        return dict.fromkeys(tips, cause)
    leases = {HEADS + name: tip for name, tip in tips.items()}
    refusals = _run_push(remote.repo.git, remote, dict.fromkeys(leases, ""), leases)
    return {ref.removeprefix(HEADS): each.cause for ref, each in refusals.items()}


def push_argv(
    remote: Remote, source: str, ref: str, lease: Oid | None = None
) -> Command:
    """Return the command that pushes `source` to a ref of the remote, for a remedy.

    It names its remote and its ref, so no setting chooses either.
    """
    leases = {} if lease is None else {ref: lease}
    arguments = _push_arguments(remote.label, {ref: source}, leases)
    return remote.repo.argv("push", *arguments)


def _push_arguments(
    remote: str, updates: Mapping[str, str], leases: Mapping[str, Oid]
) -> list[str]:
    """Return the arguments of `git push` that set each ref in `updates` to its source.

    An empty source deletes the ref. `leases` has the tip that a ref has to be at.
    """
    forced = (f"--force-with-lease={ref}:{tip}" for ref, tip in leases.items())
    refspecs = (f"{source}:{ref}" for ref, source in updates.items())
    return [*_NO_SIDE_EFFECTS, *forced, "--", remote, *refspecs]


def _run_push(
    git: Git, remote: Remote, updates: Mapping[str, str], leases: Mapping[str, Oid]
) -> dict[str, PushRefused]:
    """Run `git push`, and return the error for each ref that did not move.

    It is enough that a ref did not move at one of the remote's push URLs.
    """
    words = ("push", "--porcelain", *_push_arguments(remote.name, updates, leases))
    limit = transfer.network_timeout(transfer=True)
    done = git.call(*words, ok=range(-64, 256), timeout=limit)
    if done.returncode == 0:
        return {}
    rows = re.findall(r"(?m)^(.)\t[^\t]*:([^\t]+)\t(.*)$", os.fsdecode(done.stdout))
    rejected = {ref: status for flag, ref, status in rows if flag == "!"}
    moved = {ref for _, ref, _ in rows} - rejected.keys()
    failed = [ref for ref in updates if ref not in moved]
    if not failed:  # as when one push URL took them all, and another is unreachable
        failed = list(updates)
    # A pre-push hook may explain itself on either stream.
    from_hooks = re.sub(rb"(?m)^(To .*|Done|.\t.*)$", b"", done.stdout)
    said = from_hooks + done.stderr
    return {
        ref: _explain_refusal(remote, rejected.get(ref, ""), said) for ref in failed
    }


def _explain_refusal(remote: Remote, status: str, output: bytes) -> PushRefused:
    """Return the error for one ref, from its status in git's report and all output.

    A forge may give its real reason many lines before the end.
    """
    from_server = re.findall(r"(?m)^remote: *(.*\S)", output.decode(errors="replace"))
    said = (
        " | ".join(from_server) if status and from_server else summarise_output(output)
    )
    quoted = " | ".join(filter(None, [said[:_MOST_QUOTED], status]))
    for reason, pattern in _REFUSAL_PATTERNS.items():
        if re.search(pattern, f"{said} {status}", re.I):
            return PushRefused(remote, reason, quoted)
    return PushRefused(remote, Refusal.OTHER, quoted)
