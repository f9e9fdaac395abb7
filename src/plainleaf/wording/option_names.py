"""The answer to an option that does not exist: the nearest name that does."""

from collections.abc import Callable, Collection
from inspect import signature
from typing import Any

from plainleaf.errors import PlainleafError

# What scikit-learn, rpart and statsmodels call our options, where spelling would not find them.
_IN_OTHER_TOOLS = {
    "min_leaf": ("min_samples_leaf", "minbucket", "min_samples_split", "minsplit"),
    "max_leaves": ("max_leaf_nodes", "num_leaves", "n_leaves"),
    "max_depth": ("depth",),
    "prune": ("ccp_alpha", "alpha"),
    "loss": ("criterion", "method", "family", "objective"),
    "folds": ("cv", "xval", "k"),
    "seed": ("random_state",),
    "threads": ("n_jobs",),
    "weights": ("sample_weight",),
    "monotone": ("monotonic_cst",),
    "predictors": ("features", "columns"),
}


class UnknownOptionError(PlainleafError, TypeError):
    """Also a TypeError, which is what Python raises for an unknown keyword."""


def refuse_unknown_options(given: Collection[str], *takers: Callable[..., Any]) -> None:
    """Each name must be a parameter of one of `takers`, of which the user called the first."""
    if not given:
        return
    parameters = (own for taker in takers for own in signature(taker).parameters.values())
    known = [own.name for own in parameters if own.kind is not own.VAR_KEYWORD]
    if (name := next((name for name in given if name not in known), None)) is None:
        return
    from difflib import get_close_matches

    nearest = [own for own in known if name in _IN_OTHER_TOOLS.get(own, ())]
    nearest += get_close_matches(name.lower(), known, n=1)
    function = takers[0].__name__
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"help(plainleaf.{function}) lists them."
    raise UnknownOptionError(f"{function} has no option {name!r}. {hint}")
