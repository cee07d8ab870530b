"""The close rebases in staging, and leaves the checkout as git's own rebase would."""

import os

import pytest
from kit import BRANCH, Family, follow, page, script, step


@pytest.fixture
def family(tmp_path):
    return Family(tmp_path, names=("billing",))


@pytest.fixture
def clone(family):
    return family.clone["billing"]


def test_modes_links_attributes_and_a_sparse_checkout(family, clone):
    family.work()
    clone.git("sparse-checkout", "set", "tools")
    mate = family.colleague()
    script(mate.path / "tools/run", "true")
    (mate.path / "link").symlink_to("tools/run")
    mate.commit(
        {".gitattributes": "*.bat eol=crlf\n", "tools/a.bat": "a\n", "far/b": "b\n"}
    )
    mate.git("push", "-q")
    assert family.close()["ACTION"] == "complete"
    for repo in (clone, family.original["billing"]):
        assert os.access(repo.path / "link", os.X_OK)
        assert (repo.path / "tools/a.bat").read_bytes() == b"a\r\n"
        assert not repo.git("diff-files") + repo.git("status", "--porcelain")
    assert not (clone.path / "far").exists()


def test_a_replayed_commit_keeps_its_author_and_its_whole_message(family, clone):
    clone.write({"fees.txt": "fees\n"})
    clone.git("add", "-A")
    author = (
        "--author=Zoë O'Neil <zoe@example.invalid>",
        "--date=2020-02-02T02:02+0530",
    )
    clone.git("commit", "-qm", "#12 Fees\n\n# not a comment", *author)
    shown = ("log", "-1", "--format=%an %ae %aI %B")
    before = clone.git(*shown)
    family.move_main()
    assert family.close()["ACTION"] == "complete"
    assert family.remote["billing"].git(*shown) == before


def test_the_users_merge_driver_applies(family, clone):
    family.move_main(files={".gitattributes": "log merge=union\n", "log": "first\n"})
    clone.git("pull", "-q", "local", "main")
    clone.commit({"log": "first\nours\n"})
    family.move_main(files={"log": "first\ntheirs\n"})
    assert family.close()["ACTION"] == "complete"
    assert family.remote["billing"].read("log") == "first\ntheirs\nours\n"


class TestAConflict:
    @pytest.fixture(autouse=True)
    def stopped(self, family, clone):
        clone.commit({"book.txt": page({5: "ours"})}, "First")
        clone.commit({"readme.txt": "ours\n"}, "Second")
        self.tip = clone.commit({"fees.txt": "fees\n"}, "Third")
        family.move_main(files={"book.txt": page({5: "theirs"}), "readme.txt": None})
        assert family.close()["CONFLICTS"] == "book.txt"

    def settle(self, clone, files):
        clone.write(files)
        clone.git("add", *files)

    @pytest.mark.parametrize("by", ["us", "git"])
    def test_the_next_one_comes_in_its_turn(self, family, clone, by):
        self.settle(clone, {"book.txt": page({5: "both"})})
        if by == "git":
            clone.attempt("rebase", "--continue")
        assert family.close("conflict_resolved=yes")["CONFLICTS"] == "readme.txt"
        self.settle(clone, {"readme.txt": "ours\n"})
        if by == "git":
            clone.git("rebase", "--continue")
        assert family.close("conflict_resolved=yes")["ACTION"] == "complete"
        assert family.remote["billing"].subjects()[:3] == ["Third", "Second", "First"]

    def test_one_that_an_earlier_release_left_with_git_goes_on(self, family, clone):
        """That release ran `git rebase`, and put edited state files aside."""
        clone.git("rebase", "--abort")
        clone.attempt("rebase", "--merge", family.remote["billing"].id("main"))
        put_aside = {".git/landed-state-files-1/JOURNAL.md": "day 2\n"}
        clone.write({**put_aside, ".git/info/exclude": "JOURNAL.md\n"})
        self.settle(clone, {"book.txt": page({5: "both"})})
        assert family.close("conflict_resolved=yes")["CONFLICTS"] == "readme.txt"
        self.settle(clone, {"readme.txt": "ours\n"})
        answer = family.close("conflict_resolved=yes")
        assert answer["ACTION"] == "complete"
        assert family.remote["billing"].subjects()[:3] == ["Third", "Second", "First"]
        follow(answer["WARNING_1"].partition("; remedy: ")[2])
        assert (clone.path / "JOURNAL.md").read_text() == "day 2\n"
        assert family.verify(strict=True)

    def test_git_can_give_it_up(self, family, clone):
        clone.git("rebase", "--abort")
        assert (clone.id(), clone.git("branch", "--show-current")) == (self.tip, BRANCH)
        assert not clone.git("status", "--porcelain")

    def test_markers_that_were_staged_and_then_mended_do_not_land(self, family, clone):
        clone.git("add", "book.txt")
        clone.write({"book.txt": page({5: "both"})})
        answer = family.close("conflict_resolved=yes")
        assert "DIRTY" in answer["FAILURE_1"]
        assert not family.has("fees.txt")


def test_work_whose_tests_failed_after_the_rebase_can_be_amended(family, clone):
    family.configure(step("tests", "test", "!", "-e", "billing/bug.txt", required=True))
    clone.commit({"fees.txt": "fees\n", "bug.txt": "bug\n"})
    family.move_main()
    assert family.close()["ACTION"] == "verify_recover"
    clone.git("rm", "-q", "bug.txt")
    clone.git("commit", "-q", "--amend", "--no-edit")
    assert "ACTION=complete" in follow(family.close()["CONFIRM"])


def test_work_whose_tests_failed_after_the_rebase_can_be_mended(family, clone):
    family.configure(step("tests", "test", "!", "-e", "billing/bug.txt", required=True))
    clone.commit({"fees.txt": "fees\n", "bug.txt": "bug\n"})
    family.move_main()
    assert family.close()["ACTION"] == "verify_recover"
    clone.commit({"bug.txt": None})
    family.move_main()
    assert family.close()["ACTION"] == "complete"


def test_a_replay_that_takes_back_what_the_base_has_too_is_asked_about(family, clone):
    clone.commit({"book.txt": page({5: "the same"}), "tax.txt": "tax\n"}, "Try it")
    clone.commit({"book.txt": page(), "fees.txt": "fees\n"}, "Do without")
    family.move_main(files={"book.txt": page({5: "the same"})})
    answer = family.close()
    assert (answer["CONTEXT"], answer["PATHS"]) == ("undoes_work", "book.txt")
    follow(answer["RESTORE"])
    assert family.close()["ACTION"] == "complete"
    assert family.remote["billing"].read("book.txt") == page({5: "the same"})
