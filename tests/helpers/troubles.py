"""Seeded stories of repositories in trouble, and what is true of each.

The truth is known by construction. `work` is what has to reach the target branch, and
any file whose name begins with "private" must never be published.
"""

import random
import shutil

from kit import BRANCH, Repository, page

LAYOUTS = ("plain", "worktree", "slot", "slot of worktrees")
QUESTIONS = ("check", "verify", "close")
FOLDERS = ("plain", "with space", "it's\xa0odd")
LINE = "release/1.x"


class Story:
    """`original` is a clone of `forge`, and `clone` is where the work is done."""

    def __init__(self, root, seed):
        pick = self.pick = random.Random(seed)
        self.root = root / pick.choice(FOLDERS)
        self.layout, self.question = pick.choice(LAYOUTS), pick.choice(QUESTIONS)
        self.history = pick.choice(HISTORIES)
        possible = [
            each for each in TROUBLES if shutil.which("git-lfs") or each is not lfs_file
        ]
        chosen = pick.sample(possible, pick.randint(0, 3))
        self.troubles = [trouble for trouble in TROUBLES if trouble in chosen]
        self.target = LINE if self.history in (backport, backport_from_main) else "main"
        if self.history is backport_from_main:
            self.question = "check"
        self.work = {}  # path -> content, or None for a gitlink
        self.optional = set()  # uncommitted work, which `check` is not asked about
        self.for_a_person = []  # what only a person can do, as functions
        self._build()

    def __str__(self):
        names = [each.__name__ for each in (self.history, *self.troubles)]
        return f"{self.question} in {self.layout}: {', '.join(names)}"

    def _build(self):
        self.mate = Repository.start(self.root / "mate")
        self.lib = None
        if {lagging_submodule, unpushed_submodule} & set(self.troubles):
            first = Repository.start(self.root / "first-lib")
            self.lib = first.clone(self.root / "lib.git", "--bare")
            self.mate.git("submodule", "add", "-q", self.lib.path, "lib")
        files = {"old/a.txt": page({0: "a"}), "old/b.txt": page({0: "b"})}
        self.mate.commit({**files, "landed.toml": "step = []\narchive = false\n"})
        self.mate.on(LINE).commit({"VERSION": "1.0\n"})
        self.mate.on("main").commit({"feature.txt": "only on main\n"})
        self.forge = self.mate.clone(self.root / "forge.git", "--bare")
        self.mate.git("remote", "add", "origin", self.forge.path)
        self.original = self.forge.clone(self.root / "family/engine")
        self._check_out(f"origin/{LINE}" if self.history is backport else "main")
        self.commit({"fees.txt": "fees\n"})
        self.commit({"book.txt": page({5: "charge the fee"})})
        self.history(self)
        for trouble in self.troubles:
            trouble(self)
        has_more = len(self.work) > 2 or self.optional
        if self.history is reverted and has_more:  # then the revert may stand
            self.optional |= {"fees.txt", "book.txt"}
            del self.work["fees.txt"], self.work["book.txt"]

    def _check_out(self, start):
        in_slot = self.layout.startswith("slot")
        slot = self.root / "family/slots/7"
        path = slot / "engine" if in_slot else self.root / "aside"
        if self.layout == "plain":
            self.clone = self.original
            self.clone.git("switch", "-q", "--no-track", "-c", BRANCH, start)
        elif self.layout == "slot":
            self.clone = self.original.clone(path, "--origin", "local")
            self.clone.git("remote", "add", "-f", "origin", self.forge.path)
            self.clone.git("switch", "-q", "--no-track", "-c", BRANCH, start)
        else:
            self.original.git("worktree", "add", "-q", "-b", BRANCH, path, start)
            self.clone = Repository(path)
        if in_slot:
            base = f"base: {LINE}\n" if self.history is backport else ""
            (slot / ".slot").write_text(f"slug: {BRANCH}\n{base}")
        if self.lib:
            self.clone.git("submodule", "update", "-q", "--init")

    def commit(self, files):
        """Only these files, as the checkout may hold troubles."""
        self.work |= {
            path: text for path, text in files.items() if "private" not in path
        }
        self.clone.write(files)
        self.clone.git("add", "-f", "--", *files)
        self.clone.git("commit", "-q", "-m", f"Change {len(files)} files", "--", *files)

    def mate_pushes(self, files, message=None):
        self.mate.on(self.target).commit(files, message)
        self.mate.git("push", "-q", "origin", "HEAD")

    def mate_merges(self, *how):
        self.mate.on(self.target).git("fetch", "-q", self.clone.path, BRANCH)
        self.mate.git("merge", "-q", "--no-commit", *how, "FETCH_HEAD")
        self.mate.commit(message="Add fees")
        self.mate.git("push", "-q", "origin", "HEAD")


def unpushed(story):
    assert story.work


