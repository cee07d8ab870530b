"""What differs between forges, in one table.

To add a forge, add a row to `FORGES`. If it keeps the head of pull request 12 at
`refs/proposals/12/tip`, the row is:

    Forge("Example", pull_request_ref="refs/proposals/{}/tip")

Such refs are then fetched by number, and recognised on the remote and in local copies.
Nothing else has to change, as we never ask which forge a remote is: every row is tried.
Add `landing_subject` too if its commits name the number in a form of their own.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Forge(NamedTuple):
    """How one forge names pull requests and words its refusals. Leave out the unknown.

    The texts after `pull_request_ref` are regular expressions. In `pull_request_page`,
    `landing_subject` and `landing_body`, the one group that matches is the number.
    """

    name: str
    # Where it keeps a pull request's head: refs/<folder>/{}, and perhaps a /<suffix>.
    pull_request_ref: str = ""
    other_pull_request_refs: str = ""  # those that a number alone does not spell
    pull_request_page: str = ""  # what follows the repository's path in the page's URL
    landing_subject: str = ""  # how the commit that it makes names the pull request
    landing_body: str = ""  # or how a whole line of that commit's body does
    protected: str = ""  # what it says when a branch takes no direct push
    secret: str = ""  # what it says when the commits hold a credential
    too_large: str = ""  # what it says when a file or the push is past its limit
    ssh_port: int | None = None  # one that gives it away
    web_prefix: str = ""  # what the path has over HTTP, and lacks on that port


FORGES = (
    Forge(
        "GitHub",
        pull_request_ref="refs/pull/{}/head",
        pull_request_page=r"pull/(\d+)",
        landing_subject=r"\(#(\d+)\)|[Pp]ull request #(\d+)",
        protected="protected branch|rule violation",
        secret="cannot contain secrets|push protection",
        too_large="GH001",
    ),
    Forge(
        "Gitea and Forgejo",
        pull_request_ref="refs/pull/{}/head",
        pull_request_page=r"pulls/(\d+)",
        landing_subject=r"\(#(\d+)\)",
        protected="not allowed to push|permission denied for writing",
    ),
    Forge(
        "GitLab",
        pull_request_ref="refs/merge-requests/{}/head",
        pull_request_page=r"(?:-/)?merge_requests/(\d+)",
        landing_subject=r"\(!(\d+)\)",
        landing_body=r"See merge request \S*!(\d+)",
        protected="not allowed to (force )?push",
        secret="secrets? detected",
    ),
    Forge(
        "Bitbucket Data Center",
        pull_request_ref="refs/pull-requests/{}/from",
        pull_request_page=r"pull-requests/(\d+)",
        landing_subject=r"[Pp]ull request #(\d+)",
        protected="can only be modified through pull requests",
        ssh_port=7999,
        web_prefix=r"(.+/)?scm/",
    ),
    Forge(
        "Azure DevOps",
        other_pull_request_refs=r"refs/pull/\d+/merge",
        pull_request_page=r"pullrequest/(\d+)",
        landing_subject=r"^Merged PR (\d+):",
        protected="TF402455",
        secret="VS403654",
    ),
    Forge(
        "Gerrit",
        other_pull_request_refs=r"refs/(changes/\d+/\d+/\d+|for/.+)",
        protected="prohibited by Gerrit",
        ssh_port=29418,
        web_prefix=r"((r|gerrit)/)?(a/)?",
    ),
)


def _join_patterns(patterns: Iterable[str]) -> str:
    """Return a regular expression that matches any of these that is not empty."""
    return "|".join(f"(?:{each})" for each in dict.fromkeys(patterns) if each)


# Each of these matches what any forge has in one column of the table.
SAYS_PROTECTED = _join_patterns(forge.protected for forge in FORGES)
SAYS_SECRET = _join_patterns(forge.secret for forge in FORGES)
SAYS_TOO_LARGE = _join_patterns(forge.too_large for forge in FORGES)
PULL_REQUEST_PAGE = _join_patterns(forge.pull_request_page for forge in FORGES)
_LANDING_SUBJECT = _join_patterns(forge.landing_subject for forge in FORGES)
_LANDING_BODY = _join_patterns(forge.landing_body for forge in FORGES)
_OTHER_REF = _join_patterns(forge.other_pull_request_refs for forge in FORGES)

_REF_FORMS = [
    form for form in dict.fromkeys(forge.pull_request_ref for forge in FORGES) if form
]
# People also fetch pull request refs to names like refs/remotes/origin/pr/5.
PULL_REQUEST_FOLDERS = ("pr", "mr", *(form.split("/")[1] for form in _REF_FORMS))
_FOLDER = _join_patterns(map(re.escape, PULL_REQUEST_FOLDERS))
_SUFFIX = _join_patterns(re.escape(form.partition("{}")[2]) for form in _REF_FORMS)
_NUMBERED_REF = re.compile(
    rf"refs/(?:remotes/.+/)?(?:{_FOLDER})/(\d{{1,9}})(?:{_SUFFIX})?"
)

# Where a forge puts its `landing_subject`. Anywhere else, a person has written it.
_PLACES_IN_A_SUBJECT = (
    rf"^(?:Merge |Merged in \S+ \()?(?!\()(?:{_LANDING_SUBJECT})"
    r"(?: from | in |\)$|: |(?<=:) )",
    rf"(?=\()(?:{_LANDING_SUBJECT})$",
    rf"^Merge pull request '.*' (?:{_LANDING_SUBJECT}) from ",
)

# How people mention a pull request in a commit message.
_MENTION = re.compile(
    r"(?:[#!]|GH-|/(?:pulls?|merge_requests|pull-requests)/)(\d{1,9})\b"
)
_MOST_CANDIDATES = 3  # pull requests that are taken from one message
_MOST_DIGITS = 18  # of a number; Python refuses to convert very long ones

# Azure spells one repository in three ways. Each becomes the first.
_AZURE_SPELLINGS = (
    r"(?:ssh\.)?dev\.azure\.\w+/(?P<org>[^/]+)/(?:(?P<project>[^/]+)/)?_git/",
    r"(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.\w+/v3/(?P<org>[^/]+)/(?P<project>[^/]+)/",
    r"(?P<org>[^./]+)\.visualstudio\.\w+/(?:defaultcollection/)?"
    r"(?:(?P<project>[^/]+)/)?_git/",
)


def matched_number(match: re.Match[str]) -> int:
    """Return the pull request's number in a match of one of the table's patterns."""
    digits = next(group for group in match.groups() if group)
    return int(digits[:_MOST_DIGITS])


def pull_request_refs(number: int) -> list[str]:
    """List the refs under which any forge would keep this pull request's head."""
    return [form.format(number) for form in _REF_FORMS]


