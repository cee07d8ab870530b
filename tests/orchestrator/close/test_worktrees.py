"""A linked worktree is closed under its repository's name, and on a branch."""

import pytest
from kit import Family, Repository, Site, contents, step

from landed.verify.slot import slot


@pytest.fixture
def family(tmp_path):
    family = Family(tmp_path, names=("billing",))
    tests = step("tests", "test", "-e", "../billing/fees.txt", per_repo=True)
    family.move_main(files={"landed.toml": step("review", per_repo=True) + tests})
    return family


def add_worktree(family, folder, *flags):
    path = family.root / "trees" / folder
    family.original["billing"].git("worktree", "add", "-q", *flags, path)
    return Repository(path), Site(path)


def test_its_steps_are_named_after_the_repository(family):
    tree, site = add_worktree(family, "task")
    tree.commit({"fees.txt": "fees\n"})
    assert site.close()["STEP"] == "review:billing"
    assert site.close("step_done=review:billing")["ACTION"] == "complete"


def test_a_worktree_of_a_bare_repository_goes_without_the_suffix(family):
    path = family.root / "task"
    family.remote["billing"].git("worktree", "add", "-q", path)
    assert list(slot.Slot(path).repos) == ["billing"]


def test_a_close_that_was_begun_under_the_folders_name_goes_on(family, monkeypatch):
    tree, site = add_worktree(family, "task")
    tree.commit({"fees.txt": "fees\n"})
    with monkeypatch.context() as as_before:
        as_before.setattr(slot, "repository_name", lambda repo: repo.path.name)
        assert site.close()["STEP"] == "review:task"
    assert site.close("step_done=review:task")["ACTION"] == "complete"
    assert site.verify()
    assert site.close()["ACTION"] == "complete"
    tree.commit({"more.txt": "more\n"})
    assert site.close()["STEP"] == "review:billing"


@pytest.mark.parametrize("has_base_moved", [False, True])
def test_detached_commits_get_a_branch_before_their_review(family, has_base_moved):
    tree, site = add_worktree(family, "codex", "--detach")
    start = tree.id()
    tree.commit({"fees.txt": "fees\n"})
    tip = tree.commit({"rates.txt": "rates\n"})
    if has_base_moved:
        family.move_main()
    answer = site.close()
    assert answer["DIFF_RANGE"] == f"{start}..{tip}"
    assert tree.git("branch", "--show-current") == "codex"
    answer = site.finish(answer)
    assert answer["ACTION"] == "complete"
    assert family.remote["billing"].id("main") in answer["LANDED_1"]


@pytest.mark.parametrize(
    ("folder", "branch"),
    [("taken", "taken-2"), ("develop", "work-develop"), ("-a b..c.lock", "a-b-c")],
)
def test_the_branch_gets_a_name_that_is_valid_and_free(family, folder, branch):
    family.original["billing"].git("branch", "taken/earlier")
    tree, site = add_worktree(family, folder, "--detach")
    tree.commit({"fees.txt": "fees\n"})
    assert site.finish()["ACTION"] == "complete"
    assert tree.git("branch", "--show-current") == branch


def test_a_dry_run_and_a_refused_call_make_no_branch(family):
    tree, site = add_worktree(family, "codex", "--detach")
    tree.commit({"fees.txt": "fees\n"})
    before = contents(family.original["billing"].path)
    said = " ".join(site.close("dry_run=yes").values())
    assert "the branch codex" in said
    assert "fail" not in said
    assert contents(family.original["billing"].path) == before
    assert site.close("step_done=review:billing")["ACTION"] == "error"
    assert not tree.git("branch", "--show-current")


def test_a_worktree_that_only_looks_at_another_branch_gets_none(family):
    other, _ = add_worktree(family, "other")
    other.commit({"fees.txt": "somebody else's\n"})
    tree, site = add_worktree(family, "codex", "--detach")
    tree.git("switch", "-q", "--detach", "other")
    assert site.finish()["ACTION"] != "complete"
    assert not tree.git("branch", "--show-current")
    assert not family.has("fees.txt")


def test_commits_that_come_after_the_close_began_get_a_branch_too(family):
    tree, site = add_worktree(family, "codex", "--detach")
    tree.write({"fees.txt": "fees\n"})
    site.close()
    tree.commit()
    assert site.finish()["ACTION"] == "complete"
    assert family.has("fees.txt")
