"""Branches whose names have slashes."""

import pytest

from landed.verify.git.repo import Repo


@pytest.mark.parametrize(
    ("existing", "wanted", "free"),
    [
        (["a"], "a/b", "a-b"),
        (["a", "a-b"], "a/b", "a-b-2"),
        (["a/b"], "a/b/c", "a-b-c"),
        (["a/b"], "a", "a-2"),
        (["a/b/c"], "a/b", "a/b-2"),
        (["a/b"], "a/c", "a/c"),
    ],
)
def test_git_can_make_the_branch_that_is_called_free(repo, existing, wanted, free):
    for name in existing:
        repo.git("branch", name)
    assert Repo(repo.path).free_branch_name(wanted) == free
    repo.git("branch", free)


@pytest.mark.parametrize(
    ("move", "follows"),
    [
        ("merge main", True),
        ("merge origin/main", True),
        ("pull origin main", True),
        ("reset --hard refs/remotes/origin/main", True),
        ("merge feature/main", False),
        ("reset --hard feature/main", False),
        ("commit --allow-empty -m main", False),
    ],
)
def test_only_the_base_itself_counts_as_followed(repo, move, follows):
    repo.git("branch", "work", "main")
    repo.commit({"news.txt": "news\n"})
    repo.git("branch", "feature/main")
    repo.git("remote", "add", "-f", "origin", repo.path)
    repo.on("work").git(*move.split())
    assert Repo(repo.path).has_only_followed("work", "main") == follows
    assert Repo(repo.path).is_where_the_base_was("work", "main") == follows
