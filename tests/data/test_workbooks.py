from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlwt
from numpy.testing import assert_array_equal
from openpyxl import Workbook, load_workbook

from plainleaf.data.encoding import encode
from plainleaf.data.files import read, workbook
from plainleaf.data.predictors import Kind
from plainleaf.data.training import evaluation_set, training_set
from plainleaf.errors import PlainleafError

TABLE = [["x", "y"], [1.234, 10], [2, 20], [None, 35]]


@pytest.fixture
def book(tmp_path):
    def save(rows=None, formats=(), **sheets):
        made = Workbook()
        made.remove(made.active)
        for title, content in (sheets or {"Data": rows}).items():
            sheet = made.create_sheet(title)
            for row in content:
                sheet.append(row)
        for cell, style in formats:
            made.worksheets[0][cell].number_format = style
        made.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_cells_keep_their_types(book):
    rows = [
        ["n", "as text", "code", "padded", "day", "flag", "hour", "y"],
        [1.234, "1,5", "007", 501, datetime(1970, 1, 3), True, time(8), 1],
        ["NA", "2", "7", 12345, datetime(1970, 1, 4), False, time(9), 2],
    ]
    data = training_set(book(rows, [("D2", "00000"), ("D3", "00000")]), "y")
    assert_array_equal(data.x, [[1.234, 1.5, 0, 0, 2, 1, 8], [np.nan, 2, 1, 1, 3, 0, 9]])
    assert data.predictors[3].levels == ("00501", "12345")
    assert [each.kind for each in data.predictors[4:6]] == [Kind.DATE, Kind.BOOLEAN]


def test_a_title_and_margins_are_passed_over(book):
    rows = [[], [None, "Report"], [], *([None, *row] for row in TABLE), [None, None]]
    data = training_set(book(rows), "y")
    assert_array_equal(data.x, [[1.234], [2], [np.nan]])
    assert len(data.notices) == 1 and "Took line 4 as the header" in data.notices[0]


def test_the_choice_of_sheet(book):
    path = book(Notes=[["Read me"]], First=TABLE, Second=[["z", "y"], [1, 2]])
    table = read(path)
    assert table.names == ("x", "y") and "Read sheet 'First'" in table.notices[0]
    assert read(path, sheet="second").names == read(path, sheet=3).names == ("z", "y")
    with pytest.raises(PlainleafError, match="Its sheets are 'Notes', 'First' and 'Second'"):
        read(path, sheet="Third")


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (["#DIV/0!", 1], r"'x', row 4 \(cell A5\): '#DIV/0!' is not a number"),
        (["=A2*2", 1], r"cell A5\): the formula '=A2\*2' has no saved result"),
        (["Total", 65], r"cell A5\): this looks like a totals row"),
    ],
)
def test_messages_name_the_cell(book, last, message):
    with pytest.raises(PlainleafError, match=message):
        training_set(book([*TABLE, last]), "y")


def test_percentages_mean_the_same_in_a_sheet_and_its_csv(book, saved):
    sheet, text = book([["x", "y"], [0.07, 1]], [("A2", "0%")]), saved("x,y\n7%,1\n")
    for first, second, value in ((sheet, text, 0.07), (text, sheet, 7)):
        data = training_set(first, "y")
        assert data.x[0, 0] == encode(second, data.predictors)[0, 0] == value


def test_limits(book, monkeypatch):
    path = book(TABLE)
    far = load_workbook(path)
    far.active["XFD5000"] = 1
    far.save(path)
    with pytest.raises(PlainleafError, match="limit of 50,000,000 cells"):
        read(path)
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(PlainleafError, match="it unpacks to"):
        read(path)


@pytest.mark.parametrize("ending", ["xlsx", "ods"])
def test_merged_cells_hold_their_value(tmp_path, ending):
    frame = pd.DataFrame({"g": list("aabb"), "h": list("uvuv"), "y": [3, 1, 7, 2]})
    frame.set_index(["g", "h"]).to_excel(path := str(tmp_path / f"merged.{ending}"))
    if ending == "ods":
        with pytest.raises(PlainleafError, match="merged rows"):
            read(path)
    else:
        assert_array_equal(training_set(path, "y").x, training_set(frame, "y").x)


def test_older_and_open_workbooks(tmp_path):
    pd.DataFrame(TABLE[1:], columns=TABLE[0]).to_excel(tmp_path / "a.ods", index=False)
    old = xlwt.Workbook()
    sheet = old.add_sheet("Data")
    for (i, j), cell in np.ndenumerate(np.array(TABLE, dtype=object)):
        sheet.write(i, j, cell)
    old.save(tmp_path / "a.xls")
    for name in ("a.ods", "a.xls"):
        assert_array_equal(training_set(tmp_path / name, "y").x, [[1.234], [2], [np.nan]])


def test_durations_are_hours_by_every_route(book, saved):
    waits = [timedelta(hours=30), timedelta(minutes=20), timedelta(hours=-1)]
    frame = pd.DataFrame({"wait": waits, "y": [1, 2, 7]})
    sheet = book([["wait", "y"], *zip(waits, frame["y"], strict=True)])
    typed = saved("wait,y\n30:00:00,1\n0:20,2\n-1:00,7\n", "typed.csv")
    for data in (sheet, frame, pl.from_pandas(frame), saved(frame.to_csv(index=False)), typed):
        rows = training_set(data, "y")
        assert_array_equal(rows.x, [[30], [1 / 3], [-1]])
        assert "counted in hours" in rows.notices[0]


def test_a_target_in_percent_is_read_as_in_training(book, saved):
    sheet, text = book([["x", "y"], [1, 0.3]], [("B2", "0%")]), saved("x,y\n1,30%\n")
    for first, second, value in ((sheet, text, 0.3), (text, sheet, 30)):
        rows = training_set(first, "y")
        assert rows.y == evaluation_set(second, rows.predictors, rows.roles).y == value
