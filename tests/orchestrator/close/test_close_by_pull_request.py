"""Closing through pull requests, and onto release branches."""

import pytest
from kit import BRANCH, Family, Site, follow, page, run, script, step

RELEASE = "release/1.x"


def review(family, files, branch=BRANCH):
    """A reviewer adds a commit to the pull request."""
    reviewer = family.colleague().on(branch)
    reviewer.commit(files)
    reviewer.git("push", "-q")


def merge(family, branch=BRANCH, number=5, how="--squash"):
    """As a forge does it, which also deletes the branch."""
    forge = family.colleague()
    if number:
        forge.git("push", "-q", "origin", f"origin/{branch}:refs/pull/{number}/head")
    forge.git("merge", "-q", how, "--no-commit", f"origin/{branch}")
    forge.commit(message=f"Late fees (#{number})")
    forge.git("push", "-q", "origin", "main", f":{branch}")


def branches(repo):
    return repo.git("branch", "--format=%(refname:short)").split()


class TestAnOpenPullRequest:
    @pytest.fixture
    def family(self, tmp_path):
        family = Family(tmp_path, names=("billing",))
        family.configure('land = "pr"\nstep = []\n')
        family.work()
        assert family.close()["ACTION"] == "await_merge:billing"
        return family

    def test_it_waits_however_often_it_is_asked_and_whoever_adds_to_it(self, family):
        review(family, {"book.txt": page({5: "Charge the fee."})})
        for _ in range(4):
            answer = family.close()
            assert answer["ACTION"] == "await_merge:billing"
            assert answer["WAITING"] == "yes"
            assert "WILL_PUSH_1" not in answer
        assert 'WAITING = "yes"' in (family.path / ".close-progress").read_text()
        merge(family)
        assert "ACTION=complete" in follow(answer["NEXT"])
        assert branches(family.remote["billing"]) == ["main"]

    def test_a_rebase_is_pushed_and_dropping_a_commit_is_confirmed_first(self, family):
        clone, remote = family.clone["billing"], family.remote["billing"]
        family.move_main()
        clone.git("pull", "-q", "--rebase", "local", "main")
        assert family.close()["WAITING"] == "yes"
        assert remote.id(BRANCH) == clone.id()
        clone.git("reset", "-q", "--hard", "HEAD~1")
        answer = family.close()
        assert answer["CONTEXT"] == "work_dropped"
        assert remote.id(f"{BRANCH}~1") == clone.id()
        follow(answer["CONFIRM"])
        assert remote.id(BRANCH) == clone.id()

    def test_a_reviewers_commit_is_never_replaced(self, family):
        review(family, {"theirs.txt": "x\n"})
        family.clone["billing"].commit({"more.txt": "x\n"})
        answer = family.close()
        assert "DIVERGED_BRANCH" in answer["FAILURE_1"]
        assert answer["CHOICE_1_1"].startswith("discards: ")
        assert "WAITING=yes" in follow(answer["REMEDY_1"])
        assert family.remote["billing"].read("theirs.txt", BRANCH)
        assert family.remote["billing"].read("more.txt", BRANCH)

    @pytest.mark.parametrize("how", ["--squash", "--no-ff"])
    def test_late_commits_go_to_new_branches_without_what_was_removed(
        self, family, how
    ):
        clone, remote = family.clone["billing"], family.remote["billing"]
        review(family, {"fees.txt": None})
        merge(family, how=how)
        clone.commit({"late.txt": "x\n"})
        assert family.close()["BRANCH"] == f"{BRANCH}-2"
        assert remote.id(f"{BRANCH}-2~1") == remote.id("main")
        assert remote.git("diff", "--name-only", "main", f"{BRANCH}-2") == "late.txt"
        merge(family, f"{BRANCH}-2", 6)
        assert family.close()["ACTION"] == "complete"
        clone.commit({"later.txt": "x\n"})
        assert family.close()["WAITING"] == "yes"
        assert branches(remote) == [f"{BRANCH}-3", "main"]

    def test_one_merged_with_edits_that_cannot_be_proved_is_not_pushed_again(
        self, family
    ):
        review(family, {"book.txt": page({5: "Charge the fee."})})
        merge(family, number=0)
        assert "MERGED_WITH_EDITS" in family.close()["FAILURE_1"]
        assert branches(family.remote["billing"]) == ["main"]


