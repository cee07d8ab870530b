"""The folders in which the manual's transcripts begin. Each returns where to start."""

import os
import time
from contextlib import contextmanager
from unittest import mock

from kit import Repository, Site, page, step
from pruning import worked_in

DAY = 86400


@contextmanager
def days_ago(days):
    date = f"{int(time.time()) - days * DAY - 3600} +0000"
    dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    with mock.patch.dict(os.environ, dates, GIT_AUTHOR_NAME="You"):
        yield


def published(path, home):
    """A new repository, with a bare remote under ~/forge."""
    repo = Repository.start(path)
    remote = repo.clone(home / "forge" / f"{path.name}.git", "--bare")
    repo.git("remote", "add", "origin", remote.path)
    repo.git("push", "-q", "-u", "origin", "main")
    return repo


def shop(home):
    """One repository, after some months of everyday work."""
    with days_ago(200):
        repo = published(home / "shop", home)

    def work(branch, days, *files):
        repo.on("main").on(branch)
        with days_ago(days):
            for file in files:
                repo.commit({file: page({0: branch})}, f"Write {file}")
        repo.on("main")

    work("release/1.x", 150, "VERSION")
    work("gift-cards", 95, "cards.py", "test_cards.py")
    work("vat-rates", 40, "vat.py", "rates.toml")
    work("faster-search", 21, "search.py")
    work("csv-export", 12, "export.py")
    work("fix-login", 9, "login.py")
    work("dark-mode", 5, "theme.css", "toggle.js")
    work("retry-payments", 2, "retry.py", "test_retry.py")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "gift-cards")
    for branch in ("vat-rates", "csv-export", "fix-login", "faster-search"):
        repo.squash(branch)
    repo.git("revert", "--no-edit", "HEAD")
    pushed = ("main", "release/1.x", "dark-mode", "faster-search", "vat-rates")
    repo.git("push", "-q", "-u", "origin", *pushed)
    work("csv-export", 11, "quoting.py")
    return repo.path


def shop_with_worktrees(home):
    repo = Repository(shop(home))
    for branch in ("vat-rates", "fix-login"):
        repo.git("worktree", "add", "-q", home / branch, branch)
        worked_in(Repository(home / branch))
    (home / "fix-login/notes.txt").write_text("ask about the timeout\n")
    return repo.path


def tested_shop(home):
    """A close has landed two commits, and somebody has pushed one more by hand."""
    repo = published(home / "shop", home)
    rules = step("tests", "make", "test", required=True)
    repo.commit({"landed.toml": rules, "Makefile": "test:\n\ttrue\n"})
    repo.git("push", "-q")
    repo.on("gift-cards").commit({"cards.py": page()}, "Sell gift cards")
    repo.commit({"test_cards.py": page()}, "Test gift cards")
    Site(repo.path).close()
    repo.on("main").commit({"cards.py": page({0: "fixed"})}, "Quick fix")
    repo.git("push", "-q")
    return repo.path


def family(home):
    """Two repositories side by side, ~/src/engine and ~/src/ledger."""
    for name in ("engine", "ledger"):
        published(home / "src" / name, home)
    return home / "src"
