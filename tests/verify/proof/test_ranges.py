"""Asking about part of a history, and seeing what a no lacks."""

from contextlib import contextmanager

import pytest
from kit import page

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.repo import Repo
from landed.verify.git.store import Store
from landed.verify.proof.missing import missing_changes
from landed.verify.proof.prove import prove


@contextmanager
def history_of(repo, target):
    with Store(Repo(repo.path)) as store:
        yield FirstParentHistory(store, repo.id(target))


def backported(repo, commit, into="release"):
    with history_of(repo, into) as history:
        return prove(history, commit, since=repo.id(f"{commit}~"))


def lacking(repo):
    """The files of main that the missing changes would alter, and the conflicts."""
    with history_of(repo, "main") as history:
        commit, conflicts = missing_changes(history, prove(history, repo.id("work")))
        changes = history.store.diff(history.tip, commit)
        files = {
            c.path: c.new and history.store.read(c.new.id).decode() for c in changes
        }
        return files, conflicts


@pytest.fixture
def released(repo):
    repo.on("release").commit({"version.txt": "1.0\n"})
    return repo.on("main")


def test_a_backport_to_a_branch_that_lacks_the_lines_next_to_it(released):
    feature = released.commit({"book.txt": page({6: "feature"})})
    fix = released.commit({"book.txt": page({5: "fix", 6: "feature"})})
    assert backported(released, fix).missing == ("book.txt",)
    pick = released.on("release").commit({"book.txt": page({5: "fix"})})
    assert backported(released, fix).landing == pick
    assert backported(released, feature).verdict == "not_landed"
    released.git("revert", pick)
    assert backported(released, fix).verdict == "reverted"


def test_a_backport_to_a_file_that_main_has_renamed(released):
    released.commit({"book.txt": None, "tome.txt": page()})
    fix = released.commit({"tome.txt": page({5: "fix"})})
    assert backported(released, fix).verdict == "not_landed"
    released.on("release").commit({"book.txt": page({5: "fix"})})
    assert backported(released, fix).verdict == "landed"


def test_a_revert_is_work_only_for_a_branch_that_has_what_it_reverts(released):
    bug = released.commit({"book.txt": page({5: "bug"})})
    revert = released.commit({"book.txt": page()})
    assert backported(released, revert).verdict == "no_work"
    released.on("release").git("cherry-pick", bug)
    assert backported(released, revert).verdict == "not_landed"
    released.git("cherry-pick", revert)
    assert backported(released, revert).verdict == "landed"


def test_one_commit_of_a_merged_branch_answers_for_itself(work):
    work.git("merge", "--no-ff", "--no-commit", "work")
    work.commit({"fees.txt": None})
    assert backported(work, work.id("work"), "main").proof == "ancestry"
    assert backported(work, work.id("work~"), "main").missing == ("fees.txt",)


def test_a_branch_that_was_just_made_has_no_work_unless_main_lacks_it(work):
    with history_of(work, "main") as history:
        assert prove(history, work.id("main"), just_made=True).verdict == "no_work"
        assert prove(history, work.id("work"), just_made=True).verdict == "not_landed"


def test_only_what_is_missing_is_added_under_mains_names(work):
    work.git("cherry-pick", "work~1")
    work.commit({"book.txt": None, "docs/tome.txt": page({30: "theirs"})})
    assert lacking(work) == ({"docs/tome.txt": page({5: "ours", 30: "theirs"})}, ())


def test_a_missing_rename_takes_mains_edits_along(repo):
    repo.on("work").commit({"book.txt": None, "tome.txt": page()})
    repo.on("main").commit({"book.txt": page({30: "theirs"})})
    assert lacking(repo) == ({"book.txt": None, "tome.txt": page({30: "theirs"})}, ())


def test_a_missing_take_back_is_a_removal(work):
    work.squash()
    work.on("work").commit({"fees.txt": None})
    assert lacking(work) == ({"fees.txt": None}, ())


def test_a_conflict_keeps_both_sides(work):
    work.commit({"book.txt": page({5: "theirs"})})
    marked = page({5: "<<<<<<< target\ntheirs\n=======\nours\n>>>>>>> work"})
    assert lacking(work) == ({"book.txt": marked, "fees.txt": "fees\n"}, ("book.txt",))
