"""Telling whether git would really run our hook in a checkout, and if not, why."""

import os
from pathlib import Path
from typing import NamedTuple

from landed.hooks.install import in_config, managers, scripts, shims, user_wide
from landed.hooks.install.redirect import Redirect
from landed.hooks.push.chain import is_shim
from landed.orchestrator.state.files import read_or_empty
from landed.verify.git.repo import Repo
from landed.verify.git.run import Git
from landed.verify.support.remedy import (
    Command,
    Remedy,
    argv,
    format_first_remedy,
    local,
    remedy_keys,
)


class HookHealth(NamedTuple):
    """Whether one hook would run: a row of `landed hooks status`.

    The field names are keys of its JSON.
    """

    checkout: Path
    hook: str
    runs: bool
    detail: str  # where the hook is, or why it would not run
    remedies: tuple[Remedy, ...] = ()
    todo: tuple[str, ...] = ()  # what only the user can do

    @property
    def remedy(self) -> str:
        """Return the first remedy as one line, or "" if there is none."""
        return format_first_remedy(self.remedies)

    def as_json(self) -> dict[str, object]:
        """Return the row as `landed hooks status --json` gives it."""
        return {**self._asdict(), **remedy_keys(self.remedies)}


class _HookState(NamedTuple):
    """Whether git would run our hook as it is installed in one particular manner."""

    runs: bool
    detail: str
    remedy: Remedy | None = None  # if installing again would not help

    def report(self, checkout: Path, hook: str, install: Command) -> HookHealth:
        """Return this state as a status row, with a remedy if the hook does not run.

        The remedy is the state's own, or else the command `install`.
        """
        remedy = self.remedy or local("install the hook", install)
        remedies = () if self.runs else (remedy,)
        return HookHealth(checkout, hook, self.runs, self.detail, remedies)


_ABSENT = _HookState(False, "not installed")
_INSTALL_FOR_USER = argv("landed", "hooks", "install", "--global")


def examine_repository(repo: Repo) -> list[HookHealth]:
    """List a status row for pre-push in each checkout, and for any pre-receive.

    A main checkout brings its linked worktrees, as each can have a hooks folder of its
    own. pre-receive is wanted in a bare repository, and where our shim for it is.
    """
    checkouts = [repo]
    if not repo.linked:
        _, *linked = repo.worktrees()
        checkouts += [Repo(tree.path) for tree in linked if tree.path.exists()]
    found = [_examine_hook(each, "pre-push") for each in checkouts if not each.bare]
    if repo.bare or is_shim(shims.hooks_folder(repo) / "pre-receive"):
        found.append(_examine_hook(repo, "pre-receive"))
    return found


def examine_user() -> HookHealth:
    """Return the status row of the pre-push hook for all of a user's repositories."""
    state = _state_of_config_entry(user_wide.global_git()) or _ABSENT
    if not state.runs and (redirect := user_wide.installed_redirect()):
        state = _state_of_shim(redirect.folder / "pre-push")
    return state.report(Path.home(), "pre-push", _INSTALL_FOR_USER)


def _examine_hook(repo: Repo, hook: str) -> HookHealth:
    """Return the status row of our hook in a checkout, however it is installed.

    pre-push runs if any one manner of installing it works. If none does, the row gives
    the fault of the user-wide shim, the config entry or the hook file: the first of
    those that applies.
    """
    install = argv("landed", "hooks", "install", repo.path)
    if hook == "pre-receive":
        state = _state_of_hook_file(repo, hook)
        return state.report(repo.path, hook, (*install, "--pre-receive"))
    candidates = (
        _state_of_user_redirect(repo),
        _state_of_config_entry(repo.git),
        _state_of_hook_file(repo, hook),
        _state_through_other_config_hook(repo),
    )
    states = [state for state in candidates if state]
    best = next((state for state in states if state.runs), states[0])
    return best.report(repo.path, hook, install)


def _state_of_user_redirect(repo: Repo) -> _HookState | None:
    """Return the state of the user-wide pre-push shim: it runs, or why it does not.

    Return None if this repository's `core.hooksPath` is not our user-wide folder.
    """
    redirect = Redirect.read(shims.folder_in_use(repo))
    if not (redirect and redirect.for_user):
        return None
    remedy = local("install the hook again", _INSTALL_FOR_USER)
    return _state_of_shim(redirect.folder / "pre-push")._replace(remedy=remedy)


def _state_of_config_entry(git: Git) -> _HookState | None:
    """Return the state of `hook.landed` in git's config, or None if it is unset."""
    section = in_config.SECTION
    script = git("config", "--get", f"{section}.command", ok=(0, 1))
    if not (script and git("config", "--get", f"{section}.event", ok=(0, 1))):
        return None
    if not in_config.is_supported(git):
        return _HookState(False, f"this git is too old to read {section} in its config")
    if git("config", "--type=bool", f"{section}.enabled", ok=(0, 1)) == "false":
        remedy = Remedy(f"remove {section}.enabled from git's config")
        return _HookState(False, f"{section}.enabled is false", remedy)
    return _state_of_script(script, f"{section} in git's config")


def _state_through_other_config_hook(repo: Repo) -> _HookState | None:
    """Return a running state if another hook in git's config calls ours, else None."""
    description = managers.how_config_hook_calls_us(repo.path, repo.config)
    if description and in_config.is_supported(repo.git):
        return _HookState(True, description)
    return None


def _state_of_hook_file(repo: Repo, hook: str) -> _HookState:
    """Return a state that runs if the hooks folder's file is our shim or calls us."""
    folder = shims.hooks_folder(repo)
    file, shim = folder / hook, shims.shim_path(folder, hook)
    if not file.is_file():
        if folder == repo.common_dir / "hooks":
            return _ABSENT
        why = f"core.hooksPath sends git to {folder}, which has no {hook}"
        return _HookState(False, why)
    for each in (file, shim):
        if each.exists() and not os.access(each, os.X_OK):
            remedy = local("make it executable", argv("chmod", "+x", each))
            return _HookState(False, f"{each} is not executable", remedy)
    if is_shim(shim):
        return _state_of_shim(shim)
    if description := managers.how_hook_calls_us(repo.path, file):
        return _HookState(True, description)
    return _HookState(False, f"{file} is another tool's hook, and does not call ours")


def _state_of_shim(shim: Path) -> _HookState:
    """Return a state that runs if the file is our executable shim, with its program."""
    if not (is_shim(shim) and os.access(shim, os.X_OK)):
        return _HookState(False, f"{shim} has been replaced, or is not executable")
    return _state_of_script(read_or_empty(shim), str(shim))


def _state_of_script(script: str, where: str) -> _HookState:
    """Return a state that runs unless the program that a shim names is gone.

    `where` is only the detail of a state that runs.
    """
    if gone := scripts.missing_program(script):
        return _HookState(
            False, f"its program is gone, so it refuses every push: {gone}"
        )
    return _HookState(True, where)
