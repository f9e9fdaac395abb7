"""Wide gaps in a predictor, and the rows for which the line gives no figure."""

import numpy as np
import pytest

import plainleaf
from plainleaf.errors import PlainleafWarning
from plainleaf.evidence.line_cautions import line_cautions
from plainleaf.tree.gaps import gaps_in


def with_values(wild, rows=2000):
    x = np.random.default_rng(0).integers(0, 101, rows).astype(float)
    y = 3 * x
    x[1 : 1 + len(wild)] = wild
    return {"x": x, "y": y}


@pytest.mark.parametrize(
    ("wild", "gaps", "named"),
    [
        ([999999999], [(100, 999999999)], "999999999 in 1 row"),
        ([-9999, 1e6, 1e6], [(-9999, 0), (100, 1e6)], "-9999 and 1000000 in 3 rows"),
        ([5e8, 1e9, np.nan], [(100, 5e8), (5e8, 1e9)], "in 2 rows"),
        ([-999] * 400, [(-999, 0)], "-999 in 400 rows"),
    ],
)
def test_wild_values_leave_gaps_and_are_named(wild, gaps, named):
    with pytest.warns(PlainleafWarning, match=f"{named}.* from 0 to 100"):
        tree = plainleaf.fit(with_values(wild), "y", max_depth=1).tree
    assert list(zip(tree.evidence.gaps.low, tree.evidence.gaps.high, strict=True)) == gaps
    assert "decides the line's slope" in " ".join(line_cautions(tree))


def test_two_clusters_have_a_gap_and_no_wild_value():
    data = with_values(5000 + np.arange(900) % 50)
    model = plainleaf.fit(data, "y", max_depth=1)
    assert model.tree.evidence.gaps.high.tolist() == [5000]
    assert not model.notices
    assert not list(line_cautions(model.tree))


def test_ordinary_columns_have_no_gap():
    rng = np.random.default_rng(0)
    for rows in (20, 300, 20_000):
        columns = [rng.normal(size=rows), rng.lognormal(size=rows), rng.integers(0, 2, rows) * 50.0]
        columns += [rng.poisson(0.3, rows) * 1.0, rng.exponential(size=rows) * (columns[0] > 0)]
        assert not any(len(gaps_in(column)[0]) for column in columns)


def test_the_screen_misses_no_gap_in_any_row_order():
    rng = np.random.default_rng(1)
    x = np.column_stack([rng.pareto(0.5, (9000, 30)), rng.random(9000) < 0.0005])
    x[17, -1] = 999
    expected = [(j, low) for j, column in enumerate(x.T) for low in gaps_in(column)[0]]
    assert len(expected) > 5
    for rows in (x, x[::-1]):
        with pytest.warns(PlainleafWarning):
            gaps = plainleaf.fit(rows, rng.random(9000), max_depth=0).tree.evidence.gaps
        assert list(zip(gaps.predictor, gaps.low, strict=True)) == expected


def test_the_range_of_the_exposure_is_kept():
    data = {"x": [1, 2, 3], "t": [0.25, 1, 0.5], "y": [0, 2, 1]}
    model = plainleaf.fit(data, "y", exposure="t", loss="poisson")
    assert model.tree.evidence.exposure_range == (0.25, 1)


def line_at(model, *rows):
    return model.tree.evidence.line.predict(np.array(rows, float))


@pytest.mark.parametrize("digits", [12, 0])
@pytest.mark.parametrize("gaps_in_training", [0, 20])
def test_a_missing_twin_gives_the_right_figure_or_none(digits, gaps_in_training):
    rng = np.random.default_rng(0)
    kg, age = rng.uniform(45, 110, (2, 300))
    y, lb = kg + rng.normal(size=300), (kg * 2.20462).round(digits)
    kg[:gaps_in_training] = lb[:gaps_in_training] = np.nan
    y[:gaps_in_training] = 70
    model = plainleaf.fit({"kg": kg, "lb": lb, "age": age, "y": y}, "y", max_depth=1)
    no_kg, no_lb, neither, no_age = line_at(
        model, (np.nan, 115, 60), (52.2, np.nan, 60), (np.nan, np.nan, 60), (52.2, 115, np.nan)
    )
    assert np.isnan(no_kg)
    assert no_lb == pytest.approx(52.2, abs=0.5) if digits else np.isnan(no_lb)
    assert neither == pytest.approx(y[: gaps_in_training or None].mean(), abs=1)
    assert no_age == pytest.approx(52.2, abs=0.5)
    assert "lacks any of these: kg" in " ".join(line_cautions(model.tree))


def test_a_factor_that_another_repeats_is_needed_too():
    town = np.arange(120) % 6
    data = {"area": [f"a{t // 3}" for t in town], "town": [f"t{t}" for t in town]}
    model = plainleaf.fit(data | {"y": 10.0 * (town // 3) + town % 3}, "y", max_depth=1)
    known, no_area = line_at(model, (1, 5), (np.nan, 5))
    assert known == pytest.approx(12)
    assert np.isnan(no_area)


def test_a_twin_that_was_often_missing_alone_has_its_figure():
    rng = np.random.default_rng(0)
    kg = rng.uniform(45, 110, 300)
    data = {"kg": np.where(rng.random(300) < 0.1, np.nan, kg), "lb": kg * 2.20462, "y": kg}
    assert line_at(plainleaf.fit(data, "y", max_depth=1), (np.nan, 115)) == pytest.approx(
        52.16, 1e-3
    )


@pytest.mark.parametrize("options", [{"loss": "poisson"}, {"loss": "tweedie", "power": 1.5}])
def test_a_flag_without_claims_gives_no_figure(options):
    flag = (np.arange(400) < 12) * 1.0
    y = np.random.default_rng(0).poisson(0.5, 400) * (1 - flag)
    model = plainleaf.fit({"flag": flag, "y": y}, "y", max_depth=1, **options)
    np.testing.assert_allclose(
        line_at(model, (0,), (1,), (np.nan,)), [y[12:].mean(), np.nan, np.nan]
    )
