"""Work inside submodules, which no commit of the parent has to know of."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from landed.verify.git.repo import HEADS, Repo, is_repo
from landed.verify.judge.tips import Tip
from landed.verify.support.errors import LandedError


def under(checkouts: Iterable[Path]) -> Iterator[Path]:
    """Those that are checked out, and theirs in turn."""
    for checkout in checkouts:
        try:
            declared = Repo(checkout).submodules().values()
        except LandedError:  # one damaged file must not end the audit
            continue
        paths = {(checkout / path).resolve() for path in declared}
        inside = sorted(p for p in paths if checkout in p.parents and is_repo(p))
        yield from inside
        yield from under(inside)


def is_own_work(repo: Repo, tip: Tip) -> bool:
    """Not just where the parent, or a fetch, has put one of its refs."""
    is_a_branch = tip.is_branch_of(repo)
    log = repo.reflog(HEADS + tip.name if is_a_branch else "HEAD")
    if any(move.made_the_commit and move.commit == tip.commit for move in log):
        return True
    if tip.commit == repo.head and not is_a_branch:
        return False
    return bool(repo.quiet("rev-list", "-1", tip.commit, "--not", "--remotes"))
