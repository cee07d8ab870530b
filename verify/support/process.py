"""Running as one of our commands, and ending cleanly on a signal.

No signal handler is installed when `landed` is used as a library.
"""

import atexit
import contextlib
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import NoReturn

_children: set[int] = set()  # as `os.kill` takes them: a group's id is negative
_received: list[int] = []  # the signals that have told us to stop
_is_our_command = False


class Interrupted(BaseException):
    """Raised when a signal tells us to stop.

    It is not an Exception, so that no boundary turns it into a verdict.
    """


def _collect_garbage_rarely() -> None:
    """Make Python's garbage collector run seldom, and skip its search at exit.

    Imports and long histories make millions of small objects and hardly any cycles.
    Searching them for cycles, during the run and again at exit, is a tenth of a short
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
    _collect_garbage_rarely()
    interrupt_on_signals()
    try:
        try:
            main()
        finally:
            sys.stdout.flush()
    except Interrupted:
        sys.exit(128 + _received[0])
    except BrokenPipeError:
        # Without this, Python would try the pipe once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)


def is_our_command() -> bool:
    """Return whether this process is one of our commands, not a user of the library."""
    return _is_our_command


def _stopping_signals() -> list[signal.Signals]:
    """List the signals that tell us to stop: SIGINT, SIGTERM and SIGHUP.

    This is no constant, because Windows lacks SIGHUP and has to get as far as being
    told that it is not supported.
    """
    return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def _handle_signals(
    handler: Callable[[int, FrameType | None], object] | signal.Handlers,
) -> None:
    """Set the handler of each stopping signal that is not ignored, as under nohup."""
    for number in _stopping_signals():
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handler)


def interrupt_on_signals() -> None:
    """From now on, have a stopping signal stop our children and raise Interrupted."""
    _handle_signals(_interrupt)


def die_on_signals() -> None:
    """From now on, have a stopping signal end this process at once, with no tidying."""
    _handle_signals(signal.SIG_DFL)


@contextlib.contextmanager
def hold_back_signals() -> Iterator[None]:
    """Keep stopping signals waiting until the block ends.

    A process or thread that is started in the block goes on holding them back.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _stopping_signals())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def let_signals_in() -> None:
    """Receive stopping signals again, in a fork that was made while they were held."""
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _stopping_signals())


def _interrupt(number: int, _frame: object) -> NoReturn:
    """Handle a signal: note it, ignore any more, stop our children, and raise."""
    _received.append(number)
    for each in _stopping_signals():  # a second one must not cut the tidying short
        signal.signal(each, lambda *_: None)
    for child in list(_children):
        stop(child)
    raise Interrupted


def stop(child: int) -> None:
    """Send SIGTERM to a process or, if the id is negative, SIGKILL to that group.

    Git removes its lock files on SIGTERM. A whole group may not be so obliging. One
    that has ended already is no error.
    """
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
    """Register a child process or group, to be stopped when a signal stops us.

    If a signal has come already, it is stopped at once. The end of its child is how a
    thread hears of a signal.
    """
    _children.add(child)
    if _received:
        stop(child)


def forget_children() -> None:
    """Unregister all children. A fork does so, as its parent's are not its own."""
    _children.clear()


def release(child: int) -> None:
    """Unregister a child that has ended, and raise Interrupted if a signal has come."""
    _children.discard(child)
    if _received:
        raise Interrupted
