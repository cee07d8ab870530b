"""Making slots, and the attic."""

import json
import os
import shutil

import pytest
from kit import BRANCH, Family, Repository, Site, contents, in_a_terminal, run, script
from turns import turn_taken


def slot(family, words, folder="orchard"):
    return run("landed", "slot", *words.split(), cwd=family.root / folder)


def new_clone(family, words="billing -b tax"):
    made = slot(family, f"new {words}")
    assert (made.returncode, made.stderr) == (0, "")
    return Repository(family.root / "orchard/slots/8/billing")


def test_a_new_clone_gets_the_files_that_are_both_listed_and_ignored(family):
    original = family.original["billing"]
    listed = ".env\nkeys/\ndraft.txt\nshared.env\n"
    family.move_main(files={".gitignore": "*.env\nkeys/\n", ".worktreeinclude": listed})
    family.move_remote(files={".gitignore": ".env\nkeys/\n", "shared.env": "theirs\n"})
    names = (".env", "keys/a b", "draft.txt", "other.env", "shared.env")
    original.write(dict.fromkeys(names, "mine\n"))
    (original.path / ".env").chmod(0o600)
    clone = new_clone(family)
    ignored = clone.git("status", "--porcelain", "--ignored")
    assert ignored.split("\n") == ["!! .env", "!! keys/"]
    assert (clone.path / "keys/a b").read_text() == "mine\n"
    assert (clone.path / ".env").stat().st_mode & 0o777 == 0o600
    assert (clone.path / "shared.env").read_text() == "theirs\n"


def commit_on(branch):
    def commit(clone):
        clone.git("checkout", "-q", *branch)
        clone.commit({"more.txt": "x\n"})
        clone.on(BRANCH)

    return commit


def stash(clone):
    clone.write({"book.txt": "draft\n"})
    clone.git("stash")


def add_worktree(clone):
    clone.git("worktree", "add", "-q", "--detach", "../../../side")
    clone.write({"../../../side/draft.txt": "draft\n"})


OBSTACLES = {
    "work": commit_on([BRANCH]),
    "branch": commit_on(["-b", "spike"]),
    "detached": commit_on(["--detach"]),
    "file": lambda clone: clone.write({"book.txt": "draft\n"}),
    "stash": stash,
    "worktree": add_worktree,
    "occupant": lambda clone: clone.write(
        {"../.occupant-pid": f"999999999\r\n{os.getpid()}\r\n"}
    ),
    "queue": lambda clone: clone.write({"../.plan": "## Queue\n- [ ] acme/b#15\n"}),
    "taken": lambda clone: (clone.path / "../../attic/7").mkdir(parents=True),
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_archive_refuses_as_a_warning(family, obstacle):
    family.configure(archive=True)
    family.work()
    OBSTACLES[obstacle](family.clone["ledger"])
    answer = family.finish()
    assert answer["ACTION"] == "complete"
    assert "NOT_ARCHIVED" in answer["WARNING_1"]
    refused = slot(family, "archive 7")
    assert refused.returncode == 3
    assert "internal error" not in refused.stderr + answer["WARNING_1"]
    assert family.path.exists()


@pytest.mark.parametrize("worktrees", [False, True])
def test_the_attic_keeps_everything_whole_and_gives_it_back(tmp_path, worktrees):
    family = Family(tmp_path, worktrees=worktrees)
    family.configure(archive=True)
    (family.path / ".occupant-pid").write_text("999999999")
    sha, clone = family.work(), family.clone["billing"]
    borrower = clone.clone(tmp_path / "orchard/clone/deep/billing", "--shared")
    if not worktrees:
        clone.git("remote", "set-url", "local", "../../../billing")
    attic = family.path.parent / "attic/7"
    assert family.finish()["ARCHIVED"] == str(attic)
    side = Repository(tmp_path / "side")
    Repository(attic / "billing").git("worktree", "add", "--detach", side.path)
    for home in (attic, family.path):
        family.original["billing"].git("worktree", "prune")
        for repo in (borrower, side, Repository(home / "billing")):
            assert repo.attempt("fsck").stderr == ""
            assert repo.read("fees.txt", sha)
        assert Site(family.path / "billing").verify().verified
        assert "gate-passed" in family.events()
        slot(family, "restore 7")


def test_an_abandoned_slot_is_archived_with_its_work_and_lands_nothing(family):
    family.configure("")
    tip = family.work()
    family.close()
    family.close("abandon=a spike")
    assert slot(family, "archive 7").returncode == 0
    assert Repository(family.path.parent / "attic/7/billing").id(BRANCH) == tip
    assert not family.has("fees.txt")
    assert run("landed", "audit", family.root / "orchard").returncode == 0


def test_a_new_slot_is_ready_to_work_in_and_close(family):
    path = family.root / "orchard/slots/8"
    made = slot(family, "new billing ledger -b issue-3-tax --issue acme/billing#3")
    assert made.stdout == f"{path}\n"
    assert "Covers: billing:3,ledger\n" in (path / ".slot").read_text()
    assert run("landed", "hooks", "status", "--check", path).returncode == 0
    Repository(path / "ledger").commit({"tax.txt": "tax\n"})
    assert Site(path).finish()["ACTION"] == "complete"
    assert family.has("tax.txt", "ledger")
    listed = json.loads(slot(family, "list --json", "orchard/billing").stdout)
    states = [(each["branch"], each["archived"]) for each in listed["slots"]]
    assert states == [(BRANCH, False), ("issue-3-tax", True)]
    assert slot(family, "new billing -b next").stdout.endswith("/9\n")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("billing empty -b x", "has no branch main"),
        ("billing nowhere -b x", "not a git repository"),
        ("billing -b a..b", "not a valid branch name"),
        ("billing -b main", "is the base branch"),
        ("billing -b x --covers ledger:1", "--covers names ledger"),
        ("billing -b x --from release/1.y", "did you mean release/1.x"),
        ("billing -b x --from spike", "not a long-lived branch"),
        ("billing ledger -b x --from release/1.x", "ledger has no branch"),
    ],
)
def test_a_new_slot_is_all_or_nothing(family, words, said):
    orchard = family.root / "orchard"
    Repository(orchard).git("init", "empty")
    for name in ("release/1.x", "spike"):
        family.remote["billing"].git("branch", name)
    before = contents(orchard), set(orchard.rglob("*"))
    done = slot(family, f"new {words}")
    assert done.returncode == 3
    assert said in done.stderr
    assert (contents(orchard), set(orchard.rglob("*"))) == before


