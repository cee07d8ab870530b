"""Installing an agent's hooks and the skill, in a checkout or for the user."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from landed.hooks.agents import entries
from landed.hooks.agents.kinds import Agent
from landed.orchestrator.state import files, generated_files
from landed.orchestrator.state.files import read_or_empty
from landed.verify.git.repo import Repo, is_repo
from landed.verify.support.shell import command

SKILL = Path(__file__).with_name("SKILL.md")
_SKILL_NAME = "landed-close/SKILL.md"
# SHA-256 of each earlier release's SKILL.md. Any other text is the user's.
_FORMER_SKILLS = (
    "226296421821b6935904f405efc34185aeb84ae39fc1ab89df8e1d1b19282ac1",
    "f58e4d8aea31fc1dee95aaa033c0b65adcc8c5c65d75993c6eba890f734dc48d",
    "8da052ccb8006b0fa33b153f0096400cc3b76f48fbe62a66fa55937bb8892def",
    "d23716e8e5f0de868a941be99b1a5b7b43e88390e7e186d1a5c36c477fb116b3",
)


class InstalledFile(NamedTuple):
    """A file that we write, in a checkout, in a slot's root or in the user's folder."""

    root: Path
    name: str  # relative to the root

    @property
    def path(self) -> Path:
        """Return the file's full path."""
        return self.root / self.name

    @property
    def is_tracked(self) -> bool:
        """Return whether the root is a git checkout that tracks the file."""
        if not is_repo(self.root):
            return False
        return bool(Repo(self.root).quiet("ls-files", "--", self.name))


class AgentFiles(NamedTuple):
    """The settings file and the skill that one agent reads in one folder."""

    agent: Agent
    settings: InstalledFile
    skill: InstalledFile
    former_settings: tuple[InstalledFile, ...] = ()  # where earlier releases wrote

    @classmethod
    def in_folder(cls, agent: Agent, root: Path) -> "AgentFiles":
        """Return the files that the agent reads when it is started in `root`."""
        settings_root = _main_checkout(root) if agent.reads_main_checkout else root
        former = [InstalledFile(root, name) for name in agent.former_settings]
        if settings_root != root:
            former.append(InstalledFile(root, agent.settings))
        skill = InstalledFile(root, f"{agent.skills}/{_SKILL_NAME}")
        return cls(
            agent, InstalledFile(settings_root, agent.settings), skill, tuple(former)
        )

    @classmethod
    def for_user(cls, agent: Agent) -> "AgentFiles":
        """Return the files in the agent's own folder, which it reads everywhere."""
        root = Path(agent.user_folder())
        skill = InstalledFile(root, f"skills/{_SKILL_NAME}")
        return cls(agent, InstalledFile(root, agent.user_settings), skill)

    @property
    def is_for_user(self) -> bool:
        """Return whether these are the user-wide files, and not a checkout's."""
        return self == self.for_user(self.agent)

    def settings_with_our_hooks(self) -> list[InstalledFile]:
        """List the current and former settings files that mention `landed-hook`."""
        candidates = (self.settings, *self.former_settings)
        return [
            file for file in candidates if "landed-hook" in read_or_empty(file.path)
        ]

    def entries(self) -> list[entries.HookEntry]:
        """List our installed hook entries. Raise if their file cannot be read."""
        found = []
        for file in self.settings_with_our_hooks():
            text = entries.read_settings(file.path, self.agent)
            found += entries.find_ours(text, self.agent)
        return found

    @property
    def guard(self) -> str:
        """Return the installed stop hook's guard, or "close" if there is none."""
        guards = (entry.guard for entry in self.entries() if entry.hook == "stop")
        return next(guards, entries.DEFAULT_GUARD)

    def require_editable(self) -> None:
        """Raise if one of the settings files is not JSON that we can edit safely."""
        for file in (self.settings, *self.settings_with_our_hooks()):
            entries.read_settings(file.path, self.agent)


def _main_checkout(root: Path) -> Path:
    """Return the main checkout of a linked worktree, and otherwise `root` itself."""
    common_dir = Repo(root).common_dir if is_repo(root) else root
    return common_dir.parent if common_dir.name == ".git" else root


def install(agent_files: AgentFiles, guard: str | None) -> Iterator[str]:
    """Write our hook entries and the skill, and yield a message for each change.

    With no guard, the one that is installed stays. So does a skill that was edited.
    """
    agent, settings = agent_files.agent, agent_files.settings
    guard = guard or agent_files.guard
    text = entries.with_ours(entries.read_settings(settings.path, agent), agent, guard)
    yield from _write_file(settings, text)
    _exclude_own_worktrees(agent_files, True)
    for file in agent_files.settings_with_our_hooks():
        if file != settings:
            yield from _remove_entries(file, agent)
    if agent_files.skill.path.exists() and not _is_our_skill(agent_files.skill):
        yield f"kept {agent_files.skill.path}, which has been edited"
    else:
        yield from _write_file(agent_files.skill, read_or_empty(SKILL))


def install_unseen(agent_files: AgentFiles, guard: str) -> Iterator[str]:
    """Write our hook entries and the skill, each only if git would ignore its file.

    It is for a worktree or a slot. Yield a warning if the agent gets no hooks there.
    """
    agent, settings, skill = agent_files.agent, agent_files.settings, agent_files.skill
    _exclude_own_worktrees(agent_files, True)
    if not os.path.lexists(skill.path) and _hide_from_git(skill):
        _store(skill, read_or_empty(SKILL))
    if agent_files.entries() and agent_files.guard == guard:
        return
    if _hide_from_git(settings):
        text = entries.read_settings(settings.path, agent)
        _store(settings, entries.with_ours(text, agent, guard))
        return
    install = ("landed", "hooks", "install", "--global", "--agent", agent.name)
    yield (
        f"{agent.title}'s hooks were not written to {settings.path}, as git would show "
        f"that as uncommitted work; to have them everywhere, run: "
        f"{command(*install, '--guard', guard)}"
    )


