"""`check` of several names, pull requests as people name them, and helpers."""

import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from contextlib import contextmanager, suppress

import pytest
from forge import Forge
from kit import contents, follow, page, run

from landed.verify.remote import urls
from landed.verify.support import cores
from landed.verify.support.tally import Tally
from landed.verify.verification.name_lists import MOST_NAMES, check_all, parse_names


@pytest.fixture
def forge(tmp_path):
    """Pull request 5 has landed and 6 is open. `me` has seen neither."""
    forge = Forge(tmp_path)
    forge.mate_pushes({"landed.toml": "step = []\n"})
    forge.remote.git("branch", "1.x", "main")
    forge.mate_pushes({"next.txt": "for the next release\n"})
    for number in (5, 6):
        forge.mate.on("main")
        forge.mate_pushes({f"{number}.txt": page({0: number})}, f"pr{number}")
        forge.remote.git("update-ref", f"refs/pull/{number}/head", f"pr{number}")
    forge.merge(5, "pr5")
    return forge


def ask(forge, text, *flags):
    words = ("landed", "check", "--stdin", "--json", *flags)
    done = run(*words, cwd=forge.me.path, stdin=text)
    answers = map(json.loads, done.stdout.splitlines())
    return done.returncode, [(each["name"], each["verdict"]) for each in answers]


@pytest.mark.parametrize(
    "line",
    [
        "#5 A title\u2028of two lines",
        "* \x1b[32m#5\x1b[m",
        "\ufeff  #5\tAdd fees\r",
        "- #5: Add fees",
        "* [x] (#5), by someone",
        "12. [#5](https://forge.invalid/acme/app/pull/5)",
        "•\xa0`#5`",
    ],
)
def test_a_list_is_read_as_it_is_pasted(line):
    assert parse_names(f"{line}\n \n+ fix/1.2 other\n") == ["#5", "fix/1.2"]


def test_one_bad_name_spoils_no_other_and_all_share_one_fetch(forge):
    forge.me.git("fetch", "-q")
    forge.me.git("update-ref", "-d", "refs/remotes/origin/pr6")
    questions, before = forge.count_questions(), contents(forge.me.path)
    names = ["#5", "5", "pull/5/head", "!5", "#7", "-x", "a..b..c", "#5"]
    verdicts = ["landed"] * 4 + ["unknown"] * 3 + ["landed"]
    assert ask(forge, "\n".join(names)) == (3, list(zip(names, verdicts, strict=True)))
    assert ask(forge, "#5\n#6\n#7\npr6\n")[0] == 1
    asked = questions()
    assert ask(forge, "#5\n5\n")[0] == 0
    assert questions() - asked == 2  # the listing, and the fetch
    assert contents(forge.me.path) == before


def test_an_empty_or_endless_list_is_refused(forge):
    assert ask(forge, " \n") == (3, [])
    done = run("landed", "check", "--stdin", stdin="x\n" * (MOST_NAMES + 1))
    assert done.returncode == 3 and f"limit is {MOST_NAMES}" in done.stderr


def test_a_number_in_a_list_is_never_the_beginning_of_an_id(forge):
    tree, me = forge.me.id("HEAD^{tree}"), forge.me
    commits = (
        me.git("commit-tree", "-p", "HEAD", "-m", str(n), tree) for n in range(300)
    )
    digits = next(commit[:4] for commit in commits if commit[:4].isdecimal())
    assert forge.check(digits).verdict == "no_work"
    assert ask(forge, digits) == (3, [(digits, "unknown")])


def test_a_pull_request_is_judged_and_remedied_on_its_own_change(forge):
    no = forge.check("#5", "origin/1.x")
    assert no.missing == ("5.txt",)
    follow(no.cure)
    assert forge.remote.read("next.txt", "1.x") is None
    assert ask(forge, "#5\n#6", "--into=1.x")[1] == [
        ("#5", "landed"),
        ("#6", "not_landed"),
    ]
    assert {line["verdict"] for line in forge.ask("where", "#5")["lines"]} == {"landed"}


def test_a_url_has_to_be_this_remotes(forge):
    me = forge.me
    me.git("config", f"url.{forge.remote.path}.insteadOf", "git@forge.invalid:acme/app")
    me.git("remote", "set-url", "origin", "git@forge.invalid:acme/app")
    assert forge.check("https://forge.invalid/acme/app/pull/5/files").ok
    assert (
        "no pull request of" in forge.check("https://forge.invalid/x/app/pull/5").cause
    )
    assert (
        urls.parse_pull_request_url("https://forge.invalid/acme/app/issues/5") is None
    )


def test_offline_only_a_fetched_pull_request_is_known(forge):
    forge.me.git("pull", "-q")
    assert "has not been fetched" in forge.check("#5", "main", offline=True).cause
    forge.me.git("fetch", "-q", "origin", "pull/5/head:refs/remotes/origin/pr/5")
    assert forge.check("#5", "main", offline=True).verdict == "landed"


