"""Rules add up: a nearer `landed.toml` can ask for more, and never for less."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from landed.verify.config import config
from landed.verify.config.config import Config, StepConfig
from landed.verify.config.config_text import Table
from landed.verify.config.long_lived import USUAL_BASES, is_long_lived
from landed.verify.support.errors import LandedError

# How work lands. A slot's file that is silent about one of these keeps the family's.
_INHERITED = frozenset(
    {"base", "remote", "land", "lines", "reverted", "attempts", "push_remote"}
    | {"open_request", "auto_merge", "publish_receipts", "batch", "keep", "setup"}
)


class Sum(NamedTuple):
    config: Config  # its text says all of it, so that a close can pin that
    passed_over: list[LandedError]


def add_up(
    nearer: Config, nearer_name: str, farther: Config, farther_name: str, suffix: str
) -> Sum:
    """Return the rules of two files together. The names are for the warnings.

    The files are a slot's and its family's, or a checkout's and its base's. A
    farther step gets the suffix if a nearer one has its name.
    """
    settings = _settings_of_both(nearer, farther)
    steps = (*nearer.steps, *steps_added(farther, nearer, suffix, nearer.steps))
    total = nearer
    if steps != nearer.steps or settings != nearer.settings:
        total = config.parse(config.as_text(settings, steps), nearer_name)
    warnings = [
        LandedError(
            f"{key} in {nearer_name} is passed over: it would loosen {farther_name}",
            f"take {key} out of that file, or have it set in {farther_name}",
        )
        for key in _loosening_keys(nearer, farther)
    ]
    return Sum(total, warnings)


def with_settings_under(nearer: Config, farther: Config) -> Config:
    """Return the nearer config with the settings that `add_up` would give it."""
    settings = _settings_of_both(nearer, farther)
    return Config(nearer.text, frozenset(settings), steps=nearer.steps, **settings)


def _settings_of_both(nearer: Config, farther: Config) -> Table:
    looser = _loosening_keys(nearer, farther)
    kept = {key: value for key, value in nearer.settings.items() if key not in looser}
    if nearer.land == "push":  # it would overrule a repo's own "pr"
        kept.pop("land", None)
    inherited = sorted(farther.given & _INHERITED)
    settings = {key: farther.settings[key] for key in inherited} | kept
    if "keep" in settings:
        settings["keep"] = tuple(dict.fromkeys([*farther.keep, *nearer.keep]))
    if "base" in kept and farther.lines is not None:  # the usual base stays long-lived
        settings["lines"] = (*farther.lines, *_bases(farther))
    return settings


def _loosening_keys(nearer: Config, farther: Config) -> list[str]:
    return sorted(nearer.given.intersection(_loosened(nearer, farther)))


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
    if own.base and not any(
        is_long_lived(own.base, base, family.lines) for base in bases
    ):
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
