"""Which requests may have carried some work? Hints only order a search."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.message import Message
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.remote import forges
from landed.verify.replay.target import TargetFiles

# A hint past any of these limits is missed, and the plain no stands.
_PATHS = 50  # of the work, followed through the target's history
_TOUCHES = 300  # commits of the target, for each path
_COMPARED = 60  # of those, the likeliest, whose files are read
_LIKELY = 5  # commits that resemble the work
_GUESSES = 2  # commits that only touch its paths


def pull_requests_named(message: Message) -> list[int]:
    return forges.pull_requests_in_message(message.subject, message.body)


class Hint(NamedTuple):
    number: int
    landing: Oid  # the commit of the target that names it
    resembles: bool  # that commit does some of what the work does


def hints(
    line: FirstParentHistory,
    changes: Sequence[Change],
    own: Sequence[Message],
    floor: int,
) -> list[Hint]:
    """The requests named by commits after `floor` that touch the work's paths."""
    changes = changes[:_PATHS]
    target, touches = TargetFiles(line, floor), defaultdict(list)
    for change in changes:
        for at in islice(target.turns(change.path, floor), 1, _TOUCHES + 1):
            touches[at].append(change)
    commits = {at: commit for at in touches if (commit := line[at])}
    messages = {at: Message.of(line.store, commit) for at, commit in commits.items()}
    authors = {message.author for message in own}
    subjects = tuple(message.subject for message in own if message.subject)
    began = min((message.written for message in own), default=0)

    def has_own_subject(at: int) -> bool:
        return messages[at].subject.startswith(subjects)

    def likelihood(at: int) -> tuple[float, int]:
        message = messages[at]
        signs = (has_own_subject(at), message.author in authors)
        in_time = message.committed >= began
        return len(touches[at]) / len(changes) + sum(signs) / 2 + in_time, -at

    def resembles(at: int) -> bool:
        shares = line.merger.facts.shares
        return any(shares(target.edit(c.path, at), c) for c in touches[at])

    numbered = (at for at, message in messages.items() if pull_requests_named(message))
    ranked = sorted(numbered, key=likelihood, reverse=True)[:_COMPARED]
    likely = list(islice(filter(resembles, ranked), _LIKELY))
    guesses = [at for at in ranked if at not in likely][:_GUESSES]
    return [
        Hint(number, commits[at], at in likely)
        for at in likely + guesses
        for number in pull_requests_named(messages[at])
    ]
