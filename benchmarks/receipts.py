"""How long does `landed receipt` take over a long range, beside git's own listing?

Each commit of a generated history changes one file. Closes land them in groups of a
given size, and the last commit of each group has the receipt. The two commands take
turns, with their output thrown away, and the figure is the median of the ratios.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from history import git
from shapes import Project

from landed.verify.config.config import StepConfig
from landed.verify.receipts import notes, statement

LANDED = Path(sys.executable).with_name("landed")
TESTS = StepConfig("tests", "mechanical", run=("make", "test"), required=True)


def build(path, commits, group):
    """Returns the range, and a clone that has to ask `path` for the notes."""
    project = Project(path)
    for number in range(commits + 1):
        project.commit("main", {f"src/{number % 100}.txt": f"{number}\n"})
    project.write()
    listed = git(path, "log", "--reverse", "--format=%H %T", "main").splitlines()
    (root, _), *rows = map(str.split, listed)
    steps = [statement.StepRun.from_config(TESTS, True, 1)]
    stream = [
        "commit " + notes.REF,
        "committer B <b@example.invalid> 1 +0000",
        "data 0",
    ]
    for start in range(0, commits, group):
        landed = rows[start : start + group]
        covers = [commit for commit, _ in landed]
        note = statement.encode(statement.Receipt(*landed[-1], covers, steps, {}))
        stream += [f"N inline {covers[-1]}", f"data {len(note)}", note.decode()]
    fast_import = ["git", "fast-import", "--quiet"]
    subprocess.run(
        fast_import, cwd=path, input="\n".join(stream), text=True, check=True
    )
    git(path, "gc", "--quiet")
    git(path, "clone", "--quiet", "--no-local", path, f"{path}-clone")
    return f"{root}..main", Path(f"{path}-clone")


def timed(argv, folder):
    """Seconds on the clock, and of the processors."""

    def now():
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), used.ru_utime + used.ru_stime

    before = now()
    subprocess.run(argv, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return [after - start for start, after in zip(before, now(), strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    print("| commits a receipt | notes | output | git | landed | ratio | processor |")
    print("|---|---|---|---|---|---|---|")
    for group in (1, 3):
        with tempfile.TemporaryDirectory() as folder:
            here = Path(folder, "project")
            span, clone = build(here, options.commits, group)
            cases = [(here, []), (here, ["--json"]), (clone, [])]
            for where, flags in cases:
                pairs = [
                    (
                        timed(["git", "log", "--notes=landed", span], here),
                        timed([LANDED, "receipt", span, *flags], where),
                    )
                    for _ in range(options.runs)
                ]
                cells = [
                    group,
                    "here" if where == here else "on the remote",
                    "JSON" if flags else "text",
                    *(
                        f"{statistics.median(p[n][0] for p in pairs):.2f} s"
                        for n in (0, 1)
                    ),
                    *(
                        f"{statistics.median(b[n] / a[n] for a, b in pairs):.1f}"
                        for n in (0, 1)
                    ),
                ]
                print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
