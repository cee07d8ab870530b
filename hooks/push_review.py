"""pre-push: judging a push that deletes, forces, stamps, or comes from a slot with reason to hold it back."""

import contextlib
from collections.abc import Iterator, Sequence

from ..orchestrator import status
from ..orchestrator.gate import unmet
from ..orchestrator.run import Run
from ..orchestrator.worklog import Worklog
from ..verify import destination
from ..verify.finding import short
from ..verify.git import Oid
from ..verify.problem import Problem, as_problem
from ..verify.repo import HEADS, Repo
from ..verify.site import Member, Site
from ..verify.survey import Role, Survey, Tip
from ..verify.text import command, listing
from ..verify.threads import cached_property
from ..verify.verifier import verify_path
from . import rules
from .pre_push import stamps
from .updates import Update


def review(repo: Repo, remote: str, updates: Sequence[Update], stamped: bool) -> list[Problem]:
    site = None
    try:
        site = Site(repo.path)
        member = site.member_at(repo.path) or Member(repo.path.name, repo, False, None)
        with Survey(site, member) as survey:
            problems = list(_Push(survey, repo, remote, updates).refusals(stamped))
    except Exception as error:
        # We cannot tell which branch is the base. Fail closed on whatever might be guarded, and on nothing else.
        likely = {*destination.USUAL_BASES, *(destination.recorded_default(repo, name) for name in repo.remotes)}
        with contextlib.suppress(Problem):
            likely.add(site.config.base if site else None)
        guarded = stamped or any(update.branch and (not update.new or update.branch in likely) for update in updates)
        problems = [as_problem(error)] if guarded else []
    if site and problems:
        with contextlib.suppress(Problem):
            refs, reasons = [update.ref for update in updates], [problem.cause for problem in problems]
            shown = destination.shown(remote)
            Worklog(site)("push-refused", repo=repo.path.name, remote=shown, refs=refs, reasons=reasons)
    return problems


class _Push:
    def __init__(self, survey: Survey, repo: Repo, remote: str, updates: Sequence[Update]) -> None:
        self.survey, self.site, self.store = survey, survey.site, survey.store
        self.repo, self.remote, self.updates = repo, remote, updates
        self.close = command("landed", "close", self.site.root)

    def refusals(self, stamped: bool) -> Iterator[Problem]:
        base = self.survey.base
        for update in self.updates:
            try:
                found = self._stamps(update) if stamped else []
                if update.branch and update.old and not update.new:
                    found.append(self._deletion(update))
                elif update.branch == base and update.new:
                    found += [self._rewrite(update), self._held_back()]
            except Exception as error:
                found = [as_problem(error)]
            yield from filter(None, found)

    @cached_property
    def _theirs(self) -> dict[str, Oid]:
        return destination.ask(self.repo, self.remote)[0]

    def _obtain(self, branches: dict[str, Oid]) -> list[Oid]:
        if absent := [HEADS + name for name, tip in branches.items() if not self.store.find(tip)]:
            self.store.fetch(self.repo, self.remote, absent)
        return list(branches.values())

    def _deletion(self, update: Update) -> Problem | None:
        assert update.old and update.branch
        survey, store = self.survey, self.store
        self._obtain({update.branch: update.old})
        if rules.was_dropped(store, self.repo, update.old):
            return None
        kept = rules.keepers(store, self._theirs, self.updates)
        last = survey.destination.hops[-1].tip
        # A base that this very push removes or rewrites keeps nothing.
        at_stake = survey.base in self._theirs and survey.base not in kept and last == self._theirs[survey.base]
        bases = [] if isinstance(last, Problem) or at_stake else [last]
        bases += self._obtain({survey.base: kept.pop(survey.base)} if survey.base in kept else {})

        def others() -> Iterator[Oid]:  # fetched only if the proof fails
            yield from self._obtain(kept)

        fetch = self.repo.command("fetch", destination.shown(self.remote))
        drop = command("landed", "drop", update.branch, "--repo", self.repo.path, "--reason", "not needed")
        cure = f"land it and push that first, or give it up: {fetch} && {drop}"
        return rules.deletion(
            store, update, list(dict.fromkeys(bases)), others(), self.site.config.reverted == "warn", cure
        )

    def _rewrite(self, update: Update) -> Problem | None:
        if not (update.old and update.branch):
            return None
        self._obtain({update.branch: update.old})
        pull = self.repo.command("pull", "--rebase", destination.shown(self.remote), update.branch)
        return rules.rewrite(self.store, update, f"{pull}  # then push without force; to undo a commit, revert it")

    def _stamps(self, update: Update) -> list[Problem | None]:
        if not update.new:
            return []
        found: list[Problem | None] = []
        for stamp in stamps(self.repo, self.remote, [update]):
            tip = self.store.find(update.new)
            assert tip
            if self.store.past_empty(tip) == self.store.past_empty(stamp):
                found.append(self._closing_stamp(update, stamp))
            elif update.branch != self.survey.base:  # an old stamp under newer work; pushed to the base, it comes true
                target = self.survey.destination.hops[-1].tip
                remove = self.repo.command("rebase", "--force-rebase", "--no-keep-empty", f"{stamp}~1")
                found.append(
                    target if isinstance(target, Problem) else rules.false_stamp(self.store, stamp, target, remove)
                )
        return found

    def _closing_stamp(self, update: Update, stamp: Oid) -> Problem | None:
        named = {self.survey.repo.path: [Tip(Role.OTHER, update.branch or update.ref, stamp)]}
        report = verify_path(self.site.root, named=named)
        if report.verified:
            return None
        why = "; ".join(map(str, report.failures[:3]))
        cure = next((check.cure for check in report.failures), self.close)
        return Problem(f"the stamp {short(stamp)} says closed, but the work is not verified: {why}", cure)

    def _held_back(self) -> Problem | None:
        """Rule 4."""
        member, base = self.survey.member, self.survey.base
        if not member.covered:
            cure = f"add {member.name} to Covers: in {self.site.place.slot_file}, or push to another branch"
            return Problem(f"{member.name} is outside this slot's Covers:, so it may not push to {base}", cure)
        recorded = status.recorded(self.site) if self.site.record else None
        if recorded and (steps := status.unfinished(*recorded)):
            return Problem(f"a close is open and has not finished {listing(steps)}", self.close)
        if recorded:
            with Run(self.site) as run:
                return next((Problem(problem.cause, self.close) for problem in unmet(run)), None)
        return None
