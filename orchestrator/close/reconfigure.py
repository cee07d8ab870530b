"""`reconfigure=yes`: adopting an edited landed.toml, unless it asks for less."""

from collections.abc import Callable

from landed.orchestrator.close import rules
from landed.orchestrator.state.outcomes import CallRefused
from landed.orchestrator.state.plan import parse_own, plan
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.config import own_config
from landed.verify.config.config import Config
from landed.verify.destination.base import remote_of
from landed.verify.support.errors import LandedError


def warn_of_edits(close: Close, repos: Snapshot) -> None:
    """Warn of keys that are passed over, and of a config that the close lacks."""
    close.config_warnings = []
    try:
        now = rules.read(close.slot, repos)
        close.config_warnings += map(str, now.passed_over)
        is_edited = now.config.text != close.slot.config.text
    except LandedError:
        is_edited = True
    if is_edited:
        close.config_warnings.append(
            "landed.toml has been edited since the close began; "
            f"to adopt it: {close.again('reconfigure=yes')}"
        )


def admit(close: Close, repos: Snapshot) -> Callable[[], None]:
    """Refuse the present config, or return what adopts it.

    A repo's own file is taken as its base now has it, whatever that has dropped.
    """
    old = close.slot.config
    try:
        new = rules.read(close.slot, repos).config
        own_files = {name: rules.on_the_base(state) for name, state in repos.items()}
        _refuse_fewer_required_steps(close, new)
        _refuse_another_destination(repos, old, new)
    except LandedError as problem:
        raise CallRefused("invalid_reconfigure", str(problem)) from None
    own_configs = {name: own.text for name, own in own_files.items() if own}

    def adopt() -> None:
        _adopt(close, new, {**close.record.own_configs, **own_configs})
        warn_of_edits(close, repos)

    return adopt


def _refuse_fewer_required_steps(close: Close, new: Config) -> None:
    slot, of_the_base = close.slot, []
    if slot.goes_by_its_checkout:
        primary = next(iter(slot.repos))
        pinned = parse_own(primary, close.record.own_configs.get(primary, ""))
        of_the_base = [step.name for step in pinned.steps]
    kept = {(step.name, step.per_repo) for step in new.steps if step.required}
    for step in slot.config.steps:
        is_dropped = step.required and (step.name, step.per_repo) not in kept
        if is_dropped and step.name.removesuffix("@own") not in of_the_base:
            raise LandedError(
                f"the required step {step.name} cannot be dropped",
                "a person has to abandon this close, and begin another",
            )


def _refuse_another_destination(repos: Snapshot, old: Config, new: Config) -> None:
    for repo_state in repos.values():
        base, remote = repo_state.base, repo_state.destination.remote
        if new.base not in (None, old.base, base):
            raise LandedError(f"the base cannot change from {base} to {new.base}")
        if not remote or new.remote == old.remote:
            continue
        config = own_config.filled_in(new, repo_state.own_config)
        chosen = remote_of(repo_state.original, config)
        if not chosen or chosen.name != remote:
            raise LandedError(f"the hop to {remote} cannot be dropped")


def _adopt(close: Close, new: Config, own_configs: dict[str, str]) -> None:
    old, old_plan, record = close.slot.config, close.plan, close.record
    if new.text == old.text and own_configs == record.own_configs:
        return
    close.slot.config = new
    new_plan = plan(close.slot, record.worked, own_configs, record.mode)
    settings = [key for key in Config._fields if key not in ("text", "given", "steps")]
    changed = [key for key in settings if getattr(old, key) != getattr(new, key)]
    edited_steps = set(old_plan.configured) ^ set(new_plan.configured)
    changed += sorted({f"step {step.name}" for step in edited_steps})

    # The progress goes first: after a crash in between, a step runs again rather
    # than counting under its new command.
    progress = close.progress
    kept = {step.key for step in new_plan.steps if step not in edited_steps}
    progress.steps = {key: progress.steps[key] for key in progress.steps if key in kept}
    offered = {name for step in new.steps for name in step.selects}
    progress.deselected = [name for name in progress.deselected if name in offered]
    close.save()

    note = f"an edited config was adopted; it changed: {', '.join(changed)}"
    notes = [*close.record.notes, note] if changed else close.record.notes
    close.remember(
        record._replace(config=new.text, own_configs=own_configs, notes=notes)
    )
    close.log("reconfigured", changed=changed)
