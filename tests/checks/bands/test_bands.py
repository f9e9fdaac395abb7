import itertools
import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.metrics import mean_tweedie_deviance

import plainleaf
from plainleaf import ExtrapolationWarning, PlainleafError, bands
from plainleaf.cli import main


def policies(seed, rows=300, ages=9):
    rng = np.random.default_rng(seed)
    age, years = rng.integers(0, ages, rows), rng.uniform(0.2, 1, rows)
    claims = rng.poisson(years * rng.uniform(1, 4, ages)[age])
    return pl.DataFrame({"age": age, "years": years, "claims": claims})


def deviance(table, band, power, direction=0, least=0):
    """Infinite if the bands break a demand."""
    years, claims = table["years"].to_numpy(), table["claims"].to_numpy()
    exposure = np.bincount(band, years)
    rate = np.bincount(band, claims) / exposure
    if exposure.min() < least or (direction * np.diff(rate) < 0).any():
        return np.inf
    mean = mean_tweedie_deviance(claims / years, rate[band], sample_weight=years, power=power)
    return mean * years.sum()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("loss", "power"), [("tweedie", 1.5), ("poisson", 1)])
@pytest.mark.parametrize(("direction", "least"), [(0, 0), (1, 0), (-1, 30), (0, 35)])
def test_no_choice_of_cuts_is_better(seed, loss, power, direction, least):
    table = policies(seed)
    every = (cuts for size in range(4) for cuts in itertools.combinations(np.arange(8) + 0.5, size))
    best = min(
        deviance(table, np.searchsorted(cuts, table["age"]), power, direction, least)
        for cuts in every
    )
    limits = {
        "monotone": direction,
        "min_exposure": least or None,
        "power": power if loss == "tweedie" else None,
    }
    found = bands(table, "claims", "age", 4, exposure="years", loss=loss, **limits)
    assert found.deviance == pytest.approx(best) and found.is_proven_best
    assert deviance(table, found.apply(table) - 1, power) == pytest.approx(best)


def test_no_grouping_of_levels_is_better():
    table = policies(0, ages=6)
    every = (np.array(own) for own in itertools.product(range(3), repeat=6) if len(set(own)) == 3)
    best = min(deviance(table, own[table["age"]], 1) for own in every)
    found = bands(table, "claims", "age", 3, exposure="years", loss="poisson", categorical="age")
    assert found.deviance == pytest.approx(best)
    assert sorted(found["levels"].explode()) == list("012345")
    with pytest.warns(ExtrapolationWarning, match="largest band"):
        assert found.apply({"age": ["new"]})[0] == found["weight"].arg_max() + 1


def test_cross_validation_finds_the_steps_and_missing_values_get_a_band():
    rng = np.random.default_rng(0)
    x = rng.random(2000)
    y = (x > 0.3) + 2.0 * (x > 0.8) + rng.normal(size=2000)
    x[:100] = np.nan
    found = bands({"x": x, "y": y}, "y", "x")
    assert found["missing"].to_list() == [False, False, False, True]
    assert_allclose(found["upper"][:2], [0.3, 0.8], atol=0.02)
    assert len(bands({"x": x[100:], "y": rng.normal(size=1900)}, "y", "x")) == 1


def test_an_offset_gives_actual_over_expected():
    table = policies(1).with_columns(glm=2 * pl.col("years"))
    found = bands(table, "claims", "age", 3, offset="glm", loss="poisson")
    band = found.apply(table) - 1
    assert_allclose(
        found["value"], np.bincount(band, table["claims"]) / np.bincount(band, table["glm"])
    )
    with pytest.raises(PlainleafError, match="does not take exclude"):
        bands(table, "claims", "age", exclude="glm")


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    policies(0).write_csv("p.csv")
    line = "bands p.csv -t claims -c age -n 3 --exposure years --loss poisson --monotone 1"
    line += " -o b.csv --json"
    found = plainleaf.bands(
        "p.csv", "claims", "age", 3, exposure="years", loss="poisson", monotone=1
    )
    assert json.loads(CliRunner().invoke(main, line.split()).stdout) == found.to_dict()
    assert pl.read_csv("b.csv")["age_band"].to_list() == found.apply("p.csv").tolist()
