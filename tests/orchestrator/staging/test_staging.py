"""The close rebases and tests in checkouts of its own, and leaves the user's alone."""

import json
import os
import sys
import time
from pathlib import Path

import pytest
from kit import BRANCH, Family, Repository, Site, follow, page, run, script, step

from landed.orchestrator.state import logs
from landed.verify.support.folders import staging_folder


def required(shell, name="tests", **keys):
    return step(name, "sh", "-c", shell, required=True, **{"per_repo": True, **keys})


@pytest.fixture
def family(tmp_path):
    return Family(tmp_path, names=("billing",))


@pytest.fixture
def clone(family):
    return family.clone["billing"]


def areas():
    return sorted(staging_folder().glob("*-*"))


def share(family, files):
    """Put these files on the base, before the work begins."""
    family.move_main(files=files)
    family.clone["billing"].git("pull", "-q", "local", "main")


class TestWhatTheTestsSee:
    def test_not_an_ignored_file_and_the_answer_says_what_to_do(self, family, clone):
        share(family, {".gitignore": "deps/\n"})
        clone.write({"deps/lib": "only here\n"})
        family.configure(required("test -e deps/lib"))
        family.work()
        remedy = family.close()["REMEDY_1"]
        assert all(word in remedy for word in ("deps/", "setup", ".worktreeinclude"))
        setup = 'setup = ["sh", "-c", "mkdir -p deps; touch deps/lib"]\n'
        family.configure(setup + required("test -e deps/lib"))
        assert "ACTION=complete" in follow(remedy.rpartition("run: ")[2])

    def test_the_work_can_correct_the_setup_of_its_base(self, family, clone):
        share(family, {"landed.toml": 'setup = ["false"]\n'})
        family.configure(required("test -e made"))
        family.work()
        assert "SETUP_FAILED" in family.close()["FAILURE_1"]
        clone.commit({"landed.toml": 'setup = ["touch", "made"]\n'})
        assert family.close()["ACTION"] == "complete"

    @pytest.mark.parametrize("listed", [".env\n", "\ufeff.env\r\n# note\r\n"])
    def test_included_files_as_they_are_now(self, family, clone, listed):
        share(family, {".gitignore": ".env\n", ".worktreeinclude": listed})
        family.configure(required(f"cat .env >> {family.root}/seen; true"))
        for number, text in enumerate(["one\n", "two\n", None]):
            family.original["billing"].write({".env": text})
            clone.commit({f"{number}.txt": "work\n"})
            assert family.close()["ACTION"] == "complete"
        assert (family.root / "seen").read_text() == "one\ntwo\n"

    def test_the_tags_and_the_base(self, family):
        family.original["billing"].git("tag", "v1.0")
        asked = "git describe --tags --abbrev=0; git diff --name-only origin/main"
        family.configure(required(f"({asked}) > {family.root}/seen"))
        family.work()
        family.move_remote()
        assert family.close()["ACTION"] == "complete"
        assert (family.root / "seen").read_text() == "v1.0\nbook.txt\nfees.txt\n"

    def test_a_repo_outside_covers_at_its_base(self, tmp_path):
        family = Family(tmp_path)
        family.configure(required("test -e ../ledger/elsewhere.txt"))
        family.work()
        family.move_remote("ledger")
        assert family.close()["ACTION"] == "complete"

    def test_the_cone_of_a_sparse_original_and_the_works_folders(self, family, clone):
        share(family, {f"{name}/a": "a\n" for name in ("web", "api", "far")})
        family.original["billing"].git("sparse-checkout", "set", "web")
        family.configure(required("test -e web/a && test -e api/a && test ! -e far"))
        clone.commit({"api/b": "b\n"})
        family.move_remote()
        assert family.close()["ACTION"] == "complete"

    def test_what_its_own_build_made_and_not_another_closes(self, family, clone):
        share(family, {".gitignore": "out\n"})
        build = required("cat fees.txt > out", "build")
        tests = required(f"test -e {family.root}/ready && cmp fees.txt out")
        family.configure(build + tests)
        family.work()
        assert family.close()["ACTION"] == "verify_recover"
        (areas()[0] / "billing/out").write_text("built by another close\n")
        (family.root / "ready").touch()
        assert family.close()["ACTION"] == "complete"

    def test_no_bytecode_of_an_earlier_close(self, family, clone):
        share(family, {".gitignore": "__pycache__\n", "fees.py": "RATE = 0\n"})
        family.configure(
            required(f"{sys.executable} -c 'import fees; assert fees.RATE < 2'")
        )
        clone.commit({"fees.py": "RATE = 1\n"})
        assert family.close("mode=sync")["ACTION"] == "complete"
        clone.commit({"fees.py": "RATE = 2\n"})
        assert "AssertionError" in family.close("mode=sync")["FAILURE_1"]

    def test_a_file_that_is_older_than_its_attribute(self, family, clone):
        family.move_main(files={"dos.txt": "one\r\n"})
        clone.git("pull", "-q", "local", "main")
        # Git reads a file again if it is as new as the index, and would call it edited.
        for checkout in (clone, family.original["billing"]):
            os.utime(checkout.path / "dos.txt", (0, 1))
            checkout.git("update-index", "--refresh")
        mate = family.colleague()
        mate.write({".gitattributes": "*.txt text\n"})
        mate.git("add", ".gitattributes")
        mate.git("commit", "-qm", "Normalise line ends")
        mate.git("push", "-q")
        family.configure(required("touch dos.txt"))
        family.work()
        assert family.close()["ACTION"] == "complete"
        assert family.remote["billing"].read("fees.txt")

    def test_no_editable_install_of_the_users_checkout(
        self, family, clone, monkeypatch
    ):
        venv = family.root / "venv"
        run(sys.executable, "-m", "venv", "--without-pip", venv)
        (packages,) = venv.glob("lib/*/site-packages")
        (packages / "billing.pth").write_text(f"{clone.path}\n")
        monkeypatch.setenv("PATH", f"{venv}/bin:{os.environ['PATH']}")
        family.configure(required(f"touch {family.root}/ran"))
        family.work()
        answer = family.close()
        assert "EDITABLE_INSTALL" in answer["FAILURE_1"]
        assert not (family.root / "ran").exists()

    @pytest.mark.parametrize("kind", ["--depth=1", "--filter=blob:none"])
    def test_the_rebased_work_of_a_shallow_or_partial_clone(self, family, kind):
        remote = family.remote["billing"]
        remote.git("config", "uploadpack.allowFilter", "true")
        family.move_main(files={"landed.toml": required("test -e elsewhere.txt")})
        remote.git("clone", "-q", kind, remote.path.as_uri(), family.root / "thin")
        thin = Repository(family.root / "thin")
        thin.on("work").commit({"fees.txt": "fees\n"})
        family.move_remote()
        assert Site(thin.path).close()["ACTION"] == "complete"


