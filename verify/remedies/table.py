"""The table from a no to its remedies, for `check`, the audit, `verify` and a close.

Whatever we print first will be run by somebody who has not read it. So the first remedy
lands work only if that work is plainly what was asked about, and plainly wanted. In
every other case it is advice, and the commands follow it as choices.
"""

from collections.abc import Callable
from typing import NamedTuple

from landed.verify.destination.base import choose_remote
from landed.verify.git.busy_branches import branches_being_rebased_or_bisected
from landed.verify.git.repo import Repo, is_repo
from landed.verify.git.run import Oid
from landed.verify.judge.tips import Role, stash_tips
from landed.verify.proof.finding import Finding, Verdict, short_id
from landed.verify.records.private_branches import is_private
from landed.verify.remedies import checkouts, choices, restacking
from landed.verify.remedies.case import Case, was_removed_by_pull_request
from landed.verify.remedies.choices import Remedies
from landed.verify.remote import choice
from landed.verify.support.remedy import Remedy
from landed.verify.support.text import listing


def _is_a_stash(case: Case) -> bool:
    """Return whether the work is an entry of the repo's stash."""
    return any(each.commit == case.tip.commit for each in stash_tips(case.state.repo))


def _is_for_another_remote(case: Case) -> bool:
    """Return whether the target is on a remote that no close of this repo lands on.

    The original does not count as such a remote.
    """
    state, remote = case.state, case.remote
    if not remote or remote.folder == state.original.path:
        return False
    home = choose_remote(state.original, state.config)
    return not (home and remote.is_same_as(home))


def _is_an_earlier_version(case: Case) -> bool:
    """Return whether the work is a pin: what an open close once saw on its branch.

    The user may since have taken something out of it on purpose.
    """
    return case.tip.role is Role.PIN and not case.is_about_the_checkout


def _is_being_rebased(case: Case) -> bool:
    """Return whether an unfinished rebase or bisection is using the work's branch."""
    if case.is_about_the_checkout or not case.branch:
        return False
    return case.branch in branches_being_rebased_or_bisected(case.state.repo)


def _is_half_way(case: Case) -> bool:
    """Return whether the work is the detached HEAD at which a git command has stopped.

    A rebase has then picked only some of the branch's commits.
    """
    if case.branch:
        return False
    folders = (
        worktree.path
        for worktree in case.state.repo.worktrees()
        if worktree.head == case.tip.commit and not worktree.branch
    )
    return any(is_repo(each) and Repo(each).unfinished_command() for each in folders)


def _is_given_up(case: Case) -> bool:
    """Return whether the work was dropped or abandoned, and is not being closed now."""
    if case.is_being_closed or not choices.can_close_into(case):
        return False
    return bool(case.state.judge.copies.dropped_tips([case.tip]))


def _is_kept_private(case: Case) -> bool:
    """Return whether the work's branch is a `private/...` one that we made."""
    return is_private(case.branch or "")


def _was_removed_by_pull_request(case: Case) -> bool:
    """Return whether a pull request carried the work, and was merged without it."""
    return was_removed_by_pull_request(case.finding)


def _was_reverted(case: Case) -> bool:
    """Return whether the work landed, and was then reverted."""
    return case.finding.verdict is Verdict.REVERTED


def _removes_lines_that_moved(case: Case) -> bool:
    """Return whether the work removes lines that the target has in other files.

    No pick or merge takes them out there.
    """
    return bool(case.finding.moved_to)


def _was_left_out_of_a_merge(case: Case) -> bool:
    """Return whether a merge took the work's commits, but not all of its change."""
    return case.finding.discarded


def _is_for_a_local_branch(case: Case) -> bool:
    """Return whether the target is not a long-lived branch that a close can land on."""
    return not choices.can_close_into(case)


def _is_long_lived_itself(case: Case) -> bool:
    """Return whether the work is a long-lived branch, other than the target."""
    return case.is_another_long_lived_branch


def _has_landed_on_another_branch(case: Case) -> bool:
    """Return whether another long-lived branch than the target has the work."""
    return bool(case.landed_on)


def _is_a_backport(case: Case) -> bool:
    """Return whether the work was made for another branch than the target."""
    return case.is_backport


def _is_outside_covers(case: Case) -> bool:
    """Return whether the work is the slot's branch, in a repo that is out of scope."""
    state = case.state
    if state.member.covered or case.is_about_the_checkout:
        return False
    return bool(case.branch) and case.branch == state.branch


def _is_unpushed_on_the_originals_base(case: Case) -> bool:
    """Return whether the tip is the original's own base, beside the branch to land.

    That base must not be checked out anywhere. There need be no branch to land.
    """
    state, tip = case.state, case.tip
    if not case.is_about_the_checkout or tip.role is not Role.BASE:
        return False
    if state.tip_to_land and not choices.is_beside_the_work(case):
        return False
    return state.original is state.repo and not state.repo.find_checkout(tip.name)


