"""A close lands the work, and says complete only on evidence."""

import pytest
from kit import (
    BRANCH,
    STAMP,
    Family,
    Repository,
    Site,
    choice,
    contents,
    follow,
    page,
    script,
    step,
)


@pytest.mark.parametrize("worktrees", [False, True])
def test_a_close_rebases_lands_stamps_and_lets_go(tmp_path, worktrees):
    family = Family(tmp_path, worktrees=worktrees)
    family.configure("")
    family.work()
    family.move_remote()
    first = family.close()
    assert (first["ACTION"], first["REPO"]) == ("review:billing", "billing")
    clone = family.clone["billing"]
    assert clone.git("diff", "--name-only", first["DIFF_RANGE"]).split() == [
        "book.txt",
        "fees.txt",
    ]
    assert clone.git("for-each-ref", "refs/landed")
    answer = family.finish(first)
    assert answer["ACTION"] == "complete"
    assert answer["VERIFIED"] == "yes"
    assert answer["SKIPPED_ERROR"] == ""
    landing = family.remote["billing"].id("main")
    assert family.original["billing"].id() == landing
    assert (family.original["billing"].path / "elsewhere.txt").exists()
    assert clone.subjects(BRANCH)[0] == STAMP.format(landing) + "  Refs #12"
    assert f"landed_shas=billing:{landing}\n" in (family.path / ".landed").read_text()
    assert not clone.git("for-each-ref", "refs/landed")
    assert family.verify(strict=True).verified
    assert family.close() == answer


def test_new_work_starts_a_fresh_close_and_old_stamps_stay_off_main(family):
    family.configure(step("review"))
    family.work()
    family.finish()
    family.clone["billing"].commit({"fees.txt": "higher fees\n"})
    assert family.close()["ACTION"] == "review"
    assert family.finish()["ACTION"] == "complete"
    assert family.remote["billing"].read("fees.txt") == "higher fees\n"
    assert not any(
        "closed" in subject for subject in family.remote["billing"].subjects()
    )


@pytest.mark.parametrize("branch", ["main", "topic"])
def test_a_plain_repository_closes_with_no_set_up(family, branch):
    plain = family.colleague().on(branch)
    plain.commit({"fees.txt": "fees\n"})
    family.move_remote()
    assert Site(plain.path).finish()["ACTION"] == "complete"
    assert plain.id("main") == family.remote["billing"].id("main")
    assert "closed" not in plain.subjects()[0]
    assert plain.git("status", "--porcelain", "--ignored") == ""


def test_with_no_remote_the_original_is_the_end(repo):
    repo.on("topic").commit({"fees.txt": "fees\n"})
    assert Site(repo.path).finish()["ACTION"] == "complete"
    assert repo.read("fees.txt")


def test_an_original_on_another_branch_keeps_its_checkout(family):
    family.work()
    family.original["billing"].on("mine").write({"book.txt": "my draft\n"})
    assert family.finish()["ACTION"] == "complete"
    assert family.has("fees.txt")
    assert (family.original["billing"].path / "book.txt").read_text() == "my draft\n"


def test_only_what_has_not_landed_is_replayed(family):
    family.work()
    family.squash_by_hand()
    family.move_main(files={"fees.txt": "edited on main\n"})
    family.clone["billing"].commit({"book.txt": page()})
    assert family.finish()["ACTION"] == "complete"
    assert family.remote["billing"].read("fees.txt") == "edited on main\n"
    assert family.remote["billing"].read("book.txt") == page()


def test_a_conflict_settled_in_a_merge_is_not_rebased_away(family):
    family.work()
    family.move_main(files={"book.txt": page({5: "theirs"})})
    clone = family.clone["billing"]
    assert clone.attempt("pull", "--no-rebase", "local", "main").returncode
    clone.commit({"book.txt": page({5: "both"})})
    family.move_main()
    assert family.finish()["ACTION"] == "complete"
    assert family.remote["billing"].read("book.txt") == page({5: "both"})


