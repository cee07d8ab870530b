"""Would git really run our hook in this checkout, and if not, why?"""

import os
from pathlib import Path
from typing import NamedTuple

from landed.hooks.install import in_config, managers, scripts, shims, user_wide
from landed.hooks.install.redirect import Redirect
from landed.hooks.push.chain import is_shim
from landed.orchestrator.state.files import text_of
from landed.verify.git.repo import Repo
from landed.verify.git.run import Git
from landed.verify.support.remedy import (
    Command,
    Remedy,
    argv,
    first_remedy_of,
    local,
    remedy_keys,
)


class Health(NamedTuple):
    checkout: Path
    hook: str
    runs: bool
    detail: str
    remedies: tuple[Remedy, ...] = ()
    todo: tuple[str, ...] = ()  # what only the user can do

    @property
    def remedy(self) -> str:
        return first_remedy_of(self.remedies)

    def as_json(self) -> dict[str, object]:
        return {**self._asdict(), **remedy_keys(self.remedies)}


class _State(NamedTuple):
    runs: bool
    detail: str
    remedy: Remedy | None = None  # if installing again is not the cure

    def of(self, checkout: Path, hook: str, install: Command) -> Health:
        remedy = self.remedy or local("install the hook", install)
        remedies = () if self.runs else (remedy,)
        return Health(checkout, hook, self.runs, self.detail, remedies)


_ABSENT = _State(False, "not installed")
_INSTALL_FOR_USER = argv("landed", "hooks", "install", "--global")


def of_repository(repo: Repo) -> list[Health]:
    """Each linked worktree can have a hooks folder of its own."""
    others = [] if repo.linked else [tree.path for tree in repo.worktrees()[1:]]
    checkouts = [repo, *(Repo(path) for path in others if path.exists())]
    found = [_examine(each, "pre-push") for each in checkouts if not each.bare]
    if repo.bare or is_shim(shims.hooks_folder(repo) / "pre-receive"):
        found.append(_examine(repo, "pre-receive"))
    return found


def of_user() -> Health:
    state = _in_config(user_wide.git()) or _ABSENT
    if not state.runs and (redirect := user_wide.redirect()):
        state = _of_shim(redirect.folder / "pre-push")
    return state.of(Path.home(), "pre-push", _INSTALL_FOR_USER)


def _examine(repo: Repo, hook: str) -> Health:
    install = argv("landed", "hooks", "install", repo.path)
    if hook == "pre-receive":
        return _as_a_file(repo, hook).of(repo.path, hook, (*install, "--pre-receive"))
    ways = (
        _for_the_user(repo),
        _in_config(repo.git),
        _as_a_file(repo, hook),
        _through_anothers_config(repo),
    )
    states = [state for state in ways if state]
    best = next((state for state in states if state.runs), states[0])
    return best.of(repo.path, hook, install)


def _for_the_user(repo: Repo) -> _State | None:
    redirect = Redirect.at(shims.folder_in_use(repo))
    if not (redirect and redirect.for_user):
        return None
    remedy = local("install the hook again", _INSTALL_FOR_USER)
    return _of_shim(redirect.folder / "pre-push")._replace(remedy=remedy)


def _in_config(git: Git) -> _State | None:
    section = in_config.SECTION
    script = git("config", "--get", f"{section}.command", ok=(0, 1))
    if not (script and git("config", "--get", f"{section}.event", ok=(0, 1))):
        return None
    if not in_config.is_supported(git):
        return _State(False, f"this git is too old to read {section} in its config")
    if git("config", "--type=bool", f"{section}.enabled", ok=(0, 1)) == "false":
        remedy = Remedy(f"remove {section}.enabled from git's config")
        return _State(False, f"{section}.enabled is false", remedy)
    return _of_script(script, f"{section} in git's config")


def _through_anothers_config(repo: Repo) -> _State | None:
    route = managers.route_through_config(repo.path, repo.config)
    return _State(True, route) if route and in_config.is_supported(repo.git) else None


def _as_a_file(repo: Repo, hook: str) -> _State:
    folder = shims.hooks_folder(repo)
    file, shim = folder / hook, shims.place_for(folder, hook)
    if not file.is_file():
        if folder == repo.common_dir / "hooks":
            return _ABSENT
        why = f"core.hooksPath sends git to {folder}, which has no {hook}"
        return _State(False, why)
    for each in (file, shim):
        if each.exists() and not os.access(each, os.X_OK):
            remedy = local("make it executable", argv("chmod", "+x", each))
            return _State(False, f"{each} is not executable", remedy)
    if is_shim(shim):
        return _of_shim(shim)
    if route := managers.route_to_us(repo.path, file):
        return _State(True, route)
    return _State(False, f"{file} is another tool's hook, and does not call ours")


def _of_shim(shim: Path) -> _State:
    if not (is_shim(shim) and os.access(shim, os.X_OK)):
        return _State(False, f"{shim} has been replaced, or is not executable")
    return _of_script(text_of(shim), str(shim))


def _of_script(script: str, where: str) -> _State:
    if gone := scripts.missing_program(script):
        return _State(False, f"its program is gone, so it refuses every push: {gone}")
    return _State(True, where)
