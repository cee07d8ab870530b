"""The `close_issues` step: close the issues that a slot covers, through `gh`."""

from collections.abc import Iterator

from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.snapshot import Snapshot
from landed.orchestrator.state.stored import Close
from landed.verify.judge.repo_state import RepoState
from landed.verify.remote.gh import Issue
from landed.verify.remote.urls import Address
from landed.verify.slot import queue
from landed.verify.slot.slot import Slot, match_name
from landed.verify.slot.slotfile import Cover
from landed.verify.support.errors import LandedError


def _covered_issues(slot: Slot) -> list[Cover]:
    """List the issues under `Covers:` or, with none, the slot's own unless an epic."""
    covers = [cover for cover in slot.covers if cover.issue]
    if not covers and slot.file and slot.file.issue and not slot.file.epic:
        return [slot.file.issue]
    return list(dict.fromkeys(covers))


def _issues_to_close(close: Close, repos: Snapshot) -> Iterator[tuple[Issue, bool]]:
    """Yield each covered issue, with whether any work was done for it.

    Those that the slot's queue still has to do are left out.
    """
    worked = {*close.record.worked}
    for repo_state in repos.values():
        if any(map(repo_state.judge.work_start, repo_state.tips)):
            worked.add(repo_state.member.name)
    queued = queue.remaining_entries(close.slot)
    for cover in _covered_issues(close.slot):
        name = match_name(cover.repo, close.repo_names) if cover.repo else None
        number = cover.issue or ""
        forge_repo = _forge_repo_of_issue(close.slot, repos, cover, name)
        if not any(entry.may_be_issue(number, forge_repo) for entry in queued):
            folder = repos[name or close.repo_names[0]].original.path
            has_work = name in worked if name else bool(worked)
            yield Issue(number, forge_repo, folder), has_work


def _forge_address(repo_state: RepoState) -> Address | None:
    """Return the host and path of the repo's remote on its forge, or None."""
    source = repo_state.destination.source
    return source.forge_address() if source else None


def _forge_repo_of_issue(
    slot: Slot, repos: Snapshot, cover: Cover, name: str | None
) -> str | None:
    """Return the repository that has this issue, as `gh` takes it: `host/owner/name`.

    `.slot` names no host, so that is taken from the remote of the repo `name`, or of
    any repo. It is left out if none has one. None leaves the whole choice to `gh`.
    """
    slots_issue = slot.file.issue if slot.file else None
    named = cover.forge_repo or (slots_issue.forge_repo if slots_issue else None)
    if name and named and named.partition("/")[2].lower() != name.lower():
        named = None  # the slot's issue is another repo's
    names = [name] if name else list(repos)
    if not named:
        address = _forge_address(repos[names[0]])
        return str(address) if address else None
    addresses = [address for each in names if (address := _forge_address(repos[each]))]
    same = [address for address in addresses if address.path.lower() == named.lower()]
    hosts = {address.site for address in same or addresses}
    if len(hosts) > 1:
        raise Stuck(
            "UNKNOWN_HOST",
            f"{named} could be on {' or '.join(sorted(hosts))}",
            "write its issue under Covers as the repo's folder, a colon and the number",
        )
    return f"{hosts.pop()}/{named}" if hosts else named


def close_issues(close: Close, repos: Snapshot) -> None:
    """Close each covered issue that is still open, and then raise the first error.

    So an error with one issue does not keep the others open.
    """
    errors = []
    for issue, has_work in _issues_to_close(close, repos):
        try:
            if issue.is_open():
                _close_issue(close, issue, has_work)
        except LandedError as error:
            errors.append(error)
    if errors:
        raise errors[0]


def are_closed(close: Close, repos: Snapshot) -> bool:
    """Return whether `gh` finds each issue closed that this step has to close."""
    return not any(issue.is_open() for issue, _ in _issues_to_close(close, repos))


def _close_issue(close: Close, issue: Issue, has_work: bool) -> None:
    """Close an issue with a comment. Raise if it had no work, or if it stays open."""
    if not has_work:
        cause = f"no work landed for issue {issue.number}"
        raise Stuck("NO_WORK", cause, "close it by hand if it needed none")
    issue.close(
        f"The work on {close.slot.branch or 'this'} has landed and was verified."
    )
    if issue.is_open():
        raise LandedError(f"issue {issue.number} is still open", "close it by hand")
    close.log("issue-closed", number=issue.number, forge_repo=issue.repository)
