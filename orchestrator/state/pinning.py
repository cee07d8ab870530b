"""Writing under `refs/landed/`: the tips that have to land, and the close's record."""

import os
import time
from collections.abc import Iterable

from landed.orchestrator.state.rewrites import Dropped, fate
from landed.orchestrator.state.run import Run
from landed.orchestrator.state.worklog import Worklog
from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.proof.finding import short
from landed.verify.slot import pins
from landed.verify.slot.pins import Pin, Record, Shelf
from landed.verify.slot.slot import Slot
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import argv, discards, local
from landed.verify.support.text import did_you_mean, listing


def _update(repo: Repo, create: dict[str, Oid], delete: Iterable[str] = ()) -> None:
    """Deleting comes second, since a crash may cut one of git's transactions short."""
    updates = "".join(f"update {ref} {oid}\n" for ref, oid in create.items())
    deletions = "".join(f"delete {ref}\n" for ref in delete)
    for lines in filter(None, (updates, deletions)):
        repo.git("update-ref", "--stdin", stdin=os.fsencode(lines))


def _ref(repo: Repo, shelf: Shelf, close: str, branch: str, commit: Oid) -> str:
    return f"{pins.folder(repo, shelf)}{close}/tips/{branch}/{commit}"


def remember(run: Run, record: Record) -> None:
    """Store the record in every covered repo."""
    record = record._replace(serial=record.serial + 1)
    blobs = pins.as_blobs(record)
    for member in run.slot.covered:
        repo = member.repo
        for name, blob in blobs.items():
            oid = repo.git("hash-object", "-w", "--stdin", stdin=blob)
            _update(repo, {f"{pins.folder(repo, 'open')}{record.close}/{name}": oid})
    run.remembered = record
    run.adopt(record)


def noting(record: Record, *notes: str) -> Record:
    """The record, with more for the final answer to say."""
    return record._replace(notes=list(dict.fromkeys([*record.notes, *notes])))


def _fates(run: Run, repo_state: RepoState) -> list[tuple[Pin, Oid | Dropped]]:
    if repo_state.repo.unfinished():  # half-way through, nothing is rewritten yet
        return [(pin, pin.commit) for pin in repo_state.pins]
    name = repo_state.member.name
    private = run.record.private.get(name, ())
    return [
        (pin, fate(repo_state, pin, run.record.replays.get(name, [])))
        for pin in repo_state.pins
        if pin.commit not in private
    ]


def dropped(run: Run, name: str) -> list[Dropped]:
    fates = _fates(run, run.repo_state(name))
    return [outcome for _, outcome in fates if isinstance(outcome, Dropped)]


def follow(run: Run, name: str) -> None:
    """Pin a repo's tips, and let go of each earlier pin whose work they keep."""
    repo_state = run.repo_state(name)
    repo = repo_state.repo
    held = {
        (tip.name, tip.commit)
        for tip in repo_state.branch_tips
        if tip.name != "HEAD" or not repo.unfinished()
    }
    held |= {
        (pin.branch, pin.commit if isinstance(outcome, Dropped) else outcome)
        for pin, outcome in _fates(run, repo_state)
    }
    wanted = [
        Pin(_ref(repo, "open", run.record.close, branch, commit), branch, commit)
        for branch, commit in sorted(held)
    ]
    present = repo_state.pins
    _update(
        repo,
        {pin.ref: pin.commit for pin in wanted if pin not in present},
        [pin.ref for pin in present if pin not in wanted],
    )
    repo_state.pins = wanted


def expect_rebase(run: Run, name: str, tip: Oid, onto: Oid, *left_behind: Oid) -> None:
    """Let the tip's pin follow such a rebase, whether it is ours or done by hand."""
    replays = {**run.record.replays, name: [tip, onto, *left_behind]}
    if replays != run.record.replays:
        remember(run, run.record._replace(replays=replays))


def expect_parting(run: Run, name: str, tip: Oid, others: list[Oid]) -> None:
    """These commits under the tip are not the work, so a rebase may leave them out."""
    repo_state = run.repo_state(name)
    base = repo_state.line_tip(repo_state.base)
    for start in repo_state.store.merge_bases(tip, base)[:1]:
        expect_rebase(run, name, tip, start, others[-1])


def unpin(run: Run, name: str, spent: Iterable[Pin]) -> None:
    _update(run.repo_state(name).repo, {}, [pin.ref for pin in spent])
    run.forget(name)


def keep_rewritten(run: Run, repo: Repo, branch: str, commit: Oid) -> None:
    """Keep a tip that the branch is leaving on purpose."""
    _update(repo, {_ref(repo, "rewritten", run.record.close, branch, commit): commit})


def confirm(run: Run, name: str, rewrites: list[Dropped]) -> None:
    notes = [
        f"{name}: a rewrite of {each.pin.branch} that dropped {listing(each.paths)} "
        f"was confirmed (was {short(each.pin.commit)})"
        for each in rewrites
    ]
    remember(run, noting(run.record, *notes))
    for pin, now, paths, *_ in rewrites:
        keep_rewritten(run, run.repo_state(name).repo, pin.branch, pin.commit)
        run.log("work-dropped", repo=name, old=pin.commit, new=now, paths=paths)
    unpin(run, name, [each.pin for each in rewrites])


def release(run: Run, keep: bool = False) -> list[str]:
    """End the close in every repo.

    With `keep`, its tips move to `abandoned`, and their refs there are returned.
    """
    kept = []
    for member in run.slot.covered:
        repo = Repo(member.repo.path)
        refs = {
            _ref(repo, "abandoned", run.record.close, branch, commit): commit
            for branch, commit in (_tips_of_the_close(run, repo) if keep else ())
        }
        folder = pins.folder(repo, "open")
        _update(repo, refs, [folder + name for name in repo.under(folder)])
        kept += [f"{member.name}:{ref}" for ref in refs]
    return kept


def _tips_of_the_close(run: Run, repo: Repo) -> list[tuple[str, Oid]]:
    pinned = {(pin.branch, pin.commit) for pin in pins.of_checkout(repo, "open")}
    worked_on = (run.slot.branch, repo.branch)
    current = {tip for tip in repo.branches.items() if tip[0] in worked_on}
    return sorted(pinned | current)


def drop(slot: Slot, repo: Repo, branch: str, reason: str) -> str:
    """Give up a branch outside any close. Returns the ref that keeps its work."""
    names = [f"refs/heads/{branch}"]
    names += [f"refs/remotes/{remote}/{branch}" for remote in repo.remotes]
    commits = [repo.refs[name].id for name in names if name in repo.refs]
    if not commits:
        raise Problem(
            f"{repo.path} has no branch {branch}{did_you_mean(branch, repo.branches)}",
            "correct the name",
            local("fetch the remote's branches", repo.argv("fetch")),
        )
    if not reason.strip():
        raise Problem("the reason is empty", "say why the work is given up")
    if any(pin.branch == branch for pin in pins.of_repository(repo, "open")):
        abandon = argv("landed", "close", slot.root, f"abandon={reason}")
        raise Problem(
            f"an open close holds {branch}",
            "finish that close first, or decide to give all of it up",
            discards("give up that close, and keep its work under a ref", abandon),
        )
    close = time.strftime("dropped-%Y%m%d-%H%M%S", time.gmtime())
    refs = {_ref(repo, "abandoned", close, branch, oid): oid for oid in commits}
    _update(repo, refs)
    log = Worklog(slot)
    log("dropped", repo=repo.path.name, branch=branch, reason=reason, refs=list(refs))
    return next(iter(refs))
