"""The close publishes only the work, loses no bytes, and says why it stops."""

import pytest
from kit import BRANCH, Family, Repository, Site, follow, page, run, script, step

from landed.orchestrator.close.loop import close

EIGHT_RULES = {n: f"a new rule, number {n}" for n in range(20, 28)}


def private_branches(repo):
    return repo.git(
        "branch", "--format=%(refname:short)", "--list", "private/*"
    ).split()


class TestPrivateCommits:
    def put_under_the_work(self, family):
        family.original["billing"].commit({"private.txt": "not for sharing\n"})
        family.clone["billing"].git("pull", "-q", "local", "main:main")
        family.work()

    def assert_only_the_work_landed(self, family):
        original, remote = family.original["billing"], family.remote["billing"]
        assert family.has("fees.txt")
        assert not remote.git("log", "--all", "--format=%h", "--", "private.txt")
        assert original.read("private.txt", private_branches(original)[0])

    @pytest.mark.parametrize("how", ["under", "merged in", "on main", "diverged"])
    def test_they_stay_private_wherever_they_are(self, family, how):
        clone = family.clone["billing"]
        if how == "merged in":
            family.work()
            family.original["billing"].commit({"private.txt": "x\n"})
            clone.git("pull", "-q", "--no-rebase", "local", "main")
        elif how == "on main":
            clone.on("main")
            family.original["billing"].commit({"private.txt": "x\n"})
            clone.git("pull", "-q", "local", "main")
            family.work()
        else:
            self.put_under_the_work(family)
        if how == "diverged":
            family.move_remote()
        answer = family.close()
        assert answer["EFFECT_1"].startswith("publishes: keep those commits")
        assert "ACTION=complete" in follow(answer["REMEDY_1"])
        self.assert_only_the_work_landed(family)
        assert (family.original["billing"].path / "private.txt").exists()

    def test_another_slot_over_them_does_not_publish_them_later(self, family):
        self.put_under_the_work(family)
        other = Site(family.path.with_name("8"))
        other.path.mkdir()
        family.checkout("billing", other.path, "tax").commit({"tax.txt": "tax\n"})
        (other.path / ".slot").write_text("slug: tax\n")
        assert family.close("keep_private=billing")["ACTION"] == "complete"
        answer = other.finish()
        assert "private commits" in answer["FAILURE_1"]
        assert "ACTION=complete" in follow(answer["REMEDY_1"])
        assert other.verify().verified
        self.assert_only_the_work_landed(family)

    @pytest.mark.parametrize("rebased", [False, True])
    def test_moving_them_away_by_hand_does_not_publish_them(self, family, rebased):
        self.put_under_the_work(family)
        family.close()
        original, clone = family.original["billing"], family.clone["billing"]
        original.git("branch", "mine")
        original.git("reset", "-q", "--hard", "HEAD~1")
        if rebased:
            clone.git("rebase", "-q", "--onto", "main~1", "main")
        answer = family.close()
        while answer["ACTION"] != "complete":
            assert answer["ACTION"] == "verify_recover"
            run("sh", "-c", answer["REMEDY_1"])
            answer = family.close()
        assert (family.has("fees.txt"), family.has("private.txt")) == (True, False)

    def test_a_plain_repository_keeps_those_of_its_own_main(self, family):
        plain = family.colleague()
        plain.commit({"private.txt": "x\n"})
        plain.on("topic").commit({"fees.txt": "fees\n"})
        assert "ACTION=complete" in follow(Site(plain.path).finish()["REMEDY_1"])
        assert family.remote["billing"].read("fees.txt")
        assert not family.remote["billing"].read("private.txt")
        assert plain.read("private.txt", private_branches(plain)[0])

    def test_work_that_depends_on_them_is_a_conflict_to_settle(self, family):
        family.original["billing"].commit({"book.txt": page({5: "private"})})
        family.clone["billing"].git("pull", "-q", "local", "main:main")
        family.work()
        assert family.close("keep_private=billing")["CONFLICTS"] == "book.txt"
        family.clone["billing"].write({"book.txt": page({5: "settled"})})
        family.clone["billing"].git("add", "book.txt")
        assert family.close("conflict_resolved=yes")["ACTION"] == "complete"

    def test_commits_that_may_be_the_work_are_left_to_a_person(self, family):
        family.original["billing"].commit({"fees.txt": "made in the original\n"})
        family.clone["billing"].git("pull", "-q", "local", "main")
        answer = close([str(family.path)]).as_json()
        first, keep, publish = (r for r in answer["remedies"] if r["failure"] == 1)
        assert first["commands"] == ()
        assert keep["commands"][0][-1] == "keep_private=billing"
        assert publish["says"] in answer["CHOICE_1_2"]


