"""Real repositories and slots for the tests to tell stories about."""

import os
import pty
import shlex
import subprocess
from pathlib import Path

from landed.orchestrator.close.loop import close
from landed.orchestrator.state import worklog
from landed.verify import api

BRANCH = "issue-12-late-fees"
FIXTURES = Path(__file__).parents[2] / "fixtures"
STAMP = "chore: branch closed — landed as {} on main"
# Prints the tree of the files that a command really sees.
NOTE_THE_TREE = (
    "(export GIT_INDEX_FILE=.git/seen; rm -f .git/seen; "
    "git -c core.attributesFile=/dev/null add -A && git write-tree)"
)
GLOBAL_CONFIG = """\
[user]
name = Test
email = test@example.invalid
[core]
fsync = none
[maintenance]
auto = false
[protocol "file"]
allow = always
"""


def isolation(home):
    (home / ".gitconfig").write_text(GLOBAL_CONFIG)
    return {
        "HOME": str(home),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_EDITOR": "true",
        "LANDED_WORKLOG": str(home / "log.db"),
        # Under `make test`, a scene's own make would print other words.
        "MAKELEVEL": "0",
        "MAKEFLAGS": "",
    }


def run(*argv, cwd=None, stdin="", **env):
    words = [os.fspath(word) for word in argv]
    environment = {**os.environ, **env}
    return subprocess.run(
        words,
        cwd=cwd,
        input=stdin,
        env=environment,
        capture_output=True,
        errors="surrogateescape",
        timeout=120,
    )


def in_a_terminal(*argv, **env):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "80", **env}
    with subprocess.Popen(
        argv, stdout=theirs, stderr=subprocess.DEVNULL, env=environment
    ):
        os.close(theirs)
        shown = b""
        while True:
            try:
                chunk = os.read(ours, 4096)
            except OSError:
                break
            if not chunk:
                break
            shown += chunk
    os.close(ours)
    return shown.decode()


def follow(cure):
    """Run a printed cure the way a user would."""
    done = run("sh", "-c", cure)
    assert done.returncode == 0, f"{cure}\n{done.stdout}{done.stderr}"
    return done.stdout


def choice(answer, number=1):
    """The commands of a choice that follows the first failure's advice."""
    return answer[f"CHOICE_1_{number}"].split(": ", 2)[2]


def first_command(no):
    """The first remedy of a finding or a check that has commands, as a person picks."""
    return str(next(remedy for remedy in no.remedies if remedy.commands))


def page(edits=None):
    """Forty distinct lines. `edits` gives a line new text, or removes it with None."""
    lines = ((edits or {}).get(number, f"row {number}") for number in range(40))
    return "".join(f"{line}\n" for line in lines if line is not None)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def step(name, *run, **keys):
    kind = f"run = {list(map(str, run))}" if run else f'prompt = "Do {name}."'
    rest = "".join(
        f"{key} = {str(value).lower() if isinstance(value, bool) else value}\n"
        for key, value in keys.items()
    )
    return f'[[step]]\nname = "{name}"\n{kind}\n{rest}'


