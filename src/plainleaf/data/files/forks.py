"""Polars' threads do not survive a fork, and a child that gives them work waits for ever."""

import os
import sys
import threading
from functools import cache

_PATIENCE = 2.0  # seconds, for a job of a millisecond
_forked_with_polars = threading.Event()


@cache
def polars_has_threads() -> bool:
    """Only a trial can tell whether the parent had started them."""
    if not _forked_with_polars.is_set():
        return True
    import polars as pl

    trial = threading.Thread(target=pl.read_csv, args=[b"a\n1\n"], daemon=True)
    trial.start()
    trial.join(_PATIENCE)
    return not trial.is_alive()


def _after_fork() -> None:
    if "polars" in sys.modules:
        _forked_with_polars.set()
        polars_has_threads.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
