"""Did a tip land in a target?"""

import shutil

import pytest
from kit import STAMP, contents, page, script

from landed.verify import api


def test_a_fast_forward_and_a_merge_are_proved_by_ancestry(work):
    work.git("branch", "ahead", "work")
    assert work.check(into="ahead").proof == "ancestry"
    work.git("merge", "--no-ff", "work")
    merge = work.id()
    work.commit({"book.txt": page({5: "edited later"})})
    assert (work.check().proof, work.check().landing) == ("ancestry", merge)


def test_a_squash_onto_a_main_that_stood_still_is_proved_by_tree(work):
    landing = work.squash()
    work.commit({"book.txt": page({5: "edited later"})})
    assert (work.check().proof, work.check().landing) == ("tree", landing)


def test_a_squash_onto_a_main_that_moved_is_proved_by_replay_at_any_depth(work):
    for n in range(40):
        work.commit({"book.txt": page({7: f"theirs {n}"})})
    landing = work.squash()
    work.commit({"book.txt": "rewritten\n", "fees.txt": "rewritten\n"})
    assert (work.check().proof, work.check().landing) == ("replay", landing)


def test_a_partial_landing_names_what_is_missing_and_what_did_land(work):
    work.commit({"news.txt": "news\n"})
    work.git("cherry-pick", "work~1")
    finding = work.check()
    assert (finding.verdict, finding.missing) == ("not_landed", ("book.txt",))
    assert finding.landed_up_to == work.id("work~1")
    assert finding.unaccounted == (work.id("work"),)


def test_a_branch_that_changes_nothing(repo):
    repo.on("work").commit({"draft.txt": "x\n"})
    repo.commit({"draft.txt": None})
    assert repo.check().verdict == "no_work"


def test_an_unmerged_revert_is_not_proved_by_an_old_tree_even_on_a_side_branch(repo):
    repo.on("side").commit()
    repo.on("main").commit({"book.txt": page({5: "bug"})})
    repo.on("work").commit({"book.txt": page()})
    repo.on("main").git("merge", "side")
    assert repo.check().verdict == "not_landed"


@pytest.mark.parametrize(
    "how", [("merge", "--ff-only"), ("merge", "--no-ff"), ("merge", "--squash")]
)
def test_work_wholly_undone_is_reverted_until_it_comes_back(work, how):
    work.git(*how, "work")
    work.commit()
    undo = work.commit({"fees.txt": None, "book.txt": page()})
    work.commit({"book.txt": page({5: "something else"})})
    assert (work.check().verdict, work.check().reverted_by) == ("reverted", undo)
    work.commit({"fees.txt": "fees\n", "book.txt": page({5: "ours"})})
    work.commit({"fees.txt": "more fees\n", "book.txt": page({5: "edited"})})
    assert work.check().verdict == "landed"


def test_work_partly_undone_has_still_landed(work):
    work.git("merge", "work")
    work.git("revert", "HEAD")
    assert work.check().verdict == "landed"


def test_lines_moved_to_another_file_are_not_a_revert(repo):
    added = "one\ntwo\nthree\nfour\n"
    repo.on("work").commit({"book.txt": page() + added})
    repo.squash()
    repo.commit({"book.txt": page(), "readme.txt": "project\n" + added})
    assert repo.check().verdict == "landed"


def test_a_revert_of_work_that_won_a_conflict_and_renamed_an_edited_file(repo):
    repo.commit({"rate.txt": "old\n"})
    repo.on("work").commit({"rate.txt": "ours\n", "book.txt": None, "tome.txt": page()})
    edited = page({30: "theirs"})
    repo.on("main").commit({"rate.txt": "theirs\n", "book.txt": edited})
    repo.commit({"rate.txt": "ours\n", "book.txt": None, "tome.txt": edited})
    assert repo.check().verdict == "landed"
    repo.git("revert", "--no-edit", "HEAD")
    assert repo.check().verdict == "reverted"


