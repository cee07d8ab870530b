"""The agents' hooks in a family root, and in new worktrees and slots."""

import json
import os
import shutil
import subprocess

import pytest
from kit import Repository, Site, contents, run, script
from pushing import hooks

from landed.hooks.agents.kinds import AGENTS
from landed.hooks.agents.settings import AgentFiles

EVERY_AGENT = [f"--agent={name}" for name in AGENTS]


def guards_in(folder):
    """The guard of each agent that has our hooks and the skill in this folder."""
    places = (AgentFiles.in_folder(agent, folder) for agent in AGENTS.values())
    return {
        place.agent.name: place.guard
        for place in places
        if place.entries() and place.skill.path.is_file()
    }


def add_worktree(repo, name="fees"):
    path = repo.path.parent / name
    repo.git("worktree", "add", "-q", path)
    return Repository(path)


@pytest.fixture
def main(family):
    family.move_main(files={"landed.toml": "step = []\n"})
    return family.colleague()


def landed_worktree(main):
    hooks("install", main.path, *EVERY_AGENT)
    tree = add_worktree(main)
    tree.commit({"fees.txt": "fees\n"})
    assert Site(tree.path).close()["ACTION"] == "complete"
    return tree


def prune(main, *flags):
    done = run("landed", "prune", *flags, cwd=main.path)
    return done.stdout + done.stderr


def test_a_new_worktree_gets_the_hooks_until_they_are_uninstalled(main):
    before = contents(main.path / ".git/hooks"), contents(main.path / ".git/info")
    hooks("install", main.path, *EVERY_AGENT, "--guard", "pushed")
    tree = add_worktree(main)
    assert guards_in(tree.path) == dict.fromkeys(AGENTS, "pushed")
    assert tree.git("status", "--porcelain") == ""
    settings = AGENTS["claude"].settings
    assert (tree.path / settings).read_text() == (main.path / settings).read_text()

    hooks("uninstall", main.path, "--agent", "gemini")
    assert set(guards_in(add_worktree(tree, "tax").path)) == set(AGENTS) - {"gemini"}
    hooks("uninstall", main.path)
    assert tree.git("status", "--porcelain", "--ignored") == ""
    after = contents(main.path / ".git/hooks"), contents(main.path / ".git/info")
    assert after == before
    assert "landed" not in main.git("config", "--local", "--list", "--name-only")


@pytest.mark.parametrize("folder", [".git/hooks", ".githooks"])
def test_the_users_post_checkout_still_runs_as_it_did(main, tmp_path, folder):
    log = tmp_path / "ran"
    body = f'echo "${{0##*/}} $3" >> {log}; exit ${{CODE:-0}}'
    theirs = script(main.path / folder / "post-checkout", body)
    text = theirs.read_text()
    if folder == ".githooks":
        main.commit()
        main.git("config", "core.hooksPath", folder)
    for _ in range(2):
        hooks("install", main.path, "--agent", "gemini")
    assert guards_in(add_worktree(main).path) == {"gemini": "close"}
    assert main.attempt("switch", "-c", "other", CODE="1").returncode == 1
    hooks("uninstall", main.path, "--agent", "gemini")
    main.git("switch", "main")
    assert log.read_text() == "post-checkout 1\n" * 3
    assert theirs.read_text() == text


@pytest.mark.parametrize("fate", ["removed", "broken"])
def test_a_checkout_does_not_fail_with_our_program(main, tmp_path, fate):
    folder = tmp_path / "it's here"
    folder.mkdir()
    shutil.copy(shutil.which("landed"), folder)
    script(main.path / ".git/hooks/post-checkout", f'echo "$0" > {tmp_path}/ran')
    run(folder / "landed", "hooks", "install", main.path, "--agent", "claude")
    if fate == "broken":
        script(folder / "landed-hook", "exit 1")
    path = f"{os.path.dirname(shutil.which('git'))}:/usr/bin:/bin"
    main.git("worktree", "add", tmp_path / "fees", PATH=path)
    assert (tmp_path / "ran").exists()


def test_an_ordinary_checkout_starts_no_program_of_ours(main, tmp_path):
    shutil.copy(shutil.which("landed"), tmp_path)
    script(main.path / ".git/hooks/post-checkout", "true")
    script(tmp_path / "landed-hook", f"echo started >> {tmp_path}/ran")
    run(tmp_path / "landed", "hooks", "install", main.path, "--agent", "claude")
    add_worktree(main).on("other")
    main.on("another")
    assert (tmp_path / "ran").read_text() == "started\n"


