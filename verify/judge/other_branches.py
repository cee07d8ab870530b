"""Which lines other than the base are worth a proof of some work?

A project may have dozens, and a no costs far more than a yes. A line is passed over
only where its own commits cannot have brought the work.
"""

import contextlib
import os
from collections.abc import Iterator, Mapping
from posixpath import basename
from typing import NamedTuple

from landed.verify.destination.destination import Destination
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import cached_property

# Landings of the base that lie under the work, and that the line lacks. It would have
# had to take each of them with the work, and a proof would look for them all.
_MOST_INHERITED = 100


class _Line(NamedTuple):
    tip: Oid
    touched: set[str]  # the names of the files that its own commits changed
    too_far: set[Oid]  # commits of the base, from which no work reaches this line


class OtherLongLivedBranches:
    def __init__(self, store: Store, destination: Destination) -> None:
        self._store = store
        self._destination = destination

    def to_try(
        self, noes: Mapping[Tip, Finding]
    ) -> Iterator[tuple[str, Oid, list[Tip]]]:
        """Each line's name and tip, with the work that it may have."""
        bound = self._destination
        work = {
            tip: finding
            for tip, finding in noes.items()
            if finding.verdict is Verdict.NOT_LANDED
            and tip.name.removeprefix(f"{bound.remote}/")
            not in bound.long_lived_branches
        }
        for name, line in self._lines.items() if work else ():
            yield name, line.tip, [t for t in work if self._may_have(line, t, work[t])]

    def _may_have(self, line: _Line, tip: Tip, no: Finding) -> bool:
        if no.base in line.too_far or not line.touched:
            return False
        with contextlib.suppress(LandedError):
            for path, old, _ in self._store.changes(no.base, tip.commit):
                may_be_renamed = old and not self._store.entry(line.tip, path)
                if basename(path) in line.touched or may_be_renamed:
                    return True
        # The commits that the base has are behind a merge that left some of them out.
        return no.discarded

    @cached_property
    def _lines(self) -> dict[str, _Line]:
        """An error here only makes work look more at risk than it is."""
        bound, found = self._destination, {}
        others = sorted(bound.long_lived_branches.keys() - {bound.base})
        with contextlib.suppress(LandedError):
            bound.long_lived_tips(self._store, others)
        for name in others:
            with contextlib.suppress(LandedError):
                found[name] = self._read(bound.long_lived_branches[name], bound.target)
        return found

    def _read(self, line: Oid, base: Oid) -> _Line:
        git = self._store.git
        # A line that was merged into the base still has commits of its own.
        own = ("--first-parent", "--exclude-first-parent-only", line, f"^{base}")
        flags = ("-z", "--format=", "--name-only", "--no-renames")
        if self._store.is_partial:
            self._store.need_trees(
                git("rev-list", "--boundary", *own).replace("-", "").split()
            )
        paths = os.fsdecode(git.call("log", *flags, *own).stdout).split("\0")
        ahead = git("rev-list", "--first-parent", base, f"^{line}").split()
        touched = {basename(path) for path in paths if path}
        return _Line(line, touched, set(ahead[:-_MOST_INHERITED]))
