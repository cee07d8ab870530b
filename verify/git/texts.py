"""The contents of text files, read once and kept for a while.

Links, gitlinks, binaries and very large files have no text here: their ids say all.
"""

from collections import OrderedDict
from collections.abc import Iterable
from functools import lru_cache

from landed.verify.git.line_diff import SNIFFED_BYTES, is_binary
from landed.verify.git.run import Oid
from landed.verify.git.store import Entry, Store
from landed.verify.support.errors import LandedError
from landed.verify.support.halving import longest

LARGEST_TEXT = 32 << 20  # bytes; comparing lines takes about twenty times the size
SMALL_TEXT = 1 << 20  # bytes; only such texts are read ahead of need
_CACHED_BYTES = 16 << 20  # more only saves reading a version again
_ALWAYS_CACHED = 4  # texts, however large: the versions that one question compares

_HEAD, _TAIL = b"\n\n\0\n", b"\n\0\n\n"


class Texts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache: OrderedDict[Oid, bytes] = OrderedDict()
        self._cached_bytes = 0
        self._not_text: set[Oid] = set()
        self._too_large: set[Oid] = set()
        self._is_large_binary = lru_cache(None)(self._sniff)

    def framed(self, entry: Entry | None) -> bytes | None:
        """The text between two marker lines, so that every line has neighbours."""
        if not entry or not entry.is_file or entry.id in self._not_text:
            return None
        if entry.id in self._cache:
            self._cache.move_to_end(entry.id)
            return self._cache[entry.id]
        if self._store.size(entry.id) <= LARGEST_TEXT:
            return self._keep(entry.id, self._store.read(entry.id))
        self._too_large.add(entry.id)
        self._not_text.add(entry.id)
        return None

    def read_ahead(self, entries: Iterable[Entry | None]) -> None:
        oids = {entry.id for entry in entries if entry and entry.is_file}
        unread = oids - self._not_text - self._cache.keys()
        if len(unread) > 1:
            limit = min(SMALL_TEXT, LARGEST_TEXT)
            for oid, content in self._store.read_small(unread, limit).items():
                self._keep(oid, content)

    def _keep(self, oid: Oid, content: bytes) -> bytes | None:
        if is_binary(content):
            self._not_text.add(oid)
            return None
        text = self._cache[oid] = b"".join((_HEAD, content, _TAIL))
        self._cached_bytes += len(text)
        while self._cached_bytes > _CACHED_BYTES and len(self._cache) > _ALWAYS_CACHED:
            _, oldest = self._cache.popitem(last=False)
            self._cached_bytes -= len(oldest)
        return text

    def text(self, entry: Entry | None) -> bytes | None:
        framed = self.framed(entry)
        return framed and framed[len(_HEAD) : -len(_TAIL)]

    def differing(
        self, old: Entry | None, new: Entry | None, cut_at: bytes
    ) -> tuple[bytes, bytes]:
        """Both framed texts, less the whole pieces that they begin and end with."""
        one, other = (self.framed(entry) or _HEAD + _TAIL for entry in (old, new))
        most = min(len(one), len(other))
        head = longest(lambda a, b: one[a:b] == other[a:b], most)
        head = one.rfind(cut_at, 0, head) + len(cut_at)

        def ends_alike(near: int, far: int) -> bool:
            return one[-far : -near or None] == other[-far : -near or None]

        tail = longest(ends_alike, most - head)
        cut = one.find(cut_at, len(one) - tail)
        tail = len(one) - cut if cut >= 0 else 0
        return one[head : len(one) - tail], other[head : len(other) - tail]

    def can_merge(self, path: str, *versions: Entry | None) -> bool:
        """All are text. Text past the limit is refused, as no answer would be true."""
        large = None
        for entry in versions:
            if not self.framed(entry):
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

    def _sniff(self, oid: Oid) -> bool:
        """Git would build a delta whole, so the large blob behind it is asked."""
        git, stem = self._store.git, oid
        while stem.strip("0") and self._store.size(stem) > LARGEST_TEXT:
            oid = stem
            stem = git("cat-file", "--batch-check=%(deltabase)", stdin=oid.encode())
        with git.pipe("-c", "core.bigFileThreshold=1m", "cat-file", "blob", oid) as cat:
            assert cat.stdout
            start = cat.stdout.read(SNIFFED_BYTES)
            cat.kill()
        if not start:
            raise LandedError(f"object {oid} is corrupt", git.remedy)
        return is_binary(start)
