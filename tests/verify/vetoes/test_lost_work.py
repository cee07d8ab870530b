"""Work of which some is gone: lost in a conflict, reverted, ported or rewritten."""

import os

import pytest
from careless_histories import CarelessHistory
from kit import Repository, Site, follow, page, run

FEES = "".join(f"fee_{n} = rate_{n} * {n}\n" for n in range(40))
FIRST = int(os.environ.get("FIRST_LANDING", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("LANDINGS", "48")))


@pytest.mark.parametrize("start", range(0, len(SEEDS), 24))
def test_careless_landings_are_no_yes_if_most_is_lost_and_no_no_otherwise(
    tmp_path, start
):
    repo = Repository(tmp_path)
    repo.git("init", "--bare")
    objections = []
    for seed in SEEDS[start : start + 24]:
        history = CarelessHistory(seed)
        history.write(tmp_path)
        finding = repo.check(history.question)
        if objection := history.objection(finding.verdict, " ".join(finding.notes)):
            objections.append((seed, history.story, objection, finding.describe()))
    assert not objections


def test_a_long_block_that_one_line_replaced_does_not_outweigh_a_revert(tmp_path):
    repo = Repository(tmp_path)
    repo.git("init", "--bare")
    CarelessHistory(8422).write(tmp_path)
    assert repo.check().verdict == "reverted"


def merge_taking(repo, side, *command):
    """Settle each conflict by taking one side's whole file."""
    assert repo.attempt(*command).returncode
    repo.git("checkout", side, ".")
    repo.git("commit", "-qam", "Merge")


class TestCheck:
    def test_a_merge_may_port_the_work_to_a_file_that_has_moved(self, repo):
        names = [f"Error{letter}" for letter in "ABCDEFGHIJKLMNO"]
        repo.commit({"old.py": "".join(f"self.check({name})\n" for name in names)})
        repo.on("work").commit({"old.py": "".join(f"({n}, 1),\n" for n in names)})
        repo.on("main").commit({"old.py": None, "new.py": "import pytest\n"})
        assert repo.attempt("merge", "work").returncode
        ported = "import pytest\n" + "".join(f"[{name}]\n" for name in names)
        repo.commit({"old.py": None, "new.py": ported})
        assert repo.check().verdict == "landed"

    def test_a_conflict_that_is_settled_with_new_text_has_landed(self, repo):
        repo.on("work").commit({"book.txt": page({5: "ours"})})
        repo.on("main").commit({"book.txt": page({5: "theirs"})})
        repo.attempt("merge", "work")
        repo.commit({"book.txt": page({5: "ours and theirs"})})
        finding = repo.check()
        assert (finding.verdict, finding.notes) == ("landed", ())

    @pytest.mark.parametrize("flag", ["--ff", "--no-ff"])
    def test_a_fix_does_not_land_the_feature_that_was_reverted(self, repo, flag):
        repo.on("work").commit({"fees.py": FEES})
        repo.on("main").git("merge", "-q", flag, "work")
        repo.git("revert", "--no-edit", "-m1", "HEAD")
        repo.on("work").commit({"book.txt": page({5: "fixed"})})
        repo.on("main").git("merge", "-q", "work")
        finding = repo.check()
        assert (finding.verdict, finding.missing) == ("reverted", ("fees.py",))
        repo.commit({"fees.py": FEES})
        assert repo.check().verdict == "landed"

    def test_nor_does_a_pull_of_that_revert_hide_it(self, repo):
        repo.on("work").commit({"fees.py": FEES})
        repo.on("main").git("merge", "-q", "--no-ff", "work")
        repo.git("revert", "--no-edit", "-m1", "HEAD")
        repo.on("work").git("merge", "-q", "main")
        repo.commit({"book.txt": page({5: "fixed"})})
        repo.on("main").git("merge", "-q", "work")
        assert repo.check().verdict == "reverted"

    def test_a_merged_stub_does_not_land_what_a_pull_then_lost(self, repo):
        repo.on("work").commit({"fees.py": "import rates\n"})
        repo.git("update-ref", "refs/pull/1/head", "work")
        repo.squash()
        repo.on("work").commit({"fees.py": "import rates\n" + FEES})
        merge_taking(repo, "--theirs", "merge", "main")
        finding = repo.check()
        assert (finding.verdict, finding.missing) == ("not_landed", ("fees.py",))

    def test_a_revert_may_leave_a_note_and_follow_a_new_layout(self, repo):
        repo.on("work").commit({"fees.py": FEES, "NEWS": "Fees\n"})
        repo.squash()
        repo.commit({"fees.py": FEES.replace(" = ", "=")})
        revert = repo.commit({"fees.py": None, "NEWS": "Fees\nNo fees\n"})
        assert repo.check().reverted_by == revert

    @pytest.mark.parametrize("at_once", [True, False])
    def test_a_port_is_no_revert(self, repo, at_once):
        ported = "".join(f"let fee_{n}: number = rate_{n};\n" for n in range(40))
        repo.on("work").commit({"fees.py": FEES})
        repo.squash()
        if not at_once:
            repo.commit({"fees.ts": ported})
        repo.commit({"fees.py": None, "fees.ts": ported})
        assert repo.check().verdict == "landed"

    def test_a_line_that_goes_with_its_surroundings_is_not_reverted(self, repo):
        repo.on("work").commit({"book.txt": page({5: "ours"})})
        repo.squash()
        repo.commit({"book.txt": None})
        assert repo.check().verdict == "landed"

    def test_a_range_answers_for_what_an_earlier_merge_left_out(self, repo):
        start = repo.id()
        repo.on("work").commit({"fees.py": FEES})
        repo.on("main").commit({"news.txt": "news\n"})
        repo.git("merge", "-q", "-s", "ours", "work")
        repo.on("work").commit({"book.txt": page({5: "fixed"})})
        repo.on("main").git("merge", "-q", "work")
        assert repo.check(f"{start}..work").missing == ("fees.py",)

    def test_a_branch_that_only_rebased_has_no_work(self, repo):
        repo.on("work").on("main").commit({"news.txt": "news\n"})
        repo.on("work").git("rebase", "-q", "main")
        repo.on("main").commit({"more.txt": "more\n"})
        assert repo.check().verdict == "no_work"


