"""Every branch, worktree and slot under a folder, with its verdict."""

import os
from collections.abc import Iterator
from pathlib import Path

from . import cures, pins
from .audit_report import Audit, Branch, Checkout, Slot
from .claims import STAMP
from .documents import Documents
from .finding import Finding, Verdict
from .places import SLOT_FOLDERS, Place, existing, slot_file
from .problem import as_problem
from .repo import Repo, is_repo
from .site import Member, Site
from .survey import Role, Survey, Tip
from .threads import parallel
from .verifier import Tick, verify_path


def _discover(root: Path) -> tuple[list[Path], list[Path]]:
    """The repositories and the slots at or under root. We do not search inside a repository, except its slots."""
    repos, slots = [], []
    for folder, children, _ in os.walk(root):
        path = Path(folder)
        children[:] = sorted(child for child in children if not child.startswith(".") and child != "node_modules")
        if slot_file(path):
            slots.append(path)
        if is_repo(path):
            if path == root or not Repo(path).bare:
                repos.append(path)
            if not (path == root and any((root / name).is_dir() for name in SLOT_FOLDERS)):
                children.clear()
    return repos, slots


def audit(path: Path, offline: bool = False, remotes: bool = False, tick: Tick = lambda _: None) -> Audit:
    root = existing(path)
    repos, slots = _discover(root)
    if not repos and not slots:
        root = Place(root).root
        repos, slots = _discover(root)
    # Worktrees share their branches; the main checkout speaks for them if it is here.
    unique = {Repo(path).common_dir: path for path in sorted(repos, key=lambda path: not Repo(path).linked)}
    found = parallel(lambda path: _of_a_repo(path, offline, remotes, tick), sorted(unique.values()))
    branches = [row for rows, _ in found for row in rows]
    branches.sort(key=lambda row: (not row.false_stamp, not row.stranded, row.finding.ok))
    checkouts = sorted(
        (row for _, rows in found for row in rows), key=lambda row: (not row.uncommitted, row.finding.ok)
    )
    reports = [
        Slot(verify_path(slot, offline=offline, tick=tick), Place(slot).archived, not _discover(slot)[0])
        for slot in slots
    ]
    return Audit(root, branches, checkouts, sorted(reports, key=lambda slot: not slot.stranded))


def _of_a_repo(path: Path, offline: bool, remotes: bool, tick: Tick) -> tuple[list[Branch], list[Checkout]]:
    try:
        site = Site(path)
        member = site.member_at(path) or Member(path.name, Repo(path), True, None)
        with Survey(site, member, offline) as survey:
            rows, tips = [], _tips(survey, remotes)
            survey.expect([tip.commit for tip in tips], survey.deciding_hops)
            for tip in tips:
                tick(f"{path.name} {tip.name}")
                rows.append(_branch(survey, tip))
            return rows, list(_checkouts(survey))
    except Exception as error:
        return [Branch(path, None, Finding.unknown(as_problem(error)))], []


def _tips(survey: Survey, remotes: bool) -> list[Tip]:
    repo, base = survey.repo, survey.base
    # With nowhere further to go, the base is the target itself, and comparing it with itself says nothing.
    is_target = len(survey.destination.hops) == 1 and survey.original.common_dir == repo.common_dir
    tips = [Tip(Role.BASE if name == base else Role.BRANCH, name, commit) for name, commit in repo.branches.items()]
    for tree in repo.worktrees():
        if tree.head and not tree.branch:
            tips.append(Tip(Role.OTHER, f"HEAD of {tree.path}", tree.head))
    known = {tip.commit for tip in tips}
    tips += [Tip(Role.PIN, pin.ref, pin.commit) for pin in pins.of_repository(repo, "open") if pin.commit not in known]
    for name, commit in repo.under("refs/remotes/").items() if remotes else ():
        if name.partition("/")[2] not in ("HEAD", base):
            tips.append(Tip(Role.BRANCH, name, commit))
    return [tip for tip in tips if not (is_target and tip.role is Role.BASE)]


def _verdict(survey: Survey, tip: Tip) -> Finding:
    excuse = Documents(survey).excuse if survey.member.serves else None
    findings = [survey.prove(tip, hop.tip, excuse) for hop in survey.deciding_hops]
    return next((finding for finding in findings if not finding.ok), findings[-1])


def _branch(survey: Survey, tip: Tip) -> Branch:
    repo, finding = survey.repo, _verdict(survey, tip)
    if finding.exit_code != 1:
        return Branch(repo.path, tip.name, finding)
    rev = tip.name if tip.name in repo.branches else tip.commit
    finding = finding._replace(cure=cures.for_check(repo, rev, finding))
    subject = survey.store.commit(tip.commit).subject
    false_stamp = finding.verdict is Verdict.NOT_LANDED and subject.startswith(STAMP) and "superseded" not in subject
    given_up = pins.of_repository(repo, "abandoned")
    return Branch(repo.path, tip.name, finding, false_stamp, any(pin.commit == tip.commit for pin in given_up))


def _checkouts(survey: Survey) -> Iterator[Checkout]:
    for tree in survey.repo.worktrees():
        if tree.head and (tree.path / ".git").exists():
            role = Role.BASE if tree.branch == survey.base else Role.BRANCH if tree.branch else Role.OTHER
            with Survey(survey.site, survey.member._replace(repo=Repo(tree.path))) as there:
                finding = _verdict(survey, Tip(role, tree.branch or "HEAD", tree.head))
                yield Checkout(tree.path, tree.branch, finding, there.dirty(), there.repo.linked)
