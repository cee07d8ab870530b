"""The `landed` command: the boundary at which an error becomes a message."""

import sys

from landed.verify.support.process import run_as_command


def main() -> None:
    """Run the `landed` command line, ending cleanly on a signal."""
    run_as_command(_run_app)


def _run_app() -> None:
    """Run the command that was typed. Print any error as one line, and exit with 3."""
    # Imported here, so that a signal during these imports ends us cleanly too.
    from landed.cli import output
    from landed.cli.app import app
    from landed.verify.support.errors import as_landed_error

    output.prepare_stdout()
    try:
        app(prog_name="landed")
    except BrokenPipeError:
        raise
    except Exception as error:
        output.complain(as_landed_error(error))
        sys.exit(3)
