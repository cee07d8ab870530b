"""The `close_issues` step, through `gh`."""

from collections.abc import Iterator

from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.judge.repo_state import RepoState
from landed.verify.remote.gh import Issue
from landed.verify.remote.urls import Address
from landed.verify.slot import queue
from landed.verify.slot.slot import Slot, match
from landed.verify.slot.slotfile import Cover
from landed.verify.support.errors import LandedError


def _covers(close: Close) -> list[Cover]:
    file = close.slot.file
    covers = [cover for cover in close.slot.covers if cover.issue]
    if file and file.issue and not covers and not file.epic:
        return [file.issue]
    return list(dict.fromkeys(covers))


def _issues(close: Close, repos: Snapshot) -> Iterator[tuple[Issue, bool]]:
    """The covered issues, less those that the slot's queue still has to do.

    Each comes with whether any work landed for it.
    """
    worked = {*close.record.worked}
    for repo_state in repos.values():
        if any(map(repo_state.judge.start_of, repo_state.tips)):
            worked.add(repo_state.member.name)
    queued = queue.remaining(close.slot)
    for cover in _covers(close):
        name = match(cover.repo, close.names) if cover.repo else None
        number = cover.issue or ""
        forge_repo = _forge_repo(close.slot, repos, cover, name)
        if not any(entry.may_be(number, forge_repo) for entry in queued):
            folder = repos[name or close.names[0]].original.path
            has_work = name in worked if name else bool(worked)
            yield Issue(number, forge_repo, folder), has_work


def _home(repo_state: RepoState) -> Address | None:
    source = repo_state.destination.source
    return source.on_its_forge() if source else None


def _forge_repo(
    slot: Slot, repos: Snapshot, cover: Cover, name: str | None
) -> str | None:
    """`.slot` names no host, so it is that of the repo which the issue belongs to."""
    slots_issue = slot.file.issue if slot.file else None
    named = cover.forge_repo or (slots_issue.forge_repo if slots_issue else None)
    if name and named and named.partition("/")[2].lower() != name.lower():
        named = None  # the slot's issue is another repo's
    names = [name] if name else list(repos)
    if not named:
        home = _home(repos[names[0]])
        return str(home) if home else None
    homes = [home for each in names if (home := _home(repos[each]))]
    same = [home for home in homes if home.path.lower() == named.lower()]
    hosts = {home.site for home in same or homes}
    if len(hosts) > 1:
        raise Stuck(
            "UNKNOWN_HOST",
            f"{named} could be on {' or '.join(sorted(hosts))}",
            "write its issue under Covers as the repo's folder, a colon and the number",
        )
    return f"{hosts.pop()}/{named}" if hosts else named


def close_issues(close: Close, repos: Snapshot) -> None:
    """One issue's trouble does not keep the others open."""
    troubles = []
    for issue, has_work in _issues(close, repos):
        try:
            if issue.is_open():
                _close(close, issue, has_work)
        except LandedError as trouble:
            troubles.append(trouble)
    if troubles:
        raise troubles[0]


def are_closed(close: Close, repos: Snapshot) -> bool:
    return not any(issue.is_open() for issue, _ in _issues(close, repos))


def _close(close: Close, issue: Issue, has_work: bool) -> None:
    if not has_work:
        cause = f"no work landed for issue {issue.number}"
        raise Stuck("NO_WORK", cause, "close it by hand if it needed none")
    issue.close(
        f"The work on {close.slot.branch or 'this'} has landed and was verified."
    )
    if issue.is_open():
        raise LandedError(f"issue {issue.number} is still open", "close it by hand")
    close.log("issue-closed", number=issue.number, forge_repo=issue.repository)