def test_work_starts_from_the_remote_and_the_original_is_only_read(family):
    family.diverge()
    before = contents(family.original["billing"].path)
    clone = new_clone(family)
    assert clone.id() == clone.id("main") == family.remote["billing"].id("main")
    assert not clone.git("status", "--porcelain")
    assert contents(family.original["billing"].path) == before


def test_originals_that_lag_do_not_stand_in_the_way_of_the_close(family):
    family.add("web")
    for name in ("billing", "ledger", "web"):
        family.move_remote(name)
    clone = new_clone(family, "billing ledger web -b tax --covers billing,ledger")
    clone.commit({"tax.txt": "tax\n"})
    answer = Site(clone.path.parent).finish()
    assert (answer["ACTION"], "ARCHIVED" in answer) == ("complete", True)


def test_a_remote_out_of_reach_is_only_a_warning(family):
    shutil.rmtree(family.remote["billing"].path)
    made = slot(family, "new billing -b tax")
    assert made.returncode == 0
    assert "starts from what is here" in made.stderr


def test_a_slot_from_a_release_branch_that_only_the_remote_has_lands_there(family):
    colleague = family.colleague().on("release/1.x")
    release_tip = colleague.commit({"version.txt": "1.1\n"})
    colleague.git("push", "-q", "origin", "release/1.x")
    clone = new_clone(family, "billing -b fix --from release/1.x")
    assert clone.id() == release_tip
    assert "slug: fix\nbase: release/1.x\n" in (clone.path.parent / ".slot").read_text()
    clone.commit({"fix.txt": "fix\n"})
    assert Site(clone.path.parent).finish()["ACTION"] == "complete"
    assert family.remote["billing"].read("fix.txt", "release/1.x")
    assert not family.remote["billing"].read("fix.txt")


def test_a_clone_signs_and_connects_as_its_original_does(family):
    original = family.original["billing"]
    carried = {
        "gpg.format": ["ssh"],
        "credential.https://forge.invalid.helper": ["", "store"],
        "core.sshCommand": ["ssh -i key"],
        "remote.origin.pushurl": ["forge.invalid:a.git", "forge.invalid:b.git"],
    }
    for key, values in {**carried, "core.hooksPath": ["/theirs"]}.items():
        for value in values:
            original.git("config", "--add", key, value)
    original.git("remote", "set-url", "origin", "../../forge/billing.git")
    clone = new_clone(family)
    for key, values in carried.items():
        assert clone.attempt("config", "--get-all", key).stdout.splitlines() == values
    assert "/theirs" not in clone.git("config", "--list")
    assert clone.git("ls-remote", "origin", "main")


