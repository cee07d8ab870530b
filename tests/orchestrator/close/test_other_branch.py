"""A plain checkout goes on to other work while a close is open."""

import pytest
from forge import Forge
from kit import Site, choice, follow, run, step


@pytest.fixture
def forge(tmp_path):
    """The close of wip has stopped at a stray file, which is gone again."""
    forge = Forge(tmp_path)
    forge.mate_pushes({"landed.toml": step("tests", "true")})
    forge.me.git("pull", "-q")
    forge.me.on("wip").commit({"secret.txt": "thought better of\n"})
    forge.me.write({"stray.txt": "stray\n"})
    assert Site(forge.me.path).close()["ACTION"] == "verify_recover"
    forge.me.git("clean", "-qf")
    return forge


def go_on_to(forge, branch):
    forge.me.on("main").on(branch).commit({"fees.txt": "fees\n"})
    return Site(forge.me.path)


def published(forge):
    files = forge.remote.git("ls-tree", "--name-only", "main").split()
    return {"secret.txt", "fees.txt"}.intersection(files)


@pytest.mark.parametrize("branch", ["fees", "main"])
def test_the_branch_that_was_left_is_not_published(forge, branch):
    site = go_on_to(forge, branch)
    assert "OTHER_BRANCH" in site.close("dry_run=yes")["WOULD_1"]
    answer = site.close()
    assert answer["FAILURE_1"].startswith("OTHER_BRANCH")
    assert "EFFECT_1" not in answer
    assert published(forge) == set()


def test_one_remedy_lands_the_branch_that_was_left(forge):
    site = go_on_to(forge, "fees")
    follow(choice(site.close()))
    assert published(forge) == {"secret.txt"}


def test_the_other_gives_up_that_branch_alone(forge):
    site = go_on_to(forge, "fees")
    run("sh", "-c", choice(site.close(), 2))
    audit = forge.landed("audit", "--state", "only_here").stdout
    assert " fees: " in audit
    assert " wip: " not in audit
    assert site.close()["ACTION"] == "complete"
    assert published(forge) == {"fees.txt"}


def test_a_look_at_the_base_is_no_other_work(forge):
    forge.me.on("main")
    assert Site(forge.me.path).close()["ACTION"] == "complete"
    assert published(forge) == {"secret.txt"}
