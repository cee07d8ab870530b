"""A forge with two clones, for stories about reviews and release lines."""

import json

from kit import Repository, run

from landed.verify import api


class Forge:
    """`remote` is bare. `me` and `mate` are clones that share no objects with it."""

    def __init__(self, root):
        self.root = root
        first = Repository.start(root / "first")
        self.remote = first.clone(root / "forge.git", "--bare")
        self.me = self.remote.clone(root / "me", "--no-local")
        self.mate = self.remote.clone(root / "mate", "--no-local")

    def offer(self, files, branch="work"):
        tip = self.me.on(branch).commit(files)
        self.me.git("push", "-q", "origin", branch)
        return tip

    def mate_pushes(self, files, branch="main", message=None):
        self.mate.git("fetch", "-q")
        tip = self.mate.on(branch).commit(files, message)
        self.mate.git("push", "-q", "origin", branch)
        return tip

    def merge(self, number, branch="work", ref="refs/pull/{}/head", says="Fees (#{})"):
        """Keep the head under a review ref, squash it, and delete the branch."""
        self.remote.git("update-ref", ref.format(number), branch)
        self.mate.on("main").git("pull", "-q", "--ff-only")
        self.mate.git("merge", "-q", "--squash", f"origin/{branch}")
        landing = self.mate.commit(message=says.format(number))
        self.mate.git("push", "-q", "origin", "main", f":{branch}")
        return landing

    def check(self, rev="work", into=None, **options):
        return api.check(rev, into, self.me.path, **options)

    def landed(self, *words):
        return run("landed", *words, cwd=self.me.path)

    def ask(self, *words):
        return json.loads(self.landed(*words, "--json").stdout)

    def count_questions(self):
        """From now on, the function returned tells how often `me` has connected."""
        log = self.root / "questions"
        log.write_text("")
        program = f"echo >> '{log}'; git upload-pack"
        self.me.git("config", "remote.origin.uploadpack", program)
        return lambda: len(log.read_text())
