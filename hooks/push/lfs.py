"""Uploading a push's Git LFS objects, where our shim has the place of LFS's own hook.

Git LFS installs its hook only where there is no other. Without this, a repository that
began to use it after our shim came would push pointers that nobody can follow.
"""

import re
from pathlib import Path

from landed.hooks.push import chain
from landed.orchestrator.state.files import text_of
from landed.verify.git.repo import Repo


def is_left_to_us(repo: Repo, next_hook: Path) -> bool:
    if not _stores_objects(repo):
        return False
    uploads = re.search(r"git[ -]lfs pre-push", text_of(next_hook))
    return not (uploads and chain.would_run(next_hook))


def _stores_objects(repo: Repo) -> bool:
    """Git LFS leaves its key and empty folders wherever it has once run."""
    names_a_store = "storage" in text_of(repo.common_dir / "config").lower()
    storage = repo.config.get("lfs.storage", "lfs") if names_a_store else "lfs"
    return any((repo.common_dir / storage / "objects").glob("*/*/*"))
