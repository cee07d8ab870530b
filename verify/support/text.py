"""Reading the text of users' files, and writing text for terminals."""

import re
from collections.abc import Iterable
from pathlib import Path

from landed.verify.support.errors import LandedError

# Real .slot, .landed and landed.toml files are a few kilobytes. Past this, it is the
# wrong file.
FILE_LIMIT = 1 << 20
_SAVE_AS_UTF_8 = "save the file as UTF-8"


def read_text(path: Path) -> str:
    """Return the text of a file that someone typed, with \\n for each line ending.

    Raise if it is missing, larger than 1 MiB or not UTF-8.
    """
    if not path.is_file():
        raise LandedError(
            f"{path} is not a file", "put it there, or name the right one"
        )
    with path.open("rb") as file:
        return decode(file.read(FILE_LIMIT + 1), str(path))


def decode(content: bytes, source: str) -> str:
    """Return the bytes of a typed file as text, with \\n for each line ending.

    Raise if they are over 1 MiB or not UTF-8. The error calls the file `source`.
    """
    if len(content) > FILE_LIMIT:
        raise LandedError(f"{source} is larger than the limit of 1 MiB", "shorten it")
    try:
        text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise LandedError(f"{source}:{line}: not UTF-8 text", _SAVE_AS_UTF_8) from None
    if "\0" in text:
        line = text[: text.index("\0")].count("\n") + 1
        cause = f"{source}:{line}: not UTF-8 text (it holds a NUL byte)"
        raise LandedError(cause, _SAVE_AS_UTF_8)
    return text


def strip_comment(line: str) -> str:
    """Return a line without its comment and the spaces at its ends.

    `<!--` begins a comment. So does `#`, unless it is within a word or begins an issue
    number.
    """
    return re.split(r"(?<!\S)#(?! ?\d)|<!--", line, maxsplit=1)[0].strip()


def escape(text: object) -> str:
    """Return the text as one printable line, with backslash escapes where needed.

    A name then cannot forge output or move the cursor.
    """
    line = str(text)
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def listing(names: Iterable[str], most: int = 10) -> str:
    """Join the first `most` names with commas, and add "and N more" for any others."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return " (did you mean X?)" for the closest choice, or "" if none is close."""
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), list(choices), n=1)
    return f" (did you mean {close[0]}?)" if close else ""
