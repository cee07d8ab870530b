"""The surroundings that real users run us in, and what we leave behind in them."""

import os
import signal
import subprocess
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from kit import Repository, Site, run, script, step

from landed.verify.support.remedy import Remedy, local


@pytest.mark.parametrize(
    "word", ["a\xa0b", "it's $HOME", "x\ny\n\n", "\udce9%s\\n", "-"]
)
def test_any_word_comes_back_from_the_shell_as_it_was(word):
    line = str(local("show it", ("printf", "%s", word)))
    assert line.isprintable()
    assert run("sh", "-c", line).stdout == word


def test_advice_that_quotes_a_name_does_nothing_when_it_is_run(tmp_path):
    run("sh", "-c", str(Remedy("look at x; touch made\ntouch made")), cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_step_that_leaves_a_daemon_has_passed(family, tmp_path):
    family.work()
    daemon = script(tmp_path / "daemon", f"sleep 60 & echo $! > {tmp_path}/pid")
    family.configure(step("serve", daemon, required=True, timeout=30))
    assert family.close()["ACTION"] == "complete"
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)  # so it was alive


def test_credentials_from_askpass_and_from_git_c_are_used(
    family, tmp_path, monkeypatch
):
    class Guarded(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            if self.headers["Authorization"] == "Basic bWU6bWU=":
                self.directory = str(family.root / "forge")
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    family.move_remote()
    family.remote["billing"].git("update-server-info")
    with ThreadingHTTPServer(("127.0.0.1", 0), Guarded) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/billing.git"
        family.original["billing"].git("remote", "set-url", "origin", url)
        assert family.verify().exit_code == 3
        askpass = script(tmp_path / "askpass", "echo me")
        assert run("landed", "verify", family.path, GIT_ASKPASS=askpass).returncode == 0
        header = "http.extraHeader=Authorization: Basic bWU6bWU="
        alias = f"alias.v=!landed verify {family.path}"
        assert run("git", "-c", header, "-c", alias, "v").returncode == 0
        server.shutdown()


def test_bare_repositories_are_read_when_git_wants_them_named(family):
    remote = family.remote["billing"]
    remote.git("branch", "work", "main")
    Repository(family.root).git("config", "--global", "safe.bareRepository", "explicit")
    assert remote.check().ok


def is_running(pid):
    return run("ps", "-o", "stat=", "-p", str(pid)).stdout.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("command", [["landed", "verify"], ["verify_slot_close"]])
def test_a_signal_leaves_no_child_and_no_scratch(family, tmp_path, command, number):
    family.cover("")
    pids, scratch = tmp_path / "pids", tmp_path / "scratch"
    scratch.mkdir()
    pids.touch()
    silent = script(tmp_path / "silent", f"echo $$ >> {pids}; exec sleep 600")
    for original in family.original.values():
        original.git("config", "remote.origin.uploadpack", silent)
    with subprocess.Popen(
        [*command, family.path],
        env={**os.environ, "TMPDIR": str(scratch), "LANDED_TIMEOUT": "100"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        while len(pids.read_text().split()) < 2 and child.poll() is None:
            time.sleep(0.02)
        assert list(scratch.iterdir())
        child.send_signal(number)
        assert (child.communicate()[0], child.returncode) == (b"", 128 + number)
    assert not any(map(is_running, pids.read_text().split()))
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("command", [["landed", "verify"], ["verify_slot_close"]])
def test_a_closed_pipe_is_no_traceback_and_no_yes(family, command):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*command, family.path], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode != 0, done.stderr) == (True, b"")


def test_a_slots_folder_that_is_a_link_keeps_the_familys_config(family, tmp_path):
    orchard = family.root / "orchard"
    (family.path / "landed.toml").unlink()
    (orchard / "landed.toml").write_text('base = "nowhere"\n')
    (orchard / "slots").rename(tmp_path / "big-disk")
    (orchard / "slots").symlink_to(tmp_path / "big-disk")
    assert "nowhere" in Site(tmp_path / "big-disk/7").said("unknown")