def test_a_draft_that_a_merge_onto_a_side_kept_is_still_owed(work):
    work.on("work").commit({"draft.txt": "draft\n"})
    work.commit({"draft.txt": None})
    work.on("main").on("side").git("merge", "--no-ff", "--no-commit", "work")
    work.commit({"draft.txt": "draft\n"})
    work.on("main").git("merge", "--no-ff", "side")
    assert work.check().missing == ("draft.txt",)
    work.commit({"draft.txt": None})
    assert work.check().verdict == "landed"


def test_a_stamp_does_not_hide_a_revert(work):
    work.git("merge", "--no-ff", "work")
    work.git("revert", "-m1", "HEAD")
    work.on("work").commit(message=STAMP.format("1234567"))
    assert work.check().verdict == "reverted"


class TestAMergeThatDiscardsWork:
    def test_one_hunk_until_main_gets_it(self, work):
        work.on("work").commit({"book.txt": page({5: "ours", 30: "ours too"})})
        work.on("main").git("merge", "--no-ff", "--no-commit", "work")
        work.commit({"book.txt": page({5: "ours"})})
        assert work.check().missing == ("book.txt",)
        work.commit({"book.txt": page({5: "ours", 30: "ours too"})})
        assert work.check().verdict == "landed"

    @pytest.mark.parametrize("on_top", [{}, {"late.txt": "late\n"}])
    @pytest.mark.parametrize("again", ["--squash", "--no-ff"])
    def test_under_a_stamp_or_later_work_that_did_land(self, work, on_top, again):
        work.git("merge", "-s", "ours", "work")
        work.on("work").commit(on_top)
        assert work.check().verdict == "not_landed"
        work.on("main").git("merge", again, "work")
        work.commit()
        assert work.check().missing == ("book.txt", "fees.txt")

    def test_of_an_edit_to_a_file_that_main_had_renamed(self, work):
        work.commit({"book.txt": None, "tome.txt": page()})
        work.git("merge", "--no-commit", "work")
        work.commit({"tome.txt": None})
        assert work.check().missing == ("book.txt",)

    def test_on_an_integration_branch(self, work):
        work.on("next").commit({"next.txt": "next\n"})
        work.git("merge", "-s", "ours", "work")
        work.on("main").git("merge", "--no-ff", "next")
        assert work.check().verdict == "not_landed"

    def test_of_a_rewritten_copy_with_the_same_tree(self, work):
        copy = work.git("commit-tree", "work^{tree}", "-p", "main", "-m", "copy")
        work.git("merge", "-s", "ours", copy)
        assert work.check().verdict == "not_landed"

    def test_but_a_true_conflict_was_a_decision(self, work):
        work.commit({"book.txt": page({5: "theirs"})})
        work.git("merge", "-X", "ours", "work")
        assert work.check().verdict == "landed"

    def test_but_editing_it_before_the_merge_is_ordinary(self, work):
        work.git("switch", "-c", "next", "work")
        work.commit({"book.txt": page({5: "reworded"})})
        work.on("main").git("merge", "--no-ff", "next")
        assert work.check().verdict == "landed"


