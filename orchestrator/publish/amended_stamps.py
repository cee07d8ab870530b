"""Keeping work from landing under the subject of a stamp.

After a close, a branch's last commit is its stamp. So `git commit --amend` puts new
work into a commit which says that the branch is closed.
"""

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state.outcomes import Stuck
from landed.verify.proof.finding import short_id
from landed.verify.records.claims import STAMP, is_stamp


def refuse_any(plan: PushPlan) -> None:
    """Raise if the base would get changes in a commit that has a stamp's subject."""
    if plan.has_landed:
        return
    store = plan.store
    work = [
        commit
        for commit in plan.commits
        if len(store.commit(commit).parents) < 2 and not is_stamp(store, commit)
    ]
    amended = [each for each in work if store.commit(each).subject.startswith(STAMP)]
    if not amended:
        return
    if plan.squashes and len(amended) < len(work):  # another commit gives the subject
        return
    commit, repo = amended[-1], plan.repo_state.repo
    if commit == plan.tip.commit:
        how = "git commit --amend -m SUBJECT"
    else:
        how = f"git rebase -i {short_id(commit)}~"
    raise Stuck(
        "AMENDED_STAMP",
        f"{short_id(commit)} of {plan.name} has changes, but its subject is still "
        f'"{STAMP}"',
        f"reword it to say what it does, with {how} in {repo.path}, and call again",
    )
