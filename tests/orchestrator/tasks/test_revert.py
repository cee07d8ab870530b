"""`landed revert` makes a task that takes another one back."""

from pathlib import Path

import pytest
from kit import Repository, Site, page, run
from tasks import Task


def revert(orchard, name):
    return orchard.landed("revert", name, "--reason", "it broke billing")


@pytest.mark.parametrize("has_the_base_moved", [False, True])
def test_it_takes_back_all_commits_and_only_those(orchard, kind, has_the_base_moved):
    task = orchard.task(kind, "fees")
    task.repo.commit({"rates.txt": "rates\n"})
    if has_the_base_moved:
        orchard.publish({"before.txt": "before\n"})
    assert task.close()["ACTION"] == "complete"
    orchard.publish({"after.txt": "after\n"})

    made = revert(orchard, "fees")
    assert made.returncode == 0 and orchard.remote.read("fees.txt"), made.stderr
    assert Site(Path(made.stdout.strip())).close()["ACTION"] == "complete"
    files = set(orchard.remote.git("ls-tree", "--name-only", "main").split())
    assert files - {"before.txt"} == {"book.txt", "readme.txt", "after.txt"}
    assert ("before.txt" in files) == has_the_base_moved
    assert "Reason: it broke billing" in orchard.remote.git("log", "-1", "main")
    assert orchard.states() == {"fees": "reverted", "revert-fees": "landed"}
    assert orchard.landed("audit").returncode == 0
    assert "reverted already" in revert(orchard, "fees").stderr


def test_what_the_branch_merged_in_from_the_base_stays(orchard):
    task = orchard.task("worktree", "fees")
    orchard.publish({"news.txt": "news\n"})
    task.repo.git("merge", "-q", "--no-edit", "main")
    assert task.close()["ACTION"] == "complete"
    orchard.original.git("worktree", "remove", task.path)
    made = Repository(revert(orchard, "fees").stdout.strip())
    assert made.read("news.txt", "HEAD") and not made.read("fees.txt", "HEAD")


def test_a_conflict_is_left_as_git_leaves_it(orchard, kind):
    orchard.task(kind, "fees", {"book.txt": page({5: "fee"})}).close()
    orchard.publish({"book.txt": page({5: "a higher fee"})})
    made = revert(orchard, "fees")
    assert made.returncode == 1 and "conflict in book.txt" in made.stderr
    assert Site(Path(made.stdout.strip())).close()["ACTION"] == "verify_recover"
    assert orchard.states()["fees"] == "landed"


def test_a_name_that_is_no_landed_task_changes_nothing(orchard):
    orchard.task("slot", "fees").close()
    orchard.task("slot", "open")
    assert "did you mean fees?" in revert(orchard, "fess").stderr
    for name in ("open", "2", "slots/2", "nowhere/3"):
        assert "is no task that has landed" in revert(orchard, name).stderr
    assert set(orchard.states()) == {"fees", "open"}
    assert revert(orchard, "1").returncode == 0


def revert_and_close(orchard, name):
    made = revert(orchard, name)
    assert made.returncode == 0, made.stderr
    assert Site(Path(made.stdout.strip())).close()["ACTION"] == "complete"
    return made


def files_of(remote):
    return set(remote.git("ls-tree", "--name-only", "main").split())


def test_a_second_revert_takes_back_what_the_first_left(orchard):
    task = orchard.task("worktree", "fees")
    task.repo.commit({"rates.txt": "rates\n" * 50})
    task.repo.commit({"rates.txt": "higher rates\n" * 50})
    task.close()
    made = Repository(revert(orchard, "fees").stdout.strip())
    made.git("reset", "-q", "--hard", "HEAD~")
    assert "fees does not count as reverted" in str(Site(made.path).close())
    assert orchard.states()["fees"] == "landed"

    assert "reverted 1 commit." in revert_and_close(orchard, "fees").stderr
    assert files_of(orchard.remote) == {"book.txt", "readme.txt"}
    assert orchard.states()["fees"] == "reverted"


def test_a_skipped_revert_of_a_reworded_line_does_not_count(orchard):
    orchard.task("worktree", "fees", {"book.txt": page({}) + "fee\n"}).close()
    orchard.original.git("pull", "-q")
    orchard.publish({"book.txt": page({}) + "a higher fee\n"})
    made = Repository(revert(orchard, "fees").stdout.strip())
    made.git("revert", "--skip")
    Site(made.path).close()
    assert orchard.states()["fees"] == "landed"


def test_a_conflict_with_the_next_line_counts_once_it_is_settled(orchard):
    orchard.task("worktree", "fees", {"book.txt": page({5: "fee"})}).close()
    orchard.original.git("pull", "-q")
    orchard.publish({"book.txt": page({5: "fee", 6: "tax"})})
    made = Repository(revert(orchard, "fees").stdout.strip())
    (made.path / "book.txt").write_text(page({6: "tax"}))
    made.git("commit", "-qa", "--no-edit")
    assert Site(made.path).close()["ACTION"] == "complete"
    assert orchard.states()["fees"] == "reverted"


