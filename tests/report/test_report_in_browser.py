"""The report in headless Chromium: "Try a case" must give Python's answers."""

import datetime
import math
import os
import shutil

import numpy as np
import polars as pl
import pytest
from deep_trees import chain
from samples import mixed_table, probe_rows

import plainleaf
from plainleaf.report import case
from plainleaf.summary.node_labels import branch_text

pytestmark = pytest.mark.browser

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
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
  return {...document.getElementById("case-answer").dataset, lit, path};
})"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = os.environ.get("PLAINLEAF_CHROMIUM") or shutil.which("chromium")
    assert program, "Put chromium on PATH, or name it in PLAINLEAF_CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a model's report. Any script error, or request for anything else, fails the test."""
    page, path, faults = browser.new_page(), tmp_path / "report.html", []
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("request", lambda r: r.url.startswith((path.as_uri(), "data:")) or faults.append(r))

    def open_report(model, *data):
        model.report(path, *data)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert not faults


def tried(page, rows):
    def typed(value):
        if isinstance(value, bool):
            return str(value).lower()
        return None if value is None else str(value)

    return page.evaluate(TRY_ROWS, [{k: typed(v) for k, v in r.items()} for r in rows.to_dicts()])


def assert_agrees(page, model, rows, whole_path=True):
    audit, splits = model.audit(rows), model.tree.splits
    for answer, expected in zip(tried(page, rows), audit.to_dicts(), strict=True):
        assert int(answer["leaf"]) == expected["leaf"]
        assert float(answer["prediction"]) == expected["prediction"]
        assert answer["support"] == NO_ALARM.get(expected["support"], expected["support"])
        line = math.nan if expected["line"] is None else expected["line"]
        assert float(answer["line"]) == pytest.approx(line, rel=1e-9, nan_ok=True)
        path = splits.path_to(splits.leaves[expected["leaf"] - 1])
        assert answer["lit"] == (path if whole_path else path[: len(answer["lit"])])
        assert answer["path"] == [branch_text(model.tree, node) for node in path[1:]]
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
    assert_agrees(opened(model), model, probe_rows(model, rows=20), whole_path=False)


def test_a_case_in_a_branch_that_was_left_out_gets_no_answer(opened, monkeypatch):
    monkeypatch.setattr(case, "MOST_LEAVES", 12)
    model = plainleaf.fit(mixed_table(1, 300), "y", max_leaves=20)
    rows = probe_rows(model)
    answers = tried(opened(model), rows)
    assert {bool(answer["prediction"]) for answer in answers} == {True, False}
    for answer, expected in zip(answers, model.audit(rows).to_dicts(), strict=True):
        if answer["prediction"]:
            assert float(answer["prediction"]) == expected["prediction"]
            assert answer["lit"][-1] == model.tree.splits.leaves[expected["leaf"] - 1]
            assert int(answer["leaf"]) == expected["leaf"]


def test_typing_folding_and_a_narrow_screen(opened):
    model = plainleaf.fit(plainleaf.example_path(), "mpg")
    page = opened(model, plainleaf.example_path(), plainleaf.example_path())
    answer, weight = (
        page.locator("#case-answer"),
        page.get_by_label("weight").and_(page.locator("input")),
    )
    weight.fill("6000")
    assert "Beyond the training range. weight is 6000" in answer.inner_text()
    assert page.locator("svg .lit").count() > 3
    for doubtful in ("1,234", "0x10", "1e999", "12 kg"):
        weight.fill(doubtful)
        assert "plain number" in answer.inner_text() and not answer.get_attribute("data-prediction")
    page.get_by_text("Collapse all").click()
    assert not page.locator(".outline .end").first.is_visible()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