def test_every_repo_is_pushed_before_the_first_wait(tmp_path):
    family = Family(tmp_path, covers="12")
    family.configure('land = "pr"\n' + step("review"))
    tips = [family.work(name) for name in family.names]
    first = family.close()
    assert first["WILL_PUSH_2"] == f"ledger 2 origin {BRANCH}"
    assert family.finish(first)["REPOS"] == "billing,ledger"
    assert [family.remote[name].id(BRANCH) for name in family.names] == tips
    merge(family)
    assert family.close()["REPOS"] == "ledger"


def test_waiting_for_one_repo_does_not_hide_that_another_was_not_pushed(tmp_path):
    family = Family(tmp_path, covers="12")
    family.configure('land = "pr"\nstep = []\n')
    for name in family.names:
        family.work(name)
    script(family.remote["ledger"].path / "hooks/pre-receive", "exit 1")
    assert family.close()["FAILURE_1"].startswith("push:ledger")


def test_a_push_url_can_be_the_fork(family):
    fork = family.remote["billing"].clone(family.root / "fork.git", "--bare")
    family.original["billing"].git("remote", "set-url", "--push", "origin", fork.path)
    family.configure('land = "pr"\nstep = []\n')
    tip = family.work()
    assert (family.close()["WAITING"], fork.id(BRANCH)) == ("yes", tip)


