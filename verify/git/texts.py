"""The contents of text files, read once and kept for a while.

Links, gitlinks, binaries and very large files have no text here: their ids say all.
"""

from collections import OrderedDict
from collections.abc import Iterable
from functools import lru_cache

from landed.verify.git.line_counts import PARAGRAPH_BREAK
from landed.verify.git.line_diff import SNIFFED_BYTES, is_binary
from landed.verify.git.run import Oid
from landed.verify.git.store import Entry, Store
from landed.verify.support.errors import LandedError
from landed.verify.support.halving import common_prefix_length, common_suffix_length

LARGEST_TEXT = 32 << 20  # bytes; comparing lines takes about twenty times the size
_SMALL_TEXT = 1 << 20  # bytes; only such texts are read ahead of need
_CACHED_BYTES = 16 << 20  # more only saves reading a version again
_ALWAYS_CACHED = 4  # texts, however large: the versions that one question compares

# The frame around a text: on either side, a paragraph break and a line with only a NUL.
_HEADER = b"\n\n\0\n"
_FOOTER = b"\n\0\n\n"


class Texts:
    """Reads the contents of text files, and caches the most recently used."""

    def __init__(self, store: Store) -> None:
        """Start with an empty cache of this store's texts."""
        self._store = store
        self._cache: OrderedDict[Oid, bytes] = OrderedDict()
        self._cached_bytes = 0
        self._not_text: set[Oid] = set()
        self._too_large: set[Oid] = set()
        self._is_large_binary = lru_cache(None)(self._starts_as_binary)

    def framed_text(self, entry: Entry | None) -> bytes | None:
        """Return a file's text between two marker lines, or None if it has no text.

        The markers give every line a neighbour on either side.
        """
        if not entry or not entry.is_file or entry.id in self._not_text:
            return None
        if entry.id in self._cache:
            self._cache.move_to_end(entry.id)
            return self._cache[entry.id]
        if self._store.size(entry.id) <= LARGEST_TEXT:
            return self._cache_text(entry.id, self._store.read(entry.id))
        self._too_large.add(entry.id)
        self._not_text.add(entry.id)
        return None

    def read_ahead(self, entries: Iterable[Entry | None]) -> None:
        """Read the small ones of these files in one batch, and cache their texts."""
        oids = {entry.id for entry in entries if entry and entry.is_file}
        unread = [oid for oid in oids - self._not_text if oid not in self._cache]
        if len(unread) > 1:
            limit = min(_SMALL_TEXT, LARGEST_TEXT)
            for oid, content in self._store.read_small(unread, limit).items():
                self._cache_text(oid, content)

    def _cache_text(self, oid: Oid, content: bytes) -> bytes | None:
        """Cache a blob's text between marker lines and return that, or None if binary.

        The texts that were used longest ago are dropped to make room.
        """
        if is_binary(content):
            self._not_text.add(oid)
            return None
        text = self._cache[oid] = b"".join((_HEADER, content, _FOOTER))
        self._cached_bytes += len(text)
        while self._cached_bytes > _CACHED_BYTES and len(self._cache) > _ALWAYS_CACHED:
            _, oldest = self._cache.popitem(last=False)
            self._cached_bytes -= len(oldest)
        return text

    def text(self, entry: Entry | None) -> bytes | None:
        """Return a file's content, or None if it is missing, not text or too large."""
        framed = self.framed_text(entry)
        return framed[len(_HEADER) : -len(_FOOTER)] if framed else None

    def differing_paragraphs(
        self, old: Entry | None, new: Entry | None
    ) -> tuple[bytes, bytes]:
        """Return both framed texts, less the paragraphs that both begin and end with.

        A file that is missing, or is not text, is taken to be empty.
        """
        one = self.framed_text(old) or _HEADER + _FOOTER
        other = self.framed_text(new) or _HEADER + _FOOTER
        prefix = common_prefix_length(one, other)
        start = one.rfind(PARAGRAPH_BREAK, 0, prefix) + len(PARAGRAPH_BREAK)
        suffix = common_suffix_length(one, other, skip=start)
        end = one.find(PARAGRAPH_BREAK, len(one) - suffix)
        rest = len(one) - end if end >= 0 else 0
        return one[start : len(one) - rest], other[start : len(other) - rest]

    def can_merge(self, path: str, *versions: Entry | None) -> bool:
        """Return whether all these versions of a file exist, and are text.

        Raise for text past the size limit, as neither answer would be true. `path`
        appears only in that error.
        """
        large = None
        for entry in versions:
            if not self.framed_text(entry):
                if not entry or entry.id not in self._too_large:
                    return False
                large = entry.id
        if large and not self._is_large_binary(large):
            raise LandedError(
                f"{path} was changed on both sides, and text of more than "
                f"{LARGEST_TEXT >> 20} MiB is not merged",
                "bring the work up to date with the target, and land it again",
            )
        return not large

    def _starts_as_binary(self, oid: Oid) -> bool:
        """Return whether a very large blob is binary, reading only its first bytes.

        Git would build a delta whole, so the large blob behind it is read instead.
        """
        git, base = self._store.git, oid
        # The delta base of a blob that is stored whole is all zeros.
        while base.strip("0") and self._store.size(base) > LARGEST_TEXT:
            oid = base
            base = git("cat-file", "--batch-check=%(deltabase)", stdin=oid.encode())
        with git.pipe("-c", "core.bigFileThreshold=1m", "cat-file", "blob", oid) as cat:
            assert cat.stdout
            start = cat.stdout.read(SNIFFED_BYTES)
            cat.kill()
        if not start:
            raise LandedError(f"object {oid} is corrupt", git.remedy)
        return is_binary(start)
