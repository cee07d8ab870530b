"""The `rebase` step: put what has not landed on top of the base."""

from landed.orchestrator.publish import outgoing, rebuilt, route
from landed.orchestrator.publish.route import Route
from landed.orchestrator.state import pinning, required
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import checkout, conflict, replay, state_files, workbench
from landed.orchestrator.steps.move import Goal
from landed.verify.git.run import GitFailed
from landed.verify.judge.repo_state import RepoState


def is_done(close: Close, repo_state: RepoState) -> bool:
    if repo_state.repo.unfinished():
        return False
    if repo_state.judge.has_landed(route.tip_to_land(close.record, repo_state)):
        return True
    way = route.plan(close, repo_state)
    return not way.needs_replay and not state_files.committed(way)


def rebase(close: Close, repo_state: RepoState) -> None:
    """State files come out first, in an act of their own."""
    workbench.refuse_if_unfinished(repo_state)
    way = route.plan(close, repo_state)
    if way.name in close.record.replays:  # this one would hide what the last one did
        outgoing.ask_about(close, way)
    if state_files.committed(way):
        state_files.leave_out(close, way)
    else:
        _replay(close, way)


def _replay(close: Close, way: Route) -> None:
    repo_state, tip, onto = way.repo_state, way.tip, way.onto
    workbench.refuse_if_edited(repo_state)
    repo = workbench.switch_to(repo_state, tip)
    checkout.obtain_base(repo_state, onto)
    is_merge = way.has_edited_merge and not way.private
    subject = f"Merge {repo_state.base} into {tip.name}\n"
    try:
        if is_merge:
            built = replay.merge(repo, tip.commit, onto, subject)
        else:
            repo.git("hook", "run", "--ignore-missing", "pre-rebase", "--", onto)
            built = replay.replay(repo, repo_state.store, way.commits, onto)
    except GitFailed as failed:
        raise conflict.rebase_failed(repo, failed) from None

    pinning.expect_rebase(close, way.name, tip.commit, onto, *way.left_behind)
    if built.conflict and is_merge:
        conflict.stop_merge(repo_state, repo, onto, built, subject)
    elif built.conflict:
        conflict.stop_rebase(repo_state, repo, onto, built)
    else:
        why = rebuilt.reflog_entry(tip.commit, tip.name, onto, is_merge)
        checkout.move_clone(repo_state, repo, Goal(built.head, tip.name, why))
        required.carry_over(close, repo_state, tip.commit, built.head)
