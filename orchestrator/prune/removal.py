"""Carrying out a plan. Each deletion holds only if the id is still the one proved."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from landed.orchestrator.prune import journal as prune_journal
from landed.orchestrator.prune import remote as prune_remote
from landed.orchestrator.prune import spare as prune_spare
from landed.orchestrator.prune.items import Item, Kind, Outcome, of_kind
from landed.orchestrator.prune.journal import Journal
from landed.orchestrator.slots import manage
from landed.orchestrator.state.locks import locked
from landed.verify.git.repo import HEADS, Repo
from landed.verify.support.problem import Problem, as_problem


def carry_out(plan: Outcome, give_up_ignored: bool) -> Outcome:
    now = datetime.now(UTC)
    run = prune_journal.run_name(now)
    done = Outcome(spared=list(plan.spared), unknown=list(plan.unknown))
    by_repo: dict[Path, list[Item]] = {}
    for item in plan.items:
        if item.kind is Kind.SLOT:
            with attempt(item, done):
                _archive(item.repo, run)
        else:
            by_repo.setdefault(item.repo, []).append(item)
    for path, items in by_repo.items():
        try:
            with locked(Repo(path).common_dir):
                _prune_repo(Repo(path), run, items, give_up_ignored, done)
                prune_journal.expire(Repo(path), now)
        except Problem as problem:
            whole = Item(Kind.REPOSITORY, path, str(path))
            done.failed.append(whole.because(problem.cause, *problem.remedies))
    return done


@contextmanager
def attempt(item: Item, outcome: Outcome) -> Iterator[None]:
    """One item's failure leaves the others to go on."""
    try:
        yield
    except (Problem, OSError) as error:
        problem = as_problem(error)
        outcome.failed.append(item.because(problem.cause, *problem.remedies))
    else:
        outcome.items.append(item)


def _archive(slot: Path, run: str) -> None:
    prune_journal.note_slot(slot, run)
    try:
        manage.archive(slot)
    finally:
        (slot / manage.PRUNED).unlink(missing_ok=True)  # if it has not moved


def _prune_repo(
    repo: Repo, run: str, items: list[Item], give_up_ignored: bool, done: Outcome
) -> None:
    on_remotes = of_kind(items, Kind.REMOTE_BRANCH)
    prune_remote.fetch_tips(repo, on_remotes)
    branches = of_kind(items, Kind.BRANCH)
    journal = Journal(run, items, _settings(repo, [item.name for item in branches]))
    prune_journal.write(repo, journal)

    for item in of_kind(items, Kind.WORKTREE):
        with attempt(item, done):
            _remove_worktree(repo, item, give_up_ignored)
    in_use = prune_spare.branches_in_use(Repo(repo.path))
    for item in branches:
        with attempt(item, done):
            if item.name in in_use:
                raise Problem(in_use[item.name])
            _delete_branch(repo, item, has_settings=item.name in journal.settings)
    deleted = {item.name for item in set(branches).intersection(done.items)}
    counterparts = [item for item in on_remotes if item.branch in deleted]
    done.include(prune_remote.delete(repo, counterparts))

    # A push that failed may yet have gone through, so those tips are kept too.
    gone = {*done.items, *counterparts}
    kept = [item for item in items if item in gone]
    prune_journal.write(repo, journal._replace(items=kept, finished=True))


def _settings(repo: Repo, branches: list[str]) -> dict[str, list[list[str]]]:
    """The upstream and whatever else the config says of these branches."""
    found: dict[str, list[list[str]]] = {}
    for entry in repo.git("config", "--local", "--list", "-z").split("\0"):
        key, _, value = entry.partition("\n")
        section, _, name = key.rpartition(".")[0].partition(".")
        if section == "branch" and name in branches:
            found.setdefault(name, []).append([key, value])
    return found


def _remove_worktree(repo: Repo, item: Item, give_up_ignored: bool) -> None:
    path = Path(item.name)
    with _head_held(Repo(path), item.commit):
        if reason := prune_spare.worktree(repo, path, give_up_ignored):
            raise Problem(reason)
        # Git looks once more, and must not be blinded by the user's settings.
        git = repo.git.with_config("status.showUntrackedFiles=all")
        git("worktree", "remove", item.name)


@contextmanager
def _head_held(tree: Repo, commit: str) -> Iterator[None]:
    """Nobody can commit there meanwhile. Git lets go when its input ends."""
    with tree.git.pipe("update-ref", "--stdin") as git:
        assert git.stdin and git.stdout
        git.stdin.write(f"start\nverify HEAD {commit}\nprepare\n".encode())
        git.stdin.flush()
        if b"prepare: ok\n" not in (git.stdout.readline(), git.stdout.readline()):
            raise Problem("its HEAD has moved since it was proved, or is locked")
        yield


def _delete_branch(repo: Repo, item: Item, has_settings: bool) -> None:
    try:
        repo.git("update-ref", "--no-deref", "-d", HEADS + item.name, item.commit)
    except Problem:
        if repo.resolve(HEADS + item.name) != item.commit:
            raise Problem("it has moved since it was proved") from None
        raise
    if has_settings:
        # Left behind, the section does no harm, and the branch is gone either way.
        repo.git("config", "--remove-section", f"branch.{item.name}", ok=range(256))
