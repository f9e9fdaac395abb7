from datetime import datetime

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from plainleaf.data.predictors import Kind
from plainleaf.data.tables import read
from plainleaf.data.training import training_set
from plainleaf.errors import PlainleafError

NAN = np.nan
pytestmark = pytest.mark.usefixtures("either_reader")


@pytest.fixture
def column(saved):
    """The predictor and values that a file's column of these cells becomes."""

    def typed(cells, delimiter=";", categorical=None, **options):
        quoted = [f'"{cell}"' if delimiter in cell else cell for cell in cells]
        text = f"y{delimiter}x\n" + "".join(f"1{delimiter}{cell}\n" for cell in quoted)
        rows = training_set(read(saved(text), **options), "y", categorical=categorical)
        return rows.predictors[0], rows.x[:, 0]

    return typed


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2.5 ", "-3e2", "+.5", "7."], [1, 2.5, -300, 0.5, 7]),
        (["1,5", "2", "1,234", "1,5E-2"], [1.5, 2, 1.234, 0.015]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1,234,567", "12,34,567"], [1234567, 1234567]),
        (["1 234,5", "1\u00a0234", "1'234"], [1234.5, 1234, 1234]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["950", "1,200"], [950, 1200]),
        (["$1,234", "-$5", "$-6", "($7)", "$ (8)", "0"], [1234, -5, -6, -7, -8, 0]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["12.5%", "7 %", "0"], [12.5, 7, 0]),
        (["−3", "(4)", "5-"], [-3, -4, -5]),
        (["1", "NA", "n/a", "", ".", "-", "?", "NULL", "#N/A", "NaN"], [1] + [NAN] * 9),
        (["\uff11\uff0e\uff15"], [1.5]),
        (["", " "], [NAN, NAN]),
        (["07.5", "12.25", "3.5"], [7.5, 12.25, 3.5]),
        (["07", "8", "9", "12"], [7, 8, 9, 12]),
        ([".A", ".b", "._", "2.5"], [NAN, NAN, NAN, 2.5]),
        (["08:30", "1:15 PM", "12:00 am"], [8.5, 13.25, 0]),
    ],
)
def test_numbers(column, cells, values):
    predictor, read_values = column(cells)
    assert predictor.kind is Kind.NUMERIC
    assert_array_equal(read_values, values)


def test_options_settle_numbers(column):
    assert_array_equal(column(["1.234", "5"], ",")[1], [1.234, 5])
    assert_array_equal(column(["1.234", "5"], decimal=",")[1], [1234, 5])
    assert_array_equal(column(["1,234", "5"], decimal=",")[1], [1.234, 5])
    assert_array_equal(column(["7%", "0.5"], percent="fraction")[1], [0.07, 0.5])
    assert_array_equal(column(["007", "012.5"], numeric="x")[1], [7, 12.5])
    assert_array_equal(column(["1", "tbc", "-9.0"], missing=["tbc", -9])[1], [1, NAN, NAN])


def test_another_column_settles_the_decimal_mark(saved):
    assert training_set(saved("x;y\n1.234;2,5\n"), "y").x[0, 0] == 1234
    assert training_set(saved("x;y\n1.234;2.5\n"), "y").x[0, 0] == 1.234


def test_an_unused_column_blocks_nothing(saved):
    path = saved("x;d;e;y\n1;01/02/2024;1.234;1\n2;03/02/2024;#REF!;2\n")
    assert_array_equal(training_set(path, "y", predictors="x").x, [[1], [2]])


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["NA", "None", "US", ""], ("NA", "None", "US")),
        (["007", "010", "7", "NA"], ("007", "010", "7")),
        (["5", "01.10"], ("01.10", "5")),
        ([" a", "a ", "b"], ("a", "b")),
        (["S\u00e3o Paulo", "Sa\u0303o\u00a0 Paulo"], ("S\u00e3o Paulo",)),
        (["AA", "Aa"], ("AA", "Aa")),
        (["50-", "55-"], ("50-", "55-")),
        (["36 months", "60 months"], ("36 months", "60 months")),
        (["1.2.10", "1.2.11"], ("1.2.10", "1.2.11")),
        (["true", "false", "unknown"], ("false", "true", "unknown")),
    ],
)
def test_levels(column, cells, levels):
    assert column(cells)[0].levels == levels


