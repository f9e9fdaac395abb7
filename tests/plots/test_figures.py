import itertools

import matplotlib
import numpy as np
import polars as pl
import pytest
from cases import TEXTBOOK
from deep_trees import chain
from figure_text import svg_texts, texts
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex
from samples import mixed_table, probe_rows

import plainleaf
from plainleaf.cli.plot import KINDS as COMMAND_KINDS
from plainleaf.plots import KINDS, reductions
from plainleaf.plots.palette import VERMILION

CARS = plainleaf.example_path()
BRANCHED = TEXTBOOK["other-predictor-picks-the-leaf"]["data"]


def test_the_tree_shows_conditions_counts_and_values():
    shown = texts(plainleaf.fit(BRANCHED, "y", max_leaves=3).plot())
    assert {"x ≤ 50", "x > 50", "z ≤ 2", "z > 2", "30", "52", "92"} <= set(shown)
    assert shown.count("n = 2") == 3


@pytest.mark.parametrize("leaves", [2, 9, 60, "chain"])
def test_no_two_labels_overlap_and_none_leaves_the_figure(leaves):
    long = {"weight": "kerb weight in pounds, as stated by the maker", "year": "model_year_" * 4}
    cars = pl.read_csv(CARS, infer_schema_length=None).rename(long)
    model = chain(60) if leaves == "chain" else plainleaf.fit(cars, "mpg", max_leaves=leaves)
    figure = model.plot(max_leaves=64)
    renderer = FigureCanvasAgg(figure).get_renderer()
    labels = figure.axes[0].texts
    assert sum(text.get_text().startswith("leaf ") for text in labels) == model.n_leaves
    boxes = [text.get_window_extent(renderer).padded(-1) for text in labels]
    corners = np.array([box.extents for box in boxes])
    assert (corners >= 0).all() and (corners[:, 2:] <= figure.bbox.max).all()
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_the_lit_path_is_the_one_that_predict_takes():
    model = plainleaf.fit(mixed_table(3, 150), "y", max_leaves=8)
    rows, splits = probe_rows(model, rows=12), model.tree.splits
    for row, leaf in zip(rows.iter_slices(1), model.apply(rows), strict=True):
        patches = model.plot(row=row).axes[0].patches
        lit = {p.get_gid() for p in patches if to_hex(p.get_edgecolor()) == VERMILION}
        path = splits.path_to(splits.leaves[leaf - 1])
        assert lit == {f"node-{n}" for n in path} | {f"branch-{n}" for n in path[1:]}


def test_a_large_tree_is_folded_and_a_branch_can_be_opened():
    model = chain(5000)
    assert any("folded" in text for text in texts(model.plot(max_leaves=10)))
    model = plainleaf.fit(CARS, "mpg", max_leaves=12)
    ends = [t for t in texts(model.plot(max_leaves=4)) if t.startswith(("leaf ", "leaves "))]
    spans = [[int(n) for n in end.split()[1].split("–")] for end in ends]
    assert [leaf for span in spans for leaf in range(span[0], span[-1] + 1)] == [*range(1, 13)]
    assert "displacement > 190.5" not in texts(model.plot(node=2))


def test_each_branch_has_a_curve_that_is_flat_past_the_data():
    figure = plainleaf.fit(BRANCHED, "y", max_leaves=3).plot("extrapolation", x="x")
    steps = [line for line in figure.axes[0].lines if line.get_zorder() == 4]
    assert sorted(line.get_ydata()[-1] for line in steps) == [52, 92]
    for line in steps:
        x, y = line.get_data()
        assert x[-1] > 80 and set(y[x <= 50]) == {30} and len(set(y[x > 50])) == 1
    assert {"tree, where z ≤ 2", "tree, where z > 2", "data ends at 80", "50"} <= set(texts(figure))


@pytest.mark.parametrize("leaves", ["constant", "linear"])
def test_the_curves_are_the_models_own_answers(leaves):
    rng = np.random.default_rng(0)
    x, z = rng.random((2, 80))
    data = {"x": x, "z": z, "y": np.abs(x - 0.5) * 9 + z + rng.normal(size=80) / 9}
    model = plainleaf.fit(data, "y", max_depth=2, leaves=leaves)
    figure = model.plot("extrapolation", x="x", at={"z": 0.3}, limits=(-1, 3))
    tree, line = (own.get_data() for own in figure.axes[0].lines[:2])
    audit = model.audit({"x": tree[0], "z": np.full(len(tree[0]), 0.3)})
    assert (tree[0][0], tree[0][-1]) == (-1, 3)
    np.testing.assert_array_equal(tree[1], audit["prediction"])
    np.testing.assert_allclose(line[1], audit["line"])


def test_the_partition_tiles_the_plane_with_one_cell_a_leaf():
    case = TEXTBOOK["cut-depends-on-branch"]
    model = plainleaf.fit(case["data"], "y", **case["fitted_by"])
    axes = model.plot("partition", x="A", y="B").axes[0]
    (cells,) = axes.findobj(PolyCollection)
    boxes = [path.get_extents() for path in cells.get_paths()]
    area = axes.viewLim.width * axes.viewLim.height
    assert sum(box.width * box.height for box in boxes) == pytest.approx(area)
    for box in boxes:
        inside = box.padded(-1e-9).corners()
        assert len(set(model.apply({"A": inside[:, 0], "B": inside[:, 1]}))) == 1
    assert len(boxes) == 4 and {"0.5", "1.5"} <= {text.get_text() for text in axes.texts}


