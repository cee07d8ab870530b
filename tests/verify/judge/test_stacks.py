"""A stack whose lower part has landed, and the remedy that puts it back on the base."""

import os
import random
from itertools import pairwise

import pytest
from forge import Forge
from kit import Repository, Site, follow, page, run

SEEDS = range(int(os.environ.get("STORIES", "8")))


def restacks(finding):
    return [r for r in finding.remedies if r.commands and "restack" in r.commands[0]]


def own_subjects(repo, below, branch):
    return repo.git("log", "--format=%s", f"{below}..{branch}").splitlines()


def build(me, rng):
    """Each branch rewrites a line of the one below it. Returns their own subjects."""
    subjects = {}
    for name in (f"part{number}" for number in range(rng.randint(2, 5))):
        me.on(name).commit({"book.txt": page({5: name})}, f"{name} edits")
        subjects[name] = [f"{name} edits"]
        for more in range(rng.randint(0, 2)):
            me.commit({f"{name}/{more}.txt": f"{name} {more}\n"}, f"{name} adds {more}")
            subjects[name].insert(0, f"{name} adds {more}")
    me.git("push", "-q", "origin", *subjects)
    return subjects


def land(forge, rng, names):
    """Returns whether every one of them was merged with its commits."""
    mate, all_merged = forge.mate, True
    mate.git("fetch", "-q")
    for below, name in pairwise([mate.id(), *(f"origin/{name}" for name in names)]):
        mate.commit({"news.txt": mate.id()})
        method = rng.choice(["squash", "squash", "rebase", *["merge"] * all_merged])
        all_merged &= method == "merge"
        if method == "merge":
            mate.git("merge", "-q", "--no-edit", name)
        elif method == "rebase":
            mate.git("cherry-pick", f"{below}..{name}")
        else:
            mate.git("cherry-pick", "-n", f"{below}..{name}")
            mate.commit(message=f"Take {name}")
    mate.git("push", "-q", "origin", "main")
    return all_merged


@pytest.mark.parametrize("seed", SEEDS)
def test_restacking_unread_loses_nothing_and_publishes_nothing(tmp_path, seed):
    rng, forge = random.Random(seed), Forge(tmp_path)
    me = forge.me
    subjects = build(me, rng)
    names = list(subjects)
    cut = rng.randrange(1, len(names))
    lower, upper = names[:cut], names[cut:]
    all_merged = land(forge, rng, lower)
    me.on(rng.choice(["main", *upper]))
    if rng.random() < 0.3:
        me.git("branch", "-D", *lower)
    if rng.random() < 0.5:
        me.git("fetch", "-q")
    checkouts = [me]
    for name in upper:
        if rng.random() < 0.4 and name != me.git("branch", "--show-current"):
            me.git("worktree", "add", "-q", tmp_path / name, name)
            checkouts.append(Repository(tmp_path / name))
    for checkout in checkouts:
        checkout.write({"readme.txt": "edited\n", "draft.txt": "draft\n"})
    published, before = forge.remote.git("for-each-ref"), {n: me.id(n) for n in upper}

    first = rng.choice(upper)
    for asked in dict.fromkeys([first, upper[-1]]):
        offered = restacks(forge.check(asked))
        assert bool(offered) != all_merged
        if offered:
            remedy = offered[0]
            assert remedy.effect == "local"
            assert lower[-1] in remedy.says or asked != first
            follow(str(remedy))

    assert forge.remote.git("for-each-ref") == published
    base = forge.remote.id(lower[-1] if all_merged else "main")
    for below, name in pairwise([base, *upper]):
        assert own_subjects(me, below, name) == subjects[name]
        assert own_subjects(me, name, below) == []
        assert me.git("diff", "--name-only", before[name], name, "--") in (
            "",
            "news.txt",
        )
    for checkout in checkouts:
        assert checkout.git("status", "--porcelain") == "M readme.txt\n?? draft.txt"
    assert not restacks(forge.check(upper[-1]))


@pytest.fixture
def forge(tmp_path):
    """api, cli and docs, each on the one before. api has been squashed."""
    forge = Forge(tmp_path)
    forge.offer({"api.txt": page()}, "api")
    forge.offer({"api.txt": page({5: "verbose"}), "cli.txt": "cli\n"}, "cli")
    forge.offer({"docs.txt": "docs\n"}, "docs")
    forge.mate_pushes({"news.txt": "news\n"})
    return forge


