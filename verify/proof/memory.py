"""What an earlier run found out about some work, so that no search is made twice.

A remembered witness is only an offer, for the checker and the vetoes. A remembered no
stands until the target gains a commit that brings a fair part of the work.
"""

import re
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from landed.verify.checker.witness import Step, Work
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.proof import cache, search, shortfall
from landed.verify.proof.explain import Attempts, lacking_these, wanted_in
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.replay.replay import Replay
from landed.verify.replay.scope import Kind, Scope
from landed.verify.replay.target import Target

T = TypeVar("T")

_OID = re.compile(r"[0-9a-f]{40,64}")


def is_worth_remembering(scope: Scope) -> bool:
    """Only work that the target lacks takes a search."""
    is_plain = scope.kind is Kind.APART and not scope.parts and scope.branch.net
    return bool(is_plain) and not scope.line.store.shallow_boundary and cache.is_on()


class Memory:
    """Whatever a record is like, recalling it raises nothing."""

    def __init__(self, scope: Scope, work: Work) -> None:
        self._scope = scope
        branch = scope.branch
        asked = (branch.tip, work.starts, branch.bases, branch.net.changes)
        self._key = cache.key_of(*asked, bool(work.is_exempt))
        self._record = next(filter(self._is_of_this_line, cache.records(self._key)), {})

    def _is_of_this_line(self, record: cache.Record) -> bool:
        at = self._scope.line.position(str(record.get("target")))
        return at is not None and at >= self._scope.target.floor

    def _keep(self, **record: object) -> None:
        record["target"] = self._scope.line.tip
        if record != self._record:
            cache.add(self._key, record, replacing=self._record)

    def keep_witness(self, steps: Sequence[Step]) -> None:
        rows = [[step.start, step.end, step.at, dict(step.moved)] for step in steps]
        if rows != self._record.get("witness"):
            self._keep(witness=rows)

    def witness(self) -> list[Step]:
        with suppress(Exception):
            return [
                Step(start and _oid(start), _oid(end), _oid(at), _pairs(moved))
                for start, end, at, moved in self._record["witness"]
            ]
        return []

    def keep_no(self, no: Finding, attempts: Attempts, is_explained: bool) -> None:
        """Unless a witness was refused or vetoed, which later commits may change."""
        if not attempts.found_nothing:
            return
        scope, target = self._scope, self._scope.target
        rest = self._work_after(no.landed_up_to).changes
        paths = {change.path for change in self._watched(no.landed_up_to)}
        names = {path: target.name_today(path) for path in sorted(paths)}
        self._keep(
            is_explained=is_explained,
            nearest=no.landing,
            landed_up_to=no.landed_up_to,
            missing=_flags(rest, {each.change for each in no.wanted}),
            unaccounted=_flags(scope.branch.own, set(no.unaccounted)),
            names={path: name for path, name in names.items() if name != path},
        )

    def no(self, explain: bool) -> Finding | None:
        with suppress(Exception):
            if self._record["is_explained"] >= explain and self._stands():
                return self._recalled()
        return None

    def _recalled(self) -> Finding:
        scope, record = self._scope, self._record
        nearest, earlier = record["nearest"], record["landed_up_to"]
        missing = _flagged(self._work_after(earlier).changes, record["missing"])
        no = Finding(
            Verdict.NOT_LANDED,
            scope.branch.tip,
            scope.line.tip,
            landing=nearest and _oid(nearest),
            base=scope.line.store.lasting(scope.branch.net.base),
            landed_up_to=earlier,
            unaccounted=tuple(_flagged(scope.branch.own, record["unaccounted"])),
        )
        changes = missing or scope.branch.net.changes
        return lacking_these(no, wanted_in(scope.target, changes))

    def _work_after(self, earlier: Oid | None) -> NetChange:
        branch = self._scope.branch
        if earlier and earlier not in branch.own:
            raise ValueError(earlier)
        return branch.work([earlier], branch.tip) if earlier else branch.net

    def _watched(self, earlier: Oid | None) -> set[Change]:
        """Whatever could complete the work or a stage of it, or undo a stage."""
        branch = self._scope.branch
        changes = {*branch.net.changes, *self._work_after(earlier).changes}
        for delta in branch.deltas if len(branch.own) > 1 else ():
            changes |= {delta.change, delta.since_the_fork}
        stage = branch.up_to(earlier).net.changes if earlier else ()
        return changes.union(change.inverse for change in stage)

    def _stands(self) -> bool:
        """This looks only at the commits that the target has gained."""
        line, names = self._scope.line, dict(_pairs(self._record["names"]))
        then = line.position(self._record["target"])
        if not then:
            return True
        target = Target(line, then, lambda path: names.get(path, path))
        earlier, facts = self._record["landed_up_to"], line.merger.facts
        pairs = [
            (edit, change)
            for change in self._watched(earlier)
            for _, edit in target.edits(change.path, then)
            if facts.shares(edit, change)
        ]
        if any(facts.may_make(edit, change) for edit, change in pairs):
            return False
        rest = Replay(target, self._work_after(earlier))
        if pairs and shortfall.nearest(rest, then) not in (None, then):
            return False
        later = self._scope._replace(target=target, start=then + 1)
        return not any(search.whole_copies(later))


def _oid(text: str) -> Oid:
    if not _OID.fullmatch(text):
        raise ValueError(text)
    return text


def _pairs(names: dict[str, str]) -> tuple[tuple[str, str], ...]:
    return tuple((str(old), str(new)) for old, new in names.items())


def _flags(items: Iterable[T], chosen: Container[T]) -> str:
    """A record picks from the work's own commits and changes, and can name no other."""
    return "".join("1" if item in chosen else "0" for item in items)


def _flagged(items: Iterable[T], flags: str) -> list[T]:
    return [item for item, flag in zip(items, flags, strict=True) if flag == "1"]
