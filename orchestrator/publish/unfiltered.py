"""Refusing to push a file that the original's filter would have converted."""

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state.outcomes import Stuck
from landed.verify.git import filters
from landed.verify.git.run import Oid
from landed.verify.proof.finding import short


def refuse(route: PushPlan) -> None:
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
    contents: set[Oid] = set()  # ids that the converted files would have unconverted
    for commit, path, blob in reversed(written):
        name = covered.get(path, "")
        if name not in names:
            continue
        cause = filters.failure_of(clone, original, name, path, blob)
        if not cause and blob in contents:
            cause = f"the filter {name} did not run on it"
        if cause:
            raise Stuck(
                "UNFILTERED",
                f"{short(commit)} may have {path} unconverted, as {cause}",
                f"get that filter to work in {clone.path}. Then commit the file again "
                "with git add --renormalize, in place of every commit that has it as "
                "it is now",
            )
        shown = filters.as_shown(clone, name, path, blob)
        contents |= {clone.git("hash-object", "--stdin", stdin=shown)} - {blob}
