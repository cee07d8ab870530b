"""What we print works when it is run, and does nothing else."""

import pytest
from forge import Forge
from formats import REFTABLE
from kit import Repository, Site, first_command, follow, page, run


def test_a_landing_with_hand_edits_names_the_nearest_commit_and_a_remedy_that_works(
    work,
):
    landing = work.commit({"fees.txt": "fees, edited\n", "book.txt": page({5: "ours"})})
    finding = work.check()
    assert (finding.missing, finding.landing) == (("fees.txt",), landing)
    stopped = run("sh", "-c", first_command(finding))
    assert (stopped.returncode, "conflicts in fees.txt" in stopped.stderr) == (3, True)
    work.commit({"fees.txt": "fees, edited\n"})
    assert work.check().verdict == "no_work"


@pytest.mark.parametrize("how", ["--squash", "--no-ff"])
def test_the_remedy_brings_back_reverted_work(work, how):
    work.git("merge", how, "work")
    work.commit({"landed.toml": "step = []\n"})
    work.commit({"fees.txt": None, "book.txt": page()})
    follow(first_command(work.check()))
    assert (work.check().ok, work.read("fees.txt")) == (True, "fees\n")


def test_all_of_it_and_the_remedy(work):
    work.git("merge", "-s", "ours", "work")
    finding = work.check()
    assert (finding.verdict, finding.missing) == (
        "not_landed",
        ("book.txt", "fees.txt"),
    )
    work.commit({"landed.toml": "step = []\n"})
    follow(first_command(work.check()))
    assert work.check().ok
    assert work.read("book.txt") == page({5: "ours"})


def test_the_remedy_for_discarded_work_follows_a_folder_that_has_moved(repo):
    repo.commit({"old/a.txt": page(), "landed.toml": "step = []\n"})
    repo.on("work").commit({"fees.txt": "fees\n"})
    repo.on("main").git("merge", "--no-ff", "-s", "ours", "work")
    repo.git("mv", "old", "new")
    repo.commit()
    repo.on("work").commit({"old/rates.txt": "rates\n"})
    follow(first_command(repo.check()))
    assert (repo.read("fees.txt"), repo.read("new/rates.txt")) == ("fees\n", "rates\n")


def test_the_remedy_takes_back_what_a_merge_did_not(work):
    work.squash()
    work.on("work").commit({"fees.txt": None})
    work.on("main").git("merge", "work")
    work.commit({"landed.toml": "step = []\n"})
    follow(first_command(work.check()))
    assert (work.check().ok, work.read("fees.txt")) == (True, None)


def test_the_remedy_replays_only_the_rest(work):
    work.squash()
    work.on("work").commit({"fees.txt": None, "landed.toml": "step = []\n"})
    follow(first_command(work.check()))
    assert work.check().ok
    assert work.read("fees.txt") is None


def test_a_second_part_whose_landing_wipes_out_the_first(work):
    work.squash()
    work.on("work").commit({"late.txt": "late\n"})
    work.on("main").commit({"late.txt": "late\n", "fees.txt": None})
    finding = work.check()
    assert (finding.verdict, finding.missing) == ("not_landed", ("fees.txt",))
    work.commit({"landed.toml": "step = []\n"})
    follow(first_command(work.check()))
    assert (work.check().ok, work.read("fees.txt")) == (True, "fees\n")


@pytest.mark.parametrize("discarded", [False, True])
def test_the_remedies_work_for_unrelated_histories(repo, discarded):
    repo.git("switch", "--orphan", "work")
    repo.commit({"one.txt": "one\n", "two.txt": "two\n"})
    repo.on("main").commit({"landed.toml": "step = []\n", "one.txt": "one\n"})
    if discarded:
        repo.git("merge", "-s", "ours", "--allow-unrelated-histories", "work")
    follow(str(next(r for r in repo.check().remedies if r.effect == "publishes")))
    assert (repo.check().ok, repo.read("two.txt")) == (True, "two\n")


