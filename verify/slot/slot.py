"""A slot: its repos, which of them are in scope, and its config.

A repository that is in no slot is treated as a slot of one, with no `.slot` file.
"""

import contextlib
import unicodedata
from collections.abc import Collection, Mapping
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from landed.verify.config import config, own_config, rules
from landed.verify.git.repo import Repo, enclosing_repo, is_repo
from landed.verify.records import pins
from landed.verify.slot import slotfile, workspace
from landed.verify.slot.config_files import ConfigFiles
from landed.verify.slot.location import Location, existing_path, list_repos
from landed.verify.slot.original import repository_name
from landed.verify.slot.slotfile import Cover, SlotFile
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean
from landed.verify.support.threads import cached_property, parallel


class Member(NamedTuple):
    """One repo of a slot, with whether it is in scope and whether it is a workspace."""

    name: str
    repo: Repo
    covered: bool  # it is in scope, so its work has to land
    # For a workspace, the subfolder of each project's documents. None for a project.
    serves: Mapping[str, str] | None


class Overrides(NamedTuple):
    """What a caller may say in place of the files. None of it hides pinned work."""

    config: Path | None = None
    covers: str | None = None
    base: str | None = None
    workspace: Path | None = None
    into: str | None = None  # a long-lived branch, in place of the base


def match_name(name: str, names: Collection[str]) -> str | None:
    """Return the one of `names` that a typed name means, or None if not just one.

    An exact match wins. Otherwise letter case, the encoding of accents and a final
    slash make no difference.
    """

    def folded(text: str) -> str:
        """Return a name in lower case, with composed accents and no final slash."""
        return unicodedata.normalize("NFC", text.rstrip("/")).casefold()

    if name in names:
        return name
    alike = [other for other in names if folded(other) == folded(name)]
    return alike[0] if len(alike) == 1 else None


