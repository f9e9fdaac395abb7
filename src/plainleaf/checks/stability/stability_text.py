"""The stability of splits, leaves and predictions, in words."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from plainleaf.checks.score.scorecard_text import figure_text, interval_text
from plainleaf.checks.stability.sample import Sample
from plainleaf.checks.stability.splits import STABLE_SHARE, SplitStability, Verdict
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.numbers import digits_to_tell_apart, percent, rounded
from plainleaf.phrases import counted
from plainleaf.tree.regions import region_of
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import rule_text, side_text
from plainleaf.wording.document import Block, Grid, Heading, Paragraph
from plainleaf.wording.model_kinds import words_for
from plainleaf.wording.notation import written_name

_MOST_LINES, _MOST_ROWS = 60, 10
_MEANINGS = {
    Verdict.STABLE: f"At least {percent(STABLE_SHARE)} of the refits split on this predictor here.",
    Verdict.TWIN: "The rival sends nearly the same rows each way, so choosing it would change"
    " only the wording.",
    Verdict.CUT_VARIES: "The predictor is solid, but the refits divide it in different places, as"
    " when its effect is gradual.",
    Verdict.UNSTABLE: "The difference is real, but another sample would often make another split"
    " here.",
    Verdict.CHANCE: "A search of pure noise could find a split as good as this one.",
}


def verdict(splits: Sequence[SplitStability], stable_gain: float) -> str:
    if not splits:
        return "The tree is a single leaf, so it has no split to check."
    stable = sum(own.is_stable for own in splits)
    if len(splits) == 1:
        return f"The tree's only split is {'stable' if stable else 'not stable'}."
    if len(splits) == 2 and stable != 1:
        return "Both splits are stable." if stable else "Neither split is stable."
    if stable in (0, len(splits)):
        return f"{'All' if stable else 'None'} of the {len(splits):,} splits are stable."
    return (
        f"{stable:,} of the {len(splits):,} splits {'is' if stable == 1 else 'are'} stable."
        f" Stable splits give {percent(stable_gain)} of the tree's improvement on a single leaf."
    )


def stability_blocks(
    sample: Sample,
    splits: Sequence[SplitStability],
    resamples: int,
    conclusion: str,
    notices: Sequence[str],
    rows: pl.DataFrame | None,
) -> list[Block]:
    units = "rows" if sample.groups is None else "groups of related rows"
    opening = (
        f"The tree was fitted again {resamples:,} times, each time on a random half of the {units}."
    )
    blocks: list[Block] = [Paragraph(f"{opening} {conclusion}")]
    blocks += [Paragraph(notice, alert=True) for notice in notices]
    if splits:
        blocks += _split_blocks(sample.tree, splits)
    if rows is not None and len(rows):
        blocks += _row_blocks(rows)
    return blocks


def _split_blocks(tree: Tree, splits: Sequence[SplitStability]) -> Iterator[Block]:
    highest = sorted(splits, key=lambda own: tree.splits.depth[own.node])[:_MOST_LINES]
    shown = sorted(highest, key=lambda own: own.node)
    header = ["node", "split", "chosen", "cut ranged", "nearest rival", "verdict"]
    yield Grid(header, [_split_line(tree, own) for own in shown], "rlrlll", ["cut ranged"])
    if len(shown) < len(splits):
        yield Paragraph(f"These are the top {len(shown)} splits. .table (--json) has them all.")
    yield Paragraph(
        '"Chosen" is the share of the refits that split on the same predictor at that place.'
        ' "Cut ranged" holds 95% of their cuts. The rival is the predictor that they chose instead.'
    )
    for own in sorted(Counter(own.verdict for own in shown), key=list(Verdict).index):
        yield Paragraph(f"{own.capitalize()}: {_MEANINGS[own]}")


def _split_line(tree: Tree, own: SplitStability) -> list[str]:
    split, rival = tree.splits.at(own.node), ""
    if own.rival is not None:
        twin = ", a twin" if own.rival_is_twin else ""
        rival = f"{written_name(tree.predictors[own.rival].name)} ({own.rival_share:.0%}{twin})"
    cuts = _cut_range(tree.predictors[split.predictor], own.cut_lower, own.cut_upper)
    condition = side_text(split, True, tree.predictors)
    return [str(own.node + 1), condition, f"{own.share:.0%}", cuts, rival, own.verdict.value]


def _cut_range(predictor: Predictor, lower: float, upper: float) -> str:
    if math.isnan(lower) or predictor.kind is Kind.BOOLEAN:
        return ""
    if lower == upper:
        return "the same"
    if predictor.kind is not Kind.NUMERIC:
        return f"{predictor.text(lower)} to {predictor.text(upper)}"
    digits = digits_to_tell_apart(lower, upper)
    return f"{rounded(lower, digits)} to {rounded(upper, digits)}"


def _row_blocks(rows: pl.DataFrame) -> Iterator[Block]:
    yield Heading("How far the predictions move")
    shown = rows.with_row_index("row", 1)
    if len(rows) > _MOST_ROWS:
        typical = figure_text(rows.select(pl.col("sd").median()).item(), 3)
        yield Paragraph(
            f"Across the refits, a typical prediction has a standard deviation of {typical}. Of the"
            f" {len(rows):,} rows, these move the most. .rows (--output) has them all."
        )
        shown = shown.sort("sd", descending=True, maintain_order=True).head(_MOST_ROWS)
    lines = [
        [
            f"{own['row']:,}",
            figure_text(own["prediction"]),
            interval_text(own),
            figure_text(own["sd"], 3),
        ]
        for own in shown.iter_rows(named=True)
    ]
    yield Grid(["row", "prediction", "95% of the refits", "standard deviation"], lines, "rrrr")
    yield Paragraph(
        "This is how much the prediction depends on the sample. A single outcome varies more: for"
        " that, see the lower and upper columns of audit."
    )


def interval_blocks(sample: Sample, table: pl.DataFrame, notices: Sequence[str]) -> list[Block]:
    tree, words = sample.tree, words_for(sample.tree)
    what = "mean" if words.value == "value" else words.value
    opening = f"Each interval is a 95% interval for the leaf's true {what}."
    if sample.may_be_training_rows and tree.n_leaves > 1 and tree.provenance.origin == "typed":
        opening += (
            " It allows for the splits having been chosen on these rows. The plain one does not."
        )
    elif sample.may_be_training_rows and tree.n_leaves > 1:
        opening += (
            " The search chose each leaf because its rows stood out, and some of that was luck. So"
            " where a split is weak, the interval reaches further back toward the other rows than"
            " the plain interval does."
        )
    shown = table.sort("n", descending=True, maintain_order=True).head(_MOST_LINES).sort("leaf")
    lines = [
        [
            str(own["leaf"]),
            _leaf_rule(tree, own["leaf"]),
            f"{own['n']:,}",
            words.written(figure_text(own["value"])),
            _interval(own["lower"], own["upper"]),
            _interval(own["plain_lower"], own["plain_upper"]),
        ]
        for own in shown.iter_rows(named=True)
    ]
    header = ["leaf", "rule", "rows", words.value, "95% interval", "plain interval"]
    blocks: list[Block] = [Paragraph(opening), *(Paragraph(own, alert=True) for own in notices)]
    blocks.append(Grid(header, lines, "rlrrrr", ["plain interval"]))
    if len(shown) < len(table):
        rest = counted(len(table) - len(shown), "smaller leaf", "smaller leaves")
        blocks.append(Paragraph(f"This leaves out {rest}. .table (--json) has them all."))
    return blocks


def _leaf_rule(tree: Tree, number: int) -> str:
    region = region_of(tree.splits, tree.predictors, int(tree.splits.leaves[number - 1]))
    return rule_text(region, tree.predictors, brief=True)


def _interval(lower: float | None, upper: float | None) -> str:
    if lower is None or upper is None:
        return "too few rows"
    digits = digits_to_tell_apart(lower, upper)
    return f"{figure_text(lower, digits)} to {figure_text(upper, digits)}"
