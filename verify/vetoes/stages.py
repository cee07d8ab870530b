"""The branch's own commits that reached the target before its latest ones did.

A stage is a group of them that arrived together, by a merge or by a fast-forward.
"""

from collections.abc import Collection, Iterator
from itertools import groupby

from landed.verify.git.position import Position
from landed.verify.git.run import Oid, encode_lines
from landed.verify.replay.branch import Branch
from landed.verify.replay.floor_paths import files_since_forks
from landed.verify.replay.scope import Ancestry, Scope
from landed.verify.replay.target import TargetFiles
from landed.verify.vetoes.course import Course

_MOST_STAGES = 20  # a branch that is used for ever has been judged many times


def find_earlier_stages(scope: Scope, made_here: Collection[Oid]) -> list[Course]:
    """List the courses of the branch's parts that landed earlier, oldest first.

    Only the last 20 are listed. `made_here` are the commits that the reflog shows were
    made on the branch. If there are any, other commits make no stage.
    """
    # The last part of a merged branch is its latest work.
    parts = scope.parts[:-1] if scope.ancestry is Ancestry.MERGED else scope.parts
    stages = [
        Course(part.target, part.net, part.position, part.end)
        for part in parts
        if part.end in made_here or not made_here
    ]
    commits = _find_own_commits_in_bases(scope.branch, made_here)
    stages += _find_fast_forwarded_stages(scope.branch, commits)
    known_landings = {part.position for part in scope.parts}
    for stage in _find_merged_stages(scope.branch, commits):
        if stage.landing not in known_landings:
            stages.append(stage)
    return sorted(stages, key=lambda stage: stage.landing)[-_MOST_STAGES:]


def _find_own_commits_in_bases(branch: Branch, made_here: Collection[Oid]) -> set[Oid]:
    """Return the commits made on the branch that its merge bases have, as by a pull."""
    candidates = set(made_here).difference(branch.own, [branch.tip])
    if not candidates or not branch.bases:
        return set()
    revisions = encode_lines([*candidates, *(f"^{base}" for base in branch.bases)])
    not_in_bases = branch.store.git("rev-list", "--stdin", stdin=revisions).split()
    return candidates.difference(not_in_bases)


def _find_fast_forwarded_stages(
    branch: Branch, commits: Collection[Oid]
) -> Iterator[Course]:
    """Yield a course for each run of these commits among the target's first parents.

    A run that has a merge or a root commit in it is left out.
    """
    history, store = branch.history, branch.store
    positions = sorted(history.arrival(each) for each in commits if each in history)
    for run in _split_into_runs(positions):
        run_commits = [history.commit(position) for position in run]
        start, landing = store.first_parent(run_commits[0]), run[-1]
        if start and all(len(store.commit(each).parents) == 1 for each in run_commits):
            work = branch.net_change([start], run_commits[-1])
            yield Course(TargetFiles(history, landing), work, landing)


def _split_into_runs(positions: list[Position]) -> list[list[Position]]:
    """Split sorted positions into lists of consecutive ones."""
    runs: list[list[Position]] = []
    for position in positions:
        if runs and runs[-1][-1] == position - 1:
            runs[-1].append(position)
        else:
            runs.append([position])
    return runs


def _find_merged_stages(branch: Branch, commits: Collection[Oid]) -> Iterator[Course]:
    """Yield a course for each of the latest merges that landed some of the commits."""
    history, store = branch.history, branch.store
    merged = sorted((c for c in commits if c not in history), key=history.arrival)
    groups = [
        (landing, set(group)) for landing, group in groupby(merged, key=history.arrival)
    ]
    for landing, group in groups[-_MOST_STAGES:]:
        parents = {parent for each in group for parent in store.commit(each).parents}
        end, starts = min(group - parents), parents - group
        work = branch.net_change(store.merge_bases(end, *starts), end)
        target = files_since_forks(history, history.bases_before_arrival(end), end)
        yield Course(target, work, landing, carrier=end)