def test_work_whose_file_was_renamed_is_still_there(orchard):
    orchard.task("worktree", "fees").close()
    orchard.original.git("pull", "-q")
    orchard.publish({"fees.txt": None, "charges.txt": "fees\n"})
    assert "reverted already" not in revert(orchard, "fees").stderr


def test_work_that_is_back_can_be_reverted_again(orchard, kind):
    orchard.task(kind, "fees").close()
    revert_and_close(orchard, "fees")
    revert_and_close(orchard, "revert-fees")
    assert orchard.states()["fees"] == "landed"
    revert_and_close(orchard, "fees")
    assert "fees.txt" not in files_of(orchard.remote)
    assert orchard.states()["fees"] == "reverted"


def test_only_the_latest_task_of_a_name_is_reverted_with_all_its_closes(orchard):
    old = orchard.task("worktree", "fix", {"old.txt": "old\n"})
    old.close()
    orchard.original.git("worktree", "remove", old.path)
    orchard.original.git("branch", "-D", "fix")
    new = orchard.task("worktree", "fix", {"new.txt": "new\n"})
    new.close()
    new.repo.commit({"more.txt": "more\n"})
    new.close()
    assert "an earlier task" in revert_and_close(orchard, "fix").stderr
    assert files_of(orchard.remote) == {"book.txt", "readme.txt", "old.txt"}


def test_a_later_task_of_the_same_name_is_not_given_up(orchard):
    old = orchard.task("worktree", "fix")
    old.close()
    orchard.original.git("worktree", "remove", old.path)
    orchard.original.git("branch", "-D", "fix")
    orchard.task("worktree", "fix", {"new.txt": "new\n"})
    revert_and_close(orchard, "fix")
    assert "/abandoned/" not in orchard.original.git("for-each-ref")


def test_the_commit_of_another_task_with_the_same_change_stays(orchard):
    one, two = (orchard.task("worktree", name, {}) for name in ("one", "two"))
    one.repo.commit({"fees.txt": "fees\n"}, message="by one")
    two.repo.commit({"fees.txt": "fees\n"}, message="by two")
    one.close(), two.close()
    refused = revert(orchard, "two")
    assert refused.returncode == 3 and "is from one" in refused.stderr
    revert_and_close(orchard, "one")


def test_a_commit_that_no_task_made_is_named(orchard):
    task = orchard.task("worktree", "fees")
    orchard.original.commit({"fees.txt": "fees\n"}, message="by a colleague")
    orchard.original.git("push", "-q")
    task.close()
    assert "(by a colleague)" in revert(orchard, "fees").stderr


def test_the_squash_of_a_close_is_the_tasks_own(orchard):
    orchard.configure("squash = true")
    task = orchard.task("worktree", "fees")
    task.repo.commit({"rates.txt": "rates\n"})
    task.close()
    assert "not made there" not in revert_and_close(orchard, "fees").stderr


def squashed_stack(orchard, kind="worktree"):
    """Land `upper` and, in the same commit, `lower`, on which it is stacked."""
    orchard.configure("squash = true")
    lower = orchard.task(kind, "lower")
    path = orchard.root.parent / "upper"
    if kind == "slot":
        upper = orchard.task(kind, "upper", {})
        upper.repo.git("pull", "-q", "--ff-only", lower.repo.path, "lower")
    else:
        lower.repo.git("worktree", "add", "-q", "-b", "upper", path)
        upper = Task(path, path)
    upper.repo.commit({"upper.txt": "upper\n"}, message="the upper work")
    assert upper.close()["ACTION"] == "complete"
    return lower, upper


@pytest.mark.parametrize("goes, stays", [("lower", "upper"), ("upper", "lower")])
def test_of_a_squash_of_two_tasks_only_the_named_one_goes(orchard, goes, stays):
    lower, _ = squashed_stack(orchard)
    lower.close()
    assert f"work of {stays}, which stays" in revert_and_close(orchard, goes).stderr
    assert files_of(orchard.remote) == {"book.txt", "readme.txt", f"{stays}.txt"}
    states = orchard.states()
    assert (states[goes], states[stays]) == ("reverted", "landed")
    assert "reverted already" in revert(orchard, goes).stderr
    revert_and_close(orchard, stays)
    assert files_of(orchard.remote) == {"book.txt", "readme.txt"}


def test_the_part_of_a_squash_that_a_slot_made_is_reverted_alone(orchard):
    lower, _ = squashed_stack(orchard, "slot")
    lower.close()
    revert_and_close(orchard, "lower")
    assert files_of(orchard.remote) == {"book.txt", "readme.txt", "upper.txt"}


def test_the_lower_task_of_a_squash_stays_though_it_was_never_closed(orchard):
    squashed_stack(orchard)
    assert "work of lower, which stays" in revert_and_close(orchard, "upper").stderr
    assert files_of(orchard.remote) == {"book.txt", "readme.txt", "lower.txt"}


