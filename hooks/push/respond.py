"""Answering one call of a git hook."""

import os
import sys
from pathlib import Path

from landed.hooks.push import chain, lfs, updates
from landed.hooks.push.outcome import HookResult
from landed.hooks.push.updates import Push, Update
from landed.verify.git.repo import Repo
from landed.verify.support.errors import LandedError


def respond(hook: str, args: list[str], then: str) -> int:
    """Judge the push and, if it may go ahead, hand it on to the hook `then`."""
    reads_input = hook != "pre-commit"
    stdin = sys.stdin.buffer.read(updates.INPUT_LIMIT + 1) if reads_input else b""
    next_hook = Path(then)
    if chain.is_shim(next_hook) and chain.would_run(next_hook):
        return chain.run(next_hook, args, stdin)  # so that it is judged only once

    outcome, status = HookResult(), 1
    with outcome.refusing_on_error():
        repo = _hooked_repository()
        _judge(repo, hook, args, stdin, outcome)
        if not outcome.refusals:
            status = chain.run(next_hook, args, stdin)
        has_the_hooks_place = hook == "pre-push" and then
        if not status and has_the_hooks_place and lfs.is_left_to_us(repo, next_hook):
            from landed.verify.remote.lfs import upload_for_hook

            status = upload_for_hook(args, stdin)
    outcome.report()
    return 1 if outcome.refusals else status


def _hooked_repository() -> Repo:
    if os.path.lexists(".git"):
        return Repo(Path.cwd())
    return Repo(Path(os.environ.get("GIT_DIR", ".")).resolve())


def _judge(
    repo: Repo, hook: str, args: list[str], stdin: bytes, outcome: HookResult
) -> None:
    if hook == "pre-commit":
        args, changes = _from_pre_commit(repo)
    else:
        changes = updates.parse(hook, stdin)
    if not changes:
        return
    if hook == "pre-receive":
        from landed.hooks.push import pre_receive

        pre_receive.judge(repo, changes, outcome)
    else:
        from landed.hooks.push import pre_push

        pre_push.judge(Push(repo, args[0], args[-1], changes), outcome)


def _from_pre_commit(repo: Repo) -> tuple[list[str], list[Update]]:
    """It passes one ref, in variables. Its "from" need not be the remote's tip."""
    from landed.verify.remote.remote import Remote

    def variable(name: str) -> str:
        return os.environ.get(f"PRE_COMMIT_{name}", "")

    remote, source = variable("REMOTE_NAME"), variable("LOCAL_BRANCH")
    url, ref = variable("REMOTE_URL") or remote, variable("REMOTE_BRANCH")
    new = repo.resolve(variable("TO_REF") or source)
    if not (remote and ref and new):
        advice = "run this hook at the pre-push stage only"
        raise LandedError("pre-commit named no push", advice)
    update = Update(ref, None, new, source)
    old = Remote(repo, url).branches().get(update.branch or "")
    return [remote, url], [update._replace(old=old)]
