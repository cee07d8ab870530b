"""Putting our hook where git will run it in one repository, and taking it away again.

Where git has hooks in config, pre-push goes there. Otherwise a shim takes the hook's
place, and the hook that was there is kept beside it. If `core.hooksPath` names a
folder that is tracked, generated or shared, we leave that folder alone and redirect.
"""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from landed.hooks.install import in_config, managers, scripts
from landed.hooks.install.redirect import HooksPathSetting, Redirect
from landed.hooks.push.chain import KEPT_SUFFIX, is_shim
from landed.orchestrator.state.files import read_or_empty
from landed.verify.git.repo import Repo

OWN_FOLDER = "landed-hooks"


def folder_in_use(repo: Repo) -> Path:
    """Return the folder in which git looks for this checkout's hooks."""
    return Path(repo.git("rev-parse", "--path-format=absolute", "--git-path", "hooks"))


def hooks_folder(repo: Repo) -> Path:
    """Return the checkout's hooks folder, looking past a user-wide redirect.

    After an install for the user, that is the folder that hooks are passed on to.
    """
    return _folder_and_setting(repo)[0]


def _folder_and_setting(repo: Repo) -> tuple[Path, HooksPathSetting]:
    """Return the checkout's hooks folder, and the `core.hooksPath` that names it.

    Under a user-wide redirect, both are as they would be without it.
    """
    folder = folder_in_use(repo)
    redirect = Redirect.read(folder)
    if not (redirect and redirect.for_user):
        return folder, HooksPathSetting.read(repo.git)
    if not redirect.before.value:
        return repo.common_dir / "hooks", redirect.before
    return repo.path / os.path.expanduser(redirect.before.value), redirect.before


def shim_path(folder: Path, hook: str) -> Path:
    """Return where our shim belongs: `<hook>`, or `<hook>.legacy` under a manager.

    pre-commit and prek run `<hook>.legacy` with git's full input, and keep it.
    """
    if managers.manager_that_runs_legacy(folder / hook):
        return folder / f"{hook}.legacy"
    return folder / hook


def install(repo: Repo, hook: str) -> Path | str:
    """Install our hook in a repository, so that any existing hook still runs.

    Return the shim's path or, for a hook in git's config, a phrase that says where.
    """
    folder, setting = _folder_and_setting(repo)
    if _belongs_in_config(repo, hook, folder):
        return f"{in_config.install(repo.git, '--local')} of {repo.path}"
    if redirect := Redirect.read(folder):
        return redirect.install(repo.git, hook)
    if not _is_ours_to_change(repo, folder, setting):
        git_dir = repo.git_dir if setting.scope == "worktree" else repo.common_dir
        return Redirect(git_dir / OWN_FOLDER, setting).install(repo.git, hook)

    folder.mkdir(exist_ok=True)
    file, kept = shim_path(folder, hook), folder / (hook + KEPT_SUFFIX)
    if os.path.lexists(file) and not is_shim(file):
        keep_copy(file, kept)
    scripts.write_shim(file, hook, f'"${{0%/*}}/{kept.name}"')
    return file


def keep_copy(hook: Path, kept: Path) -> None:
    """Copy an existing hook to `kept`, and set aside a different file found there.

    It is copied so that it goes on running until the shim has taken its place.
    """
    draft = kept.with_name(f"{kept.name}.tmp")
    draft.unlink(missing_ok=True)
    try:
        shutil.copy2(hook, draft, follow_symlinks=False)
        if os.path.lexists(kept) and read_or_empty(kept) != read_or_empty(hook):
            scripts.set_aside(kept)  # another tool has replaced our shim since
        draft.replace(kept)
    finally:
        draft.unlink(missing_ok=True)


def _belongs_in_config(repo: Repo, hook: str, folder: Path) -> bool:
    """Return whether to install the hook in git's config, and not as a file.

    That is so for pre-push, if this git reads hooks there and `folder` has no shim for
    it. An older git would ignore the entry, so a shim that is in use stays one. So does
    pre-receive: the git that serves a push need not be the one on our PATH.
    """
    if hook != "pre-push" or is_shim(shim_path(folder, hook)):
        return False
    return in_config.is_supported(repo.git)


def _is_ours_to_change(repo: Repo, folder: Path, setting: HooksPathSetting) -> bool:
    """Return whether we may write into the hooks folder, and need no redirect.

    We may write into git's default one, and into one that the repository's own config
    names by an absolute path, unless that is in a working tree.
    """
    if not setting.scope:
        return True
    if setting.scope not in ("local", "worktree"):
        return False
    if not (os.path.isabs(setting.value) and folder.is_dir()):
        return False
    in_a_checkout = any(folder.is_relative_to(tree.path) for tree in repo.worktrees())
    return folder.is_relative_to(repo.common_dir) or not in_a_checkout


def uninstall(repo: Repo) -> list[Path | str]:
    """Remove our hooks from a repository, and put back what they replaced.

    Return where ours were: the shims' paths, or a phrase for git's config.
    """
    removed: list[Path | str] = [*in_config.uninstall(repo.git, "--local")]
    # The last two are for a redirect that was cut short while git did not use it.
    own = (git_dir / OWN_FOLDER for git_dir in (repo.git_dir, repo.common_dir))
    for folder in (hooks_folder(repo), *own):
        if redirect := Redirect.read(folder):
            removed += redirect.uninstall(repo.git)
    for folder in (hooks_folder(repo), repo.common_dir / "hooks"):
        for hook in ("pre-push", "pre-receive"):
            removed += remove_shims(folder, hook)
    return removed


def remove_shims(
    folder: Path, hook: str, is_ours: Callable[[Path], bool] = is_shim
) -> list[Path]:
    """Replace our shims by the hook that was kept, or delete them, and list them.

    A hook manager may have renamed ours.
    """
    names = (hook, f"{hook}.legacy", f"{hook}.old")
    shims = [folder / name for name in names if is_ours(folder / name)]
    kept = folder / (hook + KEPT_SUFFIX)
    for shim in shims:
        if os.path.lexists(kept):
            kept.replace(shim)
        else:
            shim.unlink()
    if kept.is_file() and read_or_empty(kept) == read_or_empty(shim_path(folder, hook)):
        kept.unlink()  # the copy that an interrupted install left
    return shims
