"""The checks on the first screen."""

import json
import re

import numpy as np
import polars as pl
import pytest
from report_cases import CARS, claims_model, policies, section, smooth

import plainleaf
from plainleaf.data.tables import as_table
from plainleaf.report.alarm_counts import count_alarms
from plainleaf.summary.accuracy import accuracy_of


@pytest.fixture
def checks(tmp_path):
    def of(model, *data, **named):
        report = model.report(tmp_path / "report.html", *data, **named)
        text = (tmp_path / "report.html").read_text(encoding="utf-8")
        for check in report.checks:
            assert f"{check.outcome} {check.title} . {check.finding}" in section(text, "findings")
            assert f'<section id="{check.section}">' in text
        return {check.name: check for check in report.checks}

    return of


def test_healthy_data_passes_and_doubled_claims_fail(checks):
    data = policies(0)
    model = claims_model(data)
    assert {check.outcome for check in checks(model, data, policies(1)).values()} == {"passed"}
    found = checks(model, data, policies(1, times=2.14))
    assert found["drift"].outcome == "failed" and "did not hold" in found["drift"].finding
    assert found["support"].outcome == "passed"


def test_the_signature_is_beside_the_verdict(page):
    text = page(claims_model(policies(0)), new_data=policies(1, times=2.14))
    assert re.search(r"<footer>.*failed: .*drift.*not done: .*stability.*Signature", text, re.S)


def test_what_cannot_be_checked_never_passes(checks):
    typed = plainleaf.from_rules("x <= 1 -> 1\nx > 1 -> 2")
    assert {own.outcome for own in checks(typed, new_data={"x": [1]}).values()} == {"not done"}
    found = checks(claims_model(policies(0)))
    assert [name for name, check in found.items() if check.outcome != "not done"] == ["leaks"]


@pytest.mark.parametrize("column", ["claims", "years"])
def test_new_data_that_lacks_a_column_says_which(checks, page, column):
    model, new = claims_model(policies(0)), policies(1, 200).drop(column)
    drift = checks(model, new_data=new)["drift"]
    assert drift.outcome == "not done" and repr(column) in drift.finding
    assert repr(column) in section(page(model, new_data=new), "new-data")


def test_the_training_rows_are_no_test(checks):
    data = policies(0)
    found = checks(claims_model(data), new_data=data.reverse())
    assert {found[name].outcome for name in ("accuracy", "drift", "support")} == {"not done"}


def test_drift_has_a_verdict_at_hundreds_of_leaves(checks, page):
    model = plainleaf.fit(smooth(0), "y")
    new = smooth(1).with_columns(pl.col("y") + (pl.col("a") > 0.9))
    assert model.n_leaves > 300 and checks(model, new_data=new)["drift"].outcome == "failed"
    assert "clearest gaps" in section(page(model, new_data=new), "new-data")


def test_a_line_that_is_better_on_held_out_rows_fails_the_tree(checks):
    def rows(seed):
        x, z, noise = np.random.default_rng(seed).normal(size=(3, 300))
        return {"x": x, "z": z, "y": x + z + noise}

    # On its training rows this tree is perfect, and far ahead of the line.
    model = plainleaf.fit(rows(0), "y", prune="none", min_leaf=1)
    (a, y), (new_a, new_y) = (
        (np.column_stack([np.ones(300), own["x"], own["z"]]), own["y"]) for own in map(rows, (0, 1))
    )
    slopes, leverage = np.linalg.lstsq(a, y)[0], np.diag(a @ np.linalg.pinv(a))
    left_out = 1 - np.mean(((y - a @ slopes) / (1 - leverage)) ** 2) / y.var()
    on_new = 1 - np.mean((new_y - new_a @ slopes) ** 2) / new_y.var()
    for given, share in (({"data": rows(0)}, left_out), ({"new_data": rows(1)}, on_new)):
        accuracy = checks(model, **given)["accuracy"]
        tree, line = map(float, re.findall(r"([\d.]+)%", accuracy.finding))
        assert accuracy.outcome == "failed" and tree < 50
        assert line == pytest.approx(100 * share, abs=0.5)


def test_rows_beyond_the_data_fail_support(checks):
    new = policies(1, 500).with_columns(age=pl.col("age") + 5)
    support = checks(claims_model(policies(0)), new_data=new)["support"]
    assert support.outcome == "failed" and f"{(new['age'] > 79).sum()} of 500" in support.finding


def test_exposure_in_days_fails_support(checks, page):
    model, new = claims_model(policies(0)), policies(1, 50).with_columns(pl.col("years") * 365)
    assert checks(model, new_data=new)["support"].outcome == "failed"
    assert "years far above any exposure" in section(page(model, new_data=new), "new-data")


def test_a_leak_fails(checks):
    data = policies(0).with_columns(paid=pl.col("claims") * 900.0)
    leaks = checks(claims_model(data))["leaks"]
    assert leaks.outcome == "failed" and "'paid'" in leaks.finding


def test_the_command_gives_the_same_checks(cli, tmp_path):
    (tmp_path / "rules.txt").write_text("weight <= 3000\nweight > 3000")
    output = tmp_path / "report.html"
    answer = cli("report", tmp_path / "rules.txt", CARS, "-t", "mpg", "-o", output, "--json")
    model = plainleaf.from_rules("weight <= 3000\nweight > 3000", CARS, "mpg")
    report = model.report(output, CARS)
    assert json.loads(answer.stdout) == report.to_dict() and report.output == str(output)
    assert "Drift on new data: not done" in answer.stderr


def test_rows_like_the_training_rows_seldom_fail_support():
    def rows(seed, count):
        a, b, c = np.random.default_rng(seed).lognormal(size=(3, count))
        return {"a": a, "b": a + b, "c": c, "y": a}

    models = (plainleaf.fit(rows(seed, 300), "y", max_leaves=3) for seed in range(40))
    new = as_table(rows(99, 20_000))
    assert sum(count_alarms(model.tree, new).are_too_many for model in models) <= 2


@pytest.mark.parametrize("options", [{}, {"groups": "holder"}, {"forward_by": "holder"}])
def test_the_held_out_score_is_the_fits_own(checks, options):
    data = smooth(0, 600).with_columns(holder=pl.int_range(600) // 10)
    model = plainleaf.fit(data, "y", ["a", "b"], **options)
    share = float(re.search(r"([\d.]+)%", checks(model, data)["accuracy"].finding)[1]) / 100
    assert share == pytest.approx(accuracy_of(model.tree).cv_explained, abs=0.002)
    stump = re.search(r"([\d.]+)%", checks(model.prune(leaves=2), data)["accuracy"].finding)
    assert float(stump[1]) / 100 < share - 0.1
    if options:
        assert "'holder'" in checks(model, data.drop("holder"))["accuracy"].finding
