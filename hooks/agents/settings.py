"""Installing an agent's hooks and the skill, in a checkout or for the user."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from landed.hooks.agents import entries
from landed.hooks.agents.kinds import Agent
from landed.orchestrator.state import files
from landed.orchestrator.state.files import text_of
from landed.verify.git.repo import Repo, is_repo

SKILL = Path(__file__).with_name("SKILL.md")
_SKILL_PLACE = "landed-close/SKILL.md"
# SHA-256 of each earlier release's SKILL.md. Any other text is the user's.
_FORMER_SKILLS = (
    "226296421821b6935904f405efc34185aeb84ae39fc1ab89df8e1d1b19282ac1",
    "f58e4d8aea31fc1dee95aaa033c0b65adcc8c5c65d75993c6eba890f734dc48d",
    "8da052ccb8006b0fa33b153f0096400cc3b76f48fbe62a66fa55937bb8892def",
)


class File(NamedTuple):
    """A file that we write, in a checkout, in a slot's root or in the user's folder."""

    root: Path
    name: str

    @property
    def path(self) -> Path:
        return self.root / self.name

    @property
    def is_tracked(self) -> bool:
        if not is_repo(self.root):
            return False
        return bool(Repo(self.root).quiet("ls-files", "--", self.name))


class Place(NamedTuple):
    """Where one agent, started in one folder, finds our files."""

    agent: Agent
    settings: File
    skill: File
    former_settings: tuple[File, ...] = ()

    @classmethod
    def in_folder(cls, agent: Agent, root: Path) -> "Place":
        settings_root = _main_checkout(root) if agent.reads_main_checkout else root
        former = [File(root, name) for name in agent.former_settings]
        if settings_root != root:
            former.append(File(root, agent.settings))
        skill = File(root, f"{agent.skills}/{_SKILL_PLACE}")
        return cls(agent, File(settings_root, agent.settings), skill, tuple(former))

    @classmethod
    def for_user(cls, agent: Agent) -> "Place":
        root = Path(agent.user_folder())
        skill = File(root, f"skills/{_SKILL_PLACE}")
        return cls(agent, File(root, agent.user_settings), skill)

    @property
    def is_for_user(self) -> bool:
        return self == self.for_user(self.agent)

    def files_with_ours(self) -> list[File]:
        candidates = (self.settings, *self.former_settings)
        return [file for file in candidates if "landed-hook" in text_of(file.path)]

    def entries(self) -> list[entries.HookEntry]:
        texts = (entries.read(file.path, self.agent) for file in self.files_with_ours())
        return [entry for text in texts for entry in entries.ours(text, self.agent)]

    @property
    def guard(self) -> str:
        guards = (entry.guard for entry in self.entries() if entry.hook == "stop")
        return next(guards, entries.DEFAULT_GUARD)

    def check(self) -> None:
        """Raise if there are settings here that we could not edit."""
        for file in (self.settings, *self.files_with_ours()):
            entries.read(file.path, self.agent)


def _main_checkout(root: Path) -> Path:
    common_dir = Repo(root).common_dir if is_repo(root) else root
    return common_dir.parent if common_dir.name == ".git" else root


def install(place: Place, guard: str | None) -> Iterator[str]:
    """Yields what it did. With no guard, the one that is installed stays."""
    agent, settings = place.agent, place.settings
    guard = guard or place.guard
    text = entries.with_ours(entries.read(settings.path, agent), agent, guard)
    yield from _write(settings, text)
    for file in place.files_with_ours():
        if file != settings:
            yield from _remove_entries(file, agent)
    if place.skill.path.exists() and not _is_our_skill(place.skill):
        yield f"kept {place.skill.path}, which has been edited"
    else:
        yield from _write(place.skill, text_of(SKILL))


def uninstall(place: Place) -> Iterator[str]:
    """Yields what it did."""
    for file in place.files_with_ours():
        yield from _remove_entries(file, place.agent)
    if _is_our_skill(place.skill) and not place.skill.is_tracked:
        _delete(place.skill)


def _remove_entries(file: File, agent: Agent) -> Iterator[str]:
    before = entries.read(file.path, agent)
    after = entries.without_ours(before, agent)
    if after == before:
        return
    yield f"removed our hook: {file.path}"
    is_only_ours = not (file.is_tracked or file.path.is_symlink())
    if is_only_ours and entries.says_nothing(after, agent):
        _delete(file)
    else:
        yield from _change(file, after)


def _is_our_skill(skill: File) -> bool:
    text = text_of(skill.path)
    digest = hashlib.sha256(os.fsencode(text)).hexdigest()
    return text == text_of(SKILL) or digest in _FORMER_SKILLS


def _write(file: File, text: str) -> Iterator[str]:
    if not file.path.exists():
        file.path.parent.mkdir(parents=True, exist_ok=True)
        _set_excluded(file, True)
    yield f"wrote {file.path}"
    yield from _change(file, text)


def _change(file: File, text: str) -> Iterator[str]:
    content = text.encode(errors="surrogateescape")
    if file.path.is_file() and file.path.read_bytes() == content:
        return
    files.replace(file.path.resolve(), content)
    if file.is_tracked:
        yield f"note: we changed {file.path}, which is tracked: commit or restore it"


def _delete(file: File) -> None:
    file.path.unlink()
    for folder in file.path.parents:
        if folder == file.root or folder.is_symlink() or any(folder.iterdir()):
            break
        folder.rmdir()
    if is_repo(file.root):
        # Worktrees share one list of excluded files.
        checkouts = (tree.path for tree in Repo(file.root).worktrees())
        if not any((checkout / file.name).exists() for checkout in checkouts):
            _set_excluded(file, False)


def _set_excluded(file: File, wanted: bool) -> None:
    """A file that we create names this machine's paths, and is nobody's work."""
    if not is_repo(file.root):
        return
    exclude = Repo(file.root).common_dir / "info/exclude"
    entry = f"# landed hooks install\n/{file.name}\n"
    text = text_of(exclude).replace(entry, "")
    if wanted:
        text = re.sub(r"(?<=[^\n])\Z", "\n", text) + entry
    exclude.parent.mkdir(exist_ok=True)
    files.replace(exclude.resolve(), os.fsencode(text))
