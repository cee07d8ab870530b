"""A squash to ask about in every kind of repository."""

import pytest
from kit import page, run

_, _, GIT_VERSION, *_ = run("git", "version").stdout.split()
GIT = tuple(map(int, GIT_VERSION.split(".")[:2]))
REFTABLE = pytest.param(
    ("--ref-format=reftable",),
    marks=pytest.mark.skipif(GIT < (2, 45), reason="needs git 2.45"),
)


def story(repo, land=True):
    repo.commit({"src/a.txt": page(), "docs/b.txt": "b\n"})
    repo.on("work").commit({"src/a.txt": page({5: "ours"})})
    repo.on("main").commit({"src/a.txt": page({7: "theirs"})})
    if land:
        repo.squash()
    repo.commit({"src/a.txt": None, "lib/a.txt": page({5: "later", 7: "theirs"})})
    return repo
