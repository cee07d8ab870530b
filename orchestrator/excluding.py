"""Having one clone ignore some paths, with nothing to commit."""

import os
import re
from collections.abc import Iterable

from landed.orchestrator.state import files
from landed.verify.git.repo import Repo
from landed.verify.support.problem import Problem


def exclude(repo: Repo, paths: Iterable[str]) -> None:
    file = repo.common_dir / "info/exclude"
    text = re.sub(r"(?<=[^\n])\Z", "\n", files.text_of(file))
    present = set(text.split("\n"))
    text += "".join(f"{each}\n" for each in map(_pattern, paths) if each not in present)
    file.parent.mkdir(exist_ok=True)
    files.replace(file.resolve(), os.fsencode(text))


def _pattern(path: str) -> str:
    """It matches this path, and no other."""
    if "\n" in path:
        raise Problem(f"git cannot ignore {path} by its name", "rename or remove it")
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path)
