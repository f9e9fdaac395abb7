"""Cases in which a figure could give a wrong impression."""

import numpy as np
import pytest
from figure_text import texts, words
from matplotlib.collections import PathCollection, PolyCollection

import plainleaf
from plainleaf.plots.canvas import TRAINING_WARNING
from plainleaf.plots.predictor_scale import NumberScale


def stones(rows=900):
    """Weight and length go closely together, and price follows length."""
    rng = np.random.default_rng(0)
    weight = rng.gamma(3, 0.3, rows)
    length = 5 * weight + rng.normal(size=rows) / 20
    return {"weight": weight, "length": length, "price": length**2 + rng.normal(size=rows)}


def drawn(figure, zorder):
    return [line.get_data() for line in figure.axes[0].lines if line.get_zorder() == zorder]


@pytest.mark.parametrize("with_data", [True, False])
def test_a_curve_is_bold_only_where_audit_raises_no_alarm(with_data):
    data = stones()
    model = plainleaf.fit(data, "price", max_leaves=12)
    figure = model.plot(
        "extrapolation", x="weight", at={"length": 3}, data=data if with_data else None
    )
    ((x, bold),) = drawn(figure, 5)
    support = model.audit({"weight": x, "length": np.full(len(x), 3)})["support"].to_numpy()
    assert 0 < np.isfinite(bold).sum() < 20
    assert set(support[np.isfinite(bold)]) <= {"inside", "outside_leaf"}


def test_curves_spread_over_correlated_data_and_real_predictions_are_drawn():
    data = stones()
    model = plainleaf.fit(data, "price", max_leaves=30)
    figure = model.plot("extrapolation", x="weight", data=data)
    centres = [x[np.isfinite(y)].mean() for x, y in drawn(figure, 5)]
    assert len(centres) == 3 and np.ptp(centres) > 0.8
    ((x, average),) = drawn(figure, 4.5)
    equal_bins = np.array_split(np.argsort(data["weight"]), len(x))
    expected = [model.predict(data)[rows].mean() for rows in equal_bins]
    np.testing.assert_allclose(average, expected, rtol=0.03)


def test_a_branch_is_pale_where_it_had_no_rows_even_if_other_branches_had():
    x = np.arange(100.0)
    data = {"x": x, "kind": np.where(x < 30, "a", "b"), "y": np.where(x < 30, 50, x // 50)}
    data["x"] = np.where(x == 40, 10, x)  # so that only the kind separates the two groups
    figure = plainleaf.fit(data, "y", max_leaves=3).plot(
        "extrapolation", at={"kind": "a"}, data=data
    )
    ((along, bold),) = drawn(figure, 5)
    assert (along[np.isfinite(bold)].min(), along[np.isfinite(bold)].max()) == (0, 29)


def test_a_row_is_marked_at_its_prediction_however_far_out():
    model = plainleaf.from_rules("x < 4.5 -> 5.11\nx >= 4.5 -> 9\ntraining: 0 <= x <= 14")
    figure = model.plot("extrapolation", row={"x": 300})
    assert drawn(figure, 7) == [([300], [9])] and figure.axes[0].get_xlim()[1] > 300
    assert "4.5" in texts(figure) and "outside the training data" in words(figure)


def test_training_rows_never_look_like_a_test():
    data = stones()
    model = plainleaf.fit(data, "price", max_leaves=5)
    shuffled = {name: column[::-1] for name, column in data.items()}
    for rows in (None, data, shuffled):
        assert TRAINING_WARNING in words(model.plot("actual", data=rows, title="Validation"))
    again = data | {"price": data["price"] + np.random.default_rng(1).normal(size=900)}
    assert TRAINING_WARNING not in words(model.plot("actual", data=again))


def cell_shares(axes):
    (cells,) = axes.findobj(PolyCollection)
    to_shares = axes.transData + axes.transAxes.inverted()
    return [to_shares.transform_path(path).get_extents().width for path in cells.get_paths()]


def test_a_leaf_at_the_very_edge_has_room_for_its_label():
    rules = "A <= 0 -> 1\nA > 0 and B <= 5 -> 2\nA > 0 and B > 5 -> 3\ntraining: 0 <= A <= 900"
    figure = plainleaf.from_rules(rules).plot("partition", x="A", y="B")
    assert min(cell_shares(figure.axes[0])) > 0.1
    assert {"leaf 1", "leaf 2", "leaf 3"} <= set(texts(figure))


def test_outliers_are_drawn_but_do_not_take_the_axis():
    a, b = np.random.default_rng(0).random((2, 300))
    a[:3] = 50, 70, 100
    data = {"a": a, "b": b, "y": 9 * (a > 20) + (a > 0.5) + (b > 0.5)}
    figure = plainleaf.fit(data, "y", max_leaves=5).plot("partition", x="a", y="b", data=data)
    axes = figure.axes[0]
    (dots,) = axes.findobj(PathCollection)
    across = (axes.transData + axes.transAxes.inverted()).transform(dots.get_offsets())[:, 0]
    assert 0 < across.min() < across.max() < 1 and np.ptp(across[3:]) > 0.7
    np.testing.assert_array_equal(dots.get_array(), data["y"])
    assert "squeezed" in words(figure)


@pytest.mark.parametrize("seed", range(20))
def test_a_squeezed_scale_keeps_order_and_can_be_undone(seed):
    ends = np.sort(np.random.default_rng(seed).standard_cauchy(4))
    scale = NumberScale.of(None, (ends[0], ends[3]), (ends[1], ends[2]), ends[1:2])
    points = np.linspace(*scale.span, 50)
    shares = scale.share(points)
    assert (np.diff(shares) > 0).all() and np.allclose(shares[[0, -1]], [0, 1])
    assert np.allclose([scale.middle(*scale.span, share) for share in shares], points)
