"""What a person reads on a terminal when something has stopped."""

import re

import pytest
from kit import Repository, Site, in_a_terminal, page, run, script, step
from pushing import hooks, refusal
from scenes import published

from landed.verify.git.run import split_quoted_output


@pytest.fixture
def shop(tmp_path):
    """A plain repository with a remote, on a branch with one commit."""
    repo = published(tmp_path / "shop", tmp_path)
    repo.commit({"landed.toml": step("tests", "true")})
    repo.git("push", "-q")
    repo.on("fees").commit({"book.txt": page({5: "ours"})})
    return repo


@pytest.fixture
def remote(shop):
    return Repository(shop.git("remote", "get-url", "origin"))


def shown(repo, command):
    """The lines that a terminal has afterwards."""
    typed = f'cd "$0" && {command} 2>&1 </dev/null'
    text = in_a_terminal("sh", "-c", typed, repo.path, NO_COLOR="1", COLUMNS="200")
    lines = re.sub(r"\x1b\[[\d;]*m", "", text).split("\r\n")[:-1]
    return [line.rpartition("\r")[2].rstrip() for line in lines]


def test_status_names_a_conflict_for_as_long_as_git_has_it(shop):
    shop.on("main").commit({"book.txt": page({5: "theirs"})})
    shop.git("push", "-q")
    Site(shop.on("fees").path).close()
    status = shown(shop, "landed status")
    assert status[0] == "state: the close has stopped at a conflict"
    assert "Settle the conflicts in book.txt" in " ".join(status)
    shop.git("add", "book.txt")
    assert "No conflict is left" in " ".join(shown(shop, "landed status"))
    shop.git("rebase", "--abort")
    assert "has stopped" not in " ".join(shown(shop, "landed status"))


def test_status_repeats_a_question(shop):
    shop.commit({"merge.txt": "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n"})
    Site(shop.path).close()
    assert "adds conflict markers" in " ".join(shown(shop, "landed status"))


def test_the_log_has_no_python_values(shop):
    Site(shop.path).close("wait=5")
    log = "\n".join(shown(shop, "landed log"))
    assert f"landed: shop {shop.id('main')[:10]}\n" in log
    assert "wait=5" in log
    assert not re.search(r"[][{}']|None|True", log)
    assert "had_work=True" in run("landed", "log", cwd=shop.path).stdout


def test_a_servers_lines_stay_lines(shop, remote):
    script(remote.path / "hooks/pre-receive", "echo first; echo second; exit 1")
    for command in ("close", "status", "verify", "log"):
        lines = [line.strip() for line in shown(shop, f"landed {command}")]
        assert lines[lines.index("| first") + 1] == "| second"
    assert "first | second" in Site(shop.path).close()["FAILURE_1"]


@pytest.mark.parametrize(
    "command", ["close --dry-run", "check", "verify", "prune", "audit", "where HEAD"]
)
def test_gits_lines_stay_lines(shop, remote, command):
    remote.path.rename(remote.path.with_name("away"))
    lines = [line.strip() for line in shown(shop, f"landed {command}")]
    assert "| fatal: Could not read from remote repository." in lines


@pytest.mark.parametrize(
    "text", ["missing a | b.txt", "git push failed: no; remedy: rm -- 'a | b'"]
)
def test_other_bars_are_left_alone(text):
    assert split_quoted_output(text) == [text]


def test_verify_says_original_only_in_a_slot(shop, family):
    lines = shown(shop, "landed verify")
    assert "landed locally" in lines[0]
    assert sum("missing book.txt" in line for line in lines) == 1
    family.work()
    assert "original" in shown(family, "landed verify")[0]


def test_uncommitted_files_are_not_called_a_failed_test(shop):
    shop.write({"notes.txt": "x\n"})
    assert "- tests did not run: only committed" in "\n".join(
        shown(shop, "landed close")
    )
    dry_run = "\n".join(shown(shop, "landed close --dry-run"))
    assert "- stop: only committed" in dry_run
    assert "Remedy: decide which" in dry_run


def test_the_hooks_say_remedy_to_a_person(shop, remote):
    hooks("install", shop.path)
    _, remedy, command, _ = shown(shop, "git push -q origin fees:main")
    assert remedy.startswith("landed: remedy: ")
    assert command == f"    landed close {shop.path}"
    assert f"landed: cure: landed close {shop.path}" in refusal(shop, "fees:main")

    hooks("install", remote.path)
    shop.git("push", "-q", "origin", "fees")
    assert "remote: landed: remedy: " in refusal(shop, "--no-verify", ":fees")


def test_prune_does_not_say_that_there_is_nothing_if_it_cannot_tell(shop, remote):
    remote.path.rename(remote.path.with_name("away"))
    *_, remedy, last = shown(shop, "landed prune")
    assert remedy == "  remedy: git ls-remote -- origin"
    assert "unknown" in last


def test_work_that_was_reset_away_is_not_said_to_have_landed(shop):
    shop.write({"notes.txt": "so that the close stops\n"})
    Site(shop.path).close()
    shop.write({"notes.txt": None})
    shop.git("reset", "-q", "--hard", "main")
    answer = Site(shop.path).close()
    assert (answer["CONTEXT"], "LANDED_1" in answer) == ("work_dropped", False)


@pytest.mark.parametrize("flag", ["", "--dry-run"])
def test_work_on_a_detached_head_is_not_said_to_have_landed(shop, flag):
    shop.git("switch", "-q", "--detach")
    shop.commit({"more.txt": "more\n"})
    said = "\n".join(shown(shop, f"landed close {flag}"))
    assert "has landed" not in said.replace("prove that it has landed", "")
    assert "git switch" in said


def test_a_dry_run_does_not_say_that_a_merged_pull_request_is_pushed(shop):
    shop.on("main").commit({"landed.toml": 'land = "pr"\nstep = []\n'})
    shop.git("push", "-q")
    shop.on("fees").git("rebase", "-q", "main")
    assert "  - prove that shop has landed" in shown(shop, "landed close --dry-run")


def test_a_command_in_one_string_is_shown_as_it_should_be(shop):
    shop.on("main").commit({"landed.toml": "step = []\n"})
    shop.git("push", "-q")
    shop.on("more").commit({"landed.toml": step("tests", "make test")})
    assert '["make", "test"]' in " ".join(shown(shop, "landed close"))


def test_a_new_branch_with_only_uncommitted_files_has_not_landed(shop):
    shop.on("main").on("draft").write({"draft.txt": "draft\n"})
    assert shown(shop, "landed close")[0] == "The work has not landed."


def test_an_audit_that_could_judge_nothing_does_not_end_on_a_bare_zero(shop):
    shop.git("remote", "set-url", "origin", shop.path.parent / "gone.git")
    assert "could not be judged" in shown(shop, "landed audit")[-1]
