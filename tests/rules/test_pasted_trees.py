"""Trees pasted from rpart, scikit-learn, code and our own printout."""

import numpy as np
import pytest
from samples import mixed_table, probe_rows
from sklearn.tree import DecisionTreeRegressor, export_text

import plainleaf
from plainleaf import PlainleafError, PlainleafWarning, from_rules

# print(rpart(Mileage ~ Price + Type + Country, car.test.frame))
RPART = """
n= 60

node), split, n, deviance, yval
      * denotes terminal node

 1) root 60 1354.58300 24.58333
   2) Price>=9446.5 48  407.91670 22.70833
     4) Type=Large,Medium,Van 23   66.86957 20.69565
       8) Type=Large,Van 10   22.10000 19.30000 *
       9) Type=Medium 13   10.30769 21.76923 *
     5) Type=Compact,Small,Sporty 25  162.16000 24.56000
      10) Price>=11484.5 14  107.71430 23.85714 *
      11) Price< 11484.5 11   38.72727 25.45455 *
   3) Price< 9446.5 12  102.91670 32.08333 *
"""
FLAT = "x < 3 -> 5\nx >= 3 and z <= 1 -> -6\nx >= 3 and z > 1 -> 7"
NESTED = [
    "if x < 3:\n  return 5\nelse:\n  if z <= 1:\n    return -6\n  else:\n    return 7",
    "def f(row):\n  if row['x'] < 3:\n    return 5\n  if row['z'] > 1:\n    return 7\n  return -6",
    "if (x < 3) return 5;\nif (z <= 1) return -6;\nif (z > 1) return 7;",
    "if (d$x < 3) {\n  y <- 5\n} else if (d$z <= 1) {\n  y <- -6\n} else {\n  y <- 7\n}",
    "if (x >= 3) { if (z > 1) { return 7; } else { return -6; } } else { return 5; }",
    "IF x < 3 THEN\n  predict 5\nELSE\n  IF z <= 1 THEN -6\n  ELSE 7\nEND IF",
    "if x < 3 then 5 else if z <= 1 then -6 else 7",
    "x < 3 -> 5\nx >= 3\n  z <= 1: -6\n  z > 1: 7",
    "x < 3\n  5\nx >= 3\n├── z <= 1 -> -6\n└── z > 1 -> 7",
]


def test_rpart_keeps_its_side_of_the_cut_its_figures_and_its_cp_table():
    model = from_rules(RPART)
    rows = {"Price": [9446.4, 9446.5, 11484.5], "Type": ["Van", "Van", "Small"]}
    assert model.predict(rows).tolist() == [32.08333, 19.3, 23.85714]
    leaves = model.leaves()
    assert leaves["n"].to_list() == [12, 10, 13, 11, 14] and leaves["label"][0] == "R node 3"
    assert model.rss == pytest.approx(22.1 + 10.30769 + 107.7143 + 38.72727 + 102.9167)
    printed_by_r = [0.622885, 0.132061, 0.025441, 0.011604]
    assert model.pruning_table()["cp"].to_list()[:4] == pytest.approx(printed_by_r, abs=1e-6)
    assert "rounded" in model.notices[0]
    assert from_rules(model.rules()).leaves().equals(leaves)


def test_rpart_under_another_loss_is_noticed():
    text = "1) root 720 6855.69 4.965\n2) a< 1 480 1803.163 1.914 *\n3) a>=1 240 2543.175 11.066 *"
    with pytest.warns(PlainleafWarning, match="loss: poisson"):
        from_rules(text)
    assert from_rules(text + "\nloss: poisson").deviance == pytest.approx(1803.163 + 2543.175)


