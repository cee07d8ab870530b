"""Sharing a long list of computations among the processor's cores.

Threads would take turns, so the helpers are forked processes. They inherit the
function, the items and all that has been read so far, and hand back only their results.
"""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from landed.verify.support import process

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future
    from multiprocessing.synchronize import Lock

T = TypeVar("T")
R = TypeVar("R")

# A shorter list is not worth a fork, and the first items read much that all of the
# helpers would otherwise read for themselves.
_SECONDS_ALONE = 0.2
_MOST_HELPERS = 16  # each has git processes of its own, at some 50 MB in all
_BATCHES_PER_HELPER = 32  # enough for all helpers to finish at about the same time

# Set only in a helper: computes the results of the batch that has a given number.
_compute_batch: Callable[[int], list[Any]]


def map_on_every_core(
    function: Callable[[T], R],
    items: Sequence[T],
    tick: Callable[[T], object] = lambda _: None,
    alone: bool = False,
) -> list[R]:
    """Return `function(item)` for each item, in order, forking if that takes long.

    The function must change nothing, and its results must pickle. `tick` is called
    here with each item that is done. With `alone`, nothing is forked.
    """
    results: list[R] = []
    fork_time = time.monotonic() + _SECONDS_ALONE
    for done, item in enumerate(items):
        if not alone and time.monotonic() > fork_time:
            helpers = min(_count_cores(), len(items) - done, _MOST_HELPERS)
            if helpers > 1 and _may_fork():
                return results + _map_in_helpers(function, items[done:], tick, helpers)
        results.append(function(item))
        tick(item)
    return results


def _count_cores() -> int:
    """Return how many of the processor's cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _may_fork() -> bool:
    """Return whether we run as one of our own commands, with no other thread.

    Somebody else's program is not ours to fork, and another thread may hold a lock.
    """
    return process.is_our_command() and threading.active_count() == 1


def _map_in_helpers(
    function: Callable[[T], R],
    items: Sequence[T],
    tick: Callable[[T], object],
    helpers: int,
) -> list[R]:
    """Return `function(item)` for each item, computed by this many forked helpers.

    A batch that no helper finished is computed here, where its error can be raised.
    """
    import pickle
    from tempfile import TemporaryDirectory

    size = math.ceil(len(items) / (helpers * _BATCHES_PER_HELPER))
    batches = [items[start : start + size] for start in range(0, len(items), size)]

    def compute_batch(number: int) -> list[R]:
        """Return the results of the batch with this number."""
        return [function(item) for item in batches[number]]

    results: list[R] = []
    with TemporaryDirectory(prefix="landed-") as folder:
        files = [Path(folder, str(number)) for number in range(len(batches))]
        with _run_pool(compute_batch, files, helpers) as futures:
            for number, batch in enumerate(batches):
                future = futures.get(number)
                if future and not future.exception() and future.result():
                    results += pickle.loads(files[number].read_bytes())
                else:
                    results += compute_batch(number)
                for item in batch:
                    tick(item)
    return results


@contextmanager
def _run_pool(
    compute_batch: Callable[[int], list[R]], files: Sequence[Path], helpers: int
) -> Iterator[dict[int, "Future[bool]"]]:
    """Fork helpers that save each batch to its file, and end them after the block.

    Yields, by the batch's number, a future of whether it was saved. There are no
    futures if the system refuses a pool, as it does at a limit on processes.
    """
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    futures: dict[int, Future[bool]] = {}
    with ExitStack() as cleanup:
        with suppress(OSError, RuntimeError), process.hold_back_signals():
            context = multiprocessing.get_context("fork")
            submitting = context.Lock()
            pool = ProcessPoolExecutor(
                helpers, context, _set_up_helper, (compute_batch, submitting)
            )
            cleanup.callback(_end_pool, pool)
            with submitting:
                futures = {
                    number: pool.submit(_save_batch, number, file)
                    for number, file in enumerate(files)
                }
        yield futures


def _end_pool(pool: "Executor") -> None:
    """Stop every helper, be it busy or idle, and wait for the pool to end."""
    from multiprocessing import active_children

    for helper in active_children():
        helper.terminate()
    with suppress(RuntimeError):  # the system refused to start the pool's thread
        pool.shutdown()


def _set_up_helper(
    compute_batch: Callable[[int], list[Any]], submitting: "Lock"
) -> None:
    """Make a helper that was just forked ready for its first batch.

    It waits until all batches are submitted, because Python 3.11's pool can lose one
    that is submitted while a helper dies.
    """
    global _compute_batch
    _compute_batch = compute_batch
    threading.Thread(target=_exit_when_orphaned, daemon=True).start()
    with submitting:
        process.forget_children()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # even if the parent ignores it
    process.die_on_signals()
    process.let_signals_in()


def _exit_when_orphaned() -> NoReturn:
    """Wait for the parent to die, and then end this helper.

    If the parent is killed outright, the pool would leave it waiting for ever.
    """
    from multiprocessing import parent_process

    parent = parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _save_batch(number: int, file: Path) -> bool:
    """In a helper, pickle a batch's results to a file. Return whether that worked.

    The pool's own pipe is not used for them: if a helper is stopped half-way through a
    long message, the pool waits for the rest for ever.
    """
    import pickle

    try:
        try:
            process.interrupt_on_signals()
            file.write_bytes(pickle.dumps(_compute_batch(number)))
        finally:
            process.die_on_signals()
    except process.Interrupted:
        os._exit(1)  # the pool would go on to the next batch
    except Exception:
        return False
    return True
