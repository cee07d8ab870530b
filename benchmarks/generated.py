"""Put `landed check` to generated landings, whole and damaged.

tests/helpers/histories.py makes them. Each answer that is not the known truth is
printed, and a wrong yes fails the run.
"""

import argparse
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from history import git
from installs import add_against_option, print_table, started

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/helpers"))
from histories import History

PER_REPOSITORY = 25  # seeds; each leaves objects behind, and they slow git down


def verdicts(seeds, installs, whole):
    """For each history, what was left out and each install's verdict."""
    with tempfile.TemporaryDirectory() as repo:
        git(repo, "init", "-q", "--bare")
        for seed in seeds:
            for damaged in (False, True) if seed < whole else (True,):
                history = History(seed, damaged)
                history.write(repo)
                answers = [each.check("work", "main", repo) for each in installs]
                if answers[0].ok == damaged or answers[0].verdict == "unknown":
                    how = f"{history.style}, {history.twist}"
                    story = f"seed {seed}, {how}, lacking {history.damage}:"
                    print(story, *answers, file=sys.stderr, flush=True)
                yield history.damage or "nothing", *(each.verdict for each in answers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=3000, help="seeds")
    parser.add_argument(
        "--whole", type=int, default=1000, help="seeds below this also land whole"
    )
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument(
        "--step",
        type=int,
        default=1,
        help="between seeds; 5 takes only branches that merge main in",
    )
    add_against_option(parser)
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count * args.step, args.step)
    counts = Counter()
    with ExitStack() as stack:
        installs = started(stack, args.against)
        for start in range(0, len(seeds), PER_REPOSITORY):
            some = seeds[start : start + PER_REPOSITORY]
            counts.update(verdicts(some, installs.values(), args.whole))
    rows = ((*kind, count) for kind, count in sorted(counts.items()))
    print_table(("left out", *installs, "histories"), rows)
    return any(
        damage != "nothing" and verdict in ("landed", "no_work")
        for damage, verdict, *_ in counts
    )


if __name__ == "__main__":
    sys.exit(main())
