"""The remedy for a stack whose lower part has landed."""

from collections.abc import Sequence

from landed.verify.git.repo import Repo
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.stacks import Stack
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Finding, short
from landed.verify.remedies.checkouts import abbreviated
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, argv, local
from landed.verify.support.text import listing


def with_restack(repo_state: RepoState, work: Tip, no: Finding, line: str) -> Finding:
    """It comes first where landing the work would land other branches, or conflict."""
    try:
        stack = repo_state.judge.stack_under(work, no)
    except LandedError:  # such as another branch's damage; the other remedies stand
        return no
    if not stack:
        return no
    ways = [stack.branches]
    if stack.on_top:
        ways.append(stack.branches + stack.on_top)
    restacks = [_restack(repo_state.repo, stack, way, no, line) for way in ways]
    if len(stack.branches) > 1 or stack.cut != no.landed_up_to:
        remedies = (*restacks, *no.remedies)
    else:
        remedies = (*no.remedies, *restacks)
    notes = [f"it lies on {stack.landed}, which has landed"] if stack.landed else []
    return no._replace(remedies=remedies, notes=(*no.notes, *notes))


def _restack(
    repo: Repo, stack: Stack, branches: Sequence[str], no: Finding, line: str
) -> Remedy:
    assert no.target
    lower = stack.landed or f"the part up to {short(stack.cut)}"
    ends = ("--from", abbreviated(stack.cut), "--onto", abbreviated(no.target))
    return local(
        f"put {listing(branches)} on {line}, without {lower}, which has landed",
        argv("landed", "restack", *ends, "--repo", repo.path, "--", *branches),
    )
