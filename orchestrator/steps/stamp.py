"""The `stamp` step: say, where work-end's readers look, what the gate has proved.

They look for an empty commit on the branch, and a claim in the slot's `.landed` file.
"""

import os
import re
from pathlib import Path

from landed.orchestrator.state import files
from landed.orchestrator.state.stored import Close
from landed.orchestrator.state.untested import landed_finding
from landed.orchestrator.steps import commits
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.records.claims import MARKER, STAMP, is_stamp, read_marker
from landed.verify.slot.slot import Slot
from landed.verify.support.text import escape

MARKER_VERSION = 1


def _landing_commit(repo_state: RepoState) -> Oid | None:
    """Return the base's commit with which the work landed, or None if it has not.

    If no single commit is known, that is the tip of the base.
    """
    finding = landed_finding(repo_state)
    if finding is None:
        return None
    return finding.landing or finding.target


def _branch_to_stamp(repo_state: RepoState) -> Tip | None:
    """Return the work's branch if it has landed and has no stamp, and else None."""
    for tip in repo_state.branch_tips:
        is_worked_branch = tip.role is Role.BRANCH and repo_state.judge.work_start(tip)
        if is_worked_branch and repo_state.judge.has_landed(tip):
            return None if is_stamp(repo_state.store, tip.commit) else tip
    return None


def _read_claims(slot_root: Path) -> dict[str, str]:
    """Map each repo in the slot's `.landed` file to the commit claimed for it."""
    claims = read_marker(slot_root / MARKER).claims
    return {claim.repo: claim.sha for claim in claims if claim.repo and claim.sha}


def is_done(close: Close, repo_state: RepoState) -> bool:
    """Return False if landed work still lacks its stamp or its claim in `.landed`.

    It is True otherwise, and so also for work that has not landed.
    """
    return not _branch_to_stamp(repo_state) and not _lacks_claim(close.slot, repo_state)


def _lacks_claim(slot: Slot, repo_state: RepoState) -> bool:
    """Return whether the work has landed as a commit that `.landed` does not name.

    Outside a slot there is no such file, and nothing is lacking.
    """
    if not slot.file:
        return False
    landing = _landing_commit(repo_state)
    if landing is None:
        return False
    return _read_claims(slot.root).get(repo_state.member.name) != landing


def stamp(close: Close, repo_state: RepoState) -> None:
    """Commit a stamp on the landed branch, and claim its landing in `.landed`."""
    name = repo_state.member.name
    landing = _landing_commit(repo_state)
    if tip := _branch_to_stamp(repo_state):
        _commit_stamp(repo_state, tip, landing)
    if landing and _lacks_claim(close.slot, repo_state):
        _write_marker(close.slot, {**_read_claims(close.slot.root), name: landing})


def _commit_stamp(repo_state: RepoState, tip: Tip, landing: Oid | None) -> None:
    """Put an empty commit on the branch, whose subject says where its work landed.

    Plumbing makes it, so that nothing staged rides along and no checkout is needed.
    """
    repo = repo_state.repo
    subject = f"{STAMP} — landed as {landing} on {repo_state.base}"
    if issue := re.match(r"issue-(\d+)-", tip.name):
        subject += f"  Refs #{issue[1]}"
    tree = repo_state.store.commit(tip.commit).tree
    commit = commits.commit_tree(repo.git, tree, [tip.commit], f"{subject}\n")
    repo.git("update-ref", "-m", "landed: stamp", HEADS + tip.name, commit, tip.commit)


def _write_marker(slot: Slot, landings: dict[str, Oid]) -> None:
    """Write the slot's `.landed` file, with the commit that each repo landed as."""
    issues = dict.fromkeys(cover.issue for cover in slot.covers if cover.issue)
    fields = {
        "format": MARKER_VERSION,
        "landed_shas": ",".join(f"{repo}:{sha}" for repo, sha in landings.items()),
        "issues": ",".join(issues),
        "branch": escape(slot.branch or ""),
    }
    text = "".join(f"{key}={value}\n" for key, value in fields.items())
    files.replace(slot.root / MARKER, os.fsencode(text))