class Slot:
    """The slot that a path is in, or a lone repository as a slot of one.

    `file` is what `.slot` says, and is None for a lone repository.
    """

    def __init__(self, path: Path, overrides: Overrides | None = None) -> None:
        """Find the slot or repository that has this path, and read its `.slot` file."""
        self.overrides = overrides or Overrides()
        self.location = Location(path)
        self.root = self.location.root
        file = self.location.slot_file
        self.file = slotfile.read(file) if file else None
        folders = (
            self._repo_folders_in_the_slot(self.file)
            if self.file
            else self._repo_folders_outside_a_slot()
        )
        self._repos = {name: Repo(folder.resolve()) for name, folder in folders.items()}
        primary = self.primary if self._repos else None
        self._config_files = ConfigFiles(self.location, path.absolute(), primary)

    def _repo_folders_outside_a_slot(self) -> dict[str, Path]:
        """Return by name the folder of the repository, and that of any workspace."""
        folders = {repository_name(Repo(self.root)): self.root}
        linked = self.overrides.workspace or workspace.linked_workspace(self.root)
        other = enclosing_repo(existing_path(linked)).path if linked else self.root
        if other != self.root:
            clashes = other.name in folders
            folders[f"{other.name}-workspace" if clashes else other.name] = other
        return folders

    def _repo_folders_in_the_slot(self, file: SlotFile) -> dict[str, Path]:
        """Return each repo's folder by name: those of `## Repos`, then the others."""

        def is_alias(path: Path) -> bool:
            """Return whether a path is a link to another folder in the slot's root."""
            return path.is_symlink() and path.resolve().parent == self.root

        found = [path for path in list_repos(self.root) if not is_alias(path)]
        for name in file.repos:
            path = self.root / name
            is_nested = "/" in name and ".." not in name
            if is_nested and path.is_relative_to(self.root) and is_repo(path):
                found.append(path)
        folders = {str(path.relative_to(self.root)): path for path in found}
        listed = filter(None, (match_name(typed, folders) for typed in file.repos))
        return {name: folders[name] for name in (*listed, *folders)}

    @cached_property
    def repos(self) -> dict[str, Repo]:
        """Return the repositories by name, the primary first.

        A worktree is named after its repository. While a close is open there, the names
        are those of its record: an earlier release went by the worktree's folder.
        """
        if self.file or not self.primary.linked:
            return self._repos
        recorded = []
        with contextlib.suppress(LandedError):  # whoever needs the record reports it
            recorded = self.record.scope if self.record else []
        names = list(self._repos)
        if not recorded or recorded[0] == names[0]:
            return self._repos
        names[: len(recorded)] = recorded
        return dict(zip(names, self._repos.values(), strict=False))

    @property
    def primary(self) -> Repo:
        """Return the slot's first repo."""
        return next(iter(self._repos.values()))

    @cached_property
    def record(self) -> pins.Record | None:
        """Return the record of the open close, or None if no close is open."""
        repos = list(self._repos.values()) if self.file else [self.primary]
        are_readable = parallel(_can_read_refs, repos)
        record = pins.open_record(compress(repos, are_readable))
        if record and record.in_slot and not self.file:
            raise LandedError(
                f"{self.root} is part of a slot's open close, but .slot is gone",
                "put it back",
            )
        return record

    def rules_on_disk(self) -> rules.CombinedRules:
        """Read and add up the slot's config file and the family's, as they are now.

        With neither, the primary checkout's serves. An open close's config is ignored.
        """
        own, family = self._config_files.slot, self._config_files.family
        if own and family:
            nearer, farther = config.read(own), config.read(family)
            return rules.add_up(nearer, str(own), farther, str(family), ".family")
        return rules.CombinedRules(
            config.read(own or family or self._config_files.checkout), []
        )

    @cached_property
    def uses_checkout_config(self) -> bool:
        """Return whether it has no config but that of its primary repo."""
        files = self._config_files
        return not (self.overrides.config or files.slot or files.family)

    @cached_property
    def family_root(self) -> Path | None:
        """Return the folder with the family's originals, or None if none is known."""
        file = self._config_files.family
        return file.parent if file else self.location.family

    def repo_config(self, name: str, own: config.Config | None) -> config.Config:
        """Return the config that holds for one repo: the slot's, with the repo's own.

        `own` is the file on that repo's base, or None if it has none.
        """
        found = self.config
        if not own:
            return found
        if self.uses_checkout_config and name == next(iter(self.repos)):
            added_up = rules.add_up_settings(found, own)
            return added_up._replace(base=added_up.base or self.overrides.base)
        # No file that the work can edit drops a repo's demand for a pull request.
        if own.land == "pr" and not self._config_files.family:
            found = found._replace(land="pr")
        return own_config.fill_in_settings(found, own)

    @cached_property
    def config(self) -> config.Config:
        """Return the config in force: a given file, the open close's, or that on disk.

        Raise if the caller has named another base than the slot has.
        """
        if self.overrides.config:
            found = config.read(self.overrides.config)
        elif self.record:
            found = config.parse(self.record.config, "the open close's config")
        else:
            found = self.rules_on_disk().config
        said = self.overrides.base
        base = self.file.base if self.file and self.file.base else found.base
        if said and base and said != base:
            raise LandedError(
                f"the base is {base}, not {said}", "leave base_branch out"
            )
        return found._replace(base=said) if said and not base else found

    @cached_property
    def branch(self) -> str | None:
        """Return the branch that the work is meant to be on, or None if none is known.

        The open close says which, or else `.slot`. Outside a slot it is the one checked
        out.
        """
        if self.record and self.record.branch:
            return self.record.branch
        return self.file.branch if self.file else self.primary.branch

    @cached_property
    def covers(self) -> tuple[Cover, ...]:
        """Return the entries of `Covers:`, or those that the caller gave instead."""
        if self.overrides.covers is not None:
            return slotfile.parse_covers(self.overrides.covers)
        return self.file.covers if self.file else ()

    def _names_in_scope(self) -> set[str | None]:
        """Return the repos that `Covers:` or the open close puts in scope, by name.

        That is all of them, unless `Covers:` narrows it. None stands for a name that
        matches no repo.
        """
        pinned = self.record.scope if self.record else []
        if not slotfile.narrows_scope(self.covers):
            return {*self.repos, *pinned}
        named = (match_name(cover.repo or "", self.repos) for cover in self.covers)
        return {*named, *pinned}

    def _workspaces(self) -> dict[str, dict[str, str]]:
        """Map each workspace's name to its projects, and each to its subfolder."""
        typed = self.file.repos if self.file else ()
        listed = set(filter(None, (match_name(name, self.repos) for name in typed)))
        folders = {name: repo.path for name, repo in self.repos.items()}
        served = workspace.find_workspaces(folders, listed)
        if self.file:
            return served
        # Outside a slot, a second repo is there only as the first one's workspace.
        first, *others = self.repos
        if not others:
            return served
        return {name: served.get(name) or {first: ""} for name in others}

    @cached_property
    def members(self) -> list[Member]:
        """List all the repos of the slot, in scope or not, the primary first."""
        scope, served = self._names_in_scope(), self._workspaces()

        def is_covered(name: str) -> bool:
            """Return whether a repo is in scope, or is the workspace of one that is."""
            return name in scope or not scope.isdisjoint(served.get(name, ()))

        return [
            Member(name, repo, is_covered(name), served.get(name))
            for name, repo in self.repos.items()
        ]

    @property
    def covered(self) -> list[Member]:
        """List the members that are in scope."""
        return [member for member in self.members if member.covered]

    def member(self, name: str) -> Member:
        """Return the member of exactly this name, which has to exist."""
        return next(member for member in self.members if member.name == name)

    def find_member(self, path: Path) -> Member | None:
        """Return the member checked out at a path, or whose worktree it is, or None."""
        repo = enclosing_repo(path.resolve())
        sharing = [
            member
            for member in self.members
            if member.repo.common_dir == repo.common_dir
        ]
        itself = [member for member in sharing if member.repo.path == repo.path]
        return next(iter(itself or sharing), None)

    def scope_errors(self) -> list[LandedError]:
        """List an error for each unknown repo in `Covers:`, or one for an empty slot.

        A mistake in the scope must not pass by checking fewer repos.
        """
        if not self.repos:
            cause = f"{self.root} holds no repositories"
            return [LandedError(cause, "clone the repos of the slot into it")]
        where = "--covers"
        if self.file and self.overrides.covers is None:
            where = f"{self.file.path}:{self.file.covers_line}: Covers"
        named = (cover.repo for cover in self.covers if cover.repo)
        return [
            LandedError(
                f"{where} names {name}, which is not a repo here"
                + did_you_mean(name, self.repos),
                f"name one of: {', '.join(self.repos)}",
            )
            for name in named
            if not match_name(name, self.repos)
        ]

    def missing_repo_errors(self) -> list[LandedError]:
        """List an error for each repo that is in scope, and is missing on disk."""
        if not self.file:
            return []
        listed = () if slotfile.narrows_scope(self.covers) else self.file.repos
        pinned = self.record.scope if self.record else []
        unlist = ", or take it out of the Repos section of .slot"
        return [
            LandedError(
                f"{name} is in this slot's scope, but {self.root / name} is not a "
                "repository",
                "put it back" + ("" if name in pinned else unlist),
            )
            for name in dict.fromkeys((*pinned, *listed))
            if not match_name(name, self.repos)
        ]


def _can_read_refs(repo: Repo) -> bool:
    """Return whether git can list the repo's refs, which the repo then remembers.

    An unreadable repo is reported when it is examined.
    """
    try:
        _ = repo.refs
    except (LandedError, OSError):
        return False
    return True
