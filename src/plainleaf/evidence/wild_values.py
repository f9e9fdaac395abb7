"""The notice that names values far from all the rest, which are often codes or typing errors."""

import re
from collections.abc import Iterator

import numpy as np

from plainleaf.arrays import Bools, Floats
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Predictor
from plainleaf.phrases import counted, in_quotes, in_words, listed
from plainleaf.tree.gaps import Gaps

_RARE = 0.02  # of the rows; a larger cluster is a part of the data like any other
_USUAL_CODE = re.compile(r"-9+|-?9{2,}\d(\.9+)?|99|9999-12-31.*")
_MOST_NOTICES = 5


def wild_value_notices(data: Dataset, gaps: Gaps | None) -> Iterator[str]:
    if gaps is None:
        return
    wild = {}
    for j in dict.fromkeys(gaps.predictor.tolist()):
        rows = _wild_rows(data.predictors[j], data.x[:, j], gaps.low[gaps.predictor == j])
        if rows.any():
            wild[j] = rows
    for j in list(wild)[:_MOST_NOTICES]:
        yield _notice(data.predictors[j], data.x[:, j], wild[j])
    if others := [data.predictors[j].name for j in list(wild)[_MOST_NOTICES:]]:
        yield f"There are also values far from all the others in {listed(others)}."


def _wild_rows(predictor: Predictor, values: Floats, gap_starts: Floats) -> Bools:
    """Of the clusters between gaps, those that are rare or are one code such as -999."""
    cluster = np.where(np.isnan(values), -1, np.searchsorted(gap_starts, values))
    sizes = np.bincount(cluster[cluster >= 0])
    wild = []
    for own, size in enumerate(sizes.tolist()):
        inside = values[cluster == own]
        is_code = inside.min() == inside.max() and _USUAL_CODE.fullmatch(predictor.text(inside[0]))
        if is_code or size <= max(1, _RARE * sizes.sum()):
            wild.append(own)
    return np.isin(cluster, wild if len(wild) < len(sizes) else [])


def _notice(predictor: Predictor, values: Floats, is_wild: Bools) -> str:
    wild = [predictor.text(value) for value in sorted(set(values[is_wild].tolist()))]
    low, high = (predictor.text(end(values[~is_wild])) for end in (np.nanmin, np.nanmax))
    others = f"are all {low}" if low == high else f"run from {low} to {high}"
    return (
        f"{in_quotes(predictor.name)} is {in_words(wild, 4)} in"
        f" {counted(int(is_wild.sum()), 'row')}, far from its other values, which {others}."
        " If that is a mistake or a code for a missing value, correct it and fit again."
    )
