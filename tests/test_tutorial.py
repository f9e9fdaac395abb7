"""The tutorial's commands print what it says they print. `...` stands for lines left out."""

import re
import shlex
from pathlib import Path

PAGE = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text(encoding="utf-8")


def test_the_tutorial(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    for name, text in re.findall(r"Save this as `(.*?)`:\n\n```text\n(.*?)```", PAGE, re.DOTALL):
        Path(name).write_text(text)
    examples = re.findall(r"```(?:console\n\$ |sh\n)plainleaf (.*?)\n(.*?)```", PAGE, re.DOTALL)
    assert len(examples) == 9
    for command, shown in examples:
        printed = cli(*shlex.split(command)).stdout
        if shown:
            pattern = "(?s:.*)".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", shown)))
            assert re.fullmatch(pattern, printed), printed
    assert Path("partition.png").exists() and Path("pruned.json").exists()
