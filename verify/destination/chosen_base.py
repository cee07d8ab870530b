"""Choosing the base for one repo of a slot.

A slot or a call may choose a long-lived branch in place of the usual base, but never
the work's own branch.
"""

from landed.verify.config import own_config
from landed.verify.config.config import Config
from landed.verify.config.long_lived import (
    USUAL_BASES,
    is_long_lived,
    likely_default_branches,
)
from landed.verify.destination.base import usual_base
from landed.verify.destination.destination import Destination, read_destination
from landed.verify.git.repo import Repo
from landed.verify.git.store import Store
from landed.verify.records import branch_base
from landed.verify.slot.slot import Member, Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean, listing


def choose_destination(
    slot: Slot,
    member: Member,
    original: Repo,
    config: Config,
    store: Store,
    offline: bool,
) -> Destination:
    """Return where one repo's work has to arrive, asking the remote unless `offline`.

    The base is the one that the call names, or else the open close, or else the `.slot`
    file, or else the one that the branch was made for, or else the usual one. Raise if
    the work would be proved against itself.
    """
    pinned = _pinned_base(slot, member)
    chosen = slot.overrides.into or pinned or _slot_file_base(slot)
    made_for = _base_of_the_branch(slot, member)
    chosen = chosen or made_for
    destination = read_destination(original, config, store, offline, chosen)
    if chosen:
        if chosen not in (pinned, made_for):
            _require_a_long_lived_branch(chosen, destination)
        if chosen != pinned:
            _refuse_choosing_the_works_branch(slot, destination)
    elif config.base:
        _refuse_a_file_that_names_its_own_branch(slot, member.repo, destination, store)
        _refuse_a_base_that_only_the_work_names(slot, destination, store)
    else:
        _refuse_a_default_that_is_the_slots_branch(slot, destination)
    is_a_copy = bool(slot.file) and original is not member.repo
    return destination._replace(every_place_decides=is_a_copy, chosen_for=slot.branch)


def _pinned_base(slot: Slot, member: Member) -> str | None:
    """Return the base that the open close has recorded for this repo, if any.

    It is ignored under a config given from outside, which yields to nothing that the
    work could write.
    """
    if slot.overrides.config or not slot.record:
        return None
    return slot.record.bases.get(member.name)


def _slot_file_base(slot: Slot) -> str | None:
    """Return the base that `.slot` names, unless a config is given from outside."""
    if slot.overrides.config or not slot.file:
        return None
    return slot.file.base


def _base_of_the_branch(slot: Slot, member: Member) -> str | None:
    """Return the base that a backport or a revert has made the work's branch for.

    Return None if none is recorded, and always in a slot or under a config given from
    outside, as those name their own base.
    """
    if slot.overrides.config or slot.file or not slot.branch:
        return None
    return branch_base.read(member.repo, slot.branch)


def _require_a_long_lived_branch(branch: str, destination: Destination) -> None:
    """Raise unless the branch exists and has the name of a long-lived branch.

    If the remote has listed no branches, only the name is checked.
    """
    # If the remote gave no answer, its `Place` has that error to report.
    is_remote_silent = destination.remote and not destination.branches
    exists = branch in destination.branches or branch in destination.original.branches
    others = [name for name in destination.long_lived_branches if name != branch]
    choose = f"name one of: {listing(others)}" if others else "name the base"
    if not (exists or is_remote_silent):
        raise LandedError(
            f"there is no long-lived branch {branch}{did_you_mean(branch, others)}",
            choose,
        )
    if not is_long_lived(branch, destination.trunk, destination.config.lines):
        raise LandedError(
            f"{branch} is not a long-lived branch{did_you_mean(branch, others)}",
            f"{choose}, or add it under the key lines in landed.toml",
        )


def _refuse_choosing_the_works_branch(slot: Slot, destination: Destination) -> None:
    """Raise if the base that was chosen is the branch that the work is on.

    Outside a slot, work may be done on the usual base itself.
    """
    base = destination.base
    if base == slot.branch and (slot.file or base != destination.trunk):
        raise LandedError(
            f"{base} is the work's own branch, and cannot be its destination",
            "name the branch that the work has to land on",
        )


def _refuse_a_file_that_names_its_own_branch(
    slot: Slot, repo: Repo, destination: Destination, store: Store
) -> None:
    """Raise if `landed.toml` makes the work's own branch the base.

    A likely default branch, such as main, is allowed. Outside a slot it raises only if
    the file is the checkout's, the branch was created from another, and the default
    branch's file does not name the same base.
    """
    base, original = destination.base, destination.original
    if base != slot.branch or base in likely_default_branches(original):
        return
    if not slot.file:
        is_made_for_the_work = repo.source_branch(base) not in (None, base)
        if not (slot.uses_checkout_config and is_made_for_the_work):
            return
        default_branch_config = own_config.read(original, store)
        if default_branch_config and default_branch_config.base == base:
            return
    raise LandedError(
        f"landed.toml names {base} as the base, and that is the work's own branch",
        "name the branch that the work has to land on. If all work lands on "
        f"{base}, say so in the landed.toml of the default branch",
    )


def _refuse_a_base_that_only_the_work_names(
    slot: Slot, destination: Destination, store: Store
) -> None:
    """Raise if only the checkout's `landed.toml` names this base.

    The default branch's file has to name it too, or else the file on that base. Nothing
    is raised if the default branch has no file, or if the base is a likely default
    branch, was given by the caller, or could not be read.
    """
    base, original = destination.base, destination.original
    is_given = slot.overrides.base or not slot.uses_checkout_config
    if (
        is_given
        or base in likely_default_branches(original)
        or not destination.known_tips
    ):
        return
    default_branch_config = own_config.read(original, store)
    if not default_branch_config or default_branch_config.base == base:
        return
    base_config = own_config.read_from_base(store, base, [destination.known_tips[-1]])
    if not (base_config and base_config.base == base):
        raise LandedError(
            f"only this checkout's landed.toml names {base} as the base",
            f"take base out of it. To land this work on {base}, give the close "
            f"into={base}. If all work lands there, a person has to push that key "
            "to the default branch",
        )


def _refuse_a_default_that_is_the_slots_branch(
    slot: Slot, destination: Destination
) -> None:
    """Raise if the default branch is the slot's own, though main or master exists.

    That happens because a forge makes the first branch that it is given its default.
    """
    base = destination.base
    if not slot.file or base != slot.branch or base in USUAL_BASES:
        return
    if usual := usual_base({*destination.branches, *destination.original.branches}):
        raise LandedError(
            f"the default branch is {base}, the slot's own, though there is a "
            f"{usual}: work cannot be proved against itself",
            f'name the base in landed.toml, as in base = "{usual}"',
        )
