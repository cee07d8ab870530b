"""Reading, replacing and deleting whole files that we own or share with other tools."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory


def read_or_empty(file: Path) -> str:
    """Return a file's text, or an empty string if there is no such file."""
    return os.fsdecode(file.read_bytes()) if file.is_file() else ""


def replace(path: Path, content: bytes, mode: int | None = None) -> None:
    """Write a file atomically. Without `mode`, an existing file keeps its permissions.

    A crash, or another writer, leaves either one whole file or the other.
    """
    draft = path.with_name(f".{os.urandom(6).hex()}.landed-tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            draft.chmod(mode)
        elif path.is_file():
            draft.chmod(path.stat().st_mode)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def delete(path: Path) -> None:
    """Delete a file, a link or a folder of ours, even if a build made it read-only."""
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.is_dir():
        # Its cleanup mends permissions, which that of `shutil.rmtree` does not.
        with TemporaryDirectory(
            prefix="deleted-", dir=path.parent, ignore_cleanup_errors=True
        ) as trash:
            path.rename(Path(trash, path.name))
