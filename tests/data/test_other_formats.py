import bz2
import io
import lzma
import os
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from plainleaf.data.encoding import encode
from plainleaf.data.files import read
from plainleaf.data.predictors import Kind
from plainleaf.data.training import training_set
from plainleaf.errors import PlainleafError

FRAME = pd.DataFrame({"g": ["a", "a", "b"], "x": [1.5, None, 4], "y": [1.0, 2, 7]})
TEXT = FRAME.to_csv(index=False).encode()


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


WRITERS = {
    "bz2": lambda path: path.write_bytes(bz2.compress(TEXT)),
    "xz": lambda path: path.write_bytes(lzma.compress(TEXT)),
    "zip": lambda path: path.write_bytes(zipped(**{"a.csv": TEXT, "__MACOSX/._a.csv": "x"})),
    "feather": FRAME.to_feather,
    "folder": lambda path: FRAME.to_parquet(path, partition_cols=["g"]),
    "old stata": lambda path: FRAME.to_stata(path, write_index=False),
    "stata": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "spss": lambda path: pyreadstat.write_sav(FRAME, path),
    "sas transport": lambda path: pyreadstat.write_xport(FRAME, path),
    "write.table": lambda path: path.write_text(
        '"g" "x" "y"\n"1" "a" 1.5 1\n"2" "a" NA 2\n"3" "b" 4 7\n'
    ),
    "with tabs": lambda path: path.write_text("g\tx\ty\n1\ta\t1.5\t1\n2\ta\tNA\t2\n3\tb\t4\t7\n"),
}


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_gives_the_same_rows(tmp_path, form):
    WRITERS[form](path := tmp_path / "data")
    rows = training_set(path, "y")
    assert {each.name: each.levels for each in rows.predictors} == {"g": ("a", "b"), "x": ()}
    assert_array_equal(
        encode(path, training_set(FRAME, "y").predictors), [[0, 1.5], [0, np.nan], [1, 4]]
    )
    assert_array_equal(rows.y, [1, 2, 7])


@pytest.mark.parametrize("form", ["bz2", "xz", "zip", "feather", "stata", "spss"])
def test_a_file_cut_short_gets_a_message(tmp_path, form):
    WRITERS[form](path := tmp_path / "data")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(PlainleafError, match="Cannot read"):
        read(path)


def test_an_archive_of_several_files(saved):
    with pytest.raises(PlainleafError, match="holds 'a' and 'b'"):
        read(saved(zipped(a=TEXT, b=TEXT)))


def test_value_labels_and_missing_codes(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"size": [2.0, 1, 9], "age": [30.0, 99, 41], "y": [1, 2, 7]}),
        path := tmp_path / "survey.sav",
        variable_value_labels={"size": {1: "small", 2: "large", 9: "refused"}, "age": {99: "?"}},
        missing_ranges={"size": [9], "age": [99]},
        variable_measure={"size": "ordinal"},
    )
    rows = training_set(path, "y")
    assert (rows.predictors[0].kind, rows.predictors[0].levels) == (
        Kind.ORDERED,
        ("small", "large"),
    )
    assert_array_equal(rows.x, [[1, 30], [0, np.nan], [np.nan, 41]])


def test_sparse_data():
    assert_array_equal(training_set(sparse.eye(3, format="csr"), [1, 2, 3]).x, np.eye(3))
    with pytest.raises(PlainleafError, match="the limit is"):
        training_set(sparse.eye(100_000), np.ones(100_000))


@pytest.mark.parametrize(
    "text",
    ['"g","y"\n"a",1\nNA,2\n"b",7\n', "g,y\na,1\nNA,2\nb,7\n", "g,y\na,1\nNone,2\nb,7\n"],
)
def test_one_file_gives_one_answer_by_every_route(saved, either_reader, text):
    path = saved(text)
    routes = (path, pd.read_csv(path), pl.read_csv(path))
    for first in routes:
        rows = training_set(first, "y")
        for second in routes[:2] if first is routes[1] else routes:
            assert_array_equal(encode(second, rows.predictors), rows.x)


def test_a_quoted_na_is_a_level_beside_a_bare_one(saved, either_reader):
    rows = training_set(saved('"g","y"\n"NA",1\nNA,2\n"US,NA,",7\n'), "y")
    assert rows.predictors[0].levels == ("NA", "US,NA,")
    assert_array_equal(rows.x, [[0], [np.nan], [1]])


FORKING = """
import os, signal, sys
from plainleaf.data.training import training_set
from plainleaf.errors import PlainleafError
text, parquet = sys.argv[1:]
expected = training_set(text, "y").x
if not os.fork():
    signal.alarm(60)
    print((training_set(text, "y").x == expected).all(), flush=True)
    try:
        training_set(parquet, "y")
    except PlainleafError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_does_not_hang(saved, tmp_path):
    FRAME.to_parquet(parquet := tmp_path / "a.parquet")
    text = saved("x,y\n" + "1.5,2\n3.5,1\n" * 20_000)
    output = subprocess.check_output([sys.executable, "-c", FORKING, text, parquet], text=True)
    assert output.startswith("True") and "spawn" in output


@pytest.mark.parametrize("content", [b'[{"x": 1, "y": 2}]', b"\x28\xb5\x2f\xfd\x04\x81\x90\x8d"])
def test_an_unknown_kind_of_file_is_called_so(saved, content):
    with pytest.raises(PlainleafError, match="not a kind of file that plainleaf knows"):
        read(saved(content))


def test_a_table_from_r_without_quotes(saved):
    rows = training_set(saved("x g y\n1 1.5 a 3\n2 2.5 b 4\n3 2 a 5\n"), "y")
    assert (rows.x.tolist(), rows.y.tolist()) == ([[1.5, 0], [2.5, 1], [2, 0]], [3, 4, 5])


def test_lettered_missing_values_without_their_dot(saved):
    path = saved("x,y\nA,1\nB,2\nA,3\n4.5,3\n")
    with pytest.raises(PlainleafError, match=r"'A' is not a number.*--missing"):
        training_set(path, "y")
    assert training_set(read(path, missing=["A", "B"]), "y").x[3, 0] == 4.5
