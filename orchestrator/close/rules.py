"""Which config a close goes by: when it opens, and after `reconfigure=yes`.

Where neither a slot nor a family has a file, that of the primary repo's base rules. The
checkout's can add to it, if the work has changed it. An open close adopts an edited
file only when it is told to, and not if that asks for less.
"""

import contextlib
import copy
from collections.abc import Callable

from landed.orchestrator.close.call import Reading
from landed.orchestrator.state.outcomes import CallRefused
from landed.orchestrator.state.plan import make_plan, parse_own_config
from landed.orchestrator.state.snapshot import Snapshot, open_uncovered
from landed.orchestrator.state.stored import Close
from landed.verify.config import CONFIG, own_config, rules
from landed.verify.config.config import Config
from landed.verify.destination.base import choose_remote
from landed.verify.judge.repo_state import RepoState
from landed.verify.records.pins import Record
from landed.verify.slot import depends
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError


def read_rules(slot: Slot, repos: Snapshot) -> rules.CombinedRules:
    """Return the present rules, and the keys that were passed over as too loose.

    They are those on disk, unless the only config is the primary repo's. Then they are
    those on its base, with the checkout's added if the work has edited the file.
    """
    on_disk = slot.rules_on_disk()
    primary = repos.get(next(iter(slot.repos)))
    if not (primary and slot.uses_checkout_config):
        return on_disk
    bases_own = _config_on_the_base(primary)
    if not bases_own:
        return on_disk
    if not _is_changed_by_the_work(primary, on_disk.config, bases_own):
        return rules.CombinedRules(bases_own, [])
    return rules.add_up(
        on_disk.config,
        str(primary.repo.path / CONFIG),
        bases_own,
        f"{CONFIG} on {primary.base}",
        rules.BASE_SUFFIX,
    )


def _config_on_the_base(state: RepoState) -> Config | None:
    """Return a repo's own landed.toml as its base has it now, or None for none."""
    return own_config.read_from_base(
        state.store, state.base, state.destination.known_tips
    )


def _is_changed_by_the_work(state: RepoState, ours: Config, bases_own: Config) -> bool:
    """Return whether the checkout's landed.toml is one that the work has edited.

    It is not if the checkout has no file, or the base's, or only an older one of the
    base's.
    """
    if ours.text in ("", bases_own.text):
        return False
    head, base = state.repo.head, state.destination.known_tips[-1]
    forks = state.store.merge_bases(head, base) if head else ()
    return ours.text not in (
        own_config.read_committed_text(state.store, each) for each in forks
    )


def adopt_the_destinations_rules(close: Close, reading: Reading) -> None:
    """Have a new close go by the rules as its destination has them now.

    This is for a slot whose only config is that of its primary repo.
    """
    if close.was_open or not close.slot.uses_checkout_config:
        return
    config = read_rules(close.slot, reading.repos()).config
    close.slot.config = config
    close.use_record(close.record._replace(config=config.text))
    primary = reading.repos().get(next(iter(close.slot.repos)))
    if not primary:
        return
    if _destination_settings(config) != _destination_settings(primary.config):
        reading.forget()


def _destination_settings(config: Config) -> object:
    """Return the settings that say where work has to arrive, for comparing configs."""
    return config.base, config.remote, config.lines, config.reverted, config.push_remote


def warn_of_edits(close: Close, repos: Snapshot) -> None:
    """Set the close's warnings about keys that are passed over, or an edited config."""
    close.config_warnings = []
    try:
        now = read_rules(close.slot, repos)
        close.config_warnings += map(str, now.passed_over)
        is_edited = now.config.text != close.slot.config.text
    except LandedError:
        is_edited = True
    for name, state in repos.items():
        with contextlib.suppress(LandedError):  # which reading the repo reports
            if state.own_config and state.own_config.depends:
                close.config_warnings.append(
                    f"[depends] in the {CONFIG} of {name} is passed over: "
                    "it belongs in that of the family root"
                )
    if is_edited:
        close.config_warnings.append(
            "landed.toml has been edited since the close began; "
            f"to adopt it: {close.next_command('reconfigure=yes')}"
        )


