"""What a close stores: its record and pins in every covered repo, and its progress.

Nothing else writes those, and this knows nothing of a repo's branches or remotes.
"""

import contextlib
import os
import re
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from landed.orchestrator.state import progress, pushed
from landed.orchestrator.state.plan import Plan, Step, parse_own, plan
from landed.orchestrator.state.progress import Ending, Progress, StepState
from landed.orchestrator.state.worklog import Worklog
from landed.verify.config.config import Config
from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, Oid
from landed.verify.records import pins
from landed.verify.records.pins import Pin, PinKind, Record
from landed.verify.slot.location import PROGRESS
from landed.verify.slot.original import original_of
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, Remedy, argv, publishes
from landed.verify.support.shell import command


class Close:
    """Making one writes nothing, so a refused call and a dry run leave no trace."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.log = Worklog(slot)
        self.warnings: list[str] = []  # for this call's answer
        self.config_warnings: list[str] = []  # the same, until a config is adopted
        self.terms: list[str] = []  # words of this call that no record holds yet
        self.was_open = slot.record is not None
        self.remembered = slot.record  # what the repos hold
        self._written: dict[tuple[Path, str], bytes] = {}  # and of that, by this call
        self.on_disk = progress.load(self._progress_path)
        self.record = slot.record or _new_record(slot)
        if self.on_disk and self.on_disk.close == self.record.close:
            self.progress = self.on_disk
        else:
            self.progress = Progress(self.record.close)
        self.log.close = self.record.close

    # What follows from the record.

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.slot.covered]

    @property
    def plan(self) -> Plan:
        record = self.record
        return plan(self.slot, record.worked, record.own_configs, record.mode)

    def names_for(self, step: Step) -> list[str]:
        return [step.repo] if step.repo else self.names

    def config_of(self, name: str) -> Config:
        """The slot's, filled in from that repo's own. With no name, just the slot's."""
        text = self.record.own_configs.get(name)
        own = parse_own(name, text) if text else None
        return self.slot.config_under(name, own)

    def lands_by_pull_request(self, name: str) -> bool:
        """This repo's work lands through a pull request."""
        return self.config_of(name).land == "pr"

    def argv(self, *words: str) -> Command:
        """The next call of this close."""
        mode = ["mode=sync"] if self.record.mode == "sync" else []
        by_key = {word.partition("=")[0]: word for word in (*mode, *self.terms, *words)}
        return argv("landed", "close", self.slot.root, *by_key.values())

    def again(self, *words: str) -> str:
        return command(*self.argv(*words))

    def call_again(self) -> Remedy:
        return publishes("go on with the close, which lands the work", self.argv())

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    # The record.

    def adopt(self, record: Record) -> None:
        """Go by this record from now on, without storing it yet."""
        self.record = self.slot.record = record

    def resume(self, last: Progress) -> None:
        """Take a close that has ended up again, from what its progress kept."""
        self.progress, self.log.close = last, last.close
        self.adopt(
            self.record._replace(
                close=last.close,
                worked=last.worked,
                notes=last.notes,
                own_configs=last.own_configs,
            )
        )

    def remember(self, record: Record, *notes: str) -> None:
        """Store it in every covered repo. The notes are for the final answer."""
        record = record._replace(notes=list(dict.fromkeys([*record.notes, *notes])))
        if record == self.remembered:
            return
        record = record._replace(serial=record.serial + 1)
        for repo in (member.repo for member in self.slot.covered):
            for name, blob in pins.as_blobs(record).items():
                if self._written.get((repo.path, name)) != blob:
                    oid = repo.git("hash-object", "-w", "--stdin", stdin=blob)
                    update_refs(repo, {self._folder(repo, "open") + name: oid})
                    self._written[repo.path, name] = blob
        self.remembered = record
        self.adopt(record)

    # The pins.

    def _folder(self, repo: Repo, shelf: PinKind) -> str:
        return f"{pins.folder(repo, shelf)}{self.record.close}/"

    def _pin(self, repo: Repo, shelf: PinKind, branch: str, commit: Oid) -> Pin:
        ref = pins.ref(repo, shelf, self.record.close, branch, commit)
        return Pin(ref, branch, commit)

    def pin(
        self, repo: Repo, tips: Iterable[tuple[str, Oid]], present: list[Pin]
    ) -> list[Pin]:
        """Hold these tips, each with its branch, in place of the present ones."""
        wanted = [self._pin(repo, "open", *tip) for tip in sorted(tips)]
        update_refs(
            repo,
            {pin.ref: pin.commit for pin in wanted if pin not in present},
            [pin.ref for pin in present if pin not in wanted],
        )
        return wanted

    def unpin(self, repo: Repo, spent: Iterable[Pin]) -> None:
        update_refs(repo, {}, [pin.ref for pin in spent])

    def keep_rewritten(self, repo: Repo, branch: str, commit: Oid) -> str:
        """Keep a tip that the branch is leaving on purpose, and return its ref."""
        ref = self._pin(repo, "rewritten", branch, commit).ref
        update_refs(repo, {ref: commit})
        return ref

    def release(self, keep: bool = False) -> list[str]:
        """End the close in every repo.

        With `keep`, its tips move to `abandoned`, and their refs there are returned.
        """
        kept = []
        for member in self.slot.covered:
            repo = Repo(member.repo.path)
            tips = self._tips_in(repo) if keep else []
            shelved = [self._pin(repo, "abandoned", *tip) for tip in tips]
            folder = pins.folder(repo, "open")
            # The record goes last: as long as anything is left, the close is open.
            names = sorted(repo.under(folder), key=lambda name: name.endswith("record"))
            refs = {pin.ref: pin.commit for pin in shelved}
            update_refs(repo, refs, [folder + name for name in names])
            kept += [f"{member.name}:{ref}" for ref in refs]
            with contextlib.suppress(LandedError):  # the original may be gone
                self._forget_rebases(original_of(repo, in_slot=bool(self.slot.file)))
        return kept

    def _forget_rebases(self, original: Repo) -> None:
        folder = pushed.folder_of(self.record.close)
        update_refs(original, {}, [folder + name for name in original.under(folder)])

    def _tips_in(self, repo: Repo) -> list[tuple[str, Oid]]:
        pinned = {(pin.branch, pin.commit) for pin in pins.of_checkout(repo, "open")}
        worked_on = (self.slot.branch, repo.branch)
        current = {tip for tip in repo.branches.items() if tip[0] in worked_on}
        return sorted(pinned | current)

    # The progress.

    @property
    def _progress_path(self) -> Path:
        return self.slot.location.state_dir / PROGRESS

    def set(self, key: str, state: StepState) -> None:
        self.progress.steps[key] = state
        self.save()

    def end(self, how: Ending) -> None:
        """Before `release`: whoever finds the pins gone must find the ending."""
        progress, record = self.progress, self.record
        progress.ended = how
        progress.answer = {}
        progress.worked = record.worked
        progress.notes = record.notes
        is_plain = self.plan == plan(self.slot, record.worked, {}, record.mode)
        progress.own_configs = {} if is_plain else dict(record.own_configs)
        progress.mode = record.mode
        self.save()

    def save(self) -> None:
        if self.on_disk is not self.progress:
            self._set_aside()
        progress.save(self._progress_path, self.progress)
        self.on_disk = self.progress

    def _set_aside(self) -> None:
        """Keep a progress file that we did not take up, unless its close has ended."""
        path, other = self._progress_path, self.on_disk
        is_spent = other and other.ended and not self.was_open
        if os.path.lexists(path) and not is_spent:
            aside = path.rename(path.with_name(f"{path.name}.stale-{time.time_ns()}"))
            why = "it is another close's" if other else "it is damaged or edited"
            self.log("stale-progress-reset", why=why, kept=str(aside))
        elif self.was_open and not other:
            self.log("stale-progress-reset", why="it is missing")


def update_refs(
    repo: Repo, create: Mapping[str, Oid], delete: Iterable[str] = ()
) -> None:
    """Deleting comes second, since a crash may cut one of git's transactions short."""
    updates = "".join(f"update {ref} {oid}\n" for ref, oid in create.items())
    deletions = "".join(f"delete {ref}\n" for ref in delete)
    git = Git(repo.path, repo.git.env, "mend what git reports, and call again")
    for lines in filter(None, (updates, deletions)):
        git("update-ref", "--stdin", stdin=os.fsencode(lines))


def _new_record(slot: Slot) -> Record:
    name = re.sub(r"[^A-Za-z0-9_]+", "-", slot.root.name).strip("-") or "slot"
    now = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    return Record(
        close=f"{name[:100]}-{now}-{os.urandom(3).hex()}",
        in_slot=bool(slot.file),
        branch=slot.branch,
        config=slot.config.text,
        scope=[],
        worked=[],
        replays={},
        notes=[],
    )
