"""Every command gives the same answer about the same generated work."""

import os
import random

import pytest
from forge import Forge
from kit import page
from pruning import plan
from pushing import hooks, refusal

from landed.verify import api
from landed.verify.audit.audit import AuditOptions, audit
from landed.verify.support.tally import Tally
from landed.verify.verification.where import where

SEEDS = range(int(os.environ.get("STORIES", "3")))
LINE = "release/1.x"
WAYS = ("local", "pushed", "squash", "merge", "fast-forward", "picks", "review")


def tell(forge, rng, number):
    """One branch's life. Returns its name, the line it has landed on, and its state."""
    me, mate, name = forge.me, forge.mate, f"work{number}"
    line, way = rng.choice(["main", "main", LINE]), rng.choice(WAYS)
    me.git("fetch", "-q")
    me.git("switch", "-q", "--no-track", "-c", name, f"origin/{line}")
    me.commit({f"{name}.txt": page({0: name})})
    if rng.random() < 0.5:
        me.commit({f"{name}.md": f"about {name}\n"})
    if way == "local":
        return name, None, "only_here"
    me.git("push", "-q", "origin", name)
    if way == "pushed":
        return name, None, "pushed"

    mate.git("fetch", "-q")
    head = f"origin/{name}"
    if way == "review":
        mate.git("switch", "-q", "--detach", head)
        head = mate.commit({f"{name}.txt": page({0: f"{name}, as reviewed"})})
        mate.git("push", "-q", "origin", f"{head}:refs/pull/{number}/head")
    mate.on(line)
    if way != "fast-forward":
        mate.commit({f"news{number}.txt": "news\n"})
    before = mate.id()
    if way in ("squash", "review"):
        mate.git("merge", "-q", "--squash", head)
        mate.commit(message=f"Take {name} (#{number})")
    elif way == "picks":
        mate.git("cherry-pick", f"..{head}")
    else:
        mate.git("merge", "-q", "--no-edit", head)
    later = rng.choice(["nothing", "nothing", "revert", "more work"])
    if later == "revert":
        mate.git("read-tree", "-u", "--reset", before)
        mate.commit(message=f"Revert {name}")
    mate.git("push", "-q", "origin", line)
    if later == "more work":
        me.commit({f"{name}.more": "more\n"})
        return name, None, "only_here"
    if later == "revert":
        return name, None, "reverted" if line == "main" else "pushed"
    return name, line, "landed"


@pytest.mark.parametrize("seed", SEEDS)
def test_all_commands_agree(tmp_path, seed):
    rng, forge = random.Random(seed), Forge(tmp_path)
    me = forge.me
    forge.mate_pushes({"VERSION": "1.0\n"}, LINE)
    told = [tell(forge, rng, number) for number in range(1, 6)]
    me.on("main")
    if rng.random() < 0.5:
        me.git("pull", "-q")
    hooks("install", me.path)

    rows = {row.branch: row for row in audit(me.path, AuditOptions(), Tally()).branches}
    pruned = {item.name for item in plan(me.path).items}
    for name, line, state in told:
        row, reach = rows[name], where(me.path, name, lambda _: None)
        on_lines = {each.branch: each.finding.verdict for each in reach.branches}
        assert (name, row.state) == (name, state)
        assert [each for each in on_lines if on_lines[each] == "landed"] == [
            *filter(None, [line])
        ]
        assert row.assessment.landed_on == (line if line == LINE else None)
        assert row.finding.verdict == on_lines[line or "main"]
        assert forge.check(name).verdict == on_lines["main"]
        assert forge.check(name, f"origin/{LINE}").verdict == on_lines[LINE]
        assert (name in pruned) == bool(line)
        assert api.verify(me.on(name).path).verified == (line == "main")
        if state != "only_here":
            on_the_line = ("merge-base", "--is-ancestor", name, LINE)
            is_kept = (
                state == "pushed" and not forge.remote.attempt(*on_the_line).returncode
            )
            assert bool(refusal(me, "--dry-run", f":{name}")) != bool(line or is_kept)