def admit_reconfigure(close: Close, repos: Snapshot) -> Callable[[], None]:
    """Return the function that adopts the config as it is now, or refuse the call.

    It is refused if it drops a required step or changes the destination. A repo's own
    file is taken as its base now has it, whatever that has dropped.
    """
    old = close.slot.config
    try:
        new = read_rules(close.slot, repos).config
        own_files = {name: _config_on_the_base(state) for name, state in repos.items()}
        _refuse_fewer_required_steps(close.slot, close.record, new)
        _refuse_another_destination(repos, old, new)
        own_files |= _admit_new_depends(close, new)
    except LandedError as error:
        raise CallRefused("invalid_reconfigure", str(error)) from None
    own_configs = {name: own.text for name, own in own_files.items() if own}

    def adopt() -> None:
        """Switch the close to the new config, and renew the warnings about it."""
        _switch_config(close, new, {**close.record.own_configs, **own_configs})
        warn_of_edits(close, repos)

    return adopt


def _refuse_fewer_required_steps(slot: Slot, record: Record, new: Config) -> None:
    """Raise if a new config lacks a required step, unless that came from the base."""
    steps_of_the_base = []
    if slot.uses_checkout_config:
        primary = next(iter(slot.repos))
        pinned = parse_own_config(primary, record.own_configs.get(primary, ""))
        steps_of_the_base = [step.name for step in pinned.steps]
    kept = {(step.name, step.per_repo) for step in new.steps if step.required}
    for step in slot.config.steps:
        is_dropped = step.required and (step.name, step.per_repo) not in kept
        name_on_the_base = step.name.removesuffix(rules.BASE_SUFFIX)
        if is_dropped and name_on_the_base not in steps_of_the_base:
            raise LandedError(
                f"the required step {step.name} cannot be dropped",
                "a person has to abandon this close, and begin another",
            )


def _admit_new_depends(close: Close, new: Config) -> dict[str, Config | None]:
    """Return the own config of each uncovered dependent that a new config has.

    Raise if it names an unknown repo, or drops a dependent that is still there.
    """
    slot, worked = close.slot, close.record.worked
    reconfigured = copy.copy(slot)
    reconfigured.config = new
    named = depends.named_repos(reconfigured)
    if errors := depends.unknown_repo_errors(reconfigured, named):
        raise errors[0]
    dependents = depends.find_dependents(reconfigured, worked)
    for name in depends.find_dependents(slot, worked):
        if name not in dependents and depends.find_repo(slot, name):
            raise LandedError(
                f"the dependent {name} cannot be dropped from [depends]",
                "a person has to abandon this close, and begin another",
            )
    own_files = {}
    for name in set(dependents) - set(close.repo_names):
        with open_uncovered(slot, name) as state:
            own_files[name] = _config_on_the_base(state)
    return own_files


def _refuse_another_destination(repos: Snapshot, old: Config, new: Config) -> None:
    """Raise if a new config would change a repo's base, or drop its remote."""
    for repo_state in repos.values():
        base, remote = repo_state.base, repo_state.destination.remote
        if new.base not in (None, old.base, base):
            raise LandedError(f"the base cannot change from {base} to {new.base}")
        if not remote or new.remote == old.remote:
            continue
        config = own_config.fill_in_settings(new, repo_state.own_config)
        chosen = choose_remote(repo_state.original, config)
        if not chosen or chosen.name != remote:
            raise LandedError(f"the push to {remote} cannot be dropped")


def _switch_config(close: Close, new: Config, own_configs: dict[str, str]) -> None:
    """Store a new config in the record, and reset the steps that it edits."""
    old, old_plan, record = close.slot.config, close.plan, close.record
    if new.text == old.text and own_configs == record.own_configs:
        return
    close.slot.config = new
    new_plan = make_plan(close.slot, record.worked, own_configs, record.mode)
    settings = [key for key in Config._fields if key not in ("text", "given", "steps")]
    changed = [key for key in settings if getattr(old, key) != getattr(new, key)]
    edited_steps = set(old_plan.configured) ^ set(new_plan.configured)
    changed += sorted({f"step {step.name}" for step in edited_steps})

    # The progress goes first: after a crash in between, a step runs again rather
    # than counting under its new command.
    progress = close.progress
    kept = {step.key for step in new_plan.steps if step not in edited_steps}
    progress.steps = {key: progress.steps[key] for key in progress.steps if key in kept}
    selectable = {name for step in new.steps for name in step.selects}
    progress.deselected = [name for name in progress.deselected if name in selectable]
    close.save_progress()

    note = f"an edited config was adopted; it changed: {', '.join(changed)}"
    notes = [*close.record.notes, note] if changed else close.record.notes
    close.store_record(
        record._replace(config=new.text, own_configs=own_configs, notes=notes)
    )
    close.log("reconfigured", changed=changed)
