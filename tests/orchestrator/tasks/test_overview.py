"""`landed status --all`: what landed, and what needs a person."""

import os
import re
import shutil
import subprocess
import time

import pytest
from kit import Repository, contents, in_a_terminal, page, run, step


def live_agent(task, kind):
    folder = task.path if kind == "slot" else task.repo.git("rev-parse", "--git-dir")
    with open(f"{folder}/.occupant-pid", "w") as file:
        file.write(f"{os.getpid()}\n")


def test_each_task_is_in_the_first_state_that_fits(orchard, kind):
    orchard.task(kind, "empty", {})
    orchard.task(kind, "never-closed")
    orchard.task(kind, "uncommitted", {}).repo.write({"draft.txt": "draft\n"})
    live_agent(orchard.task(kind, "busy"), kind)
    orchard.task(kind, "bug", {"bug.txt": "bug\n"}).close()
    orchard.task(kind, "given-up").close("abandon=wrong idea")
    stuck, settling = (orchard.task(kind, n, {"book.txt": page({5: n})}) for n in "ab")
    landing = orchard.task(kind, "done", {"book.txt": page({5: "done"})}).close()
    assert stuck.close()["CONTEXT"] == settling.close()["CONTEXT"] == "rebase_conflict"
    live_agent(settling, kind)

    before, tasks = contents(orchard.root), orchard.tasks()
    assert contents(orchard.root) == before
    assert [(name, task["state"]) for name, task in tasks.items()][:2] == [
        ("a", "needs_person"),
        ("bug", "failing"),
    ]
    assert {name: task["state"] for name, task in tasks.items()} == {
        "a": "needs_person",
        "bug": "failing",
        "never-closed": "stalled",
        "uncommitted": "stalled",
        "busy": "working",
        "b": "working",
        "done": "landed",
        "given-up": "abandoned",
        "empty": "empty",
    }
    assert tasks["done"]["landed"] == {"billing": landing["LANDED_1"].split()[1]}
    assert tasks["given-up"]["reason"] == "wrong idea"
    assert (tasks["never-closed"]["commits"], tasks["bug"]["repos"]) == (1, ["billing"])
    with open(tasks["bug"]["log"]) as log:
        assert "tested" in log.read()


def test_work_after_the_end_of_a_close_is_stalled(orchard, kind):
    orchard.configure("archive = false")
    landed, given_up = orchard.task(kind, "landed"), orchard.task(kind, "given-up")
    orchard.publish({"news.txt": "news\n"})
    landed.close(), given_up.close("abandon=wrong idea")
    assert orchard.states() == {"landed": "landed", "given-up": "abandoned"}
    for task in (landed, given_up):
        task.repo.commit({"more.txt": "more\n"})
    assert [(t["state"], t["commits"]) for t in orchard.tasks().values()] == [
        ("stalled", 1)
    ] * 2


def test_a_close_that_found_no_work_is_no_landing(orchard, kind):
    unused, given_up = orchard.task(kind, "unused", {}), orchard.task(kind, "given-up")
    given_up.close("abandon=wrong idea")
    given_up.repo.git("reset", "-q", "--hard", "HEAD~")
    assert unused.close()["ACTION"] == given_up.close()["ACTION"] == "complete"
    assert orchard.states()["given-up"] == "abandoned"
    assert orchard.states().get("unused", "empty") == "empty"


def test_a_worktree_that_has_landed_is_listed_after_it_is_removed(orchard):
    task = orchard.task("worktree", "fees")
    assert task.close()["ACTION"] == "complete"
    orchard.original.git("worktree", "remove", task.path)
    assert orchard.states() == {"fees": "landed"}
    assert orchard.states("--since", "0h") == {}


def test_a_worktree_that_somebody_squashed_without_a_close_has_landed(orchard):
    orchard.task("worktree", "fees")
    orchard.publish({"news.txt": "news\n"})
    landing = orchard.original.squash("fees")
    assert orchard.states() == {"fees": "stalled"}
    orchard.original.git("push", "-q")
    assert orchard.tasks()["fees"]["landed"] == {"billing": landing}


