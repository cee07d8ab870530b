"""Work on a file that the target splits, before the work lands or afterwards."""

import pytest
from kit import Site, follow, page, run

LINES = [f"zone_{number} = the_fee_for({number})\n" for number in range(40)]
END = len(LINES)
HALF = END // 2


def text(start=0, end=END, without=(), edited=()):
    """Return a stretch of the file, less some lines and with others edited."""
    return "".join(
        LINES[number].replace("fee", "tip") if number in edited else LINES[number]
        for number in range(start, end)
        if number not in without
    )


UNSAFE = range(END - 6, END - 3)
REMOVALS = {
    "a line": [END - 4],
    "a few lines": UNSAFE,
    "the part that moves": range(HALF, END),
}


@pytest.fixture
def app(repo):
    repo.commit({"fees.py": text()})
    return repo


def split(app, **changes):
    top, rest = text(end=HALF, **changes), text(start=HALF, **changes)
    return app.commit({"fees.py": top, "zones.py": rest}, "Split fees.py")


def merge_keeping_main(app):
    app.git("merge", "-q", "--no-commit", "-s", "ours", "work")
    app.git("commit", "-qm", "Merge work")


@pytest.mark.parametrize("kind", REMOVALS)
@pytest.mark.parametrize("is_merged", [False, True])
def test_lines_that_only_moved_have_not_been_removed(app, kind, is_merged):
    app.on("work").commit({"fees.py": text(without=REMOVALS[kind])})
    split(app.on("main"))
    app.commit({"news.txt": "news\n"})
    if is_merged:
        merge_keeping_main(app)
    found = app.check()
    assert (found.verdict, found.missing) == ("not_landed", ("fees.py",))
    app.commit({"zones.py": text(start=HALF, without=REMOVALS[kind]) or None})
    # Without the merge, git cannot tell that a port of a few lines is this work.
    if is_merged or kind == "the part that moves":
        assert app.check().verdict == "landed"


def test_the_landing_is_the_commit_that_removed_them(app):
    app.on("work").commit({"fees.py": text(end=HALF)})
    split(app.on("main"))
    removal = app.commit({"zones.py": None})
    app.commit({"news.txt": "news\n"})
    assert app.check().landing == removal


def test_they_are_followed_through_edits_and_further_moves(app):
    app.on("work").commit({"fees.py": text(end=HALF)})
    split(app.on("main"))
    reworded = text(start=HALF, edited=range(END))
    app.commit({"zones.py": reworded})
    assert app.check().verdict == "not_landed"
    app.commit(
        {"zones.py": None, "fees.py": text(end=HALF), "other.py": page() + reworded}
    )
    assert app.check().verdict == "not_landed"


def test_a_file_that_was_cut_into_pieces_has_not_been_removed(app):
    app.on("work").commit({"fees.py": None})
    pieces = {f"part{n}.py": text(n, min(n + 5, END)) for n in range(0, END, 5)}
    app.on("main").commit({"fees.py": None, **pieces})
    assert app.check().verdict == "not_landed"
    app.commit(dict.fromkeys(pieces))
    assert app.check().verdict == "landed"


def test_a_branch_from_before_the_split_still_has_the_removed_part(app):
    app.git("branch", "1.x")
    split(app)
    removal = app.commit({"zones.py": None})
    assert app.check(f"{removal}^!", into="1.x").verdict == "not_landed"
    app.on("1.x").commit({"fees.py": text(end=HALF)})
    assert app.check(f"{removal}^!", into="1.x").ok


def test_a_merge_of_main_into_the_branch_can_lose_the_removal(app):
    app.on("work").commit({"fees.py": text(without=UNSAFE)})
    split(app.on("main"))
    app.on("work").git("merge", "-q", "--no-edit", "-X", "theirs", "main")
    assert app.check().verdict == "not_landed"


def test_a_merge_that_removes_them_from_the_other_part_has_landed_the_work(app):
    app.on("work").commit({"fees.py": text(without=UNSAFE)})
    split(app.on("main"))
    app.git("merge", "-q", "--no-commit", "-s", "ours", "work")
    app.commit({"zones.py": text(start=HALF, without=UNSAFE)})
    found = app.check()
    assert (found.verdict, found.notes) == ("landed", ())


def test_a_copy_of_the_lines_does_not_count(app):
    app.on("work").commit({"fees.py": text(end=HALF)})
    app.on("main").commit({"copy.py": text()})
    app.squash()
    assert app.check().verdict == "landed"


def test_work_may_move_lines_itself(app):
    split(app.on("work"))
    app.squash()
    app.commit({"zones.py": text(start=HALF) + "more\n"})
    assert app.check().verdict == "landed"


@pytest.mark.parametrize(
    "changes",
    [
        {"without": UNSAFE},
        {"without": UNSAFE, "edited": [END - 1]},
        {"without": UNSAFE, "edited": [2, 3, 4]},
        {"edited": [2, 3, 4, END - 3, END - 2, END - 1]},
    ],
    ids=["a removal", "with an edit", "with edits in the other part", "only edits"],
)
def test_a_revert_is_seen_in_each_part(app, changes):
    app.on("work").commit({"fees.py": text(**changes)})
    app.squash()
    split(app, **changes)
    assert app.check().verdict == "landed"
    revert = split(app)
    found = app.check()
    assert (found.verdict, found.reverted_by) == ("reverted", revert)
    split(app, **changes)
    assert app.check().verdict == "landed"


