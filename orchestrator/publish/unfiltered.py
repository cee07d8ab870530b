"""Refusing to push a file that the original's filter would have converted."""

from landed.orchestrator.publish.route import Route
from landed.orchestrator.state.outcomes import Stuck
from landed.verify.git import filters
from landed.verify.proof.finding import short


def refuse(route: Route) -> None:
    """Raise if a commit of the work may have, say, a secret in plain text."""
    state = route.repo_state
    clone, original = state.repo, state.original
    names = filters.defined_in(original) | filters.defined_in(clone)
    if not names or route.has_landed:
        return
    written = [
        (commit, path, new.id)
        for commit in route.commits
        for path, _, new in state.store.changes_by(commit)
        if new and new.is_file and new != state.store.entry(route.target, path)
    ]
    paths = {path for _, path, _ in written}
    covered = filters.covering(original, paths) | filters.covering(clone, paths)
    for commit, path, blob in written:
        if covered.get(path) not in names:
            continue
        if cause := filters.failure_of(clone, covered[path], path, blob):
            raise Stuck(
                "UNFILTERED",
                f"{short(commit)} may have {path} unconverted, as {cause}",
                f"make that filter work in {clone.path}. Then commit the file again "
                "with git add --renormalize, in place of every commit that has it as "
                "it is now",
            )