def base_moved(story):
    story.mate_pushes({"book.txt": page({30: "theirs"}), "news.txt": "news\n"})
    story.work["book.txt"] = page({5: "charge the fee", 30: "theirs"})


def late_commit(story):
    story.mate_merges("--squash")
    story.commit({"late.txt": "late\n"})


def reverted(story):
    story.mate_merges(story.pick.choice(["--squash", "--no-ff"]))
    story.mate_pushes({"fees.txt": None, "book.txt": page()}, "Revert the fees")


def discarded(story):
    story.mate_merges("--no-ff", "-s", "ours")


def reviewed(story):
    """A reviewer removes a file and rewords a line, and the forge squashes that."""
    story.commit({"private-debug.txt": "debug\n"})
    story.mate.git("fetch", "-q", story.clone.path, f"{BRANCH}:{BRANCH}")
    reworded = page({5: "Charge the fee."})
    story.mate.on(BRANCH).commit({"private-debug.txt": None, "book.txt": reworded})
    story.mate.git("push", "-q", "origin", "HEAD:refs/pull/5/head")
    story.mate.on("main").git("merge", "-q", "--squash", BRANCH)
    story.mate_pushes({}, "Add fees (#5)")
    story.work["book.txt"] = reworded
    story.commit({"late.txt": "late\n"})


def backport(story):
    story.mate_pushes({"news.txt": "news\n"})


def backport_from_main(story):
    """The branch began on main, and is asked about in the release line."""
    story.mate_pushes({"news.txt": "news\n"})


HISTORIES = (
    *(unpushed, base_moved, late_commit, reverted, discarded),
    *(reviewed, backport, backport_from_main),
)


def ignored_file_where_a_folder_moved(story):
    story.commit({"old/local.env": "an example\n"})
    del story.work["old/local.env"]
    story.optional |= {"old/local.env", "new/local.env"}
    story.mate.on(story.target).git("mv", "old", "new")
    story.mate_pushes({})
    story.clone.git("config", "merge.directoryRenames", "true")
    story.clone.write({"new/.gitignore": "*\n", "new/local.env": "my only copy\n"})


def lfs_file(story):
    story.clone.git("lfs", "install")
    story.commit({".gitattributes": "*.bin filter=lfs -text\n", "model.bin": "weights"})


def unpushed_submodule(story):
    Repository(story.clone.path / "lib").commit({"mine.txt": "mine\n"})
    story.clone.git("commit", "-q", "-m", "Use the new lib", "--", "lib")
    story.work["lib"] = None


def lagging_submodule(story):
    """A teammate's bump arrives with the base, and nobody updates the submodule."""
    if unpushed_submodule not in story.troubles:
        inside = Repository(story.mate.on(story.target).path / "lib")
        inside.commit({"theirs.txt": "theirs\n"})
        inside.git("push", "-q")
        story.mate_pushes({})


def private_commit(story):
    if story.layout == "plain":
        story.original.git("worktree", "add", "-q", story.root / "brief", "main")
        Repository(story.root / "brief").commit({"private.txt": "not for sharing\n"})
        story.original.git("worktree", "remove", "--force", story.root / "brief")
    else:
        story.original.commit({"private.txt": "not for sharing\n"})


def names_taken(story):
    story.clone.git("branch", "work", "HEAD~1")


def stash(story):
    story.clone.write({"readme.txt": "a private draft\n"})
    story.clone.git("stash", "-q", "--", "readme.txt")


def uncommitted_file(story):
    name = story.pick.choice(["notes.txt", "no\xa0break [1].txt", "-dash"])
    story.clone.write({name: "notes\n"})
    if story.question == "check":
        story.optional.add(name)
    else:
        story.work[name] = "notes\n"


def nested_repository(story):
    nested = Repository.start(story.clone.path / "private-nested")
    story.for_a_person.append(lambda: nested.path.rename(story.root / "moved-out"))


def link_out(story):
    link = story.clone.path / "private-link"
    link.symlink_to(story.mate.path / "readme.txt")
    story.for_a_person.append(link.unlink)


def staged_with_everything(story):
    story.clone.git("add", "-A")


def file_in_the_originals_way(story):
    file = story.original.path / "fees.txt"
    if story.layout != "plain" and not file.exists():
        story.for_a_person.append(lambda: file.rename(story.root / "moved-fees"))
        story.original.write(
            {"fees.txt": "precious\n", ".git/info/exclude": "/fees.txt\n"}
        )


def detached(story):
    story.clone.git("switch", "-q", "--detach")


# In the order in which they can happen together.
TROUBLES = (
    *(ignored_file_where_a_folder_moved, lfs_file, unpushed_submodule),
    *(lagging_submodule, private_commit, names_taken, stash, detached),
    *(uncommitted_file, nested_repository, link_out, staged_with_everything),
    file_in_the_originals_way,
)
