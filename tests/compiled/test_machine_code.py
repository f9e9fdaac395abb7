"""Compiled kernels: how they are called, named, kept and found."""

import importlib.util
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from plainleaf.arrays import Floats, Matrix
from plainleaf.compiled import (
    ahead,
    code_store,
    fingerprints,
    kernel,
    kernel_form,
    machine_code,
    numba_backend,
    runnable,
)
from plainleaf.compiled.fingerprints import fingerprint
from plainleaf.compiled.linking import link
from plainleaf.compiled.machine_code import CompiledKernel
from plainleaf.compiled.signatures import declared_signatures


class Weighted(NamedTuple):
    weights: Floats
    scale: float


class Total(NamedTuple):
    rows: int
    total: float
    is_positive: bool


@kernel
def weighted_total(x: Matrix, by: Weighted, column: int) -> Total:
    total = 0.0
    for row in range(len(x)):
        total += x[row, column] * by.weights[row] * by.scale
    return Total(len(x), total, total > 0)


@kernel
def double(values: Floats) -> None:
    for row in range(len(values)):
        if values[row] < 0:
            raise ValueError("negative")
        values[row] *= 2


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, in which only the kernels that are called get compiled."""
    monkeypatch.setenv("PLAINLEAF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(machine_code, "_fill_empty_cache", lambda: None)
    return tmp_path / "cache"


def doubled(compiled=None):
    values = np.arange(3.0)
    (compiled or CompiledKernel(double))(values)
    return values.tolist()


def test_every_layout_and_dtype_is_read_rightly(cache):
    compiled, by = CompiledKernel(weighted_total), Weighted(np.array([1.0, 2, 3]), 2)
    x = np.random.default_rng(0).integers(-9, 9, (3, 4)).astype(float)
    for given in (x, np.asfortranarray(x), x[::-1, ::2], x.astype(np.float32), x):
        total = 2 * given[:, 1] @ by.weights
        result = compiled(given, by, np.int32(1))
        assert result == Total(3, total, total > 0)
        assert list(map(type, (result, *result))) == [Total, int, float, bool]
    assert len(list(cache.iterdir())) == 4
    with pytest.raises(OverflowError):
        compiled(x, by, 2**70)


def test_calls_keep_no_references(cache):
    compiled, values = CompiledKernel(double), np.zeros(3)
    compiled(values)
    before = sys.getrefcount(values), sys.getrefcount(values.dtype)
    for _ in range(100):
        compiled(values)
    assert (sys.getrefcount(values), sys.getrefcount(values.dtype)) == before


def test_an_error_in_a_kernel_reaches_python(cache):
    with pytest.raises(RuntimeError, match="double raised"):
        CompiledKernel(double)(-np.ones(2))


def test_stored_code_is_used_without_the_compiler(cache, monkeypatch):
    doubled()
    monkeypatch.delattr(numba_backend, "compile_kernel")
    assert doubled() == [0, 2, 4]


def test_a_small_job_does_not_compile(cache):
    assert doubled(CompiledKernel(double).without_compiling) == [0, 2, 4]
    assert not cache.exists()


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda kept: kept[:500], lambda kept: kept[:-99] + b"\xff" + kept[-98:]],
    ids=["empty", "truncated", "changed"],
)
def test_a_damaged_file_is_replaced(cache, damage):
    doubled()
    (file,) = cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert code_store.stored_code(file.stem) is None
    assert doubled() == [0, 2, 4]
    assert code_store.stored_code(file.stem)


def test_code_under_another_name_is_not_used(cache):
    code_store.store_code("one", b"code", cache)
    (cache / "one.kernel").rename(cache / "other.kernel")
    assert code_store.stored_code("other") is None


@pytest.mark.parametrize("blocked", ["folder", "file"])
def test_a_failed_write_does_no_harm(cache, blocked):
    if blocked == "folder":
        cache.touch()
    else:
        name = fingerprint(double, declared_signatures(double)[0])
        (cache / f"{name}.kernel").mkdir(parents=True)
    assert doubled() == [0, 2, 4]


def test_code_that_calls_a_missing_function_is_not_linked():
    assert link("name", b"no_such_function\n", ()) is None


SOURCE = """
from plainleaf.compiled import kernel
import numpy as np
STEP, TABLE = 1, np.array([1.0, 2.0])
@kernel
def inner(x): return x + STEP + TABLE[0]
@kernel
def outer(x): return inner(x) * 3
@kernel
def apart(x): return -x
"""


def names_in(folder, source):
    folder.mkdir()
    (folder / "some.py").write_text(source)
    spec = importlib.util.spec_from_file_location("some", folder / "some.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return {name: fingerprint(getattr(module, name), (float,)) for name in ("outer", "apart")}


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("import numpy", "# A comment.\n\nimport numpy", []),
        ("* 3", "* 3.0", ["outer"]),
        ("x + STEP", "x - STEP", ["outer"]),
        ("TABLE = 1", "TABLE = 2", ["outer"]),
        ("[1.0, 2.0]", "[1.5, 2.0]", ["outer"]),
        ("-x", "+x", ["apart"]),
    ],
)
def test_an_edit_renames_just_the_kernels_that_it_reaches(tmp_path, old, new, changed):
    before = names_in(tmp_path / "here", SOURCE)
    after = names_in(tmp_path / "there", SOURCE.replace(old, new))
    assert [name for name in before if before[name] != after[name]] == changed


@pytest.mark.parametrize(
    ("fact", "other"),
    [
        ("llvmlite.binding.get_host_cpu_name", lambda: "another"),
        ("llvmlite.binding.get_process_triple", lambda: "another"),
        ("llvmlite.__version__", "0.1"),
        ("numpy.__version__", "99.0"),
        ("sys.version_info", (3, 99)),
    ],
)
def test_code_for_another_platform_has_another_name(monkeypatch, fact, other):
    here = fingerprint(double, ())
    with monkeypatch.context() as patch:
        patch.setattr(fingerprints, "platform_facts", fingerprints.platform_facts.__wrapped__)
        assert fingerprint(double, ()) == here
        patch.setattr(fact, other)
        there = fingerprint(double, ())
    assert there != here


def test_strict_form_names_the_argument_that_has_no_compiled_form():
    by = Weighted(np.ones((2, 1)), 1.0)
    with kernel_form("strict"), pytest.raises(TypeError, match=r"Weighted\.weights is 2-D float64"):
        runnable(weighted_total, 1)(np.ones((2, 2)), by, 0)


def test_every_kernel_compiles_ahead_and_then_runs_without_numba(tmp_path):
    assert ahead.fill(code_store.cache_folder()) == []
    script = """
import sys
from plainleaf.compiled import ahead, code_store, linking
for name, _, signature in ahead.variants():
    code = code_store.stored_code(name)
    assert linking.link(name, code, signature), f"{name} needs Numba: {linking.outside_calls(code)}"
print(sorted({"numba", "matplotlib", "polars", "scipy"} & set(sys.modules)))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    # A wheel is built without the other three.
    assert result.stdout == "[]\n", result.stderr
