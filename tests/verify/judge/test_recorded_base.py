"""A branch that was made for a certain base is judged against it by every command."""

import json

import pytest
from forge import Forge
from kit import Repository, Site, follow, run

BRANCH = "backport"


@pytest.fixture
def forge(tmp_path):
    """A forge whose main has a fix that 1.x and v1-fixes lack."""
    forge = Forge(tmp_path)
    forge.mate.git("push", "-q", "origin", "main:refs/heads/1.x", "main:v1-fixes")
    forge.mate_pushes({"fees.txt": "fees\n"}, message="Fix the fees (#5)")
    forge.me.git("pull", "-q")
    return forge


def backport(forge, into="1.x"):
    tree = Repository(forge.landed("backport", "#5", "--into", into).stdout.strip())
    tree.git("branch", "-m", BRANCH)
    return tree


def audited(path, *words, name=BRANCH):
    rows = json.loads(run("landed", "audit", path, *words, "--json").stdout)["branches"]
    return next(row for row in rows if row["branch"] == name)


@pytest.mark.parametrize("into", ["1.x", "v1-fixes"])
def test_a_backport_has_not_landed_until_its_own_base_has_it(forge, into):
    tree = backport(forge, into)
    for checkout in (forge.me, tree):
        assert checkout.check(BRANCH, into=None).verdict == "not_landed"
        assert audited(checkout.path)["state"] == "only_here"
        run("landed", "prune", checkout.path, "--yes", cwd=forge.root)
        assert tree.path.exists()

    assert "WILL_PUSH_1=me 1 origin " + into in follow(forge.check(BRANCH).cure)
    assert Site(tree.path).finish()["ACTION"] == "complete"
    assert forge.check(BRANCH).verdict == "landed"
    assert f"landed in {into}" in forge.landed("prune", "--yes").stdout
    assert not tree.path.exists()


def test_what_the_base_had_before_is_not_missing_from_a_backport(forge):
    forge.mate.git("switch", "-q", "1.x")
    forge.mate_pushes({"version.txt": "1.0.1\n"}, "1.x")
    backport(forge)
    assert audited(forge.me.path)["missing"] == ["fees.txt"]


def test_each_name_of_a_list_has_its_own_base_unless_a_target_is_named(forge):
    backport(forge)
    lines = forge.landed("check", BRANCH, "main").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["not_landed", "landed"]
    assert "was made for 1.x" in lines[0]
    assert forge.check(BRANCH, into="origin/main").verdict == "landed"


def test_the_pushed_copy_of_a_backport_has_the_same_base(forge):
    backport(forge).git("push", "-q", "origin", BRANCH)
    assert forge.check(f"origin/{BRANCH}").verdict == "not_landed"
    forge.landed("prune", "--yes", "--all-remote")
    assert forge.remote.read("fees.txt", BRANCH)


def test_a_close_that_changes_the_base_changes_it_for_every_command(forge):
    tree = backport(forge)
    tree.git("reset", "-q", "--hard", "origin/main")
    tree.commit({"taxes.txt": "taxes\n"})
    site = Site(tree.path)
    assert site.finish(site.close("into=main"))["ACTION"] == "complete"
    assert forge.check(BRANCH).verdict == "landed"


def test_the_view_does_not_call_an_open_backport_landed(forge):
    backport(forge)
    (task,) = forge.ask("status", "--all")["tasks"]
    assert task["state"] == "stalled"


@pytest.mark.parametrize("remote", ["origin", "fork"])
def test_a_push_may_not_delete_a_backport_that_only_main_has(forge, remote):
    fork = forge.remote.clone(forge.root / "fork.git", "--bare")
    forge.mate_pushes({"taxes.txt": "taxes\n"})  # so that the two mains differ
    forge.me.git("remote", "add", "fork", str(fork.path))
    backport(forge).git("push", "-q", remote, BRANCH)
    forge.landed("hooks", "install")
    refused = forge.me.attempt("push", remote, f":{BRANCH}")
    assert "would lose work that has not landed" in refused.stderr


def test_offline_a_backport_is_not_proved_against_main(forge):
    backport(forge)
    assert audited(forge.me.path, "--offline")["state"] == "unknown"
    forge.me.git("branch", "1.x", "origin/1.x")
    assert audited(forge.me.path, "--offline")["state"] == "only_here"


def test_a_backport_whose_base_is_gone_is_unknown_and_the_rest_is_judged(forge):
    backport(forge)
    forge.remote.git("branch", "-D", "1.x")
    assert audited(forge.me.path)["state"] == "unknown"
    assert audited(forge.me.path, name="main")["state"] == "landed"
    follow(str(forge.check(BRANCH).remedies[1]))
    assert forge.check(BRANCH).verdict == "landed"
