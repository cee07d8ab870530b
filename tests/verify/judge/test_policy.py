"""One policy gives work its state, and every command goes by it."""

import pytest
from forge import Forge
from kit import Site, follow, page, run

from landed.verify import api
from landed.verify.judge.policy import Context, assess
from landed.verify.proof.finding import Verdict
from landed.verify.verification.verifier import NotVerified, Passed


@pytest.mark.parametrize(
    ("verdict", "context", "state", "allowed"),
    [
        ("not_landed", {}, "only_here", "stranded"),
        ("landed", {"uncommitted": True}, "only_here", "stranded"),
        ("not_landed", {"pushed": True}, "pushed", "stranded"),
        ("not_landed", {"dropped": True}, "dropped", "archive delete"),
        ("reverted", {"pushed": True}, "reverted", "stranded"),
        ("reverted", {"tolerates_reverts": True}, "reverted", "pass archive delete"),
        ("landed", {}, "landed", "pass archive delete prune"),
        ("landed", {"landed_on_branch": "2.x"}, "landed", "archive delete prune"),
        ("no_work", {}, "no_work", "pass archive delete"),
        ("not_landed", {"long_lived": True}, "long_lived", "archive"),
        ("landed", {"long_lived": True}, "long_lived", "archive"),
        ("unknown", {"pushed": True, "dropped": True}, "unknown", ""),
    ],
)
def test_the_table(verdict, context, state, allowed, repo):
    yes = repo.check("main")
    assessment = assess(yes._replace(verdict=Verdict(verdict)), Context(**context))
    answers = {
        "pass": assessment.passes,
        "stranded": assessment.stranded,
        "archive": assessment.may_archive,
        "delete": assessment.may_delete_remote_branch(kept_by_another=False),
        "prune": assessment.may_prune,
    }
    assert assessment.state == state
    assert " ".join(word for word, yes in answers.items() if yes) == allowed


@pytest.mark.parametrize("setting", ["fail", "warn"])
def test_every_command_agrees_about_reverted_work(family, setting):
    family.configure(f'reverted = "{setting}"\n')
    family.work()
    clone = family.clone["billing"]
    clone.git("push", "origin", "HEAD:refs/heads/topic")
    family.squash_by_hand()
    family.move_main(files={"fees.txt": None, "book.txt": page()})
    run("landed", "hooks", "install", family.path)
    exits = [
        run("landed", "verify", family.path).returncode,
        run("landed", "audit", family.path).returncode,
        clone.attempt("push", "origin", ":topic").returncode,
        run("landed", "slot", "archive", family.path).returncode,
    ]
    assert [code == 0 for code in exits] == [setting == "warn"] * 4


def test_only_a_whole_verification_makes_a_pass(family):
    family.work()
    assert family.verify(covers="ledger:1").verified  # which leaves the work out
    with pytest.raises(NotVerified) as refused:
        Passed(family.path)
    failures = refused.value.report.failures
    assert [check.finding.verdict for check in failures] == ["not_landed"] * 2
    family.squash_by_hand()
    assert Passed(family.path).report.verified


class TestLongLivedBranches:
    @pytest.fixture
    def forge(self, tmp_path):
        forge = Forge(tmp_path)
        forge.mate_pushes({"VERSION": "1.0\n"}, "release/1.x")
        forge.me.git("fetch")
        return forge

    def verify(self, forge, branch):
        return forge.landed("verify", "--into", branch)

    def test_work_on_one_verifies_there_and_not_on_the_base(self, forge):
        forge.me.git("switch", "-c", "backport", "origin/release/1.x")
        forge.me.commit({"fix.txt": "fix\n", "landed.toml": "step = []\n"})
        (failure, *_) = forge.ask("verify", "--into", "release/1.x")["checks"][1:]
        follow(failure["cure"])
        assert self.verify(forge, "release/1.x").returncode == 0
        assert forge.remote.read("fix.txt") is None
        assert "it landed on release/1.x" in Site(forge.me.path).said("fail")

    def test_into_takes_one_and_never_the_works_own_branch(self, forge):
        forge.offer({"fees.txt": "fees\n"})
        assert "work is not a long-lived branch" in self.verify(forge, "work").stdout
        assert "did you mean release/1.x" in self.verify(forge, "release/1x").stdout
        forge.offer({"fees.txt": "fees\n"}, "stable")
        assert "own branch" in self.verify(forge, "stable").stdout

    def test_one_is_not_work_until_something_is_committed_on_it(self, forge):
        forge.me.on("release/1.x")
        assert api.verify(forge.me.path).verified
        assert not api.verify(forge.me.path, strict=True).verified
        forge.offer({"fix.txt": "fix\n"}, "release/1.x")
        failure = api.verify(forge.me.path).failures[0]
        assert not failure.remedies[0].commands  # a close would carry VERSION to main

    def test_the_slot_file_names_one_but_not_for_an_outside_config(self, family):
        family.work()
        for remote in ("local", "origin"):
            family.clone["billing"].git("push", remote, "HEAD:refs/heads/2.x")
        file = family.path / ".slot"
        file.write_text(file.read_text().replace("\n\n", "\nBase: 2.x\n\n", 1))
        assert family.verify().verified
        assert family.verify(config=family.path / "landed.toml").exit_code == 1
