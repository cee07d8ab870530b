"""Work leaves a close in one way, and whatever went wrong before is caught there."""

import ast
import inspect
import os

import pytest
from fleets import Fleet
from kit import BRANCH, Family, Repository, Site, follow, page, script, step
from manual import ROOT

from landed.orchestrator.publish import outgoing, push
from landed.orchestrator.staging import rebase
from landed.orchestrator.state import required, worklog
from landed.orchestrator.steps import original
from landed.verify.git.repo import Repo
from landed.verify.receipts import reading

PACKAGES = ("verify", "orchestrator", "hooks", "cli")
NO_BUG = step("tests", "test", "!", "-e", "bug.txt", required=True, per_repo=True)


def calls():
    for file in (f for name in PACKAGES for f in (ROOT / name).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Call):
                yield str(file.relative_to(ROOT)), node


def test_there_is_one_push_site_and_it_takes_only_what_the_check_built():
    pushes = [
        file for file, call in calls() if ast.unparse(call.func) == "pushing.push"
    ]
    notes_only = "verify/receipts/writing.py"
    assert sorted(pushes) == ["orchestrator/publish/push.py", notes_only]
    by_hand = [
        file
        for file, call in calls()
        if ast.unparse(call.func).endswith(("git", "git.call"))
        and "'push'" in map(ast.unparse, call.args[:1])
    ]
    assert by_hand == []
    (parameter,) = inspect.signature(push.push).parameters.values()
    assert parameter.annotation is outgoing.OutgoingPush
    assert {
        name
        for name in vars(outgoing.OutgoingPush)
        if callable(getattr(outgoing.OutgoingPush, name))
    } == {"__init__"}


@pytest.fixture
def behind(tmp_path):
    family = Family(tmp_path, names=("billing",))
    family.configure(NO_BUG)
    family.work()
    family.move_main(files={"news.txt": "news\n", "book.txt": page({30: "theirs"})})
    return family


def work_is_missing(staged):
    staged.git("rm", "-q", "fees.txt")
    staged.git("commit", "-q", "--amend", "--no-edit")


def all_work_is_missing(staged):
    staged.git("reset", "-q", "--hard", "HEAD~2")


def a_file_of_anothers_is_undone(staged):
    staged.git("rm", "-q", "news.txt")
    staged.git("commit", "-q", "--amend", "--no-edit")


def a_line_of_anothers_is_undone(staged):
    staged.write({"book.txt": page({5: "charge the fee"})})
    staged.git("commit", "-qa", "--amend", "--no-edit")


def a_file_is_slipped_in(staged):
    staged.write({"stranger.txt": "not the work\n"})
    staged.git("add", "-A")
    staged.git("commit", "-q", "--amend", "--no-edit")


def a_strangers_commit(staged):
    staged.commit({"stranger.txt": "not the work\n"})


def a_strangers_commits_that_cancel_out(staged):
    staged.commit({"secret.txt": "not the work\n"})
    staged.commit({"secret.txt": None})


@pytest.mark.parametrize("land", ["push", "batch"])
@pytest.mark.parametrize(
    "sabotage",
    [
        *(work_is_missing, all_work_is_missing, a_file_is_slipped_in),
        *(a_file_of_anothers_is_undone, a_line_of_anothers_is_undone),
        *(a_strangers_commit, a_strangers_commits_that_cancel_out),
    ],
)
def test_nothing_that_a_wrong_rebase_hands_over_is_pushed(
    tmp_path, monkeypatch, sabotage, land
):
    fleet = Fleet(tmp_path, batch=2)
    victim = fleet.member("fees")
    tip = victim.clone["billing"].commit({"book.txt": page({5: "charge the fee"})})
    fleet.move_main(files={"news.txt": "news\n", "book.txt": page({30: "theirs"})})
    honest, sabotaged = rebase.replay, []

    def wrong(checkout, job):
        built = honest(checkout, job)
        if job.tip != tip:
            return built
        staged = Repository(checkout.path)
        sabotage(staged)
        original.fetch_commit(staged.id(), Repo(staged.path), checkout.original)
        sabotaged.append(staged.id())
        return staged.id()

    monkeypatch.setattr(rebase, "replay", wrong)
    before = fleet.remote["billing"].subjects()
    if land == "batch":
        head, _ = fleet.line_up(fleet.member("head"), victim)
        assert head.close("mode=sync")["ACTION"] == "complete"
        before.insert(0, "Add head")
    else:
        for _ in range(2):
            answer = victim.close()
            is_asked = answer.get("CONTEXT") in ("work_dropped", "undoes_work")
            assert is_asked or "NOT_THE_WORK" in answer["FAILURE_1"]
    assert sabotaged
    assert fleet.remote["billing"].subjects() == before


