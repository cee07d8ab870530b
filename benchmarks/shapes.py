"""Generated repositories, each of which grows in one way.

A shape builds itself in a folder at a size, and returns the words of a `landed` command
with the exit code that is right for it.
"""

import os
import random
import sqlite3
import subprocess
from contextlib import closing
from typing import NamedTuple

from history import git

from landed.orchestrator.state.worklog import COLUMNS, Worklog
from landed.verify.slot.slot import Slot


class Gitlink(NamedTuple):
    commit: str


class Project:
    """Commits are collected, and written by one `git fast-import`."""

    def __init__(self, path, loose=False):
        """With `loose`, each object gets a file of its own, as after `git commit`."""
        self.path = path
        self._loose = loose
        self._stream = []
        self._tips = {}
        self._marks = 0

    def branch(self, name, at):
        self._tips[name] = at

    def commit(self, branch, files, merge=None):
        """`files` maps a path to its content, or to None. Returns the commit's mark."""
        self._marks += 1
        parents = {"from": self._tips.get(branch), "merge": merge}
        lines = [
            f"commit refs/heads/{branch}",
            f"mark :{self._marks}",
            f"committer B <b@example.invalid> {1_000_000 + self._marks} +0000",
            "data 0",
            *(f"{word} :{mark}" for word, mark in parents.items() if mark),
        ]
        self._stream.append("".join(f"{line}\n" for line in lines).encode())
        for path, content in files.items():
            if content is None:
                self._stream.append(f"D {path}\n".encode())
            elif isinstance(content, Gitlink):
                self._stream.append(f"M 160000 {content.commit} {path}\n".encode())
            else:
                data = content if isinstance(content, bytes) else content.encode()
                header = f"M 644 inline {path}\ndata {len(data)}\n"
                self._stream += [header.encode(), data, b"\n"]
        self._tips[branch] = self._marks
        return self._marks

    def name(self, ref, mark):
        self._stream.append(f"reset {ref}\nfrom :{mark}\n".encode())

    def fork(self, files):
        """The commit at which `work` leaves `main`."""
        self.branch("work", self.commit("main", files))

    def busy_main(self, commits):
        """Other people's commits, on a project of 1,000 files."""
        for n in range(commits):
            self.commit("main", {f"d{n % 50}/f{n % 1000}": f"{n}\n"})

    def write(self):
        self.path.mkdir(parents=True)
        git(self.path, "init", "-q", "-b", "main")
        if self._loose:
            git(self.path, "config", "fastimport.unpackLimit", "1000000")
        importer = ["git", "-C", self.path, "fast-import", "--quiet"]
        subprocess.run(importer, input=b"".join(self._stream), check=True)
        return self.path

    def check(self, exit_code):
        return ["check", "work", "--into", "main", "--repo", self.write()], exit_code


def page(name, lines=30, **edits):
    """Distinct lines. `l5="new"` replaces the fifth."""
    rows = (edits.get(f"l{n}", f"{name} line {n}") for n in range(lines))
    return "".join(f"{row}\n" for row in rows)


def pages(folder, count, suffix="txt", **edits):
    return {f"{folder}/{n}.{suffix}": page(n, **edits) for n in range(count)}


def _squashed_late(folder, commits):
    project = Project(folder)
    project.fork({"readme": "project\n"})
    project.commit("work", {"work/0": "work\n"})
    project.busy_main(commits)
    project.commit("main", {"work/0": "work\n"})
    return project


def commits_on_main(folder, size):
    return _squashed_late(folder, size).check(0)


def commits_on_main_work_not_landed(folder, size):
    project = _squashed_late(folder, size)
    project.commit("work", {"work/0": "stranded\n"})
    return project.check(1)


def commits_on_the_branch(folder, size):
    """Each adds a file or edits the last one. Main takes them all as one squash."""
    project, whole = Project(folder), {}
    project.fork({"readme": "project\n"})
    project.busy_main(1000)
    for n in range(size):
        file = {f"work/d{n // 2 % 50}/f{n // 2}": f"{n}\n"}
        project.commit("work", file)
        whole |= file
    project.commit("main", whole)
    project.busy_main(1)
    return project.check(0)


def commits_on_an_old_release_branch(folder, size):
    """Every second one is a backport, and main has ten times as many."""
    project, pick = Project(folder), random.Random(1)
    project.fork({f"src/{n}": page(n, 300) for n in range(100)})
    edits = {branch: [{} for _ in range(100)] for branch in ("main", "work")}

    def edit(branch, file, row, text):
        edits[branch][file][f"l{row}"] = text
        project.commit(branch, {f"src/{file}": page(file, 300, **edits[branch][file])})

    for n in range(size * 10):
        file, row = pick.randrange(100), pick.randrange(300)
        edit("main", file, row, f"main {n}")
        if n % 10 == 0:
            edit("work", file, row, f"main {n}" if n % 20 else f"release {n}")
    return project.check(1)


