"""What a workbook holds, and what is refused. Its formulas are run in test_recalculated.py."""

import numpy as np
import openpyxl
import polars as pl
import pytest
from portfolios import frequency_of, portfolio

import plainleaf
from plainleaf import PlainleafError, excel

LONGEST_FORMULA = 8192


@pytest.fixture(autouse=True)
def few_spare_rows(monkeypatch):
    monkeypatch.setattr(excel, "SPARE_ROWS", 3)


@pytest.fixture(scope="module")
def model():
    return frequency_of(portfolio())


def test_the_sheets_hold_the_leaves_and_the_rows(model, tmp_path):
    rows = portfolio(1, rows=4)
    model.to_excel(tmp_path / "t.xlsx", rows)
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert book.sheetnames[:3] == ["Summary", "Leaves", "Score"]
    assert list(book["Leaves"].values) == [tuple(model.leaves().columns), *model.leaves().rows()]
    names, *scored = book["Score"].values
    assert names[:6] == ("age", "area", "years", "prediction", "leaf", "support")
    given = rows.select(names[:3]).rows()
    assert [row[:3] for row in scored] == [*given, *[(None,) * 3] * 3]
    assert all(cell.startswith("=") for row in scored for cell in row[3:])


def test_users_text_is_never_a_formula_or_inside_one(tmp_path):
    name, levels = "=NAME()", ["=EVIL(1)", '@EVIL("', "+EVIL"]
    rows = pl.DataFrame({name: levels, "leaf": [1, 2, 3]})
    model = plainleaf.fit(rows, [1, 2, 3], prune="none")
    model.to_excel(tmp_path / "t.xlsx", rows.with_columns(pl.col(name) + "new"))
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    cells = [cell for sheet in book for row in sheet.rows for cell in row]
    theirs = [own for own in cells if "EVIL" in str(own.value) or "NAME" in str(own.value)]
    assert len(theirs) > 10 and {own.data_type for own in theirs} == {"s"}
    assert next(book["Score"].values)[:4] == (name, "leaf", "prediction", "plainleaf_leaf")


def test_the_deepest_and_widest_models_keep_within_a_formulas_length(tmp_path):
    x = np.random.default_rng(0).normal(size=(30, 1000))
    steps = plainleaf.fit({"x": np.arange(201.0)}, 4.0 ** np.arange(201), prune="none", min_leaf=1)
    assert steps.tree.splits.height > 150
    for model in (steps, plainleaf.fit(x, x[:, 0], max_depth=1)):
        model.to_excel(tmp_path / "t.xlsx")
        _, row, *_ = openpyxl.load_workbook(tmp_path / "t.xlsx", read_only=True)["Score"].values
        assert max(len(cell or "") for cell in row) <= LONGEST_FORMULA and len(row) <= 16_384


def test_mistakes_are_named_and_write_nothing(model, tmp_path):
    path, rows = tmp_path / "t.xlsx", portfolio(rows=5)
    wide = plainleaf.fit(np.eye(3, 1001), [1, 2, 3], max_depth=1)
    for own, arguments, words in [
        (model, [tmp_path / "t.csv"], r"must end in \.xlsx"),
        (model, [path, rows.drop("age")], "age"),
        (model, [path, rows.drop("years")], "rates=True"),
        (model, [path, portfolio(rows=400_000)], "400,000 rows, and .* has room for"),
        (wide, [path], "1,001 predictors, and a workbook takes at most 1,000"),
        (plainleaf.from_rules("x <= 1 -> 5\nx > 1"), [path], "Leaf 2 has no value"),
    ]:
        with pytest.raises(PlainleafError, match=words):
            own.to_excel(*arguments)
    assert list(tmp_path.iterdir()) == []


def test_the_command(cli, model, tmp_path):
    saved, rows, book = (tmp_path / name for name in ("model.json", "rows.csv", "t.xlsx"))
    model.save(saved)
    rows.write_text("area,age\ncity,30\n")
    cli("export", saved, "-o", book, "--data", rows, "--rates")
    names, first, *_ = openpyxl.load_workbook(book)["Score"].values
    assert (names[:3], first[:2]) == (("age", "area", "prediction"), (30, "city"))
    assert "-o NAME.xlsx" in cli("export", saved, "--to", "excel", code=2).stderr
    assert "overwrite" in cli("export", saved, "-o", book, "--data", book, code=2).stderr
