"""Finding the required steps for which a repo's work lacks a receipt."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.verify.config import rules
from landed.verify.config.config import Config, StepConfig, parse
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.receipts.reading import Receipts
from landed.verify.receipts.statement import Receipt, command_digests
from landed.verify.records import progress_file
from landed.verify.remote.remote import Remote
from landed.verify.slot import depends
from landed.verify.slot.location import PROGRESS
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import argv, publishes
from landed.verify.support.shell import command


class Demand(NamedTuple):
    """A required step that has to have passed for a repo, and where it has to run."""

    step: StepConfig
    key: str  # in a close's progress
    # Whether it has to run in the repo, and not in the slot's root. None if the repo is
    # the root, so that either will do.
    in_repo: bool | None
    dependent: str = ""  # the repo that it has to run in, if that is another

    def is_met_by(self, receipts: Iterable[Receipt]) -> bool:
        """Return whether the receipts show the same commands passing in the same place.

        A judgment without a command is matched by its name.
        """
        runs = [
            run
            for receipt in receipts
            for run in receipt.steps
            if self.in_repo in (None, run.in_repo)
        ]
        if digests := command_digests(self.step, self.dependent):
            return {digest for run in runs for digest in run.digests} >= {*digests}
        return any(run.name == self.step.name for run in runs)


def list_demands(
    slot: Slot, name: str, config: Config, own: Config | None
) -> list[Demand]:
    """List the required steps for the repo of this name: the config's, and its own.

    `own` is the repo's own `landed.toml`, if it has one. The commands of its dependents
    come last.
    """
    is_primary = name == next(iter(slot.repos))
    added = rules.own_required_steps(own, config, is_primary) if own else []
    demands = []
    for step in (*config.steps, *added):
        if not step.required:
            continue
        if step.per_repo or step in added:
            demands.append(Demand(step, f"{step.name}:{name}", in_repo=True))
        else:
            demands.append(Demand(step, step.name, False if slot.file else None))
    return demands + _demands_of_dependents(slot, name, config)


def _demands_of_dependents(slot: Slot, name: str, config: Config) -> list[Demand]:
    """List the commands that have to pass in the repos that use the one of this name.

    Those of a dependent's own file are known only while a close has that pinned.
    """
    pinned = slot.record.own_configs if slot.record else {}
    demands = []
    for dependent in depends.find_dependents(slot, [name]):
        own = parse(pinned.get(dependent, ""), f"the pinned config of {dependent}")
        is_primary = dependent == next(iter(slot.repos))
        in_family = depends.family_name(slot, dependent)
        demands += [
            Demand(step, f"{step.name}:{dependent}", True, in_family)
            for step in rules.commands_of_a_dependent(own, config, is_primary)
        ]
    return demands


def unmet_before_push(
    slot: Slot, name: str, own: Config | None, store: Store, commit: Oid
) -> list[Demand]:
    """List the repo's required steps that have not passed on this commit's tree.

    `name` is the repo's, and `own` its own config. The receipt of any commit with that
    tree counts, and so does the open close's progress.
    """
    demands = list_demands(slot, name, slot.config, own)
    if not demands:
        return []
    receipts, tree = Receipts(store), store.commit(commit).tree

    def has_the_tree(tip: Oid) -> bool:
        """Return whether a commit is here, and has the tree that is being pushed."""
        return bool(store.find_commit(tip)) and store.commit(tip).tree == tree

    demands = _unmet(demands, receipts.read_own(commit))
    if demands and slot.record:
        passed = _steps_passed_in_a_close(slot, name, has_the_tree, slot.record.close)
        demands = [demand for demand in demands if demand.key not in passed]
    if not demands:
        return []
    return _unmet(demands, receipts.find_by_tree(tree))


def unmet_after_landing(
    slot: Slot,
    name: str,
    own: Config | None,
    store: Store,
    remote: Remote | None,
    *,
    tip: Oid,
    landing: Oid,
    target: Oid,
) -> list[Demand]:
    """List the required commands that no receipt shows to have passed on landed work.

    `tip` is the work, `landing` the commit that brought it, and `target` the base's
    tip. A receipt of the tip counts if that was pushed for a pull request, since the
    forge has then made the landing. The remote's receipts are fetched if ours are not
    enough.
    """
    every = list_demands(slot, name, slot.config, own)
    demands = [demand for demand in every if command_digests(demand.step)]
    if not demands:
        return []
    work = store.skip_empty_commits(tip)
    receipts = Receipts(store)

    def find_receipts() -> list[Receipt]:
        """List the receipts known so far that count for the landing."""
        later = receipts.find_in_descendants([landing], [target])
        counted = (
            receipt
            for commit in {tip, work}
            for receipt in receipts.read_own(commit)
            if _vouches_for_landing(store, receipt, landing)
        )
        return [
            *receipts.read_own(landing),
            *counted,
            *(receipt for receipt, _ in later),
        ]

    found = find_receipts()
    if remote and _unmet(demands, found):
        receipts.fetch(remote)
        found = find_receipts()
    if not found:
        demands = _not_passed_without_a_receipt(demands, slot, name, own, work)
    return _unmet(demands, found)


def _vouches_for_landing(store: Store, receipt: Receipt, landing: Oid) -> bool:
    """Return whether a receipt is for a pull request, or for the landing's tree."""
    return receipt.is_for_pull_request or receipt.tree == store.commit(landing).tree


