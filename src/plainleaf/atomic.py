"""Files appear whole or not at all, and never in the place of an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from plainleaf.errors import PlainleafError

PathLike = str | os.PathLike[str]
Content = Literal["data", "model", "rules"]


class _Identity(NamedTuple):
    """The same for every name and link of a file, until the file changes."""

    device: int
    inode: int
    size: int
    changed: int


# A model does not know where its data came from, so the process remembers what it has read.
_inputs: dict[_Identity, Content] = {}


def remember_input(path: PathLike, content: Content) -> None:
    """Keep outputs of any other content from replacing this file."""
    if identity := _identity(path):
        _inputs[identity] = content


def refuse_overwrite(outputs: Iterable[PathLike | None], *inputs: PathLike | None) -> None:
    """Check, before work starts, that no output is an input or another output."""
    taken = [path for path in inputs if path]
    for output in outputs:
        if not output or output == "-":
            continue
        identity = _identity(output)
        for other in taken:
            if str(output).endswith(".parquet") and _resolved(other) in _resolved(output).parents:
                raise PlainleafError(
                    f"{output} would become part of the data in {other}. Write it somewhere else."
                )
            if _resolved(output) == _resolved(other) or (identity and identity == _identity(other)):
                name = "the file on standard input" if other == "-" else other
                raise PlainleafError(f"Writing {output} would overwrite {name}. Pick a new name.")
        taken.append(output)


@contextmanager
def replacing(path: PathLike, content: Content | None = None) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block finishes.

    A file that this process has read is replaced only by the same `content`, as when a model is
    loaded, pruned and saved again.
    """
    target = _resolved(path)
    if target.exists() and not target.is_file():
        raise PlainleafError(f"Cannot write {path}: it is a folder or a device, not a file.")
    scratch = target.with_name(f".plainleaf-{os.urandom(6).hex()}{target.suffix}")
    try:
        scratch.touch()
        try:
            if target.exists():
                shutil.copymode(target, scratch)
            yield scratch
            _refuse_input(path, content)  # only now, since the block may have read it
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise PlainleafError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_text(path: PathLike, text: str, content: Content | None = None) -> None:
    """UTF-8, with the same bytes on every system: line ends are not translated."""
    with replacing(path, content) as scratch:
        scratch.write_bytes(text.encode())


def _refuse_input(path: PathLike, content: Content | None) -> None:
    identity = _identity(_resolved(path))
    if identity in _inputs and _inputs[identity] != content:
        raise PlainleafError(
            f"Writing {path} would overwrite the {_inputs[identity]} that plainleaf read from it. "
            "Pick a new name."
        )


def _resolved(path: PathLike) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def _identity(path: PathLike) -> _Identity | None:
    try:
        status = os.fstat(0) if path == "-" else _resolved(path).stat()
    except OSError:
        return None
    return _Identity(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
