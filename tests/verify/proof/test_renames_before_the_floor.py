"""Work on a maintenance branch, whose files main renamed before it last merged that."""

import pytest
from kit import page


@pytest.fixture
def merged_forward(repo):
    """Main has moved lib/ to src/, and has since merged the branch 1.x."""
    repo.commit({"lib/fees.py": page({0: "fees"}), "lib/tax.py": "tax = 1\n"})
    repo.on("1.x").commit({"version.txt": "1.1\n"})
    repo.on("main").git("mv", "lib", "src")
    repo.git("commit", "-qm", "Move lib to src")
    repo.git("merge", "-q", "--no-edit", "1.x")
    repo.git("switch", "-qc", "work", "1.x")
    return repo


def pick_onto_main(repo):
    repo.on("main").git("-c", "merge.directoryRenames=true", "cherry-pick", "work")
    return repo.id()


FIX = {"lib/fees.py": page({0: "fees", 5: "x"})}
CHANGES = {
    "edit": FIX,
    "addition": {"lib/tip.py": "tip = 3\n"},
    "rename": {"lib/tax.py": None, "vat.py": "tax = 1\n"},
}


@pytest.mark.parametrize("question", ["work", "work^!"])
@pytest.mark.parametrize("kind", ["edit", "addition"])
def test_a_cherry_pick_is_found_under_the_new_name(merged_forward, kind, question):
    repo = merged_forward
    repo.commit(CHANGES[kind])
    assert repo.check(question).verdict == "not_landed"
    picked = pick_onto_main(repo)
    finding = repo.check(question)
    assert (finding.verdict, finding.landing) == ("landed", picked)


def test_so_is_a_range_whose_start_main_lacks(merged_forward):
    repo = merged_forward
    repo.commit({"version.txt": "1.2\n"})
    repo.commit(FIX)
    picked = pick_onto_main(repo)
    assert repo.check("work^!").landing == picked


@pytest.mark.parametrize("is_picked", [True, False])
def test_a_merge_that_brings_nothing_lands_only_what_was_picked(
    merged_forward, is_picked
):
    repo = merged_forward
    repo.commit(FIX)
    if is_picked:
        pick_onto_main(repo)
    repo.on("main").git("merge", "-q", "--no-edit", "-s", "ours", "work")
    for question in ("work", "work^!"):
        finding = repo.check(question)
        assert (finding.ok, finding.notes) == (is_picked, ())


def test_a_revert_is_seen_under_the_new_name(merged_forward):
    repo = merged_forward
    repo.commit(FIX)
    pick_onto_main(repo)
    repo.git("revert", "--no-edit", "HEAD")
    assert repo.check().reverted_by == repo.id()


def test_a_file_is_not_removed_while_it_has_the_new_name(merged_forward):
    repo = merged_forward
    repo.commit({"lib/fees.py": None, "NEWS": "No fees\n"})
    repo.on("main").commit({"NEWS": "No fees\n"})
    finding = repo.check()
    assert (finding.verdict, finding.missing) == ("not_landed", ("lib/fees.py",))
    repo.commit({"src/fees.py": None})
    assert repo.check().verdict == "landed"


def test_the_work_may_rename_the_file_once_more(merged_forward):
    repo = merged_forward
    repo.commit(CHANGES["rename"])
    repo.on("main").commit({"vat.py": "tax = 1\n"})
    assert repo.check().verdict == "not_landed"
    repo.commit({"src/tax.py": None})
    assert repo.check().verdict == "landed"


def test_the_work_may_make_the_same_rename(merged_forward):
    repo = merged_forward
    repo.commit({"lib/tax.py": None, "src/tax.py": "tax = 1\n", "NEWS": "Moved\n"})
    repo.on("main").commit({"NEWS": "Moved\n"})
    assert repo.check().verdict == "landed"
