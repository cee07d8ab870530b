"""A base that fails its own tests is not blamed on the work, and `close --all`."""

from kit import step


def test_it_is_tested_once_and_the_closes_wait_until_it_is_mended(orchard):
    tasks = [orchard.task("slot", "one"), orchard.task("worktree", "two")]
    orchard.publish({"bug.txt": "bug\n"})
    for task in tasks * 4:
        answer = task.close()
        assert (answer["ACTION"], answer["WAITING"]) == ("verify_recover", "yes")
        assert orchard.original.id()[:10] in answer["FAILURE_1"]
    with open(answer["LOG_1"]) as log:
        assert "two.txt" not in log.read()
    assert orchard.run_count == 3
    assert set(orchard.states().values()) == {"waiting"}

    orchard.publish({"bug.txt": None})
    assert orchard.landed("close", "--all").returncode == 0
    assert orchard.remote.read("one.txt") and orchard.remote.read("two.txt")


def test_closing_all_tries_again_when_the_cause_was_the_machine(orchard, tmp_path):
    orchard.configure(test=f"test -e {tmp_path}/database")
    task = orchard.task("slot", "fees")
    assert "BASE_FAILING" in task.close()["FAILURE_1"]
    (tmp_path / "database").touch()
    assert "BASE_FAILING" in task.close()["FAILURE_1"]
    assert orchard.landed("close", "--all").stdout.startswith("complete")


def test_a_bug_of_the_work_is_its_own_and_keeps_its_own_log(orchard, kind):
    answer = orchard.task(kind, "fees", {"bug.txt": "bug\n"}).close()
    assert "WAITING" not in answer and "BASE_FAILING" not in answer["FAILURE_1"]
    with open(answer["LOG_1"]) as log:
        assert "bug.txt" in log.read()


def test_a_base_with_a_receipt_is_not_run(orchard):
    assert orchard.task("slot", "good").close()["ACTION"] == "complete"
    orchard.task("slot", "bad", {"bug.txt": "bug\n"}).close()
    assert orchard.run_count == 2


def test_work_that_broke_the_base_by_a_push_of_its_own_is_to_blame(orchard):
    task = orchard.task("worktree", "fees", {"bug.txt": "bug\n"})
    task.repo.git("push", "-q", "origin", "HEAD:main")
    answer = task.close()
    assert "exit_1" in answer["FAILURE_1"] and "WAITING" not in answer


def test_a_failing_setup_is_not_the_bases_failure(orchard):
    orchard.configure('setup = ["false"]')
    assert "WAITING" not in orchard.task("slot", "fees").close()


def test_closing_all_begins_none_and_wears_out_no_judgment(orchard, kind):
    orchard.configure(more=step("review", required=True))
    never_closed, in_review = orchard.task(kind, "one"), orchard.task(kind, "two")
    in_review.close()
    for _ in range(3):
        done = orchard.landed("close", "--all")
        assert (done.returncode, done.stdout.split()[:2]) == (1, ["review", "two"])
    assert never_closed.events() in ([], ["slot-created"])
    assert in_review.close()["ACTION"] == "review"
