"""A repo's own `landed.toml`: the one on its base.

It is read from there, and not from the work, so that a branch cannot relax the rules
that it has to land by.
"""

import os
import posixpath
from collections.abc import Sequence

from landed.verify.config import CONFIG, config
from landed.verify.config.config import Config
from landed.verify.config.long_lived import likely_default_branches
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.remote import choice
from landed.verify.support.errors import LandedError
from landed.verify.support.text import decode


def read(original: Repo, store: Store, base: str | None = None) -> Config | None:
    """Return the config on the default branch, or None if it has no `landed.toml`.

    No remote is asked, since the file says which remote to ask. The file is read from
    the tracking ref or, if that gives none, from the local branch. `base` stands in for
    a default branch that cannot be found, and after that the original's current branch.
    """
    names = [name for name in (*likely_default_branches(original), base) if name]
    if found := _read_as_last_fetched(original, store, names):
        return found
    for branch in (*names, original.branch):
        if branch and branch in original.branches:
            where = f"{branch} of {original.path}"
            return _read_from_commit(store, original.branches[branch], where)
    return None


def _read_as_last_fetched(
    original: Repo, store: Store, branches: Sequence[str]
) -> Config | None:
    """Return the config on the first of these branches that has a tracking ref.

    None means that it has no file, that none has such a ref, or that the remote cannot
    be told.
    """
    try:
        remote = choice.find_base_remote(original, None, branches)
    except LandedError:  # there are several, and the file will say which
        return None
    if not remote:
        return None
    tracked = original.refs_with_prefix(f"refs/remotes/{remote.name}/")
    for branch in branches:
        if branch in tracked:
            return _read_from_commit(store, tracked[branch], branch)
    return None


def read_from_base(store: Store, base: str, tips: Sequence[Oid]) -> Config | None:
    """Return the config at the last of the base's tips, or None if there is none.

    `tips` are the base's in each place that answered: the original, and then the
    remote. If the last has no `landed.toml`, the first's counts, provided that the
    first is ahead of it: a file that is not pushed yet can only add rules. `base`
    appears only in errors.
    """
    if not tips:
        return None
    nearest, last = tips[0], tips[-1]
    if found := _read_from_commit(store, last, base):
        return found
    is_unpushed = store.entry(nearest, CONFIG) and store.reaches(nearest, last)
    return _read_from_commit(store, nearest, base) if is_unpushed else None


def read_committed_text(store: Store, commit: Oid, source: str = CONFIG) -> str | None:
    """Return the text of a commit's `landed.toml`, or None if it has none.

    A symbolic link is followed within the commit. `source` is for errors.
    """
    entry = store.entry(commit, CONFIG)
    if entry and entry.mode == b"120000":
        linked = posixpath.normpath(os.fsdecode(store.read(entry.id)))
        entry = store.entry(commit, linked)
    return decode(store.read(entry.id), source) if entry and entry.is_file else None


def _read_from_commit(store: Store, commit: Oid, where: str) -> Config | None:
    """Parse a commit's `landed.toml`, or return None if it has none.

    `where` names the branch. If the file is invalid, the error says to push the
    correction there by hand, since no close can land it.
    """
    source = f"{CONFIG} on {where}"
    try:
        text = read_committed_text(store, commit, source)
        return None if text is None else config.parse(text, source)
    except LandedError as error:
        by_hand = f"push that to {where} with git push --no-verify, and fetch it"
        raise LandedError(error.cause, f"{error.first_remedy}, and {by_hand}") from None


def fill_in_settings(shared: Config, own: Config | None) -> Config:
    """Return the slot's config, with a repo's own values for keys that it leaves out.

    Those are the keys that `KEYS` marks `per_repo`, which say where and how to land.
    Besides, the lower `attempts` holds, and the patterns of `keep` are joined.
    """
    if not own:
        return shared
    supplied = {
        name: getattr(own, name)
        for name, key in config.KEYS.items()
        if key.per_repo and not _is_set(shared, name)
    }
    limits = [each.attempts for each in (shared, own) if "attempts" in each.given]
    return shared._replace(
        attempts=min(limits, default=shared.attempts),
        keep=(*shared.keep, *own.keep),
        **supplied,
    )


def _is_set(shared: Config, name: str) -> bool:
    """Return whether a key is in the config's text, or differs from its default."""
    return name in shared.given or getattr(shared, name) != Config._field_defaults[name]
