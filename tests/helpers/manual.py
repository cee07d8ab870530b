"""Running the manual's transcripts. As a script, it rewrites them with what is printed.

A page that has the line `<!-- scene: NAME -->` starts in the folder that the function
of that name in scenes.py builds. Each `$` line of its `console` blocks is then run, in
order, on an 80-column terminal. The reference's table of commands is made from the
program, and the README's picture from a real audit.
"""

import io
import os
import re
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import scenes
from kit import in_a_terminal, isolation
from rich.console import Console
from rich.text import Text
from typer.main import get_command

from landed.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
HOME = "/home/you"
_SCENE = re.compile(r"<!-- scene: (\w+) -->")
_TRANSCRIPT = re.compile(r"(?ms)(?<=^```console\n).*?(?=^```$)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_COMMANDS = re.compile(r"(?s)(?<=<!-- commands -->\n).*?(?=<!-- end -->)")
PICTURE = ROOT / "docs/audit.svg"
_SVG = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: monospace; font-size: {char_height}px; }}
{styles}
</style>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">
{matrix}
</g>
</svg>
"""
# Commit ids, ages in seconds, and the dates and times in refs and in the worklog.
_VARIES = re.compile(
    r"\b[0-9a-f]{6,64}\b|\b(?:\d+s|now)\b|\d{4}-\d\d-\d\d[T ][\d:.+Z]+"
)


def is_generated(page):
    text = page.read_text()
    return bool(_SCENE.search(text) or _COMMANDS.search(text))


def comparable(text):
    """Less what differs from run to run, and the wrapping that depends on it."""
    lines = _VARIES.sub("ID", text).split("\n$ ")
    return ["".join(line.split()) for line in lines]


@contextmanager
def _in_the_scene(name):
    """Yield a shell in the folder that the function of that name builds."""
    # A short path, so that lines wrap about where they would under HOME.
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as folder:
        home = Path(folder).resolve()
        with mock.patch.dict(os.environ, isolation(home)):
            yield _Shell(home, getattr(scenes, name)(home))


def replayed(page):
    """The page, with what its commands print now."""
    text = page.read_text()
    if "<!-- commands -->" in text:
        return _COMMANDS.sub(lambda _: table_of_commands(), text)
    with _in_the_scene(_SCENE.search(text)[1]) as shell:
        return _TRANSCRIPT.sub(lambda block: shell.replay(block[0]), text)


def table_of_commands():
    """A row for each command that the help shows, with its arguments and options."""
    rows = ["| command | does | options |", "|---|---|---|"]
    for name, command in _commands(get_command(app), ()):
        parameters = [each for each in command.params if not getattr(each, "hidden", 0)]
        arguments = [p.metavar for p in parameters if not p.opts[0].startswith("-")]
        options = [
            f"`{' '.join(filter(None, [each.opts[0], each.metavar]))}` {each.help}"
            for each in parameters
            if each.opts[0].startswith("--") and each.opts[0] != "--json"
        ]
        usage = " ".join([*name, *filter(None, arguments)]).replace("|", "or")
        summary = command.help.partition("\n")[0]
        rows.append(f"| `{usage}` | {summary} | {'<br>'.join(options)} |")
    return "".join(f"{row}\n" for row in rows)


def _commands(group, path):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, (*path, name))
        elif not command.hidden:
            yield (*path, name), command


def picture():
    """The README's picture: a real audit, in its colours."""
    with _in_the_scene("shop") as shell:
        shown = in_a_terminal("sh", "-c", 'cd "$0" && landed audit', shell.folder)
    console = Console(record=True, width=80, file=io.StringIO())
    console.print(Text.from_ansi("$ landed audit\n" + shown.replace("\r", "").rstrip()))
    svg = console.export_svg(title="", code_format=_SVG, unique_id="audit")
    return re.sub(r' clip-path="[^"]*"', "", svg)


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
    for each in (
        map(Path, sys.argv[1:]) if sys.argv[1:] else filter(is_generated, PAGES)
    ):
        now = replayed(each)
        if comparable(now) != comparable(each.read_text()):
            each.write_text(now)
            print(f"rewrote {each}")
    if not PICTURE.exists() or comparable(picture()) != comparable(PICTURE.read_text()):
        PICTURE.write_text(picture())
