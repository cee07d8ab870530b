"""Random histories whose truth is known by construction."""

import random
import subprocess
from itertools import chain

from projects import REGIONS, Edit, after, applied, back_to, lost_fields, tree

STYLES = ("merge", "squash", "rebase", "cherry-pick")
TWISTS = (None, None, "conflict", "revert", "line", "review")
THE_WORKS, THE_OTHERS = REGIONS[::2], REGIONS[1::2]
COMMON = ("", "}", "    return", "pass")  # repeated lines, which make diffs ambiguous
STOCK = (
    "    try:",
    "    except (KeyError, ValueError) as error:",
    "        return None",
)
KINDS = ("hunk",) * 5 + ("mode", "add", "delete", "rename", "binary", "undo")
REVIEW, OTHER_REVIEW = "refs/pull/1/head", "refs/pull/2/head"
REFS = ("refs/heads/main", "refs/heads/work", "refs/heads/stable", REVIEW, OTHER_REVIEW)


class History:
    """`damaged` leaves one hunk, mode bit, file or commit out, or undoes the work.

    Other people edit and rename the work's files. In every second history they also
    edit the lines next to the work's, in every fifth the branch merges main in on its
    way, and in every third the commits' dates are random. Two thirds have a twist:

    - conflict: others rewrite the work's own lines before it lands.
    - revert: it is undone, others add stock lines, and if whole it then lands again.
    - line: it lands on a release line, of which an old merge had left a commit out.
    - review: a reviewer rewords or removes some of it. If damaged, that may be all.
    """

    def __init__(self, seed, damaged):
        self.random = random.Random(f"{seed} {damaged}")
        self.style = self.random.choice(STYLES)
        self.twist = self.random.choice(TWISTS)
        self.merges_main = seed % 5 == 0 and self.twist != "line"
        self.skewed = seed % 3 == 0
        self.crowded = seed % 2 == 1
        self.damaged = damaged
        self.damage = None
        self.lost = None  # a field that is left out, and that no conflict excuses
        self.serial = 0
        self.stream = []
        self.marks = 0
        self.state, self.commits, landing = self._invent()
        self.edits = list(chain.from_iterable(self.commits))
        self.main = self._commit("main", self.state)
        tell = {"line": self._tell_of_a_line, "review": self._tell_of_a_review}
        tell.get(self.twist, self._tell)(landing)
        self._others_commit(landed=True)

    def _fresh(self):
        self.serial += 1
        return f"new {self.serial}" + (" caf\xe9" if self.serial % 7 == 0 else "")

    def _lines(self, at_least=0):
        lines = [self.random.choice(COMMON) for _ in range(self.random.randrange(3))]
        lines += [self._fresh() for _ in range(self.random.randint(at_least, 2))]
        lines = self.random.sample(lines, len(lines))
        has_stock = self.twist == "revert" and self.random.random() < 0.5
        return (*lines, self._fresh(), *STOCK) if has_stock else tuple(lines)

    def _file(self, file):
        fields = {
            "exists": file < 8,
            "mode": "100644",
            "name": f"f{file}.txt",
            "folder": f"d{file % 2}",
            "blob": b"\0binary" if file == 7 else None,
        }
        for region in REGIONS:
            fields[region] = self._lines()
            for side in ("above", "below"):
                fields[side, region] = (f"{side} {file}.{region}",)
        return fields

    def _edit(self, base, earlier_edits):
        pick = self.random
        match pick.choice(KINDS):
            case "undo" if earlier_edits:
                file, field, _ = pick.choice(earlier_edits)
                return Edit(file, field, base[file][field])
            case "mode":
                return Edit(pick.randrange(4), "mode", "100755")
            case "add":
                return Edit(pick.choice((8, 9)), "exists", True)
            case "delete":
                return Edit(4, "exists", False)
            case "rename":
                return Edit(0, "name", "renamed.txt")
            case "binary":
                return Edit(7, "blob", b"\0" + self._fresh().encode())
        return Edit(pick.randrange(4), pick.choice(THE_WORKS), self._lines())

    def _work(self, base):
        """The branch's commits. Some take back what earlier ones did."""
        state, commits = base, []
        for _ in range(self.random.randint(1, 4)):
            earlier = list(chain.from_iterable(commits))
            count = self.random.randint(1, 3)
            edits = [self._edit(base, earlier) for _ in range(count)]
            if tree(applied(state, edits)) != tree(state):
                state = applied(state, edits)
                commits.append(edits)
        return commits

    def _spoil(self, commits):
        index = self.random.randrange(len(commits))
        edit = self.random.choice(commits[index])
        match self.random.choice(("commit", "file", "edit")):
            case "commit":
                self.damage = "commit"
                return commits[:index] + commits[index + 1 :]
            case "file":
                self.damage = "file"
                return [[e for e in edits if e.file != edit.file] for edits in commits]
        kinds = {"mode": "mode", **dict.fromkeys(REGIONS, "hunk")}
        self.damage = kinds.get(edit.field, "file")
        rest = [each for each in commits[index] if each is not edit]
        return [*commits[:index], rest, *commits[index + 1 :]]

    def _invent(self):
        """A project, the branch's commits, and those commits as they land."""
        if self.damaged and self.twist == "revert":
            self.damage = "revert"
        if self.damaged and self.twist == "review" and self.random.random() < 0.5:
            self.damage = "review"
        is_spoiled = self.damaged and not self.damage
        while True:
            base = {file: self._file(file) for file in range(12)}
            commits = self._work(base)
            if tree(after(base, commits)) == tree(base):
                continue
            if not is_spoiled:
                return base, commits, commits
            spoiled = self._spoil(commits)
            # A later commit can make up for the damage, so that nothing is lost.
            if lost := lost_fields(base, commits, after(base, spoiled)):
                self.lost = self.random.choice(lost)
                return base, commits, spoiled

    @property
    def _hunks(self):
        """Those that others may come near. What a merge leaves out must be clean."""
        has_a_merge = self.style == "merge" or self.twist == "line"
        spared = self.lost if has_a_merge else None
        return [e for e in self.edits if e.field in REGIONS and e[:2] != spared]

    def _by_others(self, landed):
        """One commit. Before the landing it keeps off the work's own lines."""
        pick, state = self.random, self.state
        if self.crowded and self._hunks and pick.random() < 0.5:
            return [self._beside(state, pick.choice(self._hunks))]
        match pick.randrange(8):
            case 0:
                name = f"moved{self._fresh().split()[1]}.txt"
                return [Edit(pick.choice((1, 2, 3, 5)), "name", name)]
            case 1:
                folder = f"{state[1]['folder']}x"
                return [Edit(file, "folder", folder) for file in state if file % 2]
            case 2:
                return [Edit(pick.choice((10, 11)), "exists", True)]
        file = pick.choice((0, 1, 2, 3, 5, 6, *((8, 9) if landed else ())))
        region = pick.choice(REGIONS if landed else THE_OTHERS)
        return [Edit(file, region, self._lines(at_least=1))]

    def _beside(self, state, hunk):
        """Insert a line right next to the hunk, or change the one that is there."""
        side = self.random.choice(("above", "below"))
        field = (side, hunk.field)
        kept = state[hunk.file][field] if self.random.random() < 0.7 else ()
        lines = (*kept, self._fresh()) if side == "above" else (self._fresh(), *kept)
        return Edit(hunk.file, field, lines)

    def _commit(self, branch, state, *parents):
        self.marks += 1
        date = self.random.randrange(1000) if self.skewed else self.marks
        ref = branch if "/" in branch else f"refs/heads/{branch}"
        lines = [
            f"commit {ref}",
            f"mark :{self.marks}",
            f"committer T <t@example.invalid> {date} +0000",
            "data 0",
            *(f"from :{parent}" for parent in parents[:1]),
            *(f"merge :{parent}" for parent in parents[1:]),
            "deleteall\n",
        ]
        self.stream.append("\n".join(lines).encode())
        for path, (mode, body) in tree(state).items():
            header = f"M {mode} inline {path}\ndata {len(body)}\n"
            self.stream.append(header.encode() + body + b"\n")
        return self.marks

    def _on_main(self, edits, *merged):
        self.state = applied(self.state, edits)
        self.main = self._commit("main", self.state, self.main, *merged)

    def _others_commit(self, landed, most=3):
        for _ in range(self.random.randint(0, most)):
            self._on_main(self._by_others(landed))

    def _branch(self, fork, ours):
        """Returns the tip and its state."""
        can_catch_up = self.merges_main and self.main != fork
        catches_up = self.random.randint(1, len(self.commits)) if can_catch_up else None
        tip = fork
        for count, edits in enumerate(self.commits, 1):
            ours = applied(ours, edits)
            tip = self._commit("work", ours, tip)
            if count == catches_up:
                ours = after(self.state, self.commits[:count])
                tip = self._commit("work", ours, tip, self.main)
        return tip, ours

    def _in_its_style(self, landing):
        is_one = self.style in ("merge", "squash")
        return [list(chain.from_iterable(landing))] if is_one else landing

    def _land(self, landing, tip):
        for edits in self._in_its_style(landing):
            if self.style == "cherry-pick":
                self._others_commit(landed=False, most=1)
            self._on_main(edits, *([tip] if self.style == "merge" else []))

    def _tell(self, landing):
        fork, base = self.main, self.state
        self._others_commit(landed=False)
        if self.twist == "conflict" or (self.twist and self.random.random() < 0.3):
            landing = self._conflict(landing)
        tip, _ = self._branch(fork, base)
        before = self.state
        self._land(landing, tip)
        if self.twist == "revert":
            self._revert(before)

    def _conflict(self, landing):
        """Others rewrite a hunk. Whoever merges may keep theirs, or the whole file."""
        if not self._hunks:
            return landing
        file, region, _ = self.random.choice(self._hunks)
        self._on_main([Edit(file, region, (self._fresh(),))])
        may_choose = self.style == "merge" and not self.merges_main
        if not (may_choose and self.twist == "conflict" and self.random.random() < 0.7):
            return landing
        return [[e for e in edits if e[:2] != (file, region)] for edits in landing]

    def _revert(self, before):
        self._others_commit(landed=False, most=1)
        self._on_main(back_to(before, self.edits))
        for file in {edit.file for edit in self.edits} & {0, 1, 2, 3}:
            noise = (self._fresh(), *STOCK, *self.random.sample(COMMON, 2))
            self._on_main([Edit(file, self.random.choice(THE_OTHERS), noise)])
        if not self.damaged:
            self._on_main(self.edits)

    def _tell_of_a_line(self, landing):
        ours = applied(self.state, [Edit(6, 0, ("version 1.0.1",))])
        stable = self._commit("stable", ours, self.main)
        self._on_main([Edit(5, 1, (self._fresh(),))])
        self._on_main([], stable)
        tip, _ = self._branch(stable, ours)
        # It is spoiled on the line, or by the merge that carries it on.
        on_the_line = self.random.choice((landing, self.commits))
        for edits in self._in_its_style(on_the_line):
            ours = applied(ours, edits)
            merged = [tip] if self.style == "merge" else []
            stable = self._commit("stable", ours, stable, *merged)
        self._others_commit(landed=False)
        self._on_main(chain.from_iterable(landing), stable)

    def _tell_of_a_review(self, landing):
        fork, base = self.main, self.state
        self._others_commit(landed=False)
        tip, ours = self._branch(fork, base)
        review = [Edit(5, 0, (self._fresh(),)), *self._by_the_reviewer(base)]
        head = self._commit(REVIEW, applied(ours, review), tip)
        self._land([*landing, review], head)

        other = [Edit(6, 2, (self._fresh(),))]
        self._commit(OTHER_REVIEW, applied(self.state, other), self.main)
        self._on_main(other)

    def _by_the_reviewer(self, base):
        if self.damage:
            return back_to(base, self.edits) if self.damage == "review" else []
        edit = self.random.choice(self.edits)
        removal = back_to(base, [edit])
        if edit.field in REGIONS and self.random.random() < 0.5:
            return [edit._replace(value=(*edit.value, self._fresh()))]
        is_all = tree(after(base, [*self.commits, removal])) == tree(base)
        return [] if is_all else removal

    def write(self, repo):
        """Make the refs of an existing repository this history."""
        told = b"".join(self.stream)
        resets = (
            f"reset {ref}\n" + ("" if ref.encode() in told else f"from {'0' * 40}\n")
            for ref in REFS
        )
        subprocess.run(
            ["git", "-C", repo, "fast-import", "--quiet", "--force"],
            input="".join(resets).encode() + told,
            check=True,
        )
