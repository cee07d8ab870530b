"""The answer to "did this tip land in that target?"."""

from enum import StrEnum
from typing import Any, NamedTuple, NoReturn

from landed.verify.checker.yes import Yes
from landed.verify.git.run import Oid
from landed.verify.git.trees import Change
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Remedy, format_first_remedy, remedy_keys
from landed.verify.support.text import listing


class Verdict(StrEnum):
    """Whether the work is in the target. The first two pass."""

    LANDED = "landed"
    NO_WORK = "no_work"
    NOT_LANDED = "not_landed"
    REVERTED = "reverted"
    UNKNOWN = "unknown"


_PASSING = (Verdict.LANDED, Verdict.NO_WORK)


class Proof(StrEnum):
    """The kind of evidence by which work has landed."""

    ANCESTRY = "ancestry"  # fast-forwards and merge commits
    TREE = "tree"  # a squash or rebase while the target stood still
    REPLAY = "replay"  # a squash, rebase or cherry-pick after it moved
    REVIEW = "review"  # it landed in a pull request's head, and that in the target


class Undone(NamedTuple):
    """A later commit put back most of what the work changed, perhaps by accident.

    The fields are keys of the JSON.
    """

    by: Oid
    paths: tuple[str, ...]
    lines: int  # how many it put back
    of: int  # of how many changed lines


class WantedChange(NamedTuple):
    """A change that the target still needs, and where its file is in the target."""

    change: Change
    path: str
    path_as_of: Oid | None  # since this commit, the target may have renamed the file


