"""Installing the git hooks beside a user's own hooks, Git LFS and the hook managers."""

import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from kit import Family, Repository, contents, follow, run, script
from pushing import guards, hooks, refusal

from landed.hooks.install import in_config, user_wide

HAS_HOOKS_IN_CONFIG = in_config.is_supported(user_wide.global_git())
with_shims = pytest.mark.skipif(HAS_HOOKS_IN_CONFIG, reason="needs git before 2.54")
with_config = pytest.mark.skipif(not HAS_HOOKS_IN_CONFIG, reason="needs git 2.54")


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")


@pytest.fixture
def family(tmp_path):
    return Family(tmp_path, names=["billing"])


@pytest.fixture
def plain(family):
    return family.colleague()


def test_an_existing_hook_keeps_its_input_name_folder_and_veto_and_comes_back(plain):
    folder = plain.path / ".git/hooks"
    script(folder / "pre-push.d/log", 'cat >> "$1"')
    log = '"$0.d/log" "${0%/*}/seen-by-${0##*/}-$1"'
    script(folder / "pre-push", f'{log}; [ ! -e "${{0%/*}}/../veto" ]')
    before = contents(folder)
    hooks("install", plain.path)
    hooks("install", plain.path)
    assert guards(plain)
    seen = folder / "seen-by-pre-push-origin"
    assert seen.read_text().split()[1] == plain.id()
    assert seen.read_text().count(plain.id() + " refs/") == 1
    (plain.path / ".git/veto").touch()
    assert plain.attempt("push", "origin", "HEAD:vetoed").returncode
    seen.unlink()
    hooks("uninstall", plain.path)
    assert contents(folder) == before


@with_shims
def test_installs_and_uninstalls_at_once_keep_the_users_hook(plain):
    folder = plain.path / ".git/hooks"
    script(folder / "pre-push", "echo mine")
    before = contents(folder)
    with ThreadPoolExecutor(6) as pool:
        verbs = ["install", "install", "uninstall"] * 2
        list(pool.map(lambda verb: hooks(verb, plain.path), verbs))
    hooks("uninstall", plain.path)
    assert contents(folder) == before


@with_shims
def test_the_users_hook_goes_on_running_when_the_shim_cannot_be_written(plain):
    folder = plain.path / ".git/hooks"
    mine = script(folder / "pre-push", "echo mine").read_text()
    before = contents(folder)

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    words = ["landed", "hooks", "install", plain.path]
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    assert subprocess.run(
        words, preexec_fn=no_room, env=env, capture_output=True
    ).returncode
    assert (folder / "pre-push").read_text() == mine
    hooks("install", plain.path)
    assert guards(plain)
    hooks("uninstall", plain.path)
    assert contents(folder) == before


@with_shims
def test_a_redirect_stands_a_stale_lock_and_names_its_damaged_record(plain):
    plain.git("config", "core.hooksPath", "tools")
    lock, own = plain.path / ".git/config.lock", plain.path / ".git/landed-hooks"
    lock.touch()
    assert "config" in run("landed", "hooks", "install", plain.path).stderr
    lock.unlink()
    hooks("uninstall", plain.path)
    assert not own.exists() and plain.git("config", "core.hooksPath") == "tools"
    hooks("install", plain.path)
    (own / "landed.json").write_text("{")
    assert "is damaged" in run("landed", "hooks", "uninstall", plain.path).stderr


def test_it_runs_with_a_bare_path_and_in_a_linked_worktree(plain, tmp_path):
    hooks("install", plain.path)
    plain.git("worktree", "add", tmp_path / "linked")
    bare_path = f"{Path(shutil.which('git')).parent}:/bin"
    assert guards(Repository(tmp_path / "linked"), PATH=bare_path)
    assert hooks("status", plain.path).count("active") == 2


@pytest.mark.parametrize("scope", ["tracked", "global", "own"])
def test_under_core_hookspath_other_hooks_go_on_and_shared_folders_stay_as_they_are(
    plain, tmp_path, scope
):
    folder = plain.path / ".githooks" if scope == "tracked" else tmp_path / "hooks"
    for name in ("pre-push", "post-commit"):
        script(folder / name, f'basename "$0" >> {tmp_path}/ran')
    plain.commit()
    where = "--global" if scope == "global" else "--local"
    value = ".githooks" if scope == "tracked" else folder
    plain.git("config", where, "core.hooksPath", value)
    assert "another tool's hook" in hooks("status", plain.path)
    before = contents(folder), (plain.path / ".git/config").read_text()
    hooks("install", plain.path)
    hooks("install", plain.path)
    assert scope == "own" or contents(folder) == before[0]
    plain.git("worktree", "add", tmp_path / "linked")
    (tmp_path / "ran").unlink(missing_ok=True)
    assert guards(Repository(tmp_path / "linked"))
    assert (tmp_path / "ran").read_text().split()[:2] == ["post-commit", "pre-push"]
    hooks("uninstall", plain.path)
    assert (contents(folder), (plain.path / ".git/config").read_text()) == before


