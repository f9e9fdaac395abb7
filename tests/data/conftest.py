from pathlib import Path

import pytest

from plainleaf.data.files import delimited, sources


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, exactly as given."""

    def save(content: str | bytes, name: str = "data.csv") -> Path:
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def as_if_large(monkeypatch):
    """Call this to send small files down the paths that large ones take."""

    def shrink(block_bytes: int = sources.BLOCK_BYTES, small_bytes: int = 0) -> None:
        monkeypatch.setattr(sources, "BLOCK_BYTES", block_bytes)
        monkeypatch.setattr(delimited, "SMALL_BYTES", small_bytes)

    return shrink


@pytest.fixture(params=["small", "large"])
def either_reader(request, as_if_large):
    if request.param == "large":
        as_if_large()
