"""Landings that a plain second merge misjudges, and their twins that must stay a no."""

import random

import pytest
from kit import page

from landed.verify.checker.lines import is_applied
from landed.verify.git import texts


class TestWhoBroughtIt:
    @pytest.mark.parametrize("fix_first", [True, False])
    @pytest.mark.parametrize("same_file", [True, False])
    def test_a_fix_that_was_split_out_is_not_ours(self, repo, fix_first, same_file):
        edits, files = ({20: "ours"}, {}) if same_file else ({}, {"fees.txt": "fees\n"})
        repo.on("work").commit({"book.txt": page({5: "fix", **edits}), **files})
        repo.commit({"book.txt": page(edits)})
        if fix_first:
            repo.on("main").commit({"book.txt": page({5: "fix"})})
        repo.squash()
        if not fix_first:
            repo.commit({"book.txt": page({5: "fix", **edits})})
        assert repo.check().verdict == "landed"

    @pytest.mark.parametrize(
        ("picked", "verdict"), [("work~2", "landed"), ("main..work~2", "not_landed")]
    )
    def test_a_whole_commit_is_split_out_only_if_it_lands_alone(
        self, repo, picked, verdict
    ):
        repo.on("work").commit({"fees.txt": "fees\n"})
        repo.commit({"book.txt": page({5: "fix"})})
        repo.commit({"book.txt": page()})
        repo.commit({"tests.txt": "tests\n"})
        repo.on("main").commit({"news.txt": "news\n"})
        repo.git("cherry-pick", picked)
        repo.squash()
        assert repo.check().verdict == verdict

    def test_but_what_our_landing_brought_beside_that_fix_is(self, repo):
        both = {"book.txt": page({5: "fix", 15: "debug"}), "fees.txt": "fees\n"}
        repo.on("work").commit(both)
        repo.commit({"book.txt": page()})
        repo.on("main").commit({"book.txt": page({5: "fix"})})
        repo.commit(both)
        assert repo.check().missing == ("book.txt",)

    def test_a_part_that_was_put_off_lands_in_a_later_pull_request(self, repo):
        repo.on("work").commit({"book.txt": page({5: "later"}), "tests.txt": "a\nb\n"})
        repo.commit({"book.txt": page()})
        repo.squash()
        repo.commit({"book.txt": page({5: "later\nmore"}), "tests.txt": "a\nb\nb\n"})
        assert repo.check().verdict == "landed"

    def test_a_squash_of_commits_that_were_all_taken_back_is_ours(self, repo):
        for wording in ("first", "second"):
            repo.on("work").commit({"book.txt": page({5: wording})})
        repo.squash()
        repo.on("work").commit({"book.txt": page()})
        assert repo.check().missing == ("book.txt",)

    def test_reverting_the_last_of_two_rewordings_is_a_later_edit(self, repo):
        repo.on("work").commit({"book.txt": page({5: "row 5\nfirst"})})
        repo.commit({"book.txt": page({5: "row 5\nsecond"})})
        repo.squash()
        repo.commit({"book.txt": page({5: "row 5\nfirst"})})
        assert repo.check().verdict == "landed"


def lines(words):
    return "".join(f"{word}\n" for word in words.split()).encode()


@pytest.mark.parametrize(
    ("work", "before", "after", "holds"),
    [
        ("a X b c d", "a t b c d", "a t X b c d", True),
        ("a X b c d", "a t b c d", "a X t b c d", True),
        ("a X b c d", "a t u b c d", "a t X u b c d", True),
        ("a X Y b c d", "a t b c d", "a X t Y b c d", True),  # sorted imports
        ("a X b c Y d", "a t b c u d", "a X t b c u Y d", True),
        ("a X b c D", "a t b c d", "a t X b c D", True),
        ("a X b c d", "a t b c d", "a t X b c D", True),  # with another's edit
        ("a s X b c d", "a s t b c d", "a s X t b c d", True),  # both added s
        ("a B c d", "a b C d", "a B C d", True),
        ("a c d", "a b t c d", "a t c d", True),
        ("a X b c d", "a t b c d", "a t b X c d", False),  # at another place
        ("a X b c d", "a b B c d", "a b B X c d", False),
        ("a X b c d", "a t b c d", "a t x b c d", False),  # reworded
        ("a X b c d", "a t b c d", "a t X more b c d", False),
        ("a X b c d", "a t b c d", "a t X X b c d", False),
        ("a X b c d", "a X t b c d", "a X t b c D", False),  # it was there before
        ("a X Y b c d", "a t b c d", "a t X b c d", False),
        ("a X Y b c d", "a t b c d", "a Y t X b c d", False),
        ("a X b c Y d", "a t b c u d", "a X t b c u d", False),
        ("a X b c D", "a t b c d", "a t X b c d", False),
        ("a X b c D", "a t b c D", "a t X b c d", False),
        ("a B c d", "a b C d", "a C B d", False),
        ("a B c d", "a other c d", "a B other c d", False),  # both changed one line
    ],
)
def test_a_commit_makes_exactly_the_works_edits(work, before, after, holds):
    assert is_applied(*map(lines, ("a b c d", work, before, after))) == holds