def commits_under_a_subtree_merge(folder, size):
    project, library = Project(folder), {}
    project.busy_main(1000)
    for n in range(size):
        files = {f"lib/d{n // 3 % 50}/f{n // 3}": page(n // 3, l5=f"edit {n}")}
        library |= files
        tip = project.commit("work", files)
    vendored = {f"vendor/{path}": text for path, text in library.items()}
    project.commit("main", vendored, merge=tip)
    project.busy_main(1)
    return project.check(0)


def files_in_a_folder_that_the_branch_moves(folder, size):
    project = Project(folder)
    project.fork(pages("old", size))
    moved = {"old": None, **pages("new", size), "new/7.txt": page(7, l5="work")}
    project.commit("work", moved)
    project.busy_main(1)
    project.commit("main", moved)
    project.busy_main(2)
    return project.check(0)


def _moved_then_edited(folder, size):
    """Return a project of loose objects, and the files that `work` changes in it.

    One commit of `work` moves a folder, and the next edits one of the moved files.
    """
    project = Project(folder, loose=True)
    project.fork(pages("old", size))
    moved = {"old": None, **pages("new", size)}
    edited = {"new/7.txt": page(7, l5="work")}
    project.commit("work", moved)
    project.commit("work", edited)
    project.busy_main(1)
    return project, moved | edited


def loose_files_moved_then_edited(folder, size):
    project, changed = _moved_then_edited(folder, size)
    project.commit("main", changed)
    project.busy_main(2)
    return project.check(0)


def loose_files_moved_then_edited_work_not_landed(folder, size):
    project, _ = _moved_then_edited(folder, size)
    return project.check(1)


def files_that_main_moves_and_edits(folder, size):
    project = Project(folder)
    project.fork(pages("old", size))
    project.commit("work", {"old/7.txt": page(7, l20="work")})
    project.commit("main", {"old": None, **pages("new", size, "md", l0="main")})
    project.commit("main", {"new/7.md": page(7, l0="main", l20="work")})
    return project.check(0)


def files_in_a_commit_changed_on_both_sides(folder, size):
    project = Project(folder)
    project.fork(pages("src", size))
    project.commit("work", pages("src", size, l20="work"))
    project.commit("main", pages("src", size, l0="main"))
    project.commit("main", pages("src", size, l0="main", l20="work"))
    return project.check(0)


def files_in_the_folder_that_all_commits_touch(folder, size):
    project = Project(folder)
    project.fork({f"src/{n}": f"{n}\n" for n in range(size)} | {"src/a": page("a")})
    project.commit("work", {"src/a": page("a", l20="work")})
    for n in range(50):
        project.commit("main", {"src/a": page("a", l0=f"main {n}")})
    project.commit("main", {"src/a": page("a", l0="main 49", l20="work")})
    return project.check(0)


def lines_in_a_file_changed_on_both_sides(folder, size):
    project = Project(folder)
    project.fork({"big": page("big", size)})
    project.commit("work", {"big": page("big", size, l20="work")})
    project.commit("main", {"big": page("big", size, l0="main")})
    project.commit("main", {"big": page("big", size, l0="main", l20="work")})
    project.busy_main(1)
    return project.check(0)


def megabytes_in_a_binary_changed_on_both_sides(folder, size):
    project = Project(folder)
    body = b"\0" + random.Random(1).randbytes(size << 20)
    project.fork({"asset": body})
    project.commit("work", {"asset": body + b"work"})
    project.commit("main", {"asset": body + b"main"})
    return project.check(1)


def megabytes_in_a_loose_binary(folder, size):
    """The same, neither packed nor compressed, with a remote to ask about a review."""
    repo = _squashed_late(folder, 1).write()
    body = b"\0" + random.Random(1).randbytes(size << 20)
    git(repo, "config", "core.compression", "0")
    git(repo, "reset", "-q", "--hard")
    author = ("-c", "user.name=B", "-c", "user.email=b@example.invalid")
    for branch, tail in (("main", b""), ("work", b"work"), ("main", b"main")):
        git(repo, "switch", "-q", *(["-C"] if branch == "work" else []), branch)
        (repo / "asset").write_bytes(body + tail)
        git(repo, "add", "asset")
        git(repo, *author, "commit", "-qm", "Change the asset (#1)")
    git(repo, "clone", "-q", "--bare", "--shared", ".", "../forge.git")
    git(repo, "remote", "add", "origin", "../forge.git")
    return ["check", "work", "--repo", repo], 1


def blocks_that_both_sides_add_at_one_place(folder, size):
    """Test functions, which differ only in their names."""

    def tests(*sides):
        body = "    with app() as client:\n        assert client.get('/').ok\n\n\n"
        names = (f"{side}_{n}" for side in sides for n in range(size))
        blocks = "".join(f"def test_{name}():\n{body}" for name in names)
        return {"tests.py": page("top") + blocks + page("end")}

    project = Project(folder)
    project.fork(tests())
    project.commit("work", tests("ours"))
    project.commit("main", tests("theirs"))
    project.commit("main", tests("theirs", "ours"))
    project.busy_main(1)
    return project.check(0)


def branches_in_an_audit(folder, size):
    project = Project(folder)
    project.fork({"readme": "project\n"})
    project.commit("work", {"stranded": "work\n"})
    project.busy_main(1000)
    for n in range(size):
        project.branch(f"work{n}", at=1)
        for branch in (f"work{n}", "main"):
            project.commit(branch, {f"work/{n}": f"{n}\n"})
    return ["audit", project.write()], 1


def repos_in_a_slot(folder, size):
    for n in range(size):
        git(_squashed_late(folder / f"r{n}", 100).write(), "checkout", "-qf", "work")
    (folder / ".slot").write_text("slug: work\n")
    return ["verify", folder], 0


def _with_refs(folder, names):
    """Work that has not landed, among refs that each have a commit of their own."""
    project = _squashed_late(folder, 100)
    project.commit("work", {"work/0": "stranded\n"})
    for name in names:
        project.branch("other", at=1)
        project.name(name, project.commit("other", {"other": name}))
    return project.check(1)


def tracking_refs(folder, size):
    return _with_refs(folder, (f"refs/remotes/origin/b{n}" for n in range(size)))


def review_refs_in_the_repository(folder, size):
    return _with_refs(folder, (f"refs/pull/{n + 1}/head" for n in range(size)))


def worktrees_in_an_audit(folder, size):
    repo = _squashed_late(folder / "repo", 100).write()
    git(repo, "reset", "-q", "--hard")
    for n in range(size):
        git(repo, "worktree", "add", "-q", "-b", f"w{n}", folder / f"w{n}", "work")
    return ["audit", repo], 0


def submodules_that_the_work_adds(folder, size):
    library = _squashed_late(folder / "library", 10).write()
    commit = git(library, "rev-parse", "main")
    entry = '[submodule "{0}"]\npath = lib/{0}\nurl = ../library\n'
    files = {f"lib/{n}": Gitlink(commit) for n in range(size)}
    files[".gitmodules"] = "".join(map(entry.format, range(size)))
    project = Project(folder / "repo")
    project.fork({"readme": "project\n"})
    project.commit("work", files)
    project.commit("main", files)
    git(project.write(), "checkout", "-qf", "work")
    return ["verify", project.path], 0


def rows_in_the_worklog(folder, size):
    repo = _squashed_late(folder, 10).write()
    os.environ["LANDED_WORKLOG"] = str(folder / "worklog.db")
    Worklog(Slot(repo))("call", arguments=["step_done=review"])
    columns = ", ".join((*COLUMNS, "detail"))
    copy = f"INSERT INTO events ({columns}) SELECT {columns} FROM events WHERE id = 1"
    with closing(sqlite3.connect(folder / "worklog.db")) as database, database:
        database.executemany(copy, [()] * (size - 1))
    return ["log", repo], 0


SMALL_SIZES = {
    commits_on_main: 10_000,
    commits_on_main_work_not_landed: 10_000,
    commits_on_the_branch: 300,
    commits_on_an_old_release_branch: 30,
    commits_under_a_subtree_merge: 300,
    files_in_a_folder_that_the_branch_moves: 500,
    loose_files_moved_then_edited: 500,
    loose_files_moved_then_edited_work_not_landed: 500,
    files_that_main_moves_and_edits: 500,
    files_in_a_commit_changed_on_both_sides: 500,
    files_in_the_folder_that_all_commits_touch: 2000,
    lines_in_a_file_changed_on_both_sides: 50_000,
    megabytes_in_a_binary_changed_on_both_sides: 10,
    megabytes_in_a_loose_binary: 10,
    blocks_that_both_sides_add_at_one_place: 20,
    branches_in_an_audit: 300,
    repos_in_a_slot: 10,
    tracking_refs: 2000,
    review_refs_in_the_repository: 2000,
    worktrees_in_an_audit: 10,
    submodules_that_the_work_adds: 10,
    rows_in_the_worklog: 10_000,
}
