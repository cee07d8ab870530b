"""The remedies of `landed check` and the audit, for any commit and any target."""

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.judge import lineage
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.revisions import Target
from landed.verify.judge.tips import Role, Tip, stashes
from landed.verify.proof.finding import Finding
from landed.verify.remedies import checkouts, restacking
from landed.verify.remedies.branch_remedies import (
    Remedies,
    close,
    for_a_line,
    for_branch,
    from_the_target,
    into_word,
    is_another_line,
    needs_hands,
    prepared,
    restoring,
    with_caution,
)
from landed.verify.remedies.checkouts import BranchCheckout
from landed.verify.remote import pushing
from landed.verify.remote.remote import Remote
from landed.verify.slot.base import remote_of
from landed.verify.slot.location import Location
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import Remedy, local, publishes
from landed.verify.support.text import listing


def with_remedies(
    repo_state: RepoState, work: Tip, finding: Finding, target: Target | None = None
) -> Finding:
    """Without a target, it is the base."""
    if finding.exit_code != 1 or finding.remedies:
        return finding
    repo = repo_state.repo
    if stash := next((t for t in stashes(repo) if t.commit == work.commit), None):
        return finding._replace(remedies=_for_a_stash(repo, stash))
    remedies = _landing(repo_state, work, finding, target)
    finding = finding._replace(remedies=remedies)
    if not work.is_branch_of(repo):
        return _after_fetching(repo_state, work, finding)
    if target and target.remote and _is_another(repo_state, target.remote):
        return finding
    line = (target and target.name) or repo_state.base
    return restacking.offered(repo_state, work, finding, line)


def _for_a_stash(repo: Repo, stash: Tip) -> Remedies:
    """It was put aside unfinished, and may hold untracked files of any kind."""
    advice = Remedy(f"decide whether {stash.name} is wanted, and commit or drop it")
    return advice, local("apply it", repo.argv("stash", "apply", stash.commit))


def _after_fetching(repo_state: RepoState, work: Tip, finding: Finding) -> Finding:
    """Work that was read from a remote, as a request is, is not in the repository."""
    if repo_state.repo.resolve(work.commit):
        return finding
    if not (source := remote_of(repo_state.original, repo_state.config)):
        return finding
    fetch = checkouts.fetching_by_id(repo_state, source, work.commit)
    remedies = (
        each._replace(commands=(*fetch, *each.commands)) if each.commands else each
        for each in finding.remedies
    )
    return finding._replace(remedies=tuple(remedies))


def _landing(
    repo_state: RepoState, work: Tip, finding: Finding, target: Target | None
) -> Remedies:
    assert finding.commit
    into, is_range = target.name if target else None, bool(work.since)
    branch = work.name if work.is_branch_of(repo_state.repo) else None
    if into and target and target.remote and _is_another(repo_state, target.remote):
        return _on_another_remote(repo_state, finding, target.remote, into)
    if into and not _can_close_into(repo_state, into):
        return _merging_locally(repo_state, finding, into, is_range)
    line = into or repo_state.base
    if is_range:
        old, new = finding.base, finding.commit
        return (from_the_target(repo_state, finding, line, old, new),)
    if branch and is_another_line(repo_state, branch, line):
        return for_a_line(repo_state, branch, finding.commit, line)
    tip = Tip(Role.BRANCH, branch or "", finding.commit)
    if line != repo_state.base and not lineage.was_forked_from(repo_state, tip, line):
        return _backporting(repo_state, finding, line)
    if branch == line != repo_state.base:
        branch = None  # a close lands a branch on a line, and never a line on itself
    place = checkouts.for_closing(repo_state, branch, finding.commit)
    root = Location(place.path).root if place.path.exists() else place.path
    if root == repo_state.slot.root and not repo_state.member.covered:
        name = repo_state.member.name
        return (Remedy(f"add {name} to the Covers line of {root}, and close the slot"),)
    what = f"the slot of {place.branch}" if root != place.path else place.branch
    same_base = root == repo_state.slot.root and line == repo_state.base
    word = "" if same_base else into_word(repo_state, line)
    land = close(repo_state, root, what, word)
    landing = for_branch(repo_state, place, finding, land, line)
    return with_caution(repo_state, tip, finding, landing)


def _is_another(repo_state: RepoState, remote: Remote) -> bool:
    """Than the one that a close lands on, or the original on the way there."""
    home = remote_of(repo_state.original, repo_state.config)
    is_the_original = remote.folder == repo_state.original.path
    return not (is_the_original or (home and remote.is_same_as(home)))


def _on_another_remote(
    repo_state: RepoState, finding: Finding, remote: Remote, branch: str
) -> Remedies:
    """One of two remotes may be private, so only the work's own change crosses over."""
    assert finding.commit and finding.target
    advice = Remedy(
        f"a close does not land on {remote.label}: decide whether it may have this work"
    )
    if remote.receiver() != remote:
        return (advice,)
    place = checkouts.for_carrying(repo_state, finding.commit, finding.target)
    carry = publishes(
        f"put {listing(finding.missing, 3)} on {branch} of {remote.label}",
        remote.fetch_argv(HEADS + branch),
        *place.setup,
        *restoring(repo_state, place, finding).commands,
        pushing.push_argv(remote, HEADS + place.branch, HEADS + branch),
    )
    return advice, carry


def _can_close_into(repo_state: RepoState, branch: str) -> bool:
    try:
        bound = repo_state.destination
    except Problem:
        return False
    if not bound.is_line(branch):
        return False
    if bound.remote and not bound.branches:  # it was not asked, or did not answer
        tracking = f"refs/remotes/{bound.remote}/{branch}"
        return branch == bound.base or tracking in repo_state.original.refs
    return branch in bound.lines


def _trunk_tip(repo_state: RepoState) -> list[Oid]:
    bound = repo_state.destination
    return (
        [repo_state.judge.line_tip(bound.trunk)] if bound.trunk in bound.lines else []
    )


def _backporting(repo_state: RepoState, finding: Finding, line: str) -> Remedies:
    """The branch's own change, without the history of the base that it began on."""
    assert finding.commit
    forks = repo_state.store.merge_bases(finding.commit, *_trunk_tip(repo_state))
    if len(forks) != 1 or forks[0] == finding.commit:
        advice = (
            f"ask about the commits that {line} should get, as a range such as A..B"
        )
        return (Remedy(advice),)
    own = repo_state.store.changes(forks[0], finding.commit)
    only_own = finding._replace(missing=tuple(change.path for change in own))
    return (from_the_target(repo_state, only_own, line, forks[0], finding.commit),)


def _merging_locally(
    repo_state: RepoState, finding: Finding, into: str, is_range: bool
) -> Remedies:
    """The target is no line, so nothing says that it is meant to be published."""
    assert finding.commit
    repo = repo_state.repo
    if into not in repo.branches:
        return (
            Remedy(f"merge the work into {into} yourself, as it is no branch here"),
        )
    if path := repo.holder(into):
        place = BranchCheckout(path, into)
    else:
        place = checkouts.new_worktree(repo_state, into, repo.branches[into])
    if is_range or needs_hands(finding):
        return (prepared(place, restoring(repo_state, place, finding)),)
    merge = local(f"merge the work into {into}", place.merge(finding.commit))
    return (prepared(place, merge),)
