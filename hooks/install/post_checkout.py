"""The post-checkout hook, which gives each new worktree the agents' hooks.

`git worktree add` runs it in the new worktree, with zeros for the previous commit. For
any other checkout the script starts no program of ours, unless it has taken the place
of a hook that needs its own name back. Only that other hook can make it fail.
"""

import os
import re
import shlex
from pathlib import Path

from landed.hooks.agents.entries import hook_program
from landed.hooks.install import in_config, scripts, shims
from landed.hooks.install.redirect import Redirect
from landed.hooks.push.chain import KEPT_SUFFIX, would_run
from landed.orchestrator.state import files
from landed.verify.git.repo import Repo

_HOOK = "post-checkout"
_SECTION = "hook.landed-worktrees"  # in git's config, from git 2.54 on
_SIGNATURE = "# landed post-checkout hook, format 1."
_SCRIPT = """\
{signature} `landed hooks uninstall` removes it.
program={program}
[ -x "$program" ] || program=$(command -v landed-hook) || program=
case $1 in
    *[!0]*) ;;
    *) if [ -f .git ] && [ -n "$program" ]; then "$program" new-worktree || :; fi ;;
esac
"""
_FIND_NEXT_HOOK = 'hook={hook}\n[ -x "$hook" ] || exit 0\n'
_RUN_UNDER_ITS_OLD_NAME = (
    '"$program" chain 2>/dev/null && exec "$program" chain "$hook" "$@"\n'
)
_RUN_NEXT_HOOK = 'exec "$hook" "$@"\n'
_SHELL_SCRIPT = re.compile(r"#!\S*/(env )?(ba|da)?sh\b")
# A shell script's own name, or a file that it sources, which may use that name.
_USE_OF_OWN_NAME = re.compile(r"\$\{?0|BASH_|(^|\s|;)(\.|source)\s")


def install(repo: Repo) -> Path | str:
    """Install the hook, so that any existing one still runs, and return where it is.

    Call it after `shims.install`, which sees to it that the folder is ours to change.
    """
    program = shlex.quote(str(hook_program()))
    script = _SCRIPT.format(signature=_SIGNATURE, program=program)
    folder = shims.hooks_folder(repo)
    file = shims.shim_path(folder, _HOOK)
    if in_config.is_supported(repo.git) and not _is_ours(file):
        command = f"{script}:"  # git puts the hook's arguments after it
        repo.git("config", "--local", "--replace-all", f"{_SECTION}.command", command)
        repo.git("config", "--local", "--replace-all", f"{_SECTION}.event", _HOOK)
        return f"{_SECTION} in git's local config of {repo.path}"

    is_in_the_way = os.path.lexists(file) and not _is_ours(file)
    if is_in_the_way and not scripts.is_forwarder(file):
        shims.keep_copy(file, folder / (_HOOK + KEPT_SUFFIX))
    script += _lines_that_run_next_hook(folder)
    folder.mkdir(exist_ok=True)
    files.replace(file, os.fsencode(f"#!/bin/sh\n{script}"), 0o755)
    return file


def _lines_that_run_next_hook(folder: Path) -> str:
    """Return the end of the script: it runs the hook that git would run without us."""
    kept, redirect = folder / (_HOOK + KEPT_SUFFIX), Redirect.read(folder)
    if redirect and not os.path.lexists(kept):
        find = _FIND_NEXT_HOOK.format(hook=f"{redirect.target}/{_HOOK}")
        return find + _RUN_NEXT_HOOK
    find = _FIND_NEXT_HOOK.format(hook=f'"${{0%/*}}/{kept.name}"')
    text = files.read_or_empty(kept)
    if _SHELL_SCRIPT.match(text) and not _USE_OF_OWN_NAME.search(text):
        return find + _RUN_NEXT_HOOK  # as for Git LFS's hook
    return find + _RUN_UNDER_ITS_OLD_NAME + _RUN_NEXT_HOOK


def is_installed(repo: Repo) -> bool:
    """Return whether git would run the hook for a new worktree of this repository."""
    if f"{_SECTION}.command" in repo.config and in_config.is_supported(repo.git):
        return True
    file = shims.shim_path(shims.hooks_folder(repo), _HOOK)
    return _is_ours(file) and would_run(file)


def uninstall(repo: Repo) -> list[Path | str]:
    """Remove the hook, put back what it replaced, and list where it was."""
    removed: list[Path | str] = []
    if repo.git("config", "--local", "--get", f"{_SECTION}.command", ok=(0, 1)):
        repo.git("config", "--local", "--remove-section", _SECTION)
        removed.append(f"{_SECTION} in git's local config")
    # Git may have been pointed away from the last two since the hook was installed.
    others = (repo.common_dir / name for name in ("hooks", shims.OWN_FOLDER))
    for folder in (shims.hooks_folder(repo), *others):
        removed += shims.remove_shims(folder, _HOOK, _is_ours)
        redirect = Redirect.read(folder)
        if redirect and not os.path.lexists(folder / _HOOK):
            scripts.write_forwarder(folder / _HOOK, redirect.target)
    return removed


def _is_ours(file: Path) -> bool:
    """Return whether the file is our post-checkout script."""
    return _SIGNATURE in files.read_or_empty(file)
