"""What `check` and `where` take as the work and as the target."""

import pytest
from forge import Forge
from kit import contents, page, run

from landed.verify import api


@pytest.fixture
def forge(tmp_path):
    return Forge(tmp_path)


@pytest.fixture
def fix(forge):
    """A commit of main, after a feature, which alone went to release/1.x."""
    forge.mate_pushes({"VERSION": "1\n"}, "release/1.x")
    forge.mate_pushes({"feature.txt": "feature\n"})
    commit = forge.mate_pushes({"book.txt": page({5: "fix"})})
    forge.me.git("pull", "-q")
    forge.mate.on("release/1.x").git("cherry-pick", commit)
    for tag in ("v1.9", "v1.10"):
        forge.mate.commit({"VERSION": tag})
        forge.mate.git("tag", "-a", "-m", tag, tag)
    forge.mate.git("push", "-q", "--tags", "origin", "release/1.x")
    return commit


def test_a_range_asks_about_a_backport(forge, fix):
    assert forge.check(f"{fix}^!", "release/1.x").verdict == "landed"
    assert forge.check(fix, "release/1.x").missing == ("feature.txt",)
    answer = forge.ask("check", "main~2..main", "--into", "release/1.x", "--each")
    assert [each["verdict"] for each in answer["commits"]] == ["not_landed", "landed"]
    assert (answer["verdict"], answer["commits"][1]["commit"]) == ("not_landed", fix)


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
def test_head_is_not_the_work_while_a_rebase_has_stopped(forge, backend):
    forge.me.git("switch", "-qc", "topic")
    forge.me.commit({"book.txt": page({5: "mine"})})
    forge.mate_pushes({"book.txt": page({5: "theirs"})})
    forge.me.git("fetch", "-q")
    run("sh", "-c", f"! git rebase {backend} origin/main", cwd=forge.me.path)

    for command in ("check", "where"):
        assert "a rebase is unfinished" in forge.ask(command)["cause"]
    assert forge.check("HEAD").verdict == "unknown"
    assert forge.check("topic").verdict == "not_landed"
    forge.me.git("rebase", "--abort")
    assert forge.check("HEAD").verdict == "not_landed"


def test_where_names_each_long_lived_branch_and_its_first_pushed_tag(forge, fix):
    forge.mate_pushes({}, "release/0.x")
    forge.remote.git("update-ref", "refs/heads/release/0.x", "main~2")
    forge.me.git("tag", "never-pushed")
    before = contents(forge.me.path)
    rows = forge.ask("where", f"{fix}^!")["lines"]
    assert [(row["branch"], row["verdict"], row["released_in"]) for row in rows] == [
        ("main", "landed", None),
        ("release/1.x", "landed", "v1.9"),
        ("release/0.x", "not_landed", None),
    ]
    assert contents(forge.me.path) == before
    forge.me.commit({"unsent.txt": "unsent\n"})
    assert forge.landed("where").returncode == 1
    assert forge.landed("where", "nothing").returncode == 3


def test_bad_input_is_unknown_and_says_why(forge, fix):
    unrelated = forge.me.git("commit-tree", "-m", "Apart", "HEAD^{tree}")
    for rev, into, said in [
        ("HEAD", "release/1.y", "did you mean release/1.x"),
        ("HEAD", "origin/release/1.y", "did you mean release/1.x"),
        ("mian", "main", "did you mean main"),
        (f"{unrelated}..HEAD", "main", "unrelated"),
        ("HEAD..HEAD~", "main", "is empty"),
        ("HEAD~...HEAD", "main", "two dots"),
        ("HEAD~9", "main", "names no commit"),
        ("HEAD", "", "names no commit"),
        ("*:refs/heads/x", "main", "names no commit"),
        ("--all", "main", "names no commit"),
    ]:
        finding = forge.check(rev, into)
        assert finding.verdict == "unknown", (rev, into)
        assert said in f"{finding.cause} {finding.cure}", finding


def test_a_tracking_ref_is_asked_of_its_remote_or_else_is_stale(forge):
    forge.offer({"fees.txt": "fees\n"})
    forge.me.git("push", "-q", "origin", "work:main")
    forge.remote.git("update-ref", "refs/heads/main", "main~")
    for into in ("origin/main", "refs/remotes/origin/main", "main@{u}", "origin"):
        finding = forge.check(into=into)
        assert (finding.verdict, finding.stale) == ("not_landed", False), into

    questions = forge.count_questions()
    finding = forge.check(into="origin/main", offline=True)
    assert finding.ok and finding.stale
    assert forge.check(offline=True).verdict == "unknown"
    assert forge.check(into="main", offline=True).verdict == "not_landed"
    assert questions() == 0

    forge.remote.path.rename(forge.root / "gone")
    assert forge.check(into="origin/main").verdict == "unknown"
    assert forge.check().verdict == forge.check(into="other").verdict == "unknown"


def test_a_direct_proof_asks_nothing_more_than_where_the_target_is(forge):
    forge.offer({"fees.txt": "fees\n"})
    forge.merge(5)
    forge.me.git("fetch", "-q", "origin", "main:main")
    questions = forge.count_questions()
    assert forge.check(into="main") and questions() == 0
    assert forge.check() and questions() == 1


@pytest.mark.parametrize("where", ["clone", "slot"])
@pytest.mark.parametrize("name", ["#6", "theirs"])
def test_work_that_had_to_be_fetched_gets_commands_for_a_local_target(
    family, where, name
):
    asking = family.colleague() if where == "clone" else family.clone["billing"]
    mate = family.colleague()
    mate.on("theirs").commit({"fees.txt": "fees\n"})
    mate.git("push", "-q", "origin", "theirs", "theirs:refs/pull/6/head")
    no = api.check(name, "main", asking.path)
    assert no.missing == ("fees.txt",)
    assert any(remedy.commands for remedy in no.remedies), no.remedies


def test_a_patch_of_what_is_missing_makes_it_land(forge):
    forge.offer({"book.txt": page({5: "a", 6: "b", 7: "c"}), "logo": "\0logo"})
    forge.mate_pushes({"book.txt": page({5: "a", 6: "b", 7: "edited", 30: "other"})})
    done = forge.landed("check", "--diff")
    assert done.returncode == 1 and "replaces" in done.stderr
    assert "-edited\n+c\n" in done.stdout and "+a" not in done.stdout
    run("git", "apply", cwd=forge.mate.path, stdin=done.stdout)
    forge.mate_pushes({})
    done = forge.landed("check", "--diff")
    assert (done.returncode, done.stdout) == (0, "")


def test_what_a_pull_request_changed_is_shown_but_is_not_missing(forge):
    forge.offer({"book.txt": page({5: "fee"})})
    forge.mate_pushes({"book.txt": page({5: "Fee"})}, "work")
    forge.merge(5)
    done = forge.landed("check", "--diff")
    assert (done.returncode, done.stdout) == (0, "") and "-fee\n+Fee" in done.stderr
