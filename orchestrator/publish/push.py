"""The one place where a close pushes work."""

from landed.orchestrator.publish import receipts
from landed.orchestrator.publish.outgoing import Outgoing
from landed.orchestrator.state import pushed
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.stored import update_refs
from landed.verify.git.repo import HEADS
from landed.verify.remote import pushing
from landed.verify.remote.pushing import Refusal, Refused


def push(outgoing: Outgoing) -> None:
    """Push what the check has passed.

    The receipt, and the refs that say where each branch is to move, are written first,
    so that no crash leaves a pushed commit without them.
    """
    receipts.record(outgoing)
    refs = {
        pushed.ref_for(close, rebased): rebased.commit
        for close, rebased in outgoing.rebases.items()
    }
    update_refs(outgoing.works[0].route.repo_state.original, refs)
    remote, branch = outgoing.remote, outgoing.branch
    if not remote:
        return
    try:
        pushing.push(remote, outgoing.commit, HEADS + branch, outgoing.replaces)
    except Refused as refused:
        if refused.reason is Refusal.SECRET:
            raise Stuck("PUSH_REJECTED", refused.cause, *refused.remedies) from None
        if refused.reason is not Refusal.PROTECTED or outgoing.is_request:
            raise
        advice = (
            f'where {branch} is protected, set land = "pr" in landed.toml, '
            "and call the close with reconfigure=yes"
        )
        raise Stuck("PUSH_REJECTED", refused.cause, advice) from None
    if outgoing.is_request or remote.url in remote.push_urls:
        return
    if remote.branches().get(branch) == outgoing.replaces:
        raise Stuck(
            "PUSH_URL",
            f"the push URL of {remote.name} took the push, "
            f"but that did not arrive at {remote.address}",
            f"give {remote.name} one URL, that of the repository which others read",
        )
