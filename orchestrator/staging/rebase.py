"""Putting commits on a new base in staging, with `git rebase` or `git merge`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from landed.orchestrator.staging.checkout import StagingCheckout
from landed.verify.git import status
from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, GitFailed, Oid, last_words
from landed.verify.remote.remote import Remote
from landed.verify.support.programs import Completed

# Spelled out, so that no setting of the user's can squash, stash or stop short.
MERGE = ("merge", "--no-edit", "--ff", "--commit", "--no-squash", "--no-log")
# With these, git would reorder the commits, or move the user's other branches.
_PLAIN_REBASE = (
    "rebase.autoSquash=false",
    "rebase.autoStash=false",
    "rebase.rebaseMerges=false",
    "rebase.updateRefs=false",
    "merge.autoStash=false",
    "submodule.recurse=false",
    "maintenance.auto=false",
)


class RebaseJob(NamedTuple):
    """What to put on a new base. The same git command does it in any checkout."""

    tip: Oid
    onto: Oid
    left_behind: Sequence[Oid] = ()  # these and their ancestors are not replayed
    merge_message: str = ""  # if given, `onto` is merged into the tip instead

    def run(self, git: Git, *more: str) -> Completed:
        """Run the command, with more arguments for it, and return however it ends."""
        git = git.with_config(*_PLAIN_REBASE)
        if self.merge_message:
            flags = ["--no-verify", "--allow-unrelated-histories"]
            words = [*MERGE, *flags, "-m", self.merge_message, self.onto]
        else:
            flags = ["--merge", "--no-verify"]
            words = ["rebase", *flags, "--onto", self.onto, self._upstream(git)]
        return git.call(*words, *more, ok=range(-64, 256))

    def _upstream(self, git: Git) -> Oid:
        """Return one commit that has all the commits which are not to be replayed."""
        if not self.left_behind:
            return self.onto
        parents = [f"-p{commit}" for commit in (self.onto, *self.left_behind)]
        message = ("-m", "landed: the commits that a rebase leaves behind")
        return git("commit-tree", *parents, *message, f"{self.onto}^{{tree}}")


class Conflict(NamedTuple):
    """Where a rebase or a merge stopped."""

    commit: Oid  # the one that could not be applied
    paths: list[str]  # those in conflict; git may list none
    written_paths: set[str]  # all that git wrote on its way there


def stopped_at_a_conflict(done: Completed) -> bool:
    """Return whether git stopped at a conflict, and not at a failed write or signer."""
    return done.returncode == 1 and bool(re.search(rb"(?m)^CONFLICT ", done.stdout))


def failure_of(done: Completed) -> GitFailed:
    said = last_words(done.stdout[-400:] + done.stderr)
    return GitFailed(f"git {done.args[1]} failed: {said}", "mend what git reports")


def replay(checkout: StagingCheckout, wanted: RebaseJob) -> Oid | Conflict:
    """Rebase or merge, and return the new tip, which the original then has."""
    start = wanted.tip if wanted.merge_message else wanted.onto
    more = [] if wanted.merge_message else [wanted.tip]
    checkout.reset(start)
    done = wanted.run(checkout.git, *more)
    has_refused = done.returncode and not Repo(checkout.path).unfinished()
    if has_refused and checkout.stop_converting_old_files():
        checkout.git("reset", "-q", "--hard")
        done = wanted.run(checkout.git, *more)

    verb = done.args[1]
    if stopped_at_a_conflict(done):
        conflict = _read_conflict(checkout.git, wanted)
        checkout.git(verb, "--abort")
        return conflict
    if done.returncode:
        checkout.git.call(verb, "--quit", ok=range(256))  # the next reset does the rest
        raise failure_of(done)
    tip = checkout.head()
    Remote(checkout.original, str(checkout.path)).fetch(tip)
    return tip


def _read_conflict(git: Git, wanted: RebaseJob) -> Conflict:
    changed = status.read(git)
    commit = wanted.onto
    written = {file.path for file in changed}
    if not wanted.merge_message:
        commit = git("rev-parse", "--verify", "REBASE_HEAD")
        flags = (
            "-z",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
            "--format=",
        )
        written |= set(git("log", *flags, f"{wanted.onto}..HEAD").split("\0")) - {""}
    return Conflict(commit, [file.path for file in changed if file.unmerged], written)
