"""Each condition of the checker, with a witness that only it refuses.

benchmarks/mutations.py removes the conditions one by one, and expects a failure here.
"""

import ast
import pickle
from pathlib import Path

import pytest
from kit import Repository, page

from landed.verify.checker.lines import is_applied, keeps_clean_part
from landed.verify.checker.witness import WitnessRefused, WitnessStep, Work
from landed.verify.checker.yes import Checker, Yes
from landed.verify.git.markers import MergedText
from landed.verify.git.repo import Repo
from landed.verify.git.store import Entry, Store
from landed.verify.proof.finding import Finding, Verdict
from landed.verify.support.errors import LandedError

SOURCE = Path(__file__).parents[3]
OURS, THEIRS = {"book": page({5: "ours"})}, {"book": page({30: "theirs"})}
BOTH = {"book": page({5: "ours", 30: "theirs"})}
NEW, MORE, NEWS = {"new": "new\n"}, {"more": "more\n"}, {"news": "news\n"}


class Commits:
    """Written straight into a scratch repository, and all under `root`."""

    def __init__(self, store):
        self.store = store
        self.root = self(None, {"book": page()})

    def __call__(self, parent, files=None, *merged):
        entries = {path: self.entry(each) for path, each in (files or {}).items()}
        tree = self.store.trees.write_edited(self.store.root_tree(parent), entries)
        return self.store.write_commit(tree, *filter(None, (parent, *merged)))

    def entry(self, content, mode=b"100644"):
        if isinstance(content, str):
            return Entry(mode, self.store.write("blob", content.encode()))
        return content

    def accepts(self, target, work, *steps):
        work = work if isinstance(work, Work) else Work(work)
        return Yes(
            Checker(self.store, target), work, [WitnessStep(*each) for each in steps]
        )

    def refuses(self, why, *question):
        with pytest.raises(WitnessRefused, match=why):
            self.accepts(*question)


@pytest.fixture(scope="module")
def c(tmp_path_factory):
    repo = Repository(tmp_path_factory.mktemp("empty"))
    repo.git("init", "--bare")
    with Store(Repo(repo.path)) as store:
        yield Commits(store)


def squashed(c, files=NEW):
    """A tip, and its landing on a main that had moved."""
    return c(c.root, files), c(c(c.root, NEWS), files)


# The steps cover all of the work.


def test_the_steps_reach_the_tip(c):
    first, main = squashed(c)
    assert c.accepts(main, first, (c.root, first, main))
    c.refuses("reach the tip", main, c(first, MORE), (c.root, first, main))
    c.refuses("reach the tip", main, first)


def test_there_is_no_gap(c):
    first = c(c.root, NEW)
    tip, main = c(first, MORE), c(c.root, MORE)
    c.refuses("gap", main, tip, (first, tip, main))


def test_no_step_begins_before_the_fork(c):
    fork = c(c.root, NEW)
    tip, main = c(fork, {"new": None}), c(fork, NEWS)
    c.refuses("before the fork", main, tip, (None, tip, main))
    steps = (c.root, c.root, c.root), (c.root, tip, main)
    c.refuses("before the fork", main, tip, *steps)


def test_a_step_leads_from_its_start_to_its_end(c):
    unrelated, main = squashed(c)
    tip = c(c.root, NEW | NEWS)
    steps = (c.root, unrelated, main), (unrelated, tip, main)
    c.refuses("does not lead", main, tip, *steps)
    c.refuses("does not lead", main, main, (unrelated, main, main))


def test_work_under_a_merged_part_needs_a_step_unless_it_is_inherited(c):
    dropped = c(c.root, NEW)
    tip = c(dropped, MORE)
    main = c(c(c(c.root, NEWS), {}, dropped), MORE)
    c.refuses("earlier work", main, tip, (dropped, tip, main))
    inherited = Work(tip, is_inherited=dropped.__eq__)
    assert c.accepts(main, inherited, (dropped, tip, main))


def test_contents_that_are_missing_are_no_evidence(c):
    tip, main = squashed(c, {"new": Entry(b"100644", "1" * 40)})
    for work, step in ((tip, (c.root, tip, main)), (main, (c.root, main, main))):
        with pytest.raises(LandedError, match="missing"):
            c.accepts(main, work, step)


# Each is where it says, and in its turn.


