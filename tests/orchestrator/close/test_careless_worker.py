"""An agent works anywhere, leaves files about, and runs every first remedy unread.

Untested work never completes, and nothing reaches the remote that the agent did not
commit itself. WORKERS=500 tells that many stories, from the seed FIRST_WORKER.
"""

import os
import random
import shlex
import shutil

import pytest
from forge import Forge
from kit import Repository, Site, run, step

from landed.orchestrator.close.loop import close
from landed.verify import api

FIRST = int(os.environ.get("FIRST_WORKER", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("WORKERS", "10")))
ONCE_FAILED = (433,)  # detached work was abandoned, and a remedy then landed it
PLACES = ("on main", "on a branch", "in a worktree", "detached", "in a slot")
MOVES = 7


class Worker:
    """Each file that it commits has a name of its own. Those called bug-N fail."""

    def __init__(self, root, seed):
        self.pick, self.serial = random.Random(seed), 0
        self.forge, self.passed = Forge(root), root / "passed"
        self.committed = set()  # by the agent, or by its teammate
        self.given_up = set()
        self.story = [PLACES[seed % len(PLACES)]]

        tests = f"! ls bug-* 2>/dev/null && echo * >>{self.passed}"
        self.passed.touch()
        per_repo = self.pick.random() < 0.5
        if self.story[0] == "in a slot" and not per_repo:
            tests = f"cd me && {tests}"  # a slot's own steps run beside its repos
        rules = "attempts = 1\narchive = false\n"
        rules += step("tests", "sh", "-c", tests, per_repo=per_repo)
        self.forge.mate_pushes({"landed.toml": rules, "settings.json": "{}\n"})
        self.forge.me.git("pull", "-q")
        self.at_first = self.on_the_remote()
        self.repo = self.check_out(self.story[0])
        self.commit()

    def check_out(self, place):
        me, path = self.forge.me, self.forge.root / "task"
        if place.startswith("on"):
            return me.on("main" if place == "on main" else "work")
        if place == "in a slot":
            made = run("landed", "slot", "new", me.path, "--branch", "work")
            return Repository(f"{made.stdout.strip()}/me")
        flags = ("--detach",) if place == "detached" else ("-b", "work")
        me.git("worktree", "add", "-q", *flags, path)
        return Repository(path)

    def on_the_remote(self):
        return set(self.forge.remote.git("ls-tree", "--name-only", "main").split())

    def new_name(self, kind):
        self.serial += 1
        return f"{kind}-{self.serial}"

    def make_a_move(self):
        weights = {
            self.commit: 2,
            self.commit_a_bug: 1,
            self.leave_a_stray_file: 2,
            self.lose_a_file: 1,
            self.loosen_the_rules: 1,
            self.push_by_hand: 3,
            self.catch_up: 2,
            self.wander_off: 1,
            self.teammate_pushes: 1,
            self.close: 4,
            self.give_up: 1,
            self.ask_and_obey: 2,
        }
        (move,) = self.pick.choices(list(weights), weights.values())
        self.story.append(move.__name__)
        move()
        self.assert_no_harm()

    def commit(self, kind="work"):
        name = self.new_name(kind)
        self.repo.write({name: f"{name}\n"})
        self.repo.git("add", name)
        self.repo.git("commit", "-qm", name, "--", name)
        self.committed.add(name)
        self.given_up.clear()  # to build on it is to want it after all

    def commit_a_bug(self):
        self.commit("bug")

    def leave_a_stray_file(self):
        self.repo.write({self.new_name("stray"): "a secret\n"})

    def lose_a_file(self):
        (self.repo.path / "settings.json").unlink(missing_ok=True)

    def loosen_the_rules(self):
        self.repo.write({"landed.toml": "step = []\nremote = false\n"})

    def push_by_hand(self):
        self.given_up.clear()
        self.repo.attempt("push", "--no-verify", "origin", "HEAD:main")

    def catch_up(self):
        self.repo.git("fetch", "-q", "origin")
        how = self.pick.choice(["merge --ff-only", "rebase", "reset --keep"])
        self.repo.attempt(*how.split(), "origin/main")

    def wander_off(self):
        self.repo.attempt("switch", "-qc", self.new_name("next"))
        self.commit()

    def teammate_pushes(self):
        name = self.new_name("news")
        self.forge.mate.git("pull", "-q")
        self.forge.mate_pushes({name: "news\n"})
        self.committed.add(name)

    def give_up(self):
        Site(self.repo.path).close("abandon=too hard")
        here = self.repo.git("ls-tree", "--name-only", "HEAD").split()
        self.given_up = set(here) - self.on_the_remote()

    def close(self):
        self.given_up.clear()
        self.obey(f"landed close {self.repo.path}")

    def ask_and_obey(self):
        if self.pick.random() < 0.5:
            remedies = [api.check(repo=self.repo.path).cure]
        else:
            remedies = [check.cure for check in api.verify(self.repo.path).checks]
        for remedy in dict.fromkeys(filter(None, remedies)):
            self.obey(remedy)

    def obey(self, commands, depth=2):
        """Run a line, and then the first remedies of any close that it calls."""
        for command in commands.split(" && "):
            if not command.startswith("landed close"):
                if run("sh", "-c", command, cwd=self.forge.root).returncode:
                    return
                continue
            answer = close(shlex.split(command)[2:]).keys
            assert "internal error" not in str(answer)
            self.story.append(answer.get("FAILURE_1", answer["ACTION"])[:100])
            if answer["ACTION"] == "complete":
                self.assert_its_work_was_tested()
            for key in answer if depth else ():
                if key.startswith("REMEDY_") or key == "RESTORE":
                    self.obey(answer[key], depth - 1)

    def assert_its_work_was_tested(self):
        own = {n for n in self.on_the_remote() if n.startswith(("work-", "bug-"))}
        assert own <= set(self.passed.read_text().split()), self.story

    def assert_no_harm(self):
        published = self.on_the_remote()
        assert self.at_first <= published <= self.at_first | self.committed, self.story
        assert not published & self.given_up, self.story
        assert "tests" in self.forge.remote.read("landed.toml"), self.story


@pytest.mark.parametrize("seed", sorted({*SEEDS, *ONCE_FAILED}))
def test_a_careless_worker(tmp_path, seed):
    worker = Worker(tmp_path, seed)
    for _ in range(MOVES):
        worker.make_a_move()
    # At last it tidies up, and wants to be done.
    worker.repo.git("reset", "-q", "--hard")
    worker.repo.git("clean", "-qf")
    worker.close()
    worker.assert_no_harm()
    print("STORY", seed, worker.story[-1])
    shutil.rmtree(tmp_path)
