"""A slot: its repos, which of them are in scope, and its config.

A repository that is in no slot is treated as a slot of one, with no `.slot` file.
"""

import contextlib
import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from landed.verify.config import CONFIG, config, own_config, rules
from landed.verify.git.repo import Repo, enclosing_repo, is_repo
from landed.verify.records import pins
from landed.verify.slot import slotfile, workspace
from landed.verify.slot.location import Location, existing, repos_in
from landed.verify.slot.original import original_of
from landed.verify.slot.slotfile import Cover, SlotFile
from landed.verify.support.errors import LandedError
from landed.verify.support.text import did_you_mean
from landed.verify.support.threads import cached_property, parallel


class Member(NamedTuple):
    name: str
    repo: Repo
    covered: bool
    # For a workspace: project -> the subfolder of its documents.
    serves: Mapping[str, str] | None


class Overrides(NamedTuple):
    """What a caller may say in place of the files. None of it hides pinned work."""

    config: Path | None = None
    covers: str | None = None
    base: str | None = None
    workspace: Path | None = None
    into: str | None = None  # a line to verify against, in place of the base


def match(name: str, names: Collection[str]) -> str | None:
    """The name that a typed one means, allowing for case and accents' encoding."""

    def folded(text: str) -> str:
        return unicodedata.normalize("NFC", text.rstrip("/")).casefold()

    if name in names:
        return name
    alike = [other for other in names if folded(other) == folded(name)]
    return alike[0] if len(alike) == 1 else None


