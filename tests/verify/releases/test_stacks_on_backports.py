"""Work for a maintenance branch stays there, though main has merged that branch."""

from pathlib import Path

import pytest
from forge import Forge
from kit import Repository, Site, follow, run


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
