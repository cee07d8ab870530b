"""A release manager compares two branches, and brings over what one of them lacks."""

import json
import subprocess

import pytest
from forge import Forge
from kit import Repository, Site, follow, in_a_terminal, page, run

from landed.verify.judge.ranges import WorkNames
from landed.verify.judge.revisions import Revisions
from landed.verify.releases import ignore_file, landings
from landed.verify.releases.compare import compare
from landed.verify.releases.landed_commits import landed_as
from landed.verify.remote.forges import pull_request_of_landing
from landed.verify.support.errors import LandedError
from landed.verify.support.tally import Tally


@pytest.fixture
def forge(tmp_path):
    """A forge whose branch 1.x has a commit of its own."""
    forge = Forge(tmp_path)
    forge.mate_pushes({"version.txt": "1.0\n"}, "1.x")
    forge.mate.on("main")
    return forge


def lands(forge, name, number):
    forge.mate.on("main")
    return forge.mate_pushes({name: f"{name}\n"}, message=f"Add {name} (#{number})")


def picks(forge, commit):
    forge.mate.on("1.x").git("cherry-pick", commit)
    forge.mate.git("push", "-q", "origin", "1.x")


def compared(forge, source="origin/main", *words):
    done = forge.landed("compare", source, "origin/1.x", *words, "--json")
    rows = json.loads(done.stdout)["landings"]
    return done.returncode, {row["request"]: row["verdict"] for row in rows}


def on_a_terminal(forge, *words):
    return in_a_terminal("landed", *words, "--repo", str(forge.me.path), NO_COLOR="1")


@pytest.mark.parametrize(
    ("subject", "body", "number"),
    [
        ("Fix the fees (#5)", "", 5),
        ("Fix the fees (#5) (#7)", "", 7),
        ("Merge pull request #5 from me/fees", "", 5),
        ("Merge pull request #5 in SHOP/billing from fees to main", "", 5),
        ("Merge pull request 'Fees (#3)' (#5) from fees into main", "", 5),
        ("Pull request #5: Fees", "", 5),
        ("Merged in fees (pull request #5)", "", 5),
        ("Merged PR 5: Fees", "", 5),
        ("Merge branch 'fees' into 'main'", "Fees\n\nSee merge request a/b!5", 5),
        ("Fix #5", "Closes #6", None),
        ("Follow up on pull request #5", "", None),
        ("Fix the fees (#5) once more", "See merge request !6 for the reason", None),
        ('Revert "Fix the fees (#5)"', "", None),
        ('Revert "Merge pull request #5 from me/fees"', "", None),
    ],
)
def test_only_a_number_that_a_forge_wrote_is_a_landings(subject, body, number):
    assert pull_request_of_landing(subject, body) == number


def test_compare_asks_about_both_branches_as_they_are_now(forge):
    start = forge.me.id()
    picks(forge, lands(forge, "fees.txt", 5))
    lands(forge, "taxes.txt", 6)
    expected = (1, {5: "landed", 6: "not_landed"})
    assert compared(forge) == compared(forge, f"{start}..origin/main") == expected
    assert compared(forge, "origin/main", "--path", "fees.*") == (0, {5: "landed"})
    misspelt = forge.landed("compare", "origin/main", "origin/1.x", "--path", "feez")
    assert misspelt.returncode and "matches no file" in misspelt.stderr


def test_a_merge_of_the_target_is_no_landing(forge):
    forge.mate.git("merge", "-q", "--no-ff", "--no-edit", "1.x")
    lands(forge, "fees.txt", 5)
    assert compared(forge) == (1, {5: "not_landed"})


def test_an_ignored_landing_passes_and_a_line_that_names_nothing_is_reported(forge):
    lands(forge, "fees.txt", 5)
    forge.mate_pushes({".landed-ignore": "#5 a feature\n#99 gone\nfees\n"}, "1.x")
    assert compared(forge) == (0, {5: "not_landed"})
    said = forge.landed("compare", "origin/main", "origin/1.x").stderr
    assert ".landed-ignore:2:" in said and ".landed-ignore:3:" in said


@pytest.mark.parametrize(
    "line",
    [
        "#5 by hand",
        "  - #5: by hand ",
        "!5\tby hand",
        "#5\u00a0by\u00a0hand",
        "\x1b[33m#5\x1b[m by hand",
    ],
)
def test_an_ignored_pull_request_as_people_type_it(line):
    (entry,) = ignore_file.parse(f"# Not for 1.x\n\n{line}\n").entries
    assert (entry.pull_request, entry.reason) == (5, "by hand")


