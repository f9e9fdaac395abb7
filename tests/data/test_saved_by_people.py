"""Files as spreadsheets and statistics programs save them, each against its clean form."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import plainleaf
from plainleaf import PlainleafError
from plainleaf.cli import main

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "region": np.repeat(["East", "North", "South", "West"], [6, 1, 7, 5]),
        "size": RNG.integers(20, 90, 19),
        "cost": RNG.integers(100, 900, 19),
    }
)


def with_subtotals(*kinds, label="{} {}", grand=True):
    def summary(name, rows):
        return [
            [label.format(name, word), *rows[["size", "cost"]].agg(how).round(2)]
            for word, how in kinds
        ]

    groups = [
        [*rows.to_numpy().tolist(), *summary(name, rows)] for name, rows in CLEAN.groupby("region")
    ]
    rows = [row for group in groups for row in group] + (summary("Grand", CLEAN) if grand else [])
    return pd.DataFrame(rows, columns=CLEAN.columns)


LAYOUTS = {
    "sums": with_subtotals(("Total", "sum")),
    "averages": with_subtotals(("Average", "mean")),
    "both": with_subtotals(("Average", "mean"), ("Total", "sum")),
    "both, sums first": with_subtotals(("Total", "sum"), ("Average", "mean")),
    "no grand total": with_subtotals(("Ergebnis", "sum"), grand=False),
    "one word": with_subtotals(("Zwischensumme", "sum"), label="{1}"),
    "German means": with_subtotals(("Mittelwert", "mean")),
}


@pytest.mark.parametrize("sheet", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("footnote", [False, True])
def test_subtotals_are_left_out(sheet, footnote, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text(sheet.to_csv(index=False) + ("Source: our files,,\n" if footnote else ""))
    model = plainleaf.fit(
        plainleaf.read(path, skip_last=1 if footnote else None), "cost", prune="none"
    )
    assert model.leaves().equals(plainleaf.fit(CLEAN, "cost", prune="none").leaves())


def test_a_treatment_that_adds_two_doses_is_data(tmp_path):
    doses = [(name, dose + block) for block in range(6) for name, dose in (("N", 10), ("P", 25))]
    rows = [
        row
        for n, p in zip(doses[::2], doses[1::2], strict=True)
        for row in (n, p, ("NP", n[1] + p[1]))
    ]
    table = pd.DataFrame(rows, columns=["treatment", "dose"]).assign(crop=RNG.integers(40, 70, 18))
    table.to_csv(tmp_path / "trial.csv", index=False)
    assert len(plainleaf.read(tmp_path / "trial.csv")) == 18


@pytest.mark.parametrize("repeats", [1, 40_000])
@pytest.mark.parametrize(
    "cells",
    [
        [" $12.50 ", " $-   ", " $(3.00)"],
        [" 12.50 ", " -   ", " (3.00)"],
        ["12.50 €", "- €", "-3.00 €"],
        [" 12.50 ", " -   ", " -3.00 "],
    ],
)
def test_an_accountants_dash_is_zero(cells, repeats, tmp_path):
    lines = "".join(f"{k},{cell}\n" for k, cell in enumerate(cells))
    (tmp_path / "rows.csv").write_text("x,y\n" + lines * repeats, encoding="utf-8")
    model = plainleaf.fit(tmp_path / "rows.csv", "y", prune="none")
    assert model.predict({"x": [0, 1, 2]}).tolist() == [12.5, 0, -3]


def test_durations_as_an_ods_file_holds_them(tmp_path):
    (tmp_path / "rows.csv").write_text("x,y\n0,02:00:00\n1,PT30H00M00S\n2,PT100H30M00S\n")
    model = plainleaf.fit(tmp_path / "rows.csv", "y", prune="none")
    assert model.predict({"x": [0, 1, 2]}).tolist() == [2, 30, 100.5]


def test_our_output_from_a_german_file_scores_the_same_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plainleaf.fit({"km": [1, 2, 1500, 3000], "y": [1, 2, 3, 4]}, "y", prune="none").save("m.json")
    (tmp_path / "new.csv").write_text("km;rate\n1.500;0,5\n1,001;12,75\n3.000;1,5\n2,5;1,5\n")
    for source, output in (("new.csv", "once.csv"), ("once.csv", "twice.csv")):
        assert CliRunner().invoke(main, ["predict", "m.json", source, "-o", output]).exit_code == 0
    twice = pd.read_csv("twice.csv")
    assert twice["prediction"].tolist() == twice["plainleaf_prediction"].tolist() == [3, 1, 4, 2]


def test_a_shuffled_series_is_refused_beside_a_file(tmp_path):
    CLEAN.drop(columns="cost").to_csv(tmp_path / "rows.csv", index=False)
    assert plainleaf.fit(tmp_path / "rows.csv", CLEAN["cost"], max_depth=1).n_leaves == 2
    with pytest.raises(PlainleafError, match="index of 'target' differs"):
        plainleaf.fit(tmp_path / "rows.csv", CLEAN["cost"].sort_values())


@pytest.mark.parametrize("name", ["index", "X"])
def test_saved_row_numbers_are_named_if_the_tree_uses_them(name):
    table = {name: np.arange(60), "a": RNG.random(60), "y": np.sort(RNG.random(60))}
    assert f"uses {name!r}, which looks like an id" in " ".join(plainleaf.fit(table, "y").notices)


@pytest.mark.parametrize("grand", ["Grand Total", "Alle"])
def test_subtotals_above_their_rows_and_a_total_below(grand, tmp_path):
    rows = []
    for name, own in CLEAN.groupby("region"):
        rows += [[f"{name} Total", None, own["cost"].sum()], *own.to_numpy().tolist()]
    rows.append([grand, None, CLEAN["cost"].sum()])
    pd.DataFrame(rows, columns=CLEAN.columns).to_csv(tmp_path / "rows.csv", index=False)
    assert plainleaf.fit(tmp_path / "rows.csv", "cost", max_depth=0).leaves()["value"][
        0
    ] == pytest.approx(CLEAN["cost"].mean())


def test_a_parquet_folder_keeps_its_codes_and_takes_no_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for y, code in enumerate(["007", "7", "010"]):
        (folder := tmp_path / "rows" / "year=2024" / f"k={code}").mkdir(parents=True)
        pd.DataFrame({"y": [y, y]}).to_parquet(folder / "0.parquet")
    model = plainleaf.fit("rows", "y", prune="none")
    assert model.predict({"k": ["007", "7", "010"], "year": 2024}).tolist() == [0, 1, 2]
    assert {own.name: own.kind.value for own in model.tree.predictors}["year"] == "numeric"
    model.save("m.json")
    result = CliRunner().invoke(main, ["predict", "m.json", "rows", "-o", "rows/out.parquet"])
    assert result.exit_code == 2 and "part of the data" in result.stderr
