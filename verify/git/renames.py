"""Finding which removed files became which added ones.

Git pairs files with the same content or the same name at any scale. The rest it
compares each with each, so it gives up past a limit. Those are paired here by the rare
lines that they share, which takes time in proportion to their size.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from posixpath import basename
from typing import NamedTuple

from landed.verify.git.run import Oid
from landed.verify.git.scratch import Scratch
from landed.verify.git.trees import Change, Entry

_GIT_RENAME_LIMIT = 400  # files on each side; at 1,000 it takes git seconds
_RARE = 8  # files that may share a line which still points to one of them
_CANDIDATES = 3  # compared in full with each removed file
_SIMILAR = 0.5  # as for git
_LARGEST = 4 << 20  # bytes; a larger file that was also edited is not followed


class _PossibleRename(NamedTuple):
    """A removed file and an added one, with the share of lines that both have."""

    similarity: float
    source: str
    destination: str


def find_renames(
    scratch: Scratch, old: Oid, new: Oid, changes: Sequence[Change]
) -> dict[str, str]:
    """Return the new path of each file renamed between two commits, by its old path.

    `changes` are the removals and additions between the two.
    """
    removed = {change.path: change.old for change in changes if change.old}
    added = {change.path: change.new for change in changes if change.new}
    if not (removed and added):
        return {}
    limit = f"-l{_GIT_RENAME_LIMIT}"
    flags = ("-r", "-z", "-M", limit, "--diff-filter=R", "--name-status")
    fields = scratch.git("diff-tree", *flags, old, new).split("\0")
    renames = dict(zip(fields[1::3], fields[2::3], strict=True))
    for source, destination in renames.items():
        del removed[source], added[destination]
    if len(removed) * len(added) > _GIT_RENAME_LIMIT**2:
        renames |= _pair_by_lines(scratch, removed, added)
    return renames


def find_new_folder(folder: str, renames: Mapping[str, str]) -> str | None:
    """Return the prefix, such as "new/", to which most of a folder's files moved.

    `renames` has new paths by old ones. The prefix is "" for the root, and None if none
    of them is from the folder and keeps its subfolder.
    """
    votes: Counter[str] = Counter()
    for source, destination in renames.items():
        name = source.removeprefix(f"{folder}/")
        subfolder = name.removesuffix(basename(name))
        new_folder = destination.removesuffix(basename(destination))
        if name != source and f"/{new_folder}".endswith(f"/{subfolder}"):
            votes[new_folder.removesuffix(subfolder)] += 1
    return max(votes, key=votes.__getitem__, default=None)


def _pair_by_lines(
    scratch: Scratch, removed: Mapping[str, Entry], added: Mapping[str, Entry]
) -> dict[str, str]:
    """Return, by a removed file's path, the added file that has most of its lines.

    A pair has to share at least half of the distinct lines of each. The most similar
    are paired first, and no file is paired twice.
    """
    destinations = dict(_hashed_lines(scratch, added))
    paths_by_line: dict[int, list[str]] = {}
    for path, lines in destinations.items():
        for line in lines:
            paths_by_line.setdefault(line, []).append(path)

    possible = []
    for source, lines in _hashed_lines(scratch, removed):
        shared_with = (paths_by_line.get(line, ()) for line in lines)
        rare = (paths for paths in shared_with if len(paths) <= _RARE)
        votes = Counter(path for paths in rare for path in paths)
        for destination, _ in votes.most_common(_CANDIDATES):
            theirs = destinations[destination]
            similarity = len(lines & theirs) / max(len(lines), len(theirs))
            if similarity >= _SIMILAR:
                possible.append(_PossibleRename(similarity, source, destination))

    renames: dict[str, str] = {}
    for _, source, destination in sorted(possible, reverse=True):
        if source not in renames and destination in destinations:
            renames[source] = destination
            del destinations[destination]
    return renames


def _hashed_lines(
    scratch: Scratch, files: Mapping[str, Entry]
) -> Iterator[tuple[str, frozenset[int]]]:
    """Yield the path of each regular file that is not huge, with its lines' hashes."""
    for path, entry in files.items():
        if entry.is_file and scratch.size(entry.id) <= _LARGEST:
            yield path, frozenset(map(hash, scratch.read(entry.id).splitlines()))
