"""Another close that has the turn, for as long as a test likes."""

import subprocess
import time
from contextlib import contextmanager

from kit import Repository, run, step


@contextmanager
def turn_taken(family):
    """Its required step waits for the block to end. Yields its slot."""
    began, hold = family.root / "began", family.root / "hold"
    words = ("slot", "new", family.original["billing"].path, "--branch", "rival")
    rival = family.path.with_name("8")
    assert run("landed", *words).stdout.strip() == str(rival)
    Repository(rival / "billing").commit({"rival.txt": "rival\n"})
    stall = f"touch {began}; while test -e {hold}; do sleep 0.05; done"
    config = step("tests", "sh", "-c", stall, required=True)
    (rival / "landed.toml").write_text(f"archive = false\n{config}")
    hold.touch()
    with subprocess.Popen(
        ["landed", "close", rival], stdout=subprocess.DEVNULL
    ) as call:
        try:
            while not began.exists():
                assert call.poll() is None
                time.sleep(0.02)
            yield rival
        finally:
            hold.unlink()
