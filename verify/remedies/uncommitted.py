"""The remedies for uncommitted files, and for a git command that is half done.

Only their author knows which files are work. So the first remedy lists them, and a
commit is a later choice.
"""

from collections.abc import Sequence

from landed.verify.git.repo import Repo
from landed.verify.git.status import FileStatus
from landed.verify.judge import checkout_files
from landed.verify.proof.finding import short_id
from landed.verify.remedies import interrupted
from landed.verify.remote import cloning
from landed.verify.support.remedy import Command, Remedy, discards, local
from landed.verify.support.text import listing

# In one command. More could pass the longest that a shell takes; the next answer names
# the rest.
_MOST_FILES = 500


def uncommitted_file_remedies(
    repo: Repo, work: Sequence[FileStatus]
) -> tuple[Remedy, ...]:
    """Return advice that lists the uncommitted files, then choices to commit them.

    `work` is the part of the status that is not excused. Deleted files can also be
    brought back. If something is half done or in conflict, the remedies are for that
    instead.
    """
    if error := interrupted.find_interrupted_change(repo):
        return error.remedies
    if verb := repo.unfinished_command():
        return unfinished_command_remedies(repo, verb)
    if conflicted := [file.path for file in work if file.unmerged]:
        return (_settle_conflicts_advice(repo, conflicted),)

    kinds: dict[str, list[str]] = {}
    for file in work:
        kinds.setdefault(_describe(repo, file), []).append(file.path)
    listed = ", and ".join(f"{kind}: {listing(kinds[kind])}" for kind in sorted(kinds))
    remedies = [
        Remedy(
            f"decide which of these files in {repo.path} are work. Commit those, and "
            f"remove, restore or ignore the others. They are {listed}"
        )
    ]
    if committable := [file for file in work if _can_be_committed(repo, file)]:
        remedies.append(_commit_remedy(repo, committable[:_MOST_FILES]))
    missing = [file.path for file in work if file.code == ".D"][:_MOST_FILES]
    if missing:  # this overwrites nothing, even where a folder has taken their place
        restore = repo.argv("checkout-index", "-u", "--", *missing)
        remedies.append(local(f"bring back {listing(missing, 5)}", restore))
    return tuple(remedies)


def _describe(repo: Repo, file: FileStatus) -> str:
    """Return "new", "changed" or "deleted", or else why a file cannot be committed."""
    if file.is_submodule and checkout_files.is_dirty_inside(file):
        return "a submodule with uncommitted files"
    if not _can_be_committed(repo, file):
        if checkout_files.is_link_out_of_repo(repo, file):
            return "a link out of the repository"
        if file.is_submodule and file.recorded.strip("0"):
            return "a submodule that lacks its recorded commit"
        return "a repository of its own"
    if "D" in file.code:
        return "deleted"
    return "new" if file.is_untracked or "A" in file.code else "changed"


def _can_be_committed(repo: Repo, file: FileStatus) -> bool:
    """Return whether a file is fit to commit, so that a clone would get the same.

    A nested repository is not, nor a link out of this one, nor a submodule that has
    uncommitted files or lags behind.
    """
    if file.is_submodule:
        if not checkout_files.is_repository(repo, file):
            return True  # it was removed
        is_new = not file.recorded.strip("0")
        is_undeclared = is_new and file.path not in repo.submodules().values()
        if is_undeclared or checkout_files.is_dirty_inside(file):
            return False
        return checkout_files.is_submodule_ahead(repo, file)
    is_repository = checkout_files.is_repository(repo, file)
    return not is_repository and not checkout_files.is_link_out_of_repo(repo, file)


def _commit_remedy(repo: Repo, files: Sequence[FileStatus]) -> Remedy:
    """Return the remedy that stages these files by name, and commits them."""
    in_index = [file for file in repo.status() if file.is_staged]
    commit = repo.argv("commit", "-q", "--allow-empty", "-m", "Finish the work")
    commands: list[Command] = []
    to_unstage = [file.path for file in in_index if not _can_be_committed(repo, file)]
    if to_unstage:
        reset = ("--literal-pathspecs", "reset", "-q")
        commands.append(repo.argv(*reset, "--", *to_unstage))
    if unstaged := [file.path for file in files if file.is_unstaged]:
        # A version that is only in the index would be lost by staging over it.
        if any(file.path in unstaged for file in in_index):
            commands.append(commit)
        # Unlike `git add`, this never takes a path for a pattern or a whole folder.
        flags = ("--add", "--remove", "--replace")
        commands.append(repo.argv("update-index", *flags, "--", *unstaged))
    names = listing(sorted({file.path for file in files}), 5)
    return local(f"commit {names} in {repo.path}", *commands, commit)


def update_submodule_remedy(repo: Repo, file: FileStatus) -> Remedy:
    """Return the remedy that checks a submodule out at the commit recorded for it."""
    inside = Repo(repo.path / file.path)
    flags = ("-q", "--detach", "--no-overwrite-ignore")
    return local(
        f"bring {inside.path} up to the recorded {short_id(file.recorded)}",
        *cloning.fetch_missing_commands(inside, file.recorded),
        inside.argv("checkout", *flags, file.recorded),
    )


def _settle_conflicts_advice(repo: Repo, paths: Sequence[str]) -> Remedy:
    """Return the advice to settle the conflicts in these paths, and to stage them."""
    return Remedy(
        f"settle the conflicts in {listing(paths)} of {repo.path}, and stage them"
    )


def unfinished_command_remedies(repo: Repo, verb: str) -> tuple[Remedy, ...]:
    """Return the remedies for a rebase, a merge or the like that has stopped.

    `verb` is that git command. Advice comes first and `--abort` last. Once nothing is
    in conflict, `--continue` or `--skip` lies between.
    """
    abort = discards(
        f"give up the {verb}, and any conflict settled in it",
        repo.argv(verb, "--abort"),
    )
    files = repo.status()
    if conflicted := [file.path for file in files if file.unmerged]:
        settle = _settle_conflicts_advice(repo, conflicted).says
        return Remedy(f"{settle}; then run git {verb} --continue"), abort

    advice = Remedy(f"finish the {verb} in {repo.path}, or give it up")
    nothing_is_staged = not any(file.is_staged for file in files)
    head_ref = {"cherry-pick": "CHERRY_PICK_HEAD", "revert": "REVERT_HEAD"}.get(verb)
    if nothing_is_staged and (verb == "am" or (head_ref and repo.resolve(head_ref))):
        skip = repo.argv_without_editor(verb, "--skip")
        return advice, discards("go on without that change", skip), abort
    go_on = repo.argv_without_editor(verb, "--continue")
    return advice, local("go on with what is staged", go_on), abort
