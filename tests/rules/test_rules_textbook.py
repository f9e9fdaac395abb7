"""Every textbook case, typed in: through Python and through the command line."""

import json
import random

import polars as pl
import pytest
from cases import TEXTBOOK

import plainleaf

FIGURES = {"means": "value", "counts": "n", "leaf_rss": "rss"}


def typed(case, rules=None):
    data = case.get("data")
    return plainleaf.from_rules("\n".join(rules or case["rules"]), data, data and "y")


def check_query(query, answer):
    if "tree" in query:
        assert answer["prediction"] == query["tree"]
    if "rule" in query:
        assert answer["rule"] == query["rule"]
    if "line" in query:
        assert answer["line"] == pytest.approx(query["line"])
    if "beyond_range" in query:
        assert (answer["support"] == "beyond_range") == query["beyond_range"]


def check_working(case, working):
    for key, field in FIGURES.items():
        if key in case:
            assert [leaf[field] for leaf in working["leaves"]] == case[key]
    assert working["rss"] == case["rss"]


@pytest.mark.parametrize("name", TEXTBOOK)
def test_in_python(name):
    case = TEXTBOOK[name]
    shuffled = random.Random(1).sample(case["rules"], len(case["rules"]))
    for model in (typed(case), typed(case, shuffled)):
        if "rss" in case:
            check_working(case, {"leaves": model.leaves().to_dicts(), "rss": model.rss})
            check_working(case, model.worked(case.get("data")).to_dict())
        for query in case["queries"]:
            check_query(query, model.explain(query["at"]).to_dict())
            if "tree" in query:
                assert model.predict(query["at"]).tolist() == [query["tree"]]


@pytest.mark.parametrize("name", TEXTBOOK)
def test_on_the_command_line(name, cli, tmp_path):
    case, rules, given = TEXTBOOK[name], tmp_path / "rules.txt", []
    rules.write_text("\n".join(case["rules"]))
    if "data" in case:
        pl.DataFrame(case["data"]).write_csv(tmp_path / "rows.csv")
        given = ["--data", tmp_path / "rows.csv", "--target", "y"]
    if "rss" in case:
        check_working(case, json.loads(cli("show", rules, *given, "--json").stdout))
        check_working(case, json.loads(cli("worked", rules, *given, "--json").stdout))
        assert cli("worked", rules, *given[1:]).stdout == cli("worked", rules, *given).stdout
    for query in case["queries"]:
        inputs = [f"{name}={value}" for name, value in query["at"].items()]
        check_query(query, json.loads(cli("explain", rules, *inputs, *given, "--json").stdout))


@pytest.mark.parametrize(
    "name", [name for name in TEXTBOOK if name != "predictor-depends-on-branch"]
)
def test_rules_print_as_they_were_typed(name):
    rules = [rule.split(" ->")[0] for rule in TEXTBOOK[name]["rules"] if "training" not in rule]
    assert typed(TEXTBOOK[name]).leaves()["rule"].to_list() == rules


def test_cuts_on_one_predictor_nest_as_they_were_written():
    for rules, root in [
        (["A <= 1", "A > 1 and A <= 2", "A > 1 and A > 2"], 1),
        (["A <= 2 and A <= 1", "A <= 2 and A > 1", "A > 2"], 2),
    ]:
        assert plainleaf.from_rules(rules).tree.splits.cut[0] == root
        assert plainleaf.from_rules(rules[::-1]).tree.splits.cut[0] == root
