"""One call's view of a close: the site, the record, the progress, and a survey of each repo."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from ..verify.git import Oid
from ..verify.pins import Record
from ..verify.places import PROGRESS
from ..verify.repo import Repo
from ..verify.site import Site
from ..verify.survey import Role, Survey, Tip
from ..verify.text import command
from ..verify.threads import parallel
from . import progress
from .progress import Ending, Progress, StepState
from .worklog import Worklog


class Run:
    """Making one writes nothing, so that a refused call and a dry run leave no trace."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.log = Worklog(site)
        self._surveys: dict[str, Survey] = {}
        self.stored = progress.load(self.progress_path)
        self.record = site.record or self._new_record()
        kept = self.stored if self.stored and self.stored.close == self.record.close else None
        self.progress = kept or Progress(self.record.close)
        self.log.close = self.record.close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.forget()

    def _new_record(self) -> Record:
        name = re.sub(r"[^A-Za-z0-9_]+", "-", self.site.root.name).strip("-") or "slot"
        close = f"{name}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"
        return Record(close, bool(self.site.slot), self.site.branch, self.site.config.text, [], [], {}, [])

    def resume_if_unchanged(self) -> None:
        """A call after `complete`, with no new work, is the same close again, not a fresh one."""
        last = self.stored
        if self.site.record or not last or last.ended is not Ending.COMPLETE:
            return
        if last.tips == self.tips(self.names) and not any(survey.dirty() for survey in self.surveys()):
            self.record = self.record._replace(close=last.close, worked=last.worked, notes=last.notes)
            self.progress, self.log.close = last, last.close

    @property
    def progress_path(self) -> Path:
        return self.site.place.state_dir / PROGRESS

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.site.covered]

    def again(self, *words: str) -> str:
        return command("landed", "close", self.site.root, *words)

    def survey(self, name: str) -> Survey:
        if name not in self._surveys:
            member = self.site.member(name)
            self._surveys[name] = Survey(self.site, member._replace(repo=Repo(member.repo.path)))
        return self._surveys[name]

    def surveys(self) -> list[Survey]:
        """Of every covered repo, with their remotes asked side by side."""
        surveys = [self.survey(name) for name in self.names]
        parallel(lambda survey: survey.destination, surveys)
        return surveys

    def forget(self, name: str | None = None) -> None:
        """After something has changed in a repo or, with no name, anywhere."""
        for each in [name] if name else list(self._surveys):
            if survey := self._surveys.pop(each, None):
                survey.__exit__()

    def _tips(self, names: Iterable[str]) -> Iterator[tuple[str, Survey, Tip]]:
        for survey in map(self.survey, names):
            yield from (
                (f"{survey.member.name}:{t.name}", survey, t) for t in survey.branch_tips if t.role is not Role.OTHER
            )

    def tips(self, names: Iterable[str]) -> dict[str, Oid]:
        """Where the work stands. Stamps and other empty commits do not count as moving it."""
        return {key: survey.store.past_empty(tip.commit) for key, survey, tip in self._tips(names)}

    def has_moved(self, since: dict[str, Oid], names: Iterable[str]) -> bool:
        """A base branch that has only caught up with the destination does not count either."""
        return any(
            since.get(key) != survey.store.past_empty(tip.commit)
            and (tip.role is Role.BRANCH or not survey.has_landed(tip))
            for key, survey, tip in self._tips(names)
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
        """A progress file that we did not take up is kept, unless it is only the summary of a close that ended."""
        path, stored = self.progress_path, self.stored
        if os.path.lexists(path) and not (stored and stored.ended and not self.site.record):
            aside = path.rename(path.with_name(f"{path.name}.stale-{time.time_ns()}"))
            why = "it is another close's" if stored else "it is damaged or edited"
            self.log("stale-progress-reset", why=why, kept=str(aside))
        elif self.site.record and not stored:
            self.log("stale-progress-reset", why="it is missing")
