"""The rules, tried with real pushes through pre-push and pre-receive."""

import pytest
from kit import BRANCH, STAMP, Family, follow, page, run, step
from pushing import hooks, refusal, remedies

from landed.hooks.push import reversal, updates
from landed.verify.support.errors import LandedError
from landed.verify.wipes import rule as wipes


@pytest.fixture
def family(tmp_path):
    return Family(tmp_path, names=["billing"])


@pytest.fixture
def plain(family):
    """A guarded clone that is in no slot."""
    clone = family.colleague()
    hooks("install", clone.path)
    return clone


@pytest.fixture(params=["pre-push", "pre-receive"])
def guarded(request, family):
    on_the_server = request.param == "pre-receive"
    hooks("install", family.remote["billing"].path if on_the_server else family.path)
    family.flags = ["--no-verify"] if on_the_server else []
    family.work()
    return family


def test_a_branch_may_be_deleted_once_it_has_landed(guarded):
    clone = guarded.clone["billing"]
    assert not refusal(clone, *guarded.flags, BRANCH)
    assert "fees.txt" in refusal(clone, *guarded.flags, f":{BRANCH}")
    guarded.move_main()
    guarded.squash_by_hand()
    assert not refusal(clone, *guarded.flags, f":{BRANCH}")


def test_another_branch_keeps_the_work_unless_it_goes_in_the_same_push(guarded):
    clone = guarded.clone["billing"]
    clone.git("push", "origin", BRANCH, f"{BRANCH}:copy")
    assert "fees.txt" in refusal(clone, *guarded.flags, f":{BRANCH}", ":copy")
    assert "fees.txt" in refusal(clone, *guarded.flags, f":{BRANCH}", "+main:copy")
    assert not refusal(clone, *guarded.flags, f":{BRANCH}")


def test_a_branch_never_fetched_is_kept_first_and_given_up_only_second(family, plain):
    colleague = family.colleague().on("spike")
    spike = colleague.commit({"spike.txt": "x\n"})
    colleague.git("push", "origin", "spike")
    keep, give_up = remedies(refusal(plain, ":spike"))
    follow(keep)
    assert plain.id("spike") == spike
    assert "spike.txt" in refusal(plain, ":spike")
    follow(give_up)
    assert not refusal(plain, ":spike")


def test_the_local_copy_gets_a_name_that_git_allows(family, plain):
    colleague = family.colleague().on("spike/one")
    colleague.commit({"spike.txt": "x\n"})
    colleague.git("push", "origin", "spike/one")
    plain.git("branch", "spike")
    follow(remedies(refusal(plain, ":spike/one"))[0])
    follow(remedies(refusal(plain, ":spike/one"))[-1])
    assert not refusal(plain, ":spike/one")


def test_pre_receive_names_the_push_that_gives_a_branch_up(family):
    hooks("install", family.remote["billing"].path)
    family.work()
    clone = family.clone["billing"]
    clone.git("push", "origin", BRANCH)
    refspec = refusal(clone, f":{BRANCH}").partition("the refspec ")[2].split()[0]
    assert not refusal(clone, refspec)
    assert not refusal(clone, f":{BRANCH}")


@pytest.mark.parametrize("reverted", ["fail", "warn"])
def test_reverted_work_is_judged_as_verify_judges_it(guarded, reverted):
    original, clone = guarded.original["billing"], guarded.clone["billing"]
    guarded.configure(f'reverted = "{reverted}"\n')
    guarded.move_main(files={"landed.toml": f'reverted = "{reverted}"\n'})
    clone.git("push", "origin", BRANCH)
    original.git("revert", guarded.squash_by_hand())
    original.git("push", "origin", "main")
    assert bool(guarded.verify()) == (reverted == "warn")
    said = refusal(clone, *guarded.flags, f":{BRANCH}")
    if reverted == "fail":
        assert f"refused: deleting {BRANCH} would lose work" in said
    else:
        assert not said


def test_a_long_lived_branch_is_guarded_like_the_base_and_work_may_land_on_it(guarded):
    clone, flags = guarded.clone["billing"], guarded.flags
    releaser = guarded.colleague().on("release/1.x")
    releaser.commit({"version.txt": "1.0\n"})
    releaser.git("push", "origin", "release/1.x", "release/1.x:release-notes")
    clone.git("push", "origin", BRANCH)
    assert "version.txt" in refusal(clone, *flags, "+main:release/1.x")
    assert "long-lived" in refusal(clone, *flags, ":release/1.x")
    assert not refusal(clone, *flags, ":release-notes")

    releaser.git("fetch")
    releaser.git("merge", "--squash", f"origin/{BRANCH}")
    releaser.commit(message="backport")
    releaser.git("push", "origin", "release/1.x")
    done = clone.attempt("push", *flags, "origin", f":{BRANCH}")
    assert (done.returncode, "has landed on release/1.x" in done.stderr) == (0, True)


