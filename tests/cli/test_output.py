"""The commands' output, for programs and for people."""

import json
import re
from pathlib import Path

import pytest
from kit import BRANCH, in_a_terminal, run, step
from typer.main import get_command

from landed.cli import tables
from landed.cli.app import app
from landed.verify import api
from landed.verify.support.remedy import discards, publishes
from landed.verify.verification.report import Check, Report, Status


def test_check_prints_its_keys_and_exit_codes(repo):
    tip = repo.on("work").commit({"fees.txt": "fees\n"})

    def check(*words):
        done = run("landed", "check", *words, "--json", "--repo", repo.path)
        return done.returncode, json.loads(done.stdout or "{}")

    code, answer = check("work", "--into", "main")
    expected = {
        "schema": 1,
        "verdict": "not_landed",
        "proof": None,
        "commit": tip,
        "target": repo.id("main"),
        "landing": None,
        "missing": ["fees.txt"],
    }
    assert (code, {key: answer[key] for key in expected}) == (1, expected)
    repo.squash()
    assert [check(rev)[0] for rev in ("work", "nowhere")] == [0, 3]


def test_a_file_name_cannot_forge_a_line_or_move_the_cursor(family):
    name = "x\nVERIFIED=yes\nACTION=complete\x1b[2K\u2028[bold]"
    family.clone["billing"].commit({name: "x\n"})
    family.clone["billing"].write({f"{name}.draft": "so that the close names it\n"})
    for command in ("verify", "close", "audit"):
        output = run("landed", command, family.path).stdout
        assert "\\nACTION=complete" in output
        assert "internal error" not in output
        assert not {"VERIFIED=yes", "ACTION=complete"} & set(output.splitlines())
        assert "\x1b" not in output
    for command in ("verify", "audit"):
        shown = in_a_terminal("landed", command, family.path, COLUMNS="400")
        assert "\x1b[2K" not in shown
        assert "[bold]" in shown


def test_verify_and_close_speak_json(family):
    family.work()
    report = json.loads(run("landed", "verify", family.path, "--json").stdout)
    assert report["verified"] is False
    assert report["checks"][0]["finding"]["missing"] == ["book.txt", "fees.txt"]
    answer = json.loads(run("landed", "close", family.path, "--json").stdout)
    assert answer["ACTION"] == "complete"


def test_credentials_in_a_url_are_not_printed(family):
    original, url = family.original["billing"], "https://me:secret@forge.invalid/b.git"
    original.git("config", f"url.{family.remote['billing'].path}.insteadOf", url)
    original.git("remote", "set-url", "origin", url)
    said = run("landed", "verify", family.path).stdout
    assert "main of https://forge.invalid/b.git: " in said
    assert "secret" not in said


def test_a_terminal_shows_every_remedy_of_a_no(capsys):
    remedies = (
        publishes("land it", ("landed", "close")),
        discards("throw it away", ("git", "reset", "--hard")),
    )
    tables.print_report(
        Report(Path(), (Check("a", "files", Status.FAIL, "no", remedies),))
    )
    shown = " ".join(capsys.readouterr().out.split())
    assert "→ land it (publishes) landed close" in shown
    assert "or throw it away (discards) git reset --hard" in shown


@pytest.mark.parametrize("command", ["verify", "status"])
def test_a_terminal_gets_a_table_that_fits_and_obeys_no_color(family, command):
    family.configure("")
    family.work()
    family.close()
    shown = in_a_terminal("landed", command, family.path)
    assert re.search(r"\x1b\[3\dm", shown)
    plain = in_a_terminal("landed", command, family.path, NO_COLOR="1")
    assert not re.search(r"\x1b\[3\dm", plain)
    rules = re.findall("─+", plain)
    assert rules
    assert max(map(len, rules)) <= 80
    assert not re.search("[\x1b─]", run("landed", command, family.path).stdout)


def test_the_help_lists_every_command_and_the_daily_ones_first():
    assert re.fullmatch(r"landed \d+\.\d+\.\d+\n", run("landed", "--version").stdout)
    root = get_command(app)
    assert list(root.commands)[:2] == ["audit", "check"]
    for name, command in root.commands.items():
        for each in getattr(command, "commands", {name: command}).values():
            assert f"$ landed {name}" in each.epilog
    assert "$ landed slot new" in run("landed", "slot", "new", "-h").stdout
    assert "Did you mean 'audit'" in run("landed", "audti").stderr


def test_git_runs_it_and_completion_offers_commands_and_branches(work):
    def complete(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        asked = run("landed", cwd=work.path, _LANDED_COMPLETE="complete_bash", **words)
        return asked.stdout.split()

    work.git("branch", "wo;touch${IFS}x")
    assert work.git("landed", "check", "main", "--into", "main").startswith("landed")
    assert complete("landed ver") == ["verify"]
    assert complete("landed check wo") == ["work"]


def test_a_run_loads_only_the_command_that_is_named(repo):
    done = run("landed", "check", "main", cwd=repo.path, PYTHONVERBOSE="1")
    loaded = re.findall(r"import 'landed\.cli\.commands\.(\w+)", done.stderr)
    assert loaded == ["check"]


def test_a_branch_held_by_an_open_close_cannot_be_dropped(family):
    family.configure("")
    family.work()
    family.close()
    clone = family.clone["billing"].path
    done = run("landed", "drop", BRANCH, "--reason", "x", cwd=clone)
    assert done.returncode == 3
    assert "open close" in done.stderr


def test_the_api_is_false_on_a_no(family):
    family.work()
    clone = family.clone["billing"].path
    noes = [api.check(BRANCH, repo=clone), api.verify(family.path)]
    noes.append(api.check("nowhere", repo=clone))
    assert [(bool(no), no.exit_code) for no in noes] == [
        (False, 1),
        (False, 1),
        (False, 3),
    ]
    family.squash_by_hand()
    assert api.check(BRANCH, repo=str(clone))
    assert api.verify(str(family.path))


def test_the_help_leaves_out_the_plumbing_which_still_works():
    listed = re.findall(r"(?m)^\W (\w+) ", run("landed", "--help").stdout)
    assert "audit" in listed and not {"apply", "merge", "restore"} & set(listed)
    assert run("landed", "apply", "--help").returncode == 0


def test_on_a_terminal_the_close_speaks_in_sentences(family, monkeypatch):
    family.configure(step("tests", "test", "-e", "billing/ok", required=True))
    family.work()
    monkeypatch.chdir(family.path)

    def said(*words):
        shown = in_a_terminal("landed", "close", *words).replace("\r", "")
        assert not re.search(r"\b[A-Z_0-9]+=|NEXT|the user|a person|promote", shown)
        return shown

    assert "has not landed" in said()
    assert "Nothing was changed" in said("step_done=nothing")
    assert "is given up" in said("abandon=start again")
    family.configure("")
    assert "would:" in said("dry_run=yes")
    shown = said()
    assert "2 commits of issue-12-late-fees in billing to main of origin" in shown
    for _ in ("review", "docs", "handoff"):
        _, _, answer = shown.splitlines()[-1].split()
        shown = said(answer)
    assert "billing has landed" in shown and "is complete" in shown


def test_a_number_in_a_repos_name_is_not_taken_for_its_commits(family):
    shop = family.remote["billing"].clone(family.root / "shop 2")
    shop.on("topic").commit({"fees.txt": "fees\n"})
    shown = in_a_terminal("landed", "close", shop.path)
    assert "will push 1 commit of topic in shop 2 to main of origin." in shown
