"""A repo's own `landed.toml`: the one on its base.

It is read from there, and not from the work, so that a branch cannot relax the rules
that it has to land by.
"""

import os
import posixpath
from collections.abc import Sequence

from landed.verify.config import CONFIG, config
from landed.verify.config.config import Config
from landed.verify.config.long_lived import likely_defaults
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.remote import choice
from landed.verify.support.errors import LandedError
from landed.verify.support.text import decode


def read(original: Repo, store: Store, base: str | None = None) -> Config | None:
    """Return the file of the default branch, without asking any remote.

    It says which remote to ask. The branch is taken as it was last fetched, or else as
    it is here. `base` stands in for a default branch that cannot be told.
    """
    names = [name for name in (*likely_defaults(original), base) if name]
    for where, commit in _as_last_fetched(original, names):
        if found := _at(store, commit, where):
            return found
    local = (name for name in (*names, original.branch) if name in original.branches)
    if branch := next(local, None):
        return _at(store, original.branches[branch], f"{branch} of {original.path}")
    return None


def _as_last_fetched(original: Repo, names: Sequence[str]) -> list[tuple[str, Oid]]:
    """Return the first of these branches that has a tracking ref, with its commit."""
    try:
        remote = choice.home_remote(original, None, names)
    except LandedError:  # there are several, and the file will say which
        return []
    tracked = original.under(f"refs/remotes/{remote.name}/") if remote else {}
    return [(name, tracked[name]) for name in names if name in tracked][:1]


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


def text_at(store: Store, commit: Oid, source: str = CONFIG) -> str | None:
    """Return the text of a commit's file, if it has one. `source` is for errors."""
    entry = store.entry(commit, CONFIG)
    if entry and entry.mode == b"120000":
        linked = posixpath.normpath(os.fsdecode(store.read(entry.id)))
        entry = store.entry(commit, linked)
    return decode(store.read(entry.id), source) if entry and entry.is_file else None


def _at(store: Store, commit: Oid, where: str) -> Config | None:
    source = f"{CONFIG} on {where}"
    try:
        text = text_at(store, commit, source)
        return None if text is None else config.parse(text, source)
    except LandedError as problem:
        by_hand = f"push that to {where} with git push --no-verify, and fetch it"
        raise LandedError(
            problem.cause, f"{problem.first_remedy}, and {by_hand}"
        ) from None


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