def test_a_running_step_is_named_and_a_killed_one_is_stalled(orchard, kind):
    orchard.configure(test="sleep 60")
    task = orchard.task(kind, "fees")
    with subprocess.Popen(["landed", "close", task.path]) as call:
        while not orchard.run_count:
            time.sleep(0.05)
        running = orchard.tasks()["fees"]
        assert orchard.landed("close", "--all").returncode == 1
        call.terminate()
    assert (running["state"], running["reason"]) == ("running", "tests:billing")
    assert orchard.tasks()["fees"]["reason"] == "its close was cut short"


def test_the_next_command_never_says_that_a_step_is_done(orchard):
    orchard.configure(more=step("review"))
    assert "step_done" in orchard.task("slot", "fees").close()["NEXT"]
    task = orchard.tasks()["fees"]
    assert (task["state"], task["next"]) == ("stalled", f"landed close {task['path']}")


def test_a_damaged_task_does_not_spoil_the_view_of_the_others(orchard, kind):
    damaged = orchard.task(kind, "damaged")
    orchard.task(kind, "whole")
    if kind == "slot":
        (damaged.path / ".slot").write_bytes(b"\xff\0")
    else:
        (damaged.path / ".git").write_text("gitdir: /nowhere\n")
    first, second = orchard.tasks().values()
    assert (first["path"], first["state"]) == (str(damaged.path), "needs_person")
    assert (second["branch"], second["state"]) == ("whole", "stalled")


def test_a_repository_stands_for_its_worktrees_and_its_slots(orchard):
    orchard.task("slot", "one")
    task = orchard.task("worktree", "two")
    listed = run("landed", "status", "--all", cwd=task.path).stdout
    assert sorted(row.split()[2] for row in listed.splitlines()) == ["one", "two"]


def test_the_view_fits_80_columns_and_shows_reasons_as_text(orchard):
    orchard.task("slot", "a-long-name-" * 5, {"bug.txt": "bug\n"}).close()
    orchard.task("slot", "given-up").close("abandon=[red]no[/red] \x1b[2J")
    shown = in_a_terminal("landed", "status", orchard.root, NO_COLOR="1")
    plain = re.sub(r"\x1b\[\d*(;\d+)*m", "", shown)
    assert max(map(len, plain.splitlines())) <= 80
    assert "tests:billing failed (exit 1)" in plain and "| tested book.txt" in plain
    assert "[red]no[/red] \\x1b[2J" in plain


def test_an_unfinished_revert_is_named_and_an_aborted_one_has_not_landed(orchard, kind):
    for line in ("one", "two"):
        orchard.publish({"book.txt": page({5: line})})
    orchard.publish({"news.txt": "news\n"})
    task = orchard.task(kind, "undo", {})
    run("git", "revert", "--no-edit", "HEAD", "HEAD~2", cwd=task.repo.path)
    assert "git revert is unfinished" in orchard.tasks()["undo"]["reason"]
    task.repo.git("revert", "--abort")
    assert orchard.states() == {"undo": "stalled"}


def test_a_close_whose_files_were_thrown_away_is_no_landing(orchard, kind):
    orchard.configure("archive = false")
    task = orchard.task(kind, "idle", {})
    task.repo.write({"draft.txt": "draft\n"})
    assert task.close()["ACTION"] == "verify_recover"
    task.repo.git("clean", "-fq")
    assert task.close()["ACTION"] == "complete"
    assert orchard.states() == {"idle": "empty"}


def test_a_lost_folder_with_work_needs_a_person_and_comes_back(orchard, kind):
    orchard.configure("archive = false")
    empty, done = orchard.task(kind, "empty", {}), orchard.task(kind, "done")
    unclosed, failing = orchard.task(kind, "unclosed"), orchard.task(kind, "failing")
    failing.repo.commit({"bug.txt": "bug\n"})
    done.close(), failing.close()
    for task in (empty, done, unclosed, failing):
        if kind == "slot":
            (task.path / ".slot").unlink()
        else:
            shutil.rmtree(task.path)
    assert orchard.states() == {
        "unclosed": "needs_person",
        "failing": "needs_person",
        "done": "landed",
    }
    assert orchard.landed("close", "--all").returncode == 1

    for task in orchard.tasks().values():
        assert run("sh", "-c", task["next"] or ":", cwd=orchard.root).returncode == 0
    failing.repo.git("revert", "--no-edit", "HEAD")
    assert unclosed.close()["ACTION"] == failing.close()["ACTION"] == "complete"
    assert orchard.remote.git("show", "main:unclosed.txt") == "unclosed"


