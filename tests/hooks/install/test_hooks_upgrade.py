"""What the released version installed still runs, and is upgraded and removed.

The samples in fixtures/hooks are as it wrote them, but for the paths of the install.
"""

import json
import sys
from pathlib import Path

import pytest
from kit import FIXTURES, contents, run, script, step
from pushing import guards, hooks

from landed.hooks import entry
from landed.hooks.agents.kinds import AGENTS
from landed.hooks.agents.settings import SKILL

RELEASED_SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}


def restore(sample, file):
    text = (FIXTURES / "hooks" / sample).read_text()
    text = text.replace("@PYTHON@", sys.executable)
    text = text.replace("@ENTRY@", entry.__file__)
    text = text.replace("@BIN@", str(Path(sys.executable).parent))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)


@pytest.mark.parametrize("upgrade", [False, True])
def test_a_shim_and_the_hook_that_it_kept(family, tmp_path, upgrade):
    plain = family.colleague()
    folder = plain.path / ".git/hooks"
    script(folder / "pre-push", f"echo ran >> {tmp_path}/ran")
    before = contents(folder)
    (folder / "pre-push").rename(folder / "pre-push.before-landed")
    restore("shim-1", folder / "pre-push")
    if upgrade:
        hooks("install", plain.path)
    assert guards(plain)
    assert (tmp_path / "ran").read_text() == "ran\n"
    hooks("status", plain.path, "--check")
    hooks("uninstall", plain.path)
    assert contents(folder) == before


@pytest.mark.parametrize("upgrade", [False, True])
def test_a_folder_of_forwarders(family, tmp_path, upgrade):
    plain = family.colleague()
    for name in ("pre-push", "post-commit"):
        script(plain.path / ".githooks" / name, f'basename "$0" >> {tmp_path}/ran')
    folder = plain.path / ".git/landed-hooks"
    restore("redirected-shim-1", folder / "pre-push")
    restore("forwarder-1", folder / "post-commit")
    restore("redirect-1.json", folder / "landed.json")
    plain.git("config", "core.hooksPath", folder)
    if upgrade:
        hooks("install", plain.path)
    assert guards(plain)
    assert (tmp_path / "ran").read_text().split() == ["post-commit", "pre-push"]
    hooks("status", plain.path, "--check")
    hooks("uninstall", plain.path)
    assert plain.git("config", "core.hooksPath") == ".githooks"
    assert not folder.exists()


@pytest.fixture
def with_agents(family):
    plain = family.colleague().on("topic")
    plain.commit({"landed.toml": step("review")})
    restore("exclude-1", plain.path / ".git/info/exclude")
    for name, file in RELEASED_SETTINGS.items():
        restore(f"{name}-1.json", plain.path / file)
        restore("skill-1.md", plain.path / f".{name}/skills/landed-close/SKILL.md")
    return plain


def test_the_agents_entries_still_send_an_agent_back_and_are_removed(with_agents):
    root = with_agents.path
    run("landed", "close", root)
    for name, file in RELEASED_SETTINGS.items():
        ((group,),) = json.loads((root / file).read_text())["hooks"].values()
        event = json.dumps({"session_id": name, "cwd": str(root)})
        done = run("sh", "-c", group["hooks"][0]["command"], stdin=event)
        assert json.loads(done.stdout)["decision"] == "block"
    hooks("uninstall", root)
    assert with_agents.git("status", "--porcelain", "--ignored") == ""
    assert (root / ".git/info/exclude").read_text() == ""


def test_the_agents_entries_and_skill_are_upgraded(with_agents):
    root = with_agents.path
    assert "out of date; cure: landed hooks install" in hooks("status", root)
    hooks("install", root, *(f"--agent={name}" for name in RELEASED_SETTINGS))
    assert "out of date" not in hooks("status", root)
    assert not (root / RELEASED_SETTINGS["claude"]).exists()
    for name in RELEASED_SETTINGS:
        events = json.loads((root / AGENTS[name].settings).read_text())["hooks"]
        counts = {event: len(groups) for event, groups in events.items()}
        assert counts == dict.fromkeys(AGENTS[name].hooks, 1)
        skill = root / f".{name}/skills/landed-close/SKILL.md"
        assert skill.read_text() == SKILL.read_text()
    assert with_agents.git("status", "--porcelain") == ""
