"""Putting one repo's claims to the proof, and accounting for a branch that is gone."""

from collections.abc import Callable, Iterator, Sequence

from landed.verify.git import reflog
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.policy import Assessment, WorkState
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short
from landed.verify.records.claims import Claim, is_stamp, stamped_sha
from landed.verify.remedies import choices
from landed.verify.slot.slot import match
from landed.verify.support.remedy import Remedy, local
from landed.verify.support.threads import cached_property
from landed.verify.verification.report import Check, Status


class ClaimChecks:
    def __init__(
        self,
        repo_state: RepoState,
        claims: Sequence[Claim],
        ruling: Callable[[Tip], Assessment],
    ) -> None:
        self.repo_state = repo_state
        self.repo = repo_state.repo
        self.name = repo_state.member.name
        self._claims = claims
        self._ruling = ruling

    def checks(self) -> Iterator[Check]:
        if branch := self._gone_branch:
            yield from self._of_the_gone_branch(branch)
        for claim in self.own:
            if claim.sha:
                yield from self._of_a_claim(claim.source, claim.sha)

    @cached_property
    def own(self) -> list[Claim]:
        repo_state = self.repo_state
        claims = list(filter(self._is_about_this_repo, self._claims))
        if closed := self.repo.refs.get(f"refs/soredium/closed/{repo_state.branch}"):
            claims.append(Claim(self.name, closed.id, "refs/soredium/closed"))
        for tip in repo_state.branch_tips:
            has_commits = (
                tip.role is Role.BRANCH and repo_state.judge.fork(tip) != tip.commit
            )
            if has_commits and is_stamp(repo_state.store, tip.commit):
                subject = repo_state.store.commit(tip.commit).subject
                claims.append(Claim(self.name, stamped_sha(subject), "its stamp"))
        return list(dict.fromkeys(claims))

    def _is_about_this_repo(self, claim: Claim) -> bool:
        if claim.repo:
            return match(claim.repo, self.repo_state.slot.repos) == self.name
        return self._names_a_commit(claim)

    def _names_a_commit(self, claim: Claim) -> bool:
        return bool(claim.sha and self.repo_state.store.find(claim.sha))

    @property
    def _gone_branch(self) -> str | None:
        branch = self.repo_state.branch
        pinned = (pin.branch for pin in self.repo_state.pins)
        return None if branch in (*self.repo.branches, *pinned) else branch

    def _of_a_claim(self, source: str, sha: str) -> Iterator[Check]:
        """With the branch gone it is the thing to prove. Otherwise it can only warn."""
        said = f"{source} says that {short(sha)} landed"
        # Asking first, as the commit may be on the remote only.
        where = self.repo_state.destination.places[-1].where
        commit = self.repo_state.store.find(sha)
        if not commit:
            if not self._is_a_projects(sha):
                detail = f"{said}, but there is no such commit in {where}"
                yield self._false_claim(
                    Status.UNKNOWN, detail, Remedy("correct the claim")
                )
            return
        ruling = self._ruling(Tip(Role.OTHER, "", commit))
        if not ruling.passes:
            is_unknown = ruling.state is WorkState.UNKNOWN
            advice = Remedy("decide whether that commit is work that has to land")
            gather = choices.gather(self.repo_state, short(commit), commit)
            yield self._false_claim(
                Status.UNKNOWN if is_unknown else Status.FAIL,
                f"{said}, but: {_shortfall(ruling)}",
                *ruling.finding.remedies or [advice, gather],
            )
        elif self._gone_branch:
            yield Check(self.name, "claim", Status.PASS, f"{said}, and it did")

    def _false_claim(self, status: Status, detail: str, *remedies: Remedy) -> Check:
        if self._gone_branch:
            return Check(self.name, "claim", status, detail, remedies)
        advice = Remedy("correct the claim, or close again to have it rewritten")
        return Check(self.name, "claim", Status.WARN, detail, (advice,), harmless=True)

    def _is_a_projects(self, sha: str) -> bool:
        """A workspace's stamp can carry its project's commit, to be checked there."""
        for name in self.repo_state.member.serves or ():
            with Store(self.repo_state.slot.repos[name]) as store:
                if store.find(sha):
                    return True
        return False

    def _last_seen(self, branch: str) -> list[Oid]:
        """Where a deleted branch stood when HEAD last left it, or else was pushed."""
        log = self.repo.reflog("HEAD")
        left = reflog.left_at(log, branch)
        if not left:
            tracking = (f"refs/remotes/{name}/{branch}" for name in self.repo.remotes)
            return [self.repo.refs[ref].id for ref in tracking if ref in self.repo.refs]
        arrivals = (move for move in log if move.commit == left)
        made_here = any(
            m.made_the_commit or m.why.startswith("rebase") for m in arrivals
        )
        is_work = made_here or not self._ruling(Tip(Role.OTHER, "", left)).passes
        return [left] if is_work else []

    def _of_the_gone_branch(self, branch: str) -> Iterator[Check]:
        claimed = any(map(self._names_a_commit, self.own))
        seen = self._last_seen(branch)
        for commit in seen:
            tip = Tip(Role.OTHER, branch, commit)
            ruling = self._ruling(tip)
            if (claimed and ruling.passes) or self._was_dropped(tip):
                continue
            detail = f"{branch} is gone; it was last seen at {short(commit)}"
            if ruling.passes:
                detail += ", which has landed, but it may have moved since"
            else:
                detail += f": {_shortfall(ruling)}"
            status = Status.FAIL if claimed else Status.UNKNOWN
            make = self.repo.argv("branch", "--", branch, commit)
            remedy = local(f"make {branch} again, at {short(commit)}", make)
            yield Check(self.name, "gone", status, detail, (remedy,))
        if self.own and not seen and not any(claim.sha for claim in self.own):
            source = self.own[0].source
            detail = f"{branch} is gone, and {source} names no commit to prove"
            advice = Remedy(f"create {branch} again, at its last commit")
            yield Check(self.name, "gone", Status.UNKNOWN, detail, (advice,))

    def _was_dropped(self, tip: Tip) -> bool:
        return bool(self.repo_state.judge.copies.dropped([tip]))


def _shortfall(ruling: Assessment) -> str:
    if ruling.landed_on:
        return f"it landed only on {ruling.landed_on}"
    return ruling.finding.describe()
