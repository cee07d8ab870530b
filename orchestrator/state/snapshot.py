"""The covered repos as they are at one moment. Whoever changes one reads it again."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.slot import depends
from landed.verify.slot.slot import Member, Slot

Snapshot = Mapping[str, RepoState]  # by the repo's name


@contextmanager
def read(slot: Slot) -> Iterator[Snapshot]:
    """Open a fresh state for each covered repo, and close them afterwards."""
    with ExitStack() as stack:
        members = (each._replace(repo=Repo(each.repo.path)) for each in slot.covered)
        yield {
            member.name: stack.enter_context(RepoState(slot, member))
            for member in members
        }


def open_uncovered(slot: Slot, name: str) -> RepoState:
    """Return a fresh state of a repo that the close does not cover, to read its base.

    That is a repo of the slot, or else one of the family that `[depends]` names. Raise
    if there is none of that name.
    """
    if name in slot.repos:
        member = slot.member(name)
        return RepoState(slot, member._replace(repo=Repo(member.repo.path)))
    original = depends.find_repo(slot, name)
    if not original:
        raise depends.unknown_repo_errors(slot, [name])[0]
    its_slot = Slot(original.path)
    its_slot.record = None  # a close that is open there may have chosen another base
    return RepoState(its_slot, Member(name, original, False, None))


def original_git_dirs(repos: Snapshot) -> list[Path]:
    """List the originals' git folders, in the order in which every close locks them.

    Those of the repos' dependents are among them, so that nothing lands in one between
    its tests and our push.
    """
    originals = [each.original for each in repos.values()]
    for slot in {each.slot for each in repos.values()}:
        for name in depends.find_dependents(slot, repos.keys()):
            if original := depends.find_repo(slot, name):
                originals.append(original)
    return sorted({original.common_dir.resolve() for original in originals})


def is_published(repo_state: RepoState) -> bool:
    """Return whether the remote has the work, whether or not the original has.

    Without a remote, it is the original that has to have it.
    """
    tip, last = repo_state.tip_to_land, repo_state.destination.places[-1]
    if tip is None:
        return False
    return repo_state.judge.accepts(repo_state.judge.prove_arrival(tip, last))


def _work_tips(repo_state: RepoState) -> dict[str, Tip]:
    """Return the tips of a repo's work branch and its base, by `repo:branch`."""
    return {
        f"{repo_state.member.name}:{tip.name}": tip
        for tip in repo_state.branch_tips
        if tip.role is not Role.OTHER
    }


def tips(repos: Iterable[RepoState]) -> dict[str, Oid]:
    """Return the commit of each repo's work branch and base, by `repo:branch`.

    Stamps and other empty commits at a tip are skipped, as they do not move the work.
    """
    return {
        key: repo_state.store.skip_empty_commits(tip.commit)
        for repo_state in repos
        for key, tip in _work_tips(repo_state).items()
    }


def has_moved(repos: Iterable[RepoState], since: Mapping[str, Oid]) -> bool:
    """Return whether a branch has moved from the commit that `since` has for it.

    A base branch that only caught up with the destination has not.
    """
    for repo_state in repos:
        for key, tip in _work_tips(repo_state).items():
            if since.get(key) == repo_state.store.skip_empty_commits(tip.commit):
                continue
            if tip.role is Role.BRANCH or not repo_state.judge.has_landed(tip):
                return True
    return False
