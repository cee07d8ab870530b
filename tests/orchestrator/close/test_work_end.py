"""Closing slots that work-end made, with the words that it uses."""

import re
import sys

import pytest
from kit import BRANCH, FIXTURES, Site, page, run, step

from landed.verify.slot import queue
from landed.verify.slot.slot import Slot

PLAN = (FIXTURES / "slot/queue.plan").read_text()


def left_out(answer):
    return [value for key, value in answer.items() if key.startswith("LEFT_OUT")]


class TestStateFiles:
    @pytest.fixture
    def notes(self, family):
        """A workspace whose journal is tracked, committed on the branch, and dirty."""
        notes = family.add_workspace()
        family.move_main("notes", {"JOURNAL.md": "empty\n"})
        notes.git("pull", "-q", "local", "main")
        notes.commit({".plan": "state: active\n"}, "only state")
        notes.commit({"JOURNAL.md": "day 1\n", "book.txt": page({5: "ours"})}, "work")
        notes.write({"JOURNAL.md": "day 2\n"})
        return notes

    def assert_kept_and_off_the_base(self, family, notes, answer):
        remote = family.remote["notes"]
        assert (answer["ACTION"], remote.subjects()[0]) == ("complete", "work")
        assert "only state" not in remote.subjects()
        assert (remote.read(".plan"), remote.read("JOURNAL.md")) == (None, "a mate's\n")
        assert (notes.path / "JOURNAL.md").read_text() == "day 2\n"
        assert (notes.path / ".plan").read_text() == "state: active\n"
        assert left_out(answer) == ["notes .plan", "notes JOURNAL.md"]
        assert "day 1" in notes.git("log", "-p", "--glob=refs/landed/rewritten")

    def test_they_do_not_stop_the_rebase(self, family, notes):
        family.move_main("notes", {"JOURNAL.md": "a mate's\n"})
        self.assert_kept_and_off_the_base(family, notes, family.close())

    def test_they_outlast_a_conflict(self, family, notes):
        theirs = {"JOURNAL.md": "a mate's\n", "book.txt": page({5: "theirs"})}
        family.move_main("notes", theirs)
        answer = family.close()
        assert answer["CONFLICTS"] == "book.txt"
        notes.write({"book.txt": page({5: "both"})})
        notes.git("add", "book.txt")
        answer = family.close("conflict_resolved=yes")
        self.assert_kept_and_off_the_base(family, notes, answer)

    def test_they_stay_out_of_a_pull_request_that_a_hook_pushed(self, family, notes):
        notes.git("push", "-q", "origin", BRANCH)
        family.configure('land = "pr"\nstep = []\n')
        assert family.close()["WAITING"] == "yes"
        assert family.remote["notes"].git("diff", "--name-only", "main", BRANCH) == (
            "book.txt"
        )

    @pytest.mark.parametrize("has_plan", [False, True])
    def test_a_lone_project_has_them_only_beside_a_plan(self, repo, has_plan):
        plan = {".plan": "## State\nstate: active\n"} if has_plan else {}
        repo.on("topic").commit({"JOURNAL.md": "x\n", "fees.txt": "x\n", **plan})
        assert Site(repo.path).finish()["ACTION"] == "complete"
        assert bool(repo.read("JOURNAL.md")) != has_plan


def test_a_slot_with_issues_in_its_queue_lands_and_stays(family):
    family.work()
    family.configure(archive=True)
    (family.path / ".plan").write_text(PLAN)
    answer = family.close()
    assert (answer["ACTION"], family.has("fees.txt")) == ("complete", True)
    assert "acme/billing#15, #16" in answer["WARNING_1"]
    assert family.path.exists()
    (family.path / ".plan").write_text(PLAN.replace("[ ]", "[x]"))
    assert "ARCHIVED" in family.close()


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (PLAN, ["15", "16"]),
        ("\ufeff" + PLAN.replace("\n", "\r\n").upper(), ["15", "16"]),
        (PLAN.replace("- [ ]", "  * []"), ["15", "16"]),
        (PLAN.replace("## Queue", "## Notes"), []),
        (PLAN.replace(BRANCH, "an-earlier-slot"), []),
    ],
)
def test_reading_a_workspaces_queue(family, text, left):
    family.add_workspace().write({".plan": text})
    assert [
        entry.number for entry in queue.remaining_entries(Slot(family.path))
    ] == left


def test_sync_lands_and_proves_and_a_later_close_does_the_rest(family):
    family.configure(step("review"), archive=True)
    tip = family.work()
    assert "mode=sync" in family.close("mode=sync", "skip_user_input_steps=yes")["NEXT"]
    for _ in range(2):
        assert family.close("step_done=review")["ACTION"] == "complete"
        assert (family.has("fees.txt"), family.clone["billing"].id()) == (True, tip)
    assert not (family.path / ".landed").exists()
    assert "wrap" in family.close("mode=wrap")["REASON"]
    assert "ARCHIVED" in family.close()


def test_a_step_can_demand_the_number_of_its_findings(family):
    family.configure(step("review", produced=True))
    assert family.close()["PRODUCED"] == "required"
    assert "produced=" in family.close("step_done=review")["REASON"]
    assert family.close("step_done=review", "produced=0")["ACTION"] == "complete"


def test_the_shims_in_the_manual_exit_0_whatever_the_answer(family, tmp_path):
    manual = (FIXTURES.parent / "docs/work-end.md").read_text()
    closing, verifying = re.findall(r"(?s)```python\n(.*?)```", manual)
    family.work()
    project = family.clone["billing"].path
    context = (f"workspace={project}", f"branch={BRANCH}")

    def shim(source, *words):
        done = run(sys.executable, "-c", source, *words, *context)
        assert done.returncode == 0
        return done.stdout

    assert "VERIFIED=no" in shim(verifying, project)
    assert "ERROR=invalid_skip" in shim(closing, "skip_step=land")
    assert "ACTION=complete" in shim(closing, "meta_state=closing:review")
