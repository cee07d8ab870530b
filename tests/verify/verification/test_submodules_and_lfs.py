"""Yes means that a fresh clone has all of the work."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from kit import BRANCH, Repository, Site, contents, first_command, follow, script

from landed.verify.verification.repo_checks import RepoChecks

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")


@pytest.fixture
def plain(family):
    return family.colleague()


def verify(repo, **options):
    return Site(repo.path).verify(**options)


def add_submodule(family, repo, name="lib", url=None):
    first = Repository.start(family.root / f"first-{name}")
    remote = first.clone(family.root / f"forge/{name}.git", "--bare")
    repo.git("submodule", "add", "-q", url or remote.path, name)
    return remote, Repository(repo.path / name)


def add_lfs_file(repo):
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.bin")
    repo.commit({"deep/model.bin": b"weights"})
    repo.git("push", "--no-verify")


@pytest.mark.parametrize("url", [None, "../lib.git"])
def test_a_submodule_commit_has_to_be_where_a_fresh_clone_asks(family, plain, url):
    remote, inside = add_submodule(family, plain, url=url)
    main = remote.id("main")
    inside.commit({"book.txt": "changed\n"})
    plain.commit()
    plain.git("push")
    plain.git("config", "submodule.lib.url", inside.path)  # no fresh clone's setting
    (failure,) = verify(plain).failures
    assert (failure.name, failure.status) == ("whole", "fail")
    follow(failure.cure)
    assert verify(plain).verified
    assert remote.id("main") == main
    fresh = family.remote["billing"].clone(family.root / "fresh", "--recursive")
    assert (fresh.path / "lib/book.txt").read_text() == "changed\n"

    shutil.rmtree(remote.path)
    assert verify(plain).exit_code == 3
    assert verify(plain, offline=True).verified


def test_so_does_that_of_a_submodules_submodule(family, plain):
    _, inside = add_submodule(family, plain)
    _, innermost = add_submodule(family, inside, "core")
    innermost.commit({"book.txt": "changed\n"})
    for repo in (inside, plain):
        repo.commit()
        repo.git("push")
    (failure,) = verify(plain).failures
    follow(failure.cure)
    assert verify(plain).verified


def test_a_nested_repository_committed_as_a_bare_pointer_fails(plain):
    Repository.start(plain.path / "nested")
    plain.commit()
    plain.git("push")
    assert ".gitmodules has no URL" in Site(plain.path).said("fail")


def test_only_my_own_pointers_count_and_only_while_the_tip_has_them(family, plain):
    mate = family.colleague()
    _, inside = add_submodule(family, mate)
    inside.commit({"book.txt": "never pushed\n"})
    mate.commit()
    mate.git("push")
    plain.git("pull")
    assert verify(plain).verified

    mate.git("pull")
    plain.commit({"later.txt": "later\n"})
    plain.git("push")
    mate.git("pull")  # a fast-forward, which hides where the mate's commits began
    assert [check.name for check in verify(mate).failures] == ["whole"]
    mate.git("rm", "-qf", "lib")
    mate.commit()
    mate.git("push")
    assert verify(mate).verified


def test_a_lagging_submodule_is_not_work(family, plain):
    mate = family.colleague()
    _, inside = add_submodule(family, mate)
    for number in range(2):
        bump = inside.commit({"book.txt": f"version {number}\n"})
        inside.git("push")
        mate.commit()
        mate.git("push")
        plain.git("pull", "--no-recurse-submodules")
        if number == 0:
            plain.git("submodule", "update", "--init")
    plain.write({"notes.txt": "notes\n"})
    plain.git("add", "-A")
    follow(first_command(verify(plain).failures[0]))
    assert (plain.id("HEAD:lib"), plain.read("notes.txt")) == (bump, "notes\n")
    (lag,) = [check for check in verify(plain).checks if check.name == "submodule"]
    follow(lag.cure)
    assert plain.git("status", "--porcelain") == ""


@needs_lfs
def test_an_lfs_object_has_to_be_on_the_remote(plain, tmp_path, monkeypatch):
    add_lfs_file(plain)
    before = contents(plain.path)
    (failure,) = verify(plain).failures
    assert (failure.status, contents(plain.path)) == ("fail", before)
    follow(failure.cure)
    assert verify(plain).verified

    plain.git("config", "--remove-section", "filter.lfs")
    (tmp_path / "bin").mkdir()
    for program in ("git", "sh"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "git-lfs is not installed" in Site(plain.path).said("unknown")


class LfsServer(BaseHTTPRequestHandler):
    """The batch API and its basic transfers. The server object holds `objects`."""

    def log_message(self, *_):
        pass

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def reply(self, content):
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.git-lfs+json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self):
        request = json.loads(self.body())
        operation, answers = request.get("operation"), []
        for wanted in request.get("objects", ()):
            href = f"http://{self.headers['Host']}/{wanted['oid']}"
            if operation == "upload" or wanted["oid"] in self.server.objects:
                answers.append({**wanted, "actions": {operation: {"href": href}}})
            else:
                answers.append({**wanted, "error": {"code": 404, "message": "absent"}})
        self.reply(json.dumps({"objects": answers}).encode())

    def do_PUT(self):
        self.server.objects[self.path[1:]] = self.body()
        self.reply(b"")

    def do_GET(self):
        self.reply(self.server.objects[self.path[1:]])


@needs_lfs
def test_an_lfs_server_that_the_repository_names_is_the_one_asked(plain, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), LfsServer) as server:
        server.objects = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/lfs"
        plain.write({".lfsconfig": f"[lfs]\nurl = {url}\n"})
        add_lfs_file(plain)
        (failure,) = verify(plain).failures
        assert failure.status == "fail"
        follow(failure.cure)
        assert list(server.objects.values()) == [b"weights"]
        assert verify(plain).verified
        server.shutdown()
    assert verify(plain).exit_code == 3


def test_text_that_only_looks_like_a_pointer_is_not_one(plain):
    pointer = (
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    )
    plain.commit({".gitattributes": "*.bin filter=lfs\n", "sample.txt": pointer})
    plain.git("push")
    assert verify(plain).verified


def test_ordinary_work_starts_no_process_to_be_found_whole(
    family, tmp_path, monkeypatch
):
    family.move_main(files={".gitattributes": "*.bin filter=lfs\n", ".gitmodules": ""})
    family.clone["billing"].git("pull", "local", "main")
    family.work()
    family.squash_by_hand()
    log = tmp_path / "calls"
    script(tmp_path / "bin/git", f'echo "$1" >> {log}; exec {shutil.which("git")} "$@"')
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)

    def processes():
        log.write_text("")
        assert family.verify().verified
        return sorted(log.read_text().split())

    processes()  # git is asked for its version only once
    with_the_check = processes()
    monkeypatch.setattr(RepoChecks, "_fresh_clone_checks", lambda *_: ())
    assert processes() == with_the_check


class TestNothingUnseen:
    @pytest.fixture
    def clone(self, family):
        family.work()
        family.squash_by_hand()
        return family.clone["billing"]

    def held_by(self, family):
        report = family.verify()
        assert report.verified
        return [check for check in report.checks if check.holds_archive]

    def test_another_worktree(self, family, clone, tmp_path):
        clone.git("worktree", "add", "--detach", tmp_path / "aside", "main")
        assert not self.held_by(family)
        Repository(tmp_path / "aside").write({"late.txt": "late\n"})
        for said in ("uncommitted", "on no branch", "another branch"):
            (check,) = self.held_by(family)
            assert said in check.detail
            follow(first_command(check))
        assert not self.held_by(family)

    def test_commits_left_on_a_detached_head(self, family, clone):
        clone.git("switch", "--detach")
        left = clone.commit({"late.txt": "late\n"})
        clone.on(BRANCH)
        (check,) = self.held_by(family)
        follow(check.cure)
        assert clone.git("branch", "--contains", left)

    def test_commits_that_only_jj_keeps(self, family, clone):
        clone.on("scratch").commit({"late.txt": "late\n"})
        clone.git("update-ref", f"refs/jj/keep/{clone.id()}", "HEAD")
        clone.on(BRANCH).git("branch", "-D", "scratch")
        clone.write({".jj/.gitignore": "/*\n"})
        assert [check.name for check in self.held_by(family)] == ["jj"]

    def test_an_ignored_document(self, family, clone):
        family.configure('[promote]\nspecs = "docs"\n')
        notes = family.add_workspace()
        notes.write({"specs/.gitignore": "*\n", "specs/draft.md": "a draft\n"})
        (check,) = self.held_by(family)
        assert "specs/draft.md" in check.detail


@needs_lfs
def test_a_slot_that_knows_only_its_original_rebases_over_new_lfs_files(family, plain):
    clone = family.clone["billing"]
    clone.git("lfs", "install", "--skip-repo")
    clone.git("remote", "remove", "origin")
    family.work()
    add_lfs_file(plain)
    plain.git("lfs", "push", "--all", "origin")
    assert family.finish()["ACTION"] == "complete"
    assert (clone.path / "deep/model.bin").read_bytes() == b"weights"
