"""The checks of one repo: its work at each hop, its files, and whether it is whole."""

from collections.abc import Iterator, Sequence

from landed.verify.destination.destination import Place
from landed.verify.judge.documents import Documents
from landed.verify.judge.policy import Assessment
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict, short
from landed.verify.records.claims import Claim
from landed.verify.remedies import choices, interrupted, uncommitted
from landed.verify.remedies.case import Case
from landed.verify.remedies.table import with_remedies
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, local
from landed.verify.support.text import listing
from landed.verify.verification import whole
from landed.verify.verification.claim_checks import ClaimChecks
from landed.verify.verification.other_work import OtherWork
from landed.verify.verification.report import Check, Status
from landed.verify.wipes import undone


class RepoChecks:
    """`named` are tips that the caller asks about besides the repo's own."""

    def __init__(
        self,
        repo_state: RepoState,
        claims: Sequence[Claim],
        named: Sequence[Tip],
        wants_receipts: bool,
    ) -> None:
        self.wants_receipts = wants_receipts
        self.repo_state = repo_state
        self.repo = repo_state.repo
        self.name = repo_state.member.name
        self.claims = ClaimChecks(repo_state, claims, self._ruling)
        self.named = named
        self.documents = Documents(repo_state) if repo_state.member.serves else None

    def checks(self) -> Iterator[Check]:
        repo_state = self.repo_state
        own = {tip.commit for tip in repo_state.tips}
        tips = repo_state.tips + [tip for tip in self.named if tip.commit not in own]
        known = {tip.commit for tip in tips}
        if not tips:
            advice = Remedy("commit the work")
            yield self._check("work", Status.UNKNOWN, "it has no commits", advice)
        everything = {*known, *self.repo.branches.values()}
        repo_state.judge.expect(
            everything, (hop.tip for hop in repo_state.destination.places)
        )

        work = [check for tip in tips for check in self._of_a_tip(tip, tips[0])]
        yield from work
        yield from self._wholeness(tips)
        if self.wants_receipts:
            yield from self._receipts(tips)
        yield from self._files()
        yield from self._hidden_edits()
        yield from self.claims.checks()
        has_work = any(map(repo_state.judge.start_of, tips))
        yield from OtherWork(repo_state, self._rulings, known, has_work).checks()
        if repo_state.offline and repo_state.destination.remote:
            yield self._note(
                "offline", "the remote was not asked", "leave --offline out"
            )
        if self.documents:
            yield from self._promotion(tips, self.documents)
        elif all(check.status is Status.PASS for check in work):
            yield from self._idleness(tips)

    def _check(
        self, name: str, status: Status, detail: str, *remedies: Remedy
    ) -> Check:
        return Check(self.name, name, status, detail, remedies)

    def _note(self, name: str, detail: str, remedy: Remedy | str) -> Check:
        """A warning about something other than work that could be lost."""
        remedy = Remedy(remedy) if isinstance(remedy, str) else remedy
        return Check(self.name, name, Status.WARN, detail, (remedy,), harmless=True)

    def _finding(self, tip: Tip, hop: Place) -> Finding:
        finding = self.repo_state.judge.prove(tip, hop.tip)
        if finding.ok or not self.documents:
            return finding
        return self.repo_state.judge.prove(tip, hop.tip, self.documents.is_exempt)

    def _rulings(self, tips: Sequence[Tip]) -> list[Assessment]:
        rulings = self.repo_state.judge.assess_all(tips)
        if not self.documents or all(ruling.passes for ruling in rulings):
            return rulings
        return self.repo_state.judge.assess_all(tips, self.documents.is_exempt)

    def _ruling(self, tip: Tip) -> Assessment:
        return self._rulings([tip])[0]

    def _is_only_checked_out(self, tip: Tip) -> bool:
        """A line with no commit made here is not work. One that is closed is."""
        repo_state = self.repo_state
        is_asked_for = repo_state.slot.file or repo_state.slot.record
        if tip.role is Role.BRANCH and is_asked_for:
            return False
        if not repo_state.judge.copies.is_long_lived(tip):
            return False
        log = self.repo.reflog(f"refs/heads/{tip.name}")
        return bool(log) and not any(move.made_the_commit for move in log)

    def _of_a_tip(self, tip: Tip, first: Tip) -> Iterator[Check]:
        repo_state, hops = self.repo_state, self.repo_state.destination.places
        if tip not in self.named and self._is_only_checked_out(tip):
            yield self._of_a_line(tip, hops[-1])
            return
        findings = [self._finding(tip, hop) for hop in hops]
        is_untouched = (
            tip.role is Role.BASE
            and all(findings)
            and not repo_state.judge.start_of(tip)
        )
        if tip is first or not (tip.commit == first.commit or is_untouched):
            yield from (self._at_a_hop(tip, findings, n) for n in range(len(hops)))
            yield from self._wipes(tip, findings[-1])

    def _wipes(self, tip: Tip, finding: Finding) -> Iterator[Check]:
        repo_state = self.repo_state
        if not (finding.target and finding.ok and repo_state.judge.start_of(tip)):
            return
        bound, line = repo_state.destination, repo_state.judge.history(finding.target)
        into = None if bound.base == bound.trunk else bound.base
        finding = undone.with_undone(line, finding, self.repo.path, into)
        for wipe, remedy in zip(finding.undone, finding.remedies, strict=True):
            detail = f"{tip.name} landed, but {undone.describe(wipe)}"
            yield self._note("undone", detail, remedy)

    def _of_a_line(self, tip: Tip, hop: Place) -> Check:
        judge = self.repo_state.judge
        finding = judge.prove(
            tip._replace(role=Role.BASE), judge.tip_of_long_lived(tip.name)
        )
        status = Status.PASS if finding.ok else Status.UNKNOWN
        detail = f"{tip.name} is a line, and not work: all of it is in {hop.where}"
        check = self._check(hop.kind, status, detail, *finding.remedies)
        return check._replace(tip=tip.name, where=hop.where, finding=finding)

    def _at_a_hop(self, tip: Tip, findings: list[Finding], index: int) -> Check:
        repo_state = self.repo_state
        hop, finding = repo_state.destination.places[index], findings[index]
        label = tip.name
        if tip.role is Role.PIN:
            label += f" (pinned at {short(tip.commit)})"
        verdict = finding.verdict.replace("_", " ")
        said = "; ".join([finding.describe(), *finding.notes])
        detail = f"{label} -> {repo_state.base} of {hop.where}: {verdict}, {said}"
        check = self._check(hop.kind, self._status(hop, finding, findings[-1]), detail)
        check = check._replace(tip=tip.name, where=hop.where, finding=finding)
        if check.status is Status.PASS:
            return check
        ruling = self._ruling(tip)
        remedies = self._remedies(tip, finding, findings[-1], ruling)
        return check._replace(
            detail=detail
            + (f"; it landed on {ruling.landed_on}" if ruling.landed_on else ""),
            remedies=remedies,
            finding=finding._replace(remedies=remedies),
            harmless=ruling.may_archive,
        )

    def _remedies(
        self, tip: Tip, finding: Finding, last: Finding, ruling: Assessment
    ) -> tuple[Remedy, ...]:
        """Return those for one destination's finding. `last` is the remote's."""
        state = self.repo_state
        if finding.verdict is Verdict.UNKNOWN:
            return finding.remedies
        if last.ok:
            return (choices.catch_up(state),)
        no = last if last.exit_code == 1 else finding
        case = Case(state, tip, no, state.base, is_about_the_checkout=True)
        return with_remedies(case._replace(landed_on=ruling.landed_on)).remedies

    def _status(self, hop: Place, finding: Finding, last: Finding) -> Status:
        repo_state = self.repo_state
        if finding.ok:
            return Status.PASS
        merely_lags = (
            hop not in repo_state.destination.deciding_places
            and repo_state.judge.accepts(last)
        )
        if merely_lags or repo_state.judge.accepts(finding):
            return Status.WARN
        return Status.UNKNOWN if finding.verdict is Verdict.UNKNOWN else Status.FAIL

    def _wholeness(self, tips: Sequence[Tip]) -> Iterator[Check]:
        """Until work has landed, the close still has its objects to upload."""
        repo_state, seen = self.repo_state, set()
        for tip in tips:
            if not self._finding(tip, repo_state.destination.places[-1]).ok:
                continue
            added = whole.additions(repo_state, tip)
            if repo_state.offline and (added.gitlinks or added.pointers):
                detail = "submodule commits and LFS objects were not asked for"
                yield self._note("offline", detail, "leave --offline out")
                return
            for problem, is_certain in added.gaps():
                if problem.cause not in seen:
                    seen.add(problem.cause)
                    status = Status.FAIL if is_certain else Status.UNKNOWN
                    yield Check.of(self.name, "whole", status, problem)

    def _receipts(self, tips: Sequence[Tip]) -> Iterator[Check]:
        """Work that has landed has to have passed each required command."""
        from landed.verify.receipts import demands

        state, bound = self.repo_state, self.repo_state.destination
        lacking: dict[str, LandedError] = {}
        for tip in tips:
            finding = self._finding(tip, bound.places[-1])
            if not (finding.ok and finding.landing and state.judge.start_of(tip)):
                continue
            if tip in self.named or not self._is_only_checked_out(tip):
                unmet = demands.after_a_landing(
                    state.slot,
                    self.name,
                    state.own_config_on_the_base,
                    state.store,
                    None if state.offline else bound.source,
                    tip=tip.commit,
                    landing=finding.landing,
                    target=bound.target,
                )
                problems = (demands.no_receipt(d.step, state.slot.root) for d in unmet)
                lacking |= {problem.cause: problem for problem in problems}
        for problem in lacking.values():
            yield Check.of(self.name, "receipt", Status.FAIL, problem)

    def _files(self) -> Iterator[Check]:
        everything = self.repo.status()
        work = self.repo_state.files.uncommitted(everything)
        if self.documents:
            work = [file for file in work if not self.documents.is_saved(file.path)]
        if problem := interrupted.state_files_set_aside(self.repo):
            yield Check.of(self.name, "files", Status.WARN, problem)
        verb = self.repo.unfinished()
        if problem := interrupted.cut_short(self.repo):
            yield Check.of(self.name, "files", Status.FAIL, problem)
        elif verb or work:
            paths = listing(file.path for file in work)
            detail = f"a {verb} is unfinished" if verb else f"uncommitted: {paths}"
            remedies = uncommitted.for_uncommitted(self.repo, work)
            yield self._check("files", Status.FAIL, detail, *remedies)
        for file in everything:
            if file.is_submodule and file not in work:
                update = uncommitted.update_submodule(self.repo, file)
                detail = f"the submodule {file.path} lags behind what is recorded"
                yield self._note("submodule", detail, update)

    def _hidden_edits(self) -> Iterator[Check]:
        """skip-worktree keeps an edit on purpose. assume-unchanged denies any."""
        for path, flag in self.repo.hidden_edits().items():
            unmark = self.repo.argv("update-index", f"--no-{flag}", "--", path)
            show = local("let git see the edit", unmark)
            detail = f"{path} is edited, but marked {flag}"
            if flag == "skip-worktree":
                yield self._note("hidden", detail, show)
            else:
                yield self._check("hidden", Status.FAIL, detail, show)

    def _promotion(self, tips: Sequence[Tip], documents: Documents) -> Iterator[Check]:
        paths = {
            path
            for tip in tips
            if tip.role is not Role.PIN and self._ruling(tip).passes
            for path in documents.unpromoted(tip)
        }
        if paths:
            yield self._note(
                "promoted",
                f"landed, but not promoted: {listing(sorted(paths))}",
                "map their folder under [promote] in landed.toml, and close again",
            )

    def _idleness(self, tips: Sequence[Tip]) -> Iterator[Check]:
        repo_state = self.repo_state
        work = [tip for tip in tips if not self._is_only_checked_out(tip)]
        if repo_state.branch and not repo_state.slot.file:
            work = [tip for tip in work if tip.role is not Role.BASE]
        if not repo_state.member.covered or self.claims.own:
            return
        if any(map(repo_state.judge.start_of, work)):
            return
        if repo_state.slot.file:
            detail = "it is covered, but has no work"
            yield self._note("idle", detail, "check the Covers: line")
        elif repo_state.branch or not self._has_ever_committed():
            detail = f"nothing was done on {repo_state.branch or repo_state.base}"
            yield self._note("idle", detail, "verify the checkout that has the work")

    def _has_ever_committed(self) -> bool:
        """Work that was merged and pulled back leaves nothing else to show for it."""
        log = self.repo.reflog("HEAD")
        return not log or any(move.made_the_commit for move in log)
