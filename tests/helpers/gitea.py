"""A real forge on loopback, for `make test-forge`. It asks no other host."""

import base64
import getpass
import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from kit import Repository, run

OWNER, GUEST = "owner", "guest"
_PASSWORD = "only-for-this-test"
_PATIENCE = 120  # seconds
_SETTINGS = """\
WORK_PATH = {folder}
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, port):
        self._host = f"127.0.0.1:{port}"
        self._numbers = count()

    def api(self, verb, path, user=OWNER, **fields):
        login = base64.b64encode(f"{user}:{_PASSWORD}".encode()).decode()
        request = Request(
            f"http://{self._host}/api/v1/{path}",
            json.dumps(fields).encode() if fields else None,
            {"Authorization": f"Basic {login}", "Content-Type": "application/json"},
            method=verb,
        )
        with build_opener(ProxyHandler({})).open(request, timeout=_PATIENCE) as answer:
            return json.loads(answer.read() or "null")

    def url(self, path, user=OWNER):
        return f"http://{user}:{_PASSWORD}@{self._host}/{path}.git"

    def project(self, folder):
        """A new repository of the owner's, whose main has one commit."""
        name = f"project{next(self._numbers)}"
        self.api("POST", "user/repos", name=name, default_branch="main")
        first = Repository.start(folder / name)
        first.git("push", "-q", self.url(f"{OWNER}/{name}"), "main")
        project = Project(self, f"{OWNER}/{name}", folder)
        until(lambda: project.api("GET", "branches/main"))
        return project


class Project:
    def __init__(self, gitea, path, folder):
        self.gitea, self.path, self._folder = gitea, path, folder

    def api(self, verb, path, user=OWNER, **fields):
        return self.gitea.api(
            verb, f"repos/{self.path}/{path}".rstrip("/"), user, **fields
        )

    def clone(self, name, user=OWNER):
        done = run("git", "clone", self.gitea.url(self.path, user), self._folder / name)
        assert done.returncode == 0, done.stderr
        return Repository(self._folder / name)

    def fork(self):
        """The URL of the guest's."""
        made = self.api("POST", "forks", GUEST, name=self.path.partition("/")[2])
        return self.gitea.url(made["full_name"], GUEST)

    def protect(self, branch="main"):
        self.api("POST", "branch_protections", rule_name=branch, enable_push=False)

    def request(self, head, user=OWNER):
        fields = {"head": head, "base": "main", "title": f"Take {head}"}
        return until(lambda: self.api("POST", "pulls", user, **fields))["number"]

    def merge(self, number, style="squash"):
        fields = {"Do": style, "delete_branch_after_merge": True}
        until(lambda: self.api("POST", f"pulls/{number}/merge", **fields))


def until(call):
    """Gitea takes in a push, and tries a request's merge, in its own time."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return call()
        except OSError as error:
            if time.monotonic() > deadline:
                said = error.read() if isinstance(error, HTTPError) else error
                raise AssertionError(said) from error
            time.sleep(0.2)


@contextmanager
def running(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = _SETTINGS.format(folder=folder, port=port, user=getpass.getuser())
    (folder / "app.ini").write_text(settings)
    program = ["gitea", "--config", folder / "app.ini"]
    own = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": str(folder)}}
    subprocess.run([*program, "migrate"], check=True, **own)
    for user in (OWNER, GUEST):
        login = (f"--username={user}", f"--password={_PASSWORD}")
        rest = (f"--email={user}@example.invalid", "--must-change-password=false")
        subprocess.run(
            [*program, "admin", "user", "create", *login, *rest], check=True, **own
        )
    with subprocess.Popen([*program, "web"], **own) as server:
        try:
            gitea = Gitea(port)
            until(lambda: gitea.api("GET", "version"))
            yield gitea
        finally:
            server.terminate()
