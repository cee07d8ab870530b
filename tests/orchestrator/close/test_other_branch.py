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


def test_nor_does_it_ask_for_commits_that_the_close_has_not_seen(forge):
    forge.me.commit({"draft.txt": "half done\n"})
    forge.me.on("main")
    assert Site(forge.me.path).close()["FAILURE_1"].startswith("OTHER_BRANCH")
    assert published(forge) == set()


def test_a_renamed_branch_is_the_same_work(forge):
    forge.me.git("branch", "-m", "finished")
    assert Site(forge.me.path).close()["ACTION"] == "complete"
    assert published(forge) == {"secret.txt"}


def test_a_deleted_branch_can_only_be_given_up(forge):
    site = go_on_to(forge, "fees")
    forge.me.git("branch", "-qD", "wip")
    answer = site.close()
    assert "the close of wip is still open" in answer["FAILURE_1"]
    assert "abandon=" in choice(answer)


@pytest.mark.parametrize("is_deleted", [True, False])
def test_the_next_branch_follows_a_merged_pull_request(tmp_path, is_deleted):
    forge = Forge(tmp_path)
    forge.mate_pushes({"landed.toml": 'land = "pr"\n' + step("tests", "true")})
    forge.me.git("pull", "-q")
    forge.me.on("work").commit({"tax.txt": "tax\n"})
    assert Site(forge.me.path).close()["WAITING"] == "yes"
    forge.merge(1)
    forge.me.on("main").git("pull", "-q")
    if is_deleted:
        forge.me.git("branch", "-qD", "work")
    site = go_on_to(forge, "fees")
    assert "work has landed" in site.close()["FAILURE_1"]
    assert "fees" not in forge.remote.git("branch")
    run("sh", "-c", choice(site.close()))
    answer = site.close()
    assert (answer["WAITING"], answer["BRANCH"]) == ("yes", "fees")
    assert not forge.me.git("for-each-ref", "refs/landed/abandoned")


def commit_on_main_by_mistake(forge, *then_switch_to):
    assert Site(forge.me.path).close()["ACTION"] == "complete"
    site = go_on_to(forge, "main")
    forge.me.git("switch", "-q", *then_switch_to)
    return site


def test_closing_a_landed_branch_again_keeps_the_bases_commits_private(forge):
    site = commit_on_main_by_mistake(forge, "wip")
    follow(site.close()["REMEDY_1"])
    assert site.close()["ACTION"] == "complete"
    assert published(forge) == {"secret.txt"}


@pytest.mark.parametrize("where", [["-c", "empty"], ["--detach"]])
def test_a_close_with_no_work_does_not_take_the_bases_commits_for_it(forge, where):
    site = commit_on_main_by_mistake(forge, *where, "origin/main")
    answer = site.close()
    if "NO_BRANCH" in answer["FAILURE_1"]:
        follow(answer["REMEDY_1"])
        answer = site.close()
    assert "EFFECT_1" not in answer
    assert published(forge) == {"secret.txt"}
    run("sh", "-c", choice(answer))
    forge.me.on("main")
    assert site.close()["ACTION"] == "complete"
    assert published(forge) == {"secret.txt", "fees.txt"}


def test_giving_up_keeps_commits_that_only_a_detached_head_has(tmp_path):
    me = Forge(tmp_path).me
    me.git("switch", "-q", "--detach")
    work = me.commit({"fees.txt": "fees\n"})
    Site(me.path).close()
    Site(me.path).close("abandon=later")
    assert work in me.git("for-each-ref", "refs/landed/abandoned")
