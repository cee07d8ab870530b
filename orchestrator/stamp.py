"""The `stamp` step: say, where work-end's readers look, what the gate has just proved."""

import os
import re

from ..verify.claims import MARKER, STAMP, read_marker
from ..verify.git import Oid
from ..verify.repo import HEADS
from ..verify.survey import Role, Survey, Tip
from . import files, pinning
from .run import Run

MARKER_VERSION = 1


def _worked_tips(survey: Survey) -> list[Tip]:
    return [tip for tip in survey.tips if survey.start_of(tip)] or survey.tips


def _landing(survey: Survey) -> Oid | None:
    finding = survey.prove(_worked_tips(survey)[0], survey.destination.hops[-1].tip)
    return (finding.landing or finding.target) if survey.accepts(finding) else None


def _to_stamp(survey: Survey) -> Tip | None:
    tip = next((tip for tip in survey.branch_tips if tip.role is Role.BRANCH), None)
    return tip if tip and survey.start_of(tip) and survey.has_landed(tip) and not survey.is_stamped(tip) else None


def _claims(run: Run) -> dict[str, str]:
    return {c.repo: c.sha for c in read_marker(run.site.root / MARKER).claims if c.repo and c.sha}


def is_done(run: Run, name: str) -> bool:
    survey = run.survey(name)
    landing = _landing(survey)
    return not _to_stamp(survey) and (not run.site.slot or not landing or _claims(run).get(name) == landing)


def stamp(run: Run, name: str) -> None:
    survey = run.survey(name)
    landing = _landing(survey)
    if tip := _to_stamp(survey):
        issue = re.match(r"issue-(\d+)-", tip.name)
        subject = f"{STAMP} — landed as {landing} on {survey.base}" + (f"  Refs #{issue[1]}" if issue else "")
        # By plumbing, so that nothing staged can ride along and the branch need not be checked out.
        sign = ["-S"] if survey.repo.git("config", "--type=bool", "commit.gpgsign", ok=(0, 1)) == "true" else []
        commit = survey.repo.git(
            "commit-tree", *sign, "-p", tip.commit, f"{tip.commit}^{{tree}}", stdin=os.fsencode(subject + "\n")
        )
        survey.repo.git("update-ref", "-m", "landed: stamp", HEADS + tip.name, commit, tip.commit)
        run.forget(name)
        pinning.follow(run, name)
    if run.site.slot and landing:
        shas = ",".join(f"{repo}:{sha}" for repo, sha in {**_claims(run), name: landing}.items())
        issues = ",".join(dict.fromkeys(cover.issue for cover in run.site.covers if cover.issue))
        text = f"format={MARKER_VERSION}\nlanded_shas={shas}\nissues={issues}\nbranch={run.site.branch or ''}\n"
        files.replace(run.site.root / MARKER, os.fsencode(text))
