"""The files that people type, as they really type them; and the parsers, fuzzed."""

import contextlib
import re
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from kit import BRANCH, FIXTURES, Family, run

from landed.hooks.push import updates
from landed.verify.config import config
from landed.verify.records import claims
from landed.verify.slot import slotfile
from landed.verify.slot.slotfile import Cover
from landed.verify.support.errors import LandedError
from landed.verify.support.text import FILE_LIMIT, escape

HABITS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "indented": lambda text: "".join(f"  {line}\n" for line in text.splitlines()),
    "comments": lambda text: re.sub(
        r"(?m)^((slug|Covers|base|branch|billing|issue|- ledger).*)",
        r"\1  # checked",
        text,
    ),
    "no final newline": str.rstrip,
    "letter case": lambda text: (
        text.replace("Covers", "COVERS")
        .replace("slug", "Slug")
        .replace("## Repos", "## repos")
        .replace("base =", "Base =")
        .replace("landed_shas", "LANDED_SHAS")
        .replace('"pr"', '"PR"')
    ),
}
READERS = {
    "slot": lambda path: slotfile.read(path)[1:],
    "landed": claims.read_marker,
    "config": lambda path: config.read(path)[1:],
}
SAMPLES = [file for kind in READERS for file in sorted((FIXTURES / kind).iterdir())]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda file: file.name)
def test_habits_of_typing_make_no_difference(tmp_path, sample):
    read, copy = READERS[sample.parent.name], tmp_path / sample.name
    for name, habit in HABITS.items():
        copy.write_bytes(habit(sample.read_text("utf-8")).encode())
        assert read(copy) == read(sample), name


def test_the_samples_say_what_they_mean():
    current, older, qualified = (
        slotfile.read(FIXTURES / f"slot/{name}.slot")
        for name in ("current", "older", "qualified")
    )
    assert current.branch == older.branch == qualified.branch == BRANCH
    assert (current.covers, current.repos) == (
        (Cover("billing", "12"),),
        ("billing", "ledger"),
    )
    assert (older.epic, slotfile.narrows_scope(older.covers)) == (True, False)
    assert qualified.covers[1] == Cover(None, "40", "acme/books")
    assert config.read(FIXTURES / "config/full.toml").steps[0].run == ("make", "test")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("a:1,b:2", [("a", "1"), ("b", "2")]),
        (" a : 1 ; b:#2, ", [("a", "1"), ("b", "2")]),
        ("a:1 b:2", [("a", "1"), ("b", "2")]),
        ("a:1\tb", [("a", "1"), ("b", None)]),
        ("my repo:1, 2 go:3", [("my repo", "1"), ("2 go", "3")]),
        ("#1 #2 3", [(None, "1"), (None, "2"), (None, "3")]),
        ("a:1 2", [("a", "1"), (None, "2")]),
        ("a:1 #2", [("a", "1"), (None, "2")]),
        ("o/r#1 o/s#2", [(None, "1"), (None, "2")]),
    ],
)
def test_covers_as_people_type_it(typed, meant):
    assert [cover[:2] for cover in slotfile.parse_covers(typed)] == meant


