"""What an agent tells a hook on its standard input, whichever agent it is."""

import json
from typing import Any


class Event:
    def __init__(self, data: bytes) -> None:
        self._fields = json.loads(data.decode("utf-8-sig"))

    def _first(self, *keys: str) -> Any:
        return next((self._fields[key] for key in keys if self._fields.get(key)), None)

    @property
    def folders(self) -> list[str]:
        """Where the agent works. Cursor can have several folders open."""
        if cwd := self._fields.get("cwd"):
            return [cwd]
        return self._fields.get("workspace_roots") or ["."]

    @property
    def session(self) -> str:
        """Who or what wants to stop: a subagent and a task each have their own."""
        session = str(self._first("session_id", "sessionId", "conversation_id"))
        part = self._first("task_id", "agent_id")
        return f"{session}/{part}" if part else session

    @property
    def name(self) -> str:
        return str(self._first("hook_event_name"))

    @property
    def is_from_cursor(self) -> bool:
        """It can run the hooks that were installed for Claude Code."""
        return "cursor_version" in self._fields or self._first("tool_name") == "Shell"

    @property
    def shell_command(self) -> str:
        """What a tool call is about to run, if anything."""
        arguments = self._first("tool_input", "toolArgs") or self._fields
        if isinstance(arguments, str):
            arguments = json.loads(arguments)
        return str(arguments.get("command", ""))

    @property
    def was_sent_back(self) -> bool:
        return bool(self._first("stop_hook_active", "loop_count"))

    @property
    def is_from_an_internal_agent(self) -> bool:
        """Return whether it is one of Claude Code's own, as for prompt suggestions."""
        return self.name == "SubagentStop" and self._fields.get("agent_type") == ""

    @property
    def background_tasks(self) -> list[str]:
        """List the kinds of task that a session has running while it stops."""
        tasks = self._first("background_tasks") if self.name == "Stop" else None
        return [
            str(task.get("type"))
            for task in tasks or []
            if task.get("status", "running") in ("running", "pending")
        ]

    @property
    def was_interrupted(self) -> bool:
        """Cursor calls the stop hook even when the user has cancelled the turn."""
        return self._fields.get("status") in ("aborted", "error")
