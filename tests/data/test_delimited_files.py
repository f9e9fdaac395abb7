import csv
import gzip
import io
import random

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from plainleaf.data.encoding import encode
from plainleaf.data.files import limits, read, read_batches, records
from plainleaf.data.predictors import Kind, Predictor
from plainleaf.data.training import training_set
from plainleaf.errors import PlainleafError

CLEAN = "town,size,y\nZürich,1.5,10\nBern,2,20\nGenève,,30\nBern,4,45\n"
HEADER, *ROWS = CLEAN.splitlines()


def lines(*rows):
    return "\n".join(rows) + "\n"


def assert_reads_as_clean(data):
    rows = training_set(data, "y")
    towns = Predictor("town", Kind.CATEGORICAL, ("Bern", "Genève", "Zürich"))
    assert rows.predictors == (towns, Predictor("size"))
    assert_array_equal(rows.x, [[2, 1.5], [0, 2], [1, np.nan], [0, 4]])
    assert_array_equal(rows.y, [10, 20, 30, 45])


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no final newline": CLEAN.rstrip(),
    "ctrl-z": CLEAN + "\x1a",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Towns of 2024\n\n" + CLEAN,
    "padded title": "Report,,\n,,\n" + CLEAN,
    "comments": "# Exported: 2024-01-01\n# By: me\n" + CLEAN,
    "group header": "Details,Values,\n" + CLEAN,
    "blank lines": lines("", HEADER, "", *ROWS[:2], "  ", *ROWS[2:], "", ""),
    "empty rows": lines(HEADER, *ROWS[:2], ",,", *ROWS[2:], ",,"),
    "empty columns": lines(*(f",{row},," for row in (HEADER, *ROWS))),
    "delimiter after the header only": lines(HEADER + ",", *ROWS),
    "delimiter after the rows only": lines(HEADER, *(row + "," for row in ROWS)),
    "row index": lines("," + HEADER, *(f"{k},{row}" for k, row in enumerate(ROWS))),
    "spaces": CLEAN.replace(",", " , "),
    "quoted": lines(*('"' + row.replace(",", '","') + '"' for row in (HEADER, *ROWS))),
    "quoted with spaces": lines(
        *('"' + row.replace(",", '" , "') + '"' for row in (HEADER, *ROWS))
    ),
}


@pytest.mark.parametrize("way", SAME)
def test_ways_of_saving_one_table(saved, either_reader, way):
    assert_reads_as_clean(saved(SAME[way]))


SETTLED = [
    (CLEAN + "Total,7.5,105\n", r"row 5 \(line 6\).*totals.*--skip-last 1", {"skip_last": 1}),
    (CLEAN + ",7.5,105\n,,\n", "totals.*--skip-last 1", {"skip_last": 1}),
    (CLEAN + "Sum:,,105\nSource: us,,\n", "totals.*--skip-last 2", {"skip_last": 2}),
    (CLEAN + "\nSource: us\n", "line 7: a ragged row.*--skip-last", {"skip_last": 1}),
    (lines(HEADER, ",km2,EUR", *ROWS), "line 2.*units.*'km2'.*--skip-first 1", {"skip_first": 1}),
    (lines(HEADER, *ROWS[:2], "Basel,1,5,7", *ROWS[2:]), "line 4: .*4 cells", {"ragged": "skip"}),
    (lines(HEADER, *ROWS[:2], "Basel,1", *ROWS[2:]), "line 4: .*2 cells", {"ragged": "pad"}),
    ("a,b,c\n" + CLEAN, "second header.*--header-row", {"header_row": 2}),
    (CLEAN.encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}),
    (CLEAN.replace(",", ":"), "Its columns are 'town:size:y'", {"delimiter": ":"}),
]


