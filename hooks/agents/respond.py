"""Answering one call of an agent's hook.

Some agents ignore a hook that fails or prints anything unexpected, and one never
stops. So a hook prints one JSON object or nothing, and exits 0 unless the event has no
other way to say no.

Each hook imports only its own module: they run at every turn and every shell command.
"""

import json
import sys

from landed.hooks.agents.event import Event
from landed.hooks.agents.kinds import AGENTS, TASK_COMPLETED, Agent, Json

INPUT_LIMIT = 16 << 20  # bytes


def respond(hook: str, args: list[str]) -> None:
    """Read the agent's event from stdin, run the hook, and print its JSON answer.

    An error is reported on stderr, and lets the agent go on.
    """
    options = dict(zip(args[::2], args[1::2], strict=False))
    agent, answer = None, None
    try:
        agent = AGENTS[options.get("--agent", "claude")]
        event = Event(sys.stdin.buffer.read(INPUT_LIMIT))
        if hook == "tool" and event.is_from_cursor:
            agent = AGENTS["cursor"]
        answer = _run_hook(hook, agent, event, options.get("--guard", "close"))
    except Exception as error:
        print(f"landed: the {hook} hook could not decide: {error!r}", file=sys.stderr)
    if answer is None and agent:
        answer = agent.neutral_answer(hook)
    if answer is not None:
        print(json.dumps(answer))


def _run_hook(hook: str, agent: Agent, event: Event, guard: str) -> Json | None:
    """Run the start, tool or stop hook. Return its answer, or None if it has none.

    To hold a task open, print the reason and exit 2 instead.
    """
    if hook == "tool":
        from landed.hooks.agents import tool

        reason = tool.reason_to_refuse(event.shell_command)
        return agent.refusal_answer(reason) if reason else None
    if hook == "start":
        from landed.hooks.agents import start

        message = start.begin_session(event)
        return agent.context_answer(message) if message else None
    from landed.hooks.agents import stop

    reason = stop.reason_to_send_back(event, agent.name, guard)
    if reason and event.name == TASK_COMPLETED:
        print(reason, file=sys.stderr)
        sys.exit(2)
    return agent.send_back_answer(reason) if reason else None
