"""The search for a review that carried work which did not land as it is."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from landed.verify.git.mainline import Mainline
from landed.verify.git.message import Message
from landed.verify.git.net_change import IsExempt
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.review_hints import Hint, hints
from landed.verify.proof.finding import Finding, Verdict, short
from landed.verify.proof.review import Head, through_reviews
from landed.verify.remote.review_refs import (
    LocalReviews,
    RemoteRefs,
    number_of,
    refs_of,
)
from landed.verify.support.problem import Problem, as_problem

# Review refs that are here, and are tried although no commit names them. Each costs
# two proofs, and stacked requests make many that have the work's commits.
_UNNAMED = 8

_Named = tuple[str | None, Finding]  # a branch's name, and its direct finding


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
        here = filter(None, (number_of(head.ref) for head in self.local))
        return list(dict.fromkeys([*named, *here]))


class Reviews:
    """`remote` is a remote of `original`, and `remote_branches` is what it has now.

    Those are None if there is no remote, and if it has not been asked.
    """

    def __init__(
        self,
        store: Store,
        repo: Repo,
        original: Repo,
        remote: str | None,
        remote_branches: Mapping[str, Oid] | None,
        offline: bool = False,
    ) -> None:
        self._store = store
        self._original = original
        self._repos = list({r.common_dir: r for r in (original, repo)}.values())
        self._remote_branches = remote_branches
        self._offline = offline
        self._is_forge = not remote and original.bare
        self._remote: RemoteRefs | None = None
        if remote:
            self._remote = RemoteRefs(store, original, remote, bool(remote_branches))
        self._forks: dict[str, RemoteRefs] = {}  # by URL
        self._local = LocalReviews(store, self._repos)
        self._answers: dict[object, dict[_Named, Finding]] = {}  # by question

    def reconsider(
        self,
        line: Mainline,
        findings: Sequence[_Named],
        is_exempt: IsExempt | None = None,
        are_ranges: bool = False,
    ) -> list[Finding]:
        """Given branch names and their direct findings, the final findings.

        Each remote is asked at most one question, and only if a no remains.
        """
        answers = self._answers.setdefault((line.tip, is_exempt, are_ranges), {})

        def through(work: _Work, heads: list[Head]) -> Finding:
            worthwhile = self._worth_proving(line, work, heads)
            return through_reviews(line, work.direct, worthwhile, is_exempt, are_ranges)

        unsettled = []
        for named in findings:
            branch, direct = named
            if named in answers or direct.verdict is not Verdict.NOT_LANDED:
                continue
            try:
                work = self._look_around(line, branch, direct, is_exempt)
                answers[named] = through(work, work.local)
            except Exception as error:
                answers[named] = _noted(direct, _could_not_look(as_problem(error)))
            else:
                if not answers[named].ok:
                    unsettled.append(work)

        self._ask(unsettled)
        for work in unsettled:
            answer = answers[work.branch, work.direct]
            try:
                if fetched := self._fetched(work):
                    answer = through(work, fetched + work.local)
                if answer.verdict is Verdict.NOT_LANDED and not answer.via:
                    answer = _noted(answer, *self._gaps(work))
            except Exception as error:
                answer = _noted(answer, _could_not_look(as_problem(error)))
            answers[work.branch, work.direct] = answer
        return [answers.get((branch, direct), direct) for branch, direct in findings]

    def holds(self, commit: Oid) -> bool:
        """One of the remote's review refs that the search has come by has this commit.

        A copy of such a ref is only a claim, except in the forge's own repository.
        """
        if self._is_forge:
            committed = Message.of(self._store, commit).committed
            return bool(self._local.having(commit, committed))
        refs = self._remote.refs if self._remote else {}
        heads = {oid for ref, oid in refs.items() if number_of(ref)}
        return commit in self._store.merge_bases(commit, *heads)

    def _look_around(
        self,
        line: Mainline,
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
        named = hints(line, changes, list(own.values()), floor, direct.landing)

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
        """The other remotes to which this branch is pushed."""
        if not (branch and self._remote):
            return []
        forks = []
        original = self._original
        not_forks = (original.remotes[self._remote.name], str(original.path))
        keys = (f"branch.{branch}.pushremote", "remote.pushdefault")
        for repo in self._repos:
            chosen = {repo.config.get(key) for key in keys}
            for name, url in repo.remotes.items():
                is_tracked = f"refs/remotes/{name}/{branch}" in repo.refs
                if url not in not_forks and (is_tracked or name in chosen):
                    fork = RemoteRefs(self._store, repo, name, has_answered=False)
                    forks.append(self._forks.setdefault(url, fork))
        return forks

    def _wanted(self, work: _Work) -> dict[RemoteRefs, list[str]]:
        if not self._remote:
            return {}
        refs = [ref for number in work.numbers for ref in refs_of(number)]
        if work.branch and self._may_have_moved(work.branch, work.direct.commit):
            refs.append(HEADS + work.branch)
        on_forks = {f: [f"{HEADS}{work.branch}"] for f in self._forks_of(work.branch)}
        return {self._remote: refs, **on_forks}

    def _may_have_moved(self, branch: str, tip: Oid | None) -> bool:
        known = self._remote_branches
        return known is None or known.get(branch, tip) != tip

    def _ask(self, works: Sequence[_Work]) -> None:
        questions: dict[RemoteRefs, list[str]] = defaultdict(list)
        for work in () if self._offline else works:
            for remote, refs in self._wanted(work).items():
                questions[remote] += refs
        for remote, refs in questions.items():
            remote.ask(refs)

    def _fetched(self, work: _Work) -> list[Head]:
        wanted = self._wanted(work).items()
        return [head for remote, refs in wanted for head in remote.heads(refs)]

    def _worth_proving(
        self, line: Mainline, work: _Work, heads: Sequence[Head]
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
            number = number_of(head.ref)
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
        refs = (ref for number in named for ref in refs_of(number))
        if self._remote.heads(refs) or self._local.numbered(named):
            return []
        request = f"request {named[0]}, which {short(likely[0].landing)} names"
        if self._offline:
            return [f"could not look at {request}: no remote is asked offline"]
        why = f"its review ref is gone from {self._remote.name}, or hidden"
        return [f"could not look at {request}: {why}"]


def _could_not_look(problem: Problem) -> str:
    return f"could not look for a review: {problem.cause}"


def _noted(finding: Finding, *notes: str) -> Finding:
    return finding._replace(notes=(*finding.notes, *notes))
