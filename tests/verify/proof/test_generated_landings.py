"""A quick sample of the generated landings. benchmarks/generated.py runs thousands."""

from posixpath import basename

import pygit2
import pytest
from histories import History
from kit import Repository


def blobs(tree):
    """Without their folders, as libgit2 does not follow renamed folders."""
    index = pygit2.Index()
    index.read_tree(tree)
    return sorted((basename(file.path), str(file.id), file.mode) for file in index)


def merging_changes(repo, commit):
    """A second opinion, by libgit2's merge. None if that conflicts."""
    merged = repo.merge_commits(commit.id, repo.revparse_single("work").id)
    if merged.conflicts:
        return None
    return blobs(repo[merged.write_tree(repo)]) != blobs(commit.tree)


def test_reverts_of_overruling_landings_and_drafts_that_a_merge_kept(tmp_path):
    repo = Repository(tmp_path)
    repo.git("init", "--bare")
    for seed in (839, 1158, 1297, 1303, 1495, 1523, 1622, 1756, 2639):
        history = History(seed, damaged=True)
        history.write(tmp_path)
        truth = "reverted" if history.damage == "revert" else "not_landed"
        assert repo.check().verdict == truth, seed


def test_common_lines_that_turn_up_after_a_revert_are_not_the_work(tmp_path):
    repo = Repository(tmp_path)
    repo.git("init", "--bare")
    for seed in (1138, 1601, 1704, 2188, 2508, 2542, 2832):
        History(seed, damaged=True).write(tmp_path)
        assert repo.check().verdict == "reverted", seed


def test_a_rebased_pull_request_that_removed_most_of_the_work_is_no_revert(tmp_path):
    repo = Repository(tmp_path)
    repo.git("init", "--bare")
    for seed in (72, 875):
        History(seed, damaged=False).write(tmp_path)
        assert "removed most of this work" in repo.check().notes[0], seed


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.parametrize("seeds", [range(25), range(25, 50)])
def test_landings_pass_exactly_when_nothing_was_left_out(tmp_path, seeds, damaged):
    repo = Repository(tmp_path)
    repo.git("init", "--bare")
    opinions = []
    for seed in seeds:
        history = History(seed, damaged)
        history.write(tmp_path)
        finding = repo.check()
        if damaged:
            assert finding.verdict in ("not_landed", "reverted"), seed
        elif history.twist != "conflict":  # which may be past proving
            assert finding.verdict == "landed", seed

        # No merge can show what a merge left out, or what a later commit took back.
        is_plain = history.style != "merge" and len(history.commits) == 1
        if not history.twist and (is_plain or not damaged):
            other = pygit2.Repository(tmp_path)
            commit = other.revparse_single(finding.landing or "main")
            opinions.append(merging_changes(other, commit))
            assert opinions[-1] in (None, damaged), seed
    assert damaged in opinions
