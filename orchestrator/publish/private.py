"""Unpushed commits of the original that are not the work, and must not be published.

`keep_private=REPO` moves them to a branch of their own. That branch's name tells every
later close, in any slot, that they are private.
"""

from typing import NamedTuple

from landed.orchestrator.state import pinning
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.stored import Close
from landed.verify.git.merge import merge_commits
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge import lineage
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Verdict, short
from landed.verify.remote import pushing
from landed.verify.remote.remote import Remote
from landed.verify.slot.private_branches import is_private
from landed.verify.support.remedy import Remedy, publishes
from landed.verify.support.text import listing


class Unpushed(NamedTuple):
    """What the original has that its remote lacks."""

    on_base: list[Oid]  # others' commits on its base
    under_work: list[Oid]  # those, and those of its private branches, that the tip has
    has_diverged: bool = False
    ahead_at: Oid | None = None  # its base, if that has any commit to push

    @property
    def is_in_the_way(self) -> bool:
        return bool(self.on_base or self.under_work or self.has_diverged)


def find(repo_state: RepoState, tip: Tip) -> Unpushed:
    ours, theirs = bases(repo_state)
    if not theirs or is_the_originals_base(repo_state, tip):
        return Unpushed([], [])
    store = repo_state.store
    ahead_at = ours if ours and not store.reaches(theirs, ours) else None
    heads = [
        commit
        for branch, commit in repo_state.original.branches.items()
        if is_private(branch) and branch != tip.name
    ]
    record = repo_state.slot.record
    seen = record.unpushed.get(repo_state.member.name, []) if record else []
    if not (ahead_at or heads or seen):
        return Unpushed([], [])

    own = lineage.made_here(repo_state, tip)
    on_base, has_diverged = [], False
    if ours and ahead_at:
        on_base = [each for each in store.commits(ours, [theirs]) if each not in own]
        has_diverged = not store.reaches(ours, theirs)
        if not has_diverged and _is_a_landing(repo_state, tip, on_base, ours, theirs):
            on_base = []
    private = {each for head in heads for each in store.commits(head, [theirs])}
    private = (private - own) | {*on_base, *seen}
    under_work = [
        each for each in store.commits(tip.commit, [theirs]) if each in private
    ]
    return Unpushed(on_base, under_work, has_diverged, ahead_at)


def notice(close: Close, repo_state: RepoState) -> None:
    """Commits under the work stay private even if the original's base is reset."""
    name, tip = repo_state.member.name, repo_state.tip_to_land
    if not tip or not (unpushed := find(repo_state, tip)).under_work:
        return
    known = close.record.unpushed.get(name, [])
    on_base = [each for each in unpushed.under_work if each in unpushed.on_base]
    if new := [each for each in on_base if each not in known]:
        seen = {**close.record.unpushed, name: known + new}
        close.remember(close.record._replace(unpushed=seen))
    if not hides_own_commits(repo_state, tip, unpushed.under_work):
        pinning.expect_parting(close, repo_state, tip.commit, unpushed.under_work[-1])


def bases(repo_state: RepoState) -> tuple[Oid | None, Oid | None]:
    """The original's base and the remote's."""
    tips = [hop.tip for hop in repo_state.destination.hops]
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
    if unpushed.has_diverged:
        publish = Remedy(f"to publish them too, merge the remote's {base} and push")
    elif unpushed.on_base:
        push = pushing.push_argv(Remote(original, remote), HEADS + base, HEADS + base)
        publish = publishes(f"push all of {base}, with those commits", push)
    else:
        publish = Remedy("to publish them too, push them yourself")
    choose = "so a person has to choose"
    if hides_own_commits(repo_state, tip, unpushed.under_work):
        part = "to part them, abandon the close and rebase without those commits"
        doubt = f"some of the work lies under those commits, {choose}"
        return [Remedy(doubt), Remedy(part), publish]
    if _may_be_the_work(repo_state, tip, unpushed.under_work):
        return [Remedy(f"those commits may be the work, {choose}"), keep, publish]
    return [keep, publish]


def _may_be_the_work(repo_state: RepoState, tip: Tip, commits: list[Oid]) -> bool:
    """The branch has moved, and yet has nothing on top of these commits."""
    log = repo_state.repo.reflog(HEADS + tip.name)
    is_untouched = bool(log) and log[0].commit == tip.commit
    return tip.commit in commits and not is_untouched


def hides_own_commits(repo_state: RepoState, tip: Tip, commits: list[Oid]) -> bool:
    """Commits of the work lie under these, and would be left behind with them."""
    if not commits:
        return False
    store, target = repo_state.store, repo_state.judge.line_tip(repo_state.base)
    unlanded = set(store.commits(tip.commit, [target]))
    above = set(store.commits(tip.commit, [target, *commits]))
    under = unlanded - above - set(commits)
    return not all(map(store.is_empty, under))
