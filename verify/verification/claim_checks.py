"""Putting one repo's claims to the proof, and accounting for a branch that is gone.

A claim is the word of a `.landed` file, a stamp or a ref that some commit has landed.
"""

from collections.abc import Callable, Iterator, Sequence

from landed.verify.git import reflog
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.policy import Assessment, WorkState
from landed.verify.judge.repo_state import RepoState
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import short_id
from landed.verify.records.claims import Claim, is_stamp, stamped_sha
from landed.verify.remedies import choices
from landed.verify.slot.slot import match_name
from landed.verify.support.remedy import Remedy, local
from landed.verify.support.threads import cached_property
from landed.verify.verification.report import Check, Status


class ClaimChecks:
    """Makes the checks of one repo's claims. `claims` are those of the whole slot."""

    def __init__(
        self,
        repo_state: RepoState,
        claims: Sequence[Claim],
        assess: Callable[[Tip], Assessment],
    ) -> None:
        self._state = repo_state
        self._repo = repo_state.repo
        self._store = repo_state.store
        self._name = repo_state.member.name
        self._claims = claims
        self._assess = assess

    def checks(self) -> Iterator[Check]:
        """Yield the checks of the work's branch if it is gone, and of each claim."""
        if branch := self._gone_branch:
            yield from self._gone_branch_checks(branch)
        for claim in self.own_claims:
            if claim.sha and (check := self._check_claim(claim.source, claim.sha)):
                yield check

    @cached_property
    def own_claims(self) -> list[Claim]:
        """List the claims about this repo, from the slot, a closed ref or a stamp."""
        state, store = self._state, self._store
        claims = list(filter(self._is_about_this_repo, self._claims))
        if closed := self._repo.refs.get(f"refs/soredium/closed/{state.branch}"):
            claims.append(Claim(self._name, closed.id, "refs/soredium/closed"))
        for tip in state.branch_tips:
            has_commits = (
                tip.role is Role.BRANCH and state.judge.fork_point(tip) != tip.commit
            )
            if has_commits and is_stamp(store, tip.commit):
                subject = store.commit(tip.commit).subject
                claims.append(Claim(self._name, stamped_sha(subject), "its stamp"))
        return list(dict.fromkeys(claims))

    def _is_about_this_repo(self, claim: Claim) -> bool:
        """Return whether the claim names this repo, or else only a commit of it."""
        if claim.repo:
            return match_name(claim.repo, self._state.slot.repos) == self._name
        return self._names_a_commit(claim)

    def _names_a_commit(self, claim: Claim) -> bool:
        """Return whether the claim names a commit that this repo's store has."""
        return bool(claim.sha and self._store.find_commit(claim.sha))

    @property
    def _gone_branch(self) -> str | None:
        """Return the name of the work's branch if it neither exists nor is pinned."""
        branch = self._state.branch
        pinned = [pin.branch for pin in self._state.pins]
        return None if branch in self._repo.branches or branch in pinned else branch

    def _check_claim(self, source: str, sha: str) -> Check | None:
        """Return a check of the claim that `sha` landed, or None with nothing to say.

        With the branch gone, the claim is the thing to prove. Otherwise it can only
        warn, and nothing is said of a true one.
        """
        said = f"{source} says that {short_id(sha)} landed"
        # The destination is read first, as the commit may be on the remote only.
        where = self._state.destination.places[-1].where
        commit = self._store.find_commit(sha)
        if not commit:
            if self._is_commit_of_a_served_project(sha):
                return None
            detail = f"{said}, but there is no such commit in {where}"
            advice = Remedy("correct the claim")
            return self._false_claim_check(Status.UNKNOWN, detail, [advice])
        assessment = self._assess(Tip(Role.OTHER, "", commit))
        if not assessment.passes:
            is_unknown = assessment.state is WorkState.UNKNOWN
            advice = Remedy("decide whether that commit is work that has to land")
            gather = choices.merge_stray_commit_remedy(
                self._state, short_id(commit), commit
            )
            return self._false_claim_check(
                Status.UNKNOWN if is_unknown else Status.FAIL,
                f"{said}, but: {_describe_failure(assessment)}",
                assessment.finding.remedies or [advice, gather],
            )
        if self._gone_branch:
            return Check(self._name, "claim", Status.PASS, f"{said}, and it did")
        return None

    def _false_claim_check(
        self, status: Status, detail: str, remedies: Sequence[Remedy]
    ) -> Check:
        """Return the check of a claim that was not proved.

        It has this status if the branch is gone, and is otherwise a harmless warning.
        """
        if self._gone_branch:
            return Check(self._name, "claim", status, detail, tuple(remedies))
        advice = Remedy("correct the claim, or close again to have it rewritten")
        return Check(self._name, "claim", Status.WARN, detail, (advice,), harmless=True)

    def _is_commit_of_a_served_project(self, sha: str) -> bool:
        """Return whether this repo is a workspace, and one of its projects has `sha`.

        A workspace's stamp can carry its project's commit, to be checked there.
        """
        for name in self._state.member.serves or ():
            with Store(self._state.slot.repos[name]) as store:
                if store.find_commit(sha):
                    return True
        return False

    def _last_seen_commits(self, branch: str) -> list[Oid]:
        """List where a deleted branch stood when HEAD last left it, or else was pushed.

        The list is empty if HEAD left it at a landed commit that was not made here.
        """
        repo = self._repo
        log = repo.reflog("HEAD")
        left = reflog.tip_when_left(log, branch)
        if not left:
            tracking = (f"refs/remotes/{name}/{branch}" for name in repo.remotes)
            return [repo.refs[ref].id for ref in tracking if ref in repo.refs]
        was_made_here = any(
            entry.made_the_commit or entry.why.startswith("rebase")
            for entry in log
            if entry.commit == left
        )
        is_work = was_made_here or not self._assess(Tip(Role.OTHER, "", left)).passes
        return [left] if is_work else []

    def _gone_branch_checks(self, branch: str) -> Iterator[Check]:
        """Yield a failure or an unknown wherever a deleted branch may have had work.

        Nothing is said if it was given up, or has landed and a claim names a commit.
        """
        claims = self.own_claims
        is_claimed = any(map(self._names_a_commit, claims))
        seen = self._last_seen_commits(branch)
        for commit in seen:
            tip = Tip(Role.OTHER, branch, commit)
            assessment = self._assess(tip)
            if is_claimed and assessment.passes:
                continue
            if self._state.judge.copies.dropped_tips([tip]):
                continue
            detail = f"{branch} is gone; it was last seen at {short_id(commit)}"
            if assessment.passes:
                detail += ", which has landed, but it may have moved since"
            else:
                detail += f": {_describe_failure(assessment)}"
            status = Status.FAIL if is_claimed else Status.UNKNOWN
            create = self._repo.argv("branch", "--", branch, commit)
            remedy = local(f"make {branch} again, at {short_id(commit)}", create)
            yield Check(self._name, "gone", status, detail, (remedy,))
        if claims and not seen and not any(claim.sha for claim in claims):
            detail = (
                f"{branch} is gone, and {claims[0].source} names no commit to prove"
            )
            advice = Remedy(f"create {branch} again, at its last commit")
            yield Check(self._name, "gone", Status.UNKNOWN, detail, (advice,))


def _describe_failure(assessment: Assessment) -> str:
    """Return a phrase that says why the assessed work does not pass."""
    if assessment.landed_on:
        return f"it landed only on {assessment.landed_on}"
    return assessment.finding.describe()
