"""`reconfigure=yes`: adopting an edited landed.toml, unless it asks for less."""

from collections.abc import Callable

from landed.orchestrator.state.outcomes import Refused
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.slot import own_config
from landed.verify.slot.base import remote_of
from landed.verify.slot.config import Config
from landed.verify.support.problem import Problem


def admit(close: Close, repos: Snapshot) -> Callable[[], None]:
    old = close.slot.config
    try:
        new = close.slot.config_on_disk()
        _refuse_fewer_required_steps(old, new)
        _refuse_another_destination(repos, old, new)
    except Problem as problem:
        raise Refused("invalid_reconfigure", str(problem)) from None
    return lambda: _adopt(close, old, new)


def _refuse_fewer_required_steps(old: Config, new: Config) -> None:
    kept = {(step.name, step.per_repo) for step in new.steps if step.required}
    for step in old.steps:
        if step.required and (step.name, step.per_repo) not in kept:
            raise Problem(f"the required step {step.name} cannot be dropped")


def _refuse_another_destination(repos: Snapshot, old: Config, new: Config) -> None:
    for repo_state in repos.values():
        base, remote = repo_state.base, repo_state.destination.remote
        if new.base not in (None, old.base, base):
            raise Problem(f"the base cannot change from {base} to {new.base}")
        if not remote or new.remote == old.remote:
            continue
        config = own_config.filled_in(new, repo_state.own_config)
        chosen = remote_of(repo_state.original, config)
        if not chosen or chosen.name != remote:
            raise Problem(f"the hop to {remote} cannot be dropped")


def _adopt(close: Close, old: Config, new: Config) -> None:
    if new.text == old.text:
        return
    settings = [key for key in Config._fields if key not in ("text", "given", "steps")]
    changed = [key for key in settings if getattr(old, key) != getattr(new, key)]
    edited_steps = sorted({step.name for step in set(old.steps) ^ set(new.steps)})
    changed += [f"step {name}" for name in edited_steps]

    # The progress goes first: after a crash in between, a step runs again rather
    # than counting under its new command.
    close.slot.config = new
    progress = close.progress
    kept = {step.key for step in close.plan.steps if step.name not in edited_steps}
    progress.steps = {key: progress.steps[key] for key in progress.steps if key in kept}
    offered = {name for step in new.steps for name in step.selects}
    progress.deselected = [name for name in progress.deselected if name in offered]
    close.save()

    note = f"an edited config was adopted; it changed: {', '.join(changed)}"
    notes = [*close.record.notes, note] if changed else close.record.notes
    close.remember(close.record._replace(config=new.text, notes=notes))
    close.log("reconfigured", changed=changed)
