"""Finding a pull request by the number in its landing, if the remote keeps no ref."""

from landed.verify.git.run import Oid
from landed.verify.judge.pull_request_names import NamedPullRequests
from landed.verify.judge.ranges import WorkNames
from landed.verify.judge.revisions import Revisions
from landed.verify.proof.finding import short_id
from landed.verify.releases import landings
from landed.verify.releases.long_lived_tips import usual_base_first
from landed.verify.remote import forges
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing


def landing_in_place_of(
    revisions: Revisions, names: WorkNames, name: str
) -> Oid | None:
    """Return the landing that stands for a pull request which has no ref, or None.

    It is taken from the first long-lived branch with a landing of that number. A
    backport keeps the number too, and so counts only if no branch has another. Raise if
    a branch has several.
    """
    if not names.is_pull_request(name):
        return None
    if _has_a_head(revisions, names, name, _parse_number(revisions, name)):
        return None
    while revisions.deepen():
        pass
    return find_numbered_landing(revisions, name)


def find_numbered_landing(revisions: Revisions, name: str) -> Oid | None:
    """Return the landing whose message has this pull request's number, or None.

    A shallow clone is not deepened. Raise as `landing_in_place_of` does.
    """
    number = _parse_number(revisions, name)
    first_parents = ("--first-parent", "--exclude-first-parent-only")
    mentions = (*first_parents, "--fixed-strings", f"--grep={number}")
    backports = []
    searched: list[str] = []  # the history that branches share is read once
    for branch, tip in usual_base_first(revisions):
        listed = landings.read(revisions.store, *mentions, tip, *searched)
        searched.append(f"^{tip}")
        numbered = [each for each in listed if each.pull_request == number]
        found = [each.commit for each in numbered]
        if len(found) > 1:
            raise LandedError(
                f"{name} has no ref, and several landings on {branch} have its "
                f"number: {listing(map(short_id, found))}",
                f"name one of them, as in '{short_id(found[-1])}^!'",
            )
        if found and "(cherry picked from commit " not in numbered[0].body:
            return found[0]
        backports += found
    return next(iter(backports), None)


def _parse_number(revisions: Revisions, name: str) -> int:
    """Return the number in a name that is known to be a pull request's."""
    number = NamedPullRequests(revisions).parse_number(name)
    return int(name) if number is None else number


def _has_a_head(revisions: Revisions, names: WorkNames, name: str, number: int) -> bool:
    """Return whether the pull request's head exists. Raise if the remote is silent."""
    try:
        names.resolve(name)
    except LandedError:
        remote, refs = revisions.remote, forges.pull_request_refs(number)
        return bool(remote and remote.fetch_existing(revisions.store, refs))
    return True
