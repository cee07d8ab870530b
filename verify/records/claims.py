"""Reading what people and tools say has landed: stamps and `.landed`.

None of it is evidence. A stamp is an empty commit that marks a branch as closed.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from landed.verify.git.run import Oid
from landed.verify.support.text import read_text, strip_comment

if TYPE_CHECKING:  # pre-push imports this module, and should not pay for the store
    from landed.verify.git.store import Store

STAMP = "chore: branch closed"
MARKER = ".landed"
_HEX = re.compile(r"[0-9a-f]{7,64}")
_COMMENTS_AND_FENCES = ("```", "//", ";")
_NOT_REPOS = {"branch", "timestamp", "issue", "issues", "failed", "format", "date"}


class Claim(NamedTuple):
    """Somebody's statement that a repo's work landed as a certain commit."""

    repo: str | None  # None: whichever repo has the commit
    sha: str | None  # None: the repo is said to have landed, with no usable commit
    source: str  # where it is said, for messages


class Marker(NamedTuple):
    """What a `.landed` file says: its branch, and the landings that it claims."""

    branch: str | None = None
    claims: tuple[Claim, ...] = ()
    syntax_error: str = ""  # the first line that could not be read, as a message


def is_stamp(store: "Store", commit: Oid) -> bool:
    """Return whether a commit is empty, and its subject says "branch closed"."""
    return store.commit(commit).subject.startswith(STAMP) and store.is_empty(commit)


def skip_stamps(store: "Store", commit: Oid) -> Oid:
    """Return the nearest commit, from this one back, that is not a stamp."""
    while is_stamp(store, commit):
        commit = store.commit(commit).parents[0]
    return commit


def stamped_sha(subject: str) -> str | None:
    """Return the id that follows "landed as" in a stamp's subject, or None."""
    named = re.search(r"landed as ([0-9a-fA-F]{7,64})\b", subject[:1000])
    return named[1].lower() if named else None


def read_marker(path: Path) -> Marker:
    """Parse a `.landed` file, in JSON or `key=value`. An absent one claims nothing."""
    if not path.is_file():  # work-end allows for a directory, which says nothing
        return Marker()
    typed = map(strip_comment, read_text(path).split("\n"))
    lines = ["" if line.startswith(_COMMENTS_AND_FENCES) else line for line in typed]
    text = "\n".join(lines)
    if text.lstrip().startswith("{"):
        return _parse_json(text, path)
    return _parse_key_values(lines, path)


def _make_claim(repo: str | None, sha: object, source: str) -> Claim:
    """Return a claim from typed values. A `sha` that is no commit id becomes None."""
    name = repo.strip(" '\"") if repo else None
    digits = sha.strip(" '\"").lower() if isinstance(sha, str) else ""
    return Claim(name, digits if _HEX.fullmatch(digits) else None, source)


def _parse_key_values(lines: list[str], path: Path) -> Marker:
    """Return what the `key=value` lines of a `.landed` file claim."""
    source = path.name
    branch = None
    claims: list[Claim] = []
    first_error = ""
    for number, line in enumerate(lines, 1):
        if line and "=" not in line and not first_error:
            first_error = f"{path}:{number}: not key=value"
        typed, _, value = (part.strip(" \t'\"") for part in line.partition("="))
        key = typed.lower()
        items = [item for item in re.split("[,;]", value) if item.strip()]
        if key == "branch":
            branch = value or None
        elif key == "landed_shas":
            pairs = (item.rpartition(":") for item in items)
            claims += [_make_claim(repo, sha, source) for repo, _, sha in pairs]
        elif key == "repos":
            claims += [_make_claim(repo, None, source) for repo in items]
        elif key in ("issue", "repo", "sha"):
            fields = _parse_ledger_line(line)
            if "sha" in fields:
                claims.append(_make_claim(fields.get("repo"), fields["sha"], source))
        elif key not in _NOT_REPOS and _HEX.fullmatch(value.lower()):
            claims.append(_make_claim(typed, value, source))
    return Marker(branch, tuple(claims), first_error)


def _parse_ledger_line(line: str) -> dict[str, str]:
    """Return the keys and values of a line like `issue=12 repo=billing sha=1a2b3c4`."""
    pieces = re.split(r"(?i)(?:^| )(issue|repo|sha) ?=", " ".join(line.split()))
    return dict(zip(map(str.lower, pieces[1::2]), pieces[2::2], strict=True))


def _parse_json(text: str, path: Path) -> Marker:
    """Return what a `.landed` file in JSON claims. Invalid JSON raises nothing."""
    import json

    try:
        data = {key.lower(): value for key, value in json.loads(text).items()}
    except (ValueError, RecursionError) as error:
        return Marker(
            syntax_error=f"{path}:{getattr(error, 'lineno', 1)}: invalid JSON"
        )
    repos, branch = data.get("repos"), data.get("branch")
    claims = []
    if isinstance(repos, dict):
        for name, said in repos.items():
            sha = said.get("sha") if isinstance(said, dict) else said
            claims.append(_make_claim(name, sha, path.name))
    return Marker(branch if isinstance(branch, str) else None, tuple(claims))