@pytest.mark.parametrize("is_the_branch_deleted", [False, True])
def test_a_worktree_removed_during_its_close_stays_in_view(
    orchard, is_the_branch_deleted
):
    task = orchard.task("worktree", "fees")
    orchard.publish({"bug.txt": "bug\n"})
    assert task.close()["ACTION"] == "verify_recover"
    orchard.original.git("worktree", "remove", task.path)
    if is_the_branch_deleted:
        orchard.original.git("branch", "-D", "fees")
    orchard.publish({"bug.txt": None})
    assert orchard.states() == {"fees": "needs_person"}
    called = orchard.landed("close", "--all")
    assert called.returncode == 1 and "worktree was removed" in called.stdout

    assert run("sh", "-c", orchard.tasks()["fees"]["next"]).returncode == 0
    assert orchard.landed("close", "--all").returncode == 0
    assert orchard.states() == {"fees": "landed"}


def test_a_removed_worktree_whose_work_was_merged_needs_nobody(orchard):
    task = orchard.task("worktree", "fees", {"bug.txt": "bug\n"})
    assert task.close()["ACTION"] == "verify_recover"
    orchard.original.git("worktree", "remove", task.path)
    orchard.original.git("push", "-q", "origin", "fees:main")
    assert orchard.states() == {}
    assert orchard.landed("close", "--all").returncode == 0


def test_a_rebase_that_outlives_its_close_is_named(orchard, kind):
    task = orchard.task(kind, "fees", {"book.txt": page({5: "ours"})})
    orchard.publish({"book.txt": page({5: "theirs"})})
    assert task.close()["CONTEXT"] == "rebase_conflict"
    assert "rebase --abort" in task.close("abandon=later")["WARNING_1"]
    assert "git rebase is unfinished" in str(orchard.tasks())
    answer = task.close()
    assert "a rebase is unfinished" in answer["FAILURE_1"]
    assert "NO_BRANCH" not in str(answer)

    task.repo.write({"book.txt": page({5: "ours and theirs"})})
    task.repo.git("add", "book.txt")
    run("env", "GIT_EDITOR=true", "git", "rebase", "--continue", cwd=task.repo.path)
    assert task.close()["ACTION"] == "complete"


def test_the_next_command_works_for_a_folder_that_looks_like_an_option(orchard):
    for number, name in enumerate(("a=b", "-d")):
        path = orchard.root / name
        orchard.original.git("worktree", "add", "-q", "-b", f"work-{number}", path)
        Repository(path).commit({f"{number}.txt": "work\n"})
    view = f"cd {orchard.root} && landed status"
    shown = in_a_terminal("sh", "-c", view, NO_COLOR="1")
    for typed in re.findall(r"landed close [^\s\x1b]+", shown):
        run("sh", "-c", typed, cwd=orchard.root)
    assert set(orchard.states().values()) == {"landed"}


def test_each_worktree_counts_its_own_commits(orchard):
    lower = orchard.task("worktree", "lower")
    upper = orchard.task("worktree", "upper", {})
    upper.repo.git("merge", "-q", "lower")
    upper.repo.commit(message="an empty commit")
    upper.repo.commit({"upper.txt": "upper\n"})
    orchard.original.commit({"unpushed.txt": "unpushed\n"})
    upper.repo.git("merge", "-q", "--no-edit", "main")
    lower.repo.commit({"more.txt": "more\n"})
    lower.repo.commit({"still-more.txt": "more\n"})
    detached = orchard.task("worktree", "detached")
    detached.repo.git("switch", "-q", "--detach")
    counts = {name: task["commits"] for name, task in orchard.tasks().items()}
    assert counts == {"lower": 3, "upper": 2, None: 1}


def test_more_worktrees_with_commits_start_no_more_git_processes(orchard, tmp_path):
    processes = []
    for number in range(3):
        orchard.task("worktree", f"unclosed-{number}")
        orchard.task("worktree", f"failing-{number}", {"bug.txt": "bug\n"}).close()
        trace = tmp_path / f"trace-{number}"
        run("landed", "status", orchard.root, GIT_TRACE=str(trace))
        processes.append(trace.read_text().count("built-in: git"))
    assert processes[1] == processes[2]
