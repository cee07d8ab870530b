"""pre-push: is there anything to judge?

Most pushes end here, so this imports and runs as little as it can.
"""

from landed.hooks.push import suspicions
from landed.hooks.push.outcome import Outcome
from landed.hooks.push.outgoing import Outgoing
from landed.hooks.push.updates import Push, Update
from landed.verify.git.repo import Repo
from landed.verify.slot import pins
from landed.verify.slot.lines import likely_defaults, may_be_line
from landed.verify.slot.location import slot_file_over
from landed.verify.support.problem import Problem


def judge(push: Push, outcome: Outcome) -> None:
    repo = push.repo
    outgoing = Outgoing(repo.quiet, push.updates, remote=push.remote)
    branches = [update for update in push.updates if update.branch]
    dropping = [update for update in branches if outgoing.drops_commits(update)]
    if outgoing.stamps or dropping or (branches and _may_be_held_back(repo, branches)):
        from landed.hooks.push import guarded

        guarded.judge(push, dropping, outgoing.stamps, outcome)
    if not outcome.refusals:
        outcome.warnings += suspicions.find(push, outgoing)


def _may_be_held_back(repo: Repo, branches: list[Update]) -> bool:
    """By an open close, or by a slot's rules. Erring towards yes only costs time."""
    if pins.record_blobs(repo):
        return True
    try:
        file = slot_file_over(repo)
        if not file:
            return False
        from landed.verify.slot import slotfile

        slot = slotfile.read(file)
    except Problem:
        return True
    defaults = [*likely_defaults(repo), slot.base or ""]
    names = {update.branch or "" for update in branches}
    return any(name != slot.branch or may_be_line(name, defaults) for name in names)
