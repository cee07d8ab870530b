"""Pruning a generated worktree, and undoing that, gives back every byte.

WORKTREES=300 tries that many, from the seed FIRST_WORKTREE.
"""

import os
import random
import shutil
import stat

import pytest
from kit import Repository, page
from pruning import Desk, prune, undo

FIRST = int(os.environ.get("FIRST_WORKTREE", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("WORKTREES", "14")))
ATTRIBUTES = "*.key filter=rot\n*.ipynb filter=strip\n*.bat text eol=crlf\n"
FILTERS = {
    "filter.rot.clean": "tr a-z n-za-m",
    "filter.rot.smudge": "tr a-z n-za-m",
    "filter.strip.clean": "sed /output/d",
    "filter.strip.smudge": "cat",
}


def encrypted_file(tree):
    tree.commit({"a b/secret.key": "password\n"})


def line_ends_as_a_checkout_makes_them(tree):
    tree.commit({"run.bat": "one\r\ntwo\r\n"})


def line_ends_as_they_were_typed(tree):
    tree.commit({"typed.bat": "one\ntwo\n"})


def links(tree):
    (tree.path / "link").symlink_to("book.txt")
    (tree.path / "dangling").symlink_to("nowhere/at all")
    (tree.path / "to-a-folder").symlink_to("vendor")
    tree.commit()


def modes(tree):
    tree.write({"private/caf\udce9.txt": "mine\n", "tool": "#!/bin/sh\n"})
    (tree.path / "tool").chmod(0o750)
    tree.commit()
    (tree.path / "private/caf\udce9.txt").chmod(0o400)
    (tree.path / "private").chmod(0o700)


def empty_folders(tree):
    (tree.path / "logs/today").mkdir(parents=True)


def commit_that_was_reset_away(tree):
    tree.commit({"idea.txt": "only in the reflog\n"})
    tree.git("reset", "-q", "--keep", "HEAD^")


def amended_commit(tree):
    tree.commit({"draft.txt": "first\n"})
    tree.write({"draft.txt": "second\n"})
    tree.git("commit", "-qam", "Draft", "--amend")


def sparse_checkout(tree):
    tree.git("sparse-checkout", "set", "--no-cone", "/*", "!/readme.txt")


def notebook_with_its_output(tree):
    tree.commit({"plot.ipynb": "cell\noutput: an hour of computing\n"})


def mixed_line_ends(tree):
    tree.commit({"mixed.bat": "one\r\ntwo\n"})


def repository_in_a_tracked_folder(tree):
    Repository(tree.path / "vendor").git("init", "-q")


def named_pipe(tree):
    os.mkfifo(tree.path / "vendor/pipe")


COMING_BACK = (
    *(encrypted_file, line_ends_as_a_checkout_makes_them, line_ends_as_they_were_typed),
    *(links, modes, empty_folders, commit_that_was_reset_away, amended_commit),
    sparse_checkout,
)
SPARED = (notebook_with_its_output, mixed_line_ends)
SPARED += (repository_in_a_tracked_folder, named_pipe)


def everything_in(folder):
    """Each path's kind, mode and bytes. The link to the git folder may change."""
    found = {}
    for top, folders, names in os.walk(folder):
        for path in (os.path.join(top, name) for name in (*folders, *names)):
            mode, content = os.lstat(path).st_mode, None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[path] = mode, content
    found.pop(str(folder / ".git"), None)
    return found


def logged_commits(repo):
    return set(repo.git("rev-list", "--branches", "--reflog").split())


@pytest.mark.parametrize("seed", SEEDS)
def test_an_undo_gives_back_every_byte_and_every_logged_commit(tmp_path, seed):
    pick, desk = random.Random(seed), Desk(tmp_path)
    for key, value in FILTERS.items():
        desk.git("config", key, value)
    desk.commit({".gitattributes": ATTRIBUTES, "vendor/lib.txt": page()})
    desk.git("worktree", "add", "-q", "-b", "work", tmp_path / "tree")
    tree = Repository(tmp_path / "tree")
    tree.commit({"fees.txt": "fees\n"})
    habits = pick.sample(COMING_BACK, pick.randint(2, 6))
    is_spared = pick.random() < 0.3
    for habit in [*habits, *([pick.choice(SPARED)] * is_spared)]:
        habit(tree)
    desk.squash("work")
    desk.git("push", "-q", "origin", "main")
    files, commits = everything_in(tree.path), logged_commits(desk)
    log = desk.git("reflog", "--format=%H %gs", "work").splitlines()

    done = prune(desk.path)
    assert not done.failed and tree.path.exists() == is_spared, done
    desk.git("gc", "-q", "--prune=now")
    assert not undo(desk.path).failed
    assert everything_in(tree.path) == files
    assert logged_commits(desk) >= commits
    assert (
        desk.git("reflog", "--format=%H %gs", "work").splitlines()[-len(log) :] == log
    )
    assert tree.git("status", "--porcelain", "--branch") == "## work"
    shutil.rmtree(tmp_path)
