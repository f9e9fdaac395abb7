"""Threads for kernels that release the GIL.

A pool lives for one call. A global pool would hang after fork, and Numba's own `prange` layers
either kill forked children or abort under concurrent callers.
"""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from plainleaf.errors import PlainleafError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many values, starting a thread costs more than it saves.
_VALUES_PER_THREAD = 150_000


def checked_threads(threads: Any) -> int | None:
    """The user's `threads` as a count, or None for all cores. As in joblib, -2 is all but one."""
    if threads is None:
        return None
    if isinstance(threads, bool) or not hasattr(threads, "__index__") or threads == 0:
        raise PlainleafError(
            f"threads must be a whole number from 1 up, or -1 for all cores, not {threads!r}."
        )
    return int(threads) if threads > 0 else max(available_cores() + 1 + int(threads), 1)


def available_cores() -> int:
    """The cores that this process may use, within a container's quota and joblib's limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1, *_cgroup_quotas(Path("/"))]
    # joblib shares the cores among its workers through these, and so do batch schedulers.
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        outermost = os.environ.get(name, "").partition(",")[0].strip()
        if outermost.isdecimal() and int(outermost) > 0:
            limits.append(int(outermost))
    return min(limits)


@cache
def _cgroup_quotas(root: Path) -> list[int]:
    """The CPU quota of this process's control group and of each one above it, in whole cores."""
    quotas = []
    for membership in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, name = membership.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = Path(name.lstrip("/"))
        for ancestor in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controllers / ancestor
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            figures = " ".join(_read(folder / file) for file in files).split()
            if len(figures) == 2 and figures[0].isdecimal():  # no quota is "max" or -1
                quotas.append(math.ceil(int(figures[0]) / int(figures[1])))
    return quotas


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def thread_count(values: float, asked: int | None = None) -> int:
    """How many threads suit a job that touches `values` numbers."""
    if values < 2 * _VALUES_PER_THREAD:
        return 1
    return int(min(asked or available_cores(), values // _VALUES_PER_THREAD))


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
