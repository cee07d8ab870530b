"""The `landed` command: the boundary at which an error becomes a message."""

import sys

from landed.verify.support.process import run_as_command


def main() -> None:
    run_as_command(_run)


def _run() -> None:
    # Imported here, so that a signal during these imports ends us cleanly too.
    from landed.cli import output
    from landed.cli.app import app
    from landed.verify.support.errors import as_landed_error

    output.prepare()
    try:
        app(prog_name="landed")
    except BrokenPipeError:
        raise
    except Exception as error:
        output.complain(as_landed_error(error))
        sys.exit(3)
