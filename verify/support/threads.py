"""Doing things side by side, as the time goes into waiting for git and for remotes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Thread
from typing import TYPE_CHECKING, TypeVar

from landed.verify.support.process import Interrupted

T = TypeVar("T")
R = TypeVar("R")

# Enough to hide a remote's latency, and too few to trip a server's connection limit.
_WORKERS = 12

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property:
        """A property that is computed once for each instance, and takes no lock.

        Python 3.11's has one lock for all instances, so threads would take turns.
        """

        def __init__(self, compute):
            """Wrap the method that computes the value."""
            self.compute = compute
            self.__doc__ = compute.__doc__

        def __get__(self, instance, owner=None):
            """Compute the value, and store it where the instance finds it next time."""
            if instance is None:
                return self
            value = instance.__dict__[self.compute.__name__] = self.compute(instance)
            return value


def parallel(
    function: Callable[[T], R], items: Sequence[T], workers: int = _WORKERS
) -> list[R]:
    """Return `function(item)` for each item, in order, computed in threads.

    One item needs no pool, whose import costs five git calls.
    """
    if len(items) < 2:
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))


@contextmanager
def run_in_background(job: Callable[[], None]) -> Iterator[None]:
    """Run a job in a thread during the block, and wait for it at the block's end.

    The job must raise nothing. No pool is imported.
    """

    def run() -> None:
        """Run the job, and end quietly if a signal interrupts it."""
        with suppress(Interrupted):  # the main thread ends the command
            job()

    thread = Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        thread.join()
