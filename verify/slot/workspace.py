"""Workspace clones: which repos of a slot hold documents, and for which projects."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from landed.verify.config.config import Config
from landed.verify.git.repo import is_repo
from landed.verify.support.text import read_text

_USUAL_NAMES = re.compile(r"work|(work|wsp)-.+")
_USUAL_DOCUMENTS = re.compile(r"(docs/)?(specs|adr|blog)/(.*/)?(?!INDEX\.md$)[^/]*\.md")


def _link_target(folder: Path, name: str) -> Path | None:
    """Return where a folder's link of this name leads, or None if it is no link."""
    return (folder / name).resolve() if (folder / name).is_symlink() else None


def linked_workspace(project: Path) -> Path | None:
    """Return where the project's `wksp` link leads if that is in a repo, or None."""
    target = _link_target(project, "wksp")
    if target and target.exists() and any(map(is_repo, (target, *target.parents))):
        return target
    return None


def find_workspaces(
    folders: Mapping[str, Path], listed: Collection[str]
) -> dict[str, dict[str, str]]:
    """Map each repo that is a workspace to its projects, and each to its subfolder.

    A subfolder is "" or like "sub/", and holds that project's documents. `folders` has
    all the repos by name, and `listed` are those under `## Repos`.
    """
    served = _workspaces_by_links(folders)
    for name, folder in folders.items():
        is_named_like_one = (
            listed and name not in listed and _USUAL_NAMES.fullmatch(name)
        )
        if is_named_like_one or _is_marked_as_workspace(folder):
            served.setdefault(name, {})
    projects = [name for name in folders if name not in served]
    for name, linked in served.items():
        known = {project: linked[project] for project in projects if project in linked}
        if known:
            served[name] = known
        else:
            guessed = _guess_projects(name, folders[name], projects)
            served[name] = dict.fromkeys(guessed, "")
    return served


def _workspaces_by_links(folders: Mapping[str, Path]) -> dict[str, dict[str, str]]:
    """Map each repo that a `wksp` link leads into to the projects with such a link.

    Each project comes with the subfolder that its link leads to, as "" or "sub/".
    """
    served: dict[str, dict[str, str]] = {}
    for project, folder in folders.items():
        target = _link_target(folder, "wksp")
        for name, path in folders.items():
            if target and name != project and target.is_relative_to(path):
                parts = target.relative_to(path).parts
                served.setdefault(name, {})[project] = "".join(f"{p}/" for p in parts)
    return served


def _is_marked_as_workspace(folder: Path) -> bool:
    """Return whether a repo has a `.workspace` file, or a `proj` link to elsewhere."""
    links_to_a_project = _link_target(folder, "proj") not in (None, folder)
    return links_to_a_project or (folder / ".workspace").is_file()


def _guess_projects(name: str, folder: Path, projects: list[str]) -> list[str]:
    """List the projects that a workspace serves, when none of them links to it.

    It goes by the project that the workspace names, and then by the end of its own
    name. With no sign of whose it is, it is everyone's: documents must stay in scope.
    """
    named = _named_project(folder)
    if named and named in projects:
        return [named]
    return [project for project in projects if name.endswith(f"-{project}")] or projects


def _named_project(folder: Path) -> str | None:
    """Return the project that a workspace's `proj` or `.workspace` names, or None."""
    if project := _link_target(folder, "proj"):
        return project.name
    marker = folder / ".workspace"
    text = read_text(marker) if marker.is_file() else ""
    said = re.search(r"(?im)^project:(.+)", text)
    return Path(said[1].strip()).name if said else None


def promoted_path(path: str, subfolder: str, config: Config) -> str | None:
    """Return where `[promote]` puts a workspace's file in the project, or None."""
    for source, target in config.promote:
        if path.startswith(f"{subfolder}{source}/"):
            return target + path.removeprefix(subfolder + source)
    return None


def wants_promotion(path: str, subfolder: str, config: Config) -> bool:
    """Return whether a workspace's file is a document that belongs in the project.

    `[promote]` decides. Without it, those are Markdown files in `specs`, `adr` and
    `blog`.
    """
    if config.promote:
        return promoted_path(path, subfolder, config) is not None
    is_usual = _USUAL_DOCUMENTS.fullmatch(path, len(subfolder))
    return path.startswith(subfolder) and bool(is_usual)
