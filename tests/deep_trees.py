"""A tree as deep as it can be. Typed rules would be arranged into a shallow one."""

import numpy as np

from plainleaf.data.predictors import Predictor
from plainleaf.model import Model
from plainleaf.tree.leaf_models import ConstantLeaves
from plainleaf.tree.provenance import Provenance
from plainleaf.tree.splits import Split, Splits
from plainleaf.tree.tree import Tree


def chain(leaves):
    nodes = [node for cut in range(leaves - 1) for node in (Split(0, float(cut)), None)]
    splits = Splits.from_preorder([*nodes, None])
    return Model(
        Tree(
            (Predictor("x"),),
            splits,
            ConstantLeaves(np.arange(len(splits), dtype=float)),
            provenance=Provenance("typed"),
        )
    )
