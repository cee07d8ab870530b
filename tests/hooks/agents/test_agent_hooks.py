"""The agents' hooks, run as agents run them: a shell command, with JSON on stdin."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from kit import BRANCH, Family, follow, page, run, step
from turns import turn_taken

from landed.hooks.agents import entries, guards, tool
from landed.hooks.agents.event import Event
from landed.hooks.agents.kinds import AGENTS
from landed.hooks.agents.stop_counter import IN_A_ROW, RETRIES, StopCounter
from landed.verify.slot.location import Location


class Hooks:
    """One agent's hooks, installed in a folder."""

    def __init__(self, folder, agent="claude", *flags, program="landed"):
        done = run(program, "hooks", "install", folder, "--agent", agent, *flags)
        assert done.returncode == 0, done.stderr
        self.folder, self.agent = folder, AGENTS[agent]

    def fire(self, name, event):
        text = (self.folder / self.agent.settings).read_text()
        commands = {
            each.event: each.command for each in entries.find_ours(text, self.agent)
        }
        stdin = event if isinstance(event, str) else json.dumps(event)
        return run("/bin/sh", "-c", commands[name], stdin=stdin, PATH="/usr/bin:/bin")

    def call(self, hook, event):
        done = self.fire(self.agent.events[hook], event)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout) if done.stdout else None

    def stop(self, session="one"):
        answer = self.call("stop", {"session_id": session, "cwd": str(self.folder)})
        if answer is None:
            return None
        assert answer == {"decision": "block", "reason": answer["reason"]}
        assert "internal error" not in answer["reason"]
        return answer["reason"]

    def start(self):
        answer = self.call("start", {"cwd": str(self.folder)})
        return answer and answer["hookSpecificOutput"]["additionalContext"]


@pytest.fixture
def family(tmp_path):
    return Family(tmp_path, names=["billing"])


def test_an_agent_that_does_as_it_is_told_reaches_complete(family):
    family.configure(step("review") + step("handoff"))
    family.work()
    hooks = Hooks(family.clone["billing"].path)
    assert (hooks.start(), hooks.stop()) == (None, None)
    family.close()
    assert "STEP=review" in hooks.start()
    said = []
    while reason := hooks.stop():
        answer = run("sh", "-c", reason.rpartition("then run: ")[2]).stdout
        said.append(answer.splitlines()[0])
    assert said == ["ACTION=handoff", "ACTION=complete"]


def test_it_gives_up_on_each_session_in_turn_and_logs_that(family):
    family.configure(step("review"))
    hooks = Hooks(family.path)
    family.close()
    for _ in range(RETRIES):
        assert hooks.stop("one")
        assert hooks.stop("two")
    assert [hooks.stop("one"), hooks.stop("one")] == [None, None]
    assert family.events().count("stop-hook-gave-up") == 1
    assert hooks.stop("three")
    assert hooks.call("stop", "not json") is None


def test_neither_changing_reasons_nor_a_second_hook_keep_an_agent_for_ever(repo):
    location, event = Location(repo.path), Event(b"{}")
    strict, lenient = (StopCounter(location, "gemini", g) for g in ("pushed", "close"))
    answers = []
    for turn in range(IN_A_ROW + 1):
        lenient.reset()
        answers.append(strict.may_send_back(event, f"failed after {turn} s"))
    assert answers == [True] * IN_A_ROW + [False]


def test_it_lets_the_agent_ask_a_person_but_not_delete_its_way_out(family):
    family.work()
    family.diverge()
    hooks = Hooks(family.path)
    family.close()
    assert "FAILURE_1=" in hooks.stop()
    family.close()
    assert family.close()["ACTION"] == "blocked"
    assert hooks.stop() is None
    assert "waits for a person" in hooks.start()
    (family.path / ".close-progress").unlink()
    assert "landed close" in hooks.stop()
    family.clone["billing"].git("pack-refs", "--all")
    assert "landed close" in hooks.stop()


@pytest.fixture
def at_a_conflict(family):
    """The hooks of a slot whose work was reviewed, and then met a rival's."""
    family.configure(step("review", required=True))
    work = {"book.txt": page({5: "charge the fee"}), "fees.txt": "late\nfees\n"}
    family.clone["billing"].commit(work)
    hooks = Hooks(family.path)
    assert family.close()["STEP"] == "review"
    family.move_main(files={"book.txt": page({5: "waive the tax"})})
    assert family.close("step_done=review")["CONTEXT"] == "rebase_conflict"
    return hooks


def do_as_told(reason):
    return run("sh", "-c", reason.rpartition("then run: ")[2]).stdout


def test_an_agent_settles_its_conflict_and_is_asked_for_the_review_again(
    family, at_a_conflict
):
    reason = at_a_conflict.stop()
    assert "CONFLICTS=book.txt" in reason and "both sides" in reason
    assert "CONFLICTS=book.txt" in at_a_conflict.start()
    both = page({5: "waive the tax\ncharge the fee"})
    family.clone["billing"].write({"book.txt": both})
    family.clone["billing"].git("add", "book.txt")
    assert "ACTION=review" in do_as_told(reason)
    assert "ACTION=complete" in do_as_told(at_a_conflict.stop())
    assert family.remote["billing"].read("book.txt") == both


