"""Many closes at once: how often do the tests run, and what does each close cost?

Each close is a process of its own, in a slot with one commit, and is called again for
as long as it is told to wait or has lost a race. The required test sleeps for a second,
so the processor time is ours and git's. A bad close has a file that fails the test.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

LANDED = Path(sys.executable).with_name("landed")
CONFIG = """\
batch = {batch}
[[step]]
name = "tests"
run = ["sh", "-c", "echo >>{runs}; sleep 1; test ! -e bug"]
per_repo = true
required = true
"""
GIT_CONFIG = "[user]\nname = Bench\nemail = bench@example.invalid\n"
MOST_CALLS = 200


def output(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def commit(repo, name):
    (repo / name).write_text(f"{name}\n")
    output("git", "-C", repo, "add", name)
    output("git", "-C", repo, "commit", "-m", f"Add {name}")


def build(root, landed, closes, batch, bad):
    """Returns each slot with its file. The bad ones are spread evenly."""
    engine, forge = root / "engine", root / "forge.git"
    output("git", "init", "-b", "main", engine)
    commit(engine, "readme")
    output("git", "clone", "--bare", engine, forge)
    output("git", "-C", engine, "remote", "add", "origin", forge)
    (root / "landed.toml").write_text(CONFIG.format(batch=batch, runs=root / "runs"))
    bugs = {closes * (2 * n + 1) // (2 * bad) for n in range(bad)}
    slots = {}
    for n in range(closes):
        slot = Path(output(landed, "slot", "new", engine, "--branch", f"job-{n}")[:-1])
        slots[slot] = "bug" if n in bugs else f"work-{n}"
        commit(slot / "engine", slots[slot])
    return slots


def finish(call):
    """Returns its last action."""
    for _ in range(MOST_CALLS):
        done = subprocess.run(call, capture_output=True, text=True)
        keys = dict(line.split("=", 1) for line in done.stdout.splitlines())
        has_failed = keys["ACTION"] == "blocked" or "tests" in keys.get("FAILURE_1", "")
        if keys["ACTION"] == "complete" or has_failed:
            break
    return keys["ACTION"]


def processor_time():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(name, landed, closes, batch=1, bad=0, words=()):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        os.environ.update(HOME=folder, LANDED_WORKLOG=f"{folder}/worklog.db")
        (root / ".gitconfig").write_text(GIT_CONFIG)
        slots = build(root, landed, closes, batch, bad)
        began, used = time.monotonic(), processor_time()
        with ThreadPoolExecutor(closes) as pool:
            calls = ([landed, "close", slot, *words] for slot in slots)
            actions = list(pool.map(finish, calls))
        seconds, used = time.monotonic() - began, processor_time() - used

        forge = ("git", "-C", root / "forge.git")
        on_main = set(output(*forge, "ls-tree", "--name-only", "main").split())
        ends = zip(slots.values(), actions, strict=True)
        complete = {file for file, action in ends if action == "complete"}
        assert complete == on_main - {"readme"}
        assert "bug" not in on_main
        runs = len((root / "runs").read_text())
    cells = [name, closes, batch, bad, len(complete), runs]
    cells += [f"{seconds:.0f} s", f"{used / closes:.2f} s"]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", help="the `landed` of an earlier release")
    parser.add_argument("--few", type=int, default=10)
    parser.add_argument("--many", type=int, default=100)
    parser.add_argument("words", nargs="*", help="for each call, such as wait=600")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print(
        "| release | closes | batch | bad | complete | runs | time | processor each |"
    )
    print("|---|---|---|---|---|---|---|---|")
    if options.earlier:
        measure("earlier", options.earlier, options.few)
    this = partial(measure, "this", LANDED, words=options.words)
    this(options.few)
    this(options.many)
    this(options.many, batch=8)
    this(options.many, batch=8, bad=min(5, options.many // 2))


if __name__ == "__main__":
    main()
