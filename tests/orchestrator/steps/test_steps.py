"""Steps, guards and failures: a caller can affect only the step it was given."""

import json
import sqlite3

import pytest
from kit import BRANCH, Family, contents, follow, run, script, step

from landed.orchestrator.close.loop import close


def test_one_step_timed_out_and_the_agent_tried_to_skip_two_others(family):
    family.work()
    family.configure(
        step("forage", "sleep", "60", timeout=0.05, required=False)
        + step("protocol")
        + step("diary")
        + step("notes")
    )
    assert family.close("skip_step=protocol")["ERROR"] == "invalid_skip"
    assert family.close()["STEP"] == "protocol"
    for other in ("diary", "notes", "forage", ""):
        answer = family.close(f"skip_step={other}")
        assert (answer["ERROR"], answer["LAST_YIELDED"]) == ("invalid_skip", "protocol")
    answer = family.finish(family.close("skip_step=protocol"))
    assert (answer["SKIPPED"], answer["SKIPPED_ERROR"]) == ("protocol", "forage")
    assert "forage failed: timeout" in family.said("warn")


def test_the_agent_tried_to_mark_a_failed_mechanical_step_done(family, tmp_path):
    family.work()
    family.configure(
        step("tests", "test", "-f", tmp_path / "fixed", required=True, per_repo=True)
        + step("review")
    )
    assert family.finish()["ACTION"] == "verify_recover"
    before = contents(tmp_path)
    for word, error in {
        "step_done=tests": "invalid_step_done",
        "step_done=tests:billing": "invalid_step_done",
        "skip_step=tests:billing": "invalid_skip",
        "force_done=tests:billing": "invalid_force_done",
    }.items():
        assert family.close(word)["ERROR"] == error
    assert contents(tmp_path) == before
    progress = family.path / ".close-progress"
    progress.write_text(progress.read_text().replace('"skipped_error"', '"done"'))
    assert (
        family.finish(family.close("meta_state=closing:stamped"))["ACTION"]
        == "verify_recover"
    )
    assert not family.has("fees.txt")
    assert "STATE=closing:review" in run("landed", "status", family.path).stdout
    (tmp_path / "fixed").touch()
    run("landed", "close", "--all", family.path)  # which tests the base afresh
    assert family.finish()["ACTION"] == "complete"


@pytest.mark.parametrize(
    "stale", [b"review=done\nland:billing=done\n_branch=other\n", b"\xff\0", b""]
)
def test_stale_progress_is_set_aside_and_the_workspace_is_not_lost(family, stale):
    notes = family.add_workspace()
    notes.commit({"specs/fees.md": "the spec\n"})
    (family.path / ".plan").write_text("state: closing:promoted\n")
    family.configure(step("review"))
    family.close()
    (family.path / ".close-progress").write_bytes(stale)
    assert family.close()["STEP"] == "review"
    assert [
        file.read_bytes() for file in family.path.glob(".close-progress.stale-*")
    ] == [stale]
    assert family.finish()["ACTION"] == "complete"
    assert family.has("specs/fees.md", "notes")
    assert (family.path / ".plan").read_text() == "state: closing:promoted\n"
    assert "stale-progress-reset" in family.events()


def test_force_done_does_not_pass_for_a_push_that_never_came(family):
    family.work()
    script(family.remote["billing"].path / "hooks/pre-receive", "exit 1")
    assert family.finish()["ACTION"] == "verify_recover"
    assert family.close("force_done=land:billing")["ERROR"] == "postcondition_failed"
    for word in ("land", "verify", "gate", "stamp:billing", "land:ledger"):
        assert family.close(f"force_done={word}")["ERROR"] == "invalid_force_done"
    (family.remote["billing"].path / "hooks/pre-receive").unlink()
    family.squash_by_hand()
    answer = family.close("force_done=land:billing")
    assert (answer["ACTION"], answer["FORCED"]) == ("complete", "land:billing")
    assert "force-done" in family.events()


def test_a_step_that_keeps_failing_in_25_repos_with_work_on_main_in_9(tmp_path):
    names = [f"r{n:02}" for n in range(25)]
    family = Family(tmp_path, names, covers="12")
    family.configure(step("publish", "false", per_repo=True, required=False))
    for name in names[:9]:
        family.clone[name].on("main").git("branch", "-D", BRANCH)
        family.work(name)
    answer = family.close()
    assert answer["ACTION"] == "complete"
    assert answer["SKIPPED_ERROR"] == ",".join(f"publish:{name}" for name in names[:9])
    assert all(family.has("fees.txt", name) for name in names[:9])
    assert family.events().count("step-error") == 27


