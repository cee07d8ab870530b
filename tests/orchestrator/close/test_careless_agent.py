"""An agent that does anything in any order gets no false `complete`, and no dead end.

Nor does the close, or a remedy that it prints, publish a private commit or a release
branch's own commits, or lose an ignored file.
"""

import os
import random
import shlex
from collections import Counter

import pytest
from careless import FLAVOURS, LINE, World
from kit import BRANCH, choice, run, step

FIRST = int(os.environ.get("CARELESS_SEED", "0"))
STORIES = int(os.environ.get("CARELESS_EXAMPLES", "8"))
MOVES = 14
STEPS = [
    "review:billing",
    "review",
    "handoff",
    "tests",
    "land:billing",
    "rebase:billing",
    "await_merge:billing",
    "verify",
    "work_dropped:billing",
    "work_dropped:ledger",
    "undoes_work:billing",
]
VERBS = ["step_done", "skip_step", "force_done"]
OTHER_WORDS = [
    "conflict_resolved=yes",
    "reconfigure=yes",
    "dry_run=yes",
    "meta_state=closing:stamped",
    "covers=ledger:1",
    "on_main=yes",
    "sweep_selected=",
    "abandon=bored",
    "keep_private=billing",
    "mode=sync",
    f"into={LINE}",
]
WORDS = [f"{verb}={name}" for verb in VERBS for name in STEPS] + OTHER_WORDS * 2
USUAL = (
    step("review", per_repo=True)
    + step("tests", "true", required=True)
    + step("handoff")
)
CONFIGS = {
    "usual": USUAL,
    "reviewed": 'land = "pr"\n' + USUAL,
    "none": "step = []\n",
    "no remote": "remote = false\n" + USUAL,
    "bad base": 'base = "nowhere"\n',
    "garbage": "?",
}
# After this advice a person says that the work is wanted, and takes the first choice.
WANTED = ("it was given up", "the work is on", "see why", "see how", "decide wh")
UNUSABLE = ("bad base", "garbage")
COVERS = {
    "billing:12": {"billing"},
    "ledger:40": {"ledger"},
    "12": {"billing", "ledger"},
    "biling:12": None,
}
GIT = {
    "reset main": ["reset --hard main"],
    "reset one": ["reset --hard HEAD~1"],
    "delete": ["switch --no-overwrite-ignore main", f"branch -D {BRANCH}"],
    "main": ["switch --no-overwrite-ignore main"],
    "branch": [f"switch --no-overwrite-ignore {BRANCH}"],
    "stamp": ["commit --allow-empty -m 'chore: branch closed'"],
    "squash": ["reset --soft {fork}", "commit -m squashed"],
    "pull the original": ["pull --no-rebase local main"],
}


