"""`landed where`: which long-lived branches have this work, and since which release?"""

import re
from collections.abc import Callable, Mapping, Sequence, Set
from pathlib import Path
from typing import NamedTuple

from landed.verify.git.message import Message
from landed.verify.git.run import Oid, encode_lines
from landed.verify.git.store import Store
from landed.verify.judge.ranges import WorkNames
from landed.verify.judge.revisions import Revisions
from landed.verify.judge.tips import Role, Tip
from landed.verify.judge.untouched import quick_no
from landed.verify.proof.finding import Finding, Verdict, short_id
from landed.verify.releases.numbered_landings import landing_in_place_of
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError, as_landed_error

# Such a tag marks where work on a version began, as `2.0.0.dev0` does.
_DEVELOPMENT_TAG = re.compile(r"(?i)\d[._+-]?(dev(el)?|snapshot)([._-]?\d+)?$")
_MONTH = 30 * 86_400  # seconds


class BranchResult(NamedTuple):
    """Whether one long-lived branch has the work, and which release had it first."""

    branch: str
    finding: Finding
    released_in: str | None  # the first tag in which the work is proved
    has_last_commit: bool = False  # it lacks the work, but has what `COMMIT^!` names


class WhereResult(NamedTuple):
    """The answer of `where`: a finding for each long-lived branch, or else an error."""

    commit: Oid | None
    branches: list[BranchResult]  # the base first, then the newest version first
    error: LandedError | None = None
    notes: Sequence[str] = ()
    not_asked: Sequence[str] = ()  # the branches that are not long-lived

    @property
    def exit_code(self) -> int:
        """Return 3 if anything is unknown, 0 if some branch has the work, or else 1."""
        codes = {branch.finding.exit_code for branch in self.branches}
        return 3 if self.error or 3 in codes else min(codes)


def where(path: Path, rev: str, show: Callable[[str], None]) -> WhereResult:
    """Prove the work against each long-lived branch, and find its first release there.

    `show` is given each branch's name before its proof. An error is returned, and never
    raised.
    """
    try:
        with Revisions(path, into=None) as revisions:
            names, works, findings = WorkNames(revisions), {}, {}
            notes = []
            if landing := landing_in_place_of(revisions, names, rev):
                notes.append(
                    f"{rev} has no ref, so that was about {short_id(landing)}, "
                    "whose message has its number"
                )
                rev = f"{landing}^!"
            work = names.resolve(rev)
            with_last_commit = set()
            for branch, tip in _long_lived_tips(revisions).items():
                show(branch)
                its_work = works[branch] = names.resolve(rev, tip)
                finding = findings[branch] = _prove(revisions, its_work, tip)
                may_differ = finding.exit_code == 1 and not names.is_pull_request(rev)
                if may_differ and _has_last_commit(revisions, its_work, finding):
                    with_last_commit.add(branch)
            releases = _first_releases(revisions, works, findings)
            branches = [
                BranchResult(
                    branch, finding, releases.get(branch), branch in with_last_commit
                )
                for branch, finding in findings.items()
            ]
            others = revisions.state.destination.branches.keys() - findings.keys()
            not_asked = sorted(others - {work.name}, key=_version_key)
            return WhereResult(work.commit, branches, None, notes, not_asked)
    except Exception as error:
        return WhereResult(None, [], as_landed_error(error))


def _prove(revisions: Revisions, work: Tip, target: Oid) -> Finding:
    """Return the work's finding against the tip of one branch."""
    is_exempt = revisions.state.files.is_state_change
    if not work.since:
        no = quick_no(revisions.store, work.commit, target, is_exempt)
        if no is not None:
            return no
    return revisions.prover.prove(work, target)


def _has_last_commit(revisions: Revisions, work: Tip, no: Finding) -> bool:
    """Return whether the branch that lacks this work has its last commit's change.

    It is False, with no proof, for a range or a single commit, and if the branch's tip
    is more than 30 days older than that commit.
    """
    assert no.target
    parent = revisions.first_parent(work.commit)
    if work.since or not parent or parent == no.base:
        return False
    written = Message.read(revisions.store, work.commit).written
    if Message.read(revisions.store, no.target).committed < written - _MONTH:
        return False  # the branch had ended by then, and only a hint depends on this
    last = Tip(Role.BRANCH, "", work.commit, parent)
    (finding,) = revisions.prover.prove_all([last], no.target, explain=False)
    return finding.verdict is Verdict.LANDED