@pytest.mark.parametrize(
    "files", [{".gemini/settings.json": "{}\n"}, {".gitignore": "!.gemini/**\n"}]
)
def test_settings_that_git_would_show_are_left_alone_with_a_warning(main, files):
    main.commit(files)
    hooks("install", main.path, "--agent", "gemini")
    added = main.attempt("worktree", "add", "../fees")
    assert added.returncode == 0 and "--global --agent gemini" in added.stderr
    assert Repository(main.path.parent / "fees").git("status", "--porcelain") == ""


def test_status_says_when_new_worktrees_would_get_no_hooks(main):
    hooks("install", main.path, "--agent", "claude")
    assert "new worktrees" not in hooks("status", main.path)
    (main.path / ".git/hooks/post-checkout").unlink(missing_ok=True)
    main.attempt("config", "--remove-section", "hook.landed-worktrees")
    assert "for new worktrees to get these hooks" in hooks("status", main.path)


def test_a_landed_worktree_is_pruned_with_its_hooks_and_comes_back_with_them(main):
    tree = landed_worktree(main)
    before = contents(tree.path)
    said = prune(main, "--yes")
    assert not tree.path.exists(), said
    said = prune(main, "--undo")
    assert contents(tree.path) == before, said


@pytest.mark.parametrize("name", ["settings.local.json", "notes.local"])
def test_the_users_own_text_beside_our_hooks_keeps_a_worktree(main, name):
    tree = landed_worktree(main)
    with (main.path / ".git/info/exclude").open("a") as exclude:
        exclude.write("*.local\n")
    tree.write({f".claude/{name}": '{"model": "mine"}\n'})
    assert "it has ignored files" in prune(main, "--yes")
    assert tree.path.exists()


def test_claude_codes_lock_keeps_a_worktree_only_while_it_runs(main):
    tree = landed_worktree(main)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as agent:
        reason = f"claude session fees (pid {agent.pid} start 1646657)"
        main.git("worktree", "lock", "--reason", reason, tree.path)
        assert "it is locked" in prune(main, "--yes")
    said = prune(main, "--yes")
    assert not tree.path.exists(), said


def test_a_family_root_has_install_status_and_uninstall(family):
    root, billing = family.root / "orchard", family.original["billing"]
    before = contents(root)
    hooks("install", root, "--agent", "claude", "--guard", "landed")
    rows = json.loads(hooks("status", root, "--check", "--json"))["hooks"]
    folders = {row["checkout"] for row in rows if row["hook"] == "claude stop hook"}
    tops, names = (root, root / "slots/7"), ("", "billing", "ledger")
    assert folders == {str(top / name) for top in tops for name in names}
    hooks("uninstall", root)
    assert contents(root) == before
    hooks("install", root, "--agent", "claude", "--guard", "landed")
    assert guards_in(add_worktree(billing).path) == {"claude": "landed"}


def test_a_family_root_covers_the_slots_that_exist_already(family):
    root = family.root / "orchard"
    run("landed", "slot", "new", "billing", "-b", "tax", cwd=root)
    slot = root / "slots/8"
    hooks("install", root, "--agent", "claude", "--guard", "landed")
    assert guards_in(slot) == guards_in(slot / "billing") == {"claude": "landed"}
    assert Repository(slot / "billing").git("status", "--porcelain") == ""
    assert f"active pre-push in {slot / 'billing'}" in hooks("status", root, "--check")

    shutil.rmtree(slot / ".claude")
    assert stop_hooks(root)["8"] is False
    hooks("install", root, "--agent", "claude")
    assert guards_in(slot) == {"claude": "landed"}
    hooks("uninstall", root)
    assert guards_in(slot) == guards_in(slot / "billing") == {}


def test_status_has_one_row_for_a_worktree_in_the_family_root(family):
    tree = add_worktree(family.original["billing"])
    said = hooks("status", family.root / "orchard")
    assert said.count(f"pre-push in {tree.path}:") == 1


def test_a_family_in_the_home_folder_leaves_the_users_hooks_alone(tmp_path):
    home = tmp_path / "someone"
    repo = Repository.start(home / "billing")
    run("landed", "hooks", "install", "--global", "--agent=claude", HOME=str(home))
    before = contents(home / ".claude")
    run("landed", "hooks", "install", home, "--agent=claude", HOME=str(home))
    assert guards_in(repo.path) == {"claude": "close"}
    assert before and contents(home / ".claude") == before


