"""What people and tools say has landed: stamps and `.landed`. None is evidence."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from landed.verify.git.run import Oid
from landed.verify.support.text import read_text, without_comment

if TYPE_CHECKING:  # pre-push imports this module, and should not pay for the store
    from landed.verify.git.store import Store

STAMP = "chore: branch closed"
MARKER = ".landed"
_HEX = re.compile(r"[0-9a-f]{7,64}")
_COMMENTS_AND_FENCES = ("```", "//", ";")
_NOT_REPOS = {"branch", "timestamp", "issue", "issues", "failed", "format", "date"}


class Claim(NamedTuple):
    repo: str | None  # None: whichever repo has the commit
    sha: str | None  # None: the repo is said to have landed, with no usable commit
    source: str


class Marker(NamedTuple):
    branch: str | None = None
    claims: tuple[Claim, ...] = ()
    garbled: str = ""


def is_stamp(store: "Store", commit: Oid) -> bool:
    """The subject alone makes no stamp: it has to be empty too."""
    return store.commit(commit).subject.startswith(STAMP) and store.is_empty(commit)


def past_stamps(store: "Store", commit: Oid) -> Oid:
    """Return the nearest commit, from this one back, that is not a stamp."""
    while is_stamp(store, commit):
        commit = store.commit(commit).parents[0]
    return commit


def stamped_sha(subject: str) -> str | None:
    named = re.search(r"landed as ([0-9a-fA-F]{7,64})\b", subject[:1000])
    return named[1].lower() if named else None


def read_marker(path: Path) -> Marker:
    if not path.is_file():  # work-end allows for a directory, which says nothing
        return Marker()
    typed = map(without_comment, read_text(path).split("\n"))
    lines = ["" if line.startswith(_COMMENTS_AND_FENCES) else line for line in typed]
    text = "\n".join(lines)
    if text.lstrip().startswith("{"):
        return _from_json(text, path)
    return _from_lines(lines, path)


def _claim(repo: str | None, sha: object, source: str) -> Claim:
    name = repo.strip(" '\"") if repo else None
    digits = sha.strip(" '\"").lower() if isinstance(sha, str) else ""
    return Claim(name, digits if _HEX.fullmatch(digits) else None, source)


def _from_lines(lines: list[str], path: Path) -> Marker:
    branch, claims, garbled, source = None, [], "", path.name
    for number, line in enumerate(lines, 1):
        if line and "=" not in line:
            garbled = garbled or f"{path}:{number}: not key=value"
        typed, _, value = (part.strip(" \t'\"") for part in line.partition("="))
        key = typed.lower()
        items = [item for item in re.split("[,;]", value) if item.strip()]
        if key == "branch":
            branch = value or None
        elif key == "landed_shas":
            pairs = (item.rpartition(":") for item in items)
            claims += [_claim(repo, sha, source) for repo, _, sha in pairs]
        elif key == "repos":
            claims += [_claim(repo, None, source) for repo in items]
        elif key in ("issue", "repo", "sha"):
            fields = _ledger_fields(line)
            if "sha" in fields:
                claims.append(_claim(fields.get("repo"), fields["sha"], source))
        elif key not in _NOT_REPOS and _HEX.fullmatch(value.lower()):
            claims.append(_claim(typed, value, source))
    return Marker(branch, tuple(claims), garbled)


def _ledger_fields(line: str) -> dict[str, str]:
    """Of a line such as `issue=12 repo=billing sha=1a2b3c4`."""
    pieces = re.split(r"(?i)(?:^| )(issue|repo|sha) ?=", " ".join(line.split()))
    return dict(zip(map(str.lower, pieces[1::2]), pieces[2::2], strict=True))


def _from_json(text: str, path: Path) -> Marker:
    import json

    try:
        data = {key.lower(): value for key, value in json.loads(text).items()}
    except (ValueError, RecursionError) as error:
        return Marker(garbled=f"{path}:{getattr(error, 'lineno', 1)}: invalid JSON")
    repos, branch = data.get("repos"), data.get("branch")
    claims = (
        _claim(name, said.get("sha") if isinstance(said, dict) else said, path.name)
        for name, said in (repos.items() if isinstance(repos, dict) else ())
    )
    return Marker(branch if isinstance(branch, str) else None, tuple(claims))