def test_the_target_has_each_commit(c):
    tip, elsewhere = squashed(c)
    c.refuses("target lacks", c(c.root, NEWS), tip, (c.root, tip, elsewhere))


def test_a_first_parent_of_the_target_lands_as_itself(c):
    tip = c(c.root, NEW)
    main = c(tip, NEWS)
    assert c.accepts(main, tip, (c.root, tip, tip))
    c.refuses("as itself", main, tip, (c.root, tip, main))


def test_a_commit_before_the_fork_shows_nothing(c):
    fork = c(c.root, NEW)
    tip = c(fork, {"new": None})
    c.refuses("too early", c(fork, NEWS), tip, (fork, tip, c.root))


def test_a_side_that_began_before_the_fork_shows_nothing(c):
    fork, side = c(c.root, NEW), c(c.root, NEWS)
    tip, main = c(fork, {"new": None}), c(fork, NEWS, side)
    c.refuses("too early", main, tip, (fork, tip, side))


def test_stages_land_in_their_order(c):
    first, landing = squashed(c)
    tip, main = c(first, {"new": None}), c(landing, MORE)
    steps = (c.root, first, landing), (first, tip, c.store.first_parent(landing))
    c.refuses("too early", main, tip, *steps)


def test_a_stage_does_not_land_by_removing_another(c):
    first, landing = squashed(c)
    tip, main = c(first, MORE), c(landing, MORE | {"new": None})
    c.refuses("removes", main, tip, (c.root, first, landing), (first, tip, main))
    apart = c(c(landing, {"new": None}), MORE)
    assert c.accepts(apart, tip, (c.root, first, landing), (first, tip, apart))


@pytest.mark.parametrize(
    "story",
    [
        [MORE, {"book": page()}, NEW],
        [{"book": page({5: "reworded"})}, MORE | NEW | {"book": page({5: "again"})}],
        [MORE | BOTH, THEIRS, NEW],
    ],
)
def test_others_may_remove_a_stage_while_the_next_is_landing(c, story):
    first, landing = squashed(c, OURS)
    tip, main = c(first, MORE | NEW), landing
    for files in story:
        main = c(main, files)
    assert c.accepts(main, tip, (c.root, first, landing), (first, tip, main))


def test_a_range_is_at_the_commit_that_brought_it(c):
    start = c(c.root, NEW)
    undo = Work(c(start, {"new": None}), starts=(start,))
    early = c(c.root, NEWS)
    c.refuses("did not bring", c(early, NEW), undo, (start, undo.tip, early))


def test_a_pull_request_is_one_that_the_judge_named(c):
    tip = c(c.root, NEW)
    edited = {"new": "edited\n"}
    head, main = c(tip, edited), c(c.root, edited | NEWS)
    steps = (c.root, tip, tip, (), head), (c.root, head, main)
    assert c.accepts(main, Work(tip, pull_request_heads=(head,)), *steps)
    c.refuses("no pull request", main, tip, *steps)
    c.refuses("reach the tip", main, Work(tip, pull_request_heads=(head,)), steps[0])


def test_all_of_a_pull_requests_head_has_to_land(c):
    tip = c(c.root, NEW)
    head = c(tip, MORE)
    main = c(c(c.root, NEWS), NEW, head)
    steps = (c.root, tip, tip, (), head), (c.root, head, main)
    c.refuses("does not hold", main, Work(tip, pull_request_heads=(head,)), *steps)


def test_a_pull_request_does_not_vouch_for_what_it_inherited(c):
    tip, landing = squashed(c)
    head, main = c(landing, MORE), c(c(landing, OURS), MORE)
    steps = (c.root, tip, landing, (), head), (landing, head, main)
    c.refuses("inherited", main, Work(tip, pull_request_heads=(head,)), *steps)


# Every change holds.


def refused_as_a_squash(c, work, before, after):
    tip, main = c(c.root, work), c(c(c.root, before), after)
    c.refuses("does not hold", main, tip, (c.root, tip, main))


def test_a_change_holds_as_it_is_or_by_a_merge(c):
    tip, main = c(c.root, OURS), c(c(c.root, THEIRS), BOTH)
    assert c.accepts(main, tip, (c.root, tip, main))
    refused_as_a_squash(c, OURS | NEW, NEWS, OURS)
    refused_as_a_squash(c, OURS, NEWS, THEIRS)
    refused_as_a_squash(c, {"book": None}, NEWS, THEIRS)
    refused_as_a_squash(c, {"book": "\0ours"}, THEIRS, {"book": "\0ours and theirs"})


