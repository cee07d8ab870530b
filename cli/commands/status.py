"""`landed status`"""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from landed.cli.ages import as_age, parse_age
from landed.cli.options import HERE, Json, SlotPath
from landed.cli.output import say, say_json

if TYPE_CHECKING:
    from landed.orchestrator.tasks.task import Task

EXAMPLES = ["status slots/7", "status --all --since 12h", "status --all --watch"]

_LONGEST_AGE = timedelta(days=365 * 50)  # a date much further back cannot be written


def run(
    path: SlotPath = HERE,
    every_task: Annotated[
        bool,
        Option("--all", help="Show every slot and worktree. Implied in a family root."),
    ] = False,
    since: Annotated[
        timedelta | None,
        Option(
            metavar="AGE",
            parser=parse_age,
            help="How long ago a task may have ended: 12h, 3d or 2w. Default: 1d.",
        ),
    ] = None,
    watch: Annotated[
        bool, Option("--watch", help="Keep all tasks on the screen, up to date.")
    ] = False,
    json: Json = False,
) -> None:
    """Show where a close stands, or what every task needs. No remote is asked."""
    from landed.orchestrator.tasks import finding_tasks

    if watch and (json or not sys.stdout.isatty()):
        raise BadParameter("it needs a terminal, and no --json", param_hint="--watch")
    if every_task or watch or since is not None or finding_tasks.is_family_root(path):
        _show_tasks(path, timedelta(days=1) if since is None else since, watch, json)
    else:
        _show_the_close(path, json)


def _show_tasks(path: Path, age: timedelta, watch: bool, json: bool) -> None:
    """Print the tasks under a path, but for those that ended longer ago than `age`."""
    from landed.orchestrator.tasks import finding_tasks, overview

    def read() -> "list[Task]":
        since = datetime.now(UTC) - min(age, _LONGEST_AGE)
        return overview.read(finding_tasks.find(path), since)

    if json:
        say_json({"schema": 1, "tasks": [task.as_json() for task in read()]})
    elif not sys.stdout.isatty():
        say(*map(_plain_row, read()))
    else:
        from landed.cli import tasks_screen

        if watch:
            tasks_screen.watch(read)
        else:
            tasks_screen.show(read())


def _plain_row(task: "Task") -> str:
    """Return a task as `state age branch folder: reason`, padded with spaces."""
    age = as_age(datetime.now(UTC) - task.since) if task.since else "-"
    return f"{task.state:12} {age:>3} {task.branch or '-'} {task.path}: {task.reason}"


def _show_the_close(path: Path, json: bool) -> None:
    """Print each step of one close."""
    from landed.orchestrator.close.status import read_status
    from landed.verify.slot.slot import Slot

    slot = Slot(path)
    found = read_status(slot)
    if json:
        say_json(found.as_json())
    elif sys.stdout.isatty():
        from landed.cli import tables
        from landed.cli.close_sentences import shorten_close_command

        if not slot.config.promote:
            rows = [row for row in found.rows if row.name != "promote"]
            found = found._replace(rows=rows)
        tables.print_status(found._replace(next=shorten_close_command(found.next)))
    else:
        say(f"STATE={found.state}", *found.rows)
        if found.next:
            say(f"NEXT={found.next}")
