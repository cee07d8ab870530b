"""Running the manual's transcripts. As a script, it rewrites them with what is printed.

A page that has the line `<!-- scene: NAME -->` starts in the folder that the function
of that name in scenes.py builds. Each `$` line of its `console` blocks is then run, in
order, on an 80-column terminal.
"""

import os
import re
import sys
import tempfile
from pathlib import Path
from unittest import mock

import scenes
from kit import in_a_terminal, isolation

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
HOME = "/home/you"
_SCENE = re.compile(r"<!-- scene: (\w+) -->")
_TRANSCRIPT = re.compile(r"(?ms)(?<=^```console\n).*?(?=^```$)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# Commit ids, and the dates and times in the names of refs and in the worklog.
_VARIES = re.compile(r"\b[0-9a-f]{6,64}\b|\d{4}-\d\d-\d\d[T ][\d:.+Z]+")


def has_a_scene(page):
    return bool(_SCENE.search(page.read_text()))


def comparable(text):
    """Less what differs from run to run, and the wrapping that depends on it."""
    lines = _VARIES.sub("ID", text).split("\n$ ")
    return ["".join(line.split()) for line in lines]


def replayed(page):
    """The page, with what its commands print now."""
    text = page.read_text()
    # A short path, so that lines wrap about where they would under HOME.
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as folder:
        home = Path(folder).resolve()
        with mock.patch.dict(os.environ, isolation(home)):
            shell = _Shell(home, getattr(scenes, _SCENE.search(text)[1])(home))
            return _TRANSCRIPT.sub(lambda block: shell.replay(block[0]), text)


class _Shell:
    def __init__(self, home, folder):
        self.home, self.folder = home, folder

    def replay(self, transcript):
        commands = re.findall(r"(?m)^\$ (.*)", transcript)
        return "".join(f"$ {command}\n{self._run(command)}" for command in commands)

    def _run(self, command):
        command = command.replace(HOME, str(self.home))
        if command.startswith("cd "):
            self.folder /= os.path.expanduser(command.removeprefix("cd "))
            return ""
        script = f'cd "$0" && {{ {command}\n}} 2>&1 </dev/null'
        shown = _COLOUR.sub("", in_a_terminal("sh", "-c", script, self.folder))
        # What a carriage return has written over, such as a progress bar, is gone.
        lines = [line.rpartition("\r")[2].rstrip() for line in shown.split("\r\n")]
        return "\n".join(lines).replace(str(self.home), HOME)


if __name__ == "__main__":
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for each in map(Path, sys.argv[1:]) if sys.argv[1:] else filter(has_a_scene, PAGES):
        now = replayed(each)
        if comparable(now) != comparable(each.read_text()):
            each.write_text(now)
            print(f"rewrote {each}")
