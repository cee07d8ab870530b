"""Making a slot with its hooks, for `landed slot new` and `landed revert`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from landed.cli.output import complain
from landed.hooks.install.inheritance import equip_slot
from landed.hooks.install.shims import install
from landed.orchestrator.slots.new import NewSlotOptions, create_slot
from landed.verify.slot.location import list_repos


def make_slot(
    originals: Sequence[Path], options: NewSlotOptions, family: Path | None
) -> Path:
    """Make a slot with a clone of each original and our hooks, and return its folder.

    It goes in `slots/` under `family` or, with None, beside the first original.
    """
    equip = partial(install, hook="pre-push")
    made = create_slot(originals, options, family, equip, complain)
    for warning in equip_slot(made, list_repos(made)):
        complain(warning)
    return made
