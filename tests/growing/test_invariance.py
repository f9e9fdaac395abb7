"""What must not change a tree, and the awkward numbers that must not break one."""

import math
import re
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from cases import AWKWARD, TEXTBOOK
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import mixed_table

import plainleaf

seeds = st.integers(0, 10**6)
doubles = st.floats(allow_nan=False, allow_infinity=False)


def tied_table(seed):
    """Whole responses and repeated rows, so that gains, alphas and fold order all meet ties."""
    table = mixed_table(seed, 70).with_columns(pl.col("y").round(0))
    return table.drop("x", "day") if seed % 2 else table


@given(seeds)
def test_row_and_column_order_change_nothing(seed):
    table, rng = tied_table(seed), np.random.default_rng(seed)
    table = table.with_columns(w=rng.choice([0.1, 0.7, 3.3], 70), y=pl.col("y") / 10)
    shuffled = table.select(rng.permutation(table.columns).tolist())[rng.permutation(70)]
    one, other = (plainleaf.fit(data, "y", weights="w", prune="min") for data in (table, shuffled))
    assert re.sub(r"Row \d+", "A row", str(one)) == re.sub(r"Row \d+", "A row", str(other))
    # Sums are held to 32 digits, so only a mean that cancels to about zero can differ at all.
    np.testing.assert_allclose(one.predict(table), other.predict(table), rtol=0, atol=1e-30)


@given(
    seeds,
    st.sampled_from([(1, 1e9), (1e-9, 0), (0.1, 1000), (1e300, 0), (1e-300, 0), (1, -1e13)]),
    st.sampled_from([1, 3, 1e-200, 1e250]),
    st.sampled_from([{}, {"prune": "min"}, {"prune": "none", "min_leaf": 1}, {"max_leaves": 6}]),
)
def test_scale_and_offset_change_no_split(seed, change, heavier, options):
    table, (scale, shift) = tied_table(seed), change
    w = np.random.default_rng(seed).integers(1, 4, 70)
    one = plainleaf.fit(table, "y", weights=w, **options)
    moved = table.with_columns(pl.col("y") * scale + shift)
    other = plainleaf.fit(moved, "y", weights=w * float(heavier), **options)
    assert one.leaves()["rule"].to_list() == other.leaves()["rule"].to_list()
    expected = one.predict(table) * scale + shift
    np.testing.assert_allclose(other.predict(table), expected, rtol=1e-13, atol=1e-13 * scale)


@given(seeds)
def test_turning_the_response_over_changes_no_leaf(seed):
    table = tied_table(seed).drop("group")  # its lower mean goes left, which decides equal weights
    one = plainleaf.fit(table, "y", prune="min")
    other = plainleaf.fit(table.with_columns(-pl.col("y")), "y", prune="min")
    assert one.apply(table).tolist() == other.apply(table).tolist()


@given(seeds)
def test_weights_equal_repeated_rows(seed):
    table, w = tied_table(seed), np.random.default_rng(seed).integers(0, 4, 70)
    options = {"prune": "none", "min_leaf": 1}
    weighted = plainleaf.fit(table, "y", weights=w, **options)
    repeated = plainleaf.fit(table[np.repeat(np.arange(70), w)], "y", **options)
    np.testing.assert_allclose(weighted.predict(table), repeated.predict(table))
    assert weighted.rss == pytest.approx(repeated.rss)


@settings(max_examples=300)
@given(doubles, doubles, st.booleans())
def test_any_two_doubles_are_separated(one, other, adjacent):
    other = math.nextafter(one, 0 if one else 1) if adjacent or one == other else other
    model = plainleaf.fit({"x": [one, other], "y": [0, 10]}, "y", prune="none")
    assert model.predict({"x": [one, other]}).tolist() == [0, 10]
    _, relation, number = model.leaves()["rule"][0].split()
    cut = {"<=": float(number), "<": math.nextafter(float(number), -math.inf)}[relation]
    assert min(one, other) <= cut < max(one, other)
    assert cut == model.tree.splits.cut[0]


@settings(max_examples=300)
@given(st.integers(-(10**8), 10**8), st.integers(1, 10**4), st.integers(-30, 30))
def test_cut_is_the_decimal_midpoint(low, gap, exponent):
    below, above = (Decimal(digits).scaleb(exponent) for digits in (low, low + gap))
    model = plainleaf.fit({"x": [float(below), float(above)], "y": [0, 1]}, "y", prune="none")
    assert model.tree.splits.cut[0] == float((below + above) / 2)


def test_long_cut_is_shortened_inside_its_gap():
    model = plainleaf.fit({"x": np.log([10, 11]), "y": [0, 1]}, "y", prune="none")
    assert model.leaves()["rule"][0] == "x <= 2.35024"


def test_small_steps_are_found_beside_huge_ones():
    y = [0, 0, 1e-9, 1e-9, 1e12, 1e12, 1e12 + 1, 1e12 + 1]
    model = plainleaf.fit({"x": range(8), "y": y}, "y", prune="none")
    assert (model.n_leaves, model.rss, model.predict({"x": range(8)}).tolist()) == (4, 0, y)


@pytest.mark.parametrize("name", [name for name, case in AWKWARD.items() if "expect" in case])
def test_awkward_case(name):
    case = AWKWARD[name]
    model = plainleaf.fit(case["data"], "y", prune="none", **case.get("options", {"min_leaf": 1}))
    assert model.predict(case["query"]).tolist() == case["expect"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("printed-cut-is-the-cut", "x <= 0.15 "),
        ("twin-columns", "a <= 0.5 ties with b <= 0.5"),
        ("missingness-is-the-signal", " x is missing "),
        ("missing-joins-the-low-side", "x <= 2.5 or x is missing"),
        ("response-far-from-zero", "Training RMSE 0, R² 1, RSS 0."),
        ("response-far-from-zero", "100,000,001"),
    ],
)
def test_awkward_case_in_print(name, words):
    assert words in str(plainleaf.fit(AWKWARD[name]["data"], "y", prune="none", min_leaf=1))


@pytest.mark.parametrize("name", [name for name, case in TEXTBOOK.items() if "fitted_by" in case])
def test_textbook_fit(name):
    case = TEXTBOOK[name]
    leaves = plainleaf.fit(case["data"], "y", **case["fitted_by"]).leaves()
    assert leaves["value"].to_list() == case["means"]
    assert leaves["rss"].to_list() == case["leaf_rss"]


def test_tied_cuts_go_to_the_lower_and_are_reported():
    model = plainleaf.fit(TEXTBOOK["tied-cuts"]["data"], "y", max_depth=1)
    assert "x <= 1.5 ties with x <= 2.5" in str(model)