def test_an_untested_tree_is_not_pushed_though_the_loop_takes_it_for_tested(
    behind, monkeypatch
):
    behind.configure(NO_BUG + step("review"))
    assert behind.close()["STEP"] == "review"
    behind.move_main(files={"bug.txt": "bug\n"})
    monkeypatch.setattr(required, "has_seen", lambda *_: True)
    answer = behind.close("step_done=review")
    assert "has not passed on the tree that would land" in answer["FAILURE_1"]
    assert not behind.has("fees.txt")


def test_work_that_was_merged_into_the_original_by_hand_is_tested_as_merged(behind):
    behind.move_main(files={"bug.txt": "bug\n"})
    behind.squash_by_hand(push=False)
    assert "tests:billing has not passed" in behind.close()["FAILURE_1"]
    assert not behind.remote["billing"].read("fees.txt")
    assert behind.clone["billing"].git("branch", "--show-current") == BRANCH


def test_a_pin_does_not_follow_a_commit_that_takes_all_of_the_work_back(behind):
    behind.configure(step("review"))
    behind.close()
    behind.clone["billing"].commit({"fees.txt": None, "book.txt": page()})
    answer = behind.close("step_done=review")
    assert (answer["CONTEXT"], answer.get("CONFIRM")) == ("work_dropped", None)
    follow(answer["RESTORE"])
    assert behind.finish()["ACTION"] == "complete"
    assert behind.has("fees.txt")


@pytest.mark.parametrize("reply", ["confirm", "part"])
def test_a_person_is_asked_before_somebody_elses_branch_comes_along(family, reply):
    mate, clone = family.colleague(), family.clone["billing"]
    theirs = mate.on("integration").commit({"unreleased.txt": "not yet\n"})
    mate.git("push", "-q", "origin", "integration")
    clone.git("fetch", "-q", "origin")
    clone.on("main").git("branch", "-D", BRANCH)
    clone.git("switch", "-q", "--no-track", "-c", BRANCH, "origin/integration")
    family.work()
    answer = family.close()
    assert (answer["CONTEXT"], answer["BRANCHES"]) == ("carries_branch", "integration")
    if reply == "confirm":
        assert "was confirmed" in follow(answer["CONFIRM"])
    else:
        clone.git("rebase", "-q", "--onto", "main", theirs)
        assert family.close()["ACTION"] == "complete"
    assert family.has("fees.txt")
    assert family.has("unreleased.txt") == (reply == "confirm")


def test_rules_that_no_later_close_could_read_do_not_land(family):
    family.clone["billing"].commit({"landed.toml": "step = [\n"})
    assert "BAD_CONFIG" in family.close()["FAILURE_1"]
    family.clone["billing"].commit({"landed.toml": "step = []\n"})
    assert family.close()["ACTION"] == "complete"


