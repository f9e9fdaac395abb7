"""Where the training data lay, and how much of some new data lies elsewhere."""

import math

import numpy as np

from plainleaf.checks.support.audit import AuditSummary, audit_table
from plainleaf.checks.support.verdicts import TIERS, judge
from plainleaf.data.encoding import encode
from plainleaf.data.predictors import Kind
from plainleaf.data.tables import Table
from plainleaf.numbers import digits_to_tell_apart, percent, rounded
from plainleaf.phrases import counted
from plainleaf.plots import slices
from plainleaf.prediction import exposure_of
from plainleaf.tree.routing import find_leaves
from plainleaf.tree.tree import Tree
from plainleaf.wording.document import Block, Grid, Heading, Paragraph


def range_text(tree: Tree, j: int, brief: bool = False) -> str:
    """`1613 to 5140`, `3 levels`, or nothing if that is not known."""
    predictor, ranges = tree.predictors[j], tree.evidence.ranges
    if ranges is None:
        return ""
    if ranges.low[j] > ranges.high[j]:
        return "always missing"
    if predictor.has_levels:
        seen = len(predictor.levels) - len(ranges.unseen_levels[j])
        return "" if np.isnan(ranges.low[j]) else counted(seen, "level")
    edges = slices.data_edges(tree, j)
    low, high = ("" if math.isnan(edge) else predictor.text(edge) for edge in edges)
    if brief and low and high and predictor.kind is Kind.NUMERIC and len(low + high) > 20:
        return "about " + " to ".join(rounded(e, digits_to_tell_apart(*edges)) for e in edges)
    if low and high:
        return f"{low} to {high}"
    return (low and f"from {low}") or (high and f"up to {high}")


def range_grid(tree: Tree, order: list[int]) -> Grid:
    """The edges of the data beside the outermost cuts, which are not the same thing."""
    rows = []
    for j in order:
        cuts = tree.splits.cut[tree.splits.predictor == j]
        cuts, predictor = cuts[np.isfinite(cuts)], tree.predictors[j]
        outermost = [predictor.text(end(cuts)) if len(cuts) else "" for end in (np.min, np.max)]
        missing = tree.evidence.ranges.missing[j] if tree.evidence.ranges else math.nan
        absent = "" if math.isnan(missing) else f"{missing:,.0f}"
        use = "" if j in tree.used else "not used by the tree"
        rows.append([predictor.name, range_text(tree, j) or "not known", absent, *outermost, use])
    header = ["predictor", "training data", "missing", "lowest cut", "highest cut", ""]
    return Grid(header, rows, "lrrrrl")


def new_data_blocks(tree: Tree, table: Table) -> list[Block]:
    """The first is the finding. Rows are only ever counted: an audit's reasons would quote them."""
    summary, name = AuditSummary(tree), tree.roles.exposure
    rates = name is None or table.find(name) is None
    summary.add(audit_table(tree, table, rates), exposure_of(tree, table, rates))
    headline = summary.headline()
    if not summary.rows:
        return [Paragraph(headline)]
    figures = summary.to_dict()
    chance = figures["alarm_share_by_chance"] or 0
    blocks: list[Block] = [
        Paragraph(headline, alert=figures["alarm_share"] > chance),
        Grid(["support", "rows", "share", ""], summary.tiers(), "lrrl"),
        *map(Paragraph, summary.caveats()),
        *(Paragraph(notice, alert=True) for notice in table.notices),
    ]
    return blocks + _where_blocks(tree, table) if summary.alarms else blocks


def _where_blocks(tree: Tree, table: Table) -> list[Block]:
    x = encode(table, tree.predictors)
    leaf_of_row = find_leaves(tree.splits, x)
    verdicts = judge(tree, x, leaf_of_row)
    alarmed = np.flatnonzero(verdicts.is_alarm)
    culprit, tier = verdicts.culprit[alarmed], verdicts.tier[alarmed]
    assert tree.evidence.ranges
    is_above = (tier == 0) & (x[alarmed, culprit] > tree.evidence.ranges.high[culprit])
    kinds, counts = np.unique(np.c_[culprit, tier, is_above], axis=0, return_counts=True)
    rows = []
    for position in np.argsort(-counts, kind="stable"):
        (j, own, above), count = kinds[position].tolist(), counts[position]
        what = TIERS[own] if own else "above the range" if above else "below the range"
        use = "" if j in tree.used else "not used by the tree"
        figures = [f"{count:,}", percent(count / len(x))]
        rows.append([tree.predictors[j].name, what, *figures, range_text(tree, j), use])
    number = tree.splits.leaf_number[leaf_of_row]
    in_leaf, alarms = np.bincount(number), np.bincount(number[alarmed])
    worst = [leaf for leaf in np.argsort(-alarms, kind="stable")[:5] if alarms[leaf]]
    leaves = "; ".join(f"leaf {k}, {alarms[k]:,} of {in_leaf[k]:,}" for k in worst)
    return [
        Heading("Where the alarms are"),
        Paragraph("Each row is counted once, under the predictor that its verdict names first."),
        Grid(["predictor", "alarm", "rows", "share", "training data", ""], rows, "llrrrl"),
        Paragraph(f"The leaves with the most alarms: {leaves}."),
    ]
