"""Start-up, fork, concurrent callers and installation."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import plainleaf

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_small_command_loads_no_heavy_library(tmp_path):
    (tmp_path / "small.csv").write_text("x,y\n" + "".join(f"{x},{x // 6}\n" for x in range(12)))
    script = """
import sys
from plainleaf.cli import main
main(["fit", "small.csv", "-t", "y", "-o", "m.json"], standalone_mode=False)
main(["predict", "m.json", "small.csv"], standalone_mode=False)
print({"numba", "scipy", "sklearn", "matplotlib", "pandas"} & set(sys.modules))
"""
    output = run(sys.executable, "-c", script, cwd=tmp_path)
    assert "x <= 5.5" in output
    assert output.endswith("set()\n")


def threaded_fit(_=None):
    x = np.random.default_rng(0).random((100_000, 8))
    return plainleaf.fit(x, x[:, 0] * x[:, 1], max_depth=6, threads=2).predict(x).tobytes()


def test_concurrent_callers_get_the_same_tree():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(threaded_fit, range(8))) == {threaded_fit()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit():
    expected = threaded_fit()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(threaded_fit, range(2)).get(timeout=120) == [expected] * 2


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    # A file stands where the folder would go, which stops root as permissions stop others.
    (tmp_path / "home").touch()
    script = """
import numpy as np, plainleaf.tree.losses as losses
print(losses.Loss("poisson", 1.0).deviances(np.zeros(10**7), np.ones(10**7)).sum())
"""
    environment = {**os.environ, "PLAINLEAF_CACHE": str(tmp_path / "home" / "cache")}
    assert run(sys.executable, "-c", script, env=environment) == "20000000.0\n"


def test_the_demo_does_not_wait_for_the_compiler(tmp_path):
    environment = {**os.environ, "PLAINLEAF_CACHE": str(tmp_path), "PLAINLEAF_KERNELS": "auto"}
    fit = ["fit", plainleaf.example_path(), "--target", "mpg", "--exclude", "name"]
    assert "displacement <= 190.5" in run(sys.executable, "-m", "plainleaf", *fit, env=environment)
    assert not list(tmp_path.iterdir())


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(tmp_path, source):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    tools, requirement = tmp_path / "venv" / "bin", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(tools / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("plainleaf-*-cp3*.whl")
        assert not requirement.name.endswith("-any.whl")
    run(tools / "pip", "install", requirement)
    where = "import plainleaf; print(plainleaf.example_path())"
    example = Path(run(tools / "python", "-c", where, cwd=tmp_path).strip())
    assert example.is_relative_to(tmp_path)
    assert (example.parents[1] / "py.typed").exists()
    fit = ["fit", example, "--target", "mpg", "--report", "report.html"]
    cache = tmp_path / "cache"
    environment = {**os.environ, "PLAINLEAF_CACHE": str(cache), "PLAINLEAF_KERNELS": "compiled"}
    assert "displacement <= 190.5" in run(tools / "plainleaf", *fit, cwd=tmp_path, env=environment)
    assert not cache.exists(), "the wheel lacks some compiled code"
    assert "Try a case" in (tmp_path / "report.html").read_text(encoding="utf-8")
