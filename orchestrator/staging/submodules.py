"""Checking out the submodules that a commit in staging records."""

from collections.abc import Sequence
from pathlib import Path

from landed.orchestrator.state import files
from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.run import Git, GitFailed, Oid
from landed.verify.remote import cloning
from landed.verify.remote.remote import Remote


def update(git: Git, user_checkouts: Sequence[Path]) -> None:
    """Bring each submodule under `git` to its recorded commit, recursively.

    A commit comes from one of the user's checkouts if it can, and else from its URL. A
    submodule that cannot be had, and that the user has not checked out either, stays
    empty: it may be one to which they have no access.
    """
    git = git.with_env(GIT_LITERAL_PATHSPECS="1")
    for section, path in Repo(git.path).submodules().items():
        commit = _recorded_commit(git, path)
        if not commit:
            continue
        copies = list(filter(is_repo, (folder / path for folder in user_checkouts)))
        try:
            _update_or_clone_again(git, section, path, commit, copies)
        except GitFailed:
            if copies:
                raise
        if is_repo(git.path / path):
            ceiling = {"GIT_CEILING_DIRECTORIES": str((git.path / path).parent)}
            inner = Git(git.path / path, {**git.env, **ceiling}, git.remedy)
            inner("clean", "-q", "-ffd")
            update(inner, copies)


def _recorded_commit(git: Git, path: str) -> Oid | None:
    """Return the commit that the index has for the submodule at this path.

    Return None if there is no submodule, or if a sparse checkout leaves it out.
    """
    match git("ls-files", "-st", "--", path).split():
        case ["H", "160000", commit, *_]:  # a gitlink that is not marked skip-worktree
            return commit
    return None


def _update_or_clone_again(
    git: Git, section: str, path: str, commit: Oid, copies: Sequence[Path]
) -> None:
    """Check out a submodule's commit. If that fails, delete it and clone it anew.

    `section` is its section of `.gitmodules`, and `copies` are the user's checkouts of
    it, which may have the commit.
    """
    source = next((copy for copy in copies if Repo(copy).resolve(commit)), None)
    if is_repo(git.path / path):
        try:
            _check_out_submodule(git, section, path, commit, source)
            return
        except GitFailed:
            files.delete(git.path / path)
    modules = Repo(git.path).git_dir / "modules"
    its_git_dir = (modules / section.removeprefix("submodule.")).resolve()
    if its_git_dir.is_relative_to(modules.resolve()):  # a commit chose that name
        files.delete(its_git_dir)
    (git.path / path).mkdir(exist_ok=True)
    _check_out_submodule(git, section, path, commit, source)


def _check_out_submodule(
    git: Git, section: str, path: str, commit: Oid, source: Path | None
) -> None:
    """Run `git submodule update` for one submodule, from `source` or else its URL."""
    if source:
        git = git.with_config(f"{section}.url={source}", "protocol.file.allow=always")
        if is_repo(git.path / path) and not Repo(git.path / path).resolve(commit):
            Remote(Repo(git.path / path), str(source)).fetch(commit)
    else:
        git("submodule", "sync", "--quiet", "--", path)
    cloning.update_submodule(git, path, "--init", "--force", "--checkout")
