"""The manual says what the product does."""

import re
import sys
from itertools import takewhile

import pytest
from kit import run, step
from manual import PAGES, PICTURE, ROOT, comparable, is_generated, picture, replayed
from typer.main import get_command

from landed.cli.app import app
from landed.verify.config import config

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, languages):
    return re.findall(rf"(?ms)^```(?:{languages})\n(.*?)^```$", page.read_text())


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


@pytest.mark.parametrize("page", [*filter(is_generated, PAGES)], ids=lambda p: p.name)
def test_a_transcript_is_what_its_commands_print(page):
    assert comparable(replayed(page)) == comparable(page.read_text())


@each_page
def test_the_commands_and_flags_that_a_page_shows_exist(page):
    code = "".join(blocks(page, "sh|console|yaml"))
    shown = re.findall(r"(?m)^[ $]*(?:- run: )?landed ([^#|&\n]+)", code)
    shown += re.findall(r"`landed ([^`]+)`", prose(page))
    for line in shown:
        command = get_command(app)
        for word in takewhile(str.isalpha, line.split()):
            if hasattr(command, "commands"):
                command = command.commands[word]
        known = {flag for each in command.params for flag in each.opts}
        flags = re.findall(r"(?<![\w-])--[a-z-]+", line)
        assert set(flags) <= {*known, "--help"}, line


@each_page
def test_the_configs_that_a_page_shows_are_valid(page):
    for text in blocks(page, "toml"):
        assert config.parse(text, page.name).text == text


def test_the_readmes_picture_is_of_a_real_audit():
    assert comparable(picture()) == comparable(PICTURE.read_text())


def test_the_users_manual_stays_short():
    for_others = ("CHANGELOG.md", "CONTRIBUTING.md", "internals.md", "measurements.md")
    pages = [page for page in PAGES if page.name not in for_others]
    assert sum(len(page.read_text().split()) for page in pages) <= 15_000


def test_the_references_program_lands_a_slot(family, monkeypatch):
    (program,) = blocks(ROOT / "docs/reference.md", "python")
    family.configure(step("review"))
    family.work()
    monkeypatch.chdir(family.path.parent.parent)
    assert run(sys.executable, "-c", f"{program}assert answer").stderr == ""
    assert family.has("fees.txt")


def test_it_runs_as_a_module():
    assert run(sys.executable, "-m", "landed", "--version").stdout.startswith("landed ")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@each_page
def test_the_links_of_a_page_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_table_of_errors_has_every_code_of_the_source():
    files = [*ROOT.glob("orchestrator/**/*.py"), ROOT / "verify/remote/gh.py"]
    source = "".join(file.read_text() for file in files)
    raised = set(re.findall(r'(?:(?:Stuck|Refused)\(\s*|code = )"(\w+)"', source))
    section = (ROOT / "docs/reference.md").read_text().split("## Error codes")[1]
    section = section.partition("\n## ")[0]
    codes = re.findall(r"(?m)^\| (`.*?`) \|", section)
    listed = set(re.findall(r"`(\w+)`", " ".join(codes) + section.split("`ERROR`")[1]))
    assert {"NOT_ARCHIVED", "invalid_skip"} <= raised <= listed
    assert [code for code in listed if code not in source and "_N" not in code] == []
