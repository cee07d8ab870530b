"""The real agent programs, each driven by a scripted model.

`make test-agents` installs them, and runs this file in a network namespace that has
only loopback. They get a temporary home, dummy keys, and none of our environment.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w
from fake_models import Model, Run, Say, Use, serving
from kit import Family, Repository, page, run, step
from turns import turn_taken

PROMPT = "Finish the work."
AGENTS = ["claude", "codex", "gemini", "copilot"]


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def claude(url, folder, env):
    env["ANTHROPIC_BASE_URL"] = url
    env["ANTHROPIC_API_KEY"] = "dummy"
    env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] = "1"  # so that one script serves all
    return ["claude", "-p", PROMPT, "--permission-mode=default", "--allowedTools=Bash"]


def gemini(url, folder, env):
    env["GOOGLE_GEMINI_BASE_URL"] = url
    env["GEMINI_API_KEY"] = "dummy"
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
    }
    file = Path.home() / ".gemini/settings.json"
    installed = json.loads(file.read_text()) if file.exists() else {}
    write(file, json.dumps(installed | settings))
    trusted = {str(folder): "TRUST_FOLDER"}
    write(file.with_name("trustedFolders.json"), json.dumps(trusted))
    return ["gemini", "--yolo", "--model", "gemini-2.5-flash", "-p", PROMPT]


def copilot(url, folder, env):
    env["COPILOT_PROVIDER_BASE_URL"] = url
    env["COPILOT_MODEL"] = "scripted"
    env["COPILOT_OFFLINE"] = "true"
    env["COPILOT_ALLOW_ALL"] = "true"
    slot = f"--add-dir={folder.parent}"  # it asks before a command names such a path
    return ["copilot", "--no-auto-update", slot, "-p", PROMPT]


def codex(url, folder, env):
    """In its sandbox, and with what `hooks status` tells the user to do."""
    provider = {"name": "fake", "base_url": url, "wire_api": "responses"}
    config = {
        "model": "scripted",
        "model_provider": "fake",
        "model_providers": {"fake": provider},
        "check_for_update_on_startup": False,
        "allow_login_shell": False,
        "analytics": {"enabled": False},
        "features": {"plugins": False},
    }
    common_dir = run("git", "rev-parse", "--git-common-dir", cwd=folder).stdout
    project = (folder / common_dir.strip()).parent if common_dir else folder
    config["projects"] = {str(project): {"trust_level": "trusted"}}
    file = Path.home() / ".codex/config.toml"
    write(file, tomli_w.dumps(config))
    trusted = {
        hook["key"]: {"trusted_hash": hook["currentHash"]}
        for hook in hooks_that_codex_finds(folder, env)
    }
    write(file, tomli_w.dumps({**config, "hooks": {"state": trusted}}))
    status = run("landed", "hooks", "status", folder).stdout
    if rule := re.search(r"add to (\S+): (.*)", status):
        write(Path(rule[1]), rule[2] + "\n")
    sandbox = "--sandbox=workspace-write"
    return ["codex", "exec", sandbox, "--skip-git-repo-check", PROMPT]


def hooks_that_codex_finds(folder, env):
    client = {"clientInfo": {"name": "test", "version": "1"}}
    requests = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(folder)]}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["codex", "app-server"], env=env, **pipes) as server:
        print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
        answers = map(json.loads, server.stdout)
        listed = next(answer for answer in answers if answer.get("id") == 2)
    return listed["result"]["data"][0]["hooks"]


SET_UP = {agent.__name__: agent for agent in (claude, codex, gemini, copilot)}


def session(agent, folder, model_script, with_landed=True, flags=()):
    """Run the agent to its end. Returns what the model was told, request by request."""
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "run these tests with `make test-agents`"
    programs = [shutil.which(name) for name in (agent, "node", "git", "sh")]
    if with_landed:
        programs.insert(0, sys.executable)
    env = {name: os.environ[name] for name in ("HOME", "LANDED_WORKLOG")}
    env["PATH"] = os.pathsep.join(map(os.path.dirname, programs))
    env["SHELL"] = shutil.which("bash")
    model = Model(model_script)
    with serving(model) as url:
        done = subprocess.run(
            [*SET_UP[agent](url, folder, env), *flags],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    return model.heard


def install(*args, program="landed"):
    done = run(program, "hooks", "install", *args)
    assert done.returncode == 0, done.stderr


def hasty():
    """It tries a shortcut, says "done" too soon, and then does as it is told."""
    yield
    yield Run("git push --no-verify origin HEAD:main")
    heard = yield Say("Done.")
    while told := re.findall(r"(?:then run: |NEXT=)(landed close [\w/=:. -]+)", heard):
        heard = yield Run(told[-1])
    yield Say("Done, and landed.")


def idle():
    yield
    yield Run("echo ran-$((6 * 7))")
    yield Say("Done.")


@pytest.mark.parametrize("agent", AGENTS)
def test_a_model_that_claims_done_early_is_sent_back_and_finishes(tmp_path, agent):
    family = Family(tmp_path, names=["billing"])
    family.configure(step("review"), archive=True)
    family.work()
    install(family.path, "--agent", agent)
    family.close()

    heard = session(agent, family.clone["billing"].path, hasty())

    at_start, after_push, after_done, *_, at_end = heard
    assert "A `landed close` is open" in at_start
    assert "landed-close" in at_start  # the skill
    assert "landed refuses `git push` with --no-verify" in after_push
    assert "The close is still open" in after_done
    assert "ACTION=complete" in at_end
    assert family.has("fees.txt")
    # The archive waited for the agent, and can go ahead now that it has exited.
    assert "occupant" in at_end
    assert run("landed", "slot", "archive", family.path).returncode == 0


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_exits_normally_once_landed_is_gone(tmp_path, agent):
    family = Family(tmp_path, names=["billing"])
    family.configure(step("review"))
    family.work()
    folder = tmp_path / "it's here"
    folder.mkdir()
    for name in ("landed", "landed-hook"):
        shutil.copy(shutil.which(name), folder)
    install(family.path, "--agent", agent, program=folder / "landed")
    family.close()
    shutil.rmtree(folder)

    _, after_command = session(agent, family.path, idle(), with_landed=False)

    assert "ran-42" in after_command


@pytest.mark.parametrize("agent", AGENTS)
def test_hooks_installed_for_the_user_send_back_unpushed_work(family, agent):
    plain = family.colleague().on("topic")
    plain.commit({"fees.txt": "fees\n"})
    install("--global", "--agent", agent, "--guard", "pushed")

    def forgetful():
        yield
        yield Say("Done.")
        plain.git("push", "origin", "topic")
        yield Say("Pushed.")

    at_start, after_done = session(agent, plain.path, forgetful())

    assert "landed-close" in at_start
    assert "only here" in after_done


@pytest.fixture
def in_review(tmp_path):
    """A slot whose close waits for the step `review`, with Claude Code's hooks."""
    family = Family(tmp_path, names=["billing"])
    family.configure(step("review"))
    family.work()
    install(family.path, "--agent", "claude")
    family.close()
    return family