def test_a_file_that_is_as_it_was_holds_nothing(c):
    once, twice, thrice = ({"book": "a\n" + "-\n" * n + "z\n"} for n in (1, 2, 3))
    fork = c(c.root, twice)
    tip, main = c(fork, once), c(c(fork, thrice), twice)
    c.refuses("does not hold", main, tip, (fork, tip, main))


def test_beside_another_edit_the_mode_has_to_come_too(c):
    theirs = {"book": page({6: "theirs"})}
    both = page({5: "ours", 6: "theirs"})
    runnable = {"book": c.entry(OURS["book"], b"100755")}
    refused_as_a_squash(c, runnable, theirs, {"book": both})
    tip = c(c.root, runnable)
    main = c(c(c.root, theirs), {"book": c.entry(both, b"100755")})
    assert c.accepts(main, tip, (c.root, tip, main))


def lines(letters):
    return "".join(f"{letter}\n" for letter in letters).encode()


@pytest.mark.parametrize(
    ("old", "new", "before", "after", "is_so"),
    [
        ("az", "aOz", "aTz", "aOTz", True),
        ("az", "aOz", "aTz", "aTOz", True),
        ("az", "aOSz", "aTSz", "aOTSz", True),  # a line of both sides counts once
        ("az", "aOz", "aOTz", "aOTz", False),  # nothing came
        ("az", "aOPz", "aTz", "aPOTz", False),  # ours is out of order
        ("az", "aOz", "aTUz", "aUTOz", False),  # theirs is
        ("az", "aOz", "aTz", "aOTXz", False),  # a line of neither side
        ("az", "aOz", "aTz", "aTzO", False),  # at another place
        ("az", "aOz", "aTz", "aTOzX", True),  # with an edit somewhere else
        ("abz", "aOz", "aTz", "aOTz", False),  # both changed one line
        ("abcdz", "acdz", "abTcdz", "aTcdbz", False),  # it only moved
    ],
)
def test_lines_where_both_sides_edited(old, new, before, after, is_so):
    assert is_applied(*map(lines, (old, new, before, after))) is is_so


@pytest.mark.parametrize(
    ("before", "settled", "after", "is_so"),
    [
        ("aTbz", "aTbOz", "aXbOz", True),
        ("aTbz", "aTbOz", "aTbz", False),
        ("aTbz", "aTbOz", "aTbOXz", False),
        ("aT--z", "aT-O-z", "aX--z", False),  # beside the conflict, an added line
        ("aT-R-z", "aT--z", "aX-R-z", False),  # and a removed one
    ],
)
def test_lines_outside_a_conflict(before, settled, after, is_so):
    merged = MergedText(lines(settled), [(1, 2, [b"W\n"])])
    assert keeps_clean_part(lines(before), merged, lines(after)) is is_so


# A merge carries it.


def merged(c, work, theirs, result):
    tip = c(c.root, work)
    main = c(c(c.root, theirs), result, tip)
    return main, tip, (c.root, tip, main)


def test_the_tip_behind_a_merge_that_dropped_it_is_no_witness(c):
    main, tip, step = merged(c, OURS, THEIRS, {})
    c.refuses("does not hold", main, tip, step)
    c.refuses("does not hold", main, tip, (c.root, tip, tip))


def test_only_the_lines_that_conflicted_were_a_decision(c):
    work, theirs = {"book": page({5: "ours", 20: "clean"})}, {"book": page({5: "no"})}
    assert c.accepts(*merged(c, work, theirs, {"book": page({5: "no", 20: "clean"})}))
    c.refuses("does not hold", *merged(c, work, theirs, {}))
    runnable = {"book": c.entry(OURS["book"], b"100755")}
    c.refuses("does not hold", *merged(c, runnable, theirs, {}))


def test_a_conflict_is_no_decision_about_a_copy_of_the_work(c):
    for ours, theirs in ((OURS, page({5: "no"})), ({"book": "\0ours"}, "\0no")):
        tip, side = c(c.root, ours), c(c.root, ours | NEWS)
        for result in (NEWS, {"book": None}):
            main = c(c(c.root, {"book": theirs}), result, side)
            c.refuses("does not hold", main, tip, (c.root, tip, side))


