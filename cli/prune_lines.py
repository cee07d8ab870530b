"""What `landed prune` says."""

import sys
from pathlib import Path

from landed.cli.output import counted, near, with_remedy
from landed.orchestrator.prune.items import Item, ItemKind, PruneResult, of_kind
from landed.verify.support.remedy import first_remedy_of
from landed.verify.support.shell import command


def _noun(kind: ItemKind) -> str:
    return kind.replace("_", " ")


def _line(verb: str, item: Item) -> str:
    if item.kind in (ItemKind.BRANCH, ItemKind.REMOTE_BRANCH):
        name = f"{item.remote}/{item.name}" if item.remote else item.name
        if not Path.cwd().is_relative_to(item.repo):
            name += f" of {near(item.repo)}"
    else:
        name = near(Path(item.name))
    why = f": {item.why}" if item.why else ""
    return with_remedy(f"{verb:7} {_noun(item.kind)} {name}{why}", _cure(item))


def _cure(item: Item) -> str:
    if sys.stdout.isatty():
        return first_remedy_of(
            [remedy.as_typed_in(Path.cwd()) for remedy in item.remedies]
        )
    return first_remedy_of(item.remedies)


def _total(items: list[Item]) -> str:
    counts = {_noun(kind): len(of_kind(items, kind)) for kind in ItemKind}
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def planned(plan: PruneResult) -> list[str]:
    verbs = {ItemKind.SLOT: "archive"}
    lines = []
    for item in plan.items:
        lines.append(_line(verbs.get(item.kind, "remove"), item))
        lines += (
            f"          and for good, its ignored {name}" for name in item.ignored
        )
    remotes = {item.remote: item.url for item in plan.items if item.url}
    return [
        *lines,
        *(_line("spare", item) for item in plan.spared),
        *(_line("unknown", item) for item in plan.unknown),
        *(
            f"Branches of {name} are deleted from {url}"
            for name, url in remotes.items()
        ),
    ]


def not_done(plan: PruneResult) -> list[str]:
    how = f"Nothing was changed. Add --yes to prune {_total(plan.items)}."
    return [*planned(plan), how if plan.items else "There is nothing to prune."]


def done(outcome: PruneResult, path: Path) -> list[str]:
    failures = [_line("failed", item) for item in outcome.failed]
    if not outcome.items:
        return [*failures, "Nothing was pruned."]
    undo = _undo_command(outcome.items, path.resolve())
    return [*failures, f"Pruned {_total(outcome.items)}. To undo: {undo}"]


def _undo_command(items: list[Item], path: Path) -> str:
    """A folder of worktrees may now hold nothing that leads to their repository."""
    places = {item.repo for item in items}
    if len(places) == 1 and not items[0].repo.is_relative_to(path):
        path = items[0].repo
    return command("landed", "prune", *([] if path == Path.cwd() else [path]), "--undo")


def undone(outcome: PruneResult) -> list[str]:
    lines = [_line("restore", item) for item in outcome.items]
    lines += [_line("failed", item) for item in outcome.failed]
    lines += [_line("unknown", item) for item in outcome.unknown]
    if outcome.items:
        lines.append(f"Restored {_total(outcome.items)}.")
    if outcome.failed:
        lines.append("Nothing is lost. Mend that, and run the undo again.")
    if outcome.spared:
        lines.append("To restore the remote branches too, run:")
        lines += map(_cure, outcome.spared)
    return lines or ["There is no pruning to undo."]