@pytest.mark.parametrize(("content", "message", "options"), SETTLED)
def test_a_message_names_the_option_that_settles_it(
    saved, either_reader, content, message, options
):
    path = saved(content)
    with pytest.raises(PlainleafError, match=message):
        training_set(path, "y")
    assert_reads_as_clean(read(path, **options))


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,10\n2,20\n3,30\n",
        "x,y\n0,0\n1,10\n2,20\n3,30\n",
        "cover,y\nPartial,5\nTheft,7\nTotal,90\n",
        "firm,x,y\nA,1,2\nB,2,3\nTotal Energies,,4\n",
        "2023,2024\n1,2\n3,4\n",
        "name,2024,y\na,1,2\nb,3,4\n",
        "a,b\nu,v\nw,z\n",
        ",x\n0,5\n1,6\n",
        "#,x\n1,5\n2,6\n",
        'x,y\n5" pipe,1\n"a ""b"", c",2\n"two\nlines",3\n',
        "x,y\n1,2\n,\n",
    ],
)
def test_ordinary_rows_are_not_taken_for_anything_else(saved, either_reader, text):
    header, *rows = csv.reader(io.StringIO(text))
    table = read(saved(text))
    assert table.names == tuple(header)
    cells = [table.cells(name, range(len(table))) for name in header]
    assert [[cell or "" for cell in row] for row in zip(*cells, strict=True)] == rows


def test_a_blank_line_in_one_column_is_a_missing_value(saved, either_reader):
    assert_array_equal(encode(saved("x\n1,5\n\n2\n"), [Predictor("x")]), [[1.5], [np.nan], [2]])


def test_duplicate_names(saved):
    path = saved("x,x,x_2\n1,2,3\n")
    with pytest.raises(PlainleafError, match=r"columns 1 and 2 .*'x'.*--rename-duplicates"):
        read(path)
    assert read(path, rename_duplicates=True).names == ("x", "x_3", "x_2")


def test_no_header(saved):
    path = saved("1.5,2\n3,4\n")
    with pytest.raises(PlainleafError, match="--header-row 0"):
        read(path)
    assert_array_equal(training_set(read(path, header_row=0), "x1").x, [[1.5], [3]])


def test_a_totals_row_can_be_kept(saved):
    assert len(read(saved(CLEAN + "Total,7.5,105\n"), skip_last=0)) == 5


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAME["gzip"])))
    assert_reads_as_clean(read("-"))


def test_parquet(saved, tmp_path):
    path = tmp_path / "data [1].parquet"
    pl.read_csv(saved(CLEAN)).write_parquet(path)
    assert_reads_as_clean(path)
    assert_reads_as_clean(saved(gzip.compress(path.read_bytes()), "packed"))
    with pytest.raises(PlainleafError, match="as Parquet"):
        read(saved(path.read_bytes()[:-20], "cut.parquet"))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "it is empty"),
        ('x,y\n1,"open\n2,b\n3,c\n', {}, "line 2: a quoted cell is not closed"),
        (SAME["gzip"][:-12], {}, "packed data is damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", {}, "as a workbook"),
        (b"PK\x03\x04 and no more", {}, "zip data is damaged"),
        (bytes(range(256)), {}, "--encoding"),
        (SAME["windows-1252"], {"encoding": "utf-8"}, "not all utf-8"),
        (CLEAN, {"encoding": "hex"}, "must be a name"),
        (CLEAN, {"decimal": ";"}, "must be one of"),
        (CLEAN, {"skip_last": -1}, "zero or more"),
        (CLEAN, {"header_row": 9}, "Line 9 .* empty or absent"),
        (CLEAN, {"sheet": "One"}, "does not apply"),
        (CLEAN, {"sep": ","}, "no reading option 'sep'"),
    ],
)
def test_unreadable_files(saved, content, options, message):
    with pytest.raises(PlainleafError, match=message):
        read(saved(content), **options)


