"""Proof through a pull request."""

import pytest
from forge import Forge
from kit import contents, page

from landed.verify.config.config import Config
from landed.verify.destination import destination
from landed.verify.git.repo import Repo
from landed.verify.git.store import Store
from landed.verify.judge.judge import Judge
from landed.verify.judge.tips import Role, Tip
from landed.verify.remote.remote import Remote

WORK = {"book.txt": page({5: "fee"}), "debug.txt": "debug\n"}
REVIEW = {"book.txt": page({5: "Fee", 20: "also"}), "debug.txt": None}


@pytest.fixture
def forge(tmp_path):
    return Forge(tmp_path)


@pytest.fixture
def reviewed(forge):
    forge.offer(WORK)
    forge.mate_pushes(REVIEW, "work")
    return forge


def search(repository, *branches, target="origin/main", remote="origin"):
    repo = Repo(repository.path)
    tips = [Tip(Role.BRANCH, name, repository.id(name)) for name in branches]
    source, base = remote and Remote(repo, remote), ("main", repository.id(target))
    places = destination.destination_for_target(
        repo, Config(), source, base, {}, offline=False
    )
    with Store(repo) as store:
        judge = Judge(store, repo, "main", lambda: places)
        assessments = judge.assess_all(tips)
        assert judge.assess_all(tips) == assessments
        pushed = judge.copies.pushed_tips(tips)
        return [assessment.finding for assessment in assessments], [
            tip in pushed for tip in tips
        ]


def found(forge):
    forge.me.git("fetch", "-q", "origin", "main")
    [finding], _ = search(forge.me, "work")
    return finding


@pytest.mark.parametrize(
    ("ref", "says"),
    [
        ("refs/pull/{}/head", "Fees (#{})"),
        ("refs/pull/{}/head", "Fees\n\nCloses #{}"),
        ("refs/merge-requests/{}/head", "Fix #3\n\nSee merge request acme/shop!{}"),
        ("refs/pull-requests/{}/from", "Pull request #{}: Fees"),
    ],
)
def test_the_pull_request_is_found_by_its_number_and_nothing_is_kept(
    reviewed, ref, says
):
    landing = reviewed.merge(5, ref=ref, says=says)
    reviewed.me.git("fetch", "-q", "origin", "main")
    before = contents(reviewed.me.path)
    [finding], held = search(reviewed.me, "work")
    assert (finding.proof, finding.via) == ("review", ref.format(5))
    assert finding.landing == landing and held == [True]
    assert contents(reviewed.me.path) == before


@pytest.mark.parametrize("on_a_fork", [False, True])
def test_the_branch_of_the_same_name_needs_no_number(reviewed, on_a_fork):
    reviewed.mate.squash("work")
    reviewed.mate.git("push", "-q", "origin", "main")
    if on_a_fork:
        fork = reviewed.remote.clone(reviewed.root / "fork.git", "--bare")
        reviewed.remote.git("branch", "-D", "work")
        reviewed.me.git("remote", "add", "fork", fork.path)
        reviewed.me.git("config", "remote.pushDefault", "fork")
    assert found(reviewed).via == "refs/heads/work"


def test_the_forge_itself_needs_neither_a_remote_nor_a_number(reviewed):
    reviewed.merge(5, says="Fees")
    tip = reviewed.me.id("work")
    [finding], held = search(reviewed.remote, tip, target="main", remote=None)
    assert finding.via == "refs/pull/5/head" and held == [True]


def test_a_pull_request_that_is_only_named_proves_nothing(reviewed):
    reviewed.remote.git("update-ref", "refs/pull/5/head", "work")
    reviewed.mate_pushes({"book.txt": page({5: "Fee"})}, message="Fees (#5)")
    assert found(reviewed).verdict == "not_landed"


def test_a_pull_request_that_removed_all_of_the_work_is_no_yes(forge):
    forge.offer(WORK)
    forge.mate_pushes({"book.txt": page({20: "also"}), "debug.txt": None}, "work")
    forge.merge(5)
    finding = found(forge)
    assert finding.verdict == "not_landed" and "removed" in finding.notes[0]


def test_nor_is_one_that_settled_a_conflict_against_all_of_it(forge):
    forge.offer({"book.txt": page({5: "fee"})})
    forge.mate_pushes({"book.txt": page({5: "tax"})})
    forge.mate.on("work").git("merge", "-q", "-X", "theirs", "main")
    forge.mate_pushes({"book.txt": page({5: "tax", 20: "also"})}, "work")
    forge.merge(5)
    assert found(forge).verdict == "not_landed"


