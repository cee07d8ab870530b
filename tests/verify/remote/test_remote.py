"""What git and the forges really do. No test reaches past this machine."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from forge import Forge
from kit import Repository, page, run, script

from landed.verify.git.repo import Repo
from landed.verify.remote import forges, pushing, submodules, urls
from landed.verify.remote.pushing import Refusal
from landed.verify.remote.remote import Remote
from landed.verify.support.errors import LandedError


@pytest.fixture
def forge(tmp_path):
    return Forge(tmp_path)


def state(forge, branch="work"):
    rows = forge.ask("audit")["branches"]
    return next(row["state"] for row in rows if row["branch"] == branch)


def test_two_urls_are_one_repository_only_if_a_forge_spells_it_both_ways(repo):
    azure = "https://dev.azure.invalid/acme/shop/_git/app"
    same = [
        ("https://forge.invalid/Acme/app/", "git@forge.invalid:acme/app.git"),
        (azure, "git@ssh.dev.azure.invalid:v3/acme/shop/app"),
        ("https://review.invalid/a/app", "ssh://me@review.invalid:29418/app"),
        ("https://git.acme.invalid/a/app", "git@ssh.acme.invalid:a/app"),
        ("https://mirror.acme.invalid/a/app", "https://git.acme.invalid/a/app"),
    ]
    different = [
        (azure, azure.replace("shop", "sandbox")),
        ("git@forge.invalid:acme/api/app", "git@forge.invalid:sandbox/api/app"),
        ("https://forge.invalid/a/app", "ssh://forge.invalid/app"),
        ("https://one.invalid/acme/app", "https://other.invalid/acme/app"),
        ("https://one.co.invalid/acme/app", "https://other.co.invalid/acme/app"),
        ("https://192.0.2.1/acme/app", "https://forge/acme/app"),
        ("https://ssh.one.invalid/acme/app", "https://other.invalid/acme/app"),
    ]
    pairs = same + different
    assert [p for p in pairs if urls.is_same_repository(Repo(repo.path), *p)] == same


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ("TF402455: Pushes to this branch are not permitted", Refusal.PROTECTED),
        ("prohibited by Gerrit: not permitted: update", Refusal.PROTECTED),
        ("Push cannot contain secrets" + "\nmore" * 20, Refusal.SECRET),
    ],
)
def test_a_refusal_is_quoted_from_its_beginning_and_understood(forge, said, reason):
    script(forge.remote.path / "hooks/pre-receive", f"echo '{said}' >&2; exit 1")
    tip = forge.me.commit({"fees.txt": "fees\n"})
    with pytest.raises(pushing.PushRefused, match=said[:20]) as refused:
        pushing.push(Remote(Repo(forge.me.path), "origin"), tip, "refs/heads/main")
    assert refused.value.reason is reason


def test_an_azure_work_item_is_not_the_pull_request():
    assert forges.pull_requests_in_message(
        "Merged PR 12: Fees", "Related work items: #4"
    ) == [12]


@pytest.mark.parametrize("row", [row for row in forges.FORGES if row.pull_request_ref])
def test_a_row_of_the_table_is_enough_for_a_ref_and_its_copies_to_be_known(row):
    ref = row.pull_request_ref.format(12)
    assert ref in forges.pull_request_refs(12) and forges.is_pull_request_ref(ref)
    assert ref.split("/")[1] in forges.PULL_REQUEST_FOLDERS
    copy = ref.replace("refs/", "refs/remotes/origin/")
    assert forges.pull_request_number(copy) == 12
    assert not forges.is_pull_request_ref(copy)


@pytest.mark.parametrize("place", ["push URL", "bare URL", "refs/for"])
def test_work_is_pushed_wherever_it_was_pushed_to(forge, place):
    me, fork = forge.me, forge.remote.clone(forge.root / "fork.git", "--bare")
    me.on("work").commit({"fees.txt": "fees\n"})
    assert state(forge) == "only_here"
    if place == "push URL":
        me.git("remote", "set-url", "--push", "origin", fork.path)
        me.git("push", "-q", "origin", "work")
        me.git("fetch", "-q", "--prune")
    elif place == "bare URL":
        me.git("push", "-q", "-u", fork.path.as_uri(), "work")
    else:
        me.git("push", "-q", "origin", "work:refs/for/main")
    assert state(forge) == "pushed"


def test_with_a_known_base_the_server_lists_no_pull_request_ref(forge):
    forge.mate_pushes({"landed.toml": 'base = "main"\n'})
    forge.me.git("pull", "-q")
    forge.remote.git("update-ref", "refs/pull/300/head", "main")
    trace = forge.root / "packets"
    done = run("landed", "audit", forge.me.path, GIT_TRACE_PACKET=str(trace))
    assert done.returncode == 0
    assert "refs/heads/main" in trace.read_text()
    assert "refs/pull/300" not in trace.read_text()


def test_a_repositorys_own_header_goes_to_no_host_but_its_remotes(repo):
    seen = []

    class Host(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers.get("X-Token"))
            self.send_error(404)

    def headers_sent():
        seen.clear()
        with pytest.raises(LandedError, match="cannot be reached"):
            submodules.can_fetch(Repo(repo.path), f"{host}/lib.git", "1" * 40)
        return set(seen)

    with HTTPServer(("127.0.0.1", 0), Host) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"http://127.0.0.1:{server.server_port}"
        repo.git("config", "http.extraHeader", "X-Token: the parent's")
        try:
            assert headers_sent() == {None}
            repo.git("remote", "add", "origin", f"{host}/app.git")
            assert headers_sent() == {"the parent's"}
        finally:
            server.shutdown()


def test_a_folder_is_out_of_reach_of_those_who_clone_from_a_server():
    assert submodules.is_out_of_reach("/src/lib", "git@forge.invalid:acme/app")
    assert not submodules.is_out_of_reach("/src/lib", "/srv/app.git")


def test_a_shallow_clone_is_deepened_over_protocol_0_after_its_branch_moved(forge):
    forge.offer({"fees.txt": "fees\n"})
    forge.offer({"tax.txt": "tax\n"})
    forge.mate_pushes({"news.txt": "news\n"})
    forge.mate.squash("origin/work")
    forge.mate.git("push", "-q")
    ci, url = Repository(forge.root / "ci"), forge.remote.path.as_uri()
    forge.me.git("clone", "-q", "--depth=1", "-b", "work", url, ci.path)
    ci.git("config", "protocol.version", "0")
    forge.offer({"later.txt": "later\n"})
    assert ci.check("HEAD").verdict == "landed"


def test_a_proof_needs_no_certificates(work):
    work.commit({"book.txt": page({6: "theirs"})})
    work.commit({"book.txt": page({5: "ours", 6: "theirs"}), "fees.txt": "fees\n"})
    nowhere = dict.fromkeys(["SSL_CERT_FILE", "SSL_CERT_DIR"], "/nonexistent")
    assert run("landed", "check", "work", cwd=work.path, **nowhere).returncode == 0


def test_windows_is_told_in_one_line_to_use_wsl():
    program = (
        "import sys; from landed.cli.main import main; sys.platform = 'win32'; main()"
    )
    done = run(sys.executable, "-c", program)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)
    assert "WSL" in done.stderr
