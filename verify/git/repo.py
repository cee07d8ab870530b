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
from landed.verify.git.run import Git, Oid, as_input, environment
from landed.verify.git.status import FileStatus
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, argv, local
from landed.verify.support.shell import command
from landed.verify.support.threads import cached_property

HEADS = "refs/heads/"
_NAMESPACES = ("heads", "remotes", "landed", "soredium", "stash", "jj")
_REF_FORMAT = "%(refname)%00%(objectname)%00%(symref)%00%(HEAD)%00%(worktreepath)%00"
_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Ref(NamedTuple):
    id: Oid
    points_to: str  # for a symbolic ref
    is_head: bool
    checked_out_in: str


class Worktree(NamedTuple):
    path: Path
    head: Oid | None
    branch: str | None
    locked: bool = False


def is_bare(path: Path) -> bool:
    has_folders = (path / "objects").is_dir() and (path / "refs").is_dir()
    return has_folders and (path / "HEAD").is_file()


def is_repo(path: Path) -> bool:
    return os.path.lexists(path / ".git") or is_bare(path)


def enclosing_repo(path: Path) -> "Repo":
    for folder in (path, *path.parents):
        if is_repo(folder):
            return Repo(folder)
    raise LandedError(f"{path} is not in a git repository or a slot", "name one")


