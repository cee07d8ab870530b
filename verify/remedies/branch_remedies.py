"""For each way of not having landed, what clears it.

The first remedy is safe to run unread: it publishes only the work asked about, only to
the branch asked about, and through the close. Where that takes a person's judgment, it
changes only local things, or is advice, and the other choices follow it.
"""

from pathlib import Path

from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge import lineage
from landed.verify.judge.policy import Ruling, WorkState
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict, short
from landed.verify.remedies import checkouts, reapplying
from landed.verify.remedies.checkouts import BranchCheckout
from landed.verify.remote import pushing
from landed.verify.slot import private_branches
from landed.verify.slot.lines import is_line
from landed.verify.support.problem import Problem
from landed.verify.support.remedy import Remedy, argv, local, publishes
from landed.verify.support.text import listing

Remedies = tuple[Remedy, ...]


def needs_hands(finding: Finding) -> bool:
    """Rebasing would not bring this work back, as the target has had it before."""
    return finding.verdict is Verdict.REVERTED or finding.discarded


def close(repo_state: RepoState, root: Path, what: str, line: str = "") -> Remedy:
    """Without a line, it lands on the base."""
    bound = repo_state.destination
    line = line or (bound.base if repo_state.slot.overrides.into else "")
    says = f"land {what} on {line or bound.base} of {bound.remote or 'the original'}"
    into = [f"into={line}"] if line else []
    return publishes(says, argv("landed", "close", root, *into))


def drop(repo_state: RepoState, branch: str) -> Remedy:
    words = ("--repo", repo_state.repo.path, "--reason", "not needed", "--", branch)
    says = f"give {branch} up, keeping its commits under a ref"
    return local(says, argv("landed", "drop", *words))


def prepared(place: BranchCheckout, remedy: Remedy) -> Remedy:
    return remedy._replace(commands=place.setup + remedy.commands)


def _merging_the_target(place: BranchCheckout, finding: Finding, line: str) -> Remedy:
    assert finding.target
    says = f"merge {line} into {place.branch}, and settle any conflict"
    return local(says, *place.setup, place.merge(finding.target))


def _missing_part(
    repo_state: RepoState, finding: Finding, old: Oid | None, new: Oid
) -> tuple[str, ...]:
    """The paths to apply. None are named if it is all of the change."""
    changed = {change.path for change in repo_state.store.changes(old, new)}
    return () if changed <= set(finding.missing) else finding.missing


def _message(finding: Finding) -> tuple[str, ...]:
    return ("--again",) if needs_hands(finding) else ()


def _clean_restoring(
    repo_state: RepoState, place: BranchCheckout, finding: Finding
) -> Remedy | None:
    """The branch moves only once it has the work again.

    Half-way, with the target merged in, it would pass for landed.
    """
    commit, target = finding.commit, finding.target
    assert commit and target
    head = repo_state.repo.resolve(place.branch) or commit
    if not reapplying.steps(repo_state.judge.line(target), head, finding):
        return None
    says = f"put {listing(finding.missing, 3)} back on {place.branch}"
    return local(says, place.restore(finding.base, finding.last_had or commit, target))


def restoring(repo_state: RepoState, place: BranchCheckout, finding: Finding) -> Remedy:
    """Put what is missing on a branch that has the target."""
    assert finding.commit
    if needs_hands(finding) and (clean := _clean_restoring(repo_state, place, finding)):
        return clean
    work = finding.last_had or finding.commit
    paths = _missing_part(repo_state, finding, finding.base, work)
    apply = place.apply(finding.base, work, paths, *_message(finding))
    return local(f"put {listing(finding.missing, 3)} on {place.branch}", apply)


def _landing_again(
    repo_state: RepoState,
    place: BranchCheckout,
    finding: Finding,
    land: Remedy,
    line: str,
) -> Remedy:
    """A conflict is settled on a branch of its own."""
    assert finding.commit and finding.target
    clean = _clean_restoring(repo_state, place, finding)
    if not clean:
        work = finding.last_had or finding.commit
        return from_the_target(repo_state, finding, line, finding.base, work)
    return prepared(place, clean).then(land)


def _has_landed_with_edits(repo_state: RepoState, finding: Finding) -> bool:
    """A landing has part of a commit, and someone may have left the rest out."""
    if not finding.landing or finding.landed_up_to:
        return False
    store = repo_state.store

    def touched(commit: Oid) -> set[str]:
        return {change.path for change in store.changes_by(commit)}

    landed = touched(finding.landing)
    return any(landed & touched(commit) for commit in finding.unaccounted)


