"""The options of a fit: checked once, then kept with the tree so that it can be reproduced."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real

from plainleaf.errors import PlainleafError
from plainleaf.tree.losses import POWERS, Loss

_CHOICES = {
    "loss": (*POWERS, "tweedie"),
    "search": ("greedy", "optimal"),
    "leaves": ("constant", "linear"),
    "many_levels": ("guarded", "exact"),
}
_LEAST_WHOLE = {"max_depth": 0, "max_leaves": 1, "min_leaf": 1, "folds": 2, "seed": 0}
_WORDS = {"min_leaf": ("auto",), "prune": ("auto", "1se", "min", "none")}


@dataclass(frozen=True)
class Options:
    loss: str = "squared"
    power: float | None = None
    credibility: float | None = None
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf: int | str = "auto"
    min_exposure: float | None = None
    monotone: dict[str, int] | None = None
    many_levels: str = "guarded"
    prune: float | str = "auto"
    folds: int = 10
    own_folds: bool = False  # the user gave a label for each row
    seed: int = 0
    search: str = "greedy"
    time_limit: float | None = None
    leaves: str = "constant"

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if value is not None or option.default is not None:
                object.__setattr__(self, option.name, _checked(option.name, value))
        for broken, message in self._conflicts():
            if broken:
                raise PlainleafError(message)

    def _conflicts(self) -> list[tuple[bool, str]]:
        squared, linear = self.loss == "squared", self.leaves == "linear"
        optimal = self.search == "optimal"
        return [
            (
                self.loss == "tweedie" and not 1 < (self.power or 0) < 2,
                'loss="tweedie" needs a power between 1 and 2, such as power=1.5.',
            ),
            (self.loss != "tweedie" and self.power is not None, 'power needs loss="tweedie".'),
            (
                squared and self.credibility is not None,
                'credibility needs loss="poisson", "gamma" or "tweedie".',
            ),
            (linear and not squared, f'leaves="linear" needs squared error, not "{self.loss}".'),
            (linear and bool(self.monotone), 'monotone cannot be combined with leaves="linear".'),
            (linear and optimal, 'leaves="linear" cannot be combined with search="optimal".'),
            (optimal and not squared, f'search="optimal" needs squared error, not "{self.loss}".'),
            (optimal and bool(self.monotone), 'monotone cannot be combined with search="optimal".'),
            (
                optimal and self.max_depth not in (1, 2, 3),
                'search="optimal" needs a max_depth of 1, 2 or 3.',
            ),
            (
                optimal and self.max_leaves is not None,
                'search="optimal" is sized by max_depth; it cannot be combined with max_leaves.',
            ),
            (not optimal and self.time_limit is not None, 'time_limit needs search="optimal".'),
        ]

    @property
    def fitted_loss(self) -> Loss:
        return Loss(self.loss, self.power or POWERS[self.loss])

    @property
    def size_rule(self) -> float | str:
        """What `prune` asks for, with "auto" settled."""
        if self.prune != "auto":
            return self.prune
        return "1se" if self.max_depth is None and self.max_leaves is None else "none"

    def smallest_leaf(self, rows: int) -> int:
        return max(1, min(5, rows // 10)) if isinstance(self.min_leaf, str) else self.min_leaf


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        words = "".join(f' or "{word}"' for word in _WORDS.get(name, ()))
        raise PlainleafError(
            f"{name} must be a whole number from {least} up{words}, not {value!r}."
        )
    return int(value)


def _checked(name: str, value: object) -> object:
    words = _CHOICES.get(name) or _WORDS.get(name, ())
    if isinstance(value, str) and value in words:
        return value
    if name == "own_folds":
        return bool(value)
    if name in _LEAST_WHOLE:
        return whole_number(name, value, _LEAST_WHOLE[name])
    if name == "monotone":
        if isinstance(value, Mapping) and all(sign in (-1, 0, 1) for sign in value.values()):
            return {str(column): int(sign) for column, sign in value.items() if sign}
        raise PlainleafError(
            f"monotone must give each column 1 (rising) or -1 (falling), not {value!r}."
        )
    allowed = [f'"{word}"' for word in words]
    if name not in _CHOICES:
        if isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < math.inf:
            return float(value)
        allowed.append("a number from 0 up")
    raise PlainleafError(f"{name} must be {' or '.join(allowed)}, not {value!r}.")
