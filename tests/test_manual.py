"""The manual says what the product does."""

import re
import sys
from itertools import takewhile

import pytest
import scenes
from kit import Repository, run, script, step
from manual import PAGES, ROOT, comparable, has_a_scene, replayed
from typer.main import get_command

from landed.cli.app import app
from landed.verify.config import config

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, languages):
    return re.findall(rf"(?ms)^```(?:{languages})\n(.*?)^```$", page.read_text())


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


@pytest.mark.parametrize("page", [*filter(has_a_scene, PAGES)], ids=lambda p: p.name)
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


def test_the_program_that_drives_a_fleet_lands_the_good_work(tmp_path):
    page, root = ROOT / "docs/fleet.md", scenes.family(tmp_path)
    (program,), (rules,) = blocks(page, "python"), blocks(page, "toml")
    engine = Repository(root / "engine")
    engine.commit({"Makefile": "test:\n\ttest ! -e bug\n"})
    engine.git("push", "-q")
    (root / "landed.toml").write_text(rules + step("review"))
    work = 'cd engine && touch "$1" && git add . && git commit -qm "$1"'
    agent = script(tmp_path / "agent", f'[ "$1" = "Do review." ] || {{ {work}; }}')

    done = run(sys.executable, "-c", program, agent, "fees", "bug", "tax", cwd=root)

    ends = dict(re.findall(r"(\w+): (complete|verify_recover)", done.stdout))
    assert ends == {"fees": "complete", "bug": "verify_recover", "tax": "complete"}
    assert (done.returncode, done.stderr) == (1, "")
    on_main = engine.git("ls-tree", "--name-only", "origin/main").split()
    assert {"fees", "tax"} <= set(on_main) and "bug" not in on_main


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
    table = (ROOT / "docs/errors.md").read_text()
    listed = set(re.findall(r"(?m)^\| `(\w+)` \|", table))
    assert {"NOT_ARCHIVED", "invalid_skip"} <= raised <= listed
    assert [code for code in listed if code not in source and "_N" not in code] == []
