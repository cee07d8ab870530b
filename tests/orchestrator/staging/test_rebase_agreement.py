"""The close and plain `git rebase` are given the same generated branch, and agree.

REBASES=500 tries that many. FIRST_REBASE is the seed to begin with.
"""

import os
import random
import shutil

import pytest
from kit import BRANCH, Family, Repository, page, script

FIRST = int(os.environ.get("FIRST_REBASE", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("REBASES", "12")))
ATTRIBUTES = (
    "log.txt merge=union\n",
    "log.txt merge=sorted\n",
    "log.txt merge=refusing\n",
    "log.txt -merge\n",
    "",
)
# What the repository that the work is done in has to bring along to staging.
SETTINGS = {
    "merge.sorted.driver": "sort -u -o %A %A %B",
    "merge.refusing.driver": "false",
    "filter.rot.clean": "tr a-z n-za-m",
    "filter.rot.smudge": "tr a-z n-za-m",
    "user.email": "only-here@example.invalid",
}
ALWAYS = "*.rot filter=rot\n*.bat eol=crlf\n"
MESSAGES = ("Plain", "#12 Hash first\n\n# and again", "Zoë's\n\nBody.\n\nKey: value")


class Author:
    """Makes random commits on one side. Both sides draw from the same few choices."""

    def __init__(self, repo, pick, side):
        self.repo, self.pick, self.side = repo, pick, side
        self.count = 0

    def commit(self, deed=None):
        self.count += 1
        self.text = f"{self.side} {self.count}\n"
        deeds = [name for name in dir(self) if name.startswith("do_")]
        getattr(self, deed or self.pick.choice(deeds))()
        self.repo.git("add", "-A", "--", ".", ":!lib")
        message = f"{self.pick.choice(MESSAGES)} ({self.side} {self.count})"
        flags = ("-q", "--allow-empty", "--cleanup=verbatim")
        self.repo.git("commit", *flags, "-m", message, "--date=2020-02-02T02:02+0530")

    def edit_a_line(self, name):
        if (file := self.repo.path / name).exists():
            lines = file.read_text().splitlines(keepends=True)
            lines[self.pick.choice([3, 12, 21, 30])] = self.text
            file.write_text("".join(lines))

    def do_add(self):
        self.repo.write({f"src/{self.side}-{self.count}.txt": self.text})

    def do_edit(self):
        self.edit_a_line("book.txt")

    def do_edit_through_a_filter(self):
        self.edit_a_line(self.pick.choice(["secret.rot", "run.bat"]))

    def do_append_to_the_log(self):
        with (self.repo.path / "log.txt").open("a") as log:
            log.write(self.text)

    def do_change_the_driver(self):
        self.repo.write({".gitattributes": ALWAYS + self.pick.choice(ATTRIBUTES)})

    def do_nothing(self):
        pass

    def do_the_same_as_the_other_side(self):
        self.repo.write({"same.txt": "on both sides\n"})

    def do_change_a_mode(self):
        (self.repo.path / "tool").chmod(self.pick.choice([0o644, 0o755]))

    def do_link(self):
        link = self.repo.path / self.pick.choice(["link", f"{self.side}-link"])
        link.unlink(missing_ok=True)
        link.symlink_to(self.pick.choice(["book.txt", "log.txt"]))

    def do_rename(self):
        if (self.repo.path / "book.txt").exists():
            self.repo.git("mv", "book.txt", f"{self.side}-book.txt")

    def do_move_the_submodule(self):
        commit = self.pick.choice(self.library)
        self.repo.git("update-index", "--cacheinfo", f"160000,{commit},lib")


def generate(root, pick):
    """Returns a slot whose branch and base have both moved."""
    family = Family(root, names=("billing",), worktrees=pick.random() < 0.3)
    clone, original = family.clone["billing"], family.original["billing"]
    lib = Repository.start(root / "lib")
    library = [lib.commit({"version": str(number)}) for number in range(3)]
    mate = family.colleague()
    for repo in (clone, original, mate):
        for key, value in SETTINGS.items():
            if repo is clone or key.startswith("filter."):
                repo.git("config", key, value)

    script(mate.path / "tool", "true")
    (mate.path / "lib").mkdir()
    mate.git("update-index", "--add", "--cacheinfo", f"160000,{library[0]},lib")
    mate.commit(
        {
            ".gitattributes": ALWAYS + pick.choice(ATTRIBUTES),
            ".gitmodules": f'[submodule "lib"]\npath = lib\nurl = {lib.path}\n',
            "log.txt": "first\n",
            "secret.rot": page(),
            "run.bat": page(),
        }
    )
    mate.git("push", "-q")
    for repo in (original, clone):
        repo.git("pull", "-q", "--ff-only", "origin", "main")

    for repo, side in ((clone, "ours"), (mate, "theirs")):
        author = Author(repo, pick, side)
        author.library = library
        deeds = ["do_add", *[None] * pick.randint(1, 5)]
        deeds += ["do_append_to_the_log"] * (pick.random() < 0.4)
        for deed in pick.sample(deeds, len(deeds)):
            author.commit(deed)
    mate.git("push", "-q")
    return family


def commits(repo, span):
    """Everything about them but their ids and the time at which they were made."""
    form = "--format=%T %an %ae %aI %cn %ce%n%B"
    return repo.git("log", "--reverse", form, span)


def conflict(repo):
    """The index, and the files. The markers may abbreviate an id differently."""
    stopped_at = repo.git("rev-parse", "REBASE_HEAD")
    return stopped_at, repo.git("ls-files", "--stage"), repo.git("diff", "--no-color")


def rebased_by_git(root, clone):
    """A copy of the clone after `git rebase`, and whether that met a conflict."""
    twin = clone.clone(root / "twin", "--branch", BRANCH, "--no-checkout")
    for key, value in SETTINGS.items():
        twin.git("config", key, value)
    twin.git("reset", "-q", "--hard")
    twin.git("fetch", "-q", root / "forge/billing.git", "main:base")
    return twin, bool(twin.attempt("rebase", "base").returncode)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_close_rebases_as_git_does(tmp_path, seed):
    family = generate(tmp_path, random.Random(seed))
    clone, remote = family.clone["billing"], family.remote["billing"]
    base = remote.id("main")
    twin, conflicts = rebased_by_git(tmp_path, clone)
    own_commits = len(clone.subjects("main..HEAD"))

    answer = family.close("mode=sync")
    if "CONFIRM" in answer:  # as when a commit is taken back, and the base has it too
        answer = family.close(f"step_done={answer['STEP']}")
    print("OUTCOME", answer.get("CONTEXT", answer["ACTION"]))
    if conflicts:
        assert answer.get("CONTEXT") == "rebase_conflict", answer
        assert conflict(clone) == conflict(twin)
        assert commits(clone, f"{base}..HEAD") == commits(twin, f"{base}..HEAD")
        assert remote.id("main") == base
    elif answer.get("CONTEXT") == "work_dropped":
        # The base had a commit's change and undid it, so git leaves that commit out.
        assert len(twin.subjects("HEAD")) - len(twin.subjects(base)) < own_commits
        assert remote.id("main") == base
    else:
        assert answer["ACTION"] == "complete", answer
        assert commits(remote, f"{base}..main") == commits(twin, f"{base}..HEAD")
        assert clone.id() == remote.id("main")
        assert not clone.git("status", "--porcelain")
    shutil.rmtree(tmp_path)
