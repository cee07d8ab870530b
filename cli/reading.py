"""The commands that only read. Each imports what it needs when it runs, to keep the others quick to start."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .output import progress, say, say_json, say_report, say_verified, with_cure

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Offline = Annotated[bool, Option("--offline", help="Ask no remote; stop at the original.")]
Where = Annotated[
    Path, Argument(metavar="[PATH]", help="A slot or repository, or anything in one.", show_default=False)
]
HERE = Path()


def check(
    rev: Annotated[str, Argument(metavar="REV", help="A branch or commit.", show_default=False)],
    into: Annotated[
        str | None, Option(metavar="REV", help="The target. Default: the remote's base branch, asked now.")
    ] = None,
    repo: Annotated[Path, Option(metavar="PATH", help="The repository.")] = HERE,
    json: Json = False,
) -> None:
    """Prove that a branch or commit landed.

    Exits 0 for landed and no_work, 1 for not_landed and reverted, 3 for unknown.
    """
    from ..verify import api

    with progress("proving"):
        finding = api.check(rev, into, repo)
    if json:
        say_json(finding.as_json())
    else:
        say(f"{finding.verdict}: {rev}: {finding.describe()}", *([f"cure: {finding.cure}"] if finding.cure else []))
    raise Exit(finding.exit_code)


def verify(
    path: Where = HERE,
    json: Json = False,
    strict: Annotated[bool, Option("--strict", help="Fail on warnings.")] = False,
    offline: Offline = False,
    config: Annotated[Path | None, Option(metavar="FILE", help="Use this in place of landed.toml.")] = None,
    covers: Annotated[str | None, Option(metavar="LIST", help="Use this in place of the Covers: line.")] = None,
) -> None:
    """Verify that all the work of a slot or repository landed.

    Ends with VERIFIED=yes or VERIFIED=no. Exits 0 for yes, 1 for no, 3 if something is unknown.
    """
    from ..verify.site import Overrides
    from ..verify.verifier import verify_path

    with progress("verifying") as tick:
        report = verify_path(path, Overrides(config, covers), strict=strict, offline=offline, tick=tick)
    if json:
        say_json(report.as_json())
        raise Exit(report.exit_code)
    if sys.stdout.isatty():
        from . import tables

        tables.report(report)
    else:
        say_report(report)
    say_verified(report)
    raise Exit(report.exit_code)


def audit(
    path: Annotated[
        Path,
        Argument(metavar="[PATH]", help="A repository, or a folder of repositories and slots.", show_default=False),
    ] = HERE,
    json: Json = False,
    offline: Offline = False,
    remotes: Annotated[bool, Option("--remotes", help="List remote-tracking branches too.")] = False,
) -> None:
    """List every branch, worktree and slot, stranded work first.

    Exits 1 if anything is stranded, else 3 if anything is unknown.
    """
    from ..verify import audit as auditing
    from .audit_lines import audit_lines

    with progress("auditing") as tick:
        found = auditing.audit(path, offline, remotes, tick)
    if json:
        say_json(found.as_json())
        raise Exit(found.exit_code)
    lines = audit_lines(found)
    if sys.stdout.isatty():
        from . import tables

        tables.audit(lines)
    else:
        for line in lines:
            say(with_cure(f"{line.word:11} {line.kind} {line.place} {line.branch}: {line.detail}", line.cure))
    say(f"STRANDED={found.stranded}")
    raise Exit(found.exit_code)


def status(path: Where = HERE, json: Json = False) -> None:
    """Show where the close stands, step by step."""
    from ..orchestrator.status import status as read_status
    from ..verify.site import Site

    found = read_status(Site(path))
    if json:
        say_json(found.as_json())
    elif sys.stdout.isatty():
        from . import tables

        tables.status(found)
    else:
        say(f"STATE={found.state}", *found.rows, *([f"NEXT={found.next}"] if found.next else []))


def log(
    path: Where = HERE,
    json: Json = False,
    everywhere: Annotated[bool, Option("--all", help="Every slot and repository, not just PATH.")] = False,
    event: Annotated[str | None, Option(help="Only this event, such as gate-failed.")] = None,
    repo: Annotated[str | None, Option(help="Only this repo's.")] = None,
    branch: Annotated[str | None, Option(help="Only this branch's.")] = None,
    issue: Annotated[str | None, Option(help="Only this issue's.")] = None,
    step: Annotated[str | None, Option(help="Only this step's, such as land:engine.")] = None,
    since: Annotated[datetime | None, Option(metavar="DATE", help="Only from this local date or time on.")] = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the newest N.")] = None,
) -> None:
    """Show the worklog, oldest first. It outlives the slot."""
    from ..orchestrator import worklog
    from ..verify.places import home_of

    equal = {
        "slot": None if everywhere else home_of(path),
        "event": event,
        "repo": repo,
        "branch": branch,
        "step": step,
    }
    for row in worklog.events(equal, issue, since, limit):
        if json:
            say_json(row)
        else:
            shown = ("repo", "step", *(["slot"] if everywhere else []))
            rest = (
                f"{key}={value}" for key, value in row.items() if value and (key in shown or key not in worklog.COLUMNS)
            )
            say(" ".join([str(row["time"]), str(row["event"]), *rest]))