@pytest.mark.parametrize("own_setting", [False, True])
def test_once_for_the_user_and_the_hooks_that_ran_still_run(
    family, plain, tmp_path, own_setting
):
    folder = tmp_path / "hooks" if own_setting else plain.path / ".git/hooks"
    for name in ("pre-push", "post-commit"):
        script(folder / name, f'basename "$0" >> {tmp_path}/ran')
    if own_setting:
        plain.git("config", "--global", "core.hooksPath", folder)
    before = contents(Path.home())
    hooks("install", "--global")
    hooks("install", "--global")
    assert guards(plain)
    assert (tmp_path / "ran").read_text().split()[:2] == ["post-commit", "pre-push"]
    assert guards(family.colleague())
    hooks("status", plain.path, "--check")
    hooks("status", "--global", "--check")

    hooks("install", plain.path)
    plain.git("push", "origin", "HEAD:again")
    assert refusal(plain, ":main").count("refused") == 1
    hooks("uninstall", plain.path)
    assert guards(plain)

    hooks("uninstall", "--global")
    Path.home().joinpath("log.db").unlink()
    assert contents(Path.home()) == before
    assert not guards(plain)


def test_pre_receive_runs_under_an_install_for_the_user(family, plain):
    hooks("install", "--global")
    hooks("install", family.remote["billing"].path)
    plain.commit({"fees.txt": "fees\n"})
    plain.git("push", "origin", "HEAD:topic")
    assert "remote: landed: refused" in refusal(plain, "--no-verify", ":topic")


@with_shims
def test_status_says_why_git_would_not_run_a_shim(plain):
    assert "not installed" in hooks("status", plain.path)
    assert run("landed", "hooks", "status", "--check", plain.path).returncode == 1
    hooks("install", plain.path)
    (plain.path / ".git/hooks/pre-push").chmod(0o644)
    assert "not executable" in hooks("status", plain.path)
    plain.git("config", "core.hooksPath", "elsewhere")
    said = hooks("status", plain.path)
    assert "core.hooksPath sends git to" in said
    follow(said.partition("cure: ")[2])
    assert guards(plain)


@with_shims
def test_status_knows_that_an_older_git_ignores_a_hook_in_config(plain):
    plain.git("config", "hook.landed.command", "true")
    plain.git("config", "hook.landed.event", "pre-push")
    assert "too old" in hooks("status", plain.path)


@with_config
def test_a_hook_in_config_needs_no_file_and_survives_core_hookspath(plain):
    before = contents(plain.path / ".git/hooks")
    hooks("install", plain.path)
    assert contents(plain.path / ".git/hooks") == before
    plain.git("config", "core.hooksPath", "elsewhere")
    assert guards(plain)
    plain.git("config", "hook.landed.enabled", "off")
    assert "enabled is false" in hooks("status", plain.path)
    assert not guards(plain)


def test_a_hook_whose_program_is_gone_refuses_with_a_repair_command(plain):
    hooks("install", plain.path)
    file = plain.path / ".git" / ("config" if HAS_HOOKS_IN_CONFIG else "hooks/pre-push")
    file.write_text(file.read_text().replace(sys.executable, "/gone/python"))
    assert "landed hooks install" in refusal(plain, "HEAD:new")
    assert "program is gone" in hooks("status", plain.path)
    hooks("install", plain.path)
    assert guards(plain)


def test_what_git_lfs_leaves_behind_does_not_make_a_push_need_it(plain, tmp_path):
    plain.git("config", "lfs.repositoryformatversion", "0")
    (plain.path / ".git/lfs/objects").mkdir(parents=True)
    broken = script(tmp_path / "bin/git-lfs", "exit 1")
    hooks("install", plain.path)
    path = f"{broken.parent}{os.pathsep}{os.environ['PATH']}"
    plain.git("push", "origin", "HEAD:refs/heads/elsewhere", PATH=path)


