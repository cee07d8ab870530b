"""Unpushed commits of the original that are not the work, and must not be published.

`keep_private=REPO` moves them to a branch of their own. That branch's name tells every
later close, in any slot, that they are private.
"""

from collections.abc import Sequence
from typing import NamedTuple

from landed.orchestrator.state import pinning
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.stored import Close
from landed.verify.git.merge import merge_commits
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge.ownership import Owner
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Verdict, short
from landed.verify.remote import pushing
from landed.verify.remote.remote import Remote
from landed.verify.support.remedy import Remedy, publishes
from landed.verify.support.text import listing


class Unpushed(NamedTuple):
    """What the original has that its remote lacks."""

    on_base: list[Oid]  # others' commits on its base
    under_work: list[Oid]  # those, and those of its private branches, that the tip has
    has_diverged: bool = False
    ahead_at: Oid | None = None  # its base, if that has any commit to push
    # Commits that a forced push took off the remote's base.
    removed: Sequence[Oid] = ()  # those under the work
    removed_on_base: Sequence[Oid] = ()  # those that the original's base still has

    @property
    def is_in_the_way(self) -> bool:
        return bool(self.on_base or self.under_work or self.has_diverged)


def find(repo_state: RepoState, tip: Tip) -> Unpushed:
    """Return the commits, in the original or under the tip, that are not to leave."""
    ours, theirs = bases(repo_state)
    if not theirs:
        return Unpushed([], [])
    store, owners = repo_state.store, repo_state.judge.owners(tip, theirs)
    unlanded = repo_state.judge.history(theirs).divergence(tip.commit).own
    owner_of = {commit: owners.whose(commit).owner for commit in unlanded}
    removed = [each for each in unlanded if owner_of[each] is Owner.BASE]
    if is_the_originals_base(repo_state, tip):
        return Unpushed([], [], removed=removed)

    under_work = [each for each in unlanded if owner_of[each] is Owner.PRIVATE]
    if not ours or store.reaches(theirs, ours):
        return Unpushed([], under_work, removed=removed)
    ahead = store.commits(ours, [theirs])
    on_base = [each for each in ahead if each not in owners.made_here]
    has_diverged = not store.reaches(ours, theirs)
    if not has_diverged and _is_a_landing(repo_state, tip, on_base, ours, theirs):
        on_base = []
    purged = [each for each in on_base if owners.whose(each).owner is Owner.BASE]
    return Unpushed(on_base, under_work, has_diverged, ours, removed, purged)


def notice(close: Close, repo_state: RepoState) -> None:
    """Record the commits under the work that are not to leave.

    Private ones stay so even if the original's base is reset. Those that a forced push
    took off the base are kept under a ref, and named in the final answer.
    """
    name, tip = repo_state.member.name, repo_state.tip_to_land
    if not tip or repo_state.judge.has_landed(tip):
        return
    unpushed = find(repo_state, tip)
    known = close.record.unpushed.get(name, [])
    on_base = [each for each in unpushed.under_work if each in unpushed.on_base]
    if new := [each for each in on_base if each not in known]:
        seen = {**close.record.unpushed, name: known + new}
        close.remember(close.record._replace(unpushed=seen))
    if removed := unpushed.removed:
        ref = close.keep_rewritten(repo_state.repo, repo_state.base, removed[-1])
        note = (
            f"{name}: a forced push removed {listing(map(short, removed), 5)} from "
            f"{repo_state.base}, so the close leaves that out; {ref} keeps it"
        )
        close.remember(close.record, note)
    staying = [*unpushed.removed, *unpushed.under_work]
    if staying and not hides_own_commits(repo_state, tip, staying):
        pinning.expect_parting(close, repo_state, tip.commit, staying[-1])


def refuse_to_part_from_removed(
    repo_state: RepoState, tip: Tip, removed: Sequence[Oid]
) -> None:
    """Raise if leaving these commits out would leave some or all of the work out."""
    has_nothing_else = tip.commit in removed
    if has_nothing_else or hides_own_commits(repo_state, tip, list(removed)):
        raise Stuck(
            "REMOVED_FROM_BASE",
            f"a forced push removed {listing(map(short, removed), 5)} from "
            f"{repo_state.base}, and the work of {tip.name} cannot be told from that",
            "a person has to choose: abandon the close and rebase without those "
            "commits, or cherry-pick the ones that are wanted onto a new branch",
        )


def bases(repo_state: RepoState) -> tuple[Oid | None, Oid | None]:
    """The original's base and the remote's."""
    tips = [hop.tip for hop in repo_state.destination.places]
    ours, theirs, *_ = [*(tip if isinstance(tip, str) else None for tip in tips), None]
    return ours, theirs


