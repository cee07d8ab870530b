"""`check` of several names, and requests as people name them."""

import json
import os
import pickle

import pytest
from forge import Forge
from kit import contents, follow, page, run

from landed.verify.remote import urls
from landed.verify.support import cores
from landed.verify.support.tally import Tally
from landed.verify.verification.many import MOST_NAMES, check_all, names_in


@pytest.fixture
def forge(tmp_path):
    """Request 5 has landed and 6 is open. `me` has seen neither."""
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
    assert names_in(f"{line}\n \n+ fix/1.2 other\n") == ["#5", "fix/1.2"]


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


def test_a_request_is_judged_on_its_own_change_and_its_cure_brings_just_that(forge):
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
    assert "not a request of" in forge.check("https://forge.invalid/x/app/pull/5").cause
    assert urls.pull_request_named("https://forge.invalid/acme/app/issues/5") is None


def test_offline_only_a_fetched_request_is_known(forge):
    forge.me.git("pull", "-q")
    assert "has not been fetched" in forge.check("#5", "main", offline=True).cause
    forge.me.git("fetch", "-q", "origin", "pull/5/head:refs/remotes/origin/pr/5")
    assert forge.check("#5", "main", offline=True).verdict == "landed"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_helpers_share_a_list_and_what_one_fails_at_is_done_again(monkeypatch):
    monkeypatch.setattr(cores, "_ALONE_FOR", -1)
    monkeypatch.setattr(cores, "_cores", lambda: 3)
    monkeypatch.setattr(cores, "_may_fork", lambda: True)
    parent, ticked = os.getpid(), []

    def square(number):
        if number % 50 == 7 and os.getpid() != parent:
            os._exit(1)
        return sum([number] * number * 20) // 20

    items = range(400)
    assert cores.on_every_core(square, items, ticked.append) == [n * n for n in items]
    assert ticked == list(items)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_answers_of_helpers_are_those_of_one_process(forge, monkeypatch):
    names = ["#5", "#6", "pr6", "main", "pr6^!", "nothing"]

    def answers():
        return check_all(forge.me.path, names, None, Tally(), diff=True)

    alone = answers()
    monkeypatch.setattr(cores, "_ALONE_FOR", -1)
    monkeypatch.setattr(cores, "_cores", lambda: 3)
    monkeypatch.setattr(cores, "_may_fork", lambda: True)
    assert answers() == alone == pickle.loads(pickle.dumps(alone))
