"""The question before landing work that wipes what others have landed meanwhile.

A loss is one path of one commit of the base that the work would undo. It is stored as
the text "<commit> <path>", which a rebase of the branch does not change.
"""

from collections.abc import Collection, Iterable

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state.outcomes import Ask
from landed.orchestrator.state.stored import Close
from landed.verify.git.run import Oid
from landed.verify.judge import lineage
from landed.verify.judge.ownership import commits_made_here
from landed.verify.proof.finding import short_id
from landed.verify.support.remedy import Remedy
from landed.verify.support.text import escape, listing
from landed.verify.wipes.search import find_pending_wipes
from landed.verify.wipes.undone import describe_wipe, restore_remedy


def ask_if_it_undoes_work(close: Close, plan: PushPlan) -> None:
    """Raise a question if the branch undoes work that reached the base after it began.

    What a person has confirmed is not asked about again.
    """
    repo_state, tip, store = plan.repo_state, plan.tip, plan.store
    judge = repo_state.judge
    if judge.accepts(judge.prove(tip, plan.target)):
        return
    began_at = lineage.find_starting_commit(repo_state, tip, plan.target)
    history = judge.history(plan.target)
    own_commits = commits_made_here(tip, repo_state.repo, repo_state.store)
    is_exempt = repo_state.files.is_state_change
    confirmed = close.record.may_undo.get(plan.name, [])
    wipes, losses = [], []
    for wipe in find_pending_wipes(
        history, tip.commit, began_at, is_exempt, own_commits
    ):
        if its_losses := losses_to_confirm(wipe.victim, wipe.paths, confirmed):
            wipes.append(wipe)
            losses += its_losses
    if not wipes:
        return

    deleted_but_edited = [
        path
        for wipe in wipes
        for path in wipe.paths
        if not store.entry(wipe.victim, path)
        and store.entry(tip.commit, path) != store.entry(wipe.victim_base, path)
    ]
    if len(deleted_but_edited) == sum(len(wipe.paths) for wipe in wipes):
        explanation = (
            f"{plan.base} has deleted {listing(deleted_but_edited)}, which {tip.name} "
            f"in {plan.name} would bring back with edits. No command can mend that: "
            "move the edits to where they now belong, delete the file, and commit."
        )
        restore = None
    else:
        explanation = (
            f"{tip.name} in {plan.name} would undo work that reached {plan.base} "
            "after it began, as a commit made from a stale tree does: "
            f"{describe_wipe(wipes[0])}."
        )
        restore = restore_remedy(repo_state.repo.path, wipes, onto=tip.name)
    raise question_about_losses(close, plan.name, explanation, losses, restore)


def losses_to_confirm(
    undone_commit: Oid, paths: Iterable[str], confirmed: Collection[str]
) -> list[str]:
    """List "<commit> <path>" for every path, or nothing if all are in `confirmed`.

    If even one is not, the confirmed ones are listed too.
    """
    losses = [f"{undone_commit} {escape(path)}" for path in paths]
    return [] if set(losses) <= set(confirmed) else losses


def question_about_losses(
    close: Close,
    repo_name: str,
    explanation: str,
    losses: list[str],
    restore: Remedy | None,
) -> Ask:
    """Return the question whether the work was meant to undo these paths of the base.

    `restore` puts them back, if any command can.
    """
    key = f"undoes_work:{repo_name}"
    commits, paths = _commits_and_paths(losses)
    keys = {"PATHS": listing(paths), "UNDOES": ",".join(commits)}
    if restore:
        keys["RESTORE"] = str(restore)
    keys["CONFIRM"] = close.next_command(f"step_done={key}")
    prompt = f"{explanation} A person has to say whether that was meant."
    return Ask(key, prompt, keys, "undoes_work", "\n".join(losses))


def confirm(close: Close, name: str) -> None:
    """Record that the work of the repo `name` may undo what was last asked about.

    Anything else that it undoes is asked about anew.
    """
    record = close.record
    losses = close.progress.yielded_about.split("\n")
    commits, paths = _commits_and_paths(losses)
    note = (
        f"{name}: undoing {listing(map(short_id, commits))} "
        f"in {listing(paths)} was confirmed"
    )
    confirmed = sorted({*record.may_undo.get(name, ()), *losses})
    close.store_record(
        record._replace(may_undo={**record.may_undo, name: confirmed}), note
    )
    close.log("undoing-confirmed", repo=name, losses=losses)


def _commits_and_paths(losses: Iterable[str]) -> tuple[list[Oid], list[str]]:
    """Split texts "<commit> <path>" into their distinct commits and sorted paths."""
    commits, paths = [], set()
    for loss in losses:
        commit, _, path = loss.partition(" ")
        commits.append(commit)
        paths.add(path)
    return list(dict.fromkeys(commits)), sorted(paths)