class Finding:
    """A verdict on one commit and one target, with its evidence. It is immutable.

    One that passes cannot be made without a witness that the checker accepted, and no
    other has a witness. It is not a dataclass, as importing that module would slow the
    start of every check.
    """

    verdict: Verdict
    commit: Oid | None
    target: Oid | None
    proof: Proof | None = None
    landing: Oid | None = None  # for not_landed, the commit that comes closest
    missing: tuple[str, ...] = ()  # paths
    base: Oid | None = None  # where the work begins
    landed_up_to: Oid | None = None  # an earlier tip that did land
    unaccounted: tuple[Oid, ...] = ()  # the work's commits that were not found
    reverted_by: Oid | None = None
    discarded: bool = False  # a commit that landed the work left part of it out
    cause: str = ""  # why the verdict is unknown
    remedies: tuple[Remedy, ...] = ()
    via: str | None = None  # the pull request ref through which it was proved
    stale: bool = False  # the target is a tracking ref, as no remote is asked offline
    undone: tuple[Undone, ...] = ()
    notes: tuple[str, ...] = ()  # no verdict rests on them
    witness: Yes | None = None

    # The rest is not in the JSON.

    # The earlier commit whose work is gone, if that is not `commit`.
    last_had: Oid | None = None
    # Conflicts lost the work in these files, though most of it stands.
    lost_files: tuple[str, ...] = ()
    # The paths that lost it, if a pull request removed most of the work.
    removed_by_pull_request: tuple[str, ...] = ()
    # The files to which the target has moved lines that the work removes.
    moved_to: tuple[str, ...] = ()
    # The changes behind `missing`.
    wanted: tuple[WantedChange, ...] = ()

    def __init__(
        self, verdict: Verdict, commit: Oid | None, target: Oid | None, **others: Any
    ) -> None:
        """Set these fields, and raise `TypeError` if the witness does not fit them."""
        if strange := others.keys() - _FIELDS:
            raise TypeError(f"a finding has no field {listing(sorted(strange))}")
        vars(self).update(verdict=verdict, commit=commit, target=target, **others)
        if self.ok and not self._may_pass():
            raise TypeError("only the checker can make a yes")
        if self.witness and not self.ok:
            raise TypeError("only a yes has a witness")

    def _may_pass(self) -> bool:
        """Return whether the checker said yes to this very commit and target.

        A `no_work` that names neither, as for a checkout with no commit, needs no yes.
        """
        if self.verdict is Verdict.NO_WORK and not (self.commit or self.target):
            return True
        yes = self.witness
        if not isinstance(yes, Yes):
            return False
        return yes.tip == self.commit and yes.target == self.target

    @classmethod
    def unknown(
        cls, error: LandedError, commit: Oid | None = None, target: Oid | None = None
    ) -> "Finding":
        """Return an `unknown` finding, with the error's cause and remedies."""
        return cls(
            Verdict.UNKNOWN, commit, target, cause=error.cause, remedies=error.remedies
        )

    def _replace(self, **changes: Any) -> "Finding":
        """Return a copy with these fields changed, which is checked like a new one.

        A yes that is turned into another verdict loses its witness.
        """
        fields = vars(self) | changes
        if fields["verdict"] not in _PASSING:
            fields["witness"] = changes.get("witness")
        return Finding(**fields)

    def _values(self) -> dict[str, object]:
        """Return the value of every field, by its name."""
        return {name: getattr(self, name) for name in _FIELDS}

    def __setattr__(self, name: str, value: object) -> NoReturn:
        """Raise `AttributeError`, as no field can be changed."""
        raise AttributeError(f"a finding's {name} cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        """Raise `AttributeError`, as no field can be deleted."""
        raise AttributeError(f"a finding's {name} cannot be deleted")

    def __eq__(self, other: object) -> bool:
        """Return whether the other is a finding with the same fields."""
        return isinstance(other, Finding) and self._values() == other._values()

    def __hash__(self) -> int:
        """Return a hash of the verdict, the commit and the target."""
        return hash((self.verdict, self.commit, self.target))

    def __repr__(self) -> str:
        """Return the name of the class, with every field and its value."""
        fields = (f"{name}={value!r}" for name, value in self._values().items())
        return f"Finding({', '.join(fields)})"

    def __bool__(self) -> bool:
        """Return whether it passes, so that a no is false as a condition."""
        return self.ok

    @property
    def ok(self) -> bool:
        """Return whether the verdict is `landed` or `no_work`."""
        return self.verdict in _PASSING

    @property
    def has_earlier_work_reverted(self) -> bool:
        """Return whether the branch's latest commits stand, and earlier ones do not."""
        return self.verdict is Verdict.REVERTED and bool(self.last_had)

    @property
    def cure(self) -> str:
        """Return the first remedy as a line for a shell, or "". The name is public."""
        return format_first_remedy(self.remedies)

    @property
    def exit_code(self) -> int:
        """Return 0 if it passes, 3 if the verdict is `unknown`, and 1 for a no."""
        if self.ok:
            return 0
        return 3 if self.verdict is Verdict.UNKNOWN else 1

    def as_json(self) -> dict[str, object]:
        """Return the finding as `check --json` prints it."""
        values = self._values()
        for name in (
            "last_had",
            "lost_files",
            "removed_by_pull_request",
            "moved_to",
            "wanted",
        ):
            del values[name]
        steps = [step.as_json() for step in self.witness] if self.witness else None
        return {
            "schema": 1,
            **values,
            **remedy_keys(self.remedies),
            "undone": [each._asdict() for each in self.undone],
            "witness": steps,
        }

    def describe(self) -> str:
        """Return one line for a person: how the work landed, or what is missing."""
        landing = short_id(self.landing)
        if self.verdict is Verdict.LANDED:
            how = "merged" if self.proof is Proof.ANCESTRY else "squashed or rebased"
            if self.via:
                how = f"through {self.via}"
            return f"found as commit {landing} ({how})"
        if self.verdict is Verdict.NO_WORK:
            return "changes nothing"
        if self.verdict is Verdict.REVERTED:
            return f"landed at {landing}, and {short_id(self.reverted_by)} undid it"
        if self.verdict is Verdict.UNKNOWN:
            return self.cause
        parts = [f"missing {listing(self.missing)}"]
        if self.moved_to:
            parts.append(f"lines that it removes are in {listing(self.moved_to)}")
        if self.discarded:
            parts.append(f"the merge {landing} left that out")
        elif self.landing:
            parts.append(f"closest match {landing}")
        if self.landed_up_to:
            parts.append(f"landed up to {short_id(self.landed_up_to)}")
        if self.unaccounted and (self.landing or self.landed_up_to):
            commits = listing(map(short_id, self.unaccounted), 5)
            parts.append(f"commits not found: {commits}")
        return "; ".join(parts)


_FIELDS = tuple(Finding.__annotations__)  # their names, in the order of the JSON


def short_id(oid: Oid | None) -> str:
    """Return the first ten digits of an id, or "nothing" for None."""
    return (oid or "nothing")[:10]
