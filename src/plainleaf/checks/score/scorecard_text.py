"""The scorecard in words."""

import math
from collections.abc import Iterator
from typing import Any

import polars as pl

from plainleaf.checks.score.rivals import CONSTANT, LINE, TREE
from plainleaf.checks.score.score_record import Scorecard
from plainleaf.checks.score.scores import CONFIDENCE
from plainleaf.numbers import percent, rounded
from plainleaf.phrases import counted
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Heading, Paragraph
from plainleaf.wording.notation import written_name

INTERVAL = f"{percent(CONFIDENCE)} interval"
_MEASURES = {"rmse": "RMSE", "mae": "MAE", "deviance": "deviance", "gini": "Gini"}
_BINS_SHOWN = 40


def score_blocks(tree: Tree, card: Scorecard) -> list[Block]:
    """The verdict, the scores, and how sure their differences are."""
    scope = counted(card.rows, "row")
    if card.groups is not None:
        scope += f" in {counted(card.groups, 'group')}"
    return [
        Paragraph(f"Scorecard for {written_name(tree.roles.target)}, on {scope}."),
        *(Paragraph(notice, alert=True) for notice in card.notices),
        Paragraph(" ".join(_verdicts(tree, card))),
        _score_grid(card),
        Paragraph(" ".join(_meanings(tree, card))),
        Heading("Each rival's score minus the tree's"),
        _difference_grid(card),
        Paragraph(_about_differences(card)),
    ]


def bin_blocks(tree: Tree, card: Scorecard) -> list[Block]:
    """Lift, double lift, and actual against expected by column."""
    blocks: list[Block] = [
        Heading("Lift"),
        Paragraph(
            "The rows are sorted by the tree's prediction and put into bins. In a good model, the"
            " actual mean rises from bin to bin and stays close to the tree's."
        ),
        *_bin_grid(tree, card.lift, "prediction"),
    ]
    for rival, table in card.double_lift.items():
        sign = "/" if tree.loss.link.is_log else "-"
        blocks += [
            Heading(f"Double lift: the tree against {_called(rival)}"),
            Paragraph(
                "The two models disagree most in the first and last bins. The better model is the"
                " one that is closer to the actual mean there."
            ),
            *_bin_grid(tree, table, f"tree {sign} {written_name(rival)}"),
        ]
    for name, table in card.by.items():
        blocks.append(Heading(f"Actual against expected, by {written_name(name)}"))
        blocks += _bin_grid(tree, table, name)
    return blocks


def figure_text(number: float | None, digits: int = 4) -> str:
    if number is None:
        return ""
    return "infinite" if math.isinf(number) else rounded(number, digits)


def interval_text(row: dict[str, Any], lower: str = "lower", upper: str = "upper") -> str:
    if row[lower] is None or row[upper] is None:
        return ""
    return f"{figure_text(row[lower], 3)} to {figure_text(row[upper], 3)}"


def _called(model: str) -> str:
    return {LINE: "the line", CONSTANT: "a constant"}.get(model, written_name(model))


def _verdicts(tree: Tree, card: Scorecard) -> Iterator[str]:
    measure = "squared error" if tree.loss.is_squared else "deviance"
    yield f"Judged by {measure}:"
    for row in card.differences.filter(measure="deviance").iter_rows(named=True):
        rival = _called(row["model"])
        if row["difference"] is None or math.isinf(row["difference"]):
            yield (
                f"The tree and {rival} cannot be compared, since a prediction that the data rules"
                " out (such as zero, where there was a claim) makes the deviance infinite."
            )
        elif row["better"] is None:
            yield f"These rows cannot tell the tree and {rival} apart."
        elif row["better"] == TREE:
            yield f"The tree predicts better than {rival}."
        else:
            yield f"The tree predicts worse than {rival}."


def _score_grid(card: Scorecard) -> Grid:
    rows = [
        [
            row["model"],
            *(figure_text(row[name], 5) for name in ("rmse", "mae", "deviance")),
            _share_text(row["explained"]),
            _decimals(row["gini"]),
            _decimals(row["actual_over_expected"]),
        ]
        for row in card.table.iter_rows(named=True)
    ]
    header = ["model", "RMSE", "MAE", "deviance", "explained", "Gini", "actual/expected"]
    return Grid(header, rows, "lrrrrrr")


def _share_text(share: float | None) -> str:
    return "" if share is None or math.isinf(share) else f"{round(share, 4) + 0.0:.2%}"


def _decimals(number: float | None) -> str:
    return "" if number is None else f"{round(number, 3) + 0.0:.3f}"


def _meanings(tree: Tree, card: Scorecard) -> Iterator[str]:
    yield "RMSE, MAE (mean absolute error) and mean deviance measure error, so lower is better."
    if tree.roles.exposure:
        exposure = written_name(tree.roles.exposure)
        yield f"They are errors per unit of {exposure}, and each row counts by its {exposure}."
    yield "Explained is the share of the deviance that a model removes, against these rows' mean."
    if card.table["gini"].null_count():
        yield "There is no Gini, which needs a target that is never negative and not always zero."
    else:
        yield "Gini is higher if a model is better at ranking the rows, and 0 if it cannot."
    if tree.roles.offset:
        yield f"The constant is {written_name(tree.roles.offset)} with one correction for all rows."
    else:
        yield "The constant predicts the same mean for every row."
    if LINE not in card.table["model"]:
        yield "This model has no comparison line."


def _difference_grid(card: Scorecard) -> Grid:
    rows = [
        [
            row["model"],
            _MEASURES[row["measure"]],
            figure_text(row["difference"], 3),
            interval_text(row),
            row["better"] or "unclear",
        ]
        for row in card.differences.drop_nulls("difference").iter_rows(named=True)
    ]
    return Grid(["rival", "measure", "difference", INTERVAL, "better"], rows, "llrrl")


def _about_differences(card: Scorecard) -> str:
    words = "Where an interval includes 0, the difference could be chance."
    if card.groups is not None:
        words += " The intervals allow for rows of one group being alike."
    return words


def _bin_grid(tree: Tree, table: pl.DataFrame, title: str) -> list[Block]:
    weight = tree.roles.exposure or tree.roles.weights
    rows = table.head(_BINS_SHOWN).to_dicts()

    def figures(name: str) -> list[str]:
        return [figure_text(row[name]) for row in rows]

    columns = [(title, [row["bin"] for row in rows]), ("rows", [f"{row['n']:,}" for row in rows])]
    if weight:
        columns.append((weight, figures("weight")))
    columns += [("actual", figures("actual")), (INTERVAL, list(map(interval_text, rows)))]
    columns.append((TREE, figures("expected")))
    rivals = [name for name in table.columns if name.startswith("expected_")]
    columns += [(name.removeprefix("expected_"), figures(name)) for name in rivals]
    columns.append(("actual/tree", [_decimals(row["actual_over_expected"]) for row in rows]))
    header, cells = zip(*columns, strict=True)
    grid = Grid(header, list(zip(*cells, strict=True)), "l" + "r" * (len(header) - 1))
    if len(table) <= _BINS_SHOWN:
        return [grid]
    return [grid, Paragraph(f"These are the first {_BINS_SHOWN} of {len(table):,} bins.")]
