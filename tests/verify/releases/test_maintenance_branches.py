"""Working on a maintenance branch, with the commands that one would use on main."""

import pytest
from forge import Forge
from kit import Site, follow, page, run


@pytest.fixture
def forge(tmp_path):
    """A forge whose 1.x has no commit of its own, and lacks a feature of main."""
    forge = Forge(tmp_path)
    forge.mate.git("push", "-q", "origin", "main:refs/heads/1.x")
    forge.mate_pushes({"feature.txt": "feature\n"}, message="Add a feature (#4)")
    forge.me.git("pull", "-q")
    return forge


def test_where_names_a_release_that_was_tagged_before_it_was_merged(forge):
    mate = forge.mate
    mate.on("1.x").commit({"version.txt": "1.0\n"})
    mate.git("tag", "v1.0")
    fix = mate.commit({"fees.txt": "fees\n"})
    mate.commit({"version.txt": "1.1\n"})
    mate.git("tag", "v1.1")
    mate.on("main").git("merge", "-q", "--no-edit", "1.x")
    mate.git("tag", "v2.0")
    mate.git("push", "-q", "--tags", "origin", "main", "1.x")
    for name in (fix, f"{fix}^!"):
        rows = forge.ask("where", name)["lines"]
        assert [row["released_in"] for row in rows] == ["v1.1", "v1.1"]


def test_where_names_the_release_of_a_backport_only_once_it_is_merged(forge):
    mate = forge.mate
    fix = forge.mate_pushes({"fees.txt": "fees\n"})
    mate.on("1.x").git("cherry-pick", fix)
    mate.git("tag", "v1.1")
    mate.git("push", "-q", "--tags", "origin", "1.x")
    assert forge.ask("where", f"{fix}^!")["lines"][0]["released_in"] is None
    mate.on("main").git("merge", "-q", "--no-edit", "1.x")
    mate.git("push", "-q", "origin", "main")
    assert forge.ask("where", f"{fix}^!")["lines"][0]["released_in"] == "v1.1"


def test_a_base_that_the_close_creates_tracks_the_remotes(forge):
    folder = forge.landed("backport", "#4", "--into", "1.x").stdout.strip()
    assert Site(folder).finish()["ACTION"] == "complete"
    forge.me.on("1.x").git("pull", "-q")
    forge.me.commit({"notes.txt": "notes\n"})
    forge.me.git("push", "-q")
    assert forge.remote.read("notes.txt", "1.x")


def start_a_hotfix(forge):
    forge.me.git("switch", "-q", "-c", "hotfix", "origin/1.x")
    forge.me.commit({"fees.txt": "fees\n"})
    return Site(forge.me.path)


@pytest.mark.parametrize(("meant", "other"), [("1.x", "main"), ("main", "1.x")])
def test_a_close_asks_where_a_branch_from_1_x_is_to_land(forge, meant, other):
    site = start_a_hotfix(forge)
    answer = site.close()
    assert "WRONG_BASE" in answer["FAILURE_1"]
    assert "into=1.x or into=main" in answer["REMEDY_1"]
    assert site.finish(site.close(f"into={meant}"))["ACTION"] == "complete"
    assert forge.remote.read("fees.txt", meant)
    assert not forge.remote.read("fees.txt", other)


def test_a_close_does_not_ask_once_the_branch_is_rebased_onto_main(forge):
    site = start_a_hotfix(forge)
    forge.me.git("rebase", "-q", "main")
    assert site.finish()["ACTION"] == "complete"
    assert forge.remote.read("fees.txt")


def test_undone_scans_the_long_lived_branch_that_is_checked_out(forge):
    rules = {number: f"charge rule {number}" for number in range(3, 11)}
    forge.mate_pushes({"book.txt": page(rules)}, "1.x")
    culprit = forge.mate_pushes({"book.txt": page(), "tax.txt": "tax\n"}, "1.x")
    forge.me.on("work")
    assert forge.landed("undone").stdout.endswith(" landings of main\n")

    forge.me.on("1.x")
    answer = forge.ask("undone")
    assert (answer["branch"], answer["undone"][0]["by"]) == ("1.x", culprit)
    follow(answer["cure"])
    restored = f"restore-{culprit[:10]}"
    assert forge.me.id(f"{restored}^") == culprit

    alone = forge.remote.clone(forge.root / "ci", "--single-branch", "-b", "1.x")
    assert run("landed", "undone", alone.path).stdout.endswith(" landings of 1.x\n")


def test_main_is_compared_with_1_x_and_not_closed_into_it(forge):
    _advice, remedy = forge.check("HEAD", into="origin/1.x").remedies
    assert "#4 Add a feature" in run("sh", "-c", str(remedy)).stdout


def test_check_names_the_commit_that_has_the_number_of_a_missing_ref(forge):
    forge.mate.on("1.x").git("cherry-pick", "main")
    forge.mate.git("push", "-q", "origin", "1.x")
    words = ("landed", "check", "--stdin", "--into", "origin/1.x")
    done = run(*words, cwd=forge.me.path, stdin="4\tA feature\n5\tAn issue\n")
    numbered, absent = done.stdout.splitlines()
    assert done.returncode == 3
    assert f"{forge.me.id()[:10]}^!" in numbered
    assert "^!" not in absent
    assert follow(forge.check("#4", into="origin/1.x").cure).startswith("landed: ")
