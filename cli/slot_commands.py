"""`landed slot ...`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .output import progress, say, say_json
from .reading import HERE, Json

Slot = Annotated[str, Argument(metavar="[SLOT]", help="Its number or path.", show_default=False)]


def new(
    repos: Annotated[
        list[Path], Argument(metavar="REPO...", help="The originals, the primary first.", show_default=False)
    ],
    branch: Annotated[str, Option("--branch", "-b", help="The branch to work on.", show_default=False)],
    issue: Annotated[str | None, Option(help="The first repo's issue: 12, or owner/repo#12.")] = None,
    covers: Annotated[str | None, Option(metavar="LIST", help="The Covers: line. Default: every repo.")] = None,
    family: Annotated[
        Path | None, Option(metavar="PATH", help="Where slots/ goes. Default: beside the first repo.")
    ] = None,
) -> None:
    """Make a slot: a clone of each repo on a new branch, with hooks. Prints its path."""
    from ..hooks.install import install
    from ..orchestrator import new_slot

    with progress("cloning"):
        made = new_slot.create(repos, branch, issue, covers, family, equip=lambda clone: install(clone, "pre-push"))
    say(made)


def list_slots(
    path: Annotated[
        Path, Argument(metavar="[PATH]", help="The family root, or anything under it.", show_default=False)
    ] = HERE,
    json: Json = False,
) -> None:
    """List a family's slots, the archived ones last."""
    from ..orchestrator import slots

    found = slots.overview(path)
    if json:
        say_json({"schema": 1, "slots": [slot._asdict() for slot in found]})
    else:
        for slot in found:
            repos = ",".join(slot.repos)
            say(f"{slot.path.name:4} {slot.state:17} {slot.branch or '-'}  {repos}  {slot.error or slot.path}")


def archive(slot: Slot = ".") -> None:
    """Move a slot to the attic, unless work or a person is still in it."""
    from ..orchestrator import slots

    with progress("verifying"):
        moved = slots.archive(slots.find(slot))
    say(moved)


def restore(slot: Slot = ".") -> None:
    """Move a slot back from the attic."""
    from ..orchestrator import slots

    say(slots.restore(slots.find(slot)))
