"""The commits that a push would publish, from one walk however many refs it has."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from landed.hooks.push.updates import Update
from landed.verify.git.run import Git, Oid, as_input
from landed.verify.records.claims import STAMP


class OutgoingCommit(NamedTuple):
    parents: list[Oid]
    is_stamp: bool  # readers go by the subject, and so do we


def walk(
    git: Git, tips: Iterable[Oid], known: Iterable[Oid], *flags: str
) -> dict[Oid, OutgoingCommit]:
    """The commits of the tips that the known ones lack, newest first."""
    asked = as_input([*tips, *(f"^{commit}" for commit in known)])
    form = ("--no-commit-header", "--format=%H %P%x00%s")
    listed = git("rev-list", *form, "--ignore-missing", "--stdin", *flags, stdin=asked)
    commits = {}
    for line in filter(None, listed.split("\n")):
        ids, _, subject = line.partition("\0")
        commit, *parents = ids.split()
        commits[commit] = OutgoingCommit(parents, subject.startswith(STAMP))
    return commits


def stamps_among(commits: dict[Oid, OutgoingCommit]) -> list[Oid]:
    return [oid for oid, commit in commits.items() if commit.is_stamp]


class OutgoingCommits:
    """`known` are commits that the receiver has. `remote` names its tracking refs."""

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
        # Tracking refs bound the walk for a new ref. They are only claims, so its tip
        # is looked at regardless.
        bound = ("--not", f"--remotes={remote}") if remote and makes_refs else ()
        self.commits = walk(git, tips, known, *bound) if tips else {}
        unseen = tips - self.commits.keys() - known if bound else set()
        at_tips = walk(git, unseen, (), "--no-walk") if unseen else {}
        self.stamps = stamps_among(self.commits | at_tips)

    def drops_commits(self, update: Update) -> bool:
        """It deletes the ref, or forces it."""
        if not (update.old and update.new):
            return bool(update.old)
        if self._leads_to(update.new, update.old):
            return False
        question = ("merge-base", "--is-ancestor", update.old, update.new)
        return self._git.call(*question, ok=(0, 1, 128)).returncode != 0

    def _leads_to(self, tip: Oid, ancestor: Oid) -> bool:
        """Through outgoing commits alone, as it does in nearly every push."""
        seen, waiting = {tip}, [tip]
        while waiting and ancestor not in seen:
            if commit := self.commits.get(waiting.pop()):
                waiting += (parent for parent in commit.parents if parent not in seen)
                seen.update(commit.parents)
        return ancestor in seen
