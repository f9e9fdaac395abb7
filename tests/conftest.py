import os

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from plainleaf.cli import main

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("PLAINLEAF_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture
def cli():
    """Runs a command in this process, and checks its exit code."""

    def run(*arguments, code=0, stdin=None):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(main, words, input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run
