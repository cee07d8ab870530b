"""Proving and wording pre-push's warnings, once there is a sign of cause for one."""

from collections.abc import Container, Sequence

from landed.hooks.push.updates import Push, Update
from landed.verify.config import own_config
from landed.verify.config.long_lived import is_long_lived
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.proof.finding import Verdict, short_id
from landed.verify.proof.prove import prove
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing
from landed.verify.wipes.search import find_pending_wipes
from landed.verify.wipes.undone import describe_wipe, restore_remedy


def warn_of_merged_branch(
    push: Push, update: Update, last_pushed: Oid | None, long_lived_refs: Sequence[str]
) -> list[LandedError]:
    """Return one warning if the branch has landed in one of the refs, or else none.

    Its pull request is over: nobody will see new commits, or want it back.
    `last_pushed` is the tip that was last pushed, if that is known.
    """
    assert update.branch and update.new
    repo = push.repo
    with Store(repo) as store:
        own = own_config.read(repo, store)
        config = own_config.fill_in_settings(Slot(repo.path).config, own)
        if is_long_lived(update.branch, config.base or "", config.lines):
            return []
        for ref in long_lived_refs:
            history = FirstParentHistory(store, repo.refs[ref].id)
            if landed := _landed_tip(push, update, last_pushed, history):
                landed = store.skip_empty_commits(landed)
                landed_on = ref.removeprefix("refs/remotes/")
                return [_landed_branch_warning(update, landed, landed_on, store)]
    return []


def _landed_branch_warning(
    update: Update, landed: Oid, landed_on: str, store: Store
) -> LandedError:
    """Return the warning that a push revives a landed branch, or adds commits to it.

    `landed` is the branch's last commit that has landed, on the branch `landed_on`.
    """
    assert update.new
    cause = f"{update.branch} has already landed on {landed_on}"
    if not update.old and store.skip_empty_commits(update.new) == landed:
        return LandedError(
            f"{cause}, and this push puts it back on the remote",
            "delete it there again, unless it is wanted",
        )
    return LandedError(
        f"{cause}, up to {short_id(landed)}, "
        "and the later commits will not land with it",
        f"put them on a new branch from {landed_on}, with a new pull request",
    )


def _landed_tip(
    push: Push, update: Update, last_pushed: Oid | None, history: FirstParentHistory
) -> Oid | None:
    """Return the pushed branch's commit up to which it has landed, or None.

    If the tip that was last pushed is known, only that is tried. Otherwise it is the
    new tip, the end of a part that has landed, or the merge base. The first and the
    last count only if they were committed here.
    """
    assert update.new
    if last_pushed:
        finding = prove(history, last_pushed, explain=False)
        return last_pushed if finding.verdict is Verdict.LANDED else None
    finding = prove(history, update.new, explain=False)
    if finding.verdict is Verdict.LANDED:
        return update.new if update.new in push.commits_made_here(update) else None
    if finding.landed_up_to:
        return finding.landed_up_to
    was_merged = finding.base in push.commits_made_here(update)
    return finding.base if was_merged else None


def warn_of_wipes(
    push: Push, update: Update, fork: Oid, outgoing: Container[Oid]
) -> list[LandedError]:
    """Return one warning if an outgoing commit undoes a recent landing, or else none.

    To undo it is to wipe its lines, as it seems by accident. `fork` is where the branch
    leaves the long-lived branches.
    """
    assert update.new
    repo = push.repo
    refs = (ref for ref in push.local_refs(update) if repo.refs[ref].id == update.new)
    source = next(refs, None)
    log = repo.reflog(source) if source else []
    own = push.commits_made_here(update)
    with Store(repo) as store:
        history = FirstParentHistory(store, fork)
        found = []
        if log:
            # Less is enough to suspect where the work landed after the branch began.
            found = find_pending_wipes(
                history, update.new, log[0].commit, made_here=own
            )
        if not found:
            found = find_pending_wipes(history, update.new, made_here=own)
    new = [wipe for wipe in found if wipe.by in outgoing]
    if not new:
        return []
    cause = f"this push may wipe recent work: {listing(map(describe_wipe, new), 3)}"
    if not source:
        return [LandedError(cause, "restore those lines, unless that was meant")]
    onto = source.removeprefix(HEADS)
    return [LandedError(cause, restore_remedy(repo.path, new, onto=onto))]