class TestACommandThatChangesThings:
    @pytest.mark.parametrize(
        ("shell", "named"),
        [
            ("echo more >> fees.txt", "billing/fees.txt"),
            ("git commit -q --allow-empty -m more", "billing/HEAD"),
            ("rm ../ledger/book.txt", "ledger/book.txt"),
        ],
    )
    def test_it_has_failed(self, tmp_path, shell, named):
        family = Family(tmp_path, covers="12")
        family.configure(required(shell))
        family.work()
        for _ in range(2):
            failure = family.close()["FAILURE_1"]
            assert ("CHANGED_FILES" in failure, named in failure) == (True, True)
        assert not family.has("fees.txt")

    def test_its_settings_and_refs_reach_neither_the_user_nor_the_next_close(
        self, family, clone
    ):
        mischief = "git config user.email test-suite@example.invalid; git tag -f made"
        family.configure(required(mischief))
        for name in ("one", "two"):
            clone.commit({name: "work\n"})
            family.move_remote()
            assert family.close()["ACTION"] == "complete"
        committers = family.remote["billing"].git("log", "--format=%ce").split()
        assert set(committers) == {"test@example.invalid"}
        assert not clone.git("tag") + family.original["billing"].git("tag")

    def test_a_job_that_it_leaves_behind_is_not_waited_for(self, family):
        family.configure(required(f"sleep 100 & echo $! > {family.root}/pid"))
        family.work()
        assert family.close()["ACTION"] == "complete"
        os.kill(int((family.root / "pid").read_text()), 9)  # so it was still running


