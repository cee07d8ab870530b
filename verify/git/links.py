"""Telling whether a symbolic link that git stores points outside the repository."""

import os
import posixpath

from landed.verify.git.store import Change, Store

_LINK = b"120000"


def is_link_to_outside(store: Store, change: Change) -> bool:
    """Return whether a change leaves a link that leads out of the repository."""
    if not change.new or change.new.mode != _LINK:
        return False
    destination = os.fsdecode(store.read(change.new.id))
    folder = posixpath.dirname(change.path)
    resolved = posixpath.normpath(posixpath.join(folder, destination))
    return posixpath.isabs(resolved) or resolved.partition("/")[0] == ".."
