"""Receipts that are written by hand, for the tests here and those with a forge."""

from concurrent.futures import ThreadPoolExecutor

from landed.verify.config.config import StepConfig
from landed.verify.git.repo import Repo
from landed.verify.receipts import tested, writing
from landed.verify.receipts.statement import Receipt, StepRun

TESTS = StepConfig("tests", "mechanical", run=("make", "test"), required=True)


def give_a_receipt(repo, rev="HEAD", covers=None, step=TESTS):
    commit, tree = repo.id(rev), repo.id(f"{rev}^{{tree}}")
    steps = [StepRun.from_config(step, in_repo=True, attempts=1)]
    writing.record(
        [Repo(repo.path)], Receipt(commit, tree, covers or [commit], steps, {})
    )


def note_on(repo, rev="HEAD"):
    return repo.git("notes", "--ref=landed", "show", rev)


def publish_at_once(clones):
    """Each but the last lands a commit. Returns how many the last sees as tested."""
    *writers, reader = clones
    start = reader.id()
    for number, clone in enumerate(writers):
        clone.git("pull", "-q")
        give_a_receipt(clone, clone.commit({f"{number}.txt": "work\n"}))
        clone.git("push", "-q")

    def publish(clone):
        writing.publish(Repo(clone.path), "origin", clone.id())

    with ThreadPoolExecutor(len(writers)) as pool:
        list(pool.map(publish, writers))
    reader.git("pull", "-q")
    return len(tested.find_tested_commits(reader.path, f"{start}..HEAD").receipts)
