"""What `compare` must not pass over: a fix that is gone, however it went."""

import json

import pytest
from kit import in_a_terminal, page, run

from landed.verify.releases import shared_landings
from landed.verify.releases.compare import compare
from landed.verify.support.tally import Tally

FIX = {"a.txt": page({5: "fixed a"}), "b.txt": page({5: "fixed b"})}


@pytest.fixture
def app(repo):
    """A repository whose branches main and 1.x are at one commit, with three files."""
    repo.commit({"a.txt": page(), "b.txt": page(), "c.txt": page()}, "Begin")
    repo.git("branch", "1.x")
    return repo


def landed(app, *words):
    return run("landed", *words, cwd=app.path)


def compared(app, *words):
    return landed(app, "compare", "main", "1.x", *words)


def rows(app):
    return json.loads(compared(app, "--json").stdout)["landings"]


def verdicts(app):
    return {row["commit"]: row["verdict"] for row in rows(app)}


def shared_fix(app):
    """Commit a fix that both branches have, and switch to 1.x."""
    fix = app.commit(FIX, "Fix (#1)")
    app.on("1.x").git("merge", "-q", "--ff-only", "main")
    return fix


def test_a_shared_fix_that_the_target_took_out_without_a_word_is_listed(app):
    fix = shared_fix(app)
    app.commit({"a.txt": page(), "b.txt": page()}, "Tidy up")
    assert verdicts(app) == {fix: "reverted"}
    assert compared(app).returncode == 1
    assert compared(app, "--path", "c.txt").returncode == 0
    app.commit({".landed-ignore": "#1 it broke old clients\n"})
    assert compared(app).returncode == 0


def test_a_shared_removal_that_the_target_took_back_is_listed(app):
    fix = app.commit({"a.txt": page({5: None})})
    app.on("1.x").git("merge", "-q", "--ff-only", "main")
    app.commit({"a.txt": page()})
    assert verdicts(app) == {fix: "reverted"}


def test_a_shared_file_that_the_target_deleted_is_listed(app):
    fix = app.commit({"guard.txt": page(), "NEWS": "- fixed\n"})
    app.on("1.x").git("merge", "-q", "--ff-only", "main")
    app.commit({"guard.txt": None})
    assert verdicts(app) == {fix: "reverted"}


def test_a_fix_that_the_target_made_and_reverted_after_it_was_merged_is_listed(app):
    fix = app.on("1.x").commit(FIX, "Fix (#1)")
    app.on("main").git("merge", "-q", "--no-ff", "--no-edit", "1.x")
    app.on("1.x").git("revert", "--no-edit", fix)
    assert verdicts(app) == {fix: "reverted"}


def test_an_old_shared_fix_is_found_by_the_message_of_its_revert(app, monkeypatch):
    monkeypatch.setattr(shared_landings, "RECENT_LANDINGS", 0)
    fix = shared_fix(app)
    app.git("revert", "--no-edit", fix)
    found = compare(app.path, "main", "1.x", [], Tally())
    assert [row.landing.commit for row in found.rows] == [fix]


def test_a_message_alone_does_not_make_a_shared_fix_reverted(app):
    fix = shared_fix(app)
    app.commit({"c.txt": page({5: "other"})}, f"Revert\n\nThis reverts commit {fix}.")
    assert rows(app) == []


def test_a_shared_fix_that_both_branches_reverted_is_not_listed(app):
    fix = shared_fix(app)
    app.git("revert", "--no-edit", fix)
    app.on("main").commit({"c.txt": page({5: "other"})})
    app.git("revert", "--no-edit", fix)
    assert fix not in verdicts(app)


@pytest.mark.parametrize("moved", ["check_token()", "request.check_token(user)"])
def test_a_fix_that_the_source_moved_is_not_withdrawn(app, moved):
    app.commit({"a.txt": "check_token()\n" + page()}, "Fix (#1)")
    app.commit({"a.txt": page(), "b.txt": f"{moved}\n" + page()}, "Move it (#2)")
    app.on("1.x").commit({".landed-ignore": "#2 only for main\n"})
    assert rows(app)[0]["withdrawn_by"] is None
    assert compared(app).returncode == 1


def test_a_fix_that_the_source_copied_and_then_reverted_is_not_withdrawn(app):
    fix = app.commit({"a.txt": "check_token()\n" + page()})
    app.commit({"b.txt": "check_token()\n" + page()})
    app.git("revert", "--no-edit", fix)
    assert rows(app)[0]["withdrawn_by"] is None


def test_a_number_that_two_landings_carry_excuses_neither(app):
    feature = app.commit({"a.txt": FIX["a.txt"]}, "Feature (#1)")
    fix = app.commit({"b.txt": FIX["b.txt"]}, "Close the hole from (#1)")
    app.on("1.x").commit({".landed-ignore": "# Not for 1.x\n#1 a feature\n"})
    for done in compared(app), landed(app, "compare", f"{feature}..main", "1.x"):
        assert done.returncode == 1
        assert ".landed-ignore:2:" in done.stderr and "Name the commits" in done.stderr
    app.commit({".landed-ignore": f"{feature} a feature\n{fix} its follow-up\n"})
    assert compared(app).returncode == 0