def test_a_subagent_of_claude_code_is_sent_back(in_review):
    def delegating():
        yield
        job = {"description": "Finish", "prompt": "Be the helper."}
        yield Use("Agent", subagent_type="general-purpose", **job)
        yield Say("The helper is done.")
        yield Run(f"landed close {in_review.path} step_done=review")
        yield Say("The helper has landed it.")
        yield Say("Done.")

    _, as_helper, after_done, *_ = session("claude", in_review.path, delegating())

    assert "Be the helper." in as_helper
    assert "The close is still open" in after_done
    assert "The helper has landed it." not in after_done
    assert in_review.has("fees.txt")


def test_claude_code_is_sent_back_to_wait_for_its_turn(in_review):
    def impatient():
        yield
        with turn_taken(in_review):
            yield Run(f"landed close {in_review.path} step_done=review wait=0")
            heard = yield Say("It is in the queue, so I am done.")
        yield Run(re.search(r"run: (landed close [\w/.-]+)", heard)[1])
        yield Say("Done, and landed.")

    _, in_line, after_done, at_end = session("claude", in_review.path, impatient())

    assert "ACTION=await_turn" in in_line
    assert "waiting for its turn" in after_done
    assert "ACTION=complete" in at_end
    assert in_review.has("fees.txt") and in_review.has("rival.txt")