def test_submodules_are_checked_out_from_the_original(family):
    original = family.original["billing"]
    library = Repository.start(family.root / "lib")
    add = ("submodule", "add", "-q", "../../lib", "vendor/my lib")
    original.git("-c", "protocol.file.allow=always", *add)
    family.move_main()
    clone = new_clone(family)
    submodule = Repository(clone.path / "vendor/my lib")
    assert submodule.id() == library.id()
    assert submodule.git("remote", "get-url", "origin") == str(library.path)
    assert not clone.git("status", "--porcelain")


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_files_are_real_files_in_a_new_clone(family):
    original = family.original["billing"]
    original.git("lfs", "install", "--local")
    original.git("lfs", "track", "*.bin")
    family.move_main(files={"big.bin": "weights\n"})
    shutil.rmtree(family.remote["billing"].path / "lfs")
    clone = new_clone(family)
    assert (clone.path / "big.bin").read_text() == "weights\n"
    assert not clone.git("status", "--porcelain")


def test_setup_runs_only_when_asked_and_its_failure_keeps_the_slot(family):
    orchard = family.root / "orchard"
    (orchard / "landed.toml").write_text(
        'setup = ["sh", "-c", "echo noise; touch ready; test $LANDED_REPO = billing"]'
    )
    assert not (new_clone(family).path / "ready").exists()
    assert slot(family, "new billing -b y --setup").stdout == f"{orchard}/slots/9\n"
    assert (orchard / "slots/9/billing/ready").exists()
    added = slot(family, "add ledger --slot 9 --setup")
    assert (added.returncode, "exited with 1" in added.stderr) == (3, True)
    assert (orchard / "slots/9/ledger/ready").exists()


def test_an_added_repo_joins_the_scope_and_the_file_keeps_its_typing(family):
    file = new_clone(family).path.parent / ".slot"
    typed = (
        "\ufeffslug: tax\nCovers: billing:3{} # why\n## Repos\n* billing{}\n\n## Notes"
    )
    file.write_text(typed.format(",", ""), newline="\r\n")
    for _ in range(2):
        added = slot(family, "add ledger", "orchard/slots/8/billing")
        assert added.stdout == f"{file.parent}/ledger\n"
    expected = typed.format(",ledger", "\n- ledger").replace("\n", "\r\n")
    assert file.read_bytes() == expected.encode()
    Repository(file.parent / "ledger").commit({"tax.txt": "tax\n"})
    assert "ledger: tax" in Site(file.parent).said("fail")


def test_the_list_says_which_close_is_running_and_what_each_waits_for(family):
    def rows():
        listed = json.loads(run("landed", "slot", "list", family.path, "--json").stdout)
        return [(r["action"], r["state"], r["reason"]) for r in listed["slots"]]

    assert rows() == [(None, "empty", "it has no work yet")]
    family.work()
    with turn_taken(family) as rival:
        shown = in_a_terminal("landed", "close", family.path, "wait=0")
        assert "1 close ahead of it" in shown and "slots/8" in shown
        in_line = ("await_turn", "waiting", f"1 ahead; it is the turn of {rival}")
        assert rows()[0] == in_line and rows()[1][:2] == (None, "running")
    script(family.remote["billing"].path / "hooks/pre-receive", "echo no ticket; false")
    family.close()
    (action, _, reason), landed = rows()
    assert action == "verify_recover" and "no ticket" in reason
    assert landed[:2] == ("complete", "landed")
    assert "verify_recover: " in run("landed", "slot", "list", family.path).stdout


def test_a_name_that_is_not_utf_8_is_refused_before_anything_is_made(family):
    name = os.fsdecode(b"caf\xe9")
    family.original["ledger"].clone(family.root / "orchard" / name)
    before = contents(family.root / "orchard/slots")
    for words in (f"new billing -b {name}", f"new {name} -b x", f"add {name} --slot 7"):
        assert "is not UTF-8" in slot(family, words).stderr
    assert contents(family.root / "orchard/slots") == before
