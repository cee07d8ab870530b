"""Publishing receipts to a real Gitea. Only `make test-forge` runs this."""

from gitea import GUEST
from kit import Site, step
from receipts import publish_at_once

from landed.verify.receipts import tested


def test_ten_clones_that_publish_at_once_lose_no_receipt(hosted):
    assert publish_at_once([hosted.clone(f"clone{n}") for n in range(11)]) == 10


def test_a_guest_whose_notes_are_refused_gets_only_a_warning(hosted):
    me = hosted.clone("me", GUEST)
    me.git("remote", "add", "fork", hosted.fork())
    settings = 'land = "pr"\npush_remote = "fork"\npublish_receipts = true\n'
    rules = settings + step("tests", "true", required=True)
    me.write({"landed.toml": rules, ".git/info/exclude": "landed.toml\n"})
    me.on("work").commit({"fees.txt": "fees\n"})
    assert Site(me.path).close()["WAITING"] == "yes"

    hosted.merge(hosted.request(f"{GUEST}:work", GUEST))
    answer = Site(me.path).close()

    assert answer["ACTION"] == "complete"
    assert "were not published" in answer["WARNING_1"]
    assert tested.find_tested_commits(me.path, None).exit_code == 0
    assert tested.find_tested_commits(hosted.clone("reader").path, None).exit_code == 1