@pytest.mark.parametrize("by_id", [False, True])
def test_the_remedy_lands_a_tip_that_is_not_checked_out(work, by_id):
    work.commit({"landed.toml": "step = []\n"})
    work.on("work").git("merge", "main")
    rev = work.id() if by_id else "work"
    follow(work.on("main").check(rev).cure)
    assert work.read("fees.txt") == "fees\n"


def first_remedy(repo):
    return Site(repo.path).verify().failures[0].cure


def test_uncommitted_files_are_committed_by_name_and_no_version_is_lost(repo, tmp_path):
    repo.on("work").write({"book.txt": "staged\n"})
    Repository.start(repo.path / "nested")
    repo.git("add", "-A")
    repo.write({"book.txt": "edited\n", "a\xa0b [1].txt": "odd\n", "readme.txt": None})
    (repo.path / "out").symlink_to(tmp_path)
    (files,) = [c for c in Site(repo.path).verify().failures if c.name == "files"]
    follow(first_command(files))
    assert repo.git("ls-files", "-z").split("\0") == ["a\xa0b [1].txt", "book.txt", ""]
    assert [repo.read("book.txt", rev) for rev in ("work~1", "work")] == [
        "staged\n",
        "edited\n",
    ]
    (files,) = [c for c in Site(repo.path).verify().failures if c.name == "files"]
    assert [remedy.commands for remedy in files.remedies] == [()]


@pytest.mark.parametrize("verb", ["merge", "rebase", "cherry-pick", "am"])
@pytest.mark.parametrize("flags", [(), REFTABLE])
def test_an_unfinished_operation_goes_on_only_once_it_is_settled(tmp_path, verb, flags):
    repo = Repository.start(tmp_path / "project", *flags)
    repo.on("other").commit({"book.txt": page({5: "theirs"})})
    patch = repo.git("format-patch", "-1", "-o", tmp_path)
    repo.on("main").commit({"book.txt": page({5: "ours"})})
    assert repo.attempt(verb, patch if verb == "am" else "other").returncode

    def unfinished():
        return [c for c in Site(repo.path).verify().checks if c.name == "files"]

    (check,) = unfinished()
    assert (verb in check.detail, check.remedies[0].commands) == (True, ())
    assert check.remedies[-1].effect == "discards"
    repo.write({"book.txt": page({5: "both"})})
    repo.git("add", "book.txt")
    go_on = first_command(unfinished()[0])
    assert not run("sh", "-c", go_on, GIT_EDITOR="false").returncode
    assert (unfinished(), repo.read("book.txt")) == ([], page({5: "both"}))


def test_detached_work_is_not_restored_onto_a_base_with_private_commits(family):
    plain, mate = family.colleague(), Repository.start(family.root / "mate")
    plain.commit({"private.txt": "mine\n"})
    plain.git("switch", "-q", "--detach", "HEAD~")
    work = plain.commit({"fees.txt": "fees\n", "landed.toml": "step = []\n"})
    mate.git("fetch", "-q", plain.path, "HEAD", "origin/main:refs/heads/shared")
    mate.on("shared").git("merge", "-q", "--no-ff", "-s", "ours", work)
    mate.git("push", "-q", family.remote["billing"].path, "HEAD:main")
    failures = Site(plain.path).verify().failures
    remedy = first_command(next(check for check in failures if check.tip == "HEAD"))
    stopped = run("sh", "-c", remedy).stdout
    assert "DIVERGED_MAIN" in stopped
    answer = Site(plain.path).close(f"keep_private={plain.path.name}")
    remote = family.remote["billing"]
    assert (remote.read("fees.txt"), remote.read("private.txt")) == ("fees\n", None)
    assert "nothing was done" not in str(answer)
    assert plain.git("log", "-1", "--format=%s", "work").startswith("chore: branch")


