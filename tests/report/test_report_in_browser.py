"""The form for trying a case, in a real browser: it must give Python's answers."""

import datetime
import math
import re

import numpy as np
import polars as pl
import pytest
from deep_trees import chain
from portfolios import frequency_of, portfolio, severity_of
from report_cases import CARS, claims_model, policies
from samples import mixed_table, probe_rows

import plainleaf
from plainleaf.report import script_model
from plainleaf.report.privacy import hidden_predictors
from plainleaf.summary.node_labels import branch_text

pytestmark = pytest.mark.browser

# The page does not tell these two apart: that takes each leaf's own ranges, which it leaves out.
NO_ALARM = {"inside": "no_alarm", "outside_leaf": "no_alarm"}
TRY_ROWS = """rows => rows.map(row => {
  const form = document.getElementById("case-inputs");
  for (const input of form.querySelectorAll("[data-name]")) {
    const text = row[input.dataset.name];
    if (!input.options || text === null) input.value = text ?? "";
    else input.value = [...input.options].find(option => option.text === text)?.value ?? "-1";
  }
  form.dispatchEvent(new Event("input"));
  const lit = [...document.querySelectorAll(".line.lit")].map(line => Number(line.dataset.node));
  const path = [...document.querySelectorAll("#case-answer li")].map(li => li.firstChild.data);
  const alarms = [...document.querySelectorAll("#case-answer .alert")].map(p => p.textContent);
  return {...document.getElementById("case-answer").dataset, lit, path, alarms};
})"""


def tried(page, model, rows):
    def typed(name, value):
        if isinstance(value, bool):
            return str(value).lower()
        if value in hidden.get(name, ()):
            return "(a known level)"
        return None if value is None else str(value)

    predictors = model.tree.predictors
    hidden = {predictors[j].name: predictors[j].levels for j in hidden_predictors(model.tree)}
    return page.run(TRY_ROWS, [{k: typed(k, v) for k, v in row.items()} for row in rows.to_dicts()])


def assert_agrees(page, model, rows):
    audit, splits = model.audit(rows), model.tree.splits
    for answer, expected in zip(tried(page, model, rows), audit.to_dicts(), strict=True):
        assert int(answer["leaf"]) == expected["leaf"]
        assert float(answer["prediction"]) == expected["prediction"]
        assert answer["support"] == NO_ALARM.get(expected["support"], expected["support"])
        if not hidden_predictors(model.tree):
            line = math.nan if expected["line"] is None else expected["line"]
            assert float(answer["line"]) == pytest.approx(line, rel=1e-9, nan_ok=True)
        path = splits.path_to(splits.leaves[expected["leaf"] - 1])
        assert answer["lit"] == path
        assert answer["path"] == [branch_text(model.tree, node) for node in path[1:]]
        if answer["support"] == "unusual_combination":
            named = [
                re.findall(r"(\w+) = ", own) for own in (*answer["alarms"], expected["reason"])
            ]
            assert named[0] == named[1][:2]
    return set(audit["support"])


def test_cuts_missing_values_and_new_levels(opened):
    seen = set()
    for seed in range(4):
        data = mixed_table(seed, 300, odd=bool(seed % 2))
        model = plainleaf.fit(data, "y", max_leaves=30)
        page = opened(model, data)
        seen |= assert_agrees(page, model, probe_rows(model, seed))
        seen |= assert_agrees(page, model, mixed_table(seed + 9, 150, odd=bool(seed % 2)))
    assert seen >= {"beyond_range", "new_category", "new_missing", "outside_leaf", "inside"}


def test_unusual_combinations_also_with_missing_values(opened):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 1)) + rng.normal(size=(400, 4)) / 3
    x[rng.random(x.shape) < 0.1] = np.nan
    data = pl.DataFrame(x, nan_to_null=True).with_columns(y=np.nansum(x, axis=1))
    model = plainleaf.fit(data, "y", max_leaves=5)
    shuffled = data.select(pl.nth(k).shuffle(k) for k in range(4))
    assert {"unusual_combination", "inside"} <= assert_agrees(opened(model), model, shuffled)


def test_linear_leaves(opened):
    model = plainleaf.fit(mixed_table(2, 400), "y", leaves="linear", max_depth=2)
    assert model.tree.leaf_model.used
    rows = pl.concat([probe_rows(model), mixed_table(5).drop("y")], how="vertical_relaxed")
    assert_agrees(opened(model), model, rows)


def test_exposure_times_and_missing_marks(opened, tmp_path):
    rng, start = np.random.default_rng(0), datetime.datetime(2024, 1, 1)
    age, years, gap = rng.integers(18, 80, 400), rng.random(400) + 0.1, rng.integers(0, 10**13, 400)
    pl.DataFrame(
        {
            "age": np.where(rng.random(400) < 0.1, -999, age),
            "sold": [start + datetime.timedelta(microseconds=int(step)) for step in gap],
            "years": years,
            "claims": rng.poisson(years * (1 + 3 * (age < 30) + 3 * (gap > 5e12))),
        }
    ).write_csv(tmp_path / "claims.csv")
    table = plainleaf.read(tmp_path / "claims.csv", missing=["-999"])
    model = plainleaf.fit(table, "claims", loss="poisson", exposure="years", max_leaves=8)
    assert len(model.tree.used) == 2
    rows = probe_rows(model).with_columns(years=rng.random(300))
    rows = pl.concat([rows, rows.with_columns(age=-999.0)])
    assert_agrees(opened(model), model, rows)