def for_branch(
    repo_state: RepoState,
    place: BranchCheckout,
    finding: Finding,
    land: Remedy,
    line: str,
) -> Remedies:
    """`land` lands the place's branch on the line."""
    if finding.via and finding.verdict is Verdict.REVERTED:
        return (_undoing_the_revert(repo_state, finding, line),)
    if finding.via and not finding.landed_up_to:
        advice = f"the review {finding.via} removed this work: ask whether it is wanted"
        return Remedy(advice), drop(repo_state, place.branch), prepared(place, land)
    if needs_hands(finding):
        return (_landing_again(repo_state, place, finding, land, line),)
    if _has_landed_with_edits(repo_state, finding):
        merge = _merging_the_target(place, finding, line)
        return merge, merge.then(land), drop(repo_state, place.branch)
    return (prepared(place, land),)


def _undoing_the_revert(repo_state: RepoState, finding: Finding, line: str) -> Remedy:
    """The branch itself still has whatever its review removed."""
    assert finding.reverted_by
    before = repo_state.store.commit(finding.reverted_by).parents[0]
    return from_the_target(repo_state, finding, line, finding.reverted_by, before)


def from_the_target(
    repo_state: RepoState, finding: Finding, line: str, old: Oid | None, new: Oid
) -> Remedy:
    """Land just the missing part of a change, from a branch made for it."""
    assert finding.target
    place = checkouts.for_carrying(repo_state, new, finding.target)
    here = BranchCheckout(repo_state.repo.path, "")
    there = ("--onto", checkouts.abbreviated(finding.target), "--in", str(place.path))
    paths = _missing_part(repo_state, finding, old, new)
    prepare = local(
        f"apply {listing(finding.missing, 3)} to {line} in {place.path}",
        here.apply(old, new, paths, *_message(finding), *there),
    )
    return prepare.then(
        close(repo_state, place.path, "that", into_word(repo_state, line))
    )


def into_word(repo_state: RepoState, line: str) -> str:
    """What a new close has to be told in order to land on this line."""
    return "" if line == repo_state.destination.trunk else line


def gather(repo_state: RepoState, name: str, commit: Oid) -> Remedy:
    """Bring a stray commit onto the branch that the close lands."""
    place = checkouts.for_a_stray(repo_state, commit)
    if place.branch not in repo_state.repo.branches:
        return local(f"make the branch {place.branch} at {name}", *place.setup)
    says = f"merge {name} into {place.branch}"
    return local(says, *place.setup, place.merge(commit))


def catch_up(repo_state: RepoState) -> Remedy:
    """Bring the original's base up to its remote. Commits of its own stay private."""
    original, base = repo_state.original, repo_state.base
    ours, theirs = original.branches.get(base), repo_state.destination.hops[-1].tip
    assert not isinstance(theirs, Problem)
    says = f"bring {base} of {original.path} up to its remote"
    fetch = checkouts.fetching(repo_state, original, theirs, base)
    if path := original.holder(base):
        return local(says, *fetch, BranchCheckout(path, base).merge(theirs))
    move = original.argv("update-ref", HEADS + base, theirs, ours or "")
    if not ours or repo_state.store.reaches(theirs, ours):
        return local(says, *fetch, move)
    private = private_branches.name_for(original, base, ours)
    keep = original.argv("update-ref", HEADS + private, ours)
    return local(f"{says}, keeping its own commits on {private}", *fetch, keep, move)


def for_tip(
    repo_state: RepoState,
    tip: Tip,
    findings: list[Finding],
    hop: int,
    ruling: Ruling,
) -> Remedies:
    """For a verification. `findings` has one entry for each hop."""
    finding = findings[-1] if findings[-1].exit_code == 1 else findings[hop]
    if findings[hop].verdict is Verdict.UNKNOWN:
        return findings[hop].remedies
    if findings[-1].ok:
        return (catch_up(repo_state),)
    if is_another_line(repo_state, tip.name, repo_state.base):
        return for_a_line(repo_state, tip.name, tip.commit, repo_state.base)
    land = close(repo_state, repo_state.slot.root, tip.name)
    if ruling.line:
        verify = argv("landed", "verify", repo_state.slot.root, "--into", ruling.line)
        advice = f"decide whether {ruling.line} is the line that it was meant for"
        return Remedy(advice), local("verify it against that line", verify), land
    landing = _landing_a_tip(repo_state, tip, finding, land)
    if ruling.state is WorkState.DROPPED:
        advice = "it was given up: archive the slot, or delete the branch"
        return Remedy(advice), *landing
    return with_caution(repo_state, tip, finding, landing)


