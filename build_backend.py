"""Builds with hatchling, and puts compiled kernels in the wheel. Editable installs get none."""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from hatchling import build as hatchling
from hatchling.build import (
    build_editable,
    build_sdist,
    build_wheel,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
)
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

ROOT = Path(__file__).parent
# Slow to install, and never imported at the top of a module that holds kernels.
NOT_FOR_COMPILING = ("matplotlib", "polars", "scipy")


def get_requires_for_build_wheel(config_settings=None):
    """Compiling imports the package, so a wheel needs what the package does."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    needed = [name for name in project["dependencies"] if not name.startswith(NOT_FOR_COMPILING)]
    return hatchling.get_requires_for_build_wheel(config_settings) + needed


class ShipKernels(BuildHookInterface):
    def initialize(self, version, build_data):
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        search_path = os.pathsep.join([str(ROOT / "src"), *sys.path])
        subprocess.run(
            [sys.executable, "-m", "plainleaf.compiled", "--into", self.scratch.name],
            env={**os.environ, "PYTHONPATH": search_path},
            check=True,
        )
        build_data["force_include"][self.scratch.name] = "plainleaf/compiled/shipped"
        build_data["pure_python"] = False
        build_data["infer_tag"] = True  # this Python, on this kind of computer

    def finalize(self, version, build_data, artifact_path):
        self.scratch.cleanup()
