import pytest

from plainleaf.atomic import refuse_overwrite, write_text
from plainleaf.data.files import read
from plainleaf.errors import PlainleafError


@pytest.mark.parametrize("spelling", ["data.csv", "~/data.csv", "a/../data.csv", "soft", "hard"])
def test_no_output_replaces_the_data(saved, tmp_path, monkeypatch, spelling):
    path = saved("x,y\n1,2\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a").mkdir()
    (tmp_path / "soft").symlink_to(path)
    (tmp_path / "hard").hardlink_to(path)
    with pytest.raises(PlainleafError, match="would overwrite"):
        refuse_overwrite([spelling], path)
    read(path)
    with pytest.raises(PlainleafError, match="would overwrite the data"):
        write_text(spelling, "a report")
    assert path.read_text() == "x,y\n1,2\n"


def test_text_is_written_byte_for_byte(tmp_path):
    for text in ("old", "\u0141\n\r\n"):
        write_text(tmp_path / "out", text)
        assert (tmp_path / "out").read_bytes() == text.encode()
