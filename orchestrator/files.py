"""Writing a file so that a crash leaves either the old one or the new."""

import os
from pathlib import Path


def replace(path: Path, content: bytes, mode: int | None = None) -> None:
    draft = path.with_name(f"{path.name}.tmp")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if mode is not None or path.is_file():
        draft.chmod(path.stat().st_mode if mode is None else mode)
    os.replace(draft, path)
