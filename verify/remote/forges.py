"""What differs between forges, in one table."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Forge(NamedTuple):
    """All but `name` and `review_ref` are patterns. A group is a request's number."""

    name: str
    pull_request_ref: str = ""  # where it keeps the head of request {}
    other_pull_request_refs: str = ""  # those that a number alone does not spell
    pull_request_page: str = ""  # what follows the repository's path in a request's URL
    landing_subject: str = ""  # how it names the request in the commit that it makes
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

# Azure spells one repository in three ways. Each becomes the first.
_AZURE_SPELLINGS = (
    r"(?:ssh\.)?dev\.azure\.\w+/(?P<org>[^/]+)/(?:(?P<project>[^/]+)/)?_git/",
    r"(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.\w+/v3/(?P<org>[^/]+)/(?P<project>[^/]+)/",
    r"(?P<org>[^./]+)\.visualstudio\.\w+/(?:defaultcollection/)?"
    r"(?:(?P<project>[^/]+)/)?_git/",
)
# People also fetch review refs to names like refs/remotes/origin/pr/5.
PULL_REQUEST_FOLDERS = ("pr", "mr", "pull", "merge-requests", "pull-requests")
_NUMBERED_REF = re.compile(
    rf"refs/(?:remotes/.+/)?(?:{'|'.join(PULL_REQUEST_FOLDERS)})/(\d{{1,9}})(?:/head|/from)?"
)
_MENTION = re.compile(
    r"(?:[#!]|GH-|/(?:pulls?|merge_requests|pull-requests)/)(\d{1,9})\b"
)


def any_forges(column: str) -> str:
    """A pattern that matches what any forge has in this column of the table."""
    patterns = dict.fromkeys(getattr(forge, column) for forge in FORGES)
    return "|".join(f"(?:{pattern})" for pattern in patterns if pattern)


def numbers_in(column: str, text: str) -> Iterator[int]:
    for found in re.finditer(any_forges(column), text):
        yield int(next(filter(None, found.groups()))[:18])


def pull_request_refs(number: int) -> list[str]:
    forms = dict.fromkeys(forge.pull_request_ref for forge in FORGES)
    return [form.format(number) for form in forms if form]


def pull_request_number(ref: str) -> int | None:
    """Of a review ref, or of a copy of one."""
    found = _NUMBERED_REF.fullmatch(ref)
    return int(found[1]) if found else None


def is_pull_request_ref(ref: str) -> bool:
    """Given a ref's name on the remote itself."""
    if number := pull_request_number(ref):
        return ref in pull_request_refs(number)
    return bool(re.fullmatch(any_forges("other_pull_request_refs"), ref))


def pull_requests_in_message(subject: str, body: str) -> list[int]:
    """The numbers that may be a landing's request, the likeliest first."""
    by_the_forge = list(numbers_in("landing_subject", subject))[::-1]
    mentions = _MENTION.findall(subject)[::-1]
    if not by_the_forge:
        mentions += _MENTION.findall(body)[::-1]
    return list(dict.fromkeys([*by_the_forge, *map(int, mentions)]))[:3]


def usual_spelling(host: str, path: str) -> tuple[str, str]:
    """Of a repository's host and path, given in lower case."""
    for spelling in _AZURE_SPELLINGS:
        if found := re.fullmatch(f"{spelling}(?P<name>[^/]+)", f"{host}/{path}"):
            project = found["project"] or found["name"]
            return "dev.azure.com", f"{found['org']}/{project}/{found['name']}"
    return host, path
