"""Guessing which pull requests may have carried some work, to order a search."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from landed.verify.git.message import Message
from landed.verify.git.position import Position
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


class Hint(NamedTuple):
    """A pull request that may have carried the work."""

    number: int
    landing: Oid  # the commit of the target that names it
    resembles: bool  # that commit does some of what the work does


def find_hints(
    target: TargetFiles, changes: Sequence[Change], own_messages: Sequence[Message]
) -> list[Hint]:
    """List the pull requests named by the target's commits that touch the work's paths.

    Only those after its floor count. Up to `_LIKELY` that make some of the work's
    changes come first, the likeliest leading, and then up to `_GUESSES` others.
    `changes` and `own_messages` are those of the work.
    """
    changes = changes[:_PATHS]
    history, floor = target.history, target.floor
    touched: dict[Position, list[Change]] = defaultdict(list)
    for change in changes:
        # The first of these positions is the floor itself.
        for position in islice(
            target.version_positions(change.path, floor), 1, _TOUCHES + 1
        ):
            touched[position].append(change)
    commits = {
        position: commit for position in touched if (commit := history[position])
    }
    messages = {
        position: Message.read(history.store, commit)
        for position, commit in commits.items()
    }
    authors = {message.author for message in own_messages}
    subjects = tuple(message.subject for message in own_messages if message.subject)
    began = min((message.written for message in own_messages), default=0)

    def likelihood(position: Position) -> tuple[float, int]:
        """Return a sort key that is greater for a likelier, then an older, landing."""
        message = messages[position]
        share_of_paths = len(touched[position]) / len(changes)
        signs = message.subject.startswith(subjects) + (message.author in authors)
        is_late_enough = message.committed >= began
        return share_of_paths + signs / 2 + is_late_enough, -position

    def resembles(position: Position) -> bool:
        """Return whether the target's commit makes some part of the work's changes."""
        return any(
            history.merger.facts.may_make_part(
                target.edit(change.path, position), change
            )
            for change in touched[position]
        )

    numbers = {
        position: forges.pull_requests_in_message(message.subject, message.body)
        for position, message in messages.items()
    }
    numbered = [position for position in messages if numbers[position]]
    ranked = sorted(numbered, key=likelihood, reverse=True)[:_COMPARED]
    likely = list(islice(filter(resembles, ranked), _LIKELY))
    guesses = [position for position in ranked if position not in likely][:_GUESSES]
    return [
        Hint(number, commits[position], position in likely)
        for position in likely + guesses
        for number in numbers[position]
    ]
