"""The shell text that git runs: the shim that starts us, and the forwarder."""

import os
import re
import shlex
import sys
from pathlib import Path

from landed.hooks.push.chain import SIGNATURE, is_shim
from landed.orchestrator.state import files

_ENTRY = Path(__file__).parent.with_name("entry.py")
_SHIM = """\
#!/bin/sh
{mark} `landed hooks uninstall` removes it.
python={python}
entry={entry}
if ! [ -x "$python" ] || ! [ -f "$entry" ]; then
    echo "landed: refused: this hook's program is gone: $python, $entry" >&2
    echo "landed: cure: install landed again, then run: {repair}" >&2
    exit 1
fi
exec "$python" -P -c 'from landed.hooks.entry import shim; shim()' {hook} {then}"""
_FORWARDER = """\
#!/bin/sh
{mark} It passes this hook on to the folder that git would use without it.
hook={folder}/"${{0##*/}}"
[ -x "$hook" ] || exit 0
exec "$hook" "$@"
"""


def shim_text(hook: str, then: str, for_user: bool = False) -> str:
    """Return the shell script that starts our hook, without git's arguments.

    It ends where those go. `then` is shell text for the path of the hook that runs
    after ours. `for_user` only adds `--global` to the script's advice to reinstall.
    """
    return _SHIM.format(
        mark=SIGNATURE,
        python=shlex.quote(sys.executable),
        entry=shlex.quote(str(_ENTRY)),
        repair="landed hooks install --global" if for_user else "landed hooks install",
        hook=hook,
        then=then,
    )


def write_shim(file: Path, hook: str, then: str, for_user: bool = False) -> None:
    """Write the executable script that runs our hook, and after it the hook `then`."""
    files.replace(file, os.fsencode(f'{shim_text(hook, then, for_user)} "$@"\n'), 0o755)


def write_forwarder(file: Path, folder: str) -> None:
    """Write a script that runs the hook of its own name in another folder.

    `folder` is shell text.
    """
    files.replace(
        file, os.fsencode(_FORWARDER.format(mark=SIGNATURE, folder=folder)), 0o755
    )


def is_forwarder(file: Path) -> bool:
    """Return whether the file is a script of ours that only passes its hook on."""
    return SIGNATURE in files.read_or_empty(file) and not is_shim(file)


def set_aside(file: Path) -> None:
    """Rename someone else's hook with a random suffix, so that git does not run it."""
    file.rename(file.with_name(f"{file.name}.{os.urandom(3).hex()}"))


def missing_program(script: str) -> Path | None:
    """Return the Python or entry file that a shim names and that is gone, or None."""
    values = re.findall(r"(?m)^(?:python|entry)=(.*)$", script)
    paths = (Path(shlex.split(value)[0]) for value in values)
    return next((path for path in paths if not path.exists()), None)
