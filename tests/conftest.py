import os

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from plainleaf.cli import main
from plainleaf.compiled import kernel_form

os.environ["COLUMNS"] = "1000"  # printouts wrap to the terminal, and tests look for whole phrases

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("PLAINLEAF_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def compiled_kernels():
    """So that the order of the tests cannot matter, and every call has a form that is shipped."""
    with kernel_form("strict"):
        yield


@pytest.fixture
def cli():
    """Runs a command in this process, and checks its exit code."""

    def run(*arguments, code=0, stdin=None):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(main, words, input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run
