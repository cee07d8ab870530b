"""The required steps for which a repo's work lacks a receipt."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from landed.verify.config import rules
from landed.verify.config.config import Config, StepConfig
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.receipts.reading import Receipts
from landed.verify.receipts.statement import Receipt, digests_of
from landed.verify.records import progress_file
from landed.verify.remote.remote import Remote
from landed.verify.slot.location import PROGRESS
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import argv, publishes
from landed.verify.support.shell import command


class Demand(NamedTuple):
    step: StepConfig
    key: str  # in a close's progress
    in_repo: bool | None  # None if the repo is the root, so that either will do

    def is_met_by(self, receipts: Iterable[Receipt]) -> bool:
        """By the same commands in the same place. A bare judgment has only a name."""
        runs = [
            run
            for receipt in receipts
            for run in receipt.steps
            if self.in_repo in (None, run.in_repo)
        ]
        if digests := digests_of(self.step):
            return {digest for run in runs for digest in run.digests} >= {*digests}
        return any(run.name == self.step.name for run in runs)


def of_repo(slot: Slot, name: str, config: Config, own: Config | None) -> list[Demand]:
    is_primary = name == next(iter(slot.repos))
    added = rules.own_steps(own, config, is_primary) if own else []
    at_the_root = False if slot.file else None
    return [
        Demand(step, f"{step.name}:{name}", True)
        if step.per_repo or step in added
        else Demand(step, step.name, at_the_root)
        for step in (*config.steps, *added)
        if step.required
    ]


def before_a_push(
    slot: Slot, name: str, own: Config | None, store: Store, commit: Oid
) -> list[Demand]:
    """Those that have not passed on this commit's tree."""
    demands = of_repo(slot, name, slot.config, own)
    if not demands:
        return []
    receipts, tree = Receipts(store), store.commit(commit).tree

    def has_the_tree(tip: Oid) -> bool:
        return bool(store.find(tip)) and store.commit(tip).tree == tree

    demands = _unmet(demands, receipts.on(commit))
    if demands and slot.record:
        passed = _passed_in_a_close(slot, name, has_the_tree, slot.record.close)
        demands = [demand for demand in demands if demand.key not in passed]
    return demands and _unmet(demands, receipts.of_tree(tree))


def after_a_landing(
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
    """Return the required commands that no receipt shows to have passed.

    A receipt of the tip counts if that was pushed for review, since the forge has then
    made the landing.
    """
    every = of_repo(slot, name, slot.config, own)
    demands = [demand for demand in every if digests_of(demand.step)]
    if not demands:
        return []
    work = store.past_empty(tip)

    receipts = Receipts(store)

    def shown() -> list[Receipt]:
        later = receipts.from_later([landing], [target])
        of_the_tip = (each for commit in {tip, work} for each in receipts.on(commit))
        counted = (each for each in of_the_tip if _stands_for(store, each, landing))
        return [*receipts.on(landing), *counted, *(receipt for receipt, _ in later)]

    found = shown()
    if remote and _unmet(demands, found):
        receipts.add_those_of(remote)
        found = shown()
    if not found:
        demands = _beyond_an_earlier_release(demands, slot, name, own, work)
    return _unmet(demands, found)


def _stands_for(store: Store, receipt: Receipt, landing: Oid) -> bool:
    return receipt.is_for_pull_request or receipt.tree == store.commit(landing).tree


def _unmet(demands: list[Demand], receipts: Sequence[Receipt]) -> list[Demand]:
    return [demand for demand in demands if not demand.is_met_by(receipts)]


def _beyond_an_earlier_release(
    demands: list[Demand], slot: Slot, name: str, own: Config | None, work: Oid
) -> list[Demand]:
    """Its close left no receipt. Its progress names steps, and not their commands."""
    passed = _passed_in_a_close(slot, name, lambda tip: tip == work)
    if not passed:
        return demands
    as_configured = of_repo(slot, name, slot.rules_on_disk().config, own)
    run = [
        (digests_of(demand.step), demand.in_repo)
        for demand in as_configured
        if demand.key in passed
    ]
    return [
        each for each in demands if (digests_of(each.step), each.in_repo) not in run
    ]


def _passed_in_a_close(
    slot: Slot, name: str, is_the_work: Callable[[Oid], bool], close: str | None = None
) -> set[str]:
    """The steps that passed on the work in that close, or else in a completed one."""
    progress = progress_file.read(slot.location.state_dir / PROGRESS)
    if not progress:
        return set()
    if not (progress["close"] == close if close else progress["ended"] == "complete"):
        return set()
    return {
        key
        for key, step in progress["steps"].items()
        if step["state"] == "done" and not step.get("recheck")
        for where, tip in step.get("tips", {}).items()
        if where.startswith(f"{name}:") and is_the_work(tip)
    }


def no_receipt(step: StepConfig, root: Path) -> LandedError:
    words = command(*step.run or step.check)
    return LandedError(
        f"no receipt shows that the required step {step.name} passed: {words}",
        publishes("close the work, which runs the step", argv("landed", "close", root)),
    )
