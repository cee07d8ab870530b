"""A search in a tree's bytes agrees with parsing them, whatever the ids hold."""

import random

import pytest

from landed.verify.git import wide_trees

# Ids and names that look like the rest of a row.
PIECES = [b"\0", b" ", b"a", b"b", b"100644 ", b" a\0", b"40000 b\0", b"xyzxyzxyz"]


def some_rows(rng, width, count):
    def name():
        return b"".join(rng.choices(PIECES[1:5], k=rng.randint(1, 4)))

    def raw_id():
        tricky = b"".join(rng.choices(PIECES, k=width))[:width]
        return tricky if rng.random() < 0.5 else rng.randbytes(width)

    return {name(): (rng.choice([b"100644", b"40000"]), raw_id()) for _ in range(count)}


def body(rows):
    return b"".join(b"%s %s\0%s" % (rows[n][0], n, rows[n][1]) for n in sorted(rows))


@pytest.mark.parametrize("width", [20, 32])
def test_rows_and_differences_are_those_of_the_whole(width):
    rng = random.Random(width)
    for _ in range(1500):
        old = some_rows(rng, width, rng.randint(0, 30))
        new = {name: row for name, row in old.items() if rng.random() > 0.03}
        new |= some_rows(rng, width, rng.randint(0, 2))
        assert wide_trees.parse_rows(body(old), width) == old
        for name in (b"a", b"b", b" ", *new):
            assert wide_trees.find_row(body(old), width, name) == old.get(name)
        before, after = wide_trees.parse_differing_parts(body(old), body(new), width)
        assert before.items() ^ after.items() == old.items() ^ new.items()
        assert before.items() <= old.items() and after.items() <= new.items()
