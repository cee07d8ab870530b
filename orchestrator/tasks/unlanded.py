"""A quick look at the work that a task has, by what was last fetched.

The view has to stay quick for a hundred tasks, so this counts commits, and the judge is
asked only about worktrees that may have been merged without a close.
"""

import contextlib
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from landed.verify.config import long_lived
from landed.verify.git import reflog
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import Oid, encode_lines
from landed.verify.slot import work_end
from landed.verify.support.errors import LandedError


class UnlandedWork(NamedTuple):
    """How much work a task has that no base has. It is false if there is none."""

    commits: int = 0
    uncommitted: int = 0  # files; they are counted only where there is no commit
    last_change: datetime | None = None
    unfinished: str | None = None  # the git command that has stopped half-way

    def __bool__(self) -> bool:
        return bool(self.commits or self.uncommitted or self.unfinished)

    @classmethod
    def of_commits(cls, times: Collection[int]) -> "UnlandedWork":
        """Return the work that consists of commits made at these Unix times."""
        if not times:
            return cls()
        return cls(len(times), 0, datetime.fromtimestamp(max(times), UTC))

    def joined_with(self, other: "UnlandedWork") -> "UnlandedWork":
        """Return the sums of the two counts, with the later time of change."""
        times = filter(None, (self.last_change, other.last_change))
        return UnlandedWork(
            self.commits + other.commits,
            self.uncommitted + other.uncommitted,
            max(times, default=None),
            self.unfinished or other.unfinished,
        )


def long_lived_names(original: Repo) -> set[str]:
    """Return the names of the branches of a repository that work may land on."""
    defaults = long_lived.likely_default_branches(original)
    tracked = (
        name.partition("/")[2] for name in original.refs_with_prefix("refs/remotes/")
    )
    names = {*original.branches, *tracked}
    return {name for name in names if long_lived.may_be_long_lived(name, defaults)}


def read(
    repo: Repo, branch: str | None, bases: Collection[str], settled: Collection[Oid]
) -> UnlandedWork:
    """Count the commits of HEAD and `branch` that none of the fetched `bases` has.

    `settled` are commits that have landed or were given up. Merges and empty commits,
    such as stamps, do not count. Only if no commit does are uncommitted files counted.
    """
    tips = ["HEAD", *([HEADS + branch] if branch else [])]
    if repo.linked:  # then the local branches are the original's, and not this task's
        settled = [*settled, *local_bases(bases, branch)]
    return with_the_checkout(repo, count_commits(repo, tips, bases, settled))


def with_the_checkout(repo: Repo, commits: UnlandedWork) -> UnlandedWork:
    """Add any unfinished command and, if there is no commit, the uncommitted files."""
    work = commits or _uncommitted(repo)
    return work._replace(unfinished=repo.unfinished_command())


def local_bases(bases: Collection[str], branch: str | None) -> list[str]:
    """List the local refs of these bases, but for the task's own branch."""
    return [HEADS + name for name in bases if name != branch]


def count_commits(
    repo: Repo, tips: Sequence[str], bases: Collection[str], settled: Iterable[Oid]
) -> UnlandedWork:
    """Count the commits of these tips that are not settled, and in no fetched base."""
    return UnlandedWork.of_commits(commit_times(repo, tips, bases, settled).values())


def commit_times(
    repo: Repo, tips: Sequence[str], bases: Collection[str], settled: Iterable[Oid]
) -> dict[Oid, int]:
    """Map each unlanded commit that is neither a merge nor empty to its Unix time."""
    flags = ("--no-merges", "--full-history", "--timestamp")
    rows = map(str.split, rev_list(repo, tips, bases, settled, flags, paths=["."]))
    return {commit: int(seconds) for seconds, commit in rows}


def rev_list(
    repo: Repo,
    tips: Sequence[str],
    bases: Collection[str],
    settled: Iterable[Oid],
    flags: Sequence[str],
    paths: Sequence[str] = (),
) -> list[str]:
    """List git's rows for the tips' commits, less the settled and the bases' ones."""
    asked = encode_lines([*tips, *(f"^{each}" for each in settled)])
    fetched = (f"--remotes=*/{name}" for name in bases)
    words = ("--ignore-missing", *flags, "--stdin", "--not", *fetched, "--", *paths)
    return repo.quiet("rev-list", *words, stdin=asked).splitlines()


def _uncommitted(repo: Repo) -> UnlandedWork:
    """Count a checkout's uncommitted files, and say when the last was written."""
    paths = [
        path for path in repo.dirty_paths() if not work_end.is_state_file(path, ())
    ]
    times = []
    for path in paths[:100]:
        with contextlib.suppress(OSError):  # it has been deleted
            times.append((repo.path / path).lstat().st_mtime)
    last = datetime.fromtimestamp(max(times), UTC) if times else None
    return UnlandedWork(0, len(paths), last)


def has_had_a_commit(repo: Repo) -> bool:
    """Return whether anybody has ever committed in this checkout."""
    return any(entry.made_the_commit for entry in repo.reflog("HEAD"))


def merged_without_a_close(original: Repo, branches: Sequence[str]) -> dict[str, Oid]:
    """Map each of these branches that the fetched base has to the commit that has it.

    A branch with no commits of its own is only some commit of the base, and has none.
    """
    from landed.verify.judge.repo_state import RepoState
    from landed.verify.judge.tips import Role, Tip
    from landed.verify.proof.finding import Verdict

    # Whatever cannot be told stays in the view as unlanded work.
    with (
        contextlib.suppress(LandedError),
        RepoState.for_path(original.path, True) as state,
    ):
        remote, base = state.destination.remote, state.base
        ref = f"refs/remotes/{remote}/{base}" if remote else HEADS + base
        if ref not in original.refs:
            return {}
        here = [name for name in branches if name in original.branches]
        tips = [Tip(Role.BRANCH, name, original.branches[name]) for name in here]
        # That the usual base has a backport's change says nothing about the backport.
        tips = [tip for tip in tips if state.judge.recorded_base(tip) in (None, base)]
        findings = state.judge.prove_all(tips, original.refs[ref].id, explain=False)
        landings = {}
        for tip, finding in zip(tips, findings, strict=True):
            if finding.verdict is not Verdict.LANDED or not finding.landing:
                continue
            is_in_the_base = state.store.reaches(original.refs[ref].id, tip.commit)
            if not is_in_the_base or _has_own_commits(original, tip.name):
                landings[tip.name] = finding.landing
        return landings
    return {}


def _has_own_commits(repo: Repo, branch: str) -> bool:
    """Return whether a branch's reflog shows commits that were made on it, and kept."""
    log = repo.reflog(HEADS + branch)
    is_past_its_fork = reflog.fork_point(log) not in (None, repo.branches[branch])
    return is_past_its_fork or bool(reflog.overtaken_commit(log))