class TestIgnoredFiles:
    """One that is in the way keeps the branch from moving, and stops a conflict."""

    @pytest.fixture(autouse=True, params=["clean", "conflict"])
    def rebase(self, request):
        self.conflicts = request.param == "conflict"

    def lands_and_keeps(self, family, path):
        clone = family.clone["billing"]
        if self.conflicts:
            clone.commit({"readme.txt": "ours\n"})
            family.move_main(files={"readme.txt": "theirs\n"})
        clone.write({path: "my only copy\n", ".git/info/exclude": f"/{path}\n"})
        answer = family.close()
        assert (clone.path / path).read_text() == "my only copy\n"
        if not self.conflicts:
            assert answer["ACTION"] == "complete"
            assert path in answer["WARNING_1"]
            return
        assert path in answer["FAILURE_1"]
        follow(answer["REMEDY_1"])
        assert clone.read(path, "stash^3") == "my only copy\n"
        assert family.close()["CONFLICTS"] == "readme.txt"

    def test_where_the_base_adds_a_file(self, family):
        family.work()
        family.move_main()
        self.lands_and_keeps(family, "news.txt")

    def test_where_a_folder_has_moved_to(self, family):
        clone, original = family.clone["billing"], family.original["billing"]
        family.move_main(files={"old/a.txt": page(), "old/b.txt": page({1: "b"})})
        clone.git("pull", "-q", "local", "main")
        clone.git("config", "merge.directoryRenames", "true")
        clone.commit({"old/local.env": "an example\n"})
        original.git("mv", "old", "new")
        family.move_main()
        self.lands_and_keeps(family, "new/local.env")

    def test_where_a_submodules_parent_will_be(self, family):
        family.work()
        original = family.original["billing"]
        gitlink = f"160000,{original.id()},vendor/lib"
        original.git("update-index", "--add", "--cacheinfo", gitlink)
        original.git("commit", "-q", "-m", "Add a submodule")
        original.git("push", "-q", "origin", "main")
        (original.path / "vendor/lib").mkdir(parents=True)
        self.lands_and_keeps(family, "vendor")


class TestGitsOwnReason:
    def test_a_failing_signer_is_no_conflict_and_leaves_no_rebase_open(self, family):
        tip, clone = family.work(), family.clone["billing"]
        family.move_main()
        clone.git("config", "commit.gpgSign", "true")
        clone.git("config", "gpg.program", "false")
        failure = family.close()["FAILURE_1"]
        assert ("REBASE_FAILED" in failure, "sign" in failure) == (True, True)
        assert (clone.id(), clone.git("status", "--short")) == (tip, "")
        clone.git("config", "commit.gpgSign", "false")
        assert family.close()["ACTION"] == "complete"

    def test_a_failed_fast_forward(self, family):
        family.work()
        lock = family.original["billing"].path / ".git/index.lock"
        lock.touch()
        answer = family.close()
        assert "FAST_FORWARD_FAILED" in answer["FAILURE_1"]
        assert "index.lock" in answer["FAILURE_1"]
        lock.unlink()
        assert family.close()["ACTION"] == "complete"


def test_a_subject_that_looks_like_a_comment_survives_a_conflict(family):
    clone = family.clone["billing"]
    clone.commit({"book.txt": page({5: "ours"})}, "#12 Charge fees\n\n; and more")
    family.move_main(files={"book.txt": page({5: "theirs"})})
    assert family.close()["CONTEXT"] == "rebase_conflict"
    clone.write({"book.txt": page({5: "both"})})
    clone.git("add", "book.txt")
    assert family.close("conflict_resolved=yes")["ACTION"] == "complete"
    message = family.remote["billing"].git("log", "-1", "--format=%B")
    assert message == "#12 Charge fees\n\n; and more"


def test_a_conflict_on_a_branch_that_another_worktree_holds(family, tmp_path):
    family.work()
    family.move_main(files={"book.txt": page({5: "theirs"})})
    clone = family.clone["billing"].on("main")
    clone.git("worktree", "add", "-q", tmp_path / "aside", BRANCH)
    follow(family.close()["REMEDY_1"])
    assert family.close()["CONFLICTS"] == "book.txt"


def test_a_rejected_push_of_rebased_work_is_blocked_at_the_third_call(
    family, monkeypatch
):
    family.configure(step("tests", "true"))
    family.work()
    family.move_main()
    script(family.remote["billing"].path / "hooks/pre-receive", "cat; exit 1")
    actions = []
    for day in (1, 2, 3):  # so that the server quotes another commit each time
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2026-01-0{day}T12:00:00")
        actions.append(family.close()["ACTION"])
    assert actions == ["verify_recover", "verify_recover", "blocked"]


def test_a_close_is_not_blocked_while_someone_is_making_progress(family):
    family.configure(step("tests", "test", "!", "-e", "billing/fees.txt"))
    for attempt in range(4):
        family.clone["billing"].commit({"fees.txt": f"attempt {attempt}\n"})
        answer = family.close()
        assert answer["ACTION"] == "verify_recover"
        assert "tests has not passed" in answer["FAILURE_1"]
    assert [family.close()["ACTION"] for _ in range(2)] == ["verify_recover", "blocked"]