def test_undoing_what_it_kept_is_a_revert_though_the_rest_stands(reviewed):
    reviewed.merge(5)
    reviewed.mate_pushes({"book.txt": page({5: "Fee", 30: "edit"})})
    assert found(reviewed).verdict == "landed"
    undoing = reviewed.mate_pushes({"book.txt": page({20: "also", 30: "edit"})})
    finding = found(reviewed)
    assert (finding.verdict, finding.reverted_by) == ("reverted", undoing)
    patch = reviewed.landed("check", "--diff").stdout
    assert "+Fee" in patch and "debug" not in patch

    for fee in ("fee", "FEE"):
        book = page({5: fee, 20: "also", 30: "edit"})
        reviewed.mate_pushes({**WORK, "book.txt": book}, "again")
    reviewed.merge(6, "again")
    assert found(reviewed).via == "refs/pull/6/head"


@pytest.mark.parametrize("reviewed_again", [False, True])
def test_a_later_commit_is_all_that_is_missing_until_it_lands(reviewed, reviewed_again):
    reviewed.merge(5)
    pushed = reviewed.me.id()
    late = reviewed.me.commit({"late.txt": "late\n"})
    finding = found(reviewed)
    assert (finding.missing, finding.unaccounted) == (("late.txt",), (late,))
    assert (finding.verdict, finding.landed_up_to) == ("not_landed", pushed)

    reviewed.mate_pushes({"late.txt": "late\n"}, "work-2")
    if reviewed_again:
        reviewed.mate_pushes({"late.txt": "Late\n"}, "work-2")
    landing = reviewed.merge(6, "work-2")
    finding = found(reviewed)
    assert (finding.proof, finding.landing) == ("review", landing)


def test_a_commit_on_top_of_the_landing_is_not_its_business(forge):
    forge.offer(WORK)
    forge.merge(5)
    forge.me.git("fetch", "-q", "origin", "main")
    forge.me.git("reset", "-q", "--hard", "origin/main")
    forge.me.commit({"late.txt": "late\n"})
    finding = found(forge)
    assert (finding.missing, finding.via, finding.notes) == (("late.txt",), None, ())


def test_a_later_commit_that_takes_something_back_has_to_land_too(forge):
    forge.offer({**WORK, "fees.txt": "fees\n"})
    forge.mate_pushes(REVIEW, "work")
    forge.merge(5)
    forge.me.commit({"fees.txt": None})
    assert found(forge).missing == ("fees.txt",)


def test_an_empty_commit_or_a_merge_of_the_base_adds_no_work(reviewed):
    reviewed.mate_pushes({"news.txt": "news\n"})
    reviewed.me.git("pull", "-q", "--no-rebase", "origin", "main")
    reviewed.me.commit(message="stamp")
    reviewed.merge(5)
    assert found(reviewed).proof == "review"


def test_a_busy_file_does_not_hide_the_pull_request(forge):
    forge.offer({"book.txt": page({5: "fee"})})
    forge.mate_pushes({"book.txt": page({5: "Fee"})}, "work")
    forge.mate.on("main")
    for number in range(10, 20):
        forge.mate.commit({"book.txt": page({30: number})}, f"Other (#{number})")
    forge.mate.git("push", "-q", "origin", "main")
    forge.merge(5)
    assert found(forge).via == "refs/pull/5/head"


def test_many_branches_are_one_question(forge):
    names = ("one", "two", "three")
    for number, name in enumerate(names, 1):
        forge.me.on("main")
        forge.offer({name: "draft\n"}, name)
        forge.mate_pushes({name: "final\n"}, name)
        forge.merge(number, name)
    forge.me.git("fetch", "-q", "origin", "main")
    questions = forge.count_questions()
    findings, _ = search(forge.me, *names)
    assert all(findings) and questions() == 1


def test_a_failed_search_leaves_the_no_and_says_so(reviewed, monkeypatch):
    reviewed.merge(5)
    reviewed.remote.git("config", "uploadpack.hideRefs", "refs/pull")
    finding = found(reviewed)
    assert finding.verdict == "not_landed" and "hidden" in finding.notes[0]

    reviewed.me.git("config", "remote.origin.uploadpack", "sleep 9; :")
    monkeypatch.setenv("LANDED_TIMEOUT", "0.2")
    [finding], _ = search(reviewed.me, "work")
    assert finding.verdict == "not_landed" and "timed out" in finding.notes[0]
