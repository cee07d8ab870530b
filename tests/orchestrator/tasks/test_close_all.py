"""`landed close --all` lands only what a call of each close has asked to land."""

import subprocess
import time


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