def pull_request_number(ref: str) -> int | None:
    """Return the number in a pull request ref or a local copy of one, or else None."""
    found = _NUMBERED_REF.fullmatch(ref)
    return int(found[1]) if found else None


def is_pull_request_ref(ref: str) -> bool:
    """Return whether a ref, named as on the remote itself, is a pull request's."""
    if number := pull_request_number(ref):
        return ref in pull_request_refs(number)
    return bool(re.fullmatch(_OTHER_REF, ref))


def pull_requests_in_message(subject: str, body: str) -> list[int]:
    """List up to three numbers that may be a commit's pull request, likeliest first."""
    by_the_forge = [matched_number(m) for m in re.finditer(_LANDING_SUBJECT, subject)]
    numbers = by_the_forge[::-1]
    numbers += map(int, reversed(_MENTION.findall(subject)))
    if not by_the_forge:
        numbers += map(int, reversed(_MENTION.findall(body)))
    return list(dict.fromkeys(numbers))[:_MOST_CANDIDATES]


def pull_request_of_landing(subject: str, body: str) -> int | None:
    """Return the number that a forge wrote into a commit's message, or else None.

    A mere mention, as in "Fix #12", does not count.
    """
    for pattern in _PLACES_IN_A_SUBJECT:
        if found := re.search(pattern, subject.strip()):
            return matched_number(found)
    for line in reversed(body.splitlines()):
        if found := re.fullmatch(_LANDING_BODY, line.strip()):
            return matched_number(found)
    return None


def usual_spelling(host: str, path: str) -> tuple[str, str]:
    """Return a repository's host and path, in the one spelling that is compared.

    Give both in lower case. Only Azure's are changed.
    """
    for spelling in _AZURE_SPELLINGS:
        if found := re.fullmatch(f"{spelling}(?P<name>[^/]+)", f"{host}/{path}"):
            project = found["project"] or found["name"]
            return "dev.azure.com", f"{found['org']}/{project}/{found['name']}"
    return host, path
