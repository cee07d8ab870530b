"""What a close says when a worktree's branch was amended, renamed or left."""

import pytest


def amend_the_stamp(orchard, squash):
    orchard.configure(f"squash = {squash}")
    task = orchard.task("worktree", "fees")
    task.close()
    task.repo.write({"fees.txt": "higher fees\n"})
    task.repo.git("commit", "-qa", "--amend", "--no-edit")
    return task


def last_subject(orchard):
    return orchard.remote.git("log", "-1", "--format=%s", "main")


@pytest.mark.parametrize("squash", ["true", "false"])
def test_work_amended_into_the_stamp_lands_once_it_is_reworded(orchard, squash):
    task = amend_the_stamp(orchard, squash)
    assert "AMENDED_STAMP" in str(task.close("dry_run=yes"))
    assert "AMENDED_STAMP" in task.close()["FAILURE_1"]
    task.repo.git("commit", "-q", "--amend", "-m", "Raise the fees")
    assert task.close()["ACTION"] == "complete"
    assert last_subject(orchard) == "Raise the fees"


def test_a_squash_takes_no_subject_from_an_amended_stamp(orchard):
    task = amend_the_stamp(orchard, "true")
    task.repo.commit({"rates.txt": "rates\n"}, message="Add the rates")
    assert task.close()["ACTION"] == "complete"
    assert last_subject(orchard) == "Add the rates"
    assert orchard.remote.git("show", "main:fees.txt") == "higher fees"


def test_a_close_goes_on_with_a_branch_that_was_renamed(orchard):
    task = orchard.task("worktree", "fees", {"bug.txt": "bug\n"})
    task.close()
    task.repo.git("branch", "-m", "charges")
    task.repo.commit({"bug.txt": None, "fees.txt": "fees\n"})
    assert task.close()["ACTION"] == "complete"
    assert orchard.remote.git("show", "main:fees.txt") == "fees"


def test_a_dry_run_on_a_detached_head_says_what_it_will_push(orchard):
    task = orchard.task("worktree", "fees", {})
    task.repo.git("switch", "-q", "--detach")
    task.repo.commit({"fees.txt": "fees\n"})
    assert task.close("dry_run=yes")["WILL_PUSH_1"] == "billing 1 origin main"
    assert task.repo.git("branch", "--show-current") == ""
