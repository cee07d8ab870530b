"""Verifying a slot or a repository: the checks of each repo, and those of the whole."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from landed.verify.config import config
from landed.verify.git.repo import Repo
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.records import progress_file
from landed.verify.records.claims import MARKER, Claim, Marker, read_marker
from landed.verify.slot.location import PROGRESS, existing_path
from landed.verify.slot.slot import Member, Overrides, Slot
from landed.verify.support.errors import LandedError, as_landed_error
from landed.verify.support.remedy import Remedy, argv, local
from landed.verify.support.threads import parallel
from landed.verify.verification.repo_checks import RepoChecks
from landed.verify.verification.report import Check, Report, Status

Tick = Callable[[str], None]  # is given the name of each repo that is done


class NotVerified(Exception):
    """Raised in place of making a `Passed`. It carries the report that said no."""

    def __init__(self, report: Report) -> None:
        super().__init__("not verified")
        self.report = report


class Passed:
    """A whole verification that said yes. To make one is to run one."""

    def __init__(self, path: Path) -> None:
        """Verify the slot or repository at path. Raise `NotVerified` if it says no."""
        self.report = verify_path(path)
        if not self.report.verified:
            raise NotVerified(self.report)


def attest(path: Path) -> Passed | Report:
    """Verify the path for the gate. Return a `Passed`, or the report that says no."""
    try:
        return Passed(path)
    except NotVerified as no:
        return no.report


def verify_path(
    path: Path,
    overrides: Overrides | None = None,
    *,
    strict: bool = False,
    offline: bool = False,
    branch: str | None = None,
    named: Mapping[Path, Sequence[Tip]] | None = None,
    tick: Tick | None = None,
) -> Report:
    """Return the report on a slot, repository or worktree. An error gives `unknown`.

    `branch` adds the branch of that name in every repo to the work that is proved.
    `named` adds tips, by the path of their repo. With `strict`, a warning fails it too,
    and landed work needs receipts for its required commands.
    """
    try:
        slot = Slot(path, overrides)
        _refuse_an_ignored_path(slot, existing_path(path))
        markers = _read_markers(slot)
        if slot.file and not slot.branch:
            slot.branch = markers[0].branch
        own_branch = slot.branch if slot.file else branch or slot.branch
        if slot.overrides.base == own_branch:  # work is not its own destination
            slot.overrides = slot.overrides._replace(base=None)
        checks = list(_slot_checks(slot, markers, branch))
        claims = [claim for marker in markers for claim in marker.claims]

        def examine(member: Member) -> tuple[str, list[Check]]:
            """Return a repo's name, and all of its checks."""
            tips = list(named.get(member.repo.path, ())) if named else []
            member = member._replace(covered=member.covered or bool(tips))
            found = _member_checks(slot, member, claims, tips, branch, offline, strict)
            if tick:
                tick(member.name)
            return member.name, found

        slowest_first = sorted(slot.members, key=lambda member: not member.covered)
        found = dict(parallel(examine, slowest_first))
        checks += [check for member in slot.members for check in found[member.name]]
        return Report(slot.root, tuple(checks), strict)
    except Exception as error:
        failure = Check.from_error(
            None, "error", Status.UNKNOWN, as_landed_error(error)
        )
        return Report(path, (failure,), strict)


def _refuse_an_ignored_path(slot: Slot, path: Path) -> None:
    """Raise if the path is in a folder that the repository around it ignores.

    A repository has nothing to say for what it ignores, such as another clone.
    """
    around = [repo for repo in slot.repos.values() if path.is_relative_to(repo.path)]
    repo = max(around, key=lambda each: len(each.path.parts), default=None)
    if not repo or repo.bare or repo.path == path:
        return
    asked = ("check-ignore", "-q", "--", str(path))
    if repo.quiet.call(*asked, ok=(0, 1, 128)).returncode == 0:
        whole = argv("landed", "verify", slot.root)
        raise LandedError(
            f"{repo.path} ignores {path}, so nothing in that folder lands with it",
            local("look at the repositories in it", argv("landed", "audit", path)),
            local("verify the repository around it", whole),
        )


def _read_markers(slot: Slot) -> list[Marker]:
    """Read the `.landed` files: the slot's first, then those of its workspaces.

    Outside a slot there are none.
    """
    if not slot.file:
        return []
    workspaces = [member for member in slot.covered if member.serves is not None]
    theirs = (read_marker(member.repo.path / MARKER) for member in workspaces)
    # A workspace's own may be left over from any earlier slot.
    current = (marker for marker in theirs if marker.branch in (None, slot.branch))
    return [read_marker(slot.root / MARKER), *current]


