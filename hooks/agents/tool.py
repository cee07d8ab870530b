"""The tool hook: refusing a shell command that would push past the git hooks.

It reads a command as far as a shortcut needs. It does not run a shell, so a push that
is hidden in a script or an alias gets by.
"""

import re
import shlex
from collections.abc import Iterator, Sequence

from landed.hooks.agents import switches

_REASON = (
    "landed refuses `git push` with {}, which skips the checks of the pre-push hook. "
    "Push without it. If the hook then refuses, follow its cure or ask the user."
)
_OPERATORS = "();&|`\n"
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_ONLY_MENTION = ("echo", "printf", "grep", "rg", "man")
_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_NO_VERIFY = ("--no-verify", "--no-verif", "--no-veri")  # git takes abbreviations
_HERE_DOCUMENT = r"(?ms)(?<!<)<<-? ?['\"\\]?(\w+)['\"]?([^\n]*)\n.*?^\t*\1$"
_COMMENT = r"""(?s)('[^']*'|"(?:[^"\\]|\\.)*"|\\.)|(?<!\S)#[^\n]*"""


def refusal(command: str) -> str | None:
    bypass = next(_bypasses(command), None)
    return _REASON.format(bypass) if bypass else None


def _bypasses(script: str, inherited: Sequence[str] = ()) -> Iterator[str]:
    if "push" not in script:
        return
    exported = list(inherited)
    for words in _commands(script):
        programs = [word.rpartition("/")[2] for word in words]
        if programs[0] in _ONLY_MENTION:
            continue
        if programs[0] == "export":
            exported += words[1:]
        elif "git" in programs:
            at = programs.index("git")
            yield from _in_git_call(exported + words[:at], words[at + 1 :])
        elif "eval" in programs or not set(programs).isdisjoint(_SHELLS):
            inner_scripts = (word for word in words if " " in word)
            for inner in inner_scripts:
                yield from _bypasses(inner, exported + words[: words.index(inner)])


def _commands(script: str) -> Iterator[list[str]]:
    """The words of each simple command."""
    script = re.sub(_HERE_DOCUMENT, r"\2", script.replace("\\\n", ""))
    script = re.sub(_COMMENT, r"\1", script)
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    words: list[str] = []
    try:
        for word in lexer:
            if not word or word.strip(_OPERATORS):
                words.append(word)
            elif words:
                yield words
                words = []
    except ValueError:  # an open quote: no shell would run the rest
        return
    if words:
        yield words


def _in_git_call(before: list[str], arguments: list[str]) -> Iterator[str]:
    at = 0
    while at < len(arguments) and arguments[at].startswith("-"):
        at += 2 if arguments[at] in _WITH_VALUE else 1
    if arguments[at : at + 1] != ["push"]:
        return
    yield from filter(switches.turns_off, before + arguments[:at])
    flags = [word for word in arguments if word in (*_NO_VERIFY, "--verify")]
    if flags and flags[-1] != "--verify":
        yield "--no-verify"
