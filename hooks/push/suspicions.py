"""pre-push's warnings: is there any sign of cause for one?

A proof costs several times as much as an ordinary push, so a few quick questions to
git come first. All of it uses local objects alone, and none of it stops a push.
"""

import contextlib
from collections.abc import Callable

from landed.hooks.push.outgoing import OutgoingCommits
from landed.hooks.push.reversal import MOST_PATHS, reverses_a_recent_change
from landed.hooks.push.updates import Push, Update
from landed.verify.config.long_lived import likely_defaults, may_be_long_lived
from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, Oid
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import meanwhile

MOST_BRANCHES = 5  # a push of more is a mirror or a backup, and nobody reads warnings
_CLOCK_SKEW = 3600  # seconds

_Sign = Callable[..., list[LandedError]]


def find(push: Push, outgoing: OutgoingCommits) -> list[LandedError]:
    commits = outgoing.commits
    adds_work = len(commits) > len(outgoing.stamps)
    branches = [update for update in push.updates if update.branch and update.new]
    updates = [u for u in branches if not u.old or (adds_work and u.new in commits)]
    if not 0 < len(updates) <= MOST_BRANCHES:
        return []
    if not (lines := _tracked_lines(push.repo)):
        return []
    merged: list[LandedError] = []
    wipes: list[LandedError] = []

    def look(found: list[LandedError], sign: _Sign, *more: OutgoingCommits) -> None:
        for update in updates:
            with contextlib.suppress(Exception):
                found += sign(push, update, lines, *more)

    with meanwhile(lambda: look(merged, _of_a_merged_branch)):
        look(wipes, _of_a_wipe, outgoing)
    return merged + wipes


def _tracked_lines(repo: Repo) -> list[str]:
    """The tracking refs of each remote's default branch, and of the usual lines."""
    tracking = (name for name in repo.refs if name.startswith("refs/remotes/"))
    defaults = likely_defaults(repo)
    return [name for name in tracking if may_be_long_lived(_branch_of(name), defaults)]


def _branch_of(tracking_ref: str) -> str:
    return tracking_ref.split("/", 3)[-1]


def _of_a_merged_branch(
    push: Push, update: Update, lines: list[str]
) -> list[LandedError]:
    if any(_branch_of(line) == update.branch for line in lines):
        return []
    repo = push.repo
    tracked = repo.refs.get(push.tracking_ref(update))
    earlier = update.old or (tracked.id if tracked else None)
    if earlier:
        candidates = _lines_that_may_have(push, update, earlier, lines)
    elif repo.config.get(f"branch.{update.branch}.merge") == update.ref:
        candidates = lines  # it was pushed, and may have been merged and pruned
    else:
        assert update.new
        candidates = _lines_that_may_have(push, update, update.new, lines)
    if not candidates:
        return []
    from landed.hooks.push import warnings

    return warnings.merged_branch(push, update, earlier, candidates)


def _lines_that_may_have(
    push: Push, update: Update, tip: Oid, lines: list[str]
) -> list[str]:
    """Those that have changed at least half of the tip's paths since it was made."""
    git = _for_reading(push.repo)
    own = _changed_paths(git, "%ct", tip, "--not", *lines)
    if not own:  # a line has it already, if it had any work
        return lines if tip in push.commits_made_here(update) else []
    paths = set().union(*own.values())
    since = f"--max-age={max(map(int, own)) - _CLOCK_SKEW}"
    sample = sorted(paths)[:MOST_PATHS]
    theirs = _changed_paths(git, "%S", since, *lines, f"^{tip}", "--", *sample)
    return [line for line, got in theirs.items() if 2 * len(got) >= len(sample) > 0]


def _changed_paths(git: Git, key: str, *walk: str) -> dict[str, set[str]]:
    """The paths that the commits change, grouped by a placeholder of `git log`."""
    flags = ("-z", "--name-only", "--no-renames", "--no-show-signature")
    listed = git("log", *flags, f"--format=%x01{key}", *walk)
    grouped: dict[str, set[str]] = {}
    for commit in listed.split("\x01")[1:]:
        value, _, paths = commit.partition("\0")
        names = filter(None, paths.removeprefix("\n").split("\0"))
        grouped.setdefault(value, set()).update(names)
    return grouped


def _for_reading(repo: Repo) -> Git:
    settings = ("core.bigFileThreshold=2m", "log.follow=false")
    return repo.quiet.with_config(*settings).with_env(GIT_LITERAL_PATHSPECS="1")


def _of_a_wipe(
    push: Push, update: Update, lines: list[str], outgoing: OutgoingCommits
) -> list[LandedError]:
    if not update.new or update.new not in outgoing.commits:
        return []
    git = _for_reading(push.repo)
    fork = git("merge-base", update.new, *lines)
    if not reverses_a_recent_change(git, fork, update.new):
        return []
    from landed.hooks.push import warnings

    return warnings.wipes(push, update, fork, outgoing.commits)
