"""Which commits `landed restack` may leave out: those that have landed, or are kept."""

from collections.abc import Sequence

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid, encode_lines
from landed.verify.git.store import Store
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.records import pins
from landed.verify.remote.choice import upstream_name


def find_lost_commits(
    repo: Repo, store: Store, moving: Sequence[str], left_out: Sequence[Oid], onto: Oid
) -> list[Oid]:
    """List those of `left_out` that nothing keeps, and that have not landed.

    `moving` are the branches that are about to lose them. Parents come first.
    """
    keepers = [f"^{commit}" for commit in _keepers(repo, moving)]
    asked = encode_lines([*left_out, f"^{onto}", *keepers])
    walk = ("rev-list", "--ignore-missing", "--stdin")
    unreached = set(store.git(*walk, stdin=asked).split())
    lost = [commit for commit in left_out if commit in unreached]
    if not lost:
        return []
    with RepoState.for_path(repo.path) as state:
        for target in dict.fromkeys([onto, *state.destination.known_tips]):
            lost = _unlanded_commits(state, moving, lost, target)
    return lost


def _keepers(repo: Repo, moving: Sequence[str]) -> list[Oid]:
    """List the tips of the other branches, the tags, and the work that was given up.

    A moving branch's copy on a remote is no keeper, as the next push replaces it.
    """
    pushed_as = set(moving)
    if repo.config.get("push.default") == "upstream":
        pushed_as.update(upstream_name(repo, name) for name in moving)
    replaced = {HEADS + name for name in moving}
    for remote in repo.remotes:
        replaced.update(f"refs/remotes/{remote}/{name}" for name in pushed_as)
    tips = [
        ref.id
        for name, ref in repo.refs.items()
        if name.startswith((HEADS, "refs/tags/", "refs/remotes/"))
        and name not in replaced
    ]
    return tips + [pin.commit for pin in pins.list_repository_pins(repo, "abandoned")]


def _unlanded_commits(
    state: RepoState, moving: Sequence[str], commits: list[Oid], target: Oid
) -> list[Oid]:
    """List those of the commits that are not proved to have landed in the target.

    They may have landed with all that is under them, as a range, or one by one.
    """
    if not commits:
        return []
    judge, store = state.judge, state.store

    def has_landed(last: Oid, since: Oid | None) -> bool:
        """Return whether the work that ends at `last` has landed."""
        return judge.prove(Tip(Role.BRANCH, "", last, since), target).ok

    def above(last: Oid) -> list[Oid]:
        """List those of the commits that `last` does not have."""
        rest = set(store.commits(commits[-1], [last]))
        return [commit for commit in commits if commit in rest]

    if has_landed(commits[-1], None):
        return []
    # This is the proof on which the remedy of a check rests.
    for name in moving:
        finding = judge.prove(Tip(Role.BRANCH, name, state.repo.branches[name]), target)
        if finding.landed_up_to:
            commits = above(finding.landed_up_to)
        if not commits:
            return []
    if has_landed(commits[-1], store.first_parent(commits[0])):
        return []
    return [each for each in commits if not has_landed(each, store.first_parent(each))]