class TestAFailure:
    def test_its_remedy_reproduces_it_on_the_rebased_work(self, family, clone):
        family.configure(required("test ! -e elsewhere.txt -o ! -e fees.txt"))
        tip = family.work()
        family.move_remote()
        answer = family.close()
        assert (clone.id(), "FAILURE_2" in answer) == (tip, False)
        follow(answer["REMEDY_1"].partition("you get with: ")[2])
        assert (clone.path / "elsewhere.txt").exists()

    def test_its_log_has_both_ends_of_long_output(self, family, monkeypatch):
        monkeypatch.setattr(logs, "KEPT_AT_EACH_END", 1000)
        family.configure("attempts = 1\n" + required("seq 100000; false"))
        family.work()
        answer = family.close()
        log = Path(answer["LOG_1"]).read_text()
        assert (log[:4], log[-7:], len(log) < 2100) == ("1\n2\n", "100000\n", True)
        assert answer["FAILURE_1"].endswith("99999 | 100000")

    def test_a_check_that_fails_after_the_rebase_goes_on_failing(self, family):
        check = ["test", "!", "-e", "elsewhere.txt"]
        family.configure(step("review", required=True, per_repo=True, check=check))
        family.work()
        family.move_remote()
        family.close()
        answer = family.close("step_done=review:billing")
        assert "fails on the work as it would land" in answer["WARNING_1"]
        assert (
            family.close("step_done=review:billing")["ERROR"] == "postcondition_failed"
        )


class TestTheUsersCheckout:
    def test_a_branch_that_was_switched_away_from_lands_and_stays(self, family, clone):
        family.configure(required(f"git -C {clone.path} switch -q main"))
        tip = family.work()
        family.move_remote()
        assert [family.close()["ACTION"] for _ in range(2)] == ["complete"] * 2
        assert clone.id(f"{BRANCH}~1") == tip  # under its stamp
        assert family.verify(strict=True)

    def test_another_branch_that_was_switched_to_is_not_published(self, family, clone):
        clone.on("experiment").commit({"private.txt": "not for anybody\n"})
        clone.on(BRANCH)
        family.configure(required(f"git -C {clone.path} switch -q experiment"))
        family.work()
        assert "EFFECT_1" not in family.close()
        assert "though" in family.close()["WARNING_1"]
        clone.on(BRANCH)
        assert family.close()["ACTION"] == "complete"
        assert (family.has("fees.txt"), family.has("private.txt")) == (True, False)

    def test_a_file_that_the_branch_stopped_tracking_outlasts_a_conflict(
        self, family, clone
    ):
        share(family, {".env": "an example\n"})
        clone.git("rm", "-q", "--cached", ".env")
        clone.commit({".gitignore": ".env\n", "book.txt": page({5: "ours"})})
        clone.write({".env": "my only copy\n"})
        family.move_remote(files={"book.txt": page({5: "theirs"})})
        assert "in the way" in family.close()["FAILURE_1"]
        assert (clone.path / ".env").read_text() == "my only copy\n"

    def test_a_commit_that_was_removed_after_a_refusal_stays_out(self, family, clone):
        hook = family.original["billing"].path / ".git/hooks/pre-push"
        script(hook, "echo 'found a secret'; false")
        family.work()
        clone.commit({"secret.txt": "secret\n"})
        assert "found a secret" in family.close()["FAILURE_1"]
        clone.git("reset", "-q", "--hard", "HEAD~1")
        answer = family.close()
        assert "WORK_DROPPED" in answer["FAILURE_1"]
        assert "EFFECT_1" not in answer

    def test_work_that_only_a_driver_could_merge_lands_once(self, family, clone):
        share(family, {".gitattributes": "log merge=union\n", "log": "first\n"})
        family.configure(required(f"git -C {clone.path} switch -q main"))
        clone.commit({"log": "first\nours\n"})
        family.move_main(files={"log": "first\ntheirs\n"})
        assert family.close()["ACTION"] == "complete"
        assert family.remote["billing"].read("log") == "first\ntheirs\nours\n"

    def test_work_on_main_in_a_plain_repository(self, family):
        family.move_main(files={"landed.toml": required("true")})
        plain = family.colleague()
        plain.commit({"fees.txt": "fees\n"})
        family.move_remote()
        assert Site(plain.path).close()["ACTION"] == "complete"
        assert plain.id("main") == family.remote["billing"].id("main")
        assert (plain.path / "elsewhere.txt").exists()

    def test_other_branches_and_hooks_are_left_alone(self, family, clone):
        lower = clone.commit({"lower.txt": "lower\n"})
        clone.git("branch", "lower")
        clone.git("config", "rebase.updateRefs", "true")
        clone.git("config", "core.worktree", clone.path)
        ran = family.root / "ran"
        for hook in ("pre-rebase", "post-checkout", "post-rewrite", "post-commit"):
            script(clone.path / ".git/hooks" / hook, f'echo {hook} "$PWD" >> {ran}')
        family.configure(required("git clean -fdxq && git reset -q --hard"))
        family.work()
        clone.write({".git/info/exclude": "mine\n", "mine": "my only copy\n"})
        family.move_remote()
        ran.unlink()
        assert family.close()["ACTION"] == "complete"
        assert (clone.id("lower"), (clone.path / "mine").exists()) == (lower, True)
        assert ran.read_text().splitlines() == [
            f"{hook} {clone.path}" for hook in ("pre-rebase", "post-checkout")
        ]

    def test_an_identity_that_depends_on_the_folder(self, family, clone):
        (family.root / "work.config").write_text("[user]\nemail = work@example.invalid")
        condition = f"includeIf.gitdir:{family.root}/orchard/.path"
        clone.git("config", "--global", condition, family.root / "work.config")
        family.work()
        family.move_remote()
        assert family.close()["ACTION"] == "complete"
        committer = family.remote["billing"].git("log", "-1", "--format=%ce")
        assert committer == "work@example.invalid"


