"""The errors and warnings that plainleaf raises."""

import warnings
from collections.abc import Iterable


class PlainleafError(ValueError):
    """Bad input. The message names the cause and the place."""


class PlainleafWarning(UserWarning):
    """Something the user should know, such as rows or columns that were left out."""


class ExtrapolationWarning(PlainleafWarning):
    """Rows lie beyond the training range, or have levels that training never had."""


def tell(notices: Iterable[str]) -> None:
    """Warn of each, at the line that called one of the public functions."""
    for notice in notices:
        warnings.warn(notice, PlainleafWarning, stacklevel=4)