class TestClose:
    @pytest.fixture
    def clone(self, family):
        return family.clone["billing"]

    def test_a_conflict_that_loses_a_file_is_asked_about(self, family, clone):
        clone.commit({"fees.py": FEES, "book.txt": page({5: "ours"})})
        family.move_remote(files={"book.txt": page({5: "theirs"})})
        assert family.close()["CONTEXT"] == "rebase_conflict"
        clone.git("checkout", "--ours", "book.txt")
        clone.git("add", "book.txt")
        answer = family.close("conflict_resolved=yes")
        assert (answer["CONTEXT"], answer["PATHS"]) == ("work_dropped", "book.txt")
        assert family.close(f"step_done={answer['STEP']}")["ACTION"] == "complete"

    def test_so_is_a_pull_from_before_the_close(self, family, clone):
        clone.commit({"book.txt": page({5: FEES}), "tax.txt": "tax\n"})
        family.move_main(files={"book.txt": page({5: "theirs"})})
        merge_taking(clone, "--theirs", "pull", "--no-rebase", "origin", "main")
        answer = family.close()
        assert (answer["CONTEXT"], answer["PATHS"]) == ("work_dropped", "book.txt")
        assert not family.has("tax.txt")
        assert family.close(f"step_done={answer['STEP']}")["ACTION"] == "complete"

    @pytest.mark.parametrize("path", ["book.txt", "added-by-both.txt"])
    @pytest.mark.parametrize("keeps_it", [True, False])
    def test_only_lines_in_a_conflict_may_go(self, family, clone, path, keeps_it):
        ours = {5: "ours", 20: "merges cleanly", 30: FEES}
        theirs = {5: "theirs"}
        if path != "book.txt":  # with no base, only what both have merges cleanly
            theirs = {**ours, **theirs}
        clone.commit({path: page(ours), "tax.txt": "tax\n"})
        family.move_remote(files={path: page(theirs)})
        assert family.close()["CONTEXT"] == "rebase_conflict"
        settled = page({**ours, 5: "theirs"})
        if not keeps_it:
            settled = settled.replace("merges cleanly\n", "")
        clone.write({path: settled + "settled\n"})
        clone.git("add", path)
        answer = family.close("conflict_resolved=yes")
        if keeps_it:
            assert answer["ACTION"] == "complete"
        else:
            assert (answer["CONTEXT"], answer["PATHS"]) == ("work_dropped", path)

    def test_an_amend_that_keeps_most_of_each_file_is_followed(self, family, clone):
        family.configure('[[step]]\nname = "review"\nprompt = "Look."\n')
        clone.commit({"fees.py": FEES + "debug = True\n"})
        step = family.close()["STEP"]
        clone.write({"fees.py": FEES})
        clone.git("commit", "-qa", "--amend", "--no-edit")
        assert family.close(f"step_done={step}")["ACTION"] == "complete"

    @pytest.mark.parametrize("hazard", ["markers", "link"])
    def test_markers_and_links_to_outside_need_a_person(self, family, clone, hazard):
        if hazard == "link":
            (clone.path / "odd").symlink_to("../../private")
            clone.git("add", "odd")
            clone.git("commit", "-qm", "Add a link")
        else:
            clone.commit({"odd": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> work\n"})
        answer = family.close()
        assert (answer["CONTEXT"], answer["PATHS"]) == ("hazard", "odd")
        assert not family.has("odd")
        assert family.close(f"step_done={answer['STEP']}")["ACTION"] == "complete"

    def test_such_a_link_may_be_amended_away(self, family, clone):
        (clone.path / "odd").symlink_to("/private")
        clone.git("add", "odd")
        family.work()
        assert family.close()["CONTEXT"] == "hazard"
        clone.git("rm", "-q", "odd")
        clone.git("commit", "-q", "--amend", "--no-edit")
        assert family.close()["ACTION"] == "complete"

    def test_no_command_is_offered_for_a_file_that_the_base_deleted(
        self, family, clone
    ):
        clone.commit({"book.txt": page({5: "ours"})})
        family.move_remote(files={"book.txt": None})
        assert family.close()["CONTEXT"] == "rebase_conflict"
        clone.git("add", "-A")
        answer = family.close("conflict_resolved=yes")
        assert "has deleted book.txt" in answer["PROMPT"] and "RESTORE" not in answer

    def test_no_choice_pushes_a_purged_commit_that_only_the_original_has(self, family):
        original, mate = family.original["billing"], family.colleague()
        mate.commit({"password.txt": "secret\n"})
        mate.git("push", "-q")
        original.git("pull", "-q", "--ff-only", "origin", "main")
        mate.git("push", "-q", "--force", "origin", "HEAD^:main")
        family.work()
        answer = family.close()
        assert "a forced push took off" in answer["FAILURE_1"]
        assert "CHOICE_1_1" not in answer
        follow(answer["REMEDY_1"])
        assert family.has("fees.txt")
        assert not family.remote["billing"].read("password.txt")

    def test_a_purged_commit_is_left_out_and_kept(self, family, clone):
        original, mate = family.original["billing"], family.colleague()
        purged = mate.commit({"password.txt": "secret\n"})
        mate.git("push", "-q")
        original.git("pull", "-q", "origin", "main")
        clone.git("pull", "-q", "origin", "main")
        family.work()
        mate.git("push", "-qf", "origin", "HEAD^:main")
        original.git("fetch", "-q")
        original.git("reset", "-q", "--hard", "origin/main")
        answer = family.close()
        assert answer["ACTION"] == "complete" and purged[:10] in str(answer)
        assert (family.has("fees.txt"), family.has("password.txt")) == (True, False)
        assert clone.git("for-each-ref", "--points-at", purged, "refs/landed")

    def test_the_child_of_a_dropped_branch_is_asked_about(self, family, tmp_path):
        original = family.original["billing"]
        original.on("bad").commit({"bad.txt": "bad\n"})
        original.git("worktree", "add", "-q", "-b", "good", tmp_path / "good")
        original.on("main")
        Repository(tmp_path / "good").commit({"good.txt": "good\n"})
        follow(f"landed drop bad --repo {original.path} --reason 'a bad idea'")
        answer = Site(tmp_path / "good").finish()
        assert answer["CONTEXT"] == "carries_branch"
        assert "a bad idea" in answer["PROMPT"]

    def test_new_work_lands_with_a_warning_if_the_old_was_reverted(self, family, clone):
        clone.commit({"fees.py": FEES})
        assert family.close()["ACTION"] == "complete"
        family.move_remote(files={"fees.py": None})
        clone.commit({"tax.txt": "tax\n"})
        answer = family.close()
        assert answer["ACTION"] == "complete" and "reverted" in answer["WARNING_1"]

    def test_commits_after_an_optional_judgment_are_named(self, family, clone):
        family.configure('[[step]]\nname = "review"\nprompt = "Look."\n')
        family.work()
        step = family.close()["STEP"]
        clone.write({"late.txt": "late\n"})
        assert family.close(f"step_done={step}")["ACTION"] == "verify_recover"
        clone.commit({"late.txt": "late\n"})
        assert f"came after {step}" in family.close()["WARNING_1"]


def test_pruning_spares_a_branch_of_which_most_is_gone(family):
    original = family.original["billing"]
    original.on("work").commit({"fees.py": FEES, "tax.py": FEES.upper()[:400]})
    original.on("main").git("merge", "-q", "--no-ff", "work")
    original.commit({"fees.py": None}, "Revert most of it")
    original.on("whole").commit({"news.txt": "news\n"})
    original.on("main").git("merge", "-q", "--no-ff", "whole")
    original.git("push", "-q", "origin", "main")
    assert original.check().verdict == "landed"
    follow(f"landed prune {original.path} --yes")
    assert original.git("branch", "--list", "work", "whole").split() == ["work"]


def test_restoring_a_merge_brings_back_more_landings_than_a_scan_looks_at(repo):
    repo.git("branch", "old")
    rows = []
    for number in range(35):
        rows += (f"rule {number}.{n} stands\n" for n in range(7))
        repo.commit({"book.txt": page() + "".join(rows)})
    repo.on("old").commit({"book.txt": page() + "typo\n"})
    repo.on("main")
    merge_taking(repo, "--theirs", "merge", "old")
    merge = repo.id()
    run("landed", "undone", "--restore", merge, cwd=repo.path)
    restored = repo.read("book.txt", f"restore-{merge[:10]}")
    assert all(row in restored for row in rows) and "typo" in restored
