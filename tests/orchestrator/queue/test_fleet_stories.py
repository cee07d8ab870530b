"""Seeded fleets of closes that run at once, with every kind of mishap among them.

FLEETS=300 runs that many. FIRST_FLEET is the seed to begin with.
"""

import json
import multiprocessing
import os
import random

import pytest
from fleets import Fleet
from killed_close import close_and_die
from kit import page

FIRST = int(os.environ.get("FIRST_FLEET", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("FLEETS", "2")))
REPOS = ("billing", "ledger", "stock")
RIVALS = {"salt": "sugar", "sugar": "salt", "left": "right", "right": "left"}
CASTS = (
    *(["one", "two"], ["bug"], ["secret"], ["quitter"]),
    *(["salt", "sugar"], ["left", "right"]),
    *(["editor", "amender"], ["committer", "switcher"]),
)
# What these users do in their checkout during somebody's tests.
TYPING = "echo 'an hour of typing' > {name}-notes.txt"
BUSY = {
    "editor": TYPING,
    "committer": f"{TYPING}; git add -A; git commit -qm Notes",
    "amender": f"{TYPING}; git add -A; git commit -q --amend --no-edit",
    "switcher": "git switch -q --detach main",
}


def assemble(root, pick):
    """A member's name says what is wrong with it, which is so in one of its repos."""
    names = REPOS[: pick.choice([1, 1, 2, 2, 3])]
    fleet = Fleet(root, names, pick.choice([1, 2, 8, 8]), worktrees=pick.random() < 0.3)
    usual, disputed = pick.sample(names, len(names)), pick.choice(names)
    members = []
    for name in ["good", *(name for cast in pick.sample(CASTS, 2) for name in cast)]:
        repos = usual
        if pick.random() < 0.5:
            repos = pick.sample(names, pick.randint(1, len(names)))
        members.append(
            member := fleet.member(name, list(dict.fromkeys([*repos, disputed])))
        )
        if name in ("left", "right"):
            member.clone[disputed].commit({"book.txt": page({5: name})}, f"Edit {name}")
        if name in BUSY:
            deed = BUSY[name].format(name=name)
            fleet.during_the_next_tests(f"cd {member.clone[disputed].path} && {deed}")
    if pick.random() < 0.3:
        fleet.during_the_next_tests('rm -rf "$HOME/.cache/landed/staging-1"')
    for _ in range(pick.choice([0, 0, 1, 2])):
        fleet.outsider_pushes(pick.choice(names))
    return fleet, pick.sample(members, len(members))


def agent(member, fatal, scratch):
    """Its first call may be killed. The next has to end within the time for a turn."""
    scratch.mkdir()
    if fatal:
        close_and_die(member.path, ["mode=sync"], fatal, scratch)
    words = (
        ["abandon=not wanted"]
        if member.name == "quitter"
        else ["mode=sync", "wait=240"]
    )
    (scratch / "answer").write_text(json.dumps(member.close(*words)))


def assert_busy_user_can_land_it_all(member, fleet):
    """Whatever they did meanwhile is still there, and lands once it is committed."""
    for clone in member.clone.values():
        if clone.git("status", "--porcelain"):
            clone.commit()
    answer = member.close("mode=sync")
    assert answer["ACTION"] == "complete", answer
    remotes = [fleet.remote[repo] for repo in member.clone]
    assert all(remote.read(f"{member.name}.txt") for remote in remotes)
    if member.name != "switcher":
        notes = (remote.read(f"{member.name}-notes.txt") for remote in remotes)
        assert "an hour of typing\n" in notes


def assert_is_true(answer, member, fleet):
    name, action = member.name, answer["ACTION"]
    said = {
        value.split()[0] for key, value in answer.items() if key.startswith("LANDED")
    }
    for repo in member.clone:
        times = fleet.remote[repo].subjects().count(f"Add {name}")
        assert times == (repo in said), (name, repo, answer)
    rival = f"{RIVALS.get(name)}.txt"
    has_lost = any(fleet.remote[repo].read(rival) for repo in member.clone)
    if name == "quitter":
        assert action == "abandoned", answer
    elif name == "secret":
        assert "pre-receive hook declined" in answer["FAILURE_1"], answer
    elif name == "bug" or (has_lost and action == "verify_recover"):
        assert "the required step tests" in answer["FAILURE_1"], answer
        assert name in ("bug", "salt", "sugar"), answer
    elif has_lost and action == "user_input":
        assert (answer["CONTEXT"], answer["CONFLICTS"]) == (
            "rebase_conflict",
            "book.txt",
        )
        assert name in ("left", "right"), answer
    else:
        assert (action, said) == ("complete", set(member.clone)), answer


@pytest.mark.parametrize("seed", SEEDS)
def test_every_close_ends_with_its_own_true_answer(tmp_path, seed):
    pick = random.Random(seed)
    fleet, members = assemble(tmp_path, pick)
    fleet.line_up(*(m for m in members if m.name == "quitter" or pick.random() < 0.7))
    agents = []
    for member in members:
        is_mortal = member.name != "quitter" and pick.random() < 0.5
        fatal = pick.randint(1, 80 * len(member.clone)) if is_mortal else 0
        print(f"STORY {member.name} in {list(member.clone)}, killed at {fatal}")
        details = (member, fatal, tmp_path / member.name)
        agents.append(
            multiprocessing.get_context("fork").Process(target=agent, args=details)
        )
        agents[-1].start()
    for each in agents:
        each.join()

    for member in members:
        answer = json.loads((tmp_path / member.name / "answer").read_text())
        if member.name in BUSY:
            assert_busy_user_can_land_it_all(member, fleet)
        else:
            assert_is_true(answer, member, fleet)
        for clone in member.clone.values():
            unlanded = clone.git("log", "--format=%s", member.name).split("\n")
            for other in members:
                if other is not member and f"Add {other.name}" in unlanded:
                    assert fleet.remote[clone.path.name].read(f"{other.name}.txt")
    fleet.assert_all_that_was_pushed_has_a_receipt()
