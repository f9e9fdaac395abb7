"""The trace of one row."""

import json
import math

import numpy as np
import pytest
from cases import AWKWARD, TEXTBOOK
from samples import mixed_table, probe_rows

import plainleaf
from plainleaf import PlainleafError

CASE = TEXTBOOK["other-predictor-picks-the-leaf"]


@pytest.fixture
def model():
    return plainleaf.fit(CASE["data"], "y", max_leaves=3)


def test_steps_moves_and_room(model):
    answer = model.explain({"x": 120, "z": 1.5})
    steps = [(step.test, step.given, step.branch, step.change) for step in answer.steps]
    assert steps == [("x <= 50", "120", "right", 14), ("z <= 2", "1.5", "left", -20)]
    assert (answer.rule, answer.n, answer.mean, answer.rss) == ("x > 50 and z <= 2", 2, 52, 8)
    assert [(room.down, room.up) for room in answer.room] == [(70, math.inf), (math.inf, 0.5)]
    assert "both assumptions" in answer
    assert "assumptions" not in model.explain({"x": 60, "z": 1})


@pytest.mark.parametrize("seed", range(6))
def test_the_trace_agrees_with_the_audit_and_the_leaf_changes_where_it_says(seed):
    options = [{"prune": "min"}, {"max_depth": 4}, {"max_depth": 1, "leaves": "linear"}][seed % 3]
    model = plainleaf.fit(mixed_table(seed, odd=seed % 2), "y", **options)
    rows = probe_rows(model, seed, rows=15)
    for row, audit in zip(rows.to_dicts(), model.audit(rows).to_dicts(), strict=True):
        answer = model.explain(row)
        assert audit.items() <= json.loads(answer.to_json()).items()
        if not answer.equation:
            moves = sum(step.change for step in answer.steps)
            assert answer.start + moves == pytest.approx(answer.prediction)
        for room in (room for room in answer.room if isinstance(row[room.predictor], float)):
            for end, inside in [(room.low, [False, True]), (room.high, [True, False])]:
                if math.isfinite(end):
                    moved = row | {room.predictor: [end, np.nextafter(end, np.inf)]}
                    assert (model.apply(moved) == answer.leaf).tolist() == inside


def test_fallbacks_say_what_they_rest_on(model):
    assert "larger branch" in model.explain({"x": None, "z": 1}).steps[0].fallback
    typed = plainleaf.from_rules("g = a -> 1\ng = b -> 2").explain({"g": "zebra"})
    assert "g = zebra" in typed and "not evidence" in typed.steps[0].fallback


def test_an_input_may_be_left_out_only_if_the_path_does_not_need_it(model):
    answer = model.explain({"x": 30})
    assert (answer.prediction, answer.support) == (30, "unknown")
    assert model.explain({"x": 1}).support == "beyond_range"
    with pytest.raises(PlainleafError, match="lacks 'z'"):
        model.explain({"x": 60})
    with pytest.raises(PlainleafError, match="one row"):
        model.explain(CASE["data"])


def test_rates_totals_and_credibility():
    case = AWKWARD["claim-free-leaf"]
    model = plainleaf.fit(case["data"], "y", prune="none", **case["options"])
    total, rate = model.explain({"x": 1, "t": 2}), model.explain({"x": 1}, rates=True)
    assert (total.prediction, rate.prediction, rate.credibility) == pytest.approx(
        (0.75, 0.375, 0.75)
    )
    assert "a total" in total and "0.375 per unit of t" in rate
    assert "claims = 0, exposure = 2, raw rate = 0, credibility = 0.75, rate used = 0.375" in rate
    with pytest.raises(PlainleafError, match="exposure"):
        model.explain({"x": 1})


def test_the_command(cli, tmp_path):
    rules = tmp_path / "rules.txt"
    rules.write_text('"a=b" <= 1 -> 5\n"a=b" > 1 -> 6\n"a=b" is missing -> 7')
    for given, value in [("a=b=-1e3", 5), ("A=B=2", 6), ("a=b=", 7), ("a=b=missing", 7)]:
        assert json.loads(cli("explain", rules, given, "--json").stdout)["prediction"] == value
    result = cli("explain", rules, "a=b=1", "c=2", "--markdown")
    assert "## Path" in result.stdout and "Ignored 'c'" in result.stderr
    for inputs, message in [(["7"], "NAME=VALUE"), (["a=b=red"], "not a number"), ([], "lacks")]:
        assert message in cli("explain", rules, *inputs, code=2).stderr
