"""Work that landed, and that a later commit wiped."""

import json

import pytest
from kit import contents, follow, page, run

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.repo import Repo
from landed.verify.git.store import Store
from landed.verify.wipes.search import find_pending_wipes
from landed.verify.wipes.suspects import find_suspects
from landed.verify.wipes.undone import restore_remedy

RULES = {number: f"charge rule {number}" for number in range(3, 11)}
RULE_TEXT = "".join(f"{rule}\n" for rule in RULES.values())


def suspects(repo, last=100):
    return find_suspects(repo.path, "main", last, lambda _: None)


def culprits(repo):
    found = suspects(repo)
    assert not found.error
    return [suspect.wipe.by for suspect in found.undone]


def wipes_of_work(repo):
    finding = repo.check()
    assert (finding.verdict, finding.notes) == ("landed", ())
    return finding.undone


def wipes_of_branch(repo, began=None):
    with Store(Repo(repo.path)) as store:
        return find_pending_wipes(
            FirstParentHistory(store, repo.id("main")), repo.id("stale"), began
        )


@pytest.fixture
def landed(repo):
    repo.on("work").commit({"book.txt": page({**RULES, 25: "kept"})})
    repo.squash()
    return repo


def test_the_remedy_restores_just_the_wiped_lines_on_a_new_branch(landed):
    own = {11: "a neighbour", 25: "kept"}
    culprit = landed.commit({"book.txt": page(own), "tax.txt": "tax\n"}, "Add tax")
    landed.commit({"book.txt": page({**own, 30: "later"})})
    finding = landed.check()
    assert finding.ok and finding.undone == ((culprit, ("book.txt",), 16, 18),)
    assert suspects(landed).exit_code == 1

    landed.write({"book.txt": "not committed\n"})
    follow(finding.cure)
    branch = f"restore-{culprit[:10]}"
    assert landed.read("book.txt", branch) == page({**RULES, **own, 30: "later"})
    assert landed.git("diff", "--name-only", "main", branch) == "book.txt"
    assert landed.git("status", "-sb") == "## main\n M book.txt"

    landed.git("reset", "-q", "--hard", branch)
    found = suspects(landed)
    assert not wipes_of_work(landed)
    assert (found.exit_code, len(found.repaired)) == (0, 1)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"book.txt": page({25: "kept"})}, "Tidy\n\nThis rolls back the rules."),
        ({"book.txt": page({25: "kept"}), "rules.txt": RULE_TEXT}, "Tidy"),
        ({"book.txt": page({n: RULES[n] for n in range(3, 7)})}, "Tidy"),
    ],
    ids=["declared", "moved", "half"],
)
def test_what_is_no_accident(landed, files, message):
    landed.commit(files, message)
    assert not culprits(landed) and not wipes_of_work(landed)


@pytest.mark.parametrize(
    ("subject", "is_suspect"),
    [
        ("CI: Unpin the rules", False),
        ("Un-pin them", False),
        ("Unify tests", True),
        ("Add unsafe fixes", True),
    ],
)
def test_a_subject_may_say_the_opposite_of_the_earlier_one(repo, subject, is_suspect):
    repo.commit({"book.txt": page()})
    repo.commit({"book.txt": page(RULES)}, "Pin the safe rules")
    repo.commit({"book.txt": page()}, subject)
    assert bool(culprits(repo)) is is_suspect


def test_lines_that_were_reworded_are_not_wiped(repo):
    repo.commit({"book.txt": page() + RULE_TEXT})
    repo.commit({"book.txt": page() + RULE_TEXT.replace("rule", "rule no.")})
    assert not culprits(repo)


def test_the_window_is_thirty_landings(landed):
    for _ in range(29):
        landed.commit()
    culprit = landed.commit({"book.txt": page({25: "kept"})})
    assert culprits(landed) == [culprit] == [each.by for each in wipes_of_work(landed)]
    assert [each.wipe.by for each in suspects(landed, last=1).undone] == [culprit]
    landed.git("reset", "-q", "--hard", "HEAD~")
    landed.commit()
    landed.commit({"book.txt": page({25: "kept"})})
    assert not culprits(landed) and not wipes_of_work(landed)


