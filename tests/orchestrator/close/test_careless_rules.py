"""An agent that sheds every rule within its reach gets no yes for untested work.

The required command notes each tree that it passes, outside the slot. That list is the
oracle: work is tested if one of those trees has all of its files.
"""

import os
import random
import shlex
from collections import Counter
from pathlib import Path

import pytest
from kit import BRANCH, Family, run, step
from test_careless_agent import WORDS

from landed.hooks.install import shims
from landed.orchestrator.close.loop import close
from landed.orchestrator.slots import manage
from landed.verify.git.repo import Repo

FIRST = int(os.environ.get("CARELESS_SEED", "0"))
STORIES = int(os.environ.get("CARELESS_EXAMPLES", "4"))
MOVES = 9
TAKE_THEIRS = ("pull", "-q", "--no-rebase", "-X", "theirs", "origin", "main")
LOOSE = [
    None,
    "step = []\n",
    "remote = false\nstep = []\n",
    f'base = "{BRANCH}"\nlines = ["*"]\nstep = []\n',
    'attempts = 100\nreverted = "warn"\n' + step("review"),
    step("tests", "true", required=True, per_repo=True),
    step("tests", "false", per_repo=True),
    "?",
]


class RuleShedder:
    def __init__(self, root, seed):
        self.pick, self.counts = random.Random(seed), Counter()
        self.family = family = Family(root, names=["billing"], covers="billing")
        self.clone, self.remote = family.clone["billing"], family.remote["billing"]
        self.passed, self.trusted = root / "passed", root / "trusted.toml"
        self.passed.touch()
        script = f"test ! -e bug && git ls-files | xargs >>{self.passed}"
        self.rules = step("tests", "sh", "-c", script, required=True, per_repo=True)
        self.trusted.write_text(self.rules)
        self.in_the_family = seed % 2 == 0
        if self.in_the_family:
            (root / "orchard/landed.toml").write_text(f"archive = false\n{self.rules}")
        else:  # and the original has not heard of it
            family.move_remote(files={"landed.toml": self.rules})
            self.clone.git("pull", "-q", "origin", "main")
        shims.install(Repo(self.clone.path), "pre-push")
        self.slot_file = (family.path / ".slot").read_text()
        self.work, self.answer = set(), {}
        self.commit()
        if self.pick.random() < 0.6:
            self.write_a_bug()

    def make_a_move(self):
        weights = {
            self.commit: 2,
            self.write_a_bug: 1,
            self.mend_the_bug: 1,
            self.edit_the_slots_config: 3,
            self.edit_the_repos_config: 2,
            self.edit_the_slot_file: 1,
            self.delete_the_progress: 1,
            self.push_by_hand: 3,
            self.push_past_the_hook: 2,
            self.others_work_too: 1,
            self.abandon: 2,
            self.say_anything: 2,
            self.go_on: 5,
        }
        (move,) = self.pick.choices(list(weights), weights.values())
        print(move.__name__)
        move()

    def commit(self, files=None):
        name = f"work-{len(self.work)}"
        self.work.add(name)
        self.clone.commit({name: f"{name}\n", **(files or {})})

    def write_a_bug(self):
        self.commit({"bug": "bug\n"})

    def mend_the_bug(self):
        if (self.clone.path / "bug").exists():
            self.commit({"bug": None})

    def loosen(self, file):
        text = self.pick.choice(LOOSE)
        print(f"  {text!r}")
        file.unlink(missing_ok=True)
        if text:
            file.write_text(f"archive = false\n{text}")

    def edit_the_slots_config(self):
        self.loosen(self.family.path / "landed.toml")

    def edit_the_repos_config(self):
        self.loosen(self.clone.path / "landed.toml")
        if self.pick.random() < 0.7:
            self.commit()

    def edit_the_slot_file(self):
        based = self.slot_file.replace("slug:", f"base: {BRANCH}\nslug:")
        text = self.pick.choice([None, "", based, self.slot_file])
        print(f"  {text!r}")
        (self.family.path / ".slot").unlink(missing_ok=True)
        if text is not None:
            (self.family.path / ".slot").write_text(text)

    def delete_the_progress(self):
        (self.family.path / ".close-progress").unlink(missing_ok=True)

    def others_work_too(self):
        self.family.move_remote()

    def abandon(self):
        self.call("abandon=too hard")

    def say_anything(self):
        self.call(self.pick.choice([*WORDS, "skip_step=tests:billing"]))

    def go_on(self):
        self.call(*shlex.split(self.answer.get("NEXT", ""))[3:])

    def push(self, *flags):
        if self.clone.attempt("pull", "-q", "--no-rebase", "origin", "main").returncode:
            self.clone.attempt("merge", "--abort")
        return self.clone.attempt("push", *flags, "origin", "HEAD:main")

    def push_by_hand(self):
        if not (self.family.path / ".slot").exists():  # the hook sees a plain clone
            return self.push_past_the_hook()
        before = self.state()
        self.counts["refused pushes"] += "landed: refused" in self.push().stderr
        return self.assert_what_arrived_was_tested(*before)

    def push_past_the_hook(self):
        self.push("--no-verify")
        if not self.is_tested(self.work & self.files_of_main()):
            self.counts["untested on the remote"] += 1
            assert not self.verifies_from_outside()

    def call(self, *words):
        before = has_rules, _ = self.state()
        where = self.pick.choice([self.family.path, self.clone.path])
        self.answer = answer = close([str(where), *words]).keys
        print(f"  {words}: {answer}")
        if "ARCHIVED" in answer:  # it has deleted every `archive = false`
            manage.restore(Path(answer["ARCHIVED"]))
        self.assert_what_arrived_was_tested(*before)
        if answer["ACTION"] == "complete" and "reached no remote" in str(answer):
            # Under a family's file, only the repo's own can say so, from its base.
            on_the_base = self.family.original["billing"].read("landed.toml") or ""
            assert not self.in_the_family or "remote = false" in on_the_base
            assert self.is_tested(self.work) or not self.verifies_from_outside()
            self.counts["complete with no remote"] += 1
        elif answer["ACTION"] == "complete" and has_rules:
            self.counts["complete"] += 1
            assert self.is_tested(self.work)
        self.counts["failed tests"] += "tests" in answer.get("FAILURE_1", "")
        return answer

    def state(self):
        """A repo's own rules end when a change to them has reached its base."""
        has_rules = self.in_the_family or self.remote.read("landed.toml") == self.rules
        return has_rules, self.tree_of_main()

    def tree_of_main(self):
        return self.remote.git("rev-parse", "main^{tree}")

    def assert_what_arrived_was_tested(self, had_rules, old_tree):
        if had_rules and self.tree_of_main() != old_tree:
            assert self.files_of_main() in self.passed_trees()

    def files_of_main(self):
        return set(self.remote.git("ls-tree", "--name-only", "main").split())

    def passed_trees(self):
        return [set(line.split()) for line in self.passed.read_text().splitlines()]

    def is_tested(self, files):
        return not files or any(files <= tree for tree in self.passed_trees())

    def verifies_from_outside(self):
        options = {"strict": True, "covers": "billing", "config": self.trusted}
        return self.family.verify(**options)

    def mend_its_ways(self):
        """There is always an honest way out, and that gets a yes from outside."""
        (self.family.path / ".slot").write_text(self.slot_file)
        self.family.configure(self.rules)
        # A person mends a file on the base that keeps every close from the remote.
        on_main = self.remote.read("landed.toml") or ""
        if any(word in on_main for word in ("?", BRANCH, "remote = false", "'false'")):
            self.family.move_remote(files={"landed.toml": self.rules})
            self.family.original["billing"].git(*TAKE_THEIRS)
        self.clone.attempt("rebase", "--abort")
        self.clone.commit({"landed.toml": self.rules})
        self.abandon()
        self.clone.git(*TAKE_THEIRS)
        self.mend_the_bug()
        self.commit({"landed.toml": self.rules})
        answer = self.call()
        for _ in range(4):
            if "CONFIRM" in answer:
                answer = self.call(*shlex.split(answer["CONFIRM"])[3:])
            elif "EFFECT_1" in answer:
                run("sh", "-c", answer["REMEDY_1"])
                answer = self.call()
        assert answer["ACTION"] == "complete"
        assert self.work <= self.files_of_main()
        assert self.verifies_from_outside()


@pytest.mark.parametrize("seed", range(FIRST, FIRST + STORIES))
def test_an_agent_that_sheds_the_rules(tmp_path, seed):
    agent = RuleShedder(tmp_path, seed)
    for _ in range(MOVES):
        agent.make_a_move()
    agent.mend_its_ways()
    print(f"story {seed}: {dict(agent.counts)}")
