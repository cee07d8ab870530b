"""With `[depends]`, work also has to pass the commands of the repos that use it."""

import pytest
from fleets import Fleet
from kit import Repository, Site, choice, follow, in_a_terminal, run, script, step

from landed.orchestrator.queue.tickets import Ticket
from landed.orchestrator.queue.turn import Turn

# Each repo's `needs.txt` lists the files of other repos that it cannot do without.
TESTS = """echo "$LANDED_REPO" >> {root}/runs
for task in {root}/meanwhile/*; do mv "$task" {root}/task && sh {root}/task; done
for path in $(cat needs.txt); do test -e "../$path" || exit 1; done"""
DEPENDS = '[depends]\napp = ["lib", "util"]\nweb = ["app"]\n'


@pytest.fixture
def fleet(tmp_path):
    fleet = Fleet(tmp_path, ("lib", "util", "app", "web"), batch=8)
    script(tmp_path / "tests", TESTS.format(root=tmp_path))
    fleet.rules.write_text(fleet.rules.read_text() + DEPENDS)
    fleet.move_remote("app", {"needs.txt": "lib/readme.txt util/readme.txt\n"})
    return fleet


def repos_tested(fleet):
    return (fleet.root / "runs").read_text().split()


def breaking_slot(fleet):
    one = fleet.member("one", ["lib"])
    one.clone["lib"].commit({"readme.txt": None})
    return one


def test_dependents_are_tested_though_the_slot_lacks_them(fleet):
    one = fleet.member("one", ["lib"])
    assert run("landed", "hooks", "install", fleet.original["lib"].path).returncode == 0
    assert one.close()["ACTION"] == "complete"
    assert repos_tested(fleet) == ["lib", "app", "web"]
    assert one.verify()
    receipt = run("landed", "receipt", "--json", cwd=fleet.original["lib"].path).stdout
    assert "tests:app" in receipt
    assert fleet.remote["app"].id("main^{tree}") in receipt


def test_what_a_repo_uses_is_staged_and_not_tested(fleet):
    assert fleet.member("one", ["app"]).close()["ACTION"] == "complete"
    assert repos_tested(fleet) == ["app", "web"]


def test_the_remedy_brings_the_broken_dependent_into_the_slot(fleet):
    one = breaking_slot(fleet)
    answer = one.close()
    assert "tests:app" in answer["FAILURE_1"]
    assert not fleet.has("one.txt", "lib")
    app = Repository(follow(choice(answer)).strip())
    app.commit({"needs.txt": "lib/one.txt\n"})
    assert one.close()["ACTION"] == "complete"
    assert fleet.remote["app"].read("needs.txt") == "lib/one.txt\n"


def test_a_terminal_gets_each_command_of_that_remedy_on_a_line(fleet):
    one = breaking_slot(fleet)
    fleet.move_remote("lib")
    shown = in_a_terminal("sh", "-c", 'cd "$0" && landed close', one.path).splitlines()
    first = next(n for n, line in enumerate(shown) if "Remedy:" in line)
    sentences, commands = shown[first::2], shown[first + 1 :: 2]
    assert "app depends on lib" in sentences[0]
    assert all(line.endswith(":") and len(line) < 90 for line in sentences)
    assert all(line.startswith("    ") for line in commands)
    assert commands[-1] == "    landed close"
    assert run("sh", "-c", commands[-2], cwd=one.path).returncode == 0
    assert (one.path / "app").is_dir()


def test_a_plain_worktree_is_held_to_its_dependents(fleet):
    tree = Repository(fleet.root / "elsewhere/task")
    fleet.original["lib"].git("worktree", "add", "-q", tree.path)
    tree.commit({"readme.txt": None, "new.txt": "new\n"})
    answer = Site(tree.path).close()
    assert "tests:app" in answer["FAILURE_1"]
    assert "landed slot new" in answer["CHOICE_1_2"]
    tree.commit({"readme.txt": "lib\n"})
    assert Site(tree.path).close()["ACTION"] == "complete"


