"""How long does a close with a rebase take in a large repository, beside a release?

A slot has three commits, and its base has moved on the remote. Each round closes one
fresh copy with each program, in alternating order. The result is the median of the
rounds' ratios.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

IDENTITY = "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n"


def git(folder, *words):
    subprocess.run(
        ["git", *map(str, words)], cwd=folder, check=True, capture_output=True
    )


def commit(folder, names, text):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{name}\n{text}\n" * 20)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", text)


def build(world, files):
    names = [f"src/{n % 20}/{n % 400}/file{n}.txt" for n in range(files)]
    mate, slot = world / "mate", world / "slots/1"
    git(world.parent, "init", "-b", "main", mate)
    commit(mate, names, "Begin")
    git(mate, "gc")
    git(world, "clone", "--bare", mate, "forge.git")
    git(world, "clone", "forge.git", "engine")
    git(world, "clone", "--shared", "--origin", "local", "engine", slot / "engine")
    (slot / ".slot").write_text("slug: work\n")
    (slot / "landed.toml").write_text("archive = false\nstep = []\n")
    git(slot / "engine", "switch", "-c", "work")
    for number in range(3):
        commit(slot / "engine", names[number * 5 : number * 5 + 5], f"Work {number}")
    commit(mate, names[100:150], "News")
    git(mate, "push", world / "forge.git", "main")
    shutil.rmtree(mate)


def close(program, world, pristine):
    """Seconds on the clock, and of processor time."""
    shutil.rmtree(world)
    subprocess.run(["cp", "-a", pristine, world], check=True)
    time.sleep(1)  # or git would not trust the times in its index
    for checkout in (world / "engine", world / "slots/1/engine"):
        git(checkout, "status")
    began, used = time.perf_counter(), processor_time()
    subprocess.run(
        [program, "close", world / "slots/1"], check=True, capture_output=True
    )
    return time.perf_counter() - began, processor_time() - used


def processor_time():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("released", type=Path, help="the release's landed program")
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    ours = Path(sys.executable).with_name("landed")
    times = {ours: [], options.released: []}
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, LANDED_WORKLOG=f"{home}/log.db")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        Path(home, ".gitconfig").write_text(IDENTITY)
        world, pristine = Path(home, "world"), Path(home, "pristine")
        build(world, options.files)
        subprocess.run(["cp", "-a", world, pristine], check=True)
        for number in range(options.rounds):
            for program in sorted(times, reverse=bool(number % 2)):
                times[program].append(close(program, world, pristine))
    for column, what in enumerate(("clock", "processor")):
        now, then = ([row[column] for row in rows] for rows in times.values())
        ratio = statistics.median(a / b for a, b in zip(now, then, strict=True))
        medians = (
            f"{statistics.median(now):.2f} s against {statistics.median(then):.2f} s"
        )
        print(f"{what}: {medians}, ratio {ratio:.2f}")


if __name__ == "__main__":
    main()
