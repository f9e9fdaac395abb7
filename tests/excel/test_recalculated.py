"""The workbook's formulas, recalculated in LibreOffice, against Python."""

import datetime as dt
import math
from dataclasses import dataclass, field, replace

import numpy as np
import openpyxl
import polars as pl
import pytest
from portfolios import frequency_of, portfolio, severity_of
from samples import mixed_table, probe_rows
from spreadsheets import recalculated

import plainleaf
from plainleaf import Model, excel

pytestmark = pytest.mark.excel


@dataclass
class Case:
    model: Model
    rows: pl.DataFrame  # as Python is given them
    typed: list | None = None  # as they are typed into the sheet; by default, `data` fills it
    options: dict = field(default_factory=dict)
    refused: list = field(default_factory=list)  # further typed rows, each with the input at fault


def grown(columns, **options):
    """A tree with a leaf for every distinct row."""
    table = pl.DataFrame(columns)
    return plainleaf.fit(table, np.arange(len(table)) / 7, prune="none", min_leaf=1, **options)


def mixed(seed, **options):
    table = mixed_table(seed, rows=200, odd=seed % 2 == 1)
    model = plainleaf.fit(table, "y", **options)
    shuffled = pl.DataFrame([own.shuffle(j) for j, own in enumerate(table.drop("y")[:80])])
    far = shuffled[:20].with_columns(pl.nth(0) * 1.5)
    rows = [probe_rows(model, seed, rows=120), shuffled, far, shuffled.clear(1)]
    return Case(model, pl.concat(rows, how="vertical_relaxed"))


def typed_in(model, pairs, refused=()):
    """One predictor's cells: what is typed, and what Python would be given for it."""
    (name,) = model.predictors
    rows = pl.DataFrame({name: [meant for _, meant in pairs]})
    typed = [[cell] for cell, _ in pairs]
    return Case(model, rows, typed, refused=[([cell], name) for cell in refused])


def cases():
    for seed in range(4):
        yield f"mixed {seed}", mixed(seed, max_leaves=25)
        yield f"linear {seed}", mixed(seed, leaves="linear", max_depth=2)
    yield "one leaf", mixed(0, max_depth=0)

    x = [s * v for size in (1e-300, 0.1, 1 / 3, 1e22) for v in neighbours(size) for s in (1, -1)]
    yield "neighbouring doubles", Case(grown({"x": sorted(x)}), pl.DataFrame({"x": x}))
    wild = grown({"x": [*range(30), 1000]}, max_depth=2)
    yield "gap", Case(wild, pl.DataFrame({"x": [29.0, 29.5, 999, 1000, 1001]}))

    x, g = [-1.0, 0.0, 0.5, *neighbours(3.0), None], ["a", "b", "c", None]
    rows = pl.DataFrame({"x": x}).join(pl.DataFrame({"g": g}), how="cross")
    for k, rules in enumerate(
        [
            "x < 0 -> 1\n0 <= x < 3 -> 2\nx >= 3 -> 3",
            "x <= 0.5 and g in {a} -> 1\nx <= 0.5 and g not in {a} -> 2\nx > 0.5 -> 3",
            "x < 3 and g in {a} -> 1\nx < 3 and g in {b} -> 2\nx >= 3 -> 3\ntraining: 0<=x<=3",
        ]
    ):
        yield f"typed {k}", Case(plainleaf.from_rules(rules), rows)

    levels = [
        "a",
        "A",
        "a*",
        "?",
        "~b",
        "=1+1",
        "-5 to 0",
        "New York",
        "x\ny",
        "_x0041_",
        "z" * 300,
    ]
    rows = pl.DataFrame({"=g": [*levels, "ab", "b", "=2", "2", None]})
    yield "awkward levels", Case(grown({"=g": levels}), rows)
    pairs = [(cell, cell) for cell in (" a", "new  york", "NEWYORK", "York")]
    yield "typed levels", typed_in(grown({"g": levels}), [*pairs, (" ", None)])
    codes = grown({"g": ["007", "2.5", "3", "10"]}, categorical="g")
    pairs = [(7, "007"), (2.5, "2.5"), ("3", "3"), (4, "4"), ("7", "7"), ("NA", None)]
    yield "typed codes", typed_in(codes, pairs)
    pairs = [(2, 2.0), ("2.5", 2.5), (" 3 ", 3.0), ("NA", None), ("n/a", None), (" ", None)]
    yield "typed numbers", typed_in(grown({"x": [1, 2, 3]}), pairs, ["12 kg", "1,234", "=1/0"])
    pairs = [(True, True), (False, False), (1, True), (0, False), ("Yes", True), ("na", None)]
    yield "typed booleans", typed_in(grown({"flag": [False, True]}), pairs, ["maybe", 2])

    days = [dt.date(1850, 1, 1), dt.date(2024, 2, 28), dt.date(2024, 2, 29), dt.date(2024, 3, 1)]
    yield "dates", Case(grown({"day": days}), probe_rows(grown({"day": days}), rows=40))
    pairs = [
        (days[2], days[2]),
        (dt.datetime(2024, 2, 28, 23, 59), days[1]),
        ("2024-03-01", days[3]),
    ]
    yield "typed dates", typed_in(grown({"day": days}), pairs, ["01/03/2024", "soon"])
    yield "dates as levels", typed_in(grown({"day": days}, categorical="day"), pairs[::2])
    noon = dt.datetime(2024, 6, 1, 12)
    times = [noon + dt.timedelta(seconds=s) for s in (0.000_4, 1, 2, 60, 61, 3600, 7200.000_7)]
    yield "times", Case(grown({"at": times}), pl.DataFrame({"at": times}))
    pairs = [(noon + dt.timedelta(minutes=m),) * 2 for m in range(1, 130)]
    pairs.append(("2024-06-01T12:00:02", times[2]))
    yield "typed times", typed_in(grown({"at": times}), pairs, ["2024-06-01T12:00:02+03:00"])

    policies = portfolio().with_columns(glm=pl.col("years") / 2)
    quotes = pl.concat([policies[:50], policies[:5].with_columns(pl.col("years") * 365)])
    tariff = plainleaf.tariff(frequency_of(policies), severity_of(policies))
    lacking = [([40, "city", years], "years") for years in (None, -1)]
    yield "tariff", Case(tariff, quotes, refused=lacking)
    yield "tariff rates", Case(tariff, quotes.drop("years"), options={"rates": True})
    corrected = frequency_of(policies, offset="glm")
    yield "offset", Case(corrected, quotes, refused=[([40, "city", -1], "glm")])
    yield "offset rates", Case(corrected, quotes, options={"rates": True})
    added = plainleaf.fit(policies, "claims", ["age", "glm"], offset="glm", max_leaves=4)
    yield "added offset", Case(added, quotes.with_columns(pl.col("glm") - 0.2))

    marked = grown({"x": [1.0, 2.0, None], "g": ["a", None, "b"], "note": [None] * 3}).tree
    spelling = replace(marked.predictors[0].spelling, missing=("-999", "unknown"))
    predictors = tuple(replace(own, spelling=spelling) for own in marked.predictors)
    typed = [[-999, "unknown", "call back"], ["unknown", -999, None], [2, "b", None]]
    rows = pl.DataFrame({"x": [None, None, 2], "g": [None, None, "b"], "note": None})
    yield "declared marks", Case(Model(replace(marked, predictors=predictors)), rows, typed)


