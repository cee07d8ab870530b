"""The Python API, as a program uses it on a plain repository."""

import sys

import pytest
from kit import run

from landed.verify import api


@pytest.fixture
def project(isolated, git_repo):
    """`isolated` comes first, as git_repo obeys any GIT_DIR and config it finds."""
    git_repo.api.git.symbolic_ref("HEAD", "refs/heads/main")
    commit(git_repo, "readme.txt")
    git_repo.api.git.switch("-c", "work")
    commit(git_repo, "fees.txt")
    yield git_repo
    git_repo.api.close()


def commit(project, name):
    (project.workspace / name).write_text(f"{name}\n")
    project.api.git.add(name)
    project.api.git.commit("-m", f"Add {name}")


def squash(project):
    project.api.git.switch("main")
    commit(project, "news.txt")
    project.api.git.merge("--squash", "work")
    project.api.git.commit("-m", "Squash")
    return project.api.head.commit.hexsha


def test_a_no_is_false_and_names_what_is_missing_and_a_remedy(project):
    finding = api.check(repo=project.workspace)
    assert not finding and finding.verdict is api.Verdict.NOT_LANDED
    assert (finding.missing, finding.exit_code) == (("fees.txt",), 1)
    assert finding.remedies[0].commands and finding.cure == str(finding.remedies[0])
    assert api.verify(project.workspace).exit_code == 1


def test_a_yes_names_its_proof_and_its_landing(project):
    landing = squash(project)
    for rev in ("work", "work^!", "work~..work"):
        finding = api.check(rev, "main", str(project.workspace))
        assert (finding.proof, finding.landing) == (api.Proof.REPLAY, landing)
    assert finding.as_json()["schema"] == 1
    assert api.verify(project.workspace).verified


def test_a_branch_that_was_only_just_made_is_no_work(project):
    project.api.git.switch("-c", "fresh", "main")
    assert api.check("fresh", "main", project.workspace).verdict is api.Verdict.NO_WORK
    assert api.check(repo=project.workspace).verdict is api.Verdict.NO_WORK


def test_a_bad_name_or_place_is_unknown_and_never_raises(project, tmp_path):
    assert api.check("nothing", "main", project.workspace).exit_code == 3
    assert api.check("work", "main", tmp_path / "nowhere").exit_code == 3


def test_a_crash_is_unknown_and_never_raises(project, internal_errors):
    finding = api.check(12, "main", project.workspace)  # a name has to be a string
    assert finding.verdict is api.Verdict.UNKNOWN
    assert internal_errors.pop() == finding.cause


def test_an_ordinary_check_loads_neither_line_diffs_nor_slots(project):
    squash(project)
    (project.workspace / "fees.txt").write_text("other fees\n")
    project.api.git.commit("-am", "Edit the fees")
    program = (
        "import sys; from landed.verify.api import check\n"
        "assert check('work', 'main'); print(*sys.modules)"
    )
    loaded = run(sys.executable, "-c", program, cwd=project.workspace).stdout.split()
    assert "landed.verify.api" in loaded
    unwanted = {"pygit2", "landed.verify.slot.slot", "landed.verify.config.config"}
    assert not unwanted.intersection(loaded)
