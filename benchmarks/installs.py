"""Put many checks to an install of `landed`, in one process that stays up."""

import json
import os
import subprocess
import sys
from itertools import chain
from pathlib import Path
from typing import NamedTuple

os.environ["LANDED_CACHE"] = "off"  # for --against an install that has a cache

OURS = Path(sys.executable).parent
_SERVER = """
import json, sys
from landed.verify.api import check
for question in sys.stdin:
    found = check(*json.loads(question))
    print(json.dumps([found.verdict, found.describe()]), flush=True)
"""


class Answer(NamedTuple):
    verdict: str
    said: str

    @property
    def ok(self):
        return self.verdict in ("landed", "no_work")

    def __str__(self):
        return f"{self.verdict} ({self.said})"


class Install:
    """`programs` is the folder with its `python`."""

    def __init__(self, programs=OURS):
        self._server = subprocess.Popen(
            [Path(programs, "python"), "-P", "-c", _SERVER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.communicate()

    def check(self, rev, into, repo):
        print(json.dumps([rev, into, str(repo)]), file=self._server.stdin, flush=True)
        return Answer(*json.loads(self._server.stdout.readline()))


def add_against_option(parser):
    parser.add_argument(
        "--against",
        type=Path,
        metavar="BIN",
        help="the bin folder of another install of landed, to compare with",
    )


def started(stack, against):
    """This install and any other, by name. They end with the ExitStack."""
    folders = {"landed": OURS, **({"the other install": against} if against else {})}
    return {name: stack.enter_context(Install(path)) for name, path in folders.items()}


def print_table(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
