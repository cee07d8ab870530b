"""The `landed` command: the boundary at which an error becomes a message."""

import sys

from ..verify.problem import as_problem
from . import output


def main() -> None:
    output.prepare()  # first, so that importing typer is quicker too
    from .app import app

    try:
        app()
    except Exception as error:
        output.complain(as_problem(error))
        sys.exit(3)
