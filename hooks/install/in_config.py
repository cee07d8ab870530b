"""Our pre-push hook as an entry in git's config, which git reads from 2.54 on.

It takes no file's place, so other tools and `core.hooksPath` cannot disturb it.
"""

import re
from typing import Literal

from landed.hooks.install import scripts
from landed.verify.git.run import Git

# The same in every scope, so that git runs it once however often it is installed.
SECTION = "hook.landed"
_FIRST_GIT_VERSION = (2, 54)

ConfigScope = Literal["--local", "--global"]


def is_supported(git: Git) -> bool:
    """Return whether this git runs hooks that are defined in its config."""
    major, minor, *_ = re.findall(r"\d+", git("version"))
    return (int(major), int(minor)) >= _FIRST_GIT_VERSION


def install(git: Git, scope: ConfigScope) -> str:
    """Write our pre-push hook into git's config, and return a phrase saying where."""
    script = scripts.shim_text("pre-push", "''", for_user=scope == "--global")
    script = script.removeprefix("#!/bin/sh\n")
    git("config", scope, "--replace-all", f"{SECTION}.command", script)
    git("config", scope, "--replace-all", f"{SECTION}.event", "pre-push")
    git("config", scope, "--unset-all", f"{SECTION}.enabled", ok=(0, 5))
    return _describe_entry(scope)


def uninstall(git: Git, scope: ConfigScope) -> list[str]:
    """Remove our hook from git's config. List where it was: one phrase, or none."""
    if not git("config", scope, "--get", f"{SECTION}.command", ok=(0, 1)):
        return []
    git("config", scope, "--remove-section", SECTION)
    return [_describe_entry(scope)]


def _describe_entry(scope: ConfigScope) -> str:
    """Return a phrase such as "hook.landed in git's local config"."""
    return f"{SECTION} in git's {scope.removeprefix('--')} config"
