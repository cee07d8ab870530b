"""Work that edits a step of its repository's own landed.toml."""

import pytest
from forge import Forge
from kit import Site, step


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
