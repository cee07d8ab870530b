"""What a released version stored has to open in every later one."""

import json
import os
import shutil
import sqlite3
import tomllib
from contextlib import closing

from kit import BRANCH, FIXTURES, Repository, Site, run, step

from landed.orchestrator.state import worklog
from landed.verify.git.repo import Repo
from landed.verify.records import pins, progress_file

STORED = FIXTURES / "stored"
RELEASE = STORED / "693181d"


class StoredSlot(Site):
    """The release's slot, put together again as it was when `open` or `closed`."""

    def __init__(self, root, moment):
        super().__init__(root / "slots/7")
        self.remote = self.history(root / "billing.git", "--bare")
        self.clone = self.history(self.path / "billing")
        if moment == "open":
            self.clone.git("hash-object", "-w", RELEASE / "open/record.json")
        else:
            self.remote.git("branch", "-f", "main", f"{BRANCH}~1")
            shutil.copy(RELEASE / "closed/landed", self.path / ".landed")
        self.remote.git("branch", "-D", "spike", BRANCH)
        self.original = self.remote.clone(root / "billing")
        self.clone.git("remote", "add", "local", self.original.path)
        self.clone.git("branch", "-D", "spike")
        for line in (RELEASE / moment / "refs.txt").read_text().splitlines():
            self.clone.git("update-ref", *reversed(line.split()))
        self.clone.git("switch", "-q", "--force", BRANCH)
        shutil.rmtree(self.clone.path / ".git/logs")
        shutil.copy(RELEASE / "slot", self.path / ".slot")
        shutil.copy(RELEASE / "landed.toml", self.path)
        shutil.copy(RELEASE / moment / "close-progress", self.path / ".close-progress")

    @staticmethod
    def history(path, *flags):
        path.mkdir(parents=True)
        repo = Repository(path)
        repo.git("init", "-q", "-b", "main", *flags)
        commits = (RELEASE / "history.fast-import").read_text()
        assert run("git", "fast-import", cwd=path, stdin=commits).returncode == 0
        return repo


def test_the_releases_open_close_keeps_its_answers_and_its_pins(tmp_path):
    slot = StoredSlot(tmp_path, "open")
    status = run("landed", "status", slot.path).stdout.splitlines()
    assert status[1:4] == ["tests done", "forage skipped", "review done"]
    (failed,) = progress_file.failed_steps(slot.path / ".close-progress").values()
    assert ("DIRTY" in failed.cause, "stash push" in failed.first_remedy) == (
        True,
        True,
    )
    assert "given up" in slot.said("warn")

    tip = slot.clone.id()
    slot.clone.git("reset", "-q", "--hard", "main")
    assert "pinned" in slot.said("fail")
    slot.clone.git("reset", "-q", "--hard", tip)
    answer = slot.close()
    assert (answer["ACTION"], answer["SKIPPED"]) == ("complete", "forage")
    assert slot.remote.id("main") == tip
    assert "stale-progress-reset" not in slot.events()


def stored_blob(clone, name):
    pattern = f"refs/landed/open/*/*/{name}"
    blob = clone.git("for-each-ref", "--format=%(objectname)", pattern)
    return json.loads(clone.git("cat-file", "blob", blob))


def test_a_close_is_stored_in_the_present_versions(family):
    family.work()
    family.configure(step("review"))
    family.close()
    clone = family.clone["billing"]
    assert stored_blob(clone, "record")["version"] == pins.VERSION
    assert stored_blob(clone, "addenda")["version"] == pins.ADDENDA_VERSION
    progress = tomllib.loads((family.path / ".close-progress").read_text())
    assert progress["version"] == progress_file.VERSION


def test_addenda_of_version_1_are_read(family):
    open_close(family)
    clone = family.clone["billing"]
    addenda = json.dumps({"version": 1, "bases": {"billing": "main"}})
    store = ("git", "hash-object", "-w", "--stdin")
    blob = run(*store, cwd=clone.path, stdin=addenda).stdout.strip()
    (record_ref,) = pins.record_blobs(Repo(clone.path)).values()
    clone.git("update-ref", record_ref.removesuffix("record") + "addenda", blob)
    record = pins.open_record([Repo(clone.path)])
    assert (record.bases, record.may_carry) == ({"billing": "main"}, {})


def test_the_releases_finished_close_is_not_asked_for_again(tmp_path):
    slot = StoredSlot(tmp_path, "closed")
    marker, stamp = (slot.path / ".landed").read_text(), slot.clone.id()
    assert run("landed", "status", slot.path).stdout.startswith("STATE=idle")
    answer = slot.close()
    assert (answer["ACTION"], answer["SKIPPED"]) == ("complete", "forage")
    assert ((slot.path / ".landed").read_text(), slot.clone.id()) == (marker, stamp)

    slot.clone.on("main").git("branch", "-D", BRANCH)
    assert ".landed says that" in slot.said("pass")


def test_the_releases_worklog_keeps_its_events_and_lets_a_reader_stay(family):
    shutil.copy(RELEASE / "worklog.db", os.environ["LANDED_WORKLOG"])
    before = list(worklog.events({}, None, None, None))
    assert (before[0]["reason"], before[-1]["event"]) == ("a dead end", "complete")
    family.work()
    family.close()
    paused_reader = worklog.events({}, None, None, None)
    next(paused_reader)
    assert "WARNING_1" not in family.close()
    assert list(worklog.events({}, None, None, None))[: len(before)] == before
    with closing(sqlite3.connect(os.environ["LANDED_WORKLOG"])) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def open_close(family, version=1):
    record = {**json.loads((STORED / "record-1.json").read_text()), "version": version}
    tip, clone = family.work(), family.clone["billing"]
    store = ("git", "hash-object", "-w", "--stdin")
    blob = run(*store, cwd=clone.path, stdin=json.dumps(record)).stdout.strip()
    for name, oid in (("record", blob), (f"tips/{BRANCH}/{tip}", tip)):
        clone.git("update-ref", f"refs/landed/open/main/{record['close']}/{name}", oid)
    return shutil.copy(STORED / "progress-1.toml", family.path / ".close-progress")


def test_a_close_of_version_1_resumes(family):
    open_close(family)
    answer = family.close("step_done=review")
    assert (answer["ACTION"], answer["SKIPPED"]) == ("complete", "forage")
    assert "stale-progress-reset" not in family.events()


def test_a_newer_record_is_refused(family):
    open_close(family, version=99)
    assert "upgrade landed" in family.close()["REASON"]
    assert family.verify().exit_code == 3


def test_newer_progress_is_refused_and_left_as_it_is(family):
    file = open_close(family)
    file.write_text(progress_file.checksum_line("version = 99\n") + "version = 99\n")
    assert "upgrade landed" in family.close()["REASON"]
    assert file.read_text().endswith("version = 99\n")


def test_a_worklog_of_version_1_is_read_and_added_to(family):
    with closing(sqlite3.connect(os.environ["LANDED_WORKLOG"])) as database:
        database.executescript((STORED / "worklog-1.sql").read_text())
    family.close()
    rows = list(worklog.events({}, None, None, None))
    assert (rows[2]["step"], rows[-1]["event"]) == ("forage", "complete")
