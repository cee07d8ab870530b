"""The question before landing work that wipes what others have landed meanwhile."""

from collections.abc import Callable

from landed.orchestrator.protocol.outcomes import Ask
from landed.orchestrator.state import pinning
from landed.orchestrator.state.run import Run
from landed.verify.judge import lineage
from landed.verify.proof.finding import short
from landed.verify.support.problem import Problem
from landed.verify.support.text import escape, listing
from landed.verify.wipes.rule import Wipe
from landed.verify.wipes.search import wipes_by
from landed.verify.wipes.undone import describe, restore_remedy


def _losses(wipe: Wipe) -> list[str]:
    """In words that a rebase of the branch does not change."""
    return [f"{wipe.victim} {escape(path)}" for path in wipe.paths]


def ask_if_it_undoes_work(run: Run, name: str) -> None:
    repo_state = run.repo_state(name)
    tip, target = repo_state.tip_to_land, repo_state.destination.hops[-1].tip
    if not tip or isinstance(target, Problem):
        return  # nothing can land, and the landing will say why
    if repo_state.accepts(repo_state.prove(tip, target)):
        return
    began = lineage.began_at(repo_state, tip, target)
    line, own = repo_state.line(target), lineage.made_here(repo_state, tip)
    found = wipes_by(line, tip.commit, began, repo_state.is_state, own)
    confirmed = set(run.record.may_undo.get(name, ()))
    wipes = [wipe for wipe in found if not confirmed.issuperset(_losses(wipe))]
    if not wipes:
        return
    key = f"undoes_work:{name}"
    prompt = (
        f"{tip.name} in {name} would undo work that reached {repo_state.base} after it "
        f"began, as a commit made from a stale tree does: {describe(wipes[0])}. "
        "Ask a person whether that was meant."
    )
    keys = {
        "PATHS": listing(sorted({path for wipe in wipes for path in wipe.paths})),
        "UNDOES": ",".join(wipe.victim for wipe in wipes),
        "RESTORE": str(restore_remedy(repo_state.repo.path, wipes, onto=tip.name)),
        "CONFIRM": run.again(f"step_done={key}"),
    }
    about = "\n".join(loss for wipe in wipes for loss in _losses(wipe))
    raise Ask(key, prompt, keys, "undoes_work", about)


def admit(run: Run, name: str) -> Callable[[], None]:
    """It confirms what was asked. Anything else that is undone is asked anew."""
    losses = run.progress.yielded_about.split("\n")
    victims, _, paths = zip(*(loss.partition(" ") for loss in losses), strict=True)
    note = (
        f"{name}: undoing {listing(map(short, dict.fromkeys(victims)))} "
        f"in {listing(dict.fromkeys(paths))} was confirmed"
    )

    def effect() -> None:
        confirmed = sorted({*run.record.may_undo.get(name, ()), *losses})
        record = run.record._replace(may_undo={**run.record.may_undo, name: confirmed})
        pinning.remember(run, pinning.noting(record, note))
        run.log("undoing-confirmed", repo=name, losses=losses)

    return effect
