"""`landed restack` keeps a stack on its base, whole, and with all of its work."""

import pytest
from forge import Forge
from kit import Repository, follow, run


@pytest.fixture
def forge(tmp_path):
    forge = Forge(tmp_path)
    forge.remote.git("branch", "1.x", "main")
    return forge


def stack(me, *names):
    for name in names:
        me.on(name).commit({f"{name}.txt": f"{name}\n"}, name)


def remedy(done):
    assert done.returncode == 3, done.stdout + done.stderr
    return done.stderr.partition("; cure: ")[2]


def subjects(me, revisions):
    return me.git("log", "--reverse", "--format=%s", revisions).split()


def fork_from_the_release(forge):
    forge.me.git("fetch", "-q")
    forge.me.git("switch", "-qc", "hot", "origin/1.x")
    stack(forge.me, "hot")


@pytest.mark.parametrize("has_landed_on_main", [False, True])
def test_a_hotfix_stays_off_main_though_main_has_its_base(forge, has_landed_on_main):
    forge.mate_pushes({"feature.txt": "feature\n"})
    forge.mate_pushes({"fix.txt": "fix\n"}, "1.x")
    forge.mate_pushes({"fix.txt": "fix\n"})
    fork_from_the_release(forge)
    stack(forge.me, "more")
    if has_landed_on_main:
        forge.mate_pushes({"hot.txt": "hot\n"})
    before = forge.me.on("hot").git("for-each-ref", "refs/heads")
    if not has_landed_on_main:
        assert "landed restack" not in forge.landed("check", "hot").stdout
    assert "its base, 1.x" in forge.landed("restack").stdout
    assert forge.me.git("for-each-ref", "refs/heads") == before


@pytest.mark.parametrize("has_own_commits", [False, True])
def test_a_stack_is_put_on_the_release_that_it_was_forked_from(forge, has_own_commits):
    if has_own_commits:
        forge.mate_pushes({"fix.txt": "fix\n"}, "1.x")
    fork_from_the_release(forge)
    stack(forge.me, "more")
    landing = forge.mate_pushes({"hot.txt": "hot\n"}, "1.x", "squashed")
    forge.mate_pushes({"hot.txt": "hot\n"}, message="forward")
    assert "on 1.x" in forge.landed("restack").stdout
    assert forge.me.id("more~") == landing


@pytest.mark.parametrize("is_pushed", [False, True])
def test_commits_that_nothing_else_keeps_are_not_left_out(forge, is_pushed):
    me = forge.me
    stack(me, "x")
    tip = me.id()
    if is_pushed:
        me.git("push", "-qu", "origin", "x")
    refused = forge.landed("restack", "x", "--from", "x", "--onto", "origin/main")
    assert me.id("x") == tip
    follow(remedy(refused))
    assert me.id("x") == me.id("origin/main")
    assert "x-up-to-" in me.git("branch", "--contains", tip)


def test_a_commit_that_only_the_upper_branch_still_has_is_not_left_out(forge):
    stack(forge.me, "api", "cli", "docs")
    onto = ("--onto", "origin/main")
    assert forge.landed("restack", "cli", "--from", "cli", *onto).returncode == 0
    assert (
        "would lose" in forge.landed("restack", "docs", "--from", "api", *onto).stderr
    )


def meet_a_conflict_in_cli(forge):
    forge.mate_pushes({"api.txt": "api\n"}, message="squashed")
    forge.mate_pushes({"cli.txt": "somebody else's\n"})
    assert "CONFLICT" in run("sh", "-c", remedy(forge.landed("restack"))).stdout


def settle(checkout):
    checkout.write({"cli.txt": "settled\n"})
    checkout.git("add", "cli.txt")
    checkout.git("rebase", "--continue")


def assert_whole(forge):
    me = forge.me
    assert me.id("docs~") == me.id("cli")
    assert subjects(me, f"{forge.remote.id('main')}..docs") == ["cli", "docs"]
    assert me.read("cli.txt", "docs") == "settled\n"


@pytest.mark.parametrize("current", ["api", "cli", "docs"])
def test_the_remedy_for_a_conflict_moves_the_whole_stack(forge, current):
    stack(forge.me, "api", "cli", "docs")
    forge.me.on(current)
    meet_a_conflict_in_cli(forge)
    settle(forge.me)
    assert_whole(forge)


@pytest.mark.parametrize("goes_on_in", ["cli", "docs"])
def test_a_stack_in_two_worktrees_is_joined_again_from_either(forge, goes_on_in):
    stack(forge.me, "api", "cli", "docs")
    forge.me.git("worktree", "add", "-q", forge.root / "cli", "cli")
    checkouts = {"cli": Repository(forge.root / "cli"), "docs": forge.me}
    meet_a_conflict_in_cli(forge)
    settle(checkouts["cli"])
    assert (
        "Moved docs" in run("landed", "restack", cwd=checkouts[goes_on_in].path).stdout
    )
    assert_whole(forge)


def test_a_rebased_copy_of_a_lower_branch_does_not_take_the_stack(forge):
    me = forge.me
    stack(me, "api", "cli", "docs")
    me.git("switch", "-qc", "copy", "cli")
    me.git("rebase", "-q", "--onto", "main", "api")
    landing = forge.mate_pushes({"api.txt": "api\n"}, message="squashed")
    me.on("docs")
    assert forge.landed("restack").returncode == 0
    assert [me.id("docs~"), me.id("cli~")] == [me.id("cli"), landing]


def test_work_on_top_of_a_backport_stays_on_the_release(forge):
    forge.mate_pushes({"feature.txt": "feature\n"})
    fix = forge.mate_pushes({"fix.txt": "fix\n"})
    forge.me.git("fetch", "-q")
    folder = forge.landed("backport", fix, "--into", "1.x").stdout.strip()
    backport = Repository(forge.me.path / folder)
    stack(backport, "more")
    tip = backport.id()
    assert "its base, 1.x" in run("landed", "restack", cwd=backport.path).stdout
    assert backport.id() == tip
