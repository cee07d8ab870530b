"""A command that is about to write, and what has to be true once its trouble is gone.

`carry_on` runs the command again and follows its first remedies unread. It is true once
the command has nothing left to do.
"""

import json
import re
import shlex

from faults import SAVED, SITES, landed
from kit import (
    BRANCH,
    NOTE_THE_TREE,
    Family,
    Repository,
    choice,
    contents,
    page,
    run,
    script,
    step,
)
from pruning import Desk

BIG = "".join(f"entry {number}\n" for number in range(8000))


def obey(cure, cwd):
    """Advice for a person is not a command."""
    if re.match(r"(git|landed|env|mv|mkdir|rm|printf|sh) ", cure):
        done = run("sh", "-c", cure, cwd=cwd, GIT_EDITOR="false")
        print(f"$ {cure}\n{done.stdout}{done.stderr}")


def files_of(repo, rev):
    names = repo.git("ls-tree", "-r", "--name-only", rev).split("\n")
    return {name: repo.read(name, rev) for name in names}


def files_in(folder):
    found = {path.relative_to(folder): text for path, text in contents(folder).items()}
    return {str(path): text for path, text in found.items() if ".git" not in path.parts}


class Scene:
    sites = SITES
    files = ()  # those that somebody may save meanwhile

    def carry_on(self, saved):
        code, output = landed(self.words, self.cwd)
        for cure in re.findall(r"cure: (.*)", output) if code else ():
            obey(cure, self.cwd)
        return not code

    def assert_is_kept(self, saved):
        on_disk = any(SAVED.encode() in each for each in contents(self.root).values())
        logs = (repo.git("log", "-p", "-m", "--all", "--reflog") for repo in self.repos)
        assert on_disk or any(SAVED.strip() in log for log in logs)


class Closing(Scene):
    """The base has moved: it edits, adds and deletes, and makes a file of a folder."""

    sites = (*SITES, "tests", "tests")

    def __init__(self, root, layout, conflict):
        self.root = self.cwd = root
        self.conflict = conflict
        family = Family(root, names=("billing",), worktrees=layout != "slot")
        self.original, self.remote = (
            family.original["billing"],
            family.remote["billing"],
        )
        self.clone, self.path = family.clone["billing"], family.path
        self.passed = root / "passed"
        self.passed.touch()
        self.remote.git("config", "core.logAllRefUpdates", "true")
        striking = "$(git config story.duringTheTests || true) || exit 1"
        tests = script(root / "tests", f"{striking}\n{NOTE_THE_TREE} >> {self.passed}")
        rules = step("tests", tests, required=True, per_repo=True)
        family.configure(rules)
        first = {"old.txt": "old\n", "docs/a.txt": "a\n", "quiet.txt": "quiet\n"}
        if layout in ("plain", "worktree"):
            first["landed.toml"] = rules
            (family.path / ".slot").unlink()
            (family.path / "landed.toml").unlink()
        family.move_main(files=first)
        if layout == "plain":
            self.original.git("worktree", "remove", self.clone.path)
            self.clone = self.original.on(BRANCH)
        if layout in ("plain", "worktree"):
            self.path = self.clone.path
        self.clone.git("pull", "-q", "--ff-only", self.remote.path, "main")
        self.clone.commit({"fees.txt": "fees\n", "rates/big.txt": BIG})
        self.clone.commit({"book.txt": page({5: "ours"})})
        self.clone.commit({"tax.txt": "tax\n"})

        mate, line = family.colleague(), 5 if conflict else 30
        mate.git("rm", "-qr", "docs", "old.txt")
        news = {"docs": "moved\n", "news/big.txt": BIG.upper(), "news.txt": "news\n"}
        self.base = mate.commit({**news, "book.txt": page({line: "theirs"})})
        mate.git("push", "-q")
        work = {"fees.txt": "fees\n", "rates/big.txt": BIG, "tax.txt": "tax\n"}
        book = page({5: "both"} if conflict else {5: "ours", 30: "theirs"})
        self.expected = {**files_of(mate, "main"), **work, "book.txt": book}

        self.repos = [self.clone, self.original]
        names = ("book.txt", "fees.txt", "news.txt", "quiet.txt")
        self.files = [repo.path / name for repo in self.repos for name in names]
        self.words = ["close", self.path]
        if conflict == "settled":
            self._settle(self._call(self.words))
            self.words = [*self.words, "conflict_resolved=yes"]

    def _call(self, words):
        output = landed(words, self.cwd)[1]
        return dict(line.partition("=")[::2] for line in output.splitlines())

    def _settle(self, answer):
        for name in filter(None, answer["CONFLICTS"].split(", ")):
            typed = SAVED if SAVED in (self.clone.path / name).read_text() else ""
            self.clone.write({name: self.expected[name] + typed})
            self.clone.attempt("add", name)

    def carry_on(self, saved):
        answer = self._call(self.words[:2])
        if answer.get("CONTEXT") == "rebase_conflict":
            assert self.conflict or saved, "it is no conflict"
            self._settle(answer)
            answer = self._call(shlex.split(answer["NEXT"])[1:])
        if answer.get("REMEDY_1", "").startswith("whoever works there") and saved:
            self.original.git("stash", "-q", "--include-untracked")
        if answer.get("REMEDY_1", "").startswith("decide which of these") and saved:
            obey(choice(answer), self.cwd)
        if "BASE_FAILING" in answer.get("FAILURE_1", ""):  # the fault struck there too
            landed(["close", "--all", self.path], self.cwd)
        obey(answer.get("REMEDY_1") or answer.get("RESTORE", ""), self.cwd)
        self._assert_only_the_work_is_published(saved)
        return answer["ACTION"] == "complete"

    def _assert_only_the_work_is_published(self, saved):
        if self.remote.id("main") == self.base:
            return
        self.remote.git("merge-base", "--is-ancestor", self.base, "main")
        pushes = self.remote.git("log", "-g", "--format=%H %T", "main").split("\n")
        for commit, tree in map(str.split, pushes):
            if commit == self.base:
                break
            assert tree in self.passed.read_text().split()
        published = files_of(self.remote, "main")
        if saved and saved.parent == self.clone.path:  # which makes it work
            published.pop("notes.txt", None)
            published = {
                name: text.replace(SAVED, "") for name, text in published.items()
            }
        assert published == self.expected

    def assert_is_done(self, saved):
        assert self.remote.id("main") != self.base
        may_lag = saved and self.path == self.clone.path  # outside a slot, as a warning
        assert may_lag or self.remote.id("main") == self.original.id("main")
        assert len(self.remote.subjects(f"{self.base}..main")) <= 3 + bool(saved)
        for repo in self.repos:
            is_edited = saved and saved.parent == repo.path
            if repo.git("branch", "--show-current") == "aside":
                assert not repo.git("status", "--porcelain")
                continue
            assert is_edited or not repo.git("status", "--porcelain")
            names = files_in(repo.path).keys() - {"notes.txt"}
            assert is_edited or names == self.expected.keys()


