"""Finding the original: the repository that a checkout was made from."""

from landed.verify.git.repo import Repo, is_bare, is_repo
from landed.verify.remote.remote import Remote
from landed.verify.slot.location import Location
from landed.verify.support.errors import LandedError


def repository_name(repo: Repo) -> str:
    """Return the name of a checkout's repository, which all of its worktrees share.

    That is the name of the main checkout's folder. A bare repository goes without its
    `.git` or, if it is a hidden folder such as `.bare`, by the folder that it is in.
    """
    if not repo.linked:
        return repo.path.name
    main = Repo(repo.common_dir).path
    if main != repo.common_dir:
        return main.name
    if main.name.startswith("."):
        return main.parent.name
    return main.name.removesuffix(".git")


def find_original(repo: Repo, in_slot: bool) -> Repo:
    """Return the repository that a worktree or a slot's clone was made from.

    Any other repository is its own original. A clone's is the folder that its remote
    `local` names, or else `origin` if that is a checkout. Raise if `local` names a
    folder that is gone.
    """
    if repo.linked:
        main = Repo(repo.common_dir)
        return find_original(main, in_slot=bool(Location(main.path).slot_file))
    if not in_slot:
        return repo
    if "local" in repo.remotes and (path := Remote(repo, "local").folder):
        if not is_repo(path):
            raise LandedError(
                f"the original, {path}, is not there",
                f"put it back, or point the remote local of {repo.path} at it",
            )
        return Repo(path)
    if "origin" in repo.remotes and (path := Remote(repo, "origin").folder):
        is_checkout = is_repo(path) and (not is_bare(path) or path.name == ".git")
        return Repo(path) if is_checkout else repo
    return repo
