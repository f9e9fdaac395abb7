"""Each leaf's bounds and levels in columns of their own, for sorting, joining and spreadsheets."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from plainleaf.data.predictors import NEW_LEVEL, Kind, Predictor
from plainleaf.tree.regions import Constraint, Region
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import cut_text
from plainleaf.wording.notation import written_level

ENDINGS = ("_lower", "_upper", "_included", "_levels", "_missing")
_ANY = Constraint()


def region_columns(tree: Tree, regions: Sequence[Region]) -> dict[str, pl.Series]:
    """For each predictor that a split tests, what each region admits. Null is no limit."""
    columns: dict[str, pl.Series] = {}
    is_open = tree.evidence.leaf_ranges is None  # without data, levels that no rule names may exist
    for j in sorted(tree.splits.used):
        predictor, sides = tree.predictors[j], [region.get(j, _ANY) for region in regions]
        if predictor.has_levels or predictor.kind is Kind.BOOLEAN:
            texts = {side: _levels(predictor, side, is_open) for side in set(sides)}
            own = {"levels": pl.Series([texts[side] for side in sides], dtype=pl.String)}
        else:
            own = _bounds(predictor, sides)
        own["missing"] = pl.Series(list(map(_takes_missing, sides)))
        columns |= {f"{predictor.name}_{part}": column for part, column in own.items()}
    return columns


def _takes_missing(side: Constraint) -> str:
    if side.only_missing:
        return "only"
    return "yes" if side.missing else "no"


def _levels(predictor: Predictor, side: Constraint, may_have_others: bool) -> str | None:
    if side is _ANY:
        return None
    names = [written_level(level) for level in predictor.levels] or ["false", "true"]
    codes = np.arange(len(names), dtype=float)
    admitted = [names[code] for code in np.flatnonzero(side.admits(codes))]
    if may_have_others and NEW_LEVEL in (side.levels or ()):
        admitted.append("(any other)")
    return ", ".join(admitted)


def _bounds(predictor: Predictor, sides: Sequence[Constraint]) -> dict[str, pl.Series]:
    """lower < x <= upper. Further columns tell where a typed rule has its sign the other way."""
    cuts = {"lower": [side.low for side in sides], "upper": [side.high for side in sides]}
    dtype = pl.Float64 if predictor.kind is Kind.NUMERIC else pl.String
    columns = {}
    for end, own in cuts.items():
        worded = {cut: cut_text(predictor, cut) for cut in set(own) if math.isfinite(cut)}
        found = [worded.get(cut) for cut in own]
        columns[end] = pl.Series([cut and cut.text for cut in found], dtype=pl.String).cast(dtype)
        if not all(cut.goes_left for cut in worded.values()):
            included = [cut and cut.goes_left == (end == "upper") for cut in found]
            columns[f"{end}_included"] = pl.Series(included, dtype=pl.Boolean)
    return columns
