"""Measure `landed undone` on real histories: its suspects, its recall and its cost."""

import argparse
import random
import re
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import NamedTuple

from history import borrowing, git

from landed.verify.wipes.suspects import find_suspects

LANDED = Path(sys.executable).with_name("landed")
LANDINGS = 1000
IDENTITY = ("-c", "user.name=A", "-c", "user.email=a@example.invalid")


def scan(repo, tip, last):
    return find_suspects(repo, tip, last, lambda _: None)


def suspects(repo, tip, options):
    found = scan(repo, tip, LANDINGS)
    print(f"{found.landings} landings", found.error or "", *found.notes)
    for state in ("undone", "repaired"):
        for each in getattr(found, state):
            wipe = each.wipe
            cells = (wipe.by[:10], each.by_subject, each.subject, wipe.lines, wipe.of)
            print(f"| {state} | {' | '.join(map(str, cells))} |")


def commit(repo, tree, message, *parents):
    links = [word for parent in parents for word in ("-p", parent)]
    return git(repo, *IDENTITY, "commit-tree", *links, tree, stdin=message)


def changed_lines(repo, old, new):
    rows = git(repo, "diff", "--numstat", "-w", "-M", old, new).splitlines()
    counts = (row.split("\t") for row in rows)
    return {path: int(a) + int(b) for a, b, path in counts if a != "-"}


def stale_tree(repo, line, at, chance):
    """A real change, made some landings earlier, and committed with that whole tree."""
    base, fork = line[at + 1], line[at + 1 + chance.randint(1, 5)]
    git(repo, "read-tree", fork)
    patch = git(repo, "diff", "--binary", base, line[at]) + "\n\n"
    git(repo, "apply", "--cached", stdin=patch)
    if sum(changed_lines(repo, fork, base).values()) < 10:
        return None
    message = git(repo, "log", "-1", "--format=%B", line[at])
    return commit(repo, git(repo, "write-tree"), message, base)


def ours(repo, line, at, chance):
    """A branch changes a file that the last landing did, merges, and keeps its own."""
    base, fork = line[at + 1], line[at + 2]
    sizes = changed_lines(repo, fork, base)
    edited = git(repo, "diff", "--name-only", "--diff-filter=M", fork, base).split("\n")
    paths = [path for path in edited if sizes.get(path, 0) >= 10]
    if not paths:
        return None
    path = chance.choice(paths)
    lines = git(repo, "show", f"{fork}:{path}").split("\n")
    hunk = re.search(
        r"(?m)^@@ -(\d+)", git(repo, "diff", "-U0", fork, base, "--", path)
    )
    lines.insert(int(hunk[1]), "a line of the branch's own")
    blob = git(repo, "hash-object", "-w", "--stdin", stdin="\n".join(lines) + "\n")

    def with_our_file(start):
        git(repo, "read-tree", start)
        git(repo, "update-index", "--cacheinfo", f"100644,{blob},{path}")
        return git(repo, "write-tree")

    message = git(repo, "log", "-1", "--format=%B", line[at])
    work = commit(repo, with_our_file(fork), message, fork)
    settled = with_our_file(base)
    merged = commit(repo, settled, "Merge main", work, base)
    return commit(repo, settled, message, base, merged)


def ours_squashed(repo, line, at, chance):
    """The same, landed as one commit, so that history has no trace of the merge."""
    merge = ours(repo, line, at, chance)
    message = merge and git(repo, "log", "-1", "--format=%B", merge)
    return merge and commit(repo, f"{merge}^{{tree}}", message, line[at + 1])


def planted(repo, tip, options):
    line = git(repo, "rev-list", "--first-parent", f"-{LANDINGS + 10}", tip).split()
    for accident in (stale_tree, ours, ours_squashed):
        chance, count = random.Random(options.seed), Counter()
        while count["planted"] < options.count:
            try:
                culprit = accident(repo, line, chance.randrange(LANDINGS), chance)
            except subprocess.CalledProcessError:
                continue  # the change does not apply to the earlier tree
            if culprit:
                is_found = bool(scan(repo, culprit, 1).undone)
                count.update(planted=1, found=is_found)
                if not is_found:
                    said = git(
                        repo, "log", "-2", "--first-parent", "--format=%h %s", culprit
                    )
                    print("missed:", accident.__name__, repr(said), file=sys.stderr)
        print(f"| {accident.__name__} | {count['planted']} | {count['found']} |")


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Cost(NamedTuple):
    seconds: float
    cpu: float  # of the process and its children
    megabytes: int  # the process's own peak


def measured(argv, repo):
    start, cpu, peak = time.perf_counter(), children_cpu(), 0
    with subprocess.Popen(argv, cwd=repo, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status))])
            time.sleep(0.02)
    return Cost(time.perf_counter() - start, children_cpu() - cpu, peak // 1024)


def cost(repo, tip, options):
    print("| landings | scan | git log -p | ratio | ratio of CPU | memory |")
    for last, rounds in ((LANDINGS, 3), (3 * LANDINGS, 1)):
        ours = [LANDED, "undone", "--into", tip, "--last", str(last)]
        theirs = ["git", "log", "-p", "--first-parent", f"-{last}", tip]
        pairs = [(measured(ours, repo), measured(theirs, repo)) for _ in range(rounds)]
        cells = [
            str(last),
            f"{median(our.seconds for our, _ in pairs):.1f} s",
            f"{median(their.seconds for _, their in pairs):.1f} s",
            f"{median(our.seconds / their.seconds for our, their in pairs):.2f}",
            f"{median(our.cpu / their.cpu for our, their in pairs):.2f}",
            f"{max(our.megabytes for our, _ in pairs)} MB",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def main():
    cases = {case.__name__: case for case in (suspects, planted, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=13, help="accidents of each kind")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for clone in options.clones:
        print(f"\n{clone}", flush=True)
        with borrowing(clone) as repo:
            cases[options.case](repo, git(clone, "rev-parse", "HEAD"), options)


if __name__ == "__main__":
    main()
