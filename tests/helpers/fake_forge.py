"""A stand-in for a forge's API, on loopback, for the real `gh` to talk to.

`gh` speaks plain HTTP to the host github.localhost. With this server as its proxy for
every host, it can reach nothing else.
"""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

HOST = "github.localhost"


class Refusal(Exception):
    pass


class FakeForge(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []  # the pull requests, each as it was asked for
        self.issues = {}  # "owner/name#number" -> its state
        self.states = {}  # of the requests that are not open, by number
        self.ways_to_merge = {"SQUASH", "MERGE", "REBASE"}
        self.to_merge = {}  # each request that is to merge when it is green, and how
        self.merge_state = "BLOCKED"  # by checks that are still running
        self.is_down = False
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def environment(self):
        proxy = f"http://127.0.0.1:{self.server_port}"
        names = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
        return {
            **dict.fromkeys(names, proxy),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), ""),
            "GH_TOKEN": "none",
            "GH_TELEMETRY": "0",
            # Each of these would break a caller that left it in force.
            "GH_HOST": "elsewhere.invalid",
            "CLICOLOR_FORCE": "1",
        }

    def answer(self, query, given):
        if "createPullRequest" in query:
            self.requests.append(given["input"])
            made = self._request(len(self.requests))
            return {"createPullRequest": {"pullRequest": made}}
        if "enablePullRequestAutoMerge" in query:
            way = given["input"]["mergeMethod"]
            if way not in self.ways_to_merge:
                raise Refusal(f"Merge method {way.lower()} is not allowed here")
            self.to_merge[int(given["input"]["pullRequestId"])] = way
            return {"enablePullRequestAutoMerge": {"clientMutationId": ""}}
        if "closeIssue" in query:
            self.issues[given["input"]["issueId"]] = "CLOSED"
            return {"closeIssue": {"issue": {"id": given["input"]["issueId"]}}}
        if "addComment" in query:
            return {"addComment": {"commentEdge": {"node": {"url": "comment"}}}}
        if "__type(" in query:
            return {}
        path = f"{given['owner']}/{given.get('repo') or given['name']}"
        return {"repository": self._repository(path, query, given)}

    def _repository(self, path, query, given):
        if "pullRequests(" in query:
            head = given.get("headBranch") or given.get("headRefName")
            every = map(self._request, range(1, len(self.requests) + 1))
            nodes = [each for each in every if each["headRefName"] == head]
            return {"pullRequests": {"totalCount": len(nodes), "nodes": nodes}}
        if "pullRequest(" in query:
            return {"pullRequest": self._request(given["pr_number"])}
        if "issueOrPullRequest" in query:
            name, number = f"{path}#{given['number']}", given["number"]
            url = f"http://{HOST}/{path}/issues/{number}"
            issue = {"id": name, "number": number, "url": url, "__typename": "Issue"}
            issue["state"] = self.issues[name]
            return {"hasIssuesEnabled": True, "issue": issue}
        owner, name = path.split("/")
        return {
            "id": path,
            "name": name,
            "owner": {"login": owner},
            "defaultBranchRef": {"name": "main"},
            "viewerPermission": "WRITE",
        }

    def _request(self, number):
        asked = self.requests[number - 1]
        owner, _, branch = asked["headRefName"].rpartition(":")
        path = asked["repositoryId"]
        return {
            "id": str(number),
            "url": f"http://{HOST}/{path}/pull/{number}",
            "number": number,
            "state": self.states.get(number, "OPEN"),
            "mergeStateStatus": self.merge_state,
            "baseRefName": asked["baseRefName"],
            "headRefName": branch,
            "headRepositoryOwner": {"login": owner or path.split("/")[0]},
        }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.is_down or self.headers["Host"] != f"api.{HOST}":
            return self.send_error(503)
        try:
            said = {"data": self.server.answer(asked["query"], asked.get("variables"))}
        except Refusal as refusal:
            said = {"errors": [{"message": str(refusal)}]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        return self.wfile.write(json.dumps(said).encode())

    def log_message(self, *_):
        pass
