"""What lasts as long as one call of a close: what it has done, and what it has read."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from landed.orchestrator.queue.turn import Turn
from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import facts as repo_facts
from landed.orchestrator.steps import promote
from landed.orchestrator.steps.facts import RepoFacts
from landed.verify.git.repo import Repo
from landed.verify.judge.repo_state import RepoState
from landed.verify.support.threads import parallel
from landed.verify.verification.verifier import Tick


@dataclass
class Call:
    """What one call of a close has done so far. None of it is stored."""

    tick: Tick  # shows what is under way
    longest_wait: float  # seconds to wait for the turn
    is_unattended: bool = False  # `landed close --all` made it, and does no step
    retest_before: float = 0  # an earlier failure of the base is not trusted
    turn: Turn = field(default_factory=Turn)
    taken: Counter[str] = field(default_factory=Counter)  # by the step's key
    rebased: dict[str, Rebased] = field(default_factory=dict)  # by the repo's name
    # The pushed commit that each repo's branch has been moved to, or left behind by.
    followed: dict[str, Rebased] = field(default_factory=dict)
    batch_limit: int | None = None  # once a batch has been tried
    is_verified: bool = False  # the gate has passed


class Reading:
    """The state and facts of each covered repo, read once and kept until `forget`."""

    def __init__(self, close: Close) -> None:
        self._close = close
        self._states: dict[str, RepoState] = {}
        self._facts: dict[str, RepoFacts] = {}
        self._is_promoted: bool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Drop all that was read, and remove the scratch repositories."""
        self.forget()

    def repos(self) -> Snapshot:
        """Return each covered repo's state, by its name."""
        slot = self._close.slot
        for member in slot.covered:
            if member.name not in self._states:
                reopened = member._replace(repo=Repo(member.repo.path))
                self._states[member.name] = RepoState(slot, reopened)
        return {name: self._states[name] for name in self._close.repo_names}

    def repos_without_facts(self) -> Snapshot:
        """Return the repos whose facts have not been read since the last act."""
        repos = self.repos()
        return {name: repos[name] for name in repos if name not in self._facts}

    def facts(self) -> Mapping[str, RepoFacts]:
        """Return where each repo's work stands, by the repo's name."""
        unread = list(self.repos_without_facts().values())
        for facts in parallel(partial(repo_facts.read, self._close), unread):
            self._facts[facts.name] = facts
        return {name: self._facts[name] for name in self._close.repo_names}

    def is_promoted(self) -> bool:
        """Return whether the projects have all of their workspaces' documents."""
        if self._is_promoted is None:
            self._is_promoted = promote.is_done(self._close, self.repos())
        return self._is_promoted

    def forget_facts(self) -> None:
        """Drop the facts but not the states, as the record or the pins will change."""
        self._facts.clear()

    def forget(self, names: Iterable[str] | None = None) -> None:
        """Drop what was read of these repos, or of all, so that they are read again."""
        for name in list(self._states if names is None else names):
            self._facts.pop(name, None)
            self._is_promoted = None
            if state := self._states.pop(name, None):
                state.__exit__()
