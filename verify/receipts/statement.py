"""One receipt, and its stored form: an in-toto Statement on one line of a note."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from landed.verify.config.config import StepConfig
from landed.verify.git.run import Oid

STATEMENT = "https://in-toto.io/Statement/v1"
VERSION = 1
_KIND = "urn:landed:receipt:v"  # the predicate's type, less its version
# So that a receipt stays under the limit of a note. Older commits show as untested.
MOST_COVERED = 10_000

# The folders of an absolute path, but for those that every machine has.
_FOLDERS = re.compile(
    r"""(?x) (?: ^-\w | file:// | (?<![^\s"'=:;,(<>|&@`]) )
    (?P<folders> (?!//|/(?:usr|s?bin|dev)/) / (?: [^\s"':;,)<>|&`]* / )+ )"""
)
# A line as `encode` writes it. Its even groups are the ids of the commit, of the tree
# and of the covered commits, and its odd groups are the text around them.
_AS_ENCODED = re.compile(
    rb"""(?x) (\{"_type":"[^"\\]*","subject":\[\{"digest":\{"gitCommit":") ([0-9a-f]+)
    (","gitTree":") ([0-9a-f]+)
    ("\}\}\],"predicateType":"[^"\\]*","predicate":\{"covers":\[)
    ("[0-9a-f]+"(?:,"[0-9a-f]+")*) (\].*)"""
)


class StepRun(NamedTuple):
    """A required step that passed. Its field names are keys of the stored JSON."""

    name: str
    command: tuple[str, ...]  # for people to read: it names no folder of the machine
    check: tuple[str, ...]
    digests: tuple[str, ...]  # of those two, as they were run
    in_repo: bool  # and not in a slot's root, where the same words test other files
    attempts: int

    @classmethod
    def from_config(
        cls, step: StepConfig, in_repo: bool, attempts: int, dependent: str = ""
    ) -> "StepRun":
        """Return the record of a configured step that passed after so many attempts.

        `dependent` names the repo that it ran in, if that is not the receipt's own.
        """
        name = f"{step.name}:{dependent}" if dependent else step.name
        run = tuple(map(_hide_folders, step.run))
        check = tuple(map(_hide_folders, step.check))
        digests = tuple(command_digests(step, dependent))
        return cls(name, run, check, digests, in_repo, attempts)


class Receipt(NamedTuple):
    """The record that the required steps passed on one commit's tree."""

    commit: Oid
    tree: Oid
    covers: Sequence[Oid]  # the commits that were pushed with it
    steps: Sequence[StepRun]
    trees: Mapping[str, Oid]  # of the slot's other repos
    is_for_pull_request: bool = False  # and so not landed by the close itself

    def as_json(self) -> dict[str, object]:
        """Return the receipt as `landed receipt --json` shows it.

        That is without `covers`, which each of those commits would repeat.
        """
        return {
            "commit": self.commit,
            "tree": self.tree,
            "steps": [step._asdict() for step in self.steps],
            "trees": self.trees,
            "offered": self.is_for_pull_request,
        }


class Unreadable(Exception):
    """A line of a note is no valid receipt. The message goes after "the note"."""


def command_digests(step: StepConfig, dependent: str = "") -> list[str]:
    """List the SHA-256 of the step's `run` and of its `check`, if it has them.

    The words of a command are joined with NUL. If it ran in a dependent repo, an empty
    word and that repo's name come first, so that it passes for a run nowhere else.
    """
    place = ("", dependent) if dependent else ()
    commands = [(*place, *words) for words in (step.run, step.check) if words]
    return [_digest("\0".join(each)) for each in commands]


def _digest(text: str) -> str:
    """Return the SHA-256 of a text, in hex. A repo's name in it need not be UTF-8."""
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _hide_folders(word: str) -> str:
    """Return a word of a command with `.../` for the folders of each absolute path."""
    if word.startswith("/"):  # its folders' names may have spaces
        word = re.sub(r"\s(?=.*/)", "_", word)
    return _FOLDERS.sub(
        lambda path: path[0].removesuffix(path["folders"]) + ".../", word
    )


def encode(receipt: Receipt) -> bytes:
    """Return a receipt as one line of JSON, with no newline: an in-toto Statement."""
    digest = {"gitCommit": receipt.commit, "gitTree": receipt.tree}
    statement = {
        "_type": STATEMENT,
        "subject": [{"digest": digest}],
        "predicateType": f"{_KIND}{VERSION}",
        "predicate": {
            "covers": list(receipt.covers[-MOST_COVERED:]),
            "steps": [step._asdict() for step in receipt.steps],
            "trees": dict(receipt.trees),
            # The key keeps its stored name.
            "offered": receipt.is_for_pull_request,
        },
    }
    return json.dumps(statement, separators=(",", ":")).encode()


def decode(line: bytes) -> Receipt:
    """Return the receipt on one line of a note, or raise `Unreadable`.

    A project's receipts differ mostly in their ids. So those are cut out, and the JSON
    of the rest is parsed once for all of them, which takes a third of the time.
    """
    parts = _AS_ENCODED.fullmatch(line)
    if not parts:
        return _decode_json(line)
    start, commit, middle, tree, end, covers, rest = parts.groups()
    shared = _decode_cached(start + middle + end + rest)
    if shared.commit or shared.tree or shared.covers:  # it has those keys twice
        return _decode_json(line)
    return Receipt(
        commit.decode(),
        tree.decode(),
        covers.decode()[1:-1].split('","'),
        shared.steps,
        shared.trees,
        shared.is_for_pull_request,
    )


def _decode_json(line: bytes) -> Receipt:
    """Parse a line as JSON and return its receipt, or raise `Unreadable`.

    Anyone who can push may have written it, so nothing about it is assumed.
    """
    try:
        statement = json.loads(line.decode())
        kind = statement["predicateType"]
        if kind == f"{_KIND}{VERSION}" and statement["_type"] == STATEMENT:
            return _parse_statement(statement)
        is_newer = kind.startswith(_KIND) and int(kind[len(_KIND) :]) > VERSION
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        is_newer = False
    if is_newer:
        raise Unreadable("is a newer landed's receipt")
    raise Unreadable("is damaged, or is no receipt")


_decode_cached = lru_cache(maxsize=32)(_decode_json)


def _parse_statement(statement: Any) -> Receipt:
    """Return the receipt in a parsed Statement. Raise if any part is malformed."""
    (subject,) = statement["subject"]
    commit, tree = subject["digest"]["gitCommit"], subject["digest"]["gitTree"]
    said = statement["predicate"]
    covers, trees = said["covers"], said["trees"]
    steps = [_parse_step(step) for step in said["steps"]]
    _require_strings(covers, [commit, tree, *trees.values()])
    if not steps:
        raise ValueError("nothing was run")
    return Receipt(commit, tree, covers, steps, trees, said["offered"] is True)


def _parse_step(said: Any) -> StepRun:
    """Return the step in one entry of a Statement's `steps`. Raise if malformed."""
    name, command, check = said["name"], said["command"], said["check"]
    digests, attempts = said["digests"], said["attempts"]
    _require_strings([name], command, check, digests)
    if type(attempts) is not int:
        raise TypeError("not a number")
    command, check, digests = map(tuple, (command, check, digests))
    return StepRun(name, command, check, digests, said["in_repo"] is True, attempts)


def _require_strings(*lists: Any) -> None:
    """Raise `TypeError` unless each argument is a list of strings."""
    for each in lists:
        if type(each) is not list:
            raise TypeError("not a list")
        "".join(each)  # raises at anything but a string