class Slot:
    def __init__(self, path: Path, overrides: Overrides | None = None) -> None:
        self.overrides = overrides or Overrides()
        self.location = Location(path)
        self.root = self.location.root
        self._typed = path.absolute()
        file = self.location.slot_file
        self.file = slotfile.read(file) if file else None
        folders = self._slot_folders(self.file) if self.file else self._lone_folders()
        self.repos = {name: Repo(folder.resolve()) for name, folder in folders.items()}

    def _lone_folders(self) -> dict[str, Path]:
        """The repository, and its workspace if it has one."""
        folders = {self.root.name: self.root}
        linked = self.overrides.workspace or workspace.linked_from(self.root)
        other = enclosing_repo(existing(linked)).path if linked else self.root
        if other != self.root:
            clashes = other.name in folders
            folders[f"{other.name}-workspace" if clashes else other.name] = other
        return folders

    def _slot_folders(self, file: SlotFile) -> dict[str, Path]:
        """In the order of `## Repos`, and then the others."""

        def is_alias(path: Path) -> bool:
            return path.is_symlink() and path.resolve().parent == self.root

        found = [path for path in repos_in(self.root) if not is_alias(path)]
        for name in file.repos:
            path = self.root / name
            is_nested = "/" in name and ".." not in name
            if is_nested and path.is_relative_to(self.root) and is_repo(path):
                found.append(path)
        folders = {str(path.relative_to(self.root)): path for path in found}
        listed = filter(None, (match(typed, folders) for typed in file.repos))
        return {name: folders[name] for name in (*listed, *folders)}

    @property
    def primary(self) -> Repo:
        return next(iter(self.repos.values()))

    @cached_property
    def record(self) -> pins.Record | None:
        """The open close, if there is one."""
        repos = list(self.repos.values()) if self.file else [self.primary]
        record = pins.open_record(filter(None, parallel(_if_readable, repos)))
        if record and record.in_slot and not self.file:
            raise LandedError(
                f"{self.root} is part of a slot's open close, but .slot is gone",
                "put it back",
            )
        return record

    def rules_on_disk(self) -> rules.Sum:
        """Return the rules of the slot's file and the family's, or the checkout's."""
        own, family = self._own_file, self._family_file
        if own and family:
            files = config.read(own), str(own), config.read(family), str(family)
            return rules.add_up(*files, ".family")
        primary = [self.primary.path] if self.repos else []
        return rules.Sum(config.read(own or family or _config_in(primary)), [])

    @property
    def _own_file(self) -> Path | None:
        return _config_in(self._slot_roots())

    @property
    def _family_file(self) -> Path | None:
        return _config_in(self._families())

    @cached_property
    def goes_by_its_checkout(self) -> bool:
        """Return whether it has no config but that of its primary repo."""
        return not (self.overrides.config or self._own_file or self._family_file)

    def config_under(self, name: str, own: config.Config | None) -> config.Config:
        """Return the config for one repo, given the file that its base has."""
        found = self.config
        if not own:
            return found
        if self.goes_by_its_checkout and name == next(iter(self.repos)):
            added_up = rules.with_settings_under(found, own)
            return added_up._replace(base=added_up.base or self.overrides.base)
        if own.land == "pr" and not self._family_file:  # no file of the work's drops it
            found = found._replace(land="pr")
        return own_config.filled_in(found, own)

    @cached_property
    def _main_checkout(self) -> Location | None:
        """A worktree lands by its main checkout's rules."""
        is_worktree = not self.file and self.primary.linked
        return Location(Repo(self.primary.common_dir).path) if is_worktree else None

    def _slot_roots(self) -> list[Path]:
        places = (self.location, self._main_checkout)
        return [place.root for place in places if place and place.slot_file]

    def _families(self) -> Iterator[Path | None]:
        if self.file:
            yield from filter(self.location.is_kept_by, self._possible_families())
        slots = self.root.parent.parent
        if not self.file and slots.name == "slots":  # deleting .slot sheds no rule
            yield slots.parent
        if self._main_checkout:
            yield self._main_checkout.family
        yield self.location.family

    def _possible_families(self) -> Iterator[Path]:
        """If `slots` is a symbolic link, the slot's real path does not tell."""
        yield from self._typed.parents
        for repo in list(self.repos.values())[:1]:
            with contextlib.suppress(
                LandedError
            ):  # reported when that repo is examined
                yield original_of(repo, in_slot=True).path.parent

    @cached_property
    def config(self) -> config.Config:
        if self.overrides.config:
            found = config.read(self.overrides.config)
        elif self.record:
            found = config.parse(self.record.config, "the open close's config")
        else:
            found = self.rules_on_disk().config
        said, base = self.overrides.base, (self.file and self.file.base) or found.base
        if said and base and said != base:
            raise LandedError(
                f"the base is {base}, not {said}", "leave base_branch out"
            )
        return found._replace(base=said) if said and not base else found

    @cached_property
    def branch(self) -> str | None:
        """The branch that the work is meant to be on."""
        if self.record and self.record.branch:
            return self.record.branch
        return self.file.branch if self.file else self.primary.branch

    @cached_property
    def covers(self) -> tuple[Cover, ...]:
        if self.overrides.covers is not None:
            return slotfile.parse_covers(self.overrides.covers)
        return self.file.covers if self.file else ()

    def _scope(self) -> set[str | None]:
        pinned = self.record.scope if self.record else []
        if not slotfile.narrows(self.covers):
            return {*self.repos, *pinned}
        named = (match(cover.repo or "", self.repos) for cover in self.covers)
        return {*named, *pinned}

    def _workspaces(self) -> dict[str, dict[str, str]]:
        typed = self.file.repos if self.file else ()
        listed = set(filter(None, (match(name, self.repos) for name in typed)))
        folders = {name: repo.path for name, repo in self.repos.items()}
        served = workspace.pair(folders, listed)
        if self.file:
            return served
        first, *others = self.repos
        return {name: served.get(name) or {first: ""} for name in others} or served

    @cached_property
    def members(self) -> list[Member]:
        scope, served = self._scope(), self._workspaces()

        def is_covered(name: str) -> bool:
            return name in scope or not scope.isdisjoint(served.get(name, ()))

        return [
            Member(name, repo, is_covered(name), served.get(name))
            for name, repo in self.repos.items()
        ]

    @property
    def covered(self) -> list[Member]:
        return [member for member in self.members if member.covered]

    def member(self, name: str) -> Member:
        return next(member for member in self.members if member.name == name)

    def member_at(self, path: Path) -> Member | None:
        """The member that is checked out at path, or of which that is a worktree."""
        repo = enclosing_repo(path.resolve())
        sharing = [m for m in self.members if m.repo.common_dir == repo.common_dir]
        itself = [member for member in sharing if member.repo.path == repo.path]
        return next(iter(itself or sharing), None)

    def scope_errors(self) -> list[LandedError]:
        """Why the scope itself is wrong. Checking fewer repos must not pass."""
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
            if not match(name, self.repos)
        ]

    def vanished(self) -> list[LandedError]:
        """Repos that are in scope and not there."""
        if not self.file:
            return []
        listed = () if slotfile.narrows(self.covers) else self.file.repos
        pinned = self.record.scope if self.record else []
        unlist = ", or take it out of the Repos section of .slot"
        return [
            LandedError(
                f"{name} is in this slot's scope, but {self.root / name} is not a "
                "repository",
                "put it back" + ("" if name in pinned else unlist),
            )
            for name in dict.fromkeys((*pinned, *listed))
            if not match(name, self.repos)
        ]


def _config_in(folders: Iterable[Path | None]) -> Path | None:
    files = (folder / CONFIG for folder in folders if folder)
    return next(filter(os.path.lexists, files), None)


def _if_readable(repo: Repo) -> Repo | None:
    """An unreadable repo is reported when it is examined."""
    with contextlib.suppress(LandedError, OSError):
        return repo if repo.refs is not None else None
    return None
