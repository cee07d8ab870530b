"""The audit: its states, what it finds, and how it reads on a terminal."""

import json
import re
import shutil

import pytest
from kit import BRANCH, STAMP, Repository, contents, follow, in_a_terminal, page, run
from pruning import Desk
from rich.cells import cell_len


def audit(path, *flags):
    done = run("landed", "audit", path, "--json", *flags)
    return done.returncode, json.loads(done.stdout)


def states(path, *flags):
    code, found = audit(path, *flags)
    return code, {row["branch"]: row["state"] for row in found["branches"]}


def test_an_audit_puts_stranded_work_first_and_writes_nothing(repo, tmp_path):
    repo.on("a-squashed").commit({"book.txt": page({5: "a"})})
    repo.on("main").commit({"news.txt": "news\n"})
    repo.squash("a-squashed")
    assert audit(repo.path)[0] == 0
    repo.on("b-stranded").commit({"b.txt": "b\n"})
    repo.on("c-stamped").commit(message=STAMP.format("1234567"))
    repo.git("worktree", "add", "--detach", tmp_path / "loose", "main")
    Repository(tmp_path / "loose").write({"draft.txt": "x\n"})
    before = contents(tmp_path)
    code, found = audit(repo.path)
    assert contents(tmp_path) == before
    rows = [
        (row["repo"], row["branch"], row["verdict"], row["false_stamp"])
        for row in found["branches"]
    ]
    assert code == 1
    assert rows[:3] == [
        ("project", "c-stamped", "not_landed", True),
        ("project", "b-stranded", "not_landed", False),
        ("project", "a-squashed", "landed", False),
    ]
    assert found["worktrees"][0]["uncommitted"] == ["draft.txt"]


def test_a_damaged_branch_leaves_the_others_their_verdicts(repo):
    lost = repo.on("damaged").commit({"a.txt": "a\n"})
    repo.commit({"b.txt": "b\n"})
    repo.on("main").on("work").commit({"fees.txt": "fees\n"})
    repo.squash()
    (repo.path / ".git/objects" / lost[:2] / lost[2:]).unlink()
    assert states(repo.path) == (3, {"damaged": "unknown", "work": "landed"})


def test_an_audit_of_a_family_reaches_into_the_attic(family):
    family.work()
    (family.path.parent / "attic/3").mkdir(parents=True)
    (family.path.parent / "attic/3/.slot").write_text("# Slot 3\n")
    family.path.rename(family.path.parent / "attic/7")
    code, found = audit(family.root / "orchard")
    first = found["branches"][0]
    assert code == 1
    assert (first["repo"], first["branch"]) == ("slots/attic/7/billing", BRANCH)
    slots = [(row["verdict"], row["state"], row["archived"]) for row in found["slots"]]
    assert slots == [("not_landed", "only_here", True), ("empty", "no_work", True)]


def test_dropped_work_is_not_stranded_and_an_unreachable_remote_is_not_a_pass(family):
    plain = family.colleague().on("spike")
    plain.commit({"spike.txt": "x\n"})
    assert audit(plain.path)[0] == 1
    run("landed", "drop", "spike", "--reason", "a dead end", cwd=plain.path)
    assert audit(plain.path)[0] == 0
    plain.git("remote", "set-url", "origin", family.root / "gone")
    assert (audit(plain.path)[0], audit(plain.path, "--offline")[0]) == (3, 0)


def test_each_branch_has_its_state_and_the_chosen_states_decide_the_exit(tmp_path):
    desk = Desk(tmp_path)
    named = ["only_here", "pushed", "landed", "reverted", "dropped"]
    for state in named:
        desk.branch(state, state)
    desk.branch("release/1.x", "pushed")
    desk.git("branch", "backport", "release/1.x")
    desk.git("branch", "fresh")
    rows = {row["branch"]: row for row in audit(desk.path)[1]["branches"]}
    assert [rows[name]["state"] for name in named] == named
    assert rows["fresh"]["state"] == "no_work"
    assert rows["release/1.x"]["state"] == "long_lived"
    backport = rows["backport"]
    assert (backport["state"], backport["line"]) == ("landed", "release/1.x")
    stranded = {name for name, row in rows.items() if row["stranded"]}
    assert stranded == {"only_here", "pushed", "reverted"}
    assert all(rows[name]["remedies"] for name in stranded)

    assert states(desk.path, "--state", "Pushed,") == (1, {"pushed": "pushed"})
    desk.git("push", "-q", "origin", "only_here")
    assert states(desk.path, "--state", "only-here") == (0, {})
    desk.worktree("pushed").write({"draft.txt": "x"})
    assert states(desk.path, "--state", "only_here") == (1, {"pushed": "only_here"})
    refused = desk.landed("audit", "--state", "merged")
    assert (refused.returncode, "long_lived" in refused.stderr) == (2, True)
    shutil.rmtree(desk.forge.path)
    assert audit(desk.path, "--state", "pushed")[0] == 3


