"""The tutorial's examples print what it says they print, and its commands agree with them."""

import re
import shlex
from pathlib import Path

import polars as pl

PAGE = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text(encoding="utf-8")


def test_the_tutorial(capsys, cli, tmp_path, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.DOTALL)
    assert len(examples) == PAGE.count("```python") > 0
    names = {}
    for code, printed in examples:
        exec(code, names)
        assert capsys.readouterr().out == printed

    monkeypatch.chdir(tmp_path)
    Path("rules.txt").write_text(names["rules"])
    pl.DataFrame(names["flats"]).write_csv("flats.csv")
    worked, explain = map(shlex.split, re.findall(r"^plainleaf (.*)", PAGE, re.MULTILINE))
    assert cli(*worked, "--constant", 225).stdout in PAGE
    assert cli(*explain).stdout in PAGE
