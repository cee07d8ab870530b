"""The one place where a close pushes work."""

from landed.orchestrator.publish import receipts
from landed.orchestrator.publish.outgoing import OutgoingPush
from landed.orchestrator.state import pushed
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.stored import update_refs
from landed.verify.git.repo import HEADS
from landed.verify.remote import pushing
from landed.verify.remote.pushing import PushRefused, Refusal
from landed.verify.support.remedy import Remedy


def push(outgoing: OutgoingPush) -> None:
    """Push what the check has passed.

    The receipt, and the refs that say where each branch is to move, are written first,
    so that no crash leaves a pushed commit without them.
    """
    receipts.record(outgoing)
    refs = {
        pushed.ref_for(close, rebased): rebased.commit
        for close, rebased in outgoing.rebases.items()
    }
    update_refs(outgoing.works[0].plan.repo_state.original, refs)
    remote, branch = outgoing.remote, outgoing.branch
    if not remote:
        return
    try:
        pushing.push(remote, outgoing.commit, HEADS + branch, outgoing.replaces)
    except PushRefused as refused:
        if refused.reason in (Refusal.BEHIND, Refusal.OTHER):
            raise
        remedies = _remedies_for(refused, outgoing)
        raise Stuck("PUSH_REJECTED", refused.cause, *remedies) from None
    if outgoing.is_pull_request or remote.url in remote.push_urls:
        return
    if remote.branches().get(branch) == outgoing.replaces:
        raise Stuck(
            "PUSH_URL",
            f"the push URL of {remote.name} took the push, "
            f"but that did not arrive at {remote.address}",
            f"give {remote.name} one URL, that of the repository which others read",
        )


def _remedies_for(refused: PushRefused, outgoing: OutgoingPush) -> list[Remedy]:
    """Advise a pull request first only if the remote says that it wants one."""
    by_request = Remedy(
        f'where {outgoing.branch} is protected, set land = "pr" in landed.toml, '
        "and call the close with reconfigure=yes"
    )
    if refused.reason is Refusal.PROTECTED and not outgoing.is_pull_request:
        return [by_request]
    if refused.reason is Refusal.DECLINED and not outgoing.is_pull_request:
        return [*refused.remedies, by_request]
    return list(refused.remedies)