def test_work_squashed_by_hand_gets_a_blocked_close_moving_again(family):
    family.work()
    family.diverge()
    actions = [family.close()["ACTION"] for _ in range(4)]
    assert actions == ["verify_recover", "verify_recover", "blocked", "blocked"]
    family.original["billing"].git("pull", "--rebase", "origin", "main")
    family.squash_by_hand()
    landing = family.remote["billing"].id("main")
    answer = family.close()
    assert (answer["ACTION"], answer["SKIPPED_ERROR"]) == ("complete", "")
    assert family.remote["billing"].id("main") == landing
    assert "reconciliation-correction" in family.events()


def test_a_step_is_held_back_only_by_what_it_needs(family, tmp_path):
    family.work()
    steps = (
        step("build", "no-such-program", required=False)
        + step("upload", "true", needs=["build"], required=False)
        + step("lint", "touch", tmp_path / "linted", required=False)
    )
    family.configure(steps)
    assert family.close()["SKIPPED_ERROR"] == "build,upload"
    assert (tmp_path / "linted").exists()
    # Trying a missing program again would not help.
    assert family.events().count("step-error") == 1


def test_a_required_step_that_fails_alike_three_times_blocks(family, tmp_path):
    tests = script(tmp_path / "tests", 'echo "1 failed in $$ ms"; exit 1')
    family.configure(step("tests", tests, required=True))
    for action in ("verify_recover", "verify_recover", "blocked"):
        answer = family.close()
        assert answer["ACTION"] == action
        assert "1 failed in" in answer["FAILURE_1"]


def test_a_flaky_step_passes_within_the_call(family, tmp_path):
    family.work()
    flaky = script(tmp_path / "flaky", 'echo x >> tries; [ "$(wc -l < tries)" -ge 3 ]')
    family.configure(step("flaky", flaky, required=True))
    assert family.close()["ACTION"] == "complete"


def test_a_check_must_hold_for_either_kind_of_step(family):
    family.work()
    family.configure(
        step("report", "true", check=["false"], required=False)
        + step("review", check=["test", "-f", "reviewed"])
    )
    assert family.close()["STEP"] == "review"
    for verb in ("step_done", "force_done"):
        assert family.close(f"{verb}=review")["ERROR"] == "postcondition_failed"
    (family.path / "reviewed").touch()
    assert family.close("step_done=review", "produced=2")["SKIPPED_ERROR"] == "report"


def test_a_judgment_yielded_three_times_goes_to_a_person_and_can_still_be_answered(
    family,
):
    family.configure(step("review", required=True))
    assert [family.close()["ACTION"] for _ in range(3)] == ["review"] * 3
    assert family.close()["CONTEXT"] == "step_failed"
    assert family.close("skip_step=review")["ERROR"] == "invalid_skip"
    assert family.close("step_done=review")["ACTION"] == "complete"


def test_a_required_step_runs_before_a_judgment_and_again_in_the_turn(family, tmp_path):
    runs = tmp_path / "runs"
    tests = script(tmp_path / "tests", f'echo "$LANDED_REPO" *.txt >> {runs}')
    family.configure(
        step("tests", tests, required=True, per_repo=True) + step("review")
    )
    family.work()
    family.move_main()
    family.close()
    family.clone["billing"].commit({"fix.txt": "from the review\n"})
    assert family.close("step_done=review")["ACTION"] == "complete"
    assert runs.read_text().splitlines() == [
        "billing book.txt fees.txt readme.txt",
        "billing book.txt fees.txt fix.txt news.txt readme.txt",
    ]


def test_an_old_answer_does_not_vouch_for_new_commits(family):
    family.configure(step("review", required=True))
    family.work()
    family.diverge()
    family.finish()
    family.clone["billing"].commit({"unreviewed.txt": "x\n"})
    assert family.close("step_done=review")["ACTION"] == "review"


@pytest.mark.parametrize(
    "words",
    [
        ("force=yes",),
        ("step_done=review", "skip_step=review"),
        ("base_branch=other",),
        ("abandon=",),
        ("dry_run=1",),
        ("step_done=review", "produced=x"),
        ("stray",),
    ],
)
def test_a_malformed_call_is_refused_and_changes_nothing(family, tmp_path, words):
    family.configure(step("review"))
    family.close()
    before = contents(tmp_path)
    answer = close([str(family.path), *words])
    assert (answer.keys["ACTION"], answer.exit_code) == ("error", 2)
    assert contents(tmp_path) == before


def test_reconfigure_adopts_an_edit_but_nothing_weaker(family):
    family.work()
    family.original["billing"].git("branch", "other")
    required = step("review", required=True)
    family.configure(required)
    family.close()
    for weaker in (
        'base = "other"\n' + required,
        "remote = false\n" + required,
        step("review"),
        "nonsense",
    ):
        family.configure(weaker)
        assert family.close("reconfigure=yes")["ERROR"] == "invalid_reconfigure"
    family.configure(step("extra") + required)
    answer = family.close()
    assert answer["STEP"] == "review"
    assert "reconfigure=yes" in answer["WARNING_1"]
    assert family.close("reconfigure=yes")["STEP"] == "extra"
    assert "step extra" in family.finish()["WARNING_1"]