@pytest.mark.parametrize("seed", range(4))
def test_export_text_predicts_as_scikit_learn_does(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(-9, 9, (200, 4)).astype(float), rng.normal(size=200)
    theirs = DecisionTreeRegressor(max_depth=5).fit(x, y)
    model = from_rules(export_text(theirs, decimals=8))
    probes = rng.integers(-20, 20, (500, 4)) / 2
    np.testing.assert_allclose(model.predict(probes), theirs.predict(probes), atol=1e-8)
    assert model.tree.splits.height == 5 and "rounded" in model.notices[0]


@pytest.mark.parametrize("text", NESTED)
def test_nested_forms_are_one_tree(text):
    assert from_rules(text).rules() == from_rules(FLAT).rules()


@pytest.mark.parametrize("test", ["if on: 1", "if (on) 1", "if not on: 2", "if (!on) 2"])
def test_a_bare_name_tests_a_boolean(test):
    model = from_rules(f"{test}\nelse {3 - int(test[-1])}")
    assert model.predict({"on": [True, False]}).tolist() == [1, 2]


@pytest.mark.parametrize("text", ["x <= 1\n  1 < x <= 2\nx > 2", "x <= 1\n  1 < x <= 2\n  x > 2"])
def test_stray_indentation_does_not_nest(text):
    assert from_rules(text).apply({"x": [1, 2, 3]}).tolist() == [1, 2, 3]


@pytest.mark.filterwarnings("ignore::plainleaf.ExtrapolationWarning")
@pytest.mark.parametrize("seed", range(12))
def test_our_printout_reads_back_at_any_width(seed, monkeypatch):
    monkeypatch.setenv("COLUMNS", ["1000", "100", "70"][seed % 3])
    table = mixed_table(seed, odd=seed % 2)
    table = table.with_columns(y=table["y"].abs(), w=np.arange(80) % 3 + 1)
    options = [{}, {"weights": "w"}, {"loss": "poisson", "exposure": "w"}, {"leaves": "linear"}]
    model = plainleaf.fit(table, "y", max_depth=3, **options[seed % 4])
    back = from_rules(str(model))
    assert back.tree.roles == model.tree.roles and back.tree.loss == model.tree.loss
    assert back.leaves()["n"].to_list() == model.leaves()["n"].to_list()
    np.testing.assert_allclose(back.predict(table), model.predict(table), rtol=1e-3)
    if seed % 3 == 0:
        probes = probe_rows(model, seed)
        np.testing.assert_array_equal(back.apply(probes), model.apply(probes))


def test_figures_and_labels_stated_by_hand():
    model = from_rules("R1: x < 4.5 -> 2 (n = 3, RSS = 1)\nx >= 4.5 -> R2: 6, n = 1, RSS = 0")
    root = model.tree.evidence.stats
    assert (root.n[0], root.mean[0], root.deviance[0]) == (4, 3, 13)
    assert model.explain({"x": 5}).label == "R2" and "leaf 1 (R1)" in str(model)


def test_no_number_appears_that_nobody_typed():
    typed = from_rules("x < 0 -> 5.11\n0 <= x < 4.5 -> 0.1\nx >= 4.5 -> 7")
    theirs = DecisionTreeRegressor().fit([[82], [83]], [1, 2])
    for model, row in [(typed, {"x": -1}), (plainleaf.from_sklearn(theirs), {"x0": 82})]:
        table = str(model).split("\n\n")[1]
        text = " ".join(map(str, [table, model.rules(), model.explain(row), model.leaves()]))
        assert not any(noise in text for noise in ("0000", "9999", "e-324"))
    imported = plainleaf.from_sklearn(theirs)
    assert from_rules(imported.rules()).tree.splits.cut[0] == imported.tree.splits.cut[0]
    assert repr(typed.rules()).startswith("x < 0 -> 5.11")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RPART.rsplit("   3)", 1)[0], "nodes 2 and 3 should follow"),
        (RPART + RPART, "one tree at a time"),
        ("yval, (yprob)\n1) root 81 17 absent (0.79 0.21)", "classification"),
        ("|--- x <= 1.00\n|   |--- class: 0", "classification"),
        ("|--- x <= 1.00\n|   |--- truncated branch of depth 3", "larger max_depth"),
        ("|--- x <= 0.00\n|   |--- x <= 0.00\n|   |   |--- value: [1]", "more decimals"),
        ("if x <= 1 and z <= 1: 5\nelse: 7", "more than one test"),
        ("if x < 3:\n  if z < 1:\n    return 1\nelse:\n  return 2", "gap"),
        ("x < 1 -> 2 (n = 2.5)\nx >= 1 -> 3", "whole number"),
    ],
)
def test_what_cannot_be_read_is_named(text, message):
    with pytest.raises(PlainleafError, match=message):
        from_rules(text)


def test_a_folded_printout_is_refused():
    model = plainleaf.fit(mixed_table(0, 300), "y", prune="none", min_leaf=2)
    with pytest.raises(PlainleafError, match="only a part"):
        from_rules(str(model))
