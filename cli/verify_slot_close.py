"""`verify_slot_close`: `landed verify` under work-end's name. It needs no typer."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from landed.verify.support.process import run_as_command

if TYPE_CHECKING:
    from landed.verify.verification.report import Report

USAGE = """\
usage: verify_slot_close SLOT [exit_zero=yes]
       verify_slot_close PROJECT branch=B workspace=PATH [slot_dir=PATH]
                         [base_branch=B] [exit_zero=yes]
Ends with VERIFIED=yes or VERIFIED=no.
Exits 0 for yes, 1 for no, 3 if something is unknown."""
_USED = ("branch", "workspace", "slot_dir", "base_branch", "exit_zero")
_ACCEPTED = ("covers", "issue_repo", "on_main")


def main() -> None:
    """Run `verify_slot_close` on the command line's words, and exit with its code."""
    run_as_command(lambda: sys.exit(_verify(sys.argv[1:])))


def _is_pair(word: str) -> bool:
    """Return whether a word has the form `key=value`, and so is not a path."""
    return "=" in word and word.partition("=")[0].isidentifier()


def _verify(words: list[str]) -> int:
    """Verify the slot that the words name, print that, and return the exit code."""
    # Imported here, where the platform is known to have what they need.
    from landed.cli import output
    from landed.verify.slot.slot import Overrides
    from landed.verify.verification.verifier import verify_path

    output.prepare_stdout()
    if {"-h", "--help"} & set(words):
        print(USAGE)
        return 0
    paths = [word for word in words if not _is_pair(word)]
    given = dict(word.split("=", 1) for word in words if _is_pair(word))
    path = given.get("slot_dir") or next(iter(paths), None)
    if not path or len(paths) > 1 or any(each.startswith("--") for each in paths):
        print(USAGE, file=sys.stderr)
        return 2
    for key in given.keys() - {*_USED, *_ACCEPTED}:
        output.complain(f"{key}= is not known, and is ignored")
    overrides = Overrides(
        base=given.get("base_branch") or None,
        workspace=Path(given["workspace"]) if given.get("workspace") else None,
    )
    with output.progress("verifying") as tick:
        report = verify_path(
            Path(path), overrides, branch=given.get("branch"), tick=tick
        )
    output.say_report(report)
    output.say(*_failure_keys(report))
    output.say_verified(report)
    return 0 if given.get("exit_zero", "").lower() == "yes" else report.exit_code


def _failure_keys(report: "Report") -> Iterator[str]:
    """Yield the lines `FAILURE_n=` and `BLOCKING_...=` that work-end reads for a no.

    Every no blocks: work that cannot be shown to have landed may not have.
    """
    for number, check in enumerate(report.failures, 1):
        yield f"FAILURE_{number}={check.name}: {check}"
    if not report.verified:
        yield "BLOCKING_FAIL=yes"
        yield f"BLOCKING_DETAIL={next(iter(report.failures), 'nothing was proved')}"