def test_a_stack_that_was_not_squashed_shares_no_commit(orchard):
    lower = orchard.task("worktree", "lower")
    path = orchard.root.parent / "upper"
    lower.repo.git("worktree", "add", "-q", "-b", "upper", path)
    upper = Task(path, path)
    upper.repo.commit({"upper.txt": "upper\n"})
    orchard.publish({"news.txt": "news\n"})
    upper.close(), lower.close()
    assert "also has the work" not in revert_and_close(orchard, "lower").stderr
    assert files_of(orchard.remote) & {"lower.txt", "upper.txt"} == {"upper.txt"}


def test_a_squash_that_cannot_be_parted_names_the_other_task(orchard):
    lower, _ = squashed_stack(orchard)
    lower.close()
    orchard.original.git("worktree", "remove", lower.path)
    orchard.original.git("branch", "-D", "lower")
    assert "work of upper, which is reverted with it" in revert(orchard, "lower").stderr


@pytest.mark.parametrize("squash", ["true", "false"])
def test_restoring_a_task_names_what_its_earlier_close_landed(orchard, kind, squash):
    orchard.configure(f"squash = {squash}\narchive = false")
    task = orchard.task(kind, "fees")
    task.close()
    task.repo.commit({"rates.txt": "rates\n"})
    assert "still lacks" not in str(task.close())
    revert_and_close(orchard, "fees")

    restore = task.close()["CHOICE_1_1"].partition("origin: ")[2]
    said = run("sh", "-c", restore, cwd=orchard.root).stdout
    assert "rates.txt" in files_of(orchard.remote), said
    assert orchard.remote.git("log", "-1", "--format=%s", "main").startswith("Reapply")
    if "fees.txt" not in files_of(orchard.remote):
        (warning,) = (line for line in said.splitlines() if "in fees.txt" in line)
        run("sh", "-c", warning.partition("close again: ")[2], cwd=orchard.root)
        last = task.close()
        assert last["ACTION"] == "complete" and "still lacks" not in str(last)
    assert {"fees.txt", "rates.txt"} <= files_of(orchard.remote)


def half_landed_slot(orchard):
    """Return a slot that has landed in billing, and ledger's remote, which refused."""
    ledger = Repository.start(orchard.root / "ledger")
    remote = ledger.clone(orchard.root.parent / "ledger.git", "--bare")
    ledger.git("remote", "add", "origin", remote.path)
    ledger.git("push", "-qu", "origin", "main")
    hook = remote.path / "hooks" / "pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    made = orchard.landed("slot", "new", "billing", "ledger", "--branch", "fees")
    slot = Site(orchard.root / made.stdout.strip())
    for name in ("billing", "ledger"):
        Repository(slot.path / name).commit({"fees.txt": "fees\n"})
    assert slot.close()["ACTION"] == "verify_recover"
    hook.unlink()
    return slot, remote


@pytest.mark.parametrize("is_abandoned_first", [False, True])
def test_a_half_landed_slot_is_reverted_where_it_landed(orchard, is_abandoned_first):
    slot, remote = half_landed_slot(orchard)
    if is_abandoned_first:
        slot.close("abandon=refused")
        assert list(orchard.tasks()["fees"]["landed"]) == ["billing"]
    made = revert_and_close(orchard, "fees")
    assert ("is still open" in made.stderr) != is_abandoned_first

    called = orchard.landed("close", "--all")
    assert (called.returncode, called.stdout) == (0, "")
    assert "fees.txt" not in files_of(orchard.remote) | files_of(remote)
    task = orchard.tasks()["fees"]
    assert (task["state"], task["next"]) == ("reverted", None)
    ledger = Repository(slot.path / "ledger")
    assert ledger.git("for-each-ref", "--points-at=fees", "refs/landed/abandoned")
    assert slot.close()["ACTION"] != "complete"
    assert "fees.txt" not in files_of(orchard.remote) | files_of(remote)


def test_a_revert_that_undoes_nothing_leaves_the_first_close_open(orchard):
    half_landed_slot(orchard)
    made = Path(revert(orchard, "fees").stdout.strip())
    Repository(made / "billing").git("reset", "-q", "--hard", "HEAD~")
    assert "fees does not count as reverted" in str(Site(made).close())
    assert orchard.states()["fees"] == "failing"


def test_a_later_close_in_the_same_folder_stays_open(orchard):
    task = orchard.task("worktree", "fees")
    task.close()
    made = Site(Path(revert(orchard, "fees").stdout.strip()))
    task.repo.commit({"bug.txt": "bug\n"})
    assert task.close()["ACTION"] == "verify_recover"
    assert made.close()["ACTION"] == "complete"
    assert orchard.states()["fees"] == "failing"


def test_giving_up_a_half_landed_slot_asks_each_remote_once(orchard, tmp_path):
    slot, _ = half_landed_slot(orchard)
    trace = tmp_path / "trace"
    run("landed", "close", slot.path, "abandon=refused", GIT_TRACE=str(trace))
    assert trace.read_text().count("built-in: git ls-remote") == 2
