"""Fixes that cross between a maintenance branch with lib/, and a main with src/."""

import json

import pytest
from kit import page, run

FILES = {f"lib/{name}.py": page().replace("row", name) for name in ("fees", "tax")}
NEW_FILE = page().replace("row", "tip")
# What each kind of fix does inside the folder.
FIXES = {
    "edit": {"fees.py": FILES["lib/fees.py"].replace("fees 5", "fixed")},
    "addition": {"tip.py": NEW_FILE},
    "addition in a new folder": {"extra/tip.py": NEW_FILE},
    "removal": {"tax.py": None},
    "rename": {"tax.py": None, "vat.py": FILES["lib/tax.py"]},
}
FOLDERS = {"1.x": "lib", "main": "src"}


@pytest.fixture
def app(repo):
    repo.commit(FILES)
    repo.git("branch", "1.x")
    return repo


def move(app, old="lib", new="src"):
    app.git("mv", old, new)
    app.git("commit", "-qm", f"Move {old} to {new}")


def fix(app, kind, folder):
    files = {f"{folder}/{name}": text for name, text in FIXES[kind].items()}
    return app.commit(files, f"Fix {folder}")


def verdicts(app, source="1.x", target="main"):
    said = run("landed", "compare", source, target, "--json", cwd=app.path).stdout
    return {row["commit"]: row["verdict"] for row in json.loads(said)["landings"]}


@pytest.mark.parametrize("kind", FIXES)
@pytest.mark.parametrize(("source", "target"), [("1.x", "main"), ("main", "1.x")])
def test_a_port_is_found_in_the_other_folder(app, kind, source, target):
    move(app)
    commit = fix(app.on(source), kind, FOLDERS[source])
    assert verdicts(app, source, target)[commit] == "not_landed"
    fix(app.on(target), kind, FOLDERS[target])
    assert verdicts(app, source, target)[commit] == "landed"


def test_so_is_one_that_brings_the_new_folder_along(app):
    app.commit({"lib/tax.py": None, "src/tax.py": FILES["lib/tax.py"]})
    commit = fix(app, "addition", "src")
    fix(app.on("1.x"), "addition", "src")
    assert verdicts(app, "main", "1.x")[commit] == "landed"


@pytest.mark.parametrize("is_moved_first", [True, False])
def test_a_removal_that_a_merge_left_out_is_missing(app, is_moved_first):
    commit = fix(app.on("1.x"), "removal", "lib")
    app.on("main").commit({"news.txt": "news\n"})
    if is_moved_first:
        move(app)
    app.git("merge", "-q", "--no-edit", "-s", "ours", "1.x")
    if not is_moved_first:
        move(app)
    assert verdicts(app) == {commit: "not_landed"}
    assert app.check("1.x").missing == ("lib/tax.py",)
    fix(app, "removal", "src")
    assert verdicts(app) == {}


@pytest.mark.parametrize("kind", ["removal", "rename"])
@pytest.mark.parametrize("is_moved_first", [True, False])
def test_a_file_that_is_back_in_the_moved_folder_is_reverted(app, kind, is_moved_first):
    commit = fix(app.on("1.x"), kind, "lib")
    app.on("main").git("merge", "-q", "--no-edit", "--no-ff", "1.x")
    folder = "src" if is_moved_first else "lib"
    if is_moved_first:
        move(app)
    undone = {f"{folder}/{name}": FILES.get(f"lib/{name}") for name in FIXES[kind]}
    app.commit(undone)
    if not is_moved_first:
        move(app)
    assert verdicts(app) == {commit: "reverted"}


def test_a_merge_may_carry_a_fix_between_two_new_folders(app):
    move(app.on("1.x"), new="pkg")
    commit = fix(app, "edit", "pkg")
    move(app.on("main"))
    app.git("merge", "-q", "--no-commit", "-s", "ours", "1.x")
    fix(app, "edit", "src")
    assert app.check(f"{commit}^!").verdict == "landed"


def test_a_fix_is_followed_into_the_file_that_is_split_off(app):
    commit = fix(app, "edit", "lib")
    app.on("1.x").git("cherry-pick", "-x", commit)
    lines = FIXES["edit"]["fees.py"].splitlines(keepends=True)
    top, rest = "".join(lines[:12]), "".join(lines[12:])
    app.commit({"lib/fees.py": rest, "lib/top.py": top})
    assert verdicts(app, "main", "1.x") == {commit: "landed"}
    app.commit({"lib/top.py": top.replace("fixed", "fees 5")})
    assert verdicts(app, "main", "1.x") == {commit: "reverted"}


def test_a_part_that_is_undone_in_the_other_folder_is_noted(app):
    tax = FILES["lib/tax.py"].replace("tax 5", "a far longer fix of the tax")
    move(app)
    edits = {"fees.py": FIXES["edit"]["fees.py"], "tax.py": tax}
    app.commit({f"src/{name}": text for name, text in edits.items()})
    app.on("1.x").commit({f"lib/{name}": text for name, text in edits.items()})
    app.commit({"lib/tax.py": FILES["lib/tax.py"]})
    said = run("landed", "compare", "main", "1.x", "--json", cwd=app.path).stdout
    (note,) = json.loads(said)["landings"][-1]["notes"]
    assert note.endswith("undid the changes to src/tax.py")


def test_a_rename_that_is_made_again_after_a_revert_has_landed(app):
    fix(app.on("work"), "rename", "lib")
    app.squash()
    app.git("revert", "--no-edit", "HEAD")
    app.git("revert", "--no-edit", "HEAD")
    assert app.check().verdict == "landed"
    move(app)
    assert app.check().verdict == "landed"
