"""Pruning removes what has landed, spares the rest, and can be undone."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from kit import Repository, contents, follow, run
from pruning import Desk, plan, prune, undo

from landed.orchestrator.prune import journal as prune_journal
from landed.orchestrator.prune.removal import carry_out


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def names(items):
    return {item.name for item in items}


def test_it_plans_then_prunes_then_undoes_even_after_a_gc(desk):
    tip = desk.branch("merged;$(x)", "landed")
    tree = desk.worktree("merged;$(x)")
    desk.branch("pushed", "pushed")
    desk.branch("local", "only_here")
    desk.git("branch", "fresh")
    before, refs, config = contents(desk.root), desk.git("show-ref"), desk.settings()
    assert "Add --yes to prune 1 worktree, 1 branch" in desk.landed("prune").stdout
    assert contents(desk.root) == before

    done = json.loads(desk.landed("prune", "--yes", "--json").stdout)
    removed = [(item["kind"], item["commit"]) for item in done["items"]]
    assert removed == [("worktree", tip), ("branch", tip)]
    assert set(desk.branches()) == {"main", "pushed", "local", "fresh"}
    assert not tree.path.exists()
    assert "merged" not in desk.git("config", "--list")
    assert "nothing to prune" in desk.landed("prune", "--yes").stdout

    desk.git("reflog", "expire", "--expire=now", "--all")
    desk.git("gc", "--quiet", "--prune=now")
    assert desk.landed("prune", "--undo").returncode == 0
    assert (desk.git("show-ref"), desk.settings()) == (refs, config)
    assert tree.git("branch", "--show-current") == "merged;$(x)"
    assert "no pruning to undo" in desk.landed("prune", "--undo").stdout
    assert "merged;$(x)" in names(plan(desk.path).items)


def hide(flag):
    def edit(tree):
        tree.git("update-index", flag, "book.txt")
        tree.write({"book.txt": "hidden\n"})

    return edit


def leave_a_commit(tree):
    tree.git("switch", "-q", "--detach")
    tree.commit({"loose.txt": "loose\n"})
    tree.git("switch", "-q", "-")


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        (lambda tree: tree.write({"notes.txt": "x"}), "changes: notes.txt"),
        (hide("--skip-worktree"), "changes: book.txt"),
        (hide("--assume-unchanged"), "changes: book.txt"),
        (lambda tree: tree.write({"cache/x": "x"}), "ignored files"),
        (lambda tree: tree.git("worktree", "lock", "."), "locked"),
        (lambda tree: tree.git("bisect", "start"), "bisection"),
        (lambda tree: tree.attempt("rebase", "-x", "false", "HEAD^"), "rebase"),
        (lambda tree: tree.path.rename(f"{tree.path}-moved"), "moved"),
        (lambda tree: tree.git("update-ref", "refs/worktree/x", "@"), "refs of its"),
        (leave_a_commit, "only its reflog"),
    ],
)
def test_a_troubled_worktree_is_spared_with_its_branch(desk, trouble, reason):
    desk.git("config", "status.showUntrackedFiles", "no")
    desk.branch("merged", "landed")
    trouble(desk.worktree("merged"))
    found = plan(desk.path)
    assert not found.items
    assert reason in found.spared[0].why
    assert found.spared[1].name == "merged"


def test_ignored_files_can_be_given_up_but_not_a_repository_among_them(desk):
    for name in ("plain", "nested"):
        desk.branch(name, "landed")
        desk.worktree(name).write({"cache/x": "x"})
    Repository.start(desk.root / "nested/cache/deep/clone")
    prune(desk.path, give_up_ignored=True)
    assert set(desk.branches()) == {"main", "nested"}


def test_lines_the_current_worktree_and_fresh_ones_are_spared(desk, monkeypatch):
    for name in ("release/1.x", "here", "aliased", "closing"):
        desk.branch(name, "landed")
    desk.git("symbolic-ref", "refs/heads/alias", "refs/heads/aliased")
    pin = f"refs/landed/open/worktree-x/close/tips/closing/{desk.id('closing')}"
    desk.git("update-ref", pin, "closing")
    desk.git("worktree", "add", "-q", "--detach", desk.root / "looking", "main")
    desk.git("worktree", "add", "-q", "-b", "fresh", desk.root / "fresh")
    monkeypatch.chdir(desk.worktree("here").path)
    found = plan(desk.path)
    assert not found.items
    assert {"release/1.x", "here", "aliased", "closing"} <= names(found.spared)


def test_a_folder_of_worktrees_is_pruned_and_the_printed_undo_works(desk):
    desk.branch("merged", "landed")
    desk.git("worktree", "add", "-q", desk.root / "trees/one", "merged")
    done = run("landed", "prune", "--yes", cwd=desk.root / "trees")
    assert (done.returncode, set(desk.branches())) == (0, {"main"})
    follow(done.stdout.partition("To undo: ")[2])
    assert (desk.root / "trees/one/merged.txt").exists()


def test_a_worktree_with_a_submodule_is_spared(desk):
    add = ("submodule", "add", "-q", desk.root / "first", "library")
    desk.git("-c", "protocol.file.allow=always", *add)
    desk.commit()
    desk.branch("merged", "landed")
    desk.worktree("merged")
    assert plan(desk.path).spared[0].why == "it has submodules"


def test_age_is_that_of_the_last_commit(desk, monkeypatch):
    desk.branch("new", "landed")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    desk.branch("old", "landed")
    said = desk.landed("prune", "--older-than", "2 Weeks").stdout
    assert "remove  branch old" in said
    assert "spare   branch new" in said
    refused = desk.landed("prune", "--older-than", "6m")
    assert (refused.returncode, "30d" in refused.stderr) == (2, True)


def test_only_landed_counterparts_leave_the_remote_and_a_push_restores_them(desk):
    for name in ("same", "grown", "raced", "theirs"):
        desk.branch(name, "landed")
    desk.git("branch", "-D", "theirs")
    desk.git("branch", "--set-upstream-to", "origin/main", "same")
    unlanded = desk.branch("more", "pushed")
    desk.forge.git("branch", "-f", "grown", unlanded)
    found = plan(desk.path, remote=True)
    desk.forge.git("branch", "-f", "raced", unlanded)
    done = carry_out(found, give_up_ignored=False)
    assert names(done.failed) == {"raced"}
    theirs = desk.forge.git("branch", "--format=%(refname:short)").split()
    assert theirs == ["grown", "main", "more", "raced", "theirs"]

    pushes = {item.name: item.remedies[0] for item in undo(desk.path).spared}
    assert desk.forge.attempt("rev-parse", "same").returncode
    follow(str(pushes["same"]))
    assert desk.forge.id("same") == desk.id("same")
    assert run("sh", "-c", str(pushes["raced"])).returncode
    assert desk.forge.id("raced") == unlanded


def test_an_undo_replaces_nothing(desk):
    old = desk.branch("merged", "landed")
    tree = desk.worktree("merged")
    prune(desk.path)
    new = desk.branch("merged", "only_here")
    tree.write({"mine.txt": "mine\n"})
    branch, worktree = undo(desk.path).failed
    assert (desk.id("merged"), worktree.why) == (new, "something else is there now")
    follow(str(branch.remedies[0]))
    follow(str(worktree.remedies[0]))
    assert (tree.path / "mine.txt").exists()
    assert old in desk.branches().values()


def test_a_remote_out_of_reach_prunes_nothing(desk):
    desk.branch("merged", "landed")
    shutil.rmtree(desk.forge.path)
    assert desk.landed("prune", "--yes").returncode == 3
    assert "merged" in desk.branches()


def test_kept_tips_expire_at_a_later_pruning(desk):
    kept = {}
    for days in (89, 91):
        run_name = prune_journal.run_name(datetime.now(UTC) - timedelta(days))
        kept[days] = f"refs/landed/pruned/{run_name}/branch/old"
        desk.git("update-ref", kept[days], "main")
    desk.branch("merged", "landed")
    prune(desk.path)
    refs = desk.git("show-ref")
    assert (kept[89] in refs, kept[91] in refs) == (True, False)


def test_a_journal_of_version_1_is_read_and_a_newer_one_is_refused(desk):
    def store(version):
        item = {"kind": "branch", "name": "old", "commit": desk.id()}
        items = [{**item, "branch": "old", "remote": None}]
        settings = {"old": [["branch.old.remote", "origin"]]}
        journal = {"finished": True, "items": items, "settings": settings}
        (desk.root / "journal").write_text(json.dumps({"version": version, **journal}))
        blob = desk.git("hash-object", "-w", desk.root / "journal")
        desk.git("update-ref", "refs/landed/pruned/20260101-000000-0/journal", blob)

    store(2)
    assert "a newer landed" in desk.landed("prune", "--undo").stderr
    store(1)
    assert names(undo(desk.path).items) == {"old"}
    assert desk.git("config", "branch.old.remote") == "origin"


def test_a_slot_is_archived_only_once_it_has_closed(family):
    orchard = family.root / "orchard"
    assert not plan(orchard).items
    family.work("ledger")
    family.cover("billing,ledger")
    assert family.close("mode=sync")["ACTION"] == "complete"
    assert not plan(orchard).items
    family.configure("")
    family.work()
    family.close()
    assert plan(orchard).spared[0].why == "a close is open in it"
    family.finish()
    family.clone["ledger"].write({"draft.txt": "x"})
    assert "draft.txt" in plan(orchard).spared[0].why
    family.clone["ledger"].write({"draft.txt": None})
    before = contents(family.path)
    assert names(prune(orchard).items) == {str(family.path)}
    assert not family.path.exists()
    undo(orchard)
    assert contents(family.path) == before
