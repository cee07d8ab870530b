"""The coding agents: where each keeps its settings, and the JSON that it expects."""

import os

Json = dict[str, object]

# Our hooks, by the word that follows `landed-hook`.
HOOKS = ("start", "tool", "stop")
# At this event, a hook holds a task open by exit 2, with the reason on stderr.
TASK_COMPLETED = "TaskCompleted"


class Agent:
    """One coding agent: where its settings are, and the form of its hooks' JSON.

    The defaults are the contract that most of the agents share.
    """

    name: str  # as `--agent` takes it
    title: str  # as messages give it

    # Relative to a checkout.
    settings: str
    former_settings: tuple[str, ...] = ()  # where earlier versions put our entries
    skills: str
    own_worktrees = ""  # the folder in which it makes worktrees, if in the checkout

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
        """Map each of the agent's events to our hook: "start", "tool" or "stop"."""
        usual = {event: hook for hook, event in self.events.items()}
        return usual | dict.fromkeys(self.more_stops, "stop")

    def user_folder(self) -> str:
        """Return the folder of the user's own settings, such as `~/.claude`."""
        return os.environ.get(self.home_variable) or os.path.expanduser(self.home)

    def entry(self, hook: str, command: str, seconds: int) -> Json:
        """Return the settings entry that runs a hook's command, with a timeout."""
        hooks = [{"type": "command", "command": command, "timeout": seconds}]
        if hook == "tool":
            return {"matcher": self.shell_tool, "hooks": hooks}
        return {"hooks": hooks}

    def neutral_answer(self, hook: str) -> Json | None:
        """Return the answer of a hook that has no objection. None prints nothing."""
        return None

    def context_answer(self, text: str) -> Json:
        """Return the start hook's answer that adds text to the agent's context."""
        output = {"hookEventName": "SessionStart", "additionalContext": text}
        return {"hookSpecificOutput": output}

    def refusal_answer(self, reason: str) -> Json:
        """Return the tool hook's answer that denies a command."""
        output = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }
        return {"hookSpecificOutput": output}

    def send_back_answer(self, reason: str) -> Json:
        """Return the stop hook's answer that makes the agent go on working.

        Codex ignores an answer that has any other key.
        """
        return {"decision": "block", "reason": reason}


class Claude(Agent):
    """Claude Code's settings files and hook events."""

    name = "claude"
    title = "Claude Code"
    settings = ".claude/settings.local.json"
    former_settings = (".claude/settings.json",)
    skills = ".claude/skills"
    own_worktrees = ".claude/worktrees/"
    home = "~/.claude"
    home_variable = "CLAUDE_CONFIG_DIR"
    user_settings = "settings.json"
    more_stops = ("SubagentStop", TASK_COMPLETED)


class Codex(Agent):
    """Codex's settings files and hook events."""

    name = "codex"
    title = "Codex"
    settings = ".codex/hooks.json"
    skills = ".codex/skills"
    home = "~/.codex"
    home_variable = "CODEX_HOME"
    user_settings = "hooks.json"
    reads_main_checkout = True


class Gemini(Agent):
    """Gemini CLI's settings files, hook events and answers."""

    name = "gemini"
    title = "Gemini"
    settings = ".gemini/settings.json"
    skills = ".gemini/skills"
    user_settings = "settings.json"
    events = {"start": "SessionStart", "tool": "BeforeTool", "stop": "AfterAgent"}
    shell_tool = "run_shell_command"
    allows_comments = True

    def user_folder(self) -> str:
        """Return `.gemini` in `$GEMINI_CLI_HOME`, or else in the home folder."""
        parent = os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")
        return os.path.join(parent, ".gemini")

    def entry(self, hook: str, command: str, seconds: int) -> Json:
        """Return the settings entry for a hook, with its timeout in milliseconds."""
        return super().entry(hook, command, seconds * 1000)

    def refusal_answer(self, reason: str) -> Json:
        """Return the tool hook's answer that denies a command."""
        return {"decision": "deny", "reason": reason}


class Cursor(Agent):
    """Cursor's settings files, hook events and answers."""

    name = "cursor"
    title = "Cursor"
    settings = ".cursor/hooks.json"
    skills = ".cursor/skills"
    home = "~/.cursor"
    user_settings = "hooks.json"
    events = {"start": "sessionStart", "tool": "beforeShellExecution", "stop": "stop"}
    preamble = {"version": 1}

    def entry(self, hook: str, command: str, seconds: int) -> Json:
        """Return the settings entry that runs a hook's command, with a timeout."""
        entry: Json = {"command": command, "timeout": seconds}
        if hook == "stop":
            entry["loop_limit"] = None  # a long close needs more; we keep our own count
        return entry

    def neutral_answer(self, hook: str) -> Json | None:
        """Return `{}` for the tool hook, and None (print nothing) for the others.

        `{}` leaves the decision to Cursor. It may take silence for a refusal, and
        "allow" for the user's approval.
        """
        return {} if hook == "tool" else None

    def context_answer(self, text: str) -> Json:
        """Return the start hook's answer that adds text to the agent's context."""
        return {"additional_context": text}

    def refusal_answer(self, reason: str) -> Json:
        """Return the tool hook's answer that denies a command."""
        return {"permission": "deny", "agent_message": reason, "user_message": reason}

    def send_back_answer(self, reason: str) -> Json:
        """Return the stop hook's answer that makes the agent go on working."""
        return {"followup_message": reason}


class Copilot(Agent):
    """Copilot CLI's settings files, hook events and answers."""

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
        """Return the settings entry that runs a hook's command, with a timeout."""
        entry: Json = {"type": "command", "bash": command, "timeoutSec": seconds}
        if hook == "tool":
            entry["matcher"] = self.shell_tool
        return entry

    def context_answer(self, text: str) -> Json:
        """Return the start hook's answer that adds text to the agent's context."""
        return {"additionalContext": text}

    def refusal_answer(self, reason: str) -> Json:
        """Return the tool hook's answer that denies a command."""
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}


AGENTS = {
    agent.name: agent for agent in (Claude(), Codex(), Gemini(), Cursor(), Copilot())
}
