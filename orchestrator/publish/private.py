"""Unpushed commits of the original that are not the work, and must not be published.

`keep_private=REPO` moves them to a branch of their own. That branch's name tells every
later close, in any slot, that they are private.

Commits that a forced push took off the remote's base must not be published again
either, and are found here too.
"""

from collections.abc import Sequence
from typing import NamedTuple

from landed.orchestrator.state import pinning
from landed.orchestrator.state.outcomes import Stuck
from landed.orchestrator.state.stored import Close
from landed.verify.destination.destination import Destination
from landed.verify.git.merge import merge_commits
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.judge.ownership import Owner
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Tip
from landed.verify.proof.finding import Verdict, short_id
from landed.verify.remedies import checkouts
from landed.verify.support.remedy import Remedy, argv, publishes
from landed.verify.support.text import listing


class BaseTips(NamedTuple):
    """The tip of the base in the original and on its remote. None if it is unknown."""

    original: Oid | None
    remote: Oid | None


class Unpushed(NamedTuple):
    """The commits that the remote's base lacks, and that are not the work."""

    on_base: list[Oid]  # others' commits on the original's base
    under_work: list[Oid]  # those, and those of its private branches, that the tip has
    has_diverged: bool = False  # each of the two bases has commits that the other lacks
    ahead_at: Oid | None = None  # the original's base, if that has any commit to push
    # Commits that a forced push took off the remote's base.
    removed: Sequence[Oid] = ()  # those under the work
    removed_on_base: Sequence[Oid] = ()  # those that the original's base still has

    @property
    def is_in_the_way(self) -> bool:
        """Whether the original's base or the work has private commits, or diverges."""
        return bool(self.on_base or self.under_work or self.has_diverged)


def base_tips(destination: Destination) -> BaseTips:
    """Return the tip of the base in the original, and on its remote."""
    known = {place.kind: place.commit for place in destination.places}
    return BaseTips(original=known.get("original"), remote=known.get("remote"))


def find_unpushed(repo_state: RepoState, tip: Tip) -> Unpushed:
    """Return the commits, in the original or under the tip, that must not be pushed.

    There are none if there is no remote, or the tip of its base is not known.
    """
    bases = base_tips(repo_state.destination)
    if not bases.remote:
        return Unpushed(on_base=[], under_work=[])
    store, judge = repo_state.store, repo_state.judge
    owners = judge.owners(tip, bases.remote)
    unlanded = judge.history(bases.remote).divergence(tip.commit).own
    owner_of = {commit: owners.find_owner(commit).owner for commit in unlanded}
    removed = [each for each in unlanded if owner_of[each] is Owner.BASE]
    if is_the_originals_base(repo_state, tip):
        return Unpushed(on_base=[], under_work=[], removed=removed)

    under_work = [each for each in unlanded if owner_of[each] is Owner.PRIVATE]
    if not bases.original or store.reaches(bases.remote, bases.original):
        return Unpushed(on_base=[], under_work=under_work, removed=removed)

    ahead = store.commits(bases.original, [bases.remote])
    on_base = [each for each in ahead if each not in owners.made_here]
    has_diverged = not store.reaches(bases.original, bases.remote)
    if not has_diverged and _only_land_the_work(
        repo_state, tip, on_base, bases.original, bases.remote
    ):
        on_base = []
    return Unpushed(
        on_base=on_base,
        under_work=under_work,
        has_diverged=has_diverged,
        ahead_at=bases.original,
        removed=removed,
        removed_on_base=[
            each for each in on_base if owners.find_owner(each).owner is Owner.BASE
        ],
    )


def record_unpushed(close: Close, repo_state: RepoState) -> None:
    """Record the commits under the work that must not be pushed.

    Private ones stay so even if the original's base is reset. Those that a forced push
    took off the base are kept under a ref, and named in the final answer.
    """
    name, tip = repo_state.member.name, repo_state.tip_to_land
    if not tip or repo_state.judge.has_landed(tip):
        return
    unpushed = find_unpushed(repo_state, tip)
    known = close.record.unpushed.get(name, [])
    on_base = [each for each in unpushed.under_work if each in unpushed.on_base]
    if new := [each for each in on_base if each not in known]:
        seen = {**close.record.unpushed, name: known + new}
        close.store_record(close.record._replace(unpushed=seen))
    if removed := unpushed.removed:
        ref = close.keep_rewritten(repo_state.repo, repo_state.base, removed[-1])
        note = (
            f"{name}: a forced push removed {listing(map(short_id, removed), 5)} from "
            f"{repo_state.base}, so the close leaves that out; {ref} keeps it"
        )
        close.store_record(close.record, note)
    staying = [*unpushed.removed, *unpushed.under_work]
    if staying and not has_work_below(repo_state, tip, staying):
        pinning.expect_rebase_leaving_out(close, repo_state, tip.commit, staying[-1])


def refuse_if_work_lies_in_removed(
    repo_state: RepoState, tip: Tip, removed: Sequence[Oid]
) -> None:
    """Raise if leaving out the commits that a forced push removed would lose work."""
    has_nothing_else = tip.commit in removed
    if has_nothing_else or has_work_below(repo_state, tip, removed):
        raise Stuck(
            "REMOVED_FROM_BASE",
            f"a forced push removed {listing(map(short_id, removed), 5)} from "
            f"{repo_state.base}, and the work of {tip.name} cannot be told from that",
            "a person has to choose: abandon the close and rebase without those "
            "commits, or cherry-pick the ones that are wanted onto a new branch",
        )


def is_the_originals_base(repo_state: RepoState, tip: Tip) -> bool:
    """Return whether the tip is the base branch of the original, and not of a clone."""
    shares_refs = repo_state.original.common_dir == repo_state.repo.common_dir
    return shares_refs and tip.name == repo_state.base


