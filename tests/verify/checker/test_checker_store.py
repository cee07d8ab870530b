"""The checker shares git's objects with the search, and none of its answers."""

import shutil

from kit import page, script

from landed.verify.checker.witness import WitnessStep, Work
from landed.verify.checker.yes import Checker, Yes
from landed.verify.git.repo import Repo
from landed.verify.git.store import Store
from landed.verify.remote.store import FetchingStore


def test_it_asks_git_again_whatever_the_store_remembers(repo, tmp_path, monkeypatch):
    fork = repo.id()
    tip = repo.on("work").commit({"book.txt": None, "tome.txt": page({5: "ours"})})
    repo.on("main").commit({"book.txt": page({30: "theirs"})})
    repo.git("merge", "work")
    main, log = repo.id(), tmp_path / "git.log"
    script(tmp_path / "bin/git", f'echo "$*" >> {log}; exec {shutil.which("git")} "$@"')
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")

    with Store(Repo(repo.path)) as store:
        store.commit(main)
        runs = []
        for _ in range(2):
            log.write_text("")
            Yes(Checker(store, main), Work(tip), [WitnessStep(fork, tip, main)])
            runs.append(log.read_text())
    assert runs[0] == runs[1]
    for command in ("rev-list", "merge-base", "diff-tree", "merge-tree"):
        assert command in runs[1]
    assert "cat-file" not in runs[1]  # objects come from the store's own process


def cloned(repo, folder, *flags):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--bare", *flags, f"file://{repo.path}", folder)
    return Repo(folder)


def test_it_gets_what_a_partial_clone_lacks(work, tmp_path_factory):
    fork, tip = work.id("main"), work.id("work")
    work.commit({"book.txt": page({30: "theirs"})})
    main = work.squash()
    clone = cloned(work, tmp_path_factory.mktemp("clone"), "--filter=blob:none")
    with FetchingStore(clone) as store:
        assert store.is_partial
        Yes(Checker(store, main), Work(tip), [WitnessStep(fork, tip, main)])


def test_it_reads_the_graph_again_once_a_shallow_clone_is_deepened(
    repo, tmp_path_factory
):
    first = repo.id()
    second = repo.commit({"news.txt": "news\n"})
    main = repo.commit({"news.txt": "more news\n"})
    clone = cloned(repo, tmp_path_factory.mktemp("clone"), "--depth=2")
    with FetchingStore(clone) as store:
        history = Checker(store, main).history
        history.floor([])
        assert (history[-1], history[-2]) == (second, None)
        assert store.deepen()
        history.floor([])
        assert history[-2] == first
        assert not history.store.shallow_boundary
