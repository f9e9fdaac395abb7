"""The notice that names values far from all the rest, which are often codes or typing errors."""

import re
from collections.abc import Iterator
from itertools import pairwise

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
    values, edges = np.ascontiguousarray(values), [-np.inf, *gap_starts.tolist(), np.inf]
    clusters = [(low < values) & (values <= high) for low, high in pairwise(edges)]
    sizes = [int(np.count_nonzero(rows)) for rows in clusters]

    def is_wild(rows: Bools, size: int) -> bool:
        if size <= max(1, _RARE * sum(sizes)):
            return True
        first = values[rows.argmax()]
        is_constant = np.count_nonzero(values == first) == size
        return bool(is_constant and _USUAL_CODE.fullmatch(predictor.text(first)))

    wild = [rows for rows, size in zip(clusters, sizes, strict=True) if is_wild(rows, size)]
    return np.any(wild, axis=0) if 0 < len(wild) < len(clusters) else np.zeros(len(values), bool)


def _notice(predictor: Predictor, values: Floats, is_wild: Bools) -> str:
    wild = [predictor.text(value) for value in sorted(set(values[is_wild].tolist()))]
    low, high = (predictor.text(end(values[~is_wild])) for end in (np.nanmin, np.nanmax))
    others = f"are all {low}" if low == high else f"run from {low} to {high}"
    return (
        f"{in_quotes(predictor.name)} is {in_words(wild, 4)} in"
        f" {counted(int(is_wild.sum()), 'row')}, far from its other values, which {others}."
        " If that is a mistake or a code for a missing value, correct it and fit again."
    )
