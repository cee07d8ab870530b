"""Work for a maintenance branch stays there, though main has merged that branch."""

from pathlib import Path

import pytest
from forge import Forge
from kit import Repository, Site, follow, page, run


@pytest.fixture
def forge(tmp_path):
    forge = Forge(tmp_path)
    forge.me.commit({"landed.toml": "step = []\n"})
    forge.me.git("push", "-q", "origin", "main", "main:1.x")
    forge.me.git("branch", "-q", "1.x", "origin/1.x")
    return forge


def release(forge, version):
    forge.me.on("1.x").git("pull", "-q")
    forge.me.commit({"VERSION": f"{version}\n"})
    forge.me.on("main").git("push", "-q", "origin", "1.x")


def merge_forward(forge, *flags):
    forge.me.git("merge", "-q", "--no-ff", "--no-edit", *flags, "1.x")
    forge.me.git("push", "-q", "origin", "main")


def stack_on_a_backport(forge):
    """Return a worktree whose branch lies on a backport that has landed and is gone."""
    forge.me.commit({"feature.txt": "feature\n"})
    fix = forge.me.commit({"fix.txt": "fix\n"})
    forge.me.git("push", "-q", "origin", "main")
    backport = Path(forge.landed("backport", fix, "--into", "1.x").stdout.strip())
    branch = Repository(backport).git("branch", "--show-current")
    forge.me.git("worktree", "add", "-q", "-b", "child", forge.root / "child", branch)
    child = Repository(forge.root / "child")
    child.commit({"more.txt": "for 1.x\n"})
    release(forge, "1.0.2")
    assert Site(backport).close()["ACTION"] == "complete"
    forge.landed("prune", "--yes")
    assert branch not in forge.me.git("branch")
    return child


@pytest.mark.parametrize("has_been_merged", [True, False])
@pytest.mark.parametrize("is_restacked", [True, False])
def test_a_branch_on_a_pruned_backport_is_not_landed_on_main(
    forge, has_been_merged, is_restacked
):
    if has_been_merged:
        release(forge, "1.0.1")
        merge_forward(forge)
    child = stack_on_a_backport(forge)
    assert "restack" not in forge.landed("check", "child").stdout
    if is_restacked:
        assert " on 1.x," in run("landed", "restack", cwd=child.path).stdout
    assert Site(child.path).close()["FAILURE_1"].startswith("WRONG_BASE")
    assert Site(child.path).close("into=1.x")["ACTION"] == "complete"
    assert forge.remote.read("more.txt", "1.x")
    assert forge.remote.read("more.txt") is None


def test_without_a_reflog_the_graph_shows_where_a_branch_began(forge):
    release(forge, "1.0.1")
    merge_forward(forge)
    forge.me.git("switch", "-qc", "work", forge.me.id("1.x"))
    forge.me.commit({"more.txt": "for 1.x\n"})
    assert Site(forge.me.path).close()["FAILURE_1"].startswith("WRONG_BASE")


def test_no_remedy_brings_main_into_the_maintenance_branch(forge):
    release(forge, "1.0.1")
    merge_forward(forge, "-s", "ours")
    before = forge.me.id("1.x")
    _advice, restore = forge.check("1.x").remedies
    follow(str(restore))
    assert forge.remote.read("VERSION")
    assert forge.me.id("1.x") == before


def test_a_number_means_the_fix_and_not_its_copy_on_main(forge):
    fix = forge.me.on("1.x").commit({"fix.txt": "fix\n"}, "Fix (#7)")
    forge.me.on("main").git("cherry-pick", "-x", fix)
    forge.me.git("push", "-q", "origin", "main", "1.x")
    assert f"that was about {fix[:10]}" in forge.landed("where", "#7").stdout


@pytest.fixture
def backport(forge):
    """The worktree of a backport that has not landed, beside a main with more."""
    release(forge, "1.0.1")
    forge.me.commit({"feature.txt": "feature\n"})
    fix = forge.me.commit({"fix.txt": "fix\n"})
    forge.me.git("push", "-q", "origin", "main")
    return Repository(forge.landed("backport", fix, "--into", "1.x").stdout.strip())


def test_a_backport_that_has_pulled_main_is_asked_about(forge, backport):
    backport.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main")
    assert Site(backport.path).close()["CONTEXT"] == "carries_branch"
    assert forge.remote.read("feature.txt", "1.x") is None


def test_one_that_was_rebased_on_main_is_not_sent_there(backport):
    backport.git("rebase", "-q", "origin/main")
    answer = Site(backport.path).close()
    assert answer["FAILURE_1"].startswith("WRONG_BASE")
    assert "EFFECT_1" not in answer


def test_a_base_that_is_gone_is_neither_fetched_nor_pushed(forge, backport):
    forge.me.git("branch", "-qD", "1.x")
    forge.me.git("push", "-q", "origin", ":1.x")
    answer = Site(backport.path).close()
    assert answer["REMEDY_1"].startswith("correct the name 1.x")
    assert not [key for key in answer if key.startswith(("EFFECT", "CHOICE"))]


def test_a_fix_is_pruned_though_main_has_renamed_its_file(forge):
    release(forge, "1.0.1")
    forge.me.git("mv", "book.txt", "tome.txt")
    forge.me.git("commit", "-qm", "Rename the book")
    forge.me.on("1.x").on("fix").commit({"book.txt": page({5: "fixed"})})
    forge.me.on("1.x").git("merge", "-q", "fix")
    forge.me.on("main").git("push", "-q", "origin", "1.x")
    merge_forward(forge)
    assert "remove  branch fix" in forge.landed("prune").stdout


def test_a_fix_that_a_merge_lost_is_restored_beside_work_that_stands(forge):
    forge.me.on("1.x").commit({"big.txt": page().replace("row", "big")})
    forge.me.on("fix").commit({"book.txt": page({5: "fixed"})})
    forge.me.on("1.x").git("merge", "-q", "fix")
    forge.me.git("push", "-q", "origin", "1.x")
    forge.me.on("main").commit({"book.txt": page({5: "theirs"})})
    assert forge.me.attempt("merge", "1.x").returncode
    forge.me.commit({"book.txt": page()})
    forge.me.git("push", "-q", "origin", "main")
    restore = forge.check("fix").remedies[1]
    follow(str(restore._replace(commands=restore.commands[:-1])))
    assert "fixed" in forge.me.read("book.txt", "fix")
    assert forge.me.id("fix~^2") == forge.me.id("main")
