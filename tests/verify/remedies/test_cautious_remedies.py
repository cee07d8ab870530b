"""What a first remedy leaves alone, and what pre-push keeps for somebody else."""

import pytest
from forge import Forge
from kit import Repository, Site, follow, run, step
from pushing import hooks, refusal

from landed.verify.records import pins


@pytest.fixture
def forge(tmp_path):
    forge = Forge(tmp_path)
    forge.mate_pushes({"landed.toml": "step = []\n"})
    forge.me.git("pull", "-q")
    return forge


@pytest.fixture
def inner(forge):
    """A second remote, whose main has a file that the first must never get."""
    private = forge.remote.clone(forge.root / "private")
    private.commit({"secret.txt": "secret\n"})
    inner = private.clone(forge.root / "inner.git", "--bare")
    forge.me.git("remote", "add", "-f", "inner", inner.path)
    return inner


def test_a_remedy_for_another_remote_goes_there_and_only_when_chosen(forge, inner):
    forge.me.on("work").commit({"fees.txt": "fees\n"})
    public = forge.remote.git("for-each-ref")
    advice, carry = forge.check("main..work", "inner/main").remedies
    assert not advice.commands
    follow(str(carry))
    assert inner.read("fees.txt") and forge.remote.git("for-each-ref") == public


def test_work_that_lies_on_another_remotes_main_is_not_landed_unasked(forge, inner):
    forge.me.git("switch", "-q", "--no-track", "-c", "work", "inner/main")
    forge.me.commit({"fees.txt": "fees\n"})
    assert "has commits of inner/main" in forge.check().cure
    assert "has commits of inner/main" in Site(forge.me.path).verify().failures[-1].cure


def test_neither_is_an_unrelated_history_nor_a_stash(forge):
    forge.me.git("switch", "-q", "--orphan", "notes")
    forge.me.commit({"notes.md": "private\n"})
    forge.me.on("main").write({".env": "secret\n"})
    forge.me.git("stash", "-u")
    rows = forge.ask("audit", "--state=only_here")["branches"]
    assert [row["branch"] for row in rows] == ["notes", "stash@{0}"]
    assert not any(row["remedies"][0]["commands"] for row in rows)
    assert not forge.check("stash@{0}").remedies[0].commands


def test_an_ignored_folder_is_not_vouched_for(forge):
    forge.offer({".gitignore": "jobs/\n", "src/a.txt": "a\n"}, "main")
    forge.remote.clone(forge.me.path / "jobs/one/app").commit({"x.txt": "x\n"})
    assert Site(forge.me.path / "src").verify()
    report = Site(forge.me.path / "jobs/one").verify()
    assert report.exit_code == 3
    assert "x.txt" in run("sh", "-c", report.failures[0].cure).stdout


@pytest.mark.parametrize("afterwards", ["stays", "is removed"])
def test_what_another_worktree_pushed_is_somebody_elses(forge, afterwards):
    me = forge.me
    forge.offer({"fees.txt": "fees\n"})
    hooks("install", me.path)
    on = ["--detach"] if afterwards == "stays" else ["-b", "helper"]
    me.git("worktree", "add", "-q", *on, "../other")
    other = Repository(forge.root / "other")
    other.commit({"taxes.txt": "taxes\n"})
    other.git("push", "-q", "origin", "HEAD:work")
    other.git("commit", "-q", "--amend", "-m", "its own to rewrite")
    assert not refusal(other, "--force", "HEAD:work")
    if afterwards == "is removed":
        me.git("worktree", "remove", other.path)
    me.commit({"rates.txt": "rates\n"})
    assert "taxes.txt" in refusal(me, "--force-with-lease", "work")


@pytest.mark.parametrize("fetch", ["--prune", "--no-prune"])
def test_a_push_that_puts_a_landed_branch_back_says_so(forge, fetch):
    forge.offer({"fees.txt": "fees\n"})
    forge.mate_pushes({"news.txt": "news\n"})
    forge.merge(1)
    forge.me.git("fetch", "-q", fetch)
    hooks("install", forge.me.path)
    assert "puts it back" in forge.me.attempt("push", "origin", "work").stderr
    forge.me.git("switch", "-q", "-c", "fresh", "origin/main")
    assert "landed:" not in forge.me.attempt("push", "origin", "fresh").stderr


def test_a_worktree_outside_the_slot_does_not_escape_its_required_steps(family):
    family.configure(step("tests", "false", required=True))
    hooks("install", family.path)
    family.clone["billing"].git("worktree", "add", "-q", family.root / "outside")
    outside = Repository(family.root / "outside")
    outside.commit({"bug.txt": "bug\n"})
    assert "has not passed tests" in refusal(outside, "HEAD:main")
    assert not refusal(outside, "outside")


def test_the_files_of_a_move_that_was_cut_short_are_never_staged(repo):
    record = repo.path / ".git" / pins.MOVE_FILE
    record.write_text("cut sho")
    (failure,) = Site(repo.path).verify().failures
    assert "landed recover" in failure.cure
    follow(failure.cure)
    assert Site(repo.path).verify()


def test_a_repository_with_no_usual_base_still_gets_a_command(work):
    work.git("branch", "-m", "main", "dev")
    follow(work.check(into="dev").cure)
    assert work.check(into="dev")


def test_a_push_keeps_the_rules_of_the_tip_that_it_replaces(family):
    family.move_remote(files={"landed.toml": step("tests", "false", required=True)})
    family.configure("remote = false\nstep = []\n")
    hooks("install", family.path)
    clone = family.clone["billing"]
    clone.git("pull", "-q", "origin", "main")
    clone.commit({"bug.txt": "bug\n"})
    assert "has not passed tests" in refusal(clone, "HEAD:main")


def test_half_of_a_stopped_rebase_is_never_offered_for_landing(forge):
    forge.me.git("switch", "-qc", "work")
    forge.me.commit({"first.txt": "first\n"})
    forge.me.commit({"both.txt": "mine\n"})
    forge.mate_pushes({"both.txt": "theirs\n"})
    forge.me.attempt("pull", "--rebase", "origin", "main")
    no = forge.me.check(forge.me.id("HEAD"), into="origin/main")
    assert no.missing == ("first.txt",)
    assert [remedy.commands for remedy in no.remedies] == [()]
    assert "finish or abort" in no.cure
