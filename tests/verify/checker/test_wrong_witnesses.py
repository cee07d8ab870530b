"""The search is replaced by one that lies. No damaged landing may get a yes from it."""

import os
import random

import pytest
from histories import OTHER_REVIEW, History
from kit import Repository

from landed.verify.checker.witness import WitnessRefused, WitnessStep, Work
from landed.verify.checker.yes import Checker, Yes
from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.repo import Repo
from landed.verify.git.store import Store
from landed.verify.proof import search
from landed.verify.proof.pull_requests import PullRequestHead, prove_with_pull_requests

LANDINGS = int(os.environ.get("SABOTAGED", 40))
PER_REPOSITORY = 20
# Its seed 158 names a commit after a landing that overruled an edit, and was reverted.
WITH_A_LATE_WITNESS = 140
FIRST_SEEDS = sorted({*range(0, LANDINGS, PER_REPOSITORY), WITH_A_LATE_WITNESS})


def lies(scope, commits, pick):
    """Witnesses that are wrong in one way each, and otherwise as likely as can be."""
    branch, store = scope.branch, scope.history.store
    fork, tip = branch.start, branch.tip
    arrived = [commit for commit in commits if scope.history.has(commit)]
    earlier = [p.replay.step(p.start, p.end, p.at) for p in scope.parts if p.end != tip]

    def step(start, end, at):
        if at not in arrived or scope.history.arrival(at) < scope.target.floor:
            return WitnessStep(start, end, at)
        changes = store.diff(start, end)
        return WitnessStep(
            start, end, at, scope.target.moved_paths(changes, scope.history.arrival(at))
        )

    def falsely_moved(at):
        paths = [change.path for change in store.changes(None, at)]
        true = dict(step(fork, tip, at).moved)
        false = {pick.choice(branch.net.changes).path: pick.choice(paths)}
        return WitnessStep(fork, tip, at, tuple((true | false).items()))

    for at in commits:
        yield [*earlier, step(fork, tip, at)]
    for _ in range(3):
        at, later = pick.choice(arrived), pick.choice(arrived[:4])
        middle = pick.choice(branch.own or [tip])
        yield [*earlier, step(fork, middle, at)]
        yield [*earlier, step(middle, tip, later)]
        yield [*earlier, step(fork, middle, at), step(middle, tip, later)]
        yield [*earlier, step(pick.choice(commits), tip, later)]
        if branch.net:
            yield [*earlier, falsely_moved(later)]


def through_another_pull_request(repo, commits, no):
    """As if the judge had named the wrong head. That one did land."""
    head, tip, main = repo.id(OTHER_REVIEW), repo.id("work"), repo.id("main")
    fork = repo.git("merge-base", "work", f"{OTHER_REVIEW}^")
    landing = repo.git("rev-list", "--reverse", f"{head}..main").split()[0]
    with Store(Repo(repo.path)) as store:
        checker, work = Checker(store, main), Work(tip, pull_request_heads=(head,))
        merged = WitnessStep(store.first_parent(head), head, landing)
        assert Yes(checker, Work(head), [merged])
        assert not prove_with_pull_requests(
            FirstParentHistory(store, main), no, [PullRequestHead("other", head)]
        )
        if {change.path for change in store.diff(fork, tip)}.isdisjoint(no.missing):
            return  # only a take-back is missing, which is for the vetoes to see
        for at in commits:
            with pytest.raises(WitnessRefused):
                Yes(
                    checker,
                    work,
                    [WitnessStep(fork, tip, at, pull_request_head=head), merged],
                )


@pytest.mark.parametrize("first", FIRST_SEEDS)
def test_wrong_witnesses_get_no_yes(tmp_path, monkeypatch, first):
    repo = Repository(tmp_path)
    repo.git("init", "--bare")
    honest, told = search.candidate_witnesses, []

    def lying_search(scope):
        if scope.branch.tip not in commits:  # a veto's own question
            yield from honest(scope)
            return
        for steps in lies(scope, commits, random.Random(seed)):
            told.append(steps)
            yield search.CandidateWitness(steps)

    monkeypatch.setattr(search, "candidate_witnesses", lying_search)
    for seed in range(first, first + PER_REPOSITORY):
        history = History(seed, damaged=True)
        history.write(tmp_path)
        commits = repo.git("rev-list", "--topo-order", "--all").split()
        no = repo.check()
        assert no.verdict in ("not_landed", "reverted"), seed
        if history.twist == "review":
            through_another_pull_request(repo, commits, no)
    assert len(told) > 10 * PER_REPOSITORY


def test_the_same_search_does_get_a_yes_where_it_happens_to_be_right(work, monkeypatch):
    work.commit({"news.txt": "news\n"})
    work.squash()
    commits = work.git("rev-list", "--all").split()

    def lying_search(scope):
        return map(search.CandidateWitness, lies(scope, commits, random.Random(0)))

    monkeypatch.setattr(search, "candidate_witnesses", lying_search)
    assert work.check().verdict == "landed"
