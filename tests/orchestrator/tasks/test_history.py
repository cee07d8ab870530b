"""Which events `landed log` shows for a path."""

import json

from tasks import Orchard


def completed(orchard, *words):
    done = orchard.landed("log", "--json", "--event", "complete", *words)
    assert done.returncode == 0, done.stderr
    return [json.loads(line)["branch"] for line in done.stdout.splitlines()]


def test_a_family_root_has_the_events_of_its_own_tasks(orchard, tmp_path):
    orchard.task("slot", "fees").close()
    removed = orchard.task("worktree", "rates")
    removed.close()
    orchard.original.git("worktree", "remove", removed.path)
    (tmp_path / "elsewhere").mkdir()
    Orchard(tmp_path / "elsewhere").task("slot", "tax").close()
    assert completed(orchard) == ["fees", "rates"]
    assert completed(orchard, "--limit", "1") == ["rates"]
    assert completed(orchard, removed.path) == ["rates"]


def test_a_mistyped_path_is_an_error(orchard):
    assert completed(orchard, "billing") == []
    mistyped = orchard.landed("log", "biling")
    assert mistyped.returncode == 3 and "does not exist" in mistyped.stderr
