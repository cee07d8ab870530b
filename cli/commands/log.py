"""`landed log`"""

import sys
from datetime import datetime
from typing import Annotated

from typer import Option

from landed.cli.options import HERE, Json, SlotPath
from landed.cli.output import say, say_json

EXAMPLES = ["log slots/7 --event gate-failed", "log --all --since 2026-01-31 --json"]


def run(
    path: SlotPath = HERE,
    json: Json = False,
    everywhere: Annotated[
        bool, Option("--all", help="Every slot and repository, not just PATH.")
    ] = False,
    event: Annotated[
        str | None, Option(help="Only this event, such as gate-failed.")
    ] = None,
    repo: Annotated[str | None, Option(help="Only this repo's.")] = None,
    branch: Annotated[str | None, Option(help="Only this branch's.")] = None,
    issue: Annotated[str | None, Option(help="Only this issue's.")] = None,
    step: Annotated[
        str | None, Option(help="Only this step's, such as land:engine.")
    ] = None,
    since: Annotated[
        datetime | None,
        Option(metavar="DATE", help="Only from this local date or time on."),
    ] = None,
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Only the newest N.")
    ] = None,
) -> None:
    """Show the worklog, oldest first. It outlives the slot."""
    from landed.cli import log_lines
    from landed.orchestrator.state import worklog
    from landed.orchestrator.tasks import finding_tasks, history

    folders = None if everywhere else history.logged_folders(path)
    equal = {
        "event": event,
        "repo": repo,
        "branch": branch,
        "step": step,
    }
    hidden = set(worklog.COLUMNS) - {"repo", "step"}
    if everywhere or finding_tasks.is_family_root(path):
        hidden.remove("slot")
    is_empty = True
    for row in worklog.events(equal, issue, since, limit, folders):
        is_empty = False
        details = {key: row[key] for key in row if row[key] and key not in hidden}
        if json:
            say_json(row)
        elif sys.stdout.isatty():
            say(*log_lines.terminal_lines(row, details))
        else:
            say(log_lines.piped_line(row, details))
    if is_empty and not json and sys.stdout.isatty():
        say("The worklog has no events to show.")
