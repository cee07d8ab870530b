"""Time `landed status --all` beside `landed --version`, in pairs, as the tasks grow."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from installs import print_table

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/helpers"))
from kit import isolation
from tasks import Orchard


def add_task(orchard, number):
    """Add a slot or a worktree. Four in ten land, and three are never closed."""
    kind, name = ("slot", "worktree")[number % 2], f"task-{number}"
    story = number // 2 % 10
    files = {8: {}, 9: {"bug.txt": name}}.get(story)
    task = orchard.task(kind, name, files)
    if story == 7:
        task.close("abandon=not needed")
    elif story < 4 or story == 9:
        task.close()


def seconds(orchard, *words):
    start = time.perf_counter()
    subprocess.run(
        ["landed", *words], cwd=orchard.root, check=True, capture_output=True
    )
    return time.perf_counter() - start


def rows(orchard, sizes, rounds):
    made = 0
    for size in sizes:
        for number in range(made, size):
            add_task(orchard, number)
        made = size
        assert (
            len(json.loads(orchard.landed("status", "--json").stdout)["tasks"]) == size
        )
        pairs = [
            (seconds(orchard, "status", "--all"), seconds(orchard, "--version"))
            for _ in range(rounds)
        ]
        ratio = median(view / version for view, version in pairs)
        yield size, f"{median(view for view, _ in pairs):.2f} s", f"{ratio:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(isolation(Path(folder)))
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        orchard = Orchard(Path(folder))
        header = ("tasks", "`status --all`", "times `--version`")
        print_table(header, rows(orchard, options.sizes, options.rounds))


if __name__ == "__main__":
    main()
