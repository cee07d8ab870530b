"""Refusing to push a file that the original's filter would have converted."""

from typing import NamedTuple

from landed.orchestrator.publish.push_plan import PushPlan
from landed.orchestrator.state.outcomes import Stuck
from landed.verify.git import filters
from landed.verify.git.run import Oid
from landed.verify.proof.finding import short_id


class _CommittedFile(NamedTuple):
    """A version of a file, and the commit of the work that wrote it."""

    commit: Oid
    path: str
    blob: Oid


def refuse_unfiltered_files(plan: PushPlan) -> None:
    """Raise if a commit of the work may have a file on which its filter did not run.

    That may be, say, a secret in plain text.
    """
    clone, original = plan.repo_state.repo, plan.repo_state.original
    defined = filters.defined_filters(original) | filters.defined_filters(clone)
    if not defined or plan.has_landed:
        return
    files = _committed_files(plan)
    paths = {file.path for file in files}
    filter_of = filters.filters_by_path(original, paths) | filters.filters_by_path(
        clone, paths
    )
    # The ids that the later, converted versions would have had without their filter.
    unconverted: set[Oid] = set()
    for commit, path, blob in reversed(files):
        name = filter_of.get(path, "")
        if name not in defined:
            continue
        cause = filters.find_failure(clone, original, name, path, blob)
        if not cause and blob in unconverted:
            cause = f"the filter {name} did not run on it"
        if cause:
            raise Stuck(
                "UNFILTERED",
                f"{short_id(commit)} may have {path} unconverted, as {cause}",
                f"get that filter to work in {clone.path}. Then commit the file again "
                "with git add --renormalize, in place of every commit that has it as "
                "it is now",
            )
        content = filters.smudged_content(clone, name, path, blob)
        unconverted_blob = clone.git("hash-object", "--stdin", stdin=content)
        if unconverted_blob != blob:
            unconverted.add(unconverted_blob)


def _committed_files(plan: PushPlan) -> list[_CommittedFile]:
    """List the versions of files that the work writes and the base lacks, in order."""
    return [
        _CommittedFile(commit, path, new.id)
        for commit in plan.commits
        for path, _, new in plan.store.commit_changes(commit)
        if new and new.is_file and new != plan.store.entry(plan.target, path)
    ]