def test_a_file_that_a_conflict_lost_is_shown_until_it_is_restored(app):
    app.commit(FIX, "Fix (#1)")
    app.on("1.x").commit({"a.txt": page({5: "other"})})
    app.git("merge", "-q", "--no-edit", "-Xours", "main")
    done = compared(app)
    assert done.returncode == 0
    assert " landed #1 " in done.stdout and "changes to a.txt" in done.stdout
    app.commit(FIX)
    assert rows(app) == []


def backported_and_partly_reverted(app):
    """Return a fix of which 1.x has reverted the code, and kept the changelog line."""
    fix = app.commit({"a.txt": FIX["a.txt"], "NEWS": "- fixed\n"}, "Fix (#1)")
    app.on("1.x").git("cherry-pick", "-x", fix)
    app.commit({"a.txt": page()}, "Take the code out")
    return fix


def test_a_partly_reverted_fix_is_shown_with_what_is_gone(app):
    backported_and_partly_reverted(app)
    note = f"{app.id()[:10]} undid the changes to a.txt"
    assert [(row["verdict"], row["notes"]) for row in rows(app)] == [("landed", [note])]
    done = compared(app)
    assert done.returncode == 0 and note in done.stdout
    words = ("compare", "main", "1.x", "--repo", str(app.path))
    shown = in_a_terminal("landed", *words, NO_COLOR="1")
    assert note in shown and "1 partial" in shown
    app.commit({".landed-ignore": "#1 only the news is meant\n"})
    assert compared(app).stdout == ""


def test_a_shared_fix_that_the_target_partly_reverted_is_shown(app):
    shared_fix(app)
    app.commit({"b.txt": page()})
    assert "undid the changes to b.txt" in compared(app).stdout


def test_a_part_that_the_source_took_out_too_gets_no_note(app):
    backported_and_partly_reverted(app)
    app.on("main").commit({"a.txt": page({30: "other"})})
    assert rows(app)[0]["notes"] == []


def test_a_part_that_the_target_reworded_gets_no_note(app):
    shared_fix(app)
    app.commit({"b.txt": page({5: "fixed in another way"})})
    assert rows(app) == []


def test_backport_says_how_to_bring_back_a_reverted_part(app):
    fix = backported_and_partly_reverted(app)
    said = landed(app, "backport", fix, "--into", "1.x").stderr
    assert "undid the changes to a.txt" in said
    assert "has them" not in said and "nothing to bring" not in said
    app.git(*said.partition(": git ")[2].split())
    assert [row["notes"] for row in rows(app)] == [[]]


def test_a_path_may_be_absolute(app):
    app.commit({"a.txt": FIX["a.txt"]})
    assert compared(app, "--path", str(app.path / "a.*")).returncode == 1
    assert compared(app, "--path", str(app.path)).returncode == 1
    assert compared(app, "--path", str(app.path / "b.txt")).returncode == 0


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("/elsewhere/a.txt", "outside the repository"),
        ("../a.txt", "outside the repository"),
        (":(odd)a.txt", "no pattern that git accepts"),
        ("", "no pattern that git accepts"),
    ],
)
def test_a_path_that_cannot_match_is_refused_with_its_cause(app, pattern, cause):
    done = compared(app, "--path", pattern)
    assert done.returncode == 3 and cause in done.stderr


def test_a_log_tells_what_was_ignored_and_ends_with_a_summary(app):
    feature = app.commit({"a.txt": FIX["a.txt"]}, "Feature (#1)")
    fix = app.commit({"b.txt": FIX["b.txt"]}, "Fix (#2)")
    app.on("1.x").commit({".landed-ignore": "#1 too new\n"})
    done = compared(app)
    assert done.stdout == f"{fix[:12]} not_landed #2 Fix (#2)\n"
    assert done.stderr.splitlines() == [
        f"landed: ignored {feature[:12]} Feature (#1); too new",
        "landed: 2 landings: 1 ignored, 1 missing",
    ]
    assert compared(app, "--json").stderr == ""


def test_a_change_that_is_made_in_a_merge_of_the_target_gets_a_warning(app):
    app.on("1.x").commit({"c.txt": page({3: "old"})})
    app.on("main").git("merge", "-q", "--no-ff", "--no-commit", "1.x")
    merge = app.commit({"a.txt": FIX["a.txt"]}, "Merge 1.x")
    done = compared(app)
    assert done.returncode == 0
    assert (
        f"the merge {merge[:10]} is not compared, but it changes a.txt" in done.stderr
    )
    app.on("1.x").commit({".landed-ignore": f"{merge} only for main\n"})
    assert "not compared" not in compared(app).stderr


def test_a_merge_of_the_target_that_only_settles_a_conflict_gets_no_warning(app):
    app.commit({"c.txt": page({3: "new"}), "b.txt": page({3: "new"})})
    app.on("1.x").commit({"c.txt": page({3: "old"}), "b.txt": page({30: "old"})})
    app.on("main").attempt("merge", "1.x")
    app.commit({"c.txt": page({3: "both"})}, "Merge 1.x")
    assert "not compared" not in compared(app).stderr
