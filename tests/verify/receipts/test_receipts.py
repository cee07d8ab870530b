"""Receipts: their form, what they show, and that no note is ever lost."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.protobuf import json_format
from in_toto_attestation.v1 import statement_pb2
from in_toto_attestation.v1.statement import Statement
from kit import Family, contents, run, script, step
from receipts import TESTS, give_a_receipt, note_on, publish_at_once

from landed.verify.git.repo import Repo
from landed.verify.git.store import Store
from landed.verify.receipts import notes, statement, tested, writing
from landed.verify.receipts.statement import Receipt, StepRun
from landed.verify.support.errors import LandedError


@pytest.fixture
def family(tmp_path):
    return Family(tmp_path, names=["billing"])


@pytest.fixture
def clone(family):
    return family.colleague()


def land(clone, *names):
    commits = [clone.commit({name: name}) for name in names]
    clone.git("push", "-q")
    return commits


def are_tested(clone, rev=None):
    answer = tested.find_tested_commits(clone.path, rev)
    assert not answer.error
    return [commit in answer.receipts for commit in answer.subjects]


def test_in_toto_takes_a_receipt_for_a_statement(clone):
    give_a_receipt(clone)
    parsed = json_format.Parse(note_on(clone), statement_pb2.Statement())
    Statement.copy_from_pb(parsed).validate()
    digest = {"gitCommit": clone.id(), "gitTree": clone.id("HEAD^{tree}")}
    assert dict(parsed.subject[0].digest) == digest


@pytest.mark.parametrize(
    ("word", "shown"),
    [
        ("/home/ann/my work/check.sh", ".../check.sh"),
        ("cd /home/ann/app && make >/tmp/x/log", "cd .../app && make >.../log"),
        ("--cache=/srv/ann/cache", "--cache=.../cache"),
        ("-I/home/ann/include", "-I.../include"),
        ("file:///home/ann/lib.git", "file://.../lib.git"),
        *((same, same) for same in ("/bin/sh", "2>/dev/null", "tests/a/b", "s/a/b/")),
        ("https://example.invalid/a/b", "https://example.invalid/a/b"),
    ],
)
def test_a_command_is_recorded_without_the_machines_folders(word, shown):
    assert StepRun.from_config(TESTS._replace(run=(word,)), True, 1).command == (shown,)


def test_a_receipt_covers_what_was_pushed_with_it_and_nothing_else(clone):
    start = clone.id()
    _, first, last, stray = land(clone, "before", "first", "last", "after")
    give_a_receipt(clone, last, covers=[first, last, stray])
    assert are_tested(clone, f"{start}..main") == [False, True, True, False]
    assert are_tested(clone, first) == [True]
    assert are_tested(clone) == [False]


def test_a_descendant_that_never_landed_does_not_vouch_for_the_base(clone):
    (pushed,) = land(clone, "half")
    give_a_receipt(clone, clone.commit({"rest": "rest"}), covers=[pushed, clone.id()])
    assert are_tested(clone, pushed) == [False]


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda note, _: note[:-9], "damaged"),
        (lambda note, _: "[" * 100_000, "damaged"),
        (lambda note, _: note.replace('"steps":[', '"steps":[7,'), "damaged"),
        (lambda note, _: note.replace("receipt:v1", "receipt:v2"), "newer"),
        (lambda note, _: note + "\n" + "x" * notes.NOTE_LIMIT, "limit"),
        (lambda note, at: note.replace(at.id("@^{tree}"), "0" * 40), "another tree"),
        (lambda note, at: note.replace(at.id(), at.id("@^")), "another commit"),
    ],
)
def test_a_spoilt_note_shows_nothing_is_named_and_harms_no_other(clone, spoil, why):
    for commit in land(clone, "good", "spoilt"):
        give_a_receipt(clone, commit)
    words = ("git", "notes", "--ref=landed", "add", "-f", "-F-")
    run(*words, cwd=clone.path, stdin=spoil(note_on(clone), clone))
    done = run("landed", "receipt", "@~2..@", "--json", cwd=clone.path)
    said = json.loads(done.stdout)
    assert [row["tested"] for row in said["commits"]] == [True, False]
    assert done.returncode == 1 and why in said["warnings"][0]


def test_a_receipt_reads_the_same_however_its_json_is_laid_out():
    steps = [StepRun.from_config(TESTS, in_repo=True, attempts=2)]
    for covers in ([], ["a1"], ["b2", "a1"]):
        receipt = Receipt(
            "a1", "c3", covers, steps, {"ledger": "d4"}, is_for_pull_request=True
        )
        line = statement.encode(receipt)
        spaced = json.dumps(json.loads(line), sort_keys=True).encode()
        assert statement.decode(line) == statement.decode(spaced) == receipt


def test_what_a_note_says_is_printed_as_text(clone):
    give_a_receipt(clone, step=TESTS._replace(name="\x1b[2J\ntested"))
    assert "\\x1b[2J\\ntested passed" in run("landed", "receipt", cwd=clone.path).stdout


def test_a_remote_out_of_reach_or_an_empty_range_is_no_answer(family, clone):
    empty = tested.find_tested_commits(clone.path, "main..main")
    assert (empty.exit_code, empty.error.cause) == (3, "main..main has no commits")
    family.remote["billing"].path.rename(family.root / "gone")
    unreached = tested.find_tested_commits(clone.path, "HEAD")
    assert (unreached.exit_code, "billing" in unreached.error.cause) == (3, True)
    give_a_receipt(clone)
    assert tested.find_tested_commits(clone.path, None, offline=True).exit_code == 0


def test_a_shallow_clone_reads_the_remotes_notes_and_stores_nothing(family, clone):
    start = clone.id()
    give_a_receipt(clone, covers=land(clone, "one", "two", "three"), rev="HEAD")
    writing.publish(Repo(clone.path), "origin", clone.id())
    job = family.root / "job"
    clone.git("clone", "-q", "--depth=1", family.remote["billing"].path.as_uri(), job)
    before = contents(job)
    assert run("landed", "receipt", f"{start}..HEAD", cwd=job).returncode == 0
    assert contents(job) == before


def test_publishing_keeps_every_note_and_sends_only_receipts_of_what_is_there(family):
    ours, theirs, forge = (
        family.colleague(),
        family.colleague(),
        family.remote["billing"],
    )
    shared = ours.id()
    theirs.git("notes", "--ref=landed", "add", "-m", "theirs\n}\n}")
    theirs.git("push", "-q", "origin", notes.REF)
    ours.git("notes", "--ref=landed", "add", "-m", "just for me")
    give_a_receipt(ours)
    give_a_receipt(ours, ours.commit({"unpushed": "x"}))
    for _ in range(2):
        writing.publish(Repo(ours.path), "origin", shared)
    assert forge.git("notes", "--ref=landed", "list").split()[1::2] == [shared]
    assert note_on(forge, shared).startswith("theirs\n}\n}\n\n{")
    assert note_on(forge, shared).count("gitCommit") == 1
    assert "just for me" not in note_on(forge, shared)
    assert "just for me" in note_on(ours, shared) and note_on(ours)


def test_ten_clones_that_publish_at_once_lose_no_receipt(family):
    clones = [family.colleague() for _ in range(11)]
    assert publish_at_once(clones) == 10


def test_ten_writers_in_one_repository_lose_none(clone):
    commits = land(clone, *"abcdefghij")
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda commit: give_a_receipt(clone, commit), commits))
    assert are_tested(clone, "main~10..main") == [True] * 10


def test_a_remote_that_refuses_notes_is_asked_once(family, clone):
    asked = family.root / "asked"
    refuse = f"echo >>{asked}; echo 'no notes here' >&2; exit 1"
    script(family.remote["billing"].path / "hooks/pre-receive", refuse)
    give_a_receipt(clone)
    with pytest.raises(LandedError, match="no notes here"):
        writing.publish(Repo(clone.path), "origin", clone.id())
    assert asked.read_text() == "\n"


def test_a_forges_rebase_gets_the_receipt_only_if_the_tree_is_the_same(clone):
    pushed = [clone.on("work").commit({name: name}) for name in "ab"]
    give_a_receipt(clone, covers=pushed)
    later = {"GIT_COMMITTER_DATE": "2030-01-01T00:00:00Z"}
    clone.on("main").git("cherry-pick", "main..work", **later)
    moved = clone.commit({"c": "c"})
    clone.git("push", "-q")
    repo = Repo(clone.path)
    with Store(repo) as store:
        assert not writing.copy_to_landing([repo], store, pushed[-1], moved)
        assert writing.copy_to_landing([repo], store, pushed[-1], clone.id("main^"))
    assert are_tested(clone, "main~3..main") == [True, True, False]


NO_BUG = ("test", "!", "-e", "bug.txt")


@pytest.mark.parametrize(
    ("ran", "counts"),
    [
        (step("other-name", *NO_BUG, required=True, per_repo=True), True),
        (step("tests", "true", required=True, per_repo=True), False),
        (step("tests", *NO_BUG, required=True), False),  # in the slot's root
        ("step = []", False),
    ],
)
def test_strict_verification_wants_the_same_command_in_the_same_place(
    family, ran, counts
):
    trusted = step("tests", *NO_BUG, required=True, per_repo=True)
    (family.root / "trusted.toml").write_text(trusted)
    family.configure(ran)
    family.work()
    assert family.close()["ACTION"] == "complete"
    family.configure(trusted)
    assert family.verify(config=family.root / "trusted.toml")
    report = family.verify(config=family.root / "trusted.toml", strict=True)
    assert [check.name for check in report.failures] == ([] if counts else ["receipt"])
    assert report.exit_code == (0 if counts else 1)


def test_the_remedy_for_work_that_landed_untested_earns_it_a_receipt(family):
    family.configure(step("tests", *NO_BUG, required=True, per_repo=True))
    family.work()
    family.squash_by_hand()
    (failure,) = (
        each for each in family.verify(strict=True).failures if each.name == "receipt"
    )
    assert "ACTION=complete" in run("sh", "-c", failure.cure).stdout
    assert family.verify(strict=True)


@pytest.mark.parametrize("init", [(), ("--object-format=sha256",)])
def test_refused_notes_cost_a_warning_and_go_with_a_later_close(tmp_path, init):
    family = Family(tmp_path, names=["billing"], init=init)
    family.configure("publish_receipts = true\n" + step("tests", "true", required=True))
    refuse = 'case $1 in refs/notes/*) echo "no notes here"; exit 1; esac'
    hook = script(family.remote["billing"].path / "hooks/update", refuse)
    assert run("landed", "hooks", "install", family.original["billing"].path).stdout
    family.work()
    answer = family.close()
    assert answer["ACTION"] == "complete" and "no notes here" in answer["WARNING_1"]
    assert are_tested(family.colleague()) == [False]

    hook.unlink()
    family.clone["billing"].commit({"more.txt": "more\n"})
    assert "WARNING_1" not in family.close()
    assert are_tested(family.colleague(), "main~3..main") == [True] * 3


def test_a_notes_ref_that_is_no_commit_is_named_and_left_as_it_is(clone):
    clone.git("update-ref", notes.REF, clone.id("HEAD:readme.txt"))
    assert notes.REF in tested.find_tested_commits(clone.path, None).error.cause
    with pytest.raises(LandedError, match=notes.REF):
        give_a_receipt(clone)
    assert clone.id(notes.REF) == clone.id("HEAD:readme.txt")
