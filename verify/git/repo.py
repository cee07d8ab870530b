"""A user's repository, as we read it: its config, refs, reflogs and working files.

Config, refs and reflogs are read once. Whoever changes them opens it again.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from landed.verify.git import reflog, status
from landed.verify.git.reflog import ReflogEntry
from landed.verify.git.run import Git, Oid, encode_lines, environment, summarise_output
from landed.verify.git.status import FileStatus
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, argv, local
from landed.verify.support.shell import command
from landed.verify.support.threads import cached_property

HEADS = "refs/heads/"
_NAMESPACES = ("heads", "remotes", "landed", "soredium", "stash", "jj")
_REF_FORMAT = "%(refname)%00%(objectname)%00%(symref)%00%(HEAD)%00%(worktreepath)%00"
# By what it leaves in the git folder, the command that has stopped half-way.
_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Ref(NamedTuple):
    """What `git for-each-ref` says of one ref."""

    id: Oid
    points_to: str  # for a symbolic ref
    is_head: bool  # it is the branch that is checked out here
    checked_out_in: str  # a worktree's path, or ""


class Worktree(NamedTuple):
    """One worktree. `head` is None if it has no commit, and `branch` if detached."""

    path: Path
    head: Oid | None
    branch: str | None
    locked: bool = False


def is_bare(path: Path) -> bool:
    """Return whether a folder looks like a git folder, with objects, refs and HEAD."""
    has_folders = (path / "objects").is_dir() and (path / "refs").is_dir()
    return has_folders and (path / "HEAD").is_file()


def is_repo(path: Path) -> bool:
    """Return whether a folder is the top of a checkout, or a bare repository."""
    return os.path.lexists(path / ".git") or is_bare(path)


def enclosing_repo(path: Path) -> "Repo":
    """Return the nearest repository at or above a path. Raise if there is none."""
    for folder in (path, *path.parents):
        if is_repo(folder):
            return Repo(folder)
    raise LandedError(f"{path} is not in a git repository or a slot", "name one")


class Repo:
    """A checkout or a bare repository.

    `git` runs git there. `quiet` does so without fetching or starting a daemon.
    """

    def __init__(self, path: Path) -> None:
        """Open the repository at a path, which may be its `.git`. Nothing is read."""
        self.path = path.parent if path.name == ".git" else path
        self._reflogs: dict[str, list[ReflogEntry]] = {}
        # Under safe.bareRepository=explicit, git takes a bare one only if it is named.
        self._needs_git_dir = not os.path.lexists(self.path / ".git") and is_bare(
            self.path
        )

        # The ceiling keeps an outer repository from answering if this one is damaged.
        variables = {"GIT_CEILING_DIRECTORIES": str(self.path.parent)}
        if self._needs_git_dir:
            variables |= {"GIT_DIR": ".", "GIT_IMPLICIT_WORK_TREE": "0"}
        look = local(f"see what is wrong with {self.path}", self.argv("status"))
        self.git = Git(self.path, environment(variables), look)

        # For reading: a partial clone would fetch, and a file monitor start a daemon.
        no_monitor = self.git.with_config("core.fsmonitor=false")
        self.quiet = no_monitor.with_env(GIT_NO_LAZY_FETCH="1")

    def argv(self, *args: str | Path) -> Command:
        """Return a git command, for a remedy, that acts here from any folder."""
        named = ["--git-dir=."] if self._needs_git_dir else []
        return argv("git", "-C", self.path, *named, *args)

    def argv_without_editor(self, *args: str) -> Command:
        """Return a git command, for a remedy, that runs here and opens no editor.

        It sets GIT_EDITOR, which outranks any other setting that names an editor.
        """
        return ("env", "GIT_EDITOR=true", *self.argv(*args))

    def command(self, *args: str | Path) -> str:
        """Return the text of a git command for this repo, quoted for a shell.

        It is meant for a message, and nothing is run.
        """
        return command(*self.argv(*args))

    @cached_property
    def git_dir(self) -> Path:
        """Return this checkout's own git folder, following a `.git` file if need be."""
        link = self.path / ".git"
        if link.is_file():
            return (self.path / _read_path(link).removeprefix("gitdir: ")).resolve()
        return link if os.path.lexists(link) else self.path

    @cached_property
    def common_dir(self) -> Path:
        """Return the git folder that all of the repository's worktrees share."""
        link = self.git_dir / "commondir"
        if link.is_file():
            return (self.git_dir / _read_path(link)).resolve()
        return self.git_dir

    @property
    def linked(self) -> bool:
        """Return whether this is a linked worktree, and not the main checkout."""
        return self.git_dir != self.common_dir

    @property
    def bare(self) -> bool:
        """Return whether this repository has no working files."""
        return self.git_dir == self.path

    @cached_property
    def settings(self) -> list[tuple[str, str]]:
        """List the config's keys and values in git's order. A key may come again."""
        return self.git.settings("--list")

    @cached_property
    def config(self) -> dict[str, str]:
        """Return the last value of each key of the config."""
        return dict(self.settings)

    @cached_property
    def remotes(self) -> dict[str, str]:
        """Return each remote's URL as it was typed, by the remote's name.

        Of several URLs it is the first, from which git fetches.
        """
        urls: dict[str, str] = {}
        for key, value in self.settings:
            if named := re.fullmatch(r"remote\.(.+)\.url", key):
                urls.setdefault(named[1], value)
        return urls

    @cached_property
    def refs(self) -> dict[str, Ref]:
        """Return by full name the branches, tracking refs, stash, and our tools' refs.

        Tags are not read. Raise if a branch or a ref of ours is broken.
        """
        wanted = (f"refs/{name}" for name in _NAMESPACES)
        done = self.git.call("for-each-ref", f"--format={_REF_FORMAT}", *wanted)
        if re.search(rb"broken ref refs/(heads|landed)/", done.stderr):
            said = summarise_output(done.stderr)
            raise LandedError(
                f"{self.path}: git for-each-ref failed: {said}",
                local("find the damage", self.argv("fsck")),
            )
        refs = {}
        for row in os.fsdecode(done.stdout).split("\0\n")[:-1]:
            name, oid, points_to, star, worktree = row.split("\0")
            refs[name] = Ref(oid, points_to, star == "*", worktree)
        return refs

    def refs_with_prefix(self, prefix: str) -> dict[str, Oid]:
        """Return the id of each ref that has this prefix, by the rest of its name."""
        return {
            name.removeprefix(prefix): ref.id
            for name, ref in self.refs.items()
            if name.startswith(prefix)
        }

    @cached_property
    def branches(self) -> dict[str, Oid]:
        """Return the commit of each local branch, by its short name."""
        return self.refs_with_prefix(HEADS)

    @cached_property
    def branch(self) -> str | None:
        """Return the branch checked out here, or None if HEAD is detached or unborn."""
        heads = (name for name, ref in self.refs.items() if ref.is_head)
        return next((name.removeprefix(HEADS) for name in heads), None)

    @cached_property
    def head(self) -> Oid | None:
        """Return the commit that is checked out here, or None if there is none yet."""
        return self.branches[self.branch] if self.branch else self.resolve("HEAD")

    def find_checkout(self, branch: str) -> Path | None:
        """Return the path of the checkout that is on this branch, or None."""
        ref = self.refs.get(HEADS + branch)
        if not ref or not ref.checked_out_in:
            return None
        if ref.is_head:  # if the git folder is kept apart, git names that instead
            return None if self.bare else self.path
        path = Path(ref.checked_out_in)
        return path if (path / ".git").exists() else None

    def resolve(self, rev: str) -> Oid | None:
        """Return the commit that rev names, or None. A branch beats a tag so named."""
        if "\n" in rev or not rev:
            return None
        names = [rev] if rev == "HEAD" else [HEADS + rev, f"refs/remotes/{rev}", rev]
        return next(filter(None, self._resolve_each(names)), None)

    def _resolve_each(self, names: Iterable[str]) -> list[Oid | None]:
        """List the commit that each name stands for, with None where there is none."""
        asked = encode_lines(f"{name}^{{commit}}" for name in names)
        answers = self.quiet("cat-file", "--batch-check=%(objectname)", stdin=asked)
        return [
            answer if re.fullmatch("[0-9a-f]+", answer) else None
            for answer in answers.split("\n")
        ]

    def commits_only_on_head(self) -> list[Oid]:
        """List the commits of HEAD that no branch, remote-tracking ref or tag has."""
        named = ("--branches", "--remotes", "--tags")
        return self.quiet("rev-list", "HEAD", "--not", *named).split()

    def free_branch_name(self, wanted: str) -> str:
        """Return the first free name of `wanted`, `wanted-2`, `wanted-3` and so on.

        A name is taken if a branch has it, or lies in a folder of that name. No number
        frees `a/b` while there is a branch `a`, so that becomes `a-b`.
        """
        if not self.branches.keys().isdisjoint(_folders_of_branch(wanted)):
            wanted = wanted.replace("/", "-")
        taken = set(self.branches)
        for branch in self.branches:
            taken.update(_folders_of_branch(branch))
        name, number = wanted, 1
        while name in taken:
            number += 1
            name = f"{wanted}-{number}"
        return name

    def read_reflogs(self, refs: Iterable[str]) -> None:
        """Read and cache several refs' reflogs at once. Give full names, or HEAD."""
        logs: dict[str, list[ReflogEntry]] = {
            ref: [] for ref in refs if ref not in self._reflogs
        }
        if not logs:
            return
        flags = ("-g", "--no-show-signature", "--ignore-missing", "--stdin")
        asked = encode_lines(logs)
        shown = self.quiet("log", *flags, "--format=%gD %H %gs", stdin=asked)
        for line in reversed(shown.split("\n")):
            selector, _, rest = line.partition(" ")
            commit, _, why = rest.partition(" ")
            if (ref := selector.rpartition("@{")[0]) in logs:
                logs[ref].append(ReflogEntry(commit, why))
        self._reflogs |= logs

    def reflog(self, ref: str) -> list[ReflogEntry]:
        """List where a ref has been, and why it moved there, oldest first."""
        self.read_reflogs([ref])
        return self._reflogs[ref]

    def fork_point(self, branch: str) -> Oid | None:
        """Return the commit on which a branch's own commits were made, by its reflog.

        None means that it has no reflog.
        """
        return reflog.fork_point(self.reflog(HEADS + branch))

    def is_newly_created(self, branch: str, base: str) -> bool:
        """Return whether a branch was made from the base or HEAD, and never moved."""
        log = self.reflog(HEADS + branch)
        if len(log) != 1:
            return False
        tracking = [f"{remote}/{base}" for remote in self.remotes]
        in_full = [HEADS + base, *(f"refs/remotes/{name}" for name in tracking)]
        return reflog.is_only_creation(log, ["HEAD", base, *tracking, *in_full])

    def has_only_followed(self, branch: str, base: str) -> bool:
        """Return whether a branch was made from the base, and only ever moved to it."""
        moves = self.reflog(HEADS + branch)[1:]
        follows = all(
            reflog.mentions_branch(move, base, self.remotes) for move in moves
        )
        return follows and self.source_branch(branch) == base

    def is_where_the_base_was(self, branch: str, base: str) -> bool:
        """Return whether a branch was made from the base, and last moved to it.

        By its reflog, the last move went back to its first commit, was a rebase with
        nothing to replay, named the base and made no commit, or was a plain pull of the
        base. No commit is compared with the base's tip.
        """
        log = self.reflog(HEADS + branch)
        if not log or self.source_branch(branch) != base:
            return False
        last = log[-1]
        tracks_it = self.config.get(f"branch.{branch}.merge") == HEADS + base
        names_it = reflog.mentions_branch(last, base, self.remotes)
        return (
            last.commit == log[0].commit
            or reflog.is_rebase_of_nothing(last)
            or (not last.made_the_commit and names_it)
            or (tracks_it and reflog.is_plain_pull(last))
        )

    def source_branch(self, branch: str) -> str | None:
        """Return the branch that this one was created from, or None if unknown.

        A remote's name is left out, so `origin/main` gives `main`.
        """
        logs = self.reflog(HEADS + branch), self.reflog("HEAD")
        source = reflog.creation_source(branch, *logs) or ""
        source = source.removeprefix(HEADS).removeprefix("refs/remotes/")
        remote, _, rest = source.partition("/")
        if rest and remote in self.remotes:
            return rest
        return source or None

    def status(self) -> list[FileStatus]:
        """List the modified, staged and untracked files. A bare repository has none."""
        return [] if self.bare else status.read(self.quiet)

    def dirty_paths(self) -> list[str]:
        """List the paths of the modified, staged and untracked files."""
        return [file.path for file in self.status()]

    def hidden_edits(self) -> dict[str, str]:
        """Return edited files that `git status` hides, each with the hiding flag."""
        return {} if self.bare else status.hidden_edits(self.quiet)

    def unfinished_command(self) -> str | None:
        """Return the command, such as `rebase`, that stopped half-way, or None."""
        for name, verb in _UNFINISHED.items():
            if (self.git_dir / name).exists():
                return verb
        if (self.common_dir / "reftable").is_dir():  # which keeps these two as refs
            refs = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
            for ref, commit in zip(refs, self._resolve_each(refs), strict=True):
                if commit:
                    return _UNFINISHED[ref]
        todo = self.git_dir / "sequencer/todo"  # between two commits of a series
        if todo.is_file():
            is_revert = todo.read_bytes().startswith(b"revert")
            return "revert" if is_revert else "cherry-pick"
        return None

    def submodules(self) -> dict[str, str]:
        """Return each submodule's path, by its section of `.gitmodules`."""
        if not (self.path / ".gitmodules").is_file():
            return {}
        asked = ("--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
        paths = self.quiet.settings(*asked, ok=(0, 1))
        return {key.removesuffix(".path"): path for key, path in paths}

    def worktrees(self) -> list[Worktree]:
        """List the repository's worktrees, the main one first."""
        listed = self.git("worktree", "list", "--porcelain", "-z")
        return [_parse_worktree(record) for record in listed.split("\0\0")[:-1]]


def _folders_of_branch(name: str) -> list[str]:
    """List the folders that a branch's name lies in: `a` and `a/b` for `a/b/c`."""
    parts = name.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


def _parse_worktree(record: str) -> Worktree:
    """Parse one record of `git worktree list --porcelain -z`."""
    fields = {}
    for field in record.split("\0"):
        key, _, value = field.partition(" ")
        fields[key] = value
    head = fields.get("HEAD", "")
    return Worktree(
        path=Path(fields["worktree"]),
        head=head if head.strip("0") else None,
        branch=fields.get("branch", "").removeprefix(HEADS) or None,
        locked="locked" in fields,
    )


def _read_path(file: Path) -> str:
    """Return the one line of a file that holds a path, without its line ending."""
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")
