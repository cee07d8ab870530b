"""One answer of a close, as keys and as sentences. There is no repository here."""

from pathlib import Path

import pytest

from landed.cli.close_sentences import render_sentences
from landed.orchestrator.close import results
from landed.orchestrator.close.answers import CloseAnswer
from landed.orchestrator.state.plan import Step
from landed.verify.support.remedy import Remedy, publishes

AGAIN = ("landed", "close", "/slot")
NEXT = "NEXT=landed close /slot"


@pytest.fixture(autouse=True)
def outside_any_slot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def piped(answer):
    return [f"{key}={value}" for key, value in answer.keys.items()]


def test_a_wait_for_the_turn_with_warnings_and_announcements():
    announcements = results.Announcements(
        will_push=[results.ComingPush("app", 2, "origin", "main", "fees")],
        landed=[results.LandedRepo("lib", "a" * 40, "fees")],
        left_out=[results.LeftOutFile("app", ".plan")],
    )
    wait = results.WaitForTurn(1, "/other", 42, 59.6, AGAIN)
    answer = CloseAnswer(wait, ["mind"], announcements)
    assert piped(answer) == [
        "ACTION=await_turn",
        "AHEAD=1",
        "BEHIND=/other",
        "WAITED=60",
        "HOLDER_PID=42",
        "PROMPT=It is the turn of /other (process 42). Call again to wait for yours.",
        "WARNING_1=mind",
        "WILL_PUSH_1=app 2 origin main",
        f"LANDED_1=lib {'a' * 40}",
        "LEFT_OUT_1=app .plan",
        NEXT,
    ]
    assert render_sentences(answer) == [
        "The work of fees in lib has landed as aaaaaaaaaa.",
        "This close will push 2 commits of fees in app to main of origin.",
        "Left off the base: app .plan",
        "Warning: mind",
        "This close has 1 close ahead of it, "
        "and it is the turn of /other (process 42).",
        "It has waited for 60 s, and keeps its place. To wait on, run:",
        "    landed close /slot",
    ]


def test_a_url_has_the_number_of_its_repo_among_those_that_wait():
    step = results.AskedStep("await_merge:lib", "await_merge", "lib", Path("/slot/lib"))
    awaited = [
        results.AwaitedPullRequest("lib", None),
        results.AwaitedPullRequest("app", "the-url"),
    ]
    answer = CloseAnswer(results.WaitForMerge(step, "Wait.", awaited, "fees", AGAIN))
    assert piped(answer)[-4:] == ["REPOS=lib,app", "BRANCH=fees", "URL_2=the-url", NEXT]
    assert render_sentences(answer)[0].startswith("The work of lib, app is pushed")


def test_a_failure_whose_remedy_is_the_close_does_not_ask_for_it_twice():
    remedies = [publishes("go on", AGAIN), Remedy("ask somebody")]
    cause = results.FailureCause("it broke", remedies, Path("/log"))
    answer = CloseAnswer(results.CloseFailed([cause], False, AGAIN))
    assert answer.exit_code == 1
    assert piped(answer)[2:] == [
        "FAILURE_1=it broke",
        "REMEDY_1=landed close /slot",
        "LOG_1=/log",
        "EFFECT_1=publishes: go on",
        "CHOICE_1_1=ask somebody",
        NEXT,
    ]
    assert render_sentences(answer)[-3:] == [
        "  To go on (this publishes):",
        "    landed close /slot",
        "  Or: ask somebody",
    ]


def test_only_a_terminal_has_a_built_in_step_spelled_out():
    action = results.DryRunAction("run land:app", Step("land", "app"))
    answer = CloseAnswer(results.DryRun([action], AGAIN))
    assert piped(answer) == ["ACTION=dry_run", "WOULD_1=run land:app", NEXT]
    assert render_sentences(answer)[1] == "  - push app, and prove that it has landed"
