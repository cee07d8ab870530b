"""Sharing a long list of computations among the processor's cores.

Threads would take turns, so the helpers are forks. They inherit all that has been read
so far, and hand back only their results.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import IO, NoReturn, TypeVar

from landed.verify.support import process

T = TypeVar("T")
R = TypeVar("R")

# Seconds. A shorter list is not worth a fork, and the first items read much that all
# of the helpers would otherwise read for themselves.
_ALONE_FOR = 0.2
_MOST_HELPERS = 15  # each has git processes of its own, at some 50 MB in all
_WIDTH = 4  # bytes of a position in the queue


def on_every_core(
    function: Callable[[T], R],
    items: Sequence[T],
    tick: Callable[[T], object] = lambda _: None,
    alone: bool = False,
) -> list[R]:
    """Like `map`, for a function that changes nothing, and whose results pickle."""
    results: list[R] = []
    until = time.monotonic() + _ALONE_FOR
    for done, item in enumerate(items):
        helpers = min(_cores() - 1, len(items) - done - 1, _MOST_HELPERS)
        if helpers > 0 and not alone and time.monotonic() > until and _may_fork():
            return results + _shared(function, items[done:], tick, helpers)
        results.append(function(item))
        tick(item)
    return results


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _may_fork() -> bool:
    """Not in somebody else's program, nor while another thread may hold a lock."""
    return process.is_our_command() and threading.active_count() == 1


def _shared(
    function: Callable[[T], R],
    items: Sequence[T],
    tick: Callable[[T], object],
    helpers: int,
) -> list[R]:
    import pickle
    from tempfile import TemporaryFile

    results: dict[int, R] = {}
    with ExitStack() as files:
        queue = files.enter_context(TemporaryFile())
        queue.write(b"".join(at.to_bytes(_WIDTH) for at in range(len(items))))
        queue.seek(0)
        answers = [files.enter_context(TemporaryFile()) for _ in range(helpers)]
        ticked = 0
        with ExitStack() as children:
            for file in answers:
                with suppress(OSError):  # as at a limit on processes
                    if not (child := os.fork()):
                        _help(function, items, queue, file)
                    children.callback(_await, child)
                    process.adopt(child)
            for at in _taken_from(queue):
                results[at] = function(items[at])
                for item in items[ticked : at + 1]:
                    tick(item)
                ticked = at + 1
        for file in answers:
            file.seek(0)
            with suppress(EOFError, pickle.UnpicklingError):
                results |= pickle.load(file)
    for item in items[ticked:]:
        tick(item)
    # What a helper failed at is done again here, where its error can be raised.
    return [
        results[at] if at in results else function(item)
        for at, item in enumerate(items)
    ]


def _taken_from(queue: IO[bytes]) -> Iterator[int]:
    """Forks share a file's offset, so each position is read by one of them."""
    while position := os.read(queue.fileno(), _WIDTH):
        yield int.from_bytes(position)


def _help(
    function: Callable[[T], R], items: Sequence[T], queue: IO[bytes], answers: IO[bytes]
) -> NoReturn:
    import pickle

    try:
        process.forget_children()
        pickle.dump({at: function(items[at]) for at in _taken_from(queue)}, answers)
        answers.flush()
    finally:
        os._exit(0)  # tidying up is the parent's business


def _await(child: int) -> None:
    os.waitpid(child, 0)
    process.release(child)