def test_a_slot_gets_the_hooks_of_its_family_root_and_its_originals(family):
    root = family.root / "orchard"
    hooks("install", root, "--agent", "claude")
    hooks("uninstall", root / "billing")
    hooks("install", root / "billing", "--agent", "gemini", "--guard", "pushed")
    hooks("install", root / "ledger", "--agent", "claude", "--guard", "landed")
    slot = root / "slots/8"

    made = run("landed", "slot", "new", "billing", "-b", "tax", cwd=root)
    assert (made.stdout, made.stderr) == (f"{slot}\n", "")
    for folder in (slot, slot / "billing"):
        assert guards_in(folder) == {"claude": "close", "gemini": "pushed"}

    run("landed", "slot", "add", "ledger", cwd=slot)
    ledger = Repository(slot / "ledger")
    for folder in (slot, slot / "billing", ledger.path, add_worktree(ledger).path):
        assert guards_in(folder) == {"claude": "landed", "gemini": "pushed"}
    assert ledger.git("status", "--porcelain") == ""


def test_damaged_settings_of_an_original_are_a_warning_for_a_new_slot(family):
    family.original["billing"].write({".gemini/settings.json": "landed-hook {"})
    made = run("landed", "slot", "new", "billing", "-bx", cwd=family.root / "orchard")
    assert made.returncode == 0 and "invalid JSON" in made.stderr


def stop_hooks(folder):
    """Whether each stop hook would run, by the name of its checkout's folder."""
    rows = json.loads(hooks("status", folder, "--json"))["hooks"]
    stops = [row for row in rows if row["hook"].endswith("stop hook")]
    return {os.path.basename(row["checkout"]): row["runs"] for row in stops}


def test_an_existing_worktree_gets_the_hooks_until_they_are_uninstalled(main):
    tree, gone = add_worktree(main), add_worktree(main, "gone")
    shutil.rmtree(gone.path)
    hooks("install", main.path, *EVERY_AGENT, "--guard", "pushed")
    assert guards_in(tree.path) == dict.fromkeys(AGENTS, "pushed")
    assert tree.git("status", "--porcelain") == "" and not gone.path.exists()
    hooks("install", main.path, *EVERY_AGENT, "--guard", "landed")
    assert guards_in(tree.path) == dict.fromkeys(AGENTS, "landed")
    hooks("uninstall", main.path)
    assert tree.git("status", "--porcelain", "--ignored") == ""
    assert stop_hooks(main.path) == {}


def test_status_names_a_worktree_that_lacks_the_hooks(family):
    root = family.root / "orchard"
    tree = Repository(family.root / "fees")
    family.original["billing"].git("worktree", "add", "-q", tree.path)
    hooks("install", root, "--agent", "claude", "--guard", "landed")
    assert stop_hooks(root)["fees"] is True
    shutil.rmtree(tree.path / ".claude")
    assert stop_hooks(root)["fees"] is False
    hooks("install", root, "--agent", "claude")
    assert guards_in(tree.path) == {"claude": "landed"}


def test_a_worktree_keeps_its_own_settings_and_its_own_guard(main):
    mine, strict = add_worktree(main), add_worktree(main, "strict")
    hooks("install", strict.path, "--agent", "claude", "--guard", "landed")
    settings = mine.path / AGENTS["claude"].settings
    mine.write({settings: '{"model": "mine"}\n'})
    hooks("install", main.path, "--agent", "claude")
    assert guards_in(mine.path) == {"claude": "close"}
    assert guards_in(strict.path) == {"claude": "landed"}
    assert json.loads(settings.read_text())["model"] == "mine"
    hooks("uninstall", main.path)
    assert settings.read_text() == '{"model": "mine"}\n'


@pytest.mark.parametrize("text", ["{}\n", "landed-hook {"])
@pytest.mark.parametrize("is_committed", [False, True])
def test_a_worktrees_settings_that_git_shows_are_left_alone(main, is_committed, text):
    files = {".gemini/settings.json": text}
    tree = add_worktree(main)
    main.write({".gemini/settings.json": "{}\n"})
    tree.write(files)
    if is_committed:
        tree.commit()
    before = tree.git("status", "--porcelain", "-uall")
    assert "Gemini's hooks were not" in hooks("install", main.path, "--agent=gemini")
    assert (tree.path / ".gemini/settings.json").read_text() == text
    assert tree.git("status", "--porcelain", "-uall") == before
    assert stop_hooks(main.path)["fees"] is False


def test_installing_again_updates_the_hooks_of_a_worktree(main):
    hooks("install", main.path, "--agent", "claude")
    settings = add_worktree(main).path / AGENTS["claude"].settings
    current = json.loads(settings.read_text())
    older = {"hooks": {"Stop": current["hooks"]["Stop"]}}
    settings.write_text(json.dumps(older))
    assert "out of date" in hooks("status", main.path)
    hooks("install", main.path, "--agent", "claude")
    assert json.loads(settings.read_text()) == current
