"""The `stamp` step: say, where work-end's readers look, what the gate has proved."""

import os
import re

from landed.orchestrator.state import files
from landed.orchestrator.state.stored import Close
from landed.orchestrator.state.untested import landing_of
from landed.orchestrator.steps import commits
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.records.claims import MARKER, STAMP, is_stamp, read_marker
from landed.verify.support.text import escape

MARKER_VERSION = 1


def _landing(repo_state: RepoState) -> Oid | None:
    finding = landing_of(repo_state)
    return None if finding is None else finding.landing or finding.target


def _to_stamp(repo_state: RepoState) -> Tip | None:
    for tip in repo_state.branch_tips:
        is_worked_branch = tip.role is Role.BRANCH and repo_state.judge.start_of(tip)
        if is_worked_branch and repo_state.judge.has_landed(tip):
            return None if is_stamp(repo_state.store, tip.commit) else tip
    return None


def _claims(close: Close) -> dict[str, str]:
    claims = read_marker(close.slot.root / MARKER).claims
    return {claim.repo: claim.sha for claim in claims if claim.repo and claim.sha}


def is_done(close: Close, repo_state: RepoState) -> bool:
    return not _to_stamp(repo_state) and not _lacks_claim(close, repo_state)


def _lacks_claim(close: Close, repo_state: RepoState) -> bool:
    landing = _landing(repo_state) if close.slot.file else None
    return landing is not None and _claims(close).get(repo_state.member.name) != landing


def stamp(close: Close, repo_state: RepoState) -> None:
    name = repo_state.member.name
    landing = _landing(repo_state)
    if tip := _to_stamp(repo_state):
        _commit_stamp(repo_state, tip, landing)
    if landing and _lacks_claim(close, repo_state):
        _write_marker(close, {**_claims(close), name: landing})


def _commit_stamp(repo_state: RepoState, tip: Tip, landing: Oid | None) -> None:
    """By plumbing, so that nothing staged rides along and no checkout is needed."""
    repo = repo_state.repo
    subject = f"{STAMP} — landed as {landing} on {repo_state.base}"
    if issue := re.match(r"issue-(\d+)-", tip.name):
        subject += f"  Refs #{issue[1]}"
    tree = repo_state.store.commit(tip.commit).tree
    commit = commits.commit_tree(repo.git, tree, [tip.commit], f"{subject}\n")
    repo.git("update-ref", "-m", "landed: stamp", HEADS + tip.name, commit, tip.commit)


def _write_marker(close: Close, landings: dict[str, Oid]) -> None:
    issues = dict.fromkeys(cover.issue for cover in close.slot.covers if cover.issue)
    fields = {
        "format": MARKER_VERSION,
        "landed_shas": ",".join(f"{repo}:{sha}" for repo, sha in landings.items()),
        "issues": ",".join(issues),
        "branch": escape(close.slot.branch or ""),
    }
    text = "".join(f"{key}={value}\n" for key, value in fields.items())
    files.replace(close.slot.root / MARKER, os.fsencode(text))