def test_spaces_and_accents_in_names_and_paths(tmp_path):
    family = Family(
        tmp_path / "my files",
        names=("café au lait", "ledger"),
        covers=unicodedata.normalize("NFD", "Café au lait : 12"),
    )
    family.work("café au lait")
    assert {check.repo for check in family.verify().failures} == {"café au lait"}
    assert family.finish()["ACTION"] == "complete"
    family.clone["café au lait"].on("main").git("branch", "-D", BRANCH)
    assert family.verify().verified  # by the claim in .landed


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ("base = main", ":2: invalid TOML"),
        ('bsae = "main"', ":2: unknown key bsae (did you mean base?)"),
        ('close_issues = "no"', ":2: close_issues must be true or false"),
        ('land = "merge"', ':2: land must be "push" or "pr"'),
        ('remote = "--upload-pack=x"', ":2: remote is not a name"),
        ("version = 2", ":2: this landed reads version 1 only"),
        ('[promote]\nspecs = "../out"', ":3: ../out is not a folder inside"),
        ('[[step]]\nname = "a"\n[[step]]\nname = "a"', ":5: the name a is taken"),
        ('[[step]]\nname = "complete"', ":3: the name complete is taken"),
        ('[[step]]\nname = "a"\nrun = "make test"', ":4: run must be a list"),
        (
            '[[step]]\nname = "a"\nkind = "mechanical"',
            ":4: a mechanical step needs run",
        ),
        ('[[step]]\nname = "a"\nneeds = ["b"]', ":4: needs names b"),
        (
            '[[step]]\nname = "a"\nbase = "main"',
            ":4: unknown key base (it belongs above",
        ),
    ],
)
def test_a_wrong_config_names_its_line(tmp_path, toml, said):
    (tmp_path / "landed.toml").write_text(f"archive = false\n{toml}\n")
    with pytest.raises(LandedError) as caught:
        config.read(tmp_path / "landed.toml")
    assert f"landed.toml{said}" in caught.value.cause


@pytest.mark.parametrize("name", [".slot", "landed.toml", ".landed"])
def test_an_unreadable_file_is_a_message_and_never_a_yes(family, name):
    for content, said in (
        (b"\n\xff\xfe", ":2: not UTF-8"),
        (b"#" * (FILE_LIMIT + 1), " is larger than the limit"),
    ):
        (family.path / name).write_bytes(content)
        done = run("landed", "verify", family.path)
        assert (done.returncode, done.stderr) == (3, "")
        assert name + said in done.stdout
        assert family.finish()["ACTION"] in ("error", "verify_recover")


PIECES = """# Slot ## Repos Covers: slug: - , ; : # = ( ) primary 12 a/b ``` — { } " [ ]
[[step]] [promote] name run true landed_shas repos sha issue branch 1a2b3c4 landed as
refs/heads/x base:"""
FRAGMENTS = st.sampled_from(
    [
        *PIECES.split(),
        " ",
        "\n",
        "\r\n",
        "## Repos\n",
        "0" * 40,
        "a" * 40,
        "\0",
        "\ufeff",
    ]
)
TEXTS = (
    st.lists(FRAGMENTS | st.text(max_size=3), max_size=40).map("".join).map(str.encode)
    | st.binary()
)


@settings(
    max_examples=400,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(TEXTS)
def test_the_parsers_answer_or_refuse_and_never_crash(tmp_path, data):
    file = tmp_path / "fuzzed"
    file.write_bytes(data)
    with contextlib.suppress(LandedError):
        assert all(cover.repo != "" for cover in slotfile.read(file).covers)
    with contextlib.suppress(LandedError):
        assert all(
            int(claim.sha, 16) >= 0
            for claim in claims.read_marker(file).claims
            if claim.sha
        )
    with contextlib.suppress(LandedError):
        assert config.read(file).land in (None, "push", "pr")
    for hook in ("pre-push", "pre-receive"):
        with contextlib.suppress(LandedError):
            assert all(
                len(oid) in (40, 64)
                for update in updates.parse(hook, data)
                for oid in update[1:]
                if oid
            )
    text = data.decode(errors="surrogateescape")
    assert (claims.stamped_sha(text) or "") in text.lower()
    assert escape(text).isprintable()


def test_hook_input_is_split_from_the_right_and_limited():
    line = f"HEAD@{{2 days ago}} {'a' * 40} refs/heads/x {'0' * 40}\n".encode()
    (update,) = updates.parse("pre-push", line)
    assert update == ("refs/heads/x", None, "a" * 40, "HEAD@{2 days ago}")
    with pytest.raises(LandedError, match="limit"):
        updates.parse("pre-push", b"\n" * (updates.INPUT_LIMIT + 1))