def test_a_detached_head_gets_a_name_that_is_free(repo):
    repo.commit({"landed.toml": "step = []\n"})
    repo.git("branch", "work/old")
    repo.git("switch", "--detach")
    repo.commit({"fees.txt": "fees\n"})
    follow(first_remedy(repo))
    assert repo.read("fees.txt") == "fees\n"


@pytest.mark.parametrize("busy", [{"draft.txt": "x\n"}, {"fees.txt": "ignored\n"}])
def test_a_checkout_that_is_in_use_is_left_as_it_is(work, busy):
    work.commit({"landed.toml": "step = []\n"})
    work.on("work").git("merge", "main")
    work.on("main").on("mine").write({**busy, ".git/info/exclude": "/fees.txt\n"})
    follow(first_command(work.check()))
    assert (work.read("fees.txt"), work.read("draft.txt")) == ("fees\n", None)
    assert all((work.path / name).read_text() == text for name, text in busy.items())
    assert work.git("branch", "--show-current") == "mine"


def test_a_target_that_is_not_long_lived_is_only_merged_into(family):
    plain, before = family.colleague(), family.remote["billing"].git("for-each-ref")
    plain.git("branch", "integration")
    plain.on("work").commit({"fees.txt": "fees\n"})
    (remedy,) = plain.check(into="integration").remedies
    follow(str(remedy))
    assert (remedy.effect, plain.check(into="integration").ok) == ("local", True)
    assert family.remote["billing"].git("for-each-ref") == before


def test_a_range_reaches_a_release_branch_without_the_history_under_it(tmp_path):
    forge = Forge(tmp_path)
    forge.mate_pushes({"landed.toml": "step = []\n"})
    forge.mate_pushes({"VERSION": "1.0\n"}, "release/1.x")
    forge.mate_pushes({"feature.txt": "feature\n"})
    fix = forge.mate_pushes({"book.txt": page({5: "fixed"})})
    forge.me.git("pull")
    follow(forge.check(f"{fix}^!", "release/1.x").cure)
    changed = forge.remote.git("diff", "--name-only", "main", "release/1.x")
    assert changed.split() == ["VERSION", "feature.txt"]


@pytest.mark.parametrize(
    "words", [["merge", "work"], ["apply", "work", "--from", "main"]]
)
def test_our_merge_and_apply_spare_an_ignored_file(work, words):
    work.on("mine").commit({"news.txt": "news\n"})
    work.write({"fees.txt": "my only copy\n", ".git/info/exclude": "fees.txt\n"})
    refused = run("landed", *words, cwd=work.path)
    assert (refused.returncode, "fees.txt" in refused.stderr) == (3, True)
    (work.path / "fees.txt").rename(work.path.parent / "saved")
    assert (work.path.parent / "saved").read_text() == "my only copy\n"
    assert run("landed", *words, cwd=work.path).returncode == 0
    assert work.check(into="mine").ok


def test_apply_takes_only_the_named_files_and_does_nothing_a_second_time(work):
    work.on("mine").commit({"news.txt": "news\n"})
    words = ("landed", "apply", "work", "--from", "main", "--", "fees.txt")
    assert run(*words, cwd=work.path).returncode == 0
    assert work.git("diff", "--name-only", "mine~", "mine") == "fees.txt"
    tip = work.id()
    assert (run(*words, cwd=work.path).returncode, work.id()) == (0, tip)


@pytest.mark.parametrize(
    ("obstacle", "why"),
    [
        ({"local.env": "an example\n"}, "files are in the way"),
        ({"book.txt": "gone\n"}, "has conflicts in book.txt"),
    ],
)
def test_a_restoring_that_stops_half_way_is_no_landing(work, obstacle, why):
    work.git("merge", "-s", "ours", "work")
    work.commit(obstacle)
    work.on("work").write({"local.env": "mine\n", ".git/info/exclude": "*.env\n"})
    tip = work.id()
    stopped = run("sh", "-c", first_command(work.check()))
    assert (stopped.returncode, why in stopped.stderr) == (3, True)
    assert (work.id("work"), work.check().verdict) == (tip, "not_landed")
