"""Score and time `landed compare` on histories with maintenance branches.

Each branch is compared with the default branch, in both directions. The labels are the
"cherry picked from" lines of the commits since the two parted, and `git cherry` is
scored on the same landings. Times are processor time, with that of child processes.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from history import git
from installs import OURS, print_table

LABEL = re.compile(r"cherry picked from commit ([0-9a-f]{40})")
TIMED_LANDINGS = 100


@contextmanager
def shared_clone(forge):
    """Yield a clone that borrows the forge's objects, and has no files checked out."""
    with TemporaryDirectory() as folder:
        git(folder, "clone", "-q", "--shared", "--no-checkout", forge, ".")
        yield folder


def timed(repo, *argv):
    """Run a command, and return its output and its seconds of processor time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(argv, cwd=repo, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode and not done.stdout:
        sys.exit(f"{argv}: {done.stderr}")
    seconds = after.ru_utime - before.ru_utime + after.ru_stime - before.ru_stime
    return done.stdout, seconds


def labelled_commits(repo, one, other):
    """Return the commits at both ends of each label that links the two branches."""
    log = git(repo, "log", "-z", "--left-right", "--format=%m%H %B", f"{one}...{other}")
    entries = [entry for entry in log.split("\0") if entry]
    sides = {entry[1:41]: entry[0] for entry in entries}
    linked = set()
    for entry in entries:
        for original in LABEL.findall(entry):
            if sides.get(original, entry[0]) != entry[0]:
                linked |= {entry[1:41], original}
    return linked


def commits_of(repo, landing):
    """Return the commits, other than merges, that a landing brought."""
    return set(git(repo, "rev-list", "--no-merges", f"{landing}^..{landing}").split())


def score(repo, source, target, show):
    """Return the counts for one direction. With `show`, print the rows to be read."""
    output, _ = timed(repo, OURS / "landed", "compare", source, target, "--json")
    rows = json.loads(output)["landings"]
    end = source.rpartition("..")[2]
    labels = labelled_commits(repo, end, target)
    cherry = git(repo, "cherry", target, end).splitlines()
    # It lists no commit that the target has as an ancestor.
    lacking = {line[2:] for line in cherry if line.startswith("+")}
    labelled = by_us = by_cherry = unconfirmed = unknown = 0
    for row in rows:
        commits = commits_of(repo, row["commit"])
        has_label = row["commit"] in labels or (bool(commits) and commits <= labels)
        cherry_agrees = bool(commits) and commits.isdisjoint(lacking)
        is_yes = row["verdict"] == "landed"
        labelled += has_label
        by_us += has_label and is_yes
        by_cherry += has_label and cherry_agrees
        unconfirmed += is_yes and not (has_label or cherry_agrees)
        unknown += row["verdict"] == "unknown"
        if show:
            facts = {"repo": repo, "target": target, "label": has_label}
            print(json.dumps(row | facts | {"cherry": cherry_agrees}), file=sys.stderr)
    return len(rows), labelled, by_us, by_cherry, unconfirmed, unknown


def first_landings(repo, source, target, most):
    """Return the range of the source's first landings since it left the target."""
    since = ("--first-parent", "--exclude-first-parent-only", source, f"^{target}")
    landings = git(repo, "rev-list", "--reverse", *since).split()[:most]
    return f"{landings[0]}^..{landings[-1]}"


def time_in_pairs(repo, source, target, against):
    """Return the seconds of `compare`, and its ratios to `--each` and `git cherry`."""
    landings = first_landings(repo, source, target, TIMED_LANDINGS)
    start, _, end = landings.partition("..")
    _, ours = timed(repo, OURS / "landed", "compare", landings, target, "--json")
    each = ("check", landings, "--into", target, "--each")
    _, theirs = timed(repo, against / "landed", *each)
    _, cherry = timed(repo, "git", "cherry", target, end, start)
    return f"{ours:.2f}", f"{ours / theirs:.3f}", f"{ours / cherry:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forge", type=Path, help="a bare clone")
    parser.add_argument("branches", nargs="+", help="its maintenance branches")
    parser.add_argument("--most", type=int, default=200, help="landings of each")
    parser.add_argument("--show", action="store_true", help="print each row too")
    parser.add_argument(
        "--against", type=Path, help="time it, beside the landed in this folder"
    )
    args = parser.parse_args()
    rows = []
    with shared_clone(args.forge.resolve()) as repo:
        trunk = "origin/" + git(repo, "branch", "--show-current")
        for branch in (f"origin/{name}" for name in args.branches):
            if args.against:
                rows.append((branch, *time_in_pairs(repo, trunk, branch, args.against)))
                continue
            for source, target in ((trunk, branch), (branch, trunk)):
                landings = first_landings(repo, source, target, args.most)
                rows.append((source, target, *score(repo, landings, target, args.show)))
    if args.against:
        print_table(("target", "seconds", "to check --each", "to git cherry"), rows)
    else:
        counts = ("landings", "labelled", "found", "by git cherry", "other yeses")
        print_table(("source", "target", *counts, "unknown"), rows)


if __name__ == "__main__":
    main()
