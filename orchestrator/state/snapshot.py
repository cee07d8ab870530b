"""The covered repos as they are at one moment. Whoever changes one reads it again."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.slot.slot import Slot

Snapshot = Mapping[str, RepoState]


@contextmanager
def read(slot: Slot) -> Iterator[Snapshot]:
    with ExitStack() as stack:
        members = (each._replace(repo=Repo(each.repo.path)) for each in slot.covered)
        yield {
            member.name: stack.enter_context(RepoState(slot, member))
            for member in members
        }


def originals(repos: Snapshot) -> list[Path]:
    """Their common git folders, in the order in which every close locks them."""
    return sorted({each.original.common_dir.resolve() for each in repos.values()})


def is_published(repo_state: RepoState) -> bool:
    """The last hop has the work, whether or not the original has."""
    tip, target = repo_state.tip_to_land, repo_state.destination.places[-1].tip
    return tip is not None and repo_state.judge.accepts(
        repo_state.judge.prove(tip, target)
    )


def _tips(repos: Iterable[RepoState]) -> Iterator[tuple[str, RepoState, Tip]]:
    for repo_state in repos:
        for tip in repo_state.branch_tips:
            if tip.role is not Role.OTHER:
                yield f"{repo_state.member.name}:{tip.name}", repo_state, tip


def tips(repos: Iterable[RepoState]) -> dict[str, Oid]:
    """Where the work stands. Stamps and other empty commits do not move it."""
    return {
        key: repo_state.store.past_empty(tip.commit)
        for key, repo_state, tip in _tips(repos)
    }


def has_moved(repos: Iterable[RepoState], since: Mapping[str, Oid]) -> bool:
    """A base branch that only caught up with the destination has not."""
    return any(
        since.get(key) != repo_state.store.past_empty(tip.commit)
        and (tip.role is Role.BRANCH or not repo_state.judge.has_landed(tip))
        for key, repo_state, tip in _tips(repos)
    )
