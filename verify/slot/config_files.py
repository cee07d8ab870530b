"""Finding the `landed.toml` files that apply to a slot, or to a lone repository."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from landed.verify.config import CONFIG
from landed.verify.git.repo import Repo
from landed.verify.slot.location import Location
from landed.verify.slot.original import find_original
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import cached_property


class ConfigFiles:
    """The paths of the slot's, the family's and the checkout's `landed.toml`."""

    def __init__(self, location: Location, typed: Path, primary: Repo | None) -> None:
        """Keep what the search needs, and look at no file yet.

        `typed` is the path as it was given, with its links unresolved. `primary` is
        None if the slot has no repos.
        """
        self._location = location
        self._typed = typed
        self._primary = primary

    @property
    def slot(self) -> Path | None:
        """Return the config file in the slot's root, or None if there is none."""
        places = (self._location, self._main_checkout)
        return _first_config(each.root for each in places if each and each.slot_file)

    @property
    def family(self) -> Path | None:
        """Return the config file in the family root, or None if there is none."""
        return _first_config(self._family_roots())

    @property
    def checkout(self) -> Path | None:
        """Return the config file in the primary repo's working tree, or None."""
        return _first_config([self._primary.path]) if self._primary else None

    @cached_property
    def _main_checkout(self) -> Location | None:
        """Return the main checkout's location, for a worktree that is in no slot.

        A worktree lands by its main checkout's rules. Anything else gives None.
        """
        if self._location.slot_file or not (self._primary and self._primary.linked):
            return None
        return Location(Repo(self._primary.common_dir).path)

    def _family_roots(self) -> Iterator[Path | None]:
        """Yield the folders that may have the family's file, the likeliest first."""
        location = self._location
        grandparent = location.root.parent.parent
        if location.slot_file:
            yield from filter(location.belongs_to, self._guess_family_roots())
        elif grandparent.name == "slots":  # deleting .slot sheds no rule
            yield grandparent.parent
        if self._main_checkout:
            yield self._main_checkout.family
        yield location.family

    def _guess_family_roots(self) -> Iterator[Path]:
        """Yield the parents of the typed path, and the folder that has the original.

        If `slots` is a symbolic link, the slot's real path does not tell its family.
        """
        yield from self._typed.parents
        if self._primary:
            # An error is reported when that repo is examined.
            with contextlib.suppress(LandedError):
                yield find_original(self._primary, in_slot=True).path.parent


def _first_config(folders: Iterable[Path | None]) -> Path | None:
    """Return the `landed.toml` of the first folder that has one, or None."""
    files = (folder / CONFIG for folder in folders if folder)
    return next(filter(os.path.lexists, files), None)
