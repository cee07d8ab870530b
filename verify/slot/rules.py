"""Rules add up: a nearer `landed.toml` can ask for more, and never for less."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from landed.verify.slot import config
from landed.verify.slot.config import Config, StepConfig
from landed.verify.slot.lines import USUAL_BASES, is_line
from landed.verify.support.problem import Problem

# How work lands. A slot's file that is silent about one of these keeps the family's.
_INHERITED = frozenset(
    {"base", "remote", "land", "lines", "reverted", "attempts", "push_remote"}
    | {"open_request", "auto_merge", "publish_receipts", "batch", "keep", "setup"}
)


class Sum(NamedTuple):
    config: Config  # its text says all of it, so that a close can pin that
    passed_over: list[Problem]


def add_up(slot_file: Path, family_file: Path) -> Sum:
    own, family = config.read(slot_file), config.read(family_file)
    looser = sorted(own.given.intersection(_loosened(own, family)))
    kept = {key: value for key, value in own.settings.items() if key not in looser}
    if own.land == "push":  # it would overrule a repo's own "pr"
        kept.pop("land", None)
    inherited = sorted(family.given & _INHERITED)
    settings = {key: family.settings[key] for key in inherited} | kept
    if "keep" in settings:
        settings["keep"] = tuple(dict.fromkeys([*family.keep, *own.keep]))
    if "base" in kept and family.lines is not None:  # the family's base stays a line
        settings["lines"] = (*family.lines, *_bases(family))
    steps = (*own.steps, *steps_added(family, own, ".family", same=own.steps))

    total = own
    if steps != own.steps or settings != own.settings:
        total = config.parse(config.as_text(settings, steps), str(slot_file))
    warnings = [
        Problem(
            f"{key} in {slot_file} is passed over: it would loosen {family_file}",
            f"take {key} out of the slot's file, or have it set in the family's",
        )
        for key in looser
    ]
    return Sum(total, warnings)


def _loosened(own: Config, family: Config) -> Iterator[str]:
    if family.remote is not False and own.remote != family.remote:
        yield "remote"
    if family.land == "pr" and own.land != "pr":
        yield "land"
    # Work counts as landed on one more line, and one fewer is no longer guarded.
    if own.lines is None or family.lines is None or {*own.lines} != {*family.lines}:
        yield "lines"
    if own.reverted == "warn" and family.reverted != "warn":
        yield "reverted"
    if own.attempts > family.attempts:
        yield "attempts"
    bases = _bases(family)
    if own.base and not any(is_line(own.base, base, family.lines) for base in bases):
        yield "base"


def _bases(family: Config) -> Collection[str]:
    return [family.base] if family.base else USUAL_BASES


def own_steps(own: Config, shared: Config, is_primary: bool) -> list[StepConfig]:
    """What a repo's own file adds to the config's steps. They run in that repo."""
    run_there = [step for step in shared.steps if step.per_repo or is_primary]
    return steps_added(own, shared, "@own", same=run_there)


def steps_added(
    farther: Config, nearer: Config, suffix: str, same: Collection[StepConfig]
) -> list[StepConfig]:
    """The farther file's required steps and what they need, but for those in `same`.

    A step does not stand in for another that only shares its name: that gets a suffix.
    """
    wanted = {step.name for step in farther.steps if step.required}
    for step in reversed(farther.steps):
        if step.name in wanted:
            wanted.update(step.needs)
    added = [step for step in farther.steps if step.name in wanted and step not in same]

    taken = {step.name for step in nearer.steps}
    names = {step.name: step.name for step in farther.steps}
    for step in added:
        while names[step.name] in taken:
            names[step.name] += suffix
        taken.add(names[step.name])
    return [
        step._replace(
            name=names[step.name],
            needs=tuple(names[need] for need in step.needs),
            selects=(),
        )
        for step in added
    ]
