"""Writing receipts, and publishing them. No note is ever replaced, only added to."""

import contextlib
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime

from landed.verify.git.repo import Repo
from landed.verify.git.run import GitFailed, Oid
from landed.verify.git.store import Store
from landed.verify.receipts import notes, statement
from landed.verify.receipts.notes import Notes
from landed.verify.receipts.reading import Receipts
from landed.verify.receipts.statement import Receipt, Unreadable
from landed.verify.remote import pushing
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError

# Each race that we lose is won by another writer, so this many can write at once.
_MOST_TRIES = 50
_LONGEST_PAUSE = 0.2  # seconds


def record(repos: Iterable[Repo], receipt: Receipt) -> None:
    """Add a receipt to the note on its commit, in each of these repositories."""
    note = {receipt.commit: statement.encode(receipt) + b"\n"}

    def add_the_note(ours: Notes, author: str) -> Oid | None:
        """Return a notes commit that is ours with the receipt added."""
        return ours.append(note, author)

    for repo in {repo.common_dir: repo for repo in repos}.values():
        with Store(repo) as store:
            _update_notes_ref(repo, store, add_the_note)


def copy_to_landing(
    repos: Iterable[Repo], store: Store, pushed: Oid, landing: Oid
) -> bool:
    """Copy a pull request's receipt to the forge's merge, and return whether it did.

    `pushed` is the pull request's tip. It is copied only if `landing` has the tree that
    passed.
    """
    receipts = Receipts(store).read_own(pushed)
    if not receipts:
        return False
    latest = receipts[-1]
    if latest.tree != store.commit(landing).tree:
        return False
    covers = _landed_commits(store, landing, latest.covers)
    copy = latest._replace(commit=landing, covers=covers, is_for_pull_request=False)
    record(repos, copy)
    return True


def _landed_commits(store: Store, landing: Oid, pushed: Sequence[Oid]) -> list[Oid]:
    """List the commits that a forge made of the pushed ones, ending with `landing`.

    They are `landing` and the run of first parents under it that have the tree of a
    pushed commit, as a forge's rebase makes them. There are no more than were pushed.
    """
    trees = {store.commit(each).tree for each in pushed if store.find_commit(each)}
    brought = [landing]
    while len(brought) < len(pushed):
        parent = store.first_parent(brought[0])
        if not parent or store.commit(parent).tree not in trees:
            break
        brought.insert(0, parent)
    return brought


def publish(repo: Repo, remote: str, tip: Oid) -> None:
    """Add to the remote's notes our receipts for `tip` and its ancestors.

    The repository then has the remote's notes too.
    """
    source = Remote(repo, remote)
    with Store(repo) as store:
        published = _push_receipts(source, store, tip)
        if not published:
            return
        theirs = Notes(store, published)

        def put_ours_on_theirs(ours: Notes, author: str) -> Oid | None:
            """Return a commit that adds our notes to the remote's.

            On top of theirs, the next fetch has little to bring.
            """
            return theirs.append(ours.read_differing(theirs), author)

        _update_notes_ref(repo, store, put_ours_on_theirs)


def _push_receipts(remote: Remote, store: Store, tip: Oid) -> Oid | None:
    """Push the receipts of `tip` and its ancestors, and return the remote's notes tip.

    It tries again if somebody else pushed first. None means that we have no notes, or
    that the remote has none and got none.
    """
    repo = remote.repo
    ours = Notes(store, notes.read_tip(repo))
    if not ours.blobs:
        return None
    ancestors = set(store.git("rev-list", tip).split())
    refusal, last_seen = None, None
    for _ in _tries():
        theirs = Notes(store, remote.fetch_existing(store, [notes.REF]).get(notes.REF))
        if refusal and theirs.tip == last_seen:  # so it was no race
            raise refusal
        unpublished = {
            commit: receipts
            for commit, note in ours.read_differing(theirs).items()
            if commit in ancestors and (receipts := _only_receipts(note))
        }
        last_seen = theirs.tip
        new = theirs.append(unpublished, _committer_ident(repo))
        if not new or new == last_seen:
            return new
        try:
            pushing.push(remote, new, notes.REF, store=store)
            return new
        except pushing.PushRefused as refused:
            refusal = refused
    raise LandedError(
        f"{notes.REF} of {remote.address} keeps moving", "try again later"
    )


def _only_receipts(note: bytes) -> bytes:
    """Return a note without its lines that are no receipts.

    What a person has added to a note here is not ours to publish.
    """
    lines = []
    for line in note.split(b"\n"):
        with contextlib.suppress(Unreadable):
            statement.decode(line)
            lines.append(line + b"\n")
    return b"\n".join(lines)


def _update_notes_ref(
    repo: Repo, store: Store, change: Callable[[Notes, str], Oid | None]
) -> None:
    """Move the repo's notes ref to the commit that `change` makes of its notes.

    `change` gets the present notes and an author. If another writer has moved the ref
    meanwhile, it is called again, so that no note is lost.
    """
    author = _committer_ident(repo)
    git = repo.git.with_config("core.filesRefLockTimeout=2000")
    for _ in _tries():
        old = notes.read_tip(repo)
        new = change(Notes(store, old), author)
        if not new or new == old:
            return
        _copy_commit(store, new, repo, old)
        try:
            git("update-ref", "-m", "landed: receipts", notes.REF, new, old or "")
            return
        except GitFailed:
            if notes.read_tip(repo) == old:
                raise
    raise LandedError(f"{notes.REF} of {repo.path} keeps moving", "try again later")


def _tries() -> Iterator[None]:
    """Yield once for each try at a contested ref, with a random pause in between."""
    for _ in range(_MOST_TRIES):
        yield
        time.sleep(random.uniform(0, _LONGEST_PAUSE))


def _committer_ident(repo: Repo) -> str:
    """Return git's name, address and time for a commit, or `landed` if it has none."""
    nobody = f"landed <> {datetime.now(UTC).timestamp():.0f} +0000"
    return repo.git("var", "GIT_COMMITTER_IDENT", ok=(0, 128)) or nobody


def _copy_commit(store: Store, commit: Oid, repo: Repo, known: Oid | None) -> None:
    """Copy a commit from the store into the repository, which has `known` already."""
    wanted = f"{commit}\n" + (f"^{known}\n" if known else "")
    flags = ("-q", "--revs", "--local", "--stdout")
    pack = store.git.call("pack-objects", *flags, stdin=wanted.encode()).stdout
    repo.git("unpack-objects", "-q", stdin=pack)