def test_a_branch_whose_name_is_not_utf_8(repo):
    repo.commit({"landed.toml": NO_BUG})
    repo.on(os.fsdecode(b"caf\xe9")).commit({"fees.txt": "fees\n"})
    answer = Site(repo.path).close()
    assert answer["ACTION"] == "complete"
    assert "reached no remote" in answer["WARNING_1"]


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"[]", b'{"version": 1}'])
def test_a_damaged_file_of_ours_is_no_internal_error(behind, damage):
    behind.configure(step("review"))
    behind.close()
    clone = behind.clone["billing"]
    for name in (
        "../.close-progress",
        ".git/landed-move-2",
        ".git/landed-rebase-1",
        "../junk",
    ):
        (clone.path / name).write_bytes(damage)
    (record,) = clone.git(
        "for-each-ref", "--format=%(refname)", "refs/landed/open/*/*/record"
    ).split()
    clone.git("update-ref", record, clone.git("hash-object", "-w", "../junk"))
    answer = behind.close()
    assert "is damaged" in answer["REASON"]
    follow(answer["REASON"].partition("; remedy: ")[2])
    assert behind.finish()["ACTION"] == "complete"


def test_the_receipt_and_the_answer_show_a_pass_after_a_failure(behind, tmp_path):
    flaky = script(
        tmp_path / "flaky", f"test -e {tmp_path}/ran || ! touch {tmp_path}/ran"
    )
    behind.configure(
        "attempts = 1\npublish_receipts = true\n" + step("tests", flaky, required=True)
    )
    assert behind.close()["ACTION"] == "verify_recover"
    assert "at attempt 2" in behind.close()["WARNING_1"]
    remote = behind.remote["billing"]
    (receipt,) = reading.read_local_receipts(Repo(remote.path), remote.id("main"))
    assert (receipt.steps[0].attempts, len(receipt.covers)) == (2, 2)
    (passed,) = worklog.events({"event": "step-passed"}, None, None, None)
    assert passed["trees"] == {"billing": remote.id("main^{tree}")}


@pytest.mark.parametrize("how", ["--squash", "--no-ff"])
@pytest.mark.parametrize("base_moves", [False, True])
def test_a_forges_merge_gets_the_receipt_only_if_it_has_the_tree_that_passed(
    family, base_moves, how
):
    family.configure(f'land = "pr"\n{NO_BUG}')
    family.work()
    assert family.close()["WAITING"] == "yes"
    if base_moves:
        family.move_main()
    forge = family.colleague()
    forge.git("merge", "-q", "--no-commit", how, f"origin/{BRANCH}")
    landing = forge.commit(message="Add fees (#1)")
    forge.git("push", "-q")
    answer = family.close()
    assert answer["ACTION"] == "complete"
    assert ("never ran on the tree" in str(answer)) == base_moves
    assert (
        bool(
            reading.read_local_receipts(Repo(family.original["billing"].path), landing)
        )
        != base_moves
    )


@pytest.mark.parametrize("its_original", ["follows", "has diverged"])
def test_a_required_command_sees_the_present_base_of_a_repo_with_no_work(
    tmp_path, its_original
):
    family = Family(tmp_path, covers="12")
    if its_original == "has diverged":
        family.original["ledger"].commit({"private.txt": "unpushed\n"})
    family.configure(step("tests", "test", "-e", "ledger/readme.txt", required=True))
    family.work()
    family.move_remote("ledger", {"readme.txt": None})
    assert "the required step tests" in family.close()["FAILURE_1"]
    family.move_remote("ledger", {"readme.txt": "back\n"})
    answer = family.close()
    assert answer["ACTION"] == "complete"
    assert "ledger: it is covered, but has no work" in answer["WARNING_1"]
    assert family.clone["ledger"].git("branch", "--show-current") == BRANCH


def test_a_stacked_branch_is_reviewed_and_pushed_without_what_has_landed(family):
    family.configure('land = "pr"\n' + step("review"))
    clone = family.clone["billing"]
    clone.commit({"api.txt": "get\n"})
    family.move_main()
    family.squash_by_hand()
    clone.commit({"api.txt": "get verbose\n"})
    assert clone.git("rev-list", "--count", family.close()["DIFF_RANGE"]) == "1"
    assert family.close("step_done=review")["WAITING"] == "yes"
    remote = family.remote["billing"]
    assert remote.id(f"{BRANCH}~1") == remote.id("main")