def has_work_below(repo_state: RepoState, tip: Tip, commits: Sequence[Oid]) -> bool:
    """Return whether these commits have unlanded work of the tip among their ancestors.

    A rebase that left them behind would leave that work behind too.
    """
    if not commits:
        return False
    store = repo_state.store
    target = repo_state.judge.long_lived_tip(repo_state.base)
    unlanded = set(store.commits(tip.commit, [target]))
    above = set(store.commits(tip.commit, [target, *commits]))
    below = unlanded - above - set(commits)
    return not all(map(store.is_empty, below))


def _only_land_the_work(
    repo_state: RepoState,
    tip: Tip,
    commits: list[Oid],
    original_base: Oid,
    remote_base: Oid,
) -> bool:
    """Return whether these unpushed commits of the original are just the work, merged.

    They have to bring in all of it, and touch nothing else even in passing.
    """
    store = repo_state.store
    finding = repo_state.judge.prove(tip, original_base)
    if finding.verdict is not Verdict.LANDED:
        return False
    if any(store.reaches(tip.commit, commit) for commit in commits):
        return False
    paths = {change.path for change in store.diff(finding.base, tip.commit)}
    touched = {change.path for each in commits for change in store.commit_changes(each)}
    if not touched <= paths:
        return False
    merged = merge_commits(store, remote_base, tip.commit)
    return not merged.conflicts and not store.diff(merged.commit, original_base)


def refuse_to_publish(
    close: Close, repo_state: RepoState, tip: Tip, unpushed: Unpushed
) -> None:
    """Raise if landing the tip would publish unpushed commits that are not the work.

    Those under the work that a person chose to keep private are no obstacle, since the
    rebase leaves them out.
    """
    kept_private = close.record.private.get(repo_state.member.name, [])
    undecided = [commit for commit in unpushed.under_work if commit not in kept_private]
    if not (unpushed.has_diverged or unpushed.on_base or undecided):
        return

    its_base = f"{repo_state.base} of {repo_state.original.path}"
    if unpushed.removed_on_base:
        named = listing(map(short_id, unpushed.removed_on_base), 5)
        cause = f"{its_base} still has {named}, which a forced push took off the remote"
    elif unpushed.has_diverged:
        cause = f"{its_base} and of its remote each have commits that the other lacks"
    elif unpushed.on_base:
        named = listing(map(short_id, unpushed.on_base), 5)
        cause = f"{its_base} has other unpushed commits: {named}"
    else:
        named = listing(map(short_id, undecided), 5)
        cause = f"{tip.name} has private commits of the original: {named}"
    code = "DIVERGED_MAIN" if unpushed.has_diverged else "ORIGINAL_AHEAD"
    raise Stuck(code, cause, *_remedies_for_unpushed(close, repo_state, tip, unpushed))


def _remedies_for_unpushed(
    close: Close, repo_state: RepoState, tip: Tip, unpushed: Unpushed
) -> list[Remedy]:
    """List the remedies for unpushed commits: keeping them private, or pushing them.

    If they may be the work, or hide some, the first says that a person has to choose.
    """
    original, base = repo_state.original, repo_state.base
    remote_name = repo_state.destination.remote or ""
    keep = publishes(
        f"keep those commits on a private branch of {original.path}, "
        f"and land only the work on {base} of {remote_name}",
        close.next_argv(f"keep_private={repo_state.member.name}"),
    )
    publishing = _remedies_that_publish(close, repo_state, unpushed)
    choose = "so a person has to choose"
    if has_work_below(repo_state, tip, unpushed.under_work):
        part = "to part them, abandon the close and rebase without those commits"
        doubt = f"some of the work lies under those commits, {choose}"
        return [Remedy(doubt), Remedy(part), *publishing]
    if _may_be_the_work(repo_state.repo, tip, unpushed.under_work):
        return [Remedy(f"those commits may be the work, {choose}"), keep, *publishing]
    return [keep, *publishing]


def _remedies_that_publish(
    close: Close, repo_state: RepoState, unpushed: Unpushed
) -> list[Remedy]:
    """List the remedy that lands the unpushed commits too, as commands or as advice.

    They go by a close on the base, as the pre-push hook refuses an untested push. The
    list is empty if the original's base has any that a forced push removed.
    """
    original, base = repo_state.original, repo_state.base
    if unpushed.removed_on_base:
        return []
    if not (unpushed.on_base or unpushed.has_diverged):
        return [Remedy("to publish them too, land them first")]
    holder = original.find_checkout(base)
    if holder == repo_state.repo.path:
        return [Remedy("to publish them too, abandon this close, and begin another")]
    # A checkout has one close at a time, so the base may need one of its own.
    path = holder or checkouts.free_folder(repo_state, base)
    into = [f"into={base}"] if base != repo_state.destination.trunk else []
    target = repo_state.destination.qualified_name(base)
    commands = [argv("landed", "close", path, *into)]
    # A close that stops to ask exits with 0, and must not let the rest go on.
    commands.append(argv("landed", "check", base, "--into", target, "--repo", path))
    if not holder:
        commands.insert(0, original.argv("worktree", "add", "-q", path, base))
        commands.append(original.argv("worktree", "remove", path))
    land_the_base = publishes(
        f"land all of {base} first, with those commits", *commands
    )
    return [land_the_base.then(close.call_again_remedy())]


def _may_be_the_work(repo: Repo, tip: Tip, commits: list[Oid]) -> bool:
    """Return whether the tip is among `commits`, and its branch was not made there.

    A branch with no reflog counts as having moved there.
    """
    log = repo.reflog(HEADS + tip.name)
    is_untouched = bool(log) and log[0].commit == tip.commit
    return tip.commit in commits and not is_untouched
