"""One shared walk gives the true merge bases and arrivals, whatever the dates say."""

import random

import pytest
from kit import Repository, run

from landed.verify.git.graph import Graph
from landed.verify.git.repo import Repo
from landed.verify.git.store import Store


def imported(mark, date, parents):
    """A commit for fast-import, which prints its id."""
    lines = [
        "reset refs/x",
        "commit refs/x",
        f"mark :{mark}",
        f"committer T <t@example.invalid> {date} +0000",
        f"data 2\n{mark:02}",
        *(f"from :{parent}" for parent in parents[:1]),
        *(f"merge :{parent}" for parent in parents[1:]),
        f"\nget-mark :{mark}\n",
    ]
    return "\n".join(lines)


def tangle(repo, pick, skew):
    """Sixty commits on branches that fork and merge at random, with their parents."""
    parents, heads, stream, date = {}, [], "", 1_100_000
    for mark in range(1, 61):
        branch = pick.randrange(len(heads) + (len(heads) < 4))
        if branch == len(heads):
            heads.append(pick.randrange(mark))  # 0 begins an unrelated branch
        merged = [pick.choice(heads)] if pick.random() < 0.2 else []
        parents[mark] = list(dict.fromkeys(filter(None, (heads[branch], *merged))))
        heads[branch] = mark
        date += pick.randint(-5000, 2000) if pick.random() < skew else pick.randrange(2)
        stream += imported(mark, date, parents[mark])
    done = run("git", "fast-import", "--quiet", "--force", cwd=repo.path, stdin=stream)
    ids = dict(enumerate(done.stdout.split(), start=1))
    return {ids[mark]: [ids[parent] for parent in its] for mark, its in parents.items()}


def histories(parents):
    """Each commit with all of its ancestors."""
    history = {}
    for commit, its in parents.items():
        history[commit] = {commit}.union(*(history[parent] for parent in its))
    return history


def has_parents_first(commits, parents):
    return not any(
        parent in commits[index:]
        for index, commit in enumerate(commits)
        for parent in parents[commit]
    )


@pytest.mark.parametrize("skew", [0, 0.2, 1])
@pytest.mark.parametrize("together", [False, True])
def test_divergences_and_arrivals_in_random_graphs(tmp_path, skew, together):
    repo = Repository(tmp_path)
    repo.git("init", "--bare")
    for seed in range(12):
        pick = random.Random(seed)
        parents = tangle(repo, pick, skew)
        history = histories(parents)
        first_parents = [list(parents)[-1]]
        while parents[first_parents[-1]]:
            first_parents.append(parents[first_parents[-1]][0])
        tips = pick.sample(list(parents), 6)
        with Store(Repo(tmp_path)) as store:
            graph = Graph(store, first_parents[0])
            graph.read_tips(tips if together else [])
            for tip in tips:
                common = history[tip] & history[first_parents[0]]
                older = set().union(*(history[commit] - {commit} for commit in common))
                _, bases, own = graph.divergence(tip)
                assert set(bases) == common - older, seed
                assert set(own) >= history[tip] - common, seed
                assert has_parents_first(own, parents), seed
                for base in bases:
                    holders = [each for each in first_parents if base in history[each]]
                    assert graph.arrival(base) == 1 - len(holders), seed


def test_an_ancestor_behind_commits_with_old_dates_is_not_taken_for_a_branch(repo):
    def commit(date, *parents):
        links = [word for parent in parents for word in ("-p", parent)]
        return repo.git(
            "commit-tree",
            "HEAD^{tree}",
            *links,
            "-m",
            date,
            GIT_COMMITTER_DATE=f"@{date} +0000",
        )

    root = commit("5000")
    ancestor = top = commit("6000", root)
    for date in range(100, 120):
        top = commit(str(date), top)
    merge = commit("8000", top, commit("7000", root))
    with Store(Repo(repo.path)) as store:
        graph = Graph(store, commit("9000", merge))
        graph.read_tips([ancestor, commit("9001", merge)])
        assert graph.divergence(ancestor).bases == (ancestor,)
