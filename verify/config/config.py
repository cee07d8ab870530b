"""`landed.toml`. Reading it runs nothing; only the close runs its commands."""

import re
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple

from landed.verify.config.config_text import ConfigText, Table, Types
from landed.verify.support.text import read_text

VERSION = 1
_TOP: Types = {
    "version": (int,),
    "base": (str,),
    "land": (str,),
    "archive": (bool,),
    "close_issues": (bool,),
    "reverted": (str,),
    "remote": (str, bool),
    "push_remote": (str,),
    "open_request": (bool,),
    "auto_merge": (bool,),
    "publish_receipts": (bool,),
    "attempts": (int,),
    "batch": (int,),
    "order": (list,),
    "keep": (list,),
    "lines": (list,),
    "setup": (list,),
    "promote": (dict,),
    "step": (list,),
}
_STEP: Types = {
    "name": (str,),
    "kind": (str,),
    "prompt": (str,),
    "run": (list,),
    "check": (list,),
    "per_repo": (bool,),
    "required": (bool,),
    "needs": (list,),
    "timeout": (float, int),
    "selects": (list,),
    "produced": (bool,),
}
# The close's own steps and answers: a step so named could pass for one of them.
_RESERVED = re.compile(
    "promote|rebase|push|await_merge|land|stamp|close_issues|archive|gate|verify"
    "|work_dropped|complete|error|user_input|verify_recover|blocked|abandoned|dry_run"
    "|await_turn"
)
_GIT_NAME = re.compile(r"(?!-)[^\s:*?[\\^~\0]+")
_LONGEST_TIMEOUT = 7 * 24 * 60 * 60
_MOST = {"attempts": 100, "batch": 1000}


class StepConfig(NamedTuple):
    name: str
    kind: Literal["mechanical", "judgment"] = "judgment"
    prompt: str = ""
    run: tuple[str, ...] = ()
    check: tuple[str, ...] = ()
    per_repo: bool = False
    required: bool = False
    needs: tuple[str, ...] = ()
    timeout: float = 600
    selects: tuple[str, ...] = ()
    produced: bool = False  # its answer has to say how many findings there were


DEFAULT_STEPS = (
    StepConfig(
        "review",
        prompt="Review the diff. Fix and commit what is wrong.",
        per_repo=True,
    ),
    StepConfig(
        "docs",
        prompt="Bring the docs in line with the diff, and commit them.",
        per_repo=True,
    ),
    StepConfig("handoff", prompt="Say what changed and what is left to do."),
)


class Config(NamedTuple):
    text: str = ""
    given: frozenset[str] = frozenset()  # the keys that the text has
    base: str | None = None
    land: Literal["push", "pr"] | None = None  # unless a repo's own says so: push
    archive: bool = True
    close_issues: bool = False
    reverted: Literal["fail", "warn"] = "fail"
    remote: str | Literal[False] | None = None
    push_remote: str | None = None
    open_request: bool = False
    auto_merge: bool = False
    publish_receipts: bool = False
    attempts: int = 3  # tries of a required command
    batch: int = 8  # closes that may be tested and pushed together
    order: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # patterns of branches that are never pruned
    lines: tuple[str, ...] | None = None  # None: the usual names
    setup: tuple[str, ...] = ()
    promote: tuple[tuple[str, str], ...] = ()
    steps: tuple[StepConfig, ...] = DEFAULT_STEPS

    @property
    def settings(self) -> Table:
        """What the text gives, apart from its steps."""
        return {key: getattr(self, key) for key in self._fields if key in self.given}


def as_text(settings: Table, steps: tuple[StepConfig, ...]) -> str:
    """A file that `parse` reads as these."""
    import tomli_w

    promote = dict(settings.get("promote", ()))
    tables = [_as_table(step) for step in steps]
    return tomli_w.dumps({**settings, "promote": promote, "step": tables})


def _as_table(step: StepConfig) -> Table:
    """Return the keys of a step that differ from their defaults."""
    usual = StepConfig._field_defaults
    table = {k: value for k, value in step._asdict().items() if value != usual.get(k)}
    if step.run:
        table["required"] = step.required
    return table


def read(path: Path | None) -> Config:
    return parse(read_text(path), str(path)) if path else Config()


