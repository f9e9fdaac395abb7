"""Figures in the user's axes, on a page, and at a size that can be read."""

import io
import re

import numpy as np
import polars as pl
import pytest
from figure_text import svg_texts, texts, words
from matplotlib.figure import Figure
from matplotlib.text import Text

import plainleaf
from plainleaf import plots
from plainleaf.plots.canvas import Frame
from plainleaf.plots.picture import inline_svg
from plainleaf.plots.subject import Subject
from plainleaf.prediction import labelled_rows, table_for

CARS = pl.read_csv(plainleaf.example_path(), infer_schema_length=None).drop("name")
CAR = {"displacement": 120, "horsepower": 90, "weight": 2500, "year": 1980}


@pytest.fixture(scope="module")
def model():
    return plainleaf.fit(CARS, "mpg", max_leaves=8)


def on_page(model, data, kind):
    table = table_for(model.tree, data)
    subject = Subject(
        model.tree, labelled_rows(model.tree, table), table, frame=Frame(on_page=True)
    )
    return plots.KINDS[kind](subject)


@pytest.mark.parametrize("kind", plots.KINDS)
def test_every_kind_draws_in_the_users_axes_and_leaves_the_others_alone(model, kind):
    figure = Figure((14, 6))
    mine, other = figure.subplots(1, 2)
    other.set_title("$x^2$")
    assert model.plot(kind, data=CARS, ax=mine, title="My $title$") is figure
    assert mine.get_title() == "My $title$" and not mine.title.get_parse_math()
    assert mine.has_data() or mine.patches
    assert not other.has_data() and other.title.get_parse_math()
    assert tuple(figure.get_size_inches()) == (14, 6) and not figure.texts + figure.legends
    assert min(text.get_fontsize() for text in mine.findobj(Text)) >= 5.5
    figure.savefig(io.BytesIO(), dpi=20)


def test_a_title_replaces_the_figures_own_and_bad_frames_are_refused(model):
    shown = texts(model.plot(title="Fuel use"))
    assert "Fuel use" in shown and "Tree for mpg" not in shown
    for options in ({"ax": Figure()}, {"title": 3}):
        with pytest.raises(plainleaf.PlainleafError, match=f"{next(iter(options))} takes"):
            model.plot(**options)


def test_a_large_tree_fits_a_page_by_default_and_keeps_a_rows_whole_path():
    model = plainleaf.fit(CARS, "mpg", max_leaves=150, min_leaf=1)
    assert model.plot(data=CARS).get_figheight() < 11.7
    (leaf,) = model.apply(CARS[7])
    assert f"leaf {leaf}" in texts(model.plot(row=CARS[7]))


def test_the_tree_has_node_numbers_a_rows_values_and_notes_on_splits(model):
    shown = texts(model.plot(row=CAR))
    assert {str(node) for node in range(1, 16)} | {"yours: 120", "yours: 2500"} <= set(shown)
    noted = Subject(model.tree, split_notes={0: "stable, 96%"})
    for direction in ("down", "across"):
        assert "stable, 96%" in texts(plots.KINDS["tree"](noted, direction=direction))


def test_a_small_leaf_shows_each_row_except_on_a_page(model):
    def dots(figure):
        return np.sort(figure.axes[0].child_axes[0].lines[0].get_ydata())

    leaf = model.apply(CARS)
    in_small_leaf = np.bincount(leaf)[leaf] < 30
    expected = np.sort(CARS["mpg"].to_numpy()[in_small_leaf])
    np.testing.assert_array_equal(dots(model.plot(data=CARS)), expected)
    assert not len(dots(on_page(model, CARS, "tree")))


def test_each_split_has_a_scatter_of_the_rows_that_reach_it(model):
    root, left = model.plot("splits", data=CARS, max_leaves=3).axes[0].child_axes[:2]
    np.testing.assert_array_equal(root.lines[0].get_xydata(), CARS["displacement", "mpg"])
    small = CARS.filter(pl.col("displacement") <= 190.5)
    np.testing.assert_array_equal(left.lines[0].get_xydata(), small["weight", "mpg"])


@pytest.mark.parametrize("kind", [kind for kind in plots.KINDS if kind != "splits"])
def test_text_on_a_page_can_be_read_on_a_phone_and_on_paper(kind):
    model = plainleaf.fit(CARS, "mpg", max_leaves=60, min_leaf=1)
    picture = on_page(model, CARS, kind)
    width, height = picture.get_size_inches() * 72
    smallest = min(
        map(float, re.findall(r"font(?:-size)?: (?:700 )?([\d.]+)px", inline_svg(picture)))
    )
    assert smallest * min(510 / width, 1) >= 7 and height < 730
    assert smallest * (0.88 * 4 / 3 if picture.scrolls else 358 / width) >= 9
    assert picture.title and picture.note and picture.title not in texts(picture)


def test_figures_on_one_page_share_no_id(model):
    kinds = ("extrapolation", "cv")
    first, second = (inline_svg(on_page(model, CARS, k)) for k in kinds)
    ids = [set(re.findall(r' id="([^"]+)"', svg)) for svg in (first, second)]
    assert not ids[0] & ids[1]
    assert set(re.findall(r'(?:href="|url\()#(\w+)', first)) <= ids[0]


def test_a_page_never_names_the_levels_of_an_unused_predictor():
    data = {"x": range(40), "who": ["Ann", "Bo"] * 20, "y": [0] * 20 + [9] * 20}
    model = plainleaf.fit(data, "y", max_leaves=2)
    assert "Ann" in words(model.plot("partition"))
    with pytest.raises(plainleaf.PlainleafError, match="does not use 'who'"):
        on_page(model, data, "partition")


@pytest.mark.filterwarnings("ignore:Glyph", "ignore:Matplotlib currently")
def test_other_scripts_stay_text_in_an_svg_that_the_user_saves(tmp_path):
    name = "क्\u200dषेत्र"
    model = plainleaf.fit(
        {name: [1, 2, 3, 4], "价格": [1, 1, 9, 9]}, "价格", max_leaves=2, min_leaf=1
    )
    model.plot("importance", title="价格").savefig(tmp_path / "figure.svg")
    assert {name, "价格"} <= set(svg_texts(tmp_path / "figure.svg"))
