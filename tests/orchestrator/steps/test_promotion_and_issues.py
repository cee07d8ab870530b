"""Promotion and issues."""

import json
import os
import sys

import pytest
from kit import choice, follow

PROMOTE = 'step = []\n[promote]\nspecs = "docs/specs"\n'
GH = """\
import json, os, sys
file, (_, verb, number, *flags) = os.environ["GH_STATE"], sys.argv[1:]
state = json.load(open(file))
if state.get("logged out"):
    sys.exit(4)
repo = flags[flags.index("-R") + 1] if "-R" in flags else os.path.basename(os.getcwd())
name = f"{repo}#{number}"
if name not in state:
    sys.exit("could not resolve to an issue")
if verb == "view":
    kind = "pull" if state[name] == "pull" else "issues"
    said = "CLOSED" if state[name] == "closed" else "OPEN"
    print(json.dumps({"state": said, "url": f"https://forge.invalid/{kind}/{number}"}))
else:
    json.dump({**state, name: "closed"}, open(file, "w"))
"""


@pytest.fixture
def issues(tmp_path, monkeypatch):
    """A stand-in for gh. Call it with a state to set that, or without to read it."""
    program, file = tmp_path / "bin/gh", tmp_path / "issues.json"
    program.parent.mkdir()
    program.write_text(f"#!{sys.executable}\n{GH}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GH_STATE", str(file))
    return lambda state=None: (
        file.write_text(json.dumps(state)) if state else json.loads(file.read_text())
    )


def test_nothing_is_closed_or_archived_while_a_document_is_stranded(family, issues):
    issues({"acme/billing#12": "open"})
    family.configure("close_issues = true\nstep = []\n", archive=True)
    family.work()
    family.add_workspace().write({"blog/stranded.md": "a day's thinking\n"})
    answer = family.finish()
    assert "blog/stranded.md" in answer["FAILURE_1"]
    assert issues() == {"acme/billing#12": "open"}
    assert family.path.exists()
    assert not (family.path / ".landed").exists()
    follow(choice(answer))
    assert family.finish()["ACTION"] == "complete"
    assert (issues(), family.path.exists()) == ({"acme/billing#12": "closed"}, False)
    assert family.has("blog/stranded.md", "notes")


def test_a_pull_request_or_an_issue_with_no_work_is_left_open(family, issues):
    issues({"acme/billing#12": "pull", "acme/billing#15": "open", "ledger#40": "open"})
    family.cover("billing:12,billing:15,ledger:40")
    family.configure("close_issues = true\nstep = []\n")
    family.work()
    assert family.finish()["SKIPPED_ERROR"] == "close_issues"
    assert issues() == {
        "acme/billing#12": "pull",
        "acme/billing#15": "closed",
        "ledger#40": "open",
    }


def test_gh_logged_out_is_tried_once_and_again_at_the_next_close(family, issues):
    issues({"logged out": True})
    family.configure("close_issues = true\nstep = []\n")
    family.work()
    assert "gh auth login" in family.finish()["WARNING_1"]
    assert family.events().count("step-error") == 1
    issues({"acme/billing#12": "open"})
    assert family.finish()["SKIPPED_ERROR"] == ""
    assert issues() == {"acme/billing#12": "closed"}


def test_promote_copies_this_slots_documents_and_deletes_nothing(family):
    notes = family.add_workspace()
    family.move_main("notes", {"specs/older.md": "from another slot\n"})
    notes.git("pull", "local", "main")
    notes.commit(
        {
            "specs/fees.md": "the spec\n",
            "specs/img/a b.png": b"\0png",
            "plans/plan.md": "plan\n",
        }
    )
    notes.write({"specs/uncommitted.md": "late\n"})
    family.configure(PROMOTE)
    answer = family.finish()
    assert (answer["ACTION"], "WARNING_1" in answer) == ("complete", False)
    listed = family.remote["billing"].git(
        "ls-tree", "-r", "--name-only", "main", "docs"
    )
    assert listed.split("\n") == [
        "docs/specs/fees.md",
        "docs/specs/img/a b.png",
        "docs/specs/uncommitted.md",
    ]
    assert family.has("specs/fees.md", "notes")
    assert (notes.path / "specs/uncommitted.md").exists()


def test_promote_replaces_an_earlier_version_but_not_the_projects_own_words(family):
    notes = family.add_workspace()
    family.configure(PROMOTE)
    for version in ("first\n", "second\n"):
        notes.commit({"specs/fees.md": version})
        assert family.finish()["SKIPPED_ERROR"] == ""
        assert family.remote["billing"].read("docs/specs/fees.md") == version
    family.clone["billing"].commit({"docs/specs/fees.md": "edited in the project\n"})
    notes.commit({"specs/fees.md": "third\n"})
    assert family.finish()["SKIPPED_ERROR"] == "promote"
    assert (
        family.remote["billing"].read("docs/specs/fees.md") == "edited in the project\n"
    )