def test_compare_offers_a_backport_only_into_a_branch(forge):
    lands(forge, "fees.txt", 5)
    forge.me.git("tag", "v1")
    assert "--into 1.x" in on_a_terminal(forge, "compare", "origin/main", "origin/1.x")
    shown = on_a_terminal(forge, "compare", "origin/main", "v1")
    assert "missing" in shown and "backport" not in shown


@pytest.mark.parametrize("branch", ["1.x", "v1-fixes"])
def test_a_close_in_a_backports_worktree_lands_on_its_branch(forge, branch):
    forge.remote.git("branch", "v1-fixes", "1.x")
    lands(forge, "taxes.txt", 4)
    forge.offer({"fees.txt": "fees\n"})
    forge.merge(5)
    before = forge.remote.git("for-each-ref")
    folder = forge.landed("backport", "#5", "--into", branch).stdout.strip()
    assert forge.remote.git("for-each-ref") == before
    assert run("landed", "verify", cwd=folder).returncode == 1
    assert Site(folder).finish()["ACTION"] == "complete"
    assert forge.remote.read("fees.txt", branch)
    assert not forge.remote.read("taxes.txt", branch)
    assert run("landed", "verify", cwd=folder).returncode == 0


def test_a_backport_skips_what_is_there_and_leaves_a_conflict_to_git(forge):
    start = forge.me.id()
    picks(forge, lands(forge, "fees.txt", 5))
    lands(forge, "version.txt", 6)
    done = forge.landed("backport", f"{start}..origin/main", "--into", "1.x")
    assert done.returncode == 1 and "skipped" in done.stderr
    assert Repository(done.stdout.strip()).git("status", "-s") == "AA version.txt"


def test_the_remedy_for_a_backport_picks_only_the_branchs_own_commits(forge):
    forge.me.on("work").commit({"fees.txt": "fees\n"}, "Add fees")
    lands(forge, "taxes.txt", 4)
    forge.me.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main")
    forge.me.commit({"rates.txt": "rates\n"}, "Add rates")
    remedy = forge.check("work", "origin/1.x").cure
    assert remedy.startswith("landed backport ")
    follow(remedy)
    Site(remedy.split()[-1]).finish()
    assert forge.remote.subjects("1.x")[:2] == ["Add rates", "Add fees"]
    assert not forge.remote.read("taxes.txt", "1.x")


def test_a_backport_takes_no_more_of_a_merged_release_branch_than_was_named(forge):
    forge.remote.git("branch", "0.x", "main")
    forge.me.git("fetch", "-q")
    forge.me.on("work").commit({"fees.txt": "fees\n"})
    forge.me.on("1.x").git("merge", "-q", "--no-ff", "--no-edit", "work")
    forge.me.on("main").git("merge", "-q", "--no-ff", "--no-edit", "1.x")
    forge.me.git("push", "-q", "origin", "main", "1.x")
    made = Repository(forge.landed("backport", "work", "--into", "0.x").stdout.strip())
    assert made.git("diff", "--name-only", "origin/0.x") == "fees.txt"


@pytest.mark.parametrize("how", ["reverted", "dropped"])
def test_compare_lists_what_a_merge_lost_and_not_what_one_brought(forge, how):
    lands(forge, "taxes.txt", 4)
    forge.mate.on("1.x").git("merge", "-q", "--no-edit", "main")
    lands(forge, "fees.txt", 5)
    if how == "dropped":
        forge.mate.on("1.x").git("merge", "-q", "--no-edit", "-s", "ours", "main")
    else:
        forge.mate.on("1.x").git("merge", "-q", "--no-edit", "main")
        forge.mate.git("revert", "-m1", "--no-edit", "HEAD")
    lands(forge, "rates.txt", 6)
    forge.mate.on("1.x").git("merge", "-q", "--no-edit", "main")
    forge.mate.git("push", "-q", "origin", "1.x")
    code, verdicts = compared(forge)
    assert (code, list(verdicts)) == (1, [5])


def test_compare_finds_a_loss_under_hundreds_of_merged_landings(forge):
    lands(forge, "taxes.txt", 4)
    forge.mate.on("1.x").git("merge", "-q", "--no-edit", "-s", "ours", "main")
    stream = "".join(
        "commit refs/heads/main\ncommitter - <> 1900000000 +0000\ndata 4\nmore\n"
        + ("" if number else "from refs/heads/main^0\n")
        + f"M 644 inline more/{number}\ndata 4\n{number:04}\n"
        for number in range(350)
    )
    subprocess.run(
        ["git", "fast-import", "--quiet"],
        cwd=forge.mate.path,
        input=stream.encode(),
        check=True,
    )
    forge.mate.git("merge", "-q", "--no-edit", "main")
    found = compare(forge.mate.path, "main", "1.x", [], Tally())
    assert [row.landing.pull_request for row in found.rows] == [4]
    assert found.exit_code == 1


