"""`landed verify`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from landed.cli.options import HERE, Json, Offline, SlotPath
from landed.cli.output import (
    progress,
    say_json,
    say_report,
    say_verified,
)

EXAMPLES = ["verify", "verify slots/7 --strict --covers engine:12"]


def run(
    path: SlotPath = HERE,
    json: Json = False,
    strict: Annotated[bool, Option("--strict", help="Fail on warnings.")] = False,
    offline: Offline = False,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Use this in place of landed.toml.")
    ] = None,
    covers: Annotated[
        str | None,
        Option(metavar="LIST", help="Use this in place of the Covers: line."),
    ] = None,
    into: Annotated[
        str | None,
        Option(
            metavar="BRANCH", help="A branch to verify against, in place of the base."
        ),
    ] = None,
) -> None:
    """Verify that all the work of a slot or repository landed.

    Ends with VERIFIED=yes or VERIFIED=no.
    Exits 0 for yes, 1 for no, 3 if something is unknown.
    """
    from landed.verify.slot.slot import Overrides
    from landed.verify.verification.verifier import verify_path

    with progress("verifying") as tick:
        report = verify_path(
            path,
            Overrides(config, covers, into=into),
            strict=strict,
            offline=offline,
            tick=tick,
        )
    if json:
        say_json(report.as_json())
        raise Exit(report.exit_code)
    if sys.stdout.isatty():
        from landed.cli import tables

        tables.print_report(report)
    else:
        say_report(report)
    say_verified(report)
    raise Exit(report.exit_code)
