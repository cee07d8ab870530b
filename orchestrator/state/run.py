"""One call's view of a close: the slot, the record, the progress and the repos."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from landed.orchestrator.state import progress
from landed.orchestrator.state.plan import Plan, Step, plan
from landed.orchestrator.state.progress import Ending, Progress, StepState
from landed.orchestrator.state.worklog import Worklog
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState, Role, Tip
from landed.verify.slot.location import PROGRESS
from landed.verify.slot.pins import Mode, Record
from landed.verify.slot.slot import Slot
from landed.verify.support.remedy import Command, Remedy, argv, publishes
from landed.verify.support.shell import command
from landed.verify.support.threads import parallel


class Run:
    """Making one writes nothing, so a refused call and a dry run leave no trace."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.log = Worklog(slot)
        self._repo_states: dict[str, RepoState] = {}
        self.warnings: list[str] = []  # for this call's answer
        self.terms: list[str] = []  # words of this call that no record holds yet
        self.was_open = slot.record is not None
        self.remembered = slot.record  # what the repos hold
        self.stored = progress.load(self.progress_path)
        self.record = slot.record or _new_record(slot)
        if self.stored and self.stored.close == self.record.close:
            self.progress = self.stored
        else:
            self.progress = Progress(self.record.close)
        self.log.close = self.record.close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.forget()

    def adopt(self, record: Record) -> None:
        """Go by this record from now on. `pinning.remember` also stores it."""
        self.record = self.slot.record = record
        for name, repo_state in list(self._repo_states.items()):
            if name in record.bases and record.bases[name] != repo_state.base:
                self.forget(name)

    def choose_mode(self, mode: Mode | None) -> None:
        """With none, an open close stays in the mode that it has."""
        self.record = self.record._replace(mode=mode or self.record.mode)

    def resume_if_unchanged(self, in_its_mode: bool) -> None:
        """A call after `complete`, with no new work, is the same close again."""
        last = self.stored
        if self.was_open or not last or last.ended is not Ending.COMPLETE:
            return
        fresh = self.record
        self.adopt(fresh._replace(bases=last.bases))
        same_tips = last.tips == self.tips(self.names)
        if same_tips and not any(each.dirty() for each in self.repo_states()):
            self.progress, self.log.close = last, last.close
            self.adopt(
                self.record._replace(
                    close=last.close,
                    worked=last.worked,
                    notes=last.notes,
                    own_configs=last.own_configs,
                    mode=last.mode if in_its_mode else fresh.mode,
                )
            )
        else:
            self.adopt(fresh)
            self.forget()

    @property
    def progress_path(self) -> Path:
        return self.slot.location.state_dir / PROGRESS

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.slot.covered]

    @property
    def plan(self) -> Plan:
        record = self.record
        return plan(self.slot, record.worked, record.own_configs, record.mode)

    def names_for(self, step: Step) -> list[str]:
        return [step.repo] if step.repo else self.names

    def is_reviewed(self, name: str) -> bool:
        """This repo's work lands through a pull request."""
        return any(step.repo == name for step in self.plan.requests)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def argv(self, *words: str) -> Command:
        """The next call of this close."""
        mode = ["mode=sync"] if self.record.mode == "sync" else []
        by_key = {word.partition("=")[0]: word for word in (*mode, *self.terms, *words)}
        return argv("landed", "close", self.slot.root, *by_key.values())

    def again(self, *words: str) -> str:
        return command(*self.argv(*words))

    def call_again(self) -> Remedy:
        return publishes("go on with the close, which lands the work", self.argv())

    def repo_state(self, name: str) -> RepoState:
        if name not in self._repo_states:
            member = self.slot.member(name)
            reopened = member._replace(repo=Repo(member.repo.path))
            self._repo_states[name] = RepoState(self.slot, reopened)
        return self._repo_states[name]

    def repo_states(self) -> list[RepoState]:
        """Of every covered repo, with their remotes asked side by side."""
        repo_states = [self.repo_state(name) for name in self.names]
        parallel(lambda repo_state: repo_state.destination, repo_states)
        return repo_states

    def forget(self, name: str | None = None) -> None:
        """After something has changed in a repo or, with no name, anywhere."""
        for each in [name] if name else list(self._repo_states):
            if repo_state := self._repo_states.pop(each, None):
                repo_state.__exit__()

    def _tips(self, names: Iterable[str]) -> Iterator[tuple[str, RepoState, Tip]]:
        for name in names:
            repo_state = self.repo_state(name)
            for tip in repo_state.branch_tips:
                if tip.role is not Role.OTHER:
                    yield f"{name}:{tip.name}", repo_state, tip

    def tips(self, names: Iterable[str]) -> dict[str, Oid]:
        """Where the work stands. Stamps and other empty commits do not move it."""
        return {
            key: repo_state.store.past_empty(tip.commit)
            for key, repo_state, tip in self._tips(names)
        }

    def has_moved(self, since: dict[str, Oid], names: Iterable[str]) -> bool:
        """A base branch that only caught up with the destination has not."""
        return any(
            since.get(key) != repo_state.store.past_empty(tip.commit)
            and (tip.role is Role.BRANCH or not repo_state.has_landed(tip))
            for key, repo_state, tip in self._tips(names)
        )

    def set(self, key: str, state: StepState) -> None:
        self.progress.steps[key] = state
        self.save()

    def save(self) -> None:
        if self.stored is not self.progress:
            self._set_aside()
        progress.save(self.progress_path, self.progress)
        self.stored = self.progress

    def _set_aside(self) -> None:
        """Keep a progress file that we did not take up, unless its close has ended."""
        path, stored = self.progress_path, self.stored
        is_spent = stored and stored.ended and not self.was_open
        if os.path.lexists(path) and not is_spent:
            aside = path.rename(path.with_name(f"{path.name}.stale-{time.time_ns()}"))
            why = "it is another close's" if stored else "it is damaged or edited"
            self.log("stale-progress-reset", why=why, kept=str(aside))
        elif self.was_open and not stored:
            self.log("stale-progress-reset", why="it is missing")


def _new_record(slot: Slot) -> Record:
    name = re.sub(r"[^A-Za-z0-9_]+", "-", slot.root.name).strip("-") or "slot"
    now = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    return Record(
        close=f"{name}-{now}-{os.urandom(3).hex()}",
        in_slot=bool(slot.file),
        branch=slot.branch,
        config=slot.config.text,
        scope=[],
        worked=[],
        replays={},
        notes=[],
    )
