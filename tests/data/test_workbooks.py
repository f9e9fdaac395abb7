from datetime import datetime, time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from openpyxl import Workbook, load_workbook

from plainleaf.data.encoding import encode
from plainleaf.data.files import read, workbook
from plainleaf.data.predictors import Kind
from plainleaf.data.training import training_set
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
    assert_array_equal(data.x, [[1.234, 1.5, 0, 0, 2, 1, 0], [np.nan, 2, 1, 1, 3, 0, 1]])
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