def test_typed_trees_with_half_a_range_and_a_long_chain(opened):
    rules = "x <= 2 -> 1\nx > 2 and g in {a} -> 3\nx > 2 and g not in {a} -> 5\ntraining: x <= 4"
    model = plainleaf.from_rules(rules)
    rows = pl.DataFrame({"x": [-9.0, 2.0, 3.0, 4.0, 4.5, None]}).join(
        pl.DataFrame({"g": ["a", "other", None]}), how="cross"
    )
    assert {"beyond_range", "inside", "unknown"} <= assert_agrees(opened(model), model, rows)
    model = chain(5000)
    assert_agrees(opened(model), model, probe_rows(model, rows=4))


def test_a_case_in_a_branch_that_was_left_out_gets_no_answer(opened, monkeypatch):
    monkeypatch.setattr(script_model, "MOST_LEAVES", 12)
    model = plainleaf.fit(mixed_table(1, 300), "y", max_leaves=20)
    rows = probe_rows(model)
    answers = tried(opened(model), model, rows)
    assert {bool(answer["prediction"]) for answer in answers} == {True, False}
    for answer, expected in zip(answers, model.audit(rows).to_dicts(), strict=True):
        if answer["prediction"]:
            assert float(answer["prediction"]) == expected["prediction"]
            assert answer["lit"][-1] == model.tree.splits.leaves[expected["leaf"] - 1]
            assert int(answer["leaf"]) == expected["leaf"]


def test_a_level_that_a_not_in_rule_covers_is_no_convention(opened):
    rules = "age <= 30 -> 1\nage > 30 and g in {a} -> 3\nage > 30 and g not in {a} -> 5"
    model = plainleaf.from_rules(f"{rules}\ntraining: 18 <= age <= 80")
    page = opened(model)
    for level in ("other", None):
        tried(page, model, pl.DataFrame({"age": [40], "g": [level]}))
        assert ("convention" in page.text("#case-answer")) == (level is None)
        assert "no training ranges" not in page.text("main")
    (answer,) = tried(page, model, pl.DataFrame({"age": [90], "g": ["a"]}))
    assert answer["alarms"] == ["age = 90 is outside the training data (18 to 80)."]


def test_every_alarm_is_given_and_the_rate_is_multiplied_out(opened):
    data = policies(0).with_columns(power=pl.int_range(pl.len()) % 7)
    model = claims_model(data, max_leaves=4)
    page = opened(model)
    row = {"age": [150], "zone": ["moon"], "power": [None], "years": [183]}
    (answer,) = tried(page, model, pl.DataFrame(row))
    assert [alarm.split()[0] for alarm in answer["alarms"]] == ["age", "years", "zone", "power"]
    rows = policies(1, 4).with_columns(power=3, years=pl.Series([183.0, 2, 2.01, 0.5]))
    assert assert_agrees(page, model, rows) == {"beyond_range", "inside"}
    product = re.search(r"(\S+) . years 0.5 = (\S+)", page.text("#case-answer"))
    rate = model.predict(rows, rates=True)[-1]
    assert list(map(float, product.groups())) == pytest.approx([rate, rate / 2], rel=1e-5)


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_an_offset_is_corrected(opened, loss):
    data = policies(0).with_columns(glm=pl.col("years") * 0.6).drop("years")
    model = plainleaf.fit(data, "claims", loss=loss, offset="glm", max_leaves=4)
    page = opened(model, data)
    assert "correction" in page.text("#case-answer")
    assert_agrees(page, model, data[:50])


def test_a_tariff_multiplies_out(opened):
    data = portfolio()
    frequency = frequency_of(data)
    tariff, rows = plainleaf.tariff(frequency, severity_of(data)), portfolio(1, 60)
    page = opened(tariff)
    assert_agrees(page, tariff, rows)
    shown = re.search(r"frequency (\S+) . severity \S+ = ", page.text("#case-answer"))
    assert float(shown[1]) == pytest.approx(frequency.predict(rows, rates=True)[-1], rel=1e-5)


def test_a_gap_in_the_data_and_a_line_without_an_answer(opened):
    rng = np.random.default_rng(0)
    kg, x = rng.uniform(50, 100, 500), np.append(rng.uniform(0, 100, 499), 999_999_999)
    model = plainleaf.fit({"kg": kg, "lb": kg * 2.2, "x": x, "y": kg}, "y", max_leaves=4)
    rows = pl.DataFrame({"kg": [None, 60, 60], "lb": [115.0, 132, 132], "x": [5.0, 5000, 5]})
    page = opened(model)
    assert_agrees(page, model, rows)
    assert "lies in a gap" in tried(page, model, rows)[1]["alarms"][0]


def test_typing(opened):
    page = opened(plainleaf.fit(CARS, "mpg"), CARS)
    page.press("[data-name=weight]", "6000")
    assert "weight = 6000 is outside the training data (1613 to 5140)" in page.text("#case-answer")
    assert len(page.each("svg .lit")) > 3
    for doubtful in ("1,234", "0x10", "1e999", "12 kg"):
        page.press("[data-name=weight]", doubtful)
        assert "plain number" in page.text("#case-answer")
        assert not page.each("#case-answer", "own.dataset.prediction")[0]
