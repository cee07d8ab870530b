"""The pre-push hook: deciding whether any rule or warning needs a closer look.

Most pushes end here, so this imports and runs as little as it can.
"""

import re

from landed.hooks.push import warning_signs
from landed.hooks.push.outgoing import OutgoingCommits
from landed.hooks.push.result import HookResult
from landed.hooks.push.updates import Push, Update
from landed.verify.config import CONFIG
from landed.verify.config.long_lived import likely_default_branches, may_be_long_lived
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import encode_lines
from landed.verify.records import pins
from landed.verify.slot.location import enclosing_slot_file
from landed.verify.support.errors import LandedError
from landed.verify.support.text import read_text

# The keys that can make a branch of any name long-lived.
_NAMES_BRANCHES = re.compile(r"(?im)^[^\w#\n]*(base|lines)\W*=")


def judge_push(push: Push, result: HookResult) -> None:
    """Add the push's refusals to `result` or, if there are none, its warnings."""
    repo = push.repo
    outgoing = OutgoingCommits(repo.quiet, push.updates, remote=push.remote)
    branches = [update for update in push.updates if update.branch]
    dropping = [update for update in branches if outgoing.drops_commits(update)]
    if outgoing.stamps or dropping or (branches and _may_be_held_back(repo, branches)):
        from landed.hooks.push import pre_push_rules

        pre_push_rules.apply_rules(push, dropping, outgoing.stamps, result)
    if not result.refusals:
        result.warnings += warning_signs.find_warnings(push, outgoing)


def _may_be_held_back(repo: Repo, branches: list[Update]) -> bool:
    """Return False if no close, slot or config can object to pushing these branches.

    It is True if a close is open. In a slot, it is True for any branch but the slot's
    own, or one that may be long-lived. Elsewhere it takes a `landed.toml`, and a branch
    that may be long-lived by its name or by that file. Erring towards yes only costs
    time.
    """
    if pins.record_blobs(repo):
        return True
    names = {update.branch or "" for update in branches}
    defaults = likely_default_branches(repo)
    try:
        if file := enclosing_slot_file(repo):
            from landed.verify.slot import slotfile

            slot = slotfile.read(file)
            defaults.append(slot.base or "")
            return any(
                name != slot.branch or may_be_long_lived(name, defaults)
                for name in names
            )
        configs = _read_possible_configs(repo, defaults, branches)
    except (LandedError, OSError):
        return True
    if any(may_be_long_lived(name, defaults) for name in names):
        return bool(configs)
    return bool(_NAMES_BRANCHES.search(configs))


def _read_possible_configs(
    repo: Repo, defaults: list[str], branches: list[Update]
) -> str:
    """Return the text of every `landed.toml` that may apply, joined and unparsed.

    They are those in and above the checkout, on the `defaults` branches, and at the
    tips that the push replaces.
    """
    checkouts = {repo.path, repo.common_dir.parent}
    folders = checkouts | {checkout.parent for checkout in checkouts}
    files = [folder / CONFIG for folder in folders if (folder / CONFIG).exists()]
    refs = [HEADS + name for name in defaults]
    refs += (
        f"refs/remotes/{each}/{name}" for each in repo.remotes for name in defaults
    )
    commits = {repo.refs[ref].id for ref in refs if ref in repo.refs}
    commits.update(update.old for update in branches if update.old)
    revisions = encode_lines(f"{commit}:{CONFIG}" for commit in commits)
    found = repo.quiet("cat-file", "--batch", "--follow-symlinks", stdin=revisions)
    texts = [f"\n{read_text(file)}" for file in files]
    return "".join(texts) + re.sub(r"(?m)^\S+ missing$\n?", "", found)
