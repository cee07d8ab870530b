"""The answer to "did this tip land in that target?"."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, NamedTuple, Self

from landed.verify.checker.yes import Yes
from landed.verify.git.run import Oid
from landed.verify.git.trees import Change
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, first_remedy_of, remedy_keys
from landed.verify.support.text import listing


class Verdict(StrEnum):
    LANDED = "landed"
    NO_WORK = "no_work"
    NOT_LANDED = "not_landed"
    REVERTED = "reverted"
    UNKNOWN = "unknown"


class Proof(StrEnum):
    ANCESTRY = "ancestry"  # fast-forwards and merge commits
    TREE = "tree"  # a squash or rebase while the target stood still
    REPLAY = "replay"  # a squash, rebase or cherry-pick after it moved
    REVIEW = "review"  # it landed in a review's head, and that in the target


class Undone(NamedTuple):
    """A later commit put back most of what the work changed, perhaps by accident."""

    by: Oid
    paths: tuple[str, ...]
    lines: int  # how many it put back
    of: int  # of how many changed lines


class Wanted(NamedTuple):
    """A change that the work asks for, and where its file is in the target."""

    change: Change
    name: str
    named_in: Oid | None  # since this commit, the target may have renamed it


class _Fields(NamedTuple):
    verdict: Verdict
    commit: Oid | None
    target: Oid | None
    proof: Proof | None = None
    landing: Oid | None = None  # for not_landed, the commit that comes closest
    missing: tuple[str, ...] = ()
    base: Oid | None = None  # where the work begins
    landed_up_to: Oid | None = None  # an earlier tip that did land
    unaccounted: tuple[Oid, ...] = ()
    reverted_by: Oid | None = None
    discarded: bool = False  # a commit that landed the work left part of it out
    cause: str = ""
    remedies: tuple[Remedy, ...] = ()
    via: str | None = None  # the review ref through which it was proved
    stale: bool = False  # the target is a tracking ref, as no remote is asked offline
    undone: tuple[Undone, ...] = ()
    notes: tuple[str, ...] = ()  # no verdict rests on them
    # The next four are not in the JSON.
    last_had: Oid | None = (
        None  # the earlier commit whose work is gone, if not `commit`
    )
    lost_files: tuple[str, ...] = ()  # conflicts lost these, though most of it stands
    removed_by_pull_request: tuple[
        str, ...
    ] = ()  # the paths, if a review removed most of it
    wanted: tuple[Wanted, ...] = ()  # the changes behind `missing`
    witness: Yes | None = None


class Finding(_Fields):
    """One that passes cannot be made without a witness that the checker accepted."""

    __slots__ = ()

    def __new__(cls, *args: Any, **keys: Any) -> Self:
        finding = super().__new__(cls, *args, **keys)
        if not finding.ok:
            return tuple.__new__(cls, (*finding[:-1], None))
        yes, asked = finding.witness, (finding.commit, finding.target)
        is_checked = isinstance(yes, Yes) and (yes.tip, yes.target) == asked
        is_about_nothing = finding.verdict is Verdict.NO_WORK and not any(asked)
        if not (is_checked or is_about_nothing):
            raise TypeError("only the checker can make a yes")
        return finding

    @classmethod
    def _make(cls, fields: Iterable[Any]) -> Self:  # type: ignore[override]
        """`_replace` comes here."""
        return cls(*fields)

    @classmethod
    def unknown(
        cls, problem: LandedError, commit: Oid | None = None, target: Oid | None = None
    ) -> "Finding":
        return cls(
            Verdict.UNKNOWN,
            commit,
            target,
            cause=problem.cause,
            remedies=problem.remedies,
        )

    @property
    def ok(self) -> bool:
        return self.verdict in (Verdict.LANDED, Verdict.NO_WORK)

    def __bool__(self) -> bool:
        """Or, as a tuple, it would be true whatever it says."""
        return self.ok

    @property
    def has_earlier_work_reverted(self) -> bool:
        """Return whether the branch's latest commits stand, and earlier ones do not."""
        return self.verdict is Verdict.REVERTED and bool(self.last_had)

    @property
    def cure(self) -> str:
        return first_remedy_of(self.remedies)

    @property
    def exit_code(self) -> int:
        return 0 if self.ok else 3 if self.verdict is Verdict.UNKNOWN else 1

    def as_json(self) -> dict[str, object]:
        fields = self._asdict()
        for name in ("last_had", "lost_files", "removed_by_pull_request", "wanted"):
            del fields[name]
        return {
            "schema": 1,
            **fields,
            **remedy_keys(self.remedies),
            "undone": [each._asdict() for each in self.undone],
            "witness": self.witness and [step.as_json() for step in self.witness],
        }

    def describe(self) -> str:
        landing = short(self.landing)
        if self.verdict is Verdict.LANDED:
            through = f" through {self.via}" if self.via else ""
            return f"proved by {self.proof}{through} at {landing}"
        if self.verdict is Verdict.NO_WORK:
            return "changes nothing"
        if self.verdict is Verdict.REVERTED:
            return f"landed at {landing}, and {short(self.reverted_by)} undid it"
        if self.verdict is Verdict.UNKNOWN:
            return self.cause
        parts = [f"missing {listing(self.missing)}"]
        if self.discarded:
            parts.append(f"the merge {landing} left that out")
        elif self.landing:
            parts.append(f"nearest landing {landing}")
        if self.landed_up_to:
            parts.append(f"landed up to {short(self.landed_up_to)}")
        if self.unaccounted and (self.landing or self.landed_up_to):
            commits = listing(map(short, self.unaccounted), 5)
            parts.append(f"commits unaccounted for: {commits}")
        return "; ".join(parts)


def short(oid: Oid | None) -> str:
    return (oid or "nothing")[:10]
