"""What the user should know about the tree that was fitted."""

import shlex
from collections.abc import Iterator

import numpy as np

from plainleaf.arrays import Floats, Floats2D, Indices
from plainleaf.compiled import kernel, runnable
from plainleaf.data.dataset import Dataset
from plainleaf.data.predictors import Kind
from plainleaf.growing.column_names import may_name_row_numbers, names_a_length_of_time, names_an_id
from plainleaf.growing.greedy.guard import guarded_columns
from plainleaf.numbers import exact, percent, rounded
from plainleaf.phrases import counted
from plainleaf.tree.losses import unit_deviance
from plainleaf.tree.options import Options
from plainleaf.tree.tree import Tree

_LEAST_IDS = 20  # different values
_LEAST_ROWS = 5  # in a smaller leaf, one row often holds most of it
_FAR_OUT = 50  # times the mean deviance of the other rows
_LARGE = 5  # times the mean total of the other rows that have one
_ROWS_NAMED = 3
COMPARISON = "The thorough search was tested"  # how that remark begins


def column_notices(tree: Tree, data: Dataset) -> Iterator[str]:
    """Name the columns in the tree that are probably not meant as predictors."""
    for column in sorted(tree.used):
        name, values = data.predictors[column].name, data.x[:, column]
        if data.predictors[column].kind is not Kind.NUMERIC:
            continue
        counts_rows = may_name_row_numbers(name) and bool((np.diff(values) >= 1).all())
        if (names_an_id(name) or (counts_rows and len(data.predictors) > 1)) and len(
            distinct := np.unique(values)
        ) >= _LEAST_IDS:
            if not (distinct % 1 > 0).any():
                yield (
                    f"The tree uses {name!r}, which looks like an id, and the size of an id seldom"
                    f" means anything. Leave it out with exclude={name!r} (--exclude"
                    f" {shlex.quote(name)}), or give it as groups= (--groups) if rows share one."
                )
        elif tree.loss.counts_events and data.exposure is None and names_a_length_of_time(name):
            yield (
                f"The tree splits on {name!r}. If that is how long each row was observed, give"
                f" exposure={name!r} (--exposure {shlex.quote(name)}) instead."
            )


def alpha_notices(options: Options, root_deviance: float) -> Iterator[str]:
    if not isinstance(options.prune, str) and 0 < options.prune <= 0.1 and root_deviance > 10:
        given = exact(options.prune)
        yield (
            f"prune={given} is alpha, the cost of a leaf in units of the"
            f" {options.fitted_loss.total_name}, which is {rounded(root_deviance)} at the root."
            f" If you mean rpart's cp, a share of that, use cp={given} (--cp {given})."
        )


def guard_remarks(tree: Tree, data: Dataset, options: Options) -> Iterator[str]:
    for column in sorted(guarded_columns(data, options)):
        predictor, place = data.predictors[column], "in" if column in tree.splits.used else "not in"
        yield (
            f"{predictor.name!r} has {len(predictor.levels):,} levels, and so many can fit noise."
            f" Its splits had to do better than chance would. It is {place} the tree."
            ' For plain CART use many_levels="exact" (--many-levels exact).'
        )


def dominant_row_remarks(tree: Tree, data: Dataset, leaf_of_row: Indices) -> Iterator[str]:
    """Name rows that hold most of a leaf's total or deviance, and are far from ordinary."""
    assert tree.evidence.stats
    y, value, weight = data.y, tree.value, data.weight_or_ones
    if tree.leaf_model.is_linear:
        y, value = y - tree.values_at(data.x, leaf_of_row), np.zeros(len(value))
    sums, tops = np.zeros((2, 2, len(value)))
    rows = np.zeros((2, len(value)))
    find = runnable(_find_largest, 4 * len(y))
    find(tree.loss.power, value, leaf_of_row, np.ascontiguousarray(y), weight, sums, tops, rows)
    with np.errstate(all="ignore"):
        shares = tops / sums
        others = np.array([[np.count_nonzero(y)], [len(y)]]) - 1
        is_far = tops * others > [[_LARGE], [_FAR_OUT]] * (sums.sum(axis=1, keepdims=True) - tops)
        importance = tops / sums.sum(axis=1, keepdims=True)
    is_dominant = (shares > 0.5) & is_far & (tree.evidence.stats.n >= _LEAST_ROWS)
    is_dominant[0] &= np.count_nonzero(y) > 1 and y.min() >= 0  # or there is no total to share
    nodes = np.flatnonzero(is_dominant.any(axis=0))
    kinds = np.where(is_dominant[0], 0, 1)[nodes]  # speak of the total, if both hold
    named = []
    for place in np.argsort(-importance[kinds, nodes], kind="stable")[:_ROWS_NAMED]:
        kind, node = kinds[place], nodes[place]
        named.append(
            f"Row {data.row_number(int(rows[kind, node])):,} alone holds"
            f" {percent(shares[kind, node])} of the {('total', tree.loss.total_name)[kind]} of"
            f" leaf {tree.splits.leaf_number[node]}."
        )
    if len(nodes) > len(named):
        more = counted(len(nodes) - len(named), "more leaf rests", "more leaves rest")
        named.append(f"{more} on one row in this way.")
    if named:
        advice = "Check the value" if len(nodes) == 1 else "Check these values"
        if not tree.leaf_model.is_linear and is_dominant[0].any():
            advice += ", or limit large ones with cap= (--cap)"
        yield f"{' '.join(named)} {advice}."


def is_about_leaves(remark: str) -> bool:
    """Whether a remark rests on the tree's own leaves, which pruning changes."""
    return remark.startswith(("Row ", COMPARISON))


@kernel
def _find_largest(
    power: float,
    value: Floats,
    leaf: Indices,
    y: Floats,
    w: Floats,
    sums: Floats2D,
    tops: Floats2D,
    rows: Floats2D,
) -> None:
    """By node, for totals and then deviances: their sum, the largest, and its row."""
    for row in range(len(y)):
        node = np.uint32(leaf[row])
        total, deviance = w[row] * y[row], w[row] * unit_deviance(power, y[row], value[node])
        sums[0, node] += total
        sums[1, node] += deviance
        if total > tops[0, node]:
            tops[0, node], rows[0, node] = total, row
        if deviance > tops[1, node]:
            tops[1, node], rows[1, node] = deviance, row