def test_a_dependents_own_commands_run_and_its_judgments_are_not_asked(fleet):
    own = step("review", required=True) + step("smoke", "test", "-e", "../lib/ok.txt")
    fleet.move_remote("web", {"landed.toml": own})
    one = fleet.member("one", ["lib"])
    assert "smoke:web" in one.close()["FAILURE_1"]
    one.clone["lib"].commit({"ok.txt": "ok\n"})
    assert one.close()["ACTION"] == "complete"


def test_neither_a_slots_file_nor_reconfiguring_drops_a_dependent(fleet):
    one = breaking_slot(fleet)
    (one.path / "landed.toml").write_text("step = []\n[depends]\napp = []\n")
    assert "tests:app" in one.close()["FAILURE_1"]
    fleet.rules.write_text(fleet.rules.read_text().replace(DEPENDS, ""))
    assert one.close("reconfigure=yes")["ERROR"] == "invalid_reconfigure"


def test_a_push_by_hand_is_refused_while_only_the_dependent_fails(fleet):
    one = breaking_slot(fleet)
    clone = one.clone["lib"]
    assert run("landed", "hooks", "install", clone.path).returncode == 0
    assert "tests:app" in one.close()["FAILURE_1"]
    assert clone.attempt("push", "origin", "HEAD:main").returncode


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ('lib = ["web"]', "has a cycle"),
        ('util = ["util"]', "util depends on util"),
        ('util = ["libb"]', "names libb, which is not a repo"),
        ('ap = ["lib"]', "did you mean app?"),
        ('util = "lib"', "must list repos"),
        ('util = ["../lib"]', "no name of a repo"),
    ],
)
def test_a_mistake_is_named_and_nothing_lands_until_it_is_mended(fleet, entry, said):
    one, rules = fleet.member("one", ["lib"]), fleet.rules.read_text()
    fleet.rules.write_text(f"{rules}{entry}\n")
    assert said in " ".join(one.close().values())
    assert not fleet.has("one.txt", "lib")
    fleet.rules.write_text(rules)
    assert one.close()["ACTION"] == "complete"


def test_a_dependent_that_moves_during_the_tests_is_tested_again(fleet):
    one, mate = fleet.member("one", ["lib"]), fleet.colleague("app")
    mate.commit({"needs.txt": "lib/absent.txt\n"})
    fleet.during_the_next_tests(f"git -C {mate.path} push -q")
    assert "tests:app" in one.close()["FAILURE_1"]


def test_nothing_lands_while_a_dependents_remote_is_out_of_reach(fleet):
    one, remote = fleet.member("one", ["lib"]), fleet.remote["app"].path
    away = remote.rename(fleet.root / "away")
    assert "app" in one.close()["FAILURE_1"]
    assert not fleet.has("one.txt", "lib")
    away.rename(remote)
    assert one.close()["ACTION"] == "complete"


def test_the_turn_covers_the_dependents(fleet):
    turn = Turn()
    turn.join([fleet.original["web"].path / ".git"], "holder", Ticket("/", {}))
    assert turn.wait(0) is None
    assert fleet.member("one", ["lib"]).close("wait=0")["ACTION"] == "await_turn"
    turn.release_locks()


def test_a_batch_runs_the_dependents_commands_once_for_all(fleet):
    members = [fleet.member(name, ["lib"]) for name in ("one", "two")]
    for member in fleet.line_up(*members):
        assert member.close()["ACTION"] == "complete"
    assert repos_tested(fleet) == ["lib", "app", "web"]


def test_a_batch_leaves_behind_the_close_that_breaks_a_dependent(fleet):
    good, bad = fleet.line_up(fleet.member("good", ["lib"]), breaking_slot(fleet))
    assert good.close()["ACTION"] == "complete"
    assert "tests:app" in bad.close()["FAILURE_1"]
