"""What to do instead of a push that pre-push has refused."""

from typing import NamedTuple

from landed.hooks.push.rules import is_named_after
from landed.hooks.push.updates import Push, Update
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.remote.pushing import LEASE, push_argv
from landed.verify.support.remedy import Command, Remedy, argv, discards, local


class _Copy(NamedTuple):
    """A local branch at the tip of the remote's, once `fetch` has run."""

    name: str
    fetch: tuple[Command, ...] = ()

    @classmethod
    def of(cls, push: Push, branch: str, tip: Oid) -> "_Copy":
        repo = push.repo
        for name, commit in repo.branches.items():
            if commit == tip and is_named_after(name, branch):
                return cls(name)
        name = repo.free_branch_name(branch)
        refspec = f"{HEADS}{branch}:{HEADS}{name}"
        return cls(name, (push.receiver().fetch_argv(refspec),))

    def then(self, advice: str) -> Remedy:
        if not self.fetch:
            return Remedy(advice)
        return local(f"make the local branch {self.name}, then {advice}", *self.fetch)


def instead_of_deleting(push: Push, branch: str, old: Oid) -> list[Remedy]:
    copy = _Copy.of(push, branch, old)
    words = ("--repo", push.repo.path, "--reason", "not needed", "--", copy.name)
    return [
        copy.then("land its work first, or leave it where it is"),
        discards("give it up", *copy.fetch, argv("landed", "drop", *words)),
    ]


def instead_of_forcing(push: Push, update: Update, is_line: bool) -> list[Remedy]:
    assert update.branch and update.old
    copy = _Copy.of(push, update.branch, update.old)
    integrate = copy.then(f"rebase onto {copy.name} or merge it, and push again")
    if is_line:
        return [integrate, Remedy("to undo a commit, revert it")]
    assert update.new
    forced = push_argv(push.receiver(), update.new, update.ref, lease=update.old)
    overrule = argv("env", f"{LEASE}={update.old}", *forced)
    says = f"discard them, keeping a copy as {copy.name}"
    return [integrate, discards(says, *copy.fetch, overrule)]
