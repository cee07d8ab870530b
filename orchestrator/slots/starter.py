"""`landed init`: a `landed.toml` to start from."""

from pathlib import Path

from landed.verify.config import CONFIG
from landed.verify.git.repo import is_repo
from landed.verify.slot.location import existing_path, slot_file
from landed.verify.support.errors import LandedError


def write_starter_config(path: Path, preset: str) -> Path:
    """Write a preset `landed.toml` for a path, and return the file.

    Raise if there is one already.
    """
    file = _config_folder(existing_path(path)) / CONFIG
    presets = (f"preset-{name}.toml" for name in ("settings", preset))
    text = b"\n".join(Path(__file__).with_name(name).read_bytes() for name in presets)
    try:
        with file.open("xb") as new:
            new.write(text)
    except FileExistsError:
        cause = f"{file} exists, and was left as it is"
        raise LandedError(cause, "edit it, or move it away first") from None
    return file


def _config_folder(path: Path) -> Path:
    """Return the folder that gets the `landed.toml` for a path.

    That is the slot or repository that path is in, or else path itself: a family root.
    """
    above = (path, *path.parents)
    if slot := next(filter(slot_file, above), None):
        return slot
    if (path / "slots").is_dir():
        return path
    return next(filter(is_repo, above), path)
