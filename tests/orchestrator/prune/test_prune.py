"""Pruning removes what has landed, spares the rest, and can be undone."""

import json
import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from kit import Repository, contents, follow, run
from pruning import Desk, plan, prune, undo

from landed.orchestrator.prune import journals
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
    ("disturb", "reason"),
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
def test_a_worktree_in_use_is_spared_with_its_branch(desk, disturb, reason):
    desk.git("config", "status.showUntrackedFiles", "no")
    desk.branch("merged", "landed")
    disturb(desk.worktree("merged"))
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


def test_long_lived_branches_the_current_worktree_and_fresh_ones_are_spared(
    desk, monkeypatch
):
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
    desk.worktree("merged", at=desk.root / "trees/one")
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
    done = carry_out(found)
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
    assert not undo(desk.path).failed
    assert not desk.git("for-each-ref", "refs/landed")


@pytest.mark.parametrize("lock", ["refs/heads/merged", "config", "packed-refs"])
def test_an_undo_that_meets_a_lock_can_be_run_again(desk, lock):
    desk.branch("merged", "landed")
    tree = desk.worktree("merged")
    before = desk.git("show-ref"), desk.settings(), contents(tree.path)
    prune(desk.path)
    (desk.path / f".git/{lock}.lock").touch()
    assert undo(desk.path).failed
    (desk.path / f".git/{lock}.lock").unlink()
    assert not undo(desk.path).failed
    assert (desk.git("show-ref"), desk.settings(), contents(tree.path)) == before
    assert tree.git("branch", "--show-current") == "merged"


@pytest.mark.parametrize("trouble", ["kill -KILL 0", "kill -TERM 0", "exit 1"])
def test_an_undo_that_is_cut_short_leaves_no_half_of_a_worktree(desk, trouble):
    desk.branch("merged", "landed")
    tree = desk.worktree("merged")
    before = contents(tree.path), desk.git("worktree", "list")
    prune(desk.path)
    (desk.path / ".git/info/attributes").write_text("merged.txt filter=trouble\n")
    desk.git("config", "filter.trouble.smudge", trouble)
    desk.git("config", "filter.trouble.required", "true")
    words = ["landed", "prune", "--undo"]
    assert subprocess.run(words, cwd=desk.path, start_new_session=True).returncode
    assert not tree.path.exists()
    desk.git("config", "--remove-section", "filter.trouble")
    assert not undo(desk.path).failed
    assert (contents(tree.path), desk.git("worktree", "list")) == before
    assert not list(desk.root.glob(".landed*")) and not tree.git("status", "-s")


@pytest.mark.parametrize("text", ["", "[]", '{"version": 1, "items": [{}]}', "\xff"])
def test_a_damaged_journal_is_named(desk, text):
    blob = run("git", "hash-object", "-w", "--stdin", cwd=desk.path, stdin=text).stdout
    desk.git("update-ref", "refs/landed/pruned/20260101-000000-0/journal", blob.strip())
    assert "journal is damaged" in desk.landed("prune", "--undo").stderr


def remote_branches(desk):
    return set(desk.forge.git("branch", "--format=%(refname:short)").split())


def test_only_a_remote_branch_that_had_commits_of_its_own_is_deleted(desk):
    desk.on("forwarded").commit({"quick.txt": "quick\n"})
    desk.on("main").git("merge", "-q", "forwarded")
    desk.git("branch", "follower", "HEAD")
    desk.on("merging").commit(message="trigger a deployment")
    desk.on("main").branch("squashed", "landed")
    desk.on("merging").git("merge", "-q", "main")
    desk.on("main").git("push", "-q", "origin", "--all")
    prune(desk.path, all_remote=True)
    assert remote_branches(desk) == {"main", "follower", "merging"}


def test_deployment_branches_and_those_to_keep_stay_on_both_sides(desk):
    desk.commit({"landed.toml": 'keep = ["demo/*"]\n'})
    kept = {"production", "Staging", "deploy/eu", "demo/acme"}
    for name in (*kept, "staging-fix"):
        desk.branch(name.replace("/", "+"), "landed")
        desk.git("branch", "-M", name.replace("/", "+"), name)
    desk.git("push", "-q", "--mirror")
    prune(desk.path, all_remote=True)
    assert set(desk.branches()) == remote_branches(desk) == {"main", *kept}


