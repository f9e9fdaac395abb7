"""Threads for kernels that release the GIL.

A pool lives for one call. A global pool would hang after fork, and Numba's own `prange` layers
either kill forked children or abort under concurrent callers.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many values, starting a thread costs more than it saves.
_VALUES_PER_THREAD = 150_000


def thread_count(values: float, asked: int | None = None) -> int:
    """How many threads suit a job that touches `values` numbers."""
    if values < 2 * _VALUES_PER_THREAD:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(min(asked or cores or 1, values // _VALUES_PER_THREAD))


def parts(length: int, count: int) -> list[slice]:
    """`range(length)` in `count` nearly equal slices."""
    return [slice(length * k // count, length * (k + 1) // count) for k in range(count)]


@contextmanager
def meanwhile(job: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Run `job` on another thread during the block. Yields a function that waits for its result."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(job).result


def run_all(job: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """`job` on every item, with the results in order. The caller's thread does its share."""
    waiting = list(enumerate(items))[::-1]
    if min(threads, len(waiting)) <= 1:
        return [job(item) for _, item in reversed(waiting)]

    from concurrent.futures import ThreadPoolExecutor

    results: dict[int, Result] = {}

    def work() -> None:
        try:
            while True:
                try:
                    position, item = waiting.pop()
                except IndexError:
                    return
                results[position] = job(item)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads start nothing new

    with ThreadPoolExecutor(threads - 1) as pool:
        helpers = [pool.submit(work) for _ in range(min(threads, len(waiting)) - 1)]
        work()
        for helper in helpers:
            helper.result()
    return [results[position] for position in range(len(results))]
