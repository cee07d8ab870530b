"""Where does this work stand? Every command, hook and step asks here.

The judge tries the base, then the reviews, then the other lines. Of work that none of
them has, it finds out whether it was pushed or given up. `policy` names the state.
"""

import contextlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from landed.verify.git import reflog
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.net_change import IsExempt
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge import policy
from landed.verify.judge.ownership import Owners, made_on
from landed.verify.judge.policy import Assessment, Context
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict, Wanted
from landed.verify.proof.prove import prove, unless_lost_in_own_merges
from landed.verify.records import pins
from landed.verify.support.cores import on_every_core
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import cached_property

if TYPE_CHECKING:  # a yes against a local target imports none of these
    from landed.verify.destination.destination import Destination
    from landed.verify.judge.copies import Copies
    from landed.verify.judge.other_branches import OtherLongLivedBranches
    from landed.verify.judge.pull_request_search import PullRequestSearch
    from landed.verify.judge.stacks import Stack, Stacks


class _Question(NamedTuple):
    target: Oid
    is_exempt: IsExempt | None
    explain: bool


class Judge:
    """It reads the reflogs of `repo`, and remembers its answers until it is dropped.

    `is_exempt` picks the changes that need not land, unless a question brings its own.
    """

    def __init__(
        self,
        store: Store,
        repo: Repo,
        base: str,
        find_destination: "Callable[[], Destination]",
        is_exempt: IsExempt | None = None,
        known_private: Callable[[], Collection[Oid]] = tuple,
    ) -> None:
        self._known_private = known_private
        self._owners: dict[tuple[Tip, Oid], Owners] = {}
        self._store = store
        self._repo = repo
        self._base = base
        self._find_destination = find_destination
        self._is_exempt = is_exempt
        self._lines: dict[Oid, FirstParentHistory] = {}
        self._stacks: dict[Oid, Stacks] = {}
        self._findings: dict[tuple[Tip, _Question], Finding] = {}

    @cached_property
    def destination(self) -> "Destination":
        return self._find_destination()

    # Work against one target.

    def history(self, target: Oid) -> FirstParentHistory:
        if target not in self._lines:
            self._lines[target] = FirstParentHistory(self._store, target)
        return self._lines[target]

    def tip_of_long_lived(self, name: str) -> Oid:
        return self.destination.long_lived_tips(self._store, [name])[name]

    def owners(self, tip: Tip, target: Oid) -> Owners:
        """Return what knows whose the commits under this tip are."""
        if (tip, target) not in self._owners:
            self._owners[tip, target] = Owners(
                self._repo,
                tip,
                self.history(target),
                lambda: self.destination,
                self._known_private,
            )
        return self._owners[tip, target]

    def expect(
        self, tips: Collection[Oid], targets: Iterable[Oid | LandedError]
    ) -> None:
        """Share one walk of each target's history among these tips."""
        for target in targets:
            # A damaged tip is reported when it is proved, and alone.
            with contextlib.suppress(LandedError):
                if isinstance(target, str):
                    self.history(target).expect(tips)

    def prove(
        self, tip: Tip, target: Oid | LandedError, is_exempt: IsExempt | None = None
    ) -> Finding:
        return self.prove_all([tip], target, is_exempt)[0]

    def prove_all(
        self,
        tips: Sequence[Tip],
        target: Oid | LandedError,
        is_exempt: IsExempt | None = None,
        tick: Callable[[str], object] = lambda _: None,
        *,
        explain: bool = True,
    ) -> list[Finding]:
        """Directly or else through reviews, which are asked for once for them all.

        Whoever will not show a no, or make its remedies, need not have it explained.
        """
        if isinstance(target, LandedError):
            return [Finding.unknown(target, tip.commit) for tip in tips]
        is_exempt = is_exempt or self._is_exempt
        if len(tips) > 1:
            named = (tip for tip in tips if tip.is_branch_of(self._repo))
            self._repo.read_reflogs(HEADS + tip.name for tip in named)
            self.expect({tip.commit for tip in tips}, [target])
        question = _Question(target, is_exempt, explain)
        findings = self._prove_each(tips, question, tick)
        noes = {t: f for t, f in findings.items() if f.verdict is Verdict.NOT_LANDED}
        if noes:
            findings |= self._through_reviews(noes, question)
        if reverts := self._reverts_of_copies(findings, target):
            reviewed = self._through_reviews(reverts, question)
            findings |= {
                t: f for t, f in reviewed.items() if f and f.removed_by_pull_request
            }
        return [self._unless_another_removed_it(tip, findings[tip]) for tip in tips]

    def _reverts_of_copies(
        self, findings: Mapping[Tip, Finding], target: Oid
    ) -> dict[Tip, Finding]:
        """Return the reverts that may be commits of the work's own pull request.

        Once a pull request is rebased, they look like any later commit of the target.
        """
        return {
            tip: found._replace(verdict=Verdict.NOT_LANDED)
            for tip, found in findings.items()
            if found.verdict is Verdict.REVERTED
            and not (
                found.via or found.last_had or self.history(target).has(tip.commit)
            )
        }

    def _unless_another_removed_it(self, tip: Tip, found: Finding) -> Finding:
        """Turn a yes into a no if somebody else's pull request removed most of it.

        The work's own review may do that. It is another if the work's own branch or
        review ref has stayed where it was.
        """
        paths, landing = found.removed_by_pull_request, found.landing
        if not (found.ok and paths and self.copies.is_pushed_as_it_is(tip)):
            return found
        changes = self._store.changes(found.base, tip.commit)
        note = f"{found.via or 'a branch'} carried this work, and removed most of it"
        return Finding(
            Verdict.NOT_LANDED,
            found.commit,
            found.target,
            landing=landing,
            missing=paths,
            base=found.base,
            discarded=not found.via,
            via=found.via,
            notes=(note,),
            wanted=tuple(
                Wanted(c, c.path, landing) for c in changes if c.path in paths
            ),
        )

    def explained(
        self, findings: Mapping[Tip, Finding], is_exempt: IsExempt | None = None
    ) -> dict[Tip, Finding]:
        """In full, for findings that turn out to be shown after all."""
        noes = {tip: no.target for tip, no in findings.items() if no.exit_code == 1}
        full = dict(findings)
        for target in filter(None, set(noes.values())):
            tips = [tip for tip in noes if noes[tip] == target]
            full.update(zip(tips, self.prove_all(tips, target, is_exempt), strict=True))
        return full

    def prove_alone(
        self, commit: Oid, target: Oid, since: Oid | None = None
    ) -> Finding:
        """Is its content in the target? No review may stand in, as for a rewrite."""
        tip = Tip(Role.BRANCH, "", commit, since)
        return self._prove_directly(tip, _Question(target, None, explain=True))

    def _prove_each(
        self, tips: Sequence[Tip], question: _Question, tick: Callable[[str], object]
    ) -> dict[Tip, Finding]:
        findings, alone = {}, not self._store.is_whole
        proof = partial(self._prove_directly, question=question)
        found = on_every_core(proof, tips, lambda tip: tick(tip.name), alone)
        for tip, finding in zip(tips, found, strict=True):
            findings[tip] = self._findings[tip, question] = finding
        return findings

    def _prove_directly(self, tip: Tip, question: _Question) -> Finding:
        for explain in (True, False):
            known = self._findings.get((tip, question._replace(explain=explain)))
            if known is not None and (explain or known.ok or not question.explain):
                return known
        line, commit = self.history(question.target), tip.commit
        owners = self.owners(tip, question.target)
        finding = prove(
            line,
            commit,
            lambda: self._start(tip),
            question.is_exempt,
            since=tip.since,
            is_inherited=owners.is_inherited,
            made_here=lambda: owners.made_here if self._is_work(tip) else (),
            given_up=self.given_up,
            explain=question.explain,
        )
        if finding.landing == commit:
            if self._has_only_the_bases_commits(tip, line):
                finding = prove(line, commit, just_made=True)
            elif earlier := self._log_to_the_last_own_commit(tip):
                finding = self._prove_before_the_pull(tip, earlier, question)
        self._findings[tip, question] = finding
        return finding

    def _log_to_the_last_own_commit(self, tip: Tip) -> list[reflog.ReflogEntry]:
        """Return that much of the reflog, if a pull has since fast-forwarded the tip.

        The commits that the pull brought are the base's, and none of the work.
        """
        repo = self._repo
        if tip.since or not (self._is_work(tip) and tip.is_branch_of(repo)):
            return []
        if not repo.is_where_the_base_was(tip.name, self._base):
            return []
        log = repo.reflog(HEADS + tip.name)
        made = made_on(tip.name, repo, self._store)
        ends = [end for end, move in enumerate(log, 1) if move.commit in made]
        if not ends or tip.commit in made:
            return []
        own = log[ends[-1] - 1].commit
        return log[: ends[-1]] if self._store.reaches(tip.commit, own) else []

    def _prove_before_the_pull(
        self, tip: Tip, log: list[reflog.ReflogEntry], question: _Question
    ) -> Finding:
        """Return the finding for a tip whose work ends with this part of its reflog."""
        line = self.history(question.target)
        own = prove(
            line,
            log[-1].commit,
            lambda: reflog.fork_point(log),
            question.is_exempt,
            is_inherited=self.owners(tip, line.tip).is_inherited,
            explain=question.explain,
        )
        if own.verdict is not Verdict.LANDED:
            return own
        whole = prove(line, tip.commit, lambda: tip.commit)
        return whole._replace(landing=own.landing, base=own.base, notes=own.notes)

    def fork(self, tip: Tip) -> Oid | None:
        """Where the tip's own commits begin, as far as the reflog knows."""
        return self._repo.fork(tip.name) if tip.is_branch_of(self._repo) else None

    def _start(self, tip: Tip) -> Oid | None:
        """Where work begins that was fast-forwarded. None makes it the last commit."""
        fork = self.fork(tip)
        if fork and fork != tip.commit:
            return fork
        if not self._is_work(tip):
            return tip.commit
        # No commit was made here, but the branch may have brought work with it.
        has_none = fork and self._repo.only_followed(tip.name, self._base)
        return tip.commit if has_none else None

    def _is_work(self, tip: Tip) -> bool:
        is_another_branch = tip.name != self._base and tip.is_branch_of(self._repo)
        return tip.role is Role.BRANCH or (tip.role is Role.OTHER and is_another_branch)

    def _has_only_the_bases_commits(self, tip: Tip, line: FirstParentHistory) -> bool:
        """Return whether a branch was made from the base, and has brought nothing."""
        repo, store = self._repo, self._store
        if tip.since or not (self._is_work(tip) and tip.is_branch_of(repo)):
            return False
        if repo.just_made(tip.name, self._base):
            return True
        if not repo.is_where_the_base_was(tip.name, self._base):
            return False
        made = self.owners(tip, line.tip).made_here
        if made and made.intersection(store.merge_bases(tip.commit, *made)):
            return False
        # A branch is often reset or rebased once its work has been squashed.
        log = repo.reflog(HEADS + tip.name)
        latest = [move.commit for move in log if move.commit in made][-1:]
        exempt = self._is_exempt
        found = (prove(line, each, is_exempt=exempt, explain=False) for each in latest)
        return not any(each.verdict is Verdict.LANDED for each in found)

    @cached_property
    def given_up(self) -> list[Oid]:
        """List the earlier tips of which a person has confirmed that work was lost."""
        return [pin.commit for pin in pins.of_repository(self._repo, "rewritten")]

    @cached_property
    def _reviews(self) -> "PullRequestSearch":
        from landed.verify.judge.pull_request_search import PullRequestSearch

        return PullRequestSearch(self._store, self._repo, self.destination)

    def _through_reviews(
        self, noes: dict[Tip, Finding], question: _Question
    ) -> dict[Tip, Finding]:
        from landed.verify.judge.pull_request_search import unsearched

        try:
            hops = self.destination.places
        except LandedError as problem:
            return {tip: unsearched(no, problem) for tip, no in noes.items()}
        # What the last hop has as it is, no review has changed on its way to the first.
        if question.target == hops[0].tip and isinstance(last := hops[-1].tip, str):
            there = question._replace(target=last)
            noes = {
                tip: no
                for tip, no in noes.items()
                if not self._prove_directly(tip, there).ok
            }
        line = self.history(question.target)

        def inherited(tip: Tip) -> Callable[[Oid], bool]:
            return self.owners(tip, line.tip).is_inherited

        findings = self._reviews.reconsider(line, noes, question.is_exempt, inherited)
        for tip, found in findings.items():
            try:
                if found.ok and not tip.since:
                    findings[tip] = unless_lost_in_own_merges(
                        line, found, question.is_exempt, self.given_up
                    )
            except LandedError as problem:
                findings[tip] = Finding.unknown(problem, tip.commit, line.tip)
        return findings

    def stack_under(self, tip: Tip, no: Finding) -> "Stack | None":
        """The lower part of the work, if that has landed without its commits."""
        from landed.verify.judge.stacks import Stacks

        target, bound = no.target, self.destination
        assert target

        def has_landed(other: Tip) -> bool:
            (finding,) = self.prove_all([other], target, explain=False)
            return finding.verdict is Verdict.LANDED

        if target not in self._stacks:
            self._stacks[target] = Stacks(
                self._store,
                self._repo,
                target,
                lambda name: not bound.is_long_lived(name),
                has_landed,
            )
        return self._stacks[target].under(tip, no)

    # Work against the destination.

    @property
    def _plain_context(self) -> Context:
        return Context(tolerates_reverts=self.destination.config.reverted == "warn")

    def accepts(self, finding: Finding) -> bool:
        """Return whether the gate passes it, perhaps with a warning."""
        if finding.has_earlier_work_reverted:
            return True
        return policy.assess(finding, self._plain_context).passes

    def has_landed(self, tip: Tip) -> bool:
        hops = self.destination.deciding_places
        return all(self.accepts(self.prove(tip, hop.tip)) for hop in hops)

    def start_of(self, tip: Tip) -> Oid | None:
        """Where its work begins, landed or not. None if it has none, or is a root."""
        targets = self.destination.known_tips
        if not targets:
            return None
        finding = self.prove(tip, targets[-1])
        start = self.fork(tip) if finding.commit == finding.target else finding.base
        has_work = start != tip.commit and finding.verdict is not Verdict.NO_WORK
        return start if has_work else None

    @cached_property
    def copies(self) -> "Copies":
        from landed.verify.judge.copies import Copies

        return Copies(self._store, self._repo, self.destination, lambda: self._reviews)

    @cached_property
    def _other_lines(self) -> "OtherLongLivedBranches":
        from landed.verify.judge.other_branches import OtherLongLivedBranches

        return OtherLongLivedBranches(self._store, self.destination)

    def assess(self, tip: Tip, is_exempt: IsExempt | None = None) -> Assessment:
        return self.assess_all([tip], is_exempt)[0]

    def assess_all(
        self,
        tips: Sequence[Tip],
        is_exempt: IsExempt | None = None,
        tick: Callable[[str], object] = lambda _: None,
        pushed: bool | None = None,
        *,
        explain: bool = True,
    ) -> list[Assessment]:
        """Each question is put to a remote once, for all of the tips.

        Whoever knows whether they are `pushed`, or does not care, spares some.
        """
        *earlier, last = self.destination.deciding_places
        prove_all = partial(self.prove_all, tips, is_exempt=is_exempt, explain=explain)
        at_last = prove_all(last.tip, tick=tick)
        by_hop = [*(prove_all(hop.tip) for hop in earlier), at_last]
        findings = {
            tip: next((finding for finding in each if not finding.ok), each[-1])
            for tip, *each in zip(tips, *by_hop, strict=True)
        }
        plain, copies = self._plain_context, self.copies
        rulings = {
            tip: policy.assess(
                found, plain._replace(long_lived=copies.is_long_lived(tip))
            )
            for tip, found in findings.items()
        }
        noes = {
            tip: finding
            for tip, finding in findings.items()
            if finding.exit_code == 1 and not rulings[tip].context.long_lived
        }
        on_lines = self._on_other_lines(noes, is_exempt)
        rest = [tip for tip in noes if tip not in on_lines]
        given_up = copies.dropped(rest)
        on_remotes = copies.pushed(rest) if pushed is None else rest if pushed else ()
        for tip in rest:
            context = plain._replace(pushed=tip in on_remotes, dropped=tip in given_up)
            rulings[tip] = policy.assess(noes[tip], context)
        return [(on_lines.get(tip) or rulings[tip]) for tip in tips]

    def _on_other_lines(
        self, noes: dict[Tip, Finding], is_exempt: IsExempt | None
    ) -> dict[Tip, Assessment]:
        found: dict[Tip, Assessment] = {}
        for name, target, candidates in self._other_lines.to_try(noes) if noes else ():
            tips = [tip for tip in candidates if tip not in found]
            context = self._plain_context._replace(landed_on_branch=name)
            findings = self.prove_all(tips, target, is_exempt, explain=False)
            for tip, there in zip(tips, findings, strict=True):
                if there.verdict is Verdict.LANDED:
                    found[tip] = policy.assess(there, context)
        return found
