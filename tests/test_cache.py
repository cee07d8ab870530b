"""The cache changes how long an answer takes, and never the answer."""

import json
import os
import random
import zlib
from pathlib import Path

import pytest
from histories import History
from kit import Repository, contents, page, run

from landed.verify.git.mainline import Mainline
from landed.verify.git.repo import Repo
from landed.verify.git.store import Store
from landed.verify.proof import cache, search
from landed.verify.proof.prove import prove

HISTORIES = int(os.environ.get("CACHED", 12))


@pytest.fixture
def folder():
    return Path.home() / ".cache/landed/v1"


def ask(repo, target="main", remembers=True, **options):
    with Store(Repo(repo.path)) as store:
        line = Mainline(store, repo.id(target))
        return prove(line, repo.id("work"), remembers=remembers, **options)


def gist(finding):
    """A stale no may still list a commit that has landed, if the branch undid it."""
    return finding._replace(unaccounted=())


def files(folder):
    return sorted(folder.glob("[0-9a-f]*"))


def rewrite(folder, forge):
    for file in files(folder):
        rows = json.loads(zlib.decompress(file.read_bytes()))
        forged = [(key, forge(record)) for key, record in rows]
        file.write_bytes(zlib.compress(json.dumps(forged).encode()))


def histories(path, seeds, damaged):
    repo = Repository(path)
    repo.git("init", "--bare")
    for seed in seeds:
        History(seed, damaged).write(path)
        yield seed, repo


@pytest.mark.parametrize("damaged", [False, True])
def test_cold_warm_stale_and_damaged_give_one_answer(tmp_path, folder, damaged):
    damages = 0
    for seed, repo in histories(tmp_path, range(HISTORIES), damaged):
        pick = random.Random(seed)
        # Oldest first, so that each answer is stale when the next is asked for.
        targets = repo.git("rev-list", "--first-parent", "--reverse", "main").split()
        for target in targets[pick.randrange(2) :: 2]:
            assert gist(ask(repo, target)) == gist(ask(repo, target, False)), seed
        for file in files(folder):
            file.unlink()
        cold = ask(repo, remembers=False)
        assert [ask(repo), ask(repo)] == [cold, cold], seed
        for file in files(folder):
            body, at = file.read_bytes(), pick.randrange(file.stat().st_size + 1)
            file.write_bytes(body[:at] + pick.choice((b"", b"?" + body[at + 1 :])))
        assert ask(repo) == cold, seed
        damages += len(files(folder))
    assert damages


def test_a_forged_cache_makes_no_yes(tmp_path, folder):
    forgeries = 0
    for seed, repo in histories(tmp_path, range(HISTORIES), damaged=True):
        before = ask(repo)
        if before.ok or not files(folder):  # without the judge, or without a search
            continue
        commits = repo.git("rev-list", "--first-parent", "main").split()
        steps = ([[before.base, before.commit, at, {}]] for at in commits)
        for witness in (*steps, [], [[None, "--all", "f" * 40, {}]], "yes", [[1]]):
            record = {"target": before.target, "witness": witness}
            rewrite(folder, lambda _, record=record: record)
            assert ask(repo).exit_code == 1, seed
            forgeries += 1
        for file in files(folder):
            file.unlink()
    assert forgeries > HISTORIES


def test_a_remembered_answer_takes_no_search(work, monkeypatch):
    no = ask(work)
    work.commit({"book.txt": page({30: "other work"})})
    with monkeypatch.context() as patch:
        patch.delattr(search, "offers")
        assert ask(work) == no._replace(target=work.id("main"))
    work.squash()
    yes = ask(work)
    monkeypatch.delattr(search, "offers")
    assert ask(work) == yes and yes.verdict == "landed"


def test_the_vetoes_are_asked_again_of_a_remembered_witness(work):
    work.squash()
    assert ask(work).verdict == "landed"
    work.git("revert", "--no-edit", "HEAD")
    assert ask(work).verdict == "reverted"


def test_a_stage_that_was_reverted_since_is_not_recalled(work):
    work.squash("work^")
    assert ask(work).landed_up_to == work.id("work^")
    work.git("revert", "--no-edit", "HEAD")
    assert ask(work).landed_up_to is None


def test_a_no_follows_a_file_that_was_renamed_before_it_was_remembered(repo):
    repo.on("work").commit({"book.txt": page({5: "ours"})})
    repo.on("main").commit({"book.txt": None, "tome.txt": page()})
    assert ask(repo).verdict == "not_landed"
    repo.commit({"tome.txt": page({5: "ours"})})
    assert ask(repo).verdict == "landed"


def test_a_no_that_was_not_explained_does_not_stand_in_for_one_that_is(work):
    work.commit({"book.txt": page({5: "ours"})}, "Land a part")
    assert ask(work, explain=False).landing is None
    assert ask(work).landing == work.id("main")


def test_it_can_be_switched_off_or_put_elsewhere(work, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("LANDED_CACHE", " Off")
    ask(work)
    assert not folder.exists()
    monkeypatch.delenv("LANDED_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "elsewhere"))
    ask(work)
    assert files(tmp_path / "elsewhere/landed/v1") and not folder.exists()


def test_a_folder_that_cannot_be_written_costs_nothing(work, folder):
    folder.parent.parent.write_text("a file in the way\n")
    work.squash()
    assert ask(work).verdict == "landed"


def test_it_stays_within_its_limit(folder, monkeypatch):
    monkeypatch.setattr(cache, "FILES", 2)
    pick = random.Random(1)
    for number in range(50):
        cache.add(cache.key_of(number), {"n": pick.randbytes(number * 400).hex()})
    assert len(files(folder)) == 2
    assert all(file.stat().st_size <= cache.FILE_BYTES for file in files(folder))


def test_check_remembers_outside_the_repository_and_the_gate_does_not(work, folder):
    work.squash()
    work.on("work")
    before = contents(work.path)
    assert run("landed", "verify", work.path).returncode == 0
    assert not folder.exists()
    assert run("landed", "check", cwd=work.path).returncode == 0
    assert files(folder) and contents(work.path) == before