def test_all_remote_takes_what_only_the_remote_has_and_keeps_its_tip(desk):
    tip = desk.branch("merged", "landed")
    desk.branch("open", "pushed")
    fresh = desk.forge.clone(desk.root / "fresh", "--no-local", "--single-branch")
    found = plan(fresh.path, remote=True)
    assert not (found.items or found.unknown)
    assert names(prune(fresh.path, all_remote=True).items) == {"merged"}
    assert remote_branches(desk) == {"main", "open"}
    follow(str(undo(fresh.path).spared[0].remedies[0]))
    assert desk.forge.id("merged") == tip


def test_branches_are_deleted_only_from_the_repository_that_the_plan_names(desk):
    desk.branch("merged", "landed")
    fork = desk.forge.clone(desk.root / "fork.git", "--bare")
    found = plan(desk.path, remote=True)
    desk.git("remote", "set-url", "--push", "origin", fork.path)
    assert f"deleted from {fork.path}" in desk.landed("prune", "--remote").stdout
    assert "now leads to" in carry_out(found).failed[0].why
    assert fork.id("merged") == desk.forge.id("merged")


def test_a_worktree_stays_until_something_has_been_committed_in_it(desk):
    desk.branch("merged", "landed")
    desk.git("worktree", "add", "-q", "-b", "next", desk.root / "next", "merged")
    assert names(prune(desk.path).items) == {"merged"}


def test_only_the_ignored_files_that_the_plan_named_are_given_up(desk):
    (desk.path / ".git/info/exclude").write_text("*.log\n")
    desk.branch("merged", "landed")
    tree = desk.worktree("merged")
    tree.write({"old.log": "x"})
    assert "ignored old.log" in desk.landed("prune", "--ignored").stdout
    found = plan(desk.path, give_up_ignored=True)
    tree.write({"new.log": "x"})
    assert "new.log" in carry_out(found).failed[0].why


def test_the_plan_says_how_to_free_the_current_branch(desk):
    desk.branch("merged", "landed")
    desk.on("merged")
    follow(desk.landed("prune").stdout.partition("cure: ")[2].splitlines()[0])
    assert names(prune(desk.path).items) == {"merged"}


def test_a_remote_out_of_reach_prunes_nothing(desk):
    desk.branch("merged", "landed")
    shutil.rmtree(desk.forge.path)
    done = desk.landed("prune", "--yes")
    assert (done.returncode, "cannot be reached" in done.stdout) == (3, True)
    assert "merged" in desk.branches()


def test_kept_tips_expire_at_a_later_pruning(desk):
    kept = {}
    for days in (89, 91):
        run_name = journals.run_name(datetime.now(UTC) - timedelta(days))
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

    store(3)
    assert "a newer landed" in desk.landed("prune", "--undo").stderr
    store(1)
    assert names(undo(desk.path).items) == {"old"}
    assert desk.git("config", "branch.old.remote") == "origin"


def test_a_newer_note_in_an_archived_slot_is_refused(family):
    attic = family.path.parent / "attic"
    attic.mkdir()
    archived = family.path.rename(attic / "7")
    (archived / ".pruned").write_text('{"version": 2, "run": "20260101-000000-0"}')
    (refused,) = undo(family.root / "orchard").unknown
    assert "a newer landed" in refused.why
    assert archived.is_dir()


def test_a_slot_is_archived_only_once_it_has_closed(family):
    orchard = family.root / "orchard"
    found = plan(orchard)
    assert not (found.items or found.unknown)
    family.work("ledger")
    family.cover("billing,ledger")
    assert family.close("mode=sync")["ACTION"] == "complete"
    found = plan(orchard)
    assert not (found.items or found.unknown)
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


def test_a_name_that_is_not_utf_8_is_pruned_and_restored(desk):
    name = os.fsdecode(b"caf\xe9")
    tip = desk.branch(name, "landed")
    tree, settings = desk.worktree(name), desk.settings()
    assert len(prune(desk.path, remote=True).items) == 3
    follow(desk.landed("prune", "--undo").stdout.splitlines()[-1])
    assert (tree.id(), desk.forge.id(name), desk.settings()) == (tip, tip, settings)
