"""Imports point one way, and the quick commands load only what they need."""

import ast
import re
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from kit import run

ROOT = Path(__file__).parent.parent
# Each may import only from itself and from those before it. A package's own name
# stands for the modules that lie directly in it.
LAYERS = [
    *("verify.support", "verify.git", "verify.checker"),
    *("verify.remains", "verify.replay", "verify.vetoes"),
    *("verify.proof", "verify.remote", "verify.config", "verify.records"),
    *("verify.slot", "verify.destination", "verify.judge"),
    *("verify.receipts", "verify.wipes", "verify.releases", "verify.remedies"),
    *("verify.verification", "verify.audit", "verify"),
    *("orchestrator.state", "orchestrator.publish"),
    *("orchestrator.queue", "orchestrator.staging"),
    *("orchestrator.steps", "orchestrator.close"),
    *("orchestrator.slots", "orchestrator.prune", "orchestrator"),
    "orchestrator.tasks",
    *("hooks.push", "hooks.agents", "hooks.install", "hooks"),
    "cli",
]


def layer_of(module):
    parts = module.split(".")
    folder = ".".join(parts[:2])
    return LAYERS.index(folder if folder in LAYERS else parts[0])


@cache
def sources():
    """Each module's syntax, node by node."""
    return {
        ".".join(file.relative_to(ROOT).with_suffix("").parts): [
            *ast.walk(ast.parse(file.read_text("utf-8")))
        ]
        for package in ("verify", "orchestrator", "hooks", "cli")
        for file in (ROOT / package).rglob("*.py")
    }


def imports():
    """For each module, the others that it imports, within functions too."""
    graph = {}
    for module, nodes in sources().items():
        named = set()
        for node in nodes:
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                source = node.module.removeprefix("landed.")
                named |= {source, *(f"{source}.{name.name}" for name in node.names)}
        graph[module] = named & sources().keys()
    return graph


def test_no_module_imports_from_a_later_layer():
    upward = [
        (module, imported)
        for module, its in imports().items()
        for imported in its
        if layer_of(imported) > layer_of(module)
    ]
    assert upward == []


def test_the_checker_imports_only_git_and_support():
    graph = imports()
    its = set().union(*(graph[m] for m in graph if m.startswith("verify.checker.")))
    assert {each.split(".")[1] for each in its} | {"support"} == {
        "checker",
        "git",
        "support",
    }


def words_of(node):
    """The strings with which a command is begun: in a call of git, or in a list."""
    if isinstance(node, ast.Call):
        runs = re.search(r"(?i)(git|quiet|call|execute|run)$", ast.unparse(node.func))
        items = node.args if runs else []
    else:
        items = node.elts if isinstance(node, ast.Tuple | ast.List) else []
    texts = (item.value for item in items if isinstance(item, ast.Constant))
    return " ".join(text for text in texts if isinstance(text, str))


def outside_remote(is_wanted):
    return {
        module
        for module, nodes in sources().items()
        if not module.startswith("verify.remote.") and any(map(is_wanted, nodes))
    }


def test_only_remote_starts_a_command_that_reaches_a_remote():
    reaching = re.compile(
        r"(git )?((fetch|push|pull|clone|ls-remote) -|ls-remote|gh "
        r"|lfs (fetch|pull|push|pre-push)|submodule update|remote (update|show))"
    )

    def reaches(node):
        is_a_bare_call = isinstance(node, ast.Call)
        return reaching.match(words_of(node) + (" -" if is_a_bare_call else ""))

    assert any(map(reaches, sources()["verify.remote.pushing"]))
    assert outside_remote(reaches) == set()


def test_only_remote_takes_a_url_apart():
    def knows_urls(node):
        if isinstance(node, ast.Import | ast.ImportFrom):
            return "urllib" in ast.unparse(node)
        return isinstance(node, ast.Constant) and "://" in str(node.value)

    # A receipt has the URIs of its specification, and blanks out local paths.
    assert outside_remote(knows_urls) == {"verify.receipts.statement"}


def test_there_is_no_import_circle():
    graph = imports()
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


@pytest.mark.parametrize("module", ["hooks.entry", "cli.verify_slot_close"])
def test_hooks_and_verify_slot_close_start_without_typer(module):
    program = f"import sys, landed.{module}; print(*sys.modules)"
    loaded = run(sys.executable, "-c", program).stdout.split()
    assert f"landed.{module}" in loaded
    assert not {"typer", "rich", "pygit2"} & set(loaded)


def test_an_ordinary_check_does_not_load_pygit2(work):
    work.commit({"news.txt": "news\n"})
    work.squash()
    program = (
        "import sys; from landed.verify.api import check\n"
        "print(check('work', 'main').proof, 'pygit2' in sys.modules)"
    )
    assert run(sys.executable, "-c", program, cwd=work.path).stdout == "replay False\n"
