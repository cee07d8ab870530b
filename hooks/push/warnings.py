"""pre-push's warnings, once there is a sign of cause for one."""

from collections.abc import Container, Sequence

from landed.hooks.push.updates import Push, Update
from landed.verify.config import own_config
from landed.verify.config.long_lived import is_long_lived
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.proof.finding import Verdict, short
from landed.verify.proof.prove import prove
from landed.verify.slot.slot import Slot
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing
from landed.verify.wipes.search import wipes_by
from landed.verify.wipes.undone import describe, restore_remedy


def merged_branch(
    push: Push, update: Update, earlier: Oid | None, lines: Sequence[str]
) -> list[LandedError]:
    """The branch's request is over: nobody will see new commits, or want it back.

    `earlier` is the tip that was last pushed, if that is known.
    """
    assert update.branch and update.new
    repo = push.repo
    with Store(repo) as store:
        own = own_config.read(repo, store)
        config = own_config.filled_in(Slot(repo.path).config, own)
        if is_long_lived(update.branch, config.base or "", config.lines):
            return []
        for ref in lines:
            line = FirstParentHistory(store, repo.refs[ref].id)
            if landed := _landed_tip(push, update, earlier, line):
                name = ref.removeprefix("refs/remotes/")
                return [
                    _of_a_landed_branch(update, store.past_empty(landed), name, store)
                ]
    return []


def _of_a_landed_branch(
    update: Update, landed: Oid, line: str, store: Store
) -> LandedError:
    assert update.new
    cause = f"{update.branch} has already landed on {line}"
    if not update.old and store.past_empty(update.new) == landed:
        return LandedError(
            f"{cause}, and this push puts it back on the remote",
            "delete it there again, unless it is wanted",
        )
    return LandedError(
        f"{cause}, up to {short(landed)}, and the later commits will not land with it",
        f"put them on a new branch from {line}, with a new request",
    )


def _landed_tip(
    push: Push, update: Update, earlier: Oid | None, line: FirstParentHistory
) -> Oid | None:
    assert update.new
    if earlier:
        finding = prove(line, earlier, explain=False)
        return earlier if finding.verdict is Verdict.LANDED else None
    finding = prove(line, update.new, explain=False)
    if finding.verdict is Verdict.LANDED:
        return update.new if update.new in push.commits_made_here(update) else None
    was_merged = finding.base in push.commits_made_here(update)
    return finding.landed_up_to or (finding.base if was_merged else None)


def wipes(
    push: Push, update: Update, fork: Oid, outgoing: Container[Oid]
) -> list[LandedError]:
    """A commit of this push puts back what one of the last landings changed."""
    assert update.new
    repo = push.repo
    refs = (ref for ref in push.local_refs(update) if repo.refs[ref].id == update.new)
    source = next(refs, None)
    log = repo.reflog(source) if source else []
    own = push.commits_made_here(update)
    with Store(repo) as store:
        line = FirstParentHistory(store, fork)
        # Less is enough to suspect where the work landed after the branch began.
        found = wipes_by(line, update.new, log[0].commit, made_here=own) if log else []
        found = found or wipes_by(line, update.new, made_here=own)
    new = [wipe for wipe in found if wipe.by in outgoing]
    if not new:
        return []
    cause = f"this push may wipe recent work: {listing(map(describe, new), 3)}"
    if not source:
        return [LandedError(cause, "restore those lines, unless that was meant")]
    onto = source.removeprefix(HEADS)
    return [LandedError(cause, restore_remedy(repo.path, new, onto=onto))]
