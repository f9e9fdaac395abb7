"""Bands in words."""

from collections.abc import Iterator

import numpy as np

from plainleaf.checks.bands.band_count import MOST_TRIED
from plainleaf.checks.bands.band_record import Bands
from plainleaf.checks.bands.cells import Demands
from plainleaf.checks.score.scorecard_text import INTERVAL, figure_text, interval_text
from plainleaf.data.dataset import Roles
from plainleaf.data.predictors import Kind
from plainleaf.growing.folds import FoldPlan
from plainleaf.numbers import exact, rounded
from plainleaf.phrases import counted, in_words
from plainleaf.tree.leaf_models import ConstantLeaves
from plainleaf.tree.losses import Loss
from plainleaf.tree.splits import Splits
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Paragraph
from plainleaf.wording.model_kinds import ModelWords, words_for
from plainleaf.wording.notation import written_name


def band_blocks(
    bands: Bands, roles: Roles, loss: Loss, demands: Demands, plan: FoldPlan | None
) -> list[Block]:
    """`plan` holds the folds, if cross-validation chose the number of bands."""
    one_leaf = Tree((), Splits.from_preorder([None]), ConstantLeaves(np.zeros(1)), roles, loss)
    words = words_for(one_leaf)
    opening = (
        f"{counted(len(bands), 'band')} of {written_name(bands.column)}, from"
        f" {counted(int(bands['n'].sum()), 'row')}. Each value is the band's {words.response}"
        f"{'' if words.meaning else ', on average'}."
        f" The {loss.total_name} is {rounded(bands.deviance, 6)}."
    )
    blocks: list[Block] = [
        Paragraph(opening),
        *(Paragraph(notice, alert=True) for notice in bands.notices),
        _grid(bands, roles, words),
        Paragraph(" ".join(_method(bands, loss, demands, plan))),
    ]
    return blocks


def _grid(bands: Bands, roles: Roles, words: ModelWords) -> Grid:
    weighed_by = {"exposure": roles.exposure} if roles.exposure else {"weight": roles.weights}
    amounts = {column: name for column, name in weighed_by.items() if name}
    rows = [
        [
            str(row["band"]),
            row["rule"].removeprefix("(").removesuffix(")"),
            f"{row['n']:,}",
            *(figure_text(row[column]) for column in amounts),
            words.written(figure_text(row["value"])),
            interval_text(row, "value_lower", "value_upper"),
        ]
        for row in bands.table.iter_rows(named=True)
    ]
    header = ["band", "rule", "rows", *amounts.values(), words.value, INTERVAL]
    return Grid(header, rows, "rl" + "r" * (len(header) - 2))


def _method(bands: Bands, loss: Loss, demands: Demands, plan: FoldPlan | None) -> Iterator[str]:
    if plan:
        yield (
            f"Cross-validation tried up to {MOST_TRIED} bands, and kept the fewest that predict"
            " about as well as the best. To set the number yourself, use n (-n)."
        )
        yield from filter(None, [plan.remark])
    if len(bands) == 1:
        return
    limits = [f"at least {demands.rows:,} rows in each"] if demands.rows > 1 else []
    if demands.exposure:
        limits.append(f"an exposure of at least {exact(demands.exposure)} in each")
    if demands.direction:
        limits.append(f"values that only {'rise' if demands.direction > 0 else 'fall'}")
    among = f", with {in_words(limits)}," if limits else ""
    if bands.is_proven_best:
        yield f"No other choice of so many bands{among} has a lower {loss.total_name}."
    elif bands.banding.predictor.kind is Kind.CATEGORICAL and limits:
        yield f"These are the best groups{among} of levels that are neighbours in value."
    else:
        yield (
            f"These are the best bands{among} that were found. The column has too many different"
            " values to try every choice."
        )
    yield "The bands were chosen on these rows, so they will tend to differ less on new ones."
