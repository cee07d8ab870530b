"""Workspace clones: which repos of a slot hold documents, and for which projects."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from landed.verify.config.config import Config
from landed.verify.git.repo import is_repo
from landed.verify.support.text import read_text

_USUAL_NAMES = re.compile(r"work|(work|wsp)-.+")
_USUAL_DOCUMENTS = re.compile(r"(docs/)?(specs|adr|blog)/(.*/)?(?!INDEX\.md$)[^/]*\.md")


def _link(folder: Path, name: str) -> Path | None:
    return (folder / name).resolve() if (folder / name).is_symlink() else None


def linked_from(project: Path) -> Path | None:
    """Where the project's `wksp` leads, if that is into a repository."""
    target = _link(project, "wksp")
    if target and target.exists() and any(map(is_repo, (target, *target.parents))):
        return target
    return None


def pair(
    folders: Mapping[str, Path], listed: Collection[str]
) -> dict[str, dict[str, str]]:
    """For each workspace: its projects, and the subfolder ("" or "sub/") of each."""
    served = _linked_to(folders)
    for name, folder in folders.items():
        by_name = listed and name not in listed and _USUAL_NAMES.fullmatch(name)
        if by_name or _is_marked(folder):
            served.setdefault(name, {})
    projects = [name for name in folders if name not in served]
    for name, linked in served.items():
        its = {project: linked[project] for project in projects if project in linked}
        served[name] = its or dict.fromkeys(_likely(name, folders[name], projects), "")
    return served


def _linked_to(folders: Mapping[str, Path]) -> dict[str, dict[str, str]]:
    served: dict[str, dict[str, str]] = {}
    for project, folder in folders.items():
        target = _link(folder, "wksp")
        for name, path in folders.items():
            if target and name != project and target.is_relative_to(path):
                parts = target.relative_to(path).parts
                served.setdefault(name, {})[project] = "".join(f"{p}/" for p in parts)
    return served


def _is_marked(folder: Path) -> bool:
    links_to_a_project = _link(folder, "proj") not in (None, folder)
    return links_to_a_project or (folder / ".workspace").is_file()


def _likely(name: str, folder: Path, projects: list[str]) -> list[str]:
    """With no sign of whose it is, it is everyone's: documents must stay in scope."""
    named = _named_project(folder)
    if named and named in projects:
        return [named]
    return [project for project in projects if name.endswith(f"-{project}")] or projects


def _named_project(folder: Path) -> str | None:
    if project := _link(folder, "proj"):
        return project.name
    marker = folder / ".workspace"
    text = read_text(marker) if marker.is_file() else ""
    said = re.search(r"(?im)^project:(.+)", text)
    return Path(said[1].strip()).name if said else None


def promoted_path(path: str, subfolder: str, config: Config) -> str | None:
    """Where `[promote]` puts this file of the workspace in the project."""
    for source, target in config.promote:
        if path.startswith(f"{subfolder}{source}/"):
            return target + path.removeprefix(subfolder + source)
    return None


def wants_promotion(path: str, subfolder: str, config: Config) -> bool:
    if config.promote:
        return promoted_path(path, subfolder, config) is not None
    is_usual = _USUAL_DOCUMENTS.fullmatch(path, len(subfolder))
    return path.startswith(subfolder) and bool(is_usual)
