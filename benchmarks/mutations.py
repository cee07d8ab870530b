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
# In these, it is an early `return True` that refuses.
REFUSING = ("omits",)


def conditions(tree):
    """Each node, and what stands for it when it is removed."""
    for function in (n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef)):
        if function.name == "__eq__":
            continue
        refusal = f"return {function.name in REFUSING}"
        for node in ast.walk(function):
            text = ast.unparse(node)
            is_a_check = text.startswith(("require(", "self._check", "net.require"))
            if isinstance(node, ast.Raise) or (
                isinstance(node, ast.Expr) and is_a_check
            ):
                yield node, "pass"
            elif isinstance(node, ast.If) and ast.unparse(node.body) == refusal:
                yield node.test, "False"
            elif isinstance(node, ast.Return):
                yield from ((part, "True") for part in conjuncts(node.value))


def conjuncts(node):
    is_an_and = isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And)
    return node.values if is_an_and else ()


def without(source, node, replacement):
    lines = source.splitlines(keepends=True)
    before = (
        "".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    )
    last, *rest = lines[node.end_lineno - 1 :]
    return before + replacement + last[node.end_col_offset :] + "".join(rest)


def tests_pass(file, source):
    """In a child process, which has this source for the file's module."""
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
    count = survivors = 0
    for file in sorted((ROOT / "verify/checker").glob("[a-z]*.py")):
        source = file.read_text()
        assert tests_pass(file, source)
        for node, replacement in conditions(ast.parse(source)):
            if source.splitlines()[node.lineno - 1].endswith("# a shortcut"):
                continue
            count += 1
            if tests_pass(file, without(source, node, replacement)):
                survivors += 1
                print(f"{file.name}:{node.lineno}: {ast.unparse(node)}", flush=True)
    print(f"Of {count} conditions, {survivors} can be removed with no test failing.")
    return bool(survivors)


if __name__ == "__main__":
    sys.exit(main())