class TestRefusingToLand:
    def refused(self, family, code, remedy="REMEDY_1"):
        before = family.remote["billing"].id("main")
        answer = family.finish()
        assert (answer["ACTION"], answer["VERIFIED"]) == ("verify_recover", "no")
        assert code in answer["FAILURE_1"]
        assert family.remote["billing"].id("main") == before
        follow(answer[remedy].rpartition(": ")[2])
        assert family.finish()["ACTION"] == "complete"
        assert family.has("fees.txt")

    @pytest.mark.parametrize("checked_out", ["main", "mine"])
    def test_a_diverged_main(self, family, checked_out):
        family.work()
        family.diverge()
        family.original["billing"].on(checked_out)
        self.refused(family, "DIVERGED_MAIN")

    @pytest.mark.parametrize("pulled", [False, True])
    def test_unpushed_commits_of_someone_elses_even_under_the_work(
        self, family, pulled
    ):
        family.original["billing"].commit({"private.txt": "x\n"})
        if pulled:
            family.clone["billing"].git("pull", "local", "main")
        family.work()
        self.refused(family, "ORIGINAL_AHEAD")

    @pytest.mark.parametrize("name", ["fees.txt", "book.txt", "fees.txt/inside"])
    def test_a_file_in_the_way_even_an_ignored_one(self, family, name):
        family.work()
        family.move_main()
        family.original["billing"].write(
            {name: "precious\n", ".git/info/exclude": "fees.txt\n"}
        )
        self.refused(family, "DIRTY", "CHOICE_1_1")
        assert "precious" in family.original["billing"].git(
            "stash", "show", "-p", "--include-untracked"
        )

    def test_work_that_a_merge_discarded(self, family):
        family.work()
        pull = ("pull", "--no-rebase", "--no-ff", "--strategy=ours")
        family.original["billing"].git(*pull, family.clone["billing"].path, BRANCH)
        family.move_main()
        self.refused(family, "NOT_LANDED", "CHOICE_1_1")

    def test_work_that_was_reverted(self, family):
        family.work()
        family.squash_by_hand()
        family.move_main(files={"fees.txt": None, "book.txt": page()})
        self.refused(family, "REVERTED", "CHOICE_1_1")


@pytest.mark.parametrize("how", ["--squash", "--ff-only", "--no-ff"])
def test_work_merged_into_the_original_by_hand_is_pushed(family, how):
    family.work()
    original = family.original["billing"]
    original.git("fetch", family.clone["billing"].path, BRANCH)
    original.git("merge", how, "FETCH_HEAD")
    original.attempt("commit", "-m", "squash")
    assert family.finish()["ACTION"] == "complete"
    assert family.remote["billing"].id("main") == original.id()


def test_a_second_tip_is_named_by_the_gate_and_not_landed_unasked(family):
    family.clone["billing"].on("main").commit({"stray.txt": "stray\n"})
    family.clone["billing"].on(BRANCH)
    family.work()
    answer = family.finish()
    assert "stray.txt" in answer["FAILURE_1"]
    assert family.finish()["ACTION"] == "verify_recover"
    assert family.has("fees.txt")
    assert not family.has("stray.txt")
    follow(choice(answer))
    assert family.has("stray.txt")


class TestConflicts:
    @pytest.fixture
    def stopped(self, family):
        family.work()
        family.clone["billing"].commit(
            {"book.txt": page({5: "charge the fee", 30: "a clean hunk"})}
        )
        family.move_main(files={"book.txt": page({5: "theirs"})})
        answer = family.finish()
        assert answer["ACTION"] == "user_input"
        assert answer["CONTEXT"] == "rebase_conflict"
        assert answer["STEP"] == "rebase:billing"
        return family

    def test_saying_so_does_not_resolve_one_but_doing_so_does(self, stopped):
        assert stopped.close("conflict_resolved=yes")["CONTEXT"] == "rebase_conflict"
        assert (
            stopped.close("force_done=rebase:billing")["ERROR"]
            == "postcondition_failed"
        )
        stopped.clone["billing"].write({"book.txt": page({5: "both"})})
        stopped.clone["billing"].git("add", "-A")
        assert stopped.close("conflict_resolved=yes")["ACTION"] == "complete"
        assert stopped.remote["billing"].read("book.txt") == page(
            {5: "both", 30: "a clean hunk"}
        )

    @pytest.mark.parametrize(
        "kept",
        [
            {"book.txt": page({5: "both", 30: "a clean hunk"})},
            {"book.txt": page({5: "both"}), "fees.txt": "late fees\n"},
        ],
    )
    def test_a_resolution_that_loses_a_clean_file_or_hunk_is_not_landed(
        self, stopped, kept
    ):
        clone = stopped.clone["billing"]
        onto = stopped.original["billing"].id()
        clone.git("rebase", "--abort")
        clone.git("reset", "--hard", onto)
        clone.commit(kept)
        answer = stopped.close("conflict_resolved=yes")
        assert answer["CONTEXT"] == "work_dropped"
        assert stopped.remote["billing"].id("main") == onto

    def test_skipping_all_of_the_work_is_no_resolution(self, family):
        family.clone["billing"].commit({"book.txt": page({5: "ours"})})
        family.move_main(files={"book.txt": page({5: "theirs"})})
        family.finish()
        family.clone["billing"].git("rebase", "--skip")
        answer = family.close("conflict_resolved=yes")
        assert answer["ACTION"] == "verify_recover"
        assert "book.txt" in answer["FAILURE_1"]