def neighbours(number):
    return [math.nextafter(number, -math.inf), number, math.nextafter(number, math.inf)]


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    folder, named = tmp_path_factory.mktemp("workbooks"), dict(cases())
    paths = [folder / f"{name}.xlsx" for name in named]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(excel, "SPARE_ROWS", 140)
        for path, case in zip(paths, named.values(), strict=True):
            case.model.to_excel(path, None if case.typed else case.rows, **case.options)
            if typed := [*(case.typed or ()), *(row for row, _ in case.refused)]:
                book = openpyxl.load_workbook(path)
                for number, row in enumerate(typed, start=2 if case.typed else len(case.rows) + 2):
                    for position, value in enumerate(row, start=1):
                        book["Score"].cell(number, position, value)
                book.save(path)
    found = zip(named.items(), recalculated(paths, folder), strict=True)
    return [(name, case, rows) for (name, case), rows in found]


def results(rows):
    first = rows[0].index("prediction")
    return [tuple(row[first : first + 3]) for row in rows[1:]]


def test_every_row_gets_pythons_prediction_leaf_and_support(sheets):
    seen, wrong = set(), {}
    for name, case, rows in sheets:
        audit = Model(case.model.tree.with_evidence(joint=None)).audit(case.rows, **case.options)
        expected = audit.select("prediction", "leaf", "support").rows()
        for number, (found, own) in enumerate(zip(results(rows), expected, strict=False)):
            if found != (pytest.approx(own[0], rel=1e-12), *own[1:]):
                wrong.setdefault(name, (case.rows.row(number), found, own))
        assert len(rows) > len(expected)
        seen |= set(audit["support"])
    assert wrong == {}
    assert len(seen) == 6


def test_a_row_that_python_would_refuse_names_its_input_and_has_no_prediction(sheets):
    for name, case, rows in sheets:
        found = results(rows)[len(case.rows) :]
        for (prediction, _, support), (_, column) in zip(found, case.refused, strict=False):
            assert support == f"check {column}" and not isinstance(prediction, float), name
        assert set(found[len(case.refused) :]) == {("", "", "")}, name


def test_users_text_stays_text(sheets):
    ((case, rows),) = [own[1:] for own in sheets if own[0] == "awkward levels"]
    texts = [row[0] for row in rows[: len(case.rows)]]
    assert texts == ["=g", *case.rows["=g"].drop_nulls()]
