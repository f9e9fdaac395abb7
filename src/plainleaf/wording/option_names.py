"""The answer to an option that does not exist: the nearest name that does."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from plainleaf.errors import PlainleafError

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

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


def names_unknown_options(
    *passed_on_to: Callable[..., Any],
) -> Callable[[Callable[Arguments, Answer]], Callable[Arguments, Answer]]:
    """For a public function. `passed_on_to` are the functions that take its `**` options."""

    def decorate(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
        takers = (signature(own).parameters.values() for own in (function, *passed_on_to))
        known = [own.name for taker in takers for own in taker if own.kind is not own.VAR_KEYWORD]

        @wraps(function)
        def checked(*values: Arguments.args, **options: Arguments.kwargs) -> Answer:
            for name in options:
                if name not in known:
                    raise UnknownOptionError(_message(function.__name__, name, known))
            return function(*values, **options)

        return checked

    return decorate


def _message(function: str, name: str, known: list[str]) -> str:
    from difflib import get_close_matches

    nearest = [own for own in known if name in _IN_OTHER_TOOLS.get(own, ())]
    nearest += get_close_matches(name.lower(), known, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"help(plainleaf.{function}) lists them."
    return f"{function} has no option {name!r}. {hint}"