@pytest.mark.parametrize("order", ["lfs first", "ours first", "for the user", "slot"])
def test_lfs_objects_are_uploaded_whichever_came_first(family, plain, tmp_path, order):
    needs("git-lfs")
    if order == "slot":
        made = run("landed", "slot", "new", plain.path, "--branch", "topic")
        plain = Repository(Path(made.stdout.strip(), plain.path.name))
    elif order != "lfs first":
        hooks("install", plain.path if order == "ours first" else "--global")
    done = plain.attempt("lfs", "install")
    if order == "lfs first" or HAS_HOOKS_IN_CONFIG:
        assert done.returncode == 0, done.stdout + done.stderr
    if order == "lfs first":
        hooks("install", plain.path)
    plain.git("lfs", "track", "*.bin")
    plain.write({"big.bin": b"\0large"})
    assert guards(plain)
    assert b"\0large" in contents(family.remote["billing"].path / "lfs").values()


def manage(manager, plain, hook):
    needs(manager)
    entry = "".join(f"  {line}\n" for line in hook.splitlines())
    config = f"repos:\n- repo: local\n  hooks:\n{entry}"
    plain.commit({".pre-commit-config.yaml": config})
    assert run(manager, "install", "-t", "pre-push", cwd=plain.path).returncode == 0


@pytest.mark.parametrize("ours_first", [False, True])
@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
def test_beside_a_manager_in_either_order(plain, tmp_path, manager, ours_first):
    theirs = (
        f"- {{id: t, name: t, entry: touch {tmp_path}/ran, language: system,"
        " always_run: true, stages: [pre-push]}"
    )
    if ours_first:
        hooks("install", plain.path)
    manage(manager, plain, theirs)
    hooks("install", plain.path)
    manage(manager, plain, theirs)
    assert guards(plain)
    assert (tmp_path / "ran").exists()
    hooks("status", plain.path, "--check")
    hooks("uninstall", plain.path)
    assert not guards(plain)


@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
def test_as_a_managers_hook(plain, family, request, manager):
    shipped = (request.config.rootpath / ".pre-commit-hooks.yaml").read_text()
    without_download = shipped.replace("language: python", "language: system")
    manage(manager, plain, without_download)
    plain.git("push", "origin", "HEAD:topic")
    assert f"through {manager}" in hooks("status", plain.path)
    family.move_remote()
    plain.commit({"fees.txt": "fees\n"})
    assert "elsewhere.txt" in plain.attempt("push", "origin", "+HEAD:main").stdout
    plain.commit(message="chore: branch closed")
    done = plain.attempt("push", "origin", "HEAD:topic")
    assert (done.returncode, "landed: refused" in done.stdout) == (1, True)


def test_under_lefthook(plain):
    needs("lefthook")
    script(plain.path / ".lefthook/pre-push/landed.sh", 'landed-hook pre-push "$@"')
    plain.commit({"lefthook.yml": "pre-push: {commands: {other: {run: 'true'}}}\n"})
    assert run("lefthook", "install", cwd=plain.path).returncode == 0
    assert hooks("status", plain.path).startswith("off")
    scripts = "{landed.sh: {runner: sh, use_stdin: true}}"
    plain.commit({"lefthook.yml": f"pre-push: {{scripts: {scripts}}}\n"})
    assert "through lefthook" in hooks("status", plain.path)
    plain.git("push", "origin", "HEAD:topic")
    done = plain.attempt("push", "origin", ":topic")
    assert done.returncode == 1
    assert "landed: refused" in done.stdout + done.stderr


def test_under_husky(plain, tmp_path):
    needs("husky")
    plain.commit({".husky/pre-push": f"touch {tmp_path}/ran\n"})
    assert run("husky", cwd=plain.path).returncode == 0
    said = hooks("install", plain.path)
    assert ("npm install undoes this" in said) != HAS_HOOKS_IN_CONFIG
    plain.git("worktree", "add", tmp_path / "linked")
    assert guards(plain)
    assert guards(Repository(tmp_path / "linked"))
    assert (tmp_path / "ran").exists()
    hooks("uninstall", plain.path)
    plain.commit({".husky/pre-push": 'landed-hook pre-push "$@"\n'})
    assert guards(plain)
    main, linked = hooks("status", plain.path).splitlines()
    assert ("through husky" in main, linked.startswith("off")) == (True, True)
