"""Adding up two configs: a nearer `landed.toml` can ask for more, and never for less.

Which keys are inherited, and which values loosen, is in `KEYS` of `config.py`.
"""

from collections.abc import Collection
from typing import NamedTuple

from landed.verify.config import config
from landed.verify.config.config import KEYS, Config, Depends, StepConfig
from landed.verify.config.config_text import Table
from landed.verify.support.errors import LandedError

# For a step of the base's file, when the work has changed the one of that name.
BASE_SUFFIX = ".base"


class CombinedRules(NamedTuple):
    """The config that two files add up to, and warnings about what was passed over."""

    config: Config  # its text says all of it, so that a close can pin that
    passed_over: list[LandedError]  # one for each key that would have loosened a rule


def add_up(
    nearer: Config, nearer_name: str, farther: Config, farther_name: str, suffix: str
) -> CombinedRules:
    """Return the nearer file's rules, with what the farther file adds to them.

    The files are a slot's and its family's, or a checkout's and its base's. The farther
    adds its required steps and its inherited keys. A nearer key that would loosen its
    rules is left out, with a warning. A farther step gets the suffix if a nearer one
    has its name. The two files' names appear only in messages.
    """
    settings = _combined_settings(nearer, farther)
    steps = (
        *nearer.steps,
        *required_steps_to_add(farther, nearer, suffix, nearer.steps),
    )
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
    return CombinedRules(total, warnings)


def add_up_settings(nearer: Config, farther: Config) -> Config:
    """Return the nearer config with the settings that `add_up` would give it.

    Its steps and its text stay its own.
    """
    settings = _combined_settings(nearer, farther)
    return Config(nearer.text, frozenset(settings), steps=nearer.steps, **settings)


def _combined_settings(nearer: Config, farther: Config) -> Table:
    """Return the nearer file's keys and values, on top of those that it inherits.

    Keys that would loosen the farther file's rules are left out, and so is the nearer's
    `land = "push"`. The values of `keep` and of `depends` are joined.
    """
    looser = _loosening_keys(nearer, farther)
    kept = {key: value for key, value in nearer.settings.items() if key not in looser}
    if nearer.land == "push":  # it would overrule a repo's own "pr"
        kept.pop("land", None)
    inherited = sorted(key for key in farther.given if KEYS[key].inherited)
    settings = {key: farther.settings[key] for key in inherited} | kept
    if "keep" in settings:
        settings["keep"] = tuple(dict.fromkeys([*farther.keep, *nearer.keep]))
    if "depends" in settings:
        settings["depends"] = _joined_depends(nearer, farther)
    if "base" in kept and farther.lines is not None:  # the usual base stays long-lived
        settings["lines"] = (*farther.lines, *farther.possible_bases)
    return settings


def _joined_depends(nearer: Config, farther: Config) -> Depends:
    """Return each repo of either `[depends]`, with all that either says it uses."""
    joined = dict(farther.depends)
    for name, used in nearer.depends:
        joined[name] = tuple(dict.fromkeys([*joined.get(name, ()), *used]))
    return tuple(joined.items())


def _loosening_keys(nearer: Config, farther: Config) -> list[str]:
    """List the keys of the nearer file that would ask for less than the farther."""
    found = []
    for name in sorted(nearer.given):
        loosens = KEYS[name].loosens
        if loosens and loosens(nearer, farther):
            found.append(name)
    return found


def own_required_steps(
    own: Config, shared: Config, is_primary: bool
) -> list[StepConfig]:
    """List the required steps that a repo's own file adds to the slot's config.

    They run in that repo. A step that the shared config runs there already is left out:
    a `per_repo` one or, if the repo `is_primary`, any of its steps.
    """
    run_there = [step for step in shared.steps if step.per_repo or is_primary]
    run_there += [_without_the_base_suffix(step) for step in run_there]
    return required_steps_to_add(own, shared, "@own", same=run_there)


def _without_the_base_suffix(step: StepConfig) -> StepConfig:
    """Return a step as the base's file has it, if `add_up` has renamed it."""
    return step._replace(
        name=step.name.removesuffix(BASE_SUFFIX),
        needs=tuple(need.removesuffix(BASE_SUFFIX) for need in step.needs),
    )


def commands_of_a_dependent(
    own: Config | None, shared: Config, is_primary: bool
) -> list[StepConfig]:
    """List the required commands that a repo has to pass when one that it uses changes.

    They are the shared config's that run in each repo, and those of its own file.
    """
    steps = [step for step in shared.steps if step.per_repo]
    if own:
        steps += own_required_steps(own, shared, is_primary)
    return [step for step in steps if step.required and step.run]


def required_steps_to_add(
    farther: Config, nearer: Config, suffix: str, same: Collection[StepConfig]
) -> list[StepConfig]:
    """List the farther file's required steps, and the steps that those need.

    Any that is in `same`, word for word, is left out. A step does not stand in for
    another that only shares its name, so one whose name the nearer file has gets the
    suffix.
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
