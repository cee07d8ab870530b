"""The remedy for a stack whose lower part has landed."""

from collections.abc import Sequence

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge import lineage
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Finding, short_id
from landed.verify.remedies.checkouts import abbreviate
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, argv, local
from landed.verify.support.text import listing


def add_restack_remedies(
    repo_state: RepoState, work: Tip, finding: Finding, into: str
) -> Finding:
    """Return the finding with `landed restack` among its remedies, if that would help.

    It helps if the work lies on a part that has landed. It comes first where landing
    the work would land other branches, or conflict. `into` names the target's branch.
    """
    try:
        stack = repo_state.judge.find_stack(work, finding)
    except LandedError:  # such as another branch's damage; the other remedies stand
        return finding
    if not stack:
        return finding
    assert finding.target
    owner = repo_state.judge.owners(work, finding.target).find_owner(stack.cut)
    long_lived = list(filter(repo_state.destination.is_long_lived, owner.branches))
    if long_lived and into not in long_lived:
        return finding  # it lies on another long-lived branch, and belongs there
    if _was_made_for_another_branch(repo_state, work, into):
        return finding
    selections = [stack.branches]
    if stack.on_top:
        selections.append(stack.branches + stack.on_top)
    lower = stack.landed or f"the part up to {short_id(stack.cut)}"
    restacks = [
        local(
            f"put {listing(branches)} on {into}, without {lower}, which has landed",
            restack_command(repo_state.repo, branches, stack.cut, finding.target),
        )
        for branches in selections
    ]
    if len(stack.branches) > 1 or stack.cut != finding.landed_up_to:
        remedies = (*restacks, *finding.remedies)
    else:
        remedies = (*finding.remedies, *restacks)
    notes = [f"it lies on {stack.landed}, which has landed"] if stack.landed else []
    return finding._replace(remedies=remedies, notes=(*finding.notes, *notes))


def _was_made_for_another_branch(repo_state: RepoState, work: Tip, into: str) -> bool:
    """Return whether the work's stack began on another long-lived branch."""
    if not work.is_branch_of(repo_state.repo):
        return False
    root = lineage.find_root_branch(repo_state, work.name)
    if not root or root == into:
        return False
    return lineage.was_forked_from(repo_state, work, root)


def restack_command(
    repo: Repo, branches: Sequence[str], cut: Oid, onto: Oid
) -> Command:
    """Return the `landed restack` that moves the branches' commits after `cut`."""
    ends = ("--from", abbreviate(cut), "--onto", abbreviate(onto))
    return argv("landed", "restack", *ends, "--repo", repo.path, "--", *branches)
