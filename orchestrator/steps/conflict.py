"""A conflict of our rebase or merge: leaving it in the checkout, and going on from it.

It is left as git would leave it, so that `git status`, `--continue` and `--abort` work,
and so that one which an earlier release left with git can be taken up.
"""

import contextlib
import re
from collections.abc import Sequence

from landed.orchestrator.state import files
from landed.orchestrator.state.outcomes import Ask, Stuck
from landed.orchestrator.steps import checkout, move, plumbing, replay
from landed.orchestrator.steps.move import Goal, Marks
from landed.orchestrator.steps.replay import Replayed
from landed.verify.git.repo import HEADS, Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.judge.repo_state import RepoState
from landed.verify.remedies.commit_remedies import for_uncommitted
from landed.verify.slot.pins import Record
from landed.verify.support.text import listing

_REBASE = "rebase-merge"
_ONTO_FILES = {"rebase": f"{_REBASE}/onto", "merge": "MERGE_HEAD"}
_OF_A_MERGE = ("AUTO_MERGE", "MERGE_MODE", "MERGE_MSG", "MERGE_HEAD")
_OF_A_PICK = ("REBASE_HEAD", f"{_REBASE}/stopped-sha")
_PICK = re.compile(r"(?m)^p(?:ick)? (\w+)")


def stop_rebase(repo_state: RepoState, repo: Repo, onto: Oid, at: Replayed) -> None:
    """The branch is checked out, and stays where it is."""
    marks = {
        f"{_REBASE}/head-name": f"{HEADS}{repo.branch}\n",
        f"{_REBASE}/orig-head": f"{repo.head}\n",
        f"{_REBASE}/onto": f"{onto}\n",
        f"{_REBASE}/interactive": "",
        f"{_REBASE}/drop_redundant_commits": "",
        f"{_REBASE}/gpg_sign_opt": "-S\n" if plumbing.signs(repo.git) else None,
        **_at_a_pick(repo_state, at.left, ""),
    }
    why = f"rebase (start): checkout {onto}"
    _stop(repo_state, repo, Goal(at.head, None, why, at.conflict, marks))


def stop_merge(
    repo_state: RepoState, repo: Repo, theirs: Oid, at: Replayed, message: str
) -> None:
    marks = {"MERGE_MSG": message, "MERGE_MODE": "", "MERGE_HEAD": f"{theirs}\n"}
    _stop(repo_state, repo, Goal(at.head, repo.branch, "", at.conflict, marks))


def _stop(repo_state: RepoState, repo: Repo, goal: Goal) -> None:
    checkout.move_clone(repo_state, repo, goal)
    _rerere(repo)


def _rerere(repo: Repo) -> None:
    """For those who have git remember how they settled a conflict."""
    with contextlib.suppress(GitFailed):
        repo.git("rerere", "--no-rerere-autoupdate")


def _at_a_pick(repo_state: RepoState, left: Sequence[Oid], done: str) -> Marks:
    store, commit = repo_state.store, left[0]
    rows = [f"pick {each} {store.commit(each).subject}\n" for each in left]
    name, email, date, message, _ = plumbing.authorship(store, commit)
    author = {"NAME": name, "EMAIL": email, "DATE": f"@{date}"}
    quoted = {key: value.replace("'", "'\\''") for key, value in author.items()}
    count = len(_PICK.findall(done))
    return {
        f"{_REBASE}/git-rebase-todo": "".join(rows[1:]),
        f"{_REBASE}/done": done + rows[0],
        f"{_REBASE}/msgnum": f"{count + 1}\n",
        f"{_REBASE}/end": f"{count + len(rows)}\n",
        f"{_REBASE}/message": message,
        f"{_REBASE}/author-script": "".join(
            f"GIT_AUTHOR_{key}='{value}'\n" for key, value in quoted.items()
        ),
        **dict.fromkeys(_OF_A_PICK, f"{commit}\n"),
    }


def _unmerged(repo: Repo) -> list[str]:
    return [file.path for file in repo.status() if file.unmerged]


def _read(repo: Repo, name: str) -> str:
    return files.text_of(repo.git_dir / name)


def ours(record: Record, name: str, repo: Repo) -> str | None:
    """The verb of our own rebase or merge, if it is the one that has stopped here."""
    begun = record.replays.get(name)
    verb = repo.unfinished() if begun else None
    if not begun or verb not in _ONTO_FILES:
        return None
    return verb if _read(repo, _ONTO_FILES[verb]).strip() == begun[1] else None


def question(record: Record, name: str, repo: Repo) -> Ask | None:
    verb = ours(record, name, repo)
    if not verb:
        return None
    paths = listing(_unmerged(repo))
    todo = f"Settle the conflicts in {paths}, and `git add` them. " if paths else ""
    prompt = f"The {verb} in {repo.path} has stopped. {todo}NEXT goes on with it."
    return Ask(f"rebase:{name}", prompt, {"CONFLICTS": paths}, "rebase_conflict")


