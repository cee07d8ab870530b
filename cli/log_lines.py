"""The lines that `landed log` prints for an event."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from landed.verify.proof.finding import short_id
from landed.verify.support.shell import command

_WIDTH = 80  # an event that is longer gets a line for each detail


def piped_line(event: Mapping[str, Any], details: Mapping[str, Any]) -> str:
    """Return an event as its time, its name and `key=value` for each detail."""
    pairs = [f"{key}={value}" for key, value in details.items()]
    return " ".join([str(event["time"]), str(event["event"]), *pairs])


def terminal_lines(event: Mapping[str, Any], details: Mapping[str, Any]) -> list[str]:
    """Return an event for a person: its local time, its name, and details in words."""
    time = datetime.fromisoformat(event["time"]).astimezone()
    heading = f"{time:%Y-%m-%d %H:%M:%S} {event['event']}"
    details = dict(details)
    if step := details.pop("step", None):
        heading += f" {step}"
        details.pop("repo", None)  # which the step's name has
    if arguments := details.get("arguments"):
        details["arguments"] = command(*arguments)
    phrases = [
        f"{key.replace('_', ' ')}: {words}"
        for key, value in details.items()
        if (words := _in_words(value))
    ]
    line = f"{heading}  {'; '.join(phrases)}".rstrip()
    if len(line) <= _WIDTH:
        return [line]
    return [heading, *(f"  {phrase}" for phrase in phrases)]


def _in_words(value: object) -> str:
    """Return a value of the worklog as text, which is empty if the value is."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case list():
            return ", ".join(filter(None, map(_in_words, value)))
        case dict():
            pairs = ((key, _in_words(each)) for key, each in value.items())
            return ", ".join(f"{key} {words}" for key, words in pairs if words)
        case str() if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value):
            return short_id(value)
    return str(value)
