"""A repo's own `landed.toml`: the one on its base.

It is read from there, and not from the work, so that a branch cannot relax the rules
that it has to land by.
"""

import os
import posixpath
from collections.abc import Sequence

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.slot import config
from landed.verify.slot.config import Config
from landed.verify.slot.lines import likely_defaults
from landed.verify.slot.location import CONFIG
from landed.verify.support.problem import Problem
from landed.verify.support.text import decode


def read(original: Repo, store: Store, base: str | None = None) -> Config | None:
    """As the original's default branch has it, which says what remote to ask.

    `base` stands in for a default branch that cannot be told.
    """
    names = (*likely_defaults(original), base, original.branch)
    branch = next((name for name in names if name in original.branches), None)
    if not branch:
        return None
    return _at(store, original.branches[branch], f"{branch} of {original.path}")


def on_base(store: Store, base: str, tips: Sequence[Oid]) -> Config | None:
    """As the destination has it now. `tips` are the base's at each hop that answered.

    A first file that has not been pushed yet counts too, since it can only add.
    """
    if not tips:
        return None
    nearest, last = tips[0], tips[-1]
    if found := _at(store, last, base):
        return found
    is_unpushed = store.entry(nearest, CONFIG) and store.reaches(nearest, last)
    return _at(store, nearest, base) if is_unpushed else None


def _at(store: Store, commit: Oid, where: str) -> Config | None:
    entry = store.entry(commit, CONFIG)
    if entry and entry.mode == b"120000":
        linked = posixpath.normpath(os.fsdecode(store.read(entry.id)))
        entry = store.entry(commit, linked)
    if not (entry and entry.is_file):
        return None
    source = f"{CONFIG} on {where}"
    text = store.read(entry.id)
    try:
        return config.parse(decode(text, source), source)
    except Problem as problem:
        by_hand = f"push that to {where} with git, as no close can land meanwhile"
        raise Problem(problem.cause, f"{problem.cure}, and {by_hand}") from None


def filled_in(found: Config, own: Config | None) -> Config:
    """Where the config does not say where or how to land, the repo's own does."""
    if not own:
        return found

    def deciding(key: str) -> Config:
        return found if key in found.given else own

    limits = [each.attempts for each in (found, own) if "attempts" in each.given]
    return found._replace(
        base=found.base or own.base,
        land=found.land or own.land,
        remote=own.remote if found.remote is None else found.remote,
        push_remote=found.push_remote or own.push_remote,
        lines=own.lines if found.lines is None else found.lines,
        auto_merge=deciding("auto_merge").auto_merge,
        publish_receipts=deciding("publish_receipts").publish_receipts,
        attempts=min(limits, default=found.attempts),
        keep=(*found.keep, *own.keep),
    )
