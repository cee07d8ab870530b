"""Did everything that a slot or repository holds reach its destination?"""

import shutil

import pytest
from kit import (
    BRANCH,
    FIXTURES,
    STAMP,
    Family,
    Repository,
    Site,
    contents,
    follow,
    page,
    run,
    script,
)

SAMPLE_SHA = "1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d"


@pytest.mark.parametrize("worktrees", [False, True])
def test_each_place_in_turn_with_a_remedy_for_the_second(tmp_path, worktrees):
    family = Family(tmp_path, worktrees=worktrees)
    family.work()
    assert [check.name for check in family.verify().failures] == ["original", "remote"]
    family.move_main()
    family.squash_by_hand(push=False)
    (failure,) = family.verify().failures
    assert (failure.name, failure.where) == (
        "remote",
        str(family.remote["billing"].path),
    )
    follow(failure.cure)
    assert family.verify(strict=True).verified


def test_work_on_the_remote_only_is_fetched_aside_and_the_original_told_to_catch_up(
    family, tmp_path
):
    family.work()
    colleague = family.colleague()
    colleague.git("fetch", family.clone["billing"].path, BRANCH)
    colleague.squash("FETCH_HEAD")
    colleague.git("push")
    before = contents(tmp_path)
    (failure,) = family.verify().failures
    assert contents(tmp_path) == before
    follow(failure.cure)
    assert family.verify().verified


def test_no_claim_is_evidence(family):
    sha, clone = family.work(), family.clone["billing"]
    for ref in (
        "heads/main",
        "remotes/local/main",
        "remotes/origin/main",
        f"soredium/closed/{BRANCH}",
    ):
        clone.git("update-ref", f"refs/{ref}", sha)
    clone.commit(message=STAMP.format(sha))
    (family.path / ".landed").write_text(f"landed_shas=billing:{sha}\n")
    assert family.verify().exit_code == 1


@pytest.mark.parametrize("where", ["main", "elsewhere", None])
def test_work_off_the_slots_branch_counts(family, where):
    clone = family.clone["billing"]
    clone.on(where) if where else clone.git("switch", "--detach")
    clone.commit({"fees.txt": "fees\n"})
    assert "fees.txt" in family.said("fail")


def test_uncommitted_files_fail_and_other_branches_and_stashes_warn(family):
    clone = family.clone["billing"]
    clone.on("spike").commit({"spike.txt": "spike\n"})
    clone.on(BRANCH).write({"book.txt": "draft\n"})
    clone.git("stash")
    assert family.verify().verified
    assert {check.name for check in family.verify().having("warn")} == {
        "branch",
        "stash",
        "idle",
    }
    clone.git("config", "status.showUntrackedFiles", "no")
    clone.write({"deep/forgotten.txt": "work\n"})
    assert "deep/forgotten.txt" in family.said("fail")


def test_a_repo_outside_covers_only_warns_even_when_broken(family):
    family.work("ledger")
    assert family.verify().verified
    assert "ledger: (outside Covers)" in family.said("warn")
    assert family.verify(strict=True).exit_code == 1
    assert family.verify(covers="ledger:1").exit_code == 1
    (family.clone["ledger"].path / ".git/HEAD").write_text("garbage")
    assert family.verify().verified
    assert family.verify(covers="").exit_code == 3


@pytest.mark.parametrize(
    "covers",
    [None, "", "12", "12, 15,", "billing:12,15", "acme/billing#12", "LEDGER : 40"],
)
def test_covers_that_take_in_the_ledger(tmp_path, covers):
    family = Family(tmp_path, covers=covers)
    assert family.verify().verified
    family.work("ledger")
    assert family.verify().exit_code == 1


def test_a_scope_that_cannot_be_right_never_passes(family):
    family.cover("biling:12,15")
    assert "did you mean billing?" in family.said("fail")
    family.cover("")
    shutil.rmtree(family.clone["ledger"].path)
    assert "ledger is in this slot's scope" in family.said("unknown")
    shutil.rmtree(family.clone["billing"].path)
    assert "holds no repositories" in family.said("fail")


