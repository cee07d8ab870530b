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
    """Push what the check has passed, and raise if it is refused or does not arrive.

    The receipt, and the refs that say where each branch is to move, are written first,
    so that no crash leaves a pushed commit without them. With no remote, that is all.
    """
    receipts.write_for_push(outgoing)
    refs = {
        pushed.ref_name(close_id, rebased): rebased.commit
        for close_id, rebased in outgoing.rebases.items()
    }
    update_refs(outgoing.works[0].plan.repo_state.original, refs)
    remote, branch = outgoing.remote, outgoing.branch
    if not remote:
        return
    try:
        pushing.push(remote, outgoing.commit, HEADS + branch, outgoing.expected_tip)
    except PushRefused as refused:
        if refused.reason in (Refusal.BEHIND, Refusal.OTHER):
            raise
        remedies = _remedies_for_refusal(refused, outgoing)
        raise Stuck("PUSH_REJECTED", refused.cause, *remedies) from None
    if outgoing.is_pull_request or remote.url in remote.push_urls:
        return
    if remote.branches().get(branch) == outgoing.expected_tip:
        raise Stuck(
            "PUSH_URL",
            f"the push URL of {remote.name} took the push, "
            f"but that did not arrive at {remote.address}",
            f"give {remote.name} one URL, that of the repository which others read",
        )


def _remedies_for_refusal(refused: PushRefused, outgoing: OutgoingPush) -> list[Remedy]:
    """List the remedies for a push that the remote has refused.

    A pull request is advised first only if the remote says that it wants one.
    """
    if outgoing.is_pull_request:
        return list(refused.remedies)
    use_pull_request = Remedy(
        f'where {outgoing.branch} is protected, set land = "pr" in landed.toml, '
        "commit that, and call the close with reconfigure=yes"
    )
    if refused.reason is Refusal.PROTECTED:
        return [use_pull_request]
    if refused.reason is Refusal.DECLINED:
        return [*refused.remedies, use_pull_request]
    return list(refused.remedies)