@pytest.mark.parametrize("name", ["fork.git", "elsewhere/billing.git"])
def test_nothing_is_pushed_to_a_push_url_that_is_another_repository(family, name):
    family.work()
    other = family.remote["billing"].clone(family.root / name, "--bare")
    family.original["billing"].git("remote", "set-url", "--push", "origin", other.path)
    answer = family.close()
    assert "PUSH_URL" in answer["FAILURE_1"]
    assert "EFFECT_1" not in answer  # that push URL may be there to keep pushes away
    follow(answer["CHOICE_1_2"].rpartition(": ")[2])
    assert family.close()["ACTION"] == "complete"
    assert not other.read("fees.txt")


def test_a_push_url_that_only_spells_the_repository_differently(family):
    family.work()
    url = family.remote["billing"].path.as_uri()
    family.original["billing"].git("remote", "set-url", "--push", "origin", url)
    assert family.close()["ACTION"] == "complete"


def test_an_idle_repo_is_asked_nothing_and_its_original_catches_up(tmp_path):
    family = Family(tmp_path, covers="12")
    family.configure(step("review", per_repo=True))
    family.work()
    family.move_remote("ledger")
    idle = family.clone["ledger"]
    idle.git("fetch", "-q", "origin", "main:main")
    idle.git("reset", "-q", "--hard", "main")
    assert family.close()["STEP"] == "review:billing"
    assert family.close("step_done=review:billing")["ACTION"] == "complete"
    assert family.has("elsewhere.txt", "ledger")


def test_a_fresh_worktree_of_a_slots_clone_lands_on_the_real_remote(family, tmp_path):
    family.clone["billing"].git(
        "worktree", "add", "-q", "-b", "fix", tmp_path / "aside"
    )
    Repository(tmp_path / "aside").commit({"fix.txt": "fix\n"})
    family.move_remote()
    assert Site(tmp_path / "aside").finish()["ACTION"] == "complete"
    assert family.has("fix.txt")


class TestUndoingOthersWork:
    @pytest.fixture
    def asked(self, family):
        """A squash by `reset --soft` after main has moved."""
        family.work()
        family.move_main(files={"rules.txt": page(EIGHT_RULES)})
        clone = family.clone["billing"]
        clone.git("fetch", "-q", "origin")
        clone.git("reset", "--soft", "origin/main")
        clone.git("commit", "-q", "-m", "Add fees")
        answer = family.close()
        assert (answer["CONTEXT"], answer["PATHS"]) == ("undoes_work", "rules.txt")
        assert not family.has("fees.txt")
        return answer

    def test_restoring_lands_both(self, family, asked):
        assert family.close(f"skip_step={asked['STEP']}")["ERROR"] == "invalid_skip"
        follow(asked["RESTORE"])
        assert family.close()["ACTION"] == "complete"
        assert (family.has("rules.txt"), family.has("fees.txt")) == (True, True)

    def test_a_confirmation_outlives_our_rebase_and_is_shown(self, family, asked):
        family.move_remote()
        assert "in rules.txt was confirmed" in follow(asked["CONFIRM"])
        assert (family.has("rules.txt"), family.has("fees.txt")) == (False, True)

    def test_a_conflict_settled_with_our_whole_file_is_asked_about(self, family):
        family.work()
        family.move_main(files={"book.txt": page({5: "theirs", **EIGHT_RULES})})
        assert family.close()["CONTEXT"] == "rebase_conflict"
        family.clone["billing"].git("checkout", "--theirs", "book.txt")
        family.clone["billing"].git("add", "book.txt")
        assert family.close("conflict_resolved=yes")["CONTEXT"] == "undoes_work"

    def test_removing_what_was_there_before_the_branch_began_is_not(self, family):
        family.clone["billing"].commit({"book.txt": None})
        family.move_main()
        assert family.close()["ACTION"] == "complete"


def test_a_rejected_push_leaves_the_repos_after_it_unlanded(tmp_path):
    family = Family(tmp_path, names=("app", "lib", "docs"), covers="12")
    family.configure('order = ["Lib", "other"]\n' + step("review"))
    for name in family.names:
        family.work(name)
    script(family.remote["app"].path / "hooks/pre-receive", "exit 1")
    first = family.close()
    assert [first[f"WILL_PUSH_{n}"] for n in (1, 2, 3)] == [
        f"{name} 2 origin main" for name in ("lib", "app", "docs")
    ]
    answer = family.finish(first)
    assert answer["LANDED_1"] == f"lib {family.remote['lib'].id('main')}"
    assert ("LANDED_2" in answer, answer["WILL_PUSH_2"][:4]) == (False, "docs")
    assert not family.has("fees.txt", "docs")
