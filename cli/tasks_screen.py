"""`landed status --all` on a terminal: the tasks, grouped by what each one needs."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from landed.cli.ages import as_age
from landed.cli.failure_lines import last_lines, without_output
from landed.cli.output import counted, shorter_path
from landed.orchestrator.tasks.task import Task, TaskState
from landed.verify.support.shell import command
from landed.verify.support.text import escape, listing

_HEADINGS = {
    TaskState.NEEDS_PERSON: ("Needs you", "bold red"),
    TaskState.FAILING: ("Failing, with nobody on it", "bold red"),
    TaskState.STALLED: ("Stalled", "bold yellow"),
    TaskState.WAITING: ("Waiting", "bold cyan"),
    TaskState.RUNNING: ("Running", "bold blue"),
    TaskState.WORKING: ("An agent is working", "bold blue"),
    TaskState.LANDED: ("Landed", "bold green"),
    TaskState.REVERTED: ("Reverted", "bold magenta"),
    TaskState.ABANDONED: ("Given up", "bold"),
    TaskState.EMPTY: ("No work yet", "dim"),
}
_IN_FULL = (TaskState.NEEDS_PERSON, TaskState.FAILING, TaskState.WAITING)
_WIDEST_NAME = 24
_REFRESH_SECONDS = 2


def show(tasks: Sequence[Task]) -> None:
    """Print the tasks once, under a heading for each state."""
    console = Console(highlight=False)
    console.print(_view(tasks, console.width))


def watch(read: Callable[[], Sequence[Task]]) -> None:
    """Keep the view on the screen, and read the tasks again every two seconds."""
    console = Console(highlight=False)
    with Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            clock = Text(f"{time.strftime('%H:%M:%S')}  Ctrl-C ends this view", "dim")
            live.update(Group(clock, _view(read(), console.width)), refresh=True)
            time.sleep(_REFRESH_SECONDS)


def _view(tasks: Sequence[Task], width: int) -> Group:
    """Return a summary line, and the tasks under a heading for each state.

    The tasks have to be sorted by state. `width` is the terminal's.
    """
    if not tasks:
        return Group(
            Text("This folder has no slot or linked worktree, open or lately ended."),
            Text("For the tasks of another, run: landed status --all FOLDER"),
        )
    groups = [(state, list(some)) for state, some in groupby(tasks, lambda t: t.state)]
    name_width = min(
        max(len(_name_of(task)) for task in tasks), _WIDEST_NAME, width // 4
    )
    parts: list[RenderableType] = [_summary(tasks)]
    for state, some in groups:
        title, style = _HEADINGS[state]
        heading = Text.assemble("\n", (title, style), (f"  {len(some)}", "dim"))
        if state is TaskState.EMPTY:
            parts.append(heading + Text(f"  {listing(map(_name_of, some), 6)}", "dim"))
            continue
        parts += [heading, Padding(_rows(some, name_width), (0, 0, 0, 2))]
    return Group(*parts)


def _summary(tasks: Sequence[Task]) -> Text:
    """Return a line such as `12 tasks: 2 for you, 3 under way, 7 landed`."""
    kinds = {
        "for you": (TaskState.NEEDS_PERSON, TaskState.FAILING, TaskState.STALLED),
        "under way": (TaskState.WAITING, TaskState.RUNNING, TaskState.WORKING),
        "landed": (TaskState.LANDED,),
    }
    counts = {kind: sum(t.state in kinds[kind] for t in tasks) for kind in kinds}
    parts = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    total = counted(len(tasks), "task")
    return Text(f"{total}: {parts}" if parts else total, "bold")


def _rows(tasks: Sequence[Task], name_width: int) -> Table:
    """Return a table with each task's name, age and details."""
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(width=name_width, overflow="fold")
    table.add_column(width=3, justify="right", no_wrap=True)
    table.add_column(ratio=1, overflow="fold")
    shown_logs: set[tuple[str, ...]] = set()
    for task in tasks:
        age = as_age(datetime.now(UTC) - task.since) if task.since else ""
        details = Group(*_details(task, shown_logs))
        table.add_row(Text(_name_of(task), "bold"), Text(age, "dim"), details)
    return table


def _details(task: Task, shown_logs: set[tuple[str, ...]]) -> Iterator[Text]:
    """Yield a task's reason, the end of its log, and its next command.

    Log lines that are in `shown_logs` are left out, and new ones are added to it.
    """
    lines = last_lines(task.log) if task.log else ()
    reason = without_output(task.reason) if lines else task.reason
    is_in_full = task.state in _IN_FULL
    reason = reason.replace(f"{task.path}{os.sep}", "")
    yield Text(escape(reason), no_wrap=not is_in_full, overflow="ellipsis")
    if lines not in shown_logs:
        shown_logs.add(lines)
        for line in lines[-1:] if task.state is TaskState.RUNNING else lines:
            yield Text(f"| {escape(line)}", "dim", no_wrap=True, overflow="ellipsis")
    if task.next and not task.next.startswith("landed "):
        yield Text(escape(task.next), "cyan")
    elif task.next:
        *verb, _ = task.next.split(" ", 2)
        yield Text(escape(command(*verb, shorter_path(task.path))), "cyan")


def _name_of(task: Task) -> str:
    """Return a task's branch or, if it has none, its folder's name, escaped."""
    return escape(task.branch or task.path.name)