class TestReleaseBranches:
    def cut(self, family, own_commit=True):
        """Only the remote has the release branch."""
        mate = family.colleague().on(RELEASE)
        if own_commit:
            mate.commit({"VERSION": "1.0\n"})
        mate.git("push", "-q", "origin", RELEASE)
        family.move_main(files={"feature.txt": "only for main\n"})

    def fork_from_the_release(self, family):
        clone = family.clone["billing"]
        clone.git("fetch", "-q", "origin", "main:main", RELEASE)
        clone.on("main").git("branch", "-D", BRANCH)
        clone.git("switch", "-q", "--no-track", "-c", BRANCH, f"origin/{RELEASE}")
        family.work()

    def assert_only_on_the_release(self, family):
        remote = family.remote["billing"]
        assert remote.read("fees.txt", RELEASE)
        assert not remote.read("fees.txt")
        assert not remote.read("feature.txt", RELEASE)

    def test_a_branch_from_a_release_is_refused_and_then_lands_there(self, family):
        self.cut(family)
        self.fork_from_the_release(family)
        family.configure('base = "main"\n' + step("review"))
        answer = family.close()
        assert "WRONG_BASE" in answer["FAILURE_1"]
        assert f"WILL_PUSH_1=billing 2 origin {RELEASE}\n" in follow(answer["REMEDY_1"])
        (family.path / ".close-progress").unlink()
        answer = family.finish()
        assert f"made {RELEASE} the base" in answer["WARNING_1"]
        assert "base-changed" in family.events()
        self.assert_only_on_the_release(family)
        assert family.close()["ACTION"] == "complete"

    def test_or_it_lands_on_the_base_after_a_rebase_by_hand(self, family):
        self.cut(family)
        self.fork_from_the_release(family)
        assert "WRONG_BASE" in family.close("dry_run=yes")["WOULD_1"]
        assert "WRONG_BASE" in family.close()["FAILURE_1"]
        family.clone["billing"].git(
            "rebase", "-q", "--onto", "main", f"origin/{RELEASE}"
        )
        assert family.close()["ACTION"] == "complete"
        assert (family.has("fees.txt"), family.has("VERSION")) == (True, False)

    def test_commits_on_the_old_base_stay_there_and_are_warned_of(self, family):
        self.cut(family)
        self.fork_from_the_release(family)
        family.clone["billing"].on("main").commit({"other.txt": "x\n"})
        said = follow(family.close()["REMEDY_1"])
        assert "ACTION=complete" in said
        assert "another branch, main" in said
        self.assert_only_on_the_release(family)

    def test_into_can_open_a_close_on_a_release_with_no_commits_of_its_own(
        self, family
    ):
        self.cut(family, own_commit=False)
        self.fork_from_the_release(family)
        assert family.close(f"into={RELEASE}")["ACTION"] == "complete"
        self.assert_only_on_the_release(family)

    @pytest.mark.parametrize("own_commit", [False, True])
    def test_work_from_the_base_cannot_choose_another(self, family, own_commit):
        self.cut(family, own_commit)
        family.work()
        assert family.close(f"into={RELEASE}")["ERROR"] == "invalid_into"
        assert f"did you mean {RELEASE}" in family.close("into=release/1.y")["REASON"]
        assert family.close("into=main")["ACTION"] == "complete"

    def test_next_keeps_the_release_until_it_is_pinned(self, family):
        self.cut(family, own_commit=False)
        self.fork_from_the_release(family)
        remote = family.remote["billing"].path
        away = remote.rename(remote.with_name("away"))
        unreachable = family.close(f"into={RELEASE}")
        away.rename(remote)
        rehearsed = family.close(f"into={RELEASE}", "dry_run=yes")
        refused = family.close(f"into={RELEASE}", "colour=red")
        assert unreachable["NEXT"] == rehearsed["NEXT"] == refused["NEXT"]
        assert "ACTION=complete" in follow(refused["NEXT"])
        self.assert_only_on_the_release(family)

    @pytest.mark.parametrize(
        "words", [["into=release/1.y"], ["mode=synk"], ["dry_run=yes", "colour=red"]]
    )
    def test_next_of_a_refusal_opens_no_close_on_other_terms(self, family, words):
        self.cut(family)
        family.work()
        said = run("sh", "-c", family.close(*words)["NEXT"], cwd=family.path).stdout
        assert said.startswith(("ACTION=error", "ACTION=dry_run"))
        assert "internal error" not in said
        assert not family.has("fees.txt")
        assert not family.remote["billing"].read("fees.txt")

    def test_a_detached_head_gets_a_branch_and_then_lands_on_the_release(self, family):
        self.cut(family, own_commit=False)
        mine = family.colleague()
        mine.git("switch", "-q", "--detach", f"origin/{RELEASE}")
        mine.commit({"fees.txt": "fees\n", "landed.toml": "step = []\n"})
        answer = Site(mine.path).close(f"into={RELEASE}")
        assert "DETACHED" in answer["FAILURE_1"]
        follow(answer["REMEDY_1"])
        assert "ACTION=complete" in follow(answer["NEXT"])
        assert family.remote["billing"].read("fees.txt", RELEASE)
        assert not family.has("fees.txt")

    @pytest.mark.parametrize("merged_in", ["main", "its own earlier tip"])
    def test_a_branch_with_both_histories_takes_a_person(self, family, merged_in):
        self.cut(family)
        self.fork_from_the_release(family)
        clone = family.clone["billing"]
        other = clone.id("main" if merged_in == "main" else BRANCH)
        if merged_in != "main":
            clone.git("reset", "-q", "--hard", "main")
        clone.git("merge", "-q", "--no-ff", "--no-edit", other)
        answer = family.close()
        assert "WRONG_BASE" in answer["FAILURE_1"]
        assert answer["REMEDY_1"].startswith("a person has to say")
        assert not family.remote["billing"].read("VERSION")

    def test_a_release_branch_itself_can_be_closed(self, family):
        self.cut(family)
        site = Site(family.colleague().on(RELEASE).path)
        follow(site.finish()["CONFIRM"])
        assert site.finish()["ACTION"] == "complete"
        assert family.remote["billing"].read("VERSION")

    def test_the_base_is_pinned_with_the_close(self, family):
        self.cut(family)
        family.configure(step("review"))
        family.work()
        family.close()
        family.remote["billing"].git("symbolic-ref", "HEAD", f"refs/heads/{RELEASE}")
        assert family.finish()["ACTION"] == "complete"
        assert not family.remote["billing"].read("fees.txt", RELEASE)
