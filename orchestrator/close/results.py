"""What one call of a close can come to, as plain records.

`keys.py` renders them for programs, and `cli/close_sentences.py` for a terminal. In
each, `next_call` is the `landed close` to run after acting on the answer.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from landed.orchestrator.close.status import StepStatus
from landed.orchestrator.state.outcomes import Context
from landed.orchestrator.state.plan import Step
from landed.verify.git.run import Oid
from landed.verify.support.errors import LandedError
from landed.verify.support.remedy import Command, Remedy


class AskedStep(NamedTuple):
    """The step or question that an answer hands to the caller."""

    key: str  # as `step_done=` takes it
    name: str
    repo: str  # empty for a step of the whole slot
    repo_path: Path | None


class JudgmentToDo(NamedTuple):
    """The caller has to do a configured step, and then say so."""

    step: AskedStep
    prompt: str
    # Where the change to judge begins and ends. It is empty if the repo has no branch
    # to land, and None unless the step is about exactly one repo.
    diff_ends: Sequence[Oid] | None
    repos: Sequence[str]  # those with work, if it is a step of the whole slot
    items: Sequence[str]  # the steps among which the caller has to choose
    needs_count: bool  # the caller has to say how many findings there were
    # How often it has been asked in vain, once that is so often that a person decides.
    times_unanswered: int | None
    next_call: Command


class QuestionForPerson(NamedTuple):
    """A person has to settle a conflict, or to say whether something was meant.

    Each detail is text to show, and is None if this kind of question does not have it.
    """

    step: AskedStep
    context: Context
    prompt: str
    conflicts: str | None  # the files that are in conflict
    branches: str | None  # other branches whose commits would land
    paths: str | None  # the files that the question is about
    undoes: str | None  # the commits whose work would be undone
    restore: str | None  # the remedy that puts lost work back
    confirm: str | None  # the command that says that it was meant
    next_call: Command


class AwaitedPullRequest(NamedTuple):
    """A repo whose pull request is not merged yet."""

    repo: str
    url: str | None  # None until it is known


class WaitForMerge(NamedTuple):
    """The work is pushed for its pull requests, which other people have to merge."""

    step: AskedStep
    prompt: str
    pull_requests: Sequence[AwaitedPullRequest]
    branch: str | None  # the remote's branch, in the step's repo
    next_call: Command


class WaitForTurn(NamedTuple):
    """Another close has the turn to land, and this call has waited long enough."""

    closes_ahead: int
    holder: str  # the slot that has the turn
    holder_pid: int | None
    seconds_waited: float
    next_call: Command


class FailureCause(NamedTuple):
    """One reason why the work has not landed, and what to do about it."""

    cause: str
    remedies: Sequence[Remedy]  # never empty, and the first is safe to run unread
    log: Path | None  # the output of the command that failed, if one did


class CloseFailed(NamedTuple):
    """A step or the gate has failed. The close stays open."""

    causes: Sequence[FailureCause]
    is_blocked: bool  # the same failure has come three times in a row
    next_call: Command
    waits_for_the_base: bool = False  # that fails its own tests, and nothing else does


class CloseRefused(NamedTuple):
    """The call was not allowed, and has changed nothing."""

    code: str
    reason: str
    last_yielded: str  # the key of the step last handed out; empty if none was
    next_call: Command


class CloseComplete(NamedTuple):
    """The work has landed, and a fresh verification has passed."""

    had_work: bool  # False if it found nothing to land
    # The keys of the steps that did not end as `done`.
    skipped: Sequence[str]
    failed_and_passed_over: Sequence[str]
    forced: Sequence[str]
    archived_in: Path | None  # where the slot is now, if it is in the attic
    steps: Sequence[StepStatus]


class CloseAbandoned(NamedTuple):
    """The close was given up without completing."""

    reason: str
    kept_refs: Sequence[str]  # those that keep its work, each as `repo:ref`


class DryRunAction(NamedTuple):
    """One thing that a real call would do."""

    description: str
    step_to_run: Step | None = None  # if that is what it would do
    # If the close would stop here, one of these says why.
    error: LandedError | None = None
    question: str | None = None  # for a person


class DryRun(NamedTuple):
    """Nothing was changed, and this is what a real call would go on to do."""

    actions: Sequence[DryRunAction]
    next_call: Command


Result = (
    JudgmentToDo
    | QuestionForPerson
    | WaitForMerge
    | WaitForTurn
    | CloseFailed
    | CloseRefused
    | CloseComplete
    | CloseAbandoned
    | DryRun
)


class ComingPush(NamedTuple):
    """A push that the close has yet to make."""

    repo: str
    commits: int
    remote: str  # its name, or the original's path if there is no remote
    branch: str  # the one that is pushed to
    work: str  # the branch that has the commits


class LandedRepo(NamedTuple):
    """A repo whose work has landed, and the commit of the base that has it."""

    repo: str
    commit: Oid
    work: str  # the branch that has landed


class LeftOutFile(NamedTuple):
    """A state file that the slot wrote, and that the base does not get."""

    repo: str
    path: str


class Announcements(NamedTuple):
    """What an answer says of the landing, whatever its result."""

    will_push: Sequence[ComingPush] = ()
    landed: Sequence[LandedRepo] = ()
    left_out: Sequence[LeftOutFile] = ()
