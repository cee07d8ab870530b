"""Making a slot with its hooks, for `landed slot new` and `landed revert`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from landed.cli.output import complain
from landed.hooks.install.shims import install
from landed.orchestrator.slots.new import NewSlotOptions, create_slot


def make_slot(
    originals: Sequence[Path], options: NewSlotOptions, family: Path | None
) -> Path:
    """Make a slot of these originals, and return its folder."""
    equip = partial(install, hook="pre-push")
    return create_slot(originals, options, family, equip, complain)
