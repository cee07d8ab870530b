"""Reading and writing `landed.toml`. Only the close runs the commands that it names.

To add a key:

1. Give `Config` a field of that name, whose default holds when no file has the key.
2. Give `KEYS` a row. It says which values are valid, and what happens when several
   files apply: whether a slot inherits the key from its family, whether a repo's own
   file can supply it, and which values would loosen the family's rules. `Key` explains
   each column. `parse`, `rules.py` and `own_config.py` all go by that row.
3. Describe it in docs/reference.md, and in orchestrator/slots/preset-settings.toml if
   `landed init` should show it.

A key of a `[[step]]` needs a field in `StepConfig` and a row in `_STEP_KEYS`. Any rule
about its value goes in `_parse_step`.
"""

import re
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple

from landed.verify.config.config_text import ConfigText, Table, Types
from landed.verify.config.long_lived import USUAL_BASES, is_long_lived
from landed.verify.support.text import read_text

VERSION = 1
_STEP_KEYS: Types = {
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

Depends = tuple[tuple[str, tuple[str, ...]], ...]  # each repo, with those that it uses


class StepConfig(NamedTuple):
    """One `[[step]]` of a config: a command to run, or a judgment to ask for."""

    name: str
    kind: Literal["mechanical", "judgment"] = "judgment"
    prompt: str = ""  # what a judgment asks of the caller
    run: tuple[str, ...] = ()  # a mechanical step's command
    check: tuple[str, ...] = ()  # a command that has to pass before the step is done
    per_repo: bool = False
    required: bool = False
    needs: tuple[str, ...] = ()  # earlier steps; if one fails, this one is skipped
    timeout: float = 600  # seconds
    selects: tuple[str, ...] = ()  # later optional steps, among which this one chooses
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
    """The settings and steps of one `landed.toml`, or of several that were added up.

    The fields from `base` to `depends` are named after the file's keys.
    """

    text: str = ""  # the TOML that it was read from
    given: frozenset[str] = frozenset()  # the keys that the text has
    base: str | None = None
    land: Literal["push", "pr"] | None = None  # None: push, unless a repo's own says pr
    archive: bool = True
    close_issues: bool = False
    reverted: Literal["fail", "warn"] = "fail"
    remote: str | Literal[False] | None = None  # False: work need reach no remote
    push_remote: str | None = None
    open_request: bool = False  # whether the close opens the pull request
    auto_merge: bool = False
    publish_receipts: bool = False
    squash: bool = False  # whether each repo's work lands as one commit
    attempts: int = 3  # tries of a required command
    batch: int = 8  # closes that may be tested and pushed together
    order: tuple[str, ...] = ()  # the repos that land first
    keep: tuple[str, ...] = ()  # patterns of branches that are never pruned
    lines: tuple[str, ...] | None = None  # long-lived branches; None: the usual names
    setup: tuple[str, ...] = ()  # a command that installs what the tests need
    promote: tuple[tuple[str, str], ...] = ()  # a workspace's folder, and the project's
    depends: Depends = ()
    steps: tuple[StepConfig, ...] = DEFAULT_STEPS

    @property
    def settings(self) -> Table:
        """Return the keys that the text gives, with their values, but not its steps."""
        return {key: getattr(self, key) for key in self._fields if key in self.given}

    @property
    def possible_bases(self) -> Collection[str]:
        """Return the configured base or, if there is none, `main` and `master`."""
        return [self.base] if self.base else USUAL_BASES


class Key(NamedTuple):
    """The rules for one top-level key: its valid values, and how files combine on it.

    The nearer file is a slot's or a checkout's, and the farther one is its family's or
    its base's.
    """

    types: tuple[type, ...]  # of its TOML value; a list is always one of strings
    choices: tuple[str, ...] = ()  # if any, the only words that it takes
    maximum: int | None = None  # for a count, which begins at 1
    is_git_name: bool = False  # a string has to be a valid branch or remote name
    is_command: bool = False  # a list is not stripped of spaces, as one of names is
    # Whether the farther file's value holds where the nearer file is silent.
    inherited: bool = False
    # Whether a repo's own file gives the value where the other files are silent.
    per_repo: bool = False
    # Given the nearer config and the farther, whether the nearer value asks for less.
    # It is then passed over, with a warning. None means that any value is allowed.
    loosens: Callable[[Config, Config], bool] | None = None


def _base_loosens(nearer: Config, farther: Config) -> bool:
    """Return whether the nearer sets a base that is not long-lived for the farther."""
    if not nearer.base:
        return False
    bases = farther.possible_bases
    return not any(is_long_lived(nearer.base, base, farther.lines) for base in bases)


def _land_loosens(nearer: Config, farther: Config) -> bool:
    """Return whether the nearer would push where the farther wants a pull request."""
    return farther.land == "pr" and nearer.land != "pr"


def _reverted_loosens(nearer: Config, farther: Config) -> bool:
    """Return whether the nearer only warns of reverted work, and the farther fails."""
    return nearer.reverted == "warn" and farther.reverted != "warn"


def _squash_loosens(nearer: Config, farther: Config) -> bool:
    """Return whether the nearer lands every commit where the farther squashes them."""
    return farther.squash and not nearer.squash


def _remote_loosens(nearer: Config, farther: Config) -> bool:
    """Return whether the nearer has another `remote`, unless the farther's is false."""
    return farther.remote is not False and nearer.remote != farther.remote


def _attempts_loosens(nearer: Config, farther: Config) -> bool:
    """Return whether the nearer gives a failing command more tries."""
    return nearer.attempts > farther.attempts


def _long_lived_branches_loosen(nearer: Config, farther: Config) -> bool:
    """Return True unless both set `lines`, and to the same patterns in any order.

    With one more, work counts as landed on it. With one fewer, it is no longer guarded.
    """
    if nearer.lines is None or farther.lines is None:
        return True
    return set(nearer.lines) != set(farther.lines)


KEYS = {
    "version": Key((int,)),
    "base": Key(
        (str,), is_git_name=True, inherited=True, per_repo=True, loosens=_base_loosens
    ),
    "land": Key(
        (str,),
        choices=("push", "pr"),
        inherited=True,
        per_repo=True,
        loosens=_land_loosens,
    ),
    "archive": Key((bool,)),
    "close_issues": Key((bool,)),
    "reverted": Key(
        (str,), choices=("fail", "warn"), inherited=True, loosens=_reverted_loosens
    ),
    "remote": Key(
        (str, bool),
        is_git_name=True,
        inherited=True,
        per_repo=True,
        loosens=_remote_loosens,
    ),
    "push_remote": Key((str,), is_git_name=True, inherited=True, per_repo=True),
    "open_request": Key((bool,), inherited=True),
    "auto_merge": Key((bool,), inherited=True, per_repo=True),
    "publish_receipts": Key((bool,), inherited=True, per_repo=True),
    "squash": Key((bool,), inherited=True, per_repo=True, loosens=_squash_loosens),
    # Of all the files, a repo's own included, the lowest holds.
    "attempts": Key((int,), maximum=100, inherited=True, loosens=_attempts_loosens),
    "batch": Key((int,), maximum=1000, inherited=True),
    "order": Key((list,)),
    # The patterns of all the files, a repo's own included, are joined.
    "keep": Key((list,), inherited=True),
    "lines": Key(
        (list,), inherited=True, per_repo=True, loosens=_long_lived_branches_loosen
    ),
    "setup": Key((list,), is_command=True, inherited=True),
    "promote": Key((dict,)),
    # The entries of a slot's file and its family's are joined.
    "depends": Key((dict,), inherited=True),
    # Every file's required steps are taken.
    "step": Key((list,)),
}
_TOP_LEVEL_TYPES: Types = {name: key.types for name, key in KEYS.items()}


def as_text(settings: Table, steps: tuple[StepConfig, ...]) -> str:
    """Return the TOML of a file that `parse` reads as these settings and steps."""
    import tomli_w

    promote = dict(settings.get("promote", ()))
    tables = [_step_table(step) for step in steps]
    if "depends" in settings:
        settings = {**settings, "depends": dict(settings["depends"])}
    return tomli_w.dumps({**settings, "promote": promote, "step": tables})


def _step_table(step: StepConfig) -> Table:
    """Return the keys of a step that differ from their defaults, with their values."""
    defaults = StepConfig._field_defaults
    table = {
        key: value
        for key, value in step._asdict().items()
        if value != defaults.get(key)
    }
    if step.run:  # in a file, a command is required by default
        table["required"] = step.required
    return table


def read(path: Path | None) -> Config:
    """Read and parse a config file. Without a path, return the defaults."""
    return parse(read_text(path), str(path)) if path else Config()


def parse(text: str, source: str) -> Config:
    """Return the config in a TOML text, or raise an error that names the wrong line.

    `source` is what that error calls the file.
    """
    file = ConfigText(text, source)
    settings = file.check_keys(file.load(), _TOP_LEVEL_TYPES)
    if settings.pop("version", VERSION) != VERSION:
        file.refuse("version", f"this landed reads version {VERSION} only")
    if settings.get("remote") is True:
        file.refuse("remote", "remote must be a remote's name, or false")
    given = frozenset(settings)
    promote_table, step_tables = settings.pop("promote", {}), settings.pop("step", None)
    depends = _parse_depends(file, settings.pop("depends", {}))
    for name, value in settings.items():
        settings[name] = _parse_value(file, name, value)
    promote = tuple(_parse_promotion(file, *pair) for pair in promote_table.items())
    steps = DEFAULT_STEPS if step_tables is None else _parse_steps(file, step_tables)
    return Config(
        text, given, promote=promote, depends=depends, steps=steps, **settings
    )


def _parse_value(file: ConfigText, name: str, value: Any) -> Any:
    """Return a top-level value as `Config` holds it. Raise if `KEYS` rules it out."""
    key = KEYS[name]
    if key.is_git_name and isinstance(value, str) and not _GIT_NAME.fullmatch(value):
        file.refuse(name, f"{name} is not a name that git accepts")
    if key.maximum and not 1 <= value <= key.maximum:
        file.refuse(name, f"{name} must be from 1 to {key.maximum}")
    if key.choices:
        return file.check_choice(name, value, key.choices)
    if isinstance(value, list):
        words = file.check_strings(name, value)
        return words if key.is_command else tuple(word.strip() for word in words)
    return value


def _parse_promotion(file: ConfigText, source: str, target: object) -> tuple[str, str]:
    """Return an entry of `[promote]` as the workspace's folder and the project's.

    Raise unless both are relative paths that stay inside a repository.
    """
    if not isinstance(target, str):
        why = f"{source} is under [promote], so it must name a folder of the project"
        file.refuse(source, why)

    def check_folder(typed: str) -> str:
        """Return the path normalized. Raise if it leads out, or into `.git`."""
        path = PurePosixPath(typed.strip().replace("\\", "/"))
        parts = {part.lower() for part in path.parts}
        if path.is_absolute() or not parts or parts & {"..", ".git"}:
            file.refuse(source, f"{path} is not a folder inside the repository")
        return str(path)

    return check_folder(source), check_folder(target)


def _parse_depends(file: ConfigText, table: Table) -> Depends:
    """Return the entries of `[depends]`. Raise at a bad name, or at a cycle."""
    if not table:
        return ()
    from graphlib import CycleError, TopologicalSorter

    depends = {}
    for typed, used in table.items():
        if not isinstance(used, list):
            why = f'{typed} is under [depends], so it must list repos, as in ["lib"]'
            file.refuse(typed, why)
        names = [name.strip() for name in (typed, *file.check_strings(typed, used))]
        for name in names:
            if "\0" in name or {"", ".", ".."}.intersection(name.split("/")):
                file.refuse(
                    typed, f'[depends] has "{name}", which is no name of a repo'
                )
        if names[0] in depends:
            file.refuse(typed, f"{names[0]} is given twice")
        depends[names[0]] = tuple(names[1:])
    try:
        TopologicalSorter(depends).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        why = f"[depends] has a cycle: {' depends on '.join(cycle)}"
        file.refuse(cycle[0], why)
    return tuple(depends.items())


def _parse_steps(file: ConfigText, tables: list[Any]) -> tuple[StepConfig, ...]:
    """Return the steps of the `[[step]]` tables, in order. Raise if one is invalid."""
    steps: list[StepConfig] = []
    for index, table in enumerate(tables):
        part = file.start_at_step(index)
        if not isinstance(table, dict):
            part.refuse("step", "write each step as a [[step]] table")
        checked = part.check_keys(table, _STEP_KEYS, misplaced=KEYS)
        steps.append(_parse_step(part, checked, steps))
    for index, step in enumerate(steps):
        optional = {later.name for later in steps[index + 1 :] if not later.required}
        if wrong := set(step.selects) - optional:
            why = f"selects names {min(wrong)}, which is not a later, optional step"
            file.start_at_step(index).refuse("selects", why)
    return tuple(steps)


def _parse_step(file: ConfigText, table: Table, before: list[StepConfig]) -> StepConfig:
    """Return the step of one `[[step]]` table, with its defaults. Raise if invalid.

    `before` are the earlier steps. A command is required by default, unless one of
    those is a judgment that may leave it out.
    """
    for key in ("run", "check", "needs", "selects"):
        table[key] = file.check_strings(key, table.get(key, []))
    earlier = [step.name for step in before]
    name = table.setdefault("name", "")
    is_selected = any(name in step.selects for step in before)
    table.setdefault("required", bool(table["run"]) and not is_selected)
    kind = table.get("kind", "mechanical" if table["run"] else "judgment")
    table["kind"] = file.check_choice("kind", kind, ("mechanical", "judgment"))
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
