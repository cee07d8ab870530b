"""A close lands a piece of work: a shared branch or nothing at all is no such thing."""

from forge import Forge
from kit import Site, run


def without_steps(tmp_path):
    forge = Forge(tmp_path)
    forge.mate_pushes({"landed.toml": "step = []\n"})
    forge.me.git("pull", "-q")
    return forge


def test_a_release_branch_is_not_rebased_onto_main_unasked(tmp_path):
    forge = without_steps(tmp_path)
    forge.me.git("switch", "-qc", "1.x")
    forge.me.commit({"VERSION": "1.4.1\n"})
    forge.me.git("push", "-qu", "origin", "1.x")
    forge.me.commit({"notes.txt": "for 1.x\n"})
    main = forge.remote.git("rev-parse", "main")
    release = forge.me.git("rev-parse", "1.x")

    answer = Site(forge.me.path).close()
    assert "1.x in me is a long-lived branch" in answer["PROMPT"]
    assert forge.remote.git("rev-parse", "main") == main
    assert forge.me.git("rev-parse", "1.x") == release


def test_a_branch_whose_files_were_thrown_away_names_no_landing(tmp_path):
    forge = without_steps(tmp_path)
    forge.me.git("switch", "-qc", "draft")
    forge.me.write({"draft.txt": "draft\n"})
    assert "LANDED_1" not in Site(forge.me.path).close()

    forge.me.git("clean", "-qf")
    answer = Site(forge.me.path).close()
    assert answer["ACTION"] == "complete"
    assert "LANDED_1" not in answer


def test_what_a_dry_run_of_abandon_says_to_run_publishes_nothing(tmp_path):
    forge = without_steps(tmp_path)
    forge.me.on("idea").commit({"idea.txt": "idea\n"})
    answer = Site(forge.me.path).close("dry_run=yes", "abandon=wrong idea")
    assert "ACTION=abandoned" in run("sh", "-c", answer["NEXT"]).stdout
    assert not forge.remote.read("idea.txt")


def test_the_audit_does_not_offer_to_land_an_earlier_version_of_the_work(tmp_path):
    forge = Forge(tmp_path)
    forge.me.on("fees").commit({"secret.txt": "secret\n"})
    Site(forge.me.path).close()
    forge.me.git("rm", "-q", "secret.txt")
    forge.me.commit({"fees.txt": "fees\n"})
    rows = run("landed", "audit", forge.me.path).stdout.splitlines()
    (pin,) = (row for row in rows if "refs/landed/open" in row)
    assert pin.endswith("finish that close, or give it up")


def test_the_audit_does_not_begin_a_second_rebase_of_a_branch(tmp_path):
    forge = without_steps(tmp_path)
    forge.me.on("fees").commit({"readme.txt": "ours\n"})
    forge.mate_pushes({"readme.txt": "theirs\n"})
    assert Site(forge.me.path).close()["CONTEXT"] == "rebase_conflict"
    rows = run("landed", "audit", forge.me.path).stdout.splitlines()
    (branch,) = (row for row in rows if " fees: " in row)
    assert branch.endswith("finish or abort that first")
