"""With no option set, nothing untested completes, and nothing unmeant is published."""

import json
import os
import subprocess

import pytest
from forge import Forge
from kit import Repository, Site, choice, follow, in_a_terminal, run, script, step
from pruning import Desk, prune

from landed.verify.config import config
from landed.verify.remote import urls

TESTS = step("tests", "test", "!", "-e", "bug.txt", per_repo=True)


@pytest.fixture
def forge(tmp_path):
    forge = Forge(tmp_path)
    forge.mate_pushes({"landed.toml": "attempts = 1\n" + TESTS})
    forge.me.git("pull", "-q")
    return forge


def close(repo, *words):
    return Site(repo.path).close(*words)


def test_a_command_is_required_unless_it_is_optional_or_selected():
    text = step("pick", selects=["chosen"]) + step("chosen", "true")
    text += step("usual", "true") + step("optional", "true", required=False)
    steps = config.parse(text, "the test").steps
    assert [each.name for each in steps if each.required] == ["usual"]
    assert config.parse(config.as_text({}, steps), "the test").steps == steps


class TestWorkThatWasPushedByHand:
    @pytest.mark.parametrize("branch", ["main", "work"])
    def test_it_is_tested_on_the_bases_tip_and_gets_a_receipt(self, forge, branch):
        forge.me.on(branch).commit({"fees.txt": "fees\n"})
        forge.me.git("push", "-q", "origin", "HEAD:main")
        forge.mate.git("pull", "-q")
        forge.mate_pushes({"bug.txt": "bug\n"})
        forge.me.git("pull", "-q", "origin", "main")
        assert "untested" in close(forge.me)["REMEDY_1"]
        assert Site(forge.me.path).verify().exit_code == 1

        forge.mate_pushes({"bug.txt": None})
        assert close(forge.me)["ACTION"] == "complete"
        assert forge.landed("receipt", "origin/main~2").returncode == 0

    def test_a_pull_does_not_hide_that_it_was_reverted(self, forge):
        forge.me.on("work").commit({"fees.txt": "fees\n"})
        forge.me.git("push", "-q", "origin", "HEAD:main")
        forge.mate.git("pull", "-q")
        forge.mate_pushes({"fees.txt": None})
        forge.me.git("pull", "-q", "origin", "main")
        assert forge.landed("check", "work").stdout.startswith("reverted")

    def test_resetting_the_branch_afterwards_does_not_hide_it(self, forge):
        forge.me.on("work").commit({"bug.txt": "bug\n"})
        forge.me.git("push", "-q", "origin", "HEAD:main")
        forge.me.git("switch", "-q", "-c", "afresh", "origin/main")
        assert "tests" in close(forge.me)["FAILURE_1"]


class TestTheBasesFileRules:
    def test_an_older_branch_is_not_held_to_a_rule_that_has_gone(self, forge):
        forge.me.on("work").commit({"bug.txt": "a report of a bug\n"})
        forge.mate_pushes({"landed.toml": "step = []\n"})
        assert close(forge.me)["ACTION"] == "complete"

    def test_an_open_close_adopts_a_rule_that_a_person_has_mended(self, forge):
        forge.me.on("work").commit({"bug.txt": "a report of a bug\n"})
        assert "tests:me has not passed" in close(forge.me)["FAILURE_1"]
        forge.mate_pushes({"landed.toml": step("checks", "true")})
        assert "tests:me has not passed" in close(forge.me)["FAILURE_1"]
        assert close(forge.me, "reconfigure=yes")["ACTION"] == "complete"

    def test_the_branch_can_add_a_step_and_drop_none(self, forge):
        looser = "remote = false\n" + step("notes")
        forge.me.on("work").commit({"landed.toml": looser, "bug.txt": "bug\n"})
        answer = close(forge.me)
        assert answer["STEP"] == "notes" and "passed over" in answer["WARNING_1"]
        assert "tests" in close(forge.me, "step_done=notes")["FAILURE_1"]

    def test_a_first_file_cannot_make_its_branch_the_base(self, tmp_path):
        forge = Forge(tmp_path)
        forge.offer({"landed.toml": 'base = "work"\nstep = []\n'})
        assert "the work's own branch" in close(forge.me)["FAILURE_1"]
        assert forge.check().verdict == "unknown"

    def test_a_file_above_counts_only_if_it_is_the_same_users(self, repo):
        file = repo.path.parent / "landed.toml"
        file.write_text(step("family"))
        repo.on("work").commit({"fees.txt": "fees\n"})
        assert "ask for family" in close(repo, "dry_run=yes").values()
        if os.geteuid() == 0:
            os.chown(file, 1, 1)
            answer = close(repo, "dry_run=yes")
            assert answer["ACTION"] == "dry_run"
            assert "ask for family" not in answer.values()


