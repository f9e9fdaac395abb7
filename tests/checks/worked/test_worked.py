"""The worked solution."""

import json
import math
import re
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from cases import AWKWARD, TEXTBOOK
from samples import mixed_table

import plainleaf
from plainleaf import PlainleafError
from plainleaf.errors import PlainleafWarning
from plainleaf.wording.conditions import side_text

OPTIONS = [
    {},
    {"min_leaf": 1, "weights": "w"},
    {"monotone": {"x": -1, "size": 1}},
    {"loss": "poisson", "exposure": "w", "min_exposure": 9},
    {"loss": "gamma"},
    {"loss": "tweedie", "power": 1.5, "exposure": "w"},
]


def worked(name, **options):
    case = TEXTBOOK[name]
    return plainleaf.from_rules(case["rules"], case["data"], "y").worked(case["data"], **options)


@pytest.mark.parametrize("seed", range(18))
def test_the_winner_and_its_ties_are_the_growers(seed):
    rng, table = np.random.default_rng(seed), mixed_table(seed, rows=70)
    y = (table["y"].abs() / 3).ceil() if seed % 4 else table["y"].abs()  # whole numbers tie often
    many = pl.Series([f"m{code}" for code in rng.integers(0, 45, 70)])
    table = table.with_columns(y=y, w=rng.integers(1, 4, 70), many=many)
    model = plainleaf.fit(table, "y", max_depth=3, **OPTIONS[seed % 6])
    tree = model.tree
    ties = dict(
        zip(tree.provenance.ties.node.tolist(), tree.provenance.ties.others.tolist(), strict=True)
    )
    for node in tree.splits.branches.tolist():
        working = model.worked(table, node=node + 1)
        (winner,) = (cut for cut in working.candidates if cut.verdict == "winner")
        assert winner.test == side_text(tree.splits.at(node), True, tree.predictors)
        assert (winner.n_left, working.ties) == (tree.evidence.stats.n[node + 1], ties.get(node, 0))
    for working in (model.worked(table), model.worked()):
        assert not working.notices
        assert working.rss == pytest.approx(model.deviance)
        alphas = [float(step.alpha) for step in working.pruning][::-1]
        assert alphas == pytest.approx(model.pruning_table()["alpha"].to_list()[: len(alphas)])
        assert json.loads(working.to_json())["n"] == 70


def test_tied_cuts_are_said_to_tie():
    working = worked("tied-cuts")
    cuts = [(cut.cut, cut.rss, cut.verdict) for cut in working.candidates]
    assert cuts == [(1.5, 4.5, "winner"), (2.5, 4.5, "tie")]
    assert "It ties with x <= 2.5" in working and working.greedy.differences[0].is_tie


def test_where_greedy_growth_differs():
    greedy = worked("predictor-depends-on-branch").greedy
    (root,) = greedy.differences
    assert (root.node, root.greedy_test, root.excess, greedy.rss) == (1, "A <= 2.5", 52, 64)
    assert worked("cut-depends-on-branch").greedy.differences == ()


def test_fractions_are_exact_and_the_identity_holds():
    working = plainleaf.from_rules("all -> mean(0.1, 0.2, 0.7)").worked(constant=0.5)
    (leaf,) = working.leaves
    assert (leaf.mean, leaf.rss, working.rss_fraction) == (
        Fraction(1, 3),
        Fraction(31, 150),
        "31/150",
    )
    assert leaf.rss_at_constant == Fraction(16 + 9 + 4, 100)
    assert "(0.1 + 0.2 + 0.7) / 3 = 1/3" in working and "no cross-validated error" in working
    assert r"\frac{0.1 + 0.2 + 0.7}{3} = \tfrac{1}{3}" in working.to_markdown()


def test_poisson_shows_credibility_and_deviance():
    case = AWKWARD["claim-free-leaf"]
    model = plainleaf.fit(case["data"], "y", prune="none", **case["options"])
    working = model.worked(case["data"], constant=2)
    assert "rate used = 0.75 × 3 + (1 - 0.75) × 1.5 = 2.625" in working and "RSS" not in working
    at_two = sum(2 * (y * math.log(y / (2 * t)) - (y - 2 * t)) for y, t in [(2, 0.5), (4, 1.5)])
    assert working.leaves[1].rss_at_constant == pytest.approx(at_two)


def test_a_value_held_by_a_monotone_rule_is_named():
    data = {"x": [1, 2, 3, 4] * 2, "z": [0] * 4 + [1] * 4, "y": [0, 0, 20, 20, 14, 14, 13, 13]}
    model = plainleaf.fit(data, "y", monotone={"x": 1}, max_depth=2)
    assert "is held at" in model.worked(data) and model.explain({"x": 1, "z": 1}).held


def test_other_data_draws_a_warning():
    data = TEXTBOOK["four-rows"]["data"]
    model = plainleaf.fit(data, "y", max_depth=1)
    with pytest.warns(PlainleafWarning, match="not the data"):
        assert model.worked(data | {"y": [7, 13, 20, 24]}).is_other_data
    centred = {"x": [1, 2, 3], "y": [0.1, 0.2, -0.3]}
    assert not plainleaf.fit(centred, "y", max_depth=0).worked(centred).is_other_data


def test_large_data_is_summarised_beside_its_cross_validated_error():
    model = plainleaf.fit(plainleaf.example_path(), "mpg")
    working = model.worked(plainleaf.example_path())
    assert len(working.candidates) <= 30 < working.n_candidates and not working.leaves[0].rows
    assert working.cv_rss > working.rss == pytest.approx(model.rss)
    assert len(repr(working).splitlines()) < 300


