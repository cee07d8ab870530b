"""Answering one call of a git hook."""

import os
import sys
from pathlib import Path

from landed.hooks.push import chain, updates
from landed.hooks.push.result import HookResult
from landed.hooks.push.updates import Push, Update
from landed.verify.git.repo import Repo
from landed.verify.support.errors import LandedError


def respond(hook: str, args: list[str], then: str) -> int:
    """Judge the push, run the hook `then` if it passes, and return the exit code.

    `then` is empty unless our shim has taken another hook's place.
    """
    reads_input = hook != "pre-commit"
    stdin = sys.stdin.buffer.read(updates.INPUT_LIMIT + 1) if reads_input else b""
    next_hook = Path(then)
    if chain.is_shim(next_hook) and chain.would_run(next_hook):
        return chain.run(next_hook, args, stdin)  # so that it is judged only once

    result, status = HookResult(), 1
    with result.refusing_on_error():
        repo = _open_current_repository()
        _parse_and_judge(repo, hook, args, stdin, result)
        if not result.refusals:
            status = chain.run(next_hook, args, stdin)
        is_pre_push_shim = hook == "pre-push" and then
        if not status and is_pre_push_shim and chain.must_upload_lfs(repo, next_hook):
            from landed.verify.remote.lfs import upload_for_hook

            status = upload_for_hook(args, stdin)
    # A server's hook always writes to a pipe, though whoever pushes reads it.
    result.report(is_for_a_person=hook == "pre-receive" or sys.stderr.isatty())
    return 1 if result.refusals else status


def _open_current_repository() -> Repo:
    """Return the repository for which git runs the hook, be it bare or not."""
    if os.path.lexists(".git"):
        return Repo(Path.cwd())
    return Repo(Path(os.environ.get("GIT_DIR", ".")).resolve())


def _parse_and_judge(
    repo: Repo, hook: str, args: list[str], stdin: bytes, result: HookResult
) -> None:
    """Read the push from the hook's input, and add what the rules say to `result`."""
    if hook == "pre-receive":
        if changes := updates.parse(hook, stdin):
            from landed.hooks.push import pre_receive

            pre_receive.judge_push(repo, changes, result)
        return
    if hook == "pre-commit":
        push = _read_push_from_pre_commit(repo)
    elif changes := updates.parse(hook, stdin):
        push = Push(repo, args[0], args[-1], changes)
    else:
        return
    from landed.hooks.push import pre_push

    pre_push.judge_push(push, result)


def _read_push_from_pre_commit(repo: Repo) -> Push:
    """Return the push that the pre-commit tool describes in `PRE_COMMIT_*` variables.

    It passes one ref. Its "from" need not be the remote's tip, so the remote is asked.
    """
    from landed.verify.remote.remote import Remote

    def variable(name: str) -> str:
        """Return the value of `PRE_COMMIT_<name>`, or "" if it is not set."""
        return os.environ.get(f"PRE_COMMIT_{name}", "")

    remote, source = variable("REMOTE_NAME"), variable("LOCAL_BRANCH")
    url, ref = variable("REMOTE_URL") or remote, variable("REMOTE_BRANCH")
    new = repo.resolve(variable("TO_REF") or source)
    if not (remote and ref and new):
        advice = "run this hook at the pre-push stage only"
        raise LandedError("pre-commit named no push", advice)
    update = Update(ref, None, new, source)
    old = Remote(repo, url).branches().get(update.branch or "")
    return Push(repo, remote, url, [update._replace(old=old)])
