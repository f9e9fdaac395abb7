"""The example data. Its source and licence are in README.md, beside this file."""

from pathlib import Path


def example_path() -> Path:
    """The Auto MPG data, as a CSV file: the fuel economy of cars from 1970 to 1982."""
    return Path(__file__).with_name("auto_mpg.csv")
