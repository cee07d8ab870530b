"""A family of one repository with slots and worktrees, for the tests of a fleet."""

import json

from kit import Repository, Site, run, step


class Task(Site):
    def __init__(self, path, checkout):
        super().__init__(path)
        self.repo = Repository(checkout)


class Orchard:
    """Its test counts its own runs, and fails if there is a `bug.txt`."""

    def __init__(self, root):
        self.root, self.runs = root / "orchard", root / "runs"
        self.original = Repository.start(self.root / "billing")
        self.remote = self.original.clone(root / "billing.git", "--bare")
        self.original.git("remote", "add", "origin", self.remote.path)
        self.original.git("push", "-qu", "origin", "main")
        self.runs.touch()
        self.configure()

    def configure(self, top="", more="", test="test ! -e bug.txt"):
        command = f"echo >> {self.runs}; echo tested $(ls); {test}"
        tests = step("tests", "sh", "-c", command, per_repo=True)
        (self.root / "landed.toml").write_text(f"attempts = 1\n{top}\n{tests}{more}")

    @property
    def run_count(self):
        return len(self.runs.read_text())

    def landed(self, *words):
        return run("landed", *words, cwd=self.root)

    def publish(self, files):
        self.original.commit(files)
        self.original.git("push", "-q")

    def task(self, kind, name, files=None):
        """Make a slot or a worktree, with one commit unless `files` is empty."""
        if kind == "slot":
            made = self.landed("slot", "new", "billing", "--branch", name)
            path = self.root / made.stdout.strip()
            task = Task(path, path / "billing")
        else:
            path = self.root.parent / name
            self.original.git("worktree", "add", "-q", "-b", name, path)
            task = Task(path, path)
        if files != {}:
            task.repo.commit(files or {f"{name}.txt": f"{name}\n"})
        return task

    def tasks(self, *flags):
        done = self.landed("status", "--json", *flags)
        assert done.returncode == 0, done.stderr
        return {task["branch"]: task for task in json.loads(done.stdout)["tasks"]}

    def states(self, *flags):
        return {name: task["state"] for name, task in self.tasks(*flags).items()}
