"""Running another program to its end."""

import os
import select
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from landed.verify.support import process
from landed.verify.support.errors import TimedOut

Completed = subprocess.CompletedProcess[bytes]

_CHUNK = 1 << 20  # bytes; no pipe holds more, so one read empties it


def run_unlimited(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: bytes
) -> Completed:
    """Run a program with no time limit, and return its exit status and its output."""
    pipe = subprocess.PIPE
    child = subprocess.Popen(
        argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe
    )
    with child, _supervise(child.pid):
        out, err = child.communicate(stdin)
    return Completed(argv, child.returncode, out, err)


def run_with_hooks(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: bytes
) -> Completed:
    """Run a git command that may run the user's hooks, and wait only for git.

    Hooks write to git's standard error. That goes to a file, because a job that a hook
    leaves in the background would hold a pipe open.
    """
    from tempfile import TemporaryFile

    pipe = subprocess.PIPE
    with TemporaryFile() as errors:
        child = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=errors
        )
        with child, _supervise(child.pid):
            output, _ = child.communicate(stdin)
        errors.seek(0)
        return Completed(argv, child.returncode, output, errors.read())


def run_streaming(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    seconds: float,
    write: Callable[[bytes], None],
    on_start: Callable[[int], None],
) -> int:
    """Run a command, pass its output to `write` as it comes, and return its status.

    `on_start` is given the process id. After `seconds`, the command and its children
    are killed, and `TimedOut` is raised. A job that it leaves in the background is not
    waited for.
    """
    child = subprocess.Popen(
        argv,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert child.stdout
    with child, _supervise(-child.pid):
        on_start(child.pid)
        with _copy_output(child.stdout.fileno(), write):
            in_time = _wait_or_kill(child, seconds)
    if not in_time:
        raise TimedOut(f"{' '.join(argv[:2])} timed out after {seconds:g} s")
    return child.returncode


@contextmanager
def _copy_output(pipe: int, write: Callable[[bytes], None]) -> Iterator[None]:
    """Pass to `write` all that is written to the pipe until the block ends.

    Later output is read and dropped, so that a server which one command has started for
    the next can go on printing.
    """
    output = os.dup(pipe)
    has_ended, ending = os.pipe()
    is_copied = threading.Event()

    def copy() -> None:
        """Pass output on until it or the block ends, and then drop the rest."""
        try:
            while True:
                ready, _, _ = select.select([output, has_ended], [], [])
                chunk = os.read(output, _CHUNK) if output in ready else b""
                write(chunk)
                if not chunk or has_ended in ready:
                    break
        finally:
            is_copied.set()
            os.close(has_ended)
        with open(output, "rb", buffering=0) as rest:
            while rest.read(_CHUNK):
                pass

    threading.Thread(target=copy, daemon=True).start()
    try:
        yield
    finally:
        os.close(ending)
        is_copied.wait()


def run_limited(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: bytes, seconds: float
) -> Completed:
    """Run a program, and return its exit status and its output, or raise TimedOut.

    It has no terminal to prompt on, and if time runs out its children die with it.

    Its output goes to files. A daemon that it leaves behind, such as a build server or
    ssh's control master, would hold a pipe open long after it has ended.
    """
    from tempfile import TemporaryFile

    with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        child = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=given,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        with child, _supervise(-child.pid):
            in_time = _wait_or_kill(child, seconds)
        if not in_time:
            raise TimedOut(f"{' '.join(argv[:2])} timed out after {seconds:g} s")
        out.seek(0)
        err.seek(0)
        return Completed(argv, child.returncode, out.read(), err.read())


def _wait_or_kill(child: "subprocess.Popen[bytes]", seconds: float) -> bool:
    """Wait for a child, and return whether it ended in time. If not, kill its group.

    Popen's own timeout polls, and so notices the end late.
    """
    late = threading.Event()

    def give_up() -> None:
        """Note that time has run out, and kill the child's process group."""
        late.set()
        process.stop(-child.pid)

    alarm = threading.Timer(seconds, give_up)
    alarm.daemon = True
    alarm.start()
    try:
        child.wait()
    finally:
        alarm.cancel()
    return not late.is_set()


@contextmanager
def _supervise(child: int) -> Iterator[None]:
    """Stop a child process or group if the block raises, or if a signal stops us."""
    process.adopt(child)
    try:
        yield
    except BaseException:
        process.stop(child)
        raise
    finally:
        process.release(child)
