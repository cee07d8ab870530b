"""One run of required steps on a candidate, in staging.

Every repo of the slot is checked out and set up first. A step has passed only if each
tracked file, and each HEAD, is still the candidate's when the run ends.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.staging import environment, included_files, submodules
from landed.orchestrator.staging.area import StagingArea
from landed.orchestrator.staging.checkout import StagingCheckout
from landed.orchestrator.state import logs
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.required import Candidate, Pass
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import commands, original, rebase, staged
from landed.orchestrator.steps.commands import CannotRun, CommandFailed, Invocation
from landed.orchestrator.steps.facts import RepoFacts
from landed.verify.config import own_config
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import short
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.shell import command
from landed.verify.support.text import listing
from landed.verify.support.threads import parallel

_SHORTEST_SETUP_TIMEOUT = 600  # seconds; a step that may take longer raises it


class Failure(NamedTuple):
    step: Step
    error: LandedError
    attempts: int


class RunResult(NamedTuple):
    passes: list[Pass]
    failure: Failure | None = None  # the run ends at the first


class ChangedFiles(CommandFailed):
    """A command changed what was being tested, so nothing has passed."""


class _StagedRepo(NamedTuple):
    checkout: StagingCheckout
    commit: Oid
    setup: tuple[str, ...]


def run(
    close: Close,
    facts: Mapping[str, RepoFacts],
    candidate: Candidate,
    attempts: Mapping[Step, int],
) -> RunResult:
    """Run these steps in order, each up to its attempts, and return how that went."""
    try:
        return staged.for_slot(
            close.slot, lambda area: _Run(close, facts, candidate, area).take(attempts)
        )
    except Exception as error:
        return RunResult([], Failure(next(iter(attempts)), as_landed_error(error), 1))


class _Run:
    def __init__(
        self,
        close: Close,
        facts: Mapping[str, RepoFacts],
        candidate: Candidate,
        area: StagingArea,
    ) -> None:
        self.close = close
        self.facts = facts
        self.candidate = candidate
        self.area = area
        area.remove_strays()
        self.repos = self._check_out_every_repo()
        checkouts = [repo.checkout for repo in self.repos.values()]
        self.environment = environment.pointed_at_staging(checkouts)
        self._is_set_up = False

    def take(self, attempts: Mapping[Step, int]) -> RunResult:
        """Run the steps, and see that none of them has changed what was tested."""
        passes: list[Pass] = []
        failure = None
        for step, limit in attempts.items():
            outcome = self._take_step(step, limit, list(attempts))
            if isinstance(outcome, Failure):
                failure = outcome
                break
            passes.append(outcome)
        if failure and isinstance(failure.error, ChangedFiles):
            return RunResult([], failure)
        # A step of one repo has had only that repo looked at so far.
        if len(self.repos) > 1 and passes:
            try:
                self._require_unchanged(list(self.repos), "a required command")
            except ChangedFiles as changed:
                return RunResult([], failure or Failure(passes[-1].step, changed, 1))
        return RunResult(passes, failure)

    # The checkouts.

    def _check_out_every_repo(self) -> dict[str, _StagedRepo]:
        """A repo outside `Covers:` is at its base, and is left out if it has none."""
        repos = {}
        for name in sorted(self.close.slot.repos):  # an outer one before those within
            if name in self.candidate.commits:
                state = self.facts[name].state
                repos[name] = self._check_out(state, self.candidate.commits[name])
            elif name not in self.facts:
                member = self.close.slot.member(name)
                member = member._replace(repo=Repo(member.repo.path))
                with (
                    contextlib.suppress(LandedError),
                    RepoState(self.close.slot, member) as state,
                ):
                    for base in state.destination.known_tips[-1:]:
                        repos[name] = self._check_out(state, base)
        return {name: repos[name] for name in self.close.slot.repos if name in repos}

    def _check_out(self, state: RepoState, commit: Oid) -> _StagedRepo:
        name, destination = state.member.name, state.destination
        base = next(reversed(destination.known_tips), commit)
        checkout = self.area.checkout(staged.folder_of(state.slot, name), state.repo)
        refs = {HEADS + state.base: base}
        if destination.remote:
            refs[f"refs/remotes/{destination.remote}/{state.base}"] = base
        try:
            original.obtain_base(state, base)
            start = next(iter(state.store.merge_bases(commit, base)), None)
            checkout.reset(commit, [c.path for c in state.store.changes(start, commit)])
            checkout.copy_refs(refs)
            submodules.update(checkout.git, [state.repo.path, state.original.path])
            included_files.copy_afresh(checkout)
            checkout.note_test_run()
        except GitFailed as failed:
            cause = f"{name} could not be checked out to be tested: {failed.cause}"
            advice = "mend what git reports, and call again"
            raise LandedError(f"STAGING_FAILED: {cause}", advice) from None
        # A `setup` goes with the code that it sets up, so the work can change it.
        own = own_config.on_base(state.store, name, [commit])
        return _StagedRepo(
            checkout, commit, (own and own.setup) or state.slot.config.setup
        )

    def _require_unchanged(self, names: Sequence[str], doer: str) -> None:
        """Raise if HEAD or a tracked file of these repos has been changed."""

        def changes_in(name: str) -> list[str]:
            checkout, commit, _ = self.repos[name]
            changed = checkout.changed_files()
            if checkout.head() != commit:
                changed.insert(0, "HEAD")
            return (
                [f"{name}/{each}" for each in changed]
                if len(self.repos) > 1
                else changed
            )

        changed = [each for some in parallel(changes_in, names) for each in some]
        if changed:
            raise ChangedFiles(
                f"CHANGED_FILES: {doer} changed {listing(changed)}",
                "run it in your checkout and commit what it changes, "
                "or make it a command that only checks. A step that has to change "
                "files needs required = false",
            )

    # The commands.

    def _take_step(
        self, step: Step, limit: int, steps: Sequence[Step]
    ) -> Pass | Failure:
        assert step.config
        names = [step.repo] if step.repo else list(self.repos)
        for attempt in range(1, limit + 1):
            try:
                self._set_up(step, steps)
                for argv in filter(None, (step.config.run, step.config.check)):
                    self._run_command(step, step.repo, argv, step.config.timeout)
                    self._require_unchanged(names, command(*argv))
                return Pass(step, self.candidate.trees, attempt)
            except (CommandFailed, Stuck) as problem:
                failure = Failure(step, problem, attempt)
            if not self.area.is_intact():
                break
            self.close.log(
                "step-error", step.key, attempt=attempt, error=failure.error.cause
            )
            if isinstance(failure.error, Stuck | ChangedFiles):
                break
        return failure

    def _set_up(self, step: Step, steps: Sequence[Step]) -> None:
        """Run each repo's `setup`, once. If it fails, so does the step."""
        if self._is_set_up:
            return
        self._refuse_editable_installs()
        timeouts = [each.config.timeout for each in steps if each.config]
        timeout = max(_SHORTEST_SETUP_TIMEOUT, *timeouts)
        for name, repo in self.repos.items():
            if not repo.setup:
                continue
            try:
                self._run_command(step, name, repo.setup, timeout)
            except (CommandFailed, CannotRun) as failed:
                advice = (
                    f"make the setup of {name} work in a clean checkout, "
                    "by mending the work, or by correcting setup in landed.toml and "
                    "calling the close with reconfigure=yes"
                )
                raise CommandFailed(f"SETUP_FAILED: {failed.cause}", advice) from None
            self._require_unchanged([name], f"the setup, {command(*repo.setup)},")
        self._is_set_up = True

    def _run_command(
        self, step: Step, name: str, argv: tuple[str, ...], timeout: float
    ) -> None:
        """Run it in that repo's checkout or, with no name, at the top of the slot."""
        slot = self.close.slot
        if name or not slot.file:
            folder = self.repos[name or next(iter(slot.repos))].checkout.path
        else:
            folder = self.area.path
        variables = commands.variables(self.close, name, self._diff_range(name))
        log = logs.path_for(self.close.record.close, step.key)
        call = Invocation(argv, folder, self.environment | variables, timeout, log)
        try:
            commands.run(call, self.area.note_command)
        except CannotRun as failed:
            absent = f"where {argv[0]} was not found or could not be started"
            advice = self._about_setup(absent, [name] if name else list(self.repos))
            raise CannotRun(
                "cannot_run", failed.cause.partition(": ")[2], advice
            ) from None
        except CommandFailed as failed:
            raise CommandFailed(failed.cause, self._advice(name, argv)) from None

    def _diff_range(self, name: str) -> str:
        repo = self.facts.get(name)
        if not (repo and repo.has_work and repo.tip):
            return ""
        commit = self.candidate.commits[name]
        if repo.plan and commit != repo.tip.commit:
            return f"{repo.plan.target}..{commit}"
        return commands.diff_range(repo.state)

    def _refuse_editable_installs(self) -> None:
        names = [name for name, repo in self.repos.items() if not repo.setup]
        checkouts = [self.repos[name].checkout for name in names]
        if names and (
            found := environment.editable_install(checkouts, self.environment)
        ):
            python, folder = found
            cause = f"{python} imports from {folder}, so it would test the wrong files"
            advice = self._about_setup("which needs a virtualenv of its own", names)
            raise Stuck("EDITABLE_INSTALL", cause, advice)

    # What to do about a failure.

    def _advice(self, name: str, argv: tuple[str, ...]) -> str:
        """Say how to see the failure in the user's checkout, and what staging lacks."""
        slot, names = self.close.slot, [name] if name else list(self.repos)
        folder = slot.repos[name].path if name else slot.root
        sentences = [f"mend the work until this passes in {folder}: {command(*argv)}"]
        if slot.file and not name:
            sentences.append(
                "If it is meant to run inside each repo, the step needs per_repo = true"
            )
        for each in names:
            if setup := self.repos[each].setup:
                where = slot.repos[each].path
                sentences.append(f"First run the setup in {where}: {command(*setup)}")
        if rebases := list(self._rebases_by_hand()):
            how = ", and ".join(rebases)
            sentences.append(f"It failed on the rebased work, which you get with {how}")
        for repo in self.facts.values():
            if repo.tested_as:
                sentences.append(
                    f"The work of {repo.name} reached {repo.state.base} untested, so "
                    f"this ran on {short(repo.tested_as)} of that branch. Pull that, "
                    "and commit the fix on top"
                )
        lacking = [
            path
            for each in names
            for path in environment.ignored_but_not_staged(self.repos[each].checkout)
        ]
        if lacking:
            absent = f"which lacks these ignored files of yours: {listing(lacking, 5)}"
            sentences.append(
                f"If it passes for you, note that {self._about_setup(absent, names)}"
            )
        return ". ".join(sentences)

    def _rebases_by_hand(self) -> Iterator[str]:
        for name, repo in self.facts.items():
            route = repo.plan if repo.needs_rebase else None
            if route and self.candidate.commits[name] != route.tip.commit:
                yield rebase.by_hand(route)

    def _about_setup(self, consequence: str, names: Sequence[str]) -> str:
        """Explain that tests run in a clean checkout, and how to prepare it."""
        repos = [self.repos[name] for name in names]
        how = "Have setup in landed.toml install what they need"
        if not any(repo.setup for repo in repos):
            example = _example_setup(repos[0].checkout.path)
            how = f"To install what they need, begin landed.toml with setup = {example}"
        return (
            f"tests run in a clean checkout, {consequence}. {how}. To have an ignored "
            f"file copied there, list it in {included_files.NAME}. Commit your edits, "
            f"and then run: {self.close.again('reconfigure=yes')}"
        )


def _example_setup(checkout: Path) -> str:
    """Return a `setup`, as TOML, that suits the kind of project in this checkout."""
    if any((checkout / name).exists() for name in ("pyproject.toml", "setup.py")):
        installing = "python3 -m venv .venv && .venv/bin/pip install -e . pytest"
        return f'["sh", "-c", "{installing}"], or the like'
    if (checkout / "package.json").exists():
        return '["npm", "ci"], or the like'
    return '["make", "deps"], or the like'
