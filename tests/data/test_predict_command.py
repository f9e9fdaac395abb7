import csv
import io
import json
import signal
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner

import plainleaf
from plainleaf.cli import main

ADDED = ["prediction", "leaf", "support", "reason", "line", "lower", "upper"]
COMMAND = [sys.executable, "-m", "plainleaf", "predict"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and rlimits")


@pytest.fixture
def model(tmp_path):
    data = {"x": [1, 2, 3, 4], "y": [0, 0, 10, 10]}
    plainleaf.fit(data, "y", max_depth=1).save(path := tmp_path / "model.json")
    return path


def run(*arguments, **options):
    arguments = ["predict", *map(str, arguments)]
    return CliRunner().invoke(main, arguments, catch_exceptions=False, **options)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_input_comes_back_with_the_audit(model):
    result = run(model, "-", input="id;X\n007;1,50\nNA;9\n;\n")
    rows = rows_of(result.stdout)
    assert list(rows[0]) == ["id", "X", *ADDED]
    assert [(row["id"], row["X"], row["support"]) for row in rows] == [
        ("007", "1,50", "inside"),
        ("NA", "9", "beyond_range"),
        ("", "", "new_missing"),
    ]
    assert [float(row["prediction"]) for row in rows[:2]] == [0, 10]
    assert result.exit_code == 0 and "beyond" in result.stderr


def test_strict_fails_on_an_alarm_and_still_writes(model, saved, tmp_path):
    output = tmp_path / "out.csv"
    assert run(model, saved("x\n2\n"), "--strict").exit_code == 0
    assert run(model, saved("x\n2\n9\n"), "--strict", "-o", output).exit_code == 1
    assert len(rows_of(output.read_text())) == 2


def test_a_rules_file_has_unknown_support(saved):
    rules = saved("x <= 2 -> 5\nx > 2 -> 7\n", "rules.txt")
    result = run(rules, saved("x\n3\n"), "--strict", "--json")
    [row] = json.loads(result.stdout)
    assert (row["prediction"], row["support"], result.exit_code) == (7, "unknown", 1)


def test_json_beside_a_file_is_a_summary(model, saved, tmp_path):
    result = run(model, saved("x\n2\n9\n9\n"), "-o", tmp_path / "out.xlsx", "--json")
    summary = json.loads(result.stdout)
    assert (summary["rows"], summary["alarms"], summary["support"]["inside"]) == (3, 2, 1)


def test_the_users_own_columns_keep_their_names(model, saved):
    result = run(model, saved("x,line\n1,motor\n"))
    [row] = rows_of(result.stdout)
    assert row["line"] == "motor" and float(row["plainleaf_line"]) == pytest.approx(-1)
    assert "named 'plainleaf_line'" in result.stderr


def test_rates_need_no_exposure(saved, tmp_path):
    data = {"x": [1, 2, 3, 4], "t": [1, 1, 0.5, 1.5], "y": [0, 0, 2, 4]}
    fitted = plainleaf.fit(data, "y", loss="poisson", exposure="t", min_leaf=2, prune="none")
    fitted.save(model := tmp_path / "claims.json")
    assert float(rows_of(run(model, saved("x,t\n4,2\n")).stdout)[0]["prediction"]) == 5.25
    assert float(rows_of(run(model, saved("x\n4\n"), "--rates").stdout)[0]["prediction"]) == 2.625
    assert run(model, saved("x\n4\n")).exit_code == 2


def test_a_header_alone_gives_a_header(model, saved):
    assert run(model, saved("x\n")).stdout == ",".join(["x", *ADDED]) + "\n"


def test_reading_options_reach_the_reader(model, saved):
    data = saved("x;k\n1.234;a\n")
    refused = run(model, data)
    assert refused.exit_code == 2 and "--decimal" in refused.stderr
    assert rows_of(run(model, data, "--decimal", ",").stdout)[0]["leaf"] == "2"


def test_no_input_is_overwritten(model, saved, tmp_path):
    data = saved("x\n1\n")
    (link := tmp_path / "link.csv").symlink_to(data)
    for output in (data, link, model):
        before = output.read_bytes()
        assert run(model, data, "-o", output).exit_code == 2
        assert output.read_bytes() == before


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_batches_give_what_one_piece_gives(model, saved, as_if_large, tmp_path, name):
    data = saved("x,k\n" + "".join(f"{1 + k % 4 + (k == 450) * 9},r{k}\n" for k in range(500)))
    load = pl.read_csv if name.endswith("csv") else pl.read_parquet
    whole = run(model, data, "-o", tmp_path / name)
    expected = load(tmp_path / name)
    as_if_large(block_bytes=500, small_bytes=100)
    in_batches = run(model, data, "-o", tmp_path / name)
    assert load(tmp_path / name).equals(expected) and len(expected) == 500
    assert "Scoring" in in_batches.stderr and in_batches.stderr.endswith(whole.stderr)


def test_rows_are_numbered_from_the_files_start(model, saved, as_if_large):
    as_if_large(block_bytes=200)
    result = run(model, saved("x,k\n" + "1,a\n" * 300 + "two,b\n"))
    assert result.exit_code == 2 and "row 301 (line 302): 'two'" in result.stderr


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_nothing(model, tmp_path, number):
    command = [*COMMAND, model, "-", "-o", tmp_path / "out.parquet"]

    def heed_ctrl_c():  # a shell's background jobs inherit an order to ignore it
        signal.signal(signal.SIGINT, signal.default_int_handler)

    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=heed_ctrl_c, **pipes) as process:
        process.stdin.write(b"x\n" + b"1\n" * 200_000)  # returns once the command is reading
        process.send_signal(number)
        _, errors = process.communicate(timeout=30)
    assert process.returncode != 0 and b"Traceback" not in errors
    assert list(tmp_path.iterdir()) == [model]


@posix_only
def test_a_closed_pipe_is_quiet(model, saved):
    command = [*COMMAND, model, saved("x\n" + "1\n" * 5000)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"x,prediction")
        process.stdout.close()
        assert process.stderr.read() == b""


@posix_only
@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_full_disk_leaves_nothing(model, saved, tmp_path, name):
    import resource

    data = saved("x\n" + "1\n" * 300)
    result = subprocess.run(
        [*COMMAND, model, data, "-o", tmp_path / name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert result.stderr.startswith("Error: Cannot write") and result.stderr.count("\n") == 1
    assert set(tmp_path.iterdir()) == {model, data}
