"""The steps of a close, as data."""

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from landed.verify.config import config as config_file
from landed.verify.config import rules
from landed.verify.config.config import Config, StepConfig
from landed.verify.records.pins import Mode
from landed.verify.slot import depends
from landed.verify.slot.slot import Slot, match_name


class Step(NamedTuple):
    """One step of a close: one of landed.toml, or a built-in one such as `rebase`."""

    name: str
    repo: str = ""  # empty for a step of the whole slot
    needs: tuple[str, ...] = ()  # the names of steps that must not have failed
    config: StepConfig | None = None  # None for a built-in step
    # The other repos with work that have to pass it, because its repo uses them.
    also_for: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Return `name:repo`, or just the name for a step of the whole slot."""
        return f"{self.name}:{self.repo}" if self.repo else self.name

    @property
    def required(self) -> bool:
        """Return whether this is a configured step that cannot be skipped or forced."""
        return bool(self.config and self.config.required)

    @property
    def is_judgment(self) -> bool:
        """Return whether the caller has to do this step, as the close cannot run it."""
        if self.config:
            return not self.config.run
        return self.name == "await_merge"

    @property
    def has_a_command(self) -> bool:
        """Return whether landed.toml gives this step a `run` or a `check`."""
        return bool(self.config and (self.config.run or self.config.check))

    @property
    def is_required_command(self) -> bool:
        """Return whether this is a required step that the close runs by itself."""
        return self.required and not self.is_judgment


class Plan(NamedTuple):
    """All the steps of one close, by phase. The phases are in the order of taking."""

    configured: list[Step]  # those of landed.toml
    promotion: list[Step]  # `promote`, which copies a workspace's documents
    rebases: list[Step]  # `rebase`, for each repo that is pushed to its base
    # `push`, for each repo that lands by pull request. All come before the first wait.
    pull_request_pushes: list[Step]
    base_updates: list[
        Step
    ]  # for each repo, `await_merge` if it has to wait, and `land`
    final: list[Step]  # outward or irreversible, so these come after the gate

    @property
    def steps(self) -> list[Step]:
        """List the steps of every phase, in order."""
        return [step for phase in self for step in phase]

    @property
    def landing_steps(self) -> list[Step]:
        """List the steps that bring the work to the base, `promote` to `land`."""
        return (
            self.promotion + self.rebases + self.pull_request_pushes + self.base_updates
        )

    @property
    def required(self) -> list[Step]:
        """List the configured steps that are required."""
        return [step for step in self.configured if step.required]

    def required_for_repo(self, repo: str) -> list[Step]:
        """List the required steps of a repo, of the slot, and of its dependents."""
        return [
            step
            for step in self.required
            if step.repo in ("", repo) or repo in step.also_for
        ]

    def find(self, key: str) -> Step | None:
        """Return the step that has this key, or None."""
        return next((step for step in self.steps if step.key == key), None)


def make_plan(
    slot: Slot, worked: Collection[str], own_configs: Mapping[str, str], mode: Mode
) -> Plan:
    """Return the steps of a close, for the repos that have had work.

    `own_configs` has the text of each repo's own landed.toml. A sync has no final
    steps.
    """
    repos = [name for name in _repos_in_landing_order(slot) if name in worked]
    own = {name: parse_own_config(name, own_configs.get(name, "")) for name in repos}
    by_pull_request = [
        name
        for name in repos
        if slot.repo_config(name, own[name] if own[name].text else None).land == "pr"
    ]

    landing = []
    for name in repos:
        if name in by_pull_request:
            landing.append(Step("await_merge", name))
        landing.append(Step("land", name))

    return Plan(
        _configured_steps(slot, repos, own_configs),
        [Step("promote")],
        [Step("rebase", name) for name in repos if name not in by_pull_request],
        [Step("push", name) for name in by_pull_request],
        landing,
        list(_final_steps(slot, repos)) if mode == "close" else [],
    )


def _configured_steps(
    slot: Slot, worked: list[str], own_configs: Mapping[str, str]
) -> list[Step]:
    """List the steps of the config, and then those that the repos' own files add.

    A repo with work takes them all. A dependent with none takes only required commands.
    """
    config, primary = slot.config, next(iter(slot.repos), None)
    dependents = {name: depends.find_dependents(slot, [name]) for name in worked}
    repos = list(dict.fromkeys([*worked, *depends.find_dependents(slot, worked)]))
    wanted = [
        (step, name)
        for step in config.steps
        for name in (repos if step.per_repo else [""])
    ]
    for name in repos:
        own = parse_own_config(name, own_configs.get(name, ""))
        added = rules.own_required_steps(own, config, name == primary)
        wanted += [(step, name) for step in added]

    steps = []
    for step, name in wanted:
        if step.required and step.run:
            also_for = tuple(each for each in worked if name in dependents[each])
            steps.append(Step(step.name, name, step.needs, step, also_for))
        elif not name or name in worked:
            steps.append(Step(step.name, name, step.needs, step))
    return steps


def _repos_in_landing_order(slot: Slot) -> list[str]:
    """List the repos: those that `order` names, then the rest as in `## Repos`."""
    named = (match_name(typed, slot.repos) for typed in slot.config.order)
    return list(dict.fromkeys([*filter(None, named), *slot.repos]))


@lru_cache(256)
def parse_own_config(repo: str, text: str) -> Config:
    """Parse the text of a repo's own landed.toml. No text gives the defaults."""
    return config_file.parse(text, f"{repo}'s landed.toml") if text else Config()


def _final_steps(slot: Slot, repos: list[str]) -> Iterator[Step]:
    """Yield the steps after the gate: stamps, and any `close_issues` or `archive`."""
    yield from (Step("stamp", name) for name in repos)
    if slot.config.close_issues:
        yield Step("close_issues")
    if slot.config.archive and slot.file:
        yield Step("archive")
