"""The commits that a push would publish, from one walk however many refs it has."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from landed.hooks.push.updates import Update
from landed.verify.git.run import Git, Oid, encode_lines
from landed.verify.records.claims import STAMP


class OutgoingCommit(NamedTuple):
    """The parents of a commit that is being pushed, and whether it is a stamp."""

    parents: list[Oid]
    is_stamp: bool  # readers go by the subject, and so do we


def list_commits(
    git: Git, tips: Iterable[Oid], known: Iterable[Oid], *flags: str
) -> dict[Oid, OutgoingCommit]:
    """Return the commits that `tips` reach and `known` do not, newest first.

    `flags` go to `git rev-list`.
    """
    revisions = encode_lines([*tips, *(f"^{commit}" for commit in known)])
    form = ("--no-commit-header", "--format=%H %P%x00%s")
    listed = git(
        "rev-list", *form, "--ignore-missing", "--stdin", *flags, stdin=revisions
    )
    commits = {}
    for line in filter(None, listed.split("\n")):
        ids, _, subject = line.partition("\0")
        commit, *parents = ids.split()
        commits[commit] = OutgoingCommit(parents, subject.startswith(STAMP))
    return commits


def stamps_among(commits: dict[Oid, OutgoingCommit]) -> list[Oid]:
    """List the ids of those commits whose subject is a closing stamp."""
    return [oid for oid, commit in commits.items() if commit.is_stamp]


class OutgoingCommits:
    """The commits that a push brings to its receiver, and the stamps among them.

    `known` are commits that the receiver has. `remote` names its tracking refs.
    """

    def __init__(
        self,
        git: Git,
        updates: Sequence[Update],
        known: Iterable[Oid] = (),
        remote: str | None = None,
    ) -> None:
        self._git = git
        tips = {update.new for update in updates if update.new}
        known = {*known, *(update.old for update in updates if update.old)}
        makes_refs = not all(update.old for update in updates)
        self.commits: dict[Oid, OutgoingCommit] = {}
        tracked_tips: dict[Oid, OutgoingCommit] = {}
        if tips and remote and makes_refs:
            # Tracking refs end the walk for a new ref. They are only claims, so its tip
            # is looked at regardless.
            not_tracked = ("--not", f"--remotes={remote}")
            self.commits = list_commits(git, tips, known, *not_tracked)
            if unseen := tips - self.commits.keys() - known:
                tracked_tips = list_commits(git, unseen, (), "--no-walk")
        elif tips:
            self.commits = list_commits(git, tips, known)
        self.stamps = stamps_among(self.commits | tracked_tips)

    def drops_commits(self, update: Update) -> bool:
        """Return whether the update deletes its ref, or is not a fast-forward."""
        if not (update.old and update.new):
            return bool(update.old)
        if self._leads_to(update.new, update.old):
            return False
        is_ancestor = ("merge-base", "--is-ancestor", update.old, update.new)
        return self._git.call(*is_ancestor, ok=(0, 1, 128)).returncode != 0

    def _leads_to(self, tip: Oid, ancestor: Oid) -> bool:
        """Return whether `tip` reaches `ancestor` through outgoing commits alone.

        It does in nearly every push, which spares a call of git.
        """
        seen, waiting = {tip}, [tip]
        while waiting and ancestor not in seen:
            if commit := self.commits.get(waiting.pop()):
                waiting += (parent for parent in commit.parents if parent not in seen)
                seen.update(commit.parents)
        return ancestor in seen
