import csv
import gzip
import json
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from openpyxl import Workbook, load_workbook

from plainleaf.data.encoding import encode
from plainleaf.data.files import read_batches, workbook_writing
from plainleaf.data.files.writing import free_names, writer_for
from plainleaf.data.training import training_set
from plainleaf.errors import PlainleafError

TEXT = ',^a.*$,code,=note\n1,-1.50,007,=1+1\n2,NA,1E5,"a, ""b""\nc"\n3, 4,, @x\n'
CELLS = [["1", "-1.50", "007", "=1+1"], ["2", "NA", "1E5", 'a, "b"\nc'], ["3", " 4", "", " @x"]]
NAMES = ["", "^a.*$", "code", "=note", "p"]
ADDED = 0.1 + 0.2


def copy(source, target):
    with writer_for(target and str(target)) as writer:
        for batch in read_batches(source):
            writer.add(batch, pl.DataFrame({"p": [ADDED] * len(batch)}, schema={"p": pl.Float64}))
        return writer.finish()


def sheet_rows(path):
    return [[cell.value for cell in row] for row in load_workbook(path).active]


@pytest.fixture(params=["whole", "in batches"])
def source(request, saved, as_if_large):
    if request.param == "in batches":
        as_if_large(block_bytes=25)
    return saved(TEXT)


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.csv.gz"])
def test_text_is_kept_but_cannot_run_as_a_formula(source, tmp_path, name):
    notices = copy(source, tmp_path / name)
    with (gzip.open if name.endswith("gz") else open)(tmp_path / name, "rt", newline="") as file:
        header, *rows = csv.reader(file, delimiter="\t" if "TSV" in name else ",")
    assert header == ["", "^a.*$", "code", "'=note", "p"]
    assert [row[:3] for row in rows] == [row[:3] for row in CELLS]
    assert [row[3] for row in rows] == ["'=1+1", 'a, "b"\nc', "' @x"]
    assert {float(row[4]) for row in rows} == {ADDED}
    assert "apostrophe before 3 cells" in notices[0]


def test_parquet_and_json_are_verbatim(source, tmp_path):
    expected = [dict(zip(NAMES, [*(c or None for c in row), ADDED], strict=True)) for row in CELLS]
    assert copy(source, tmp_path / "out.parquet") == copy(source, tmp_path / "out.json") == []
    assert pl.read_parquet(tmp_path / "out.parquet").to_dicts() == expected
    assert json.loads((tmp_path / "out.json").read_text()) == expected
    assert {path.name for path in tmp_path.iterdir()} == {"data.csv", "out.parquet", "out.json"}


def test_a_sheet_gets_numbers_as_numbers_and_text_as_text(saved, tmp_path):
    copy(saved(TEXT), tmp_path / "out.xlsx")
    assert sheet_rows(tmp_path / "out.xlsx") == [
        [None, *NAMES[1:]],
        [1, -1.5, "007", "=1+1", ADDED],
        [2, "NA", "1E5", 'a, "b"\nc', ADDED],
        [3, 4, None, " @x", ADDED],
    ]
    assert load_workbook(tmp_path / "out.xlsx").active["D2"].data_type == "s"


def test_a_workbook_keeps_its_mixed_cells(tmp_path):
    rows = [["a", "b"], [1, datetime(2024, 1, 31)], ["007", None], [True, datetime(2024, 2, 1)]]
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    copy(tmp_path / "in.xlsx", tmp_path / "out.xlsx")
    assert [row[:2] for row in sheet_rows(tmp_path / "out.xlsx")] == rows
    copy(tmp_path / "in.xlsx", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == f"1,2024-01-31,{ADDED}"


def test_an_unused_formula_is_passed_on_as_text(tmp_path):
    book = Workbook()
    for row in (["a", "b"], [1, "=A2*2"]):
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    copy(tmp_path / "in.xlsx", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == f"1,'=A2*2,{ADDED}"


def test_parquet_keeps_its_types(tmp_path, monkeypatch):
    monkeypatch.setattr("plainleaf.data.files.typed_files.BATCH_CELLS", 8)
    frame = pl.DataFrame(
        {
            "id": [2**62 + k for k in range(5)],
            "at": [datetime(2024, 1, 31, tzinfo=UTC)] * 5,
            "size": pl.Series(list("SLSLS"), dtype=pl.Enum(["S", "L"])),
            "list": [[k] for k in range(5)],
        }
    )
    frame.write_parquet(source := tmp_path / "in.parquet")
    copy(source, tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet").drop("p")
    assert written.equals(frame) and written.schema == frame.schema
    copy(source, tmp_path / "out.xlsx")
    assert sheet_rows(tmp_path / "out.xlsx")[2][:2] == [str(2**62 + 1), "2024-01-31T00:00:00+00:00"]
    with pytest.raises(PlainleafError, match="Cannot write the rows as CSV"):
        copy(source, tmp_path / "out.csv")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_failure_leaves_the_old_file_and_no_other(saved, as_if_large, tmp_path, name):
    as_if_large(block_bytes=100)
    source, target = saved("x,y\n" + "1,2\n" * 200 + "1,2,3\n"), saved("old", name)
    with pytest.raises(PlainleafError, match="line 202"):
        copy(source, target)
    assert target.read_text() == "old"
    assert set(tmp_path.iterdir()) == {source, target}


def test_what_a_sheet_cannot_hold(saved, tmp_path, monkeypatch):
    with pytest.raises(PlainleafError, match="'x', row 2: xlsx cannot hold over 32,767"):
        copy(saved("x\na\n" + "b" * 40_000), tmp_path / "out.xlsx")
    monkeypatch.setattr(workbook_writing, "MAX_SHEET_ROWS", 3)
    with pytest.raises(PlainleafError, match="at most 2 rows"):
        copy(saved(TEXT), tmp_path / "out.xlsx")


def test_our_columns_give_way():
    assert free_names(["leaf", "line"], ["Line", "plainleaf_line"]) == {
        "line": "plainleaf_plainleaf_line"
    }


def test_any_text_and_any_date_survive_a_workbook(tmp_path):
    texts = ["north_x000D_", "a\rb", "\uffff", "bell\x07", "_x005F_"]
    days = [date(1850, 5, 1), date(1899, 12, 30), date(1900, 1, 1), date(1900, 3, 1), date.max]
    pl.DataFrame({"text": texts, "day": days}).write_parquet(tmp_path / "in.parquet")
    copy(tmp_path / "in.parquet", tmp_path / "out.xlsx")
    load_workbook(tmp_path / "out.xlsx")
    [table] = read_batches(tmp_path / "out.xlsx")
    assert table.cells("text", range(5)) == texts
    assert table.cells("day", range(5)) == list(map(str, days))


def test_bytes_and_durations_are_written_as_text(tmp_path):
    frame = pl.DataFrame({"raw": [b"\xff"], "wait": [timedelta(hours=30)]})
    frame.write_parquet(tmp_path / "in.parquet")
    copy(tmp_path / "in.parquet", tmp_path / "out.json")
    rows = json.loads((tmp_path / "out.json").read_text())
    assert rows == [{"raw": "ff", "wait": "1 day, 6:00:00", "p": ADDED}]


def test_our_own_output_reads_back_as_its_input(saved, tmp_path):
    source = saved("band,+x,y\n-5 to 0,1,1\n=high,2,2\n")
    copy(source, tmp_path / "out.csv")
    rows = training_set(source, "y")
    assert (encode(tmp_path / "out.csv", rows.predictors) == rows.x).all()
    assert training_set(tmp_path / "out.csv", "y").predictors[0] == rows.predictors[0]