def test_a_remote_that_is_gone_or_silent_is_unknown(family, tmp_path, monkeypatch):
    original = family.original["billing"]
    shutil.rmtree(family.remote["billing"].path)
    assert family.verify().exit_code == 3
    assert family.verify(offline=True).verified
    assert family.verify(offline=True, strict=True).exit_code == 1
    original.git(
        "config", "remote.origin.uploadpack", script(tmp_path / "silent", "sleep 600")
    )
    monkeypatch.setenv("LANDED_TIMEOUT", "0.3")
    assert "timed out" in family.said("unknown")


def test_an_original_that_is_gone_is_not_replaced_by_the_remote(family):
    shutil.copytree(
        family.original["billing"].path / ".git/objects",
        family.clone["billing"].path / ".git/objects",
        dirs_exist_ok=True,
    )
    family.original["billing"].path.rename(family.root / "moved")
    assert family.verify().exit_code == 3


def test_upstream_is_the_destination_not_the_fork(family):
    original = family.original["billing"]
    original.git(
        "remote",
        "add",
        "upstream",
        original.clone(family.root / "blessed.git", "--bare").path,
    )
    family.work()
    family.squash_by_hand()
    assert "blessed.git" in family.said("fail")
    family.configure('remote = "origin"\n')
    assert family.verify().verified


def test_the_base_is_the_remotes_default_branch(family):
    family.work()
    family.squash_by_hand()
    for repo in (family.original["billing"], family.remote["billing"]):
        repo.git("branch", "trunk", "main~1")
    family.remote["billing"].git("symbolic-ref", "HEAD", "refs/heads/trunk")
    assert "trunk of" in family.said("fail")
    family.configure('base = "main"\n')
    assert family.verify().verified
    family.configure('base = "nowhere"\n')
    assert family.verify().exit_code == 3


@pytest.mark.parametrize("url", ["../../../billing", "file://{}"])
def test_an_older_clone_has_its_original_as_origin(family, url):
    clone = family.clone["billing"]
    clone.git("remote", "remove", "local")
    clone.git(
        "remote", "set-url", "origin", url.format(family.original["billing"].path)
    )
    family.work()
    family.squash_by_hand(push=False)
    assert [check.name for check in family.verify().failures] == ["remote"]


def test_older_layouts_and_the_attic(family):
    family.work()
    (family.path / ".slot").unlink()
    shutil.copy(FIXTURES / "slot/older.slot", family.path / "SLOT.md")
    old = family.root / "orchard/worktrees"
    (old / "attic").mkdir(parents=True)
    family.path.rename(old / "attic/7")
    report = Site(old / "7/ledger/book.txt").verify()
    assert (report.path, report.exit_code) == (old / "attic/7", 1)


def test_a_plain_repository_needs_no_set_up_and_its_local_base_may_lag(family):
    plain = family.colleague()
    plain.on("topic").commit({"topic.txt": "topic\n"})
    site = Site(plain.path)
    assert site.verify().exit_code == 1
    plain.git("push", "origin", "topic:main")
    assert site.verify().verified
    assert "topic.txt" in site.said("warn")


def test_a_worktree_is_judged_apart_from_its_neighbours(repo, tmp_path):
    repo.git("worktree", "add", "-b", "mine", repo.path / ".worktrees/mine")
    repo.git("worktree", "add", "-b", "theirs", tmp_path / "theirs")
    Repository(tmp_path / "theirs").commit({"theirs.txt": "theirs\n"})
    report = Site(repo.path / ".worktrees/mine").verify()
    assert (report.verified, [c.name for c in report.having("warn")]) == (
        True,
        ["idle"],
    )
    assert Site(repo.path).verify().verified
    assert Site(tmp_path / "theirs").verify().exit_code == 1