class Repository:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def start(cls, path, *flags):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "-q", "-b", "main", *flags)
        repo.commit({"book.txt": page(), "readme.txt": f"{path.name}\n"})
        return repo

    def attempt(self, *args, **env):
        return run("git", *args, cwd=self.path, **env)

    def git(self, *args, **env):
        done = self.attempt(*args, **env)
        assert done.returncode == 0, f"git {args}: {done.stdout}{done.stderr}"
        return done.stdout.strip()

    def clone(self, to, *flags):
        self.git("clone", "-q", *flags, self.path, to)
        return Repository(to)

    def write(self, files):
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(os.fsencode(content))

    def on(self, branch):
        if self.attempt("switch", "-q", branch).returncode:
            self.git("switch", "-q", "-c", branch)
        return self

    def commit(self, files=None, message=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git(
            "commit",
            "-q",
            "--allow-empty",
            "-m",
            message or f"change {list(files or ())!a}",
        )
        return self.id()

    def id(self, rev="HEAD"):
        return self.git("rev-parse", rev)

    def squash(self, rev="work"):
        self.on("main").git("merge", "-q", "--squash", rev)
        return self.commit(message="squash")

    def read(self, path, rev="main"):
        done = self.attempt("show", f"{rev}:{path}")
        return None if done.returncode else done.stdout

    def subjects(self, rev="main"):
        return self.git("log", "--format=%s", rev).split("\n")

    def check(self, rev="work", into="main"):
        return api.check(rev, into, self.path)


class Site:
    """Something that can be verified and closed."""

    def __init__(self, path):
        self.path = path

    def verify(self, **options):
        return api.verify(self.path, **options)

    def said(self, status, **options):
        return " | ".join(str(check) for check in self.verify(**options).having(status))

    def close(self, *words):
        return close([str(self.path), *words]).keys

    def finish(self, answer=None):
        """Answer each judgment with NEXT, until something else comes."""
        answer = answer or self.close()
        for _ in range(60):
            if answer["ACTION"] != answer.get("STEP") or answer["ACTION"].startswith(
                "await_merge"
            ):
                return answer
            answer = close(shlex.split(answer["NEXT"])[2:]).keys
        raise AssertionError("the close does not end")

    def events(self):
        return [
            row["event"]
            for row in worklog.events({"slot": self.path}, None, None, None)
        ]


class Family(Site):
    """orchard/<name>, each with a bare remote and a checkout in orchard/slots/7."""

    def __init__(
        self,
        root,
        names=("billing", "ledger"),
        covers="billing:12",
        worktrees=False,
        init=(),
    ):
        super().__init__(root / "orchard/slots/7")
        self.root, self.remote, self.original, self.clone = root, {}, {}, {}
        self.path.mkdir(parents=True)
        for name in names:
            self.add(name, worktrees, init)
        self.names = names
        self.cover(covers)
        self.configure()

    def add(self, name, worktree=False, init=()):
        original = self.original[name] = Repository.start(
            self.root / "orchard" / name, *init
        )
        remote = self.remote[name] = original.clone(
            self.root / "forge" / f"{name}.git", "--bare"
        )
        original.git("remote", "add", "origin", remote.path)
        self.clone[name] = self.checkout(name, self.path, BRANCH, worktree)

    def checkout(self, name, slot, branch, worktree=False):
        if worktree:
            self.original[name].git("worktree", "add", "-q", "-b", branch, slot / name)
            return Repository(slot / name)
        clone = self.original[name].clone(slot / name, "--shared", "--origin", "local")
        clone.git("remote", "add", "origin", self.remote[name].path)
        clone.git("switch", "-q", "-c", branch)
        return clone

    def add_workspace(self, name="notes", project="billing"):
        self.add(name)
        (self.clone[name].path / ".workspace").touch()
        (self.clone[name].path / "proj").symlink_to(f"../{project}")
        for clone, ignored in (
            (self.clone[name], ".workspace\nproj\n"),
            (self.clone[project], "wksp\n"),
        ):
            (clone.path / ".git/info/exclude").write_text(ignored)
        (self.clone[project].path / "wksp").symlink_to(f"../{name}")
        return self.clone[name]

    def cover(self, covers):
        line = "" if covers is None else f"Covers: {covers}\n"
        repos = "".join(f"- {name}\n" for name in self.names)
        issue = f"## Issue\nacme/billing#12\n{line}"
        text = f"# Slot 7\nslug: {BRANCH}\n\n{issue}\n## Repos\n{repos}"
        (self.path / ".slot").write_text(text)

    def configure(self, toml="step = []\n", archive=False):
        (self.path / "landed.toml").write_text(
            f"archive = {str(archive).lower()}\n{toml}"
        )

    def work(self, name="billing"):
        self.clone[name].commit({"fees.txt": "late fees\n"})
        return self.clone[name].commit({"book.txt": page({5: "charge the fee"})})

    def move_main(self, name="billing", files=None):
        """Someone else's work arrives in the original and its remote."""
        original = self.original[name]
        original.commit(files or {"news.txt": original.id()})
        original.git("push", "-q", "origin", "main")

    def colleague(self, name="billing"):
        return self.remote[name].clone(self.root / f"colleague-{os.urandom(3).hex()}")

    def move_remote(self, name="billing", files=None):
        colleague = self.colleague(name)
        colleague.commit(files or {"elsewhere.txt": colleague.id()})
        colleague.git("push", "-q")

    def squash_by_hand(self, name="billing", push=True):
        original = self.original[name]
        original.git("fetch", "-q", self.clone[name].path, BRANCH)
        landing = original.squash("FETCH_HEAD")
        if push:
            original.git("push", "-q", "origin", "main")
        return landing

    def diverge(self, name="billing"):
        self.original[name].commit({"private.txt": "unpushed\n"})
        self.move_remote(name)

    def has(self, path, name="billing"):
        """In the original and in its remote."""
        return all(
            repo[name].read(path) is not None for repo in (self.original, self.remote)
        )
