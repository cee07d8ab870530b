"""Looking quickly for signs that a push deserves one of pre-push's warnings.

A proof costs several times as much as an ordinary push, so a few quick questions to git
come first. All of it uses local objects alone, and none of it stops a push.
"""

import contextlib

from landed.hooks.push.outgoing import OutgoingCommits
from landed.hooks.push.reversal import MOST_PATHS, reverses_a_recent_change
from landed.hooks.push.updates import Push, Update
from landed.verify.config.long_lived import likely_default_branches, may_be_long_lived
from landed.verify.git.repo import Repo
from landed.verify.git.run import Git, Oid
from landed.verify.support.errors import LandedError
from landed.verify.support.threads import run_in_background

MOST_BRANCHES = 5  # a push of more is a mirror or a backup, and nobody reads warnings
_CLOCK_SKEW = 3600  # seconds


def find_warnings(push: Push, outgoing: OutgoingCommits) -> list[LandedError]:
    """List the push's warnings: a branch that has landed already, or a likely wipe.

    There are none if more than five branches get new work. An error while looking only
    costs that warning.
    """
    updates = _updates_with_new_work(push, outgoing)
    if not 0 < len(updates) <= MOST_BRANCHES:
        return []
    long_lived_refs = _long_lived_tracking_refs(push.repo)
    if not long_lived_refs:
        return []
    merged: list[LandedError] = []
    wipes: list[LandedError] = []

    def look_for_merged_branches() -> None:
        """Collect in `merged` a warning for each pushed branch that has landed."""
        for update in updates:
            with contextlib.suppress(Exception):
                merged.extend(_merged_branch_warnings(push, update, long_lived_refs))

    with run_in_background(look_for_merged_branches):
        for update in updates:
            with contextlib.suppress(Exception):
                wipes += _wipe_warnings(push, update, long_lived_refs, outgoing)
    return merged + wipes


def _updates_with_new_work(push: Push, outgoing: OutgoingCommits) -> list[Update]:
    """List the updates that create a branch, or push real work onto one.

    A push of nothing but stamps has no real work.
    """
    adds_work = len(outgoing.commits) > len(outgoing.stamps)
    branches = [update for update in push.updates if update.branch and update.new]
    return [
        update
        for update in branches
        if not update.old or (adds_work and update.new in outgoing.commits)
    ]


def _long_lived_tracking_refs(repo: Repo) -> list[str]:
    """List the remote-tracking refs whose names suggest a long-lived branch.

    Those are each remote's default branch, and the usual names.
    """
    tracking = (name for name in repo.refs if name.startswith("refs/remotes/"))
    defaults = likely_default_branches(repo)
    return [
        name for name in tracking if may_be_long_lived(_branch_name(name), defaults)
    ]


def _branch_name(tracking_ref: str) -> str:
    """Return `<branch>` from `refs/remotes/<remote>/<branch>`."""
    return tracking_ref.split("/", 3)[-1]


def _merged_branch_warnings(
    push: Push, update: Update, long_lived_refs: list[str]
) -> list[LandedError]:
    """Return a warning if the pushed branch has landed already, or else none.

    The proof runs only for the long-lived branches that show a sign of having it.
    """
    if any(_branch_name(ref) == update.branch for ref in long_lived_refs):
        return []
    repo = push.repo
    tracked = repo.refs.get(push.tracking_ref(update))
    last_pushed = update.old
    if not last_pushed and tracked:
        last_pushed = tracked.id
    if last_pushed:
        candidates = _refs_that_may_have(push, update, last_pushed, long_lived_refs)
    elif repo.config.get(f"branch.{update.branch}.merge") == update.ref:
        # It was pushed, and may have been merged and pruned.
        candidates = long_lived_refs
    else:
        assert update.new
        candidates = _refs_that_may_have(push, update, update.new, long_lived_refs)
    if not candidates:
        return []
    from landed.hooks.push import warnings

    return warnings.warn_of_merged_branch(push, update, last_pushed, candidates)


def _refs_that_may_have(
    push: Push, update: Update, tip: Oid, long_lived_refs: list[str]
) -> list[str]:
    """List the long-lived refs in which the tip's work may have landed.

    Those have changed at least half of the tip's paths since it was made. If one of the
    refs reaches the tip, they are all listed if it was made here, and else none.
    """
    git = _git_for_reading(push.repo)
    own = _changed_paths(git, "%ct", tip, "--not", *long_lived_refs)
    if not own:  # a long-lived branch has it already, if it had any work
        return long_lived_refs if tip in push.commits_made_here(update) else []
    paths = set().union(*own.values())
    if not paths:  # its commits are all empty
        return []
    since = f"--max-age={max(map(int, own)) - _CLOCK_SKEW}"
    sample = sorted(paths)[:MOST_PATHS]
    theirs = _changed_paths(
        git, "%S", since, *long_lived_refs, f"^{tip}", "--", *sample
    )
    return [ref for ref, changed in theirs.items() if 2 * len(changed) >= len(sample)]


def _changed_paths(git: Git, key: str, *walk: str) -> dict[str, set[str]]:
    """Return the paths that a walk's commits change, grouped by the value of `key`.

    `key` is a format placeholder of `git log`, such as `%ct`, and `walk` its revisions.
    """
    flags = ("-z", "--name-only", "--no-renames", "--no-show-signature")
    listed = git("log", *flags, f"--format=%x01{key}", *walk)
    grouped: dict[str, set[str]] = {}
    for commit in listed.split("\x01")[1:]:
        value, _, paths = commit.partition("\0")
        names = filter(None, paths.removeprefix("\n").split("\0"))
        grouped.setdefault(value, set()).update(names)
    return grouped


def _git_for_reading(repo: Repo) -> Git:
    """Return a git for quick diffs: no fetching, literal paths, big files as binary."""
    settings = ("core.bigFileThreshold=2m", "log.follow=false")
    return repo.quiet.with_config(*settings).with_env(GIT_LITERAL_PATHSPECS="1")


def _wipe_warnings(
    push: Push, update: Update, long_lived_refs: list[str], outgoing: OutgoingCommits
) -> list[LandedError]:
    """Return a warning if the pushed commits may undo recent work, or else none.

    The rule for wipes runs only if a quick look at the patches shows a sign of one.
    """
    if not update.new or update.new not in outgoing.commits:
        return []
    git = _git_for_reading(push.repo)
    fork = git("merge-base", update.new, *long_lived_refs)
    if not reverses_a_recent_change(git, fork, update.new):
        return []
    from landed.hooks.push import warnings

    return warnings.warn_of_wipes(push, update, fork, outgoing.commits)
