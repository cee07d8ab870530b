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
    options = dict(zip(args[::2], args[1::2], strict=False))
    agent, answer = None, None
    try:
        agent = AGENTS[options.get("--agent", "claude")]
        event = Event(sys.stdin.buffer.read(INPUT_LIMIT))
        if hook == "tool" and event.is_from_cursor:
            agent = AGENTS["cursor"]
        answer = _answer(hook, agent, event, options.get("--guard", "close"))
    except Exception as error:
        print(f"landed: the {hook} hook could not decide: {error!r}", file=sys.stderr)
    if answer is None and agent:
        answer = agent.allow(hook)
    if answer is not None:
        print(json.dumps(answer))


def _answer(hook: str, agent: Agent, event: Event, guard: str) -> Json | None:
    if hook == "tool":
        from landed.hooks.agents import tool

        reason = tool.refusal(event.shell_command)
        return agent.refuse(reason) if reason else None
    if hook == "start":
        from landed.hooks.agents import start

        news = start.begin(event)
        return agent.inform(news) if news else None
    from landed.hooks.agents import stop

    reason = stop.objection(event, agent.name, guard)
    if reason and event.name == TASK_COMPLETED:
        print(reason, file=sys.stderr)
        sys.exit(2)
    return agent.send_back(reason) if reason else None
