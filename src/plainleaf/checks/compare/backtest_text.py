"""The back-test in words: which form held up, inside the data and at which edge."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from plainleaf.checks.compare import backtest as back_test
from plainleaf.checks.compare.backtest import INSIDE, LINE, LINEAR_LEAVES, TREE, Comparison, Score
from plainleaf.data.dataset import Dataset
from plainleaf.growing.folds import FoldPlan
from plainleaf.numbers import rounded
from plainleaf.phrases import counted, in_words
from plainleaf.tree.losses import Loss
from plainleaf.tree.options import Options
from plainleaf.wording.document import Block, Grid, Heading, Paragraph
from plainleaf.wording.notation import written_name

_NAMES = {TREE: "the tree", LINE: "the line", LINEAR_LEAVES: "linear leaves"}
_VERDICTS = {
    "best": "best",
    "level": "not clearly worse",
    "worse": "clearly worse",
    "not fitted": "not fitted",
}
_CAUTION = (
    "This shows what happened at the edges of this data. It does not prove what lies beyond them."
    " There, a tree assumes that nothing changes any more, and a line that its slope goes on."
)


def comparison(
    data: Dataset, options: Options, plan: FoldPlan | None = None, linear_leaves: bool = True
) -> Comparison:
    """With an offset, `data` is the rows restated as corrections."""
    result = back_test.compare(data, options, plan, linear_leaves)
    return replace(result, blocks=comparison_blocks(result))


def comparison_blocks(result: Comparison) -> list[Block]:
    grouped = groupby(result.scores, lambda score: (score.test, score.predictor))
    inside, *edges = (list(scores) for _, scores in grouped)
    blocks: list[Block] = [Paragraph(sentence) for sentence in _opening(result)]
    blocks += [
        Heading("Inside the data"),
        Paragraph(f"By {result.folds}-fold cross-validation, {_finding(inside)}"),
        _grid(result, [inside]),
        Heading("At the edges"),
    ]
    if not edges:
        lack = (
            "No edge could be tested. The test needs a number or date with at least three different"
            f" values, and {back_test.FEWEST_EDGE_ROWS} rows at its top or bottom to hold out."
        )
        return [*blocks, Paragraph(lack), Paragraph(_legend(result.loss, False))]
    how = "Each model was fitted again without the rows at one edge, and scored on those rows."
    blocks += [Paragraph(how), *(Paragraph(_edge_sentence(edge)) for edge in edges)]
    blocks += [_grid(result, edges), Paragraph(_legend(result.loss, True))]
    if result.not_tested:
        names = in_words([written_name(name) for name in result.not_tested], len(result.not_tested))
        blocks.append(Paragraph(f"Less important, and not tested: {names}."))
    return [*blocks, Paragraph(_CAUTION, alert=True)]


def _opening(result: Comparison) -> Iterator[str]:
    rows = counted(result.rows, "row")
    if result.rows_used < result.rows:
        rows = f"a random sample of {result.rows_used:,} of the {rows}"
    words = (
        f"Back-test for {written_name(result.target)} on {rows}. Each model has its default"
        " settings, and is scored on rows that it was not fitted to."
    )
    if result.offset:
        words += f" Each one corrects the predictions in {written_name(result.offset)}."
    if result.loss.is_squared:
        yield f"{words} Errors are RMSE (the typical size of a miss), so lower is better."
    else:
        name = result.loss.family.word
        yield (
            f"{words} Errors are the mean {name} deviance, so lower is better. The line is"
            " a GLM with a log link. Linear leaves do not apply: they need squared error."
        )
    if result.fold_remark:
        yield result.fold_remark
    for model, reason in result.not_fitted.items():
        if model == LINE or result.loss.is_squared:
            yield f"{_NAMES[model].capitalize()} could not be fitted. {reason}"


def _finding(scores: Sequence[Score]) -> str:
    """Who did best, and who was clearly worse."""
    best = next((score for score in scores if score.verdict == "best"), None)
    if best is None:
        return "no model could be fitted."
    words = f"{_NAMES[best.model]} had the lowest error, {_give_or_take(best.error, best.se)}"
    for verdict, ending in list(_VERDICTS.items())[1:]:
        if own := [score for score in scores if score.verdict == verdict]:
            is_one = len(own) == 1 and own[0].model != LINEAR_LEAVES
            names = in_words([_NAMES[score.model] for score in own])
            words += f"; {names} {'was' if is_one else 'were'} {ending}"
    return words + "."


def _edge_sentence(scores: Sequence[Score]) -> str:
    first = scores[0]
    words = f"At the {first.test} of {written_name(str(first.predictor))}, {_finding(scores)}"
    if held := [_NAMES[score.model] for score in scores if score.held_up]:
        return f"{words} {in_words(held).capitalize()} held up."
    inside = rounded(min(score.inside for score in scores))
    return f"{words} None held up: when this edge was not held out, the error on it was {inside}."


def _grid(result: Comparison, tests: Sequence[Sequence[Score]]) -> Grid:
    at_edges = tests[0][0].test != INSIDE
    rows = []
    for scores in tests:
        for score in scores:
            gap = "" if score.verdict == "best" else _give_or_take(score.gap, score.gap_se)
            row = [score.model, _give_or_take(score.error, score.se), gap]
            if at_edges:
                which = f"{written_name(str(score.predictor))} {score.held_out}"
                edge = [which, f"{score.rows:,}"] if score is scores[0] else ["", ""]
                row = [*edge, *row, rounded(score.bias, 3), rounded(score.inside)]
            rows.append([*row, _VERDICTS[score.verdict]])
    header = ["model", result.metric, "above the best"]
    if at_edges:
        return Grid(["held out", "rows", *header, "bias", "inside", ""], rows, "lrlrrrrl")
    return Grid([*header, ""], rows, "lrrl")


def _legend(loss: Loss, at_edges: bool) -> str:
    far = back_test.far_above(loss)
    words = (
        "+/- is one standard error: how much the figure depends on which rows were scored. A model"
        f" is clearly worse if it is over {back_test.CLEAR} standard errors above the best."
    )
    columns = (
        " Bias is the mean of predicted minus actual. Inside is the error on the same rows in"
        " cross-validation, where the model had seen others like them. A model held up if it was"
        f" not clearly worse, and its error was at most {far:g} times the lowest error inside."
    )
    return words + columns if at_edges else words


def _give_or_take(number: float, standard_error: float) -> str:
    if not math.isfinite(number):
        return "infinite" if number > 0 else ""
    return f"{rounded(number)} +/- {rounded(standard_error, 2)}"
