"""What to tell the user when a required command has failed in staging.

It ran on the rebased work and in a clean checkout, so it may well pass in theirs. The
advice says how to see the failure there, and what staging lacks.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.staging import environment, included_files
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps.facts import RepoFacts
from landed.orchestrator.steps.staged_repos import StagedRepo
from landed.verify.config import own_config
from landed.verify.config.rules import BASE_SUFFIX
from landed.verify.proof.finding import short_id
from landed.verify.remote.remote import Remote
from landed.verify.slot import depends
from landed.verify.support.remedy import (
    AdvicePart,
    Command,
    Remedy,
    advice_in_parts,
    local,
)
from landed.verify.support.text import listing

_CLEAN_CHECKOUT = "tests run in a clean checkout"


@dataclass(frozen=True)
class StagingAdvice:
    """Words the remedy for each kind of failure of one run in staging."""

    close: Close
    facts: Mapping[str, RepoFacts]  # of the covered repos, by name
    staged: Mapping[str, StagedRepo]  # all that were checked out, by name

    def advise_on_failed_command(
        self, step: Step, repo_name: str, argv: Sequence[str]
    ) -> list[Remedy]:
        """List the remedies for a command that has failed.

        The first says how to see the failure in the user's checkout, and what staging
        lacks. The name is empty for a command that ran for the whole slot.
        """
        slot, choices = self.close.slot, []
        if repo_name and repo_name not in self.close.record.worked:
            used = listing(self._worked_repos_used_by(repo_name))
            mend = f"{repo_name} depends on {used}, so mend the work until this passes"
            where = f"on the base of {repo_name}"
            choices = self._choices_to_change_a_dependent(repo_name)
        else:
            mend = "mend the work until this passes"
            where = f"in {slot.repos[repo_name].path if repo_name else slot.root}"
        parts = [AdvicePart(f"{mend} {where}", (tuple(argv),))]
        for name in self._names_concerned(repo_name):
            setup = self.staged[name].setup
            if setup and name in slot.repos:
                first = f"First run the setup in {slot.repos[name].path}"
                parts.append(AdvicePart(first, (tuple(setup),)))
        parts += self._explain_what_was_tested()
        parts += self.hints_on_the_config(step, repo_name)
        return [advice_in_parts(*parts), *choices]

    def hints_on_the_config(self, step: Step, repo_name: str) -> list[AdvicePart]:
        """List sentences on how the config may be why a command fails in staging.

        They hold whether or not it fails on the base too. The name is empty for a
        command that ran for the whole slot.
        """
        names, parts = self._names_concerned(repo_name), []
        if self._is_the_bases_version(step, repo_name):
            hint = (
                "This is the step as landed.toml has it on the base, which work that "
                "edits the step has to pass too. If it cannot, a person has to review "
                "the work and push it to the base by hand"
            )
            parts.append(AdvicePart(hint))
        if self.close.slot.file and not repo_name:
            hint = "If it is meant to run inside each repo, the step needs"
            parts.append(AdvicePart(f"{hint} per_repo = true"))
        lacking = [
            path
            for name in names
            for path in environment.ignored_but_not_staged(self.staged[name].checkout)
        ]
        if lacking:
            hint = (
                f"If it passes for you, note that {_CLEAN_CHECKOUT}, "
                f"which lacks these ignored files of yours: {listing(lacking, 5)}"
            )
            parts += [AdvicePart(hint), *self._how_to_prepare_staging(names)]
        return parts

    def _is_the_bases_version(self, step: Step, repo_name: str) -> bool:
        """Return whether the step is from a base's landed.toml that the work edits."""
        if step.config in self.close.slot.config.steps:
            return step.name.endswith(BASE_SUFFIX)
        repo = self.facts.get(repo_name)
        if not (repo and repo.plan):
            return False
        tested = self.staged[repo_name].commit
        on_the_base = self.close.record.own_configs.get(repo_name)
        return own_config.read_committed_text(repo.plan.store, tested) != on_the_base

    def _worked_repos_used_by(self, dependent: str) -> list[str]:
        """List the repos with work on which the named one depends."""
        return [
            each
            for each in self.close.record.worked
            if dependent in depends.find_dependents(self.close.slot, [each])
        ]

    def _choices_to_change_a_dependent(self, name: str) -> list[Remedy]:
        """List the ways to change a repo that has no work, and uses one with some."""
        slot = self.close.slot
        if name in self.facts:
            return [Remedy(f"change {name} too, in {slot.repos[name].path}")]
        original = self.staged[name].checkout.original.path
        if slot.file:
            add = ("landed", "slot", "add", str(original), "--slot", str(slot.root))
            return [local(f"run or change {name} beside the work", add)]
        ours = self.staged[next(iter(slot.repos))].checkout.original.path
        new = ("landed", "slot", "new", str(ours), str(original), "--branch", "NAME")
        return [
            Remedy(f"first land a change in {name} that works with both versions"),
            advice_in_parts(
                AdvicePart("move the work to a slot with both repos", (new,))
            ),
        ]

    def advise_on_missing_program(self, repo_name: str, program: str) -> Remedy:
        """Return how to have a program installed that could not be started in staging.

        The name is empty for a command that ran for the whole slot.
        """
        words = program.split()
        if len(words) > 1 and "/" not in words[0]:
            as_toml = json.dumps(words, ensure_ascii=False)
            split = f"no shell reads a command, so write its words apart: {as_toml}"
            reconfigure = self.close.next_argv("reconfigure=yes")
            return advice_in_parts(
                AdvicePart(split),
                AdvicePart("Commit your edit, and then run", (reconfigure,)),
            )
        why = (
            f"{_CLEAN_CHECKOUT}, where {program} was not found or could not be started"
        )
        how = self._how_to_prepare_staging(self._names_concerned(repo_name))
        return advice_in_parts(AdvicePart(why), *how)

    def advise_on_editable_install(self, repo_names: Sequence[str]) -> Remedy:
        """Return how to give these repos a virtualenv of their own in staging."""
        why = f"{_CLEAN_CHECKOUT}, which needs a virtualenv of its own"
        return advice_in_parts(
            AdvicePart(why), *self._how_to_prepare_staging(repo_names)
        )

    def advise_on_failed_setup(self, repo_name: str) -> str:
        """Return the advice to mend a failed `setup`. The name is only quoted in it."""
        return (
            f"make the setup of {repo_name} work in a clean checkout, "
            "by mending the work, or by correcting setup in landed.toml and "
            "calling the close with reconfigure=yes"
        )

    def _names_concerned(self, repo_name: str) -> list[str]:
        """List just this repo's name or, if it is empty, those of all staged repos."""
        return [repo_name] if repo_name else list(self.staged)

    def _explain_what_was_tested(self) -> list[AdvicePart]:
        """List sentences on how to get the tested commits, where the user lacks them.

        They may be rebased ones, or the base's if the work had landed untested.
        """
        parts = []
        rebases: list[Command] = []
        for name, repo in self.facts.items():
            plan, tested = repo.plan, self.staged[name].commit
            if (
                plan
                and repo.needs_rebase
                and plan.store.changes(plan.tip.commit, tested)
            ):
                rebases += _commands_to_rebase(plan)
        if rebases:
            says = "It failed on the rebased work, which you get with"
            parts.append(AdvicePart(says, tuple(rebases)))
        for repo in self.facts.values():
            if repo.tested_as:
                says = (
                    f"The work of {repo.name} reached {repo.state.base} untested, so "
                    f"this ran on {short_id(repo.tested_as)} of that branch. "
                    "Pull that, and commit the fix on top"
                )
                parts.append(AdvicePart(says))
        return parts

    def _how_to_prepare_staging(self, names: Sequence[str]) -> list[AdvicePart]:
        """List sentences on how to give these repos' tests what they need there."""
        repos = [self.staged[name] for name in names]
        if any(repo.setup for repo in repos):
            how = "Have setup in landed.toml install what they need"
        else:
            example = _example_setup(repos[0].checkout.path)
            how = f"To install what they need, begin landed.toml with setup = {example}"
        listed_in = included_files.LIST_FILE
        reconfigure = self.close.next_argv("reconfigure=yes")
        return [
            AdvicePart(how),
            AdvicePart(f"To have an ignored file copied there, list it in {listed_in}"),
            AdvicePart("Commit your edits, and then run", (reconfigure,)),
        ]


def _commands_to_rebase(plan: PushPlan) -> list[Command]:
    """List the commands with which a user gets the rebased work in their checkout."""
    repo, original = plan.repo_state.repo, plan.repo_state.original
    if plan.merges_the_base:
        rebase = repo.argv("merge", plan.onto)
    elif plan.left_behind:
        rebase = repo.argv("rebase", "--onto", plan.onto, plan.left_behind[-1])
    else:
        rebase = repo.argv("rebase", plan.onto)
    if repo.resolve(plan.onto):
        return [rebase]
    return [Remote(repo, str(original.path)).fetch_argv(plan.onto), rebase]


def _example_setup(checkout: Path) -> str:
    """Return a `setup`, as TOML, that suits the kind of project in this checkout."""
    if any((checkout / name).exists() for name in ("pyproject.toml", "setup.py")):
        installing = "python3 -m venv .venv && .venv/bin/pip install -e . pytest"
        return f'["sh", "-c", "{installing}"], or the like'
    if (checkout / "package.json").exists():
        return '["npm", "ci"], or the like'
    return '["make", "deps"], or the like'
