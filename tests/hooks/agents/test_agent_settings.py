"""Installing among an agent's own settings, and leaving them as they were."""

import json
import random
from pathlib import Path

import pytest
from kit import contents, run

from landed.hooks.agents import entries, jsonc
from landed.hooks.agents.kinds import AGENTS

EVERY_AGENT = [f"--agent={name}" for name in AGENTS]
THEIR_HOOK = {"hooks": [{"type": "command", "command": "say done"}]}


def hooks(*args, cwd=None):
    done = run("landed", "hooks", *args, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


def status(*args):
    rows = json.loads(hooks("status", "--json", *args))["hooks"]
    return {row["hook"].split()[0]: row for row in rows}


def test_our_files_are_not_uncommitted_work_and_go_without_a_trace(repo):
    team = json.dumps({"model": "é", "hooks": {"Stop": [THEIR_HOOK]}})
    repo.commit({".claude/settings.json": team})
    repo.git("status")
    before = contents(repo.path)
    hooks("install", repo.path, *EVERY_AGENT)
    assert repo.git("status", "--porcelain") == ""
    assert len(list(repo.path.glob(".*/skills/landed-close/SKILL.md"))) == len(AGENTS)
    installed = contents(repo.path)
    hooks("install", repo.path, *EVERY_AGENT)
    assert contents(repo.path) == installed
    hooks("uninstall", repo.path)
    assert contents(repo.path) == before
    assert not (repo.path / ".codex").exists()


def test_a_tracked_file_keeps_its_comments_and_we_say_that_we_changed_it(repo):
    text = '// ours\r\n{\r\n\t"theme": "//dark" /* or light */ // really\r\n}\r\n'
    repo.commit({".gemini/settings.json": text})
    assert "which is tracked" in hooks("install", repo.path, "--agent", "gemini")
    changed = (repo.path / ".gemini/settings.json").read_bytes().decode()
    assert jsonc.comments(changed) == jsonc.comments(text)
    assert changed.count("\n") == changed.count("\r\n")
    assert (
        jsonc.loads(changed)["hooks"]["AfterAgent"][0]["hooks"][0]["timeout"] == 30_000
    )
    hooks("uninstall", repo.path)
    assert repo.git("status", "--porcelain") == ""


def test_an_edited_skill_is_the_users(repo):
    hooks("install", repo.path, "--agent", "claude")
    skill = repo.path / ".claude/skills/landed-close/SKILL.md"
    skill.write_text("my own words\n")
    assert "has been edited" in hooks("install", repo.path, "--agent", "claude")
    hooks("uninstall", repo.path)
    assert skill.read_text() == "my own words\n"


@pytest.mark.parametrize(
    "text", ["{ // a comment\n}", '{"a": 1,}', "[]", '{"hooks": {"Stop": {}}}']
)
def test_settings_that_we_cannot_read_stop_the_install_before_it_begins(repo, text):
    repo.write({".claude/settings.local.json": text})
    before = contents(repo.path)
    done = run("landed", "hooks", "install", repo.path, *reversed(EVERY_AGENT))
    assert (done.returncode, "settings.local.json" in done.stderr) == (3, True)
    assert contents(repo.path) == before


def test_a_slot_has_the_settings_wherever_an_agent_may_be_started(family):
    hooks("install", family.path, "--agent", "claude")
    found = family.path.glob("**/.claude/settings.local.json")
    assert {file.parent.parent.name for file in found} == {"7", "billing", "ledger"}
    assert family.verify()


def test_for_the_user_each_agents_own_folder_is_used(tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "COPILOT_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    home = Path.home()
    before = contents(home)
    hooks("install", "--global", *EVERY_AGENT, cwd=tmp_path)
    for file in (
        home / ".claude/settings.json",
        home / ".claude/skills/landed-close/SKILL.md",
        home / ".gemini/settings.json",
        home / ".cursor/hooks.json",
        home / ".copilot/hooks/landed.json",
        tmp_path / "codex/hooks.json",
    ):
        assert "landed" in file.read_text()
    assert set(status("--global")) == {"pre-push", *AGENTS}
    hooks("uninstall", "--global")
    assert contents(home) == before


def test_status_says_what_stands_in_the_way_and_what_is_left_to_do(repo):
    hooks("install", repo.path, *EVERY_AGENT, "--guard", "pushed")
    file = repo.path / ".claude/settings.local.json"
    file.write_text(jsonc.add(file.read_text(), [], True, "disableAllHooks"))
    rows = status(repo.path)
    assert [name for name, row in rows.items() if not row["runs"]] == [
        "claude",
        "codex",
    ]
    assert "disableAllHooks" in rows["claude"]["detail"]
    assert "--guard pushed" in rows["cursor"]["detail"]
    trust, sandbox = rows["codex"]["todo"]
    assert ("/hooks" in trust, "prefix_rule" in sandbox) == (True, True)


def test_a_guard_needs_an_agent(repo):
    done = run("landed", "hooks", "install", repo.path, "--guard", "pushed")
    assert (done.returncode, "--agent" in done.stderr) == (2, True)


def scatter_comments(settings, dice):
    """The settings as text, with spaces, line ends and comments between any tokens."""
    text = json.dumps(settings, indent=0, separators=("\n,", "\n:\n"))
    gaps = ["", " ", "\n", "\n  ", ' /* a, "b} */ ', " // c], {\n"]
    return "".join(token + dice.choice(gaps) for token in text.split("\n"))


@pytest.mark.parametrize("seed", range(40))
def test_no_layout_of_the_settings_loses_a_value_or_a_comment(seed):
    dice, gemini = random.Random(seed), AGENTS["gemini"]
    theirs = dice.choice(
        [
            {},
            {"url": "https://example.invalid/*", "list": [1, {}]},
            {"hooks": {"AfterAgent": [THEIR_HOOK], "AfterTool": [THEIR_HOOK]}, "z": 1},
        ]
    )
    text = scatter_comments(theirs, dice)
    installed = entries.with_ours(text, gemini, "close")
    assert len(entries.find_ours(installed, gemini)) == 3
    assert jsonc.comments(installed) == jsonc.comments(text)

    edited = scatter_comments(jsonc.loads(installed), dice)
    removed = entries.without_ours(edited, gemini)
    assert jsonc.loads(removed) == theirs
    assert jsonc.comments(removed) == jsonc.comments(edited)