class Repo:
    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name == ".git" else path
        self._reflogs: dict[str, list[ReflogEntry]] = {}
        # Under safe.bareRepository=explicit, git takes a bare one only if it is named.
        self._is_named = not os.path.lexists(self.path / ".git") and is_bare(self.path)

        # The ceiling keeps an outer repository from answering if this one is damaged.
        ties = {"GIT_CEILING_DIRECTORIES": str(self.path.parent)}
        if self._is_named:
            ties |= {"GIT_DIR": ".", "GIT_IMPLICIT_WORK_TREE": "0"}
        look = local(f"see what is wrong with {self.path}", self.argv("status"))
        self.git = Git(self.path, environment(ties), look)

        # For reading: a partial clone would fetch, and a file monitor start a daemon.
        no_monitor = self.git.with_config("core.fsmonitor=false")
        self.quiet = no_monitor.with_env(GIT_NO_LAZY_FETCH="1")

    def argv(self, *args: str | Path) -> Command:
        """A git command for a remedy, which runs here from any folder."""
        named = ["--git-dir=."] if self._is_named else []
        return argv("git", "-C", self.path, *named, *args)

    def argv_without_editor(self, *args: str) -> Command:
        """By the variable, because it outranks every other way of naming an editor."""
        return ("env", "GIT_EDITOR=true", *self.argv(*args))

    def command(self, *args: str | Path) -> str:
        """The same, for mention in a sentence."""
        return command(*self.argv(*args))

    @cached_property
    def git_dir(self) -> Path:
        link = self.path / ".git"
        if link.is_file():
            return (self.path / _path_in(link).removeprefix("gitdir: ")).resolve()
        return link if os.path.lexists(link) else self.path

    @cached_property
    def common_dir(self) -> Path:
        link = self.git_dir / "commondir"
        if link.is_file():
            return (self.git_dir / _path_in(link)).resolve()
        return self.git_dir

    @property
    def linked(self) -> bool:
        return self.git_dir != self.common_dir

    @property
    def bare(self) -> bool:
        return self.git_dir == self.path

    @cached_property
    def settings(self) -> list[tuple[str, str]]:
        """The config in git's order, in which a key can come several times."""
        return self.git.settings("--list")

    @cached_property
    def config(self) -> dict[str, str]:
        return dict(self.settings)

    @cached_property
    def remotes(self) -> dict[str, str]:
        """Each remote's URL as it was typed. Of several, git fetches from the first."""
        urls: dict[str, str] = {}
        for key, value in self.settings:
            if named := re.fullmatch(r"remote\.(.+)\.url", key):
                urls.setdefault(named[1], value)
        return urls

    @cached_property
    def refs(self) -> dict[str, Ref]:
        wanted = (f"refs/{name}" for name in _NAMESPACES)
        done = self.git.call("for-each-ref", f"--format={_REF_FORMAT}", *wanted)
        if re.search(rb"broken ref refs/(heads|landed)/", done.stderr):
            raise LandedError(
                f"{self.path}: {os.fsdecode(done.stderr).strip()}",
                local("find the damage", self.argv("fsck")),
            )
        rows = (row.split("\0") for row in os.fsdecode(done.stdout).split("\0\n")[:-1])
        return {
            name: Ref(oid, target, mark == "*", where)
            for name, oid, target, mark, where in rows
        }

    def under(self, prefix: str) -> dict[str, Oid]:
        return {
            name.removeprefix(prefix): ref.id
            for name, ref in self.refs.items()
            if name.startswith(prefix)
        }

    @cached_property
    def branches(self) -> dict[str, Oid]:
        return self.under(HEADS)

    @cached_property
    def branch(self) -> str | None:
        """The branch checked out here, if it has a commit."""
        heads = (name for name, ref in self.refs.items() if ref.is_head)
        return next((name.removeprefix(HEADS) for name in heads), None)

    @cached_property
    def head(self) -> Oid | None:
        return self.branches[self.branch] if self.branch else self.resolve("HEAD")

    def holder(self, branch: str) -> Path | None:
        """The checkout that has this branch now."""
        ref = self.refs.get(HEADS + branch)
        if not ref or not ref.checked_out_in:
            return None
        if ref.is_head:  # if the git folder is kept apart, git names that instead
            return None if self.bare else self.path
        path = Path(ref.checked_out_in)
        return path if (path / ".git").exists() else None

    def resolve(self, rev: str) -> Oid | None:
        """The commit that rev names. A branch beats a tag of the same name."""
        if "\n" in rev or not rev:
            return None
        names = [rev] if rev == "HEAD" else [HEADS + rev, f"refs/remotes/{rev}", rev]
        return next(filter(None, self._commits_named(names)), None)

    def _commits_named(self, names: Iterable[str]) -> list[Oid | None]:
        asked = as_input(f"{name}^{{commit}}" for name in names)
        answers = self.quiet("cat-file", "--batch-check=%(objectname)", stdin=asked)
        return [
            answer if re.fullmatch("[0-9a-f]+", answer) else None
            for answer in answers.split("\n")
        ]

    def free_branch_name(self, wanted: str) -> str:
        """This name or, if a branch or a folder of branches has it, a numbered one."""
        taken = {*self.branches, *(name.partition("/")[0] for name in self.branches)}
        name, number = wanted, 1
        while name in taken:
            number += 1
            name = f"{wanted}-{number}"
        return name

    def read_reflogs(self, refs: Iterable[str]) -> None:
        """Several logs in one process. Give full names, or HEAD."""
        logs: dict[str, list[ReflogEntry]] = {
            r: [] for r in refs if r not in self._reflogs
        }
        if not logs:
            return
        flags = ("-g", "--no-show-signature", "--ignore-missing", "--stdin")
        asked = as_input(logs)
        shown = self.quiet("log", *flags, "--format=%gD %H %gs", stdin=asked)
        for line in reversed(shown.split("\n")):
            selector, _, rest = line.partition(" ")
            commit, _, why = rest.partition(" ")
            if (ref := selector.rpartition("@{")[0]) in logs:
                logs[ref].append(ReflogEntry(commit, why))
        self._reflogs |= logs

    def reflog(self, ref: str) -> list[ReflogEntry]:
        """Where ref has been, and why it moved there; oldest first."""
        self.read_reflogs([ref])
        return self._reflogs[ref]

    def fork(self, branch: str) -> Oid | None:
        """Where the commits made here on branch begin, if the reflog tells."""
        return reflog.fork_point(self.reflog(HEADS + branch))

    def just_made(self, branch: str, base: str) -> bool:
        """The reflog has nothing but the branch's creation from the base or HEAD."""
        log = self.reflog(HEADS + branch)
        if len(log) != 1:
            return False
        tracking = [f"{remote}/{base}" for remote in self.remotes]
        in_full = [HEADS + base, *(f"refs/remotes/{name}" for name in tracking)]
        return reflog.only_created(log, ["HEAD", base, *tracking, *in_full])

    def only_followed(self, branch: str, base: str) -> bool:
        """It was made from the base, and has moved only to where the base was."""
        moves = self.reflog(HEADS + branch)[1:]
        follows = all(reflog.names(move, base) for move in moves)
        return follows and self.created_from(branch) == base

    def is_where_the_base_was(self, branch: str, base: str) -> bool:
        """Return whether it was made from the base, and has last moved to the base."""
        log = self.reflog(HEADS + branch)
        if not log or self.created_from(branch) != base:
            return False
        last = log[-1]
        tracks_it = self.config.get(f"branch.{branch}.merge") == HEADS + base
        return (
            last.commit == log[0].commit
            or reflog.is_rebase_of_nothing(last)
            or (not last.made_the_commit and reflog.names(last, base))
            or (tracks_it and reflog.is_plain_pull(last))
        )

    def created_from(self, branch: str) -> str | None:
        """The branch that this one was made from, without any remote's name."""
        logs = self.reflog(HEADS + branch), self.reflog("HEAD")
        source = reflog.created_from(branch, *logs) or ""
        source = source.removeprefix(HEADS).removeprefix("refs/remotes/")
        remote, _, rest = source.partition("/")
        return rest if rest and remote in self.remotes else source or None

    def status(self) -> list[FileStatus]:
        return [] if self.bare else status.read(self.quiet)

    def dirty(self) -> list[str]:
        return [file.path for file in self.status()]

    def hidden_edits(self) -> dict[str, str]:
        return {} if self.bare else status.hidden_edits(self.quiet)

    def unfinished(self) -> str | None:
        """The git command that has stopped half-way here, such as `rebase` or `am`."""
        for mark, verb in _UNFINISHED.items():
            if (self.git_dir / mark).exists():
                return verb
        if (self.common_dir / "reftable").is_dir():  # which keeps these two as refs
            marks = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
            for mark, commit in zip(marks, self._commits_named(marks), strict=True):
                if commit:
                    return _UNFINISHED[mark]
        todo = self.git_dir / "sequencer/todo"  # between two commits of a series
        if todo.is_file():
            is_revert = todo.read_bytes().startswith(b"revert")
            return "revert" if is_revert else "cherry-pick"
        return None

    def submodules(self) -> dict[str, str]:
        """Each one's path, by its section of the checkout's `.gitmodules`."""
        if not (self.path / ".gitmodules").is_file():
            return {}
        asked = ("--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
        paths = self.quiet.settings(*asked, ok=(0, 1))
        return {key.removesuffix(".path"): path for key, path in paths}

    def worktrees(self) -> list[Worktree]:
        listed = self.git("worktree", "list", "--porcelain", "-z")
        return [_worktree(record) for record in listed.split("\0\0")[:-1]]


def _worktree(record: str) -> Worktree:
    fields = dict(field.partition(" ")[::2] for field in record.split("\0"))
    head = fields.get("HEAD", "")
    return Worktree(
        Path(fields["worktree"]),
        head if head.strip("0") else None,
        fields.get("branch", "").removeprefix(HEADS) or None,
        "locked" in fields,
    )


def _path_in(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")
