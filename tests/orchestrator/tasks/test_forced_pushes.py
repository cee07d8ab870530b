"""What a forced push took off the base stays off, whichever clone had fetched it."""

import pytest
from kit import script


@pytest.fixture
def mate(orchard):
    """A colleague, who has pushed a commit that the original never fetches."""
    mate = orchard.remote.clone(orchard.root.parent / "mate")
    mate.commit({"secret.txt": "secret\n"})
    mate.git("push", "-q")
    return mate


def purge(repo):
    repo.git("push", "-qf", "--no-verify", "origin", "origin/main^:refs/heads/main")


def published(orchard):
    return orchard.remote.git("ls-tree", "--name-only", "main").split()


@pytest.mark.parametrize("squash", ["true", "false"])
def test_a_slot_leaves_out_a_commit_that_only_it_had_fetched(orchard, mate, squash):
    orchard.configure(f"squash = {squash}")
    task = orchard.task("slot", "fees")
    purge(mate)
    assert task.close("dry_run=yes")["WILL_PUSH_1"] == "billing 1 origin main"
    answer = task.close()
    assert answer["ACTION"] == "complete" and answer["ARCHIVED"]
    assert "a forced push removed" in answer["WARNING_1"]
    assert "fees.txt" in published(orchard)
    assert "secret.txt" not in published(orchard)


def test_a_forced_push_that_mends_the_base_lets_a_waiting_slot_complete(orchard, mate):
    mate.commit({"bug.txt": "bug\n"})
    mate.git("push", "-q")
    task = orchard.task("slot", "fees")
    assert task.close()["WAITING"] == "yes"
    purge(mate)
    assert "BASE_FAILING" not in str(task.close("dry_run=yes"))
    assert orchard.landed("close", "--all").returncode == 0
    assert orchard.states() == {"fees": "landed"}
    assert "bug.txt" not in published(orchard)


def test_work_on_a_slots_base_has_not_landed_once_it_is_forced_off(orchard):
    task = orchard.task("slot", "fees")
    task.repo.on("main").git("merge", "-q", "fees")
    task.repo.git("branch", "-d", "fees")
    task.repo.git("push", "-q", "--no-verify", "origin", "main")
    purge(task.repo)
    assert orchard.landed("verify", task.path).returncode == 1


@pytest.mark.parametrize("is_rebased", [False, True])
def test_close_all_does_not_land_work_a_second_time(orchard, kind, is_rebased):
    task = orchard.task(kind, "fees")
    if is_rebased:
        orchard.publish({"rates.txt": "rates\n"})
    draft = task.repo.path / "draft.txt"  # it keeps the close open after the push
    script(orchard.remote.path / "hooks/post-receive", f"touch {draft}")
    assert task.close()["ACTION"] == "verify_recover"
    assert "fees.txt" in published(orchard)
    (orchard.remote.path / "hooks/post-receive").unlink()
    draft.unlink()
    orchard.remote.git("update-ref", "refs/heads/main", "main^")

    done = orchard.landed("close", "--all")
    assert done.returncode == 1 and "a forced push removed" in done.stdout
    assert "fees.txt" not in published(orchard)
    assert task.close()["ACTION"] == "complete"
