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
_AS_ENCODED = re.compile(
    rb"""(?x) (\{"_type":"[^"\\]*","subject":\[\{"digest":\{"gitCommit":") ([0-9a-f]+)
    (","gitTree":") ([0-9a-f]+)
    ("\}\}\],"predicateType":"[^"\\]*","predicate":\{"covers":\[)
    ("[0-9a-f]+"(?:,"[0-9a-f]+")*) (\].*)"""
)


class StepRun(NamedTuple):
    """A required step that passed."""

    name: str
    command: tuple[str, ...]  # for people to read: it names no folder of the machine
    check: tuple[str, ...]
    digests: tuple[str, ...]  # of those two, as they were run
    in_repo: bool  # and not in a slot's root, where the same words test other files
    attempts: int

    @classmethod
    def of(cls, step: StepConfig, in_repo: bool, attempts: int) -> "StepRun":
        run, check = _shown(step.run), _shown(step.check)
        return cls(step.name, run, check, tuple(digests_of(step)), in_repo, attempts)


class Receipt(NamedTuple):
    commit: Oid
    tree: Oid
    covers: Sequence[Oid]  # the commits that were pushed with it
    steps: Sequence[StepRun]
    trees: Mapping[str, Oid]  # of the slot's other repos
    is_for_pull_request: bool = False  # for review, and not landed by the close itself

    def as_json(self) -> dict[str, object]:
        """Without `covers`, which each of those commits would repeat."""
        return {
            "commit": self.commit,
            "tree": self.tree,
            "steps": [step._asdict() for step in self.steps],
            "trees": self.trees,
            "offered": self.is_for_pull_request,
        }


class Unreadable(Exception):
    """Its text follows the words "the note"."""


def digests_of(step: StepConfig) -> list[str]:
    """SHA-256 of each of the step's commands, with a NUL between its words."""
    commands = filter(None, (step.run, step.check))
    return [hashlib.sha256("\0".join(each).encode()).hexdigest() for each in commands]


def _shown(command: Sequence[str]) -> tuple[str, ...]:
    def hidden(found: re.Match[str]) -> str:
        return found[0].removesuffix(found["folders"]) + ".../"

    def of_a_word(word: str) -> str:
        if word.startswith("/"):  # its folders' names may have spaces
            word = re.sub(r"\s(?=.*/)", "_", word)
        return _FOLDERS.sub(hidden, word)

    return tuple(map(of_a_word, command))


def encode(receipt: Receipt) -> bytes:
    digest = {"gitCommit": receipt.commit, "gitTree": receipt.tree}
    statement = {
        "_type": STATEMENT,
        "subject": [{"digest": digest}],
        "predicateType": f"{_KIND}{VERSION}",
        "predicate": {
            "covers": list(receipt.covers[-MOST_COVERED:]),
            "steps": [step._asdict() for step in receipt.steps],
            "trees": dict(receipt.trees),
            "offered": receipt.is_for_pull_request,
        },
    }
    return json.dumps(statement, separators=(",", ":")).encode()


def decode(line: bytes) -> Receipt:
    """A project's receipts differ mostly in their ids, so the rest is read once."""
    parts = _AS_ENCODED.fullmatch(line)
    if not parts:
        return _decode(line)
    start, commit, middle, tree, end, covers, rest = parts.groups()
    alike = _decode_once(start + middle + end + rest)
    if alike.commit or alike.tree or alike.covers:  # it has those keys twice
        return _decode(line)
    covered = covers.decode()[1:-1].split('","')
    return Receipt(commit.decode(), tree.decode(), covered, *alike[3:])


def _decode(line: bytes) -> Receipt:
    """Anyone who can push may have written it, so nothing about it is assumed."""
    try:
        statement = json.loads(line.decode())
        kind = statement["predicateType"]
        if kind == f"{_KIND}{VERSION}" and statement["_type"] == STATEMENT:
            return _receipt(statement)
        is_newer = kind.startswith(_KIND) and int(kind[len(_KIND) :]) > VERSION
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        is_newer = False
    if is_newer:
        raise Unreadable("is a newer landed's receipt")
    raise Unreadable("is damaged, or is no receipt")


_decode_once = lru_cache(maxsize=32)(_decode)


def _receipt(statement: Any) -> Receipt:
    (subject,) = statement["subject"]
    commit, tree = subject["digest"]["gitCommit"], subject["digest"]["gitTree"]
    said = statement["predicate"]
    covers, trees = said["covers"], said["trees"]
    steps = [_step(step) for step in said["steps"]]
    _require_texts(covers, [commit, tree, *trees.values()])
    if not steps:
        raise ValueError("nothing was run")
    return Receipt(commit, tree, covers, steps, trees, said["offered"] is True)


def _step(said: Any) -> StepRun:
    name, command, check = said["name"], said["command"], said["check"]
    digests, attempts = said["digests"], said["attempts"]
    _require_texts([name], command, check, digests)
    if type(attempts) is not int:
        raise TypeError("not a number")
    command, check, digests = map(tuple, (command, check, digests))
    return StepRun(name, command, check, digests, said["in_repo"] is True, attempts)


def _require_texts(*lists: Any) -> None:
    for each in lists:
        if type(each) is not list:
            raise TypeError("not a list")
        "".join(each)  # raises at anything but a string
