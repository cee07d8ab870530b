"""Work that edits a step of its repository's own landed.toml."""

import pytest
from forge import Forge
from kit import Family, Site, step


def config(command):
    return step("build", "true") + step("tests", "sh", "-c", command, needs=["build"])


@pytest.fixture
def runs(tmp_path):
    return tmp_path / "runs"


@pytest.fixture
def forge(tmp_path, runs):
    forge = Forge(tmp_path)
    forge.mate_pushes({"landed.toml": config(f"echo old >> {runs}; ! test -e bug")})
    forge.me.git("pull", "-q")
    forge.landed("hooks", "install")
    forge.me.on("work").commit({"landed.toml": config(f"echo new >> {runs}")})
    return forge


def test_it_lands_once_both_versions_have_passed(forge, runs):
    assert Site(forge.me.path).close()["ACTION"] == "complete"
    assert runs.read_text().split() == ["new", "old"]


def test_it_cannot_get_past_the_version_of_the_base(forge):
    forge.me.commit({"bug": "bug\n"})
    assert "tests.base" in Site(forge.me.path).close()["FAILURE_1"]
    assert forge.remote.read("bug") is None


def test_the_remedy_says_whose_step_has_failed(forge):
    forge.me.commit({"bug": "bug\n"})
    assert (
        "as landed.toml has it on the base" in Site(forge.me.path).close()["REMEDY_1"]
    )


@pytest.mark.parametrize("is_corrected", [True, False])
def test_work_that_corrects_a_repos_own_step_is_told_how_it_can_land(
    tmp_path, is_corrected
):
    family = Family(tmp_path, names=["billing"], covers="billing")
    family.configure(step("lint", "true"))
    family.move_remote(files={"landed.toml": step("tests", "false")})
    clone = family.clone["billing"]
    clone.git("pull", "-q", "origin", "main")
    correction = {"landed.toml": step("tests", "true")} if is_corrected else {}
    clone.commit({"fees.txt": "fees\n", **correction})

    answer = family.close()
    assert "tests:billing has not passed" in answer["FAILURE_1"]
    assert ("push it to the base by hand" in answer["REMEDY_1"]) == is_corrected
