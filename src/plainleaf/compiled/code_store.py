"""Compiled code on disk: a file for each fingerprint, in the wheel or in the user's cache."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from plainleaf.atomic import replacing

SHIPPED = Path(__file__).with_name("shipped")
_CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("PLAINLEAF_CACHE") or user_cache_path("plainleaf", appauthor=False))


def stored_code(name: str) -> bytes | None:
    """The code with this fingerprint. A file that is missing or damaged counts as none."""
    for folder in _folders():
        try:
            content = (folder / f"{name}.kernel").read_bytes()
        except OSError:
            continue
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum == _checksum(name, code):
            return code
    return None


def store_code(name: str, code: bytes, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / f"{name}.kernel") as scratch:
        scratch.write_bytes(_checksum(name, code) + code)


def _folders() -> Iterator[Path]:
    yield SHIPPED
    yield cache_folder()  # only now, since finding it takes an import


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()
