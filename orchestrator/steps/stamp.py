"""The `stamp` step: say, where work-end's readers look, what the gate has proved."""

import os
import re

from landed.orchestrator.state import files, pinning
from landed.orchestrator.state.run import Run
from landed.orchestrator.steps import plumbing
from landed.verify.git.repo import HEADS
from landed.verify.git.run import Oid
from landed.verify.judge.repo_state import RepoState, Role, Tip
from landed.verify.proof.finding import Finding
from landed.verify.slot.claims import MARKER, STAMP, read_marker

MARKER_VERSION = 1


def proof_of_landing(repo_state: RepoState) -> Finding | None:
    """The finding for the repo's work at the last hop, if that passes."""
    tips = [tip for tip in repo_state.tips if repo_state.start_of(tip)]
    for tip in tips or repo_state.tips:
        finding = repo_state.prove(tip, repo_state.destination.hops[-1].tip)
        return finding if repo_state.accepts(finding) else None
    return None


def _landing(repo_state: RepoState) -> Oid | None:
    finding = proof_of_landing(repo_state)
    return None if finding is None else finding.landing or finding.target


def _to_stamp(repo_state: RepoState) -> Tip | None:
    for tip in repo_state.branch_tips:
        is_worked_branch = tip.role is Role.BRANCH and repo_state.start_of(tip)
        if is_worked_branch and repo_state.has_landed(tip):
            return None if repo_state.is_stamped(tip) else tip
    return None


def _claims(run: Run) -> dict[str, str]:
    claims = read_marker(run.slot.root / MARKER).claims
    return {claim.repo: claim.sha for claim in claims if claim.repo and claim.sha}


def is_done(run: Run, name: str) -> bool:
    repo_state = run.repo_state(name)
    landing = _landing(repo_state)
    lacks_a_claim = run.slot.file and landing and _claims(run).get(name) != landing
    return not _to_stamp(repo_state) and not lacks_a_claim


def stamp(run: Run, name: str) -> None:
    repo_state = run.repo_state(name)
    landing = _landing(repo_state)
    if tip := _to_stamp(repo_state):
        _commit_stamp(repo_state, tip, landing)
        run.forget(name)
        pinning.follow(run, name)
    if run.slot.file and landing:
        _write_marker(run, {**_claims(run), name: landing})


def _commit_stamp(repo_state: RepoState, tip: Tip, landing: Oid | None) -> None:
    """By plumbing, so that nothing staged rides along and no checkout is needed."""
    repo = repo_state.repo
    subject = f"{STAMP} — landed as {landing} on {repo_state.base}"
    if issue := re.match(r"issue-(\d+)-", tip.name):
        subject += f"  Refs #{issue[1]}"
    tree = repo_state.store.commit(tip.commit).tree
    commit = plumbing.commit_tree(repo.git, tree, [tip.commit], f"{subject}\n")
    repo.git("update-ref", "-m", "landed: stamp", HEADS + tip.name, commit, tip.commit)


def _write_marker(run: Run, landings: dict[str, Oid]) -> None:
    issues = dict.fromkeys(cover.issue for cover in run.slot.covers if cover.issue)
    fields = {
        "format": MARKER_VERSION,
        "landed_shas": ",".join(f"{repo}:{sha}" for repo, sha in landings.items()),
        "issues": ",".join(issues),
        "branch": run.slot.branch or "",
    }
    text = "".join(f"{key}={value}\n" for key, value in fields.items())
    files.replace(run.slot.root / MARKER, os.fsencode(text))
