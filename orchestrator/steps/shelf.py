"""Edited state files that an earlier release set aside while it rebased."""

import os
import shutil
import time
from pathlib import Path

from landed.orchestrator.state.stored import Close
from landed.verify.git.repo import Repo

_SHELF = "landed-state-files-1"


def put_back(close: Close, repo: Repo) -> None:
    shelf = repo.git_dir / _SHELF
    if not shelf.exists():
        return
    waiting_note = f"edited state files wait in {shelf} until git has finished"
    if repo.unfinished():
        close.warn(waiting_note)
        return
    if waiting_note in close.warnings:
        close.warnings.remove(waiting_note)
    edited_since = set(repo.dirty())
    waiting = [file for file in shelf.rglob("*") if file.is_symlink() or file.is_file()]
    for file in waiting:
        path = file.relative_to(shelf)
        home = repo.path / path
        if str(path) in edited_since and os.path.lexists(home):
            home = repo.git_dir / f"landed-aside-{time.time_ns()}" / path
            close.warn(
                f"{path} was written anew, so its earlier text is kept in {home}"
            )
        _move(file, home)
    shutil.rmtree(shelf)


def _move(file: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, to)
