"""`landed hooks ...`"""

from enum import StrEnum
from typing import Annotated

from typer import Exit, Option

from .output import say, say_json, with_cure
from .reading import HERE, Json, Where


class AgentName(StrEnum):
    CLAUDE = "claude"
    CODEX = "codex"
    GEMINI = "gemini"


Agents = Annotated[list[AgentName] | None, Option("--agent", help="A coding agent's stop hook and skill.")]


def install(
    path: Where = HERE,
    agent: Agents = None,
    pre_receive: Annotated[
        bool, Option("--pre-receive", help="Guard pushes into this repository. Implied if it is bare.")
    ] = False,
) -> None:
    """Install pre-push in a repository, or in each repo of a slot. Existing hooks keep running."""
    from ..hooks import agents, health, install

    root, repos = health.scope(path)
    for name in agent or ():
        chosen = agents.AGENTS[name]
        say(*(f"wrote {file}" for file in agents.install(root, chosen)), *filter(None, [chosen.caveat]))
    for repo in repos:
        say(f"installed {install.install(repo, 'pre-receive' if pre_receive or repo.bare else 'pre-push')}")
        say(*filter(None, [health.caveat(repo)]))


def uninstall(path: Where = HERE, agent: Agents = None) -> None:
    """Remove our hooks, and put back what was there. With --agent, only that agent's."""
    from ..hooks import agents, health, install

    root, repos = health.scope(path)
    removed = [file for name in agent or AgentName for file in agents.uninstall(root, agents.AGENTS[name])]
    removed += [file for repo in ([] if agent else repos) for file in install.uninstall(repo)]
    say(*[f"removed our hook: {file}" for file in removed] or ["nothing of ours is installed"])


def status(
    path: Where = HERE,
    json: Json = False,
    check: Annotated[bool, Option("--check", help="Exit 1 unless every hook would run.")] = False,
) -> None:
    """Tell for each checkout whether git would run our hook, and if not, why."""
    from ..hooks import health

    found = health.survey(path)
    if json:
        say_json({"schema": 1, "hooks": [each._asdict() for each in found]})
    else:
        for each in found:
            word = "active" if each.runs else "off"
            say(with_cure(f"{word:6} {each.hook} in {each.checkout}: {each.detail}", each.cure))
    raise Exit(int(check and not all(each.runs for each in found)))