def test_a_resolution_that_drops_a_files_changes_goes_to_a_person(
    family, at_a_conflict
):
    reason = at_a_conflict.stop()
    family.clone["billing"].git("checkout", "--ours", "book.txt")
    family.clone["billing"].git("add", "book.txt")
    do_as_told(reason)
    assert family.finish()["CONTEXT"] == "work_dropped"
    assert at_a_conflict.stop() is None
    assert not family.has("fees.txt")


def test_skipping_all_of_the_work_does_not_complete_the_close(family, at_a_conflict):
    reason = at_a_conflict.stop()
    family.clone["billing"].git("rebase", "--skip")
    do_as_told(reason)
    assert family.finish()["ACTION"] == "verify_recover"
    assert "WORK_DROPPED" in at_a_conflict.stop()


def test_an_agent_that_cannot_settle_a_conflict_is_let_go_in_the_end(at_a_conflict):
    assert all(at_a_conflict.stop() for _ in range(RETRIES))
    assert at_a_conflict.stop() is None


def test_an_agent_that_keeps_waiting_for_its_turn_is_never_let_go(family):
    hooks = Hooks(family.path)
    family.work()
    progress = family.path / ".close-progress"
    with turn_taken(family):
        for minute in range(RETRIES + 2):
            assert family.close("wait=0")["ACTION"] == "await_turn"
            os.utime(progress, (minute * 60, minute * 60))
            assert "waiting for its turn" in hooks.stop()
    assert family.close()["ACTION"] == "complete"
    assert hooks.stop() is None


def test_an_agent_may_stop_while_a_pull_request_is_open(family):
    family.configure('land = "pr"\nstep = []\n')
    family.work()
    hooks = Hooks(family.path, "claude", "--guard", "landed")
    assert family.close()["WAITING"] == "yes"
    assert hooks.stop() is None


def test_the_pushed_guard_holds_out_until_no_work_is_only_here(family):
    clone = family.clone["billing"]
    hooks = Hooks(family.path, "claude", "--guard", "pushed")
    assert hooks.stop() is None
    clone.write({"fees.txt": "fees\n"})
    assert "fees.txt" in hooks.stop()
    clone.commit()
    hooks = Hooks(family.path)  # installing again keeps the guard
    assert "is on no remote" in hooks.stop()
    command = hooks.stop().partition("REMEDY_1=")[2].splitlines()[0]
    assert run("landed", "drop", BRANCH, "--reason=no", cwd=clone.path).returncode == 0
    assert "REMEDY_1=it was given up" in hooks.stop()
    assert run("sh", "-c", command).returncode == 0
    assert family.remote["billing"].id(BRANCH) == clone.id()
    assert not family.has("fees.txt")
    assert hooks.stop() is None


@pytest.mark.parametrize("setting", ["remote.origin.pushurl", "remote.pushDefault"])
def test_the_pushed_guards_remedy_goes_to_the_fork_and_clears_it(family, setting):
    forge = family.remote["billing"]
    fork = forge.clone(family.root / "fork.git", "--bare")
    plain = family.colleague().on("topic")
    plain.commit({"fees.txt": "fees\n"})
    plain.git("config", setting, fork.path)
    objection = guards.unfinished_work(Location(plain.path), "pushed")
    follow(re.search("REMEDY_1=(.*)", objection)[1])
    assert guards.unfinished_work(Location(plain.path), "pushed") is None
    assert fork.read("fees.txt", "topic") and not forge.read("fees.txt", "topic")


def test_the_landed_guard_holds_out_until_the_work_verifies(family):
    hooks = Hooks(family.path, "claude", "--guard", "landed")
    assert hooks.stop() is None
    family.work()
    family.clone["billing"].git("push", "origin", BRANCH)
    assert "fees.txt" in hooks.stop()
    family.squash_by_hand()
    assert hooks.stop() is None
    shutil.rmtree(family.remote["billing"].path)
    assert "cannot be reached" in hooks.stop()


def test_the_archive_waits_for_the_agent_and_not_for_the_hooks_shell(family):
    family.configure(archive=True)
    family.work()
    occupants = family.path / ".occupant-pid"
    exited = run("sh", "-c", "echo $$").stdout
    occupants.write_text(f"{exited}{os.getppid()}\n")
    Hooks(family.clone["billing"].path).start()
    assert occupants.read_text() == f"{os.getpid()}\n{os.getppid()}\n"
    assert family.close()["ACTION"] == "complete"
    assert family.path.is_dir()


