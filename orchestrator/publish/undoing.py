"""The question before landing work that wipes what others have landed meanwhile."""

from collections.abc import Iterable

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state.outcomes import Ask
from landed.orchestrator.state.stored import Close
from landed.verify.git.run import Oid
from landed.verify.judge import lineage
from landed.verify.proof.finding import short
from landed.verify.records.pins import Record
from landed.verify.support.remedy import Remedy
from landed.verify.support.text import escape, listing
from landed.verify.wipes.search import wipes_by
from landed.verify.wipes.undone import describe, restore_remedy


def unconfirmed(
    record: Record, name: str, victim: Oid, paths: Iterable[str]
) -> list[str]:
    """The losses, in words that a rebase of the branch does not change."""
    losses = [f"{victim} {escape(path)}" for path in paths]
    return [] if set(losses) <= set(record.may_undo.get(name, ())) else losses


def _parts(losses: Iterable[str]) -> tuple[list[Oid], list[str]]:
    victims, _, paths = zip(*(loss.partition(" ") for loss in losses), strict=True)
    return list(dict.fromkeys(victims)), sorted(set(paths))


def question(
    close: Close, name: str, what: str, losses: list[str], restore: Remedy | None
) -> Ask:
    key, (victims, paths) = f"undoes_work:{name}", _parts(losses)
    keys = {
        "PATHS": listing(paths),
        "UNDOES": ",".join(victims),
        **({"RESTORE": str(restore)} if restore else {}),
        "CONFIRM": close.again(f"step_done={key}"),
    }
    prompt = f"{what} A person has to say whether that was meant."
    return Ask(key, prompt, keys, "undoes_work", "\n".join(losses))


def ask_if_it_undoes_work(close: Close, way: PushPlan) -> None:
    repo_state, tip = way.repo_state, way.tip
    if repo_state.judge.accepts(repo_state.judge.prove(tip, way.target)):
        return
    began = lineage.began_at(repo_state, tip, way.target)
    line, own = repo_state.judge.history(way.target), lineage.made_here(repo_state, tip)
    wipes, losses = [], []
    for wipe in wipes_by(line, tip.commit, began, repo_state.files.is_state, own):
        if lost := unconfirmed(close.record, way.name, wipe.victim, wipe.paths):
            wipes.append(wipe)
            losses += lost
    store = repo_state.store
    deleted = [
        path
        for wipe in wipes
        for path in wipe.paths
        if not store.entry(wipe.victim, path)
        and store.entry(tip.commit, path) != store.entry(wipe.victim_base, path)
    ]
    if wipes and len(deleted) == sum(len(wipe.paths) for wipe in wipes):
        what = (
            f"{repo_state.base} has deleted {listing(deleted)}, which {tip.name} in "
            f"{way.name} would bring back with edits. No command can mend that: move "
            "the edits to where they now belong, delete the file, and commit."
        )
        raise question(close, way.name, what, losses, None)
    if wipes:
        what = (
            f"{tip.name} in {way.name} would undo work that reached {repo_state.base} "
            "after it began, as a commit made from a stale tree does: "
            f"{describe(wipes[0])}."
        )
        restore = restore_remedy(repo_state.repo.path, wipes, onto=tip.name)
        raise question(close, way.name, what, losses, restore)


def confirm(close: Close, name: str) -> None:
    """It confirms what was asked. Anything else that is undone is asked anew."""
    losses, record = close.progress.yielded_about.split("\n"), close.record
    victims, paths = _parts(losses)
    note = (
        f"{name}: undoing {listing(map(short, victims))} "
        f"in {listing(paths)} was confirmed"
    )
    confirmed = sorted({*record.may_undo.get(name, ()), *losses})
    close.remember(record._replace(may_undo={**record.may_undo, name: confirmed}), note)
    close.log("undoing-confirmed", repo=name, losses=losses)
