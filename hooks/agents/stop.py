"""The stop hook: send the agent back while its work is not finished."""

from landed.hooks.agents import open_close
from landed.hooks.agents.event import Event
from landed.hooks.agents.patience import Patience
from landed.verify.slot.location import Location
from landed.verify.support.errors import as_landed_error
from landed.verify.support.text import escape


def objection(event: Event, agent: str, guard: str) -> str | None:
    """Why the agent may not stop yet, if it may not."""
    if event.was_interrupted or event.is_from_an_internal_agent:
        return None
    # A subagent ends, and wakes the session. A command, such as a server, may not.
    tasks = event.background_tasks
    if "subagent" in tasks:
        return None
    for location in open_close.locations(event):
        reason = _reason(location, guard, has_tasks=bool(tasks))
        patience = Patience(location, agent, guard)
        if not reason:
            patience.renew()
        elif patience.may_insist(event, reason):
            return reason
    return None


def _reason(location: Location, guard: str, has_tasks: bool) -> str | None:
    try:
        answer = open_close.last_answer(location)
        if answer is not None:
            if open_close.is_for_a_person(answer):
                return None
            action = open_close.next_action(location, answer)
            if has_tasks:  # one of them may be doing the step, which is thus not done
                again = open_close.next_action(location, {})
                action = f"Wait for any background task that it needs. {again}"
            return f"The close is still open, so the work is not finished.\n{action}"
        if guard == "close":
            return None
        from landed.hooks.agents import guards

        return guards.reason(location, guard)
    except Exception as error:
        problem = escape(as_landed_error(error))
        return f"landed cannot tell whether the work is finished: {problem}"
