import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from kit import Family, Repository, isolation, page

from landed.verify.support.errors import LandedError

# How `as_landed_error` words an exception that nobody expected.
INTERNAL_ERROR = re.compile(r"internal error: \w+\(.*")


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the developer's git config, worklog or repository."""
    ours = ("GIT_", "XDG_", "LANDED_", "PRE_COMMIT")
    for name in [name for name in os.environ if name.startswith(ours)]:
        monkeypatch.delenv(name)
    # Or each command that a test starts would compile all of our source again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for name, value in isolation(tmp_path_factory.mktemp("home")).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv(
        "PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    )


@pytest.fixture(autouse=True)
def internal_errors(monkeypatch):
    """Fail a test in which a crash was turned into `unknown`, a refusal or a note.

    Such a test could pass for the wrong reason. Crashes are seen in this process, and
    in what a program prints to `subprocess.run`. A test that expects one takes it out
    of this list.
    """
    seen = []
    real_init, real_run = LandedError.__init__, subprocess.run

    def init(error, cause, *remedies):
        seen.extend(INTERNAL_ERROR.findall(cause))
        real_init(error, cause, *remedies)

    def run(*args, **options):
        done = real_run(*args, **options)
        for printed in filter(None, (done.stdout, done.stderr)):
            seen.extend(INTERNAL_ERROR.findall(os.fsdecode(printed)))
        return done

    monkeypatch.setattr(LandedError, "__init__", init)
    monkeypatch.setattr(subprocess, "run", run)
    yield seen
    assert not seen, seen[0]


@pytest.fixture
def repo(tmp_path):
    return Repository.start(tmp_path / "project")


@pytest.fixture
def family(tmp_path):
    return Family(tmp_path)


@pytest.fixture
def work(repo):
    """Two commits on `work`, and main checked out."""
    repo.on("work").commit({"fees.txt": "fees\n"})
    repo.commit({"book.txt": page({5: "ours"})})
    return repo.on("main")


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    from gitea import running

    with running(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def hosted(gitea, tmp_path):
    """A new project on a real forge, for the tests that `make test-forge` runs."""
    return gitea.project(tmp_path)
