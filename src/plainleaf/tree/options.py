"""The options of a fit, which are kept with the tree so that it can be reproduced.

Each is described once, here. The checks, the docstring of `fit` and the command line follow.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

from plainleaf.errors import PlainleafError
from plainleaf.tree.losses import LOSS_NAMES, Loss

MOST_THOROUGH_LEAVES = 512


@dataclass(frozen=True)
class Allowed:
    """What an option means, and the values that it takes."""

    meaning: str
    words: tuple[str, ...] = ()
    number: type[int] | type[float] | None = None
    least: int = 0

    def checked(self, name: str, value: Any) -> Any:
        if isinstance(value, str) and value in self.words:
            return value
        kind = Integral if self.number is int else Real
        is_number = isinstance(value, kind) and not isinstance(value, bool)
        if self.number and is_number and self.least <= value < math.inf:
            return self.number(value)
        choices = [f'"{word}"' for word in self.words]
        if self.number is int:
            choices.insert(0, f"a whole number from {self.least} up")
        elif self.number:
            choices.append(f"a number from {self.least} up")
        raise PlainleafError(f"{name} must be {' or '.join(choices)}, not {value!r}.")


class _Directions(Allowed):
    def checked(self, name: str, value: object) -> Any:
        if isinstance(value, Mapping) and all(sign in (-1, 0, 1) for sign in value.values()):
            return {str(column): int(sign) for column, sign in value.items() if sign}
        raise PlainleafError(
            f"{name} must give each column 1 (rising) or -1 (falling), not {value!r}."
        )


class _Flag(Allowed):
    def checked(self, name: str, value: object) -> Any:
        if value in (True, False):
            return bool(value)
        raise PlainleafError(f"{name} must be True or False, not {value!r}.")


def _option(default: Any, meaning: str, *words: str, number: Any = None, least: int = 0) -> Any:
    return field(default=default, metadata={"allowed": Allowed(meaning, words, number, least)})


@dataclass(frozen=True)
class Options:
    """Call `checked` on options that come from a user or a file, before fitting with them."""

    loss: str = _option(
        "squared", "poisson suits counts, gamma severity, and tweedie pure premium.", *LOSS_NAMES
    )
    power: float | None = _option(None, "The Tweedie power, between 1 and 2.", number=float)
    credibility: float | None = _option(
        None, "Draw each leaf toward the overall rate, by this many claims.", number=float
    )
    balance: bool = field(
        default=True,
        metadata={"allowed": _Flag("After credibility, scale the values to the training total.")},
    )
    cap: float | None = _option(
        None, "The most that one row's total may count. The excess is spread back.", number=float
    )
    max_depth: int | None = _option(
        None, "Grow to this depth, instead of cross-validating.", number=int
    )
    max_leaves: int | None = _option(
        None, "Grow this many leaves, best first, instead of cross-validating.", number=int, least=1
    )
    min_leaf: int | str = _option(
        "auto", "The fewest rows in a leaf. auto is 5, but 1 up to 30 rows.", "auto",
        number=int, least=1,
    )  # fmt: skip
    min_exposure: float | None = _option(None, "The least exposure in a leaf.", number=float)
    monotone: dict[str, int] | None = field(
        default=None,
        metadata={
            "allowed": _Directions("Predictions only rise (1), or fall (-1), with a column.")
        },
    )
    many_levels: str = _option(
        "guarded", "Whether a factor with many levels must beat chance.", "guarded", "exact"
    )
    prune: float | str = _option(
        "auto", "The rule that picks the size, or alpha in RSS (deviance) units.",
        "auto", "paired", "1se", "min", "none", number=float,
    )  # fmt: skip
    cp: float | None = _option(
        None, "Prune at this share of the root's RSS (deviance), as rpart does.", number=float
    )
    folds: int = _option(
        10,
        "A count of folds, or a column of fold labels.",
        number=int,
        least=2,
    )
    own_folds: bool = False  # the user gave a label for each row
    find_groups: bool = field(
        default=True,
        metadata={"allowed": _Flag("Keep copies and evident clusters of rows in one fold.")},
    )
    seed: int = _option(0, "The seed for dealing rows into folds.", number=int)
    search: str = _option(
        "greedy",
        "thorough looks for the tree that predicts new rows best. optimal finds the one that fits"
        " these rows best, to depth 3.",
        "greedy",
        "thorough",
        "optimal",
    )
    time_limit: float | None = _option(
        None, "Seconds for a thorough or optimal search.", number=float
    )
    leaves: str = _option("constant", "linear puts an equation in each leaf.", "constant", "linear")

    def checked(self) -> "Options":
        """These options as plain Python values, or an error that names the one at fault."""
        values = {
            name: allowed.checked(name, getattr(self, name))
            for name, allowed in ALLOWED.items()
            if getattr(self, name) is not None or getattr(Options, name) is not None
        }
        options = replace(self, **values)
        for is_broken, message in options._conflicts():
            if is_broken:
                raise PlainleafError(message)
        return options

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
            (
                self.cp is not None and self.prune != "auto",
                "Give either cp or prune, not both: each of them sets the size.",
            ),
            (self.cap == 0, "cap must be above 0."),
            (linear and self.cap is not None, 'cap cannot be combined with leaves="linear".'),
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
            (
                self.search == "greedy" and self.time_limit is not None,
                'time_limit needs search="optimal" or "thorough".',
            ),
            (
                self.search == "thorough" and (self.max_leaves or 0) > MOST_THOROUGH_LEAVES,
                f'search="thorough" finds at most {MOST_THOROUGH_LEAVES} leaves. Lower max_leaves.',
            ),
        ]

    @property
    def fitted_loss(self) -> Loss:
        return Loss.named(self.loss, self.power)

    @property
    def size_rule(self) -> float | str:
        """What `prune` asks for, with "auto" settled."""
        if self.prune != "auto":
            return self.prune
        if self.cp is not None:
            return "cp"
        if self.max_depth is not None or self.max_leaves is not None:
            return "none"
        return "evidence" if self.leaves == "linear" else "paired"

    @property
    def is_cross_validated(self) -> bool:
        return isinstance(self.size_rule, str) and self.size_rule not in ("none", "cp")

    def smallest_leaf(self, rows: int) -> int:
        if not isinstance(self.min_leaf, str):
            return self.min_leaf
        return 1 if rows <= 30 else min(5, rows // 10)


ALLOWED: dict[str, Allowed] = {
    option.name: option.metadata["allowed"] for option in fields(Options) if option.metadata
}


def whole_number(name: str, value: object, least: int) -> int:
    return int(Allowed("", number=int, least=least).checked(name, value))