def test_absent_files(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(PlainleafError, match="Cannot read"):
            read(path)


def test_limits(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 2)
    with pytest.raises(PlainleafError, match="3 columns; the limit is 2"):
        read(saved(CLEAN))
    monkeypatch.setattr(records, "MAX_LINE_BYTES", 10)
    with pytest.raises(PlainleafError, match="a line is longer than the limit"):
        read(saved("x" * 50))


@pytest.mark.parametrize("seed", range(12))
def test_batches_hold_every_row_once(saved, as_if_large, seed):
    rng = random.Random(seed)
    pieces = ["a", "é", "", "b,c", 'say "hi"', "two\nlines", "007", " x"]
    rows = [[str(k + 2), rng.choice(pieces), rng.choice(pieces)] for k in range(400)]
    text = io.StringIO()
    csv.writer(text, lineterminator=rng.choice(["\n", "\r\n"])).writerows([["k", "a", "b"], *rows])
    path = saved(text.getvalue().encode(rng.choice(["utf-8", "utf-16"])))
    as_if_large(block_bytes=rng.randrange(300, 900), small_bytes=100)

    batches = list(read_batches(path))
    shares = [batch.share_read for batch in batches]
    assert len(batches) > 3 and shares[-2] < shares[-1] == 1
    assert pl.concat(each.verbatim() for each in batches).fill_null("").rows() == [
        *map(tuple, rows)
    ]
    last_line = 401 + sum(cell.count("\n") for row in rows[:-1] for cell in row)
    assert batches[-1].place("k", len(batches[-1]) - 1) == f"row 400 (line {last_line})"
    assert read(path).place("k", 399) == f"row 400 (line {last_line})"


def test_a_late_accent_decides_the_encoding(saved, as_if_large):
    as_if_large(block_bytes=200)
    table = read(saved(("g,y\n" + "plain,1\n" * 200 + "Genève,2\n").encode("cp1252")))
    assert table.cell("g", 200) == "Genève"


def test_batches_keep_the_decimal_mark_of_the_first(saved, as_if_large):
    as_if_large(block_bytes=200)
    path = saved("x;k\n1,5;a\n" + "1,234;a\n" * 200 + "2.5;a\n")
    *batches, last = read_batches(path)
    assert encode(batches[0], [Predictor("x")])[0, 0] == 1.5
    assert set(encode(batches[-1], [Predictor("x")])[:, 0]) == {1.234}
    with pytest.raises(PlainleafError, match=r"row 202 \(line 203\): '2.5' cannot be read"):
        encode(last, [Predictor("x")])


LATE_CELLS = [
    "7",
    "2.5",
    "",
    "NA",
    "007",
    '"007"',
    "x",
    "1e999",
    '"1,5"',
    "$3",
    str(2**53 + 1),
    " 4",
]


@pytest.mark.parametrize("late", LATE_CELLS)
@pytest.mark.parametrize("usual", ["3", "0.25", "1.234"])
def test_the_short_cuts_agree_with_the_plain_reader(saved, as_if_large, usual, late):
    path = saved("x,y\n" + f"{usual},1\n" * 300 + f"{late},2\n")

    def outcome():
        try:
            rows = training_set(path, "y")
        except PlainleafError as error:
            return str(error)
        return rows.predictors, rows.predictors[0].spelling, rows.x.tobytes()

    expected = outcome()
    as_if_large()
    assert outcome() == expected


def test_a_clean_large_file_is_parsed_on_the_way_in(saved, as_if_large):
    as_if_large()
    path = saved("at,x,y\n2024-01-31 08:30,1.10,1\n2024-01-31 09:30,1.1,2\n")
    table = read(path)
    assert table.blocks[0].parsed.dtypes == [pl.String, pl.Float64, pl.Int64]
    assert table.labels("x").labels == ["1.10", "1.1"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["£5", "°C", "½", "×", "é", "ÅÄÖ", "“a”", "€"])
def test_symbols_survive_in_every_encoding(saved, word, encoding):
    for text in (f"{word},b\n" * 30, f"a,b\n{word},c\n"):
        table = read(saved(text.encode(encoding)), header_row=1)
        assert (table.names[0], table.cell(table.names[0], 0)) == (text.split(",")[0], word)
