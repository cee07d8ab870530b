"""Which receipts there are, and which commits they cover. Reading stores nothing."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid, as_input
from landed.verify.git.store import Store
from landed.verify.receipts import notes, statement
from landed.verify.receipts.notes import Notes
from landed.verify.receipts.statement import Receipt, Unreadable
from landed.verify.remote.remote import Remote


class Receipts:
    """Those in the store's repositories, and any that are added from a remote."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._notes: dict[Oid, dict[Oid, Oid]] = {}  # the blobs at each tip of the ref
        self._read: dict[Oid, list[Receipt]] = {}
        self.unreadable: dict[Oid, str] = {}  # what is wrong with a commit's note
        self._add(filter(None, map(notes.tip_in, store.repos)))

    def add_those_of(self, remote: Remote) -> None:
        self._add(remote.fetch_existing(self._store, [notes.REF]).values())

    def _add(self, tips: Iterable[Oid]) -> None:
        for tip in tips:
            if tip not in self._notes:
                self._notes[tip] = Notes(self._store, tip).blobs
                self._read.clear()

    @property
    def noted(self) -> set[Oid]:
        return set().union(*self._notes.values())

    def _load(self, commits: Iterable[Oid]) -> None:
        fresh = [commit for commit in commits if commit not in self._read]
        found = dict.fromkeys(
            (commit, blobs[commit])
            for blobs in self._notes.values()
            for commit in fresh
            if commit in blobs
        )
        texts = notes.read_in_turn(self._store, [blob for _, blob in found])
        self._read |= {commit: [] for commit in fresh}
        for (commit, _), text in zip(found, texts, strict=True):
            if text is not None:
                self._take(commit, text)
            else:
                self.unreadable[commit] = "is missing, or over the limit of 1 MiB"

    def _take(self, commit: Oid, note: bytes) -> None:
        for line in filter(bytes.strip, note.split(b"\n")):
            try:
                receipt = statement.decode(line)
                if receipt.commit != commit:
                    raise Unreadable("is the receipt of another commit")
            except Unreadable as why:
                self.unreadable[commit] = str(why)
            else:
                self._read[commit].append(receipt)

    def on(self, commit: Oid, tree: Oid | None = None) -> list[Receipt]:
        """The commit's own, oldest first. Give its tree if that is at hand."""
        if commit not in self._read:
            self._load([commit])
        claimed = self._read[commit]
        if not claimed:
            return []
        tree = tree or self._store.commit(commit).tree
        true = [receipt for receipt in claimed if receipt.tree == tree]
        if len(true) < len(claimed):
            self.unreadable[commit] = "is the receipt of another tree"
        return true

    def of_tree(self, tree: Oid) -> list[Receipt]:
        """Those of any commit with this tree. It reads every note."""
        self._load(self.noted)
        every = (receipt for each in self._read.values() for receipt in each)
        return [receipt for receipt in every if receipt.tree == tree]

    def covering(
        self, line: Mapping[Oid, Oid], heads: Sequence[Oid] | None
    ) -> dict[Oid, Receipt]:
        """A receipt for each commit of a first-parent line that has one.

        `line` has each commit's tree, oldest first. A receipt from beyond it counts
        only if one of `heads` reaches it, where they are given.
        """
        self._load(line)
        found: dict[Oid, Receipt] = {}
        older: set[Oid] = set()
        for commit, tree in line.items():
            for receipt in self.on(commit, tree):
                found[commit] = receipt
                for ancestor in older.intersection(receipt.covers):
                    found.setdefault(ancestor, receipt)
            older.add(commit)
        if bare := [commit for commit in line if commit not in found]:
            for receipt, covered in self.from_later(bare, heads, besides=line):
                found = dict.fromkeys(covered, receipt) | found
        return found

    def from_later(
        self,
        commits: Sequence[Oid],
        heads: Sequence[Oid] | None,
        besides: Collection[Oid] = (),
    ) -> Iterator[tuple[Receipt, list[Oid]]]:
        """Descendants' receipts, each with those of the commits that it covers.

        Each of `commits` is an ancestor of the next.
        """
        later = self.noted.difference(besides)
        if later and heads is not None:
            asked = as_input([*heads, f"^{commits[0]}"])
            listed = self._store.git("rev-list", "--stdin", stdin=asked)
            later.intersection_update(listed.split())
        self._load(later)
        places = {commit: place for place, commit in enumerate(commits)}
        for subject in sorted(later):
            claims = (places.keys() & each.covers for each in self._read[subject])
            if not (any(claims) and self._store.find(subject)):
                continue
            for receipt in self.on(subject):
                covered = sorted(places.keys() & receipt.covers, key=places.__getitem__)
                while covered and not self._store.reaches(subject, covered[-1]):
                    covered.pop()
                if covered:
                    yield receipt, covered


def local(repo: Repo, commit: Oid) -> list[Receipt]:
    with Store(repo) as store:
        return Receipts(store).on(commit)
