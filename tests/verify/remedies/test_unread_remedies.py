"""Someone runs the first remedy of every no, unread, until the answer is yes.

STORIES=2000 tells that many. FIRST_STORY is the seed to begin with.
"""

import hashlib
import os
from pathlib import Path

import pytest
from kit import BRANCH, Repository, choice, run
from troubles import LINE, Story

from landed.orchestrator.close.loop import close
from landed.verify import api
from landed.verify.slot.slot import Overrides
from landed.verify.verification.verifier import verify_path

FIRST = int(os.environ.get("FIRST_STORY", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("STORIES", "16")))
ROUNDS = 10
# After this advice a person says that the work is wanted, and takes the first choice.
WANTED = (
    "see why",
    "decide which of these files",
    "the work is on",
    "decide whether th",
)


def ask(story):
    """The first remedy of each no. None at all means yes."""
    path = story.clone.path
    into = LINE if story.target == LINE else None
    if story.question == "verify":
        report = verify_path(path, Overrides(into=into))
        return list(dict.fromkeys(remedy_of(check) for check in report.failures))
    if story.question == "close":
        answer = close([str(path), *([f"into={into}"] if into else [])]).keys
        return [] if answer["ACTION"] == "complete" else [first_remedy(answer)]
    return remedies_of_check(story, into)


def remedies_of_check(story, into):
    asked, target = BRANCH, into and f"origin/{into}"
    if story.history.__name__ == "backport_from_main" and story.forge.read(
        "fees.txt", LINE
    ):
        return []  # the branch itself also has main's commits, which never go there
    finding = api.check(asked, target, story.clone.path)
    return [] if finding.ok else [remedy_of(finding)]


def remedy_of(no):
    is_chosen = no.cure.startswith(WANTED) and len(no.remedies) > 1
    return str(no.remedies[1]) if is_chosen else no.cure


def first_remedy(answer):
    if answer.get("CONTEXT") == "undoes_work":  # a person says that it is meant
        return answer["CONFIRM"]
    if answer.get("REMEDY_1", "").startswith(WANTED) and "CHOICE_1_1" in answer:
        return choice(answer)
    return answer.get("REMEDY_1") or answer.get("RESTORE")


def obey(remedy, story):
    """From elsewhere, with no editor. Returns the remedy that it prints in its turn."""
    assert remedy
    done = run("sh", "-c", remedy, cwd=story.root, GIT_EDITOR="false")
    print(f"$ {remedy}\n{done.stdout}{done.stderr}")
    assert "internal error" not in done.stdout + done.stderr
    answer = dict(line.partition("=")[::2] for line in done.stdout.splitlines())
    return first_remedy(answer) or done.stderr.partition("; cure: ")[2].strip()


def refs(repo):
    listed = repo.git("for-each-ref", "--format=%(refname) %(objectname)")
    return dict(line.split() for line in listed.splitlines())


def tree(repo, commit):
    rows = (
        row.partition("\t") for row in repo.git("ls-tree", "-rz", commit).split("\0")
    )
    return {path: entry for entry, _, path in rows if path}


def files_on_disk(story):
    """The contents of every checkout, ignored files included."""
    found = set()
    for folder, children, names in os.walk(story.root):
        children[:] = [c for c in children if not c.endswith(".git") and c != "mate"]
        paths = (
            Path(folder, name)
            for name in names
            if not name.startswith((".git", ".close", ".landed"))
        )
        found |= {path.read_bytes() for path in paths if not path.is_symlink()}
    return found


def assert_no_byte_was_lost(story, before):
    """What left the disk is in an object that a ref, a stash or a reflog keeps."""
    gone = before - files_on_disk(story)
    if not gone:
        return
    repos = [story.clone, story.original, Repository(story.clone.path / "lib")]
    kept = ""
    for repo in (repo for repo in repos if (repo.path / ".git").exists()):
        kept += repo.git("rev-list", "--objects", "--all", "--reflog")
    in_lfs = {file.name for file in story.root.glob("**/lfs/objects/*/*/*")}
    for content in gone:
        blob = hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()
        assert blob in kept or hashlib.sha256(content).hexdigest() in in_lfs, content


def assert_only_the_work_was_published(story, before, lib_before):
    target = f"refs/heads/{story.target}"
    old, after = before[target], refs(story.forge)
    assert {**after, target: old} == before
    if story.lib:
        assert refs(story.lib).items() >= lib_before.items()
    if after[target] == old:
        return
    story.forge.git("merge-base", "--is-ancestor", old, target)
    was, now = tree(story.forge, old), tree(story.forge, target)
    changed = {path for path in {*was, *now} if was.get(path) != now.get(path)}
    assert changed <= {*story.work, *story.optional}
    assert was.keys() <= now.keys()
    history = story.forge.git("log", "--format=", "--name-only", target, f"^{old}")
    assert "private" not in history


def assert_a_fresh_clone_has_the_work(story):
    fresh = story.forge.clone(story.root / "fresh", "--recursive", "-b", story.target)
    for path, content in story.work.items():
        if content is None:
            assert (fresh.path / path / "mine.txt").exists()
        else:
            assert (fresh.path / path).read_text() == content


@pytest.mark.parametrize("seed", SEEDS)
def test_first_remedies_lead_to_yes_and_do_no_harm(tmp_path, seed):
    story = Story(tmp_path, seed)
    print(story)
    forge, lib = refs(story.forge), story.lib and refs(story.lib)
    disk, last_round = files_on_disk(story), None
    for _ in range(ROUNDS):
        remedies = ask(story)
        if not remedies:
            break
        for remedy in list(remedies):
            if next_remedy := obey(remedy, story):
                remedies.append(next_remedy)
                obey(next_remedy, story)
        if remedies == last_round:  # which is allowed only if it takes a person
            assert story.for_a_person, "a dead end"
            while story.for_a_person:
                story.for_a_person.pop()()
        last_round = remedies
        assert_only_the_work_was_published(story, forge, lib)
        assert_no_byte_was_lost(story, disk)
    else:
        pytest.fail("it never came to yes")
    assert_only_the_work_was_published(story, forge, lib)
    assert_no_byte_was_lost(story, disk)
    assert_a_fresh_clone_has_the_work(story)