def update_unseen(agent_files: AgentFiles) -> None:
    """Bring our hook entries and the skill up to date in files that git ignores."""
    agent, settings, skill = agent_files.agent, agent_files.settings, agent_files.skill
    is_outdated = read_or_empty(skill.path) != read_or_empty(SKILL)
    if is_outdated and _is_our_skill(skill) and _hide_from_git(skill):
        _store(skill, read_or_empty(SKILL))
    if settings in agent_files.settings_with_our_hooks():
        before = entries.read_settings(settings.path, agent)
        after = entries.with_ours(before, agent, agent_files.guard)
        if after != before and _hide_from_git(settings):
            _store(settings, after)


def _hide_from_git(file: InstalledFile) -> bool:
    """Exclude the file if it is new, and return whether git would overlook it.

    Git sees a file that is tracked, is behind a link, or that `.gitignore` lets in. One
    that is there already and not ignored is somebody's uncommitted work.
    """
    if file.path.resolve() != file.root.resolve() / file.name or file.is_tracked:
        return False
    if not is_repo(file.root):
        return True
    if not file.path.exists():
        _set_excluded(file, True)
    return generated_files.is_ignored(Repo(file.root), file.name)


def _exclude_own_worktrees(agent_files: AgentFiles, excluded: bool) -> None:
    """Exclude the folder in which the agent makes worktrees, or stop excluding it.

    Each of them would otherwise be uncommitted work of the main checkout. Nothing is
    done for the user-wide files, or in a linked worktree.
    """
    root, folder = agent_files.skill.root, agent_files.agent.own_worktrees
    if folder and not agent_files.is_for_user and not Repo(root).linked:
        _set_excluded(InstalledFile(root, folder), excluded)


def uninstall(agent_files: AgentFiles) -> Iterator[str]:
    """Remove our hook entries and the skill, and yield messages that say so.

    A skill that is edited or tracked stays.
    """
    for file in agent_files.settings_with_our_hooks():
        yield from _remove_entries(file, agent_files.agent)
    _exclude_own_worktrees(agent_files, False)
    if _is_our_skill(agent_files.skill) and not agent_files.skill.is_tracked:
        _delete_file(agent_files.skill)


def _remove_entries(file: InstalledFile, agent: Agent) -> Iterator[str]:
    """Remove our entries from a settings file, and yield messages that say so.

    An untracked file that held nothing else is deleted.
    """
    before = entries.read_settings(file.path, agent)
    after = entries.without_ours(before, agent)
    if after == before:
        return
    yield f"removed our hook: {file.path}"
    is_only_ours = not (file.is_tracked or file.path.is_symlink())
    if is_only_ours and entries.has_no_content(after, agent):
        _delete_file(file)
    else:
        yield from _replace_content(file, after)


def _is_our_skill(skill: InstalledFile) -> bool:
    """Return whether the file is the skill as some release wrote it, unedited."""
    text = read_or_empty(skill.path)
    digest = hashlib.sha256(os.fsencode(text)).hexdigest()
    return text == read_or_empty(SKILL) or digest in _FORMER_SKILLS


def _write_file(file: InstalledFile, text: str) -> Iterator[str]:
    """Write the file, and yield messages that say so. A new one is git-excluded."""
    if not file.path.exists():
        _set_excluded(file, True)
    yield f"wrote {file.path}"
    yield from _replace_content(file, text)


def _replace_content(file: InstalledFile, text: str) -> Iterator[str]:
    """Write the text if it differs, and then yield a note if the file is tracked."""
    content = text.encode(errors="surrogateescape")
    if file.path.is_file() and file.path.read_bytes() == content:
        return
    _store(file, text)
    if file.is_tracked:
        yield f"note: we changed {file.path}, which is tracked: commit or restore it"


def _store(file: InstalledFile, text: str) -> None:
    """Write the file, and record it as generated if it is all ours in a worktree.

    That is a new file of a linked worktree, or one that is unedited since we wrote it.
    Pruning then knows that the file is no reason to keep the worktree.
    """
    tree = Repo(file.root)
    is_all_ours = not file.path.exists() or file.name in generated_files.unedited(tree)
    if tree.linked and is_all_ours:
        generated_files.record(tree, file.name, text)
    file.path.parent.mkdir(parents=True, exist_ok=True)
    files.replace(file.path.resolve(), text.encode(errors="surrogateescape"))


def _delete_file(file: InstalledFile) -> None:
    """Delete the file, the folders that it leaves empty, and its exclude entry."""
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


def _set_excluded(file: InstalledFile, excluded: bool) -> None:
    """Add the file to its repository's `info/exclude`, or remove it from there.

    A file that we create names this machine's paths, and is nobody's work.
    """
    if not is_repo(file.root):
        return
    exclude = Repo(file.root).common_dir / "info/exclude"
    entry = f"# landed hooks install\n/{file.name}\n"
    text = read_or_empty(exclude)
    if (entry in text) == excluded:
        return
    text = text.replace(entry, "")
    if excluded:
        text = re.sub(r"(?<=[^\n])\Z", "\n", text) + entry
    exclude.parent.mkdir(exist_ok=True)
    files.replace(exclude.resolve(), os.fsencode(text))
