"""A workspace's documents also count as landed when their bytes are on a paired project's base."""

import os
from collections.abc import Iterator

from . import workspace
from .git import Oid
from .problem import Problem
from .replay import Excuse
from .store import Change
from .survey import Survey, Tip
from .threads import cached_property


def written(survey: Survey, tip: Tip) -> list[Change]:
    """The files that a tip's own commits added or edited."""
    start = survey.start_of(tip)
    changes = survey.store.diff(start, tip.commit) if start else []
    return [change for change in changes if change.new and not survey.is_state(change)]


def blob_on_disk(survey: Survey, path: str) -> Oid | None:
    file = survey.repo.path / path
    return survey.repo.git("hash-object", "--", path) if os.path.isfile(file) and not file.is_symlink() else None


class Documents:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.serves = survey.member.serves or {}

    @cached_property
    def promoted(self) -> frozenset[Oid]:
        """The blobs on some paired project's base, at every hop that decides for that project."""
        site, blobs = self.survey.site, frozenset[Oid]()
        for name in self.serves:
            with Survey(site, site.member(name), self.survey.offline) as project:
                tips = {hop.tip for hop in project.deciding_hops}
                blobs |= frozenset.intersection(*(_blobs(project, tip) for tip in tips))
        return blobs

    @cached_property
    def excuse(self) -> Excuse:
        return lambda c: self.survey.is_state(c) or bool(c.new and c.new.is_file and c.new.id in self.promoted)

    def unsaved(self, dirty: list[str]) -> list[str]:
        return [path for path in dirty if blob_on_disk(self.survey, path) not in self.promoted]

    def unpromoted(self, tip: Tip) -> Iterator[str]:
        config = self.survey.site.config
        for change in written(self.survey, tip):
            wanted = any(workspace.wants_promotion(change.path, sub, config) for sub in self.serves.values())
            if wanted and not self.excuse(change):
                yield change.path


def _blobs(project: Survey, tip: Oid | Problem) -> frozenset[Oid]:
    if isinstance(tip, Problem):
        return frozenset()
    return frozenset(project.store.git("ls-tree", "-r", "--object-only", tip).split())
