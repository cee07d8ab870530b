"""Writing receipts, and publishing them. No note is ever replaced, only added to."""

import contextlib
import random
import time
from collections.abc import Callable, Iterable, Iterator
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
_RACES = 50
_LONGEST_PAUSE = 0.2  # seconds


def record(repos: Iterable[Repo], receipt: Receipt) -> None:
    note = {receipt.commit: statement.encode(receipt) + b"\n"}
    for repo in {repo.common_dir: repo for repo in repos}.values():
        with Store(repo) as store:
            _update(repo, store, lambda ours, author: ours.adding(note, author))


def carry_over(repos: Iterable[Repo], store: Store, offered: Oid, landing: Oid) -> bool:
    """Give a forge's merge the request's receipt, if it has the tree that passed."""
    passed = Receipts(store).on(offered)
    if not passed or passed[-1].tree != store.commit(landing).tree:
        return False
    covers = _brought_by(store, landing, passed[-1])
    record(
        repos,
        passed[-1]._replace(commit=landing, covers=covers, is_for_pull_request=False),
    )
    return True


def _brought_by(store: Store, landing: Oid, request: Receipt) -> list[Oid]:
    """A forge that rebases makes a new commit of each, with the same tree."""
    trees = {store.commit(each).tree for each in request.covers if store.find(each)}
    brought = [landing]
    while len(brought) < len(request.covers):
        parent = store.first_parent(brought[0])
        if not parent or store.commit(parent).tree not in trees:
            break
        brought.insert(0, parent)
    return brought


def publish(repo: Repo, remote: str, tip: Oid) -> None:
    """Add to the remote's notes our receipts for `tip` and its ancestors."""
    source = Remote(repo, remote)
    with Store(repo) as store:
        published = _push(source, store, tip)
        if not published:
            return
        theirs = Notes(store, published)
        # Ours go on top of theirs, so that the next fetch has little to bring.
        _update(
            repo,
            store,
            lambda ours, author: theirs.adding(ours.lacked_by(theirs), author),
        )


def _push(remote: Remote, store: Store, tip: Oid) -> Oid | None:
    """Returns the remote's notes as they are afterwards."""
    repo = remote.repo
    ours = Notes(store, notes.tip_in(repo))
    if not ours.blobs:
        return None
    ancestors = set(store.git("rev-list", tip).split())
    refusal, last = None, None
    for _ in _races():
        theirs = Notes(store, remote.fetch_existing(store, [notes.REF]).get(notes.REF))
        if refusal and theirs.tip == last:  # so it was no race
            raise refusal
        news = {
            commit: receipts
            for commit, note in ours.lacked_by(theirs).items()
            if commit in ancestors and (receipts := _only_receipts(note))
        }
        last, new = theirs.tip, theirs.adding(news, _author(repo))
        if not new or new == last:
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
    """What a person has added to a note here is not ours to publish."""
    lines = []
    for line in note.split(b"\n"):
        with contextlib.suppress(Unreadable):
            statement.decode(line)
            lines.append(line + b"\n")
    return b"\n".join(lines)


def _update(
    repo: Repo, store: Store, change: Callable[[Notes, str], Oid | None]
) -> None:
    """Move the ref only from the tip that the change was made to."""
    author = _author(repo)
    git = repo.git.with_config("core.filesRefLockTimeout=2000")
    for _ in _races():
        old = notes.tip_in(repo)
        new = change(Notes(store, old), author)
        if not new or new == old:
            return
        _copy(store, new, repo, old)
        try:
            git("update-ref", "-m", "landed: receipts", notes.REF, new, old or "")
            return
        except GitFailed:
            if notes.tip_in(repo) == old:
                raise
    raise LandedError(f"{notes.REF} of {repo.path} keeps moving", "try again later")


def _races() -> Iterator[None]:
    for _ in range(_RACES):
        yield
        time.sleep(random.uniform(0, _LONGEST_PAUSE))


def _author(repo: Repo) -> str:
    nobody = f"landed <> {datetime.now(UTC).timestamp():.0f} +0000"
    return repo.git("var", "GIT_COMMITTER_IDENT", ok=(0, 128)) or nobody


def _copy(store: Store, commit: Oid, repo: Repo, known: Oid | None) -> None:
    """Give the repository a commit that was made in the store."""
    wanted = f"{commit}\n" + (f"^{known}\n" if known else "")
    flags = ("-q", "--revs", "--local", "--stdout")
    pack = store.git.call("pack-objects", *flags, stdin=wanted.encode()).stdout
    repo.git("unpack-objects", "-q", stdin=pack)