def test_a_caller_with_work_ends_arguments_drives_its_preset(family):
    (family.path / "landed.toml").unlink()
    project = family.clone["billing"].path
    assert run("landed", "init", project, "--preset", "work-end").returncode == 0
    assert run("landed", "init", family.path).returncode == 3
    notes = family.add_workspace()
    notes.commit({"specs/fees.md": "the spec\n"})
    claims = "meta_state=closing:merged base_branch=main in_slot=yes covers=12"
    context = [f"workspace={notes.path}", f"branch={BRANCH}", *claims.split()]
    answer, asked = close(context).keys, []
    while answer["ACTION"] == answer.get("STEP"):
        asked.append(answer["STEP"])
        reply = [f"step_done={answer['STEP']}"]
        if "ITEMS" in answer or "PRODUCED" in answer:
            assert close(context + reply).keys["ERROR"] == "invalid_step_done"
        reply = ["sweep_selected=adr"] if "ITEMS" in answer else [*reply, "produced=0"]
        answer = close(context + reply).keys
    assert answer["ACTION"] == "complete"
    assert (asked[0], asked[asked.index("sweep_config") + 1]) == ("code_review", "adr")
    assert "forage" in answer["SKIPPED"]
    assert family.has("docs/specs/fees.md")


def test_status_shows_each_step_and_writes_nothing(family, tmp_path):
    family.work()
    family.configure(
        step("publish", "false", required=False)
        + step("forage")
        + step("notes")
        + step("review", per_repo=True)
    )
    for words in ((), ("skip_step=forage",), ("force_done=notes",)):
        family.close(*words)
    before = contents(tmp_path)
    lines = run("landed", "status", family.path).stdout.splitlines()
    assert contents(tmp_path) == before
    assert lines[:5] == [
        "STATE=closing:review",
        "publish error-skipped (attempts: 3; last error: exit_1: false)",
        "forage skipped",
        "notes forced",
        "review:billing pending",
    ]
    summary = [
        value for key, value in family.finish().items() if key.startswith("SUMMARY")
    ]
    assert run("landed", "status", family.path).stdout.splitlines() == [
        "STATE=idle",
        *summary,
    ]


def test_the_worklog_links_events_and_outlives_the_slot(family):
    family.work()
    family.configure(step("publish", "false", per_repo=True, required=False))
    family.close()
    follow(f"rm -rf {family.path}")

    def log(*filters):
        printed = run("landed", "log", family.path, "--json", *filters).stdout
        return [json.loads(line) for line in printed.splitlines()]

    filters = f"--event step-failed --repo billing --issue 12 --branch {BRANCH}"
    (failed,) = log(*filters.split())
    assert failed["step"] == "publish:billing"
    assert failed["attempts"] == 3
    assert failed["slot"] == str(family.path)
    assert [row["event"] for row in log("--limit", "2")] == ["gate-passed", "complete"]
    assert (
        log("--issue", "1")
        == log("--since", "2999-01-01")
        == log("--repo", "' OR 1 --")
        == []
    )


@pytest.mark.parametrize("newer", [False, True])
def test_a_broken_worklog_warns_and_blocks_nothing(
    family, tmp_path, monkeypatch, newer
):
    file = tmp_path / "broken.db"
    if newer:
        sqlite3.connect(file).execute("PRAGMA user_version = 2").connection.close()
    else:
        file.write_text("x" * 999)
    monkeypatch.setenv("LANDED_WORKLOG", str(file))
    before = file.read_bytes()
    family.work()
    answer = family.close()
    assert (answer["ACTION"], "worklog" in answer["WARNING_1"]) == ("complete", True)
    assert file.read_bytes() == before


def test_only_the_close_runs_configured_commands(family, tmp_path):
    family.work()
    family.configure(
        step("tests", "touch", tmp_path / "ran", check=["touch", str(tmp_path / "ran")])
    )
    for words in (
        ["verify"],
        ["audit"],
        ["status"],
        ["check", "HEAD"],
        ["hooks", "install"],
    ):
        done = run("landed", *words, cwd=family.clone["billing"].path)
        assert done.returncode in (0, 1)
    assert family.clone["billing"].attempt("push", "origin", "HEAD:main").returncode
    assert not (tmp_path / "ran").exists()


def test_a_scope_that_is_wrong_pins_nothing_and_reaches_a_person(family):
    family.work()
    family.cover("biling:12")
    for action in ("verify_recover", "verify_recover", "blocked"):
        answer = family.close()
        assert answer["ACTION"] == action
        assert "Covers names biling" in answer["FAILURE_1"]
    assert not family.clone["billing"].git("for-each-ref", "refs/landed")
    family.cover("billing:12")
    assert family.close()["ACTION"] == "complete"
