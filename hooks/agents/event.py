"""What an agent tells a hook on its standard input, whichever agent it is."""

import json
from typing import Any


class Event:
    """The JSON input of one hook call, read the same way for every agent."""

    def __init__(self, data: bytes) -> None:
        self._fields = json.loads(data.decode("utf-8-sig"))

    def _first_value(self, *keys: str) -> Any:
        """Return the value of the first of these keys that is not empty, or None."""
        return next((self._fields[key] for key in keys if self._fields.get(key)), None)

    @property
    def folders(self) -> list[str]:
        """List the folders where the agent works. Cursor can have several open."""
        if cwd := self._fields.get("cwd"):
            return [cwd]
        return self._fields.get("workspace_roots") or ["."]

    @property
    def session(self) -> str:
        """Return the session's id, with that of the subagent or task if there is one.

        The form is `<session>/<task or subagent>`, so that each has its own stop count.
        """
        session = str(self._first_value("session_id", "sessionId", "conversation_id"))
        part = self._first_value("task_id", "agent_id")
        return f"{session}/{part}" if part else session

    @property
    def name(self) -> str:
        """Return the agent's name for this event, such as "Stop"."""
        return str(self._first_value("hook_event_name"))

    @property
    def is_from_cursor(self) -> bool:
        """Return whether Cursor sent the event.

        Cursor can run the hooks that were installed for Claude Code.
        """
        return (
            "cursor_version" in self._fields
            or self._first_value("tool_name") == "Shell"
        )

    @property
    def shell_command(self) -> str:
        """Return the command that a tool call is about to run, or "" if none."""
        arguments = self._first_value("tool_input", "toolArgs") or self._fields
        if isinstance(arguments, str):
            arguments = json.loads(arguments)
        return str(arguments.get("command", ""))

    @property
    def was_sent_back(self) -> bool:
        """Return whether a stop hook has already sent the agent back in this turn."""
        return bool(self._first_value("stop_hook_active", "loop_count"))

    @property
    def is_from_an_internal_agent(self) -> bool:
        """Return whether one of Claude Code's built-in subagents is stopping.

        It runs those for such things as prompt suggestions.
        """
        return self.name == "SubagentStop" and self._fields.get("agent_type") == ""

    @property
    def background_tasks(self) -> list[str]:
        """List the kinds of task that a session has running while it stops.

        The list is empty for any event but "Stop".
        """
        if self.name != "Stop":
            return []
        return [
            str(task.get("type"))
            for task in self._first_value("background_tasks") or []
            if task.get("status", "running") in ("running", "pending")
        ]

    @property
    def was_interrupted(self) -> bool:
        """Return whether the turn was cancelled or ended in an error.

        Cursor calls the stop hook even then.
        """
        return self._fields.get("status") in ("aborted", "error")
