"""Installing pre-push once, for all of a user's repositories."""

import os
from collections.abc import Iterator
from pathlib import Path

from landed.hooks.install import in_config
from landed.hooks.install.redirect import HooksPathSetting, Redirect
from landed.verify.git.run import Git, environment

_LIMITS = (
    "note: this sets core.hooksPath, and each repository's own hooks still run. "
    "A repository that sets core.hooksPath itself needs `landed hooks install`, "
    "and pre-commit will not install its hooks while it is set."
)


def global_git() -> Git:
    """Return a git that is in no repository, and so reads only the user's config."""
    return Git(Path("/"), environment({"GIT_DIR": os.devnull}))


def installed_redirect() -> Redirect | None:
    """Return our redirect if the user's `core.hooksPath` names one, else None."""
    value = HooksPathSetting.read(global_git()).value
    return Redirect.read(Path(value)) if value else None


def _own_folder() -> Path:
    """Return the folder for our user-wide hooks, `~/.config/landed/hooks`."""
    config_home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config_home, "landed/hooks")


def install() -> Iterator[str]:
    """Install pre-push for all of the user's repositories, and yield what to print."""
    installed = installed_redirect()
    if not installed and in_config.is_supported(global_git()):
        yield f"installed {in_config.install(global_git(), '--global')}"
        return
    wanted = installed or Redirect(
        _own_folder(), HooksPathSetting.read(global_git()), for_user=True
    )
    yield f"installed {wanted.install(global_git(), 'pre-push')}"
    yield _LIMITS


def uninstall() -> list[Path | str]:
    """Remove the user-wide hook, and list where it was: paths, or a config phrase."""
    installed = installed_redirect() or Redirect.read(_own_folder())
    shims = installed.uninstall(global_git()) if installed else []
    return [*in_config.uninstall(global_git(), "--global"), *shims]
