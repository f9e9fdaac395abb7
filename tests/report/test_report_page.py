import dataclasses
import hashlib
import html
import re

import numpy as np
import polars as pl
import pytest
from cases import AWKWARD, TEXTBOOK
from portfolios import frequency_of, portfolio, severity_of
from report_cases import CARS, claims_model, policies, section, smooth
from samples import mixed_table

import plainleaf
from plainleaf.numbers import rounded
from plainleaf.report import pattern_section


def test_fit_writes_a_report_that_needs_nothing_else_and_reproduces_the_model(cli, tmp_path):
    saved, report = tmp_path / "model.json", tmp_path / "report.html"
    cli("fit", CARS, "--target", "mpg", "--min-leaf", 20, "-o", saved, "--report", report)
    text, model = report.read_text(encoding="utf-8"), plainleaf.load(saved)
    assert not re.search(r'https?:|(src|href)="(?!#|data:)|url\((?!#)', text)
    assert str(tmp_path) not in text and str(CARS) not in text and "chevelle" not in text
    assert f"{model.n_leaves} groups" in section(text, "findings")
    assert "Left out 'name'" in section(text, "data")
    assert "weight 1613 to 5140 0" in section(text, "support")
    assert "At the edges" in section(text, "line")
    assert hashlib.sha256(saved.read_bytes()).hexdigest() in text
    call = html.unescape(re.search(r"plainleaf\.fit\(.*?\n\)", text, re.S)[0])
    assert eval(call, {"plainleaf": plainleaf, "data": CARS}).rules() == model.rules()
    assert "overwrite" in cli("report", saved, "-o", saved, code=2).stderr


def test_the_findings_name_the_highest_leaf_and_link_to_it(page):
    text = page(plainleaf.fit(TEXTBOOK["tree-beside-line"]["data"], "y", max_depth=1))
    assert "highest prediction is 15 (leaf 2, n = 2), where x > 3" in section(text, "findings")
    assert '<a href="#leaf-2">Go to leaf 2</a>' in text


def test_the_fingerprint_is_the_same_with_any_line_ends(page, tmp_path):
    plainleaf.fit(CARS, "mpg", max_leaves=3).save(tmp_path / "model.json")
    saved = (tmp_path / "model.json").read_bytes()
    (tmp_path / "windows.json").write_bytes(saved.replace(b"\n", b"\r\n"))
    assert hashlib.sha256(saved).hexdigest() in page(plainleaf.load(tmp_path / "windows.json"))


@pytest.mark.parametrize("role", ["data", "new_data"])
def test_the_report_never_replaces_its_input(tmp_path, role):
    policies(0, 200).write_csv(tmp_path / "rows.csv")
    (tmp_path / "link.html").symlink_to(tmp_path / "rows.csv")
    before, model = (tmp_path / "rows.csv").read_bytes(), claims_model(policies(0, 200))
    for name in ("rows.csv", "link.html"):
        with pytest.raises(plainleaf.PlainleafError, match="overwrite"):
            model.report(tmp_path / name, **{role: tmp_path / "rows.csv"})
    assert (tmp_path / "rows.csv").read_bytes() == before


def test_excluded_columns_are_named(page):
    model = plainleaf.fit(CARS, "mpg", exclude=["name", "origin"], max_leaves=3)
    assert "left out of the model: 'name' and 'origin'" in section(page(model), "data")


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("leaves", ["constant", "linear"])
def test_levels_of_an_unused_predictor_stay_out(page, ordered, leaves):
    rng = np.random.default_rng(0)
    names = [*(f"Patient {k}" for k in range(20)), "patient 1", "O'Patient"]
    x, who = rng.random(600), rng.choice(names, 600)
    data = {"x": x, "who": who, "y": 9.0 * (x > 0.5) + x}
    order = {"categorical": {"who": names}} if ordered else {}
    model = plainleaf.fit(data, "y", max_depth=1, leaves=leaves, **order)
    assert model.tree.used == {0} and "patient 1" in " ".join(model.notices)
    new = data | {"who": ["Patient Zero", *who[1:]], "y": data["y"] + 1}
    for rows in ((), (data, new)):
        assert "patient" not in page(model, *rows).lower()


def test_the_larger_tree_beside_a_single_leaf_names_no_level(page):
    data = {"who": ["Ann", "Bob"] * 20, "y": [0, 9] * 20}
    larger, tree = (plainleaf.fit(data, "y", max_leaves=n).tree for n in (2, 1))
    text = page(plainleaf.Model(dataclasses.replace(tree, min_rule_tree=larger)), data)
    assert "level_1" in section(text, "size") and not re.search(r"\b(Ann|Bob)\b", text)


def test_a_typed_equation_has_no_mean(page):
    text = page(plainleaf.from_rules("x <= 3 -> 17 + 2 * x\nx > 3 -> 19 + x"))
    assert "mean" not in re.findall(r"\w+", section(text, "findings") + section(text, "tree"))
    assert section(text, "leaves").count("17") == 1 and "17" not in section(text, "tree")
    assert "17 + 2 * x" in section(text, "leaves")