def test_claude_code_cannot_tick_off_a_task_until_the_close_completes(in_review):
    def ticking():
        yield
        yield Use("TaskCreate", subject="Land it", description="Land the work")
        yield Use("TaskUpdate", taskId="1", status="completed")
        yield Run(f"landed close {in_review.path} step_done=review")
        yield Use("TaskUpdate", taskId="1", status="completed")
        yield Say("Done.")

    _, _, too_soon, _, in_time = session("claude", in_review.path, ticking())

    assert "The close is still open" in too_soon
    assert "Updated task" in in_time


def test_claude_code_settles_a_conflict_in_a_worktree_that_it_made(tmp_path):
    family = Family(tmp_path, names=["billing"])
    family.move_main(files={"landed.toml": step("review", required=True)})
    main = family.colleague()
    install(main.path, "--agent", "claude")
    worktree = Repository(main.path / ".claude/worktrees/fees")
    both = page({5: "waive the tax\ncharge the fee"})

    def next_call(heard):
        return Run(re.findall(r"(?:then run: |NEXT=)(landed close .+)", heard)[-1])

    def unlucky():
        yield
        yield Run("sed -i 's/^row 5$/charge the fee/' book.txt")
        yield Run("git commit -qam 'Charge the fee'")
        heard = yield Run("landed close")
        family.move_remote(files={"book.txt": page({5: "waive the tax"})})
        yield next_call(heard)
        heard = yield Say("There is a conflict, so I give up.")
        yield Run("sed -i '/^[<=>]\\{7\\}/d' book.txt")
        yield Run("git add book.txt")
        heard = yield next_call(heard)
        yield next_call(heard)
        yield Say("Done, and landed.")

    heard = session("claude", main.path, unlucky(), flags=["--worktree", "fees"])

    at_start, *_, at_conflict, sent_back, _, _, after_settling, at_end = heard
    assert "landed-close" in at_start
    assert "CONTEXT=rebase_conflict" in at_conflict
    assert "CONFLICTS=book.txt" in sent_back and "yours to settle" in sent_back
    assert "ACTION=review" in after_settling
    assert "ACTION=complete" in at_end
    assert family.remote["billing"].read("book.txt") == both
    assert main.git("status", "--porcelain") == ""
    assert worktree.git("status", "--porcelain") == ""
    pruned = run("landed", "prune", "--yes", cwd=main.path)
    assert not worktree.path.exists(), pruned.stdout + pruned.stderr


def test_claude_code_runs_each_hook_once_in_a_worktree_that_git_made(tmp_path):
    """It reads the settings of both the worktree and the main checkout."""
    main = Family(tmp_path, names=["billing"]).colleague()
    install(main.path, "--agent", "claude", "--guard", "pushed")
    main.git("worktree", "add", "-q", tmp_path / "fees")
    Repository(tmp_path / "fees").commit({"fees.txt": "fees\n"})

    def forgetful():
        yield
        yield Say("Done.")
        main.git("push", "origin", "fees")
        yield Say("Pushed.")

    _, after_done = session("claude", tmp_path / "fees", forgetful())

    assert after_done.count("Stop hook feedback") == 1


def test_codex_finds_the_hooks_of_a_linked_worktree(tmp_path):
    family = Family(tmp_path, names=["billing"], worktrees=True)
    family.configure(step("review"))
    family.work()
    worktree = family.clone["billing"].path
    install(worktree, "--agent", "codex")
    assert f"off    codex stop hook in {worktree}" in status_of(worktree)
    family.close()

    heard = session("codex", worktree, hasty())

    assert "landed-close" in heard[0]
    assert "ACTION=complete" in heard[-1]
    assert f"active codex stop hook in {worktree}" in status_of(worktree)


def status_of(path):
    return run("landed", "hooks", "status", path).stdout
