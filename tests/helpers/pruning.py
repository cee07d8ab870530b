"""A clone with branches in every state, for the tests of the audit and of pruning."""

from kit import Repository, run

from landed.orchestrator.prune import planning, restoring
from landed.orchestrator.prune.options import PruneOptions
from landed.orchestrator.prune.removal import carry_out
from landed.verify.support.tally import Tally

undo = restoring.undo


def plan(path, **choices):
    return planning.plan_pruning(path, PruneOptions(**choices), Tally())


def prune(path, **choices):
    return carry_out(plan(path, **choices))


def worked_in(tree):
    """As if the branch's last commit had been made in this worktree."""
    tip = tree.id()
    tree.git("update-ref", "HEAD", "HEAD^")
    tree.git("update-ref", "-m", "commit: the work", "HEAD", tip)
    return tree


class Desk(Repository):
    def __init__(self, root):
        self.root = root
        first = Repository.start(root / "first")
        self.forge = first.clone(root / "forge.git", "--bare")
        super().__init__(self.forge.clone(root / "desk").path)
        (self.path / ".git/info/exclude").write_text("cache/\n")

    def branch(self, name, state):
        """A branch with one commit, in this state. Returns its tip."""
        self.git("switch", "-q", "-c", name)
        tip = self.commit({f"{name}.txt": f"{name} {state}\n"})
        self.git("switch", "-q", "main")
        if state in ("landed", "reverted"):
            self.squash(name)
        if state == "reverted":
            self.git("revert", "--no-edit", "HEAD")
        if state in ("pushed", "landed", "reverted"):
            self.git("push", "-q", "-u", "origin", "main", name)
        if state == "dropped":
            self.landed("drop", name, "--reason", "a dead end")
        return tip

    def worktree(self, branch, *flags, at=None):
        path = at or self.root / branch.replace("/", "-")
        self.git("worktree", "add", "-q", *flags, path, branch)
        return worked_in(Repository(path))

    def branches(self):
        listed = self.git("branch", "--format=%(refname:short) %(objectname)")
        return dict(line.split() for line in listed.splitlines())

    def settings(self):
        return sorted(self.git("config", "--local", "--list").splitlines())

    def landed(self, *words, **env):
        return run("landed", *words, cwd=self.path, **env)
