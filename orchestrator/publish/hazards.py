"""The question before landing conflict markers, or a link out of the repository."""

import re

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state.outcomes import Ask
from landed.orchestrator.state.stored import Close
from landed.verify.git.links import is_link_to_outside
from landed.verify.git.store import Change, Entry
from landed.verify.git.texts import Texts
from landed.verify.support.text import escape, listing

_CONFLICT_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7})(?: |\r?$)")


def ask_about_hazards(close: Close, plan: PushPlan) -> None:
    """Raise a question if the work adds conflict markers or a link out of the repo.

    What a person has confirmed is not asked about again.
    """
    if plan.has_landed:
        return
    unconfirmed = {
        path: hazard
        for path, hazard in _find_hazards(plan).items()
        if _confirmation_note(plan.name, hazard) not in close.record.notes
    }
    if not unconfirmed:
        return
    key = f"hazard:{plan.name}"
    prompt = (
        f"{plan.tip.name} in {plan.name} adds {listing(unconfirmed.values())}. "
        "Take that out and commit, unless a person says that it was meant."
    )
    keys = {
        "PATHS": listing(unconfirmed),
        "CONFIRM": close.next_command(f"step_done={key}"),
    }
    raise Ask(key, prompt, keys, "hazard", "\n".join(unconfirmed.values()))


def confirm(close: Close, name: str) -> None:
    """Record that the hazards last asked about may land in the repo of this name.

    The only record of that is a note for the final answer.
    """
    hazards = close.progress.yielded_about.split("\n")
    close.store_record(
        close.record, *(_confirmation_note(name, each) for each in hazards)
    )
    close.log("hazard-confirmed", repo=name, hazards=hazards)


def _find_hazards(plan: PushPlan) -> dict[str, str]:
    """Map each path that gets conflict markers or a link out to words that say so."""
    store = plan.store
    texts = plan.repo_state.judge.history(plan.target).merger.texts
    starts = plan.left_behind or store.merge_bases(plan.tip.commit, plan.target)
    start = starts[-1] if starts else None
    hazards = {}
    for change in store.changes(start, plan.tip.commit):
        if not change.new:
            continue
        path = change.path
        in_the_base = store.entry(plan.target, path)
        if change.new == in_the_base:
            continue
        if is_link_to_outside(store, change):
            hazards[path] = f"a link out of the repository at {escape(path)}"
        elif _adds_conflict_markers(texts, change, in_the_base):
            hazards[path] = f"conflict markers in {escape(path)}"
    return hazards


def _confirmation_note(repo_name: str, hazard: str) -> str:
    """Return the note for the final answer which says that a hazard was confirmed."""
    return f"{repo_name}: landing {hazard} was confirmed"


def _adds_conflict_markers(
    texts: Texts, change: Change, in_the_base: Entry | None
) -> bool:
    """Return whether the new file has more markers than the old one and the base's."""

    def count_markers(entry: Entry | None) -> int:
        """Count the conflict markers in a file. An absent or binary one has none."""
        return len(_CONFLICT_MARKER.findall(texts.text(entry) or b""))

    markers = count_markers(change.new)
    if not markers:
        return False
    return markers > max(count_markers(change.old), count_markers(in_the_base))