def test_a_long_lived_branch_is_given_up_only_by_its_own_name(plain):
    plain.git("push", "origin", "main:release/1.x")
    plain.on("spike").commit({"spike.txt": "x\n"})
    follow(f"landed drop spike --reason no --repo {plain.path}")
    _, give_up = remedies(refusal(plain, ":release/1.x"))
    follow(give_up)
    assert not refusal(plain, ":release/1.x")


@pytest.mark.parametrize("hook", ["pre-push", "pre-receive"])
def test_a_branch_that_landed_through_a_pull_request_may_be_deleted(family, hook):
    me, remote = family.colleague().on("work"), family.remote["billing"]
    me.commit({"book.txt": page({5: "charge teh fee"}), "fees.txt": "fees\n"})
    me.git("push", "origin", "work")
    mate = family.colleague().on("work")
    mate.commit({"book.txt": page({5: "charge the fee"})})
    mate.git("push", "origin", "work:refs/pull/5/head")
    hooks("install", me.path if hook == "pre-push" else remote.path)
    assert "refused: deleting work would lose work" in refusal(me, ":work")
    mate.squash()
    mate.git("commit", "--amend", "-m", "Add fees (#5)")
    mate.git("push", "origin", "main")
    assert not refusal(me, ":work")


def test_the_repository_that_is_pushed_to_is_the_one_judged(family, plain, tmp_path):
    mirror = family.remote["billing"].clone(tmp_path / "mirror.git", "--bare")
    plain.on("topic").commit({"fees.txt": "fees\n"})
    plain.git("push", "origin", "topic:copy")
    plain.git("remote", "set-url", "--push", "origin", mirror.path)
    assert not refusal(plain, "topic")
    assert "fees.txt" in refusal(plain, ":topic")  # the copy is on the other one

    other = mirror.clone(tmp_path / "other")
    other.squash("origin/topic")
    other.git("push")
    assert "fees.txt" in refusal(plain, "+main:main")
    assert not refusal(plain, ":topic")


@pytest.fixture
def shared(family, plain):
    """My pushed branch, with a teammate's commit on top that I have only fetched."""
    plain.on("topic").commit({"fees.txt": "fees\n"})
    plain.git("push", "origin", "topic")
    mate = family.colleague().on("topic")
    mate.commit({"theirs.txt": "theirs\n"})
    mate.git("push", "origin", "topic")
    plain.git("fetch")
    plain.write({"fees.txt": "amended\n"})
    plain.git("commit", "--amend", "-am", "fees")
    return mate


def test_a_forced_push_may_not_drop_what_only_others_had(family, plain, shared):
    said = refusal(plain, "--force-with-lease", "topic")
    assert "theirs.txt" in said
    look, discard = remedies(said)
    follow(look)
    assert family.remote["billing"].id("topic") == shared.id()
    follow(discard)
    assert family.remote["billing"].id("topic") == plain.id()
    assert plain.id("topic-2") == shared.id()


def test_a_forced_push_may_keep_their_content_and_rewrite_our_own(plain, shared):
    plain.git("cherry-pick", "origin/topic")
    assert not refusal(plain, "+topic")
    plain.git("reset", "--hard", "main")
    assert not refusal(plain, "+HEAD")


def test_the_close_may_amend_its_pull_request_past_the_originals_hook(family):
    family.configure('land = "pr"\nstep = []\n')
    hooks("install", family.original["billing"].path)
    family.work()
    family.close()
    clone = family.clone["billing"]
    clone.write({"book.txt": page({5: "charge a fairer fee"})})
    clone.git("commit", "--amend", "-am", "fairer")
    answer = family.close()
    if "CONFIRM" in answer:
        follow(answer["CONFIRM"])
    assert family.remote["billing"].id(BRANCH) == clone.id()


def test_a_forced_push_may_drop_a_merge_of_the_base(family, plain):
    plain.on("topic").commit({"fees.txt": "fees\n"})
    plain.git("push", "origin", "topic")
    family.move_remote()
    button = family.colleague().on("topic")
    button.git("merge", "origin/main")
    button.git("push", "origin", "topic")
    plain.write({"fees.txt": "amended\n"})
    plain.git("commit", "--amend", "-am", "fees")
    assert not refusal(plain, "+topic")


def warning(repo, *args):
    done = repo.attempt("push", "-q", *args)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.parametrize("branch", ["kept", "deleted", "pruned"])
