"""A progress bar for fits that turn out to be long."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_QUIET_SECONDS = 1.0
_LOOK = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


@contextmanager
def tree_progress(shown: bool) -> Iterator[Callable[[float, int], None] | None]:
    """Yields a function to call with the trees grown and the trees in all, or None."""
    began, lock = time.monotonic(), threading.Lock()
    bar: Any = None

    def update(done: float, total: int) -> None:
        nonlocal bar
        with lock:
            if bar is None and done < total and time.monotonic() - began > _QUIET_SECONDS:
                from tqdm import tqdm

                bar = tqdm(desc="Growing", bar_format=_LOOK, initial=done, total=total, leave=False)
                cleanup.callback(bar.close)
            if bar is not None:
                bar.update(done - bar.n)

    with ExitStack() as cleanup:
        yield update if shown else None