def test_compare_refuses_more_merged_landings_than_its_limit(forge, monkeypatch):
    monkeypatch.setattr(landings, "MOST_LANDINGS", 1)
    lands(forge, "taxes.txt", 4)
    lands(forge, "fees.txt", 5)
    forge.mate.on("1.x").git("merge", "-q", "--no-edit", "-s", "ours", "main")
    with pytest.raises(LandedError, match="more than 1 landings"):
        compare(forge.mate.path, "main", "1.x", [], Tally())


def test_where_passes_over_a_tag_made_while_the_work_was_reverted(forge):
    fix = lands(forge, "fees.txt", 5)
    picks(forge, fix)
    forge.mate.git("revert", "--no-edit", "HEAD")
    forge.mate.git("tag", "v1.1")
    picks(forge, fix)
    forge.mate.git("tag", "v1.2")
    forge.mate.git("push", "-q", "--tags")
    rows = forge.ask("where", fix)["lines"]
    assert [row["released_in"] for row in rows] == [None, "v1.2"]


def test_a_fix_that_its_own_branch_reverted_is_not_missing(forge):
    fix = lands(forge, "fees.txt", 5)
    forge.mate.git("revert", "--no-edit", fix)
    forge.mate.git("push", "-q", "origin", "main")
    assert compared(forge) == (0, {5: "not_landed", None: "no_work"})
    shown = on_a_terminal(forge, "compare", "origin/main", "origin/1.x")
    assert "1 withdrawn" in shown and "backport" not in shown
    assert (
        "main has reverted it" in forge.landed("backport", fix, "--into", "1.x").stderr
    )


def test_a_fix_of_which_a_revert_left_a_line_is_still_missing(forge):
    edits = {number: f"fee {number}" for number in range(5, 25)}
    fix = forge.mate_pushes({"book.txt": page({**edits, 35: "kept"})})
    forge.mate_pushes({"book.txt": page({35: "kept"})})
    assert forge.check(f"{fix}^!").verdict == "reverted"
    row = forge.ask("compare", "origin/main", "origin/1.x")["landings"][0]
    assert (row["verdict"], row["withdrawn_by"]) == ("not_landed", None)


def test_a_number_that_compare_prints_serves_without_a_pull_request_ref(forge):
    picks(forge, lands(forge, "fees.txt", 5))
    lands(forge, "taxes.txt", 55)
    answer = forge.ask("where", "#5")
    assert [row["verdict"] for row in answer["lines"]] == ["landed", "landed"]
    assert "has no ref" in answer["notes"][0]
    made = Repository(forge.landed("backport", "#55", "--into", "1.x").stdout.strip())
    assert made.git("diff", "--name-only", "HEAD~") == "taxes.txt"
    assert "no pull request 6" in forge.ask("where", "#6")["cause"]
    lands(forge, "rates.txt", 5)
    assert "several landings" in forge.ask("where", "#5")["cause"]


def test_where_names_the_branches_that_it_did_not_ask(forge):
    fix = lands(forge, "fees.txt", 5)
    forge.remote.git("branch", "lts", "main")
    assert "not asked: lts" in on_a_terminal(forge, "where", fix)
    (forge.me.path / "landed.toml").write_text('lines = ["*.x", "lts"]\n')
    asked = {row["branch"] for row in forge.ask("where", fix)["lines"]}
    assert asked == {"main", "1.x", "lts"}


@pytest.mark.parametrize("line", ["#3, #4 new", "#3 and #4 new", "#3 3f9c2a1 new"])
def test_a_line_that_names_several_landings_is_reported(line):
    (warning,) = ignore_file.parse(f"{line}\n#5 defaced, see #6\n").warnings
    assert ":1: only the first" in warning


def test_the_ignore_file_is_not_missing_from_the_other_branch(forge):
    picks(forge, lands(forge, "fees.txt", 5))
    start = forge.mate.id()
    forge.mate_pushes({".landed-ignore": "# Nothing yet\n"}, "1.x")
    words = ("compare", f"{start}..origin/1.x", "origin/main")
    assert forge.landed(*words).returncode == 0
    forge.mate_pushes({".landed-ignore": "# None\n", "rates.txt": "rates\n"}, "1.x")
    assert forge.landed(*words).returncode == 1


def test_where_says_why_it_names_another_pull_request(forge):
    forge.offer({"fees.txt": "fees\n", "news.txt": "news\n"})
    forge.merge(5)
    forge.mate_pushes({"fees.txt": "fees\n"}, "1.x", "Fees (#9)")
    said = forge.landed("where", "#5").stdout
    assert "has a part of this work, and names pull request 9" in said


