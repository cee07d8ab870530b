"""Reverts of work in a file that many later commits edit, as they do a lock file."""

import pytest

PACKAGES = 30


def lock_file(version, fees=True, raised=0):
    """Return a lock file. The work adds the fees, and others raise some of them."""
    entries = [f"package_{n} = {n}.0\n" for n in range(PACKAGES)]
    if fees:
        entries[10:10] = [f"fee_{n} = {2 if n < raised else 1}\n" for n in range(12)]
    return "".join([*entries, f"updated = {version}\n"])


@pytest.fixture
def squashed(repo):
    repo.commit({"lock": lock_file(0, fees=False), "NEWS": "Older news\n"})
    repo.on("work").commit({"lock": lock_file(0), "NEWS": "Older news\nFees\n"})
    repo.squash()
    return repo


def update_the_work_often(repo):
    for version in range(1, 25):
        repo.commit({"lock": lock_file(version, raised=version)})


def test_work_that_was_built_on_is_reverted_once_every_line_is_out(squashed):
    update_the_work_often(squashed)
    without = lock_file(24, fees=False)
    revert = squashed.commit({"lock": without, "NEWS": "Older news\n"})
    assert squashed.check().reverted_by == revert


def test_work_that_was_built_on_stands_while_one_line_is_left(squashed):
    update_the_work_often(squashed)
    squashed.commit({"lock": lock_file(24, fees=False)})
    assert squashed.check().verdict == "landed"


@pytest.mark.parametrize("edits_before", [0, 24])
def test_edits_of_other_lines_do_not_build_on_the_work(squashed, edits_before):
    for version in range(1, edits_before + 1):
        squashed.commit({"lock": lock_file(version)})
    revert = squashed.commit({"lock": lock_file(edits_before, fees=False)})
    for version in range(25, 50):
        squashed.commit({"lock": lock_file(version, fees=False)})
    assert squashed.check().reverted_by == revert
