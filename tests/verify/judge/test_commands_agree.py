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
RELEASE = "release/1.x"
FATES = ("local", "pushed", "squash", "merge", "fast-forward", "picks", "pull request")


def tell(forge, rng, number):
    """One branch's life. Returns its name, where it has landed, and its state."""
    me, mate, name = forge.me, forge.mate, f"work{number}"
    base, fate = rng.choice(["main", "main", RELEASE]), rng.choice(FATES)
    me.git("fetch", "-q")
    me.git("switch", "-q", "--no-track", "-c", name, f"origin/{base}")
    me.commit({f"{name}.txt": page({0: name})})
    if rng.random() < 0.5:
        me.commit({f"{name}.md": f"about {name}\n"})
    if fate == "local":
        return name, None, "only_here"
    me.git("push", "-q", "origin", name)
    if fate == "pushed":
        return name, None, "pushed"

    mate.git("fetch", "-q")
    head = f"origin/{name}"
    if fate == "pull request":
        mate.git("switch", "-q", "--detach", head)
        head = mate.commit({f"{name}.txt": page({0: f"{name}, as reviewed"})})
        mate.git("push", "-q", "origin", f"{head}:refs/pull/{number}/head")
    mate.on(base)
    if fate != "fast-forward":
        mate.commit({f"news{number}.txt": "news\n"})
    before = mate.id()
    if fate in ("squash", "pull request"):
        mate.git("merge", "-q", "--squash", head)
        mate.commit(message=f"Take {name} (#{number})")
    elif fate == "picks":
        mate.git("cherry-pick", f"..{head}")
    else:
        mate.git("merge", "-q", "--no-edit", head)
    later = rng.choice(["nothing", "nothing", "revert", "more work"])
    if later == "revert":
        mate.git("read-tree", "-u", "--reset", before)
        mate.commit(message=f"Revert {name}")
    mate.git("push", "-q", "origin", base)
    if later == "more work":
        me.commit({f"{name}.more": "more\n"})
        return name, None, "only_here"
    if later == "revert":
        return name, None, "reverted" if base == "main" else "pushed"
    return name, base, "landed"


@pytest.mark.parametrize("seed", SEEDS)
def test_all_commands_agree(tmp_path, seed):
    rng, forge = random.Random(seed), Forge(tmp_path)
    me = forge.me
    forge.mate_pushes({"VERSION": "1.0\n"}, RELEASE)
    told = [tell(forge, rng, number) for number in range(1, 6)]
    me.on("main")
    if rng.random() < 0.5:
        me.git("pull", "-q")
    hooks("install", me.path)

    rows = {row.branch: row for row in audit(me.path, AuditOptions(), Tally()).branches}
    pruned = {item.name for item in plan(me.path).items}
    for name, base, state in told:
        row, reach = rows[name], where(me.path, name, lambda _: None)
        verdicts = {each.branch: each.finding.verdict for each in reach.branches}
        assert (name, row.state) == (name, state)
        assert [each for each in verdicts if verdicts[each] == "landed"] == [
            *filter(None, [base])
        ]
        assert row.assessment.landed_on == (base if base == RELEASE else None)
        assert row.finding.verdict == verdicts[base or "main"]
        assert forge.check(name).verdict == verdicts["main"]
        assert forge.check(name, f"origin/{RELEASE}").verdict == verdicts[RELEASE]
        assert (name in pruned) == bool(base)
        assert api.verify(me.on(name).path).verified == (base == "main")
        if state != "only_here":
            on_the_release = ("merge-base", "--is-ancestor", name, RELEASE)
            is_kept = (
                state == "pushed"
                and not forge.remote.attempt(*on_the_release).returncode
            )
            assert bool(refusal(me, "--dry-run", f":{name}")) != bool(base or is_kept)
