"""Installing pre-push once, for all of a user's repositories."""

import os
from collections.abc import Iterator
from pathlib import Path

from landed.hooks.install import in_config
from landed.hooks.install.redirect import Redirect, Setting
from landed.verify.git.run import Git, environment

_LIMITS = (
    "note: this sets core.hooksPath, and each repository's own hooks still run. "
    "A repository that sets core.hooksPath itself needs `landed hooks install`, "
    "and pre-commit will not install its hooks while it is set."
)


def git() -> Git:
    """Git in no repository, so that it reads only the user's config."""
    return Git(Path("/"), environment({"GIT_DIR": os.devnull}))


def redirect() -> Redirect | None:
    value = Setting.read(git()).value
    return Redirect.at(Path(value)) if value else None


def _own_folder() -> Path:
    config_home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config_home, "landed/hooks")


def install() -> Iterator[str]:
    """Yields what it did."""
    installed = redirect()
    if not installed and in_config.is_supported(git()):
        yield f"installed {in_config.install(git(), '--global')}"
        return
    wanted = installed or Redirect(_own_folder(), Setting.read(git()), for_user=True)
    yield f"installed {wanted.install(git(), 'pre-push')}"
    yield _LIMITS


def uninstall() -> list[Path | str]:
    """Returns where our hooks were."""
    installed = redirect() or Redirect.at(_own_folder())
    shims = installed.uninstall(git()) if installed else []
    return [*in_config.uninstall(git(), "--global"), *shims]