def test_a_clone_of_a_checkout_does_not_take_its_current_branch_for_the_base(
    repo, tmp_path
):
    repo.on("work").commit({"fees.txt": "fees\n"})
    assert Site(repo.clone(tmp_path / "copy").path).verify().exit_code == 1


def test_nothing_to_prove_is_not_a_yes(tmp_path):
    assert (
        Site(tmp_path).verify().exit_code
        == Site(tmp_path / "nowhere").verify().exit_code
        == 3
    )
    Repository(tmp_path).git("init", "-b", "main")
    assert Site(tmp_path).verify().exit_code == 3


def test_reverted_applies_to_the_slots_own_commits_only(tmp_path):
    family = Family(tmp_path, covers="")
    family.move_main("ledger")
    family.clone["ledger"].git("pull", "local", "main")
    family.move_main("ledger", {"news.txt": None})
    family.work()
    family.original["billing"].git("pull", family.clone["billing"].path, BRANCH)
    family.move_main()
    assert family.verify().verified
    family.move_main(files={"fees.txt": None, "book.txt": page()})
    assert {check.repo for check in family.verify().failures} == {"billing"}
    family.configure('reverted = "warn"\n')
    assert family.verify().verified
    assert "reverted" in family.said("warn")


class TestClaims:
    @pytest.mark.parametrize(
        "sample", sorted((FIXTURES / "landed").iterdir()), ids=lambda path: path.stem
    )
    def test_with_the_branch_gone_every_form_of_landed_is_put_to_the_proof(
        self, family, sample
    ):
        def claim(sha):
            (family.path / ".landed").write_text(
                sample.read_text()
                .replace(SAMPLE_SHA, sha)
                .replace(SAMPLE_SHA[:7], sha[:7])
            )

        sha, clone = family.work(), family.clone["billing"]
        claim(sha)
        clone.on("main").git("branch", "-m", BRANCH, "renamed")
        clone.git("reflog", "expire", "--expire=now", "--all")
        assert "says that" in family.said("fail")
        clone.git("branch", BRANCH, sha)
        claim(family.squash_by_hand())
        clone.git("branch", "-D", BRANCH)
        assert family.verify().verified

    @pytest.mark.parametrize(
        "subject", (FIXTURES / "stamps.txt").read_text().splitlines()
    )
    def test_a_stamp_is_excused_for_being_empty(self, family, subject):
        family.work()
        family.clone["billing"].commit(message=subject)
        assert family.verify().exit_code == 1
        family.squash_by_hand()
        assert family.verify().verified
        assert ("no such commit" in family.said("warn")) == ("1a2b3c4" in subject)
        family.clone["billing"].commit({"smuggled.txt": "x\n"}, subject)
        assert "smuggled.txt" in family.said("fail")

    def test_a_branch_that_is_gone_is_unknown_and_a_claim_on_main_does_not_cover_for_it(
        self, family
    ):
        family.work()
        clone = family.clone["billing"].on("main")
        clone.git("branch", "-D", BRANCH)
        report = family.verify()
        assert report.exit_code == 3
        (family.path / ".landed").write_text(f"landed_shas=billing:{clone.id()}\n")
        assert family.verify().exit_code == 1
        follow(report.failures[0].cure)
        assert clone.read("fees.txt", BRANCH)

    def test_a_claim_without_a_commit_proves_nothing(self, family):
        family.clone["billing"].on("main").git("branch", "-D", BRANCH)
        assert family.verify().verified
        (family.path / ".landed").write_text("landed_shas=billing:unknown\n")
        assert family.verify().exit_code == 3

    def test_landed_may_be_a_directory(self, family):
        (family.path / ".landed").mkdir()
        assert family.verify().verified


