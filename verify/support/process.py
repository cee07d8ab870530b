"""Being one of our commands, and ending cleanly. The library does none of this."""

import atexit
import contextlib
import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

_children: set[int] = set()  # as `os.kill` takes them: a group's id is negative
_received: list[int] = []
_is_our_command = False


class Interrupted(BaseException):
    """Not an Exception, so that no boundary turns it into a verdict."""


def spare_the_collector() -> None:
    """Imports and long histories make millions of small objects and hardly any cycles.

    Searching them for cycles, along the way and again at exit, is a tenth of a short
    run.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def run_as_command(main: Callable[[], object]) -> None:
    """Run main, so that a signal or a closed pipe leaves no child, file or trace."""
    if os.name == "nt" or sys.platform == "win32":
        print("landed: Windows is not supported: run landed in WSL", file=sys.stderr)
        sys.exit(3)
    global _is_our_command
    _is_our_command = True
    spare_the_collector()
    for number in _stopping_signals():
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    try:
        try:
            main()
        finally:
            sys.stdout.flush()
    except Interrupted:
        sys.exit(128 + _received[0])
    except BrokenPipeError:
        # Or Python would try the pipe once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)


def is_our_command() -> bool:
    return _is_our_command


def _stopping_signals() -> list[signal.Signals]:
    """Not a constant, as Windows has to get as far as being told that it lacks some."""
    return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def _interrupt(number: int, _frame: object) -> NoReturn:
    _received.append(number)
    for each in _stopping_signals():  # a second one must not cut the tidying short
        signal.signal(each, lambda *_: None)
    for child in list(_children):
        stop(child)
    raise Interrupted


def stop(child: int) -> None:
    """Git removes its lock files on SIGTERM. A whole group may not be so obliging."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(child, signal.SIGKILL if child < 0 else signal.SIGTERM)


def is_alive(pid: int) -> bool:
    """Return whether a process has this id, be it another user's."""
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True


def adopt(child: int) -> None:
    """Have a signal to us stop this process or group. It is how threads hear of one."""
    _children.add(child)
    if _received:
        stop(child)


def forget_children() -> None:
    """For a fork, whose parent's children are not its own."""
    _children.clear()


def release(child: int) -> None:
    _children.discard(child)
    if _received:
        raise Interrupted
