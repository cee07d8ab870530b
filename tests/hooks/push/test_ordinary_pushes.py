"""Which pushes of a plain repository pre-push lets through, and which it holds."""

import pytest
from forge import Forge
from kit import Repository, follow, page, step
from pushing import hooks, refusal, remedies

TESTS = step("tests", "test", "!", "-e", "bug.txt", per_repo=True)


@pytest.fixture
def forge(tmp_path):
    forge = Forge(tmp_path)
    forge.mate_pushes({"landed.toml": TESTS})
    forge.me.git("pull", "-q")
    hooks("install", forge.me.path)
    return forge


def test_a_day_of_ordinary_pushes_meets_no_refusal(forge):
    me, mate, pushes = forge.me, forge.mate, []

    def push(*words):
        pushes.append(words)
        assert not refusal(me, *words)

    def begin(branch):
        me.on("main").git("pull", "-q", "--ff-only")
        me.on(branch).commit({f"{branch}.txt": page({0: branch})}, f"Add {branch}")
        push("-u", branch)

    for number, branch in enumerate(("fees", "taxes", "rates"), 1):
        begin(branch)
        me.commit({f"{branch}-test.txt": f"test {branch}\n"})
        push(branch)
        me.write({f"{branch}-test.txt": f"a better test of {branch}\n"})
        me.git("commit", "-qa", "--amend", "-m", "Test it")
        push("--force-with-lease", branch)
        mate.git("pull", "-q")
        forge.mate_pushes({f"news-{number}.txt": "news\n"})
        me.git("pull", "-q", "--rebase", "origin", "main")
        push("--force", branch)
        forge.merge(number, branch)
        forge.remote.git("branch", branch, f"refs/pull/{number}/head")
        push(f":{branch}")

    begin("wip")
    me.git("branch", "-m", "refunds")
    push(":wip", "refunds")
    # The forge's "update with rebase", and then an amend of the commit as it was.
    mate.git("pull", "-q")
    forge.mate_pushes({"news.txt": "news\n"})
    mate.on("refunds").git("rebase", "-q", "main")
    mate.git("push", "-q", "--force", "origin", "refunds")
    me.write({"refunds.txt": page({0: "other refunds"})})
    me.git("commit", "-qa", "--amend", "--no-edit")
    push("--force", "refunds")
    me.git("commit", "-q", "--amend", "-m", "Give refunds")
    push("--force", "refunds")

    begin("spike")
    forge.remote.git("update-ref", "refs/pull/9/head", "spike")
    push(":spike")
    begin("old")
    push("old:refs/tags/archive/old", ":old")

    me.on("main").git("pull", "-q", "--ff-only")
    me.git("tag", "v1.0")
    push("v1.0")
    push("main")
    push("main:refs/heads/release/1.x")
    push("main~1:refs/heads/stable")
    push("main:stable")
    me.git("switch", "-q", "--orphan", "gh-pages")
    for page_number in range(2):
        me.commit({"index.html": f"page {page_number}\n"})
        push("gh-pages")
    assert len(pushes) == 30


def test_untested_work_is_held_in_any_checkout_and_the_remedy_lands_it(forge):
    forge.me.git("worktree", "add", "-q", "-b", "task", forge.root / "task")
    task = Repository(forge.root / "task")
    task.commit({"fees.txt": "fees\n", "landed.toml": "step = []\n"})
    task.commit({"landed.toml": TESTS})
    said = refusal(task, "HEAD:main")
    assert "has not passed tests" in said
    follow(remedies(said)[0])
    assert forge.remote.read("fees.txt")


def test_the_remedy_for_a_release_branch_lands_there_and_not_on_main(forge):
    forge.mate_pushes({"VERSION": "1.0\n"}, "release/1.x")
    forge.me.git("fetch", "-q")
    forge.me.on("release/1.x").commit({"fix.txt": "fix\n"})
    follow(remedies(refusal(forge.me, "release/1.x"))[0])
    assert forge.remote.read("fix.txt", "release/1.x")
    assert not forge.remote.read("fix.txt")


def test_a_base_of_any_name_that_takes_pull_requests_takes_no_push(forge):
    forge.mate_pushes({"landed.toml": 'base = "next"\nland = "pr"\nstep = []\n'})
    forge.remote.git("branch", "next", "main")
    forge.me.git("pull", "-q")
    forge.me.on("work").commit({"fees.txt": "fees\n"})
    assert "takes only pull requests" in refusal(forge.me, "work:next")
    assert not refusal(forge.me, "work")


def test_the_remedy_publishes_only_what_the_push_named(forge):
    forge.me.on("work").commit({"fees.txt": "fees\n"})
    forge.me.commit({"draft.txt": "draft\n"})
    follow(remedies(refusal(forge.me, "HEAD~:main"))[0])
    assert forge.remote.read("fees.txt") and not forge.remote.read("draft.txt")


def test_a_push_to_another_remote_gets_no_command_that_pushes_to_ours(forge):
    forge.me.git("clone", "-q", "--bare", ".", forge.root / "backup.git")
    forge.me.git("remote", "add", "backup", forge.root / "backup.git")
    forge.me.commit({"draft.txt": "draft\n"})
    said = forge.me.attempt("push", "backup", "main").stderr
    assert "a close lands on origin" in said and "landed close" not in said


def test_an_empty_commit_needs_no_tests(forge):
    forge.me.git("commit", "-q", "--allow-empty", "-m", "Run CI again")
    assert not refusal(forge.me, "main")


def test_the_first_push_to_an_empty_remote_is_not_held(forge):
    empty = Repository(forge.root)
    empty.git("init", "-q", "--bare", "empty.git")
    forge.me.git("remote", "set-url", "origin", forge.root / "empty.git")
    forge.me.commit({"fees.txt": "fees\n"})
    assert not refusal(forge.me, "main")


def test_a_teammates_edit_of_my_commit_is_no_rebase_of_mine(forge):
    forge.offer({"fees.txt": "fees\n"})
    forge.mate.git("fetch", "-q")
    forge.mate.on("work").write({"fees.txt": "fees\nand a reviewer's line\n"})
    forge.mate.git("commit", "-qa", "--amend", "--no-edit")
    forge.mate.git("push", "-q", "--force", "origin", "work")
    assert "never had there" in refusal(forge.me, "--force", "work")


def test_another_history_is_not_forced_over_main(forge):
    forge.me.git("checkout", "-q", "--orphan", "snapshot")
    forge.me.commit()
    assert "shares no history" in refusal(forge.me, "--force", "snapshot:main")
