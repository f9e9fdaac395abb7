"""Which factors must beat chance before they may split."""

from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind
from plainleaf.tree.options import Options

MANY_LEVELS = 32  # a factor with more is guarded however well its levels are filled
_FEW_LEVELS = 8  # a factor with no more is never guarded
_WELL_FILLED = 20  # rows a level; the more levels, the more chance finds, so the more they need


def guarded_columns(data: Dataset, options: Options) -> frozenset[int]:
    """Their positions. Pass all the training rows, not a node's or a fold's."""
    rows = data.rows

    def is_thin(levels: int) -> bool:
        return levels > _FEW_LEVELS and rows < levels * max(_WELL_FILLED, levels)

    return frozenset(
        position
        for position, predictor in enumerate(data.predictors)
        if options.many_levels == "guarded"
        and predictor.kind is Kind.CATEGORICAL
        and (len(predictor.levels) > MANY_LEVELS or is_thin(len(predictor.levels)))
    )