def landings_of_work(repo):
    with Revisions(repo.path, "main") as revisions:
        tip, prover = WorkNames(revisions).resolve("work"), revisions.prover
        finding = prover.prove(tip, revisions.target.commit)
        return landed_as(prover, revisions.store, finding)


def test_rebased_work_landed_as_its_copies(work):
    work.commit({"news.txt": "news\n"})
    work.git("cherry-pick", "main..work")
    assert landings_of_work(work) == [work.id("main~"), work.id("main")]


@pytest.mark.parametrize("message", [["--no-edit"], ["-m", "Catch up"]])
def test_work_did_not_land_as_its_merge_of_the_base(work, message):
    own = [work.id("work~"), work.id("work")]
    work.commit({"news.txt": "news\n"})
    work.on("work").git("merge", "-q", *message, "main")
    own.append(work.commit({"book.txt": page({5: "ours", 30: "more"})}))
    work.on("main").git("merge", "-q", "--ff-only", "work")
    assert landings_of_work(work) == own


def test_work_did_not_land_as_what_its_branch_pulled_afterwards(work):
    work.commit({"news.txt": "news\n"})
    work.git("merge", "-q", "--no-edit", "work")
    merge = work.id()
    work.commit({"later.txt": "later\n"})
    work.on("work").git("merge", "-q", "--ff-only", "main")
    assert landings_of_work(work) == [merge]


def test_where_folds_the_noes_and_points_to_the_commits_own_change(forge):
    forge.remote.git("branch", "0.x", "main")
    for number in range(21):
        forge.mate.commit({"news.txt": f"{number}\n"})
    fix = lands(forge, "fees.txt", 5)
    forge.mate.git("tag", "2.0.dev0")
    forge.mate.git("tag", "2.0rc1", lands(forge, "taxes.txt", 6))
    forge.mate.git("push", "-q", "--tags")
    picks(forge, fix)
    shown = on_a_terminal(forge, "where", fix)
    assert "released in 2.0rc1" in shown and "not on 1.x, 0.x" in shown
    assert f"{fix[:10]}^!" in shown


def test_where_finds_long_work_that_another_branch_squashed(forge):
    for number in range(21):
        tip = forge.mate.commit({"news.txt": f"{number}\n"})
    forge.mate.git("push", "-q", "origin", "main")
    forge.mate_pushes({"news.txt": "20\n"}, "1.x")
    assert {row["verdict"] for row in forge.ask("where", tip)["lines"]} == {"landed"}


@pytest.mark.parametrize("current", ["work", "cli", "docs"])
def test_restack_works_out_the_stack_from_any_of_its_branches(forge, current):
    forge.offer({"fees.txt": "fees\n"})
    for name in ("cli", "docs"):
        forge.me.on(name).commit({f"{name}.txt": f"{name}\n"})
    forge.me.on(current)
    assert "Nothing to restack" in forge.landed("restack").stdout
    lands(forge, "taxes.txt", 4)
    landing = forge.merge(5)
    assert forge.landed("restack").returncode == 0
    assert forge.me.id("docs~") == forge.me.id("cli")
    assert forge.me.id("cli~") == landing


def test_prune_takes_only_what_was_given_up_by_name_and_can_be_undone(repo):
    repo.on("api").commit({"api.txt": "api\n"})
    spike = repo.on("spike").commit({"spike.txt": "spike\n"})
    repo.on("main")

    def branches_after(*words):
        assert run("landed", *words, cwd=repo.path).returncode == 0
        return repo.git("branch", "--format=%(refname:short)").split()

    branches_after("drop", "spike", "--reason", "no use")
    assert branches_after("prune", "--yes") == ["api", "main", "spike"]
    assert branches_after("prune", "--dropped", "--yes") == ["api", "main"]
    assert spike in repo.git("for-each-ref", "refs/landed/abandoned")
    assert branches_after("prune", "--undo") == ["api", "main", "spike"]


def test_a_backport_from_a_slot_is_closed_in_a_worktree_of_the_original(family):
    family.remote["billing"].git("branch", "1.x", "main")
    family.move_remote()
    clone = family.clone["billing"]
    clone.commit({"taxes.txt": "taxes\n"})
    fix = clone.commit({"fees.txt": "fees\n"})
    remedy = clone.check(f"{fix}^!", "origin/1.x").cure
    assert remedy.startswith("landed backport ")
    follow(remedy)
    assert Site(remedy.split()[-1]).finish()["ACTION"] == "complete"
    assert family.remote["billing"].read("fees.txt", "1.x")
    assert not family.remote["billing"].read("taxes.txt", "1.x")
