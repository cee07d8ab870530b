"""With `squash = true`, each repo's work lands as one commit."""

import pytest
from fleets import Fleet
from kit import BRANCH, Family, Site, page, run, step

from landed.orchestrator.steps import squash


@pytest.fixture
def family(tmp_path):
    family = Family(tmp_path, names=("billing",))
    family.configure("squash = true\n" + step("tests", "true", per_repo=True))
    return family


def land(family, *words):
    """Complete the close, and list the commits that the remote gains."""
    original, remote = family.original["billing"], family.remote["billing"]
    before = remote.id("main")
    answer = family.close(*words)
    assert answer["ACTION"] == "complete", answer
    assert run("landed", "receipt", "main", cwd=original.path).returncode == 0
    return remote.git("log", "--format=%s", f"{before}..main").split("\n")


@pytest.mark.parametrize("has_base_moved", [False, True])
def test_the_commit_has_every_message_and_credits_every_author(family, has_base_moved):
    clone, remote = family.clone["billing"], family.remote["billing"]
    first = "#12 Charge fees\n\nWhy.\n\nCo-authored-by: Bo <bo@example.invalid>"
    clone.commit({"fees.txt": "fees\n"}, first)
    clone.git("config", "user.email", "cy@example.invalid")
    clone.commit({"rates.txt": "rates\n"}, "wip 1")
    tip = clone.commit({"rates.txt": "better\n"}, "wip 2")
    if has_base_moved:
        family.move_remote()
    assert land(family) == ["#12 Charge fees"]
    assert remote.git("log", "-1", "--format=%ae %ce%n%b", "main") == (
        "test@example.invalid cy@example.invalid\nWhy.\n\nwip 1\n\nwip 2\n\n"
        "Co-authored-by: Bo <bo@example.invalid>\n"
        "Co-authored-by: Test <cy@example.invalid>"
    )
    assert remote.read("rates.txt") == "better\n"
    assert tip in clone.git("log", "-g", "--format=%H", BRANCH)
    assert family.verify()


def test_a_single_commit_lands_as_it_is(family):
    tip = family.clone["billing"].commit({"fees.txt": "fees\n"})
    land(family)
    assert family.remote["billing"].id("main") == tip


def test_work_is_squashed_after_its_conflict_is_settled(family):
    clone = family.clone["billing"]
    clone.commit({"fees.txt": "fees\n"}, "Charge fees")
    clone.commit({"book.txt": page({5: "ours"})}, "wip")
    family.move_remote(files={"book.txt": page({5: "theirs"})})
    assert family.close()["CONTEXT"] == "rebase_conflict"
    clone.write({"book.txt": page({5: "ours and theirs"})})
    clone.git("add", "book.txt")
    assert land(family, "conflict_resolved=yes") == ["Charge fees"]


@pytest.mark.parametrize("has_base_moved_again", [False, True])
def test_the_edits_of_a_merge_are_in_the_commit(family, has_base_moved_again):
    clone = family.clone["billing"]
    clone.commit({"fees.txt": "fees\n"}, "Charge fees")
    family.move_main()
    clone.git("pull", "-q", "--no-rebase", "--no-commit", "local", "main")
    clone.commit({"glue.txt": "glue\n"}, "Merge main")
    if has_base_moved_again:
        family.move_main(files={"later.txt": "later\n"})
    assert land(family) == ["Charge fees"]
    assert family.has("glue.txt")


def test_the_commit_is_signed_as_the_users_are(family):
    clone, key = family.clone["billing"], family.root / "key"
    assert run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).returncode == 0
    family.work()
    clone.git("config", "gpg.format", "ssh")
    clone.git("config", "user.signingKey", key)
    clone.git("config", "commit.gpgSign", "true")
    land(family)
    assert "gpgsig" in family.remote["billing"].git("cat-file", "commit", "main")


def test_a_batch_lands_one_commit_for_each_close(tmp_path):
    fleet = Fleet(tmp_path, batch=8)
    fleet.rules.write_text("squash = true\n" + fleet.rules.read_text())
    members = [fleet.member("one"), fleet.member("two")]
    for member in members:
        member.clone["billing"].commit({f"{member.name}.md": "more\n"}, "wip")
    for member in fleet.line_up(*members):
        assert member.close()["ACTION"] == "complete"
    assert fleet.remote["billing"].subjects()[:-1] == ["Add two", "Add one"]
    assert fleet.runs() == 1
    fleet.assert_all_that_was_pushed_has_a_receipt()


def test_a_repos_own_file_can_ask_for_it(family):
    family.configure()
    family.move_main(files={"landed.toml": "squash = true\n" + step("tests", "true")})
    family.work()
    assert len(land(family)) == 1


def test_a_slots_file_cannot_turn_off_the_familys(family):
    (family.root / "orchard/landed.toml").write_text("squash = true\n")
    family.configure("squash = false\n" + step("tests", "true"))
    family.work()
    assert len(land(family)) == 1


def test_work_on_the_base_itself_is_squashed(family):
    mine = family.colleague()
    mine.commit({"landed.toml": "squash = true\nstep = []\n"}, "Add rules")
    mine.commit({"fees.txt": "fees\n"}, "wip")
    assert Site(mine.path).close()["ACTION"] == "complete"
    assert family.remote["billing"].subjects()[:-1] == ["Add rules"]
    assert mine.id() == family.remote["billing"].id("main")


def test_a_pull_request_keeps_its_commits(family):
    family.configure('squash = true\nland = "pr"\nstep = []\n')
    tip = family.work()
    assert family.close()["ACTION"].startswith("await_merge")
    assert family.remote["billing"].id(BRANCH) == tip


@pytest.mark.parametrize("fault", [{"fees.txt": None}, {"readme.txt": "other\n"}])
def test_a_squash_that_is_not_the_work_is_not_pushed(family, monkeypatch, fault):
    honest = squash.squash

    def squash_wrongly(checkout, plan, tip, onto):
        forger = family.original["billing"].clone(family.root / "forger", "--shared")
        forger.git("switch", "-q", "--detach", honest(checkout, plan, tip, onto))
        forger.write(fault)
        forger.git("commit", "-qa", "--amend", "--no-edit")
        family.original["billing"].git("fetch", "-q", forger.path, "HEAD")
        return forger.id()

    monkeypatch.setattr(squash, "squash", squash_wrongly)
    family.work()
    before = family.remote["billing"].id("main")
    assert family.close()["ACTION"] == "user_input"
    assert family.remote["billing"].id("main") == before