class TestPins:
    @pytest.fixture
    def begun(self, family):
        family.configure(step("review"))
        family.work()
        assert family.close()["STEP"] == "review"
        return family

    def test_they_follow_new_commits_and_squashes(self, begun):
        clone = begun.clone["billing"]
        clone.commit({"fees.txt": "reworded\n"})
        begun.close()
        clone.git("reset", "--soft", "main")
        clone.commit({"more.txt": "more\n"})
        assert "WARNING_1" not in begun.finish()

    def test_a_rewrite_that_drops_work_needs_a_person_and_is_shown(self, begun):
        begun.clone["billing"].git("reset", "--hard", "HEAD~1")
        answer = begun.close()
        assert answer["ACTION"] == "user_input"
        assert answer["CONTEXT"] == "work_dropped"
        assert answer["PATHS"] == "book.txt"
        assert begun.close(f"skip_step={answer['STEP']}")["ERROR"] == "invalid_skip"
        assert (
            begun.close(f"force_done={answer['STEP']}")["ERROR"] == "invalid_force_done"
        )
        begun.close(f"step_done={answer['STEP']}")
        (begun.path / ".close-progress").unlink()
        final = begun.finish()
        assert final["ACTION"] == "complete"
        assert "dropped book.txt was confirmed" in final["WARNING_1"]
        assert "work-dropped" in begun.events()

    def test_a_confirmation_covers_only_what_was_asked(self, begun):
        clone = begun.clone["billing"]
        clone.write({"book.txt": page({30: "elsewhere"})})
        clone.git("commit", "--amend", "-am", "Change another row")
        asked = begun.close()["STEP"]
        assert asked == "work_dropped:billing"
        clone.git("reset", "--hard", "HEAD~1")
        assert begun.close(f"step_done={asked}")["ERROR"] == "invalid_step_done"

    @pytest.mark.parametrize("how", ["reset", "delete", "other work", "-s ours"])
    def test_an_emptied_branch_cannot_be_confirmed_but_can_be_restored(
        self, begun, how
    ):
        clone, old = begun.clone["billing"], begun.clone["billing"].id()
        clone.git("reset", "--hard", "main")
        if how == "delete":
            clone.on("main").git("branch", "-D", BRANCH)
        elif how == "other work":
            clone.commit({"unrelated.txt": "x\n"})
        elif how == "-s ours":
            clone.git("merge", "--no-ff", "-s", "ours", old)
        (begun.path / ".close-progress").unlink()
        begun.cover("ledger:12")
        assert begun.verify().exit_code == 1
        answer = begun.close()
        assert (
            begun.close(f"step_done={answer['STEP']}")["ERROR"]
            == "postcondition_failed"
        )
        follow(answer["RESTORE"])
        assert begun.finish()["ACTION"] == "complete"
        assert begun.has("fees.txt")

    def test_the_scope_can_grow(self, begun):
        begun.work("ledger")
        begun.cover("ledger:40")
        assert begun.finish()["ACTION"] == "complete"
        assert begun.has("fees.txt", "ledger")
        assert begun.has("fees.txt", "billing")

    def test_an_edited_config_or_a_deleted_slot_file_drops_no_destination(self, begun):
        begun.squash_by_hand(push=False)
        begun.configure("remote = false\n")
        assert begun.verify().exit_code == 1
        (begun.path / ".slot").unlink()
        for site in (begun, Site(begun.clone["billing"].path)):
            answer = site.close()
            assert answer["ACTION"] == "error"
            assert "internal error" not in answer["REASON"]

    def test_abandoning_keeps_the_work_where_it_only_warns(self, begun):
        answer, clone = begun.close("abandon=superseded"), begun.clone["billing"]
        assert (answer["ACTION"], answer["VERIFIED"]) == ("abandoned", "no")
        assert begun.verify().exit_code == 1
        clone.on("main").git("branch", "-D", BRANCH)
        assert begun.verify().verified
        assert "given up" in begun.said("warn")
        assert clone.read("fees.txt", answer["KEPT_1"].partition(":")[2])


