"""`dry_run=yes`: what a real call would go on to do, and where it would stop.

The steps are chosen as in a real call, for a close that saves nothing. Each is taken to
succeed, unless the repos already show that it cannot. No command or push is tried.
"""

from collections.abc import Callable

from landed.orchestrator.close import other_branch, reconcile
from landed.orchestrator.close.arguments import CloseArguments
from landed.orchestrator.close.call import Call, Reading
from landed.orchestrator.close.next_step import Do, Next, next_step
from landed.orchestrator.close.results import DryRunAction
from landed.orchestrator.close.unsaved import UnsavedClose
from landed.orchestrator.publish import amended_stamps, outgoing
from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state import required
from landed.orchestrator.state.outcomes import Ask
from landed.orchestrator.state.plan import Step
from landed.orchestrator.state.progress import State
from landed.orchestrator.state.pushed import Rebased
from landed.orchestrator.state.stored import Close
from landed.orchestrator.steps import (
    branch,
    candidate,
    conflict,
    detached,
    keep_private,
    original,
    uncommitted,
)
from landed.verify.git.merge import Merged, merge_commits, merge_trees
from landed.verify.proof.finding import short_id
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing


def predict_actions(
    close: Close, reading: Reading, words: CloseArguments, answer: Callable[[], None]
) -> list[DryRunAction]:
    """List what a real call would do, in order, without doing any of it.

    If the close would stop, the last action says why. `answer` applies the caller's
    answer, such as `step_done=`.
    """
    assert isinstance(close, UnsavedClose)
    prediction = _Prediction(close, reading)
    try:
        prediction.follow(words, answer)
    except Ask as ask:
        description = f"ask a person at {ask.step}: {ask.prompt}"
        return [*prediction.actions, DryRunAction(description, question=ask.prompt)]
    except LandedError as error:
        where = f"at {prediction.step.key}:" if prediction.step else "with"
        return [*prediction.actions, DryRunAction(f"fail {where} {error}", error=error)]
    return prediction.actions


