"""A nearer landed.toml adds to the rules, and takes nothing away."""

import re
from pathlib import Path

import pytest
from kit import Family, Site, run, step

from landed.verify.config import config
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError

TESTS = step("tests", "test", "!", "-e", "bug.txt", required=True, per_repo=True)


@pytest.fixture
def family(tmp_path):
    return Family(tmp_path, names=["billing"])


def under(family, familys, slots):
    (family.root / "orchard/landed.toml").write_text(familys)
    family.configure(slots)
    return Slot(family.path)


@pytest.mark.parametrize(
    ("familys", "slots", "key", "holds"),
    [
        ("", "remote = false", "remote", None),
        ('remote = "origin"', 'remote = "scratch"', "remote", "origin"),
        ('land = "pr"', 'LAND = "push"', "land", "pr"),
        ("", 'lines = ["*"]', "lines", None),
        ('lines = ["a", "b"]', 'lines = ["a"]', "lines", ("a", "b")),
        ("", 'reverted = "warn"', "reverted", "fail"),
        ("", "attempts = 4", "attempts", 3),
        ('base = "dev"', 'base = "mine"', "base", "dev"),
    ],
)
def test_what_would_loosen_is_passed_over_and_named(family, familys, slots, key, holds):
    slot = under(family, familys, slots)
    assert getattr(slot.config, key) == holds
    (warning,) = slot.rules_on_disk().passed_over
    assert warning.cause.startswith(f"{key} in {family.path}")


@pytest.mark.parametrize(
    ("familys", "slots", "key", "holds"),
    [
        ("remote = false", 'remote = "origin"', "remote", "origin"),
        ('land = "push"', 'land = "pr"', "land", "pr"),
        ('land = "pr"', "", "land", "pr"),
        ("", 'land = "push"', "land", None),
        ('reverted = "warn"', 'reverted = "fail"', "reverted", "fail"),
        ("attempts = 2", "attempts = 1", "attempts", 1),
        ("", 'base = "release/2.x"', "base", "release/2.x"),
        ('base = "dev"\nlines = ["lts"]', 'base = "lts"', "lines", ("lts", "dev")),
        ('keep = ["a"]', 'keep = ["b"]', "keep", ("a", "b")),
        ("close_issues = true", "", "close_issues", False),
    ],
)
def test_the_rest_adds_up(family, familys, slots, key, holds):
    slot = under(family, familys, slots)
    assert (getattr(slot.config, key), slot.rules_on_disk().passed_over) == (holds, [])


def test_the_sum_has_the_familys_required_steps_and_can_be_pinned_as_text(family):
    familys = (
        step("build", "make", required=False)
        + TESTS
        + 'needs = ["build"]\n'
        + step("chat")
    )
    slots = '[promote]\nspecs = "docs"\n' + step("tests", "true") + step("build")
    total = under(family, familys, slots).config
    assert [(each.name, each.needs, each.required) for each in total.steps] == [
        ("tests", (), True),
        ("build", (), False),
        ("build.family", (), False),
        ("tests.family", ("build.family",), True),
    ]
    assert total.promote == (("specs", "docs"),) and not total.archive
    assert config.parse(total.text, "pinned") == total
    assert len(under(family, TESTS, TESTS).config.steps) == 1


def test_each_key_has_a_field_and_is_in_the_manual():
    fields = set(config.Config._fields) - {"text", "given", "steps"}
    assert fields == config.KEYS.keys() - {"version", "step"}
    manual = (Path(__file__).parents[3] / "docs/reference.md").read_text()
    assert [
        key for key in fields if not re.search(rf"\| `\[?{key}\]?` \|", manual)
    ] == []


@pytest.mark.parametrize("text", ["attempts = 0", "attempts = 1.5", "batch = 1001"])
def test_a_count_is_a_whole_number_within_its_limits(text):
    with pytest.raises(LandedError, match=r"typed:2: \w+ must be"):
        config.parse(f"\n{text}", "typed")


def test_no_file_in_the_slot_gets_a_bug_past_the_close_or_the_hook(family):
    under(family, TESTS, "remote = false\n" + step("tests", "true", required=True))
    assert run("landed", "hooks", "install", family.path).returncode == 0
    clone = family.clone["billing"]
    clone.commit({"bug.txt": "bug\n", "fees.txt": "fees\n"})
    for words in ([], ["abandon=too hard"], []):
        assert "tests.family" in clone.attempt("push", "origin", "HEAD:main").stderr
        assert family.close(*words)["ACTION"] != "complete"
    clone.git("push", "origin", "HEAD")
    clone.commit({"bug.txt": None})
    assert "passed over" in str(family.close())
    assert family.has("fees.txt")


@pytest.mark.parametrize("catch_up", [("merge", "--ff-only"), ("rebase",)])
def test_work_pushed_by_hand_is_tested_though_its_branch_caught_up(family, catch_up):
    under(family, TESTS, "")
    clone = family.clone["billing"]
    clone.commit({"bug.txt": "bug\n"})
    clone.git("push", "origin", "HEAD:main")
    family.move_remote()
    clone.git("fetch", "origin")
    clone.git(*catch_up, "origin/main")
    answer = family.finish()
    assert answer["ACTION"] != "complete" and "tests" in str(answer)
    clone.commit({"bug.txt": None})
    assert family.finish()["ACTION"] == "complete"


def test_a_repos_own_steps_hold_a_push_though_the_original_lags(family):
    family.move_remote(files={"landed.toml": TESTS})
    assert run("landed", "hooks", "install", family.path).returncode == 0
    clone = family.clone["billing"]
    clone.git("pull", "-q", "origin", "main")
    clone.commit({"landed.toml": None})
    assert "tests" in clone.attempt("push", "origin", "HEAD:main").stderr


def test_a_clone_keeps_its_familys_rules_when_the_slot_file_is_deleted(family):
    under(family, TESTS, "step = []")
    clone = family.clone["billing"]
    clone.commit({"bug.txt": "bug\n", "landed.toml": "step = []\n"})
    (family.path / ".slot").unlink()
    assert "tests" in Site(clone.path).close()["FAILURE_1"]


def test_a_broken_file_on_the_base_stops_a_close_until_it_is_mended_by_hand(family):
    family.move_remote(files={"landed.toml": "?"})
    family.work()
    assert "push that to main with git" in family.close()["REMEDY_1"]
    family.move_remote(files={"landed.toml": TESTS})
    assert family.close()["ACTION"] == "complete"
