"""Ten worktrees finish together. How long until all have landed, beside mergetrain?

mergetrain is a local merge queue on PyPI. Both programs run with their defaults, and
with one test command that sleeps. Each worktree has one commit. All ten call at once:
`landed close`, or else `mergetrain enqueue --auto`, after which one `daemon --once`
lands them. Rounds alternate, and the result is the median of the rounds' ratios.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BIN = Path(sys.executable).parent
GIT_CONFIG = "[user]\nname = Bench\nemail = bench@example.invalid\n"


def output(*argv, cwd=None):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commit(repo, files):
    for name, text in files.items():
        (repo / name).write_text(text)
    output("git", "add", "-A", cwd=repo)
    output("git", "commit", "-m", f"Add {', '.join(files)}", cwd=repo)


def build(root, count, seconds, batch):
    """Make the repository, with the same test in both configs. Return its worktrees."""
    ours = f"batch = {batch}\n" if batch else ""
    if seconds:
        ours += (
            f'[[step]]\nname = "tests"\nrun = ["sleep", "{seconds}"]\nrequired = true\n'
        )
    else:
        ours += "step = []\n"
    gates = [{"name": "tests", "run": f"sleep {seconds}"}] if seconds else []
    theirs = f"version: 2\nproject:\n  name: app\ngates: {json.dumps(gates)}\n"
    app = root / "app"
    output("git", "init", "-b", "main", app)
    commit(
        app,
        {
            "landed.toml": ours,
            ".mergetrain.yaml": theirs,
            ".gitignore": ".mergetrain/\n",
        },
    )
    output("git", "clone", "--bare", app, root / "forge.git")
    output("git", "remote", "add", "origin", root / "forge.git", cwd=app)
    output("git", "push", "-u", "origin", "main", cwd=app)
    trees = [root / f"task-{number}" for number in range(count)]
    for tree in trees:
        output("git", "worktree", "add", tree, cwd=app)
        commit(tree, {f"{tree.name}.txt": "work\n"})
    return trees


def land_with_landed(program, trees):
    with ThreadPoolExecutor(len(trees)) as pool:
        list(
            pool.map(lambda tree: output(program, "close", "wait=600", cwd=tree), trees)
        )


def land_with_mergetrain(program, trees):
    app = trees[0].with_name("app")

    def enqueue(tree):
        names = ("--task", tree.name, "--branch", tree.name, "--worktree", tree)
        output(program, "enqueue", "--auto", *names, cwd=app)

    with ThreadPoolExecutor(len(trees)) as pool:
        list(pool.map(enqueue, trees))
    output(program, "daemon", "--once", cwd=app)


def processor_time():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(land, program, options, seconds):
    """Return the seconds on the clock, and of processor time."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        os.environ.update(HOME=folder)
        (root / ".gitconfig").write_text(GIT_CONFIG)
        trees = build(root, options.worktrees, seconds, options.batch)
        began, used = time.perf_counter(), processor_time()
        land(program, trees)
        times = time.perf_counter() - began, processor_time() - used
        on_main = output(
            "git", "ls-tree", "--name-only", "main", cwd=root / "forge.git"
        )
        assert {f"{tree.name}.txt" for tree in trees} <= set(on_main.split())
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mergetrain", type=Path, default=BIN / "mergetrain")
    parser.add_argument("--landed", type=Path, default=BIN / "landed")
    parser.add_argument("--worktrees", type=int, default=10)
    parser.add_argument("--batch", type=int, help="in place of our default")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--seconds", type=int, nargs="+", default=[5, 0], help="of the test"
    )
    options = parser.parse_args()
    for name in ("PYTHONDONTWRITEBYTECODE", "XDG_CACHE_HOME", "XDG_STATE_HOME"):
        os.environ.pop(name, None)
    programs = {
        land_with_landed: options.landed,
        land_with_mergetrain: options.mergetrain,
    }
    for seconds in options.seconds:
        times = {land: [] for land in programs}
        for number in range(options.rounds):
            for land in list(programs)[:: -1 if number % 2 else 1]:
                times[land].append(measure(land, programs[land], options, seconds))
        for column, what in enumerate(("clock", "processor")):
            ours, theirs = ([row[column] for row in rows] for rows in times.values())
            ratio = statistics.median(a / b for a, b in zip(ours, theirs, strict=True))
            medians = " against ".join(
                f"{statistics.median(each):.1f} s" for each in (ours, theirs)
            )
            print(f"tests of {seconds} s, {what}: {medians}, ratio {ratio:.2f}")


if __name__ == "__main__":
    main()
