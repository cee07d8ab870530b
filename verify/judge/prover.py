"""Proving tips against one target: directly, or else through their pull requests.

`proof/prove.py` knows only commits. This adds what the repository knows about a tip,
shares the walk of a target's history among many tips, and remembers each finding.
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
from landed.verify.judge.ownership import Owners
from landed.verify.judge.tips import Role, Tip
from landed.verify.judge.work_reflog import WorkReflog
from landed.verify.proof.finding import Finding, Verdict, WantedChange
from landed.verify.proof.prove import prove, veto_losses_in_own_merges
from landed.verify.records import pins
from landed.verify.support.cores import map_on_every_core
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import cached_property

if TYPE_CHECKING:  # a yes against a local target imports none of these
    from landed.verify.destination.destination import Destination
    from landed.verify.judge.copies import Copies
    from landed.verify.judge.pull_request_search import PullRequestSearch


class _Question(NamedTuple):
    """All that a finding depends on, besides the tip."""

    target: Oid
    is_exempt: IsExempt | None
    explain: bool


class Prover:
    """Proves the tips of one repository, and remembers its findings until dropped.

    It reads the reflogs of `repo`, in which `base` is the name of the base branch.
    `find_destination` is called only when a proof needs the config or a remote.
    `is_exempt` picks the changes that need not land, unless a question brings its own.
    `known_private` gives the commits that a close has seen unpushed in the original.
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
        self._store = store
        self._repo = repo
        self._base = base
        self._find_destination = find_destination
        self._is_exempt = is_exempt
        self._known_private = known_private
        self._histories: dict[Oid, FirstParentHistory] = {}
        self._owners: dict[tuple[Tip, Oid], Owners] = {}
        self._direct_findings: dict[tuple[Tip, _Question], Finding] = {}

    @cached_property
    def destination(self) -> "Destination":
        """Return where the work has to arrive. The first use may ask a remote."""
        return self._find_destination()

    @cached_property
    def copies(self) -> "Copies":
        """Return the object that tells whether unlanded work is pushed or given up."""
        from landed.verify.judge.copies import Copies

        return Copies(
            self._store, self._repo, self.destination, lambda: self._pull_requests
        )

    @cached_property
    def given_up_tips(self) -> list[Oid]:
        """List the earlier tips of which a person has confirmed that work was lost."""
        return [
            pin.commit for pin in pins.list_repository_pins(self._repo, "rewritten")
        ]

    def history(self, target: Oid) -> FirstParentHistory:
        """Return the target's first-parent history, which all proofs share."""
        if target not in self._histories:
            self._histories[target] = FirstParentHistory(self._store, target)
        return self._histories[target]

    def owners(self, tip: Tip, target: Oid) -> Owners:
        """Return the object that tells whose each commit under this tip is."""
        if (tip, target) not in self._owners:
            self._owners[tip, target] = Owners(
                self._repo,
                tip,
                self.history(target),
                lambda: self.destination,
                self._known_private,
            )
        return self._owners[tip, target]

    def read_ahead(self, tips: Collection[Oid], targets: Iterable[Oid]) -> None:
        """Read the commits of all these tips in one walk for each target."""
        for target in targets:
            # A damaged tip is reported when it is proved, and alone.
            with contextlib.suppress(LandedError):
                self.history(target).read_tips(tips)

    def prove(
        self, tip: Tip, target: Oid, is_exempt: IsExempt | None = None
    ) -> Finding:
        """Return whether the tip has landed in the target, as a finding.

        It may have landed directly or through a pull request.
        """
        return self.prove_all([tip], target, is_exempt)[0]

    def prove_all(
        self,
        tips: Sequence[Tip],
        target: Oid,
        is_exempt: IsExempt | None = None,
        tick: Callable[[str], object] = lambda _: None,
        *,
        explain: bool = True,
    ) -> list[Finding]:
        """Return a finding for each tip: has it landed, directly or by a pull request?

        Pull requests are fetched once for all of the tips. `tick` is given the name of
        each tip that is done. Without `explain` the verdicts come sooner, but a no has
        no closest match and its `missing` is rough, so it is not fit to show or to make
        remedies from.
        """
        if len(tips) > 1:
            branches = (tip for tip in tips if tip.is_branch_of(self._repo))
            self._repo.read_reflogs(HEADS + tip.name for tip in branches)
            self.read_ahead({tip.commit for tip in tips}, [target])
        question = _Question(target, is_exempt or self._is_exempt, explain)
        findings = self._prove_each_directly(tips, question, tick)
        noes = {
            tip: finding
            for tip, finding in findings.items()
            if finding.verdict is Verdict.NOT_LANDED
        }
        if noes:
            findings |= self._prove_by_pull_requests(noes, question)
        findings |= self._excuse_reverts_by_own_pull_requests(findings, question)
        return [self._veto_removal_by_another(tip, findings[tip]) for tip in tips]

    def prove_content(
        self, commit: Oid, target: Oid, since: Oid | None = None
    ) -> Finding:
        """Return whether the commit's own content is in the target, as a finding.

        No pull request may stand in for it, and no change is exempt, as is right for
        judging a rewrite. `since` makes the work the change from that commit.
        """
        tip = Tip(Role.BRANCH, "", commit, since)
        return self._prove_directly(tip, _Question(target, None, explain=True))

    def explain_noes(
        self, findings: Mapping[Tip, Finding], is_exempt: IsExempt | None = None
    ) -> dict[Tip, Finding]:
        """Return these findings, with each no proved again and explained in full.

        This is for findings that were made without `explain`, and are shown after all.
        """
        noes_by_target: dict[Oid, list[Tip]] = {}
        for tip, finding in findings.items():
            if finding.exit_code == 1 and finding.target:
                noes_by_target.setdefault(finding.target, []).append(tip)
        full = dict(findings)
        for target, tips in noes_by_target.items():
            full.update(zip(tips, self.prove_all(tips, target, is_exempt), strict=True))
        return full

    def finding_before_the_pull(self, finding: Finding) -> Finding:
        """Return the finding for a branch as it was before a pull fast-forwarded it.

        Any other finding is returned as it is.
        """
        commit, target = finding.commit, finding.target
        assert commit and target
        if finding.landing == commit or not self.history(target).has(commit):
            return finding
        question = _Question(target, self._is_exempt, explain=True)
        for name, its_commit in self._repo.branches.items():
            if its_commit != commit:
                continue
            tip = Tip(Role.BRANCH, name, commit)
            owners = self.owners(tip, target)
            work = WorkReflog(self._store, self._repo, self._base, tip, owners)
            if entries := work.entries_before_the_pull():
                own = self._prove_reflog_entries(tip, entries, question)
                if own.ok and own.landing == finding.landing:
                    return own
        return finding

    def is_merge_of_the_base(self, commit: Oid) -> bool:
        """Return whether a commit merged the base into a branch.

        It did if it has git's own subject for such a merge, or if its second parent is
        in a reflog of the base. The graph no longer shows that once the base is
        fast-forwarded to it.
        """
        _, parents, subject = self._store.commit(commit)
        if len(parents) < 2:
            return False
        names = [self._base, *(f"{each}/{self._base}" for each in self._repo.remotes)]
        kinds = ("branch", "remote-tracking branch")
        subjects = tuple(f"Merge {kind} '{name}'" for kind in kinds for name in names)
        if subject.startswith(subjects):
            return True
        refs = [HEADS + self._base, *(f"refs/remotes/{name}" for name in names[1:])]
        return any(
            entry.commit == parents[1]
            for ref in refs
            if ref in self._repo.refs
            for entry in self._repo.reflog(ref)
        )

    # Direct proofs.

    def _prove_each_directly(
        self, tips: Sequence[Tip], question: _Question, tick: Callable[[str], object]
    ) -> dict[Tip, Finding]:
        """Return each tip's finding without pull requests, using every core."""
        proved = map_on_every_core(
            partial(self._prove_directly, question=question),
            tips,
            lambda tip: tick(tip.name),
            alone=not self._store.is_full_clone,
        )
        findings = dict(zip(tips, proved, strict=True))
        # What a forked process has remembered is gone with it.
        for tip, finding in findings.items():
            self._direct_findings[tip, question] = finding
        return findings

    def _prove_directly(self, tip: Tip, question: _Question) -> Finding:
        """Return the tip's finding without looking at any pull request."""
        remembered = self._remembered_finding(tip, question)
        if remembered is not None:
            return remembered
        history = self.history(question.target)
        owners = self.owners(tip, question.target)
        work = WorkReflog(self._store, self._repo, self._base, tip, owners)

        def has_landed(commit: Oid) -> bool:
            """Return whether an earlier commit of the branch landed in the target."""
            earlier = prove(history, commit, is_exempt=self._is_exempt, explain=False)
            return earlier.verdict is Verdict.LANDED

        finding = prove(
            history,
            tip.commit,
            work.start,
            question.is_exempt,
            since=tip.since,
            is_inherited=owners.is_inherited,
            made_here=work.own_commits,
            given_up=self.given_up_tips,
            explain=question.explain,
        )
        if finding.landing == tip.commit:
            if work.has_only_base_commits(has_landed):
                finding = prove(history, tip.commit, just_made=True)
            elif entries := work.entries_before_the_pull():
                finding = self._prove_work_before_the_pull(tip, entries, question)
        elif finding.verdict is Verdict.NOT_LANDED and self._is_stale_base(tip):
            finding = prove(history, tip.commit, since=tip.commit)  # an empty range
        self._direct_findings[tip, question] = finding
        return finding

    def _is_stale_base(self, tip: Tip) -> bool:
        """Return whether the tip is a clone's base, left behind by a forced push."""
        if tip.name != self._base or tip.since:
            return False
        try:
            on_the_remote = self.destination.target
            return self.owners(tip, on_the_remote).is_stale_copy_of_the_base()
        except LandedError:
            return False

    def _remembered_finding(self, tip: Tip, question: _Question) -> Finding | None:
        """Return an earlier direct finding that answers this question, if there is one.

        A no that was not explained does not serve where an explanation is wanted.
        """
        full = self._direct_findings.get((tip, question._replace(explain=True)))
        if full is not None:
            return full
        brief = self._direct_findings.get((tip, question._replace(explain=False)))
        if brief is not None and (brief.ok or not question.explain):
            return brief
        return None

    def _prove_work_before_the_pull(
        self, tip: Tip, entries: list[reflog.ReflogEntry], question: _Question
    ) -> Finding:
        """Return the finding for a tip whose work ends with these reflog entries.

        A pull has since fast-forwarded the tip to a commit of the target.
        """
        own = self._prove_reflog_entries(tip, entries, question)
        if own.verdict is not Verdict.LANDED:
            return own
        whole = prove(self.history(question.target), tip.commit, lambda: tip.commit)
        return whole._replace(landing=own.landing, base=own.base, notes=own.notes)

    def _prove_reflog_entries(
        self, tip: Tip, entries: list[reflog.ReflogEntry], question: _Question
    ) -> Finding:
        """Return the finding for the tip's branch as it was after these entries."""
        return prove(
            self.history(question.target),
            entries[-1].commit,
            lambda: reflog.fork_point(entries),
            question.is_exempt,
            is_inherited=self.owners(tip, question.target).is_inherited,
            explain=question.explain,
        )

    # Proofs through pull requests.

    @cached_property
    def _pull_requests(self) -> "PullRequestSearch":
        """Return the search for pull requests, which remembers what it has fetched."""
        from landed.verify.judge.pull_request_search import PullRequestSearch

        return PullRequestSearch(self._store, self._repo, self.destination)

    def _prove_by_pull_requests(
        self, noes: dict[Tip, Finding], question: _Question
    ) -> dict[Tip, Finding]:
        """Return new findings for these noes, after trying their pull requests.

        A tip for which no pull request can make a difference is left out.
        """
        from landed.verify.judge.pull_request_search import note_failed_search

        try:
            places = self.destination.places
        except LandedError as error:
            return {tip: note_failed_search(no, error) for tip, no in noes.items()}
        first, last = places[0], places[-1]
        # If the remote has the work as it is, and the original does not, then the
        # original merely lags: no pull request has changed the work.
        if question.target == first.commit and last.commit:
            last_question = question._replace(target=last.commit)
            noes = {
                tip: no
                for tip, no in noes.items()
                if not self._prove_directly(tip, last_question).ok
            }
        history = self.history(question.target)
        findings = self._pull_requests.reconsider(
            history,
            noes,
            question.is_exempt,
            lambda tip: self.owners(tip, question.target),
        )
        for tip, finding in findings.items():
            if not finding.ok or tip.since:
                continue
            try:
                findings[tip] = veto_losses_in_own_merges(
                    history, finding, question.is_exempt, self.given_up_tips
                )
            except LandedError as error:
                findings[tip] = Finding.unknown(error, tip.commit, question.target)
        return findings

    def _excuse_reverts_by_own_pull_requests(
        self, findings: Mapping[Tip, Finding], question: _Question
    ) -> dict[Tip, Finding]:
        """Return a yes for each reverted tip whose own pull request made the revert.

        Once a pull request is rebased, its later commits look like any later commit of
        the target.
        """
        candidates = {
            tip: finding._replace(verdict=Verdict.NOT_LANDED)
            for tip, finding in findings.items()
            if finding.verdict is Verdict.REVERTED
            and not finding.via
            and not finding.last_had
            and not self.history(question.target).has(tip.commit)
        }
        if not candidates:
            return {}
        reconsidered = self._prove_by_pull_requests(candidates, question)
        return {
            tip: finding
            for tip, finding in reconsidered.items()
            if finding.ok and finding.removed_by_pull_request
        }

    def _veto_removal_by_another(self, tip: Tip, finding: Finding) -> Finding:
        """Turn a yes into a no if another's pull request removed most of the work.

        Any other finding is returned as it is. The work's own pull request may remove
        that much. It is taken for another's if the work's remote branch, or some pull
        request's head, is still at the tip's very commit.
        """
        paths, landing = finding.removed_by_pull_request, finding.landing
        if not (finding.ok and paths and self.copies.is_pushed_as_it_is(tip)):
            return finding
        wanted = tuple(
            WantedChange(change, change.path, landing)
            for change in self._store.changes(finding.base, tip.commit)
            if change.path in paths
        )
        note = f"{finding.via or 'a branch'} carried this work, and removed most of it"
        return Finding(
            Verdict.NOT_LANDED,
            finding.commit,
            finding.target,
            landing=landing,
            missing=paths,
            base=finding.base,
            discarded=not finding.via,
            via=finding.via,
            notes=(note,),
            wanted=wanted,
        )
