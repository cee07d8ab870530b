"""Finding receipts, and the commits that they cover. Reading stores nothing."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from landed.verify.git.repo import Repo
from landed.verify.git.run import Oid, encode_lines
from landed.verify.git.store import Store
from landed.verify.receipts import notes, statement
from landed.verify.receipts.notes import Notes
from landed.verify.receipts.statement import Receipt, Unreadable
from landed.verify.remote.remote import Remote


class Receipts:
    """The receipts in the store's repositories, and any fetched from a remote."""

    def __init__(self, store: Store) -> None:
        """List the notes of the store's repositories, without reading any yet."""
        self._store = store
        # For each tip of the notes ref, the blob of the note on each commit.
        self._blobs_by_tip: dict[Oid, dict[Oid, Oid]] = {}
        self._receipts: dict[Oid, list[Receipt]] = {}  # of the notes read so far
        self.unreadable: dict[Oid, str] = {}  # what is wrong with a commit's note
        self._add_tips(filter(None, map(notes.read_tip, store.repos)))

    def fetch(self, remote: Remote) -> None:
        """Fetch the remote's notes into the store, so that its receipts count too."""
        self._add_tips(remote.fetch_existing(self._store, [notes.REF]).values())

    def _add_tips(self, tips: Iterable[Oid]) -> None:
        """Take in the notes at these tips of the ref, and forget what was parsed."""
        for tip in tips:
            if tip not in self._blobs_by_tip:
                self._blobs_by_tip[tip] = Notes(self._store, tip).blobs
                self._receipts.clear()

    @property
    def commits_with_notes(self) -> set[Oid]:
        """Return the commits that have a note, whether or not it is a valid receipt."""
        return set().union(*self._blobs_by_tip.values())

    def _load(self, commits: Iterable[Oid]) -> None:
        """Read and parse the notes on these commits, unless that has been done."""
        fresh = [commit for commit in commits if commit not in self._receipts]
        found = dict.fromkeys(
            (commit, blobs[commit])
            for blobs in self._blobs_by_tip.values()
            for commit in fresh
            if commit in blobs
        )
        texts = notes.read_blobs(self._store, [blob for _, blob in found])
        self._receipts |= {commit: [] for commit in fresh}
        for (commit, _), text in zip(found, texts, strict=True):
            if text is not None:
                self._parse_note(commit, text)
            else:
                self.unreadable[commit] = "is missing, or over the limit of 1 MiB"

    def _parse_note(self, commit: Oid, note: bytes) -> None:
        """Keep the receipts in a commit's note, and record why a line is unreadable."""
        for line in filter(bytes.strip, note.split(b"\n")):
            try:
                receipt = statement.decode(line)
                if receipt.commit != commit:
                    raise Unreadable("is the receipt of another commit")
            except Unreadable as why:
                self.unreadable[commit] = str(why)
            else:
                self._receipts[commit].append(receipt)

    def read_own(self, commit: Oid, tree: Oid | None = None) -> list[Receipt]:
        """List the receipts in a commit's own note that match its tree, oldest first.

        Give its tree if that is at hand, which saves reading the commit.
        """
        if commit not in self._receipts:
            self._load([commit])
        claimed = self._receipts[commit]
        if not claimed:
            return []
        tree = tree or self._store.commit(commit).tree
        matching = [receipt for receipt in claimed if receipt.tree == tree]
        if len(matching) < len(claimed):
            self.unreadable[commit] = "is the receipt of another tree"
        return matching

    def find_by_tree(self, tree: Oid) -> list[Receipt]:
        """List the receipts of any commit with this tree. It reads every note."""
        self._load(self.commits_with_notes)
        every = (receipt for each in self._receipts.values() for receipt in each)
        return [receipt for receipt in every if receipt.tree == tree]

    def find_covering(
        self, trees: Mapping[Oid, Oid], heads: Sequence[Oid] | None
    ) -> dict[Oid, Receipt]:
        """Map each of these commits to a receipt that covers it, leaving out the rest.

        `trees` has the tree of each commit of a first-parent history, oldest first. The
        receipt of a commit beyond those counts only if one of `heads` reaches it. With
        None for `heads`, any counts.
        """
        self._load(trees)
        found: dict[Oid, Receipt] = {}
        older: set[Oid] = set()
        for commit, tree in trees.items():
            for receipt in self.read_own(commit, tree):
                found[commit] = receipt
                for ancestor in older.intersection(receipt.covers):
                    found.setdefault(ancestor, receipt)
            older.add(commit)
        if uncovered := [commit for commit in trees if commit not in found]:
            for receipt, covered in self.find_in_descendants(
                uncovered, heads, besides=trees
            ):
                found = dict.fromkeys(covered, receipt) | found
        return found

    def find_in_descendants(
        self,
        commits: Sequence[Oid],
        heads: Sequence[Oid] | None,
        besides: Collection[Oid] = (),
    ) -> Iterator[tuple[Receipt, list[Oid]]]:
        """Yield each receipt that covers some of these commits, with those it covers.

        Each of `commits` is an ancestor of the next. A receipt counts only if one of
        `heads` reaches its commit, unless that is None. The notes on `besides` are
        passed over.
        """
        later = self.commits_with_notes.difference(besides)
        if later and heads is not None:
            asked = encode_lines([*heads, f"^{commits[0]}"])
            listed = self._store.git("rev-list", "--stdin", stdin=asked)
            later.intersection_update(listed.split())
        self._load(later)
        index_of = {commit: index for index, commit in enumerate(commits)}
        wanted = index_of.keys()
        for noted in sorted(later):
            claims_one = any(wanted & each.covers for each in self._receipts[noted])
            if not (claims_one and self._store.find_commit(noted)):
                continue
            for receipt in self.read_own(noted):
                covered = sorted(wanted & receipt.covers, key=index_of.__getitem__)
                # A receipt cannot cover a commit that is not its ancestor.
                while covered and not self._store.reaches(noted, covered[-1]):
                    covered.pop()
                if covered:
                    yield receipt, covered


def read_local_receipts(repo: Repo, commit: Oid) -> list[Receipt]:
    """List a commit's own receipts in this repository, without asking any remote."""
    with Store(repo) as store:
        return Receipts(store).read_own(commit)
