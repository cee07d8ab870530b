"""Where else work is that has not reached the base: a remote, a line, or a pin.

An error here only ever makes work look more at risk than it is.
"""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence

from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.slot import destination, pins
from landed.verify.slot.destination import Destination
from landed.verify.support.problem import Problem
from landed.verify.support.threads import cached_property


class Whereabouts:
    def __init__(
        self,
        store: Store,
        repo: Repo,
        original: Repo,
        bound_for: Destination,
        offline: bool,
    ) -> None:
        self._store = store
        self._repo = repo
        self._original = original
        self._destination = bound_for
        self._remote = None if offline else bound_for.remote
        self._offline = offline
        self._pushed: dict[Oid, bool] = {}
        self._dropped: dict[Oid, bool] = {}

    def expect(self, tips: Sequence[Tip]) -> None:
        """Find out for all of these at once what `is_pushed` and `was_dropped` say."""
        tips = [tip for tip in tips if tip.commit not in self._pushed]
        if not tips:
            return
        commits = [tip.commit for tip in tips]
        given_up = [pin.commit for pin in pins.of_repository(self._repo, "abandoned")]
        self._dropped |= self._held(commits, given_up)
        self._pushed |= self._held(commits, list(self._remote_tips(tips)))

    def is_pushed(self, tip: Tip) -> bool:
        self.expect([tip])
        return self._pushed[tip.commit]

    def was_dropped(self, tip: Tip) -> bool:
        self.expect([tip])
        return self._dropped[tip.commit]

    def _held(self, commits: list[Oid], holders: list[Oid]) -> dict[Oid, bool]:
        """Which of the commits some holder has, a stamp on top aside."""
        with contextlib.suppress(Problem):
            if holders:
                work = {commit: self._store.past_empty(commit) for commit in commits}
                revs = [*work.values(), *(f"^{holder}" for holder in holders)]
                asked = "".join(f"{rev}\n" for rev in revs).encode()
                walk = ("rev-list", "--ignore-missing", "--stdin")
                lacking = set(self._store.git(*walk, stdin=asked).split())
                return {commit: work[commit] not in lacking for commit in commits}
        return dict.fromkeys(commits, False)

    def _remote_tips(self, tips: Sequence[Tip]) -> Iterator[Oid]:
        """The branches of the destination, and of any fork that the work went to."""
        names = {tip.name for tip in tips}
        if self._remote:
            theirs = self._destination.branches
            self._obtain(self._original, self._remote, theirs, names)
            yield from theirs.values()
        for repo, remote in self._forks(names):
            with contextlib.suppress(Problem):
                theirs = destination.ask(repo, remote).branches
                self._obtain(repo, remote, theirs, names)
                yield from theirs.values()

    def _forks(self, names: set[str]) -> list[tuple[Repo, str]]:
        """Other remotes, where a tracking ref hints that they have such a branch."""
        hinted = {
            destination.address(repo, remote): (repo, remote)
            for repo in ([] if self._offline else [self._repo, self._original])
            for remote in repo.remotes
            if any(f"refs/remotes/{remote}/{name}" in repo.refs for name in names)
        }
        hops = {hop.where for hop in self._destination.hops}
        return [fork for where, fork in hinted.items() if where not in hops]

    def _obtain(
        self, repo: Repo, remote: str, theirs: Mapping[str, Oid], names: set[str]
    ) -> None:
        with contextlib.suppress(Problem):
            wanted = sorted(names.intersection(theirs))
            if absent := [
                name for name in wanted if not self._store.find(theirs[name])
            ]:
                self._store.fetch(repo, remote, [HEADS + name for name in absent])

    def is_long_lived(self, tip: Tip) -> bool:
        """A line other than the base, all of it on the remote's branch of that name."""
        name = self._line_name(tip)
        if not name or name == self._destination.base:
            return False
        theirs = self._destination.lines[name]
        if self._remote:
            self._obtain(self._original, self._remote, {name: theirs}, {name})
        return theirs == tip.commit or self._held([tip.commit], [theirs])[tip.commit]

    def _line_name(self, tip: Tip) -> str | None:
        remote = self._destination.remote
        if self._offline and remote:  # a local branch is no evidence of the remote's
            return None
        name = tip.name.removeprefix(f"{remote}/")
        return name if name in self._destination.lines else None

    def lines_to_try(self, tip: Tip, finding: Finding) -> dict[str, Oid]:
        """Lines that may have the work: their own commits touch what the base lacks."""
        if finding.verdict is not Verdict.NOT_LANDED or self._line_name(tip):
            return {}
        missing = set(finding.missing)
        return {
            name: self._destination.lines[name]
            for name, touched in self._touched_by_lines.items()
            if name != tip.name and 2 * len(missing & touched) >= len(missing)
        }

    @cached_property
    def _touched_by_lines(self) -> dict[str, set[str]]:
        base, lines = self._destination.base, self._destination.lines
        others = set(lines) - {base}
        if base not in lines:
            return {}
        if self._remote:
            self._obtain(self._original, self._remote, lines, others)
        touched = {}
        for name in sorted(others):
            with contextlib.suppress(Problem):
                touched[name] = self._touched(lines[name], lines[base])
        return touched

    def _touched(self, line: Oid, base: Oid) -> set[str]:
        flags = ("-z", "--format=", "--name-only", "--no-renames")
        listed = self._store.git.call("log", *flags, line, f"^{base}").stdout
        return set(os.fsdecode(listed).split("\0"))