def _slot_checks(
    slot: Slot, markers: Sequence[Marker], branch: str | None
) -> Iterator[Check]:
    """Yield the checks that belong to no one repo: scope, failed steps and markers."""

    def warning(name: str, error: LandedError) -> Check:
        """Return the error as a harmless warning about the slot."""
        return Check.from_error(None, name, Status.WARN, error)._replace(harmless=True)

    _ = slot.config  # an unreadable one is one failure, and not one for each repo
    for error in slot.scope_errors():
        yield Check.from_error(None, "scope", Status.FAIL, error)
    for error in slot.missing_repo_errors():
        yield Check.from_error(None, "scope", Status.UNKNOWN, error)
    if branch and branch != slot.branch and not _any_covered_repo_has(slot, branch):
        cause = f"no covered repo has a branch {branch}"
        gone = LandedError(cause, "restore it, or correct the name")
        yield Check.from_error(None, "gone", Status.UNKNOWN, gone)
    progress = slot.location.state_dir / PROGRESS
    for key, error in progress_file.failed_steps(progress).items():
        failed = LandedError(
            f"the close's step {key} failed: {error.cause}", *error.remedies
        )
        if _is_required_by_the_open_close(slot, key):
            yield Check.from_error(None, "step", Status.FAIL, failed)
        else:
            yield warning("step", failed)
    for marker in markers:
        if marker.syntax_error:
            yield warning("claim", LandedError(marker.syntax_error, "correct it"))


def _is_required_by_the_open_close(slot: Slot, key: str) -> bool:
    """Return whether the open close has this failed step, and cannot do without it."""
    from landed.verify.receipts import demands

    record, progress = slot.record, slot.location.state_dir / PROGRESS
    if not record or key not in progress_file.failed_steps(progress, record.close):
        return False
    pinned = config.parse(record.config, "the open close's config")
    for name in record.scope:
        own = config.parse(record.own_configs.get(name, ""), f"the config of {name}")
        if any(
            each.key == key for each in demands.list_demands(slot, name, pinned, own)
        ):
            return True
    return False


def _any_covered_repo_has(slot: Slot, branch: str) -> bool:
    """Return whether some covered repo of the slot has a branch of this name."""
    return any(branch in member.repo.branches for member in slot.covered)


def _member_checks(
    slot: Slot,
    member: Member,
    claims: Sequence[Claim],
    named: list[Tip],
    branch: str | None,
    offline: bool,
    strict: bool,
) -> list[Check]:
    """Return all the checks of one repo. An error adds an `unknown` one.

    A repo outside `Covers:` gets only warnings, and only for what did not pass.
    `strict` adds the checks of receipts. The tip of `branch` is appended to `named`.
    """
    checks: list[Check] = []
    try:
        if not member.covered and _is_untouched(member.repo):
            return []
        if branch and branch in member.repo.branches:
            named.append(Tip(Role.OTHER, branch, member.repo.branches[branch]))
        with RepoState(slot, member, offline) as repo_state:
            checks.extend(RepoChecks(repo_state, claims, named, strict).checks())
    except Exception as error:
        checks.append(
            Check.from_error(
                member.name, "error", Status.UNKNOWN, as_landed_error(error)
            )
        )
    if member.covered:
        return checks
    return [
        _soften_uncovered_check(check)
        for check in checks
        if check.status is not Status.PASS and check.name != "offline"
    ]


def _is_untouched(repo: Repo) -> bool:
    """Return whether nothing has happened in the repo since it was cloned.

    Its remote then need not be asked.
    """
    refs = repo.refs.items()
    ours = {ref.id for name, ref in refs if not name.startswith("refs/remotes/")}
    if ours != {repo.head} or (repo.common_dir / "worktrees").is_dir():
        return False
    log = repo.reflog("HEAD")
    never_moved = {entry.commit for entry in log} == ours
    return never_moved and log[0].why.startswith("clone") and not repo.status()


def _soften_uncovered_check(check: Check) -> Check:
    """Return the check of a repo outside `Covers:` as a warning.

    Nobody has asked for its work to be published, so a failure first gets advice.
    """
    remedies = check.remedies
    if check.status is Status.FAIL:
        advice = f"for it to land with the slot, add {check.repo} to Covers in .slot"
        remedies = (Remedy(advice), *remedies)
    return check._replace(
        status=Status.WARN,
        detail=f"(outside Covers) {check.detail}",
        remedies=remedies,
        finding=None,
    )