def is_the_originals_base(repo_state: RepoState, tip: Tip) -> bool:
    is_shared = repo_state.original.common_dir == repo_state.repo.common_dir
    return is_shared and tip.name == repo_state.base


def _is_a_landing(
    repo_state: RepoState, tip: Tip, commits: list[Oid], ours: Oid, theirs: Oid
) -> bool:
    """These commits bring in all of the work, and touch nothing else on the way."""
    store, finding = repo_state.store, repo_state.judge.prove(tip, ours)
    if finding.verdict is not Verdict.LANDED:
        return False
    if any(store.reaches(tip.commit, commit) for commit in commits):
        return False
    paths = {change.path for change in store.diff(finding.base, tip.commit)}
    touched = {change.path for each in commits for change in store.changes_by(each)}
    if not touched <= paths:
        return False
    merged = merge_commits(store, theirs, tip.commit)
    return not merged.conflicts and not store.diff(merged.commit, ours)


def refuse_to_publish(
    close: Close, repo_state: RepoState, tip: Tip, unpushed: Unpushed
) -> None:
    name = repo_state.member.name
    where = f"{repo_state.base} of {repo_state.original.path}"
    agreed = close.record.private.get(name, [])
    undecided = [commit for commit in unpushed.under_work if commit not in agreed]
    if not (unpushed.has_diverged or unpushed.on_base or undecided):
        return
    choices = _choices(close, repo_state, tip, unpushed)
    if unpushed.removed_on_base:
        named = listing(map(short, unpushed.removed_on_base), 5)
        cause = f"{where} still has {named}, which a forced push took off the remote"
        code = "DIVERGED_MAIN" if unpushed.has_diverged else "ORIGINAL_AHEAD"
        raise Stuck(code, cause, *choices)
    if unpushed.has_diverged:
        cause = f"{where} and of its remote each have commits that the other lacks"
        raise Stuck("DIVERGED_MAIN", cause, *choices)
    named = listing(map(short, unpushed.on_base or undecided), 5)
    if unpushed.on_base:
        cause = f"{where} has other unpushed commits: {named}"
    else:
        cause = f"{tip.name} has private commits of the original: {named}"
    raise Stuck("ORIGINAL_AHEAD", cause, *choices)


def _choices(
    close: Close, repo_state: RepoState, tip: Tip, unpushed: Unpushed
) -> list[Remedy]:
    name = repo_state.member.name
    original, base = repo_state.original, repo_state.base
    remote = repo_state.destination.remote or ""
    keep = publishes(
        f"keep those commits on a private branch of {original.path}, "
        f"and land only the work on {base} of {remote}",
        close.argv(f"keep_private={name}"),
    )
    publishing = _ways_to_publish(repo_state, unpushed)
    choose = "so a person has to choose"
    if hides_own_commits(repo_state, tip, unpushed.under_work):
        part = "to part them, abandon the close and rebase without those commits"
        doubt = f"some of the work lies under those commits, {choose}"
        return [Remedy(doubt), Remedy(part), *publishing]
    if _may_be_the_work(repo_state, tip, unpushed.under_work):
        return [Remedy(f"those commits may be the work, {choose}"), keep, *publishing]
    return [keep, *publishing]


def _ways_to_publish(repo_state: RepoState, unpushed: Unpushed) -> list[Remedy]:
    """Return how to push those commits too, unless a forced push removed some."""
    base = repo_state.base
    if unpushed.removed_on_base:
        return []
    if unpushed.has_diverged:
        return [Remedy(f"to publish them too, merge the remote's {base} and push")]
    if not unpushed.on_base:
        return [Remedy("to publish them too, push them yourself")]
    remote = Remote(repo_state.original, repo_state.destination.remote or "")
    push = pushing.push_argv(remote, HEADS + base, HEADS + base)
    return [publishes(f"push all of {base}, with those commits", push)]


def _may_be_the_work(repo_state: RepoState, tip: Tip, commits: list[Oid]) -> bool:
    """The branch has moved, and yet has nothing on top of these commits."""
    log = repo_state.repo.reflog(HEADS + tip.name)
    is_untouched = bool(log) and log[0].commit == tip.commit
    return tip.commit in commits and not is_untouched


def hides_own_commits(repo_state: RepoState, tip: Tip, commits: list[Oid]) -> bool:
    """Commits of the work lie under these, and would be left behind with them."""
    if not commits:
        return False
    store, target = (
        repo_state.store,
        repo_state.judge.tip_of_long_lived(repo_state.base),
    )
    unlanded = set(store.commits(tip.commit, [target]))
    above = set(store.commits(tip.commit, [target, *commits]))
    under = unlanded - above - set(commits)
    return not all(map(store.is_empty, under))
