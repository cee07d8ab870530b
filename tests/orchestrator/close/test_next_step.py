"""The next step of a close, from plain values. There is no repository here."""

import random

import pytest

from landed.orchestrator.close.next_step import ROUNDS, Do, Situation, next_step
from landed.orchestrator.state.plan import Plan, Step
from landed.orchestrator.state.progress import State
from landed.verify.config import config

STEPS = {
    step.name: Step(step.name, "", step.needs, step)
    for step in config.parse(
        """step = [
            {name = "format", run = ["true"], required = false},
            {name = "tests", run = ["true"], required = true},
            {name = "review", prompt = "Review.", required = true, check = ["true"]},
        ]""",
        "the test",
    ).steps
}


def plan(*configured, direct="a", by_pull_request=""):
    landing = [Step("land", name) for name in direct]
    landing += [
        Step(what, name) for name in by_pull_request for what in ("await_merge", "land")
    ]
    return Plan(
        [STEPS[name] for name in configured],
        [Step("promote")],
        [Step("rebase", name) for name in direct],
        [Step("push", name) for name in by_pull_request],
        landing,
        [Step("archive")],
    )


def after(plan, done="", failed="", **more):
    states = dict.fromkeys(["promote", *done.split()], State.DONE)
    states |= dict.fromkeys(failed.split(), State.SKIPPED_ERROR)
    do, steps = next_step(
        Situation(plan, states, **{"unpublished": ["a", "b"], **more})
    )
    return " ".join([do.name, *(step.key for step in steps)])


def test_the_usual_close_tests_once_in_its_turn_after_the_rebase():
    usual = plan("format", "tests")
    assert after(usual) == "RUN_IN_THE_CHECKOUT format"
    assert after(usual, "format") == "TAKE_TURN"
    assert after(usual, "format", has_turn=True) == "REBASE rebase:a"
    assert after(usual, "format rebase:a", has_turn=True) == "RUN_IN_STAGING tests"
    assert after(usual, "format rebase:a tests", has_turn=True) == "PUBLISH land:a"
    landed = "format rebase:a tests land:a"
    assert after(usual, landed, unpublished=[]) == "VERIFY"
    assert after(usual, landed, is_verified=True) == "FINISH archive"
    assert after(usual, f"{landed} archive", is_verified=True) == "COMPLETE"


def test_a_required_command_runs_earlier_only_before_a_judgment():
    assert after(plan("tests", "review")) == "RUN_IN_STAGING tests"
    assert after(plan("tests", "review"), "tests") == "ASK review"
    assert after(plan("tests", "review"), "review") == "TAKE_TURN"
    assert after(plan("review", "tests"), "review") == "TAKE_TURN"


def test_tests_that_failed_go_on_only_to_a_newer_base():
    assert after(plan("tests"), failed="tests") == "TAKE_TURN"
    assert after(plan("tests"), "rebase:a", "tests") == "VERIFY"


def test_what_comes_before_the_tests():
    ready = {"done": "rebase:a review", "has_turn": True}
    both = plan("review", "tests")
    assert after(both, **ready, has_branches_to_move=True) == "MOVE_BRANCHES"
    assert after(both, **ready, rechecks=["review"]) == "RUN_IN_STAGING review tests"
    assert after(both, **ready, may_batch=True) == "BATCH"


def test_every_repo_is_published_in_one_act_but_none_past_an_open_pull_request():
    assert (
        after(plan(direct="ab"), "rebase:a rebase:b", has_turn=True)
        == "PUBLISH land:a land:b"
    )
    pull_requests = plan(direct="", by_pull_request="ab")
    assert after(pull_requests) == "PUBLISH push:a push:b"
    assert after(pull_requests, to_rebase=["b"]) == "REBASE push:b"
    assert (
        after(pull_requests, "push:a push:b await_merge:b")
        == "AWAIT_MERGE await_merge:a"
    )


def test_a_step_that_keeps_coming_undone_is_given_up():
    assert (
        after(plan(), has_turn=True, taken={"rebase:a": ROUNDS}) == "GIVE_UP rebase:a"
    )


@pytest.mark.parametrize("by_pull_request", ["", "c"])
def test_no_situation_publishes_untested_work_or_finishes_before_the_gate(
    by_pull_request,
):
    pick, published = random.Random(1), 0
    steps = plan(
        "tests", "review", "format", direct="ab", by_pull_request=by_pull_request
    )
    likely = [State.DONE] * 8 + [State.PENDING] * 3 + [State.SKIPPED_ERROR]
    for _ in range(3000):
        now = Situation(
            steps,
            {step.key: pick.choice(likely) for step in steps.steps},
            rechecks=pick.choice([[], [], ["review"]]),
            unpublished=["a", "b"],
            has_turn=pick.random() < 0.7,
            is_verified=pick.random() < 0.1,
        )
        do = next_step(now).do
        assert do is not Do.FINISH or now.is_verified
        if do is Do.PUBLISH:
            published += 1
            assert now.has_turn
            assert not now.rechecks
            assert {now.states[s.key] for s in steps.required + steps.rebases} == {
                State.DONE
            }
    assert published > 20
