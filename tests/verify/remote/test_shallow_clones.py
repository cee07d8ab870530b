"""Shallow and partial clones, which lack history, tracking refs and tags."""

import json

import pytest
from forge import Forge
from formats import story
from kit import Repository, contents, follow, page, run

from landed.verify import api


def copy(repo, to, *flags):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", *flags, repo.path.as_uri(), to)
    return Repository(to)


@pytest.mark.parametrize("land", [True, False])
@pytest.mark.parametrize("flag", ["--filter=blob:none", "--filter=tree:0", "--depth=1"])
def test_a_clone_fetches_what_it_needs_and_keeps_none_of_it(repo, tmp_path, flag, land):
    clone = copy(story(repo, land), tmp_path / "clone", flag, "--no-single-branch")
    before = contents(clone.path)
    assert clone.check("origin/work").verdict == ("landed" if land else "not_landed")
    assert contents(clone.path) == before
    repo.path.rename(tmp_path / "gone")
    finding = clone.check("origin/work")
    assert finding.verdict == "unknown" and "internal error" not in finding.cause


def test_offline_a_shallow_clone_is_unknown_until_it_is_deepened(repo, tmp_path):
    clone = copy(story(repo), tmp_path / "clone", "--depth=1", "--no-single-branch")

    def check():
        return api.check("origin/work", "main", clone.path, offline=True)

    assert check().verdict == "unknown" and "shallow" in check().cause
    follow(check().cure)
    assert check().verdict == "landed"


def test_no_remote_is_needed_when_the_cut_is_below_the_fork(repo, tmp_path):
    clone = copy(story(repo), tmp_path / "clone", "--depth=4", "--no-single-branch")
    clone.write({".git/shallow": clone.id("origin/work~1") + "\n"})
    repo.path.rename(tmp_path / "gone")
    assert clone.check("origin/work").proof == "replay"


@pytest.mark.parametrize("flags", [[], ["--filter=blob:none"]])
def test_a_clone_of_one_commit_can_name_what_it_lacks(tmp_path, flags):
    forge = Forge(tmp_path)
    start = forge.me.id()
    forge.me.git("tag", "-a", "-m", "First", "v1")
    forge.offer({"fees.txt": "fees\n"})
    forge.offer({"book.txt": page({5: "fee"})})
    forge.me.git("push", "-q", "origin", "v1", "work:kept")
    forge.mate_pushes({"book.txt": page({5: "Fee"})}, "work")
    forge.mate_pushes({"news.txt": "news\n"})
    forge.merge(5)
    ci = copy(forge.remote, tmp_path / "ci", "--depth=1", "--branch=kept", *flags)
    before = contents(ci.path)
    for rev, into in [
        ("HEAD", None),
        ("HEAD", "origin/main"),
        ("HEAD~^!", "main"),
        ("v1..HEAD", "main"),
        (f"{start}..", "main"),
    ]:
        finding = api.check(rev, into, ci.path)
        assert finding.verdict == "landed", (rev, into, finding)
    assert api.check("HEAD", "v1", ci.path).verdict == "not_landed"
    assert api.verify(ci.path).verified
    assert contents(ci.path) == before


@pytest.mark.parametrize("flags", [[], ["--filter=blob:none"], ["--filter=tree:0"]])
def test_a_wipe_that_the_clone_has_not_fetched_is_restored(repo, tmp_path, flags):
    clone = copy(repo, tmp_path / "clone", *flags)
    repo.commit({"rules.txt": "rules\n"})
    culprit = repo.commit({"rules.txt": None, "tax.txt": "tax\n"}, "Add tax")
    done = run("landed", "undone", clone.path, "--json")
    follow(json.loads(done.stdout)["cure"])
    added = clone.git("diff", "--name-only", "main", f"restore-{culprit[:10]}")
    assert added.split() == ["rules.txt", "tax.txt"]


def test_a_fetch_has_the_users_settings_wherever_they_are_made(tmp_path, monkeypatch):
    forge = Forge(tmp_path)
    forge.offer({"fees.txt": "fees\n"})
    forge.merge(5)
    # The URL works only through a conditional include, and then a `git -c`.
    rule = tmp_path / "rule"
    rule.write_text(f'[url "{forge.remote.path}"]\ninsteadOf = /nowhere\n')
    forge.me.git("config", "--global", f"includeIf.gitdir:{forge.me.path}/.path", rule)
    forge.me.git("remote", "set-url", "origin", "/nowhere")
    forge.me.git("config", "--global", "protocol.file.allow", "never")
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'protocol.file.allow=always'")
    assert forge.check().verdict == "landed"
