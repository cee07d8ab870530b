"""Running a close in a child process, and killing that at a chosen moment.

A moment comes just after anything that can write: a program other than a git command
that only reads, or a file that the close replaces or moves. Until the next of those,
the close only reads, so a kill there would leave the same state.
"""

import itertools
import os
import signal
import tempfile
import traceback
from pathlib import Path

from landed.orchestrator.close.loop import close
from landed.orchestrator.state import files
from landed.verify.git import run

# Anything not listed counts as a write.
READS = {
    "cat-file",
    "check-attr",
    "for-each-ref",
    "log",
    "ls-files",
    "ls-remote",
    "ls-tree",
    "merge-base",
    "rev-list",
    "rev-parse",
    "status",
    "version",
}
READS_WITH = {"config": "--list", "remote": "get-url", "worktree": "list"}


def can_write(argv, env, scratch):
    if Path(env.get("GIT_DIR", "")).is_relative_to(scratch):
        return False  # the scratch repository is thrown away
    program, verb, *rest = [*(w for w in argv if w != "--literal-pathspecs"), ""]
    return program != "git" or not (verb in READS or READS_WITH.get(verb) in rest)


def make_mortal(fatal, scratch, count):
    """The file `count` has the number of moments so far."""
    moments = itertools.count(1)

    def mortal(function, applies=lambda *_: True):
        def wrapped(*args, **keys):
            result = function(*args, **keys)
            if applies(*args):
                count.write_text(str(moment := next(moments)))
                if moment == fatal:
                    os.kill(os.getpid(), signal.SIGKILL)
            return result

        return wrapped

    def writes(argv, _, env, *rest):
        return can_write(argv, env, scratch)

    run.run_limited = mortal(run.run_limited, writes)
    run.run_unlimited = mortal(run.run_unlimited, writes)
    run.run_with_hooks = mortal(run.run_with_hooks, writes)
    files.replace = mortal(files.replace)
    os.rename = mortal(os.rename)


def close_and_die(path, words, fatal, scratch):
    """Returns how many moments there were if the close outlived them, else None.

    It forks, as starting Python anew would cost more than the close.
    """
    count = scratch / "moments"
    count.unlink(missing_ok=True)
    if not (child := os.fork()):
        try:
            tempfile.tempdir = str(scratch)
            make_mortal(fatal, scratch, count)
            close([str(path), *words])
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    _, status = os.waitpid(child, 0)
    return None if os.WIFSIGNALED(status) else int(count.read_text())