def test_the_restack_comes_first_if_a_close_would_land_other_branches(forge):
    forge.merge(1, "api")
    top, middle = forge.check("docs"), forge.check("cli")
    assert top.remedies[0] == restacks(top)[0]
    assert top.notes == ("it lies on api, which has landed",)
    assert middle.remedies[1].effect == "publishes"  # after advice, as it is pushed
    assert [r.says.split(" on ")[0] for r in restacks(middle)] == [
        "put cli",
        "put cli, docs",
    ]
    assert "landed restack" in forge.landed("check", "cli").stdout


def test_a_bottom_that_was_edited_after_the_fork_is_left_out_too(forge):
    forge.offer({"api.txt": page({30: "as reviewed"})}, "api")
    forge.mate.git("fetch", "-q")
    forge.mate.squash("origin/api")
    forge.mate.git("push", "-q")
    follow(forge.check("docs").cure)
    assert forge.me.id("docs~2") == forge.remote.id("main")
    assert forge.me.read("api.txt", "docs") == page({5: "verbose", 30: "as reviewed"})


def test_a_fork_that_landed_without_my_commit_does_not_take_it_from_me(tmp_path):
    forge = Forge(tmp_path)
    forge.offer({"mine.txt": "mine\n"})
    forge.offer({"mine.txt": None, "theirs.txt": "theirs\n"}, "experiment")
    forge.offer({"more.txt": "more\n"})
    forge.mate.git("fetch", "-q")
    forge.mate.squash("origin/experiment")
    forge.mate.git("push", "-q")
    assert not restacks(forge.check())


@pytest.mark.parametrize("obstacle", ["conflict", "file in the way", "edited merge"])
def test_no_branch_moves_unless_all_can(forge, obstacle):
    me = forge.me
    forge.merge(1, "api")
    if obstacle == "conflict":
        forge.mate_pushes({"docs.txt": "other docs\n"})
    elif obstacle == "file in the way":
        me.write({"news.txt": "my own\n"})
    else:
        me.on("side").commit({"side.txt": "side\n"})
        me.on("docs").git("merge", "-q", "--no-ff", "--no-commit", "side")
        me.commit({"slipped-in.txt": "only in the merge\n"})
    before = me.git("for-each-ref", "refs/heads")
    done = run("sh", "-c", forge.check("docs").cure)
    assert done.returncode == 3 and "cure" in done.stderr
    assert me.git("for-each-ref", "refs/heads") == before


def test_closing_the_middle_offers_to_restack_the_top_and_never_to_drop_it(forge):
    forge.merge(1, "api")
    forge.remote.git("branch", "-D", "docs")  # or it would be safe, and not named
    site = Site(forge.me.on("cli").path)
    assert site.finish()["ACTION"] == "complete"
    (top,) = [check for check in site.verify().checks if "docs" in check.detail]
    assert "landed drop" not in str(top.remedies)
    follow(top.cure)
    assert own_subjects(forge.me, forge.remote.id("main"), "docs") == [
        "change ['docs.txt']"
    ]


@pytest.mark.parametrize("name", ["cli", "docs"])
def test_after_a_conflict_is_settled_by_hand_the_same_command_goes_on(forge, name):
    me = forge.me.on("top")
    me.commit({"top.txt": "top\n"})
    forge.merge(1, "api")
    forge.mate_pushes({f"{name}.txt": "somebody else's\n"})
    remedy = forge.check("top").cure
    by_hand = run("sh", "-c", remedy).stderr.partition("; cure: ")[2]
    assert "CONFLICT" in run("sh", "-c", by_hand).stdout
    me.write({f"{name}.txt": "settled\n"})
    me.git("add", "-A")
    me.git("rebase", "--continue")
    follow(remedy)
    lower = [me.id("docs"), me.id("cli"), forge.remote.id("main")]
    assert [me.id(f"top~{depth}") for depth in (1, 2, 3)] == lower
    assert me.read(f"{name}.txt", "top") == "settled\n"
