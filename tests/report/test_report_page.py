import hashlib
import html
import re

import numpy as np
import pytest
from cases import AWKWARD, TEXTBOOK
from samples import mixed_table

import plainleaf
from plainleaf.report import pattern_section

CARS = plainleaf.example_path()


@pytest.fixture
def page(tmp_path):
    def written(model, *data, **named):
        model.report(tmp_path / "report.html", *data, **named)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return written


def section(text, name):
    inner = re.search(rf'<section id="{name}">(.*?)</section>', text, re.S)[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", inner)).split())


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


def test_the_findings_give_the_fit_of_the_tree_and_of_the_line(page):
    # The total sum of squares is 80, the tree leaves 16 and the line leaves nothing.
    model = plainleaf.fit(TEXTBOOK["tree-beside-line"]["data"], "y", max_depth=1)
    findings = section(page(model), "findings")
    assert "80% of the variation" in findings and "for 100%" in findings
    assert "highest prediction is 15 (leaf 2, n = 2), where x > 3" in findings


def test_new_data_is_counted_and_never_quoted(page):
    model = plainleaf.fit({"x": [1, 2, 3, 4], "g": list("abab"), "y": [1, 2, 8, 9]}, "y")
    new = {"x": [2, 777.125, 888.125, 0, 2], "g": ["a", "a", "a", "a", "secret"]}
    for target in ({}, {"y": [None] * 5}, {"y": [1, 2, 3, 4, 5]}):
        text = page(model, new_data=new | target)
        shown = section(text, "new-data")
        assert "4 of 5 rows" in section(text, "findings")
        assert "x above the range 2 40%" in shown and "x below the range 1 20%" in shown
        assert "g new_category 1 20%" in shown
        assert "777.125" not in text and "secret" not in text
        assert ("Actual against expected" in shown) == (1 in target.get("y", ()))
    with pytest.raises(plainleaf.PlainleafError, match=r"In the new data: .*'g'"):
        page(model, new_data={"x": [1]})


@pytest.mark.parametrize("rows", [90, 3000])
def test_moving_rows_within_their_bins_leaves_the_page_as_it_was(page, rows):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 8, rows) * 1.37
    data = {"x": x, "y": (x > 4) * 7.0 + rng.integers(0, 5, rows) * 0.731}
    model = plainleaf.fit(data, "y", max_leaves=2)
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
    findings = section(page(model, data), "findings")
    assert "cost per unit of years" in findings and "log-link GLM" in findings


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
    assert "folded" in section(text, "tree") and "first 300 of 100,000" in section(text, "leaves")
    assert "of the 100,000 leaves" in section(text, "case")