class TestTakingBackPartOfWhatLanded:
    @pytest.mark.parametrize(
        "undo",
        [
            {"fees.txt": None},
            {"book.txt": page()},
            {"fees.txt": None, "book.txt": page()},
        ],
    )
    def test_is_work_until_it_lands_too(self, work, undo):
        work.squash()
        work.on("work").commit(undo)
        assert work.check().verdict == "not_landed"
        assert set(work.check().missing) == set(undo)
        work.on("main").git("cherry-pick", "work")
        assert work.check().ok

    def test_is_not_settled_by_a_merge_or_by_others_editing_the_file(self, work):
        work.squash()
        work.on("work").commit({"fees.txt": None})
        work.on("main").git("merge", "work")
        work.commit({"fees.txt": "edited\n"})
        assert work.check().missing == ("fees.txt",)

    def test_is_work_when_a_rebased_copy_was_merged(self, work):
        work.commit({"news.txt": "news\n"})
        work.on("copy").git("cherry-pick", "main..work")
        work.on("main").git("merge", "--no-ff", "copy")
        work.on("work").commit({"fees.txt": None})
        assert work.check().missing == ("fees.txt",)

    def test_what_later_commits_put_back_before_the_merge_is_not_owed(self, work):
        work.on("work").commit({"fees.txt": None})
        work.on("next").commit({"fees.txt": "fees\n"})
        work.on("main").git("merge", "--no-ff", "next")
        assert work.check().verdict == "landed"

    def test_what_the_branch_merged_in_and_main_then_undid_is_not_owed(self, work):
        work.commit({"book.txt": page({30: "theirs"})})
        work.on("work").git("merge", "main")
        work.on("main").commit({"book.txt": page()})
        work.squash()
        assert work.check().verdict == "landed"

    def test_is_work_though_main_has_edited_what_the_branch_merged_in(self, repo):
        early = repo.on("work").commit({"book.txt": page({5: "ours", 15: "draft"})})
        repo.commit({"book.txt": page({5: "ours"})})
        repo.on("main").commit({"book.txt": page({30: "theirs"})})
        repo.on("work").git("merge", "main")
        repo.on("main").commit({"book.txt": page({30: "theirs, edited"})})
        repo.git("cherry-pick", early)
        assert repo.check().missing == ("book.txt",)
        repo.git("cherry-pick", "work~1")
        assert repo.check().verdict == "landed"


def test_work_landed_in_two_parts_with_an_edit_in_between(work):
    work.squash()
    work.commit({"fees.txt": "edited on main\n"})
    work.on("work").commit({"late.txt": "late\n"})
    work.on("main").git("cherry-pick", "work")
    assert work.check().proof == "replay"


def test_a_stacked_branch_whose_parent_was_rewritten_names_the_parents_commit(repo):
    parent = repo.on("parent").commit({"parent.txt": "first draft\n"})
    repo.on("work").commit({"child.txt": "one\n"})
    repo.commit({"child.txt": "two\n"})
    repo.on("main").commit({"parent.txt": "second draft\n"})
    repo.commit({"child.txt": "two\n"})
    assert repo.check().missing == ("parent.txt",)
    assert repo.check().unaccounted == (parent,)


def test_a_stacked_branch_whose_parent_was_only_rebased_is_proved(repo):
    repo.on("parent").commit({"book.txt": page({5: "parent"})})
    repo.on("work").commit({"book.txt": page({5: "child"})})
    repo.on("main").commit({"news.txt": "news\n"})
    repo.git("cherry-pick", "parent", "work")
    assert repo.check().verdict == "landed"


def test_renames_on_main_are_followed_through_edits(work):
    work.commit({"book.txt": None, "old/book.txt": page()})
    work.commit({"old/book.txt": None, "new/tome.txt": page({20: "theirs"})})
    assert work.check().verdict == "not_landed"
    work.squash()
    work.commit({"fees.txt": None, "charges.txt": "fees\n"})
    assert work.check().verdict == "landed"


def test_a_new_file_follows_its_renamed_directory(repo):
    repo.commit({"lib/a.txt": "a\n", "lib/b.txt": "b\n"})
    repo.on("work").commit({"lib/new.txt": "new\n"})
    repo.on("main").git("mv", "lib", "src")
    repo.commit({"elsewhere/new.txt": "new\n"})
    assert repo.check().verdict == "not_landed"
    repo.commit({"src/new.txt": "new\n"})
    assert repo.check().verdict == "landed"


def test_a_deletion_has_not_landed_because_main_renamed_the_file(repo):
    repo.on("work").commit({"book.txt": None})
    repo.on("main").commit({"book.txt": None, "tome.txt": page()})
    assert repo.check().verdict == "not_landed"
    repo.commit({"tome.txt": None})
    assert repo.check().verdict == "landed"


