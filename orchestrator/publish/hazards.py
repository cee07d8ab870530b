"""The question before landing conflict markers, or a link out of the repository."""

import re

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state.outcomes import Ask
from landed.orchestrator.state.stored import Close
from landed.verify.git.links import is_link_to_outside
from landed.verify.git.store import Change, Entry
from landed.verify.git.texts import Texts
from landed.verify.support.text import escape, listing

_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7})(?: |\r?$)")


def ask_about_hazards(close: Close, route: PushPlan) -> None:
    """Raise a question if the work adds either, unless a person has confirmed it."""
    state = route.repo_state
    if route.has_landed:
        return
    store, texts = state.store, state.judge.history(route.target).merger.texts
    bases = route.left_behind or store.merge_bases(route.tip.commit, route.target)
    start = next(reversed(bases), None)
    found = {}
    for change in store.changes(start, route.tip.commit):
        path, _, new = change
        if not new or new == store.entry(route.target, path):
            continue
        if is_link_to_outside(store, change):
            found[path] = f"a link out of the repository at {escape(path)}"
        elif _adds_markers(texts, change, store.entry(route.target, path)):
            found[path] = f"conflict markers in {escape(path)}"
    found = {
        path: hazard
        for path, hazard in found.items()
        if _confirmation(route.name, hazard) not in close.record.notes
    }
    if found:
        key = f"hazard:{route.name}"
        prompt = (
            f"{route.tip.name} in {route.name} adds {listing(found.values())}. "
            "Take that out and commit, unless a person says that it was meant."
        )
        keys = {"PATHS": listing(found), "CONFIRM": close.again(f"step_done={key}")}
        raise Ask(key, prompt, keys, "hazard", "\n".join(found.values()))


def confirm(close: Close, name: str) -> None:
    """Let what was asked about land. The note for the final answer records that."""
    hazards = close.progress.yielded_about.split("\n")
    close.remember(close.record, *(_confirmation(name, each) for each in hazards))
    close.log("hazard-confirmed", repo=name, hazards=hazards)


def _confirmation(name: str, hazard: str) -> str:
    return f"{name}: landing {hazard} was confirmed"


def _adds_markers(texts: Texts, change: Change, in_the_base: Entry | None) -> bool:
    def count(entry: Entry | None) -> int:
        return len(_MARKER.findall(texts.text(entry) or b""))

    markers = count(change.new)
    return bool(markers) and markers > max(count(change.old), count(in_the_base))