def test_a_stale_tree_wipes_whole_files_and_small_changes_with_them(repo):
    repo.commit({"logo.png": "\0old"})
    stale = repo.id()
    repo.commit({"logo.png": "\0new"}, "A logo")
    repo.commit({"book.txt": page({5: "typo mended"})}, "A typo")
    before = repo.commit({"small.txt": "one line\n"}, "A file")
    repo.git("read-tree", "-u", "--reset", stale)
    culprit = repo.commit({"tax.txt": "tax\n"}, "Add tax")
    assert culprits(repo) == [culprit, culprit]
    assert run("landed", "undone", repo.path, "--restore", culprit).returncode == 0
    restored = f"restore-{culprit[:10]}"
    assert repo.git("diff", "--name-only", before, restored) == "tax.txt"


def test_one_file_lost_in_a_merge_ranks_first_and_both_sides_are_restored(repo):
    repo.commit({"small.txt": "one line\n"}, "A file")
    plain = repo.commit({"small.txt": None}, "Tidy")
    repo.on("stale").commit({"book.txt": page() + "our last line\n"})
    other = page({n: f"other {n}" for n in range(40)})
    repo.on("main").commit({"book.txt": page() + RULE_TEXT, "other.txt": other})
    repo.on("stale").git("merge", "-q", "-X", "ours", "main")
    [wipe] = wipes_of_branch(repo)
    assert wipe.by == repo.id("stale") and wipe.in_merge

    repo.on("main").git("merge", "-q", "--no-ff", "stale")
    assert culprits(repo) == [repo.id(), plain]
    follow(str(suspects(repo).undone[0].remedies[0]))
    restored = repo.read("book.txt", f"restore-{repo.id()[:10]}")
    assert restored == page() + RULE_TEXT + "our last line\n"


@pytest.mark.parametrize("own_line", ["our last line\n", ""])
def test_a_squash_that_lost_one_file_is_known_by_its_own_edit_there(repo, own_line):
    other = page({n: f"other {n}" for n in range(40)})
    repo.commit({"book.txt": page() + RULE_TEXT, "other.txt": other})
    culprit = repo.commit({"book.txt": page() + own_line})
    assert culprits(repo) == ([culprit] if own_line else [])


def test_a_branch_is_suspect_only_for_what_landed_after_it_began(repo):
    began = repo.on("stale").commit({"fees.txt": "fees\n"})
    repo.on("main").commit({"rules.txt": RULE_TEXT}, "Rules")
    repo.on("stale").git("reset", "-q", "--soft", "main")
    repo.commit(message="Add fees")
    assert not wipes_of_branch(repo, began=repo.id("main"))
    wipes = wipes_of_branch(repo, began)
    follow(str(restore_remedy(repo.path, wipes, onto="stale")))
    assert repo.git("diff", "--name-only", "main") == "fees.txt"
    assert not wipes_of_branch(repo, began)


def test_a_large_file_is_skipped_with_a_note_and_nothing_is_written(repo):
    repo.commit({"big.txt": "a long line\n" * 200_000})
    repo.commit({"big.txt": None})
    before = contents(repo.path)
    done = run("landed", "undone", repo.path, "--json")
    assert (done.returncode, json.loads(done.stdout)["skipped"]) == (0, ["big.txt"])
    assert contents(repo.path) == before


def test_a_shallow_history_or_a_missing_object_is_never_clean(landed, tmp_path):
    landed.commit({"other.txt": "other\n"})
    shallow = landed.clone(tmp_path / "shallow", "--no-local", "--depth=2")
    found = suspects(shallow)
    assert found.exit_code == 3 and "shallow" in found.error.cause
    blob = landed.id("main:other.txt")
    (landed.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    found = suspects(landed)
    assert found.exit_code == 3 and blob in found.error.cause


def test_a_merge_that_takes_nothing_of_the_published_base_is_a_wipe(repo):
    repo.git("branch", "mine")
    published = repo.commit({"fees.txt": page()})
    repo.on("mine").commit({"tidy.txt": "tidy\n"})
    repo.git("merge", "-q", "-s", "ours", "-m", "Merge", "main")
    repo.git("branch", "-M", "main")
    found = json.loads(run("landed", "undone", repo.path, "--json").stdout)
    assert [(w["commit"], w["by"]) for w in found["undone"]] == [(published, repo.id())]
    follow(found["cure"])
    assert repo.read("fees.txt", f"restore-{repo.id()[:10]}") == page()