def _is_all_that_a_close_could_land(case: Case) -> bool:
    """Return whether the tip is such a base, beside an open close with no work."""
    state = case.state
    if not (state.slot.record and _is_unpushed_on_the_originals_base(case)):
        return False
    return not (state.tip_to_land and state.judge.work_start(state.tip_to_land))


def _is_the_originals_private_work(case: Case) -> bool:
    """Return whether the tip is a clone's base with only the original's commits.

    Those are commits that the open close found unpushed in the original.
    """
    state, record = case.state, case.state.slot.record
    if not (
        record and case.tip.role is Role.BASE and _is_beside_the_checkouts_work(case)
    ):
        return False
    unpushed = record.unpushed.get(state.member.name, [])
    return set(state.store.commits(case.tip.commit, [case.target])) <= set(unpushed)


def _is_beside_the_checkouts_work(case: Case) -> bool:
    """Return whether a checkout's close would land another tip, and leave this one out.

    To land it would take a merge into the branch that is the work.
    """
    state = case.state
    is_the_detached_work = case.tip.name == "HEAD" and not state.branch
    if not case.is_about_the_checkout or is_the_detached_work:
        return False
    return choices.is_beside_the_work(case)


def _shares_no_history(case: Case) -> bool:
    """Return whether the work and the target have no common ancestor."""
    store = case.state.store
    return not (case.finding.base or store.merge_bases(case.tip.commit, case.target))


def _rests_on_another_remote(case: Case) -> bool:
    """Return whether the work has commits of another remote's branch under it."""
    return bool(case.branch_of_another_remote)


def _has_landed_with_edits(case: Case) -> bool:
    """Return whether the closest landing changes a file of a commit that is not found.

    So it has a part of that commit, and lacks the rest. It is False if the work has
    landed up to some commit.
    """
    finding, store = case.finding, case.state.store
    if not finding.landing or finding.landed_up_to:
        return False

    def changed_paths(commit: Oid) -> set[str]:
        """Return the paths that a commit changes from its first parent."""
        return {change.path for change in store.commit_changes(commit)}

    landed = changed_paths(finding.landing)
    return any(landed & changed_paths(commit) for commit in finding.unaccounted)


def _may_have_a_pull_request(case: Case) -> bool:
    """Return whether the work was pushed, and no config says how such work lands.

    It is False if the work is being closed, or is the target's own branch.
    """
    state, branch = case.state, case.branch
    if state.config.land or case.is_being_closed or branch == case.into:
        return False
    if branch:
        names = {branch, choice.upstream_name(state.repo, branch)}
        names = {name for name in names if not state.destination.is_long_lived(name)}
        fetched = {
            ref.partition("/")[2]
            for ref in state.repo.refs_with_prefix("refs/remotes/")
        }
        if names & {*state.destination.branches, *fetched}:
            return True
    elif case.tip.name in state.repo.refs_with_prefix("refs/remotes/"):
        return True
    if not state.repo.resolve(case.tip.commit):  # only a remote has it
        return True
    return bool(state.judge.copies.pushed_tips([case.tip]))


class RemedyRule(NamedTuple):
    """One row of the table: when it applies, its advice, and the remedies it offers."""

    applies: Callable[[Case], bool]
    # It begins with our own words, since advice is run too. With none, the first choice
    # is safe to run unread.
    advice: str | None
    choices: Callable[[Case], Remedies]
    may_restack: bool = False  # a branch of a stack also gets `landed restack`


