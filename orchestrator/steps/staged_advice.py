"""What to tell the user when a required command has failed in staging.

It ran on the rebased work and in a clean checkout, so it may well pass in theirs. The
advice says how to see the failure there, and what staging lacks.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.staging import environment, included_files
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps.facts import RepoFacts
from landed.orchestrator.steps.staged_repos import StagedRepo
from landed.verify.proof.finding import short_id
from landed.verify.remote.remote import Remote
from landed.verify.slot import depends
from landed.verify.support.shell import command
from landed.verify.support.text import listing


@dataclass(frozen=True)
class StagingAdvice:
    """Words the remedy for each kind of failure of one run in staging."""

    close: Close
    facts: Mapping[str, RepoFacts]  # of the covered repos, by name
    staged: Mapping[str, StagedRepo]  # all that were checked out, by name

    def advise_on_failed_command(self, repo_name: str, argv: Sequence[str]) -> str:
        """Return how to see the failure in the user's checkout, and what staging lacks.

        The name is empty for a command that ran for the whole slot.
        """
        slot, names = self.close.slot, self._names_concerned(repo_name)
        if repo_name and repo_name not in self.close.record.worked:
            sentences = self._advise_on_a_dependent(repo_name, argv)
        else:
            folder = slot.repos[repo_name].path if repo_name else slot.root
            sentences = [
                f"mend the work until this passes in {folder}: {command(*argv)}"
            ]
        for name in names:
            setup = self.staged[name].setup
            if setup and name in slot.repos:
                where = slot.repos[name].path
                sentences.append(f"First run the setup in {where}: {command(*setup)}")
        sentences += self._explain_what_was_tested()
        return ". ".join([*sentences, *self.hints_on_the_config(repo_name)])

    def hints_on_the_config(self, repo_name: str) -> list[str]:
        """List sentences on how the config may be why a command fails in staging.

        They hold whether or not it fails on the base too. The name is empty for a
        command that ran for the whole slot.
        """
        names, sentences = self._names_concerned(repo_name), []
        if self.close.slot.file and not repo_name:
            sentences.append(
                "If it is meant to run inside each repo, the step needs per_repo = true"
            )
        lacking = [
            path
            for name in names
            for path in environment.ignored_but_not_staged(self.staged[name].checkout)
        ]
        if lacking:
            absent = f"which lacks these ignored files of yours: {listing(lacking, 5)}"
            explanation = self._explain_clean_checkout(absent, names)
            sentences.append(f"If it passes for you, note that {explanation}")
        return sentences

    def _advise_on_a_dependent(self, name: str, argv: Sequence[str]) -> list[str]:
        """List sentences on a failure in a repo with no work, which uses one with some.

        They say how to get that repo, to see the failure or to change it too.
        """
        slot = self.close.slot
        used = [
            each
            for each in self.close.record.worked
            if name in depends.find_dependents(slot, [each])
        ]
        mend = (
            f"{name} depends on {listing(used)}, so mend the work until this passes "
            f"on the base of {name}: {command(*argv)}"
        )
        if name in self.facts:
            return [
                mend,
                f"If {name} has to change too, do so in {slot.repos[name].path}",
            ]
        original = self.staged[name].checkout.original.path
        if slot.file:
            add = command("landed", "slot", "add", original, "--slot", slot.root)
            return [mend, f"To run or change {name} beside the work, run: {add}"]
        ours = self.staged[next(iter(slot.repos))].checkout.original.path
        new = command("landed", "slot", "new", ours, original, "--branch", "NAME")
        return [
            mend,
            f"If {name} has to change too, first land a change there that works with "
            f"both versions, or move the work to a slot that has both repos: {new}",
        ]

    def advise_on_missing_program(self, repo_name: str, program: str) -> str:
        """Return how to have a program installed that could not be started in staging.

        The name is empty for a command that ran for the whole slot.
        """
        absent = f"where {program} was not found or could not be started"
        return self._explain_clean_checkout(absent, self._names_concerned(repo_name))

    def advise_on_editable_install(self, repo_names: Sequence[str]) -> str:
        """Return how to give these repos a virtualenv of their own in staging."""
        consequence = "which needs a virtualenv of its own"
        return self._explain_clean_checkout(consequence, repo_names)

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

    def _explain_what_was_tested(self) -> list[str]:
        """List sentences on how to get the tested commits, where the user lacks them.

        They may be rebased ones, or the base's if the work had landed untested.
        """
        sentences = []
        rebases = [
            _commands_to_rebase(repo.plan)
            for name, repo in self.facts.items()
            if repo.plan
            and repo.needs_rebase
            and repo.plan.store.changes(repo.plan.tip.commit, self.staged[name].commit)
        ]
        if rebases:
            how = ", and ".join(rebases)
            sentences.append(f"It failed on the rebased work, which you get with {how}")
        for repo in self.facts.values():
            if repo.tested_as:
                sentences.append(
                    f"The work of {repo.name} reached {repo.state.base} untested, so "
                    f"this ran on {short_id(repo.tested_as)} of that branch. "
                    "Pull that, and commit the fix on top"
                )
        return sentences

    def _explain_clean_checkout(self, consequence: str, names: Sequence[str]) -> str:
        """Return the text that tests run in a clean checkout, and how to prepare one.

        `consequence` is a clause on what that has meant for the repos of these names.
        """
        repos = [self.staged[name] for name in names]
        if any(repo.setup for repo in repos):
            how = "Have setup in landed.toml install what they need"
        else:
            example = _example_setup(repos[0].checkout.path)
            how = f"To install what they need, begin landed.toml with setup = {example}"
        return (
            f"tests run in a clean checkout, {consequence}. {how}. To have an ignored "
            f"file copied there, list it in {included_files.LIST_FILE}. Commit your "
            f"edits, and then run: {self.close.next_command('reconfigure=yes')}"
        )


def _commands_to_rebase(plan: PushPlan) -> str:
    """Return the commands with which a user gets the rebased work in their checkout."""
    repo, original = plan.repo_state.repo, plan.repo_state.original
    if plan.merges_the_base:
        rebase = repo.command("merge", plan.onto)
    elif plan.left_behind:
        rebase = repo.command("rebase", "--onto", plan.onto, plan.left_behind[-1])
    else:
        rebase = repo.command("rebase", plan.onto)
    if repo.resolve(plan.onto):
        return rebase
    fetch = command(*Remote(repo, str(original.path)).fetch_argv(plan.onto))
    return f"{fetch}, then {rebase}"


def _example_setup(checkout: Path) -> str:
    """Return a `setup`, as TOML, that suits the kind of project in this checkout."""
    if any((checkout / name).exists() for name in ("pyproject.toml", "setup.py")):
        installing = "python3 -m venv .venv && .venv/bin/pip install -e . pytest"
        return f'["sh", "-c", "{installing}"], or the like'
    if (checkout / "package.json").exists():
        return '["npm", "ci"], or the like'
    return '["make", "deps"], or the like'
