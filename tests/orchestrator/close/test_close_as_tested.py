"""What lands is whole, is what was tested, and has met each repo's own rules."""

import shutil

import pytest
from kit import Family, Repository, choice, follow, script, step

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")


def required(shell, name="tests"):
    return step(name, "sh", "-c", shell, per_repo=True, required=True)


def test_a_required_command_sees_the_work_and_nothing_else(family):
    family.configure(required("test -f fees.txt && test -f helper.txt"))
    family.work()
    clone = family.clone["billing"]
    clone.write({"helper.txt": "x\n", "cache": "x\n", ".git/info/exclude": "cache\n"})
    answer = family.close()
    assert "UNCOMMITTED" in answer["FAILURE_1"]
    assert not family.has("fees.txt")
    follow(choice(answer))
    clone.on("main")
    assert family.close()["ACTION"] == "complete"
    assert (clone.path / "cache").exists()


def test_no_repo_lands_until_every_repo_has_passed_after_its_rebase(tmp_path):
    family = Family(tmp_path, covers="12")
    family.configure(required("test ! -f fees.txt -o ! -f no-fees.txt"))
    family.work("billing")
    family.work("ledger")
    family.move_main("ledger", {"no-fees.txt": "\n"})
    assert "tests:ledger has not passed" in family.close()["FAILURE_1"]
    assert not family.has("fees.txt", "billing")


def test_a_base_that_moves_during_the_tests_means_testing_again(family, tmp_path):
    mate, seen = family.colleague(), tmp_path / "seen"
    mate.commit({"elsewhere.txt": "x\n"})
    tests = script(tmp_path / "tests", f"ls >> {seen}; git -C {mate.path} push -q")
    family.configure(step("tests", tests, per_repo=True, required=True))
    family.work()
    assert family.close()["ACTION"] == "complete"
    assert "elsewhere.txt" in seen.read_text()


@pytest.mark.parametrize(("news", "action"), [("news", "complete"), ("veto", "review")])
def test_a_clean_rebase_repeats_a_judgments_check_but_not_the_question(
    family, news, action
):
    check = ["test", "!", "-f", "veto"]
    family.configure(step("review", required=True, per_repo=True, check=check))
    family.work()
    family.move_main(files={news: "x\n"})
    family.close()
    assert family.close("step_done=review:billing")["ACTION"].startswith(action)


class TestARepoWithItsOwnConfig:
    @pytest.fixture
    def family(self, tmp_path):
        return Family(tmp_path, covers="12")

    def give_ledger(self, family, toml):
        family.move_main("ledger", {"landed.toml": toml})
        family.clone["ledger"].git("pull", "-q", "local", "main")
        family.work("ledger")

    def test_its_required_steps_hold_whatever_else_has_their_name(self, family):
        self.give_ledger(family, step("optional") + required("test -f fixed"))
        family.configure(required("true"))
        family.clone["ledger"].commit({"landed.toml": ""})
        assert "tests@own:ledger has not passed" in family.close()["FAILURE_1"]
        family.move_main("ledger", {"landed.toml": ""})
        still = family.close()["FAILURE_1"]  # as they were pinned
        assert "tests@own:ledger has not passed" in still
        family.clone["ledger"].commit({"fixed": "x\n"})
        assert family.close()["ACTION"] == "complete"

    def test_it_can_ask_for_a_pull_request_while_another_is_pushed(self, family):
        self.give_ledger(family, 'land = "pr"\n')
        family.work("billing")
        answer = family.close()
        assert (answer["ACTION"], answer["REPOS"]) == ("await_merge:ledger", "ledger")
        assert answer["LANDED_1"].startswith("billing ")


class TestSubmodules:
    @pytest.fixture
    def lib(self, family, tmp_path):
        """The bare remote of a submodule, which the original and the clone have."""
        lib = Repository.start(tmp_path / "lib").clone(tmp_path / "lib.git", "--bare")
        original, clone = family.original["billing"], family.clone["billing"]
        lib.git("config", "--global", "protocol.file.allow", "always")
        original.git("submodule", "add", "-q", lib.path, "lib")
        family.move_main()
        clone.git("pull", "-q", "local", "main:main")
        clone.git("submodule", "update", "-q", "--init")
        return lib

    def test_a_commit_that_was_never_pushed_stops_the_landing(self, family, lib):
        clone, before = family.clone["billing"], family.remote["billing"].id("main")
        Repository(clone.path / "lib").on("main").commit({"new.txt": "x\n"})
        clone.commit()
        answer = family.close()
        assert "NOT_WHOLE" in answer["FAILURE_1"]
        assert family.remote["billing"].id("main") == before
        Repository(clone.path / "lib").git("push", "-q", "origin", "main")
        assert family.close()["ACTION"] == "complete"

    def test_one_that_lags_is_not_in_the_way_and_is_tested_as_recorded(
        self, family, lib
    ):
        mate = family.colleague()
        mate.git("submodule", "update", "-q", "--init")
        family.configure(required("test -f lib/$(cat wanted 2>&- || echo book.txt)"))
        for name in ("first", "second"):
            inside = Repository(mate.path / "lib").on("main")
            inside.commit({name: "x\n"})
            inside.git("push", "-q")
            mate.git("pull", "-q", "--no-recurse-submodules")
            mate.commit({"wanted": name})
            mate.git("push", "-q")
            clone = family.clone["billing"]
            clone.write({f"{name}-work.txt": "x\n"})
            clone.git("add", f"{name}-work.txt")
            clone.git("commit", "-qm", name)
            assert family.close()["ACTION"] == "complete"
        assert family.remote["billing"].id("main:lib") == lib.id("main")


@needs_lfs
class TestLfs:
    @pytest.fixture
    def clone(self, family):
        clone = family.clone["billing"]
        clone.git("lfs", "install", "--local")
        clone.git("lfs", "track", "*.bin")
        clone.commit({"model.bin": "first weights"})
        clone.commit({"model.bin": "weights"})
        return clone

    def test_the_remote_and_the_original_get_the_content(self, family, clone):
        assert family.close()["ACTION"] == "complete"
        original = family.original["billing"]
        assert (original.path / "model.bin").read_text() == "weights"
        assert original.git("status", "--short") == ""
        clone.git("lfs", "install", "--skip-repo")
        fresh = family.colleague()
        assert (fresh.path / "model.bin").read_text() == "weights"
        fresh.git("checkout", "-q", "HEAD~1")
        assert (fresh.path / "model.bin").read_text() == "first weights"

    def test_a_pointer_to_nothing_is_not_pushed(self, family, clone):
        pointer = clone.read("model.bin", "HEAD").replace("size 7", "size 9")
        name = pointer.split("sha256:")[1][:64]
        clone.commit({"lost.bin": pointer.replace(name, name[::-1])})
        assert "NOT_WHOLE" in family.close()["FAILURE_1"]
        assert not family.remote["billing"].read("lost.bin")
