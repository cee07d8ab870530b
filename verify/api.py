"""The Python API: prove a commit, verify a slot.

Both only read, and neither raises on a bad repository.
"""

import os
from pathlib import Path

from landed.verify.proof.finding import Finding, Proof, Verdict
from landed.verify.support.remedy import Effect, Remedy
from landed.verify.verification import checking
from landed.verify.verification.report import Check, Report, Status

__all__ = [
    "Check",
    "Effect",
    "Finding",
    "Proof",
    "Remedy",
    "Report",
    "Status",
    "Verdict",
    "check",
    "verify",
]

StrPath = str | os.PathLike[str]


def check(
    rev: str = "HEAD",
    into: str | None = None,
    repo: StrPath = ".",
    *,
    offline: bool = False,
) -> Finding:
    """Return a finding that says whether `rev`, a commit or a range, landed in `into`.

    Without `into`, the target is the base of the repository's remote, asked now. With
    `offline`, no remote is asked. An error gives the verdict `unknown`.
    """
    return checking.check(Path(repo), rev, into, offline=offline).finding


def verify(
    path: StrPath = ".",
    *,
    strict: bool = False,
    offline: bool = False,
    config: StrPath | None = None,
    covers: str | None = None,
) -> Report:
    """Return a report on whether all the work at `path` has reached its destination.

    `path` is a slot, a repository or a worktree. With `strict`, a warning fails too.
    With `offline`, no remote is asked. `config` is a file to use in place of the slot's
    and the repos' own `landed.toml`, and `covers` stands in for the slot's `Covers:`
    line.
    """
    from landed.verify.slot.slot import Overrides
    from landed.verify.verification.verifier import verify_path

    overrides = Overrides(Path(config) if config else None, covers)
    return verify_path(Path(path), overrides, strict=strict, offline=offline)