def test_a_typed_cut_reads_as_it_was_typed(page):
    text = page(plainleaf.from_rules("Years < 4.5 -> 5.11\nYears >= 4.5 -> 6"))
    shown = " ".join(section(text, name) for name in ("findings", "tree", "leaves", "support"))
    assert "Years < 4.5" in shown and "4.49" not in shown and "5.110" not in shown


def test_an_offset_a_balance_and_a_cap_are_stated(page):
    data = policies(0).with_columns(glm=pl.col("years") * 0.6)
    model = claims_model(data, offset="glm", credibility=50, cap=3, max_leaves=4)
    text = page(model, data, policies(1).with_columns(glm=pl.col("years") * 0.6))
    assert "highest correction is x " in section(text, "findings")
    assert "corrects): glm" in section(text, "data")
    for factor in (model.tree.provenance.balance, model.tree.provenance.cap_load):
        assert factor != 1 and f"{factor:.3f}"[:4] in section(text, "leaves")
    call = html.unescape(re.search(r"plainleaf\.fit\(.*?\n\)", text, re.S)[0])
    assert eval(call, {"plainleaf": plainleaf, "data": data}).rules() == model.rules()


def test_new_data_is_scored(page):
    model, new = claims_model(policies(0)), policies(1)
    shown, gini = section(page(model, new_data=new), "new-data"), model.score(new)["gini"][0]
    assert f"{gini:.3f}" in shown and "Lift" in shown and "Double lift" in shown


def test_the_users_own_rival_and_column_are_scored(page, cli, tmp_path):
    model = claims_model(policies(0))
    new = policies(1).with_columns(glm=pl.col("years") * 0.7, agent=pl.int_range(4000) % 2 == 0)
    text = page(model, new_data=new, against="glm", by="agent")
    shown = section(text, "new-data")
    assert "Double lift: the tree against glm" in shown and "expected, by agent" in shown
    assert f"{model.score(new, against='glm')['deviance'][-1]:.5g}" in shown
    model.save(tmp_path / "model.json")
    new.write_parquet(tmp_path / "new.parquet")
    options = ["--new-data", tmp_path / "new.parquet", "--against", "glm", "--by", "agent"]
    cli("report", tmp_path / "model.json", *options, "-o", tmp_path / "again.html")
    assert section((tmp_path / "again.html").read_text(encoding="utf-8"), "new-data") == shown
    for rows, message in ((None, "new_data="), (new, "'premium'"), (new.drop("claims"), "lacks")):
        with pytest.raises(plainleaf.PlainleafError, match=message):
            page(model, new_data=rows, against="premium")


def test_a_tariff_shows_its_two_factors_and_its_exposure_limit(page):
    data = portfolio()
    tariff = plainleaf.tariff(frequency_of(data), severity_of(data))
    text = page(tariff, data, portfolio(1))
    factors = tariff.tree.provenance.factors
    for figure in (*factors.frequency, *factors.severity):
        assert rounded(figure) in section(text, "leaves")
    assert "exposure above 2 raises" in section(text, "support")
    assert "Lift" in section(text, "new-data")


def test_a_pruned_tree_is_reproduced_with_its_pruning(page):
    model = plainleaf.fit(CARS, "mpg").prune(leaves=4)
    call = html.unescape(re.search(r"plainleaf\.fit\(.*?\n\)[^<]*", page(model), re.S)[0])
    assert eval(call, {"plainleaf": plainleaf, "data": CARS}).rules() == model.rules()


def test_without_a_path_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = plainleaf.from_rules("x <= 1 -> 1\nx > 1 -> 2")
    report = model.report()
    assert report.output is None and "<svg" in report.html and not list(tmp_path.iterdir())
    with pytest.raises(plainleaf.PlainleafError, match="file name first"):
        model.report({"x": [1]})


def test_every_leaf_of_hundreds_has_its_rule_on_the_page(page):
    model = plainleaf.fit(smooth(0), "y")
    listed = section(page(model), "leaves")
    assert model.n_leaves > 400
    for leaf, rule in model.leaves().select("leaf", "rule").rows():
        assert f" {leaf} {rule.replace('<=', '≤')} " in listed


def test_new_data_is_counted_and_never_quoted(page):
    model = plainleaf.fit({"x": [1, 2, 3, 4], "g": list("abab"), "y": [1, 2, 8, 9]}, "y")
    new = {"x": [2, 777.125, 888.125, 0, 2], "g": ["a", "a", "a", "a", "secret"]}
    for target in ({}, {"y": [None] * 5}, {"y": [1, 2, 3, 4, 5]}):
        text = page(model, new_data=new | target)
        shown = section(text, "new-data")
        assert "4 of 5 rows" in section(text, "findings")
        assert "x above the range 2 40%" in shown and "x below the range 1 20%" in shown
        assert "g a new level 1 20%" in shown
        assert "777.125" not in text and "secret" not in text
        assert ("Scorecard" in shown) == (1 in target.get("y", ()))
    with pytest.raises(plainleaf.PlainleafError, match=r"In the new data: .*'g'"):
        page(model, new_data={"x": [1]})