TABLE = (
    RemedyRule(
        _is_a_stash,
        "decide whether {work} is wanted, and commit or drop it",
        choices.apply_stash_remedies,
    ),
    RemedyRule(
        _is_for_another_remote,
        "a close does not land on {remote}: decide whether it may have this work",
        choices.other_remote_remedies,
    ),
    RemedyRule(
        _is_an_earlier_version,
        "an open close keeps this earlier version of its work: finish that close, or "
        "give it up",
        lambda _: (),
    ),
    RemedyRule(
        _is_being_rebased,
        "a rebase or bisection is using {work}: finish or abort that first",
        lambda _: (),
    ),
    RemedyRule(
        _is_half_way,
        "a git command has stopped half-way at {work}: finish or abort that first",
        lambda _: (),
    ),
    RemedyRule(
        _is_given_up,
        "it was given up: archive the slot, or delete the branch",
        choices.land_remedies,
    ),
    RemedyRule(
        _is_kept_private,
        "its commits were kept private: decide whether {work} may be published",
        choices.land_remedies,
    ),
    RemedyRule(
        _was_removed_by_pull_request,
        "this work was removed in {pull_request}: decide whether it is wanted",
        choices.land_or_drop_remedies,
    ),
    RemedyRule(
        _was_reverted,
        "see why {revert} reverted this work, and decide whether it is wanted",
        choices.land_or_drop_remedies,
    ),
    RemedyRule(
        _removes_lines_that_moved,
        "on a branch that has all of {into}, remove those lines from {moved_to} by "
        "hand, and land that",
        choices.give_up_remedies,
    ),
    RemedyRule(
        _was_left_out_of_a_merge,
        "see why the merge {landing} left that out, and decide whether it is wanted",
        choices.land_or_drop_remedies,
    ),
    RemedyRule(_is_for_a_local_branch, None, choices.land_remedies, may_restack=True),
    RemedyRule(
        _is_long_lived_itself,
        "the branch {work} is long-lived itself: ask about the work's commits, or "
        "about {work} as the destination",
        choices.long_lived_branch_remedies,
    ),
    RemedyRule(
        _has_landed_on_another_branch,
        "decide whether {landed_on} is the branch that it was meant for",
        choices.verify_there_or_land_remedies,
    ),
    RemedyRule(_is_a_backport, None, choices.land_remedies),
    RemedyRule(
        _is_outside_covers,
        "add {repo} to the Covers line of {slot}, and close the slot",
        lambda _: (),
    ),
    RemedyRule(
        _is_all_that_a_close_could_land,
        "decide whether the commits on {work} may be published: this close has no work "
        "of its own, so give it up, and to land them, switch to {work} and close there",
        choices.abandon_remedies,
    ),
    RemedyRule(
        _is_unpushed_on_the_originals_base, None, choices.unpushed_base_remedies
    ),
    RemedyRule(_is_the_originals_private_work, None, choices.keep_private_remedies),
    RemedyRule(
        _is_beside_the_checkouts_work,
        "the work is on {work_branch}, and {work} has other commits: move them to a "
        "branch of their own and switch back, or decide that they are part of the work",
        choices.land_remedies,
    ),
    RemedyRule(
        _shares_no_history,
        "decide whether all of {work} may be published: it shares no history with "
        "{into}",
        choices.land_remedies,
    ),
    RemedyRule(
        _rests_on_another_remote,
        "decide whether all of {work} may be published: it has commits of "
        "{case.branch_of_another_remote} under it",
        choices.land_remedies,
    ),
    RemedyRule(
        _has_landed_with_edits,
        "see how {landing} differs from it, and decide whether the rest is wanted",
        choices.merge_target_remedies,
        may_restack=True,
    ),
    RemedyRule(
        _may_have_a_pull_request,
        "it is pushed, and may be in review: get its pull request merged, or, if "
        'work lands here without one, put land = "push" in landed.toml',
        choices.land_remedies,
        may_restack=True,
    ),
    RemedyRule(lambda _: True, None, choices.land_remedies, may_restack=True),
)


def add_remedies(case: Case) -> Finding:
    """Return the case's finding, with the remedies of the first row that applies.

    A finding that is not a no, or that has remedies already, is returned as it is.
    """
    finding = case.finding
    if finding.exit_code != 1 or finding.remedies:
        return finding
    row = next(row for row in TABLE if row.applies(case))
    remedies = _prepend_fetch(case, row.choices(case))
    if row.advice:
        remedies = (
            Remedy(row.advice.format(case=case, **_advice_fields(case))),
            *remedies,
        )
    finding = finding._replace(remedies=remedies)
    if row.may_restack and case.branch and not case.is_about_the_checkout:
        return restacking.add_restack_remedies(case.state, case.tip, finding, case.into)
    return finding


def _advice_fields(case: Case) -> dict[str, object]:
    """Return the values for the placeholders in a row's advice."""
    state, finding = case.state, case.finding
    to_land = state.tip_to_land if case.is_about_the_checkout else None
    return {
        "work": case.name,
        "work_branch": to_land and to_land.name,
        "into": case.into,
        "remote": case.remote and case.remote.label,
        "landed_on": case.landed_on,
        "repo": state.member.name,
        "slot": state.slot.root,
        "pull_request": finding.via,
        "moved_to": listing(finding.moved_to),
        "revert": short_id(finding.reverted_by),
        "landing": short_id(finding.landing),
    }


def _prepend_fetch(case: Case, remedies: Remedies) -> Remedies:
    """Return the remedies, each beginning with a fetch if the repo lacks the work.

    That is so if it was read from a remote, as a pull request is. Advice stays as it
    is.
    """
    state = case.state
    if case.branch or state.repo.resolve(case.tip.commit):
        return remedies
    source = choose_remote(state.original, state.config)
    if not source:
        return remedies
    fetch = checkouts.fetch_by_id_command(state.repo, source, case.tip.commit)
    return tuple(
        each._replace(commands=(fetch, *each.commands)) if each.commands else each
        for each in remedies
    )