@pytest.mark.parametrize("how", ["--squash", "--no-ff"])
def test_more_commits_for_a_merged_branch_get_a_warning(family, plain, how, branch):
    plain.on("topic").git("push", "-u", "origin", "topic")
    plain.commit({"fees.txt": "fees\n"})
    family.move_remote()
    plain.git("fetch")
    assert warning(plain) == ""
    mate = family.colleague()
    mate.git("merge", how, "--no-commit", "origin/topic")
    mate.commit(message="Add fees")
    mate.git("push", "origin", "main", *([] if branch == "kept" else [":topic"]))
    plain.git("fetch", *(["--prune"] if branch == "pruned" else []))
    plain.commit({"late.txt": "late\n"})
    assert "topic has already landed on origin/main" in warning(plain)


def test_a_commit_from_a_stale_tree_gets_a_warning_once(family, plain):
    plain.on("topic").commit({"fees.txt": "fees\n"})
    theirs = page({n: f"a better row {n}" for n in range(10, 20)})
    family.move_remote(files={"book.txt": theirs})
    plain.git("fetch")
    plain.git("reset", "--soft", "origin/main")
    plain.commit(message="Add fees")
    said = warning(plain, "origin", "topic")
    assert ("may wipe recent work" in said, "book.txt" in said) == (True, True)
    plain.commit({"more.txt": "more\n"})
    assert warning(plain, "origin", "topic") == ""
    follow(remedies(said)[0])
    assert plain.read("book.txt", "topic") == theirs


def test_the_quick_look_for_wipes_asks_no_more_than_the_rule():
    assert reversal.WINDOW == wipes.WINDOW
    assert reversal.LEAST_SHARE < wipes.LEAST_SHARE


@pytest.mark.parametrize("hook", ["pre-push", "pre-receive"])
def test_input_that_is_not_gits_is_refused_by_line(hook):
    with pytest.raises(LandedError, match="line 2"):
        updates.parse(hook, b"\nrefs/heads/x 12 refs/heads/x 34\n")


def test_a_force_push_may_rewrite_main_but_not_drop_from_it(guarded):
    clone = guarded.clone["billing"]
    guarded.move_remote()
    assert "elsewhere.txt" in refusal(clone, *guarded.flags, f"+{BRANCH}:main")
    clone.git("fetch", "origin")
    clone.git("cherry-pick", "origin/main")
    assert not refusal(clone, *guarded.flags, f"+{BRANCH}:main")


@pytest.mark.parametrize("buried", [False, True])
def test_a_stamp_is_pushed_only_when_true(guarded, buried):
    clone = guarded.clone["billing"]
    stamp = clone.commit(message=STAMP.format(clone.id()))
    if buried:
        clone.commit({"more.txt": "more\n"})
    clone.git("tag", "-am", "closed", "v1")
    assert "refused: the stamp" in refusal(clone, *guarded.flags, BRANCH)
    assert "refused: the stamp" in refusal(clone, *guarded.flags, "v1")
    guarded.original["billing"].git("fetch", clone.path, stamp)
    guarded.original["billing"].squash(stamp)
    guarded.original["billing"].git("push", "origin", "main")
    assert not refusal(clone, *guarded.flags, BRANCH)


def test_a_stamp_waits_for_every_covered_repo_whatever_tracking_refs_say(tmp_path):
    family = Family(tmp_path, covers="billing:12,ledger:40")
    hooks("install", family.path)
    family.work("ledger")
    clone = family.clone["billing"]
    stamp = clone.commit(message="chore: branch closed")
    clone.git("update-ref", "refs/remotes/origin/forged", stamp)
    assert "ledger" in refusal(clone, BRANCH)
    assert "push-refused" in family.events()


@pytest.mark.parametrize("worktrees", [False, True])
def test_main_is_closed_to_repos_outside_covers_and_to_unfinished_closes(
    tmp_path, worktrees
):
    family = Family(tmp_path, worktrees=worktrees)
    family.configure(step("review"))
    hooks("install", family.path)
    for name in ("billing", "ledger"):
        family.work(name)
    assert "outside this slot's Covers" in refusal(family.clone["ledger"], "HEAD:main")
    assert not refusal(family.clone["ledger"], "HEAD")
    family.close()
    assert "has not finished review" in refusal(family.clone["billing"], "HEAD:main")
    assert not refusal(family.clone["billing"], "HEAD")
    assert family.finish()["ACTION"] == "complete"


def test_the_closes_own_push_passes_the_hook_of_a_plain_repository(family):
    plain = family.colleague().on("topic")
    plain.commit({"landed.toml": step("tests", "true", required=True)})
    family.move_remote()
    hooks("install", plain.path)
    assert "ACTION=complete" in run("landed", "close", cwd=plain.path).stdout


def test_a_broken_slot_file_stops_guarded_pushes_only(family):
    hooks("install", family.path)
    family.work()
    (family.path / ".slot").write_bytes(b"\xff")
    assert not refusal(family.clone["billing"], BRANCH)
    assert "not UTF-8" in refusal(family.clone["billing"], "HEAD:main")
    assert "not UTF-8" in refusal(family.clone["billing"], f":{BRANCH}")
