"""The Python examples in the README and the manual run, and their links lead somewhere."""

import re
from pathlib import Path

import pytest
import reference

import plainleaf

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def examples(name):
    text = PAGES[name].read_text(encoding="utf-8")
    return re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("name", [name for name in PAGES if examples(name)])
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(name):
        exec(compile(example, name, "exec"), names)
    assert "plainleaf" in names or "TreeRegressor" in names


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files(name):
    links = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", PAGES[name].read_text(encoding="utf-8"))
    assert [link for link in links if not (PAGES[name].parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES["README.md"].read_text(encoding="utf-8")
    assert [name for name in PAGES if f"docs/{name}" not in readme] == ["README.md"]


def test_the_readme_shows_what_its_first_example_prints(capsys, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    exec(examples("README.md")[0], {})
    assert f"```text\n{capsys.readouterr().out}```" in PAGES["README.md"].read_text("utf-8")


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page_text()


def test_dir_shows_only_public_names():
    assert set(dir(plainleaf)) == {*plainleaf.__all__, "TreeRegressor"}
