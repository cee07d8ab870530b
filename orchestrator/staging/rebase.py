"""Putting commits on a new base in staging, with `git rebase` or `git merge`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from landed.orchestrator.staging.checkout import StagingCheckout
from landed.verify.git import status
from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, GitFailed, Oid, summarise_output
from landed.verify.remote.remote import Remote
from landed.verify.support.programs import Completed

ANY_EXIT_STATUS = range(-64, 256)  # one below zero is the signal that killed git
# Spelled out, so that no setting of the user's can squash, stash or stop short.
_MERGE = ("merge", "--no-edit", "--ff", "--commit", "--no-squash", "--no-log")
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

    @property
    def is_merge(self) -> bool:
        """Whether `onto` is merged into the tip, in place of a rebase."""
        return bool(self.merge_message)

    def run(self, git: Git, *extra_arguments: str) -> Completed:
        """Run `git rebase` or `git merge`, and return its result even if it fails."""
        git = git.with_config(*_PLAIN_REBASE)
        if self.is_merge:
            flags = ["--no-verify", "--allow-unrelated-histories"]
            words = [*_MERGE, *flags, "-m", self.merge_message, self.onto]
        else:
            flags = ["--merge", "--no-verify"]
            words = ["rebase", *flags, "--onto", self.onto, self._upstream(git)]
        return git.call(*words, *extra_arguments, ok=ANY_EXIT_STATUS)

    def _upstream(self, git: Git) -> Oid:
        """Return the upstream for `git rebase`: a commit with all that is not replayed.

        Git takes only one, so a merge commit is written if there are several.
        """
        if not self.left_behind:
            return self.onto
        parents = [f"-p{commit}" for commit in (self.onto, *self.left_behind)]
        message = ("-m", "landed: the commits that a rebase leaves behind")
        return git("commit-tree", *parents, *message, f"{self.onto}^{{tree}}")


class Conflict(NamedTuple):
    """Where a rebase or a merge stopped at a conflict."""

    commit: Oid  # the one that could not be applied
    paths: list[str]  # those in conflict; git may list none
    written_paths: set[str]  # all that git wrote before it stopped


def stopped_at_a_conflict(done: Completed) -> bool:
    """Return whether git stopped at a conflict, and not at a failed write or signer."""
    return done.returncode == 1 and bool(re.search(rb"(?m)^CONFLICT ", done.stdout))


def as_git_error(done: Completed) -> GitFailed:
    """Return the error for a git command that failed, with the end of its output."""
    said = summarise_output(done.stdout[-400:] + done.stderr)
    return GitFailed(f"git {done.args[1]} failed: {said}", "mend what git reports")


def replay(checkout: StagingCheckout, job: RebaseJob) -> Oid | Conflict:
    """Rebase or merge in staging, and return the new tip or the conflict.

    The new tip is fetched into the original. After a conflict, git is aborted.
    """
    if job.is_merge:
        start, arguments = job.tip, []
    else:
        start, arguments = job.onto, [job.tip]
    checkout.reset(start)
    done = job.run(checkout.git, *arguments)
    has_refused = done.returncode and not Repo(checkout.path).unfinished_command()
    if has_refused and checkout.stop_converting_old_files():
        checkout.git("reset", "-q", "--hard")
        done = job.run(checkout.git, *arguments)

    verb = done.args[1]
    if stopped_at_a_conflict(done):
        conflict = _read_conflict(checkout.git, job)
        checkout.git(verb, "--abort")
        return conflict
    if done.returncode:
        checkout.git.call(verb, "--quit", ok=range(256))  # the next reset does the rest
        raise as_git_error(done)
    tip = checkout.head()
    Remote(checkout.original, str(checkout.path)).fetch(tip)
    return tip


def _read_conflict(git: Git, job: RebaseJob) -> Conflict:
    """Return the conflict at which this job has stopped in git's checkout."""
    changed = status.read(git)
    unmerged = [file.path for file in changed if file.unmerged]
    written = {file.path for file in changed}
    if job.is_merge:
        return Conflict(job.onto, unmerged, written)
    commit = git("rev-parse", "--verify", "REBASE_HEAD")
    flags = ("-z", "--name-only", "--no-renames", "--no-show-signature", "--format=")
    committed = git("log", *flags, f"{job.onto}..HEAD").split("\0")
    written.update(path for path in committed if path)
    return Conflict(commit, unmerged, written)
