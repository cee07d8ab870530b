"""The coding agents: where each keeps its settings, and the words that it speaks."""

import os

Json = dict[str, object]

# Our hooks, by the word that follows `landed-hook`.
HOOKS = ("start", "tool", "stop")
# The way for a hook to hold a task open is exit 2, with the reason on stderr.
TASK_COMPLETED = "TaskCompleted"


class Agent:
    """The defaults are the contract that most of the agents share."""

    name: str
    title: str

    # Relative to a checkout.
    settings: str
    former_settings: tuple[str, ...] = ()  # where earlier versions put our entries
    skills: str

    # The user's own folder: its usual place, and the variable that moves it.
    home: str
    home_variable = ""
    user_settings: str

    events = {"start": "SessionStart", "tool": "PreToolUse", "stop": "Stop"}
    more_stops: tuple[str, ...] = ()  # other events at which work is called done
    shell_tool = "Bash"
    preamble: Json = {}  # keys that the settings file has to have
    allows_comments = False
    reads_main_checkout = False  # even when it is started in a linked worktree

    @property
    def hooks(self) -> dict[str, str]:
        """Our hook for each event."""
        usual = {event: hook for hook, event in self.events.items()}
        return usual | dict.fromkeys(self.more_stops, "stop")

    def user_folder(self) -> str:
        return os.environ.get(self.home_variable) or os.path.expanduser(self.home)

    def entry(self, hook: str, command: str, seconds: int) -> Json:
        """One item of an event's list in the settings."""
        hooks = [{"type": "command", "command": command, "timeout": seconds}]
        if hook == "tool":
            return {"matcher": self.shell_tool, "hooks": hooks}
        return {"hooks": hooks}

    def allow(self, hook: str) -> Json | None:
        """The answer when we have nothing to say."""
        return None

    def inform(self, text: str) -> Json:
        output = {"hookEventName": "SessionStart", "additionalContext": text}
        return {"hookSpecificOutput": output}

    def refuse(self, reason: str) -> Json:
        output = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }
        return {"hookSpecificOutput": output}

    def send_back(self, reason: str) -> Json:
        """Codex ignores an answer that has any other key."""
        return {"decision": "block", "reason": reason}


class Claude(Agent):
    name = "claude"
    title = "Claude Code"
    settings = ".claude/settings.local.json"
    former_settings = (".claude/settings.json",)
    skills = ".claude/skills"
    home = "~/.claude"
    home_variable = "CLAUDE_CONFIG_DIR"
    user_settings = "settings.json"
    more_stops = ("SubagentStop", TASK_COMPLETED)


class Codex(Agent):
    name = "codex"
    title = "Codex"
    settings = ".codex/hooks.json"
    skills = ".codex/skills"
    home = "~/.codex"
    home_variable = "CODEX_HOME"
    user_settings = "hooks.json"
    reads_main_checkout = True


class Gemini(Agent):
    name = "gemini"
    title = "Gemini"
    settings = ".gemini/settings.json"
    skills = ".gemini/skills"
    user_settings = "settings.json"
    events = {"start": "SessionStart", "tool": "BeforeTool", "stop": "AfterAgent"}
    shell_tool = "run_shell_command"
    allows_comments = True

    def user_folder(self) -> str:
        """Its variable names the folder above."""
        above = os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")
        return os.path.join(above, ".gemini")

    def entry(self, hook: str, command: str, seconds: int) -> Json:
        """It counts in milliseconds."""
        return super().entry(hook, command, seconds * 1000)

    def refuse(self, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}


class Cursor(Agent):
    name = "cursor"
    title = "Cursor"
    settings = ".cursor/hooks.json"
    skills = ".cursor/skills"
    home = "~/.cursor"
    user_settings = "hooks.json"
    events = {"start": "sessionStart", "tool": "beforeShellExecution", "stop": "stop"}
    preamble = {"version": 1}

    def entry(self, hook: str, command: str, seconds: int) -> Json:
        entry: Json = {"command": command, "timeout": seconds}
        if hook == "stop":
            entry["loop_limit"] = None  # a long close needs more; we keep our own count
        return entry

    def allow(self, hook: str) -> Json | None:
        """Leave the decision to Cursor.

        It may take silence for a refusal, and "allow" for the user's approval.
        """
        return {} if hook == "tool" else None

    def inform(self, text: str) -> Json:
        return {"additional_context": text}

    def refuse(self, reason: str) -> Json:
        return {"permission": "deny", "agent_message": reason, "user_message": reason}

    def send_back(self, reason: str) -> Json:
        return {"followup_message": reason}


class Copilot(Agent):
    name = "copilot"
    title = "Copilot CLI"
    settings = ".github/hooks/landed.json"
    skills = ".github/skills"
    home = "~/.copilot"
    home_variable = "COPILOT_HOME"
    user_settings = "hooks/landed.json"
    events = {"start": "sessionStart", "tool": "preToolUse", "stop": "agentStop"}
    shell_tool = "bash"
    preamble = {"version": 1}

    def entry(self, hook: str, command: str, seconds: int) -> Json:
        entry: Json = {"type": "command", "bash": command, "timeoutSec": seconds}
        if hook == "tool":
            entry["matcher"] = self.shell_tool
        return entry

    def inform(self, text: str) -> Json:
        return {"additionalContext": text}

    def refuse(self, reason: str) -> Json:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}


AGENTS = {
    agent.name: agent for agent in (Claude(), Codex(), Gemini(), Cursor(), Copilot())
}