class TestWorkspaces:
    def test_a_document_has_to_be_in_the_workspace_or_in_the_project(self, family):
        notes = family.add_workspace()
        notes.commit({".plan": "state: active\n", "JOURNAL.md": "log\n"})
        notes.write({".close-progress": "review=done\n"})
        assert family.verify().verified
        notes.commit({"specs/fees.md": "the spec\n"})
        assert "missing specs/fees.md" in family.said("fail")
        family.squash_by_hand("notes")
        assert family.verify().verified
        assert "not promoted: specs/fees.md" in family.said("warn")

    def test_bytes_on_the_projects_base_count_in_both_of_its_places(self, family):
        notes = family.add_workspace()
        notes.commit({"specs/fees.md": "the spec\n"})
        notes.write({"blog/draft.md": "a draft\n"})
        family.original["billing"].commit(
            {"docs/fees.md": "the spec\n", "docs/draft.md": "a draft\n"}
        )
        assert family.verify().exit_code == 1
        family.original["billing"].git("push", "origin", "main")
        assert family.verify().verified

    def test_only_a_covered_project_brings_its_workspace(self, family):
        family.add_workspace(project="ledger").commit({"specs/books.md": "books\n"})
        assert family.verify().verified
        assert family.verify(covers="ledger:1").exit_code == 1

    def test_an_older_shared_workspace_is_found_by_its_link(self, family):
        family.add("anything")
        family.clone["anything"].commit(
            {"billing/.plan": "x\n", "billing/specs/a.md": "a\n"}
        )
        (family.clone["billing"].path / "wksp").symlink_to("../anything/billing")
        assert "missing billing/specs/a.md" in family.said("fail")

    def test_a_project_called_work_that_links_to_itself_is_no_workspace(self, tmp_path):
        family = Family(tmp_path, names=("billing", "work"), covers="work:394")
        (family.clone["work"].path / "proj").symlink_to(".")
        family.clone["work"].commit({".plan": "a real file here\n"})
        assert ".plan" in family.said("fail")


def test_verify_slot_close_takes_a_slot_or_work_ends_call(family):
    clone = family.clone["billing"].path
    theirs = [
        clone,
        f"branch={BRANCH}",
        f"workspace={clone}",
        "base_branch=main",
        "covers=12",
        f"slot_dir={family.path}",
    ]
    family.work()
    for call in ([family.path], theirs):
        done = run("verify_slot_close", *call)
        assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "VERIFIED=no")
    assert run("verify_slot_close", *theirs, "exit_zero=yes").returncode == 0
    family.squash_by_hand()
    assert run("verify_slot_close", *theirs).returncode == 0
    assert run("verify_slot_close", clone, "branch=misspelt").returncode == 3
    assert run("verify_slot_close").returncode == 2


def test_verify_slot_close_checks_the_named_branch_and_workspace_outside_a_slot(
    repo, tmp_path
):
    notes = Repository.start(tmp_path / "notes")
    call = ["verify_slot_close", repo.path, "branch=work", f"workspace={notes.path}"]
    repo.on("work").commit({"fees.txt": "fees\n"})
    repo.on("main")
    assert run(*call).returncode == 1
    repo.squash()
    assert run(*call).returncode == 0
    notes.write({"specs/stranded.md": "x\n"})
    assert "stranded.md" in run(*call).stdout


def test_base_branch_cannot_make_the_work_its_own_destination(repo):
    repo.git("branch", "develop")
    repo.on("work").commit({"fees.txt": "fees\n"})
    assert (
        run(
            "verify_slot_close", repo.path, "branch=work", "base_branch=work"
        ).returncode
        == 1
    )
    repo.git("branch", "-f", "develop", "work")
    assert (
        run(
            "verify_slot_close", repo.path, "branch=work", "base_branch=develop"
        ).returncode
        == 0
    )


def test_the_slug_finds_its_branch_in_another_letter_case(family):
    family.work()
    family.clone["billing"].on("main")
    (family.path / ".slot").write_text(f"Slug: {BRANCH.upper()}\n")
    assert "fees.txt" in family.said("fail")


