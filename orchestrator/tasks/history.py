"""Choosing the events of the worklog that `landed log PATH` is about."""

from pathlib import Path

from landed.orchestrator.state import worklog
from landed.orchestrator.tasks import endings, finding_tasks
from landed.verify.slot.location import Location, find_home
from landed.verify.support.text import escape


def logged_folders(path: Path) -> list[str]:
    """List the folders that a path stands for, as the worklog names them.

    A family root stands for all that lies in it, and for its repositories' worktrees.
    Raise if the path is no slot or repository, and the worklog has never heard of it.
    """
    if finding_tasks.is_family_root(path):
        return _folders_of_family(path.resolve())
    home = escape(find_home(path))
    if not list(worklog.events({"slot": home}, None, None, limit=1)):
        Location(path)  # which raises, and says what is wrong with the path
    return [home]


def _folders_of_family(root: Path) -> list[str]:
    """List the logged folders of a family, whether or not they still exist."""
    fleet = finding_tasks.find(root)
    originals = {str(original.path) for original in fleet.originals}
    tasks = {escape(find_home(each.path)) for each in (*fleet.folders, *fleet.lost)}
    tasks.update(
        ending.slot
        for ending in endings.read()
        if not originals.isdisjoint(ending.originals.values())
    )
    return [
        folder
        for folder in worklog.list_folders()
        if folder in tasks or Path(folder).is_relative_to(escape(root))
    ]
