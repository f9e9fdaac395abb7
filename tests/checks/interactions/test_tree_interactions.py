import itertools

import numpy as np
import pytest
from cases import AWKWARD, TEXTBOOK
from samples import mixed_table, probe_rows

import plainleaf
from plainleaf.checks.interactions import strength
from plainleaf.checks.interactions.pairs_text import interaction_blocks
from plainleaf.data.encoding import encode
from plainleaf.tree.routing import find_leaves
from plainleaf.wording.document import as_text

GRID = {"A": [0, 0, 1, 1], "B": [0, 1, 0, 1]}


def by_definition(model, data, weight):
    """H^2 and size from partial dependences that predict every combination of two rows."""
    tree = model.tree
    x = encode(data, tree.predictors)
    value = tree.value if tree.loss.is_squared else np.log(tree.value)

    def dependence(*held):
        mixed = np.tile(x, (len(x), 1))
        mixed[:, held] = np.repeat(x[:, held], len(x), axis=0)
        means = np.average(value[find_leaves(tree.splits, mixed)].reshape(len(x), -1), 1, weight)
        return means - np.average(means, weights=weight)

    found = {}
    for a, b in itertools.combinations(range(x.shape[1]), 2):
        joint = dependence(a, b)
        extra = np.average((joint - dependence(a) - dependence(b)) ** 2, weights=weight)
        if extra > 1e-20:
            names = tuple(sorted(model.predictors[j] for j in (a, b)))
            found[names] = (extra / np.average(joint**2, weights=weight), np.sqrt(extra))
    return found


def assert_as_defined(model, data, weight=None):
    table, expected = model.interactions(data), by_definition(model, data, weight)
    found = {(a, b): (h2, size) for a, b, h2, size in table["a", "b", "h2", "size"].iter_rows()}
    assert expected and found.keys() == expected.keys()
    for pair, figures in expected.items():
        assert found[pair] == pytest.approx(figures, rel=1e-7)
    assert table["h2"].to_list() == pytest.approx(sorted(table["h2"], reverse=True))


@pytest.mark.parametrize("seed", range(8))
def test_h2_follows_its_definition(seed):
    data = mixed_table(seed, rows=70, odd=seed % 2)
    model = plainleaf.fit(data, "y", max_depth=3 + seed % 4, min_leaf=1)
    assert_as_defined(model, data.drop("y"))
    assert_as_defined(model, probe_rows(model, seed, rows=60))


def test_h2_is_the_same_in_blocks_of_rows(monkeypatch):
    monkeypatch.setattr(strength, "_ROWS_IN_CACHE", 7)
    table = mixed_table(2)
    assert_as_defined(plainleaf.fit(table, "y", max_depth=4), table)


def test_h2_uses_weights_and_exposure_on_the_log_scale():
    rng, data = np.random.default_rng(0), mixed_table(1, rows=90)
    w, t = rng.uniform(0.1, 3, (2, 90))
    data = data.with_columns(y=rng.poisson(3, 90), w=w, t=t)
    model = plainleaf.fit(data, "y", weights="w", exposure="t", loss="poisson", max_depth=4)
    assert_as_defined(model, data, w * t)
    assert set(model.interactions(data)["scale"]) == {"log"}


@pytest.mark.parametrize("name", [name for name in TEXTBOOK if "pattern" in TEXTBOOK[name]])
def test_textbook_patterns(name):
    case = TEXTBOOK[name]
    data = case.get("data")
    table = plainleaf.from_rules("\n".join(case["rules"]), data, data and "y").interactions(data)
    assert table["a", "b", "description"].rows() == [("A", "B", case["pattern"])]
    if "h2" in case:
        assert table["h2"][0] == pytest.approx(case["h2"], rel=1e-12)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (0.1, 1e8), (1e-200, 0), (1e200, 0)])
def test_nested_splits_are_not_an_interaction(scale, shift):
    data = AWKWARD["nested-splits-without-interaction"]["data"]
    model = plainleaf.fit(data | {"y": np.array(data["y"]) * scale + shift}, "y", prune="none")
    assert model.n_leaves == 4
    assert model.interactions(data).is_empty() and model.interactions().is_empty()


def test_effects_that_multiply_do_not_interact_under_a_log_link():
    data = GRID | {"y": [1, 2, 10, 20]}
    assert plainleaf.fit(data, "y", prune="none").interactions(data)["description"][0] == (
        "B has the same cut and a different step: from B <= 0.5 to B > 0.5, the prediction changes"
        " by +1 where A <= 0.5 and by +10 where A > 0.5"
    )
    model = plainleaf.fit(data, "y", loss="poisson", credibility=0, prune="none")
    assert model.n_leaves == 4 and model.interactions(data).is_empty()


def test_a_zero_rate_keeps_the_sentences_and_says_why_h2_is_absent():
    data = GRID | {"y": [0, 4, 20, 20]}
    model = plainleaf.fit(data, "y", loss="poisson", credibility=0, prune="none")
    assert model.interactions(data)["h2"].to_list() == [None]
    assert "no logarithm" in as_text(interaction_blocks(model.tree, None))


def test_sentences_of_a_deep_tree_stay_short():
    x = np.random.default_rng(0).random((3000, 6))
    model = plainleaf.fit(x, np.sin(9 * x).prod(axis=1), max_depth=10)
    assert model.interactions()["description"].str.len_chars().max() <= 310


def test_sentences_state_their_shared_path_once():
    rules = """C <= 3 -> 0
        C > 3 and A <= 0 and B <= 1 -> 1
        C > 3 and A <= 0 and B > 1 -> 2
        C > 3 and A > 0 -> 7"""
    table = plainleaf.from_rules(rules).interactions()
    assert table["h2"].null_count() == 3
    assert table.filter(a="A", b="B")["description"][0] == (
        "Among rows with C > 3: B is used where A <= 0 and not where A > 0"
    )


def test_a_tree_without_values_still_has_its_cuts():
    rules = "\n".join(TEXTBOOK["routing-without-values"]["rules"])
    assert plainleaf.from_rules(rules).interactions()["description"].to_list() == [
        "B is cut at 2 where A <= 0 and at 4 where A > 0"
    ]
    assert plainleaf.from_rules(rules.replace("4", "2")).interactions().is_empty()


def test_level_sets_are_compared_whichever_side_they_take():
    data = {"A": [0, 0, 1, 1], "g": list("uvuv"), "y": [0, 2, 13, 10]}
    description = plainleaf.fit(data, "y", prune="none").interactions(data)["description"][0]
    assert description.endswith("by +2 where A <= 0.5 and by -3 where A > 0.5")


def test_linear_leaves_and_too_much_work_are_refused(monkeypatch):
    data = mixed_table(0)
    with pytest.raises(plainleaf.PlainleafError, match="linear"):
        plainleaf.fit(data, "y", leaves="linear", max_depth=1).interactions(data)
    monkeypatch.setattr(strength, "MAX_WORK", 100)
    with pytest.raises(plainleaf.PlainleafError, match="Prune it"):
        plainleaf.fit(data, "y", max_depth=4).interactions(data)
