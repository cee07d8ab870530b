"""The lines that `landed prune` prints."""

import sys
from collections.abc import Sequence
from pathlib import Path

from landed.cli.output import counted, remedy_in_a_line, shorter_path, with_remedy
from landed.orchestrator.prune.items import (
    ItemKind,
    PruneItem,
    PruneResult,
    items_of_kind,
)
from landed.verify.support.remedy import format_first_remedy
from landed.verify.support.shell import command


def _noun(kind: ItemKind) -> str:
    """Return a kind of item in words, such as `remote branch`."""
    return kind.replace("_", " ")


def _item_lines(verb: str, items: Sequence[PruneItem]) -> list[str]:
    """Return a line for each item. A terminal gets a remedy in a line of its own."""
    lines = []
    for item in items:
        text = _describe_item(verb, item)
        if item.remedies and sys.stdout.isatty():
            lines += [text, f"  remedy: {remedy_in_a_line(item.remedies[0])}"]
        else:
            lines.append(with_remedy(text, format_first_remedy(item.remedies)))
    return lines


def _describe_item(verb: str, item: PruneItem) -> str:
    """Return the verb, an item's kind and name, and why."""
    if item.kind in (ItemKind.BRANCH, ItemKind.REMOTE_BRANCH):
        name = f"{item.remote}/{item.name}" if item.remote else item.name
        if not Path.cwd().is_relative_to(item.repo):
            name += f" of {shorter_path(item.repo)}"
    else:
        name = shorter_path(Path(item.name))
    why = f": {item.why}" if item.why else ""
    return f"{verb:7} {_noun(item.kind)} {name}{why}"


def _first_remedy(item: PruneItem) -> str:
    """Return an item's first remedy as text, or an empty string if it has none.

    On a terminal, its paths are as they would be typed from here.
    """
    if sys.stdout.isatty():
        return format_first_remedy(
            [remedy.shorten_commands(Path.cwd()) for remedy in item.remedies]
        )
    return format_first_remedy(item.remedies)


def _counts_by_kind(items: list[PruneItem]) -> str:
    """Return how many items there are of each kind, as in `2 branches, 1 worktree`."""
    counts = {_noun(kind): len(items_of_kind(items, kind)) for kind in ItemKind}
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def plan_lines(plan: PruneResult) -> list[str]:
    """Return the lines that say what would be removed, what is spared, and why."""
    verbs = {ItemKind.SLOT: "archive"}
    lines = []
    for item in plan.items:
        lines += _item_lines(verbs.get(item.kind, "remove"), [item])
        lines += (
            f"          and for good, its ignored {name}" for name in item.ignored
        )
    remotes = {item.remote: item.url for item in plan.items if item.url}
    return [
        *lines,
        *_item_lines("spare", plan.spared),
        *_item_lines("unknown", plan.unknown),
        *(
            f"Branches of {name} are deleted from {url}"
            for name, url in remotes.items()
        ),
    ]


def dry_run_lines(plan: PruneResult) -> list[str]:
    """Return the plan's lines, and a last one that says that nothing was pruned."""
    how = f"Nothing was changed. Add --yes to prune {_counts_by_kind(plan.items)}."
    if not plan.items:
        how = "There is nothing to prune."
        if plan.unknown:
            how = "Nothing can be pruned while that is unknown."
    return [*plan_lines(plan), how]


def pruned_lines(outcome: PruneResult, path: Path) -> list[str]:
    """Return the lines after pruning: any failures, the totals, and how to undo it."""
    failures = _item_lines("failed", outcome.failed)
    if not outcome.items:
        return [*failures, "Nothing was pruned."]
    undo = _undo_command(outcome.items, path.resolve())
    return [*failures, f"Pruned {_counts_by_kind(outcome.items)}. To undo: {undo}"]


def _undo_command(items: list[PruneItem], path: Path) -> str:
    """Return the `landed prune --undo` command for these items, pruned under `path`.

    If all are of one repository outside `path`, it names that instead, since a folder
    of worktrees may now hold nothing that leads to it.
    """
    repos = {item.repo for item in items}
    if len(repos) == 1 and not items[0].repo.is_relative_to(path):
        path = items[0].repo
    return command("landed", "prune", *([] if path == Path.cwd() else [path]), "--undo")


def undo_lines(outcome: PruneResult) -> list[str]:
    """Return the lines after `--undo`: what was restored, what failed, what is left."""
    lines = _item_lines("restore", outcome.items)
    lines += _item_lines("failed", outcome.failed)
    lines += _item_lines("unknown", outcome.unknown)
    if outcome.items:
        lines.append(f"Restored {_counts_by_kind(outcome.items)}.")
    if outcome.failed:
        lines.append("Nothing is lost. Mend that, and run the undo again.")
    if outcome.spared:
        lines.append("To restore the remote branches too, run:")
        lines += map(_first_remedy, outcome.spared)
    return lines or ["There is no pruning to undo."]
