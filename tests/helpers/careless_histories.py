"""Random histories in which careless merges and reverts lose a known part of work."""

from collections import Counter

from histories import STYLES, THE_WORKS, History
from projects import Edit, after, applied, back_to, text

STORIES = ("into main", "pull on main", "on the branch", "reused", "in part", "swapped")


class CarelessHistory(History):
    """Every line of the work is unique, so what is lost can be counted without a diff.

    - into main, pull on main, on the branch: others rewrite some of the work, and the
      merge, in that direction, settles conflicts for them by the hunk or by the file.
    - reused: the work is merged and reverted, and a fix from the same branch is merged.
    - in part: a commit reverts some of the work.
    - swapped: the work lands whole, and a pull from an old clone swaps main's parents.
    """

    def __init__(self, seed):
        self.story = STORIES[seed % len(STORIES)]
        self.question = "work"
        self.lost_edits = []
        self.has_lost_clean_lines = False
        super().__init__(seed, damaged=False)

    @property
    def lines(self):
        """Count the lines that the work changes in each file."""
        return self._count(self.edits)

    @property
    def lost_lines(self):
        return self._count(self.lost_edits)

    def _count(self, edits):
        counts = Counter()
        for file, field, value in edits:
            if field == "exists":
                rows = text(file, self.base[file]).split(b"\n")
                counts[file] += sum(row not in (b"", b"}") for row in rows)
            elif field == "blob":
                counts[file] += 1
            else:
                counts[file] += sum(row not in ("", "}") for row in value)
        return counts

    def _lines(self, at_least=1):
        lines = list(self._unique_lines())
        lines.insert(self.random.randrange(len(lines)), self.random.choice(("", "}")))
        return tuple(lines)

    def _unique_lines(self):
        size = self.random.choice((1, 2, 3, 12, 40))
        return tuple(self._fresh() for _ in range(size))

    def _invent(self):
        self.twist, self.merges_main, self.crowded = None, False, False
        self.base = {file: self._file(file) for file in range(12)}
        places = [(file, region) for file in range(4) for region in THE_WORKS]
        edits = [
            Edit(*place, self._lines())
            for place in self.random.sample(places, self.random.randint(1, 5))
        ]
        extras = [Edit(7, "blob", b"\0mine"), Edit(8, "exists", True)]
        edits += [edit for edit in extras if self.random.random() < 0.2]
        cut = self.random.randint(1, len(edits))
        commits = [some for some in (edits[:cut], edits[cut:]) if some]
        return self.base, commits, commits

    def _by_others(self, landed):
        return [Edit(self.random.choice((5, 6)), 1, self._lines())]

    def _tell(self, landing):
        fork = self.main
        self._others_commit(landed=False)
        tip, ours = self._branch(fork, self.base)
        if self.story == "reused":
            self._reuse(tip, ours)
        elif self.story == "in part":
            self._land(landing, tip)
            self._others_commit(landed=False, most=1)
            count = self.random.randint(1, len(self.edits))
            self.lost_edits = self.random.sample(self.edits, count)
            self._on_main(back_to(self.base, self.lost_edits))
        elif self.story == "swapped":
            self._swap(fork)
        else:
            self._merge_carelessly(tip)

    def _merge_carelessly(self, tip):
        can_conflict = [edit for edit in self.edits if edit.field != "exists"]
        count = self.random.randint(1, len(can_conflict))
        conflicts = self.random.sample(can_conflict, count)
        # With a line in common, git would merge a part of the work cleanly.
        self._on_main(
            Edit(file, field, b"\0theirs" if field == "blob" else self._unique_lines())
            for file, field, _ in conflicts
        )
        self.lost_edits = conflicts
        if self.random.random() < 0.5:  # `git checkout --ours`, for whole files
            files = {edit.file for edit in conflicts}
            self.lost_edits = [edit for edit in self.edits if edit.file in files]
        self.has_lost_clean_lines = len(self.lost_edits) > len(conflicts)
        kept = [edit for edit in self.edits if edit not in self.lost_edits]
        if self.story == "into main":
            self._on_main(kept, tip)
        elif self.story == "pull on main":
            self.state = applied(self.state, kept)
            self.main = self._commit("main", self.state, tip, self.main)
            self.question = f"work~{len(self.commits)}..work"
        else:
            tip = self._commit("work", applied(self.state, kept), tip, self.main)
            self.style = self.random.choice(STYLES[:2])
            self._land([kept], tip)

    def _reuse(self, tip, ours):
        self.style = "merge"
        self._land(self.commits, tip)
        self.lost_edits = list(self.edits)
        self._on_main(back_to(self.base, self.edits))
        fix = [Edit(4, 0, self._lines())]
        self.edits += fix
        self.style = self.random.choice(STYLES[:2])
        self._land([fix], self._commit("work", applied(ours, fix), tip))

    def _swap(self, fork):
        """The merge takes the old clone's side of a file that is not the work's."""
        self._on_main([Edit(4, 0, self._lines()), Edit(4, 4, self._lines())])
        tip, _ = self._branch(self.main, self.state)
        self._on_main(self.edits, tip)
        self._others_commit(landed=False)
        typo = [Edit(4, 0, self._lines())]
        old_clone = self._commit("stable", after(self.base, [typo]), fork)
        self.state = {**self.state, 4: applied(self.base, typo)[4]}
        self.main = self._commit("main", self.state, old_clone, self.main)

    def objection(self, verdict, notes):
        """Return what is wrong with this answer, if anything."""
        total, lost = self.lines.total(), self.lost_lines.total()
        is_yes = verdict in ("landed", "no_work")
        is_mostly_lost = 2 * lost > total
        if self.story == "in part":
            is_mostly_lost = 10 * lost >= 9 * total
        if is_mostly_lost:
            return "a yes, with most of it lost" if is_yes else None
        if not is_yes:
            is_fair = self.has_lost_clean_lines
            return None if is_fair and verdict == "not_landed" else "a wrong no"
        if self.story in STORIES[:3]:
            for file, count in self.lost_lines.items():
                if count == self.lines[file] and f"f{file}.txt" not in notes:
                    return "a silent yes, with a file lost"
        return None
