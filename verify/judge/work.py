"""Which commits of a slot's repo are its work."""

from collections.abc import Sequence

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.store import Store
from landed.verify.judge.judge import Judge
from landed.verify.judge.tips import Role, Tip
from landed.verify.records.claims import is_stamp
from landed.verify.records.pins import Pin, is_on_trial
from landed.verify.slot.slot import Member, Slot, match


def branch(slot: Slot, member: Member, base: str) -> str | None:
    named, branches = slot.branch, member.repo.branches
    is_first = member.name == slot.members[0].name
    if not (slot.file or is_first or named in branches):
        named = None  # a lone project's workspace need not share its branch
    found = (match(named, branches) or named) if named else member.repo.branch
    return None if found == base else found


def current_tips(repo: Repo, branch: str | None, base: str) -> list[Tip]:
    tips = []
    if branch and branch in repo.branches:
        tips.append(Tip(Role.BRANCH, branch, repo.branches[branch]))
    # A worktree's base is other people's business, unless it is checked out here.
    if base in repo.branches and (not repo.linked or repo.branch == base):
        tips.append(Tip(Role.BASE, base, repo.branches[base]))
    repo.read_reflogs(["HEAD", *(HEADS + tip.name for tip in tips)])
    is_elsewhere = repo.branch not in [tip.name for tip in tips]
    if repo.head and is_elsewhere and not is_on_trial(repo):
        tips.append(Tip(Role.OTHER, repo.branch or "HEAD", repo.head))
    return tips


def with_pinned(current: Sequence[Tip], pins: Sequence[Pin]) -> list[Tip]:
    commits = {tip.commit for tip in current}
    pinned = (pin for pin in pins if pin.commit not in commits)
    return [*current, *(Tip(Role.PIN, pin.branch, pin.commit) for pin in pinned)]


def tip_to_land(current: Sequence[Tip], judge: Judge, store: Store) -> Tip | None:
    """The one tip that a close lands: the branch, or the base if work is there."""
    by_role = {tip.role: tip for tip in current}
    branch, base = by_role.get(Role.BRANCH), by_role.get(Role.BASE)
    if not (branch and base):
        return branch or base
    if judge.has_landed(base) or not judge.has_landed(branch):
        return branch
    awaits_its_stamp = judge.start_of(branch) and not is_stamp(store, branch.commit)
    return branch if awaits_its_stamp else base