def parse(text: str, source: str) -> Config:
    file = ConfigText(text, source)
    top = file.checked(file.load(), _TOP)
    if top.pop("version", VERSION) != VERSION:
        file.refuse("version", f"this landed reads version {VERSION} only")
    if top.get("remote") is True:
        file.refuse("remote", "remote must be a remote's name, or false")
    for key in ("base", "remote", "push_remote"):
        if isinstance(top.get(key), str) and not _GIT_NAME.fullmatch(top[key]):
            file.refuse(key, f"{key} is not a name that git accepts")
    file.require_strings(top, "order", "keep", "lines", "setup")
    for key in top.keys() & {"order", "keep", "lines"}:
        top[key] = tuple(name.strip() for name in top[key])
    for key, most in _MOST.items():
        if not 1 <= top.get(key, 1) <= most:
            file.refuse(key, f"{key} must be from 1 to {most}")
    given = frozenset(top)
    file.require_choice(top, "land", "push", "pr")
    file.require_choice(top, "reverted", "fail", "warn")
    promote = tuple(_folders(file, *pair) for pair in top.pop("promote", {}).items())
    steps = _steps(file, top.pop("step")) if "step" in top else DEFAULT_STEPS
    return Config(text, given, promote=promote, steps=steps, **top)


def _folders(file: ConfigText, source: str, target: object) -> tuple[str, str]:
    if not isinstance(target, str):
        why = f"{source} is under [promote], so it must name a folder of the project"
        file.refuse(source, why)

    def inside(typed: str) -> str:
        path = PurePosixPath(typed.strip().replace("\\", "/"))
        parts = {part.lower() for part in path.parts}
        if path.is_absolute() or not parts or parts & {"..", ".git"}:
            file.refuse(source, f"{path} is not a folder inside the repository")
        return str(path)

    return inside(source), inside(target)


def _steps(file: ConfigText, tables: list[Any]) -> tuple[StepConfig, ...]:
    steps: list[StepConfig] = []
    for index, table in enumerate(tables):
        part = file.from_step(index)
        if not isinstance(table, dict):
            part.refuse("step", "write each step as a [[step]] table")
        checked = part.checked(table, _STEP, misplaced=_TOP)
        steps.append(_step(part, checked, steps))
    for index, step in enumerate(steps):
        optional = {later.name for later in steps[index + 1 :] if not later.required}
        if wrong := set(step.selects) - optional:
            why = f"selects names {min(wrong)}, which is not a later, optional step"
            file.from_step(index).refuse("selects", why)
    return tuple(steps)


def _step(file: ConfigText, table: Table, before: list[StepConfig]) -> StepConfig:
    """Read one step. A command is required, unless a judgment may leave it out."""
    file.require_strings(table, "run", "check", "needs", "selects")
    earlier = [step.name for step in before]
    name = table.setdefault("name", "")
    is_selected = any(name in step.selects for step in before)
    table.setdefault("required", bool(table.get("run")) and not is_selected)
    table.setdefault("kind", "mechanical" if table.get("run") else "judgment")
    file.require_choice(table, "kind", "mechanical", "judgment")
    step = StepConfig(**table)
    if not re.fullmatch(r"\w[\w.-]*", step.name):
        why = "a step needs a name made of letters, digits, '_', '.' and '-'"
        file.refuse("name", why)
    if step.name in earlier or _RESERVED.fullmatch(step.name):
        file.refuse("name", f"the name {step.name} is taken")
    if (step.kind == "mechanical") != bool(step.run):
        why = "a mechanical step needs run = [...], and a judgment step cannot have it"
        file.refuse("kind", why)
    if step.selects and (step.run or step.per_repo):
        why = "only a judgment step that is not per_repo can select others"
        file.refuse("selects", why)
    if step.produced and (step.run or step.selects):
        why = "only a judgment step that selects no others can demand produced="
        file.refuse("produced", why)
    if not 0 < step.timeout <= _LONGEST_TIMEOUT:
        why = f"timeout must be above 0 and at most {_LONGEST_TIMEOUT} seconds"
        file.refuse("timeout", why)
    if wrong := set(step.needs) - set(earlier):
        file.refuse("needs", f"needs names {min(wrong)}, which is not an earlier step")
    return step
