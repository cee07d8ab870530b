"""The stop hook: send the agent back while its work is not finished."""

from landed.hooks.agents import open_close
from landed.hooks.agents.event import Event
from landed.hooks.agents.stop_counter import StopCounter
from landed.verify.slot.location import Location
from landed.verify.support.errors import as_landed_error
from landed.verify.support.text import escape


def reason_to_send_back(event: Event, agent: str, guard: str) -> str | None:
    """Return why the agent may not stop yet, or None to let it stop.

    The reason is an open close or, with none, work that `guard` objects to. Each is
    counted, and an agent that has been sent back too often is let go. So is one that
    was interrupted, is built in, or has a subagent running. `agent` only names the file
    of counts.
    """
    if event.was_interrupted or event.is_from_an_internal_agent:
        return None
    # A subagent ends, and wakes the session. A command, such as a server, may not.
    tasks = event.background_tasks
    if "subagent" in tasks:
        return None
    for location in open_close.working_locations(event):
        reason = _why_unfinished(location, guard, has_background_tasks=bool(tasks))
        counter = StopCounter(location, agent, guard)
        if not reason:
            counter.reset()
        elif counter.may_send_back(event, reason):
            return reason
    return None


def _why_unfinished(
    location: Location, guard: str, has_background_tasks: bool
) -> str | None:
    """Return a message that says what the agent still has to do here, or None.

    That is the next step of an open close or, with none open, whatever the guard asks
    for. A close that waits for a person gives None. An error while finding out is such
    a message too. `has_background_tasks` changes only the wording.
    """
    try:
        answer = open_close.last_answer(location)
        if answer is not None:
            if open_close.waits_for_a_person(answer):
                return None
            action = open_close.describe_next_action(location, answer)
            if has_background_tasks:  # one may be doing the step, which is not done yet
                again = open_close.describe_next_action(location, {})
                action = f"Wait for any background task that it needs. {again}"
            return f"The close is still open, so the work is not finished.\n{action}"
        if guard == "close":
            return None
        from landed.hooks.agents import guards

        return guards.unfinished_work(location, guard)
    except Exception as error:
        cause = escape(as_landed_error(error))
        return f"landed cannot tell whether the work is finished: {cause}"
