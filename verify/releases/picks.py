"""Choosing the commits that a backport cherry-picks."""

from collections.abc import Sequence
from typing import NamedTuple

from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.ranges import WorkNames, resolve_current_range
from landed.verify.judge.revisions import Revisions
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict, short_id
from landed.verify.releases import landings, lost_parts, reverts
from landed.verify.releases.landed_commits import (
    commits_of_landing,
    has_edits_of_its_own,
    landed_as,
    merges_of_start,
)
from landed.verify.releases.long_lived_tips import usual_base_first
from landed.verify.releases.numbered_landings import landing_in_place_of
from landed.verify.support.errors import LandedError
from landed.verify.support.shell import command


class Picks(NamedTuple):
    """The commits that a backport cherry-picks, and those that it passes over."""

    commits: list[Oid]  # in order; a merge stands for its change from its first parent
    skipped: list[Oid]  # those that the target has already
    partly_gone: list[Oid]  # those that it has, but for a part; each gets a warning
    warnings: list[str]


def choose(revisions: Revisions, names: Sequence[str], into: str, target: Oid) -> Picks:
    """Return the commits by which these names landed, less those that `target` has.

    Those are listed as skipped. A name is a commit, a range, a branch or a pull
    request. `into` names the target, and only appears in an error's advice.
    """
    store = revisions.store
    while revisions.deepen():
        pass
    named = [
        each for name in names for each in _landings_of(revisions, name, into, target)
    ]
    in_order = _oldest_first(store, list(dict.fromkeys(named)))
    picks = Picks([], [], [], [])

    def pass_over(commit: Oid, finding: Finding, parts: Sequence[Oid]) -> None:
        """Record a commit as skipped, or warn if the target has lost a part of it."""
        # A later one of the named commits may be what took that part out.
        source = in_order[-1] if store.reaches(in_order[-1], commit) else commit
        history = revisions.prover.history
        if notes := lost_parts.describe(finding, history(source), history(target)):
            picks.partly_gone.append(commit)
            picks.warnings.append(_warning_of_lost_parts(store, commit, notes, into))
        else:
            picks.skipped.extend(parts)

    for landing, finding in _judged(revisions, in_order, target):
        parts = commits_of_landing(store, landing)
        if _is_not_needed(store, landing, finding, picks.commits):
            pass_over(landing, finding, parts)
            continue
        for commit, its_finding in _judged(revisions, parts, target):
            if _is_not_needed(store, commit, its_finding, picks.commits):
                pass_over(commit, its_finding, [commit])
            elif commit not in picks.commits:
                picks.commits.append(commit)
    needed = [
        each
        for each in in_order
        if not set(picks.commits).isdisjoint(commits_of_landing(store, each))
    ]
    picks.warnings.extend(_warnings_of_reverts(revisions, needed, into))
    return picks


def _warning_of_lost_parts(
    store: Store, commit: Oid, notes: Sequence[str], into: str
) -> str:
    """Return a warning that says what is gone of a commit, and how to bring it back."""
    is_merge = len(store.commit(commit).parents) > 1
    flags = ["-x", "-m", "1"] if is_merge else ["-x"]
    pick = command("git", "cherry-pick", *flags, short_id(commit))
    return (
        f"{short_id(commit)} is not picked, as it has landed on {into}, "
        f"but {'; '.join(notes)}. "
        f"To bring that back, fetch, and run this on a new branch from {into}: {pick}"
    )


def _warnings_of_reverts(
    revisions: Revisions, commits: Sequence[Oid], into: str
) -> list[str]:
    """Return a warning for each commit that is picked without its branch's revert.

    Its branch is the first long-lived one that has it, beginning with the usual base.
    """
    store, warnings = revisions.store, []
    remaining = list(commits)
    for branch, tip in usual_base_first(revisions):
        if branch == into:
            continue
        its_own = [each for each in remaining if store.reaches(tip, each)]
        for commit, revert in reverts.find(revisions, its_own, tip).items():
            if revert not in commits:
                warnings.append(
                    f"{short_id(commit)} is picked, though {branch} has reverted it "
                    f"in {short_id(revert)}"
                )
        remaining = [each for each in remaining if each not in its_own]
        if not remaining:
            break
    return warnings