class TestTheArea:
    def test_a_run_whose_area_is_deleted_counts_for_nothing(self, family, clone):
        once = f"mkdir {family.root}/once && rm -r {staging_folder()}"
        family.configure("attempts = 1\n" + required(f"{once}; test ! -e bug.txt"))
        clone.commit({"bug.txt": "bug\n"})
        assert "exit_1" in family.close()["FAILURE_1"]

    def test_one_is_kept_until_it_has_not_been_used_for_30_days(self, family, clone):
        family.work()
        family.move_remote()
        family.close()
        (area,) = areas()
        for days, left in ((29, [area]), (31, [])):
            os.utime(area, (time.time() - days * 86400,) * 2)
            assert family.close()["ACTION"] == "complete"
            assert areas() == left

    def test_a_cache_folder_that_cannot_be_made_is_named(self, family, monkeypatch):
        monkeypatch.setenv("XDG_CACHE_HOME", str(family.path / ".slot"))
        family.configure(required("true"))
        family.work()
        assert "XDG_CACHE_HOME" in family.close()["REMEDY_1"]


class TestWhatAnEarlierReleaseLeft:
    def test_a_move_that_was_half_done(self, family, clone):
        tip = family.work()
        record = {
            **{"old": tip, "new": "1" * 40, "branch": BRANCH, "marks": {}},
            **{"digests": {"book.txt": "x", "news.txt": "y"}, "is_placed": False},
        }
        clone.write(
            {
                ".git/landed-move-1/record": json.dumps(record),
                ".git/landed-move-1/old/book.txt": page(),
                "book.txt": None,
                "news.txt": "news, and what was typed since\n",
            }
        )
        answer = family.close()
        assert "landed-move-1" in answer["FAILURE_1"]
        follow(answer["REMEDY_1"])
        assert family.close()["ACTION"] == "complete"
        assert "typed since" in clone.read("news.txt", "stash^3")
        assert list(clone.path.glob(".git/landed-aside-*/old/book.txt"))
        assert not family.has("news.txt")

    def test_a_batch_that_was_still_checked_out(self, family, clone):
        family.configure(step("review"))
        family.work()
        family.close()
        (record,) = clone.git(
            "for-each-ref", "--format=%(refname)", "refs/landed/open/*/*/record"
        ).split()
        clone.git("switch", "-q", "--detach")
        batch = clone.commit({"theirs.txt": "another close's\n"})
        trial = record.replace("record", f"trial/{BRANCH.encode().hex()}")
        clone.git("update-ref", trial, batch)
        clone.commit({"mine.txt": "made on top\n"})
        follow(family.close()["REMEDY_1"])
        assert family.finish()["ACTION"] == "complete"
        assert (family.has("mine.txt"), family.has("theirs.txt")) == (True, False)
