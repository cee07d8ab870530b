"""The choice to publish the base's unpushed commits works with the hooks installed."""

import pytest
from kit import BRANCH, Family, Repository, Site, choice, follow, step
from pushing import hooks, refusal


@pytest.mark.parametrize("place", ["checkout", "worktree", "slot"])
@pytest.mark.parametrize("has_diverged", [False, True])
def test_the_base_is_tested_and_landed_and_then_the_work(tmp_path, place, has_diverged):
    family = Family(tmp_path, names=["billing"], worktrees=True)
    family.move_main(files={"landed.toml": step("tests", "true")})
    original = family.original["billing"] if place == "slot" else family.colleague()
    work = family.clone["billing"]
    if place == "worktree":
        original.git("worktree", "add", "-q", "-b", BRANCH, tmp_path / "fees")
        work = Repository(tmp_path / "fees")
    elif place == "checkout":
        original.git("branch", BRANCH)
        work = original
    hooks("install", original.path)
    original.commit({"private.txt": "mine\n"})
    assert refusal(original, "main")
    work.on(BRANCH).commit({"fees.txt": "fees\n"})
    if has_diverged:
        family.move_remote()

    answer = (family if place == "slot" else Site(work.path)).close()
    assert "ACTION=complete" in follow(choice(answer))
    remote = family.remote["billing"]
    assert remote.read("private.txt") and remote.read("fees.txt")
    assert not list(tmp_path.glob("*-main"))
    assert work.git("branch", "--show-current") == BRANCH