def test_a_function_that_main_only_shortened_has_not_been_removed(repo):
    def module(**bodies):
        functions = (f"def {name}():\n{body}" for name, body in bodies.items())
        return {"app.py": "\n\n".join(functions)}

    nothing, one_step = "    pass\n", "    first_step()\n"
    two_steps = one_step + "    second_step()\n"
    repo.commit(module(first=nothing, doomed=two_steps))
    repo.on("work").commit(module(first=nothing))
    repo.on("main").commit(module(first=nothing, doomed=two_steps, last=nothing))
    repo.commit(module(first=nothing, doomed=one_step, last=nothing))
    assert repo.check().missing == ("app.py",)
    repo.git("reset", "--hard", "HEAD~")
    repo.commit(module(first=nothing, last=nothing))
    assert repo.check().verdict == "landed"


def edited_at_random(functions, pick):
    """Real code repeats its lines, and so a diff can show an edit in several ways."""

    def line():
        return pick.choice(["", "    }", "    return", f"    step({pick.random()})"])

    functions = [list(function) for function in functions]
    at = pick.randrange(len(functions) + 1)
    if at == len(functions) or pick.random() < 0.3:
        functions.insert(at, [f"def f{pick.random()}:", line(), line()])
    elif pick.random() < 0.5:
        functions[at][1 : pick.randint(1, 2)] = [line()] * pick.randint(0, 1)
    elif pick.random() < 0.5:
        functions.insert(pick.randrange(len(functions)), functions.pop(at))
    else:
        del functions[at]
    return functions


def test_others_edits_never_pass_for_adding_or_removing_a_function():
    for seed in range(3000):
        pick, old = random.Random(seed), []
        for _ in range(6):
            old = edited_at_random(old, pick)
        work, before = (edited_at_random(old, pick) for _ in range(2))
        after = edited_at_random(edited_at_random(before, pick), pick)
        versions = (old, work, before, after)
        texts = ("\n\n\n".join(map("\n".join, each)) + "\n" for each in versions)
        if is_applied(*map(str.encode, texts)):
            had, wanted, _, has = ({f[0] for f in each} for each in versions)
            assert wanted - had <= has and has.isdisjoint(had - wanted), seed


class TestBothSidesInserted:
    @pytest.fixture
    def news(self, repo):
        repo.commit({"NEWS": lines("top old")})
        repo.on("work").commit({"NEWS": lines("top fees old")})
        repo.on("main").commit({"NEWS": lines("top tax old")})
        return repo

    def test_until_it_is_reverted(self, news):
        landing = news.commit({"NEWS": lines("top fees tax old")})
        news.commit({"NEWS": lines("top more fees tax old")})
        assert (news.check().verdict, news.check().landing) == ("landed", landing)
        revert = news.commit({"NEWS": lines("top more tax old")})
        assert (news.check().verdict, news.check().reverted_by) == ("reverted", revert)

    def test_commit_by_commit(self, news):
        news.on("work").commit({"NEWS": lines("top fees dues old")})
        news.on("main").commit({"NEWS": lines("top tax fees old")})
        assert news.check().missing == ("NEWS",)
        news.commit({"NEWS": lines("top tax fees dues old")})
        assert news.check().verdict == "landed"

    def test_the_mode_has_to_land_too(self, news):
        (news.on("work").path / "NEWS").chmod(0o755)
        news.commit()
        news.on("main").commit({"NEWS": lines("top fees tax old")})
        assert news.check().missing == ("NEWS",)


class TestARebasedStack:
    @pytest.fixture
    def stack(self, repo):
        repo.on("work").commit({"book.txt": page({5: "first"}), "fees.txt": "fees\n"})
        repo.on("middle").commit({"book.txt": page({5: "second"})})
        repo.on("top").commit({"book.txt": page({5: "third"}), "fees.txt": "more\n"})
        repo.on("main").commit({"book.txt": page({30: "theirs"})})
        repo.git("rebase", "main", "top")
        return repo.on("main")

    def test_each_part_has_landed(self, stack):
        stack.on("next").git("merge", "--no-ff", "top")
        stack.on("main").git("merge", "--no-ff", "next")
        for part in ("work", "middle"):
            assert stack.check(part).landing == stack.id("main")
            assert stack.check(part).verdict == "landed"

    @pytest.mark.parametrize("how", [("-s", "ours"), ("-X", "ours")])
    def test_not_if_the_merge_dropped_it(self, stack, how):
        stack.commit({"book.txt": page({5: "main's", 30: "theirs"})})
        stack.git("merge", *how, "top")
        assert stack.check().verdict == "not_landed"

    def test_not_if_the_branch_has_more(self, stack):
        stack.git("merge", "--no-ff", "top")
        stack.on("work").commit({"fees.txt": None})
        assert stack.check().verdict == "not_landed"

    def test_not_if_its_top_removed_it(self, stack):
        edits = {20: "top's", 30: "theirs"}
        stack.on("top").commit({"book.txt": page(edits), "fees.txt": None})
        stack.on("main").git("merge", "--no-ff", "top")
        assert stack.check().reverted_by == stack.id("top")