def _unmet(demands: list[Demand], receipts: Sequence[Receipt]) -> list[Demand]:
    """List the demands that these receipts do not meet."""
    return [demand for demand in demands if not demand.is_met_by(receipts)]


def _not_passed_without_a_receipt(
    demands: list[Demand], slot: Slot, name: str, own: Config | None, work: Oid
) -> list[Demand]:
    """List the demands that a completed close's progress does not show as passed.

    A close by an earlier release left no receipt. Its progress names steps, and not
    their commands, so those are taken from the config on disk. It knew a worktree's
    repo by its folder.
    """
    passed = _steps_passed_in_a_close(slot, name, lambda tip: tip == work)
    if not (passed or slot.file):
        folder = slot.root.name
        keys = _steps_passed_in_a_close(slot, folder, lambda tip: tip == work)
        passed = {key.replace(f":{folder}", f":{name}") for key in keys}
    if not passed:
        return demands
    as_configured = list_demands(slot, name, slot.rules_on_disk().config, own)
    have_run = [
        (command_digests(demand.step, demand.dependent), demand.in_repo)
        for demand in as_configured
        if demand.key in passed
    ]
    return [
        each
        for each in demands
        if (command_digests(each.step, each.dependent), each.in_repo) not in have_run
    ]


def _steps_passed_in_a_close(
    slot: Slot, name: str, is_the_work: Callable[[Oid], bool], close: str | None = None
) -> set[str]:
    """Return the keys of the steps that the progress shows as passed on a repo's work.

    `is_the_work` says which tips count. The progress has to be that of the close with
    the id `close` or, if none is given, that of a completed one.
    """
    progress = progress_file.read(slot.location.state_dir / PROGRESS)
    if not progress:
        return set()
    if close and progress["close"] != close:
        return set()
    if not close and progress["ended"] != "complete":
        return set()
    return {
        key
        for key, step in progress["steps"].items()
        if step["state"] == "done" and not step.get("recheck")
        for where, tip in step.get("tips", {}).items()
        if where.startswith(f"{name}:") and is_the_work(tip)
    }


def missing_receipt_error(step: StepConfig, root: Path) -> LandedError:
    """Return the error that a required step has no receipt. Its remedy is a close."""
    words = command(*step.run or step.check)
    return LandedError(
        f"no receipt shows that the required step {step.name} passed: {words}",
        publishes("close the work, which runs the step", argv("landed", "close", root)),
    )
