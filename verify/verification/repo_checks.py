"""The checks of one repo: its work in each place, its files, and what a clone gets."""

from collections.abc import Iterator, Sequence

from landed.verify.destination.destination import Place
from landed.verify.git.repo import HEADS
from landed.verify.judge.documents import Documents
from landed.verify.judge.policy import Assessment
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict, short_id
from landed.verify.records.claims import Claim
from landed.verify.remedies import choices, interrupted, uncommitted
from landed.verify.remedies.case import Case
from landed.verify.remedies.table import add_remedies
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, local
from landed.verify.support.text import listing
from landed.verify.verification import fresh_clone
from landed.verify.verification.claim_checks import ClaimChecks
from landed.verify.verification.other_work import OtherWork
from landed.verify.verification.report import Check, Status
from landed.verify.wipes import undone


class RepoChecks:
    """Makes all the checks of one repo of a slot.

    `named` are tips that the caller asks about besides the repo's own. With
    `wants_receipts`, landed work must also have passed its required commands.
    """

    def __init__(
        self,
        repo_state: RepoState,
        claims: Sequence[Claim],
        named: Sequence[Tip],
        wants_receipts: bool,
    ) -> None:
        self._state = repo_state
        self._repo = repo_state.repo
        self._name = repo_state.member.name
        self._destination = repo_state.destination
        self._judge = repo_state.judge
        self._named = named
        self._wants_receipts = wants_receipts
        self._claims = ClaimChecks(repo_state, claims, self._assess)
        self._documents = Documents(repo_state) if repo_state.member.serves else None

    def checks(self) -> Iterator[Check]:
        """Yield every check of the repo, in the order in which they are reported."""
        own = self._state.tips
        own_commits = {tip.commit for tip in own}
        tips = own + [tip for tip in self._named if tip.commit not in own_commits]
        commits = {tip.commit for tip in tips}
        if not tips:
            advice = Remedy("commit the work")
            yield self._make_check("work", Status.UNKNOWN, "it has no commits", advice)
        everything = {*commits, *self._repo.branches.values()}
        self._judge.read_ahead(everything, self._destination.known_tips)

        work = [check for tip in tips for check in self._tip_checks(tip, tips[0])]
        yield from work
        yield from self._fresh_clone_checks(tips)
        if self._wants_receipts:
            yield from self._receipt_checks(tips)
        yield from self._file_checks()
        yield from self._hidden_edit_checks()
        yield from self._claims.checks()
        has_work = any(map(self._judge.work_start, tips))
        yield from OtherWork(self._state, self._assess_all, commits, has_work).checks()
        if self._state.offline and self._destination.remote:
            detail = "the remote was not asked"
            yield self._harmless_warning("offline", detail, "leave --offline out")
        if self._documents:
            yield from self._promotion_warnings(tips, self._documents)
        elif all(check.status is Status.PASS for check in work):
            yield from self._idle_warnings(tips)

    def _make_check(
        self, name: str, status: Status, detail: str, *remedies: Remedy
    ) -> Check:
        """Return a check of this repo."""
        return Check(self._name, name, status, detail, remedies)

    def _harmless_warning(self, name: str, detail: str, remedy: Remedy | str) -> Check:
        """Return a warning about something other than work that could be lost."""
        remedy = Remedy(remedy) if isinstance(remedy, str) else remedy
        return Check(self._name, name, Status.WARN, detail, (remedy,), harmless=True)

    # Asking the judge. A workspace's no is tried again without its promoted documents.

    def _prove(self, tip: Tip, place: Place) -> Finding:
        """Return the tip's finding in one place. Promoted documents need not land."""
        finding = self._judge.prove_arrival(tip, place)
        if finding.ok or not self._documents:
            return finding
        return self._judge.prove_arrival(tip, place, self._documents.is_exempt)

    def _assess_all(self, tips: Sequence[Tip]) -> list[Assessment]:
        """Return each tip's assessment. Promoted documents need not land."""
        assessments = self._judge.assess_all(tips)
        if not self._documents or all(each.passes for each in assessments):
            return assessments
        return self._judge.assess_all(tips, self._documents.is_exempt)

    def _assess(self, tip: Tip) -> Assessment:
        """Return one tip's assessment. Promoted documents need not land."""
        return self._assess_all([tip])[0]

    # The work.

    def _is_only_checked_out(self, tip: Tip) -> bool:
        """Return whether the tip is a long-lived branch with no commit made here.

        Such a branch is not work, unless it is the one that a slot or a close is for.
        """
        slot = self._state.slot
        is_asked_for = slot.file or slot.record
        if tip.role is Role.BRANCH and is_asked_for:
            return False
        if not self._judge.copies.is_long_lived(tip):
            return False
        log = self._repo.reflog(HEADS + tip.name)
        return bool(log) and not any(entry.made_the_commit for entry in log)

    def _tip_checks(self, tip: Tip, first_tip: Tip) -> Iterator[Check]:
        """Yield a check of the tip in each place, and a warning for each later wipe.

        Nothing is said of a later tip that repeats the first, or is an untouched base.
        """
        places = self._destination.places
        if tip not in self._named and self._is_only_checked_out(tip):
            yield self._long_lived_branch_check(tip, places[-1])
            return
        findings = [self._prove(tip, place) for place in places]
        is_untouched_base = (
            tip.role is Role.BASE
            and all(finding.ok for finding in findings)
            and not self._judge.work_start(tip)
        )
        adds_nothing = tip.commit == first_tip.commit or is_untouched_base
        if tip is not first_tip and adds_nothing:
            return
        for place, finding in zip(places, findings, strict=True):
            yield self._arrival_check(tip, place, finding, findings[-1])
        yield from self._wipe_warnings(tip, findings[-1])

    def _long_lived_branch_check(self, tip: Tip, place: Place) -> Check:
        """Return the check that this place has all of a long-lived branch."""
        namesake = self._judge.long_lived_tip(tip.name)
        finding = self._judge.prove(tip._replace(role=Role.BASE), namesake)
        status = Status.PASS if finding.ok else Status.UNKNOWN
        detail = (
            f"{tip.name} is long-lived, and not work: all of it is in {place.where}"
        )
        check = self._make_check(place.kind, status, detail, *finding.remedies)
        return check._replace(tip=tip.name, where=place.where, finding=finding)

    def _arrival_check(
        self, tip: Tip, place: Place, finding: Finding, last: Finding
    ) -> Check:
        """Return the check that reports the tip's finding in one place, with remedies.

        `last` is its finding in the last place, which is usually the remote.
        """
        label = tip.name
        if tip.role is Role.PIN:
            label += f" (pinned at {short_id(tip.commit)})"
        verdict = finding.verdict.replace("_", " ")
        reasons = "; ".join([finding.describe(), *finding.notes])
        base = self._destination.base
        detail = f"{label} -> {base} of {place.where}: {verdict}, {reasons}"
        status = self._arrival_status(place, finding, last)
        check = self._make_check(place.kind, status, detail)
        check = check._replace(tip=tip.name, where=place.where, finding=finding)
        if status is Status.PASS:
            return check
        assessment = self._assess(tip)
        if assessment.landed_on:
            detail += f"; it landed on {assessment.landed_on}"
        remedies = self._arrival_remedies(tip, finding, last, assessment.landed_on)
        return check._replace(
            detail=detail,
            remedies=remedies,
            finding=finding._replace(remedies=remedies),
            harmless=assessment.may_archive,
        )

    def _arrival_status(self, place: Place, finding: Finding, last: Finding) -> Status:
        """Return the status for a finding in one place. `last` is the last place's.

        A yes passes. It only warns if the judge accepts the finding all the same, or if
        the place does not decide and merely lags behind the last. Anything else fails,
        or is unknown if the finding is.
        """
        if finding.ok:
            return Status.PASS
        decides = place in self._destination.deciding_places
        merely_lags = not decides and self._judge.accepts(last)
        if merely_lags or self._judge.accepts(finding):
            return Status.WARN
        return Status.UNKNOWN if finding.verdict is Verdict.UNKNOWN else Status.FAIL

    def _arrival_remedies(
        self, tip: Tip, finding: Finding, last: Finding, landed_on: str | None
    ) -> tuple[Remedy, ...]:
        """Return the remedies for a tip that one place is not proved to have.

        An unknown finding keeps its own. If the last place has the tip, the remedy
        brings the original up to date. Otherwise they come from the table of remedies.
        `last` is the finding in the last place, and `landed_on` another long-lived
        branch that has the tip.
        """
        if finding.verdict is Verdict.UNKNOWN:
            return finding.remedies
        if last.ok:
            return (choices.update_original_remedy(self._state),)
        no = last if last.exit_code == 1 else finding
        base = self._destination.base
        case = Case(
            self._state, tip, no, base, is_about_the_checkout=True, landed_on=landed_on
        )
        return add_remedies(case).remedies

    def _wipe_warnings(self, tip: Tip, finding: Finding) -> Iterator[Check]:
        """Yield a warning for each later commit that wiped most of the landed work."""
        if not (finding.target and finding.ok and self._judge.work_start(tip)):
            return
        base, trunk = self._destination.base, self._destination.trunk
        into = None if base == trunk else base
        history = self._judge.history(finding.target)
        finding = undone.add_later_wipes(history, finding, self._repo.path, into)
        for wipe, remedy in zip(finding.undone, finding.remedies, strict=True):
            detail = f"{tip.name} landed, but {undone.describe_wipe(wipe)}"
            yield self._harmless_warning("undone", detail, remedy)

    def _fresh_clone_checks(self, tips: Sequence[Tip]) -> Iterator[Check]:
        """Yield a failure for each submodule commit or LFS object that a clone lacks.

        Only landed work is looked at: until then, the close still has them to upload.
        """
        reported = set()
        for tip in tips:
            if not self._prove(tip, self._destination.places[-1]).ok:
                continue
            added = fresh_clone.find_additions(self._state, tip)
            if self._state.offline and (added.gitlinks or added.pointers):
                detail = "submodule commits and LFS objects were not asked for"
                yield self._harmless_warning("offline", detail, "leave --offline out")
                return
            for gap in added.gaps():
                if gap.error.cause not in reported:
                    reported.add(gap.error.cause)
                    status = Status.FAIL if gap.is_certain else Status.UNKNOWN
                    yield Check.from_error(self._name, "whole", status, gap.error)

    def _receipt_checks(self, tips: Sequence[Tip]) -> Iterator[Check]:
        """Yield a failure for each required command that landed work has not passed."""
        from landed.verify.receipts import demands

        state, destination = self._state, self._destination
        errors: dict[str, LandedError] = {}  # by cause, so that each is reported once
        for tip in tips:
            finding = self._prove(tip, destination.places[-1])
            if not (finding.ok and finding.landing and self._judge.work_start(tip)):
                continue
            if tip not in self._named and self._is_only_checked_out(tip):
                continue
            unmet = demands.unmet_after_landing(
                state.slot,
                self._name,
                state.own_config_on_the_base,
                state.store,
                None if state.offline else destination.source,
                tip=tip.commit,
                landing=finding.landing,
                target=destination.target,
            )
            for demand in unmet:
                error = demands.missing_receipt_error(demand.step, state.slot.root)
                errors[error.cause] = error
        for error in errors.values():
            yield Check.from_error(self._name, "receipt", Status.FAIL, error)

    # The checkout's files.

    def _file_checks(self) -> Iterator[Check]:
        """Yield a failure for uncommitted work, or for a command that is unfinished.

        State files that were set aside, and submodules that lag, get a warning.
        """
        repo = self._repo
        everything = repo.status()
        work = self._state.files.uncommitted(everything)
        if self._documents:
            work = [file for file in work if not self._documents.is_promoted(file.path)]
        if error := interrupted.find_set_aside_state_files(repo):
            yield Check.from_error(self._name, "files", Status.WARN, error)
        command = repo.unfinished_command()
        if error := interrupted.find_interrupted_change(repo):
            yield Check.from_error(self._name, "files", Status.FAIL, error)
        elif command or work:
            paths = listing(file.path for file in work)
            detail = (
                f"a {command} is unfinished" if command else f"uncommitted: {paths}"
            )
            remedies = uncommitted.uncommitted_file_remedies(repo, work)
            yield self._make_check("files", Status.FAIL, detail, *remedies)
        for file in everything:
            if file.is_submodule and file not in work:
                update = uncommitted.update_submodule_remedy(repo, file)
                detail = f"the submodule {file.path} lags behind what is recorded"
                yield self._harmless_warning("submodule", detail, update)

    def _hidden_edit_checks(self) -> Iterator[Check]:
        """Yield a check for each edited file that the index hides from `git status`.

        skip-worktree keeps an edit on purpose, and only warns. assume-unchanged denies
        that there is any, and fails.
        """
        for path, flag in self._repo.hidden_edits().items():
            clear_flag = self._repo.argv("update-index", f"--no-{flag}", "--", path)
            remedy = local("let git see the edit", clear_flag)
            detail = f"{path} is edited, but marked {flag}"
            if flag == "skip-worktree":
                yield self._harmless_warning("hidden", detail, remedy)
            else:
                yield self._make_check("hidden", Status.FAIL, detail, remedy)

    # What was left undone.

    def _promotion_warnings(
        self, tips: Sequence[Tip], documents: Documents
    ) -> Iterator[Check]:
        """Yield one warning if documents landed in the workspace without promotion."""
        paths = {
            path
            for tip in tips
            if tip.role is not Role.PIN and self._assess(tip).passes
            for path in documents.unpromoted_paths(tip)
        }
        if paths:
            yield self._harmless_warning(
                "promoted",
                f"landed, but not promoted: {listing(sorted(paths))}",
                "map their folder under [promote] in landed.toml, and close again",
            )

    def _idle_warnings(self, tips: Sequence[Tip]) -> Iterator[Check]:
        """Yield one warning if the repo is covered, and nothing was done in it."""
        state = self._state
        work = [tip for tip in tips if not self._is_only_checked_out(tip)]
        if state.branch and not state.slot.file:
            work = [tip for tip in work if tip.role is not Role.BASE]
        if not state.member.covered or self._claims.own_claims:
            return
        if any(map(self._judge.work_start, work)):
            return
        if state.slot.file:
            detail = "it is covered, but has no work"
            yield self._harmless_warning("idle", detail, "check the Covers: line")
        elif state.branch or not self._may_have_committed():
            detail = f"nothing was done on {state.branch or state.base}"
            advice = "verify the checkout that has the work"
            yield self._harmless_warning("idle", detail, advice)

    def _may_have_committed(self) -> bool:
        """Return whether HEAD's reflog shows a commit made here, or there is no reflog.

        Work that was merged and pulled back leaves nothing else to show for it.
        """
        log = self._repo.reflog("HEAD")
        return not log or any(entry.made_the_commit for entry in log)
