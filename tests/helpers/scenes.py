"""The folders in which the manual's transcripts begin. Each returns where to start."""

import os
import re
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

from kit import Repository, Site, page, run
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


MAKEFILE = (
    "test:\n\t@if [ -e debug.txt ]; then echo FAILED: found debug.txt; false; fi\n"
)


def first_config_of(guide):
    text = (Path(__file__).parents[2] / "docs" / guide).read_text()
    return re.search(r"(?ms)^```toml\n(.*?)^```$", text)[1]


def shop_with_tests(home):
    """A branch with a stray file that fails the tests, and a main that has moved."""
    repo = published(home / "shop", home)
    repo.commit({"landed.toml": first_config_of("land-work.md"), "Makefile": MAKEFILE})
    repo.on("gift-cards").commit({"cards.py": page()}, "Sell gift cards")
    repo.commit({"test_cards.py": page(), "debug.txt": "1\n"}, "Test gift cards")
    repo.on("main").commit({"news.txt": "news\n"})
    repo.git("push", "-q")
    return repo.on("gift-cards").path


def night(home):
    """Two repositories side by side, in which five agents worked some hours ago."""
    root = home / "src"
    for name in ("engine", "ledger"):
        repo = published(root / name, home)
        repo.commit({"Makefile": MAKEFILE})
        repo.git("push", "-q")
    (root / "landed.toml").write_text(first_config_of("run-agents.md"))

    def task(branch, files):
        made = run("landed", "slot", "new", "engine", "--branch", branch, cwd=root)
        slot = Path(made.stdout.strip())
        with days_ago(0):
            Repository(slot / "engine").commit(files, f"Work on {branch}")
        return Site(slot)

    closed = [
        task("round-down", {"rounding.py": page()}),
        task("vat-rates", {"book.txt": page({5: "vat"})}),
        task("discounts", {"book.txt": page({5: "discounts"})}),
        task("csv-export", {"export.py": page(), "debug.txt": "1\n"}),
    ]
    task("dark-mode", {"theme.css": page()})
    for slot in closed:
        slot.close()
    _turn_back_the_clock(home, hours=6)
    return root


def _turn_back_the_clock(home, hours):
    """Make what the closes have recorded that much older."""
    then = time.time() - hours * 3600 - 60
    for progress in home.glob("src/slots/*/.close-progress"):
        os.utime(progress, (then, then))
    with closing(sqlite3.connect(os.environ["LANDED_WORKLOG"])) as log, log:
        earlier = f"strftime('%Y-%m-%dT%H:%M:%f+00:00', time, '-{hours} hours')"
        log.execute(f"UPDATE events SET time = {earlier}")


def maintained(home):
    """Four pull requests have landed on main since 1.x was cut, and it has one."""
    repo = published(home / "shop", home)
    repo.git("branch", "1.x")
    requests = {
        11: "Fix the rounding of VAT",
        12: "Fix a crash on an empty basket",
        13: "Sell gift cards",
        14: "Time out a slow login",
    }
    for number, title in requests.items():
        repo.on("main").on("work").commit(
            {f"part_{number}.py": page({0: title})}, title
        )
        repo.git("push", "-q", "origin", f"work:refs/pull/{number}/head")
        repo.on("main").git("merge", "-q", "--squash", "work")
        repo.commit(message=f"{title} (#{number})")
        repo.git("branch", "-qD", "work")
    repo.on("1.x").git("cherry-pick", "-x", "main~3")
    repo.git("tag", "v1.4.1")
    repo.on("main").git("push", "-qu", "origin", "main", "1.x", "v1.4.1")
    return repo.path
