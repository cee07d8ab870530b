"""Ask about pull requests of a main whose parents were later swapped.

A case is a commit that says "Merge pull request #N", is an ancestor of the default
branch, and is not among its first parents, because somebody's `git pull` put main on
the second side of a merge. The question is the merged head, against the commit that
brought the merge back to the first parents.
"""

import argparse
import random
import re
import statistics
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from history import borrowing, first_parents, git
from installs import add_against_option, print_table, started

PULL = re.compile(r"Merge (remote-tracking |remote )?branch '(\w+/)?(master|main)'")
MERGE = re.compile(r"Merge pull request #(\d+)")


def swapped_requests(clone):
    """List each one's number and head, with the pull that swapped the parents."""
    found = []
    for commit, parents, subject in first_parents(clone):
        if len(parents) == 2 and PULL.match(subject):
            form = ("--first-parent", "--merges", "--format=%P%x00%s")
            side = git(clone, "log", *form, parents[1], f"^{parents[0]}")
            for row in side.splitlines():
                ids, its_subject = row.split("\0")
                if label := MERGE.match(its_subject):
                    found.append((int(label[1]), ids.split()[1], commit))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=200, help="of all the clones")
    parser.add_argument("--seed", type=int, default=1)
    add_against_option(parser)
    args = parser.parse_args()
    cases = [
        (clone, *case) for clone in args.clones for case in swapped_requests(clone)
    ]
    cases = random.Random(args.seed).sample(cases, min(args.count, len(cases)))
    with ExitStack() as stack:
        installs = started(stack, args.against)
        repos = {clone: stack.enter_context(borrowing(clone)) for clone in args.clones}
        verdicts = {name: Counter() for name in installs}
        seconds = {name: [] for name in installs}
        for clone, number, head, pull in cases:
            for name, install in installs.items():
                began = time.perf_counter()
                answer = install.check(head, pull, repos[clone])
                seconds[name].append(time.perf_counter() - began)
                verdicts[name][answer.verdict] += 1
                if not answer.ok:
                    case = f"{name}: {clone} #{number}, {head[:10]} at {pull[:10]}:"
                    print(case, answer, file=sys.stderr, flush=True)
    print_table(
        ("install", "cases", "landed", "reverted", "the slowest over the median"),
        (
            (
                name,
                len(cases),
                verdicts[name]["landed"],
                verdicts[name]["reverted"],
                f"{max(seconds[name]) / statistics.median(seconds[name]):.1f}",
            )
            for name in installs
        ),
    )


if __name__ == "__main__":
    main()
