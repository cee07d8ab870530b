"""The steps of a close, as data."""

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from landed.verify.config import config as config_file
from landed.verify.config import rules
from landed.verify.config.config import Config, StepConfig
from landed.verify.records.pins import Mode
from landed.verify.slot.slot import Slot, match


class Step(NamedTuple):
    name: str
    repo: str = ""
    needs: tuple[str, ...] = ()
    config: StepConfig | None = None  # None for a step of the tail

    @property
    def key(self) -> str:
        return f"{self.name}:{self.repo}" if self.repo else self.name

    @property
    def required(self) -> bool:
        return bool(self.config and self.config.required)

    @property
    def is_judgment(self) -> bool:
        return not self.config.run if self.config else self.name == "await_merge"

    @property
    def has_a_command(self) -> bool:
        return bool(self.config and (self.config.run or self.config.check))

    @property
    def is_required_command(self) -> bool:
        return self.required and not self.is_judgment


class Plan(NamedTuple):
    configured: list[Step]
    promotion: list[Step]
    rebases: list[Step]
    pull_request_pushes: list[
        Step
    ]  # every branch is offered for review before the first wait
    landing: list[Step]
    final: list[Step]  # outward or irreversible, so these come after the gate

    @property
    def steps(self) -> list[Step]:
        return [step for phase in self for step in phase]

    @property
    def steps_to_the_base(self) -> list[Step]:
        return self.promotion + self.rebases + self.pull_request_pushes + self.landing

    @property
    def required(self) -> list[Step]:
        return [step for step in self.configured if step.required]

    def required_of(self, repo: str) -> list[Step]:
        """Those that bear on this repo: its own, and the whole slot's."""
        return [s for s in self.required if s.repo in ("", repo)]

    def find(self, key: str) -> Step | None:
        return next((step for step in self.steps if step.key == key), None)


def plan(
    slot: Slot, worked: Collection[str], own_configs: Mapping[str, str], mode: Mode
) -> Plan:
    """`own_configs` has the text of each repo's own landed.toml."""
    config = slot.config
    repos = [name for name in _in_order(slot) if name in worked]
    own = {name: parse_own(name, own_configs.get(name, "")) for name in repos}
    reviewed = [
        name
        for name in repos
        if slot.config_under(name, own[name] if own[name].text else None).land == "pr"
    ]

    configured = [
        Step(step.name, name, step.needs, step)
        for step in config.steps
        for name in (repos if step.per_repo else [""])
    ]
    primary = next(iter(slot.repos), None)
    for name in repos:
        added = rules.own_steps(own[name], config, name == primary)
        configured += [Step(step.name, name, step.needs, step) for step in added]

    landing = []
    for name in repos:
        if name in reviewed:
            landing.append(Step("await_merge", name))
        landing.append(Step("land", name))

    return Plan(
        configured,
        [Step("promote")],
        [Step("rebase", name) for name in repos if name not in reviewed],
        [Step("push", name) for name in reviewed],
        landing,
        list(_final_steps(slot, repos)) if mode == "close" else [],
    )


def _in_order(slot: Slot) -> list[str]:
    """Those that `order` names come first, and the rest as `## Repos` has them."""
    named = (match(typed, slot.repos) for typed in slot.config.order)
    return list(dict.fromkeys([*filter(None, named), *slot.repos]))


@lru_cache(256)
def parse_own(repo: str, text: str) -> Config:
    return config_file.parse(text, f"{repo}'s landed.toml") if text else Config()


def _final_steps(slot: Slot, repos: list[str]) -> Iterator[Step]:
    yield from (Step("stamp", name) for name in repos)
    if slot.config.close_issues:
        yield Step("close_issues")
    if slot.config.archive and slot.file:
        yield Step("archive")
