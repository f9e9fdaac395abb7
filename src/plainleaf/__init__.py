"""Exact regression trees that people can check."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from plainleaf.errors import ExtrapolationWarning, PlainleafError, PlainleafWarning
from plainleaf.version import __version__

if TYPE_CHECKING:
    from plainleaf.analyses import bands, compare, diff, find_interactions, interaction_report
    from plainleaf.api import fit, from_rules, from_sklearn, load, tariff
    from plainleaf.data.files import read
    from plainleaf.estimator import TreeRegressor as TreeRegressor
    from plainleaf.examples import example_path
    from plainleaf.model import Model

# TreeRegressor is left out, so that `from plainleaf import *` works without scikit-learn.
__all__ = [
    "ExtrapolationWarning",
    "Model",
    "PlainleafError",
    "PlainleafWarning",
    "__version__",
    "bands",
    "compare",
    "diff",
    "example_path",
    "find_interactions",
    "fit",
    "from_rules",
    "from_sklearn",
    "interaction_report",
    "load",
    "read",
    "tariff",
]

_ANALYSES = ("bands", "compare", "diff", "find_interactions", "interaction_report")
_HOMES = {
    "Model": "model",
    "TreeRegressor": "estimator",
    "example_path": "examples",
    "read": "data.files",
    **dict.fromkeys(_ANALYSES, "analyses"),
}


def __getattr__(name: str) -> Any:
    """Import on use, so that `plainleaf --help` waits for neither NumPy nor scikit-learn."""
    if name not in __all__ and name not in _HOMES:
        raise AttributeError(f"module 'plainleaf' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"plainleaf.{_HOMES.get(name, 'api')}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted([*__all__, "TreeRegressor"])
