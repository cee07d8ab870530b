"""Which repos of a family use which others, as its `[depends]` says.

A repo's *dependents* are those that use it, directly or through others. Work in the
repo has to pass their required commands too, whether or not the slot has them.
"""

import contextlib
from collections.abc import Collection, Iterable, Mapping

from landed.verify.git.repo import Repo, is_repo
from landed.verify.slot.location import list_repos
from landed.verify.slot.original import find_original, repository_name
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean


def find_dependents(slot: Slot, names: Collection[str]) -> list[str]:
    """List the repos that use any of these, each after those that it uses."""
    uses = _read_uses(slot)
    found = [name for name in uses if not _all_used_by(uses, [name]).isdisjoint(names)]
    return used_first(slot, found)


def find_related(slot: Slot, worked: Collection[str]) -> list[str]:
    """List the repos that `[depends]` brings into staging for work in these.

    They are the dependents, and whatever those or the slot's repos use. The slot may
    have some of them itself.
    """
    dependents = find_dependents(slot, worked)
    used = _all_used_by(_read_uses(slot), [*slot.repos, *dependents])
    return used_first(slot, sorted(used.union(dependents)))


def used_first(slot: Slot, names: Iterable[str]) -> list[str]:
    """List these repos so that each comes after those that it uses."""
    uses = _read_uses(slot)
    # A repo uses more repos than any that it uses does.
    return sorted(names, key=lambda name: len(_all_used_by(uses, [name])))


def find_repo(slot: Slot, name: str) -> Repo | None:
    """Return the original of a repo that `[depends]` names, or None if there is none.

    For a repo that the slot lacks, that is the one of this name in the family root.
    """
    if name in slot.repos:
        with contextlib.suppress(LandedError):
            return find_original(Repo(slot.repos[name].path), in_slot=bool(slot.file))
        return None
    root = slot.family_root
    folders = [root / name, root / f"{name}.git"] if root else []
    return next((Repo(each.resolve()) for each in folders if is_repo(each)), None)


def unknown_repo_errors(slot: Slot, names: Iterable[str]) -> list[LandedError]:
    """List an error for each of these names from `[depends]` that no repo has."""
    unknown = [
        name for name in names if name not in slot.repos and not find_repo(slot, name)
    ]
    return [_unknown_repo_error(slot, name) for name in unknown]


def named_repos(slot: Slot) -> list[str]:
    """List every repo that `[depends]` names, on either side."""
    uses = _read_uses(slot)
    return sorted({*uses, *_all_used_by(uses, uses)})


def family_name(slot: Slot, name: str) -> str:
    """Return the name that a repo has in its family, given the one that it has here.

    They differ if a slot's clone was put in a folder of another name.
    """
    if name not in slot.repos:
        return name
    with contextlib.suppress(LandedError):
        original = find_original(slot.repos[name], in_slot=bool(slot.file))
        return repository_name(original).removesuffix(".git")
    return name


def _unknown_repo_error(slot: Slot, name: str) -> LandedError:
    """Return the error that `[depends]` names a repo which the family lacks."""
    root = slot.family_root or slot.root
    known = [folder.name for folder in list_repos(root)]
    remedy = f"correct [depends] in landed.toml, or clone that repo to {root / name}"
    if slot.record:
        remedy += ". After a correction, call the close with reconfigure=yes"
    return LandedError(
        f"[depends] names {name}, which is not a repo in {root}"
        + did_you_mean(name, known),
        remedy,
    )


def _read_uses(slot: Slot) -> dict[str, list[str]]:
    """Map each repo to those that it uses directly, by the names that they have here.

    A repository's own `landed.toml` has no say in this.
    """
    if not slot.config.depends or slot.uses_checkout_config:
        return {}
    here = {family_name(slot, name): name for name in slot.repos}
    here |= {name: name for name in slot.repos}
    return {
        here.get(name, name): [here.get(each, each) for each in used]
        for name, used in slot.config.depends
    }


def _all_used_by(uses: Mapping[str, list[str]], names: Iterable[str]) -> set[str]:
    """Return the repos that any of these uses, directly or through others."""
    found: set[str] = set()
    unvisited = list(names)
    while unvisited:
        new = set(uses.get(unvisited.pop(), ())) - found
        found |= new
        unvisited += new
    return found
