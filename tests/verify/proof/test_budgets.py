"""A search that runs out is a no which says so. A veto that runs out is no answer."""

from kit import page

from landed.verify.proof import search
from landed.verify.vetoes import ask


def landed_long_ago(work):
    work.commit({"book.txt": page({30: "other work"})})
    work.squash()
    work.commit(
        {"book.txt": page({5: "reworded", 30: "other work"}), "fees.txt": "x\n"}
    )


def test_a_search_that_runs_out_says_so(work, monkeypatch):
    landed_long_ago(work)
    with monkeypatch.context() as patch:
        patch.setattr(search, "search_budget", lambda scope: 1)
        no = work.check()
    assert no.verdict == "not_landed"
    assert no.missing == ("book.txt", "fees.txt")
    assert "reached its limit" in no.notes[0]
    assert work.check().verdict == "landed"


def test_a_veto_that_runs_out_gives_unknown(work, monkeypatch):
    landed_long_ago(work)
    monkeypatch.setattr(ask, "BUDGET", 1)
    monkeypatch.setattr(ask, "_BUDGET_FOR_A_FILE", 0)
    finding = work.check()
    assert finding.verdict == "unknown"
    assert "revert" in finding.cause and "--into" in finding.cure
    assert work.check(into="main^").verdict == "landed"


def test_no_veto_is_asked_to_explain_what_a_merge_left_out(work, monkeypatch):
    work.squash()
    work.on("work").commit({"fees.txt": None, "late.txt": "late\n"})
    work.on("main").git("merge", "-s", "ours", "work")
    with monkeypatch.context() as patch:
        patch.setattr(ask, "BUDGET", 0)
        patch.setattr(ask, "_BUDGET_FOR_A_FILE", 0)
        no = work.check()
    assert (no.verdict, no.missing) == ("not_landed", ("late.txt",))
    work.commit({"late.txt": "late\n"})
    assert work.check().missing == ("fees.txt",)