def with_caution(
    repo_state: RepoState, tip: Tip, finding: Finding, landing: Remedies
) -> Remedies:
    """Advice comes first if to land this tip would publish another history with it."""
    assert finding.target
    if not (finding.base or repo_state.store.merge_bases(tip.commit, finding.target)):
        why = f"shares no history with {repo_state.base}"
    elif line := lineage.line_of_another_remote(repo_state, tip, finding.target):
        why = f"has commits of {line} under it"
    else:
        return landing
    name = tip.name or short(tip.commit)
    advice = f"{name} {why}: decide whether all of that may be published"
    return Remedy(advice), *landing


def _landing_a_tip(
    repo_state: RepoState, tip: Tip, finding: Finding, land: Remedy
) -> Remedies:
    to_land = repo_state.tip_to_land
    if to_land and (tip.commit == to_land.commit or needs_hands(finding)):
        if not (needs_hands(finding) or finding.landing):
            return (land,)  # the close finds the branch for itself
        place = _place_to_mend(repo_state, tip, to_land)
        return for_branch(repo_state, place, finding, land, repo_state.base)
    is_stray = not (to_land and repo_state.store.reaches(to_land.commit, tip.commit))
    if not is_stray and tip.role is not Role.BASE:
        return (land,)
    together = gather(repo_state, tip.name, tip.commit).then(land)
    if to_land and _is_private(repo_state, tip, to_land):
        if repo_state.judge.prove(to_land, tip.commit).verdict is Verdict.LANDED:
            return (land,)  # they are the work, merged by hand
        return catch_up(repo_state), together
    if to_land and tip.role is Role.OTHER and tip.name == repo_state.repo.branch:
        advice = (
            f"the work is on {to_land.name}, and {tip.name} is checked out: switch "
            f"back, or decide that {tip.name} is part of the work"
        )
        return Remedy(advice), together
    return (together,)


def _place_to_mend(repo_state: RepoState, tip: Tip, to_land: Tip) -> BranchCheckout:
    """Other work is not put on a base that may have private commits of its own."""
    if to_land.role is Role.BASE and tip.commit != to_land.commit:
        return checkouts.for_a_stray(repo_state, tip.commit)
    return checkouts.in_place(repo_state.repo, to_land.name, to_land.commit)


def _is_private(repo_state: RepoState, tip: Tip, to_land: Tip) -> bool:
    """Unpushed commits of an original's base, beside the branch that is the work."""
    is_original = repo_state.original is repo_state.repo
    not_held = not repo_state.repo.holder(tip.name)
    return tip.role is Role.BASE and tip != to_land and is_original and not_held


def is_another_line(repo_state: RepoState, branch: str, target: str) -> bool:
    bound = repo_state.destination
    is_the_slots = repo_state.slot.file and branch == repo_state.branch
    if branch == target or is_the_slots or branch not in bound.lines:
        return False
    return is_line(branch, bound.trunk, repo_state.config.lines)


def for_a_line(repo_state: RepoState, line: str, commit: Oid, target: str) -> Remedies:
    """Landing one line on another would publish all of its history there."""
    advice = (
        f"the branch {line} is a line of its own: ask about the work's commits, or "
        f"about {line} as the destination"
    )
    place = checkouts.for_closing(repo_state, line, commit)
    everything = close(
        repo_state, place.path, f"all of {line}", into_word(repo_state, target)
    )
    return (
        Remedy(advice),
        *_pushing(repo_state, line, commit),
        prepared(place, everything),
    )


def _pushing(repo_state: RepoState, line: str, commit: Oid) -> Remedies:
    """A line's own commits, to the remote's branch of that name."""
    repo, bound = repo_state.repo, repo_state.destination
    is_original = repo.common_dir == repo_state.original.common_dir
    if not bound.source or not is_original or bound.lines.get(line) == commit:
        return ()
    push = pushing.push_argv(bound.source, commit, HEADS + line)
    return (publishes(f"push {line} to {bound.remote}", push),)
