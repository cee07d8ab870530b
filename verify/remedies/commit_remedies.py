"""Remedies for what is uncommitted. They name each file, and commit nothing else."""

import re
from collections.abc import Sequence

from landed.verify.git.repo import Repo
from landed.verify.git.status import FileStatus
from landed.verify.judge import checkout_files
from landed.verify.proof.finding import short
from landed.verify.remedies import interrupted, litter
from landed.verify.remote import cloning
from landed.verify.support.remedy import Command, Remedy, argv, discards, local
from landed.verify.support.text import listing

# In one remedy. More could pass the longest command that a shell takes; the next
# remedy names the rest.
_MOST_FILES = 500
_MARKER_OR_BINARY = re.compile(rb"(?m)^(<{7}|>{7})|\0")


def for_uncommitted(repo: Repo, work: Sequence[FileStatus]) -> tuple[Remedy, ...]:
    """`work` is the part of the checkout's status that has to land."""
    if problem := interrupted.cut_short(repo):
        return problem.remedies
    if verb := repo.unfinished():
        return _for_unfinished(repo, verb, work)
    if conflicted := _unsettled(repo, work):
        return (_settle(repo, conflicted),)
    if not (left := litter.among(repo, work)):
        return _for_files(repo, work)
    exclude = litter.excluding(repo, left.values())
    rest = _for_files(repo, [file for file in work if file.path not in left])
    if rest and rest[0].commands:
        return exclude.then(rest[0]), *rest[1:]
    return exclude, *rest


def _for_files(repo: Repo, work: Sequence[FileStatus]) -> tuple[Remedy, ...]:
    fit = [file for file in work if _is_fit(repo, file)]
    is_fit = set(fit)
    others = [_for_unfit(repo, file) for file in work if file not in is_fit][:10]
    others.sort(key=lambda remedy: not remedy.commands)
    return (_commit(repo, fit[:_MOST_FILES]), *others) if fit else tuple(others)


def _is_fit(repo: Repo, file: FileStatus) -> bool:
    """A fresh clone would get from its commit just what is here."""
    if file.is_submodule:
        if not checkout_files.is_repository(repo, file):
            return True  # it was removed
        is_new = not file.recorded.strip("0")
        is_undeclared = is_new and file.path not in repo.submodules().values()
        if is_undeclared or checkout_files.is_dirty_inside(file):
            return False
        return checkout_files.is_ahead(repo, file)
    is_repository = checkout_files.is_repository(repo, file)
    return not is_repository and not checkout_files.leads_out(repo, file)


def _stage(repo: Repo, files: Sequence[FileStatus]) -> list[Command]:
    """Unlike `git add`, this never takes a path for a pattern or a whole folder."""
    paths = [file.path for file in files if file.is_unstaged]
    flags = ("--add", "--remove", "--replace")
    return [repo.argv("update-index", *flags, "--", *paths)] if paths else []


def _unstage(repo: Repo, paths: Sequence[str]) -> list[Command]:
    reset = repo.argv("--literal-pathspecs", "reset", "-q", "--", *paths)
    return [reset] if paths else []


def _commit(repo: Repo, files: Sequence[FileStatus]) -> Remedy:
    chosen = {file.path for file in files}
    in_index = [file for file in repo.status() if file.is_staged and not file.unmerged]
    staged = {file.path for file in in_index}
    unfit = [file.path for file in in_index if not _is_fit(repo, file)]
    commit = repo.argv("commit", "-q", "--allow-empty", "-m", "Finish the work")
    # A version that is only in the index would be lost by staging over it.
    staged_twice = any(file.is_unstaged and file.path in staged for file in files)
    return local(
        f"commit {listing(sorted(chosen), 5)} in {repo.path} (first remove or ignore "
        "whatever is not work)",
        *_unstage(repo, unfit),
        *([commit] if staged_twice else []),
        *_stage(repo, files),
        commit,
    )


def _for_unfit(repo: Repo, file: FileStatus) -> Remedy:
    path = repo.path / file.path
    if file.is_submodule and file.recorded.strip("0"):
        return _for_submodule(repo, file)
    if file.is_staged:
        return local(f"unstage {path}", *_unstage(repo, [file.path]))
    if checkout_files.leads_out(repo, file):
        return Remedy(
            f"the link {path} leads out of the repository: remove or ignore it"
        )
    return Remedy(
        f"the folder {path} is a repository of its own: move it out, make it a "
        "submodule, or ignore it"
    )


def _for_submodule(repo: Repo, file: FileStatus) -> Remedy:
    inside = Repo(repo.path / file.path)
    if checkout_files.is_dirty_inside(file):
        return for_uncommitted(inside, inside.status())[0]
    if file.is_staged:
        return local(f"unstage {inside.path}", *_unstage(repo, [file.path]))
    if checkout_files.lags(repo, file):
        return update_submodule(repo, file)
    merge = argv("landed", "merge", file.recorded, "--repo", inside.path)
    return local(
        f"merge the recorded {short(file.recorded)} into the work in {inside.path}",
        *cloning.catch_up_argv(inside, file.recorded),
        merge,
    )


def update_submodule(repo: Repo, file: FileStatus) -> Remedy:
    inside = Repo(repo.path / file.path)
    flags = ("-q", "--detach", "--no-overwrite-ignore")
    return local(
        f"bring {inside.path} up to the recorded {short(file.recorded)}",
        *cloning.catch_up_argv(inside, file.recorded),
        inside.argv("checkout", *flags, file.recorded),
    )


def _unsettled(repo: Repo, files: Sequence[FileStatus]) -> list[str]:
    return [
        file.path for file in files if file.unmerged and not _is_settled(repo, file)
    ]


def _is_settled(repo: Repo, file: FileStatus) -> bool:
    """Git wrote conflict markers into it, and someone has since taken them out."""
    path = repo.path / file.path
    if file.code not in ("UU", "AA") or path.is_symlink() or not path.is_file():
        return False
    if _MARKER_OR_BINARY.search(path.read_bytes()):
        return False
    # Where git cannot merge a file, it leaves our version there, with no markers.
    return repo.quiet("hash-object", "--", file.path) != file.recorded


def _settle(repo: Repo, paths: Sequence[str]) -> Remedy:
    return Remedy(
        f"settle the conflicts in {listing(paths)} of {repo.path}, and stage them"
    )


def _for_unfinished(
    repo: Repo, verb: str, work: Sequence[FileStatus]
) -> tuple[Remedy, ...]:
    abort = discards(
        f"give up the {verb}, and any conflict settled in it",
        repo.argv(verb, "--abort"),
    )
    files = repo.status()
    if conflicted := _unsettled(repo, files):
        return _settle(repo, conflicted), abort
    edits = [
        file
        for file in files
        if file.unmerged
        or (file in work and not file.is_untracked and _is_fit(repo, file))
    ]
    if not edits and verb == "am":
        skip = discards("leave the patch out", repo.argv("am", "--skip"))
        return (
            Remedy(f"apply the patch by hand in {repo.path}, and stage it"),
            skip,
            abort,
        )
    changes_nothing = not edits and not any(file.is_staged for file in files)
    mark = {"cherry-pick": "CHERRY_PICK_HEAD", "revert": "REVERT_HEAD"}.get(verb)
    step = "--skip" if changes_nothing and mark and repo.resolve(mark) else "--continue"
    go_on = repo.argv_without_editor(verb, step)
    finish = local(f"finish the {verb} in {repo.path}", *_stage(repo, edits), go_on)
    return finish, abort
