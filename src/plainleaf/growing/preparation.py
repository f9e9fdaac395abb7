"""Large losses: limited before a fit, and spread back after it."""

from dataclasses import replace

import numpy as np

from plainleaf.arrays import Floats
from plainleaf.data.dataset import Dataset
from plainleaf.errors import PlainleafError
from plainleaf.tree.tree import Tree


def capped(data: Dataset, cap: float | None) -> Dataset:
    """The rows with no total above `cap`."""
    if cap is None:
        return data
    return replace(
        data, y=np.minimum(data.y, cap if data.exposure is None else cap / data.exposure)
    )


def with_excess_spread(tree: Tree, data: Dataset, limited: Dataset) -> Tree:
    """Raise every value by one factor, so that the total is that of the rows before capping."""
    rows = int(np.count_nonzero(limited.y < data.y))
    if not rows:
        return tree
    weight = _weights_of_totals(data, tree.loss.power)
    kept, excess = float(weight @ limited.y), float(weight @ (data.y - limited.y))
    if kept <= 0:
        raise PlainleafError("cap needs a target whose capped values add up to more than 0.")
    load = 1 + excess / kept
    larger = tree.min_rule_tree and with_excess_spread(tree.min_rule_tree, data, limited)
    tree = replace(tree, min_rule_tree=larger).with_values(tree.value * load)
    return tree.with_provenance(cap_load=load, cap_excess=excess, rows_capped=rows)


def _weights_of_totals(data: Dataset, power: float) -> Floats:
    """What each y is multiplied by in the target's total: `as_corrections`, undone."""
    if data.offset is None or power == 1:
        return data.weight_or_ones
    if data.roles.weights is None:
        return data.offset
    if data.roles.exposure is None:
        return data.weight_or_ones * data.offset ** (power - 1)
    raise PlainleafError("cap cannot be combined with all of offset, weights and exposure.")
