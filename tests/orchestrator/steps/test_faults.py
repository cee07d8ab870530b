"""A fault strikes a command that writes, and someone follows its first remedies unread.

FAULTS=2000 tells that many stories. FIRST_FAULT is the seed to begin with.
"""

import os
import random
import shutil

import faults
import pytest
from fault_scenes import SCENES

FIRST = int(os.environ.get("FIRST_FAULT", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("FAULTS", "10")))
# A move that is cut short where a folder becomes a file, a hidden edit in staging, and
# a branch that is locked while a rebase is taken back.
ALWAYS = (100, 135, 345)
ROUNDS = 6


class Stage:
    """A scene is built once, and each story gets a copy at the same path."""

    def __init__(self, folder, build, *details):
        self.world, self.pristine = folder / "world", folder / "pristine"
        self.props = folder / "props"
        self.scene = build(self.world, *details)
        shutil.copytree(self.world, self.pristine, symlinks=True)
        self.counts = {}

    def reset(self):
        shutil.rmtree(self.world)
        shutil.rmtree(self.props, ignore_errors=True)
        shutil.copytree(self.pristine, self.world, symlinks=True)
        # The copies have other times than the index knows.
        for repo in self.scene.repos:
            repo.git("update-index", "-q", "--unmerged", "--refresh")

    def count(self, site):
        """How often the command comes there when nothing goes wrong."""
        if site not in self.counts:
            self.counts[site] = faults.count(self.scene, self.props, site)
            self.reset()
        return self.counts[site]


@pytest.fixture(scope="module")
def stages():
    return {}


@pytest.mark.parametrize("seed", sorted({*SEEDS, *ALWAYS}))
def test_no_byte_is_lost_and_the_command_ends_once_the_fault_is_gone(
    tmp_path_factory, stages, seed
):
    pick = random.Random(seed)
    chosen = pick.choice(SCENES)
    if chosen not in stages:
        stages[chosen] = Stage(tmp_path_factory.mktemp("stage"), *chosen)
    stage = stages[chosen]
    stage.reset()
    scene = stage.scene
    fault = faults.choose(pick, scene, stage.props, stage.count)
    print(f"STORY {chosen[0].__name__} {chosen[1:]}: {fault}")

    saved = fault.strike()
    if fault.lasts():
        scene.carry_on(saved)
    fault.mend()
    assert any(scene.carry_on(saved) for _ in range(ROUNDS)), "it never ends"
    scene.assert_is_done(saved)
    if saved:
        scene.assert_is_kept(saved)
