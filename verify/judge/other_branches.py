"""Picking the long-lived branches, other than the base, that may have some work.

A project may have dozens, and a no costs far more than a yes. A branch is passed over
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

# Landings of the base that lie under the work, and that the other branch lacks. It
# would have had to take each of them with the work, and a proof would look for each.
_MOST_INHERITED = 100


class BranchToTry(NamedTuple):
    """A long-lived branch, with the work that is worth a proof against it."""

    name: str
    commit: Oid
    candidates: list[Tip]


class _BranchSummary(NamedTuple):
    """Enough of a long-lived branch to rule most work out without a proof."""

    tip: Oid
    touched: set[str]  # the names of the files that its own commits changed
    too_far: set[Oid]  # commits of the base, from which no work reaches this branch


class OtherLongLivedBranches:
    """The destination's long-lived branches other than the base, each read once."""

    def __init__(self, store: Store, destination: Destination) -> None:
        self._store = store
        self._destination = destination

    def worth_trying(self, noes: Mapping[Tip, Finding]) -> Iterator[BranchToTry]:
        """Yield each of the branches, with those of these tips that it may have.

        `noes` are findings against the base. A long-lived branch is never a candidate.
        """
        remote = self._destination.remote
        long_lived = self._destination.long_lived_branches
        work = {
            tip: no
            for tip, no in noes.items()
            if no.verdict is Verdict.NOT_LANDED
            and tip.name.removeprefix(f"{remote}/") not in long_lived
        }
        if not work:
            return
        for name, branch in self._summaries.items():
            tips = [tip for tip, no in work.items() if self._may_have(branch, tip, no)]
            yield BranchToTry(name, branch.tip, tips)

    def _may_have(self, branch: _BranchSummary, tip: Tip, no: Finding) -> bool:
        """Return whether the branch's own commits could have brought the tip's work.

        They could if they changed a file that is named like one of the work's, if the
        branch may have renamed such a file, or if a merge discarded the work. They
        could not if there are none, or if the work rests on more than `_MOST_INHERITED`
        first parents of the base that the branch lacks.
        """
        if no.base in branch.too_far or not branch.touched:
            return False
        with contextlib.suppress(LandedError):
            for path, old, _ in self._store.changes(no.base, tip.commit):
                may_be_renamed = old and not self._store.entry(branch.tip, path)
                if basename(path) in branch.touched or may_be_renamed:
                    return True
        # The commits that the base has are behind a merge that left some of them out.
        return no.discarded

    @cached_property
    def _summaries(self) -> dict[str, _BranchSummary]:
        """Return a summary of each of the branches that can be read, by its name.

        An error here only makes work look more at risk than it is.
        """
        destination = self._destination
        tips = destination.long_lived_branches
        names = sorted(tips.keys() - {destination.base})
        with contextlib.suppress(LandedError):
            destination.long_lived_tips(self._store, names)  # one fetch for them all
        summaries = {}
        for name in names:
            with contextlib.suppress(LandedError):
                summaries[name] = self._summarize(tips[name], destination.target)
        return summaries

    def _summarize(self, tip: Oid, base_tip: Oid) -> _BranchSummary:
        """Read which files a branch has changed, and how far the base has left it."""
        git = self._store.git
        # A branch that was merged into the base still has commits of its own.
        own = ("--first-parent", "--exclude-first-parent-only", tip, f"^{base_tip}")
        if self._store.is_partial:
            commits = git("rev-list", "--boundary", *own).replace("-", "").split()
            self._store.fetch_missing_trees(commits)
        flags = ("-z", "--format=", "--name-only", "--no-renames")
        paths = os.fsdecode(git.call("log", *flags, *own).stdout).split("\0")
        touched = {basename(path) for path in paths if path}
        only_on_base = git("rev-list", "--first-parent", base_tip, f"^{tip}").split()
        return _BranchSummary(tip, touched, set(only_on_base[:-_MOST_INHERITED]))
