"""The search for a pull request that carried work which did not land as it is."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from landed.verify.destination.destination import Destination
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.message import Message
from landed.verify.git.net_change import IsExempt
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid
from landed.verify.git.store import Store
from landed.verify.judge.ownership import Owners
from landed.verify.judge.pull_request_hints import Hint, find_hints
from landed.verify.judge.tips import Role, Tip
from landed.verify.proof.finding import Finding, Verdict, short_id
from landed.verify.proof.pull_requests import PullRequestHead, prove_with_pull_requests
from landed.verify.remote.forges import pull_request_number, pull_request_refs
from landed.verify.remote.pull_request_heads import LocalPullRequestRefs, RemoteRefs
from landed.verify.remote.remote import Remote
from landed.verify.replay.floor_paths import files_since_forks
from landed.verify.support.cores import map_on_every_core
from landed.verify.support.errors import LandedError, as_landed_error

# Pull request refs that are here, and are tried although no commit names them. Each
# costs two proofs, and stacked pull requests make many that have the work's commits.
_UNNAMED = 8


class _Leads(NamedTuple):
    """A no that may yet be a yes, with what is known of where to look."""

    branch: str | None  # the work's, which may have moved on in some remote
    direct: Finding  # the no
    own_messages: list[Message]
    hints: list[Hint]
    local_heads: list[PullRequestHead]  # those that can be tried without a fetch

    @property
    def numbers(self) -> list[int]:
        """List the pull requests that the hints or the local heads name, each once."""
        hinted = [hint.number for hint in self.hints]
        return list(dict.fromkeys([*hinted, *_numbers_of_heads(self.local_heads)]))


class _SearchKey(NamedTuple):
    """All that the result of a search depends on."""

    tip: Tip
    is_exempt: IsExempt | None
    direct: Finding


class PullRequestSearch:
    """Finds and fetches the pull requests of one repository's work, each only once."""

    def __init__(self, store: Store, repo: Repo, destination: Destination) -> None:
        original, remote = destination.original, destination.source
        self._store = store
        self._repo = repo
        self._destination = destination
        self._repos = list(
            {each.common_dir: each for each in (original, repo)}.values()
        )
        self._is_forge = not remote and original.bare
        has_answered = bool(destination.branches)
        self._remote = RemoteRefs(store, remote, has_answered) if remote else None
        self._forks: dict[Remote, RemoteRefs] = {}
        self._local = LocalPullRequestRefs(store, self._repos)
        self._results: dict[_SearchKey, Finding] = {}

    def reconsider(
        self,
        history: FirstParentHistory,
        noes: Mapping[Tip, Finding],
        is_exempt: IsExempt | None,
        find_owners: Callable[[Tip], Owners],
    ) -> dict[Tip, Finding]:
        """Return the final finding for each `not_landed` one, after its pull requests.

        Refs that are here are tried first. Then each remote is asked at most one
        question, and only if a no remains.
        """
        keys = {tip: _SearchKey(tip, is_exempt, no) for tip, no in noes.items()}
        findings = {
            tip: self._results[key] for tip, key in keys.items() if key in self._results
        }
        unsettled: dict[Tip, _Leads] = {}

        def try_heads(tip: Tip, leads: _Leads, heads: list[PullRequestHead]) -> Finding:
            """Return what the tip's no becomes, given heads that may carry it."""
            heads = self._heads_worth_proving(history, leads, heads)
            is_range, is_inherited = bool(tip.since), find_owners(tip).is_inherited
            return prove_with_pull_requests(
                history, leads.direct, heads, is_exempt, is_range, is_inherited
            )

        def try_local_heads(tip: Tip) -> tuple[Finding, _Leads | None]:
            """Return the finding without a fetch, and the leads unless that failed."""
            try:
                leads = self._find_leads(history, tip, noes[tip], is_exempt)
                return try_heads(tip, leads, leads.local_heads), leads
            except Exception as error:
                return note_failed_search(noes[tip], as_landed_error(error)), None

        def try_fetched_heads(tip: Tip) -> Finding:
            """Return the tip's final finding, now that the remotes have been asked."""
            finding, leads = findings[tip], unsettled[tip]
            try:
                if fetched := self._fetched_heads(leads):
                    finding = try_heads(tip, leads, fetched + leads.local_heads)
                if finding.verdict is Verdict.NOT_LANDED and not finding.via:
                    finding = _add_notes(finding, *self._notes_on_unseen_refs(leads))
                return finding
            except Exception as error:
                return note_failed_search(finding, as_landed_error(error))

        new = [tip for tip in noes if tip not in findings]
        alone = not self._store.is_full_clone
        tried = map_on_every_core(try_local_heads, new, alone=alone)
        for tip, (finding, leads) in zip(new, tried, strict=True):
            findings[tip] = finding
            if leads and not finding.ok:
                unsettled[tip] = leads

        self._fetch_wanted_refs(unsettled.values())
        final = map_on_every_core(try_fetched_heads, list(unsettled), alone=alone)
        findings.update(zip(unsettled, final, strict=True))
        self._results |= {keys[tip]: finding for tip, finding in findings.items()}
        return findings

    def heads_that_may_hold(self, numbers: Mapping[Oid, Sequence[int]]) -> list[Oid]:
        """Fetch and list the heads of the pull requests that may have these commits.

        `numbers` gives, for each commit, the pull requests that it may be from. A local
        copy of a pull request ref is only a claim, unless this is the forge itself.
        """
        copies: list[PullRequestHead] = []
        for commit in numbers:
            date = Message.read(self._store, commit).committed
            copies += self._local.find_containing_heads(commit, date)
        if self._is_forge:
            return [head.commit for head in copies]
        if not self._remote or self._destination.offline:
            return []
        named = [number for each in numbers.values() for number in each]
        self._remote.fetch(_refs_of_numbers([*named, *_numbers_of_heads(copies)]))
        fetched = self._remote.refs.items()
        return [commit for ref, commit in fetched if pull_request_number(ref)]

    # What can be found without asking a remote.

    def _find_leads(
        self,
        history: FirstParentHistory,
        tip: Tip,
        direct: Finding,
        is_exempt: IsExempt | None,
    ) -> _Leads:
        """Gather the hints and the local refs that may lead to a tip's pull request."""
        store, branch, commit = self._store, self._work_branch(tip), direct.commit
        assert commit
        if not (direct.base and (self._remote or self._local.heads_by_number)):
            return _Leads(branch, direct, [], [], self._tracking_heads(branch))
        divergence = history.divergence(commit)
        own = divergence.own
        if store.commit(commit).parents == (direct.base,):
            own = [commit]
        elif direct.base not in divergence.bases:  # a range, or work that was merged
            own = store.commits(commit, [direct.base])
        messages = [Message.read(store, each) for each in own]
        changes = [
            change
            for change in store.diff(direct.base, commit)
            if not (is_exempt and is_exempt(change))
        ]
        target = files_since_forks(history, divergence.bases, commit)
        hints = find_hints(target, changes, messages)
        if direct.base in divergence.own:
            # The target lacks the range's start, so this is about a backport. Its
            # pull request would have made some of the same changes.
            hints = [hint for hint in hints if hint.resembles]

        heads = self._local.list_heads(hint.number for hint in hints)
        if own:
            heads += self._local.find_containing_heads(own[0], messages[0].committed)[
                :_UNNAMED
            ]
        if len(self._local.heads_by_number) <= _UNNAMED:
            heads += self._local.list_heads(self._local.heads_by_number)
        heads += self._tracking_heads(branch)
        return _Leads(branch, direct, messages, hints, heads)

    def _work_branch(self, tip: Tip) -> str | None:
        """Return the tip's branch name, or None for the base or a bare commit."""
        if tip.role is Role.BASE:
            return None
        if tip.role is Role.OTHER and not tip.is_branch_of(self._repo):
            return None
        return tip.name

    def _tracking_heads(self, branch: str | None) -> list[PullRequestHead]:
        """List the branch's tracking refs, in the repo and in its original."""
        if not branch:
            return []
        return [
            PullRequestHead(ref, repo.refs[ref].id)
            for repo in self._repos
            for remote in repo.remotes
            if (ref := f"refs/remotes/{remote}/{branch}") in repo.refs
        ]

    def _heads_worth_proving(
        self,
        history: FirstParentHistory,
        leads: _Leads,
        heads: Sequence[PullRequestHead],
    ) -> list[PullRequestHead]:
        """List, once each, the heads that may carry the work, as `is_related` tells.

        A head that has not been fetched, or is the work's own tip, is left out.
        """
        distinct: dict[Oid, PullRequestHead] = {}
        for head in heads:
            if head.commit != leads.direct.commit and self._store.find_commit(
                head.commit
            ):
                distinct.setdefault(head.commit, head)
        history.read_tips(distinct)
        likely = {hint.number for hint in leads.hints if hint.resembles}
        authors = {message.author for message in leads.own_messages}
        subjects = {message.subject for message in leads.own_messages}

        def is_related(head: PullRequestHead) -> bool:
            """Return whether the head may carry the work, by hint, author or subject.

            A branch always may, and so may a head that the target has as it is.
            """
            number = pull_request_number(head.ref)
            if number is None or number in likely:
                return True
            commits = history.divergence(head.commit).own
            messages = (Message.read(self._store, commit) for commit in commits)
            return not commits or any(
                message.author in authors or message.subject in subjects
                for message in messages
            )

        return list(filter(is_related, distinct.values()))

    # What has to be fetched.

    def _wanted_refs(self, leads: _Leads) -> dict[RemoteRefs, list[str]]:
        """Return the refs to ask of each remote: pull requests and the branch."""
        if not self._remote:
            return {}
        wanted = {self._remote: _refs_of_numbers(leads.numbers)}
        if branch := leads.branch:
            if self._may_have_moved(branch, leads.direct.commit):
                wanted[self._remote].append(HEADS + branch)
            for fork in self._destination.other_push_remotes(self._repo, branch):
                if fork not in self._forks:
                    self._forks[fork] = RemoteRefs(self._store, fork, False)
                wanted[self._forks[fork]] = [HEADS + branch]
        return wanted

    def _may_have_moved(self, branch: str, commit: Oid | None) -> bool:
        """Return whether the remote's branch of this name may be at another commit.

        It is True if the remote has listed no branches, and False if it lacks this one.
        """
        listed = self._destination.branches
        if not listed:
            return True
        return branch in listed and listed[branch] != commit

    def _fetch_wanted_refs(self, all_leads: Iterable[_Leads]) -> None:
        """Fetch what these leads point to, with one question to each remote."""
        if self._destination.offline:
            return
        questions: dict[RemoteRefs, list[str]] = defaultdict(list)
        for leads in all_leads:
            for remote, refs in self._wanted_refs(leads).items():
                questions[remote] += refs
        for remote, refs in questions.items():
            remote.fetch(refs)

    def _fetched_heads(self, leads: _Leads) -> list[PullRequestHead]:
        """List the heads that these leads point to, and that have been fetched."""
        wanted = self._wanted_refs(leads).items()
        return [head for remote, refs in wanted for head in remote.heads(refs)]

    def _notes_on_unseen_refs(self, leads: _Leads) -> list[str]:
        """List notes for the user on what the search could not look at.

        That is each remote that failed, or else the likeliest pull request.
        """
        notes = [
            _describe_failure(remote.error)
            for remote, refs in self._wanted_refs(leads).items()
            if refs and remote.error
        ]
        likely = [hint for hint in leads.hints if hint.resembles]
        if notes or not likely or not self._remote:
            return notes
        landing = likely[0].landing
        named = [hint.number for hint in likely if hint.landing == landing]
        if self._remote.heads(_refs_of_numbers(named)) or self._local.list_heads(named):
            return []
        why = f"its ref is gone from {self._destination.remote}, or hidden"
        if self._destination.offline:
            why = "no remote is asked offline"
        return [
            f"{short_id(landing)} has a part of this work, and names pull request "
            f"{named[0]}, which could not be looked at: {why}"
        ]


def note_failed_search(no: Finding, error: LandedError) -> Finding:
    """Return the no, with a note that this error kept its pull requests unseen."""
    return _add_notes(no, _describe_failure(error))


def _describe_failure(error: LandedError) -> str:
    """Return the note which says that this error stopped the search."""
    return f"could not look for a pull request: {error.cause}"


def _add_notes(finding: Finding, *notes: str) -> Finding:
    """Return the finding with these notes after its own."""
    return finding._replace(notes=(*finding.notes, *notes))


def _refs_of_numbers(numbers: Iterable[int]) -> list[str]:
    """List every ref under which some forge would keep these pull requests."""
    return [ref for number in numbers for ref in pull_request_refs(number)]


def _numbers_of_heads(heads: Iterable[PullRequestHead]) -> list[int]:
    """List the pull request numbers in these heads' refs. A branch has none."""
    return [number for head in heads if (number := pull_request_number(head.ref))]
