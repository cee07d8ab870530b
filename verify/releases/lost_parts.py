"""The parts that a target has lost of a landing which still counts as landed.

The verdict is `reverted` only once nine tenths are gone. A revert that keeps a fix's
changelog line may be less than that, and a release manager still has to hear of it.
"""

from collections.abc import Mapping

from landed.verify.git.first_parents import FirstParentHistory
from landed.verify.git.net_change import NetChange
from landed.verify.git.run import Oid
from landed.verify.git.store import Change
from landed.verify.proof.finding import Finding, Verdict, short_id
from landed.verify.releases import ignore_file
from landed.verify.replay.target import TargetFiles
from landed.verify.support.errors import LandedError
from landed.verify.support.text import listing
from landed.verify.vetoes.course import Course
from landed.verify.vetoes.file_course import FileCourse


def describe(
    finding: Finding, source: FirstParentHistory, target: FirstParentHistory
) -> list[str]:
    """Return notes that name what the target has lost of one of the source's landings.

    They are the judge's own notes, and one for each commit that undid a part. There are
    none unless the verdict is `landed`. An error only adds a note.
    """
    if finding.verdict is not Verdict.LANDED:
        return []
    notes = list(finding.notes)
    try:
        undone = _find_undone_files(finding, source, target)
    except LandedError as error:
        return [*notes, f"could not look for a later revert of a part: {error.cause}"]
    for commit, paths in undone.items():
        notes.append(f"{short_id(commit)} undid the changes to {listing(paths)}")
    return notes


def may_be_lost(
    change: Change, source: FirstParentHistory, target: FirstParentHistory
) -> bool:
    """Return whether the target's tip may lack a change that the source's tip has.

    It only counts lines, which is far quicker than following them through history.
    """
    store, facts = target.store, target.merger.facts
    in_source = store.entry(source.tip, change.path)
    in_target = store.entry(target.tip, change.path)
    if in_target == change.new or (in_target and in_target == in_source):
        return False
    made = facts.count_changes(change)
    # The source may have the file under another name, with the change in it.
    difference = facts.count_changes(
        Change(change.path, in_source or change.new, in_target)
    )
    undone = len(made.gained & difference.lost) + len(made.lost & difference.gained)
    return 2 * undone >= len(made.gained) + len(made.lost)


def _find_undone_files(
    finding: Finding, source: FirstParentHistory, target: FirstParentHistory
) -> dict[Oid, list[str]]:
    """Map each commit of the target that undid a file's changes to those files' paths.

    A file is left out if the source has lost as much, or the judge has a note on it.
    """
    assert finding.commit and finding.landing
    if finding.landing == target.tip:
        return {}
    store, commit = target.store, finding.commit
    bases = store.commit(commit).parents[:1]
    work = NetChange(store, bases, commit, ignore_file.is_change_to_it)
    suspects = {
        change.path
        for change in work.changes
        if change.path not in finding.lost_files and may_be_lost(change, source, target)
    }
    if not suspects:
        return {}

    moved = {old: new for step in finding.witness or () for old, new in step.moved}
    in_target = _follow(target, work, finding.landing, moved)
    in_source = _follow(source, work, commit, moved={})
    undone: dict[Oid, list[str]] = {}
    for path, file in in_target.items():
        if path not in suspects:
            continue
        culprit = _find_undoing_commit(file)
        if culprit and in_source[path].follow().gone < file.follow().put_back:
            undone.setdefault(culprit, []).append(path)
    return undone


def _follow(
    history: FirstParentHistory, work: NetChange, landing: Oid, moved: Mapping[str, str]
) -> dict[str, FileCourse]:
    """Return, by its path, the course of each of the work's files since it landed.

    `moved` has the paths under which files landed, where they are not the work's.
    """
    position = history.arrival(landing)
    files = TargetFiles(history, position, lambda path: moved.get(path, path))
    course = Course(files, work, position)
    return {file.path: file for file in course.files}


def _find_undoing_commit(file: FileCourse) -> Oid | None:
    """Return the commit since which half or more of a file's changes are undone.

    Return None if they are not. Lines that were reworded or moved are not undone, nor
    are those that were deleted along with the code around them.
    """
    total = file.follow().total
    culprit = None
    for measured in file.measurements:
        if 2 * measured.counts.put_back < total:
            culprit = None
        elif not culprit:
            culprit = measured.after.commit
    return culprit
