"""The `close_issues` step, through `gh`."""

from collections.abc import Iterator
from contextlib import contextmanager

from landed.orchestrator.protocol.outcomes import Stuck
from landed.orchestrator.state.run import Run
from landed.verify.remote import gh
from landed.verify.remote.gh import Issue
from landed.verify.remote.urls import Address
from landed.verify.slot import queue
from landed.verify.slot.slot import match
from landed.verify.slot.slotfile import Cover
from landed.verify.support.problem import Problem


def _covers(run: Run) -> list[Cover]:
    file = run.slot.file
    covers = [cover for cover in run.slot.covers if cover.issue]
    if file and file.issue and not covers and not file.epic:
        return [file.issue]
    return list(dict.fromkeys(covers))


def _issues(run: Run) -> Iterator[tuple[Issue, bool]]:
    """Those covered and no longer queued, and whether work landed for each."""
    worked = {*run.record.worked}
    for repo_state in run.repo_states():
        if any(map(repo_state.judge.start_of, repo_state.tips)):
            worked.add(repo_state.member.name)
    queued = queue.remaining(run.slot)
    for cover in _covers(run):
        name = match(cover.repo, run.names) if cover.repo else None
        number, forge_repo = cover.issue or "", _forge_repo(run, cover, name)
        if not any(entry.may_be(number, forge_repo) for entry in queued):
            folder = run.repo_state(name or run.names[0]).original.path
            has_work = name in worked if name else bool(worked)
            yield Issue(number, forge_repo, folder), has_work


def _home(run: Run, name: str) -> Address | None:
    source = run.repo_state(name).destination.source
    return source.on_its_forge() if source else None


def _forge_repo(run: Run, cover: Cover, name: str | None) -> str | None:
    """`.slot` names no host, so it is that of the repo which the issue belongs to."""
    slots_issue = run.slot.file.issue if run.slot.file else None
    named = cover.forge_repo or (slots_issue.forge_repo if slots_issue else None)
    if name and named and named.partition("/")[2].lower() != name.lower():
        named = None  # the slot's issue is another repo's
    names = [name] if name else run.names
    if not named:
        home = _home(run, names[0])
        return str(home) if home else None
    homes = [home for each in names if (home := _home(run, each))]
    same = [home for home in homes if home.path.lower() == named.lower()]
    hosts = {home.site for home in same or homes}
    if len(hosts) > 1:
        raise Stuck(
            "UNKNOWN_HOST",
            f"{named} could be on {' or '.join(sorted(hosts))}",
            "write its issue under Covers as the repo's folder, a colon and the number",
        )
    return f"{hosts.pop()}/{named}" if hosts else named


def is_done(run: Run, _: str) -> bool:
    with _stuck_if_unusable():
        return not any(issue.is_open() for issue, _ in _issues(run))


@contextmanager
def _stuck_if_unusable() -> Iterator[None]:
    try:
        yield
    except gh.Unusable as problem:
        code, _, cause = problem.cause.partition(": ")
        raise Stuck(code, cause, *problem.remedies) from None


def close_issues(run: Run, _: str) -> None:
    """One issue's trouble does not keep the others open."""
    troubles = []
    for issue, has_work in _issues(run):
        try:
            with _stuck_if_unusable():
                if issue.is_open():
                    _close(run, issue, has_work)
        except Problem as trouble:
            troubles.append(trouble)
    if troubles:
        raise troubles[0]


def _close(run: Run, issue: Issue, has_work: bool) -> None:
    if not has_work:
        cause = f"no work landed for issue {issue.number}"
        raise Stuck("NO_WORK", cause, "close it by hand if it needed none")
    comment = f"The work on {run.slot.branch or 'this'} has landed and was verified."
    issue.close(comment)
    run.log("issue-closed", number=issue.number, forge_repo=issue.repository)
