"""`landed close --all` lands only what a call of each close has asked to land."""

import subprocess
import time

import pytest
from kit import run, script, step


def waiting_for_the_base(orchard, kind):
    """Return a task whose close met a failing base, which has been mended since."""
    task = orchard.task(kind, "fees")
    orchard.publish({"bug.txt": "bug\n"})
    assert task.close()["WAITING"] == "yes"
    orchard.original.git("rm", "-q", "bug.txt")
    orchard.publish({"mended.txt": "mended\n"})
    return task


def published(orchard):
    return orchard.remote.git("ls-tree", "--name-only", "main").split()


def test_a_close_with_a_later_commit_is_passed_over(orchard, kind):
    task = waiting_for_the_base(orchard, kind)
    task.repo.commit({"draft.txt": "draft\n"})
    for _ in range(2):
        done = orchard.landed("close", "--all")
        assert done.returncode == 1 and "fees of billing has moved" in done.stdout
    assert "fees.txt" not in published(orchard)
    assert orchard.states() == {"fees": "stalled"}
    assert task.close()["ACTION"] == "complete"


def test_a_commit_that_is_made_during_the_tests_is_not_landed(orchard, kind):
    hook = orchard.root.parent / "meanwhile.sh"
    hook.touch()
    orchard.configure(test=f"sh {hook}; test ! -e bug.txt")
    task = waiting_for_the_base(orchard, kind)
    hook.write_text(
        f"cd {task.repo.path}; touch draft.txt; git add draft.txt; git commit -m WIP"
    )
    for _ in range(2):
        assert orchard.landed("close", "--all").returncode == 1
    assert "draft.txt" not in published(orchard)


def test_a_later_commit_on_the_originals_base_is_not_landed(orchard, kind):
    waiting_for_the_base(orchard, kind)
    orchard.original.commit({"draft.txt": "draft\n"})
    orchard.landed("close", "--all")
    assert "draft.txt" not in published(orchard)


def test_a_killed_close_is_resumed_unless_it_has_a_later_commit(orchard, kind):
    go = orchard.root.parent / "go"
    orchard.configure(test=f"test -e {go} || sleep 60")
    tasks = [orchard.task(kind, name) for name in ("fees", "drafted")]
    for runs, task in enumerate(tasks):
        with subprocess.Popen(["landed", "close", task.path]) as call:
            while orchard.run_count == runs:
                time.sleep(0.05)
            call.terminate()
    tasks[1].repo.commit({"draft.txt": "draft\n"})
    go.touch()
    orchard.landed("close", "--all")
    assert orchard.states() == {"fees": "landed", "drafted": "stalled"}
    assert "draft.txt" not in published(orchard)


def with_an_optional_command(orchard, command):
    """Add a command that runs in the task's own checkout, once the tests pass."""
    keys = {"required": False, "per_repo": True, "needs": ["tests"]}
    orchard.configure(more=step("notify", "sh", "-c", command, **keys))


def test_a_commit_that_is_made_during_an_optional_command_is_not_landed(orchard, kind):
    with_an_optional_command(orchard, "touch draft.txt; git add .; git commit -m WIP")
    task = waiting_for_the_base(orchard, kind)
    for _ in range(2):
        done = orchard.landed("close", "--all")
        assert done.returncode == 1 and "fees of billing has moved" in done.stdout
    assert "draft.txt" not in published(orchard)
    assert task.close()["ACTION"] == "complete"


def test_an_optional_command_that_commits_nothing_runs(orchard, kind):
    ran = orchard.root.parent / "ran"
    with_an_optional_command(orchard, f"touch {ran}")
    waiting_for_the_base(orchard, kind)
    assert not ran.exists()
    assert orchard.landed("close", "--all").returncode == 0
    assert ran.exists()


def test_a_commit_that_was_first_seen_on_a_detached_head_is_not_landed(orchard):
    task = orchard.task("slot", "fees")
    orchard.publish({"bug.txt": "bug\n"})
    assert task.close()["WAITING"] == "yes"
    task.repo.git("switch", "-q", "--detach")
    task.repo.commit({"draft.txt": "draft\n"})
    orchard.landed("close", "--all")
    task.repo.git("switch", "-q", "-C", "fees")
    orchard.publish({"bug.txt": None})
    assert orchard.landed("close", "--all").returncode == 1
    assert "draft.txt" not in published(orchard)


@pytest.mark.parametrize("does_an_agent_commit", [False, True])
def test_a_later_document_is_not_promoted(family, does_an_agent_commit):
    notes, billing = family.add_workspace(), family.clone["billing"]
    tests = step("tests", "test", "!", "-e", "bug.txt", per_repo=True)
    family.configure(f'attempts = 1\n[promote]\nspecs = "docs"\n{tests}')
    tip = family.work()
    family.move_main(files={"bug.txt": "bug\n"})
    assert family.close()["WAITING"] == "yes"
    family.move_main(files={"bug.txt": None})
    notes.write({"specs/draft.md": "half a thought\n"})
    if does_an_agent_commit:
        commit = 'rm "$0"; touch draft.txt; git add draft.txt; git commit -m WIP'
        script(
            billing.path / ".git/hooks/post-commit", f"unset GIT_INDEX_FILE; {commit}"
        )

    done = run("landed", "close", "--all", family.path)
    assert not family.has("draft.txt") and not family.has("docs/draft.md")
    assert done.returncode == 1 and "NOT_PROMOTED" in done.stdout
    assert billing.id() == tip
    assert family.close()["ACTION"] == "complete" and family.has("docs/draft.md")
