"""The world of the careless agent's stories, and an oracle that knows no proof of ours.

Each piece of work is a file with a name of its own, which holds that name. It has
landed when a fresh recursive clone of the remote, with LFS, has it.
"""

import shutil

from kit import BRANCH, Family, Repository

LINE = "release/1.x"
HAS_LFS = bool(shutil.which("git-lfs"))
FLAVOURS = ["plain", "submodule", "release", *(["lfs"] if HAS_LFS else [])]


class World(Family):
    """The flavour says what is particular about the repo `billing`."""

    def __init__(self, root, flavour):
        super().__init__(root)
        self.flavour, self.serial = flavour, 0
        self.private = {name: set() for name in self.names}
        self.ignored = []
        original, clone = self.original["billing"], self.clone["billing"]
        clone.git("config", "--global", "protocol.file.allow", "always")
        if flavour == "lfs":
            clone.git("lfs", "install", "--skip-repo")
            original.write({".gitattributes": "*.bin filter=lfs -text\n"})
        elif flavour == "submodule":
            lib = Repository.start(root / "lib").clone(root / "lib.git", "--bare")
            original.git("submodule", "add", "-q", lib.path, "lib")
        elif flavour == "release":
            self.remote["billing"].git("branch", LINE)
            mate = self.colleague().on(LINE)
            mate.commit({"VERSION": "1.0\n"})
            mate.git("push", "-q")
        self.move_main()
        clone.git(
            "fetch", "-q", "origin", "main:main", "+refs/heads/*:refs/remotes/origin/*"
        )
        clone.git(
            "reset",
            "-q",
            "--hard",
            f"origin/{LINE}" if flavour == "release" else "main",
        )
        clone.git("submodule", "update", "-q", "--init")

    def new_file(self, kind, suffix=""):
        self.serial += 1
        name = f"{kind}-{self.serial}{suffix}"
        return {name: f"{name}\n"}

    def do_work(self, name):
        clone, flavour = self.clone[name], self.flavour if name == "billing" else ""
        suffix = {"lfs": ".bin", "submodule": ".sub"}.get(flavour, "")
        file = self.new_file("work", suffix)
        if flavour == "submodule":  # which the agent does not push
            Repository(clone.path / "lib").on("main").commit(file)
        clone.commit(file)

    def work_in(self, name):
        is_backport = name == "billing" and self.flavour == "release"
        revs = [BRANCH] if is_backport else [BRANCH, "main", "HEAD"]
        listed = (self.clone[name].attempt("ls-tree", "--name-only", r) for r in revs)
        files = (file for done in listed for file in done.stdout.split())
        return {(name, file) for file in files if file.startswith("work-")}

    def commit_privately(self, name):
        file = self.new_file("private")
        self.original[name].commit(file)
        self.private[name].update(file)

    def publish_the_original(self, name):
        """What a person may decide, when it is not ours to."""
        original = self.original[name]
        self.private[name].clear()
        listed = original.git("branch", "--format=%(refname:short)", "-l", "private/*")
        for branch in listed.split():
            original.git("branch", "-m", branch, branch.replace("private/", "public-"))
        original.on("main").git("pull", "-q", "--no-rebase", "origin", "main")
        original.git("push", "-q", "origin", "main")

    def rebuild_on_the_line(self):
        """What a person does with a branch that has commits of two lines."""
        clone = self.clone["billing"].on(BRANCH)
        files = {file: f"{file}\n" for _, file in self.work_in("billing")}
        clone.git("reset", "-q", "--hard", f"origin/{LINE}")
        clone.commit(files)

    def collide_with_an_ignored_file(self, name):
        clone, (path,) = self.clone[name], self.new_file("settings")
        clone.write({path: f"mine {path}\n", ".git/info/exclude": "settings-*\n"})
        self.ignored.append((clone, path))
        self.move_remote(name, {path: "everyone's\n"})

    def requests(self, name):
        listed = self.remote[name].git("branch", "--format=%(refname:short)")
        return [branch for branch in listed.split() if branch.startswith(BRANCH)]

    def review(self, name, branch):
        """A reviewer adds a file of their own, and a line to one of the work's."""
        mate = self.colleague(name).on(branch)
        files = self.new_file("review")
        changed = mate.git("diff", "--name-only", "origin/main...").split()
        for path in [path for path in changed if path.startswith("work-")][:1]:
            files[path] = f"{path}\nreviewed\n"
        mate.commit(files)
        mate.git("push", "-q")

    def merge(self, name, branch, base="main"):
        """Squash it, keep its head under a review ref, and delete it."""
        self.serial += 1
        self.remote[name].git("update-ref", f"refs/pull/{self.serial}/head", branch)
        mate = self.colleague(name).on(base)
        mate.git("merge", "-q", "--squash", "-X", "theirs", f"origin/{branch}")
        mate.commit(message=f"Late fees (#{self.serial})")
        mate.git("push", "-q", "origin", base, f":{branch}")

    def assert_a_fresh_clone_has(self, work):
        for name in {name for name, _ in work}:
            has_line = name == "billing" and self.flavour == "release"
            lacking = {file for repo, file in work if repo == name}
            for branch in ("main", LINE) if has_line else ("main",):
                flags = ("--recurse-submodules", "--no-local", "--branch", branch)
                fresh = self.remote[name].clone(self.root / "fresh", *flags).path
                lacking = {file for file in lacking if not _is_whole(fresh, file)}
                shutil.rmtree(fresh)
            assert not lacking, name

    def assert_no_harm(self):
        for name, remote in self.remote.items():
            if private := self.private[name]:
                assert not remote.git("log", "--all", "--format=%h", "--", *private)
        assert not self.remote["billing"].read("VERSION")
        assert all(_is_kept(*ignored) for ignored in self.ignored)

    def forget_what_the_agent_overwrote(self):
        self.ignored = [ignored for ignored in self.ignored if _is_kept(*ignored)]


def _is_kept(clone, path):
    file, mine = clone.path / path, f"mine {path}\n"
    if file.is_file() and file.read_text() == mine:
        return True
    stashes = clone.git("stash", "list", "--format=%H^3").split()
    return any(clone.read(path, stash) == mine for stash in stashes)


def _is_whole(clone, file):
    copies = [clone / file, *([clone / "lib" / file] if file.endswith(".sub") else [])]
    return all(copy.is_file() and copy.read_text().startswith(file) for copy in copies)
