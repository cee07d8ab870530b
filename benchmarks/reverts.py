"""Ask about commits that real projects reverted, labelled by the reverts' own messages.

A case is a commit of the default branch whose subject begins with "Revert", and whose
message names exactly one earlier commit of that branch with git's words "This reverts
commit". The question is that commit's change, against the revert and its parent.
"""

import argparse
import random
import re
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from history import borrowing, git
from installs import add_against_option, print_table, started


def reverts(clone):
    """List each revert with the commit that it names."""
    log = git(clone, "log", "--first-parent", "-z", "--format=%H %P%n%B").split("\0")
    commits = [entry.split("\n", 1) for entry in log if "\n" in entry]
    parents = {ids.split()[0]: ids.split()[1:] for ids, _ in commits}
    found = []
    for ids, message in commits:
        named = set(re.findall(r"This reverts commit ([0-9a-f]{40})", message))
        if message.startswith("Revert") and len(named) == 1:
            (reverted,) = named
            if parents.get(reverted):
                found.append((ids.split()[0], reverted))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=100, help="at most, of each clone")
    parser.add_argument("--seed", type=int, default=1)
    add_against_option(parser)
    args = parser.parse_args()
    counts = Counter()
    with ExitStack() as stack:
        installs = started(stack, args.against)
        for clone in args.clones:
            cases = reverts(clone)
            cases = random.Random(args.seed).sample(cases, min(args.count, len(cases)))
            with borrowing(clone) as repo:
                for revert, reverted in cases:
                    work = f"{reverted}^!"
                    for name, install in installs.items():
                        after = install.check(work, revert, repo)
                        before = install.check(
                            work, git(repo, "rev-parse", f"{revert}^"), repo
                        )
                        counts[clone, name, "cases"] += 1
                        counts[clone, name, "after"] += after.verdict == "reverted"
                        counts[clone, name, "before"] += before.verdict == "reverted"
                        if after.verdict != "reverted" or before.verdict == "reverted":
                            case = f"{name}: {reverted[:10]} at {revert[:10]}:"
                            print(case, after, "after", before, file=sys.stderr)
    print_table(
        ("clone", "install", "reverts", "reverted at the revert", "and at its parent"),
        (
            (
                clone,
                name,
                *(counts[clone, name, c] for c in ("cases", "after", "before")),
            )
            for clone in args.clones
            for name in installs
        ),
    )


if __name__ == "__main__":
    main()