def _landings_of(revisions: Revisions, name: str, into: str, target: Oid) -> list[Oid]:
    """List the landings of a range, a branch or a pull request, or else a commit.

    A range goes without the merges that only catch up with its start or with `target`.
    Raise if one of the former has edits of its own. `into` only appears in an error's
    advice.
    """
    names = WorkNames(revisions)
    if landing := landing_in_place_of(revisions, names, name):
        return [landing]
    if names.is_pull_request(name) or revisions.is_branch(name):
        return _landings_of_work(revisions, names, name, into)
    end, start = resolve_current_range(revisions, name)
    if not start:
        return [end]
    store = revisions.store
    catching_up = merges_of_start(store, start, end)
    for merge in catching_up:
        if has_edits_of_its_own(store, merge):
            raise LandedError(
                f"the merge {short_id(merge)} in {name} has edits "
                "that a pick would lose",
                "rebase that branch, or name its commits one by one",
            )
    listed = landings.in_range(store, start, end)
    listed = landings.without_merges_of(store, listed, target)
    return [each.commit for each in listed if each.commit not in catching_up]


def _landings_of_work(
    revisions: Revisions, names: WorkNames, name: str, into: str
) -> list[Oid]:
    """List the commits by which a branch or a pull request landed. Raise if it has not.

    The usual base is tried first, and then the other long-lived branches. `into` only
    appears in an error's advice.
    """
    destination = revisions.state.destination
    if destination.is_long_lived(name.removeprefix(f"{destination.remote}/")):
        raise LandedError(
            f"{name} is a long-lived branch, and no single piece of work",
            f"name commits or a range of it. landed compare {name} {into} lists them",
        )
    trunk = destination.trunk
    noes = []
    for _, tip in usual_base_first(revisions):
        work = names.resolve(name, tip)
        finding = revisions.prover.prove(work, tip)
        if finding.verdict is Verdict.LANDED:
            first = _first_landing(revisions, work, finding)
            return landed_as(revisions.prover, revisions.store, first)
        noes.append(finding)
    no = noes[0]
    if no.verdict is Verdict.UNKNOWN:
        raise LandedError(no.cause, *no.remedies)
    advice = "land it again" if no.verdict is Verdict.REVERTED else "land it first"
    if no.base and no.base != no.commit:
        advice += f", or name its commits: {short_id(no.base)}..{short_id(no.commit)}"
    raise LandedError(f"{name} is not on {trunk}: {no.describe()}", advice)


def _first_landing(revisions: Revisions, work: Tip, finding: Finding) -> Finding:
    """Return the finding on the branch where the work landed first.

    If a merge of that whole branch brought it to the target, the merge has other
    people's work too.
    """
    assert finding.landing
    prover = revisions.prover
    for side in revisions.store.commit(finding.landing).parents[1:]:
        history = prover.history(side)
        if history.has(work.commit) and work.commit in history:
            break  # this is the work's own merge
        on_the_side = prover.prove(work, side)
        if on_the_side.verdict is Verdict.LANDED and not on_the_side.via:
            return _first_landing(revisions, work, on_the_side)
    return finding


def _oldest_first(store: Store, commits: list[Oid]) -> list[Oid]:
    """Sort commits as their history has them, whatever order they were named in."""
    if len(commits) < 2:
        return commits
    common = store.git("merge-base", "--octopus", *commits, ok=(0, 1)).split()
    older = [f"^{parent}" for each in common for parent in store.commit(each).parents]
    walked = store.git("rev-list", "--topo-order", "--reverse", *commits, *older)
    wanted = set(commits)
    return [commit for commit in walked.split() if commit in wanted]


def _judged(
    revisions: Revisions, commits: Sequence[Oid], target: Oid
) -> list[tuple[Oid, Finding]]:
    """Pair each commit with the finding for its own change. Raise if one is unknown."""
    store = revisions.store
    works = [Tip(Role.BRANCH, "", each, store.first_parent(each)) for each in commits]
    findings = revisions.prover.prove_all(works, target, explain=False)
    for finding in findings:
        if finding.verdict is Verdict.UNKNOWN:
            raise LandedError(finding.cause, *finding.remedies)
    return list(zip(commits, findings, strict=True))


def _is_not_needed(
    store: Store, commit: Oid, finding: Finding, earlier: Sequence[Oid]
) -> bool:
    """Return whether the target has this change, and will after the earlier picks.

    It has not if, say, the commit takes back what one of them brings.
    """
    if not finding.ok:
        return False
    changes = list(store.commit_changes(commit))
    picked = [change for each in earlier for change in store.commit_changes(each)]
    if finding.verdict is Verdict.NO_WORK:
        return {c.path for c in changes}.isdisjoint(c.path for c in picked)
    return {change.inverse for change in changes}.isdisjoint(picked)
