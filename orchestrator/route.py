"""Deciding, before anything moves, how a repo's work can get to its destination, or why it cannot."""

from typing import NamedTuple

from ..verify import cures
from ..verify.claims import is_stamp
from ..verify.finding import Finding, Verdict, short
from ..verify.git import Oid
from ..verify.merge import merge_commits
from ..verify.problem import Problem
from ..verify.survey import Survey, Tip
from ..verify.text import listing
from . import pinning
from .outcomes import Stuck
from .run import Run


class Route(NamedTuple):
    survey: Survey
    tip: Tip
    ours: Oid | None  # the original's base
    theirs: Oid | None  # the remote's
    onto: Oid  # what the work has to sit on
    finding: Finding  # of the tip in `onto`

    @property
    def needs_replay(self) -> bool:
        store, tip = self.survey.store, self.tip.commit
        if self.survey.accepts(self.finding):
            return False
        return not store.reaches(tip, self.onto) or any(is_stamp(store, c) for c in store.commits(tip, [self.onto]))

    @property
    def goal(self) -> Oid:
        """Where both bases are to end up."""
        return self.onto if self.survey.accepts(self.finding) else self.tip.commit


def plan(run: Run, name: str) -> Route:
    survey = run.survey(name)
    tip, (first, *rest) = lead(run, name), survey.destination.hops
    last = (rest[0] if rest else first).tip
    if isinstance(last, Problem):
        raise last
    ours, theirs = (None if isinstance(first.tip, Problem) else first.tip), (last if rest else None)
    onto = last
    on_the_base = survey.original.common_dir == survey.repo.common_dir and tip.name == survey.base
    if ours and theirs and not on_the_base and not survey.store.reaches(theirs, ours):
        _refuse_if_not_our_work(survey, tip, ours, theirs)
        onto = ours
    finding = survey.prove(tip, onto)
    if finding.verdict is Verdict.UNKNOWN:
        raise Problem(finding.cause, finding.cure)
    if not survey.accepts(finding) and cures.needs_hands(finding):
        cure = cures.for_branch(survey.repo, tip.name, finding, cures.pull_base(survey), run.again())
        raise Stuck(finding.verdict.upper(), f"{tip.name}: {finding.describe()}", cure)
    return Route(survey, tip, ours, theirs, onto, finding)


def lead(run: Run, name: str) -> Tip:
    """The tip to land. A branch that has lost pinned work is not published."""
    survey = run.survey(name)
    for lost in pinning.dropped(run, name):
        cause = f"{lost.pin.branch} no longer has the work pinned at {short(lost.pin.commit)}: {listing(lost.paths)}"
        raise Stuck("WORK_DROPPED", cause, lost.cure)
    if not survey.lead:
        cure = cures.gather(survey, "HEAD", survey.repo.head or "HEAD")
        raise Stuck("NO_BRANCH", f"{name} has neither the slot's branch nor {survey.base}", cure)
    return survey.lead


def _refuse_if_not_our_work(survey: Survey, tip: Tip, ours: Oid, theirs: Oid) -> None:
    """The original has unpushed commits. They are published only if they are the work being closed."""
    store, original, base = survey.store, survey.original, survey.base
    push = original.command("push", survey.destination.remote or "", base)
    warning = "  # this publishes them; to keep them private, move them to another branch"
    if not store.reaches(ours, theirs):
        cause = f"{base} of {original.path} and of its remote each have commits that the other lacks"
        raise Stuck("DIVERGED_MAIN", cause, f"{cures.reconcile(survey)} && {push}{warning}")
    fork = survey.fork(tip)
    made_here = set(store.commits(tip.commit, [fork], "--first-parent")) if fork else set()
    foreign = [commit for commit in store.commits(ours, [theirs]) if commit not in made_here]
    if foreign and not _is_a_landing_by_hand(survey, tip, foreign, ours, theirs):
        cause = f"{base} of {original.path} has other unpushed commits: {listing(map(short, foreign), 5)}"
        raise Stuck("ORIGINAL_AHEAD", cause, push + warning)


def _is_a_landing_by_hand(survey: Survey, tip: Tip, commits: list[Oid], ours: Oid, theirs: Oid) -> bool:
    """These commits bring in all of the work, touch only its files, and bring in nothing else."""
    store, finding = survey.store, survey.prove(tip, ours)
    if finding.verdict is not Verdict.LANDED or any(store.reaches(tip.commit, commit) for commit in commits):
        return False
    paths = {change.path for change in store.diff(finding.base, tip.commit)}
    touched = {c.path for commit in commits for c in store.diff(next(iter(store.commit(commit).parents), None), commit)}
    merged = merge_commits(store, theirs, tip.commit)
    return touched <= paths and not merged.conflicts and not store.diff(merged.commit, ours)