@pytest.mark.parametrize(
    ("flag", "status"), [("assume-unchanged", "fail"), ("skip-worktree", "warn")]
)
def test_an_edit_that_the_index_hides_is_seen(repo, flag, status):
    repo.git("update-index", f"--{flag}", "book.txt")
    assert Site(repo.path).verify(strict=True).verified
    repo.write({"book.txt": "edited\n"})
    (check,) = Site(repo.path).verify().having(status)
    follow(check.cure)
    assert "uncommitted: book.txt" in Site(repo.path).said("fail")


def test_a_worktree_of_a_slots_clone_asks_the_real_remote(family, tmp_path):
    clone = family.clone["billing"]
    clone.git("remote", "remove", "origin")
    clone.git("worktree", "add", "-b", "aside", tmp_path / "aside")
    Repository(tmp_path / "aside").commit({"fees.txt": "fees\n"})
    family.original["billing"].git("pull", clone.path, "aside")
    assert Site(tmp_path / "aside").verify().exit_code == 1
    family.original["billing"].git("push", "origin", "main")
    assert Site(tmp_path / "aside").verify().verified


def test_work_is_never_proved_against_itself(family):
    family.work()
    for remote in ("local", "origin"):
        family.clone["billing"].git("push", remote, BRANCH)
    family.remote["billing"].git("symbolic-ref", "HEAD", f"refs/heads/{BRANCH}")
    assert "against itself" in family.said("unknown")
    family.squash_by_hand(push=False)
    family.original["billing"].git("remote", "set-url", "origin", ".")
    assert "that repository itself" in family.said("unknown")


def test_a_repos_own_config_is_read_from_its_base_and_not_from_the_work(family):
    family.clone["billing"].commit({"landed.toml": "remote = false\n"})
    assert [check.name for check in family.verify().failures] == ["original", "remote"]
    family.squash_by_hand(push=False)
    assert family.verify().verified
    assert family.verify(config=family.path / "landed.toml").exit_code == 1


def test_strict_fails_where_nothing_was_done(family):
    plain = family.colleague()
    assert Site(plain.path).verify(strict=True).exit_code == 1
    plain.commit({"fees.txt": "fees\n"})
    plain.git("push")
    assert Site(plain.path).verify(strict=True).verified
    assert Site(plain.on("idle").path).verify(strict=True).exit_code == 1


class TestWhatWorkEndLeaves:
    def test_its_links_are_not_work_but_others_are(self, family):
        clone, original = family.clone["billing"].path, family.original["billing"].path
        (original / "data").mkdir()
        (clone / "data").symlink_to(original / "data")
        (clone / "CLAUDE.md").symlink_to("wksp/CLAUDE.md")
        assert family.verify().verified
        (clone / "mine").symlink_to(original / "data")
        assert "uncommitted: mine" in family.said("fail")

    def test_state_files_in_a_project_only_beside_its_plan(self, repo):
        repo.write({"JOURNAL.md": "x\n", ".rebase-onto-1": "", ".plan": "my plan\n"})
        assert Site(repo.path).verify().exit_code == 1
        repo.write({".plan": "# Plan\r\n## State\r\nstate: active\r\n"})
        assert Site(repo.path).verify().verified


def test_verify_slot_close_numbers_its_failures(family):
    family.work()
    lines = run("verify_slot_close", family.path).stdout.splitlines()
    keys = [line.partition("=")[0] for line in lines[-5:]]
    assert keys == [
        "FAILURE_1",
        "FAILURE_2",
        "BLOCKING_FAIL",
        "BLOCKING_DETAIL",
        "VERIFIED",
    ]


def test_work_that_was_mostly_wiped_after_landing_warns(family):
    rules = {number: f"a new rule, number {number}" for number in range(3, 11)}
    family.clone["billing"].commit({"book.txt": page({**rules, 30: "kept"})})
    family.squash_by_hand()
    family.move_main(files={"book.txt": page({30: "kept"}), "tax.txt": "tax\n"})
    report = family.verify()
    assert (report.verified, [c.name for c in report.having("warn")]) == (
        True,
        ["undone"],
    )