class TestFirstRemedies:
    def test_files_are_listed_and_a_missing_one_can_be_brought_back(self, forge):
        forge.me.on("work").commit({"fees.txt": "fees\n"})
        forge.me.write({".env": "KEY\n", "book.txt": "edited\n", "readme.txt": None})
        answer = close(forge.me)
        assert "EFFECT_1" not in answer
        listed = "changed: book.txt, and deleted: readme.txt, and new: .env"
        assert answer["REMEDY_1"].endswith(listed)
        follow(choice(answer, 2))
        assert (forge.me.path / "readme.txt").exists()

    @pytest.mark.parametrize("land", ["", 'land = "push"\n'])
    def test_pushed_work_is_closed_only_if_a_config_says_how(self, forge, land):
        forge.mate_pushes({"landed.toml": land + TESTS})
        forge.me.git("pull", "-q")
        forge.offer({"fees.txt": "fees\n"})
        forge.me.commit({"more.txt": "not pushed yet\n"})
        assert bool(forge.check().remedies[0].commands) == bool(land)
        assert forge.check().remedies[-1].effect == "publishes"

    def test_work_that_was_given_up_is_not_landed(self, forge):
        forge.me.on("work").commit({"fees.txt": "fees\n"})
        forge.landed("drop", "work", "--reason", "no use")
        assert forge.check().cure.startswith("it was given up")


def test_a_close_of_nothing_does_not_complete_beside_a_stash(forge):
    forge.me.on("work").write({"book.txt": "an hour of work\n"})
    assert "UNCOMMITTED" in close(forge.me)["FAILURE_1"]
    forge.me.git("stash", "-q")
    assert "work elsewhere" in close(forge.me)["FAILURE_1"]
    forge.me.git("stash", "pop", "-q")
    forge.me.commit()
    assert close(forge.me)["ACTION"] == "complete"


def test_an_offline_audit_goes_by_what_was_last_fetched(forge):
    forge.me.on("work").commit({"fees.txt": "fees\n"})
    forge.me.squash()

    def states():
        return {
            r["branch"]: r["state"] for r in forge.ask("audit", "--offline")["branches"]
        }

    assert states() == {"main": "only_here", "work": "only_here"}
    forge.me.git("push", "-q")
    assert states() == {"main": "landed", "work": "landed"}


def test_a_pull_request_that_was_merged_into_a_release_branch_is_not_awaited(forge):
    forge.mate_pushes({"landed.toml": 'land = "pr"\nstep = []\n'})
    forge.me.on("work").commit({"fees.txt": "fees\n"})
    assert close(forge.me)["WAITING"] == "yes"
    forge.remote.git("branch", "release/1.x", "work")
    assert "MERGED_ELSEWHERE" in close(forge.me)["FAILURE_1"]


class TestFilters:
    @pytest.fixture
    def original(self, forge):
        """Its filter needs a key from its git folder, as git-crypt does."""
        rot = 'test -e "$(git rev-parse --git-dir)/crypt/key" && tr a-z n-za-m'
        forge.me.write({".git/crypt/key": "key\n"})
        forge.me.git("config", "filter.crypt.clean", rot)
        forge.me.git("config", "filter.crypt.smudge", rot)
        forge.me.commit({".gitattributes": "*.key filter=crypt\n", "old.key": "old\n"})
        forge.me.git("push", "-q")
        return forge.me

    def slot(self, original):
        made = run("landed", "slot", "new", original.path, "--branch", "work")
        return Repository(f"{made.stdout.strip()}/me"), made.stderr

    def test_a_slot_encrypts_as_its_original_does(self, forge, original):
        clone, warnings = self.slot(original)
        assert not warnings and (clone.path / "old.key").read_text() == "old\n"
        clone.commit({"new.key": "password\n"})
        assert close(clone)["ACTION"] == "complete"
        assert forge.remote.read("new.key") == "cnffjbeq\n"

    @pytest.mark.parametrize("defect", ["fails", "is not defined"])
    def test_a_filter_that_cannot_work_stops_the_push(self, forge, original, defect):
        if defect == "fails":
            script(original.path / ".git/encrypt", "tr a-z n-za-m")
            original.git("config", "filter.crypt.clean", ".git/encrypt")
        clone, warnings = self.slot(original)
        assert ("does not work" in warnings) == (defect == "fails")
        if defect == "is not defined":
            clone.git("config", "--remove-section", "filter.crypt")
        clone.write({"new.key": "password\n"})
        clone.git("add", "new.key")
        clone.git("commit", "-qm", "Add a key")
        clone.git("update-index", "--skip-worktree", "old.key")
        assert "UNFILTERED" in close(clone)["FAILURE_1"]
        assert not forge.remote.read("new.key")

    def test_a_filter_that_lacks_its_key_and_says_nothing(self, forge, original):
        original.write({".git/secret": "key\n"})
        quiet = "if test -e .git/secret; then tr a-z n-za-m; else cat; fi"
        original.git("config", "filter.crypt.clean", quiet)
        original.git("config", "filter.crypt.smudge", quiet)
        clone, warnings = self.slot(original)
        assert "works otherwise" in warnings
        clone.commit({"new.key": "password\n"})
        assert "UNFILTERED" in close(clone)["FAILURE_1"]

    def test_converting_it_in_a_later_commit_is_not_enough(self, forge, original):
        clone, _ = self.slot(original)
        clone.write({"new.key": "password\n"})
        clone.git("-c", "filter.crypt.clean=cat", "add", "new.key")
        clone.git("-c", "filter.crypt.clean=cat", "commit", "-qm", "Add a key")
        clone.git("add", "--renormalize", ".")
        clone.git("commit", "-qm", "Encrypt it")
        assert "UNFILTERED" in close(clone)["FAILURE_1"]


