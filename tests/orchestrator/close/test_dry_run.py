"""A dry run names what the real call does and where it stops, and writes nothing."""

import pytest
from kit import BRANCH, Family, Site, contents, page, step

MARKERS = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"


@pytest.fixture
def family(tmp_path):
    family = Family(tmp_path, names=["billing"])
    family.work()
    return family


def would(family, *words, site=None):
    before, events = contents(family.root), family.events()
    answer = (site or family).close("dry_run=yes", *words)
    assert (contents(family.root), family.events()) == (before, events)
    assert answer["ACTION"] == "dry_run", answer
    return [value for key, value in answer.items() if key.startswith("WOULD_")]


LANDING = ["run land:billing", "verify", "run stamp:billing"]


@pytest.mark.parametrize("config", ["step = []\n", step("tests", "true")])
def test_it_stops_at_uncommitted_files(family, config):
    family.configure(config)
    family.clone["billing"].write({"notes.txt": "x\n"})
    (stop,) = would(family)
    assert "UNCOMMITTED" in stop and "notes.txt" in stop
    assert "UNCOMMITTED" in family.close()["FAILURE_1"]
    assert would(family) == [stop]


def test_it_stops_at_uncommitted_files_after_the_work_has_landed(family):
    family.squash_by_hand()
    family.clone["billing"].write({"notes.txt": "x\n"})
    assert "notes.txt" in would(family)[-1]
    assert "notes.txt" in family.close()["FAILURE_1"]


def test_it_stops_at_files_in_the_way_of_the_originals_base(family):
    family.original["billing"].write({"fees.txt": "mine\n"})
    assert "in the way" in would(family)[-1]
    assert "in the way" in family.close()["FAILURE_1"]


@pytest.mark.parametrize("where", ["on the base", "diverged", "under the work"])
def test_it_follows_keep_private(family, where):
    private = family.original["billing"].commit({"private.txt": "mine\n"})
    if where == "diverged":
        family.move_remote()
    if where == "under the work":
        family.clone["billing"].git("pull", "-q", "--rebase", "local", "main")
    (stop,) = would(family)
    assert "keep_private=billing" in stop

    keep, *rest = would(family, "keep_private=billing")
    assert private[:10] in keep
    rebase = [] if where == "on the base" else ["run rebase:billing"]
    assert rest == [*rebase, *LANDING]
    assert family.close("keep_private=billing")["ACTION"] == "complete"


def test_it_takes_the_callers_answer_and_tests_after_the_rebase(family):
    family.configure(step("review") + step("docs") + step("tests", "true"))
    family.move_main()
    rest = ["ask for docs", "run rebase:billing", "run tests", *LANDING]
    assert would(family) == ["ask for review", *rest]
    family.close()
    assert would(family, "step_done=review") == rest
    assert family.close()["ACTION"] == "review"


def test_it_runs_failed_tests_again_and_follows_an_edited_config(family):
    family.configure(step("tests", "test", "!", "-e", "billing/fees.txt"))
    family.close()
    assert would(family) == ["run tests", *LANDING]
    family.configure(step("tests", "true") + step("lint", "true"))
    assert would(family, "reconfigure=yes") == ["run tests", "run lint", *LANDING]


def test_it_knows_that_a_failing_base_is_not_tested_again(family):
    family.configure(step("tests", "false"))
    family.close()
    (stop,) = would(family)
    assert "BASE_FAILING" in stop


def test_it_names_a_question_until_that_is_answered(family):
    family.clone["billing"].commit({"merge.txt": MARKERS})
    assert would(family)[-1].startswith("ask a person at hazard:billing")
    assert family.close()["CONTEXT"] == "hazard"
    assert would(family, "step_done=hazard:billing") == LANDING


def test_it_records_nothing_about_a_carried_branch(family):
    clone = family.clone["billing"]
    mate = family.colleague().on("theirs")
    mate.commit({"theirs.txt": "x\n"})
    mate.git("push", "-q", "origin", "theirs")
    clone.git("fetch", "-q", "origin")
    clone.on("main").git("branch", "-D", BRANCH)
    clone.git("switch", "-q", "--no-track", "-c", BRANCH, "origin/theirs")
    family.work()
    assert "carries_branch" in would(family)[-1]


def test_it_foresees_a_conflict_and_follows_its_resolution(family):
    clone = family.clone["billing"]
    family.move_main(files={"book.txt": page({5: "theirs"})})
    assert "book.txt" in would(family)[1]
    assert family.close()["CONTEXT"] == "rebase_conflict"
    (stop,) = would(family, "conflict_resolved=yes")
    assert "Settle the conflicts in book.txt" in stop
    clone.write({"book.txt": page({5: "charge the fee"})})
    clone.git("add", "book.txt")
    assert would(family, "conflict_resolved=yes")[1:] == LANDING


def test_it_lists_the_steps_of_a_pull_request(family):
    family.configure('land = "pr"\nstep = []\n')
    assert would(family) == ["run push:billing", "run await_merge:billing", *LANDING]
    family.close()
    assert would(family) == ["run await_merge:billing", *LANDING]


def test_it_follows_keep_private_in_a_plain_repository(family):
    plain = family.colleague()
    plain.commit({"private.txt": "mine\n"})
    plain.on(BRANCH).commit({"fees.txt": "fees\n"})
    site, word = Site(plain.path), f"keep_private={plain.path.name}"
    assert "ORIGINAL_AHEAD" in would(family, site=site)[-1]
    assert not any("fail" in each for each in would(family, word, site=site))
