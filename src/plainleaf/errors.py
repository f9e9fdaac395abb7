"""The errors and warnings that plainleaf raises."""


class PlainleafError(ValueError):
    """Bad input. The message names the cause and the place."""


class PlainleafWarning(UserWarning):
    """Something the user should know, such as rows or columns that were left out."""


class ExtrapolationWarning(PlainleafWarning):
    """Rows lie beyond the training range, or have levels that training never had."""
