"""A slot or a call may choose a line in place of the base, but never the work's own."""

from landed.verify.config import own_config
from landed.verify.config.config import Config
from landed.verify.config.long_lived import USUAL_BASES, is_long_lived, likely_defaults
from landed.verify.destination import destination
from landed.verify.destination.base import usual_base
from landed.verify.destination.destination import Destination
from landed.verify.git.repo import Repo
from landed.verify.git.store import Store
from landed.verify.slot.slot import Member, Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean, listing


def destination_of(
    slot: Slot,
    member: Member,
    original: Repo,
    config: Config,
    store: Store,
    offline: bool,
) -> Destination:
    pinned, named = _pinned(slot, member), _named(slot)
    line = slot.overrides.into or pinned or named
    found = destination.find(original, config, store, offline, line)
    if line and line != pinned:
        _require_a_line(line, found, config, original)
        if line == slot.branch and (slot.file or line != found.trunk):
            raise LandedError(
                f"{line} is the work's own branch, and cannot be its destination",
                "name the line that the work has to land on",
            )
    elif not line and config.base:
        _refuse_a_file_that_names_its_own_branch(slot, member, found, store)
        _refuse_a_base_that_only_the_work_names(slot, found, store)
    elif not line:
        _refuse_the_slots_own_branch(slot, found, original)
    is_a_copy = bool(slot.file) and original is not member.repo
    return found._replace(every_place_decides=is_a_copy)


def _pinned(slot: Slot, member: Member) -> str | None:
    """A config given from outside yields to nothing that the work could write."""
    if slot.overrides.config or not slot.record:
        return None
    return slot.record.bases.get(member.name)


def _named(slot: Slot) -> str | None:
    return slot.file.base if slot.file and not slot.overrides.config else None


def _require_a_line(
    line: str, found: Destination, config: Config, original: Repo
) -> None:
    no_answer = found.remote and not found.branches  # the hops will say so
    exists = line in found.branches or line in original.branches or no_answer
    others = [name for name in found.long_lived_branches if name != line]
    choose = f"name one of: {listing(others)}" if others else "name the base"
    if not exists:
        raise LandedError(
            f"there is no line {line}{did_you_mean(line, others)}", choose
        )
    if not is_long_lived(line, found.trunk, config.lines):
        raise LandedError(
            f"{line} is not a line{did_you_mean(line, others)}",
            f"{choose}, or add it under the key lines in landed.toml",
        )


def _refuse_a_file_that_names_its_own_branch(
    slot: Slot, member: Member, found: Destination, store: Store
) -> None:
    """Raise if a file that goes with the work makes the work's branch the base."""
    base, repo, original = found.base, member.repo, found.original
    if base != slot.branch or base in likely_defaults(original):
        return
    if not slot.file:
        is_made_for_the_work = repo.created_from(base) not in (None, base)
        if not (slot.goes_by_its_checkout and is_made_for_the_work):
            return
        of_the_default_branch = own_config.read(original, store)
        if of_the_default_branch and of_the_default_branch.base == base:
            return
    raise LandedError(
        f"landed.toml names {base} as the base, and that is the work's own branch",
        "name the branch that the work has to land on. If all work lands on "
        f"{base}, say so in the landed.toml of the default branch",
    )


def _refuse_a_base_that_only_the_work_names(
    slot: Slot, found: Destination, store: Store
) -> None:
    """Raise if neither the default branch's file names this base, nor the base's."""
    base, original = found.base, found.original
    is_given = slot.overrides.base or not slot.goes_by_its_checkout
    if is_given or base in likely_defaults(original) or not found.known_tips:
        return
    of_the_default_branch = own_config.read(original, store)
    if not of_the_default_branch or of_the_default_branch.base == base:
        return
    of_the_base = own_config.on_base(store, base, found.known_tips[-1:])
    if not (of_the_base and of_the_base.base == base):
        raise LandedError(
            f"only this checkout's landed.toml names {base} as the base",
            f"take base out of it. To land this work on {base}, give the close "
            f"into={base}. If all work lands there, a person has to push that key "
            "to the default branch",
        )


def _refuse_the_slots_own_branch(
    slot: Slot, found: Destination, original: Repo
) -> None:
    """A forge makes the first branch that it is given its default."""
    if not slot.file or found.base != slot.branch or found.base in USUAL_BASES:
        return
    if usual := usual_base({*found.branches, *original.branches}):
        raise LandedError(
            f"the default branch is {found.base}, the slot's own, though there is a "
            f"{usual}: work cannot be proved against itself",
            f'name the base in landed.toml, as in base = "{usual}"',
        )
