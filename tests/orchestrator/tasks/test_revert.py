"""`landed revert` makes a task that takes another one back."""

from pathlib import Path

import pytest
from kit import Repository, Site, page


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
