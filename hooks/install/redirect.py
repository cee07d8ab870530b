"""Pointing `core.hooksPath` at a folder of our own, which passes every hook on.

We do that where the folder that git uses is not ours to change, and for all of a
user's repositories at once where git has no hooks in config.
"""

import json
import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from landed.hooks.install import scripts
from landed.hooks.push.chain import SIGNATURE, is_shim
from landed.orchestrator.state import files
from landed.orchestrator.state.files import read_or_empty
from landed.verify.git.run import Git
from landed.verify.support.errors import LandedError

_RECORD = "landed.json"
_VERSION = 1
_DEFAULT_HOOKS_FOLDER = '"$(git rev-parse --git-common-dir 2>/dev/null)/hooks"'

# Passed on even while absent, in case they appear. Not push-to-checkout, as git acts
# differently merely because it exists.
_USUAL_HOOKS = """
    applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit
    prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge
    pre-push pre-auto-gc post-rewrite sendemail-validate pre-receive update
    post-receive post-update
"""
# These are rare, and some run at every change of a ref or the index. They are passed
# on unseen only where we cannot look for them.
_RARE_HOOKS = """
    reference-transaction post-index-change proc-receive p4-changelist
    p4-prepare-changelist p4-post-changelist p4-pre-submit
"""


class HooksPathSetting(NamedTuple):
    """The value of `core.hooksPath`, and the scope of the config that sets it.

    Both are empty if it is not set. The field names are stored in `landed.json`.
    """

    scope: str
    value: str

    @classmethod
    def read(cls, git: Git) -> "HooksPathSetting":
        """Return the `core.hooksPath` that is in force for this git."""
        output = git("config", "--show-scope", "--get", "core.hooksPath", ok=(0, 1))
        scope, _, value = output.partition("\t")
        return cls(scope, value)


class Redirect(NamedTuple):
    """A hooks folder of ours that `core.hooksPath` names, and what it named before."""

    folder: Path  # ours
    before: HooksPathSetting
    for_user: bool = False  # it serves all of the user's repositories

    @classmethod
    def read(cls, folder: Path) -> "Redirect | None":
        """Return the redirect that a folder's `landed.json` records, or None if none.

        Raise if that file is damaged, or from a newer release.
        """
        file = folder / _RECORD
        if not file.is_file():
            return None
        try:
            record = json.loads(file.read_bytes())
            if record["version"] > _VERSION:
                raise LandedError(f"a newer landed wrote {file}", "upgrade landed")
            before = HooksPathSetting(str(record["scope"]), str(record["value"]))
        except (ValueError, LookupError, TypeError):
            raise LandedError(
                f"{file} is damaged, and with it what core.hooksPath was before",
                f"set core.hooksPath as it was, or unset it, and delete {folder}, "
                "whose scripts name the folder that they pass hooks on to",
            ) from None
        return cls(folder, before, record.get("for_user", False))

    @property
    def _scope(self) -> str:
        """Return the config scope in which we set `core.hooksPath`.

        That is "global" for the user, "worktree" if it was set there, and else "local".
        """
        if self.for_user:
            return "global"
        return "worktree" if self.before.scope == "worktree" else "local"

    @property
    def target(self) -> str:
        """Return shell text for the folder to which hooks are passed on."""
        former = os.path.expanduser(self.before.value)
        return shlex.quote(former) if former else _DEFAULT_HOOKS_FOLDER

    def install(self, git: Git, hook: str) -> Path:
        """Fill our folder, point `core.hooksPath` at it, and return the shim's path.

        `hook` gets our shim, and the other hooks get scripts that only pass them on.
        """
        former, target = os.path.expanduser(self.before.value), self.target
        self.folder.mkdir(parents=True, exist_ok=True)
        record = {"version": _VERSION, **self.before._asdict()}
        record["for_user"] = self.for_user
        files.replace(self.folder / _RECORD, json.dumps(record).encode())
        for name in self._hooks_to_pass_on(git.path / former):
            file = self.folder / name
            if name == hook and file.exists() and SIGNATURE not in read_or_empty(file):
                scripts.set_aside(file)  # another tool has replaced our shim
            if name == hook or is_shim(file):
                scripts.write_shim(file, name, f"{target}/{name}", self.for_user)
            elif SIGNATURE in read_or_empty(file) or not file.exists():
                scripts.write_forwarder(file, target)
        git("config", f"--{self._scope}", "core.hooksPath", str(self.folder))
        return self.folder / hook

    def _hooks_to_pass_on(self, former: Path) -> set[str]:
        """Return the names of the hooks that our folder needs a script for.

        They are the usual hooks, and those in `former`, which `core.hooksPath` named
        before. If it was not set, they are the usual and the rare ones.
        """
        usual = set(_USUAL_HOOKS.split())
        if not self.before.value:
            return usual | set(_RARE_HOOKS.split())
        present = (file.name for file in former.glob("*"))
        return usual | {name for name in present if re.fullmatch(r"\w+(-\w+)+", name)}

    def uninstall(self, git: Git) -> list[Path]:
        """Put `core.hooksPath` back, delete our files, and list the deleted shims."""
        git_config = ("config", f"--{self._scope}")
        in_force = git(*git_config, "--get", "core.hooksPath", ok=(0, 1))
        if in_force and (git.path / in_force).resolve() == self.folder.resolve():
            if self.before.scope == self._scope:
                git(*git_config, "core.hooksPath", self.before.value)
            else:
                git(*git_config, "--unset", "core.hooksPath")
        ours = [
            file for file in self.folder.iterdir() if SIGNATURE in read_or_empty(file)
        ]
        shims = [file for file in ours if is_shim(file)]
        for file in (*ours, self.folder / _RECORD):
            file.unlink()
        if not any(self.folder.iterdir()):  # another tool may have put a hook here
            self.folder.rmdir()
        return shims
