"""Slots of the same originals, for the tests of turns and batches."""

import contextlib

from kit import NOTE_THE_TREE, Family, Site, script, step

from landed.orchestrator.queue.tickets import Ticket
from landed.orchestrator.queue.turn import Turn
from landed.verify.git.repo import Repo
from landed.verify.receipts import reading

# They fail on bug.txt, and on salt.txt beside sugar.txt.
TESTS = """echo "$LANDED_SLOT" >> {root}/runs
for task in {root}/meanwhile/*; do mv "$task" {root}/task.$$ && sh {root}/task.$$; done
test ! -e bug.txt && {{ test ! -e salt.txt || test ! -e sugar.txt; }} &&
{note} >> {root}/passed"""
REFUSAL = """read old new ref
! git cat-file -e "$new:secret.txt" 2> /dev/null && echo "$new" >> pushed"""


class Member(Site):
    def __init__(self, fleet, name, repos):
        super().__init__(fleet.root / "orchard/slots" / name)
        self.name = name
        self.path.mkdir()
        listed = "".join(f"- {repo}\n" for repo in repos)
        (self.path / ".slot").write_text(f"slug: {name}\n\n## Repos\n{listed}")
        self.clone = {
            repo: fleet.checkout(repo, self.path, name, fleet.worktrees)
            for repo in repos
        }
        for clone in self.clone.values():
            clone.commit({f"{name}.txt": f"{name}\n"}, f"Add {name}")


class Fleet(Family):
    def __init__(self, root, names=("billing",), batch=1, worktrees=False):
        super().__init__(root, names)
        self.worktrees = worktrees
        (root / "meanwhile").mkdir()
        (root / "runs").touch()
        tests = script(root / "tests", TESTS.format(root=root, note=NOTE_THE_TREE))
        rules = step("tests", tests, required=True, per_repo=True)
        self.rules = root / "orchard/landed.toml"
        self.rules.write_text(
            f"archive = false\nattempts = 1\nbatch = {batch}\n{rules}"
        )
        for remote in self.remote.values():
            script(remote.path / "hooks/pre-receive", REFUSAL)
            (remote.path / "pushed").touch()

    def member(self, name, repos=None):
        return Member(self, name, repos or self.names)

    @contextlib.contextmanager
    def turn_held(self):
        turn = Turn()
        originals = [each.path.resolve() / ".git" for each in self.original.values()]
        turn.join(originals, "holder", Ticket(str(self.path), {}))
        assert turn.wait(0) is None
        try:
            yield
        finally:
            turn.leave(originals, "holder")

    def line_up(self, *members):
        with self.turn_held():
            for member in members:
                assert member.close("wait=0")["ACTION"] == "await_turn"
        return members

    def during_the_next_tests(self, commands):
        count = len(list((self.root / "meanwhile").iterdir()))
        (self.root / "meanwhile" / str(count)).write_text(commands)

    def outsider_pushes(self, name="billing"):
        mate = self.colleague(name)
        mate.commit({f"{mate.path.name}.txt": "news\n"}, "From outside")
        self.during_the_next_tests(f"cd {mate.path}; git pull -qr; git push -q")

    def runs(self):
        return len((self.root / "runs").read_text().splitlines())

    def assert_all_that_was_pushed_has_a_receipt(self):
        for name, remote in self.remote.items():
            for commit in (remote.path / "pushed").read_text().split():
                if remote.subjects(commit)[0] != "From outside":
                    assert reading.read_local_receipts(
                        Repo(self.original[name].path), commit
                    )
                    tree = remote.id(f"{commit}^{{tree}}")
                    assert tree in (self.root / "passed").read_text().split()
                    files = set(remote.git("ls-tree", "--name-only", commit).split())
                    assert "bug.txt" not in files
                    assert not files >= {"salt.txt", "sugar.txt"}
