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
    "Push without it. If the hook then refuses, follow its remedy or ask the user."
)
_OPERATORS = "();&|`\n"
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_HARMLESS_PROGRAMS = ("echo", "printf", "grep", "rg", "man")
_GIT_OPTIONS_WITH_VALUE = (
    "-C",
    "-c",
    "--git-dir",
    "--work-tree",
    "--namespace",
    "--config-env",
)
_NO_VERIFY = ("--no-verify", "--no-verif", "--no-veri")  # git takes abbreviations
_HERE_DOCUMENT = r"(?ms)(?<!<)<<-? ?['\"\\]?(\w+)['\"]?([^\n]*)\n.*?^\t*\1$"
_COMMENT = r"""(?s)('[^']*'|"(?:[^"\\]|\\.)*"|\\.)|(?<!\S)#[^\n]*"""


def reason_to_refuse(command: str) -> str | None:
    """Return a refusal if a shell command pushes past the git hooks, else None."""
    bypass = next(_find_bypasses(command), None)
    return _REASON.format(bypass) if bypass else None


def _find_bypasses(script: str, inherited: Sequence[str] = ()) -> Iterator[str]:
    """Yield each flag or setting with which a `git push` in a script skips hooks.

    `inherited` are the `NAME=value` words that an enclosing command has set.
    """
    if "push" not in script:
        return
    exported = list(inherited)
    for words in _split_commands(script):
        programs = [word.rpartition("/")[2] for word in words]
        if programs[0] in _HARMLESS_PROGRAMS:
            continue
        if programs[0] == "export":
            exported += words[1:]
        elif "git" in programs:
            index = programs.index("git")
            yield from _bypasses_in_git_call(
                exported + words[:index], words[index + 1 :]
            )
        elif "eval" in programs or not set(programs).isdisjoint(_SHELLS):
            inner_scripts = (word for word in words if " " in word)
            for inner in inner_scripts:
                yield from _find_bypasses(inner, exported + words[: words.index(inner)])


def _split_commands(script: str) -> Iterator[list[str]]:
    """Yield the words of each simple command, without comments or here-documents."""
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


def _bypasses_in_git_call(before: list[str], arguments: list[str]) -> Iterator[str]:
    """Yield each flag or setting that skips hooks, if this call of git is a push.

    `before` are the words in front of `git`, and `arguments` those after it.
    """
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if arguments[index] in _GIT_OPTIONS_WITH_VALUE else 1
    if index >= len(arguments) or arguments[index] != "push":
        return
    yield from filter(switches.skips_our_hook, before + arguments[:index])
    flags = [word for word in arguments if word in (*_NO_VERIFY, "--verify")]
    if flags and flags[-1] != "--verify":
        yield "--no-verify"