def test_renames_past_gits_limit(repo):
    def body(n, head, tail=""):
        return head + "".join(f"file {n} line {k}\n" for k in range(8)) + tail

    files = range(450)
    repo.commit({f"old/{n}.txt": body(n, "a\n") for n in files})
    repo.on("work").commit({"old/7.txt": body(7, "a\n", "work\n"), "old/new": "new\n"})
    repo.on("main").git("rm", "-rq", "old")
    repo.commit({f"new/{n}.md": body(n, "b\n") for n in files})
    repo.commit({"new/8.md": body(8, "b\n", "work\n"), "new/new": "new\n"})
    assert repo.check().missing == ("old/7.txt",)
    repo.commit({"new/7.md": body(7, "b\n", "work\n")})
    assert repo.check().verdict == "landed"


class TestASubtree:
    @pytest.fixture
    def library(self, repo):
        repo.git("switch", "--orphan", "work")
        repo.commit({"lib.txt": page(), "draft.txt": "draft\n", "readme.txt": "lib\n"})
        repo.commit({"lib.txt": page({1: "lib"}), "draft.txt": None})
        return repo.on("main")

    def add(self, repo, rev="work", changes=None):
        unrelated = "--allow-unrelated-histories"
        repo.git("merge", "-s", "ours", "--no-commit", unrelated, rev)
        repo.git("read-tree", "--prefix=vendor/lib/", "-u", rev)
        return repo.commit(changes)

    def test_added_pulled_and_removed(self, library):
        merge = self.add(library)
        library.commit({"vendor/lib/lib.txt": page({1: "lib", 30: "local"})})
        assert (library.check().proof, library.check().landing) == ("ancestry", merge)
        library.on("work").commit({"lib.txt": page({1: "lib", 10: "more"})})
        assert library.check().missing == ("lib.txt",)
        library.on("main").git("merge", "-Xsubtree=vendor/lib", "work")
        assert library.check().verdict == "landed"
        library.commit({"vendor/lib/lib.txt": page({1: "lib", 30: "local"})})
        assert library.check().verdict == "reverted"

    def test_added_on_a_branch_that_was_merged(self, library):
        self.add(library.on("vendoring"))
        library.on("main").git("merge", "--no-ff", "vendoring")
        assert library.check().verdict == "landed"

    def test_added_as_a_squash(self, library):
        self.add(library, library.git("commit-tree", "work^{tree}", "-m", "Squashed"))
        assert library.check().proof == "tree"

    @pytest.mark.parametrize("damage", [None, page()])
    def test_added_without_part_of_it(self, library, damage):
        self.add(library, changes={"vendor/lib/lib.txt": damage})
        assert library.check().missing == ("lib.txt",)

    def test_pulled_without_its_content(self, library):
        self.add(library)
        library.on("work").commit({"lib.txt": page({1: "lib", 10: "more"})})
        library.on("main").git("merge", "-s", "ours", "work")
        assert library.check().missing == ("lib.txt",)
        assert library.check().discarded


class TestBlame:
    @pytest.mark.parametrize("later", [0, 1])
    def test_names_the_commit_that_removed_the_work_on_its_way(self, work, later):
        work.git("switch", "-c", "carrier", "work")
        cleaning = work.commit({"fees.txt": None, "book.txt": page()})
        work.commit({"tax.txt": "tax\n"})
        work.on("main").git("merge", "--no-ff", "carrier")
        for _ in range(later):
            work.commit({"news.txt": "news\n"})
        assert work.check().verdict == "reverted"
        assert work.check().reverted_by == cleaning

    def test_names_the_merge_that_left_the_work_out(self, work):
        work.on("next").git("merge", "-s", "ours", "work")
        work.on("main").git("merge", "--no-ff", "next")
        assert work.check().landing == work.id("next")


@pytest.mark.parametrize(("start", "verdict"), [("\0", "not_landed"), ("", "unknown")])
def test_past_the_limit_a_binary_goes_by_id_and_text_is_refused(
    repo, monkeypatch, start, verdict
):
    monkeypatch.setattr(texts, "LARGEST_TEXT", 100)
    repo.commit({"big": start + page(), "book.txt": None})
    repo.on("work").commit({"big": start + page({5: "ours"})})
    repo.git("switch", "-c", "still", "main")
    repo.commit({"big": start + page({5: "ours"}), "news.txt": "news\n"})
    repo.on("main").commit({"big": start + page({30: "theirs"})})
    assert repo.check(into="still").verdict == "landed"
    assert repo.check().verdict == verdict
    assert ("big was changed on both sides" in repo.check().cause) == (not start)


def test_folders_nested_past_pythons_recursion_limit(repo):
    blob, deep = repo.id("main:readme.txt"), "d/" * 1100 + "file"

    def commit_with(*paths):
        for path in paths:
            repo.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
        return repo.git(
            "commit-tree", repo.git("write-tree"), "-p", "main", "-m", "deep"
        )

    work = commit_with(deep)
    assert repo.check(work).missing == (deep,)
    assert repo.check(work, commit_with("news.txt")).verdict == "landed"
