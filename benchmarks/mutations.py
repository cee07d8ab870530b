"""Remove each condition of the checker in turn, and see that its tests then fail.

A condition is a `require`, a `raise`, a call of a check, an early `return False`, or a
part of an `and` that a function returns. One marked `# a shortcut` decides nothing.
"""

import ast
import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TESTS = [
    str(ROOT / "tests/verify/checker/test_checker.py"),
    "-x",
    "-k",
    "not constructors",
]
# In functions whose names begin so, it is an early `return True` that refuses.
REFUSING = ("omits", "_omits")
CHECKS = ("require(", "self._check", "net.require")


def conditions(tree):
    """Yield each condition's node, and the source that replaces it to remove it."""
    for function in (n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef)):
        if function.name == "__eq__":
            continue
        refusal = f"return {function.name.startswith(REFUSING)}"
        for node in ast.walk(function):
            if isinstance(node, ast.Raise) or is_a_check(node):
                yield node, "pass"
            elif isinstance(node, ast.If) and ast.unparse(node.body) == refusal:
                yield node.test, "False"
            elif isinstance(node, ast.Return):
                yield from ((part, "True") for part in conjuncts(node.value))


def is_a_check(node):
    """Return whether the node is a statement that only calls one of the checks."""
    return isinstance(node, ast.Expr) and ast.unparse(node).startswith(CHECKS)


def conjuncts(node):
    """Return the parts of an `and` expression, or nothing for any other node."""
    is_an_and = isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And)
    return node.values if is_an_and else ()


def replace_node(source, node, replacement):
    """Return the source with this text in place of the node."""
    lines = source.splitlines(keepends=True)
    before = (
        "".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    )
    last, *rest = lines[node.end_lineno - 1 :]
    return before + replacement + last[node.end_col_offset :] + "".join(rest)


def tests_pass(file, source):
    """Return whether the tests pass in a fork with this source for the module."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, 1), f"the tests could not run: {code}"
        return code == 0
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    module = type(sys)(f"landed.verify.checker.{file.stem}")
    exec(source, vars(module))
    sys.modules[module.__name__] = module
    os._exit(pytest.main(TESTS))


def main():
    """Print each condition that no test needs, and return whether there is one."""
    count = survivors = 0
    for file in sorted((ROOT / "verify/checker").glob("[a-z]*.py")):
        source = file.read_text()
        assert tests_pass(file, source)
        for node, replacement in conditions(ast.parse(source)):
            if source.splitlines()[node.lineno - 1].endswith("# a shortcut"):
                continue
            count += 1
            if tests_pass(file, replace_node(source, node, replacement)):
                survivors += 1
                print(f"{file.name}:{node.lineno}: {ast.unparse(node)}", flush=True)
    print(f"Of {count} conditions, {survivors} can be removed with no test failing.")
    return bool(survivors)


if __name__ == "__main__":
    sys.exit(main())