@pytest.fixture
def three_helpers(monkeypatch):
    """Have every list go to three helpers at once, and collect what they saved."""
    monkeypatch.setattr(cores, "_SECONDS_ALONE", -1)
    monkeypatch.setattr(cores, "_count_cores", lambda: 3)
    monkeypatch.setattr(cores, "_may_fork", lambda: True)
    loaded, loads = [], pickle.loads

    def note_and_load(data):
        loaded.append(loads(data))
        return loaded[-1]

    monkeypatch.setattr(pickle, "loads", note_and_load)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*fork.*", DeprecationWarning)
        yield loaded


def test_helpers_share_a_list_and_leave_no_thread_behind(three_helpers):
    items, ticked, threads = range(400), [], threading.active_count()
    done = cores.map_on_every_core(lambda n: (n, os.getpid()), items, ticked.append)
    assert [number for number, _ in done] == ticked == list(items)
    assert os.getpid() not in {pid for _, pid in done}
    assert threading.active_count() == threads  # or the next list could not fork


@pytest.mark.parametrize("fail", [lambda: os._exit(1), lambda: 1 / 0])
def test_what_a_helper_fails_at_is_done_again(three_helpers, fail):
    parent, items, ticked = os.getpid(), range(400), []

    def square(number):
        if number % 50 == 7 and os.getpid() != parent:
            fail()
        return number * number

    assert cores.map_on_every_core(square, items, ticked.append) == [
        n * n for n in items
    ]
    assert ticked == list(items)


def test_an_error_in_a_helper_is_raised_by_the_parent(three_helpers):
    with pytest.raises(ZeroDivisionError):
        cores.map_on_every_core(lambda number: 1 / (number - 7), range(400))
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("allowed", [0, 2])
def test_the_list_is_done_at_a_limit_on_processes(three_helpers, monkeypatch, allowed):
    forks = [os.fork] * allowed

    def fork():
        if not forks:
            raise BlockingIOError
        return forks.pop()()

    monkeypatch.setattr(os, "fork", fork)
    assert cores.map_on_every_core(abs, range(-9, 0)) == list(range(9, 0, -1))
    for helper in multiprocessing.active_children():
        helper.join(30)
    assert not multiprocessing.active_children()


def test_a_short_list_forks_nothing_and_loads_no_pool():
    program = """
import os, sys
from landed.verify.support import cores, process
cores._SECONDS_ALONE = 600
pids = lambda: set(cores.map_on_every_core(lambda _: os.getpid(), range(99)))
process.run_as_command(lambda: print(pids() == {os.getpid()}, *sys.modules))
"""
    is_alone, *loaded = run(sys.executable, "-c", program).stdout.split()
    assert is_alone == "True"
    assert not {"multiprocessing", "concurrent.futures"} & set(loaded)


# Two helpers each start a program that never ends, and a third has nothing to do.
BUSY_HELPERS = """
import os, sys
from landed.verify.support import cores, process, programs
cores._SECONDS_ALONE, cores._count_cores = -1, lambda: 3
def compute(line):
    programs.run_unlimited(["sh", "-c", line], "/", os.environ, b"")
sleeping = f"echo $$ $PPID >> {sys.argv[1]}; exec sleep 600"
lines = [sleeping, sleeping, "true"]
process.run_as_command(lambda: cores.map_on_every_core(compute, lines))
"""


@contextmanager
def busy_helpers(folder):
    """Yield that command, and the ids of two helpers and their programs."""
    pids = folder / "pids"
    pids.touch()
    (folder / "temporary").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", BUSY_HELPERS, pids],
        env={**os.environ, "TMPDIR": str(folder / "temporary")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            while len(pids.read_text().split()) < 4:
                assert command.poll() is None
                time.sleep(0.02)
            yield command, pids.read_text().split()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_helpers_and_their_programs(tmp_path, send, number):
    with busy_helpers(tmp_path) as (command, pids):
        send(command.pid, number)
        output, _ = command.communicate(timeout=60)
        assert (output, command.returncode) == (b"", 128 + number)
        # A program whose helper died first is listed until the system has reaped it.
        deadline = time.monotonic() + 30
        while left := run("ps", "-o", "pid=", "-p", ",".join(pids)).stdout:
            assert time.monotonic() < deadline, left
            time.sleep(0.02)
    assert not list((tmp_path / "temporary").iterdir())


def test_helpers_do_not_outlive_a_parent_that_is_killed(tmp_path):
    with busy_helpers(tmp_path) as (command, _):
        command.kill()
        # The output ends only when every helper has, as each of them holds it open.
        assert command.communicate(timeout=60)[0] == b""


def test_the_answers_of_helpers_are_those_of_one_process(forge, request):
    names = ["#5", "#6", "pr6", "main", "pr6^!", "nothing"]

    def answers():
        return check_all(forge.me.path, names, None, Tally(), diff=True)

    alone = answers()
    assert [each.finding.verdict for each in alone[:2]] == ["landed", "not_landed"]
    from_helpers = request.getfixturevalue("three_helpers")
    assert answers() == alone
    assert [alone[0]] in from_helpers and [alone[1]] in from_helpers
