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
from landed.orchestrator.state.plan import Plan, Step, make_plan, parse_own_config
from landed.orchestrator.state.progress import Ending, Progress, StepState
from landed.orchestrator.state.worklog import Worklog
from landed.verify.config.config import Config
from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, Oid
from landed.verify.records import pins
from landed.verify.records.pins import Pin, PinKind, Record
from landed.verify.slot.location import PROGRESS
from landed.verify.slot.original import find_original
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, Remedy, argv, publishes
from landed.verify.support.shell import command


class Close:
    """One close as it is stored: its record, its pins, its progress and its worklog.

    Making one writes nothing, so a refused call and a dry run leave no trace.
    """

    def __init__(self, slot: Slot) -> None:
        """Load the slot's open close and its progress, or begin a new one in memory."""
        self.slot = slot
        self.log = Worklog(slot)
        self.warnings: list[str] = []  # for this call's answer
        self.config_warnings: list[str] = []  # the same, until a config is adopted
        # Words of this call, such as `into=`, that no record holds yet.
        self.unrecorded_words: list[str] = []
        self.was_open = slot.record is not None  # before this call
        self.stored_record = slot.record  # the one that the repos hold
        # The blobs of the record that this call has written, by repo and ref.
        self._written: dict[tuple[Path, str], bytes] = {}
        self.stored_progress = progress.load(self._progress_path)
        self.record = slot.record or _new_record(slot)
        if self.stored_progress and self.stored_progress.close == self.record.close:
            self.progress = self.stored_progress
        else:
            self.progress = Progress(self.record.close)
        self.log.close = self.record.close

    # What follows from the record.

    @property
    def repo_names(self) -> list[str]:
        """List the names of the repos that this close covers."""
        return [member.name for member in self.slot.covered]

    @property
    def plan(self) -> Plan:
        """Return the steps of this close, by its present record and config."""
        record = self.record
        return make_plan(self.slot, record.worked, record.own_configs, record.mode)

    def repo_names_for_step(self, step: Step) -> list[str]:
        """List the repos that a step bears on: its own, or else all of them."""
        return [step.repo] if step.repo else self.repo_names

    def repo_config(self, name: str) -> Config:
        """Return the slot's config, filled in from the named repo's own landed.toml.

        With an empty name, it is just the slot's.
        """
        text = self.record.own_configs.get(name)
        own = parse_own_config(name, text) if text else None
        return self.slot.repo_config(name, own)

    def lands_by_pull_request(self, name: str) -> bool:
        """Return whether the named repo's work lands through a pull request."""
        return self.repo_config(name).land == "pr"

    def squashes(self, name: str) -> bool:
        """Return whether the close lands the named repo's work as one commit.

        It never does for a pull request, where the forge makes the commit.
        """
        config = self.repo_config(name)
        return config.squash and config.land != "pr"

    def next_argv(self, *words: str) -> Command:
        """Return the arguments of the next `landed close`, with these words added."""
        mode = ["mode=sync"] if self.record.mode == "sync" else []
        every_word = (*mode, *self.unrecorded_words, *words)
        by_key = {word.partition("=")[0]: word for word in every_word}  # the last wins
        return argv("landed", "close", self.slot.root, *by_key.values())

    def next_command(self, *words: str) -> str:
        """Return the next `landed close` as shell text, with these words added."""
        return command(*self.next_argv(*words))

    def call_again_remedy(self) -> Remedy:
        """Return the remedy that says to run `landed close` again."""
        return publishes("go on with the close, which lands the work", self.next_argv())

    def warn(self, warning: str) -> None:
        """Add a warning to this call's answer, unless it is there already."""
        if warning not in self.warnings:
            self.warnings.append(warning)

    # The record.

    def use_record(self, record: Record) -> None:
        """Go by this record from now on, without storing it yet."""
        self.record = self.slot.record = record

    def resume(self, last: Progress) -> None:
        """Take up again a close that has ended, from what its progress kept."""
        self.progress, self.log.close = last, last.close
        self.use_record(
            self.record._replace(
                close=last.close,
                worked=last.worked,
                notes=last.notes,
                own_configs=last.own_configs,
            )
        )

    def store_record(self, record: Record, *notes: str) -> None:
        """Store a record in every covered repo, and go by it from now on.

        The notes are added to it, to be shown in the final answer.
        """
        record = record._replace(notes=list(dict.fromkeys([*record.notes, *notes])))
        if record == self.stored_record:
            return
        record = record._replace(serial=record.serial + 1)
        for repo in (member.repo for member in self.slot.covered):
            for name, blob in pins.encode_record(record).items():
                if self._written.get((repo.path, name)) != blob:
                    oid = repo.git("hash-object", "-w", "--stdin", stdin=blob)
                    update_refs(repo, {self._ref_prefix(repo, "open") + name: oid})
                    self._written[repo.path, name] = blob
        self.stored_record = record
        self.use_record(record)

    # The pins.

    def _ref_prefix(self, repo: Repo, kind: PinKind) -> str:
        """Return the start of the names of this close's refs of one kind, in a repo."""
        return f"{pins.checkout_prefix(repo, kind)}{self.record.close}/"

    def _make_pin(self, repo: Repo, kind: PinKind, branch: str, commit: Oid) -> Pin:
        """Return the pin for a branch's commit, without writing its ref."""
        ref = pins.pin_ref_name(repo, kind, self.record.close, branch, commit)
        return Pin(ref, branch, commit)

    def replace_pins(
        self, repo: Repo, tips: Iterable[tuple[str, Oid]], present: list[Pin]
    ) -> list[Pin]:
        """Pin these pairs of branch and commit in place of the present pins.

        Return the pins that there are afterwards.
        """
        wanted = [
            self._make_pin(repo, "open", branch, tip) for branch, tip in sorted(tips)
        ]
        update_refs(
            repo,
            {pin.ref: pin.commit for pin in wanted if pin not in present},
            [pin.ref for pin in present if pin not in wanted],
        )
        return wanted

    def unpin(self, repo: Repo, unwanted: Iterable[Pin]) -> None:
        """Delete the refs of these pins."""
        update_refs(repo, {}, [pin.ref for pin in unwanted])

    def keep_rewritten(self, repo: Repo, branch: str, commit: Oid) -> str:
        """Keep a tip that the branch is leaving on purpose, and return its ref."""
        ref = self._make_pin(repo, "rewritten", branch, commit).ref
        update_refs(repo, {ref: commit})
        return ref

    def release_refs(self, keep_tips: bool = False) -> list[str]:
        """Delete this close's record and pins in every repo, which ends it there.

        With `keep_tips`, its tips are kept under `abandoned`, and each of those refs is
        returned as `repo:ref`. Otherwise the list is empty.
        """
        kept = []
        for member in self.slot.covered:
            repo = Repo(member.repo.path)
            tips = self._tips_to_keep(repo) if keep_tips else []
            abandoned = [
                self._make_pin(repo, "abandoned", branch, tip) for branch, tip in tips
            ]
            folder = pins.checkout_prefix(repo, "open")
            # The record goes last: as long as anything is left, the close is open.
            names = sorted(
                repo.refs_with_prefix(folder), key=lambda name: name.endswith("record")
            )
            refs = {pin.ref: pin.commit for pin in abandoned}
            update_refs(repo, refs, [folder + name for name in names])
            kept += [f"{member.name}:{ref}" for ref in refs]
            with contextlib.suppress(LandedError):  # the original may be gone
                self._delete_rebase_refs(
                    find_original(repo, in_slot=bool(self.slot.file))
                )
        return kept

    def _delete_rebase_refs(self, original: Repo) -> None:
        """Delete an original's refs to the rebases that this close set out to push."""
        folder = pushed.ref_prefix(self.record.close)
        update_refs(
            original, {}, [folder + name for name in original.refs_with_prefix(folder)]
        )

    def _tips_to_keep(self, repo: Repo) -> list[tuple[str, Oid]]:
        """List the branch and commit of each pin, and of what was worked on.

        That includes whatever a slot has checked out. Elsewhere, a branch that was
        switched to after the close began is other work. Commits that only a detached
        HEAD has are listed under the name `HEAD`.
        """
        pinned = {
            (pin.branch, pin.commit) for pin in pins.list_checkout_pins(repo, "open")
        }
        worked_on = {self.slot.branch, *(branch for branch, _ in pinned)}
        if self.slot.file or not self.was_open:
            worked_on.add(repo.branch)
        current = {
            (name, tip) for name, tip in repo.branches.items() if name in worked_on
        }
        is_detached = not repo.branch and not repo.unfinished_command()
        if repo.head and is_detached and repo.commits_only_on_head():
            current.add(("HEAD", repo.head))
        return sorted(pinned | current)

    # The progress.

    @property
    def _progress_path(self) -> Path:
        """Return the path of the progress file."""
        return self.slot.location.state_dir / PROGRESS

    def save_step(self, key: str, state: StepState) -> None:
        """Set the state of the step with this key, and save the progress."""
        self.progress.steps[key] = state
        self.save_progress()

    def record_ending(self, how: Ending) -> None:
        """Save in the progress how the close has ended, and what its record said.

        This comes before `release_refs`: whoever finds the pins gone must find the
        ending.
        """
        progress, record = self.progress, self.record
        progress.ended = how
        progress.answer = {}
        progress.worked = record.worked
        progress.notes = record.notes
        # The repos' own configs are kept only if the steps cannot be told without them.
        # Otherwise a call that resumes this close reads them afresh from the bases.
        if self.plan == make_plan(self.slot, record.worked, {}, record.mode):
            progress.own_configs = {}
        else:
            progress.own_configs = dict(record.own_configs)
        progress.mode = record.mode
        self.save_progress()

    def save_progress(self) -> None:
        """Write the progress file. One that is not this close's is set aside first."""
        if self.stored_progress is not self.progress:
            self._set_stale_progress_aside()
        progress.save(self._progress_path, self.progress)
        self.stored_progress = self.progress

    def _set_stale_progress_aside(self) -> None:
        """Rename a progress file that we did not take up, unless its close has ended.

        The worklog is told of that, and also if an open close has lost its file.
        """
        path, other = self._progress_path, self.stored_progress
        has_ended = other and other.ended and not self.was_open
        if os.path.lexists(path) and not has_ended:
            aside = path.rename(path.with_name(f"{path.name}.stale-{time.time_ns()}"))
            why = "it is another close's" if other else "it is damaged or edited"
            self.log("stale-progress-reset", why=why, kept=str(aside))
        elif self.was_open and not other:
            self.log("stale-progress-reset", why="it is missing")


def update_refs(
    repo: Repo, create: Mapping[str, Oid], delete: Iterable[str] = ()
) -> None:
    """Create or move some refs, and then delete others.

    Deleting comes second, since a crash may cut one of git's transactions short.
    """
    updates = "".join(f"update {ref} {oid}\n" for ref, oid in create.items())
    deletions = "".join(f"delete {ref}\n" for ref in delete)
    git = Git(repo.path, repo.git.env, "mend what git reports, and call again")
    for lines in filter(None, (updates, deletions)):
        git("update-ref", "--stdin", stdin=os.fsencode(lines))


def _new_record(slot: Slot) -> Record:
    """Return the record of a close that begins now, with a new id and no repos yet."""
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