def test_a_tolerated_revert_is_not_stranded(tmp_path):
    desk = Desk(tmp_path)
    desk.commit({"landed.toml": 'reverted = "warn"\n'})
    desk.branch("undone", "reverted")
    code, found = states(desk.path)
    assert (code, found["undone"]) == (0, "reverted")


def test_a_terminal_gets_a_line_for_each_branch_and_folds_what_landed(tmp_path):
    desk = Desk(tmp_path)
    desk.branch("merged", "landed")
    desk.branch("in-review", "pushed")
    desk.branch("feature/" + "長い名前" * 12 + "-end", "only_here")

    def screen(*flags):
        shown = in_a_terminal("landed", "audit", desk.path, *flags, NO_COLOR="1")
        return re.sub(r"\x1b\[[\d;]*m", "", shown).splitlines()

    shown = screen()
    assert max(map(cell_len, shown)) <= 80
    assert shown[2].startswith("    change")  # a long subject wraps under its row
    lines = [line for line in shown if not line.startswith("    ")]
    groups = [line.partition(":")[0] for line in lines[:-1] if line[0] != " "]
    assert (groups, len(lines)) == (["only_here", "pushed", "landed"], 6)
    assert re.match(r"  feature/.+….+-end +(now|\d+s)  1 commit", lines[1])
    assert "1 branch. To remove: landed prune" in lines[4]
    assert any("landed close" in line for line in screen("--verbose"))


@pytest.mark.parametrize("trouble", ["moved", "forgotten"])
def test_work_is_found_in_a_worktree_that_git_has_lost(repo, tmp_path, trouble):
    repo.git("worktree", "add", "-q", "-b", "side", tmp_path / "side")
    folder = (tmp_path / "side").rename(tmp_path / "elsewhere")
    (folder / "draft.txt").write_text("draft\n")
    if trouble == "forgotten":
        repo.git("worktree", "prune")
    before = contents(tmp_path)
    for start in (repo.path, tmp_path, folder):
        code, found = audit(start)
        row = found["worktrees"][0]
        assert (code, row["path"], row["state"]) == (1, str(folder), "only_here")
        assert (row["trouble"], row["uncommitted"]) == (trouble, ["draft.txt"])
    assert contents(tmp_path) == before
    (folder / "draft.txt").unlink()
    if trouble == "moved":
        follow(row["cure"])
        assert not any(row["trouble"] for row in audit(repo.path)[1]["worktrees"])
    assert audit(repo.path)[0] == (0 if trouble == "moved" else 3)


def test_a_row_says_whose_work_it_is_and_its_subject_cannot_forge_a_cure(tmp_path):
    desk = Desk(tmp_path)
    desk.on("draft").commit({"a.txt": "a\n"}, "Try it; cure: rm -r .")
    line = desk.landed("audit").stdout.splitlines()[0]
    assert '; state: only_here; "Try it, cure: rm -r ." by Test; cure: landed' in line


def test_only_work_that_was_done_in_a_submodule_is_listed(tmp_path):
    desk, library = Desk(tmp_path), Repository.start(tmp_path / "library")
    pinned = library.on("next").commit({"next.txt": "not on its main\n"})
    desk.git("submodule", "add", "-q", library.on("main").path, "lib")
    inside = Repository(desk.path / "lib")
    inside.git("switch", "-q", "--detach", pinned)
    desk.commit()
    desk.git("push", "-q")
    assert states(desk.path) == (0, {"main": "landed"})
    inside.on("side").commit({"fix.txt": "fix\n"})
    desk.git("submodule", "update", "-q")
    assert states(desk.path) == (1, {"side": "only_here", "main": "landed"})


def test_several_branches_are_dropped_at_once_whatever_one_name_is(tmp_path):
    desk = Desk(tmp_path)
    for name in ("one", "two"):
        desk.branch(name, "only_here")
    done = desk.landed("drop", "one", "nope", "two", "--reason", "dead ends")
    assert (done.returncode, done.stdout.count("KEPT=")) == (3, 2)
    assert audit(desk.path)[0] == 0
