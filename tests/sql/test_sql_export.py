"""What the query looks like, what is refused, and the export command."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

import plainleaf
from plainleaf import PlainleafError
from plainleaf.sql.dialects import DIALECTS


def stump(*names, values=(1.0, 2.0)):
    return plainleaf.fit(dict.fromkeys(names, values), [10, 20], max_depth=1)


@pytest.fixture
def saved(tmp_path):
    stump("x").save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_each_leaf_has_one_readable_rule_and_the_header_says_what_is_left_out():
    sql = stump("x").to_sql()
    assert 'WHEN ("x" <= 1.5E0 OR "x" IS NULL) THEN 1\n' in sql
    assert 'WHEN "x" > 1.5E0 THEN 2\n' in sql
    for dialect in DIALECTS:
        assert "\n-- unusual_combination is left out" in stump("x").to_sql(dialect)


@pytest.mark.parametrize(
    ("table", "written"),
    [
        ("my table", '"my table"'),
        ("db.sales.cars", '"db"."sales"."cars"'),
        ('"a.b".`c"d`', '"a.b"."c""d"'),
        ('say "hi"', '"say ""hi"""'),
    ],
)
def test_table_names_are_always_quoted(table, written):
    assert f"FROM {written} AS t " in stump("x").to_sql("PostgreSQL", table)


@pytest.mark.parametrize(
    ("names", "values", "options", "words"),
    [
        (["x"], (1, 2), {"dialect": "oracle"}, "one of duckdb, sqlite, postgres, spark"),
        (["x"], (1, 2), {"table": "sales."}, "table must be a name"),
        (["x"], (1, 2), {"table": None}, "table must be a name"),
        (["x", "X"], (1, 2), {}, "cannot tell the column 'X' from 'x'"),
        (["n" * 63 + "a", "n" * 63 + "b"], (1, 2), {"dialect": "postgres"}, "cannot tell"),
        (["${x}"], (1, 2), {"dialect": "spark"}, "cannot express the name"),
        (["x"], ("a", "b\0"), {}, "NUL"),
        ([f"x{j}" for j in range(2000)], (1, 2), {"dialect": "sqlite"}, "at most 1,990"),
    ],
)
def test_what_cannot_be_expressed_is_refused(names, values, options, words):
    with pytest.raises(PlainleafError, match=words):
        stump(*names, values=values).to_sql(**options)


def test_a_tree_too_large_for_the_engine_is_refused():
    x = np.arange(10_001.0)
    with pytest.raises(PlainleafError, match="10,001 leaves; a Spark SQL query takes at most"):
        plainleaf.fit({"x": x}, x, prune="none", min_leaf=1).to_sql("spark")


def test_a_leaf_without_a_value_is_refused():
    with pytest.raises(PlainleafError, match="Leaf 2 has no value"):
        plainleaf.from_rules("x <= 1 -> 5\nx > 1").to_sql()


def test_the_exported_query_runs(cli, saved):
    arguments = ("export", saved, "--to", "sql", "--dialect", "sqlite", "--table", "new rows")
    sql = cli(*arguments).stdout
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute('CREATE TABLE "new rows" AS SELECT 7 AS x')
        assert database.execute(sql).fetchall() == [(7, 20.0, 2, "beyond_range")]
    assert json.loads(cli(*arguments, "--json").stdout) == {"sql": sql}


def test_rules_leaves_and_the_model_file(cli, saved, tmp_path):
    for name in ("copy.rules", "copy.json", "leaves.csv"):
        assert not cli("export", saved, "-o", tmp_path / name).stdout
    assert (tmp_path / "copy.json").read_bytes() == saved.read_bytes()
    assert (tmp_path / "copy.rules").read_text() == plainleaf.load(saved).rules()
    assert pl.read_csv(tmp_path / "leaves.csv").equals(plainleaf.load(saved).leaves())
    assert cli("export", saved, "--to", "csv").stdout == (tmp_path / "leaves.csv").read_text()
    cli("export", tmp_path / "copy.rules", "--to", "json", "-o", tmp_path / "typed.json")
    assert plainleaf.load(tmp_path / "typed.json").predict({"x": [1, 2]}).tolist() == [10, 20]


def test_a_rule_that_starts_with_a_minus_sign_is_not_left_as_a_formula(cli, tmp_path):
    (tmp_path / "t.rules").write_text("x <= -2 -> 1\n-2 < x <= 0 -> 2\nx > 0 -> 3")
    result = cli("export", tmp_path / "t.rules", "--to", "csv")
    assert "\n2,'-2 < x <= 0," in result.stdout and "apostrophe" in result.stderr


def test_mistakes_exit_2_and_write_nothing(cli, saved, tmp_path):
    before = saved.read_bytes()
    for arguments, words in [
        ((), "--to"),
        (("--to", "sql", "-o", saved), "overwrite"),
        (("--to", "rules", "--dialect", "spark"), "only to --to sql"),
        (("-o", tmp_path / "q.sql", "--dialect", "mysql"), "dialect must be"),
    ]:
        assert words in cli("export", saved, *arguments, code=2).stderr
    assert saved.read_bytes() == before and list(tmp_path.iterdir()) == [saved]
