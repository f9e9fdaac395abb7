"""What a tree's prediction does beyond the training range, in words."""

import math
from dataclasses import dataclass

import numpy as np

from plainleaf.arrays import Bools, Floats, Indices, Ints
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.phrases import in_words
from plainleaf.tree.tree import Tree
from plainleaf.wording.conditions import bound_text, cut_text
from plainleaf.wording.notation import written_name
from plainleaf.wording.text_columns import Words, distinct_keys

_NAMES_SHOWN = 3


def consequences(tree: Tree, rows: Ints, leaf_of_row: Indices, j: int, is_above: Bools) -> Words:
    """For rows beyond the range of predictor `j`. It is the same for a leaf and a side."""
    keys, which = distinct_keys(leaf_of_row[rows].astype(np.int64) * 2 + is_above)
    leaves, sides = np.divmod(keys, 2)
    found = stretches(tree, leaves, np.full(len(keys), j), _NAMES_SHOWN + 1)
    names = {k: written_name(tree.predictors[k].name) for k in tree.splits.used}

    def consequence(leaf: int, side: int, low: float, high: float, others: list[int]) -> str:
        shape = _sloped(tree, leaf, j, side == 1) or _flat(tree.predictors[j], low, high)
        deciding = [names[other] for other in others if other >= 0]
        if len(deciding) > _NAMES_SHOWN:
            deciding[_NAMES_SHOWN:] = ["others"]
        verb = "decides" if len(deciding) == 1 else "decide"
        rest = f"; {in_words(deciding)} still {verb} the leaf" if deciding else ""
        return f" With the other inputs held fixed, {shape}{rest}."

    columns = (leaves, sides, found.low, found.high, found.others)
    return Words(rows, list(map(consequence, *(column.tolist() for column in columns))), which)


def _flat(predictor: Predictor, low: float, high: float) -> str:
    if predictor.kind is Kind.BOOLEAN:  # only a typed rule can test a value that never varied
        return "the prediction is the leaf's own"
    if low == -math.inf and high == math.inf:
        name = written_name(predictor.name)
        return f"the prediction is flat in {name}: this row's path has no cut on its value"
    if high == math.inf:
        return f"the prediction is flat from the cut at {cut_text(predictor, low).text} upward"
    if low == -math.inf:
        return f"the prediction is flat from the cut at {cut_text(predictor, high).text} downward"
    cuts = f"{cut_text(predictor, low).text} and {cut_text(predictor, high).text}"
    return f"the prediction is flat between the cuts at {cuts}"


def _sloped(tree: Tree, leaf: int, j: int, is_above: bool) -> str | None:
    for term in tree.leaf_model.equation(leaf).slopes:
        if term.predictor == j and term.slope:
            limit = term.high if is_above else term.low
            words = "the leaf's equation keeps its slope"
            if math.isinf(limit):
                return words
            return f"{words} as far as {bound_text(tree.predictors[j], limit)}, and then levels off"
    return None


@dataclass(frozen=True, eq=False)
class Stretches:
    """For pairs of a leaf and a number: the cuts between which the number stays in that leaf."""

    low: Floats
    high: Floats
    others: Indices  # the first few other predictors on the path, from the leaf up; then -1


def stretches(tree: Tree, leaf: Indices, predictor: Indices, most_others: int) -> Stretches:
    """One predictor's part of `regions.region_of`, for many leaves at once."""
    splits, others = tree.splits, np.full((len(leaf), most_others), -1, np.int32)
    low, high = np.full(len(leaf), -np.inf), np.full(len(leaf), np.inf)
    pair = np.flatnonzero(leaf > 0)
    node = leaf[pair]
    while len(pair):
        parent = splits.parent[node]
        tested, cut, is_left = splits.predictor[parent], splits.cut[parent], node == parent + 1
        own = tested == predictor[pair]
        high[pair] = np.minimum(high[pair], np.where(own & is_left, cut, np.inf))
        low[pair] = np.maximum(low[pair], np.where(own & ~is_left, cut, -np.inf))
        listed = others[pair]
        new = ~own & (listed != tested[:, None]).all(axis=1) & (listed[:, -1] < 0)
        others[pair[new], (listed[new] >= 0).sum(axis=1)] = tested[new]
        pair, node = pair[parent > 0], parent[parent > 0]
    return Stretches(low, high, others)