def test_numbers_declared_as_categories(column):
    cells = ["3", "3.0", "1.1", "1.10"]
    assert column(cells, ",", categorical="x")[0].levels == ("1.1", "1.10", "3")


def test_booleans(column):
    predictor, values = column(["TRUE", "false", "NA"])
    assert predictor.kind is Kind.BOOLEAN
    assert_array_equal(values, [1, 0, NAN])


@pytest.mark.parametrize(
    ("cell", "meaning"),
    [
        *[
            (cell, "2024-01-31")
            for cell in (
                *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31/1/24"),
                *("31 Jan 2024", "31-Jan-24", "31JAN2024", "January 31st, 2024"),
                *("Wed, 31 Jan 2024", "2024-01-31 00:00:00", "1/31/2024 12:00 AM"),
            )
        ],
        ("01.02.2024", "2024-02-01"),
        ("31/12/99", "1999-12-31"),
        ("1/31/2024 1:05:09 PM", "2024-01-31T13:05:09"),
        ("2024-01-31T13:05:09.25Z", "2024-01-31T13:05:09.250000"),
        ("2024/01/31 13:05 +0530", "2024-01-31T07:35:00"),
    ],
)
def test_dates(column, cell, meaning):
    predictor, values = column([cell, "NA"])
    assert [predictor.text(value) for value in values] == [meaning, "missing"]


@pytest.mark.parametrize(
    ("cells", "options", "meaning"),
    [
        (["01/02/2024", "13/02/2024"], {}, "2024-02-01"),
        (["01/02/2024", "02/13/2024"], {}, "2024-01-02"),
        (["01/02/2024"], {"date_order": "mdy"}, "2024-01-02"),
        (["24/01/02"], {"date_order": "ymd"}, "2024-01-02"),
        (["31/01/55"], {"first_year": 1920}, "1955-01-31"),
    ],
)
def test_the_order_of_a_date_is_settled(column, cells, options, meaning):
    days = column(cells, **options)[1][0]
    assert days == (datetime.fromisoformat(meaning) - datetime(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5", "1.234"], r"'x', row 2 \(line 3\): '1.234' could be 1.234 .* or 1234 .*--decimal"),
        (["1,234"], "could be 1234 .* or 1.234 .*--decimal"),
        (["1.5", "2.5", "3,5"], "row 3 .*'3,5' cannot be read with a decimal point"),
        (["01/02/2024"], "could be 2024-02-01 .* or 2024-01-02 .*--date-order"),
        (["24-01-13"], "could be 2013-01-24 .* or 2024-01-13 .*--date-order"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "row 3 .*cannot be read with the day first"),
        (["31/01/55"], "either century.*--first-year"),
        (["1", "2", "see note"], "row 3 .*'see note' is not a number.*--missing.*--categorical"),
        (["1", "#DIV/0!", "#DIV/0!"], "row 2 .*'#DIV/0!' is not a number"),
        (["2024-01-01", "2024-01-02", "2024-02-30"], "row 3 .*is not a date"),
        (["R"] * 30 + [f"{k}.5" for k in range(10)], "'R' is not a number.*--missing"),
        (["$5", "€6"], "row 2 .*other units"),
        (["12%", "0.5"], "row 1 .*--percent"),
        ([f"{k}.5 kg" for k in range(1, 8)], "number with a unit. Remove 'kg'"),
        (["1.5", "Inf"], "row 2 .*infinite"),
        (["9007199254740992", "9007199254740993"], "too large to tell from"),
    ],
)
def test_doubt_is_never_guessed_away(column, cells, message):
    with pytest.raises(PlainleafError, match=message):
        column(cells)


def test_a_guessed_century_is_told(saved):
    path = saved("born,y\n15/03/25,1\n")
    assert "'15/03/25' is 2025-03-15" in training_set(path, "y").notices[0]
    assert not training_set(read(path, first_year=1920), "y").notices
