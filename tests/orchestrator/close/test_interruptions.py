"""Closes that are killed, and closes that run at once."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from killed_close import close_and_die
from kit import BRANCH, Family, Repository, Site, step

EVERY_MOMENT = bool(os.environ.get("KILL_EVERYWHERE"))
WITH_IDS = ("SUMMARY", "LANDED", "WARNING")


def slot_with_a_workspace(root):
    """Its state file is committed, and edited again since."""
    family = Family(root, names=("billing",))
    tests = step("tests", "true", required=True)
    family.configure(f'[promote]\nspecs = "docs"\n{tests}', archive=True)
    family.work()
    family.move_remote()
    notes = family.add_workspace()
    family.move_main("notes", {"JOURNAL.md": "empty\n"})
    notes.git("pull", "-q", "local", "main")
    notes.commit({"specs/fees.md": "the spec\n", "JOURNAL.md": "day 1\n"})
    notes.write({"JOURNAL.md": "day 2\n"})
    family.move_remote("notes")
    return family, ()


def slot_of_worktrees(root):
    family = Family(root, names=("billing",), worktrees=True)
    family.configure(archive=True)
    family.work()
    family.move_remote()
    return family, ()


def slot_over_a_private_commit(root):
    family = Family(root, names=("billing",))
    family.diverge()
    clone = family.clone["billing"]
    clone.git("pull", "-q", "local", "main:main")
    family.work()
    return family, ("keep_private=billing",)


def slot_with_commits_after_its_merge(root):
    family = Family(root, names=("billing",))
    family.configure('land = "pr"\nstep = []\n')
    family.work()
    family.close()
    family.squash_by_hand()
    family.remote["billing"].git("branch", "-D", BRANCH)
    family.clone["billing"].commit({"late.txt": "late\n"})
    return family, ()


def branches(repo):
    """The tree and the subjects of each, which do not depend on the time."""
    names = repo.git("for-each-ref", "--format=%(refname)", "refs/heads").split()
    return {
        name: (
            repo.id(f"{name}^{{tree}}"),
            [subject.partition(" — ")[0] for subject in repo.subjects(name)],
        )
        for name in names
    }


def leftovers(repo):
    repo.git("worktree", "prune")
    pins = repo.git("for-each-ref", "refs/landed/open").splitlines()
    edits = repo.git("diff", "HEAD"), repo.git("status", "--short")
    return repo.git("branch", "--show-current"), len(pins), edits


def outcome(family, words):
    """Everything that one more call leaves behind, less commit ids and times."""
    answer = family.close(*words)
    left = {
        key: None if key.startswith(WITH_IDS) else value
        for key, value in answer.items()
    }
    for name, original in family.original.items():
        clone = Repository(Path(answer.get("ARCHIVED", family.path), name))
        remote = family.remote[name]
        assert original.id("main") == remote.id("main")
        left[name] = [
            *map(branches, (clone, original, remote)),
            *map(leftovers, (clone, original)),
        ]
    return left


@pytest.mark.parametrize(
    ("build", "action"),
    [
        (slot_with_a_workspace, "complete"),
        (slot_of_worktrees, "complete"),
        (slot_over_a_private_commit, "complete"),
        (slot_with_commits_after_its_merge, "await_merge:billing"),
    ],
)
def test_a_killed_close_resumes_to_the_same_result(tmp_path, build, action):
    world, pristine = tmp_path / "world", tmp_path / "pristine"
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    family, words = build(world)
    shutil.copytree(world, pristine, symlinks=True)

    def close_killed_at(moment):
        shutil.rmtree(world)
        shutil.copytree(pristine, world, symlinks=True)
        return close_and_die(family.path, words, moment, scratch)

    close_killed_at(0)  # which makes the staging area, so later closes write less
    moments = range(1, close_killed_at(0) + 1)
    expected = outcome(family, words)
    assert expected["ACTION"] == action
    for moment in moments if EVERY_MOMENT else random.Random(1).sample(moments, 3):
        assert close_killed_at(moment) is None
        assert outcome(family, words) == expected, moment
    print(f"{build.__name__}: {len(moments)} moments")


def at_once(*paths):
    closes = [
        subprocess.Popen(["landed", "close", path], stdout=subprocess.PIPE, text=True)
        for path in paths
    ]
    return [close.communicate()[0].splitlines()[0] for close in closes]


@pytest.mark.parametrize("round_", range(20 if EVERY_MOMENT else 1))
def test_two_closes_of_one_slot(tmp_path, round_):
    family, _ = slot_of_worktrees(tmp_path)
    assert at_once(family.path, family.path) == ["ACTION=complete"] * 2
    subjects = family.original["billing"].subjects(BRANCH)
    assert (len(subjects), sum("closed" in subject for subject in subjects)) == (5, 1)
    assert not family.path.exists()


@pytest.mark.parametrize("round_", range(20 if EVERY_MOMENT else 2))
def test_two_slots_with_one_original(tmp_path, round_):
    worktrees = bool(round_ % 2)
    family = Family(tmp_path, names=("billing",), worktrees=worktrees)
    family.configure(step("tests", "true", required=True))
    other = family.path.with_name("8")
    other.mkdir()
    family.checkout("billing", other, "issue-13", worktrees).commit({"tax.txt": "tax"})
    (other / ".slot").write_text("slug: issue-13\n")
    shutil.copy(family.path / "landed.toml", other)
    family.work()
    family.move_remote()
    assert at_once(family.path, other) == ["ACTION=complete"] * 2
    assert len(family.remote["billing"].subjects()) == 5
    assert family.verify().verified
    assert Site(other).verify().verified