def _version_key(name: str) -> list[str]:
    """Return a key by which names sort as versions, so that 1.10 comes after 1.9."""
    return [part.zfill(20) for part in re.split(r"(\d+)", name)]


def _long_lived_tips(revisions: Revisions) -> dict[str, Oid]:
    """Return each long-lived branch's tip: the base, then the newest version first."""
    base_tip = revisions.target.commit
    destination = revisions.state.destination
    names = sorted(destination.long_lived_branches, key=_version_key, reverse=True)
    tips = destination.long_lived_tips(revisions.store, names)
    return {destination.base: base_tip, **tips}


def _first_releases(
    revisions: Revisions, works: Mapping[str, Tip], findings: Mapping[str, Finding]
) -> dict[str, str | None]:
    """Map each branch that has the work to the first tag that has it, or to None."""
    yeses = {
        branch: finding
        for branch, finding in findings.items()
        if finding.verdict is Verdict.LANDED and finding.landing
    }
    if not yeses:
        return {}
    remote = revisions.remote or Remote(revisions.state.original, ".")
    tags = _fetch_tags(revisions.store, remote)
    return {
        branch: _first_tag(revisions, tags, works[branch], yes)
        for branch, yes in yeses.items()
    }


def _fetch_tags(store: Store, remote: Remote) -> dict[Oid, str]:
    """Fetch the remote's tags with all their history, and return their names by commit.

    Of several on one commit, the lowest version is kept. A tag that was never pushed
    released nothing, and nor did one that marks the start of development.
    """
    commits = {
        name: commit
        for name, commit in remote.tags().items()
        if not _DEVELOPMENT_TAG.search(name)
    }
    refs = {f"refs/tags/{name}": commit for name, commit in commits.items()}
    remote.fetch_missing(store, refs)
    while store.deepen():
        pass
    names = sorted(commits, key=_version_key, reverse=True)
    return {commits[name]: name for name in names}


def _first_tag(
    revisions: Revisions, tags: Mapping[Oid, str], work: Tip, yes: Finding
) -> str | None:
    """Return the earliest tag that has the work which `yes` found, or else None.

    Each takes a proof, as the work may have been reverted when the tag was made.
    """
    if not tags:
        return None
    for commit in _tags_worth_a_proof(revisions.store, tags.keys(), yes):
        (finding,) = revisions.prover.prove_all([work], commit, explain=False)
        if finding.verdict is Verdict.LANDED:
            return tags[commit]
    return None


def _tags_worth_a_proof(store: Store, tagged: Set[Oid], yes: Finding) -> list[Oid]:
    """List the tagged commits that may have released the work, oldest first.

    Those are the landing, its descendants, and the commits that merges have brought to
    the branch since the work began. A fix is often released from a maintenance branch,
    and only then merged.
    """
    landing, branch_tip = yes.landing, yes.target
    assert landing and branch_tip

    def walk(*flags: str, revisions: Sequence[str]) -> list[Oid]:
        """Return what `git rev-list` lists for these revisions."""
        asked = encode_lines(revisions)
        return store.git("rev-list", *flags, "--stdin", stdin=asked).split()

    start = yes.base if yes.base != yes.commit else None
    start = start or store.first_parent(landing)
    too_old = [f"^{start}"] if start else []
    descendants = walk("--ancestry-path", revisions=[*tagged, f"^{landing}"])
    on_the_branch = walk(revisions=[branch_tip, *too_old])
    first_parents = walk("--first-parent", revisions=[branch_tip, *too_old])
    merged_in = set(on_the_branch).difference(first_parents)
    candidates = tagged & {landing, *descendants, *merged_in}
    if not candidates:
        return []
    oldest_first = walk("--date-order", "--reverse", revisions=sorted(candidates))
    return [commit for commit in oldest_first if commit in candidates]
