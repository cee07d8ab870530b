"""What does one close cost, as its repository, its slot and its output grow?

files   A slot has three commits in a large repository, and its base has moved. Each
        round closes one fresh copy with each program, with staging warm.
repos   A slot of 2 repos and one of 20, each repo with work, a base that has moved and
        a required command.
output  A required command prints 400 MB.

Rounds alternate, and a ratio is the median of the rounds' ratios.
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


def build_repos(world, count, test):
    slot = world / "slots/1"
    for name in (f"repo{number}" for number in range(count)):
        git(world.parent, "init", "-b", "main", world / name)
        commit(world / name, ["readme"], name)
        git(world, "clone", "--bare", name, f"{name}.git")
        git(world / name, "remote", "add", "origin", world / f"{name}.git")
        git(world, "clone", "--origin", "local", name, slot / name)
        git(slot / name, "switch", "-c", "work")
        commit(slot / name, ["work"], "Work")
        commit(world / name, ["news"], "News")
        git(world / name, "push", "origin", "main")
    (slot / ".slot").write_text("slug: work\n")
    step = f'name = "tests"\nrun = ["sh", "-c", "{test}"]\n'
    step += "per_repo = true\nrequired = true"
    (slot / "landed.toml").write_text(f"archive = false\n[[step]]\n{step}\n")


def close(program, world, pristine):
    """Close a fresh copy. Return the seconds on the clock, and of processor time."""
    shutil.rmtree(world)
    subprocess.run(["cp", "-a", pristine, world], check=True)
    time.sleep(1)  # or git would not trust the times in its index
    for git_folder in world.glob("**/.git"):
        git(git_folder.parent, "status")
    began, used = time.perf_counter(), processor_time()
    subprocess.run(
        [program, "close", world / "slots/1"], check=True, capture_output=True
    )
    return time.perf_counter() - began, processor_time() - used


def processor_time():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def compare(label, closes, rounds):
    """Time two closes, each a program and a world. A first run warms staging."""
    for _, world in closes:
        if not world.with_suffix(".pristine").exists():
            subprocess.run(
                ["cp", "-a", world, world.with_suffix(".pristine")], check=True
            )
    times = {each: [] for each in closes}
    for number in range(rounds + 1):
        for program, world in closes[:: -1 if number % 2 else 1]:
            times[program, world].append(
                close(program, world, world.with_suffix(".pristine"))
            )
    for column, what in enumerate(("clock", "processor")):
        one, other = ([row[column] for row in rows[1:]] for rows in times.values())
        ratio = statistics.median(a / b for a, b in zip(one, other, strict=True))
        medians = (
            f"{statistics.median(one):.2f} s against {statistics.median(other):.2f} s"
        )
        print(f"{label}, {what}: {medians}, ratio {ratio:.2f}", flush=True)


def peak_memory(program, world):
    """Return the megabytes of the largest process of a close."""
    child = subprocess.Popen(
        [program, "close", world / "slots/1"], stdout=subprocess.DEVNULL
    )
    _, status, used = os.wait4(child.pid, 0)
    assert status == 0
    return used.ru_maxrss >> 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("released", type=Path, help="the release's landed program")
    parser.add_argument("--only", choices=["files", "repos", "output"])
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    ours = Path(sys.executable).with_name("landed")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        os.environ.update(HOME=folder, LANDED_WORKLOG=f"{home}/log.db")
        for name in ("PYTHONDONTWRITEBYTECODE", "XDG_CACHE_HOME", "XDG_STATE_HOME"):
            os.environ.pop(name, None)
        (home / ".gitconfig").write_text(IDENTITY)
        if options.only in (None, "files"):
            build(home / "large", options.files)
            closes = [(ours, home / "large"), (options.released, home / "large")]
            compare(
                f"{options.files} files, against the release", closes, options.rounds
            )
        if options.only in (None, "repos"):
            build_repos(home / "many", 20, "true")
            build_repos(home / "few", 2, "true")
            closes = [(ours, home / "many"), (ours, home / "few")]
            compare("20 repos against 2", closes, options.rounds)
        if options.only in (None, "output"):
            build_repos(home / "loud", 1, "yes | head -c 400000000")
            print(f"400 MB of output: {peak_memory(ours, home / 'loud')} MB")


if __name__ == "__main__":
    main()
