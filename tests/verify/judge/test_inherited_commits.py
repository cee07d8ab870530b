"""Work is the branch's own: what an older merge left out under it is only a note."""

import pytest
from forge import Forge
from kit import page


def fix_on_stable(forge, bumper):
    """Main leaves stable's version out. A later fix goes to stable, and to main."""
    me, mate = forge.me, forge.mate
    forge.mate_pushes({"VERSION": "1.0\n"})
    me.git("pull", "-q")
    bumper.on("stable" if bumper is mate else "fix").commit({"VERSION": "1.0.1\n"})
    bumper.git("push", "-q", "origin", "HEAD:refs/heads/stable")
    mate.git("fetch", "-q")
    mate.on("main").git("merge", "-q", "-s", "ours", "origin/stable")
    if bumper is mate:
        me.git("fetch", "-q")
        me.git("switch", "-q", "--no-track", "-c", "fix", "origin/stable")
    forge.offer({"book.txt": page({5: "fixed"})}, "fix")
    mate.git("fetch", "-q")
    mate.on("stable").git("merge", "-q", "--no-ff", "origin/fix")
    mate.git("tag", "v1.0.2")
    mate.on("main").git("merge", "-q", "--no-ff", "stable")
    mate.git("push", "-q", "--tags", "origin", "main", "stable", ":fix")


@pytest.mark.parametrize("stable", ["is there", "is deleted"])
def test_a_fix_and_a_release_are_not_blamed_for_what_lies_under_them(tmp_path, stable):
    forge = Forge(tmp_path)
    fix_on_stable(forge, forge.mate)
    if stable == "is deleted":
        forge.remote.git("branch", "-D", "stable")
    for name in ("fix", "v1.0.2"):
        finding = forge.check(name)
        assert finding.verdict == "landed" and "VERSION" in finding.notes[0]
    assert forge.check("fix^^!").missing == ("VERSION",)


def test_a_commit_that_was_made_on_the_branch_is_never_excused(tmp_path):
    forge = Forge(tmp_path)
    fix_on_stable(forge, forge.me)
    assert forge.check("fix").missing == ("VERSION",)
