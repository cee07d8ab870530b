"""Showing a person that a command has failed: which step, and how its output ends."""

import re
from pathlib import Path

_LOG_LINES = 3
_LOG_BYTES = 4000
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# The progress file has a failure only as the text that programs get.
_STEP_FAILED = re.compile(
    r"the required step (?P<step>\S+) has not passed: "
    r"(?:BASE_FAILING: .*?, on (?P<base>.*?): )?(?P<how>exit_\d+|timeout)"
)
_CODE = r"(?:[A-Z][A-Z_]+[A-Z]|cannot_run): "
_STEP_NOT_PASSED = re.compile(rf"the required step (\S+) has not passed: ({_CODE})")
_BUILT_IN_STEP = re.compile(rf"(?:rebase|push|await_merge|land):(.+?): (?:{_CODE})?")
# With these, the step's command was never started.
_NOT_RUN = ("UNCOMMITTED", "DIRTY", "UNFILTERED", "EDITABLE_INSTALL", "cannot_run")


def without_code(cause: str) -> str:
    """Return why a close has stopped, less the error's code and a built-in step's name.

    Those are for programs. Any other cause comes back as it is.
    """
    if found := _STEP_NOT_PASSED.match(cause):
        outcome = "did not run" if found[2].startswith(_NOT_RUN) else "failed"
        return f"{found[1]} {outcome}: {cause[found.end() :]}"
    if found := _BUILT_IN_STEP.match(cause):
        return f"{found[1]}: {cause[found.end() :]}"
    return re.sub(r"^exit_(?=\d)", "exit ", re.sub(f"^{_CODE}", "", cause))


def without_output(cause: str) -> str:
    """Shorten a required step's failure to a phrase such as `test failed (exit 1)`.

    If the base fails too, the phrase says that instead. Any other cause only loses
    its code.
    """
    if failed := _STEP_FAILED.match(cause):
        if failed["base"]:
            return f"{failed['step']} fails on {failed['base']} too"
        return f"{failed['step']} failed ({failed['how'].replace('_', ' ')})"
    return without_code(cause)


def last_lines(log: Path) -> tuple[str, ...]:
    """Return a log's last three lines that have a letter or digit, without colours.

    Only its last 4000 bytes are read. A log that cannot be read has no lines.
    """
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _LOG_BYTES))
            text = file.read(_LOG_BYTES).decode(errors="replace")
    except OSError:
        return ()
    lines = (line.strip().expandtabs() for line in _COLOUR.sub("", text).splitlines())
    return tuple(line for line in lines if re.search(r"\w", line))[-_LOG_LINES:]
