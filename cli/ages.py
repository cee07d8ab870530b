"""Ages as people type them, such as `12h`, and as a terminal shows them."""

import re
from datetime import timedelta

from typer import BadParameter

_UNITS = {  # the longest first
    "y": timedelta(days=365),
    "mo": timedelta(days=30),
    "w": timedelta(weeks=1),
    "d": timedelta(days=1),
    "h": timedelta(hours=1),
}
_IN_FULL = {"year": "y", "month": "mo", "week": "w", "day": "d", "hour": "h"}
# These are only shown. Typed, `6m` could as well mean months.
_SHORTER_UNITS = {"m": timedelta(minutes=1), "s": timedelta(seconds=1)}


def parse_age(typed: str) -> timedelta:
    """Parse text such as `30d` or `2 weeks` as a length of time, or raise."""
    parts = re.fullmatch(r"([0-9]{1,5})[ .]?([a-z]+?)s?", typed.strip().lower())
    if parts:
        number, unit = parts.groups()
        if length := _UNITS.get(_IN_FULL.get(unit, unit)):
            return int(number) * length
    raise BadParameter("give a number and a unit: 12h, 30d, 2w, 6mo or 1y")


def as_age(age: timedelta) -> str:
    """Return a length of time in its largest whole unit, such as `3d` or `40s`.

    Weeks are shown as days, and less than a second as `now`.
    """
    for unit, length in (_UNITS | _SHORTER_UNITS).items():
        if age >= length and unit != "w":
            return f"{age // length}{unit}"
    return "now"
