"""The patterns of `compare --path`, which are git's pathspecs."""

import os
from collections.abc import Sequence
from pathlib import Path

from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.support.errors import LandedError

_ADVICE = "write it from the top of the repository, as in 'src/*.py'"


def resolve(store: Store, top: Path, typed: str, tips: Sequence[Oid]) -> str:
    """Return a pattern as it is written from `top`, the top of the repository.

    Raise if it matches no path that the histories of these tips have ever had. A
    misspelt one would leave nothing to ask about, which would pass for a yes.
    """
    pattern = typed
    if os.path.isabs(typed):
        # The folders may be reached through a link. The file itself may be one.
        folder, name = os.path.split(typed)
        real_path = os.path.join(os.path.realpath(folder), name)
        pattern = os.path.relpath(real_path, os.path.realpath(top))
    if os.path.normpath(pattern).split("/")[0] == "..":
        raise LandedError(f"--path {typed} is outside the repository", _ADVICE)
    trial = store.git.call("rev-list", "-0", *tips, "--", pattern, ok=(0, 128))
    if trial.returncode:
        raise LandedError(f"--path '{typed}' is no pattern that git accepts", _ADVICE)
    if not store.git("rev-list", "-1", *tips, "--", pattern):
        raise LandedError(f"--path {typed} matches no file of either branch", _ADVICE)
    return pattern
