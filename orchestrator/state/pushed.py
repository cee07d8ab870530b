"""The rebases that a close has set out to push.

The user's branch moves only after the push. These refs say where to, even if the close
was killed in between, or if another close pushed the work in its batch. They are in the
original, which all of those closes share:

    refs/landed/pushed-1/<close>/<tip>/<onto>  ->  that tip, rebased onto that commit

One is written only once the check before a push has passed. Whether the push arrived,
only the destination tells.
"""

from typing import NamedTuple

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState

_ROOT = "refs/landed/pushed-1/"  # the number is the version of this layout


class Rebased(NamedTuple):
    """A tip of the user's, and the commit that a close made by rebasing it."""

    tip: Oid
    onto: Oid
    commit: Oid


def ref_prefix(close: str) -> str:
    """Return the start of the names of these refs, for the close with this id."""
    return f"{_ROOT}{close}/"


def ref_name(close: str, rebased: Rebased) -> str:
    """Return the name of the ref that records a rebase, for the close with this id."""
    return f"{ref_prefix(close)}{rebased.tip}/{rebased.onto}"


def _read_refs(original: Repo, close: str) -> list[Rebased]:
    """List the rebases that an original's refs record for the close with this id."""
    found = []
    for name, commit in original.refs_with_prefix(ref_prefix(close)).items():
        tip, _, onto = name.partition("/")
        found.append(Rebased(tip, onto, commit))
    return found


def recorded_rebases(state: RepoState) -> list[Rebased]:
    """List the rebases that the repo's open close has set out to push."""
    record = state.slot.record
    return _read_refs(state.original, record.close) if record else []


def rebases_in_the_base(state: RepoState) -> list[Rebased]:
    """List the open close's rebases that the base has, at the last destination.

    The list is empty if that destination did not answer.
    """
    target = state.destination.places[-1].commit
    if not target:
        return []
    return [
        each
        for each in recorded_rebases(state)
        if state.store.reaches(target, each.commit)
    ]
