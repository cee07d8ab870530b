"""The one place where an argument list becomes text for a shell."""

import os
import re
import shlex
import shutil

_NOT_PLAIN = re.compile(rb"^-|[^\w/.-]")  # a first dash would be an option of printf


def command(*words: str | os.PathLike[str]) -> str:
    """Return the words as one printable line that any `sh` reads as those words."""
    return " ".join(_quoted(os.fspath(word)) for word in words)


def path_argument(path: str) -> str:
    """Return a path, with `./` if it could be taken for an option or a `key=value`."""
    is_ambiguous = path.startswith("-") or "=" in path.partition("/")[0]
    return f"./{path}" if is_ambiguous else path


def harmless_advice(advice: str) -> str:
    """Return the advice, with `# ` in front if a shell could run any of it.

    That is if it has a shell operator, as in the name `x; rm -r y`, or if its first
    word is a program on the PATH, such as "make".
    """
    first_word = advice.partition(" ")[0]
    if set(advice).isdisjoint(";&|<>$`\n") and not shutil.which(first_word):
        return advice
    return "# " + advice.replace("\n", " ")


def _quoted(word: str) -> str:
    """Return a word quoted for `sh`, with any unprintable characters spelled out."""
    if word.isprintable():
        return shlex.quote(word)
    # POSIX has no $'...', so printf spells out what output would have to escape.
    body = word.rstrip("\n")
    octal = _NOT_PLAIN.sub(lambda byte: b"\\%03o" % ord(byte[0]), os.fsencode(body))
    spelled = octal.decode()
    # $(...) drops final newlines. The third character of IFS is one.
    return f"\"$(printf '{spelled}')" + "${IFS#??}" * (len(word) - len(body)) + '"'
