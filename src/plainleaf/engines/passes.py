"""Around each pass over the rows: a progress bar, and one message if the engine fails."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from plainleaf.errors import PlainleafError

_QUIET_SECONDS = 1.0
_LONGEST_CAUSE = 500


@contextmanager
def progress_of(purpose: str, rows: int, shown: bool) -> Iterator[Callable[[int], Any]]:
    """Yields a function to call with each number of rows that is done."""
    from tqdm import tqdm

    style: dict[str, Any] = {"unit": " rows", "unit_scale": True, "leave": False}
    with tqdm(desc=purpose, total=rows, delay=_QUIET_SECONDS, disable=not shown, **style) as bar:
        yield bar.update


@contextmanager
def explained(title: str, errors: tuple[type[BaseException], ...]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise PlainleafError(f"{title} could not read the data: {_cause(error)}") from error


def _cause(error: BaseException) -> str:
    """The first line, or the deepest cause in one of Java's stack traces."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    deeper = [line.partition(": ")[2] for line in lines if line.startswith(("Caused by: ", ": "))]
    return [*deeper[-1:], *lines, type(error).__name__][0][:_LONGEST_CAUSE]
