"""The config that a close goes by, from the files as they are now.

Where neither a slot nor a family has a file, that of the primary repo's base rules. The
checkout's can add to it, if the work has changed it.
"""

from landed.orchestrator.state.snapshot import Snapshot
from landed.verify.config import CONFIG, own_config, rules
from landed.verify.config.config import Config
from landed.verify.judge.repo_state import RepoState
from landed.verify.slot.slot import Slot


def read(slot: Slot, repos: Snapshot) -> rules.Sum:
    """Return the present rules, and the keys that were passed over as too loose."""
    on_disk = slot.rules_on_disk()
    primary = repos.get(next(iter(slot.repos)))
    if not (primary and slot.goes_by_its_checkout):
        return on_disk
    bases_own = on_the_base(primary)
    if not bases_own:
        return on_disk
    if not _is_changed_by_the_work(primary, on_disk.config, bases_own):
        return rules.Sum(bases_own, [])
    return rules.add_up(
        on_disk.config,
        str(primary.repo.path / CONFIG),
        bases_own,
        f"{CONFIG} on {primary.base}",
        "@own",
    )


def on_the_base(state: RepoState) -> Config | None:
    """Return a repo's own file, as its base has it now."""
    return own_config.on_base(state.store, state.base, state.destination.known_tips)


def _is_changed_by_the_work(state: RepoState, ours: Config, bases_own: Config) -> bool:
    """Return False if the checkout has no file, or only an older one of the base's."""
    if ours.text in ("", bases_own.text):
        return False
    head, base = state.repo.head, state.destination.known_tips[-1]
    forks = state.store.merge_bases(head, base) if head else ()
    return ours.text not in (own_config.text_at(state.store, each) for each in forks)
