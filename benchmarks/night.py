"""A scripted night of 30 tasks over Flask and ItsDangerous, with their real tests.

Scripted agents work in slots and worktrees, and nobody steps in. A timer calls
`landed close --all`. In the morning, the view has to be right about every task.
PYTHON has to have pytest, freezegun and what Flask depends on, but for ItsDangerous.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/helpers"))
from kit import Repository, isolation, run

APP, LIBRARY = "flask", "itsdangerous"
RED = "def test_red():\n    assert False, 'a teammate broke this'\n"
CONFIG = """\
attempts = 1
squash = true
[depends]
flask = ["itsdangerous"]
[[step]]
name = "tests"
per_repo = true
run = ["sh", "-c", "echo >> {runs}; PYTHONPATH=src:../itsdangerous/src {pytest}"]
"""


class Night:
    def __init__(self, root, options):
        self.root, self.family = root, root / "src"
        self.expected, self.made = {}, 0
        for name, source in ((APP, options.flask), (LIBRARY, options.itsdangerous)):
            remote = root / f"{name}.git"
            run("git", "clone", "-q", "--bare", "--single-branch", source, remote)
            Repository(remote).clone(self.family / name)
        self.runs = root / "runs"
        pytest = f"{options.python} -m pytest -q -x -p no:cacheprovider {options.flags}"
        config = CONFIG.format(runs=self.runs, pytest=pytest)
        (self.family / "landed.toml").write_text(config)

    def landed(self, *words):
        return subprocess.run(
            ["landed", *map(str, words)],
            cwd=self.family,
            capture_output=True,
            text=True,
        )

    def task(self, name, repo, expected, files=None):
        """Make a slot or a worktree, in turns, and commit twice there."""
        self.expected[name], self.made = expected, self.made + 1
        if self.made % 2:
            made = self.landed("slot", "new", repo, "--branch", name)
            path = Path(made.stdout.strip())
            checkout = Repository(path / repo)
        else:
            path, original = self.root / "trees" / name, Repository(self.family / repo)
            original.git("fetch", "-q")
            original.git("worktree", "add", "-q", "-b", name, path, "origin/main")
            checkout = Repository(path)
        if files is None:
            test = f"tests/test_{name.replace('-', '_')}.py"
            checkout.commit({test: "def test_it():\n    pass\n"}, f"Test {name}")
            checkout.commit({test: f"def test_it():\n    assert '{name}'\n"}, "wip")
        elif files:
            checkout.commit(files, f"Work on {name}")
        return path

    def agent(self, path, settles=True):
        """Close as the skill says, and keep both sides of a conflict."""
        words = []
        while True:
            answer = json.loads(self.landed("close", path, *words, "--json").stdout)
            words = []
            if answer.get("CONTEXT") == "rebase_conflict" and settles:
                checkout = Repository(answer["REPO_PATH"])
                file = checkout.path / answer["CONFLICTS"]
                lines = file.read_text().splitlines(keepends=True)
                markers = ("<<<<<<< ", "=======\n", ">>>>>>> ")
                file.write_text("".join(x for x in lines if not x.startswith(markers)))
                checkout.git("add", file)
                words = ["conflict_resolved=yes"]
            elif answer["ACTION"] != "await_turn":
                return answer

    def agents(self, paths):
        with ThreadPoolExecutor(len(paths)) as pool:
            return list(pool.map(self.agent, paths))

    def killed_in_its_tests(self, path):
        before = self.runs.read_text()
        call = subprocess.Popen(["landed", "close", path], start_new_session=True)
        while self.runs.read_text() == before:
            time.sleep(0.05)
        os.killpg(call.pid, signal.SIGKILL)
        call.wait()

    def teammate_pushes(self, repo, files):
        clone = self.root / f"teammate-{time.time_ns()}"
        teammate = Repository(self.root / f"{repo}.git").clone(clone)
        teammate.commit(files, "A teammate's change")
        teammate.git("push", "-q")

    def changelog_with(self, entry):
        text = (self.family / LIBRARY / "CHANGES.rst").read_text()
        return {"CHANGES.rst": f"- {entry}\n{text}"}

    def run(self):
        landing = partial(self.task, expected="landed")
        print("Twelve agents finish together.", flush=True)
        repos = (APP, LIBRARY, APP) * 4
        self.agents([landing(f"early-{n}", repo) for n, repo in enumerate(repos)])

        print("Four edit one place in the changelog, and one of them dies.", flush=True)
        entries = {f"entry-{n}": self.changelog_with(f"Entry {n}.") for n in range(4)}
        *alive, dead = (landing(n, LIBRARY, files=f) for n, f in entries.items())
        self.agents(alive)
        self.agent(dead, settles=False)
        self.expected["entry-3"] = "needs_person"

        print("Main goes red, and is mended. An agent is killed.", flush=True)
        innocent = [landing(f"innocent-{n}", APP) for n in range(4)]
        self.teammate_pushes(APP, {"tests/test_red.py": RED})
        assert all(each.get("WAITING") for each in self.agents(innocent))
        self.teammate_pushes(APP, {"tests/test_red.py": None})
        self.killed_in_its_tests(landing("killed-early", APP))
        self.landed("close", "--all")

        print("A bug, a broken dependent, and a rollback.", flush=True)
        self.agent(self.task("bug", APP, "failing", {"tests/test_bug.py": RED}))
        module = "src/itsdangerous/__init__.py"
        exports = (self.family / LIBRARY / module).read_text().splitlines(keepends=True)
        fewer = "".join(
            line for line in exports if "URLSafeTimedSerializer" not in line
        )
        answer = self.agent(self.task("breaks", LIBRARY, "failing", {module: fewer}))
        assert "tests:flask" in answer["FAILURE_1"], answer
        made = self.landed("revert", "early-0", "--reason", "it slowed the suite down")
        self.agent(made.stdout.strip())
        self.expected |= {"early-0": "reverted", "revert-early-0": "landed"}

        print("Some never finish.", flush=True)
        self.killed_in_its_tests(self.task("killed-late", APP, "stalled"))
        self.task("never-closed", LIBRARY, "stalled")
        self.landed("close", self.task("dead-end", APP, "abandoned"), "abandon=no use")
        self.task("unused", APP, "empty", {})
        path = self.task("never-committed", APP, "stalled", {})
        Repository(path if (path / ".git").exists() else path / APP).write({"a.py": ""})
        self.agent(landing("late", LIBRARY))

    def morning(self):
        tasks = json.loads(self.landed("status", "--json").stdout)["tasks"]
        return {task["branch"]: task for task in tasks}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flask", help="a clone of pallets/flask")
    parser.add_argument("itsdangerous", help="a clone of pallets/itsdangerous")
    parser.add_argument("python", metavar="PYTHON")
    parser.add_argument("--flags", default="", help="for pytest")
    parser.add_argument("--keep", type=Path, help="a new folder to work in, and leave")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = (options.keep or Path(folder)).resolve()
        root.mkdir(exist_ok=True)
        os.environ.update(isolation(root))
        os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        night = Night(root, options)
        night.run()
        subprocess.run(["landed", "status"], cwd=night.family, check=True)
        states = {name: task["state"] for name, task in night.morning().items()}
        wrong = dict(states.items() ^ night.expected.items())
        runs = len(night.runs.read_text())
    print(
        f"{len(states)} tasks, {runs} runs of a suite; wrong: {sorted(wrong) or 'none'}"
    )
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