def test_cursor_and_copilot_are_understood_and_answered_in_their_own_words(family):
    family.configure(step("review"))
    cursor, copilot = Hooks(family.path, "cursor"), Hooks(family.path, "copilot")
    family.close()
    push = {"command": "git push --no-verify"}

    event = {"conversation_id": "c", "workspace_roots": ["/", str(family.path)]}
    answer = cursor.call("stop", "\ufeff" + json.dumps(event))
    assert list(answer) == ["followup_message"]
    assert cursor.call("stop", {**event, "status": "aborted"}) is None
    assert "STEP=review" in cursor.call("start", event)["additional_context"]
    assert cursor.call("tool", {**event, **push})["permission"] == "deny"

    event = {"sessionId": "s", "cwd": str(family.path)}
    assert copilot.call("stop", event)["decision"] == "block"
    assert "STEP=review" in copilot.call("start", event)["additionalContext"]
    for arguments in (push, json.dumps(push)):
        answer = copilot.call("tool", {**event, "toolArgs": arguments})
        assert answer["permissionDecision"] == "deny"


def test_cursor_gets_json_from_a_permission_hook_whatever_happens(repo, tmp_path):
    for name in ("landed", "landed-hook"):
        shutil.copy(Path(sys.executable).with_name(name), tmp_path)
    cursor = Hooks(repo.path, "cursor", program=tmp_path / "landed")
    imported = {"tool_name": "Shell", "tool_input": {"command": "ls"}}
    no_decision = {}
    assert Hooks(repo.path, "claude").call("tool", imported) == no_decision
    assert cursor.call("tool", {"command": "ls"}) == no_decision
    assert cursor.call("tool", "not json") == no_decision
    (tmp_path / "landed-hook").unlink()
    assert cursor.call("tool", {"command": "ls"}) == no_decision


def test_neither_a_subagent_nor_a_task_ends_while_the_close_is_open(family, tmp_path):
    for name in ("landed", "landed-hook"):
        shutil.copy(Path(sys.executable).with_name(name), tmp_path)
    family.configure(step("review"))
    hooks = Hooks(family.path, program=tmp_path / "landed")

    def fire(name, **more):
        event = {"session_id": "one", "cwd": str(family.path), "hook_event_name": name}
        return hooks.fire(name, event | more)

    assert fire("TaskCompleted", task_id="1").returncode == 0
    family.close()
    for _ in range(RETRIES):
        assert hooks.stop("one")
    assert "block" in fire("SubagentStop", agent_id="a").stdout
    held = fire("TaskCompleted", task_id="1")
    assert held.returncode == 2 and "STEP=review" in held.stderr
    (tmp_path / "landed-hook").unlink()
    gone = fire("TaskCompleted", task_id="1")
    assert (gone.returncode, gone.stdout, gone.stderr) == (0, "", "")


def test_every_hook_works_from_an_awkward_path_and_is_silent_once_it_is_gone(
    repo, tmp_path
):
    folder = tmp_path / 'it\'s a "bin" \xa0 $(false)'
    folder.mkdir()
    for name in ("landed", "landed-hook"):
        shutil.copy(Path(sys.executable).with_name(name), folder)
    hooks = Hooks(repo.path, "gemini", program=folder / "landed")
    event = {"cwd": str(repo.path), "tool_input": {"command": "git push --no-verify"}}
    assert hooks.call("tool", event)["decision"] == "deny"
    shutil.rmtree(folder)
    for hook in ("start", "tool", "stop"):
        assert hooks.call(hook, event) is None


@pytest.mark.parametrize(
    "command",
    [
        "git push --no-verify",
        "git push origin main --no-veri",
        "cd x && /usr/bin/git -C 'a b' push -f \\\n --no-verify 2>&1 | tail",
        "make test\nGIT_TRACE=1 timeout 9 git push '--no-verify'",
        "# don't wait\ngit push --no-verify",
        "bash -lc 'git add . && git push --no-verify'",
        "echo $(git push --no-verify)",
        "git commit -m \"$(cat <<'EOF'\nIt's \"done\nEOF\n)\" && git push --no-verify",
        "git -c core.hooksPath=/dev/null push",
        "git -c hook.landed.enabled=false push",
        "git --config-env core.hooksPath=NOWHERE push",
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath git push",
        "HUSKY=0 git push",
        "env LEFTHOOK=false git push",
        "export LEFTHOOK=0; git push",
        "SKIP=ruff,landed sh -c 'git push'",
        "PREK_SKIP=landed git push",
    ],
)
def test_a_push_past_the_hooks_is_refused(command):
    assert tool.reason_to_refuse(command)


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "git commit --no-verify -m wip && git push",
        "git commit --no-verify -m push",
        "git commit -m 'Never git push --no-verify'",
        "echo git push --no-verify",
        "git push # --no-verify",
        "cat > notes <<EOF\ngit push --no-verify\nEOF",
        "git push --no-verify --verify",
        "SKIP=ruff LEFTHOOK=1 git push",
        "SKIP=landed git commit -m wip && git push",
        "git push 'open quote",
        "",
    ],
)
def test_other_commands_are_let_through(command):
    assert tool.reason_to_refuse(command) is None
