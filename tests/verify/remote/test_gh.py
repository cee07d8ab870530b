"""Pull requests and issues, with the real `gh` and a fake forge."""

import re
import shutil

import pytest
from fake_forge import HOST, FakeForge
from kit import BRANCH, FIXTURES, run, script

from landed.verify.remote import urls

needs_gh = pytest.mark.skipif(not shutil.which("gh"), reason="needs gh")
OPENING = 'land = "pr"\nopen_request = true\nstep = []\n'


def put_on_the_forge(repo, remote, folder, path):
    url = f"http://{HOST}/{path}.git"
    repo.git("config", "--global", f"url.{folder}.insteadOf", url)
    repo.git("config", f"remote.{remote}.url", url)


@pytest.fixture
def forge(family, monkeypatch):
    original, remote = family.original["billing"], family.remote["billing"]
    put_on_the_forge(original, "origin", remote.path, "acme/billing")
    family.work()
    with FakeForge() as forge:
        for name, value in forge.environment.items():
            monkeypatch.setenv(name, value)
        yield forge
        forge.shutdown()


@needs_gh
def test_a_pull_request_is_opened_once_and_a_failure_only_warns(family, forge):
    family.configure(OPENING)
    forge.is_down = True
    answer = family.close()
    assert (answer["WAITING"], "URL_1" in answer) == ("yes", False)
    assert "no pull request was opened" in answer["WARNING_1"]

    forge.is_down = False
    url = f"http://{HOST}/acme/billing/pull/1"
    assert family.close()["URL_1"] == url
    family.clone["billing"].git("config", "--remove-section", f"branch.{BRANCH}")
    assert family.close()["URL_1"] == url
    (request,) = forge.requests
    assert (request["headRefName"], request["baseRefName"]) == (BRANCH, "main")
    assert "fees.txt" in request["title"]
    assert family.events().count("request-opened") == 1


@needs_gh
def test_a_pull_request_from_a_fork_names_its_owner(family, forge):
    fork = family.remote["billing"].clone(family.root / "fork.git", "--bare")
    put_on_the_forge(family.original["billing"], "fork", fork.path, "me/billing")
    family.configure('push_remote = "fork"\n' + OPENING)
    assert family.close()["URL_1"].endswith("/acme/billing/pull/1")
    assert forge.requests[0]["headRefName"] == f"me:{BRANCH}"
    assert fork.read("fees.txt", BRANCH)


@needs_gh
@pytest.mark.parametrize("methods", [["SQUASH", "MERGE"], ["REBASE"], []])
def test_auto_merge_takes_an_allowed_method_and_proves_nothing(family, forge, methods):
    family.configure("auto_merge = true\n" + OPENING)
    forge.ways_to_merge = methods
    answer = family.close()
    assert forge.to_merge == dict(enumerate(methods[:1], 1))
    assert ("will not merge by itself" in str(answer)) == (not methods)

    forge.states[1] = "MERGED"  # it says
    assert answer["WAITING"] == "yes"
    assert "MERGED_ELSEWHERE" in family.close()["FAILURE_1"]
    family.squash_by_hand()
    assert family.close()["ACTION"] == "complete"


@needs_gh
def test_auto_merge_waits_for_checks_that_the_forge_would_not_wait_for(family, forge):
    family.configure("auto_merge = true\n" + OPENING)
    forge.merge_state = "UNSTABLE"
    assert "left to a later call" in family.close()["WARNING_1"]
    assert not forge.to_merge
    forge.merge_state = "BLOCKED"
    assert "WARNING_1" not in family.close() and forge.to_merge


@needs_gh
def test_every_flag_that_gh_is_given_is_in_its_manual(family, forge, monkeypatch):
    real, calls = shutil.which("gh"), family.root / "calls"
    noting = f'echo "$1 $2" $(printf "%s\\n" "$@" | grep -o "^--*[a-zR-]*") >>{calls}'
    spy = script(family.root / "bin/gh", f'{noting}\nexec {real} "$@"')
    monkeypatch.setenv("PATH", str(spy.parent), prepend=":")
    family.configure("auto_merge = true\n" + OPENING)
    forge.ways_to_merge = ["REBASE"]
    family.close()
    family.close()

    made = {tuple(line.split()) for line in calls.read_text().splitlines()}
    assert ("pr", "merge", "--auto", "--rebase") in made
    for noun, verb, *flags in made:
        manual = run(real, "help", noun, verb).stdout
        defined = re.findall(r"(?m)^ +(?:(-\w), )?(--[\w-]+) ", manual)
        assert set(flags) - {"-"} <= {flag for pair in defined for flag in pair}


@needs_gh
def test_a_pull_request_that_was_turned_down_is_not_awaited(family, forge):
    family.configure(OPENING)
    family.close()
    forge.states[1] = "CLOSED"
    assert "REQUEST_CLOSED" in family.close()["FAILURE_1"]
    del forge.states[1]
    assert family.close()["WAITING"] == "yes"


@needs_gh
def test_issues_are_closed_on_the_repos_own_host_unless_they_are_queued(family, forge):
    forge.issues = {"acme/billing#12": "OPEN", "acme/billing#16": "OPEN"}
    family.cover("billing:12,billing:16")
    shutil.copy(FIXTURES / "slot/queue.plan", family.path / ".plan")
    family.configure("close_issues = true\nstep = []\n")
    answer = family.close()
    assert (answer["SKIPPED_ERROR"], "#16" in answer["WARNING_1"]) == ("", True)
    assert forge.issues == {"acme/billing#12": "CLOSED", "acme/billing#16": "OPEN"}


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://token@git.example.invalid/acme/app.git/", "git.example.invalid"),
        ("https://git.example.invalid:8443/acme/app", "git.example.invalid:8443"),
        ("ssh://git@git.example.invalid:2222/acme/app.git", "git.example.invalid"),
        ("git@work:acme/app.git", "behind.example.invalid"),
    ],
)
def test_the_host_of_a_url(url, expected, tmp_path, monkeypatch):
    aliases = '[ "$3" = work ] && echo hostname behind.example.invalid'
    monkeypatch.setenv("PATH", str(script(tmp_path / "ssh", aliases).parent))
    assert str(urls.parse(url)) == f"{expected}/acme/app"
