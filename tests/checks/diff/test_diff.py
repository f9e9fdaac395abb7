import itertools
import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import plainleaf
from plainleaf import PlainleafError, diff, from_rules
from plainleaf.cli import main

OLD = """
age <= 25 and car in {sport} -> 400
age <= 25 and car in {van, saloon} -> 200
age > 25 and km <= 10 -> 80
age > 25 and km > 10 -> 100
"""
NEW = """
age <= 30 and car in {saloon, van} -> 200
age <= 30 and car in {sport} -> 300
age > 30 and urban <= 0.5 -> 90
age > 30 and urban > 0.5 -> 125
"""
ROWS = {
    "age": [20, 28, 40, 50],
    "car": ["van", "sport", "van", "van"],
    "km": [5, 5, 20, 20],
    "urban": [0, 0, 1, 0],
}


def test_splits_stay_move_come_and_go():
    table = diff(from_rules(OLD), from_rules(NEW)).table
    found = {own["change"]: (own["old"], own["new"]) for own in table.to_dicts()}
    assert len(table) == 4 and found["moved"] == ("age <= 25", "age <= 30")
    assert (found["came"], found["went"]) == ((None, "urban <= 0.5"), ("km <= 10", None))
    assert found["stayed"][0] == "car in {sport}"


def test_the_same_questions_in_another_order_stay():
    one = "a <= 1 and b <= 2 -> 1\na <= 1 and b > 2 -> 2\na > 1 -> 3"
    other = "b <= 2 and a <= 1 -> 1\nb <= 2 and a > 1 -> 3\nb > 2 -> 2"
    table = diff(from_rules(one), from_rules(other)).table
    assert table["change"].to_list() == ["stayed"] * 2 and not table["same_place"].any()


def test_the_dislocation_by_hand():
    result = diff(from_rules(OLD), from_rules(NEW), ROWS)
    assert result.rows["change"].to_list() == [0, 220, 25, -10]
    assert (result.old_total, result.new_total) == (480, 715)
    sizes = dict(result.sizes.filter(pl.col("rows") > 0).select("size", "rows").iter_rows())
    assert sizes == {"down 5% to 10%": 1, "within 5%": 1, "up 10% to 25%": 1, "up over 100%": 1}
    text = " ".join(str(result).split())
    assert "from 480 to 715 (up 49%)" in text and "25% of the rows move by over 25%" in text
    assert "from 80 to 300 (3.75 times as much). Old leaf 3: age > 25 and km <= 10" in text


@pytest.mark.parametrize("seed", range(10))
def test_the_regions_that_differ_most_equal_a_search_of_every_case(seed):
    rng = np.random.default_rng(seed)
    grid = pl.DataFrame(
        list(itertools.product(range(6), range(6), "pqrs")), ["a", "b", "g"], orient="row"
    )
    old, new = (
        plainleaf.fit(grid, rng.normal(size=len(grid)), max_leaves=12, min_leaf=1) for _ in "12"
    )
    result = diff(old, new)
    every = diff(old, new, grid).rows.unique(["old_leaf", "new_leaf"])["change"].abs()
    assert_allclose(
        (result.moves["new"] - result.moves["old"]).abs(), every.top_k(5).sort(descending=True)
    )


def test_a_model_does_not_differ_from_itself():
    model = plainleaf.fit(plainleaf.example_path(), "mpg", exclude="name")
    result = diff(model, model)
    assert set(result["change"]) == {"stayed"} and len(result.moves) == 0


def test_exposure_rates_and_unlike_columns():
    rng = np.random.default_rng(0)
    zone, years = rng.integers(1, 5, 800), rng.uniform(0, 1, 800).round(1)
    table = pl.DataFrame({"zone": zone, "years": years, "n": rng.poisson(years * zone)})
    options = {"loss": "poisson", "exposure": "years", "max_depth": 2}
    old, new = (
        plainleaf.fit(table, "n", **options),
        plainleaf.fit(table, "n", categorical="zone", **options),
    )
    result = diff(old, new, table)
    assert_allclose(result.rows["old"], old.predict(table))
    assert_allclose(result.sizes["share_of_exposure"].sum(), 1)
    assert result.sizes["rows"].sum() == np.count_nonzero(years) and "no exposure" in result
    assert_allclose(
        diff(old, new, table.drop("years"), rates=True).rows["new"], new.predict(table, rates=True)
    )
    with pytest.raises(PlainleafError, match="For the old model: The data lacks the exposure"):
        diff(old, new, table.drop("years"))


def test_the_command_the_figure_and_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.txt").write_text(OLD)
    (tmp_path / "new.txt").write_text(NEW)
    pl.DataFrame(ROWS).write_csv("rows.csv")
    line = "diff old.txt new.txt rows.csv --plot d.svg -o d.csv --json"
    assert json.loads(CliRunner().invoke(main, line.split()).stdout)["new_total"] == 715
    assert pl.read_csv("d.csv")["change"].to_list() == [0, 220, 25, -10]
    assert "up over 100%" in (tmp_path / "d.svg").read_text(encoding="utf-8")
    page = from_rules(NEW).report(new_data=ROWS, previous=from_rules(OLD)).html
    assert "from 480 to 715" in page
    with pytest.raises(PlainleafError, match="give diff some data"):
        diff(from_rules(OLD), from_rules(NEW)).plot()
