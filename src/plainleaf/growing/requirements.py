"""What must hold before a fit, and what the user should be told about the columns."""

import shlex
from collections.abc import Callable

import numpy as np

from plainleaf.arrays import Array, Floats, Ints
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind, in_name_order
from plainleaf.errors import PlainleafError
from plainleaf.growing.column_names import names_an_exposure
from plainleaf.growing.greedy.grower import Grower
from plainleaf.growing.greedy.shares import explained_shares
from plainleaf.numbers import percent, rounded
from plainleaf.tree.losses import Loss
from plainleaf.tree.options import Options

MAX_ROWS = 2**31 - 2
_LEAK_OPENING = "Possible leak:"
_LEAK_SHARE = 0.95
_LEAK_LEAST_ROWS = 50
_LEAK_SAMPLE, _LEAK_MOST_ROWS = 2048, 50_000
_SUSPECT_SHARE = 0.8

_Response = Callable[[Floats], Array]


def check_fit(data: Dataset, options: Options) -> None:
    if len(data) > MAX_ROWS:
        raise PlainleafError(f"The data has {len(data):,} rows; a fit takes at most {MAX_ROWS:,}.")
    if (least := options.smallest_leaf(len(data))) > len(data):
        raise PlainleafError(f"min_leaf is {least:,}, but there are only {len(data):,} rows.")
    if data.exposure is not None and options.loss == "squared":
        raise PlainleafError(
            'exposure needs loss="poisson", "gamma" or "tweedie". Under squared error, divide the'
            " target by the exposure and give the exposure as weights."
        )
    if options.min_exposure is not None and data.exposure is None:
        raise PlainleafError("min_exposure needs an exposure column.")
    if data.offset is not None and options.min_exposure is not None:
        raise PlainleafError("min_exposure cannot be combined with offset. Use min_leaf instead.")
    if data.offset is not None and options.cap is not None and options.fitted_loss.is_squared:
        raise PlainleafError(
            "Under squared error, cap cannot be combined with offset. Use a loss such as gamma."
        )
    if data.groups is not None and data.time is not None:
        raise PlainleafError("groups cannot be combined with forward_by. Give one of them.")
    check_target(data, options.fitted_loss)
    if not options.fitted_loss.is_squared and not data.y.any():
        raise PlainleafError(
            f"The target {data.roles.target!r} is 0 in every row, so there is no rate to fit."
        )
    kinds = {predictor.name: predictor.kind for predictor in data.predictors}
    for name in options.monotone or {}:
        if name not in kinds:
            raise PlainleafError(f"monotone names {name!r}, which is not among the predictors.")
        if kinds[name] is Kind.CATEGORICAL:
            raise PlainleafError(
                f"monotone names {name!r}, whose levels have no order. Give it ordered levels."
            )


def check_target(data: Dataset, loss: Loss) -> None:
    """Refuse responses that the loss cannot score."""
    bad = np.flatnonzero(loss.refuses(data.y))
    if len(bad):
        row = bad[0]
        value = data.y[row] * (1 if data.exposure is None else data.exposure[row])
        raise PlainleafError(
            f"The target {data.roles.target!r} is {rounded(value, 6)} in row"
            f' {data.row_number(row):,} ({len(bad):,} in all). loss="{loss.name}" needs'
            f" {loss.valid_targets}."
        )


def refuse_unused_exposure(data: Dataset, options: Options) -> None:
    """For predictors that were taken by default. A split on exposure is not a rating factor."""
    loss = options.fitted_loss
    if loss.name not in ("poisson", "tweedie") or data.roles.exposure or data.roles.offset:
        return
    for name in (own.name for own in data.predictors if own.kind is Kind.NUMERIC):
        if names_an_exposure(name):
            raise PlainleafError(
                f"Is {name!r} the exposure? If so, give exposure={name!r} (--exposure"
                f" {shlex.quote(name)}), and the tree will fit rates. If not, leave it out with"
                " exclude= (--exclude), or list it in predictors= (--predictors) to split on it."
            )


def looks_for_leaks(rows: int, predictors: int) -> bool:
    return rows >= _LEAK_LEAST_ROWS and predictors >= 2


def is_leak_notice(text: str) -> bool:
    return text.startswith(_LEAK_OPENING)


def leak_notices(grower: Grower) -> list[str]:
    """Name the predictors that alone nearly determine the target, or whether it is zero."""
    data = grower.data
    if not looks_for_leaks(len(data), len(data.predictors)):
        return []
    target = data.roles.target
    # The order matters too: the far tail of a skewed target hides a leak from its variance.
    questions: dict[str, _Response] = {
        f"the variation in {target!r}": lambda y: y,
        f"the order of {target!r}": lambda y: np.sort(y)[:: len(y) // 256 + 1].searchsorted(y),
    }
    if _LEAK_LEAST_ROWS / 5 <= np.count_nonzero(data.y) <= 0.9 * len(data):
        questions = {f"which rows have {target!r} = 0": lambda y: y == 0, **questions}
    step = len(data) // min(_LEAK_SAMPLE, max(len(data) // 8, _LEAK_LEAST_ROWS * 5))
    fine_step, found = 1 + len(data) // _LEAK_MOST_ROWS, dict[str, str]()
    for question, response in questions.items():
        # A sample clears nearly every column cheaply; suspects are measured on far more rows.
        columns = np.array(in_name_order(data.predictors))
        if step > 1:
            columns = columns[~(_shares(grower, response, columns, step) < _SUSPECT_SHARE)]
        for column, share in zip(
            columns, _shares(grower, response, columns, fine_step), strict=True
        ):
            name = data.predictors[column].name
            if share >= _LEAK_SHARE and name not in found:
                found[name] = f"{name!r} alone accounts for {percent(share)} of {question}"
    if not found:
        return []
    flags = " ".join(f"--exclude {shlex.quote(name)}" for name in found)
    return [
        f"{_LEAK_OPENING} {'; '.join(found.values())}. A column that is another outcome, or is not"
        f" known when you predict, must be left out: {flags} (in Python, exclude={list(found)})."
    ]


def _shares(grower: Grower, response: _Response, picked: Ints, step: int) -> Floats:
    if not len(picked):
        return np.zeros(0)
    data, y = grower.data, np.array(response(grower.data.y[::step]), float)
    w = np.ones(len(y)) if data.weight is None else np.array(data.weight[::step])
    codes = np.ascontiguousarray(grower.codes[:, ::step][picked])
    return explained_shares(codes, grower.columns.is_factor[picked], y, w)
