"""A list of requests through `check --stdin`, against a call for each.

The clone is a fresh one with no review ref, so every head has to be fetched. The
requests are those that the latest commits of the default branch name.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from history import first_parents, git, request_heads
from installs import OURS, print_table


class Run(NamedTuple):
    verdicts: list[str]
    seconds: float
    processor_seconds: float
    fetches: int


def latest_requests(forge, count):
    heads = request_heads(forge)
    subjects = "\n".join(subject for _, _, subject in first_parents(forge))
    named = re.findall(r"(?m)^Merge pull request #(\d+)|\(#(\d+)\)$", subjects)
    numbers = dict.fromkeys(int(merged or squashed) for merged, squashed in named)
    return [f"#{number}" for number in numbers if number in heads][:count]


def processor_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(clone, calls):
    """Each call is its words and its input."""
    trace, printed = clone.with_name("trace"), ""
    trace.write_text("")
    began, used = time.perf_counter(), processor_time()
    for words, text in calls:
        printed += subprocess.run(
            [OURS / "landed", "check", "--json", *words],
            cwd=clone,
            input=text,
            env={**os.environ, "GIT_TRACE": str(trace)},
            stdout=subprocess.PIPE,
            text=True,
        ).stdout
    return Run(
        [json.loads(line)["verdict"] for line in printed.splitlines()],
        time.perf_counter() - began,
        processor_time() - used,
        trace.read_text().count("built-in: git fetch"),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forge", type=Path, help="a mirror, with its refs/pull/*")
    parser.add_argument("--requests", type=int, default=200)
    args = parser.parse_args()
    names = latest_requests(args.forge, args.requests)
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, "clone")
        git(folder, "clone", "--no-local", "--no-checkout", args.forge.resolve(), clone)
        together = measure(clone, [(["--stdin"], "\n".join(names))])
        apart = measure(clone, [([name], "") for name in names])
    runs = {"one list": together, f"{len(names)} calls": apart}
    print_table(
        ["how", "seconds", "processor seconds", "fetches"],
        (
            (how, f"{run.seconds:.1f}", f"{run.processor_seconds:.1f}", run.fetches)
            for how, run in runs.items()
        ),
    )
    pairs = zip(names, together.verdicts, apart.verdicts, strict=True)
    print("verdicts:", dict(Counter(together.verdicts)))
    print("that differ:", [name for name, one, other in pairs if one != other])
    print(f"faster by the clock: {apart.seconds / together.seconds:.1f}")
    saved = apart.processor_seconds / together.processor_seconds
    print(f"faster by processor time: {saved:.1f}")


if __name__ == "__main__":
    main()