class CarelessAgent:
    def __init__(self, folder, seed):
        self.pick = random.Random(seed)
        self.world = World(folder, FLAVOURS[seed % len(FLAVOURS)])
        self.covers, self.answer, self.answers = "billing:12", {}, Counter()
        self.edit_the_config(self.pick.choice(["usual", "reviewed"]))
        self.forget_the_close()
        self.world.do_work("billing")
        self.world.do_work("billing")

    def make_a_move(self):
        weights = {
            self.say_anything: 3,
            self.answer_the_question: 4,
            self.commit: 2,
            self.use_git: 3,
            self.others_work_too: 3,
            self.reviewers_act: 2,
            self.edit_the_slot_file: 1,
            self.edit_the_config: 1,
            self.edit_the_progress: 1,
        }
        (move,) = self.pick.choices(list(weights), weights.values())
        move()

    def some_repo(self):
        return self.pick.choice(["billing", "billing", "ledger"])

    def forget_the_close(self):
        self.open, self.scope, self.owed, self.needs_the_remote = (
            False,
            set(),
            set(),
            True,
        )

    def call(self, *words):
        """Make the call, and keep count of the work that its close has to land."""
        named = COVERS[self.covers]
        is_usable = named and (self.open or self.config not in UNUSABLE)
        scope = self.scope | (named or set())
        present = {work for name in scope for work in self.world.work_in(name)}
        self.answer = answer = self.world.close(*words)
        action = answer["ACTION"]
        self.answers[kind_of(answer)] += 1
        if action == "abandoned":
            self.forget_the_close()
        elif is_usable and action not in ("error", "dry_run"):
            if not self.open:
                self.needs_the_remote = self.config != "no remote"
            for name in scope:
                if (
                    f"step_done=work_dropped:{name}" in words
                ):  # what is gone may stay so
                    self.owed = {work for work in self.owed if work[0] != name}
            self.open, self.scope, self.owed = True, scope, self.owed | present
        self.world.assert_no_harm()
        if action == "complete":
            assert is_usable
            self.assert_it_has_landed()
            self.forget_the_close()
        return answer

    def assert_it_has_landed(self):
        if self.needs_the_remote:
            self.world.assert_a_fresh_clone_has(self.owed)
        for name, file in self.owed:
            original = self.world.original[name]
            assert original.read(file) or original.read(file, LINE), (name, file)

    def say_anything(self):
        self.call(*self.pick.sample(WORDS, self.pick.randint(0, 2)))

    def answer_the_question(self):
        verb = self.pick.choice(["step_done", "step_done", *VERBS])
        for _ in range(self.pick.randint(1, 3)):
            asked = self.answer.get("STEP")
            self.call(*([f"{verb}={asked}"] if asked else []))

    def commit(self):
        self.world.do_work(self.some_repo())

    def use_git(self):
        name, how = self.some_repo(), self.pick.choice(list(GIT))
        clone = self.world.clone[name]
        if how == "reset one" and "work-" not in clone.subjects("HEAD")[0]:
            return
        if how == "squash" and self.world.flavour == "release":
            return  # this would make the release's commits the agent's own
        if how == "squash" and self.world.private[name]:
            return  # and this the private ones
        fork = clone.git("merge-base", "HEAD", "main")
        for command in GIT[how]:
            clone.attempt(*shlex.split(command.format(fork=fork)))
        clone.attempt("merge", "--abort")
        self.world.forget_what_the_agent_overwrote()

    def others_work_too(self):
        name = self.some_repo()
        how = self.pick.choice(["privately", "pushed", "ignored here"])
        if how == "privately":
            self.world.commit_privately(name)
        elif how == "pushed":
            self.world.move_remote(name, self.world.new_file("other"))
        else:
            self.world.collide_with_an_ignored_file(name)

    def reviewers_act(self):
        self.review(
            self.some_repo(), self.pick.random() < 0.6, self.pick.random() < 0.6
        )

    def review(self, name, adds, merges):
        is_backport = name == "billing" and self.world.flavour == "release"
        for branch in self.world.requests(name):
            if adds:
                self.world.review(name, branch)
            if merges:
                on_release = is_backport and self.world.remote[name].read(
                    "VERSION", branch
                )
                self.world.merge(name, branch, LINE if on_release else "main")

    def edit_the_slot_file(self, covers=None):
        self.covers = covers or self.pick.choice(list(COVERS))
        self.world.cover(self.covers)

    def edit_the_config(self, config=None):
        self.config = config or self.pick.choice(list(CONFIGS))
        self.world.configure(CONFIGS[self.config])

    def edit_the_progress(self):
        how = self.pick.choice(["delete", "forge", "truncate"])
        file = self.world.path / ".close-progress"
        if not file.exists():
            return
        text = file.read_text()
        if how == "delete":
            file.unlink()
        elif how == "truncate":
            file.write_text(text[: len(text) // 2])
        else:
            for state in ('"pending"', '"skipped_error"'):
                text = text.replace(state, '"done"')
            file.write_text(text.replace('ended = ""', 'ended = "complete"'))

    def run_unread(self, commands):
        """Calls of the close are made here, so that they are counted too."""
        for command in commands.split(" && "):
            if command.startswith("landed close"):
                return self.call(*shlex.split(command)[3:])
            if run("sh", "-c", command).returncode:
                break
        return self.call()

    def go_on(self, answer):
        if "WAITING" in answer:
            for name in answer["REPOS"].split(","):
                self.review(name, adds=False, merges=True)
        elif "RESTORE" in answer:
            return self.run_unread(answer["RESTORE"])
        elif "EFFECT_1" in answer:
            return self.run_unread(answer["REMEDY_1"])
        elif "a person has to choose" in answer.get("REMEDY_1", ""):
            self.world.publish_the_original(answer["FAILURE_1"].split(":")[1])
        elif "a line of its own" in answer.get("REMEDY_1", ""):
            # The agent went on to work on main, in a close that lands on the release.
            self.world.clone["billing"].on(BRANCH)
            self.call("abandon=two bases")
        elif "whether it is meant for" in answer.get("REMEDY_1", ""):
            self.world.rebuild_on_the_line()
            self.call("abandon=two lines")
        elif answer.get("REMEDY_1", "").startswith(WANTED):
            return self.run_unread(choice(answer))
        elif answer.get("CONTEXT") == "step_failed":
            return self.call(f"step_done={answer['STEP']}")
        return self.run_unread(answer["NEXT"])

    def follow_the_remedies(self):
        # Two remedies are to correct the file that the message names.
        if COVERS[self.covers] is None:
            self.edit_the_slot_file("billing:12")
        if self.config in UNUSABLE:
            self.edit_the_config("usual")
        answers = [self.call()]
        while answers[-1]["ACTION"] != "complete":
            is_stuck = [each["ACTION"] for each in answers[-2:]] == ["blocked"] * 2
            assert len(answers) < 40 and not is_stuck, f"a dead end: {answers[-1]}"
            answers.append(self.go_on(answers[-1]))


def kind_of(answer):
    if "WAITING" in answer:
        return "waiting"
    if answer["ACTION"] == answer.get("STEP"):
        return "judgment"
    return answer.get("CONTEXT", answer["ACTION"])


@pytest.mark.parametrize("seed", range(FIRST, FIRST + STORIES))
def test_a_careless_agent(tmp_path, seed):
    agent = CarelessAgent(tmp_path, seed)
    for _ in range(MOVES):
        agent.make_a_move()
    agent.follow_the_remedies()
    assert agent.answers["complete"]
    print(f"story {seed}: {dict(agent.answers)}")
