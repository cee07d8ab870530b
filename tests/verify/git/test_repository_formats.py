"""The same verdicts in every kind of repository."""

import os

import pytest
from formats import REFTABLE, story
from kit import Family, Repository, contents, page, run

from landed.verify.git.repo import Repo
from landed.verify.git.store import Store


@pytest.mark.parametrize("flags", [("--object-format=sha256",), REFTABLE])
def test_other_formats_from_check_to_close(tmp_path, flags):
    landed = story(Repository.start(tmp_path / "yes", *flags))
    stranded = story(Repository.start(tmp_path / "no", *flags), land=False)
    assert landed.check().proof == "replay"
    assert stranded.check().verdict == "not_landed"
    family = Family(tmp_path, init=flags)
    family.work()
    family.move_remote()
    assert not family.verify().verified
    assert family.finish()["ACTION"] == "complete"
    assert family.has("fees.txt")


@pytest.mark.parametrize(
    "setup",
    [
        ("sparse-checkout", "set", "--sparse-index", "docs"),
        ("update-index", "--split-index"),
    ],
)
def test_sparse_and_split_indexes(repo, setup):
    story(repo).git(*setup)
    assert repo.check().proof == "replay"
    assert run("landed", "verify", repo.path).stdout.endswith("VERIFIED=yes\n")


def test_gitlinks_modes_and_links(repo):
    def stage(mode, oid, path):
        repo.git("update-index", "--add", "--cacheinfo", f"{mode},{oid},{path}")

    def record(gitlink, mode, target):
        link = run("git", "hash-object", "-w", "--stdin", cwd=repo.path, stdin=target)
        stage("160000", gitlink * 40, "sub")
        stage(mode, repo.id("main:book.txt"), "book.txt")
        stage("120000", link.stdout.strip(), "link")
        return repo.git("commit-tree", repo.git("write-tree"), "-p", "main", "-m", "x")

    work = record("1", "100755", "there")
    stage("100644", repo.id("main:readme.txt"), "news.txt")
    assert repo.check(work, record("1", "100755", "there")).proof == "replay"
    assert repo.check(work, record("2", "100755", "there")).missing == ("sub",)
    assert repo.check(work, record("1", "100644", "there")).missing == ("book.txt",)
    assert repo.check(work, record("1", "100755", "elsewhere")).missing == ("link",)


def test_uncommitted_work_in_a_submodule_is_seen(repo, tmp_path):
    inner = Repository.start(tmp_path / "inner")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", inner.path, "sub")
    repo.commit()
    repo.git("config", "submodule.sub.ignore", "all")
    assert run("landed", "verify", repo.path).returncode == 0
    repo.write({"sub/forgotten.txt": "work\n"})
    assert "uncommitted: sub" in run("landed", "verify", repo.path).stdout


POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n"


@pytest.mark.parametrize(
    "versions",
    [[POINTER.format(c * 64) for c in "abc"], [b"\0one", b"\0two", b"\0three"]],
)
def test_lfs_pointers_and_binaries_must_match_exactly(repo, versions):
    repo.commit({"asset": versions[0]})
    repo.on("work").commit({"asset": versions[1]})
    repo.on("main").commit({"asset": versions[2], "news.txt": "news\n"})
    assert repo.check().verdict == "not_landed"
    repo.commit({"asset": versions[1]})
    assert repo.check().verdict == "landed"


@pytest.mark.parametrize(
    "name", [os.fsdecode(b"caf\xe9.txt"), "two\nlines.txt", "-n *", ":(glob)é"]
)
def test_names_and_contents_in_any_bytes(repo, name):
    def latin(edits):
        return page({0: "é", **edits}).encode("latin-1")

    try:
        repo.commit({name: latin({})})
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    repo.on("work").commit({name: latin({5: "à"})})
    repo.on("main").commit({name: latin({7: "ü"})})
    assert repo.check().missing == (name,)
    assert len(run("landed", "check", "work", cwd=repo.path).stdout.splitlines()) == 2
    repo.squash()
    assert repo.check().proof == "replay"


def test_an_object_that_git_wrote_into_the_scratch_repository_is_not_written_over(repo):
    with Store(Repo(repo.path)) as store:
        oid = store.git("hash-object", "-w", "--stdin", stdin=b"twice")
        before = contents(store.git.path)
        assert store.write("blob", b"twice") == oid
        assert contents(store.git.path) == before
