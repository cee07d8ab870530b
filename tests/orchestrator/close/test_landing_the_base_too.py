"""The two choices for the base's unpushed commits: landing them, or keeping them."""

import pytest
from kit import BRANCH, Family, Repository, Site, choice, follow, run, step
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


@pytest.fixture
def ahead(tmp_path):
    """A clone whose main has an unpushed commit, and which has a branch with work."""
    family = Family(tmp_path, names=["billing"])
    family.move_main(files={"landed.toml": "step = []\n"})
    clone = family.colleague()
    clone.on(BRANCH).commit({"fees.txt": "fees\n"})
    clone.on("main").commit({"private.txt": "mine\n"})
    return clone


def test_the_bases_worktree_stays_while_its_close_waits_for_an_answer(ahead):
    ahead.commit({"landed.toml": step("review")})
    chain = choice(Site(ahead.on(BRANCH).path).close())
    assert "STEP=review" in run("sh", "-c", chain).stdout
    assert Repository(f"{ahead.path}-main").git("branch", "--show-current") == "main"


def test_a_later_close_asks_before_it_publishes_what_was_kept_private(ahead, tmp_path):
    ahead.git("worktree", "add", "-q", tmp_path / "fees", BRANCH)
    site = Site(tmp_path / "fees")
    done = follow(site.close()["REMEDY_1"])
    assert "ACTION=complete" in done and "no longer on main" in done
    ahead.commit({"fix.txt": "fix\n"})
    answer = Site(ahead.path).close()
    assert answer["CONTEXT"] == "carries_branch"
    assert "ACTION=complete" in follow(answer["CONFIRM"])