class Pruning(Scene):
    """Two branches have landed, one with a worktree, and a third has not."""

    def __init__(self, root, is_undo):
        self.root, self.is_undo = root, is_undo
        desk = self.desk = Desk(root)
        desk.commit({"big.txt": BIG})
        for name, state in (("done", "landed"), ("old", "landed"), ("mine", "only")):
            desk.branch(name, state)
        self.tree = desk.worktree("done")
        self.branches, self.settings = desk.branches(), desk.settings()
        self.checked_out = files_in(self.tree.path)
        self.cwd, self.repos = desk.path, [desk]
        self.files = [self.tree.path / "book.txt", self.tree.path / "notes.txt"]
        self.words = ["prune", "--yes"]
        if is_undo:
            landed(self.words, self.cwd)
            assert not self.tree.path.exists()
            self.words = ["prune", "--undo"]

    def carry_on(self, saved):
        code, output = landed([*self.words, "--json"], self.cwd)
        for failed in json.loads(output).get("failed", ()) if output[:1] == "{" else ():
            obey(failed.get("cure") or "", self.cwd)
        return not code

    def assert_is_done(self, saved):
        if not self.is_undo:
            assert saved or set(self.desk.branches()) == {"main", "mine"}
            for _ in range(3):  # one for each pruning that removed something
                landed(["prune", "--undo"], self.cwd)
        assert self.desk.branches() == self.branches
        assert self.desk.settings() == self.settings
        if not saved:
            assert files_in(self.tree.path) == self.checked_out
            assert not self.tree.git("status", "--porcelain")
        assert self.tree.git("branch", "--show-current") == "done"


class Archiving(Scene):
    sites = ()

    def __init__(self, root, worktrees):
        self.root = self.cwd = root
        family = Family(root, worktrees=worktrees)
        family.work()
        assert family.close()["ACTION"] == "complete"
        self.repos = [*family.clone.values(), *family.original.values()]
        self.before = files_in(family.path)
        self.attic = family.path.parent / "attic/7"
        self.words = ["slot", "archive", family.path]

    def assert_is_done(self, saved):
        assert files_in(self.attic) == self.before
        for name in ("billing", "ledger"):
            Repository(self.root / "orchard" / name).git("worktree", "prune")
            assert not Repository(self.attic / name).git("status", "--porcelain")
            Repository(self.attic / name).git("fsck", "--connectivity-only")


class Installing(Scene):
    """The user has a hook and agent settings of their own."""

    sites = ()

    def __init__(self, root):
        desk = self.desk = Desk(root)
        self.root, self.cwd, self.repos = root, desk.path, [desk]
        desk.branch("mine", "only")
        script(desk.path / ".git/hooks/pre-push", f"echo ran >> {root}/own-hook")
        self.settings = desk.path / ".claude/settings.local.json"
        desk.write({".claude/settings.local.json": '{"model": "mine"}\n'})
        self.words = ["hooks", "install", "--agent", "claude"]

    def assert_is_done(self, saved):
        self.desk.git("push", "-q", "origin", "mine")
        assert (self.root / "own-hook").read_text() == "ran\n"
        assert self.desk.attempt("push", "origin", ":mine").returncode
        assert json.loads(self.settings.read_text())["model"] == "mine"


LAYOUTS = ("plain", "worktree", "slot", "slot of worktrees")
CLOSES = [(Closing, layout, "") for layout in LAYOUTS]
CONFLICTS = [
    (Closing, each, when)
    for each in ("plain", "slot")
    for when in ("coming", "settled")
]
PRUNINGS = [(Pruning, False), (Pruning, True)]
OTHERS = [(Archiving, False), (Archiving, True), (Installing,)]
SCENES = [*CLOSES * 2, *CONFLICTS, *PRUNINGS * 2, *OTHERS]
