"""Score `landed check` on requests that were merged into a release line.

The project merges that line into its default branch now and then, and leaves out a
version or a lock file. The labels are the forge's record, as in history.py.
Each is asked about from a clone, against the default branch as it is today, and as it
was just before the merge that carried it.
"""

import argparse
import random
import re
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from history import first_parents, git, request_heads
from installs import add_against_option, print_table, started
from reviews import clone_of

POINTS = ("today", "before")
REQUEST = re.compile(r"^Merge pull request #(\d+)|\(#(\d+)\)$")
CARRY = re.compile(
    r"Merge (remote-tracking )?branch '(\w+/)?(stable|[\d.]+(x|-maintenance))'"
)


def carried_requests(clone):
    """Each one's number and head, and the merge that carried it on."""
    heads, found = request_heads(clone), {}
    for carry, parents, subject in first_parents(clone):
        if len(parents) != 2 or not CARRY.search(subject):
            continue
        line = ("--first-parent", "--format=%s", f"{parents[0]}..{parents[1]}")
        for landing in git(clone, "log", *line).splitlines():
            label = REQUEST.search(landing)
            if label and (number := int(label[1] or label[2])) in heads:
                found[number] = heads[number], carry
    return [(clone, number, *rest) for number, rest in found.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, help="with refs/pull/*/head")
    parser.add_argument("--count", type=int, default=300, help="from all together")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--at", nargs="+", choices=POINTS, default=POINTS)
    add_against_option(parser)
    args = parser.parse_args()
    requests = [each for clone in args.clones for each in carried_requests(clone)]
    random.Random(args.seed).shuffle(requests)
    counts = Counter()
    with ExitStack() as stack:
        installs = started(stack, args.against)
        repos = {clone: stack.enter_context(clone_of(clone)) for clone in args.clones}
        for clone, number, head, carry in requests[: args.count]:
            for point in args.at:
                target = f"{carry}^" if point == "before" else None
                question = (head, target, repos[clone])
                answers = [each.check(*question) for each in installs.values()]
                for name, answer in zip(installs, answers, strict=True):
                    counts[name, point, answer.verdict] += 1
                differ = len({answer.verdict for answer in answers}) > 1
                if differ or answers[0].ok == (point == "before"):
                    print(clone, f"#{number} {point}:", *answers, file=sys.stderr)
    rows = ((*kind, count) for kind, count in sorted(counts.items()))
    print_table(("install", "at", "verdict", "requests"), rows)


if __name__ == "__main__":
    main()
