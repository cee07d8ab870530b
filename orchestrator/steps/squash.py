"""Making one commit of the rebased work in staging, for `squash = true`.

The branch moves to that commit after the push, and its reflog keeps the others.
"""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.staging.checkout import StagingCheckout
from landed.verify.git.message import rebase_identity
from landed.verify.git.run import Git, Oid
from landed.verify.git.store import Store
from landed.verify.records.claims import STAMP, is_stamp
from landed.verify.remedies.reapplying import PREPARATION
from landed.verify.remote.remote import Remote

_CO_AUTHOR = re.compile(r"\nCo-authored-by:[ \t]*(.*?) *<(.+)>[ \t]*$", re.I | re.M)


class _AuthoredMessage(NamedTuple):
    """The author, author date and message of one of the commits that are squashed."""

    name: str
    address: str
    date: str  # in git's raw format
    text: str


def squash(checkout: StagingCheckout, plan: PushPlan, tip: Oid, onto: Oid) -> Oid:
    """Commit the tip's tree right on `onto`, and return that commit.

    It has the first commit's author and subject, and is fetched into the original.
    """
    checkout.reset(tip)
    git = checkout.git.with_config("i18n.commitEncoding=UTF-8")
    messages = [_read_message(git, each) for each in _work_commits(plan, tip, onto)]
    first = messages[0]
    git = git.with_env(
        GIT_AUTHOR_NAME=first.name,
        GIT_AUTHOR_EMAIL=first.address,
        GIT_AUTHOR_DATE=f"@{first.date}",
    )
    git("reset", "-q", "--soft", onto)
    flags = ("-q", "--allow-empty", "--allow-empty-message", "--file=-")
    git("commit", *flags, stdin=os.fsencode(_join_messages(messages)))
    squashed = checkout.head()
    Remote(checkout.original, str(checkout.path)).fetch(squashed)
    return squashed


def _work_commits(plan: PushPlan, tip: Oid, onto: Oid) -> list[Oid]:
    """List the commits whose messages and authors the squash takes, oldest first.

    Stamps, merges and what has landed before say nothing of this work. If that leaves
    none, the work is the edits of a merge.
    """
    store = plan.store
    commits = store.commits(tip, [onto, *plan.left_behind], "--no-merges")
    work = [each for each in commits if not is_stamp(store, each)]
    described = [each for each in work if _says_what_it_does(store, each)] or work
    if described:
        # A commit with no message has no subject to give, so it goes last.
        return sorted(described, key=lambda each: not rebase_identity(store, each)[1])
    return store.commits(tip, [onto], "--merges")[:1] or [tip]


def _says_what_it_does(store: Store, commit: Oid) -> bool:
    """Return False for a subject of ours that would misdescribe the squashed work.

    Those are the first step of `landed restore`, and a stamp that was amended.
    """
    return not store.commit(commit).subject.startswith((PREPARATION, STAMP))


def _read_message(git: Git, commit: Oid) -> _AuthoredMessage:
    """Return a commit's author and message, as they are written there."""
    flags = ("-1", "--no-show-signature", "--encoding=UTF-8", "--date=raw")
    shown = git("log", *flags, "--format=%an%x00%ae%x00%ad%x00%B", commit, "--")
    return _AuthoredMessage(*shown.split("\0", 3))


def _join_messages(messages: Sequence[_AuthoredMessage]) -> str:
    """Return the messages as one, ending in a `Co-authored-by` for each other author.

    Such lines in the messages move to the end too, since forges look only there.
    """
    paragraphs = []
    authors: dict[str, str] = {}  # by their addresses in lower case
    for message in messages:
        credited = [(message.name, message.address), *_CO_AUTHOR.findall(message.text)]
        for name, address in credited:
            authors.setdefault(address.lower(), f"{name} <{address}>")
        paragraphs.append(_CO_AUTHOR.sub("", message.text).strip("\n"))
    _, *others = authors.values()
    paragraphs.append("\n".join(f"Co-authored-by: {author}" for author in others))
    return "\n\n".join(filter(None, paragraphs)) + "\n"