@pytest.mark.parametrize("rows", [90, 3000])
def test_moving_rows_within_their_bins_leaves_the_page_as_it_was(page, rows):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 8, rows) * 1.37
    data = {"x": x, "y": (x > 4) * 7.0 + rng.integers(0, 5, rows) * 0.731}
    model = plainleaf.from_rules("x <= 4\nx > 4", data, "y")  # folds would follow the rows' values
    inner = (x > 0) & (x < 2) & (data["y"] > 0.5) & (data["y"] < 2)
    nudged = {name: values + inner * 1e-4 for name, values in data.items()}
    assert inner.any() and page(model, nudged) == page(model, data)


def test_other_rows_given_as_training_data_are_called_out(page):
    model = plainleaf.fit(mixed_table(0), "y", max_leaves=3)
    assert "do not match" in section(page(model, mixed_table(1, 50)), "findings")


def test_names_and_levels_stay_text(page):
    attack = "</script><img src=x>"
    data = {attack: ["<!--", attack] * 5, "$5 to $9": range(10), "<b>": [0, 9] * 5}
    text = page(plainleaf.fit(data, "<b>", max_leaves=3), data, data)
    assert "<img" not in text and "<b>" not in text and html.escape(attack) in text
    assert text.count("</script>") == 2


@pytest.mark.parametrize(
    "name", ["routing-without-values", "stated-values-and-range", "one-leaf-mean", "one-leaf-known"]
)
def test_typed_trees(page, name):
    model = plainleaf.from_rules("\n".join(TEXTBOOK[name]["rules"]))
    text = page(model)
    assert "typed" in section(text, "size") and "no comparison line" in section(text, "line")
    for rule in model.leaves()["rule"]:
        assert rule.replace("<=", "≤") in section(text, "leaves")


@pytest.mark.parametrize(
    "name", ["missingness-is-the-signal", "new-level", "response-far-from-zero", "claim-free-leaf"]
)
def test_awkward_data(page, name):
    case = AWKWARD[name]
    options = {"prune": "none", "min_leaf": 1} | case.get("options", {})
    text = page(plainleaf.fit(case["data"], "y", **options), case["data"], case["query"])
    assert "2 groups" in section(text, "findings")
    assert not re.search(r"\b(nan|inf)\b", section(text, "findings") + section(text, "tree"))


@pytest.mark.parametrize("loss", [{"loss": "gamma"}, {"loss": "tweedie", "power": 1.5}])
def test_losses_with_exposure(page, loss):
    rng = np.random.default_rng(0)
    x, years = rng.random((2, 100)) + 0.1
    data = {"x": x, "years": years, "cost": rng.gamma(2, years * (1 + 4 * (x > 0.6)))}
    model = plainleaf.fit(data, "cost", exposure="years", max_leaves=2, **loss)
    text = page(model, data)
    assert "log-link GLM" in section(text, "line") and "the tree explains" in text


def test_an_imported_tree(page):
    from sklearn.tree import DecisionTreeRegressor

    estimator = DecisionTreeRegressor().fit([[0], [1], [2]], [5, 6, 9])
    text = page(plainleaf.from_sklearn(estimator))
    assert "scikit-learn" in section(text, "reproduce") and "3 groups" in section(text, "findings")


def test_a_notice_names_the_file_and_not_its_folder(page, tmp_path):
    (tmp_path / "old.csv").write_bytes("größe,y\n1,2\n2,9\n".encode("cp1252"))
    text = page(plainleaf.fit(tmp_path / "old.csv", "y"), tmp_path / "old.csv")
    assert "Read old.csv as Windows-1252" in text and tmp_path.name not in text


def test_h2_from_a_sample_is_near_that_from_all_rows(page, monkeypatch):
    monkeypatch.setattr(pattern_section, "_MOST_WORK", 0)
    data = mixed_table(1, 40_000)
    model = plainleaf.fit(data, "y", max_leaves=12)
    shown, top = section(page(model, data), "interactions"), model.interactions(data).row(0)
    assert "a sample of" in shown
    h2 = re.search(rf"{top[0]} {top[1]} (\S+)", shown)[1]
    assert float(h2) == pytest.approx(top[2], rel=0.15)


def test_a_huge_tree_is_folded_and_says_so(page):
    x = np.random.default_rng(0).random((100_000, 2))
    model = plainleaf.fit(x, x[:, 0] + x[:, 1] ** 2, prune="none", min_leaf=1)
    text = page(model)
    assert model.n_leaves == 100_000 and len(text.encode()) < 5e6
    assert "folded" in section(text, "tree") and "Of the 100,000 leaves" in section(text, "leaves")
    assert "of the 100,000 leaves" in section(text, "case")