def test_linear_leaves_are_scored_by_their_equations():
    table = mixed_table(0)
    model = plainleaf.fit(table, "y", leaves="linear", max_depth=1)
    errors = table["y"].to_numpy() - model.predict(table)
    assert model.worked(table).rss == pytest.approx(errors @ errors) == model.worked().rss


def test_what_is_lacking_or_wrong_is_named():
    with pytest.raises(PlainleafError, match="training responses"):
        plainleaf.from_rules("x <= 1 -> 2\nx > 1 -> 3").worked()
    with pytest.raises(PlainleafError, match="need the training rows"):
        plainleaf.from_rules("all -> mean(1, 2)").worked(node=1)
    for options, message in [({"node": 4}, "no node 4"), ({"constant": math.nan}, "finite")]:
        with pytest.raises(PlainleafError, match=message):
            worked("four-rows", **options)


def test_one_part_is_printed_alone():
    whole, cuts = worked("four-rows"), worked("four-rows", part="cuts")
    assert cuts.candidates == whole.candidates and "Pruning" not in cuts and "winner" in cuts
    assert "2. Pruning" in worked("four-rows", part=["pruning", "leaves"])
    assert "Give the data" in plainleaf.from_rules("x<1 -> mean(1)\nx>=1 -> mean(2)").worked(
        part="cuts"
    )
    for options, message in [
        ({"part": "cut"}, '"cuts"'),
        ({"part": "cuts", "alpha": 1}, "only by"),
    ]:
        with pytest.raises(PlainleafError, match=message):
            worked("four-rows", **options)


def test_every_subtree_is_costed_at_a_stated_alpha():
    working = worked("predictor-depends-on-branch", alpha=100)
    whole = working.rss
    assert [(own.nodes, own.cost - whole, own.verdict) for own in working.subtrees] == [
        ((), 400, ""),
        ((working.pruning[0].nodes[0],), 364, "tie"),
        ((working.pruning[1].nodes[0],), 400, ""),
        ((2, 5), 364, "winner"),
        ((1,), 506, ""),
    ]
    assert "A tie goes to the smaller tree" in working


@pytest.mark.parametrize("seed", range(18))
def test_the_cheapest_subtree_is_the_one_that_prune_returns(seed):
    rng, table = np.random.default_rng(seed), mixed_table(seed, rows=70)
    table = table.with_columns(y=table["y"].abs().ceil(), w=rng.integers(1, 4, 70))
    table = table.with_columns(glm=rng.integers(2, 6, 70))
    extra = [{}, {"cap": 7}, {"offset": "glm"}][seed // 6]
    options = OPTIONS[seed % 6] | {"min_exposure": None} | extra
    model = plainleaf.fit(table, "y", max_depth=3 + seed % 2, **options)
    assert model.worked(table).rss == pytest.approx(model.deviance) == model.worked().rss
    alphas = model.pruning_table()["alpha"].to_numpy()
    for alpha in ((alphas[1:] + alphas[:-1]) / 2).tolist():
        working = model.worked(table, part="pruning", alpha=alpha)
        cheapest = min(working.subtrees, key=lambda own: own.cost)
        assert cheapest.verdict == "winner" and not working.notices
        assert cheapest.leaves == model.prune(alpha=alpha).n_leaves


def test_a_fraction_in_a_table_or_a_result_has_its_decimal():
    table = mixed_table(1, 25).with_columns(pl.col("y").round())
    text = str(plainleaf.fit(table, "y", max_depth=2).worked(table, alpha=2.5))
    cells = [cell for cell in re.split(r"  +|\n", text) if re.search("[0-9]/[0-9]", cell)]
    assert len(cells) > 10
    assert all(re.search(r" = -?[0-9][^/]*$", cell) for cell in cells)


def test_a_minimum_that_ruled_out_the_best_cut_is_stated():
    data = {"x": range(1, 41), "y": [10] * 39 + [60]}
    working = plainleaf.fit(data, "y", max_depth=1).worked(data, part="cuts")
    assert "fewer than 4 rows" in working and "ruled out a cut" in working


def test_an_rss_that_is_unknown_is_called_so():
    from sklearn.tree import DecisionTreeRegressor

    theirs = DecisionTreeRegressor(criterion="absolute_error").fit([[1], [2], [3]], [1, 2, 9])
    with pytest.raises(PlainleafError, match="RSS is unknown"):
        plainleaf.from_sklearn(theirs).worked()
    partly = plainleaf.from_rules("x < 1 -> 2 (n = 3, RSS = 4)\nx >= 1 -> 5 (n = 2)")
    assert "The total RSS is unknown" in partly.worked()
    with pytest.raises(PlainleafError, match="every leaf"):
        partly.worked(alpha=1)


def test_the_commands_fit_first_and_prune(cli, tmp_path):
    rows, rules, saved = tmp_path / "rows.csv", tmp_path / "rules.txt", tmp_path / "small.json"
    case = TEXTBOOK["predictor-depends-on-branch"]
    pl.DataFrame(case["data"]).write_csv(rows)
    rules.write_text("\n".join(case["rules"]))
    answer = json.loads(cli("worked", rows, "-t", "y", "--max-depth", 1, "--json").stdout)
    assert answer["n_leaves"] == 2 and answer["branches"][0]["test"] == "A <= 2.5"
    cli("prune", rules, "--data", rows, "-t", "y", "--alpha", 70, "-o", saved)
    assert plainleaf.load(saved).n_leaves == 3
    for arguments, message in [
        (["worked", rows], "--target"),
        (["worked", rows, rules], "model first"),
        (["worked", rules, rows, "--max-depth", 1], "--max-depth is for fitting"),
        (["prune", saved], "exactly one"),
        (["prune", saved, "--cp", 1, "-o", saved], "small.json"),
    ]:
        assert message in cli(*arguments, code=2).stderr
