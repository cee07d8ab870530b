"""Landing through a real Gitea. Only `make test-forge` runs this."""

import json

import pytest
from gitea import GUEST
from kit import Site, page, run

from landed.verify import api


def configured(clone, toml=""):
    (clone.path / ".git/info/exclude").write_text("landed.toml\n")
    (clone.path / "landed.toml").write_text(f"step = []\n{toml}")
    return Site(clone.path)


def work_in(clone, branch="work"):
    clone.on(branch).commit({"fees.txt": "fees\n"})
    return clone.commit({"book.txt": page({5: "charge the fee"})})


def move_main(project):
    mate = project.clone("mate")
    mate.commit({"book.txt": page({30: "news"})})
    mate.git("push", "-q")


def state_of(clone, branch="work"):
    rows = json.loads(run("landed", "audit", clone.path, "--json").stdout)["branches"]
    return next(row["state"] for row in rows if row["branch"] == branch)


@pytest.mark.parametrize(
    "style", ["merge", "rebase", "rebase-merge", "squash", "fast-forward-only"]
)
def test_a_close_waits_for_its_pull_request_and_completes_after_the_merge(
    hosted, style
):
    hosted.api("PATCH", "", allow_fast_forward_only_merge=True)
    me = hosted.clone("me")
    work_in(me)
    site = configured(me, 'land = "pr"\n')
    assert site.close()["WAITING"] == "yes"
    number = hosted.request("work")
    assert state_of(me) == "pushed"
    assert api.check(f"#{number}", repo=me.path).verdict == "not_landed"
    if style != "fast-forward-only":
        move_main(hosted)
    hosted.merge(number, style)
    assert site.close()["ACTION"] == "complete"
    reader = hosted.clone("reader")
    assert reader.read("fees.txt") == "fees\n"
    url = hosted.api("GET", f"pulls/{number}")["html_url"]
    assert api.check(url, repo=reader.path).verdict == "landed"


def test_work_that_the_review_edited_is_proved_through_its_pull_request(hosted):
    me, reviewer = hosted.clone("me"), hosted.clone("reviewer")
    work_in(me)
    me.git("push", "-q", "origin", "work")
    reviewer.git("fetch", "-q")
    reviewer.on("work").commit({"book.txt": page({5: "charge a fair fee"})})
    reviewer.git("push", "-q")
    hosted.merge(hosted.request("work"))
    assert me.check(into=None).via == "refs/pull/1/head"


def test_a_pull_request_that_was_turned_down_still_holds_the_work(hosted):
    me = hosted.clone("me")
    work_in(me)
    me.git("push", "-q", "origin", "work")
    hosted.api("PATCH", f"pulls/{hosted.request('work')}", state="closed")
    me.git("push", "-q", "origin", ":work")
    assert state_of(me) == "pushed"


def test_a_protected_base_is_named_as_such(hosted):
    hosted.protect()
    me = hosted.clone("me")
    work_in(me)
    answer = configured(me).close()
    assert "PUSH_REJECTED" in answer["FAILURE_1"]
    assert "protected branch main" in answer["FAILURE_1"]
    assert "only-for-this-test" not in str(answer)


def test_a_guest_lands_from_a_fork_with_its_lfs_files(hosted):
    me, fork = hosted.clone("me", GUEST), hosted.fork()
    me.git("remote", "add", "fork", fork)
    me.git("lfs", "install", "--skip-repo")
    me.on("work").git("lfs", "track", "*.bin")
    me.commit({"model.bin": "weights\n"})
    site = configured(me, 'land = "pr"\npush_remote = "fork"\n')
    assert site.close()["WAITING"] == "yes"
    assert state_of(me) == "pushed"
    hosted.merge(hosted.request(f"{GUEST}:work", GUEST))
    assert site.close()["ACTION"] == "complete"
    assert (hosted.clone("reader").path / "model.bin").read_text() == "weights\n"


def test_an_lfs_object_that_was_never_uploaded_is_missed_and_its_remedy_works(hosted):
    me = hosted.clone("me")
    me.git("lfs", "install", "--skip-repo")
    me.git("lfs", "track", "*.bin")
    me.commit({"model.bin": "weights\n"})
    me.git("push", "-q", "--no-verify")
    (failure,) = Site(me.path).verify().failures
    assert "never uploaded" in failure.detail
    assert run("sh", "-c", failure.cure).returncode == 0
    assert Site(me.path).verify()