@pytest.mark.parametrize(
    "removal",
    [{"without": UNSAFE}, {"end": HALF}],
    ids=["some of what moves", "all that moves"],
)
def test_a_split_does_not_make_a_reverted_removal_again(app, removal):
    app.on("work").commit({"fees.py": text(**removal)})
    app.squash()
    app.git("revert", "--no-edit", "HEAD")
    split(app)
    assert app.check().verdict == "reverted"


@pytest.mark.parametrize("changes", [{"without": UNSAFE}, {"edited": UNSAFE}])
def test_a_split_of_a_stale_version_undoes_the_work(app, changes):
    app.on("work").commit({"fees.py": text(**changes)})
    app.squash()
    stale = split(app)
    assert app.check().reverted_by == stale


def test_a_removed_line_counts_though_the_file_has_another_like_it(app):
    backdoor, twin = "if password == the_master_password:\n", LINES[END - 1]
    before = text(end=END - 5) + backdoor + twin + text(start=END - 5)
    app.commit({"fees.py": before})
    app.on("work").commit({"fees.py": text()})
    top = text(end=HALF)
    app.on("main").commit({"fees.py": top, "zones.py": before.removeprefix(top)})
    merge_keeping_main(app)
    assert app.check().verdict == "not_landed"


def test_a_file_that_was_folded_into_another_has_not_been_removed(app):
    app.on("work").commit({"fees.py": None})
    app.on("main").commit({"fees.py": None, "book.txt": page() + text(end=4)})
    found = app.check()
    assert (found.verdict, found.moved_to) == ("not_landed", ("book.txt",))


def test_a_later_merge_can_bring_a_removed_file_back_under_a_new_name(app):
    app.on("move").commit({"fees.py": None, "shop/charges.py": text()})
    app.on("main").on("work").commit({"fees.py": None})
    app.squash()
    app.attempt("merge", "move")
    app.git("commit", "-qam", "Merge move")
    assert app.check().verdict == "not_landed"
    app.commit({"shop/charges.py": None})
    assert app.check().verdict == "landed"


@pytest.fixture
def overtaken(app):
    """The work removes half of a file and then does more, and main moves that half."""
    app.on("work").commit({"fees.py": text(end=HALF)})
    app.commit({"news.txt": "news\n"})
    split(app.on("main"))
    return app.on("work")


def test_such_a_removal_is_no_part_that_has_landed(overtaken):
    found = overtaken.check()
    assert (found.missing, found.landed_up_to) == (("fees.py", "news.txt"), None)
    assert "remove those lines from zones.py" in found.cure


def test_a_restack_does_not_leave_it_out(overtaken):
    before = overtaken.id()
    words = ("restack", "work", "--from", "main~1", "--onto", "main")
    done = run("landed", *words, cwd=overtaken.path)
    assert done.returncode and "now in zones.py" in done.stderr
    assert overtaken.id() == before


def test_a_close_names_the_file_and_completes_once_they_are_removed(overtaken):
    overtaken.commit({"landed.toml": "step = []\n"})
    site = Site(overtaken.path)
    answer = site.close()
    assert "now in zones.py" in answer["PROMPT"]
    follow(answer["RESTORE"])
    assert site.close()["VERIFIED"] == "no"
    overtaken.commit({"zones.py": None})
    assert site.close()["ACTION"] == "complete"


def test_a_backport_says_that_its_pick_changed_nothing(app):
    app.git("branch", "1.x")
    split(app)
    removal = app.commit({"zones.py": None})
    done = run("landed", "backport", removal, "--into", "1.x", cwd=app.path)
    assert done.returncode == 1
    assert f"picking {removal[:10]} changed nothing" in done.stderr


def test_a_stale_move_that_is_squashed_in_brings_removed_code_back(app):
    split(app.on("move"))
    app.on("main").on("work").commit({"fees.py": text(end=HALF)})
    app.squash()
    stale = app.squash("move")
    app.commit({"zones.py": text(start=HALF) + "more\n"})
    assert app.check().reverted_by == stale
    app.commit({"zones.py": None})
    assert app.check().verdict == "landed"


def test_the_removal_of_a_copy_stands_when_the_original_moves(app):
    app.commit({"copy.py": text()})
    app.on("work").commit({"copy.py": None})
    app.squash()
    split(app)
    app.commit({"another.py": text()})
    assert app.check().verdict == "landed"


def test_imports_that_another_file_comes_to_need_are_not_back(app):
    imports = "".join(f"import library_{name}\n" for name in "abcdefg")
    app.commit({"fees.py": imports + text()})
    app.on("work").commit({"fees.py": text()})
    app.squash()
    app.commit({"cli.py": imports + page()})
    assert app.check().verdict == "landed"