def carry_on(record: Record, repo_state: RepoState) -> None:
    """For `conflict_resolved=yes`. Each stage can be cut short and repeated."""
    repo = repo_state.repo
    verb = ours(record, repo_state.member.name, repo)
    if not verb or _unmerged(repo):
        return
    work = repo_state.files.uncommitted()
    # Any other edit stays out of the resolution, as work that is not committed yet.
    edited = [
        f.path for f in work if f.is_staged and f.is_unstaged and not f.is_submodule
    ]
    if edited:
        cause = f"{repo.path} has changes since these were staged: {listing(edited)}"
        raise Stuck("DIRTY", cause, *for_uncommitted(repo, work))
    _rerere(repo)
    try:
        if verb == "merge":
            _conclude_merge(repo_state)
        else:
            _go_on_rebasing(repo_state)
    except GitFailed as failed:
        raise rebase_failed(repo, failed) from None


def rebase_failed(repo: Repo, failed: GitFailed) -> Stuck:
    cause = f"it stopped in {repo.path}, with no conflict: {failed.cause}"
    return Stuck("REBASE_FAILED", cause, "mend what git reports, and call again")


def _conclude_merge(repo_state: RepoState) -> None:
    repo, theirs = repo_state.repo, _read(repo_state.repo, "MERGE_HEAD").strip()
    assert repo.head
    if not repo_state.store.reaches(repo.head, theirs):
        subject = _read(repo, "MERGE_MSG").partition("\n")[0]
        parents, tree = [repo.head, theirs], repo.git("write-tree")
        commit = plumbing.commit_tree(repo.git, tree, parents, f"{subject}\n")
        why = f"commit (merge): {subject}"
        repo.git("update-ref", "-m", why, "HEAD", commit, repo.head)
    move.set_marks(repo, dict.fromkeys(_OF_A_MERGE))


def _go_on_rebasing(repo_state: RepoState) -> None:
    store, repo = repo_state.store, _commit_the_resolution(repo_state)
    assert repo.head
    todo = _read(repo, f"{_REBASE}/git-rebase-todo")
    picks = list(filter(None, map(store.find, _PICK.findall(todo))))
    if len(picks) != len(re.findall(r"(?m)^\w", todo)):
        cause = f"the rebase in {repo.path} has been given more to do than to pick"
        raise Stuck("DIRTY", cause, *for_uncommitted(repo, []))
    at = replay.replay(repo, store, picks, repo.head)
    why = "rebase (continue): on to the next commit"
    if at.conflict:
        marks = _at_a_pick(repo_state, at.left, _read(repo, f"{_REBASE}/done"))
        _stop(repo_state, repo, Goal(at.head, None, why, at.conflict, marks))
        return
    if picks:
        goal = Goal(at.head, None, why, marks={f"{_REBASE}/git-rebase-todo": ""})
        repo = checkout.move_clone(repo_state, repo, goal)
    _return_to_the_branch(repo)


def _commit_the_resolution(repo_state: RepoState) -> Repo:
    store, repo = repo_state.store, repo_state.repo
    tree = repo.git("write-tree")
    assert repo.head
    if tree != store.commit(repo.head).tree:
        stopped = store.find(_read(repo, f"{_REBASE}/stopped-sha").strip() or "0")
        if repo.branch or not stopped:
            cause = f"what is staged in {repo.path} settles no conflict of the rebase"
            advice = "a person has to finish that rebase with git, or give it up"
            raise Stuck("DIRTY", cause, advice)
        original = plumbing.authorship(store, stopped)
        commit = plumbing.commit_like(repo.git, original, tree, [repo.head])
        why = f"rebase (continue): {store.commit(stopped).subject}"
        repo.git("update-ref", "-m", why, "HEAD", commit, repo.head)
    move.set_marks(repo, dict.fromkeys((*_OF_A_PICK, *_OF_A_MERGE)))
    return Repo(repo.path)


def _return_to_the_branch(repo: Repo) -> None:
    ref, onto, old = (
        _read(repo, f"{_REBASE}/{name}").strip()
        for name in ("head-name", "onto", "orig-head")
    )
    assert repo.head
    if ref not in repo.refs or repo.refs[ref].id != repo.head:
        why = f"rebase (finish): {ref} onto {onto}"
        repo.git("update-ref", "-m", why, ref, repo.head, old)
    repo.git("symbolic-ref", "-m", f"rebase (finish): returning to {ref}", "HEAD", ref)
    move.set_marks(repo, {_REBASE: None})
