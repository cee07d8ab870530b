"""Imports point one way, and the quick commands load only what they need."""

import ast
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from kit import run

ROOT = Path(__file__).parent.parent
# Each may import only from itself and from those before it. A package's own name
# stands for the modules that lie directly in it.
LAYERS = [
    *("verify.support", "verify.git", "verify.checker"),
    *("verify.replay", "verify.vetoes"),
    *("verify.proof", "verify.remote", "verify.slot", "verify.judge"),
    *("verify.receipts", "verify.wipes", "verify.remedies"),
    *("verify.verification", "verify.audit", "verify"),
    *("orchestrator.state", "orchestrator.publish"),
    *("orchestrator.queue", "orchestrator.steps", "orchestrator.close"),
    *("orchestrator.slots", "orchestrator.prune", "orchestrator"),
    *("hooks.push", "hooks.agents", "hooks.install", "hooks"),
    "cli",
]


def layer_of(module):
    parts = module.split(".")
    folder = ".".join(parts[:2])
    return LAYERS.index(folder if folder in LAYERS else parts[0])


def imports():
    """For each module, the others that it imports, within functions too."""
    files = {
        ".".join(file.relative_to(ROOT).with_suffix("").parts): file
        for package in ("verify", "orchestrator", "hooks", "cli")
        for file in (ROOT / package).rglob("*.py")
    }
    graph = {}
    for module, file in files.items():
        named = set()
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                source = node.module.removeprefix("landed.")
                named |= {source, *(f"{source}.{name.name}" for name in node.names)}
        graph[module] = named & files.keys()
    return graph


def test_no_module_imports_from_a_later_layer():
    upward = [
        (module, imported)
        for module, its in imports().items()
        for imported in its
        if layer_of(imported) > layer_of(module)
    ]
    assert upward == []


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
