"""`landed audit`"""

import re
import sys
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Exit, Option

from landed.cli.options import HERE, FolderPath, Json, Offline
from landed.cli.output import progress_bar, say, say_json

if TYPE_CHECKING:
    from landed.verify.judge.policy import WorkState

EXAMPLES = ["audit", "audit --state only_here --verbose", "audit ~/src --json"]


def _parse_states(lists: list[str]) -> "set[WorkState]":
    """Return the states that the `--state` options name. Raise if one is no state."""
    from landed.verify.judge.policy import WorkState

    typed = ",".join(lists).lower().replace("-", "_")
    names = re.findall(r"[^\s,;]+", typed)
    if (lists and not names) or not set(names) <= set(WorkState):
        valid = ", ".join(WorkState)
        raise BadParameter(f"give one or more of: {valid}", param_hint="--state")
    return set(map(WorkState, names))


def _state_names() -> list[str]:
    """List the names of the states, for the shell's completion."""
    from landed.verify.judge.policy import WorkState

    return list(WorkState)


def run(
    path: FolderPath = HERE,
    state: Annotated[
        list[str] | None,
        Option(
            metavar="LIST",
            autocompletion=_state_names,
            help="Show and count only these states, such as only_here,pushed.",
        ),
    ] = None,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Fold nothing, and show the remedies.")
    ] = False,
    json: Json = False,
    offline: Offline = False,
    remotes: Annotated[
        bool, Option("--remotes", help="List remote-tracking branches too.")
    ] = False,
) -> None:
    """List every branch, worktree and slot, the work most at risk first.

    Exits 1 if anything is stranded, else 3 if anything is unknown.
    """
    from landed.cli.audit_lines import audit_rows
    from landed.verify.audit.audit import AuditOptions, audit
    from landed.verify.judge.policy import WorkState
    from landed.verify.support.tally import Tally

    wanted = _parse_states(state or [])
    choices = AuditOptions(offline, remotes)
    if wanted:
        choices = choices._replace(shown=frozenset({*wanted, WorkState.UNKNOWN}))
    on_screen = sys.stdout.isatty() and not json
    if on_screen:
        from landed.cli import audit_screen

        folded = frozenset() if verbose or wanted else audit_screen.FOLDED
        choices = choices._replace(count_commits=frozenset(WorkState) - folded)
    with progress_bar("auditing") as draw:
        found = audit(path, choices, Tally(draw))
    if wanted:
        found = found.with_states(wanted)
    if on_screen:
        audit_screen.print_audit(found, folded, verbose)
    elif json:
        say_json(found.as_json())
    else:
        say(*audit_rows(found), f"STRANDED={found.stranded_count}")
    raise Exit(found.exit_code)