def test_the_curve_marks_both_rules_and_the_bars_are_the_importances():
    model = plainleaf.fit(CARS, "mpg", prune="1se")
    lowest = model.pruning_table().sort("cv_error", "leaves")["leaves"][0]
    marks = {f"one-standard-error rule: {model.n_leaves} leaves (used)"}
    assert marks | {f"minimum rule: {lowest} leaves"} <= set(texts(model.plot("cv")))
    widths = [bar.get_width() for bar in model.plot("importance").axes[0].patches]
    np.testing.assert_allclose(widths, model.importance()["importance"])


def test_actual_against_predicted_has_each_leafs_new_mean():
    model = plainleaf.fit(BRANCHED, "y", max_leaves=3)
    new = {"x": [10, 10, 90, 90], "z": [1, 1, 1, 1], "y": [31, 35, 40, 42]}
    dots = [c for c in model.plot("actual", data=new).axes[0].collections if c.get_zorder() == 3]
    assert sorted(map(tuple, np.vstack([c.get_offsets() for c in dots]))) == [(30, 33), (52, 41)]


def test_bins_agree_with_numpy():
    x, y = np.random.default_rng(0).normal(size=(2, 2000))
    expected = np.histogram2d(x, y, (7, 5), [(-2, 2), (-1, 3)])[0]
    np.testing.assert_array_equal(reductions.grid_counts(x, y, (-2, 2), (-1, 3), (7, 5)), expected)
    bins = reductions.binned_means(x, y, np.ones(2000), 4)
    quarters = y[np.argsort(x)].reshape(4, -1)
    np.testing.assert_allclose(bins.mean, quarters.mean(axis=1))
    np.testing.assert_allclose(bins.standard_error, quarters.std(axis=1) / np.sqrt(500))


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("kind", KINDS)
def test_names_stay_text_however_the_figure_is_saved(kind, tmp_path):
    data = {
        "$5 to $9": [1, 2, 3, 4] * 5,
        "<script>\x07": ["$\\bad{$", "b"] * 10,
        "$\\oops$ 価格": [0, 9, 2, 30] * 5,
    }
    model, before = plainleaf.fit(data, "$\\oops$ 価格", max_leaves=4), dict(matplotlib.rcParams)
    figure = model.plot(kind, data=data, path=tmp_path / "figure.svg")
    assert dict(matplotlib.rcParams) == before
    written = " ".join(svg_texts(tmp_path / "figure.svg"))
    assert kind == "cv" or "$5 to $9" in written or "$\\oops$ 価格" in written
    figure.savefig(tmp_path / "later.png", dpi=30)  # as mathematics, these names would raise


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("pie", {}, "The kinds are"),
        ("cv", {"row": {}}, "no option 'row'"),
        ("tree", {"path": "tree.gif"}, "must end in"),
        ("tree", {"row": BRANCHED}, "one row"),
        ("tree", {"node": 99}, "no node 99"),
        ("extrapolation", {"x": "w"}, "no predictor 'w'"),
        ("extrapolation", {"limits": (3, 1)}, "limits takes"),
        ("partition", {"x": "x", "y": "x"}, "two different"),
    ],
)
def test_bad_requests_are_refused(kind, options, message):
    with pytest.raises(plainleaf.PlainleafError, match=message):
        plainleaf.fit(BRANCHED, "y", max_leaves=3).plot(kind, **options)


def test_a_notebook_shows_the_tree():
    shown = plainleaf.fit(mixed_table(0, odd=True), "y", max_leaves=6)._repr_html_()
    assert "<svg" in shown and "leaf 6" in shown and "<script" not in shown


def test_the_command_writes_each_format_and_the_same_bytes_twice(cli, tmp_path):
    assert set(COMMAND_KINDS) == set(KINDS)
    rules = tmp_path / "rules.svg"
    rules.write_text("x <= 10 -> 18\nx > 10 -> 27\ntraining: x <= 14")
    for name, start in {"a.svg": b"<?xml", "a.png": b"\x89PNG", "a.pdf": b"%PDF"}.items():
        for prefix in ("", "again-"):
            cli("plot", rules, "--row", "x=30", "-o", tmp_path / (prefix + name))
        assert (tmp_path / name).read_bytes().startswith(start)
        assert (tmp_path / name).read_bytes() == (tmp_path / f"again-{name}").read_bytes()
    assert "beyond_range" in " ".join(svg_texts(tmp_path / "a.svg"))
    cli("plot", rules, "-k", "extrapolation", "--limits", 0, 50, "-o", tmp_path / "b.svg")
    assert "data ends at 14" in svg_texts(tmp_path / "b.svg")
    assert "overwrite" in cli("plot", rules, "-o", rules, code=2).stderr