def test_criss_cross_merges(repo):
    left = repo.on("work").commit({"book.txt": page({2: "left"})})
    right = repo.on("main").commit({"book.txt": page({12: "right"})})
    repo.git("merge", left)
    repo.on("work").git("merge", right)
    repo.commit({"book.txt": page({2: "left", 12: "right", 22: "work"})})
    repo.on("main").commit({"book.txt": page({2: "left, edited", 12: "right, edited"})})
    assert len(repo.git("merge-base", "--all", "main", "work").split()) == 2
    assert repo.check().verdict == "not_landed"
    assert repo.check().base in (left, right)
    repo.squash()
    assert repo.check().verdict == "landed"


def test_unrelated_histories(repo):
    repo.git("switch", "--orphan", "work")
    repo.commit({"orphan.txt": "orphan\n"})
    assert repo.check().missing == ("orphan.txt",)
    repo.on("main").commit({"orphan.txt": "orphan\n"})
    assert repo.check().verdict == "landed"


@pytest.mark.parametrize("near_miss", ["ours ", "ours\r", "\tours", "Ours"])
def test_bytes_are_compared(work, near_miss):
    work.commit({"fees.txt": "fees\n", "book.txt": page({5: near_miss})})
    assert work.check().missing == ("book.txt",)


@pytest.mark.parametrize("where", [".gitattributes", ".git/info/attributes"])
@pytest.mark.parametrize("driver", ["union", "keep"])
def test_attributes_and_drivers_have_no_say(repo, tmp_path, where, driver):
    repo.git("config", "--global", "merge.keep.driver", f"touch {tmp_path}/ran")
    repo.git("config", "--global", "merge.default", "union")
    repo.commit({where: f"* merge={driver}\n"})
    repo.on("work").commit({"book.txt": page({5: None})})
    repo.on("main").commit({"book.txt": page({5: "edited"})})
    assert repo.check().verdict == "not_landed"
    assert not (tmp_path / "ran").exists()


def test_grafts_and_replace_refs_have_no_say(work):
    tip = work.commit({"news.txt": "news\n"})
    work.write({".git/info/grafts": f"{tip} {work.id('work')}\n"})
    work.git("replace", "--graft", tip, "work")
    work.git("replace", "work", "main~1")
    assert work.check().verdict == "not_landed"


def test_a_branch_beats_a_tag(work):
    work.git("tag", "work", "main")
    assert work.check().verdict == "not_landed"


@pytest.mark.parametrize(
    "rev", ["nowhere", "", "--all", "f" * 40, "main:book.txt", "main\nmain"]
)
def test_a_name_that_is_no_commit_is_unknown(work, rev):
    for finding in (work.check(rev), work.check(into=rev)):
        assert finding.verdict == "unknown"
        assert "internal error" not in finding.cause


@pytest.mark.parametrize(
    "lost", ["work:book.txt", "work:fees.txt", "work^{tree}", "work~1", "main^{tree}"]
)
def test_a_missing_object_is_unknown(work, lost):
    work.commit({"book.txt": page({7: "theirs"})})
    work.squash()
    oid = work.id(lost)
    (work.path / ".git/objects" / oid[:2] / oid[2:]).unlink()
    finding = work.check()
    assert (finding.verdict, finding.exit_code) == ("unknown", 3)
    assert "fsck" in finding.cure


def test_a_walk_that_fails_in_silence_is_unknown(work, tmp_path, monkeypatch):
    work.commit({"news.txt": "news\n"})
    script(
        tmp_path / "bin/git",
        f'case "$*" in *...*) exit 1;; esac; exec {shutil.which("git")} "$@"',
    )
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    finding = work.check()
    assert finding.verdict == "unknown" and "rev-list" in finding.cause


def test_checking_writes_nothing(work):
    work.commit({"book.txt": page({7: "theirs"})})
    work.squash()
    before = contents(work.path)
    assert work.check().proof == "replay"
    assert contents(work.path) == before


def test_without_a_target_the_remote_is_asked(family):
    family.work()
    family.squash_by_hand(push=False)
    assert api.check("HEAD", repo=family.clone["billing"].path).verdict == "not_landed"
    family.original["billing"].git("push", "origin", "main")
    assert api.check("HEAD", repo=family.clone["billing"].path).verdict == "landed"
