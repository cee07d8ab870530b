"""Adding and removing values in JSON text, with every other byte left as it is.

The text may have comments. None is ever lost, even from inside a removed value.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Keys = Sequence[str | int]

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"
_STRING_OR_COMMENT = re.compile(f"{_STRING}|({_COMMENT})")
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_BOM = "\ufeff"


class _JsonMember(NamedTuple):
    """An item of a list, or a key and its value, by its offsets in the text."""

    key: str | int
    start: int
    value_start: int
    end: int


def comments(text: str) -> list[str]:
    """List the `//` and `/* */` comments in the text, in order."""
    return [found for found in _STRING_OR_COMMENT.findall(text) if found]


def loads(text: str) -> Any:
    """Parse JSON text that may have comments and a byte order mark."""
    return json.loads(_blank_comments(text))


def add(text: str, container: Keys, value: object, key: str | None = None) -> str:
    """Return the text with a value appended to the list or object at `container`.

    An object needs the new `key`.
    """
    parent = _find_member(text, container)
    members = list(_members(text, parent))
    newline = "\r\n" if "\r\n" in text else "\n"
    step = _indent_step(text)
    outer = newline + _line_indent(text, parent.start)

    written = json.dumps(value, indent=step, ensure_ascii=False)
    if key is not None:
        written = f"{json.dumps(key)}: {written}"
    written = f"\n{written}".replace("\n", outer + step)

    bracket = parent.end - 1
    offset = len(text[:bracket].rstrip())  # after any comment on the last member
    if not members:
        return text[:offset] + written + outer + text[bracket:]
    last = members[-1].end
    return f"{text[:last]},{text[last:offset]}{written}{text[offset:]}"


def remove(text: str, keys: Keys) -> str:
    """Return the text without the value at this key path. Its comments stay."""
    parent = _find_member(text, keys[:-1])
    members = list(_members(text, parent))
    member = _find_member(text, keys)
    plain = _blank_comments(text)
    before, after = text[: member.start], text[member.end :]

    if member != members[-1]:
        comma = plain.index(",", member.end)
        after = text[member.end : comma] + text[comma + 1 :]
    elif len(members) > 1:
        comma = plain.index(",", members[-2].end)
        before = text[:comma] + text[comma + 1 : member.start]

    if inside := comments(text[member.start : member.end]):
        newline = "\r\n" if "\r\n" in text else "\n"
        return before + "".join(comment + newline for comment in inside) + after
    if len(members) == 1 and not comments(text[parent.value_start : parent.end]):
        return before.rstrip() + after.lstrip()
    # Joined to the line above, what follows could fall into a comment.
    ends_its_line = after.lstrip(" \t").startswith(("\r", "\n"))
    if ends_its_line or not comments(text[parent.value_start : member.start]):
        before = before.rstrip()
    return before + after


def _blank_comments(text: str) -> str:
    """Return the text with spaces in place of its comments and byte order mark.

    That is plain JSON, in which everything is at the same offset and on the same line.
    """

    def blank(found: re.Match[str]) -> str:
        """Return a comment as spaces and line ends, and a string as it is."""
        return re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0]

    return _STRING_OR_COMMENT.sub(blank, re.sub(f"^{_BOM}", " ", text))


def _find_member(text: str, keys: Keys) -> _JsonMember:
    """Return the offsets of the value at a key path. No keys mean the whole."""
    plain = _blank_comments(text)
    start = len(plain) - len(plain.lstrip())
    found = _JsonMember("", start, start, len(plain.rstrip()))
    for key in keys:
        # Of a repeated key the last counts, as it does for every reader.
        found = {member.key: member for member in _members(text, found)}[key]
    return found


def _members(text: str, container: _JsonMember) -> Iterator[_JsonMember]:
    """Yield the key and offsets of each direct member of a list or object."""
    plain, decode = _blank_comments(text), json.JSONDecoder().raw_decode

    def next_token(offset: int) -> int:
        """Return the first offset from here that is not a space, comma or colon."""
        gap = _BETWEEN_VALUES.match(plain, offset)
        assert gap
        return gap.end()

    is_object = plain[container.value_start] == "{"
    start, index = next_token(container.value_start + 1), 0
    while start < container.end - 1:
        key, value_start = index, start
        if is_object:
            key, after_key = decode(plain, start)
            value_start = next_token(after_key)
        _, end = decode(plain, value_start)
        yield _JsonMember(key, start, value_start, end)
        start, index = next_token(end), index + 1


def _indent_step(text: str) -> str:
    """Return the whitespace of one level of indentation. Two spaces by default."""
    first = re.search(r'\n([ \t]+)"', text)
    return first[1] if first else "  "


def _line_indent(text: str, offset: int) -> str:
    """Return the leading whitespace of the line that contains this offset."""
    line = text[:offset].rpartition("\n")[2]
    return line[: len(line) - len(line.lstrip(" \t"))]
