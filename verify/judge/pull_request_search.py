"""The search for a review that carried work which did not land as it is."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from landed.verify.destination.destination import Destination
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.message import Message
from landed.verify.git.net_change import IsExempt
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.pull_request_hints import Hint, hints
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict, short
from landed.verify.proof.pull_requests import Head, through_pull_requests
from landed.verify.remote.forges import pull_request_number, pull_request_refs
from landed.verify.remote.pull_request_heads import LocalPullRequestRefs, RemoteRefs
from landed.verify.remote.remote import Remote
from landed.verify.support.cores import on_every_core
from landed.verify.support.errors import LandedError, as_landed_error

# Review refs that are here, and are tried although no commit names them. Each costs
# two proofs, and stacked requests make many that have the work's commits.
_UNNAMED = 8


class _Work(NamedTuple):
    """A no that may yet be a yes, with what is known of where to look."""

    branch: str | None
    direct: Finding
    own: dict[Oid, Message]
    hints: list[Hint]
    local: list[Head]

    @property
    def numbers(self) -> list[int]:
        named = (hint.number for hint in self.hints)
        here = filter(None, (pull_request_number(head.ref) for head in self.local))
        return list(dict.fromkeys([*named, *here]))


class PullRequestSearch:
    def __init__(self, store: Store, repo: Repo, destination: Destination) -> None:
        original, source = destination.original, destination.source
        self._store = store
        self._repo = repo
        self._destination = destination
        self._repos = list({r.common_dir: r for r in (original, repo)}.values())
        self._is_forge = not source and original.bare
        self._remote = source and RemoteRefs(store, source, bool(destination.branches))
        self._forks: dict[Remote, RemoteRefs] = {}
        self._local = LocalPullRequestRefs(store, self._repos)
        self._answers: dict[object, Finding] = {}  # by all that they depend on

    def reconsider(
        self,
        line: FirstParentHistory,
        noes: Mapping[Tip, Finding],
        is_exempt: IsExempt | None,
        inherited_by: Callable[[Tip], Callable[[Oid], bool]],
    ) -> dict[Tip, Finding]:
        """Given findings of `not_landed`, the final ones.

        Each remote is asked at most one question, and only if a no remains.
        """
        keys = {tip: (tip, is_exempt, direct) for tip, direct in noes.items()}
        known = self._answers
        answers = {tip: known[key] for tip, key in keys.items() if key in known}

        def through(tip: Tip, work: _Work, heads: list[Head]) -> Finding:
            heads = self._worth_proving(line, work, heads)
            scope = (is_exempt, bool(tip.since), inherited_by(tip))
            return through_pull_requests(line, work.direct, heads, *scope)

        def here(tip: Tip) -> tuple[Finding, _Work | None]:
            try:
                branch = self._branch_of(tip)
                work = self._look_around(line, branch, noes[tip], is_exempt)
                return through(tip, work, work.local), work
            except Exception as error:
                return unsearched(noes[tip], as_landed_error(error)), None

        def with_the_fetched(tip: Tip) -> Finding:
            answer, work = answers[tip], unsettled[tip]
            try:
                if fetched := self._fetched(work):
                    answer = through(tip, work, fetched + work.local)
                if answer.verdict is Verdict.NOT_LANDED and not answer.via:
                    answer = _noted(answer, *self._gaps(work))
                return answer
            except Exception as error:
                return unsearched(answer, as_landed_error(error))

        new = [tip for tip in noes if tip not in answers]
        alone = not self._store.is_whole
        found = dict(zip(new, on_every_core(here, new, alone=alone), strict=True))
        answers |= {tip: answer for tip, (answer, _) in found.items()}
        unsettled = {
            t: work for t, (answer, work) in found.items() if work and not answer
        }
        self._ask(list(unsettled.values()))
        final = on_every_core(with_the_fetched, list(unsettled), alone=alone)
        answers.update(zip(unsettled, final, strict=True))
        known |= {keys[tip]: answer for tip, answer in answers.items()}
        return answers

    def _branch_of(self, tip: Tip) -> str | None:
        is_a_branch = tip.role is not Role.OTHER or tip.is_branch_of(self._repo)
        return tip.name if is_a_branch and tip.role is not Role.BASE else None

    def heads_that_may_hold(self, numbers: Mapping[Oid, Sequence[int]]) -> list[Oid]:
        """Of the remote's reviews, given the requests that each commit may be from.

        A copy of a review ref is only a claim, except in the forge's own repository.
        """
        dates = {oid: Message.of(self._store, oid).committed for oid in numbers}
        copies = [head for each in dates.items() for head in self._local.having(*each)]
        if self._is_forge:
            return [head.commit for head in copies]
        if not self._remote or self._destination.offline:
            return []
        likely = [
            *chain(*numbers.values()),
            *(pull_request_number(h.ref) for h in copies),
        ]
        self._remote.ask(
            ref for each in likely if each for ref in pull_request_refs(each)
        )
        return [
            oid for ref, oid in self._remote.refs.items() if pull_request_number(ref)
        ]

    def _look_around(
        self,
        line: FirstParentHistory,
        branch: str | None,
        direct: Finding,
        is_exempt: IsExempt | None,
    ) -> _Work:
        store, tip = self._store, direct.commit
        assert tip
        if not (direct.base and (self._remote or self._local.by_number)):
            return _Work(branch, direct, {}, [], self._tracking_refs(branch))
        divergence = line.divergence(tip)
        commits = divergence.own
        if direct.base not in divergence.bases:  # a range, or work that was merged
            commits = store.commits(tip, [direct.base])
        own = {commit: Message.of(store, commit) for commit in commits}
        changes = [
            change
            for change in store.diff(direct.base, tip)
            if not (is_exempt and is_exempt(change))
        ]
        floor = line.floor(divergence.bases)
        named = hints(line, changes, list(own.values()), floor)

        local = self._local.numbered(hint.number for hint in named)
        for commit in commits[:1]:
            local += self._local.having(commit, own[commit].committed)[:_UNNAMED]
        if len(self._local.by_number) <= _UNNAMED:
            local += self._local.numbered(self._local.by_number)
        return _Work(branch, direct, own, named, local + self._tracking_refs(branch))

    def _tracking_refs(self, branch: str | None) -> list[Head]:
        return [
            Head(ref, repo.refs[ref].id)
            for repo in self._repos
            for remote in repo.remotes
            if branch and (ref := f"refs/remotes/{remote}/{branch}") in repo.refs
        ]

    def _forks_of(self, branch: str | None) -> list[RemoteRefs]:
        if not (branch and self._remote):
            return []
        return [
            self._forks.setdefault(place, RemoteRefs(self._store, place, False))
            for place in self._destination.other_places(self._repo, branch)
        ]

    def _wanted(self, work: _Work) -> dict[RemoteRefs, list[str]]:
        if not self._remote:
            return {}
        refs = [ref for number in work.numbers for ref in pull_request_refs(number)]
        if work.branch and self._may_have_moved(work.branch, work.direct.commit):
            refs.append(HEADS + work.branch)
        on_forks = {f: [f"{HEADS}{work.branch}"] for f in self._forks_of(work.branch)}
        return {self._remote: refs, **on_forks}

    def _may_have_moved(self, branch: str, tip: Oid | None) -> bool:
        known = self._destination.branches
        return not known or known.get(branch, tip) != tip

    def _ask(self, works: Sequence[_Work]) -> None:
        questions: dict[RemoteRefs, list[str]] = defaultdict(list)
        for work in () if self._destination.offline else works:
            for remote, refs in self._wanted(work).items():
                questions[remote] += refs
        for remote, refs in questions.items():
            remote.ask(refs)

    def _fetched(self, work: _Work) -> list[Head]:
        wanted = self._wanted(work).items()
        return [head for remote, refs in wanted for head in remote.heads(refs)]

    def _worth_proving(
        self, line: FirstParentHistory, work: _Work, heads: Sequence[Head]
    ) -> list[Head]:
        """Each head once, and none that has nothing in common with the work."""
        distinct: dict[Oid, Head] = {}
        for head in heads:
            if head.commit != work.direct.commit and self._store.find(head.commit):
                distinct.setdefault(head.commit, head)
        line.expect(distinct)
        likely = {hint.number for hint in work.hints if hint.resembles}
        authors = {message.author for message in work.own.values()}
        subjects = {message.subject for message in work.own.values()}

        def is_related(head: Head) -> bool:
            number = pull_request_number(head.ref)
            if number is None or number in likely:
                return True
            commits = line.divergence(head.commit).own
            messages = (Message.of(self._store, commit) for commit in commits)
            is_alike = (m.author in authors or m.subject in subjects for m in messages)
            return not commits or any(is_alike)

        return list(filter(is_related, distinct.values()))

    def _gaps(self, work: _Work) -> list[str]:
        """What the search could not look at."""
        failed = (remote for remote, refs in self._wanted(work).items() if refs)
        notes = [_could_not_look(r.failure) for r in failed if r.failure]
        likely = [hint for hint in work.hints if hint.resembles]
        if notes or not likely or not self._remote:
            return notes
        named = [hint.number for hint in likely if hint.landing == likely[0].landing]
        refs = (ref for number in named for ref in pull_request_refs(number))
        if self._remote.heads(refs) or self._local.numbered(named):
            return []
        request = f"request {named[0]}, which {short(likely[0].landing)} names"
        if self._destination.offline:
            return [f"could not look at {request}: no remote is asked offline"]
        why = f"its review ref is gone from {self._destination.remote}, or hidden"
        return [f"could not look at {request}: {why}"]


def unsearched(no: Finding, problem: LandedError) -> Finding:
    return _noted(no, _could_not_look(problem))


def _could_not_look(problem: LandedError) -> str:
    return f"could not look for a review: {problem.cause}"


def _noted(finding: Finding, *notes: str) -> Finding:
    return finding._replace(notes=(*finding.notes, *notes))
