"""Random repositories are pruned while a commit races the deletion, or a kill does.

A stand-in for git on PATH steps in just before one of the pruning's git calls.
LANDED_PRUNE_STORIES sets how many stories are told.
"""

import os
import random
import shlex
import shutil

import pytest
from kit import contents, script
from pruning import Desk, undo

SEEDS = range(int(os.environ.get("LANDED_PRUNE_STORIES", "4")))
STATES = ["landed", "landed", "landed", "pushed", "only_here", "reverted"]
FILES = [None, None, None, "notes.txt", "book.txt", "cache/x"]
STAND_IN = """\
case " $* " in {calls})
    turn=$(cat "{root}/turn" 2>/dev/null || echo 0)
    echo $((turn + 1)) >"{root}/turn"
    if [ $turn = {turn} ]; then (PATH={path}; {deed}) </dev/null >/dev/null 2>&1; fi
esac
exec {git} "$@"
"""


class Story:
    def __init__(self, root, seed):
        self.dice = random.Random(seed)
        self.desk = desk = Desk(root / "world")
        self.scratch = root / "scratch"
        self.states = {f"b{n}": self.dice.choice(STATES) for n in range(5)}
        self.states["b0"] = "landed"
        self.trees, self.unsaved = {}, set()
        for name, state in self.states.items():
            desk.branch(name, state)
            if self.dice.random() < 0.6:
                self.add_worktree(name)

    def add_worktree(self, name):
        flags = ["--detach"] if self.dice.random() < 0.4 else []
        tree = self.trees[name] = self.desk.worktree(name, *flags)
        if name != "b0" and (file := self.dice.choice(FILES)):
            tree.write({file: "unsaved\n"})
            self.unsaved.add(tree.path / file)

    def prune(self, calls, turn, deed):
        """`deed` is shell text, run before that turn among the matching git calls."""
        body = STAND_IN.format(
            calls="|".join(f"*' {call} '*" for call in calls),
            root=self.scratch,
            turn=turn,
            deed=deed,
            path=shlex.quote(os.environ["PATH"]),
            git=shutil.which("git"),
        )
        script(self.scratch / "git", body)
        path = f"{self.scratch}{os.pathsep}{os.environ['PATH']}"
        return self.desk.landed("prune", "--yes", "--remote", PATH=path)

    def snapshot(self):
        desk = self.desk
        files = {name: contents(tree.path) for name, tree in self.trees.items()}
        worktrees = sorted(desk.git("worktree", "list").splitlines())
        return desk.branches(), desk.settings(), worktrees, files

    def assert_nothing_is_lost(self, tips):
        desk = self.desk
        desk.git("reflog", "expire", "--expire=now", "--all")
        desk.git("gc", "--quiet", "--prune=now")
        assert all(file.read_text() == "unsaved\n" for file in self.unsaved)
        for name, state in self.states.items():
            if state != "landed":
                assert desk.id(name) == tips[name]
            if state in ("pushed", "reverted"):
                assert desk.forge.id(name) == tips[name]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_commit_that_races_the_deletion_is_kept(tmp_path, seed):
    story = Story(tmp_path, seed)
    desk, note = story.desk, tmp_path / "raced"
    tips, settings, _, files = story.snapshot()
    if tree := story.trees.get("b0"):
        commit = "git commit --allow-empty -m late && git rev-parse HEAD"
        deed = f"cd {tree.path} && {commit} >{note}"
    else:
        late = "late=$(git commit-tree -p b0 -m late main~1^{tree})"
        deed = f"{late} && git branch -f b0 $late && echo $late >{note}"
    story.prune(["update-ref", "worktree remove"], story.dice.randrange(3), deed)

    story.assert_nothing_is_lost(tips)
    raced = note.read_text().strip() if note.exists() else ""
    assert raced in desk.git("rev-list", "--all")
    if not raced:
        assert str(desk.root / "b0") not in desk.git("worktree", "list")
    assert not undo(desk.path).failed
    after = story.snapshot()
    assert {**after[0], "b0": tips["b0"]} == tips
    assert after[0]["b0"] in (tips["b0"], raced)
    assert (after[1], after[3]) == (settings, files)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_pruning_that_is_killed_can_be_undone(tmp_path, seed):
    story = Story(tmp_path, seed)
    before = story.snapshot()
    writes = ["update-ref", "worktree remove", "--remove-section", "push"]
    turn = story.dice.randrange(4 + 2 * len(story.trees))
    story.prune(writes, turn, "kill -9 $PPID $$")

    story.assert_nothing_is_lost(before[0])
    assert not undo(story.desk.path).failed
    assert story.snapshot() == before


def test_a_worktree_that_was_left_half_removed_is_made_whole(tmp_path):
    story = Story(tmp_path, seed=0)
    tree = story.trees.get("b0") or story.desk.worktree("b0")
    before = contents(tree.path)
    half = f"rm {tree.path}/.git {tree.path}/book.txt; kill -9 $PPID $$"
    assert story.prune([f"remove {tree.path}"], 0, half).returncode == -9
    assert not undo(story.desk.path).failed
    assert contents(tree.path) == before
