"""A tree's leaves, pruning sequence and importance, as data frames."""

from typing import Any

import numpy as np
import polars as pl

from plainleaf.phrases import in_words
from plainleaf.summary import measures
from plainleaf.summary.region_columns import ENDINGS, region_columns
from plainleaf.summary.size_text import choice_notes
from plainleaf.tree.regions import leaf_regions
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import rule_text
from plainleaf.wording.document import visible
from plainleaf.wording.equation_text import equation_text
from plainleaf.wording.result_tables import Frame


class _LeafFrame(Frame):
    """Printed, it leaves out the columns that only restate the rule, and names them."""

    def __str__(self) -> str:
        restating = [name for name in self.columns if name.endswith(ENDINGS)]
        if "rule" not in self.columns or not restating:
            return super().__str__()
        names = visible(in_words(restating, most=8))
        return f"{Frame(self.drop(restating))}\nEach rule is also in the columns {names}."


def leaf_table(tree: Tree) -> pl.DataFrame:
    """Unknown figures are null."""
    leaves, stats = tree.splits.leaves, measures.node_stats(tree)
    weight, mean = stats.weight[leaves], stats.mean[leaves]
    regions = list(leaf_regions(tree.splits, tree.predictors))
    columns: dict[str, Any] = {
        "leaf": np.arange(1, len(leaves) + 1),
        "rule": [rule_text(region, tree.predictors) for region in regions],
        "n": stats.n[leaves],
        "weight": weight,
        "value": tree.value[leaves],
        "rss": measures.leaf_rss(tree),
        "mean": mean,
    }
    if not tree.loss.is_squared:
        columns["deviance"] = measures.leaf_deviances(tree)
        if tree.evidence.stats and tree.roles.offset is None:
            columns[tree.loss.sum_name] = weight * mean
            columns |= {"exposure": weight, "raw_rate": mean}
        elif tree.evidence.stats and tree.loss.counts_events:
            columns |= {tree.loss.sum_name: weight * mean, "expected": weight}
    columns |= _value_columns(tree)
    if tree.leaf_model.is_linear:
        columns["equation"] = [equation_text(tree, node) for node in leaves]
    columns["node"] = leaves.astype(int) + 1
    if labels := tree.provenance.leaf_labels:
        columns["label"] = [label or None for label in labels]
    columns |= region_columns(tree, regions)
    return _LeafFrame(pl.DataFrame(columns, nan_to_null=True).cast({"n": pl.Int64}))


def _value_columns(tree: Tree) -> dict[str, Any]:
    """What each value is worked out from."""
    provenance, leaves, columns = tree.provenance, tree.splits.leaves, {}
    if provenance.factors:
        return dict(vars(provenance.factors))
    if provenance.prior_weight or (tree.evidence.stats and not tree.loss.is_squared):
        columns["credibility"] = measures.credibilities(tree)[leaves]
    if provenance.balance != 1 or provenance.rows_capped:
        columns["before_balance"] = measures.values_before_balance(tree)[leaves]
        columns["balance"] = np.full(len(leaves), provenance.balance)
        columns["cap_load"] = np.full(len(leaves), provenance.cap_load)
    return columns


def pruning_table(tree: Tree) -> pl.DataFrame:
    pruning = measures.pruning_of(tree)
    positions = np.arange(len(pruning.leaves))
    unknown, notes = np.full(len(positions), np.nan), choice_notes(pruning)
    columns = {
        "leaves": pruning.leaves,
        "alpha": measures.alphas_of(tree, pruning),
        "cp": pruning.cp,
        "rel_error": pruning.rel_error,
        "cv_error": unknown if pruning.cv_error is None else pruning.cv_error,
        "cv_se": unknown if pruning.cv_se is None else pruning.cv_se,
        "chosen": positions == pruning.chosen,
        "why": [notes.get(position, "") for position in range(len(positions))],
    }
    return Frame(columns, nan_to_null=True)


def importance_table(tree: Tree) -> pl.DataFrame:
    gain = measures.gains_by_predictor(tree)
    with np.errstate(invalid="ignore"):
        share = np.where(gain > 0, gain / gain.sum(), 0)
    names = [predictor.name for predictor in tree.predictors]
    table = pl.DataFrame({"predictor": names, "importance": share, "gain": gain})
    return Frame(table.sort("importance", "predictor", descending=[True, False]))