def test_a_merge_that_removed_a_file_in_conflict_did_not_bring_its_mode(c):
    runnable = {"book": c.entry(OURS["book"], b"100755")}
    tip, side = c(c.root, runnable), c(c.root, runnable | NEWS)
    main = c(c(c.root, {"book": page({5: "no"})}), {"book": None}, side)
    c.refuses("does not hold", main, tip, (c.root, tip, side))


def test_a_binary_that_won_its_conflict_has_to_be_carried_on(c):
    tip, theirs = c(c.root, {"book": "\0ours"}), c(c.root, {"book": "\0theirs"})
    picked = c(theirs, {}, tip)
    assert c.accepts(picked, tip, (c.root, tip, picked))
    main = c(theirs, {}, c(tip, {}, theirs))
    c.refuses("does not hold", main, tip, (c.root, tip, main))


def test_a_merge_does_not_excuse_a_commit_before_it(c):
    work, theirs = OURS, {"book": page({5: "no"})}
    main, tip, _ = merged(c, work, theirs, {})
    c.refuses("does not hold", main, tip, (c.root, tip, c.store.first_parent(main)))


# Its files are where it says.


def test_two_paths_are_not_moved_onto_one(c):
    tip, main = c(c.root, {"a": "same\n", "b": "same\n"}), c(c.root, {"b": "same\n"})
    c.refuses("onto one", main, tip, (c.root, tip, main, (("a", "b"),)))


def test_a_file_is_not_moved_to_a_path_that_the_fork_had(c):
    tip, main = c(c.root, {"copy": page()}), c(c.root, NEWS)
    c.refuses("in use", main, tip, (c.root, tip, main, (("copy", "book"),)))


def test_a_moved_files_old_path_is_gone(c):
    tip, moved = c(c.root, OURS), (("book", "tome"),)
    copied = c(c.root, {"tome": OURS["book"]})
    c.refuses("has not moved", copied, tip, (c.root, tip, copied, moved))
    main = c(copied, {"book": None})
    assert c.accepts(main, tip, (c.root, tip, main, moved))


# Nothing else can say yes.


@pytest.mark.parametrize("verdict", [Verdict.LANDED, Verdict.NO_WORK])
def test_a_finding_passes_only_with_the_checkers_yes_to_that_question(c, verdict):
    tip, main = squashed(c)
    yes = c.accepts(main, tip, (c.root, tip, main))
    found = Finding(verdict, tip, main, witness=yes)
    attempts = [
        lambda: Finding(verdict, tip, main),
        lambda: Finding(verdict, tip, main, witness=yes.steps),
        lambda: Finding(Verdict.NOT_LANDED, tip, main)._replace(verdict=verdict),
        lambda: found._replace(commit=main),
        lambda: found._replace(target=c.root),
    ]
    for attempt in attempts:
        with pytest.raises(TypeError, match="only the checker"):
            attempt()


def test_a_finding_is_a_frozen_record_and_only_a_yes_has_a_witness(c):
    tip, main = squashed(c)
    yes = c.accepts(main, tip, (c.root, tip, main))
    found = Finding(Verdict.LANDED, tip, main, witness=yes)
    assert found and found._replace(stale=True).witness is yes
    assert {found, pickle.loads(pickle.dumps(found))} == {found._replace(notes=())}
    assert found != found._replace(stale=True)

    no = found._replace(verdict=Verdict.REVERTED)
    assert not no and no == Finding(Verdict.REVERTED, tip, main)
    with pytest.raises(TypeError, match="only a yes"):
        no._replace(witness=yes)
    with pytest.raises(TypeError, match="no field landed"):
        no._replace(landed=True)
    with pytest.raises(AttributeError):
        no.verdict = Verdict.LANDED
    with pytest.raises(AttributeError):
        del found.witness


def test_no_source_goes_round_the_constructors():
    def goes_round(node):
        if isinstance(node, ast.ClassDef):
            return any(ast.unparse(base) in ("Yes", "Finding") for base in node.bases)
        return isinstance(node, ast.Attribute) and node.attr == "__new__"

    layers = ("verify", "orchestrator", "hooks", "cli")
    files = [file for layer in layers for file in (SOURCE / layer).rglob("*.py")]
    suspects = [
        file.name
        for file in files
        if any(map(goes_round, ast.walk(ast.parse(file.read_text()))))
    ]
    assert SOURCE / "verify/proof/finding.py" in files
    assert suspects == []
