"""The grower, the trace, the regions and SQL each restate routing. All must give one answer."""

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import mixed_table, probe_rows

import plainleaf
from plainleaf.data.encoding import encode
from plainleaf.data.training import training_set
from plainleaf.growing.fitting import fit_tree
from plainleaf.tree.regions import leaf_regions

OPTIONS = [
    {"prune": "none", "min_leaf": 1},
    {"max_leaves": 12},
    {"prune": "min"},
    {"max_depth": 4, "loss": "gamma"},
    {"max_depth": 2, "search": "optimal"},
    {"max_depth": 2, "leaves": "linear"},
]


@settings(max_examples=settings().max_examples // 3)
@given(seed=st.integers(0, 10**6), odd=st.booleans(), options=st.sampled_from(OPTIONS))
def test_grower_predict_trace_regions_and_sql_agree(agrees, seed, odd, options):
    table = mixed_table(seed, rows=60, odd=odd).with_columns(pl.col("y").abs())
    model = plainleaf.fit(table, "y", **options)
    tree = model.tree

    grown = fit_tree(training_set(table, "y"), tree.provenance.options)
    assert np.array_equal(tree.splits.leaf_number[grown.leaf_of_row], model.apply(table))

    # Training's own values, shuffled into new combinations, raise no alarm to hide the last tiers.
    shuffled = pl.DataFrame([column.shuffle(seed + j) for j, column in enumerate(table.drop("y"))])
    rows = pl.concat([probe_rows(model, seed, rows=100), shuffled], how="vertical_relaxed")
    leaves, x = model.apply(rows), encode(rows, tree.predictors)
    for number, region in enumerate(leaf_regions(tree.splits, tree.predictors), start=1):
        admitted = np.ones(len(x), bool)
        for j, constraint in region.items():
            admitted &= constraint.admits(x[:, j])
        assert np.array_equal(admitted, leaves == number)

    predictions = model.predict(rows)
    for row in range(0, len(rows), 16):
        traced = model.explain(rows[row]).to_dict()
        assert (traced["leaf"], traced["prediction"]) == (leaves[row], predictions[row])

    agrees(model, rows)
    agrees(plainleaf.from_rules(model.rules()), rows)