class TestNothingElseIsPublished:
    def test_my_own_commit_that_i_purged_from_main(self, forge):
        forge.me.commit({"password.txt": "password\n"})
        forge.me.git("push", "-q")
        forge.me.git("push", "-q", "--force", "origin", "main~:main")
        forge.me.commit({"fees.txt": "fees\n"})
        assert close(forge.me)["ACTION"] == "complete"
        assert forge.remote.read("fees.txt") and not forge.remote.read("password.txt")

    def test_the_branch_of_a_close_that_is_still_open(self, forge):
        forge.me.on("first").commit({"first.txt": "first\n"})
        forge.me.write({"stray.txt": "stray\n"})
        assert "UNCOMMITTED" in close(forge.me)["FAILURE_1"]
        (forge.me.path / "stray.txt").unlink()
        forge.me.on("main").on("second").commit({"second.txt": "second\n"})
        follow(forge.check("second").cure)
        assert forge.remote.read("second.txt") and not forge.remote.read("first.txt")

    def test_commits_that_were_kept_private(self, forge):
        forge.me.on("private/main-1234567890").commit({"diary.txt": "diary\n"})
        finding = forge.check("HEAD")
        assert (finding.verdict, finding.remedies[0].commands) == ("not_landed", ())

    def test_work_on_a_base_that_only_its_own_file_names(self, forge):
        forge.remote.git("branch", "develop", "main")
        forge.me.on("work").commit({"landed.toml": 'base = "develop"\n' + TESTS})
        assert "only this checkout's" in close(forge.me)["FAILURE_1"]
        assert forge.remote.id("develop") == forge.remote.id("main")


class TestPruning:
    def test_a_worktree_in_which_a_file_is_being_written_stays(self, tmp_path):
        desk = Desk(tmp_path)
        desk.branch("work", "landed")
        desk.git("worktree", "add", "-q", tmp_path / "tree", "work")
        with open(next((tmp_path / "tree").glob("*.txt")), "a"):
            assert "is working in it" in prune(desk.path).spared[0].why

    def test_a_worktree_in_which_something_runs_stays(self, tmp_path):
        desk = Desk(tmp_path)
        desk.branch("work", "landed")
        desk.git("worktree", "add", "-q", tmp_path / "tree", "work")
        with subprocess.Popen(["cat"], cwd=tmp_path / "tree", stdin=subprocess.PIPE):
            assert "is working in it" in prune(desk.path).spared[0].why
        prune(desk.path)
        assert not (tmp_path / "tree").exists()

    def test_a_worktree_that_was_only_made_from_landed_work_stays(self, tmp_path):
        desk = Desk(tmp_path)
        desk.branch("work", "landed")
        desk.git("worktree", "add", "-q", "-b", "next", tmp_path / "tree", "work")
        result = prune(desk.path)
        assert (result.unknown, result.failed) == ([], [])
        assert (tmp_path / "tree").exists()

    def test_a_remote_branch_stays_while_another_is_stacked_on_it(self, forge):
        forge.offer({"fees.txt": "fees\n"}, "lower")
        forge.offer({"report.txt": "report\n"}, "upper")
        forge.me.squash("lower")
        forge.me.git("push", "-q")
        (spared,) = prune(forge.me.path, remote=True).spared
        assert spared.why.startswith("upper is stacked on it")
        assert forge.remote.read("fees.txt", "lower")


@pytest.mark.parametrize(
    ("event", "is_sent_back"),
    [
        ({"hook_event_name": "SubagentStop", "agent_type": ""}, False),
        ({"background_tasks": [{"type": "subagent", "status": "running"}]}, False),
        ({"background_tasks": [{"type": "shell", "status": "running"}]}, True),
    ],
)
def test_an_agent_that_only_pauses_is_not_told_to_end_a_step(repo, event, is_sent_back):
    repo.on("work").commit({"fees.txt": "fees\n"})
    assert close(repo)["STEP"].startswith("review")
    event = {"hook_event_name": "Stop", "cwd": str(repo.path), **event}
    said = run("landed-hook", "stop", stdin=json.dumps(event)).stdout
    assert ("block" in said, "step_done" in said) == (is_sent_back, False)


def test_a_terminal_shows_a_prompt_as_it_was_written(repo):
    prompt = "TODO: read NEXT; ask a person."
    repo.commit({"landed.toml": f'[[step]]\nname = "review"\nprompt = "{prompt}"\n'})
    assert prompt in in_a_terminal("landed", "close", repo.path)


@pytest.mark.parametrize(
    ("other", "is_the_same"),
    [("https://other.invalid/acme/app", False), ("https://forge.lan/acme/app", True)],
)
def test_a_host_without_a_dot_is_not_every_host(other, is_the_same):
    assert urls.is_same_repository(None, "https://forge/acme/app", other) == is_the_same
