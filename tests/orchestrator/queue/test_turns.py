"""Closes of one original take turns, and may land in batches."""

import shutil

import pytest
from fleets import Fleet
from kit import Repository, Site, page, run, script, step

from landed.orchestrator import api
from landed.orchestrator.close.loop import close
from landed.orchestrator.queue import turn


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


@pytest.fixture
def batching(tmp_path):
    return Fleet(tmp_path, batch=8)


def actions(members):
    return [member.close("mode=sync")["ACTION"] for member in members]


@pytest.mark.parametrize("worktrees", [False, True])
def test_a_close_that_waits_keeps_its_place_and_is_never_blocked(tmp_path, worktrees):
    fleet = Fleet(tmp_path, worktrees=worktrees)
    one, two = fleet.member("one"), fleet.member("two")
    with fleet.turn_held():
        answers = [each.close("wait=0") for each in (one, two, one, one, one)]
    assert [answer["AHEAD"] for answer in answers] == list("12111")
    assert {answer["ACTION"] for answer in answers} == {"await_turn"}
    assert answers[0]["BEHIND"] == str(fleet.path)
    assert "WAITING" not in answers[0]
    assert fleet.runs() == 0
    assert two.close("wait=0")["ACTION"] == "complete"  # past one that has no call
    assert not fleet.has("one.txt")


def test_whoever_watches_is_told_whose_turn_it_is(fleet, monkeypatch):
    monkeypatch.setattr(turn, "_LOOK_AGAIN", 0.01)
    one, shown = fleet.member("one"), []
    with fleet.turn_held():
        close([str(one.path), "wait=0.5"], shown.append)
    assert f"waiting 0 s for {fleet.path}" in shown


def test_the_turn_is_not_held_across_a_conflict(fleet):
    one, two = fleet.member("one"), fleet.member("two")
    one.clone["billing"].commit({"book.txt": page({5: "ours"})})
    fleet.move_remote(files={"book.txt": page({5: "theirs"})})
    assert one.close()["CONTEXT"] == "rebase_conflict"
    assert "person-asked" in one.events()
    assert two.close("wait=0")["ACTION"] == "complete"


def test_a_push_from_elsewhere_costs_a_rebase_and_another_run(fleet):
    one = fleet.member("one")
    fleet.outsider_pushes()
    assert one.close()["ACTION"] == "complete"
    assert fleet.runs() == 2
    fleet.assert_all_that_was_pushed_has_a_receipt()


@pytest.mark.parametrize("damage", ["tickets", "folder"])
def test_a_damaged_queue_costs_only_a_place(batching, damage):
    one, two = batching.line_up(batching.member("one"), batching.member("two"))
    queue = batching.original["billing"].path / ".git/landed-queue-1"
    for file in queue.iterdir():
        file.write_bytes(b'{"slot": 7\xff')
    if damage == "folder":
        shutil.rmtree(queue)
        queue.write_text("no folder")
    assert actions([two, one]) == ["complete"] * 2


def test_a_branch_lands_once_somebody_has_mended_its_red_base(fleet):
    fleet.move_main(files={"bug.txt": "bug\n"})
    one = fleet.member("one")
    assert one.close()["ACTION"] == "verify_recover"
    fleet.move_main(files={"bug.txt": None})
    assert one.close()["ACTION"] == "complete"


def test_nothing_is_pushed_while_a_later_repo_is_known_to_be_in_the_way(tmp_path):
    fleet = Fleet(tmp_path, ("billing", "ledger"))
    one = fleet.member("one")
    fleet.original["ledger"].write({"one.txt": "somebody's\n"})
    assert "land:ledger: DIRTY" in one.close()["FAILURE_1"]
    assert not fleet.remote["billing"].read("one.txt")


def test_a_batch_lands_on_one_run_and_leaves_each_branch_its_own(batching):
    members = batching.line_up(*map(batching.member, ("one", "two", "three")))
    assert actions(members) == ["complete"] * 3
    assert batching.runs() == 1
    assert batching.remote["billing"].subjects()[:3] == [
        "Add three",
        "Add two",
        "Add one",
    ]
    assert not members[0].clone["billing"].read("two.txt", "HEAD")
    batching.assert_all_that_was_pushed_has_a_receipt()


def test_worktrees_of_one_clone_land_in_a_batch_past_our_own_hook(batching):
    original = batching.original["billing"]
    batching.move_main(files={"landed.toml": batching.rules.read_text()})
    batching.rules.unlink()
    assert run("landed", "hooks", "install", original.path).returncode == 0
    trees = [Site(batching.root / name) for name in ("one", "two")]
    for tree in trees:
        original.git("worktree", "add", "-q", tree.path)
        Repository(tree.path).commit({f"{tree.path.name}.txt": "work\n"})
    assert actions(batching.line_up(*trees)) == ["complete"] * 2
    assert batching.runs() == 1


def test_a_batch_that_fails_is_halved(batching):
    members = batching.line_up(*map(batching.member, ("one", "salt", "sugar", "two")))
    assert actions(members) == ["complete", "complete", "verify_recover", "complete"]
    batching.assert_all_that_was_pushed_has_a_receipt()


@pytest.mark.parametrize("change", ["abandon", "commit"])
def test_a_close_that_changes_its_mind_during_the_tests_stays_behind(batching, change):
    one, two = batching.line_up(batching.member("one"), batching.member("two"))
    batching.during_the_next_tests(
        f"landed close {two.path} abandon=no"
        if change == "abandon"
        else f"cd {two.path}/billing; git mv two.txt better.txt; git commit -qm Better"
    )
    assert actions([one]) == ["complete"]
    assert not batching.has("two.txt")


def test_a_head_that_was_killed_in_a_batch_is_still_on_its_branch(batching):
    batching.rules.write_text(batching.rules.read_text().replace("archive = false", ""))
    one, _ = batching.line_up(batching.member("one"), batching.member("bug"))
    batching.during_the_next_tests(f"kill -KILL $(cat {batching.root}/pid)")
    closing = f"echo $$ > {batching.root}/pid; exec landed close {one.path}"
    assert run(script(batching.root / "close", closing)).returncode == -9
    assert not (one.clone["billing"].path / "bug.txt").exists()
    archived = Repository(f"{one.close()['ARCHIVED']}/billing")
    assert archived.git("branch", "--show-current") == "one"
    assert not batching.has("bug.txt")


def test_a_program_drives_a_close(family):
    family.configure(step("review"))
    family.work()
    answer = api.close(family.path, dry_run=False)
    assert (bool(answer), answer.action, answer.step) == (False, "review", "review")
    assert api.close(family.path, wait="soon").error == "invalid_argument"
    answer = api.close(family.path, step_done=answer.step)
    assert answer
    assert answer.all("landed") == [f"billing {family.remote['billing'].id('main')}"]