class _Prediction:
    """Goes through the steps of a close, and lists them in `actions`."""

    def __init__(self, close: UnsavedClose, reading: Reading) -> None:
        self.close = close
        self.reading = reading
        self.actions: list[DryRunAction] = []
        self.step: Step | None = None  # the one that is being looked at
        self._call = Call(tick=lambda _: None, longest_wait=0)
        self._taken: set[str] = set()  # the keys of the steps that have been listed
        self._new_branch = detached.branch_to_give(close)

    def follow(self, words: CloseArguments, answer: Callable[[], None]) -> None:
        """List every action, or raise the error or question that would end them."""
        close, reading = self.close, self.reading
        other_branch.refuse_to_guess(close, reading.repos())
        if self._new_branch:
            self._add(f"give the worktree the branch {self._new_branch}")
        reconcile.begin_call(close, reading, retests_base=words.verb == "reconfigure")
        reconcile.follow_new_work(close, reading.repos())
        if words.verb == "keep_private":
            self._keep_private(words.value)
        elif words.verb != "conflict_resolved":  # only these two answers run git
            answer()
        elif self._continue_after_conflicts():
            return
        reading.forget_facts()
        while self._take(self._choose_next()):
            pass
        self._refuse_if_the_gate_would_fail()
        self._add_ending()

    def _add(self, description: str) -> None:
        """List an action that is no step."""
        self.actions.append(DryRunAction(description))

    def _add_step(self, step: Step) -> None:
        """List a step, and take it to be done from now on."""
        verb = "ask for" if step.config and step.is_judgment else "run"
        self.actions.append(DryRunAction(f"{verb} {step.key}", step))
        self._taken.add(step.key)

    def _add_ending(self) -> None:
        """List the verification, and the steps that follow it."""
        self._add("verify")
        for step in self.close.plan.final:
            self._add_step(step)

    def _keep_private(self, name: str) -> None:
        """List the move of a repo's unpushed commits, if there would be one."""
        repo_state = self.reading.repos()[name]
        if commits := keep_private.assume_moved(self.close, repo_state):
            named = listing(map(short_id, commits), 5)
            self._add(f"keep {named} of {name} unpushed, on a private branch")

    def _continue_after_conflicts(self) -> bool:
        """List the rest of the close if a rebase can go on, and return whether so.

        What a half-done rebase will come to cannot be read, so no stop is foreseen.
        """
        close, plan = self.close, self.close.plan
        settled = [
            name
            for name, repo_state in self.reading.repos().items()
            if conflict.is_settled(close.record, name, repo_state.repo)
        ]
        if not settled:
            return False
        self._add(f"go on with the rebase of {listing(settled)}")
        for step in (*plan.required, *plan.pull_request_pushes, *plan.base_updates):
            self._add_step(step)
        self._add_ending()
        return True

    def _choose_next(self) -> Next:
        """Return the act that would follow those which have been listed."""
        self.step = None
        now = reconcile.read_situation(self.close, self.reading, self._call)
        return next_step(
            now._replace(
                states={**now.states, **dict.fromkeys(self._taken, State.DONE)},
                rechecks=set(now.rechecks) - self._taken,
                has_turn=True,
                may_batch=False,
            )
        )

    def _take(self, act: Next) -> bool:
        """List an act's steps, and return whether another comes before the gate."""
        if act.do is Do.MOVE_BRANCHES:
            for name, repo in self.reading.facts().items():
                if repo.pushed_as:
                    self._call.followed[name] = repo.pushed_as
                    self._add(f"move the branch of {name} to what was pushed")
            return True
        if act.do in (Do.VERIFY, Do.COMPLETE):
            return False
        if act.do is Do.PUBLISH:  # every repo is checked before the first is pushed
            for step in act.steps:
                self.step = step
                self._check_push(step)
        for step in act.steps:
            self.step = step
            self._take_step(act.do, step)
        return True

    def _take_step(self, do: Do, step: Step) -> None:
        """List one step, or raise if it would stop the close."""
        repos = self.reading.repos()
        if do is Do.REBASE:
            self._rebase(step)
        elif do is Do.RUN_IN_STAGING:
            uncommitted.refuse_any(repos)
            verb = "run the check of" if step.is_judgment else "run"
            self.actions.append(DryRunAction(f"{verb} {step.key}", step))
            self._taken.add(step.key)
        else:
            self._add_step(step)
        if do is Do.ASK:
            required.record_answer(self.close, repos, step, State.DONE)

    def _push_plan(self, step: Step) -> PushPlan | None:
        """Return the plan for a step's repo, or raise the reason that it has none.

        None means that there can be none until the worktree is given its branch.
        """
        repo = self.reading.facts()[step.repo]
        if self._new_branch and repo.error and repo.error.cause.startswith("NO_BRANCH"):
            return None
        return repo.require_plan()

    def _rebase(self, step: Step) -> None:
        """List a rebase, and any conflict that it is likely to meet.

        A merge in the scratch repository stands in for it, and gives the same tree.
        """
        plan = self._push_plan(step)
        self._add_step(Step("rebase", step.repo))  # `step` may be a `push`
        if not plan:
            return
        merged = _merge_in_place_of_the_rebase(plan)
        self._call.rebased[plan.name] = Rebased(
            plan.tip.commit, plan.onto, merged.commit
        )
        is_state_file = plan.repo_state.files.is_state_file
        conflicts = sorted(path for path in merged.conflicts if not is_state_file(path))
        if conflicts and not plan.left_behind:  # which the merge would not leave out
            uncommitted.refuse_edits(plan.repo_state)
            self._add(f"probably stop for you to settle {listing(conflicts)}")

    def _check_push(self, step: Step) -> None:
        """Raise if the checkouts or the branch would keep this push from being made."""
        facts = self.reading.facts()
        plan = self._push_plan(step)
        if not facts[step.repo].is_on_remote:
            uncommitted.refuse_any(self.reading.repos())
        if not plan:
            return
        amended_stamps.refuse_any(plan)
        outgoing.ask_about_branch(self.close, plan)
        if step.name == "land" and not self.close.lands_by_pull_request(step.repo):
            pushed = candidate.choose(facts, self._call.rebased).commits[step.repo]
            new_base = plan.onto if plan.has_landed else pushed
            original.refuse_if_files_hold_the_base(plan.repo_state, new_base)

    def _refuse_if_the_gate_would_fail(self) -> None:
        """Raise if a step would stay failed, or work is uncommitted or detached."""
        plan = self.close.plan
        for step in (*plan.required, *plan.rebases, *plan.pull_request_pushes):
            state = self.close.progress.step_state(step.key)
            if state.state is State.SKIPPED_ERROR:
                self.step = step
                raise LandedError(state.error, *state.remedies)
        if not self._new_branch:
            for repo_state in self.reading.repos().values():
                if any(tip.name == "HEAD" for tip in repo_state.branch_tips):
                    branch.refuse_to_leave_commits(repo_state, repo_state.tip_to_land)
        uncommitted.refuse_any(self.reading.repos())


def _merge_in_place_of_the_rebase(plan: PushPlan) -> Merged:
    """Merge the work into the base, less any one run of commits that is left behind."""
    store, tip = plan.store, plan.tip.commit
    if len(plan.left_behind) != 1:
        return merge_commits(store, plan.onto, tip)
    trees = (store.commit(each).tree for each in (*plan.left_behind, plan.onto, tip))
    return merge_trees(store, *trees)