class TestPullRequests:
    @pytest.fixture
    def protected(self, family):
        rule = 'grep -q refs/heads/main && { echo "protected branch"; exit 1; }; exit 0'
        script(family.remote["billing"].path / "hooks/pre-receive", rule)
        family.work()
        return family

    def merge_on_the_forge(self, family, how, branch=BRANCH, source="origin"):
        forge = family.colleague()
        forge.commit({"news.txt": "news\n"})
        forge.git("fetch", source, branch)
        if how == "squash":
            forge.squash("FETCH_HEAD")
        else:
            forge.git("cherry-pick", "..FETCH_HEAD")
        family.remote["billing"].git("fetch", forge.path, "main:main")

    @pytest.mark.parametrize("how", ["squash", "rebase"])
    def test_a_protected_main_is_reached_through_a_pull_request(self, protected, how):
        assert 'land = "pr"' in protected.finish()["REMEDY_1"]
        protected.configure('land = "pr"\nstep = []\n')
        answer = protected.close("reconfigure=yes")
        assert answer["ACTION"] == "await_merge:billing"
        assert protected.remote["billing"].id(BRANCH) == protected.clone["billing"].id()
        assert (
            protected.close("step_done=await_merge:billing")["ERROR"]
            == "postcondition_failed"
        )
        assert (
            protected.close("force_done=await_merge:billing")["ERROR"]
            == "postcondition_failed"
        )
        assert (
            protected.close("skip_step=await_merge:billing")["ERROR"] == "invalid_skip"
        )
        self.merge_on_the_forge(protected, how)
        assert protected.close("step_done=await_merge:billing")["ACTION"] == "complete"
        assert protected.has("fees.txt")

    def test_the_branch_goes_to_the_fork_and_later_commits_follow_it(self, protected):
        fork = protected.original["billing"].clone(
            protected.root / "fork.git", "--bare"
        )
        protected.original["billing"].git("remote", "add", "fork", fork.path)
        protected.configure('land = "pr"\npush_remote = "fork"\nstep = []\n')
        protected.close()
        protected.clone["billing"].commit({"late.txt": "late\n"})
        self.merge_on_the_forge(protected, "squash", source=fork.path)
        assert protected.close()["ACTION"] == "await_merge:billing"
        assert fork.read("late.txt", f"{BRANCH}-2")
        self.merge_on_the_forge(protected, "squash", f"{BRANCH}-2", fork.path)
        assert protected.close()["ACTION"] == "complete"


def test_a_dry_run_changes_nothing_and_runs_nothing(family, tmp_path):
    family.configure(step("tests", "touch", tmp_path / "ran"))
    family.work()
    family.diverge()
    before = contents(tmp_path)
    answer = family.close("dry_run=yes")
    assert answer["ACTION"] == "dry_run"
    assert "DIVERGED_MAIN" in answer["WOULD_1"]
    assert "run tests" in family.close("dry_run=yes", "keep_private=billing").values()
    assert family.close("dry_run=yes", "abandon=x")["ACTION"] == "dry_run"
    assert contents(tmp_path) == before
    assert family.events() == []


def test_the_users_git_settings_cannot_move_other_branches_or_stash(family):
    for key in (
        "rebase.updateRefs",
        "rebase.autoStash",
        "rebase.autoSquash",
        "merge.autoStash",
        "push.followTags",
    ):
        Repository(family.path).git("config", "--global", key, "true")
    family.work()
    clone = family.clone["billing"]
    clone.git("branch", "marker", "HEAD~1")
    before = clone.id("marker")
    family.move_main()
    assert family.finish()["ACTION"] == "complete"
    assert clone.id("marker") == before


def test_an_early_stamp_does_not_hold_up_a_merge_with_edits_of_its_own(family):
    clone = family.clone["billing"]
    family.work()
    clone.git("commit", "-q", "--allow-empty", "-m", "chore: branch closed")
    clone.on("main").on("side").commit({"side.txt": "side\n"})
    clone.on(BRANCH).git("merge", "-q", "--no-commit", "--no-ff", "side")
    clone.commit({"settled.txt": "only in the merge\n"})
    family.move_main()
    assert family.finish()["ACTION"] == "complete"
    assert family.has("settled.txt")
