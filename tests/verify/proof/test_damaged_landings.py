"""Landings with renames, take-backs and merges of main, each whole and then damaged.

A story is a list of commits. The branch's go on `work`, and the others on `main`.
"""

from typing import NamedTuple

import pytest
from kit import page

BOOK, TOME, FEES = "book.txt", "tome.txt", "fees.txt"
MERGE_MAIN = "merge main into the branch"


class Story(NamedTuple):
    before: list  # main's commits, after the branch has left it
    work: list
    whole: list  # how it lands
    damaged: list
    by_merge: bool = False


def book(edits=None):
    return {BOOK: page(edits)}


def tome(edits=None):
    """The book, under a new name."""
    return {BOOK: None, TOME: page(edits)}


def in_folder(folder, **files):
    return {f"{folder}/{name}": text for name, text in files.items()}


OURS, FEE = {5: "ours"}, {FEES: "fees\n"}
DEBUG = {5: "ours", 15: "debug"}
STRAY = {5: "stray"}
LIBRARY = {"a": page({0: "a"}), "b": b"\0b"}
MOVED = in_folder("lib", a=None, b=None) | in_folder("src", **LIBRARY)

STORIES = {
    "a merge takes a rename without its edit": Story(
        [{"news.txt": "news\n"}], [book(OURS), tome(OURS)], [tome(OURS)], [tome()], True
    ),
    "a merge omits a new file of a folder that main moved": Story(
        [MOVED],
        [in_folder("lib", new="new\n") | FEE],
        [in_folder("src", new="new\n") | FEE],
        [FEE],
        by_merge=True,
    ),
    "a merge keeps a deletion that the branch took back": Story(
        [{"news.txt": "news\n"}],
        [{BOOK: None}, book() | FEE],
        [FEE],
        [{BOOK: None} | FEE],
        by_merge=True,
    ),
    "a rename lands without the take-back that came with it": Story(
        [book({30: "theirs"})],
        [book(OURS), tome()],
        [book({5: "ours", 30: "theirs"}), tome({30: "theirs"})],
        [book({5: "ours", 30: "theirs"}), tome({5: "ours", 30: "theirs"})],
    ),
    "a file is added, removed and added again": Story(
        [], [FEE, {FEES: None}, FEE], [FEE, {FEES: None}, FEE], [FEE, {FEES: None}]
    ),
    "a file is added and removed twice": Story(
        [],
        [book(OURS), FEE, {FEES: None}, FEE, {FEES: None}],
        [book(OURS), FEE, {FEES: None}, FEE, {FEES: None}],
        [book(OURS), FEE, {FEES: None}, FEE],
    ),
    "a squash keeps a name that the branch gave up": Story(
        [], [tome(), {TOME: None} | book(OURS)], [book(OURS)], [tome(OURS)]
    ),
    "a rename lands, and the rename back does not": Story(
        [{"news.txt": "news\n"}],
        [tome(), {TOME: None} | book(), MERGE_MAIN, FEE],
        [tome(), {TOME: None} | book(), FEE],
        [tome(), FEE],
    ),
    "a binary is taken back in a folder that main moved": Story(
        [MOVED],
        [in_folder("lib", b=b"\0draft") | FEE, in_folder("lib", b=b"\0b"), MERGE_MAIN],
        [in_folder("src", b=b"\0draft") | FEE, in_folder("src", b=b"\0b")],
        [in_folder("src", b=b"\0draft") | FEE],
    ),
    "a hunk is taken back in a file that main renamed": Story(
        [tome({30: "theirs"})],
        [book(DEBUG), book(OURS), MERGE_MAIN],
        [{TOME: page({30: "theirs"} | each)} for each in (DEBUG, OURS)],
        [{TOME: page({30: "theirs"} | DEBUG)}],
    ),
    "the branch strays in a file that main renamed": Story(
        [tome({30: "theirs"})],
        [book(OURS), book(STRAY), book(OURS), MERGE_MAIN],
        [{TOME: page({30: "theirs"} | each)} for each in (OURS, STRAY, OURS)],
        [{TOME: page({30: "theirs"} | each)} for each in (OURS, STRAY, {5: "more"})],
    ),
    "a later stage removes the file that the first one added": Story(
        [],
        [FEE, book(OURS)],
        [FEE, {FEES: "edited\n"}, book(OURS)],
        [FEE, book(OURS) | {FEES: None}],
    ),
    "a draft that was taken back lands after the rest": Story(
        [],
        [book(OURS), FEE, book() | {"late.txt": "late\n"}],
        [FEE | {"late.txt": "late\n"}],
        [FEE | {"late.txt": "late\n"}, book(OURS)],
    ),
    "a draft lands in the line next to the work": Story(
        [book({4: "row 4\ntheirs"})],
        [book({4: f"row 4\n{new}"}) for new in ("debug", "debug\nours", "ours")],
        [book({4: "row 4\ntheirs\nours"})],
        [book({4: f"row 4\ntheirs\n{new}"}) for new in ("debug", "debug\nours")],
    ),
}


@pytest.mark.parametrize("name", STORIES)
def test_the_whole_landing_passes_and_the_damaged_one_does_not(repo, name):
    story = STORIES[name]
    repo.commit(in_folder("lib", **LIBRARY))
    repo.git("branch", "work")
    for files in story.before:
        repo.commit(files)
    repo.on("work")
    for files in story.work:
        if files == MERGE_MAIN:
            repo.git("merge", "main")
        else:
            repo.commit(files)

    for ending in ("whole", "damaged"):
        repo.git("switch", "-c", ending, "main")
        if story.by_merge:
            repo.git("merge", "--no-ff", "--no-commit", "-s", "ours", "work")
        for files in getattr(story, ending):
            repo.commit(files, message="Land")
    assert repo.check(into="whole").verdict == "landed"
    assert repo.check(into="damaged").verdict == "not_landed"
